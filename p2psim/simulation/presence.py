"""Who is online, as the SimPy world sees it."""

from bisect import bisect_right
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p2psim.core.arrays import Bools


class Presence:
    """Peers' processes keep the flags. Without those, they are read off the trace when asked."""

    def __init__(self, peers: int, changes: NDArray[Any]) -> None:
        # The same bytes twice: quick to read singly from Python, and as an array for kernels.
        self.flags = bytearray(peers) + b"\1"
        """By host. The prober is always on."""
        self._online = np.frombuffer(self.flags, np.bool_)[:-1]
        self._ahead: NDArray[Any] | None = changes  # those that are put off

    def at(self, now: int) -> Bools:
        if self._ahead is not None:
            passed = bisect_right(self._ahead["time"], now)  # NumPy's search would copy the column
            np.logical_xor.at(self._online, self._ahead["peer"][:passed], True)
            self._ahead = self._ahead[passed:]
        return self._online

    def leave_to_processes(self) -> None:
        """They begin with the peers that are online at time 0."""
        self.at(0)
        self._ahead = None

    def retrace(self, changes: NDArray[Any]) -> None:
        if self._ahead is not None:
            self._ahead = changes
