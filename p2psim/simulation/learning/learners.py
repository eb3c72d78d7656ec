"""Each peer's models: training them on what it holds, and scoring their forecasts.

A model depends only on what its peer held when it trained. So a training is first just queued,
with how far each history reached, and many are fitted together when a model is next needed.
Likewise all the forecasts of a model are made together, when it is replaced.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.errors import InputError, suggestion
from p2psim.core.progress import Progress
from p2psim.core.streams import stream
from p2psim.core.units import SECOND, nanoseconds
from p2psim.prediction.baselines.last_state import LastState
from p2psim.prediction.batching import batches
from p2psim.prediction.catalogue import baselines, build_predictors
from p2psim.prediction.evaluation.scoring import Scoreboard, first_appearances
from p2psim.prediction.interface import EMPTY, Model, Queries, TrainingSets
from p2psim.prediction.seasonal.predictor import Seasonal
from p2psim.prediction.seasonal.retraining import MAX_LEARNERS, Retraining
from p2psim.prediction.settings import BASELINES, LAST_STATE
from p2psim.prediction.user.adapter import UserPredictor
from p2psim.simulation.learning.own import OwnForecasts, Uptimes
from p2psim.simulation.learning.watching import Watching
from p2psim.simulation.part import NEVER, Findings, Part
from p2psim.simulation.settings import PredictionSettings
from p2psim.simulation.timetable import first_training
from p2psim.simulation.world import World
from p2psim.traces.trace import Trace

_HISTORIES_PER_FIT = 500_000
_PRIVATE_SAMPLES_PER_FIT = 30_000_000
_FORECASTS_PER_CALL = 2_000_000


class _ModelIndex(NamedTuple):
    """Where a peer's latest model is: among those fitted together with it."""

    models: dict[str, Model]
    learner: int


def _default_label(listed: list[str]) -> str:
    """`seasonal`, or else the last predictor listed. A baseline serves only if nothing else can."""
    candidates = [label for label in listed if label not in BASELINES] or listed or [LAST_STATE]
    return "seasonal" if "seasonal" in candidates else candidates[-1]


class Learners(Part):
    def __init__(self, world: World, settings: PredictionSettings, watching: Watching) -> None:
        peers = world.trace.peers
        self.watching = watching
        self.first_training = first_training(settings, world.end)
        self._world = world
        self.interval = watching.interval
        self._retrain = nanoseconds(settings.retrain) if settings.retrain else NEVER
        self._steps = np.array(settings.steps)
        self._predictors = build_predictors(settings.predictors)
        self._retraining = {
            label: Retraining(each)
            for label, each in self._predictors.items()
            if isinstance(each, Seasonal) and watching.pings and peers <= MAX_LEARNERS
        }
        self._default_label = _default_label(list(settings.predictors))
        self._seeds = stream(world.seed, "prediction", "training").integers(2**62, size=peers)
        self.scoreboard = Scoreboard(self._predictors, peers, settings.interval, self._steps)

        self.before_training: list[Callable[[], None]] = []
        """For those who lag behind the clock, and must finish with the old models first."""
        self._training_due = [self.first_training] * peers
        self._pending: dict[int, Ints] = {}
        self._batch = _HISTORIES_PER_FIT // (1 + watching.length)
        if watching.pings:
            self._batch = (
                _PRIVATE_SAMPLES_PER_FIT // (1 + watching.length) // watching.truth.shape[1]
            )
        self._untrained = self._untrained_models()
        self._models = [_ModelIndex(self._untrained, 0)] * peers
        self._scored_until = np.full(peers, self._samples_before(self.first_training))
        self._read_truth()
        self._trainings = self._histories_held = self._forecasts = self._untrained_forecasts = 0

    def peer_joined(self, peer: int) -> int:
        # A training that fell due while the peer was away waits for a round of fresh news.
        due, now = self._training_due[peer], self._world.now
        return due if due >= now else now + self.interval

    def peer_woke(self, peer: int) -> int:
        """Train on the samples from before now, and return when the next training is due."""
        for catch_up in self.before_training:
            catch_up()
        if peer in self._pending or len(self._pending) >= self._batch:
            self._fit_pending()
        for forecasts in self._own.values():
            forecasts.forget(peer)
        now = self._world.now
        self._pending[peer] = self.watching.reach(peer, self._samples_before(now))
        self._training_due[peer] = now + self._retrain - (now - self.first_training) % self._retrain
        return self._training_due[peer]

    def retrace(self, trace: Trace) -> None:
        """Follow a trace that has replaced the world's, and differs from it only from now on."""
        self.watching.truth[:] = trace.sample(self.interval / SECOND)
        self._read_truth()

    def watch(self, peer: int, other: int) -> None:
        self._before_changing_list(peer)
        self.watching.watch(peer, other)

    def unwatch(self, peer: int, other: int) -> None:
        self._before_changing_list(peer)
        self.watching.unwatch(peer, other)

    def held(self, peer: int, others: list[int]) -> tuple[Histories, Ints, Ints]:
        """A table, and the row and reach of what `peer` now knows of each of `others`."""
        samples = min(self._world.now // self.interval + 1, self.watching.truth.shape[1])
        if others == [peer]:
            return self.watching.truth, np.array([peer], np.int32), np.array([samples], np.int32)
        table, rows = self.watching.histories(np.array([peer]), samples)
        reach = self.watching.reach(peer, samples)
        slot_of = {
            other: slot
            for slot, other in enumerate([peer, *self.watching.neighbours(peer).tolist()])
        }
        for other in others:
            if other not in slot_of:
                raise InputError(
                    f"peer {peer} does not watch {other!r}, so it has no history or forecast of "
                    "it. Ask only about peer.id and peer.neighbours, or call peer.watch first"
                )
        slots = [slot_of[other] for other in others]
        return table, rows[0, slots], reach[slots]

    def forecast(self, peer: int, others: list[int], ahead: list[int], label: str | None) -> Floats:
        """(others, ahead): by `peer`'s own model, the chance of being up so many ns from now."""
        table, rows, reach = self.held(peer, others)
        model, learner = self._model_of(self.checked_label(label), peer)
        now = self._world.now
        steps = np.maximum(self._nearest_step(now, np.array(ahead, np.int64)), 1)
        samples = np.full_like(rows, now // self.interval)
        return model.forecast(
            table, Queries(np.full_like(rows, learner), rows, reach, samples), steps
        )

    def checked_label(self, label: str | None) -> str:
        """The label of a predictor that the scenario has; by default its best."""
        if label and label not in self._predictors:
            hint = suggestion(label, self._predictors)
            raise InputError(f"the scenario has no predictor '{label}'. {hint}")
        return label or self._default_label

    def own_forecast(self, peer: int, now: int, ahead: int, label: str | None = None) -> float:
        """The same about the peer itself, at a time that may lag behind the clock."""
        own = self._own.get(label or self._default_label) or self._own[self.checked_label(label)]
        return own.chance(peer, now // self.interval, self._nearest_step(now, ahead) or 1)

    def uptime(self, peer: int, now: int) -> float:
        """The share of a peer's own samples up to `now` at which it was up; 1 if it has none."""
        return self._uptimes.share(peer, now // self.interval)

    def finish(self, findings: Findings, progress: Progress) -> None:
        """Score the forecasts still outstanding."""
        self._fit_pending()
        peers, samples = self.watching.truth.shape
        for batch in batches(peers, each=1, budget=20_000):
            self._score(np.arange(peers)[batch], np.full(peers, samples)[batch])
            progress("Scoring forecasts", batch.stop, peers)
        metrics = self.scoreboard.metrics() | self.watching.metrics()
        metrics["prediction.trainings"] = self._trainings
        if self._trainings:
            metrics["prediction.histories_held"] = self._histories_held / self._trainings
        if self._forecasts:
            metrics["prediction.untrained_share"] = self._untrained_forecasts / self._forecasts
        findings.metrics |= metrics
        findings.tables |= self.scoreboard.tables()

    def _read_truth(self) -> None:
        truth = self.watching.truth
        self._appeared = first_appearances(truth)
        self._uptimes = Uptimes(truth)
        self._own = {
            label: OwnForecasts(
                truth, partial(self._model_of, label), is_pure=not isinstance(each, UserPredictor)
            )
            for label, each in self._predictors.items()
        }

    def _nearest_step[Times: (int, Ints)](self, now: int, ahead: Times) -> Times:
        """How many samples after the present one lies the one nearest that time."""
        return (ahead + now % self.interval + self.interval // 2) // self.interval

    def _model_of(self, label: str, peer: int) -> tuple[Model, int]:
        self._finish_training(peer)
        models, learner = self._models[peer]
        predictor = self._predictors[label]
        if models is self._untrained and isinstance(predictor, Seasonal):
            # "Same as now" claims certainty, so a protocol would prefer the peers that know least.
            return predictor.untrained(self.interval / SECOND), 0
        return models[label], learner

    def _before_changing_list(self, peer: int) -> None:
        self._finish_training(peer)  # on the list that it had then
        for retraining in self._retraining.values():
            retraining.restart(peer)

    def _finish_training(self, peer: int) -> None:
        if peer in self._pending:
            self._fit_pending()

    def _samples_before(self, time: int) -> int:
        return -(-time // self.interval)

    def _untrained_models(self) -> dict[str, Model]:
        """A peer's models until it trains: the baselines need no training, and the rest repeat."""
        return {**dict.fromkeys(self._predictors, LastState()), **baselines()}

    def _fit_pending(self) -> None:
        if not self._pending:
            return
        peers, reach = np.array(list(self._pending)), np.array(list(self._pending.values()))
        self._pending.clear()
        self._score(peers, until=reach[:, 0])

        table, rows = self.watching.histories(peers, int(reach.max()))
        rows[:, 1:][reach[:, 1:] == 0] = EMPTY
        seeds = self._seeds[peers] + (reach[:, 0].astype(np.int64) << 40)  # new at each training
        task = table, TrainingSets(rows, reach, seeds), self.interval / SECOND, self._steps
        models: dict[str, Model] = {
            label: (
                self._retraining[label].fit(peers, *task)
                if label in self._retraining
                else predictor.fit(*task)
            )
            for label, predictor in self._predictors.items()
        }
        for learner, peer in enumerate(peers.tolist()):
            self._models[peer] = _ModelIndex(models, learner)
        self._trainings += len(peers)
        self._histories_held += int(np.count_nonzero(reach[:, 1:]))

    def _score(self, peers: Ints, until: Ints) -> None:
        """Score these peers' latest models on the samples that they served, up to `until`."""
        fitted_together: dict[int, list[int]] = defaultdict(list)
        for index, peer in enumerate(peers.tolist()):
            fitted_together[id(self._models[peer].models)].append(index)
        truth = self.watching.truth
        for group in fitted_together.values():
            models = self._models[peers[group[0]]].models
            for queries in self._queries(peers[group], until[group]):
                forecasts = {
                    label: model.forecast(truth, queries, self._steps)
                    for label, model in models.items()
                }
                self.scoreboard.add(truth, queries.row, queries.now, forecasts)
                self._forecasts += len(queries.now)
                self._untrained_forecasts += len(queries.now) * (models is self._untrained)
        self._scored_until[peers] = until

    def _queries(self, peers: Ints, until: Ints) -> Iterator[Queries]:
        """Each peer that has appeared, asking about itself at each known sample not yet scored."""
        learners = np.array([self._models[peer].learner for peer in peers.tolist()], np.int32)
        counts = until - self._scored_until[peers]
        for batch in batches(len(peers), counts.max() * len(self._steps), _FORECASTS_PER_CALL):
            count = counts[batch]
            row = np.repeat(peers[batch].astype(np.int32), count)
            now = (np.arange(len(row)) + np.repeat(until[batch] - count.cumsum(), count)).astype(
                np.int32
            )
            known = (self.watching.truth[row, now] != UNKNOWN) & (now >= self._appeared[row])
            if known.any():
                learner = np.repeat(learners[batch], count)[known]
                yield Queries(learner, row[known], now[known] + 1, now[known])
