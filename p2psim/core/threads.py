"""Keeping linear algebra on one thread."""

from collections.abc import Iterator
from contextlib import contextmanager

from threadpoolctl import threadpool_limits


@contextmanager
def one_thread() -> Iterator[None]:
    """For many small matrices. BLAS's threads gain nothing there, and spin on a busy machine."""
    with threadpool_limits(1, user_api="blas"):
        yield
