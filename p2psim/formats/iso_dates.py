"""Dates in ISO 8601, which programs write by the million, and so must be quick to read."""

import re
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from p2psim.core.arrays import Ints

ISO_DATE = re.compile(
    r"(?P<local>\d{4}-\d\d-\d\d[T ]\d\d:\d\d(:\d\d(\.\d{1,9})?)?)(Z|[-+][01]\d(:?[0-5]\d)?)?",
    re.ASCII,
)


def dates_from_bytes(cells: NDArray[np.bytes_]) -> pd.DatetimeIndex | None:
    """The dates, if all are valid, share a zone, and differ only in their digits.

    This is several times faster than making a string of each. NumPy's own cast from bytes would be
    shorter, but crashes the process at a date such as 2024-02-30.
    """
    first = ISO_DATE.fullmatch(cells[0].decode(errors="replace")) if len(cells) else None
    if not first:
        return None
    codes, length = np.ascontiguousarray(cells)[:, None].view(np.uint8), first.end("local")
    # (characters, cells), with the zone and the end. Whatever is no digit wraps around, past 9.
    digits = codes[:, : first.end() + 1].T.copy() - ord("0")
    shapes = np.concatenate([np.maximum(digits[:length], 9), digits[length:]])
    if (shapes != shapes[:, :1]).any():
        return None

    def number(start: int, width: int = 2) -> Ints:
        places = range(start, min(start + width, length))
        terms = (digits[at] * np.int32(10 ** (start + width - 1 - at)) for at in places)
        return sum(terms, np.zeros(len(cells), np.int32))

    month, hour, minute, second = number(5), number(11), number(14), number(17)
    months = ((number(0, 4) - 1970) * 12 + month - 1).astype("datetime64[M]")
    days = months.astype("datetime64[D]") + (number(8) - 1)
    valid = (month >= 1) & (month <= 12) & (hour < 24) & (minute < 60) & (second < 60)
    if not valid.all() or (days.astype("datetime64[M]") != months).any():
        return None
    micros = (hour * 3600 + minute * 60 + second) * np.int64(10**6) + number(20, 6)
    zone = pd.Timestamp("2000-01-01T00:00" + first[0][length:]).tz
    return pd.DatetimeIndex(days.astype("datetime64[us]") + micros).tz_localize(zone)


def iso_dates(column: pd.Series[Any]) -> pd.DatetimeIndex | None:
    """The dates, if pandas' quick parser can take all the cells."""
    if column.dtype.kind == "M":
        return pd.DatetimeIndex(column)
    cells = np.asarray(column, object)
    written = cells[cells == cells].tolist()
    try:
        if min(map(len, written)) < len("2024-03-01"):
            return None  # pandas would take '2024' and 'now'
        # Without `utc`, pandas refuses offsets that differ, as they do in summer and in winter.
        offsets = all(cell[-6] in "+-" and cell[-3] == ":" for cell in written)
        return pd.to_datetime(cells, format="ISO8601", utc=offsets, cache=False)
    except TypeError, ValueError:
        return None
