"""The rows that one protocol logs, which become tables of the results."""

import numbers
from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.errors import InputError
from p2psim.core.units import SECOND
from p2psim.formats.exact_table import exact_table
from p2psim.simulation.metrics import MAX_LOGGED_VALUES, check_table

_PLAIN = {int, float, bool, str, type(None)}


class Logs:
    """Rows from Python, by their table's name. Those from before `warmup` ns are left out."""

    def __init__(self, warmup: int) -> None:
        self._warmup = warmup
        self._tables: dict[str, dict[str, list[Any]]] = {}

    def add(self, table: str, now: int, peer: int | None, row: Mapping[str, Any]) -> None:
        """An observer's row has no peer."""
        place = {"time": now / SECOND} if peer is None else {"time": now / SECOND, "peer": peer}
        cells = place | {name: _cell(name, value) for name, value in row.items()}
        columns = self._tables.get(table)
        if columns is None or columns.keys() != cells.keys() or len(cells) < len(place) + len(row):
            known = {
                name: [c for c in each if c not in place] for name, each in self._tables.items()
            }
            check_table(table, list(row), known, reserved=list(place))
            columns = self._tables[table] = {name: [] for name in cells}
        if (len(columns["time"]) + 1) * len(columns) > MAX_LOGGED_VALUES:
            raise InputError(
                f"the table '{table}' is past the limit of {MAX_LOGGED_VALUES:,} values"
            )
        if now >= self._warmup:
            for name, value in cells.items():
                columns[name].append(value)

    def tables(self) -> dict[str, pd.DataFrame]:
        return {name: exact_table(columns) for name, columns in self._tables.items()}


def _cell(column: str, value: Any) -> Any:
    if type(value) in _PLAIN or isinstance(value, numbers.Real | str | np.bool_):
        return value
    raise InputError(f"the column '{column}' takes a number or text, not {type(value).__name__}")
