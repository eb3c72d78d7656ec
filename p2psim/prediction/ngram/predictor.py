"""The N-gram predictors of You, Xue and Wang: own history, cluster, and bagged cluster.

They are one algorithm. The cluster N-gram is one bag that holds the whole cluster, and the own
N-gram holds no neighbours.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats, Histories, Ints
from p2psim.core.draws import uniform
from p2psim.core.jit import inlined, kernel
from p2psim.core.streams import stream_key
from p2psim.prediction.batching import WORK_PER_CALL, batches
from p2psim.prediction.interface import EMPTY, TrainingSets
from p2psim.prediction.ngram.behaviour import behaviour_vectors, slot_count
from p2psim.prediction.ngram.counts import (
    NO_PATTERN,
    NgramModel,
    back_off,
    count_grams,
    same_as_now,
)
from p2psim.prediction.ngram.kmeans import lloyd, seed_centres
from p2psim.prediction.settings import BaggedNgramSettings, NgramSettings
from p2psim.prediction.training_sets import (
    Prefixes,
    distinct_prefixes,
    random_training_sets,
    whole_rows,
)

_BATCH_BYTES = 2**26


class Summaries(NamedTuple):
    """All that the predictors need of each held history."""

    counts: Ints  # (prefixes, grams) int32
    vectors: Floats  # (prefixes, slots) float32


class Bagging(NamedTuple):
    clusters: int
    bags: int
    resample: float


class Bags(NamedTuple):
    """What was drawn from each cluster of some members."""

    labels: Ints  # (members,) int32: each one's cluster
    drawn: Bools  # (bags, members): it is in that bag of its cluster
    pooled: Ints  # (clusters, bags, grams) int64


@dataclass(frozen=True)
class NgramPredictor:
    settings: BaggedNgramSettings
    alone: bool = False

    @classmethod
    def of(cls, settings: NgramSettings) -> NgramPredictor:
        """The predictor for the settings of any of the three."""
        whole = BaggedNgramSettings(bags=1, resample=1).model_copy(update=dict(settings))
        return cls(whole, alone=type(settings) is NgramSettings)

    def fit(
        self, histories: Histories, training_sets: TrainingSets, interval: float, steps: Ints
    ) -> NgramModel:
        slots = 1 if self.alone else training_sets.rows.shape[1]
        chances = self._blank(len(training_sets.rows))
        summary = 8 * chances.shape[1] + 4 * slot_count(self.settings.fragment, interval)
        cost = max(summary / _BATCH_BYTES, histories.shape[1] / WORK_PER_CALL) * _BATCH_BYTES
        for batch in batches(len(chances), slots * cost, _BATCH_BYTES):
            prefixes = distinct_prefixes(
                training_sets.rows[batch, :slots], training_sets.reach[batch, :slots]
            )
            summaries = self._summarise(histories, prefixes, interval)
            seeds = training_sets.seeds[batch]
            _fit_learners(summaries, prefixes.held, seeds, self._bagging(), chances[batch])
        return NgramModel(chances)

    def fit_everyone(
        self, histories: Histories, interval: float, steps: Ints, seed: int
    ) -> NgramModel:
        """One clustering and one set of bags per cluster serve all the peers."""
        if self.alone:
            return self.fit(
                histories, random_training_sets(histories.shape, 0, seed), interval, steps
            )
        everyone = whole_rows(histories.shape)
        summaries = self._summarise(histories, everyone, interval)
        chances = self._blank(len(histories))
        key = stream_key(seed, "clusters")
        bags = _draw_bags(summaries, everyone.row, len(chances), key, self._bagging())
        for batch in batches(
            len(chances), 8 * self.settings.bags * chances.shape[1], WORK_PER_CALL
        ):
            _vote(summaries.counts, everyone.row, bags, batch.start, chances[batch])
        return NgramModel(chances)

    def _blank(self, learners: int) -> Floats:
        return np.zeros((learners, 2**self.settings.order), np.float32)

    def _bagging(self) -> Bagging:
        return Bagging(self.settings.clusters, self.settings.bags, float(self.settings.resample))

    def _summarise(self, histories: Histories, prefixes: Prefixes, interval: float) -> Summaries:
        by_clock = self.settings.align == "clock"
        return Summaries(
            count_grams(histories, prefixes, self.settings.order),
            behaviour_vectors(histories, prefixes, self.settings.fragment, interval, by_clock),
        )


@kernel
def _fit_learners(
    summaries: Summaries, held: Ints, seeds: Ints, bagging: Bagging, chances: Floats
) -> None:
    members = np.empty(held.shape[1], np.int32)
    for learner in range(len(held)):
        count = 0
        for prefix in held[learner]:
            members[count] = prefix
            count += prefix != EMPTY
        bags = _draw_bags(summaries, members[:count], np.int64(1), seeds[learner], bagging)
        _vote(summaries.counts, members, bags, np.int64(0), chances[learner : learner + 1])


@kernel
def _draw_bags(
    summaries: Summaries, members: Ints, owners: int | np.int64, seed: int, bagging: Bagging
) -> Bags:
    """Cluster the members, and fill the bags of the clusters of the first `owners` of them."""
    centres = seed_centres(summaries.vectors, members, bagging.clusters, seed)
    bags = Bags(
        lloyd(summaries.vectors, members, centres),
        np.zeros((bagging.bags, len(members)), np.bool_),
        np.zeros((len(centres), bagging.bags, summaries.counts.shape[1]), np.int64),
    )
    filled = np.zeros(len(centres), np.bool_)
    for cluster in bags.labels[:owners]:
        if not filled[cluster]:
            _fill(bags, summaries.counts, members, cluster, seed, bagging)
            filled[cluster] = True
    return bags


@inlined
def _fill(
    bags: Bags, counts: Ints, members: Ints, cluster: int, seed: int, bagging: Bagging
) -> None:
    """Each bag takes floor(size * resample) of the cluster, by Knuth's selection sampling."""
    labels, drawn, pooled = bags
    size = 0
    for label in labels:
        size += label == cluster
    for bag in range(bagging.bags):
        wanted, left = int(size * bagging.resample + 1e-9), size  # 0.7 * 90 is just under 63
        for index in range(len(members)):
            if labels[index] != cluster:
                continue
            if uniform(seed, bagging.clusters + bag * len(members) + index) * left < wanted:
                drawn[bag, index] = True
                wanted -= 1
                for gram in range(counts.shape[1]):
                    pooled[cluster, bag, gram] += counts[members[index], gram]
            left -= 1


@kernel
def _vote(counts: Ints, members: Ints, bags: Bags, first: int | np.int64, chances: Floats) -> None:
    """Fill `chances` for the members from `first` on. Each counts once in each of its bags."""
    labels, drawn, pooled = bags
    bag_counts = np.empty(counts.shape[1], np.int64)
    votes = np.zeros((len(drawn), chances.shape[1]), np.float32)
    for owner in range(first, first + len(chances)):
        own = counts[members[owner]]
        if not own[NO_PATTERN + 1 :].any():  # with no known sample, it belongs to no cluster
            same_as_now(chances[owner - first])
            continue
        for bag in range(len(drawn)):
            for gram in range(len(own)):
                bag_counts[gram] = pooled[labels[owner], bag, gram] + own[gram] * (
                    not drawn[bag, owner]
                )
            back_off(bag_counts, votes[bag])
        _median(votes, chances[owner - first])


@inlined
def _median(votes: Floats, chances: Floats) -> None:
    """The bags' median chance, which is above one half just when most bags say up (eq. 3)."""
    bags = len(votes)
    for sweep in range(bags):  # odd-even transposition sorts all contexts at once, unbranched
        for bag in range(sweep % 2, bags - 1, 2):
            for context in range(len(chances)):
                first, second = votes[bag, context], votes[bag + 1, context]
                votes[bag, context] = first if first < second else second
                votes[bag + 1, context] = second if first < second else first
    for context in range(len(chances)):
        chances[context] = votes[bags // 2, context]
