"""One series as Python sees it: the owner of its memory, and what can be read from that."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.core.units import SECOND
from p2psim.simulation.engine.addresses import address_of
from p2psim.simulation.engine.pool import Arena
from p2psim.simulation.measuring.bins import (
    BIN,
    BIN_CAPACITY,
    BUCKETS,
    OCTAVES,
    SERIES,
    TALLY,
    add_values,
)
from p2psim.simulation.measuring.earlier import with_earlier
from p2psim.simulation.measuring.peer_groups import PeerGroups
from p2psim.simulation.metrics import Summing

_BATCH = 4096  # values from Python that wait for one call of the kernel


class Distribution(NamedTuple):
    values: Floats  # ascending: the mean of each bucket that has any
    counts: Ints

    def percentile(self, percent: float) -> float:
        """Between the two nearest ranks, as NumPy's."""
        ends = np.cumsum(self.counts)
        rank, fraction = divmod(percent * (int(ends[-1]) - 1) / 100, 1)
        low, high = self.values[np.searchsorted(ends, [rank, rank + (fraction > 0)], "right")]
        return float(low + fraction * (high - low))


class Series:
    """Methods that take `is_in` read only the groups of peers that it marks."""

    def __init__(self, kind: Summing, groups: PeerGroups | None, pages: Arena | None) -> None:
        self.kind, self.unit = kind, ""
        self._groups, self._pages = groups, pages
        count = groups.count if groups else 1
        self._bins: Any = np.zeros(BIN_CAPACITY, BIN)
        self._tallies: Any = np.zeros(count, TALLY)
        self._directory = np.zeros((count, OCTAVES if pages else 0), np.int32)
        self._record: Any = np.zeros(1, SERIES)
        self._record["bins"], self._record["tallies"] = map(address_of, (self._bins, self._tallies))
        if groups:
            self._record["group_of"] = address_of(groups.group_of)
        if pages:
            self._record["directory"] = address_of(self._directory)
            self._record["pages"] = pages.address
        self.address = address_of(self._record)
        self._waiting: list[tuple[int, int, float]] = []

    def add(self, now: int, peer: int, value: float) -> None:
        self._waiting.append((now, peer, value))
        if len(self._waiting) == _BATCH:
            self.flush()

    def add_all(self, times: Ints, peers: Ints, values: Floats) -> None:
        self.flush()
        order = np.argsort(times, kind="stable")
        bins = self._filled_bins()
        add_values(self.address, times[order], peers[order], values[order])
        if len(bins) and len(times) and times.min() < bins["time"][-1]:
            # The kernel only appends, so it has put these into the latest bin.
            bins = with_earlier(bins, times, values)
            self._bins[: len(bins)], self._record["latest"] = bins, len(bins) - 1

    def flush(self) -> None:
        if self._waiting:
            times, peers, values = zip(*self._waiting, strict=True)
            self._waiting.clear()
            add_values(self.address, np.array(times), np.array(peers), np.array(values))

    def metric(self, is_in: Bools | slice = slice(None)) -> float | None:
        """The total, or the mean if there is one."""
        count, total = (self._tallies[field][is_in].sum() for field in ("count", "sum"))
        if self.kind == "total":
            return float(total)
        return float(total / count) if count else None

    def distribution(self, is_in: Bools | slice = slice(None)) -> Distribution:
        assert self._pages is not None
        directory = self._directory[is_in]
        groups, octaves = np.nonzero(directory)
        pages: Any = self._pages.used().view(TALLY).reshape(-1, BUCKETS)[directory[groups, octaves]]
        _, bucket = np.unique(octaves[:, None] * BUCKETS + np.arange(BUCKETS), return_inverse=True)
        counts, sums = (np.bincount(bucket.ravel(), pages[f].ravel()) for f in ("count", "sum"))
        values, counts = sums[counts > 0] / counts[counts > 0], counts[counts > 0]
        order = np.argsort(values)
        return Distribution(values[order], counts[order].astype(np.int64))

    def course(self) -> pd.DataFrame:
        """Each bin's times in seconds, its number of values, and their mean or the total so far."""
        bins = self._filled_bins()
        value = bins["sum"].cumsum() if self.kind == "total" else bins["sum"] / bins["count"]
        times = {"start": bins["start"] / SECOND, "time": bins["time"] / SECOND}
        return pd.DataFrame({"kind": self.kind, **times, "count": bins["count"], "value": value})

    def _filled_bins(self) -> Any:
        bins = self._bins[: self._record["latest"][0] + 1]
        return bins[bins["count"] > 0]
