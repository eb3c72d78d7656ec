"""Lifts a user's one-peer class to the batched interface.

Each learner gets an object of its own, and copies of just the samples that it holds.
"""

import copy
import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.errors import InputError
from p2psim.core.usercode import CodeName, UserCodeError, blame_user, check_arguments, signature_of
from p2psim.prediction.interface import EMPTY, Queries, TrainingSets
from p2psim.prediction.training_sets import random_training_sets

NEIGHBOURS = 50  # a class is fitted per peer, so handing each everyone would cost peers squared
_SIGNATURES = {"fit": ("history", "neighbours", "interval", "rng"), "predict": ("history", "steps")}


@dataclass(frozen=True)
class UserPredictor:
    label: str
    create: Callable[[], Any]

    @classmethod
    def from_code(cls, code: CodeName, settings: Mapping[str, Any]) -> UserPredictor:
        target = code.load()
        if not inspect.isclass(target):
            raise InputError(f"{code} must be a class with a method predict(self, history, steps)")
        check_arguments(code, target, settings)
        return cls._checked(str(code), lambda: target(**copy.deepcopy(dict(settings))))

    @classmethod
    def from_object(cls, given: Any) -> UserPredictor:
        """From a class, or from an unfitted object, which is copied for each peer."""
        if inspect.isclass(given):
            return cls._checked(given.__name__, given)
        label = getattr(given, "__name__", type(given).__name__)
        return cls._checked(label, lambda: copy.deepcopy(given))

    @classmethod
    def _checked(cls, label: str, create: Callable[[], Any]) -> UserPredictor:
        with blame_user(label):
            specimen = create()
        for name, parameters in _SIGNATURES.items():
            if name == "fit" and not hasattr(specimen, name):
                continue
            try:
                signature_of(getattr(specimen, name)).bind(*parameters)
            except AttributeError, TypeError:
                raise InputError(
                    f"{label} needs a method {name}(self, {', '.join(parameters)})"
                ) from None
        return cls(label, create)

    def fit(
        self, histories: Histories, training_sets: TrainingSets, interval: float, steps: Ints
    ) -> UserModel:
        with blame_user(self.label):
            learners = [self.create() for _ in training_sets.seeds]
            for learner, rows, reach, seed in zip(learners, *training_sets, strict=True):
                if hasattr(learner, "fit"):
                    own, *others = _held(histories, rows, reach)
                    learner.fit(own, others, interval, np.random.default_rng(seed))
        return UserModel(self.label, learners)

    def fit_everyone(
        self, histories: Histories, interval: float, steps: Ints, seed: int
    ) -> UserModel:
        training_sets = random_training_sets(histories.shape, NEIGHBOURS, seed)
        return self.fit(histories, training_sets, interval, steps)


@dataclass(frozen=True)
class UserModel:
    label: str
    learners: list[Any]

    def forecast(self, histories: Histories, queries: Queries, steps: Ints) -> Floats:
        forecasts = np.empty((len(queries.row), len(steps)))
        steps, loaded, history = steps.astype(np.int64), EMPTY, _as_floats(histories[0, :0])
        with blame_user(self.label):
            for query, (learner, row, reach, now) in enumerate(np.stack(queries, 1).tolist()):
                if row != loaded:
                    loaded, history = row, _as_floats(histories[row])
                # A copy, as a view would lead to the future, and carry the user's changes onward.
                answer = self.learners[learner].predict(
                    history[:reach].copy(), steps + (now + 1 - reach)
                )
                self._store(answer, forecasts[query])
        if not (valid := (forecasts >= 0) & (forecasts <= 1)).all():
            raise self._fault(f"must return probabilities from 0 to 1, not {forecasts[~valid][0]}")
        return forecasts

    def _store(self, answer: Any, row: Floats) -> None:
        try:
            if len(answer) == len(row) and not isinstance(answer, str | Mapping):
                row[:] = answer
                return
        except TypeError, ValueError:
            pass
        raise self._fault(
            f"must return one probability for each of its {len(row)} steps, not {answer!r:.80}"
        )

    def _fault(self, complaint: str) -> UserCodeError:
        predict = inspect.unwrap(self.learners[0].predict)
        code = getattr(predict, "__code__", None)
        place = f" ({code.co_filename}, line {code.co_firstlineno})" if code else ""
        return UserCodeError(f"{self.label}: predict{place} {complaint}")


def _held(histories: Histories, rows: Ints, reach: Ints) -> list[Floats]:
    pairs = enumerate(zip(rows.tolist(), reach.tolist(), strict=True))
    return [
        _as_floats(histories[row, :samples])
        for slot, (row, samples) in pairs
        if slot == 0 or (row != EMPTY and samples)
    ]


def _as_floats(history: Histories) -> Floats:
    floats = history.astype(np.float64)
    floats[history == UNKNOWN] = np.nan
    return floats
