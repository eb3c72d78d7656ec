"""Values that an observer or a summary dates back, put in their place among a series' bins."""

from typing import Any

import numpy as np

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.simulation.measuring.bins import BIN, BIN_CAPACITY

_PARTS = BIN_CAPACITY // 4  # of the values and of the time, which leaves half of the bins free


def with_earlier(bins: Any, times: Ints, values: Floats) -> Any:
    """The bins in order of time. A value within a bin's times joins it, and others get new ones."""
    new: Any = np.zeros(len(times), BIN)
    new["count"], new["sum"], new["start"], new["time"] = 1, values, times, times
    both = np.concatenate([bins, new])
    both = both[np.argsort(both["start"], kind="stable")]
    bins = _joined(both, both["start"][1:] > np.maximum.accumulate(both["time"])[:-1])
    if len(bins) <= BIN_CAPACITY:
        return bins
    return _joined(bins, _is_border(bins["count"].cumsum()) | _is_border(bins["time"]))


def _is_border(places: Ints) -> Bools:
    """Between neighbours: whether they lie in different parts of the whole range."""
    part = np.floor((places - places[0]) / (places[-1] - places[0]) * _PARTS)
    return np.asarray(np.diff(part) > 0)


def _joined(bins: Any, is_border: Bools) -> Any:
    firsts = np.flatnonzero(np.r_[True, is_border])
    joined = bins[firsts]
    for field, combine in ("count", np.add), ("sum", np.add), ("time", np.maximum):
        joined[field] = combine.reduceat(bins[field], firsts)
    return joined
