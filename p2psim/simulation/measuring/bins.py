"""The values that are recorded under one name, summed up in memory that does not grow with them.

Their course over time is kept in bins that are narrow where the values are dense, so that a burst
of a second shows in a run of an hour. Their distribution is kept in buckets of equal relative
width, as in DDSketch (Masson, Rim and Lee, 2019): a float's sign and exponent choose a page, and
the top bits of its fraction a bucket in that page.
"""

from typing import Any

import numpy as np

from p2psim.core.arrays import Floats, Ints
from p2psim.core.jit import inlined, no_alloc_kernel, subroutine
from p2psim.simulation.engine.addresses import record_at
from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.pool import POOL

BIN_CAPACITY = 1024
_LEAST_BINS = 200  # merging leaves at most four times as many, so it always makes room
OCTAVES = 1 << 12  # a float's signs and exponents
_BUCKET_BITS = 7  # so a bucket is at most 0.8% wide
BUCKETS = 1 << _BUCKET_BITS

TALLY = np.dtype([("count", np.int64), ("sum", np.float64)])

BIN = np.dtype([*TALLY.descr, ("start", np.int64), ("time", np.int64)])
"""`start` and `time` are those of its first and its last value, in ns."""

SERIES = np.dtype(
    [
        ("bins", np.int64),  # (BIN_CAPACITY,) of BIN
        ("latest", np.int64),  # the index of the bin that takes values
        ("most_values", np.int64),  # in a bin, unless they are of one instant
        ("longest", np.int64),  # ns from a bin's first value to its last
        ("group_of", np.int64),  # (peers + 1,) int32, or 0 if there is one group
        ("tallies", np.int64),  # (groups,) of TALLY
        ("directory", np.int64),  # (groups, OCTAVES) int32: each page's number, or 0 for none yet
        ("pages", np.int64),  # a POOL of pages, each (BUCKETS,) of TALLY
    ]
)
"""An int64 that is named for an array is its address. A total has no directory."""

PAGE_BYTES = BUCKETS * TALLY.itemsize
_TALLY_BYTES, _BIN_BYTES, _INDEX = TALLY.itemsize, BIN.itemsize, np.dtype([("value", np.int32)])


@inlined
def add_value(series: Any, now: int, peer: int, value: float) -> None:
    latest = _bin(series, series.latest)
    if not latest.count or (
        now > latest.time
        and (latest.count >= series.most_values or now - latest.start > series.longest)
    ):
        _open_bin(series, now)
        latest = _bin(series, series.latest)
    latest.time = max(latest.time, now)
    _tally(series.bins + series.latest * _BIN_BYTES, value)
    group = record_at(series.group_of + 4 * peer, _INDEX).value if series.group_of else 0
    _tally(series.tallies + group * _TALLY_BYTES, value)
    if series.directory:
        _tally(_bucket(series, group, value), value)


@no_alloc_kernel
def add_values(address: int, times: Ints, peers: Ints, values: Floats) -> None:
    """The times are in order."""
    for index in range(len(values)):
        add_value(record_at(address, SERIES), times[index], peers[index], values[index])


@inlined
def _tally(address: int, value: float) -> None:
    tally = record_at(address, TALLY)
    tally.count += 1
    tally.sum += value


@inlined
def _bucket(series: Any, group: int, value: float) -> int:
    bits = np.float64(value + 0.0).view(np.int64)  # adding zero turns -0.0 into 0.0
    page = record_at(series.directory + 4 * (group * OCTAVES + (bits >> 52 & OCTAVES - 1)), _INDEX)
    pages = record_at(series.pages, POOL)
    if not page.value:
        if pages.unused + PAGE_BYTES > pages.end:
            fail("the recorded values have too many names, groups and orders of magnitude")
        page.value = (pages.unused - pages.start) // PAGE_BYTES
        pages.unused += PAGE_BYTES
    bucket = np.int64(page.value) * BUCKETS + (bits >> 52 - _BUCKET_BITS & BUCKETS - 1)
    return int(pages.start + bucket * _TALLY_BYTES)


@subroutine
def _open_bin(series: Any, now: int) -> None:
    if series.latest == BIN_CAPACITY - 1:
        _merge_bins(series, now)
    series.latest += _bin(series, series.latest).count > 0
    new = _bin(series, series.latest)
    new.count, new.sum, new.start, new.time = 0, 0.0, now, now


@inlined
def _merge_bins(series: Any, now: int) -> None:
    """Join neighbours that together hold a small share of both the values and the time."""
    values = 0
    for index in range(BIN_CAPACITY):
        values += _bin(series, index).count
    series.most_values = values // _LEAST_BINS
    series.longest = (now - _bin(series, 0).start) // _LEAST_BINS
    series.latest = 0
    for index in range(1, BIN_CAPACITY):
        kept, later = _bin(series, series.latest), _bin(series, index)
        count, total, start, time = later.count, later.sum, later.start, later.time
        if kept.count + count <= series.most_values and time - kept.start <= series.longest:
            count, total, start = count + kept.count, total + kept.sum, kept.start
        else:
            series.latest += 1
        kept = _bin(series, series.latest)
        kept.count, kept.sum, kept.start, kept.time = count, total, start, time


@inlined
def _bin(series: Any, index: int) -> Any:
    return record_at(series.bins + index * _BIN_BYTES, BIN)
