"""Tables in which a missing cell does not round the 64-bit ids beside it."""

from collections.abc import Mapping, Sequence
from numbers import Integral
from typing import Any

import pandas as pd

LARGEST_EXACT = 2**53
"""Whole numbers from here on do not all fit a float."""


def exact_table(columns: Mapping[str, Sequence[Any]]) -> pd.DataFrame:
    """As `pd.DataFrame`, which makes floats of whole numbers if one of them is None."""
    table = pd.DataFrame(columns)
    for name in rounded_columns(table):
        if all(isinstance(cell, Integral | None) for cell in columns[name]):
            table[name] = pd.Series(columns[name], dtype=object)
    return table


def rounded_columns(table: pd.DataFrame) -> list[str]:
    """The columns of floats that are too large to have kept every digit of a whole number."""
    floats = table.select_dtypes("float")
    return [str(name) for name, cells in floats.items() if cells.abs().max() >= LARGEST_EXACT]
