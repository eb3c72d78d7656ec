"""Telling, early and then seldom, how long a stage of a job will still take."""

import time
from collections import deque
from collections.abc import Callable

from p2psim.core.units import DAY_SECONDS, HOUR_SECONDS

_FIRST_AFTER = 3.0  # seconds of steady work, from which a rate can be told
_WORTH_SAYING = 10.0  # seconds left
_LEAST_GAP = 15.0
_REMINDER = 600.0


class TimeLeft:
    """A `Progress` that says the time left, again when that proves wrong, and every ten minutes.

    The rate is that of the later half of the stage so far, since a run's start is often unlike its
    rest. Time before the first work is done does not count.
    """

    def __init__(
        self, say: Callable[[str], None], clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._say, self._clock = say, clock
        self._begin("")

    def _begin(self, stage: str) -> None:
        self._stage, self._first = stage, 0.0
        self._seen: deque[tuple[float, float]] = deque()
        """Times, each with the work done by then."""
        self._said: tuple[float, float] | None = None
        """When the time left was last told, and what it was."""

    def forget(self) -> None:
        """Measure the rate anew, after a delay that will not come again, such as compiling."""
        self._seen = deque()

    def __call__(self, stage: str, done: float, total: float) -> None:
        if stage != self._stage:
            self._begin(stage)
        now = self._clock()
        if not 0 < done < total or (self._seen and done <= self._seen[-1][1]):
            return
        self._first = self._first if self._seen else now
        while len(self._seen) > 1 and self._seen[1][0] <= (self._first + now) / 2:
            self._seen.popleft()
        if not self._seen or now - self._seen[-1][0] >= (now - self._first) / 100:
            self._seen.append((now, done))
        if now - self._first >= _FIRST_AFTER:
            then, done_then = self._seen[0]
            left = (total - done) * (now - then) / (done - done_then)
            if self._is_news(now, left):
                self._said = now, left
                share = int(100 * done / total)
                self._say(f"{stage}: {share}% done, about {_roughly(left)} left.")

    def _is_news(self, now: float, left: float) -> bool:
        if left < _WORTH_SAYING:
            return False
        if self._said is None:
            return True
        when, told = self._said
        gap = now - when
        is_wrong = not 2 / 3 < (gap + left) / told < 3 / 2
        return gap >= _REMINDER or (is_wrong and gap >= max(_LEAST_GAP, when - self._first))


def _roughly(seconds: float) -> str:
    for size, unit in (DAY_SECONDS, "days"), (HOUR_SECONDS, "h"), (60, "min"):
        if seconds >= 2 * size:
            count = float(f"{seconds / size:.2g}")
            return f"{round(count) if size == 60 else count:,g} {unit}"
    return f"{5 * round(seconds / 5)} s"
