"""What the interface promises, for each built-in predictor and for a user's class."""

import numpy as np
import pytest

import p2psim
from p2psim.prediction.catalogue import resolve_predictor
from p2psim.prediction.interface import EMPTY, Queries, TrainingSets
from p2psim.prediction.ngram import predictor as ngram
from p2psim.prediction.queries import own_queries
from p2psim.prediction.seasonal import equations
from p2psim.prediction.seasonal import predictor as seasonal
from p2psim.prediction.settings import BUILT_IN
from p2psim.prediction.training_sets import random_training_sets
from tests.prediction.cases import HOUR, STEPS, habitual, queries, training_sets

PEERS, SAMPLES = 14, 300


class Nosy:
    """Its forecast moves with every sample that it is shown, even behind an array's base."""

    def fit(self, history, neighbours, interval, rng):
        self.seen = rng.random() + sum(self.digest(each) for each in [history, *neighbours])

    def predict(self, history, steps):
        return (self.seen + self.digest(history) + steps / 7) % 1

    def digest(self, history):
        whole = np.ravel(history if history.base is None else history.base)
        return np.nansum(whole * np.sqrt(np.arange(len(whole)) + 2))


@pytest.fixture(params=[*BUILT_IN, Nosy])
def given(request):
    return request.param


@pytest.fixture
def predictor(given):
    return resolve_predictor(given)


@pytest.fixture
def histories():
    return habitual(PEERS, SAMPLES, noise=0.15, unknown=0.05)


@pytest.fixture
def held():
    """Each learner trained at its own time, on stale copies, with some slots empty."""
    rng = np.random.default_rng(1)
    others = [rng.permutation(np.delete(np.arange(PEERS), peer))[:6] for peer in range(PEERS)]
    rows = np.column_stack([np.arange(PEERS), others])
    own = rng.integers(150, 250, (PEERS, 1))
    rows[:, 1:][rng.random((PEERS, 6)) < 0.2] = EMPTY
    return training_sets(rows, np.column_stack([own, rng.integers(0, own, (PEERS, 6))]))


def about_what_it_holds(held, learner):
    pairs = zip(held.rows[learner], held.reach[learner], strict=True)
    now = held.reach[learner, 0] - 1
    return queries(*((learner, row, reach, now) for row, reach in pairs if row != EMPTY))


def answers(predictor, histories, held, asked):
    return predictor.fit(histories, held, HOUR, STEPS).forecast(histories, asked, STEPS)


def test_it_passes_the_public_checker(given):
    assert p2psim.check_predictor(given) is None


@pytest.mark.parametrize("learner", [0, 5, 13])
def test_nothing_that_a_learner_does_not_hold_matters(predictor, histories, held, learner):
    altered = habitual(PEERS, SAMPLES, seed=9, noise=0.5, unknown=0.2)
    for row, reach in zip(held.rows[learner], held.reach[learner], strict=True):
        if row != EMPTY:
            altered[row, :reach] = histories[row, :reach]
    asked = about_what_it_holds(held, learner)
    expected = answers(predictor, histories, held, asked)
    assert np.array_equal(answers(predictor, altered, held, asked), expected)
    narrow = altered[:, : held.reach.max()].copy()
    assert np.array_equal(answers(predictor, narrow, held, asked), expected)


def test_the_other_learners_in_a_batch_do_not_matter(predictor, histories, held):
    together = predictor.fit(histories, held, HOUR, STEPS)
    for learner in range(PEERS):
        asked = about_what_it_holds(held, learner)
        alone = TrainingSets(*(part[learner : learner + 1] for part in held))
        found = answers(predictor, histories, alone, asked._replace(learner=asked.learner * 0))
        assert np.array_equal(found, together.forecast(histories, asked, STEPS))


@pytest.mark.parametrize("name", ["cluster_ngram", "bagged_ngram", "seasonal"])
def test_a_history_that_is_held_does_matter(name, histories):
    held, asked = training_sets(range(PEERS), 200), queries((0, 0, 200, 199))
    altered = np.vstack([histories[:1], habitual(PEERS - 1, SAMPLES, seed=9, noise=0.3)])
    before, after = (answers(resolve_predictor(name), h, held, asked) for h in (histories, altered))
    assert not np.allclose(before, after)


def test_a_run_of_queries_equals_its_queries_one_by_one(predictor, histories, held):
    model = predictor.fit(histories, held, HOUR, STEPS)
    fresh = [(2, 2, now + 1, now) for now in range(240, 280)]
    stale = [(2, 3, 100, now) for now in (99, 100, 150)] + [(3, 3, 120, 150), (3, 3, 0, 150)]
    run = queries(*fresh, *stale, *fresh[::-7])
    singly = [model.forecast(histories, queries(one), STEPS) for one in zip(*run, strict=True)]
    assert np.array_equal(model.forecast(histories, run, STEPS), np.vstack(singly))


def test_a_stale_history_is_forecast_from_its_end(predictor, histories, held):
    model = predictor.fit(histories, held, HOUR, STEPS)
    stale = model.forecast(histories, queries((1, 4, 200, 210)), STEPS)
    fresh = model.forecast(histories, queries((1, 4, 200, 199)), STEPS + 11)
    assert np.array_equal(stale, fresh)


def test_no_queries_get_no_answers(predictor, histories, held):
    nothing = Queries(*np.empty((4, 0), np.int32))
    assert answers(predictor, histories, held, nothing).shape == (0, len(STEPS))


def test_small_batches_give_the_same_as_one(predictor, histories, held, monkeypatch):
    asked = own_queries(np.arange(PEERS), np.full(PEERS, 260))
    expected = answers(predictor, histories, held, asked)
    monkeypatch.setattr(ngram, "_BATCH_BYTES", 20_000)
    monkeypatch.setattr(seasonal, "_EQUATION_BYTES", 60_000)
    monkeypatch.setattr(seasonal, "WORK_PER_FIT", 30_000)
    monkeypatch.setattr(equations, "WORK_PER_FIT", 30_000)
    assert np.array_equal(answers(predictor, histories, held, asked), expected)


def test_a_call_too_long_for_one_batch_is_answered_in_full(given):
    histories = habitual(40, 60, noise=0.3)
    far = p2psim.forecast(histories, 60, [60 * 999_999, 60 * 10**6], given, neighbours=0)
    last = p2psim.forecast(histories[-1:], 60, [60 * 999_999, 60 * 10**6], given, neighbours=0)
    assert ((far >= 0) & (far <= 1)).all()
    assert given is Nosy or np.array_equal(far[-1:], last)


def test_random_neighbours_are_distinct_others_and_evenly_spread():
    rows = random_training_sets((30, 10), neighbours=8, seed=3).rows
    assert rows[:, 0].tolist() == list(range(30))
    assert all(len(set(row)) == 9 for row in rows.tolist())
    assert set(np.bincount(rows.ravel())) == {9}
    assert random_training_sets((3, 10), neighbours=8, seed=3).rows.shape == (3, 3)
