"""A user's square table of delays between regions, with or without names and further columns."""

import csv
import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.core.errors import InputError, suggestion
from p2psim.core.units import UNITS, parse_duration
from p2psim.formats.layout import (
    TableLayout,
    find_layout,
    is_comment,
    name_words,
    split_lines,
    split_unit,
)
from p2psim.formats.numerals import MISSING, Numerals, parse_number
from p2psim.formats.safe_csv import unguard
from p2psim.formats.textfile import open_text, shown
from p2psim.simulation.network.settings import MAX_LINK_SECONDS

MAX_REGIONS = 2500

_MAX_OTHER_COLUMNS = 100
_SHAPE = "It must be square, with a row and a column for each region, and their names on top"
_BLANKS = MISSING | {"-", "--", "\N{EN DASH}", "\N{EM DASH}", "?", "*"}
_WEIGHT_WORDS = {"weight", "weights", "share", "peers", "nodes", "population", "count"}
_UNUSED_TITLES = {"", "id", "index", "unnamed0", "lat", "latitude", "lon", "lng", "longitude"}
_WITH_UNIT = re.compile(r"(.*?)\s*([^\W\d]*|%)", re.DOTALL)


def read_latency_table(path: Path) -> tuple[list[str], Floats, Floats]:
    """The regions' names and weights, and the ms from each to each, with NaN for a blank."""
    grid = _read_grid(path)
    titles, everything = grid.header, range(len(grid.rows[0]))
    texts = [column for column in everything if grid.is_text(column)]
    others = [column for column in everything if column not in texts]
    if titles is None:
        numbers = [str(number) for number in range(len(grid.rows))]
        names = grid.names(texts[0]) if texts else numbers
        return names, np.ones(len(names)), grid.delays(others)

    keys = [title.casefold() for title in titles]
    matches = {c: len({n.casefold() for n in grid.column(c)} & {*keys}) for c in (*texts, 0)}
    naming = max(matches, key=matches.__getitem__)
    if 2 * matches[naming] >= len(grid.rows) and (naming in texts or len(others) > len(grid.rows)):
        names = grid.names(naming)
        columns = [grid.column_of(row, name, naming) for row, name in enumerate(names)]
        others = [column for column in others if column not in {naming, *columns}]
        weights = [column for column in others if _is_weight(titles[column])]
        for column in others:
            if column not in weights and _plain(titles[column]) not in _UNUSED_TITLES:
                raise InputError(
                    f"{path}: the column {shown(titles[column])} has no row of that name. Add "
                    "the row or delete the column. A column of weights is called weight"
                )
    else:  # the columns are in the order of the rows
        weights = [column for column in others if _is_weight(titles[column])]
        columns = [c for c in others if c not in weights and _plain(keys[c]) not in _UNUSED_TITLES]
        names = grid.names(texts[0]) if texts else [titles[column] for column in columns]
        if len(set(names)) < len(names):
            raise InputError(f"{path}: two columns are named {shown(_commonest(names))}")
    delays = grid.delays(columns)
    return names, grid.weights(weights), delays


@dataclass
class _Grid:
    """The cells as they were typed. The header and all rows are of one length."""

    path: Path
    header: list[str] | None
    rows: list[list[str]]
    lines: list[int]  # of the rows
    numerals: Numerals

    def column(self, column: int) -> list[str]:
        return [row[column] for row in self.rows]

    def is_text(self, column: int) -> bool:
        cells = self.column(column)
        return not any(map(_is_number, cells)) and not all(map(_is_blank, cells))

    def error(self, row: int, problem: str) -> InputError:
        return InputError(f"{self.path}, line {self.lines[row]}: {problem}")

    def names(self, column: int) -> list[str]:
        names = [unguard(cell) for cell in self.column(column)]
        seen = set()
        for row, name in enumerate(names):
            if not name:
                raise self.error(row, "this row has no name")
            if name.casefold() in seen:
                raise self.error(row, f"a second row is named {shown(name)}. {_SHAPE}")
            seen.add(name.casefold())
        return names

    def column_of(self, row: int, name: str, naming: int) -> int:
        titles, key = self.header or [], name.casefold()
        found = [c for c, title in enumerate(titles) if title.casefold() == key and c != naming]
        if len(found) > 1:
            raise self.error(row, f"two columns are named {shown(name)}")
        if not found:
            hint = suggestion(name, filter(None, titles))
            hint = hint if hint.startswith("Did") else "Each row needs one."
            raise self.error(row, f"no column is named {shown(name)}. {hint}")
        return found[0]

    def delays(self, columns: list[int]) -> Floats:
        if len(columns) != len(self.rows):
            raise self.error(
                0,
                f"the table that begins here has {len(self.rows):,} rows and {len(columns):,} "
                f"columns of numbers. {_SHAPE}. A column of weights is called weight",
            )
        corner = self.header[0] if self.header and 0 not in columns else ""
        usual_unit = split_unit(f"in {corner}")[1] or "ms"
        sizes = {word: parse_duration(f"1{word}") * 1000 for word in UNITS}
        delays = self._numbers(columns, sizes | {"": sizes[usual_unit]}, "a delay in ms")
        self._refuse(delays > MAX_LINK_SECONDS * 1000, columns, "is past the limit of 1h")
        self._refuse((delays < 0) & (delays != -1), columns, "is negative")
        return np.where(delays < 0, np.nan, delays)  # -1 is how data sets mark a failed ping

    def weights(self, columns: list[int]) -> Floats:
        if not columns:
            return np.ones(len(self.rows))
        if len(columns) > 1:
            titles = " and ".join(shown((self.header or [])[column]) for column in columns)
            raise InputError(f"{self.path}: {titles} could each be the weights. Keep one")
        weights = self._numbers(columns, {"": 1, "%": 0.01}, "a weight")
        self._refuse(~((weights >= 0) & (weights < 1e100)), columns, "is no weight of 0 or more")
        if not weights.any():
            raise InputError(f"{self.path}: every weight is 0, so no region can have peers")
        return weights[:, 0]

    def _numbers(self, columns: list[int], units: dict[str, float], what: str) -> Floats:
        """(rows, columns), with NaN for a blank."""
        cells = [row[column] for row in self.rows for column in columns]
        parts = {cell: _number_and_unit(cell) for cell in dict.fromkeys(cells)}
        self.numerals.observe(digits for digits, _ in parts.values())
        values = {}
        for cell, (digits, unit) in parts.items():
            if _is_blank(cell):
                values[cell] = np.nan
            elif (number := self.numerals.parse(digits)) is not None and unit in units:
                values[cell] = number * units[unit]
            else:
                row, at = divmod(cells.index(cell), len(columns))
                unclear = _is_number(cell) and unit in units
                problem = "has an unclear decimal mark. Write it as 1234.5" if unclear else ""
                raise self._cell_error(row, columns[at], problem or f"is not {what}")
        return np.array([values[cell] for cell in cells]).reshape(len(self.rows), -1)

    def _refuse(self, bad: np.ndarray, columns: list[int], problem: str) -> None:
        for row, at in np.argwhere(bad)[:1]:
            raise self._cell_error(row, columns[at], problem)

    def _cell_error(self, row: int, column: int, problem: str) -> InputError:
        title = shown(self.header[column]) if self.header else column + 1
        return self.error(row, f"{shown(self.rows[row][column])} in column {title} {problem}")


def _read_grid(path: Path) -> _Grid:
    layout = find_layout(path, ("weight",))
    typed = {layout.first_line: list(layout.header), **_rows_below(path, layout)}
    if len(typed) < 2:
        raise InputError(f"{path} is not a table of two or more regions. {_SHAPE}")
    rows, lines = [_trimmed(cells) for cells in typed.values()], list(typed)

    header = None
    if _begins_with_header(rows, path):
        header, lines = [unguard(title) for title in rows.pop(0)], lines[1:]
        is_shorter = max(map(len, rows)) > len(header) or len(header) == len(rows)
        names = {row[0] for row in rows}
        if header[0] and is_shorter and names <= set(header) and not all(map(_is_number, names)):
            header.insert(0, "")  # R writes no cell above the names
    if len(rows) < 2:
        raise InputError(f"{path} has only one row. {_SHAPE}")
    width = len(header) if header else max(map(len, rows))
    is_triangle = all(len(row) + 1 == len(below) for row, below in pairwise(rows))
    for row, line in zip(rows, lines, strict=True):
        # A cell that is left out, as a blank between spaces is, would shift those after it.
        cells = len(row if layout.delimiter == " " else typed[line])
        is_short = cells < width - (line == lines[-1]) and line != layout.first_line
        if len(row) > width or (is_short and not is_triangle):
            raise InputError(
                f"{path}, line {line}: {len(row)} cells, but the table has {width} columns. "
                "Write NA for a blank"
            )
    if header is None and width == len(rows) - 1:  # an empty diagonal ends the last column
        width += all(_is_blank(row[at]) for at, row in enumerate(rows) if at < len(row))
    rows = [row + [""] * (width - len(row)) for row in rows]
    return _Grid(path, header, rows, lines, Numerals(layout.delimiter, None))


def _rows_below(path: Path, layout: TableLayout) -> dict[int, list[str]]:
    """By their lines, without comments and empty rows."""
    rows, line = {}, 0
    with open_text(path) as file:
        try:
            for line, cells in split_lines(file, layout.delimiter):
                if line > layout.last_line and "".join(cells).strip() and not is_comment(cells):
                    rows[line] = [cell.strip() for cell in cells]
                if len(rows) > MAX_REGIONS or len(cells) > MAX_REGIONS + _MAX_OTHER_COLUMNS:
                    raise InputError(f"{path} is past the limit of {MAX_REGIONS:,} regions")
        except csv.Error:
            raise InputError(f"{path}, line {line + 1}: a quote is not closed") from None
    return rows


def _trimmed(cells: list[str]) -> list[str]:
    return cells[: max(at for at, cell in enumerate(cells) if cell) + 1]


def _begins_with_header(rows: list[list[str]], path: Path) -> bool:
    """Regions may be numbered, and then the header looks much like a row of delays."""
    first, *rest = rows
    if not any(map(_is_number, first)):
        return True
    if first == [str(number) for number in range(len(rest))]:  # as pandas writes with no index
        return True
    ids = [row[0] for row in rest]
    top = first[-len(ids) :]
    if list(map(_value, top)) != list(map(_value, ids)) or _is_number(first[0]):
        return False
    # A symmetric table with an empty diagonal also repeats its first row in its first column.
    diagonal = [row[at] for at, row in enumerate(rows) if at < len(row)]
    return not all(map(_is_blank, diagonal)) or _are_names(ids, [row[1:] for row in rest], path)


def _are_names(ids: list[str], inner: list[list[str]], path: Path) -> bool:
    """Whether the numbers along the top and down the side name the regions of the `inner` cells."""
    if len(set(ids)) < len(ids) or not all(map(_is_whole, map(_value, ids))):
        return False
    cells = {
        (row, column): _value(cell)
        for row, typed in enumerate(inner)
        for column, cell in enumerate(typed)
        if not _is_blank(cell)
    }
    # Were they delays, they would be like the others: as symmetric, as precise, and as irregular.
    is_skewed = any(cells.get((column, row)) != cell for (row, column), cell in cells.items())
    is_finer = not any(map(_is_whole, cells.values()))
    is_counted = ids == [str(int(float(_value(ids[0]))) + step) for step in range(len(ids))]
    if ids == ["0", "1"] or (len(ids) > 2 and (is_skewed or is_finer or is_counted)):
        return True
    if not is_skewed and not all(map(str.isdecimal, ids)):  # written as measurements are
        return False
    raise InputError(
        f"{path}: its first row and column could be names or delays, as they are alike "
        "and the diagonal is blank. If they are names, put a word such as id in the first cell. "
        "If not, add a header with the regions' names"
    )


def _value(cell: str) -> float | str:
    number = parse_number(cell.replace(",", "."), ".")
    return cell if number is None else float(number)


def _is_whole(value: float | str) -> bool:
    return isinstance(value, float) and value.is_integer()


def _number_and_unit(cell: str) -> tuple[str, str]:
    match = _WITH_UNIT.fullmatch(cell.casefold()) if len(cell) < 60 else None
    return (match[1], match[2]) if match else (cell, "")


def _is_number(cell: str) -> bool:
    digits, unit = _number_and_unit(cell)
    is_known = unit in UNITS or unit in ("", "%")
    return is_known and any(parse_number(digits, mark) is not None for mark in ".,")


def _is_blank(cell: str) -> bool:
    return cell.casefold() in _BLANKS


def _is_weight(title: str) -> bool:
    return not _WEIGHT_WORDS.isdisjoint(name_words(title))


def _plain(title: str) -> str:
    return "".join(name_words(title))


def _commonest(names: list[str]) -> str:
    return Counter(names).most_common(1)[0][0]
