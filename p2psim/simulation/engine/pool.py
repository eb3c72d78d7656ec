"""The memory for all events that are waiting: one reservation, handed out in blocks and reused.

It is reserved whole and never moves, so a handler can send any number of messages while it holds
one. Only the pages that have been used cost memory.
"""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p2psim.core.jit import inlined
from p2psim.simulation.engine.addresses import address_of, prefetch, record_at
from p2psim.simulation.engine.failures import fail

MAX_POOL_BYTES = 2_000_000_000
CELL_BITS = 5
CELL = 1 << CELL_BITS  # bytes; every block is whole cells, so 32 bits can number them

POOL = np.dtype([("start", np.int64), ("unused", np.int64), ("end", np.int64)])  # addresses

FREE_LIST = np.dtype([("first", np.int64), ("block_bytes", np.int64)])
"""Blocks of one size that can be used again. The latest comes first, as it is still cached."""

_FREE_BLOCK = np.dtype([("next", np.int64)])  # negated, so that it cannot pass for a timer's handle


def pool_bytes() -> int:
    """The limit, or less where a batch system limits the address space."""
    if sys.platform == "win32":
        return MAX_POOL_BYTES
    import resource

    allowed = resource.getrlimit(resource.RLIMIT_AS)[0]
    return (
        MAX_POOL_BYTES if allowed == resource.RLIM_INFINITY else min(MAX_POOL_BYTES, allowed // 4)
    )


class Arena:
    """Zeroed memory that compiled code fills from the front, after the first `skip` bytes."""

    def __init__(self, size: int, skip: int = 0) -> None:
        self._bytes = np.zeros(min(size, pool_bytes() // 4), np.uint8)
        start = address_of(self._bytes)
        self._record = np.array([(start, start + skip, start + len(self._bytes))], POOL)
        self.address = address_of(self._record)
        """Of its POOL record."""

    def used(self) -> NDArray[np.uint8]:
        return self._bytes[: self._record["unused"][0] - self._record["start"][0]]


def whole_cells(size: int) -> int:
    return -(-size // CELL) * CELL


@inlined
def take_block(pool: Any, free: Any) -> int:
    block: int = free.first
    if block:
        free.first = -record_at(block, _FREE_BLOCK).next
        prefetch(free.first)
        return block
    block = int(pool.unused)
    if block + free.block_bytes > pool.end:
        fail(
            "the messages in flight and the timers are past the limit of {} MB. "
            "Does each message cause several more, without end?",
            (pool.end - pool.start) // 1_000_000,
        )
    pool.unused += free.block_bytes
    return block


@inlined
def release_block(free: Any, block: int) -> None:
    record_at(block, _FREE_BLOCK).next = -free.first
    free.first = block
