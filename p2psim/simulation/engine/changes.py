"""A trace as the engine reads it: one list of all joins and leaves."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from p2psim.core.arrays import Bools, Ints
from p2psim.simulation.engine.records import CHANGE, NEVER_DUE
from p2psim.traces.trace import Trace


def changes_of(trace: Trace) -> NDArray[Any]:
    """Every join and leave before the end, in order of time and then of peer."""
    edges = trace.up.edges
    order = np.argsort(edges, kind="stable")[: np.count_nonzero(edges < trace.span)]
    changes = np.empty(len(order) + 1, CHANGE)
    changes["time"][:-1] = edges[order]
    changes["peer"][:-1] = _peer_of_each_edge(trace)[order]
    changes["edge"][:-1] = order
    changes[-1] = NEVER_DUE, 0, 0
    return changes


def changes_from(trace: Trace, now: int, online: Bools) -> NDArray[Any]:
    """Those that turn `online` into the trace's state at `now`, and then the trace's own."""
    passed = edges_passed(trace, now)
    peers = np.flatnonzero(online != passed % 2)
    at_once = np.empty(len(peers), CHANGE)
    at_once["time"], at_once["peer"] = now, peers
    at_once["edge"] = trace.up.offsets[peers] + passed[peers] - 1
    later = changes_of(trace)
    return np.concatenate([at_once, later[later["time"] > now]])


def edges_passed(trace: Trace, now: int) -> Ints:
    """How often each peer has joined or left, at this instant too. Odd is online."""
    return np.bincount(_peer_of_each_edge(trace)[trace.up.edges <= now], minlength=trace.peers)


def _peer_of_each_edge(trace: Trace) -> Ints:
    return np.repeat(np.arange(trace.peers, dtype=np.int32), np.diff(trace.up.offsets))
