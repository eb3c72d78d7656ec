"""Putting a file's probes in the order in which they were sent."""

import re
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Ints
from p2psim.core.units import DAY_SECONDS
from p2psim.formats.numerals import parse_number
from p2psim.formats.rows import Rows
from p2psim.formats.tables import Table
from p2psim.formats.times import TimeParser
from p2psim.tomography.reading.options import DelayOptions

_TIME_OF_DAY = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:[.,]\d+)?))?")


def natural_key(name: str) -> tuple[list[Any], str]:
    """Sorts r2 before r10."""
    parts = re.split(r"([0-9]+)", name)
    return [(len(p.lstrip("0")), p.lstrip("0")) if i % 2 else p for i, p in enumerate(parts)], name


def order_probes(
    table: Table, rows: Rows, probe: int | None, time: int | None, options: DelayOptions
) -> tuple[Ints, pd.Index[Any]]:
    """For each row its probe's place in the order, and the label of each probe in that order.

    Numbered probes go by number, others by their earliest time, and failing that as in the file.
    """
    if probe is None and time is None:
        return np.arange(len(rows)), pd.RangeIndex(len(rows), name="probe")
    if probe is None:
        assert time is not None
        places, times = pd.factorize(_times(table, rows, time, options), sort=True)
        rows.refuse(places < 0, "the time is missing")
        return places, pd.Index(times, name="time")
    codes, names = rows.labels(probe)
    rows.refuse(np.array([not name for name in names])[codes], "the probe is missing")
    labels = pd.Index(names, name="probe")
    if sum(map(_is_number, names)) > 0.75 * len(names):  # 7, 07 and 7.0 are then one probe
        numbers = rows.numbers(probe)
        rows.refuse(~np.isfinite(numbers), "the probe is missing")
        if abs(numbers).max() < 2**53:
            codes, values = pd.factorize(numbers, sort=True)
            whole = (values % 1 == 0).all()
            return codes, pd.Index(values.astype(int) if whole else values, name="probe")
    if len({re.sub(r"[0-9]+", "", name) for name in names}) == 1 and not _looks_dated(names[0]):
        order = np.array(sorted(range(len(names)), key=lambda code: natural_key(names[code])))
    elif (at_time := probe if _looks_dated(names[0]) else time) is not None:
        earliest = pd.Series(_times(table, rows, at_time, options)).groupby(codes).min()
        order = earliest.sort_values(kind="stable").index.to_numpy()
    else:
        order = np.arange(len(names))
    return np.argsort(order)[codes], labels[order]


def _is_number(cell: str) -> bool:
    return parse_number(cell, ".") is not None or parse_number(cell, ",") is not None


def _looks_dated(cell: str) -> bool:
    return bool(_TIME_OF_DAY.search(cell) or re.fullmatch(r"\d+([-/.])\w+\1\d+", cell))


def _times(table: Table, rows: Rows, column: int, options: DelayOptions) -> pd.Index[Any]:
    """Numbers as they are, since only their order matters, or dates, or seconds since midnight."""
    first = str(next(iter(rows.frame[column].dropna()), 0)).strip()
    if rows.is_numeric(column):
        return pd.Index(rows.frame[column].to_numpy())
    if _is_number(first):
        return pd.Index(rows.numbers(column))
    if _TIME_OF_DAY.fullmatch(first):
        return _times_of_day(rows, column)
    times = TimeParser(table, [column], None, options.date_order, options.time_zone).times(
        rows, column
    )
    return pd.DatetimeIndex(times.view("datetime64[ns]"), tz="UTC")


def _times_of_day(rows: Rows, column: int) -> pd.Index[Any]:
    codes, cells = rows.distinct(column)
    matches = [_TIME_OF_DAY.fullmatch(cell) for cell in cells]
    rows.refuse(np.array([not match for match in matches])[codes], "this is not a time of day")
    parts = [[float(p.replace(",", ".")) for p in m.groups("0")] for m in matches if m]
    seconds = np.unwrap(np.array(parts)[codes] @ [3600, 60, 1], period=DAY_SECONDS)
    return pd.Index(np.asarray(seconds.round(6), dtype=np.float64))
