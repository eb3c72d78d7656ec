"""Who is online, as the SimPy world sees it."""

from typing import Any

import numpy as np

from p2psim.core.arrays import Bools
from p2psim.simulation.engine.changes import changes_from, changes_of
from p2psim.traces.trace import Trace


class Presence:
    """Peers' processes keep the flags. Without those, they are read off the trace when asked."""

    def __init__(self, trace: Trace) -> None:
        # The same bytes twice: quick to read singly from Python, and as an array for kernels.
        self.flags = bytearray(trace.peers) + b"\1"
        """By host. The prober is always on."""
        self._online = np.frombuffer(self.flags, np.bool_)[:-1]
        self._ahead: Any = None  # the changes that are put off, as their times and their peers
        self._put_off(changes_of(trace))

    def at(self, now: int) -> Bools:
        if self._ahead is not None:
            times, peers = self._ahead
            passed = np.searchsorted(times, now, "right")
            np.logical_xor.at(self._online, peers[:passed], True)
            self._ahead = times[passed:], peers[passed:]
        return self._online

    def leave_to_processes(self) -> None:
        """They begin with the peers that are online at time 0."""
        self.at(0)
        self._ahead = None

    def retrace(self, trace: Trace, now: int) -> None:
        if self._ahead is not None:
            self._put_off(changes_from(trace, now, self.at(now)))

    def _put_off(self, changes: Any) -> None:
        self._ahead = changes["time"].copy(), changes["peer"].copy()
