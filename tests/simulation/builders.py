"""Small worlds for the tests."""

import numpy as np

from p2psim.core.units import nanoseconds
from p2psim.experiments.assembly import Assembly
from p2psim.scenario.model import Scenario
from p2psim.traces.intervals import merged
from p2psim.traces.replay.churn import load_churn
from p2psim.traces.trace import NumberedNames, Trace


def intervals_of(by_peer):
    rows = [(p, nanoseconds(a), nanoseconds(b)) for p, own in enumerate(by_peer) for a, b in own]
    peer, start, end = np.array(rows, np.int64).reshape(-1, 3).T
    return merged(peer, start, end, len(by_peer))


def trace_of(up, duration, unknown=None):
    """From each peer's list of (start, end) in seconds."""
    unknown = intervals_of(unknown or [[]] * len(up))
    return Trace(NumberedNames(len(up)), intervals_of(up), unknown, nanoseconds(duration))


def random_sessions(seed, peers, duration, mean, grid=1):
    """Edges fall on a grid of seconds, so that many tie with each other and with other events."""
    random = np.random.default_rng(seed)
    sessions = []
    for _ in range(peers):
        gaps = random.geometric(grid / mean, size=4 * duration // mean + 10) * grid
        edges = np.append([0] * random.integers(2), gaps.cumsum()).clip(max=duration).tolist()
        sessions.append([(a, b) for a, b in zip(edges[::2], edges[1::2], strict=False) if a < b])
    return sessions


def simulation_of(trace=None, **settings):
    scenario = Scenario.model_validate(settings)
    trace = trace or load_churn(scenario.churn, scenario.duration, scenario.seed).trace
    return Assembly(scenario, trace)


def fixed_delay(propagation, **more):
    """One router, so that every message takes exactly two access links."""
    return {"routers": 1, "propagation": propagation, "delay": {"mean": 0}, **more}
