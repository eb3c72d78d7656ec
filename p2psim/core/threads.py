"""How many cores there are to use, and keeping linear algebra on one."""

import os
from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small matrices. BLAS's threads gain nothing there, and spin on a busy machine."""
    with threadpool_limits(1, user_api="blas"):
        yield


def usable_cores() -> int:
    """Under a batch system or `taskset`, fewer than the machine has."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
