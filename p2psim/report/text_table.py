"""A table of finished text, which the terminal, the page and a notebook all show."""

from typing import NamedTuple


class TextTable(NamedTuple):
    header: list[str]
    rows: list[list[str]]
    caption: str = ""


def more_in(count: int, things: str, file: str) -> str:
    """The sentence for what a table has no room for. Nothing, if it has room for all."""
    if count <= 0:
        return ""
    return f"{count:,} more {things + 's are' if count > 1 else things + ' is'} in {file}."
