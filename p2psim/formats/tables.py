"""The one reader of users' tables, for traces and for delays.

`open_table` finds the header. `Table.blocks` or `Table.read` then parses the rows, and `Rows` turns
a column into numbers or names, or into an error that gives the file and the line.
"""

import csv
import io
import re
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, TextIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from p2psim.core.errors import InputError, suggestion
from p2psim.core.options import OptionError
from p2psim.formats.iso_dates import ISO_DATE, dates_from_bytes
from p2psim.formats.layout import (
    TableLayout,
    find_layout,
    is_comment,
    is_value,
    split_lines,
    split_unit,
)
from p2psim.formats.numerals import Numerals
from p2psim.formats.rows import Rows
from p2psim.formats.safe_csv import unguard
from p2psim.formats.textfile import open_text, shown

MAX_ROWS = 200_000_000
MAX_COLUMNS = 200_000

_TOTALS = ("total", "totals", "grand total", "sum", "average", "mean")
_DATE_BYTES = "S64"  # longer than any date
_CELLS_AT_ONCE = 2**21
_MOST_ROWS_AT_ONCE = 2**14  # a block's strings then stay in the processor's cache
_FEWEST_ROWS_AT_ONCE = 256  # pandas pays for every column of every block


def open_table(path: Path, known: Collection[str] = ()) -> Table:
    """The table in a file. The `known` column names help to tell its header from a title."""
    layout = find_layout(path, {split_unit(name)[0] for name in known} - {""})
    if len(layout.header) > MAX_COLUMNS:
        raise InputError(f"{path} is past the limit of {MAX_COLUMNS:,} columns")
    return Table(path, layout._replace(header=[unguard(name) for name in layout.header]))


@dataclass(frozen=True)
class Table:
    path: Path
    layout: TableLayout

    @property
    def header(self) -> list[str]:
        return self.layout.header

    @property
    def header_place(self) -> str:
        return f"{self.path}, line {self.layout.first_line}"

    @property
    def header_is_values(self) -> bool:
        """Whether the header could as well be the first row of a file that has none."""
        return all(is_value(name) or not name for name in self.header)

    def without_header(self) -> Table:
        """The table whose first row is what was taken for its header. Columns count from 0."""
        layout = self.layout
        sample = [layout.header, *layout.sample]
        names = [str(column) for column in range(max(map(len, sample)))]
        layout = layout._replace(header=names, last_line=layout.first_line - 1, sample=sample)
        return replace(self, layout=layout)

    def matching(self, names: Collection[str], units: bool = True) -> list[int]:
        """The columns that go by one of these names."""
        keys = {split_unit(name)[0] for name in names}
        return [
            at for at, (key, unit) in enumerate(self._keys) if key in keys and (units or not unit)
        ]

    @cached_property
    def _keys(self) -> list[tuple[str, str | None]]:
        return [split_unit(name) for name in self.header]

    def find(
        self, names: Collection[str], option: str, chosen: str | None = None, units: bool = True
    ) -> int | None:
        """The column that the user has `chosen` through `option`, or else the one with such a name.

        Letter case, spaces, underscores and a unit do not count. A column of names has no `units`,
        so that node_d is not taken for a node in days.
        """
        exact = [column for column, name in enumerate(self.header) if name == chosen]
        found = exact or self.matching(names if chosen is None else [chosen], units)
        titles = [self.header[column] for column in found]
        place = self.header_place
        if chosen is not None and not found:
            hint = suggestion(chosen, self.header[:50])
            raise InputError(f"{place}: no column is named {shown(chosen)}. {hint}")
        if len(set(titles)) < len(titles):
            raise InputError(f"{place}: two columns are named {shown(titles[0])}")
        if len(found) > 1:
            role = option.removesuffix("_column")
            problem = f"{place}: {' and '.join(map(shown, titles))} could each be the {role}"
            raise OptionError(problem, option, *titles)
        return found[0] if found else None

    def read(
        self,
        numbers: Sequence[int] = (),
        texts: Sequence[int] = (),
        decimal: str | None = None,
        max_rows: int = MAX_ROWS,
    ) -> Rows:
        """All the `blocks` as one."""
        parts = list(self.blocks(numbers, texts, decimal, max_rows))
        return replace(parts[0], frame=pd.concat([part.frame for part in parts]))

    def blocks(
        self,
        numbers: Sequence[int] = (),
        texts: Sequence[int] = (),
        decimal: str | None = None,
        max_rows: int = MAX_ROWS,
        filled: Sequence[int] = (),
    ) -> Iterator[Rows]:
        """The rows that are neither blank nor comments, a block at a time.

        The columns in `numbers` hold numbers or dates. Those in `texts` are kept as typed. Every
        row must reach these columns, and those in `filled`.
        """
        numerals = Numerals(self.layout.delimiter, decimal)
        numerals.observe(row[c] for row in self.layout.sample for c in numbers if c < len(row))
        last, width = max([*numbers, *texts, *filled], default=0), len(self.header)
        first = next(iter(self.layout.sample), [])
        dates = {c for c in numbers if c < len(first) and ISO_DATE.fullmatch(first[c])} - {*texts}
        rows, may_be_short, checked = None, False, False
        for frame in self._frames(texts, dates, numerals.likely_mark):
            if len(frame) and frame.index[-1] >= max_rows:
                raise InputError(f"{self.path} is past the limit of {max_rows:,} rows")
            frame = _without_filler(frame)
            if not checked and frame[width].notna().any():
                self._check_widths(last + 1)
                checked = True
            may_be_short |= frame[last].hasnans
            if len(frame):
                rows = Rows(frame, self.header, self.place, numerals)
                yield rows
        if may_be_short and not checked:  # pandas fills a short row up with empty cells
            self._check_widths(last + 1)
        if rows is None:
            raise InputError(f"{self.path} has no rows below its header")
        _refuse_total(rows)

    def place(self, record: int) -> str:
        """The file and line of a row. Rows count from 0, blank ones too."""
        return f"{self.path}, line {next(islice(self._records(), record, None))[0]}"

    def _frames(
        self, texts: Sequence[int], dates: Collection[int], decimal: str
    ) -> Iterator[pd.DataFrame]:
        """Blocks with a spare last column, in which a row that is too long shows."""
        width = len(self.header) + 1
        rows_at_once = min(_CELLS_AT_ONCE // width, _MOST_ROWS_AT_ONCE)
        with open_text(self.path) as file:
            for _ in range(self.layout.last_line):
                file.readline()
            try:
                reader = pd.read_csv(
                    _WithFirstLine(file, self.layout.delimiter.join(['""'] * width) + "\n"),
                    sep=self.layout.delimiter,
                    names=range(width),
                    usecols=range(width),
                    header=0,
                    index_col=False,
                    dtype=dict.fromkeys(texts, "object") | dict.fromkeys(dates, _DATE_BYTES),
                    keep_default_na=False,
                    na_values=[""],
                    decimal=decimal,
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    low_memory=False,
                    chunksize=max(rows_at_once, _FEWEST_ROWS_AT_ONCE),
                )
                for frame in reader:
                    for column in dates:
                        frame[column] = _from_bytes(frame[column].to_numpy())
                    yield frame
            except pd.errors.ParserError as error:
                if record := re.search(r"EOF inside string starting at row (\d+)", str(error)):
                    raise self._open_quote(int(record[1]) - 1) from None
                raise InputError(f"{self.path} cannot be read as a table: {error}") from None

    def _open_quote(self, record: int) -> InputError:
        before = [self.layout.last_line, *(line for line, _ in islice(self._records(), record))]
        return InputError(f"{self.path}, line {before[-1] + 1}: a quote is not closed")

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        skipped = number = self.layout.last_line
        with open_text(self.path) as file:
            try:
                for line, cells in split_lines(islice(file, skipped, None), self.layout.delimiter):
                    number = skipped + line
                    yield number, cells
            except csv.Error:
                raise InputError(f"{self.path}, line {number + 1}: a quote is not closed") from None

    def _check_widths(self, fewest: int) -> None:
        width = len(self.header)
        for line, cells in self._records():
            if fewest <= len(cells) <= width or not "".join(cells).strip():
                continue
            if is_comment(cells) or (len(cells) > width and not "".join(cells[width:]).strip()):
                continue
            hint = "Is the file cut off?" if len(cells) < width else "Does a cell need quotes?"
            raise InputError(
                f"{self.path}, line {line}: {len(cells)} cells, but the header has {width}. {hint}"
            )


class _WithFirstLine(io.TextIOBase):
    """A file with a line put in front. pandas takes the number of columns from that line."""

    def __init__(self, file: TextIO, header: str) -> None:
        self._file, self._header = file, header

    def read(self, size: int | None = -1) -> str:
        header, self._header = self._header, ""
        return header or self._file.read(-1 if size is None else size)


def _from_bytes(cells: NDArray[np.bytes_]) -> pd.Index[Any]:
    """Dates if that is quick, and otherwise text."""
    if (dates := dates_from_bytes(cells)) is not None:
        return dates
    return pd.Index(
        [cell.decode(errors="replace") or np.nan for cell in cells.tolist()], dtype="object"
    )


def _refuse_total(rows: Rows) -> None:
    """A last row that is labelled as a total would pass for a peer or a probe."""
    label = rows.frame[0].iloc[-1]
    if str(label).strip(" :").casefold() in _TOTALS and (rows.frame[0] == label).sum() == 1:
        raise rows.error(len(rows) - 1, "this row looks like a total, not data. Delete it")


def _without_filler(frame: pd.DataFrame) -> pd.DataFrame:
    """The rows that are neither blank nor comments."""
    first = frame[0]
    if first.dtype.kind in "biufM":
        suspect = first.isna().to_numpy()
    else:
        with suppress(TypeError):  # at an empty cell. Joining is far quicker than testing each
            text = "".join(np.asarray(first).tolist())
            if "#" not in text and "\t" not in text:
                return frame
        suspect = first.fillna("").astype(str).str.match(r"\s*(#|$)").to_numpy(bool)
    if not suspect.any():
        return frame
    cells = frame[suspect].dropna(how="all").astype(object).fillna("").astype(str)
    meant = [
        record
        for record, row in zip(cells.index, cells.to_numpy().tolist(), strict=True)
        if "".join(row).strip() and not is_comment(row)
    ]
    return frame[~suspect | frame.index.isin(meant)]
