"""A run as an observer or a summary sees it: all of it, unlike any peer."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.core.errors import InputError
from p2psim.core.units import SECOND
from p2psim.simulation.metrics import Summing
from p2psim.simulation.network.view import NetworkView
from p2psim.traces.intervals import Intervals
from p2psim.traces.trace import Trace

if TYPE_CHECKING:
    from p2psim.simulation.protocol import ProtocolPart


class Outcome:
    """One protocol's run so far. Peers go by their numbers, and times are seconds."""

    def __init__(self, protocol: ProtocolPart) -> None:
        self._protocol, self._world = protocol, protocol.world
        self._now = self._world.now
        self.now: float = self._now / SECOND
        """The time of the observation. For a summary, it is the end of the run."""
        self.warmup: float = self._world.warmup / SECOND
        """What happens before this time is left out of the metrics."""
        self.states: Any = protocol.states()
        """Each peer's `state`. With handlers, `states.name` is also one field of all peers."""
        self.settings: dict[str, Any] = protocol.own_settings()
        """The protocol's settings, defaults included."""
        self.trace: Trace = self._world.trace
        """The churn that is replayed, with the scenario's events in it."""
        self.online: Bools = self._world.online.copy()
        """(peers,): who is online."""
        self.members: Bools = protocol.members.copy()
        """(peers,): who runs the protocol when online."""

    @cached_property
    def roles(self) -> Any:
        """(peers,): the name of each one's role, or "other"."""
        return np.array(self._protocol.role_names)[self._protocol.role_of]

    @cached_property
    def network(self) -> NetworkView:
        """The routes."""
        return self._world.network.view(self._now)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The rows logged so far, by table. What a summary leaves here is saved."""
        return self._protocol.tables()

    def sessions(self, peer: int) -> Floats:
        """(sessions, 2): the times at which a peer joins and leaves."""
        offsets, edges = self.trace.up
        return edges[offsets[peer] : offsets[peer + 1]].reshape(-1, 2) / SECOND

    def online_at(self, times: ArrayLike, peers: ArrayLike | None = None) -> Bools:
        """(peers, times): who is online when. With `peers`, a bool for each time and its peer."""
        instants = np.rint(np.multiply(times, SECOND)).astype(np.int64)
        instants = np.minimum(instants, self.trace.span - 1)  # the run's end is no departure
        if peers is None:
            peers = np.arange(self.trace.peers).reshape(-1, *[1] * instants.ndim)
        elif not np.all((np.asarray(peers) >= 0) & (np.asarray(peers) < self.trace.peers)):
            raise InputError(f"`peers` must be numbers from 0 to {self.trace.peers - 1}")
        return _is_inside(self.trace.up, np.asarray(peers, np.int64), instants)

    def record(
        self,
        name: str,
        values: ArrayLike,
        unit: str = "",
        *,
        times: ArrayLike | None = None,
        peers: ArrayLike | None = None,
    ) -> None:
        """As `peer.record`, for one value or many. By default they are of now, and of no peer."""
        self._add(name, values, "mean", unit, times, peers)

    def count(
        self,
        name: str,
        amounts: ArrayLike = 1,
        unit: str = "",
        *,
        times: ArrayLike | None = None,
        peers: ArrayLike | None = None,
    ) -> None:
        """As `peer.count`, likewise."""
        self._add(name, amounts, "total", unit, times, peers)

    def log(self, table: str, /, **columns: Any) -> None:
        """As `peer.log`. The row has no column `peer` unless it is given one."""
        self._protocol.logs.add(table, self._now, None, columns)

    def _add(
        self, name: str, values: Any, kind: Summing, unit: str, times: Any, peers: Any
    ) -> None:
        nobody = self.trace.peers
        given = np.asarray(() if peers is None else peers, float)
        if not np.all((given >= 0) & (given < nobody) & (given % 1 == 0)):
            raise InputError(f"'{name}': `peers` must be numbers from 0 to {nobody - 1}")
        if times is not None and not np.all(
            (np.asarray(times) >= 0) & (np.asarray(times) <= self.now)
        ):
            raise InputError(f"'{name}': `times` must be seconds from 0 until now")
        columns = np.broadcast_arrays(
            np.asarray(values, float),
            np.asarray(
                self._now if times is None else np.rint(np.multiply(times, SECOND)), np.int64
            ),
            np.asarray(nobody if peers is None else peers, np.int64),
        )
        values, times, peers = (each.ravel() for each in columns)
        self._protocol.recorder.add_all(name, values, kind, times, peers, unit)


def _is_inside(intervals: Intervals, peers: Ints, times: Ints) -> Bools:
    """Whether an odd number of the peer's edges have passed, by a binary search for all at once."""
    peers, times = np.broadcast_arrays(peers, times)
    low, high = intervals.offsets[peers], intervals.offsets[peers + 1]
    while (is_open := low < high).any():
        middle = (low + high) // 2
        has_passed = is_open & (intervals.edges.take(middle, mode="clip") <= times)
        low, high = np.where(has_passed, middle + 1, low), np.where(has_passed, high, middle)
    return np.asarray(low % 2 == 1)  # as each peer's edges begin at an even place
