"""Tables in which a missing cell does not round the 64-bit ids beside it."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

_LARGEST_EXACT = 2**53
"""Whole numbers from here on do not all fit a float."""


def exact_table(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """As `pd.DataFrame`, which makes floats of whole numbers if one of them is None."""
    table = pd.DataFrame(columns)
    for name in large_columns(table):
        if all(isinstance(cell, Integral | None) for cell in columns[name]):
            table[name] = pd.Series(columns[name], dtype=object)
    return table


def large_columns(table: pd.DataFrame) -> list[str]:
    """Of a table of numbers, the columns in which pandas may have spoilt large whole ones.

    It rounds them to floats, or reads those past 63 bits as text.
    """
    return [
        str(name)
        for name, cells in table.items()
        if cells.dtype == "str" or (cells.dtype == float and cells.abs().max() >= _LARGEST_EXACT)
    ]
