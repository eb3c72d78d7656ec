"""Fonts for text that the figures' own font cannot show, such as Japanese or Devanagari."""

import contextlib
import functools
import logging
import warnings
from collections.abc import Iterator

from matplotlib import font_manager
from matplotlib.figure import Figure
from matplotlib.ft2font import FT2Font
from matplotlib.text import Text


def choose_fonts(figure: Figure) -> None:
    """Give each text, after its own font, installed ones that have the letters that it lacks."""
    for text in figure.findobj(Text):
        if not text.get_text().isascii():
            own = _letters(font_manager.findfont(text.get_fontproperties()))
            lacking = frozenset(map(ord, text.get_text().replace("\n", ""))) - own
            if lacking and (found := _families_with(lacking)):
                text.set_fontfamily(list(dict.fromkeys([*text.get_fontfamily(), *found])))


@contextlib.contextmanager
def without_font_warnings() -> Iterator[None]:
    """A letter that no font has is drawn as a box, which says all that a warning would."""
    loggers = [logging.getLogger(name) for name in ("matplotlib.font_manager", "fontTools.subset")]
    levels = [logger.level for logger in loggers]
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", r"Glyph \d+ .*missing from")
        warnings.filterwarnings("ignore", "Matplotlib currently does not support")
        for logger in loggers:
            logger.setLevel(logging.ERROR)
        try:
            yield
        finally:
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)


@functools.cache
def _families_with(letters: frozenset[int]) -> list[str]:
    """Few families, as one word should have one look. Of equals, the first that is sans-serif."""
    fonts, families = _installed(), []
    while fonts and letters:
        best = max(fonts, key=lambda family: len(letters & _letters(fonts[family])))
        if not letters & _letters(fonts[best]):
            break
        families.append(best)
        letters -= _letters(fonts[best])
    return families


@functools.cache
def _installed() -> dict[str, str]:
    """The file of each family's plain face. Matplotlib's own list lacks fonts newer than itself."""
    manager = font_manager.fontManager
    for path in sorted(
        set(font_manager.findSystemFonts()) - {font.fname for font in manager.ttflist}
    ):
        with contextlib.suppress(OSError, RuntimeError, NotImplementedError):
            manager.addfont(path)
    # The Last Resort font "has" every letter, as a box.
    usable = [f for f in manager.ttflist if f.style == "normal" and "Last Resort" not in f.name]
    files: dict[str, str] = {}
    for font in sorted(usable, key=_preference):
        files.setdefault(font.name, font.fname)
    return files


def _preference(font: font_manager.FontEntry) -> tuple[bool, int, str, bool]:
    """Sans-serif, the first face of a file that has several, and then by name, in normal weight."""
    is_sans = ("Sans" in font.name or "Gothic" in font.name) and "Mono" not in font.name
    return not is_sans, getattr(font, "index", 0), font.name, font.weight not in (400, "normal")


@functools.cache
def _letters(path: str) -> frozenset[int]:
    try:
        return frozenset(FT2Font(path).get_charmap())
    except OSError, RuntimeError:  # it was removed, or is damaged
        return frozenset()
