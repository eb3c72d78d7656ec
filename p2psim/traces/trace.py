"""When each peer was up, and when nobody knows."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import overload

import numpy as np

from p2psim.core.arrays import UNKNOWN, UP, Histories, Ints
from p2psim.core.errors import InputError
from p2psim.core.units import SECOND, describe_duration, nanoseconds
from p2psim.traces.intervals import Intervals, clipped, covering, rows, taken, total_length
from p2psim.traces.limits import MAX_SAMPLES, check_limit


class NumberedNames(Sequence[str]):
    """p0, p1, p2 and so on, made only when asked for."""

    def __init__(self, count: int) -> None:
        self._numbers = range(count)

    def __len__(self) -> int:
        return len(self._numbers)

    @overload
    def __getitem__(self, index: int) -> str: ...
    @overload
    def __getitem__(self, index: slice) -> list[str]: ...
    def __getitem__(self, index: int | slice) -> str | list[str]:
        if isinstance(index, slice):
            return [f"p{number}" for number in self._numbers[index]]
        return f"p{self._numbers[index]}"


@dataclass(frozen=True, eq=False, repr=False)
class Trace:
    """Peers' intervals, in nanoseconds from the trace's start. A peer is down outside of both."""

    names: Sequence[str]
    """The peers', by number."""
    up: Intervals
    """When each peer is online. Peer p's `up.edges[up.offsets[p] : up.offsets[p + 1]]` alternate
    between a start and an end."""
    unknown: Intervals
    """Likewise, when it was not observed."""
    span: int
    """The duration in nanoseconds."""
    origin: int = 0
    """The start on the source's own clock, in nanoseconds. Dates count from 1970 in UTC."""
    synthetic: bool = False
    """Whether it was generated, and not measured."""
    reading: str = ""
    """How the file was understood, such as which column held what."""
    remarks: Sequence[str] = field(default_factory=tuple)
    """What the reader had to settle, such as intervals that overlapped."""

    def __str__(self) -> str:
        kind = "synthetic trace" if self.synthetic else "trace"
        peers = "1 peer" if self.peers == 1 else f"{self.peers:,} peers"
        duration = describe_duration(self.duration)
        return f"{kind} of {peers} over {duration}, availability {self.availability:.3f}"

    def __repr__(self) -> str:
        return f"<{self}>"

    def intervals(self, name: str) -> list[tuple[float, float]]:
        """When the named peer is up, in seconds from the trace's start."""
        if name not in self.names:
            raise InputError(f"the trace has no peer named {name!r}")
        _, start, end = rows(taken(self.up, np.array([self.names.index(name)])))
        return list(zip((start / SECOND).tolist(), (end / SECOND).tolist(), strict=True))

    @property
    def peers(self) -> int:
        """How many there are."""
        return len(self.names)

    @property
    def duration(self) -> float:
        """In seconds."""
        return self.span / SECOND

    @property
    def availability(self) -> float:
        """All peers' time up over all peers' observed time. NaN if nothing was observed."""
        observed = self.peers * int(self.span) - total_length(self.unknown)
        return total_length(self.up) / observed if observed > 0 else np.nan

    @cached_property
    def checksum(self) -> str:
        """The SHA-256 of all that a run replays: the names, the span and the intervals."""
        digest = hashlib.sha256(json.dumps([list(self.names), int(self.span)]).encode())
        for array in (*self.up, *self.unknown):
            digest.update(np.ascontiguousarray(array, "<i8").data)
        return digest.hexdigest()

    def sample(self, interval: float) -> Histories:
        """Each peer's state at 0, `interval`, 2 * `interval` ... seconds, up to the end."""
        if not 1e-9 <= interval < np.inf:
            raise InputError(f"the interval must be longer than zero, not {interval}")
        step = min(nanoseconds(interval), self.span)
        samples = -(-self.span // step)
        subject = f"{self.peers:,} peers sampled every {describe_duration(interval)}"
        check_limit(subject, self.peers * samples, MAX_SAMPLES, "samples")
        # Every interval is closed by the start of the next row, so one running sum serves all.
        changes = np.zeros(self.peers * samples + 1, np.int8)
        for intervals, state in ((self.up, np.int8(UP)), (self.unknown, np.int8(UNKNOWN))):
            peer, start, end = rows(intervals)
            row = peer * np.int64(samples)
            np.add.at(changes, row - (-start // step), state)
            np.add.at(changes, row - (-end // step), -state)
        np.cumsum(changes, dtype=np.int8, out=changes)
        return changes[:-1].reshape(self.peers, samples)

    def online_count(self, times_ns: Ints) -> Ints:
        """How many peers are up at each time."""
        return covering(self.up, times_ns)

    def window(self, start: int, end: int) -> Trace:
        """The part between two times in nanoseconds, which then starts at 0."""
        if (start, end) == (0, self.span):
            return self
        up, unknown = clipped(self.up, start, end), clipped(self.unknown, start, end)
        return replace(self, up=up, unknown=unknown, span=end - start, origin=self.origin + start)

    def select(self, peers: Ints) -> Trace:
        """The peers with these numbers, in that order."""
        names = [self.names[peer] for peer in peers.tolist()]
        up, unknown = taken(self.up, peers), taken(self.unknown, peers)
        return replace(self, names=names, up=up, unknown=unknown)
