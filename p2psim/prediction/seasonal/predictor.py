"""The seasonal predictor: a peer's own habits, read with weights learned from its neighbours.

A history gives a first guess g at the chance that its state changes, and features x (see
`features`). The forecast is g + g(1 - g) w.x, a logistic regression linearised at the guess.
Its weights w, one set for each present state and each knot in a grid of horizons, come from
weighted least squares. The normal equations of several histories add up, as N-gram counts do,
so each history is read once however many learners hold it.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from p2psim.core.arrays import Floats, Histories, Ints
from p2psim.core.jit import float_kernel, inlined
from p2psim.core.streams import stream
from p2psim.prediction.batching import WORK_PER_CALL, batches, forecast_in_batches
from p2psim.prediction.interface import Queries, TrainingSets
from p2psim.prediction.queries import last_known
from p2psim.prediction.seasonal.equations import WORK_PER_FIT, Equations
from p2psim.prediction.seasonal.features import FEATURE_COUNT, compute_features
from p2psim.prediction.seasonal.habits import WEEK, Timeline, blank_timeline, lag, read_history
from p2psim.prediction.seasonal.regression import PACKED, HorizonGrid, solve
from p2psim.prediction.settings import SeasonalSettings
from p2psim.prediction.training_sets import coprime_stride

MAX_POOLED_HISTORIES = 4000  # past this many histories, more barely move the weights
_ASKED_KNOTS = 8
_EQUATION_BYTES = 2**29


@dataclass(frozen=True)
class Seasonal:
    settings: SeasonalSettings
    _equations: Equations = field(default_factory=Equations, compare=False, repr=False)

    def fit(
        self, histories: Histories, training_sets: TrainingSets, interval: float, steps: Ints
    ) -> SeasonalModel:
        def equations(batch: slice, day: float, grid: HorizonGrid) -> Floats:
            rows, reach = training_sets.rows[batch], training_sets.reach[batch]
            return self._equations.summed(histories, rows, reach, day, grid)

        return self.solved(equations, len(training_sets.rows), interval, steps)

    def solved(
        self,
        equations_of: Callable[[slice, float, HorizonGrid], Floats],
        learners: int,
        interval: float,
        steps: Ints,
    ) -> SeasonalModel:
        """The model from `equations_of(learners, day, grid)`, which is called for each batch."""
        day = self._day(interval)
        grid = _horizon_grid(day, steps)
        weights = np.zeros((learners, len(grid.ahead), 2, FEATURE_COUNT), np.float32)
        for batch in batches(learners, len(grid.ahead) * 2 * PACKED * 4, _EQUATION_BYTES):
            equations = equations_of(batch, day, grid)
            for part in batches(len(equations), equations[0].size * 4, WORK_PER_FIT):
                solve(equations[part], grid.parent, weights[batch][part])
        return SeasonalModel(day, grid.ahead, weights)

    def fit_everyone(
        self, histories: Histories, interval: float, steps: Ints, seed: int
    ) -> SeasonalModel:
        """Peers that hold the same histories learn the same weights, so one learns for all."""
        rows = stream(seed, "teachers").permutation(len(histories))[None, :MAX_POOLED_HISTORIES]
        training_sets = TrainingSets(
            rows, np.full_like(rows, histories.shape[1]), np.zeros(1, np.int64)
        )
        return self.fit(histories, training_sets, interval, steps)

    def untrained(self, interval: float) -> SeasonalModel:
        """The first guess alone, which needs only the history that is forecast."""
        weights = np.zeros((1, 2, 2, FEATURE_COUNT), np.float32)
        return SeasonalModel(self._day(interval), np.array([1, 2], np.int64), weights)

    def _day(self, interval: float) -> float:
        return max(self.settings.day / interval, 1.0)


def _horizon_grid(day: float, steps: Ints) -> HorizonGrid:
    """Fixed knots that halve from a day down, two past a day, and the horizons asked for.

    Only fixed knots are parents, so asking for one horizon does not move another's forecast.
    """
    halved = (round(day / 2**halvings) for halvings in range(math.ceil(math.log2(day))))
    fixed = np.unique(
        [1, 2, *(step for step in halved if step > 3), round(1.5 * day), round(4.5 * day)]
    )
    week = int(WEEK * day + 0.5)
    asked = np.setdiff1d(np.where(steps > 2 * week, week + steps % week, steps), fixed)
    ahead = np.union1d(fixed, asked[:: -1 - len(asked) // (_ASKED_KNOTS + 1)]).astype(np.int64)
    parent = ahead.searchsorted(fixed[np.maximum(fixed.searchsorted(ahead) - 1, 0)])
    # Neighbouring samples tell much the same of a far horizon, so only some become examples.
    stride = [coprime_stride(min(step // 2, int(day / 2)), day) for step in ahead.tolist()]
    return HorizonGrid(ahead, np.array(stride), parent)


@dataclass(frozen=True)
class SeasonalModel:
    day: float
    ahead: Ints  # (knots,) int64
    # (learners, knots, 2, FEATURE_COUNT) float32; or one learner's, which serve all
    weights: Floats

    def forecast(self, histories: Histories, queries: Queries, steps: Ints) -> Floats:
        timeline = blank_timeline(int(queries.reach.max(initial=0)), self.day)
        answer = partial(_forecast, self.ahead, self.weights, timeline)
        return forecast_in_batches(answer, histories, queries, steps)


@float_kernel
def _forecast(
    knots: Ints,
    weights: Floats,
    timeline: Timeline,
    histories: Histories,
    queries: Queries,
    steps: Ints,
    first: int,
    forecasts: Floats,
) -> int:
    """Answer queries from `first` on for a fraction of a second, and return the next one."""
    features = np.empty(FEATURE_COUNT + 1, np.float32)
    week, work = lag(timeline.day, WEEK), 0
    for query in range(first, len(forecasts)):
        row = queries.row[query]
        if query == first or row != queries.row[query - 1]:
            reach = _furthest(queries, query)
            read_history(histories[row], reach, timeline)
            work += 3 * reach
        last = last_known(histories[row], queries.reach[query])
        learner = queries.learner[query] if len(weights) > 1 else 0
        for column, step in enumerate(steps):
            if last < 0:
                forecasts[query, column] = 0.5
                continue
            ahead, state = queries.now[query] + step - last, histories[row, last]
            if ahead > 2 * week:  # by then only the time of the week matters
                ahead = week + ahead % week
            guess = compute_features(timeline, last, ahead, features)
            linear_term = _linear_term(knots, weights, learner, state, ahead, features)
            change = _correct(guess, linear_term)
            forecasts[query, column] = 1 - change if state else change
            work += 30 + ahead
        if work > WORK_PER_CALL:
            return query + 1
    return len(forecasts)


@inlined
def _furthest(queries: Queries, first: int) -> int:
    """The longest reach in the stretch of queries about one row."""
    reach, query = 0, first
    while query < len(queries.row) and queries.row[query] == queries.row[first]:
        reach, query = max(reach, queries.reach[query]), query + 1
    return reach


@inlined
def _linear_term(
    knots: Ints, weights: Floats, learner: int, state: int, ahead: int, features: Floats
) -> float:
    """w.x, with the weights interpolated between the knots on either side of the horizon."""
    knot = 1
    while knot < len(knots) - 1 and knots[knot] < ahead:
        knot += 1
    lower = upper = np.float32(0)
    for index in range(weights.shape[3]):
        lower += weights[learner, knot - 1, state, index] * features[index]
        upper += weights[learner, knot, state, index] * features[index]
    part = min((ahead - knots[knot - 1]) / (knots[knot] - knots[knot - 1]), 1.0)
    return float(lower + part * (upper - lower))


@inlined
def _correct(guess: float, linear_term: float) -> float:
    """The linear correction, bent near 0 and 1 so that it reaches neither."""
    change = guess + guess * (1 - guess) * linear_term
    low, high = guess / 4, (1 - guess) / 4
    if change < low:
        return low * low / (2 * low - change)
    if 1 - change < high:
        return 1 - high * high / (2 * high - (1 - change))
    return change
