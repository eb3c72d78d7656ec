"""Retraining on histories that have grown, and that no two learners share.

Equations add up over time as they do over histories. So a learner keeps its sum, and adds only the
examples that are new. That equals a fresh fit, but for the rounding of the sums.
"""

import numpy as np

from p2psim.core.arrays import Floats, Histories, Ints
from p2psim.prediction.interface import EMPTY, TrainingSets
from p2psim.prediction.seasonal.equations import computed, rounded_reach
from p2psim.prediction.seasonal.predictor import Seasonal, SeasonalModel
from p2psim.prediction.seasonal.regression import HorizonGrid
from p2psim.prediction.training_sets import distinct_prefixes

MAX_LEARNERS = 50_000  # each keeps some 20 kB


class Retraining:
    def __init__(self, predictor: Seasonal) -> None:
        self._predictor = predictor
        self._learned: dict[int, tuple[Ints, Floats]] = {}  # each slot's reach, and the equations

    def fit(
        self, learners: Ints, histories: Histories, sets: TrainingSets, interval: float, steps: Ints
    ) -> SeasonalModel:
        """As `Seasonal.fit`. Each slot of these learners holds what it did last time, and more."""

        def equations(batch: slice, day: float, grid: HorizonGrid) -> Floats:
            rows, reach = sets.rows[batch], rounded_reach(sets.reach[batch])
            return self._updated(learners[batch].tolist(), histories, rows, reach, day, grid)

        return self._predictor.solved(equations, len(learners), interval, steps)

    def restart(self, learner: int) -> None:
        """Its slots now hold other histories."""
        self._learned.pop(learner, None)

    def _updated(
        self,
        learners: list[int],
        histories: Histories,
        rows: Ints,
        reach: Ints,
        day: float,
        grid: HorizonGrid,
    ) -> Floats:
        nothing = np.zeros_like(reach[0]), 0.0
        reached, sums = zip(*(self._learned.get(each, nothing) for each in learners), strict=True)
        since, is_held = np.zeros(len(histories), np.int32), rows != EMPTY
        since[rows[is_held]] = np.array(reached)[is_held]
        equations = computed(histories, distinct_prefixes(rows, reach), day, grid, since)
        for learner, total, before, own in zip(learners, equations, sums, reach, strict=True):
            total += before
            self._learned[learner] = own.copy(), total.copy()
        return equations
