"""CSV whose text is harmless in a spreadsheet, and comes back as it was written.

Text cells are quoted and no others are, which is how 007 and NA stay text. Text that a spreadsheet
would run as a formula gets a leading apostrophe.
"""

import re
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from p2psim.core.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

# Also what would read as a comment, and either behind apostrophes, so that guarding can be undone.
_FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r]|#\s)")
_CELL = re.compile(r'(?:(?P<text>(?:"[^"]*")+)|(?P<other>[^,\n]*))(?P<end>[,\n])')
_ROWS_AT_ONCE = 50_000


def guard(text: str) -> str:
    return f"'{text}" if _FORMULA.match(text) else text


def unguard(text: str) -> str:
    return text[1:] if text.startswith("'") and _FORMULA.match(text) else text


def text_cell(text: str) -> str:
    """The guarded text, in quotes only if CSV needs them."""
    return _quoted(text) if re.search(r'[,;|\t"\r\n]|^[#\s]|^$', text) else guard(text)


def write_csv(frame: pd.DataFrame, path: Path) -> None:
    """Write the columns, without the index. A missing value is an empty cell."""
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(text_cell(str(name)) for name in frame.columns) + "\n")
        for first in range(0, len(frame), _ROWS_AT_ONCE):
            part = frame.iloc[first : first + _ROWS_AT_ONCE]
            columns = [_cells(column) for _, column in part.items()]
            file.write("\n".join(map(",".join, zip(*columns, strict=True))) + "\n")


def read_csv_written(path: Path) -> pd.DataFrame:
    """What `write_csv` wrote. A column with any text is all text, and empty text is missing."""
    try:
        return _read(path)
    except (ValueError, IndexError, StopIteration) as error:
        raise InputError(f"{path} is damaged, or was changed since p2psim wrote it") from error


def _read(path: Path) -> pd.DataFrame:
    import pandas as pd

    from p2psim.formats.exact_table import large_columns

    if path.stat().st_size <= 1:
        return pd.DataFrame()
    texts = _text_columns(path.read_bytes().decode())
    read: Any = partial(
        pd.read_csv,
        path,
        keep_default_na=False,
        na_values=[""],
        skip_blank_lines=False,
        low_memory=False,
    )
    frame: pd.DataFrame = read(dtype=dict.fromkeys(texts, "str"))
    for name in large_columns(frame.drop(columns=frame.columns[sorted(texts)])):
        cells = read(usecols=[name], dtype="str")[name]
        if cells.str.fullmatch(r"-?\d+", na=True).all():
            frame[name] = pd.Series([None if pd.isna(c) else int(c) for c in cells], dtype=object)
    for name in frame.columns[sorted(texts)]:
        changed = {text: unguard(text) for text in frame[name].dropna().unique() if text[0] == "'"}
        if changed:
            frame[name] = frame[name].replace(changed)
    return frame.rename(columns=unguard)


def _quoted(text: str) -> str:
    return '"' + guard(text).replace('"', '""') + '"'


def _cells(column: pd.Series[Any]) -> list[str]:
    if column.dtype.kind in "biuf":
        # As Python floats, 32-bit numbers would gain digits that they never had.
        values = column.to_numpy() if column.dtype == "float32" else column.tolist()
        cells = list(map(str, values))
    else:
        values = column.tolist()
        quoted = {text: _quoted(text) for text in set(map(str, values))}
        cells = [str(v) if isinstance(v, int | float) else quoted[str(v)] for v in values]
    for row in column.isna().to_numpy().nonzero()[0].tolist():
        cells[row] = ""
    return cells


def _text_columns(content: str) -> set[int]:
    """The columns that hold a quoted cell below the header."""
    body = next(cell.end() for cell in _CELL.finditer(content) if cell["end"] == "\n")
    # With every quoted cell shrunk to one quote mark, rows split plainly and mostly look alike.
    shapes = re.sub(r'[^",\n]+', "", re.sub(r'(?:"[^"]*")+', '"', content[body:]))
    return {
        column
        for shape in set(shapes.split("\n"))
        for column, cell in enumerate(shape.split(","))
        if cell
    }
