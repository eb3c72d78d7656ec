"""Mickens and Noble's hybrid: a tournament of saturating counters among five predictors.

Each horizon has its own tournament. Last state meets the saturating counter, and state-based
meets its twiddled form; the winners meet, and that winner meets the linear predictor. A match's
counter moves whenever exactly one side turns out to have been right.
"""

from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.jit import float_kernel, inlined
from p2psim.prediction.baselines.counters import initial_counters, step_counter
from p2psim.prediction.baselines.linear import extrapolate, fit_autoregressions, taps_ahead
from p2psim.prediction.batching import WORK_PER_CALL, batches, forecast_in_batches
from p2psim.prediction.interface import Queries, TrainingSets
from p2psim.prediction.ngram.counts import NO_PATTERN, extend, iterate_forecast
from p2psim.prediction.queries import continues
from p2psim.prediction.settings import HybridSettings
from p2psim.prediction.training_sets import random_training_sets

# Entrants 0 to 4 are the members in the order above, and 5 to 8 the winners of these matches.
_MATCHES = ((0, 1), (2, 3), (5, 6), (7, 4))
_MEMBERS = 5
_CHAMPION = 8


@dataclass(frozen=True)
class Hybrid:
    settings: HybridSettings

    def fit(
        self, histories: Histories, training_sets: TrainingSets, interval: float, steps: Ints
    ) -> HybridModel:
        """Only the linear member is trained, on the learner's own history."""
        rows, reach = training_sets.rows[:, 0].copy(), training_sets.reach[:, 0].copy()
        taps = np.zeros((len(rows), self.settings.lags))
        work = histories.shape[1] * self.settings.lags
        for batch in batches(len(rows), work, 10 * WORK_PER_CALL):
            fit_autoregressions(histories, rows[batch], reach[batch], taps[batch])
        counters = initial_counters(self.settings.pattern, self.settings.bits)
        return HybridModel(
            InitialCounters(counters, _twiddle(counters), 0.5**self.settings.bits), taps
        )

    def fit_everyone(
        self, histories: Histories, interval: float, steps: Ints, seed: int
    ) -> HybridModel:
        return self.fit(histories, random_training_sets(histories.shape, 0, seed), interval, steps)


def _twiddle(counters: Floats) -> Floats:
    """One half, plus the leans of each pattern's counter and of those one bit away."""
    patterns = np.arange(len(counters))
    twiddled = counters.copy()
    for bit in 2 ** np.arange(len(counters).bit_length() - 2):
        twiddled += np.where(patterns >= 2 * bit, counters[patterns ^ bit] - 0.5, 0)
    return twiddled


class InitialCounters(NamedTuple):
    """The counters before any sample."""

    counters: Floats  # (patterns,) float32
    twiddled: Floats  # (patterns,) float32
    step: float


@dataclass(frozen=True)
class HybridModel:
    initial: InitialCounters
    taps: Floats  # (learners, lags)

    def forecast(self, histories: Histories, queries: Queries, steps: Ints) -> Floats:
        return forecast_in_batches(
            partial(_forecast, self.initial, self.taps), histories, queries, steps
        )


@float_kernel
def _forecast(
    initial: InitialCounters,
    taps: Floats,
    histories: Histories,
    queries: Queries,
    steps: Ints,
    first: int,
    forecasts: Floats,
) -> int:
    work = 0
    while first < len(forecasts) and work < WORK_PER_CALL:
        stale, stop = queries.now[first] + 1 - queries.reach[first], first + 1
        while (
            stop < len(forecasts)
            and continues(queries, stop)
            and queries.now[stop] + 1 - queries.reach[stop] == stale
        ):
            stop += 1
        history = histories[queries.row[first], : queries.reach[stop - 1]]
        for column, step in enumerate(steps):
            predicted = _run_tournament(
                initial, taps[queries.learner[first]], history, stale + step
            )
            for query in range(first, stop):
                forecasts[query, column] = predicted[queries.reach[query]]
            work += (len(history) + stale + step) * taps.shape[1] // 2
        first = stop
    return first


@inlined
def _run_tournament(
    initial: InitialCounters, taps: Floats, history: Histories, ahead: int
) -> Floats:
    """What the champion says of `ahead` samples on, for each reach from 0 to the whole history."""
    counters, twiddled = initial.counters.copy(), initial.twiddled.copy()
    direct = taps_ahead(taps, ahead)
    matches = np.full(len(_MATCHES), 0.5 - initial.step / 2)
    verdicts = np.full(len(history), -1)  # bit e: entrant e said up
    predicted = np.full(len(history) + 1, 0.5)
    plain, pattern, last, ups, known = 0.5, NO_PATTERN, -1, 0, 0
    for now in range(len(history)):
        state = int(history[now])
        if state != UNKNOWN:
            pattern = pattern if last == now - 1 else NO_PATTERN
            _learn(counters, twiddled, pattern, state, initial.step)
            pattern = extend(pattern, state, len(counters))
            plain = step_counter(plain, state, initial.step)
            last, ups, known = now, ups + state, known + 1
            if now >= ahead and verdicts[now - ahead] >= 0:
                _score_matches(matches, verdicts[now - ahead], state, initial.step)
        if known:
            members = (
                history[last]
                | (plain > 0.5) << 1
                | (iterate_forecast(counters, pattern, now + ahead - last) > 0.5) << 2
                | (iterate_forecast(twiddled, pattern, now + ahead - last) > 0.5) << 3
                | (extrapolate(direct, history, now, ups / known) > 0.5) << 4
            )
            verdicts[now] = _advance_winners(matches, members)
            predicted[now + 1] = verdicts[now] >> _CHAMPION
    return predicted


@inlined
def _learn(counters: Floats, twiddled: Floats, pattern: int, state: int, step: float) -> None:
    change = step_counter(counters[pattern], state, step) - counters[pattern]
    if change:
        counters[pattern] += change
        twiddled[pattern] += change
        bit = 1
        while 2 * bit <= pattern:
            twiddled[pattern ^ bit] += change
            bit *= 2


@inlined
def _advance_winners(matches: Floats, verdicts: int) -> int:
    for index, (first, second) in enumerate(_MATCHES):
        winner = second if matches[index] > 0.5 else first
        verdicts |= (verdicts >> winner & 1) << (_MEMBERS + index)
    return verdicts


@inlined
def _score_matches(matches: Floats, verdicts: int, truth: int, step: float) -> None:
    for index, (first, second) in enumerate(_MATCHES):
        if (verdicts >> first ^ verdicts >> second) & 1:
            matches[index] = step_counter(matches[index], verdicts >> second & 1 == truth, step)
