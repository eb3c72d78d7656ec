"""Finding the numbers that tools write in place of a delay when a probe fails."""

import re

import numpy as np

from p2psim.core.arrays import Bools, Floats

MOST_MARKS = 3  # different values that one tool writes for a failure
FEWEST_OTHERS = 10  # delays that show what is far

_NEIGHBOURS = 5  # distinct lower values that show how often delays tie by chance
_TIMEOUT_SLACK = 0.02  # how much longer than its timeout a tool may have waited
_LARGEST_INTEGERS = (2**15 - 1, 2**16 - 1, 2**31 - 1, 2**32 - 1)


def failure_marks(delays: Floats) -> Bools:
    """(probes, receivers): where a value is more like an error code or a timeout than a delay."""
    codes = np.isin(delays, _error_codes(delays))
    measured = np.where(codes | np.isinf(delays), np.nan, delays)
    columns = [column[~np.isnan(column)] for column in measured.T]
    timeouts = [value for column in columns for value in _timeouts(column)]
    return codes | np.isin(delays, timeouts + _unreached(columns))


def _error_codes(delays: Floats) -> list[float]:
    """Values of zero or less, repeated or whole, that lie far from a receiver's other delays."""
    values, counts = np.unique(delays[delays <= 0], return_counts=True)
    suspects = values[(counts > 1) | (values % 1 == 0)]
    found: list[float] = []
    if 0 < (values < 0).sum() <= MOST_MARKS and (values % 1 == 0).all():
        # Measured to a fraction, delays that cross zero would not do so only at whole numbers.
        positive = delays[(delays > 0) & (delays < np.inf)]
        if 2 * np.count_nonzero(positive % 1) > len(positive):
            found += values[values < 0].tolist()
    low, negated = set(suspects.tolist()), set((-suspects[suspects > -10]).tolist())
    for column in delays.T if len(suspects) else ():
        finite = np.sort(column[np.isfinite(column)])
        found += _far_below(finite, low)
        # A clock that lags puts a mark above the delays, where a heavy tail lies far out too.
        above = [-value for value in _far_below(-finite[::-1], negated)]
        found += [value for value in above if (finite == value).sum() > 1]
    return found


def _far_below(ordered: Floats, suspects: set[float]) -> list[float]:
    """The few lowest values, if the gap above them is wider than the lower half of the rest."""
    distinct, firsts = np.unique(ordered, return_index=True)
    for marks in range(min(MOST_MARKS, len(distinct) - 2), 0, -1):
        rest = ordered[firsts[marks] :]
        if len(rest) >= FEWEST_OTHERS and suspects.issuperset(distinct[:marks]):
            resolution = np.diff(distinct[marks:]).min()
            if rest[0] - distinct[marks - 1] > max(np.median(rest) - rest[0], 2.5 * resolution):
                return list(distinct[:marks])
    return []


def _timeouts(delays: Floats) -> list[float]:
    """Among one receiver's highest values, those that a queue would not give."""
    values, counts = np.unique(delays, return_counts=True)
    found = []
    for at in range(max(len(values) - MOST_MARKS, _NEIGHBOURS), len(values)):
        value, below = values[at], values[:at]
        if value <= 0 or counts[:at].sum() < FEWEST_OTHERS:
            continue
        gap, finest = (value - below[-1]) / np.ptp(below), float(np.diff(below).min())
        if (gap > 1 and counts[at] >= 3) or (gap > 4 and _is_chosen(value, finest)):
            found.append(value)
        elif counts[at] >= 5 * counts[at - _NEIGHBOURS : at].max():  # a tail that was cut off
            median = np.median(delays[delays < value])
            found += [value] if value - median > 3 * (median - below[0]) else []
    return found or _waits(delays)


def _waits(delays: Floats) -> list[float]:
    """Times just past a round number, far above the rest: how long a tool waited in vain.

    They must come and go, since a new route or a step of the clock also lifts delays, for good.
    """
    if not len(delays) or (longest := delays.max()) <= 0:
        return []
    timeout = float(f"{longest:.0e}")
    waited = abs(delays - timeout) <= _TIMEOUT_SLACK * timeout
    rest, outages = delays[~waited], np.count_nonzero(waited[1:] & ~waited[:-1])
    if outages < 3 or len(rest) < FEWEST_OTHERS or np.ptp(rest) == 0:
        return []
    return list(delays[waited]) if 4 * abs(rest).max() < timeout else []


def _unreached(columns: list[Floats]) -> list[float]:
    """The one round value of a receiver that never answered, far above the others' delays."""
    heard = [column for column in columns if len(column) >= FEWEST_OTHERS]
    usual = max((abs(np.median(column)) for column in heard if np.ptp(column)), default=np.inf)
    constants = [column[0] for column in heard if not np.ptp(column)]
    return [value for value in constants if value > 10 * usual and _is_chosen(value, 0)]


def _is_chosen(value: float, resolution: float) -> bool:
    """Whether a value is one that people choose, such as 5000 or 9999, and too fine for chance."""
    digits = f"{value:.10g}".replace(".", "").strip("0")
    is_round = re.fullmatch(r"\d|[12]5|999+", digits) or value in _LARGEST_INTEGERS
    return bool(is_round and value >= 500 * resolution)
