"""A limit on a run's wall time, which holds even inside compiled code.

Python cannot interrupt a kernel. `faulthandler`'s watchdog is a thread in C: it writes where each
Python thread is, and ends the process. The worker's parent reads that as the run's failure.
"""

import faulthandler
import re
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from p2psim.core.units import format_duration
from p2psim.core.user_modules import is_library

EXPIRED = "Timeout ("
"""How the watchdog's first line begins."""

_FRAME = re.compile(r'File "(?P<file>/.+\.py)", line (?P<line>\d+) in (?P<function>.+)')


class Watchdog:
    """The worker's side. Its clock stands still during any number of nested pauses."""

    def __init__(self, report_to: IO[str]) -> None:
        self._report_to = report_to
        self._left: float | None = None
        self._since = 0.0
        self._pauses = 0

    @contextmanager
    def limiting(self, seconds: float | None) -> Iterator[None]:
        self._left = seconds
        self._start()
        try:
            yield
        finally:
            self._stop()
            self._left = None

    def pause(self) -> None:
        self._pauses += 1
        if self._pauses == 1:
            self._stop()

    def resume(self) -> None:
        self._pauses -= 1
        if self._pauses == 0:
            self._start()

    def _start(self) -> None:
        if self._left is not None:
            self._since = time.monotonic()
            faulthandler.dump_traceback_later(
                max(self._left, 1e-3), exit=True, file=self._report_to
            )

    def _stop(self) -> None:
        if self._left is not None:
            faulthandler.cancel_dump_traceback_later()
            self._left -= time.monotonic() - self._since


def describe_expiry(seconds: float, stacks: str) -> str:
    """The run's error, from what the watchdog wrote. Its stacks have the innermost call first."""
    frames = (frame for frame in _FRAME.finditer(stacks) if not is_library(Path(frame["file"])))
    frame = next(frames, None)
    place = f", at {frame['file']}, line {frame['line']}, in {frame['function']}" if frame else ""
    return (
        f"it was stopped at sweep.time_limit, {format_duration(seconds)}{place}. "
        "Look for an endless loop, or raise the limit"
    )
