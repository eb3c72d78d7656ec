"""What a peer says of itself, kept ready for protocols that ask very often.

One call of a model costs as much as hundreds of the forecasts in it. So a peer's first question
is answered for the next few samples too, and for all the horizons that have been asked for. Each
of those forecasts reads only the samples up to its own, so making it early changes nothing.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from p2psim.core.arrays import UNKNOWN, UP, Histories
from p2psim.prediction.interface import Model, Queries

_MOST_SAMPLES = 16
_MOST_STEPS = 512
_FORECASTS_OF_ALL_PEERS = 2_000_000  # are made early at most, which bounds the memory


class _Forecasts(NamedTuple):
    samples: range
    column_of: dict[int, int]  # by step
    chances: Any  # a memoryview of (samples, steps), which is quicker to index than an array


class OwnForecasts:
    """Of one predictor. `model_of(peer)` gives the peer's latest model, and its place in it."""

    def __init__(
        self, truth: Histories, model_of: Callable[[int], tuple[Model, int]], *, is_pure: bool
    ) -> None:
        self._truth, self._model_of = truth, model_of
        # A user's model could remember a history that it was shown early.
        self._budget = _FORECASTS_OF_ALL_PEERS // len(truth) if is_pure else 1
        self._most_steps = min(self._budget, _MOST_STEPS)
        self._column_of: dict[int, int] = {}
        self._ready: dict[int, _Forecasts] = {}

    def chance(self, peer: int, sample: int, step: int) -> float:
        """That the peer is up at `sample + step`, knowing its history up to `sample`."""
        ready = self._ready.get(peer)
        if ready is None or sample not in ready.samples or step not in ready.column_of:
            ready = self._ready[peer] = self._forecast(peer, sample, step)
        chance: float = ready.chances[sample - ready.samples.start, ready.column_of[step]]
        return chance

    def forget(self, peer: int) -> None:
        """Its model or its history has changed."""
        self._ready.pop(peer, None)

    def _forecast(self, peer: int, sample: int, step: int) -> _Forecasts:
        if step not in self._column_of:
            kept = self._column_of if len(self._column_of) < self._most_steps else ()
            self._column_of = {each: column for column, each in enumerate(sorted([*kept, step]))}
        count = min(self._budget // len(self._column_of) or 1, _MOST_SAMPLES)
        samples = range(sample, min(sample + count, self._truth.shape[1]))
        now, (model, learner) = np.array(samples, np.int32), self._model_of(peer)
        queries = Queries(np.full_like(now, learner), np.full_like(now, peer), now + 1, now)
        chances = model.forecast(self._truth, queries, np.array(list(self._column_of)))
        return _Forecasts(samples, self._column_of, np.ascontiguousarray(chances, float).data)


class Uptimes:
    def __init__(self, truth: Histories) -> None:
        self._truth = truth
        self._latest: dict[int, tuple[int, float]] = {}

    def share(self, peer: int, sample: int) -> float:
        """Of the peer's known samples up to this one, the share that are up; 1 if it has none."""
        latest = self._latest.get(peer)
        if latest is None or latest[0] != sample:
            samples = self._truth[peer, : sample + 1]
            known = np.count_nonzero(samples != UNKNOWN)
            share = float(np.count_nonzero(samples == UP) / known) if known else 1.0
            latest = self._latest[peer] = sample, share
        return latest[1]
