"""What the readers of all formats share: gathering rows, and making a trace of them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.errors import InputError
from p2psim.core.units import MAX_SECONDS, SECOND
from p2psim.traces import intervals
from p2psim.traces.intervals import Intervals
from p2psim.traces.limits import MAX_INTERVALS, MAX_PEERS, check_limit
from p2psim.traces.trace import Trace

type Spells = tuple[Ints, Ints, Ints]
"""The peer, start and end of intervals in any order, in nanoseconds on the file's clock."""


@dataclass
class Recording:
    """What a file says, before it is tidied."""

    names: list[str]
    up: Spells
    reading: str
    down: Spells | None = None  # if given, time that is neither up nor down is unknown
    unknown: Spells | None = None
    bounds: Sequence[int] = ()  # further times that the trace must include
    remarks: list[str] = field(default_factory=list)
    may_overlap: bool = False  # whether time that is both up and down is to be expected


class RowCollector:
    """Collects a file's rows block by block, numbering its peers and keeping to the limits."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._numbers: dict[str, int] = {}
        self.by_cell: dict[str, int] = {}
        """Peers' numbers by the cell as it was typed, so that each spelling is tidied once."""
        self._blocks: list[list[Ints]] = []
        self._rows = 0

    @property
    def names(self) -> list[str]:
        return list(self._numbers)

    def number(self, names: Iterable[str]) -> Ints:
        numbers = self._numbers
        found = np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int32)
        check_limit(self._path, len(numbers), MAX_PEERS, "peers")
        return found

    def add(self, *columns: Ints) -> None:
        self._rows += len(columns[0])
        check_limit(self._path, self._rows, MAX_INTERVALS, "intervals or events")
        self._blocks.append(list(columns))

    def columns(self) -> list[Ints]:
        """Each column whole. The blocks are let go as they are joined."""
        if not self._numbers:
            raise InputError(f"{self._path} holds no peers")
        width = len(self._blocks[0])
        return [np.concatenate([block.pop(0) for block in self._blocks]) for _ in range(width)]


def assemble(path: Path, recording: Recording, synthetic: bool) -> Trace:
    """The trace, with its peers in order of name, so that the order of rows changes nothing."""
    origin, end = _extent(path, recording)
    names = recording.names
    order = sorted(range(len(names)), key=lambda peer: (len(names[peer]), names[peer]))

    def tidy(spells: Spells | None) -> Intervals:
        if spells is None:
            return intervals.no_intervals(len(names))
        tidied = intervals.merged(*spells, len(names))
        tidied = intervals.taken(tidied, np.array(order))
        np.subtract(tidied.edges, origin, out=tidied.edges)
        return tidied

    up, unknown, span = tidy(recording.up), tidy(recording.unknown), end - origin
    remarks = [*recording.remarks, *_overlaps(recording.up, up)]
    if recording.down is not None:
        down = tidy(recording.down)
        observed = intervals.union(up, down)
        unknown = intervals.complement(observed, 0, span)
        if not recording.may_overlap and _clash(up, down, observed):
            remarks.append("Some peers are listed as up and as down at once. They count as up.")
    elif len(unknown.edges):
        known = intervals.union(intervals.complement(unknown, 0, span), up)
        unknown = intervals.complement(known, 0, span)
    names = [names[peer] for peer in order]
    trace = Trace(names, up, unknown, span, origin, synthetic, recording.reading, tuple(remarks))
    if np.isnan(trace.availability):
        raise InputError(f"{path} gives no peer's state at any time")
    return trace


def _extent(path: Path, recording: Recording) -> tuple[int, int]:
    times = list(recording.bounds)
    for _, start, end in filter(None, (recording.up, recording.down, recording.unknown)):
        if (filled := start < end).any():
            times += [int(start[filled].min()), int(end[filled].max())]
    if len(set(times)) < 2:
        raise InputError(f"{path} covers no time")
    if max(times) - min(times) > MAX_SECONDS * SECOND:
        raise InputError(f"{path} covers more than the limit of 100 years")
    return min(times), max(times)


def _overlaps(given: Spells, up: Intervals) -> list[str]:
    total = (given[2] - given[1]).sum(dtype=float)
    twice = total - intervals.lengths(up).sum(dtype=float)
    if twice <= total / 1000:
        return []
    return [f"Overlapping intervals were merged: {twice / total:.1%} of the time was listed twice."]


def _clash(up: Intervals, down: Intervals, observed: Intervals) -> bool:
    apart = intervals.totals(up) + intervals.totals(down)
    return not np.allclose(apart, intervals.totals(observed), rtol=1e-12)
