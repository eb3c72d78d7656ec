from itertools import product

import numpy as np
import pytest

from p2psim import InputError
from p2psim.core.arrays import UNKNOWN
from p2psim.core.units import SECOND
from p2psim.prediction.seasonal import equations
from p2psim.simulation.learning import learners
from p2psim.traces.replay.events import forced
from tests.simulation.builders import fixed_delay, random_sessions, simulation_of, trace_of

HOUR, DAY = 3600, 86_400
PREDICTION = {
    "interval": "1h",
    "neighbours": 5,
    "train": "3d",
    "horizons": ["1h", "5h"],
    "predictors": {"bagged_ngram": {}, "seasonal": {}},
}


def sessions_of_a_week(seed=1):
    return random_sessions(seed, peers=30, duration=7 * DAY, mean=5 * HOUR, grid=HOUR // 2)


def forecasts_made(sessions, protocol="cyclon", **prediction):
    """Every scored forecast, by (peer, sample), and the finished simulation."""
    simulation = simulation_of(
        trace_of(sessions, 7 * DAY),
        overlay={"protocol": protocol, "period": "10min", "view": 6},
        prediction=PREDICTION | prediction,
    )
    made = {}

    def note(_, peer, now, chances):
        flat = np.hstack([chances["bagged_ngram"], chances["seasonal"]]).tolist()
        for key, values in zip(zip(peer.tolist(), now.tolist(), strict=True), flat, strict=True):
            assert key not in made
            made[key] = values

    simulation.learners.scoreboard.add = note
    simulation.run()
    return made, simulation


def test_every_peer_forecasts_once_at_every_sample_after_training():
    made, _ = forecasts_made(sessions_of_a_week())
    assert set(made) == {(peer, sample) for peer in range(30) for sample in range(72, 168)}


@pytest.mark.parametrize("observe", ["exchange", "ping", "ideal"])
def test_the_future_changes_no_forecast(observe):
    cut = 5 * DAY + HOUR
    spliced = [
        [(a, min(b, cut)) for a, b in past if a < cut]
        + [(max(a, cut), b) for a, b in future if b > cut]
        for past, future in zip(sessions_of_a_week(1), sessions_of_a_week(2), strict=True)
    ]
    first, _ = forecasts_made(sessions_of_a_week(1), observe=observe)
    second, _ = forecasts_made(spliced, observe=observe)
    changed = [sample for peer, sample in first if first[peer, sample] != second[peer, sample]]
    assert min(changed) == cut // HOUR


@pytest.mark.parametrize("observe", ["exchange", "ping"])
def test_a_history_that_a_peer_never_received_changes_nothing_for_it(observe):
    sessions = sessions_of_a_week()
    before, simulation = forecasts_made(sessions, "uniform", observe=observe)
    watching = simulation.learners.watching
    watchers = {peer for peer in range(30) if 0 in watching.neighbours(peer)}

    after, _ = forecasts_made([sessions_of_a_week(2)[0], *sessions[1:]], "uniform", observe=observe)
    assert {peer for peer, sample in before if before[peer, sample] != after[peer, sample]} == {
        0,
        *watchers,
    }
    assert 0 < len(watchers) < 15


def test_fitting_together_equals_fitting_each_at_once(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(equations, "_FEW_LEARNERS", 0)  # so that nothing is remembered
        together, _ = forecasts_made(sessions_of_a_week())
    monkeypatch.setattr(learners, "_HISTORIES_PER_FIT", 1)
    alone, _ = forecasts_made(sessions_of_a_week())
    assert together == alone


def test_retraining_on_new_pings_alone_equals_training_afresh(monkeypatch):
    added, _ = forecasts_made(sessions_of_a_week(), observe="ping")
    monkeypatch.setattr(learners, "MAX_LEARNERS", 0)
    afresh, _ = forecasts_made(sessions_of_a_week(), observe="ping")
    np.testing.assert_allclose([added[key] for key in afresh], list(afresh.values()), atol=1e-4)


def two_peers(watcher, watched, observe, hours=8):
    sessions = [[(a * HOUR, b * HOUR) for a, b in own] for own in (watcher, watched)]
    prediction = {"interval": "1h", "train": "4h", "horizons": ["1h"], "observe": observe}
    simulation = simulation_of(
        trace_of(sessions, hours * HOUR),
        overlay={"protocol": "uniform"},
        network=fixed_delay("1s"),
        prediction=prediction | {"predictors": {"last_state": {}}},
    )
    metrics = simulation.run()
    table, rows, reach = simulation.learners.held(0, [1])
    return table[rows[0], : reach[0]].tolist(), metrics


def test_an_exchanged_history_is_whole_up_to_the_last_meeting():
    held, metrics = two_peers([(0, 1), (3, 8)], [(1, 2), (4, 5.5)], "exchange")
    assert held == [0, 1, 0, 0, 1, 1]
    # Peer 0 asks 6 times and peer 1 asks 3 times. They meet at 4 h and 5 h.
    assert (metrics["prediction.messages"], metrics["prediction.lost"]) == (9 + 4, 9 - 4)
    assert metrics["prediction.bytes"] == 13 * (28 + 4) + 2 * (2 + 1)


def test_pings_tell_nothing_of_the_time_that_the_watcher_was_away():
    held, metrics = two_peers([(0, 1), (3, 8)], [(1, 2), (4, 5.5)], "ping")
    assert held == [0, UNKNOWN, UNKNOWN, 0, 1, 1, 0, 0]
    assert metrics["prediction.bytes"] == 13 * 28


def test_a_request_is_lost_on_a_peer_that_leaves_while_it_travels():
    held, _ = two_peers([(0, 8)], [(0, 2 + 1 / HOUR)], "exchange")
    assert held == [1, 1]


def test_a_watcher_that_leaves_before_the_answer_learns_nothing():
    held, _ = two_peers([(0, 1 + 3 / HOUR), (2, 3)], [(0, 8)], "ping")
    assert held == [1, UNKNOWN, 1]


def across_one_link(tmp_path, observe, events):
    """Two peers, always up and 3 s apart, for 3 h. Returns peer 0's copy, and the metrics."""
    (tmp_path / "two.nwk").write_text("((p:1000)b:1000,q:1000)c;")
    prediction = {"interval": "1h", "train": "1h", "horizons": ["1h"], "predictors": {}}
    network = {"topology": tmp_path / "two.nwk", "propagation": "1s", "delay": {"mean": 0}}
    simulation = simulation_of(
        trace_of([[(0, 3 * HOUR)]] * 2, 3 * HOUR),
        overlay={"protocol": "uniform"},
        network=network | {"events": [{"at": f"{at}s", how: ["b", "c"]} for at, how in events]},
        prediction=prediction | {"observe": observe},
    )
    metrics = simulation.run()
    table, rows, reach = simulation.learners.held(0, [1])
    return table[rows[0], : reach[0]].tolist(), metrics


@pytest.mark.parametrize(
    ("events", "pinged", "sent", "lost"),
    [
        ([(7201, "fail")], [1, 1, 0], 12, 2),  # the requests are on their way, the answers not
        ([(7204, "fail")], [1, 1, 1], 12, 0),  # the answers are on their way too
        ([(7201, "fail"), (7202, "restore")], [1, 1, 1], 12, 0),
        ([(7200, "fail"), (7201, "restore")], [1, 1, 0], 10, 2),
    ],
)
def test_a_message_meets_the_links_as_they_are_when_it_is_sent(
    tmp_path, events, pinged, sent, lost
):
    for observe, expected in (("ping", pinged), ("exchange", [1] * sum(pinged))):
        held, metrics = across_one_link(tmp_path, observe, events)
        assert held == expected
        assert (metrics["prediction.messages"], metrics["prediction.lost"]) == (sent, lost)


@pytest.mark.parametrize("stranger", ["unwatched", -1, 99, "p1", None])
def test_a_peer_that_is_not_watched_has_no_history_or_forecast(stranger):
    simulation = simulation_of(
        trace_of([[(0, DAY)]] * 3, DAY),
        overlay={"protocol": "uniform"},
        prediction={"neighbours": 1, "horizons": ["30min"], "predictors": {}},
    )
    simulation.world.env.run(HOUR * SECOND)
    (watched,) = simulation.learners.watching.neighbours(0).tolist()
    stranger = 3 - watched if stranger == "unwatched" else stranger
    assert simulation.learners.forecast(0, [0, watched], [SECOND], None).tolist() == [[1], [1]]
    with pytest.raises(InputError, match=f"peer 0 does not watch {stranger!r}"):
        simulation.learners.forecast(0, [watched, stranger], [SECOND], None)
    with pytest.raises(InputError, match="does not watch"):
        simulation.learners.held(0, [stranger])


def test_a_peer_is_scored_once_it_has_appeared():
    _, metrics = two_peers([(0, 8)], [(6, 7)], "exchange")
    # Peer 0 is right at 4, 5 and 6 h. Peer 1 is first asked at 6 h, and wrongly says up.
    assert metrics["prediction.last_state.1h.accuracy"] == 3 / 4


def test_the_usual_state_is_scored_even_for_a_peer_that_never_trains():
    _, metrics = two_peers([(0, 8)], [(0, 4)], "exchange")
    # Peer 1 has been up for most of its time at 4, 5 and 6 h, and is down an hour later.
    assert metrics["prediction.usual_state.1h.accuracy"] == 3 / 6
    assert metrics["prediction.last_state.1h.accuracy"] == 1


def test_a_peer_trains_only_while_online_and_until_then_repeats_its_state():
    _, metrics = two_peers([(0, 8)], [(0, 2), (5.5, 6.9)], "exchange")
    assert metrics["prediction.trainings"] == 2
    assert metrics["prediction.untrained_share"] == 3 / 8
    # Peer 1 is down, down, up, down from 4 h on, so two of its three forecasts are wrong.
    assert metrics["prediction.last_state.1h.accuracy"] == pytest.approx(4 / 6)


def test_unobserved_time_counts_in_no_availability_or_score():
    trace = trace_of([[(0, 5 * HOUR)], [(0, 10 * HOUR)]], 10 * HOUR, [[(5 * HOUR, 10 * HOUR)], []])
    prediction = {"interval": "1h", "train": "2h", "horizons": ["1h"]}
    metrics = simulation_of(trace, prediction=prediction).run()
    assert metrics["churn.availability"] == metrics["prediction.last_state.1h.accuracy"] == 1


def test_gossip_leans_toward_peers_that_are_often_up_and_a_uniform_sample_does_not():
    def bias(protocol):
        return simulation_of(
            duration="3d",
            churn={"peers": 300},
            overlay={"protocol": protocol, "period": "5min"},
            prediction={"predictors": {"last_state": {}}},
        ).run()["prediction.watched_bias"]

    assert abs(bias("uniform")) < 0.02 < bias("cyclon")


def test_watch_lists_hold_only_peers_from_the_view():
    simulation = simulation_of(
        trace_of([[(0, DAY)]] * 40, DAY),
        overlay={"view": 6},
        prediction={"neighbours": 10, "horizons": ["30min"]},
    )
    first_view = simulation.world.overlay.view(7)
    simulation.world.env.run(SECOND)
    assert simulation.learners.watching.neighbours(7).tolist() == first_view
    simulation.world.env.run(3 * HOUR * SECOND)
    assert len(set(simulation.learners.watching.neighbours(7).tolist()) - {7}) == 10


def test_own_forecasts_made_early_equal_those_made_one_by_one():
    week = trace_of(sessions_of_a_week(), 7 * DAY)
    simulation = simulation_of(week, overlay={"protocol": "uniform"}, prediction=PREDICTION)
    world, models, rng = simulation.world, simulation.learners, np.random.default_rng(1)
    for minute in range(70 * 60, 102 * 60, 37):  # across two trainings
        world.env.run(minute * 60 * SECOND)
        if minute == 70 * 60 + 37 * 20:
            models.retrace(forced(week, [0, 1], world.now, up=False))
        for peer, label in product(range(4), ("seasonal", "bagged_ngram", "usual_state")):
            ahead = rng.integers(DAY * SECOND, size=3).tolist()
            quick = [models.own_forecast(peer, world.now, time, label) for time in ahead]
            assert quick == models.forecast(peer, [peer], ahead, label)[0].tolist()
            own = models.watching.truth[peer, : minute // 60 + 1]
            assert models.uptime(peer, world.now) == own.mean()
    assert not models.watching.truth[:2, 83:].any()
    assert (models.watching.truth[:, :83] == week.sample(HOUR)[:, :83]).all()


def test_an_untrained_peer_claims_no_certainty():
    mornings = [(day * DAY, day * DAY + 6 * HOUR) for day in range(7)]
    simulation = simulation_of(trace_of([mornings] * 2, 7 * DAY), prediction=PREDICTION)
    simulation.world.env.run(now := (2 * DAY + HOUR) * SECOND)
    soon, tonight = (simulation.learners.own_forecast(0, now, h * HOUR * SECOND) for h in (1, 15))
    assert 0 < tonight < 0.5 < soon < 1
