"""The rows that handlers log. Each is int64 words: the time, the peer, the types, the values."""

from collections.abc import Callable

import numpy as np
import pandas as pd

from p2psim.core.units import SECOND
from p2psim.simulation.engine.pool import Arena
from p2psim.simulation.handlers.shapes import FLOAT, INT, Number
from p2psim.simulation.metrics import MAX_LOGGED_VALUES

TYPES_WORD, FIRST_VALUE_WORD = 2, 3
_TYPES = (bool, int, float)  # each holds those before it
_TYPE_BITS = 2


def row_layout(
    columns: list[str], names: str, is_of: Callable[[type, int], bool]
) -> tuple[int, list[tuple[int, int, Number]]]:
    """A call's word of types, and for each of its values: its index, its word and its shape.

    `names` are the call's columns, with commas between, and `is_of` tests a value by its index.
    Each row has its own types, as a column may get a float only now and then.
    """
    types, places = 0, []
    for index, name in enumerate(names.split(",") if names else ()):
        kind = next((each for each in _TYPES if is_of(each, index)), float)
        types |= _TYPES.index(kind) << _TYPE_BITS * columns.index(name)
        places.append(
            (index, FIRST_VALUE_WORD + columns.index(name), FLOAT if kind is float else INT)
        )
    return types, places


class Table:
    def __init__(self, columns: list[str]) -> None:
        self._columns, self._words = columns, FIRST_VALUE_WORD + len(columns)
        rows = MAX_LOGGED_VALUES // (self._words - 1)
        self.arena = Arena(8 * rows * self._words)

    def read(self) -> pd.DataFrame:
        rows = self.arena.used().view(np.int64).reshape(-1, self._words)
        table = {"time": rows[:, 0] / SECOND, "peer": rows[:, 1]}
        for column, name in enumerate(self._columns):
            words = rows[:, FIRST_VALUE_WORD + column]
            types = rows[:, TYPES_WORD] >> _TYPE_BITS * column & (1 << _TYPE_BITS) - 1
            widest = _TYPES[types.max()] if len(rows) else float
            is_float = types == _TYPES.index(float)
            values = np.where(is_float, words.view(np.float64), words) if is_float.any() else words
            table[name] = values.astype(widest)
        return pd.DataFrame(table)
