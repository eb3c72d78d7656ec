"""Spreading out the joins and leaves of a trace that was measured in polls.

A change that a poll saw happened at some time since the poll before. Replayed as it was recorded,
dozens of peers leave at one instant, and then none for a whole period.
"""

from dataclasses import replace

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.streams import stream
from p2psim.core.units import SECOND, describe_duration
from p2psim.traces.intervals import order_by_peer, rows, run_starts
from p2psim.traces.trace import Trace

_FEWEST_TO_JUDGE = 20


def jittered(trace: Trace, most: int, seed: int) -> Trace:
    """Each change moves earlier by less than `most` ns, but not past its peer's change before."""
    if not most:
        return trace
    peer = np.concatenate([rows(trace.up)[0], rows(trace.unknown)[0]]).repeat(2)
    edges = np.concatenate([trace.up.edges, trace.unknown.edges])
    order = order_by_peer(peer, edges)
    peer, time = peer[order], edges[order]
    # Where a time up ends as an unknown time begins, the two edges are one change.
    is_change = run_starts(peer) | run_starts(time)
    peer, time = peer[is_change], time[is_change]
    room = np.where(run_starts(peer), time, np.diff(time, prepend=0))
    room[time == trace.span] = 0  # the end of the trace is no change
    time -= stream(seed, "churn", "jitter").integers(room.clip(1, most))
    edges[order] = time[is_change.cumsum() - 1]
    up, unknown = np.split(edges, [len(trace.up.edges)])
    return replace(
        trace, up=trace.up._replace(edges=up), unknown=trace.unknown._replace(edges=unknown)
    )


def sampling_period(trace: Trace) -> int:
    """The usual nanoseconds between the instants at which anything changes, or 0."""
    instants, _ = _instants(trace)
    return int(np.quantile(np.diff(instants), 0.5, method="lower")) if len(instants) > 1 else 0


def polling_pitfalls(trace: Trace) -> list[str]:
    """A warning if most joins and leaves share their instant with another."""
    instants, changes = _instants(trace)
    total, shared = changes.sum(), changes[changes > 1].sum()
    if total < _FEWEST_TO_JUDGE or shared < total / 2:
        return []
    period = sampling_period(trace) / SECOND
    when = f"{len(instants):,} instants, about {describe_duration(period)} apart"
    return [
        f"The trace's {total:,} joins and leaves fall on {when if period else 'one instant'}. "
        "Peers then fail together or not at all, which distorts a protocol's timeouts. "
        "`churn.jitter: true` spreads them out, and `false` keeps them without this note."
    ]


def _instants(trace: Trace) -> tuple[Ints, Ints]:
    """The times at which peers join or leave, and how many do at each."""
    edges = trace.up.edges
    return np.unique(edges[(edges > 0) & (edges < trace.span)], return_counts=True)
