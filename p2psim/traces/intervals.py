"""Sets of time intervals, one set per peer, in two flat arrays."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats, Ints


class Intervals(NamedTuple):
    """Peer p's `edges[offsets[p]:offsets[p + 1]]` alternate start and end, strictly rising.

    An interval includes its start and excludes its end.
    """

    offsets: Ints  # (peers + 1,) int64
    edges: Ints  # int64 nanoseconds


def no_intervals(peers: int) -> Intervals:
    return Intervals(np.zeros(peers + 1, np.int64), np.empty(0, np.int64))


def counts(intervals: Intervals) -> Ints:
    """How many intervals each peer has."""
    return np.diff(intervals.offsets) // 2


def rows(intervals: Intervals) -> tuple[Ints, Ints, Ints]:
    """The peer, start and end of each interval."""
    each = counts(intervals)
    peer = np.repeat(np.arange(len(each), dtype=np.int32), each)
    return peer, intervals.edges[::2], intervals.edges[1::2]


def lengths(intervals: Intervals) -> Ints:
    return intervals.edges[1::2] - intervals.edges[::2]


def total_length(intervals: Intervals) -> int:
    """Exact, though it may not fit 64 bits."""
    each = lengths(intervals)
    return (int((each >> 32).sum()) << 32) + int((each & 0xFFFFFFFF).sum())


def totals(intervals: Intervals) -> Floats:
    """Each peer's nanoseconds in all, as floats, since their sum may not fit an integer."""
    return np.bincount(rows(intervals)[0], lengths(intervals), len(intervals.offsets) - 1) * 1.0


def offsets_of(edge_counts: Ints) -> Ints:
    return np.concatenate([[0], np.cumsum(edge_counts, dtype=np.int64)])


def run_starts(values: Ints) -> Bools:
    """Where a run of equal values begins."""
    return np.concatenate([np.ones(min(len(values), 1), np.bool_), values[1:] != values[:-1]])


def order_by_peer(peer: Ints, time: Ints) -> Ints | slice:
    """The index that sorts by peer and then by time, keeping ties as they are."""
    if np.all((peer[1:] > peer[:-1]) | ((peer[1:] == peer[:-1]) & (time[1:] >= time[:-1]))):
        return slice(None)
    by_time = np.argsort(time, kind="stable")
    # Sorting one packed key is several times faster than a second stable argsort.
    key = peer[by_time].astype(np.int64) << 32
    key |= np.arange(len(key))
    key.sort()
    key &= 2**32 - 1
    return by_time.take(key)


def merged(peer: Ints, start: Ints, end: Ints, peers: int) -> Intervals:
    """The union of intervals in any order. Touching ones join, and empty ones are dropped."""
    if not (filled := start < end).all():
        peer, start, end = peer[filled], start[filled], end[filled]
    order = order_by_peer(peer, start)
    peer, start, end = peer[order], start[order], end[order]
    # With starts and ends each sorted, a gap lies wherever a start is past the end before it.
    end = end[order_by_peer(peer, end)]
    opens = np.ones(len(peer), np.bool_)
    opens[1:] = (peer[1:] != peer[:-1]) | (start[1:] > end[:-1])
    return _packed(peer[opens], start[opens], end[np.roll(opens, -1)], peers)


def union(first: Intervals, second: Intervals) -> Intervals:
    if not len(second.edges):
        return first
    peer, start, end = map(np.concatenate, zip(rows(first), rows(second), strict=True))
    return merged(peer, start, end, len(first.offsets) - 1)


def complement(intervals: Intervals, start: int, end: int) -> Intervals:
    """The time from `start` to `end` that the intervals, which lie within it, do not cover."""
    offsets, edges = intervals
    peers = len(offsets) - 1
    places = np.stack([offsets[:-1], offsets[1:]], axis=1).ravel()
    bounded = np.insert(edges, places, np.tile([start, end], peers))
    peer, starts, ends = rows(Intervals(offsets + 2 * np.arange(peers + 1), bounded))
    return _kept(peer, starts, ends, starts < ends, peers)


def difference(kept: Intervals, removed: Intervals, span: int) -> Intervals:
    """The time in `kept` and not in `removed`. Both lie within the span."""
    return complement(union(complement(kept, 0, span), removed), 0, span)


def clipped(intervals: Intervals, start: int, end: int) -> Intervals:
    """The parts from `start` to `end`, counted from `start`."""
    edges = np.clip(intervals.edges, start, end)
    edges -= start
    moved = Intervals(intervals.offsets, edges)
    if (filled := edges[::2] < edges[1::2]).all():
        return moved
    return _kept(*rows(moved), filled, len(intervals.offsets) - 1)


def taken(intervals: Intervals, peers: Ints) -> Intervals:
    """The intervals of the given peers, in that order. A peer may be given twice."""
    sizes = np.diff(intervals.offsets)[peers]
    offsets = offsets_of(sizes)
    index = np.repeat(intervals.offsets[peers] - offsets[:-1], sizes) + np.arange(offsets[-1])
    return Intervals(offsets, intervals.edges[index])


def covering(intervals: Intervals, times: Ints) -> Ints:
    """How many peers have an interval that holds each time."""
    started = np.searchsorted(np.sort(intervals.edges[::2]), times, side="right")
    return started - np.searchsorted(np.sort(intervals.edges[1::2]), times, side="right")


def _kept(peer: Ints, start: Ints, end: Ints, keep: Bools, peers: int) -> Intervals:
    return _packed(peer[keep], start[keep], end[keep], peers)


def _packed(peer: Ints, start: Ints, end: Ints, peers: int) -> Intervals:
    edges = np.empty(2 * len(peer), np.int64)
    edges[::2], edges[1::2] = start, end
    return Intervals(offsets_of(2 * np.bincount(peer, minlength=peers)), edges)
