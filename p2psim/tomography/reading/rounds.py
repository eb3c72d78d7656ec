"""Joining pings that a script sent one after the other into rounds, each of which is a probe."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats, Ints
from p2psim.core.options import OptionError

_NEARLY_FULL = 0.8  # the share of probes times receivers that have a row


def join_rounds(
    time_of_row: Ints, times: pd.Index[Any], receiver: Ints, wanted: str | None, path: Path
) -> tuple[Ints, pd.Index[Any]]:
    """Each row's probe and each probe's time, given each row's place among the sorted `times`."""
    rows, receivers = len(receiver), receiver.max() + 1
    if wanted == "no" or rows >= len(times) * receivers:
        return time_of_row, times
    order = np.argsort(time_of_row, kind="stable")
    time = (times - times[0]).to_numpy().astype(float)[time_of_row[order]]
    period = pd.Series(time).groupby(receiver[order]).diff().median()
    if not period > 0:
        return time_of_row, times
    firsts = _round_starts(time, receiver[order], period)
    if not wanted:
        if not _are_rounds(time[firsts], period, np.bincount(time_of_row), receivers):
            return time_of_row, times
        lengths = time[np.append(firsts[1:], rows) - 1] - time[firsts]
        if np.median(lengths) >= period / 2:
            problem = (
                f"{path}: the receivers were pinged in turn, spread over each period. Pings so "
                "far apart share little of their delay"
            )
            advice = "To take each turn through them as one probe all the same, give {}"
            raise OptionError(problem, "rounds", "yes", advice=advice)
    round_of_row = np.empty(rows, np.int64)
    round_of_row[order] = np.searchsorted(firsts, np.arange(rows), side="right") - 1
    return round_of_row, times[time_of_row[order[firsts]]]


def _round_starts(time: Floats, receiver: Ints, period: float) -> Ints:
    """A round ends at a pause, after a period, or before a receiver's second row."""
    firsts, began, previous = [], -np.inf, -np.inf
    heard: set[int] = set()
    for row, (now, who) in enumerate(zip(time.tolist(), receiver.tolist(), strict=True)):
        if who in heard or now - previous > period / 2 or now - began >= period:
            firsts.append(row)
            began, heard = now, set()
        heard.add(who)
        previous = now
    return np.array(firsts)


def _are_rounds(starts: Floats, period: float, rows_at_time: Ints, receivers: int) -> bool:
    """Whether the times split rounds up, and are not those of probes that few receivers heard."""
    if len(starts) < 3 or abs(np.median(np.diff(starts)) / period - 1) > 0.25:
        return False
    filled = rows_at_time.sum() / (len(starts) * receivers)
    if (rows_at_time == 2).all() and filled < _NEARLY_FULL:  # unicast pairs
        return False
    return bool(filled == 1 or len(starts) <= 0.9 * len(rows_at_time))
