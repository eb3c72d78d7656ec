"""The words that users choose for protocols, metrics and groups, in any script."""

import re
import unicodedata


def is_word(text: object, also: str = "") -> bool:
    """Whether it is letters, digits, '-', '_' and the characters in `also`."""
    return isinstance(text, str) and bool(text) and all(_is_letter(c) or c in also for c in text)


def as_word(text: str) -> str:
    """With '_' for each run of other characters."""
    return re.sub(" +", "_", "".join(each if _is_letter(each) else " " for each in text))


def _is_letter(character: str) -> bool:
    # Vowel signs, as in Devanagari, are marks, which `\w` and `isalnum` leave out.
    return character.isalnum() or character in "-_" or unicodedata.category(character)[0] == "M"
