"""Kademlia against brute force, with and without churn and loss."""

import numpy as np
import pytest

import p2psim
from p2psim.core.draws import first_counter
from p2psim.core.errors import InputError
from p2psim.core.user_modules import isolated
from p2psim.protocols.kademlia import measures
from p2psim.protocols.kademlia.records import best_cover
from p2psim.scenario.examples import copy_examples
from p2psim.simulation.engine.hashes import salted_hash
from tests.simulation.builders import random_sessions, simulation_of, trace_of

HOUR, DAY = 3600, 86_400


@isolated()
def play(sessions, duration, scenario=None, **settings):
    """The metrics and the tables by their short names, and the peers' states."""
    scenario = {"network": {"latency": "100ms"}, "overlay": {"protocol": "uniform"}} | (
        scenario or {}
    )
    protocols = {"dht": {"code": "kademlia"} | settings}
    simulation = simulation_of(trace_of(sessions, duration), protocols=protocols, **scenario)
    found = simulation.run()
    metrics, tables = (
        {name[4:]: value for name, value in each.items() if name.startswith("dht.")}
        for each in (found, simulation.findings.tables)
    )
    return metrics, tables, simulation.protocols[0].host.states


def staying(peers, duration):
    return [[(0, duration)]] * peers


def is_online(sessions, peer, time):
    return any(start <= time < end for start, end in sessions[peer])


def contacts_of(state):
    return [contact for bucket in state.buckets for contact in bucket.contacts]


def index_of(state, node_id):
    return min(62 - (state.node_id ^ int(node_id)).bit_length(), state.depth)


def assert_sound(states, k):
    ids = states.node_id
    for peer, state in enumerate(states):
        contacts = contacts_of(state)
        assert len(set(contacts)) == len(contacts) and peer not in contacts
        for index, bucket in enumerate(state.buckets):
            assert len(bucket.contacts) <= k
            assert all(index_of(state, ids[contact]) == index for contact in bucket.contacts)


@pytest.fixture
def results(monkeypatch):
    """The contacts that each lookup returned, which the summary otherwise throws away."""
    seen, judge = {}, measures.recall

    def spy(run, lookups, rows):
        seen.update(rows.groupby("lookup")["contact"].agg(list).items())
        return judge(run, lookups, rows)

    monkeypatch.setattr(measures, "recall", spy)
    return seen


@pytest.mark.parametrize(
    ("peers", "k", "alpha"), [(150, 20, 3), (200, 3, 1), (90, 1, 5), (7, 20, 3)]
)
def test_in_a_still_network_every_lookup_returns_the_closest_in_order(results, peers, k, alpha):
    metrics, tables, states = play(staying(peers, 60), 60, k=k, alpha=alpha, lookups=100)
    ids = states.node_id
    for row in tables["lookups"].itertuples():
        others = [peer for peer in np.argsort(ids ^ row.target) if peer != row.peer]
        assert results[row.lookup] == others[:k]
        assert row.requests / alpha * 0.2 - 0.2 <= row.latency <= row.requests * 0.2 + 1e-9
    assert metrics["lookups"] == len(tables["lookups"]) > 95
    assert (metrics["recall"], metrics["timeouts"], metrics["stale"]) == (1, 0, 0)
    assert_sound(states, k)


def test_full_tables_hold_all_that_fits_of_those_online():
    sessions = staying(150, 1) + [[]] * 100
    *_, states = play(sessions, 1, k=4, lookups=0, refresh="1000d")
    ids = states.node_id[:150]
    for peer, state in enumerate(states[:150]):
        there = np.bincount(
            [index_of(state, other) for other in np.delete(ids, peer)], minlength=24
        )
        assert [len(bucket.contacts) for bucket in state.buckets] == there.clip(max=4).tolist()
        assert there[state.depth] <= 4 and max(contacts_of(state)) < 150


@pytest.mark.parametrize("tables", ["full", "empty"])
def test_under_churn_and_loss_tables_stay_sound_and_recall_is_that_of_brute_force(results, tables):
    sessions = random_sessions(1, peers=150, duration=1200, mean=300)
    network = {"latency": ["10ms", "700ms"], "loss": "10%"}  # some replies come after the timeout
    settings = {"k": 5, "timeout": "1s", "refresh": "2min", "records": 20, "replicate": "1min"}
    metrics, logged, states = play(sessions, 1200, {"network": network}, tables=tables, **settings)
    assert_sound(states, 5)
    ids = states.node_id
    for row in logged["lookups"].itertuples():
        by_distance = [peer for peer in np.argsort(ids ^ row.target) if peer != row.peer]
        closest = [peer for peer in by_distance if is_online(sessions, peer, row.time)][:5]
        assert row.recall == len(set(closest) & set(results.get(row.lookup, ()))) / 5
    assert 0.3 < metrics["recall"] < 1 and metrics["timeouts"] > 0.5


def test_every_lookup_ends_unless_its_peer_leaves():
    sessions = random_sessions(3, peers=100, duration=1000, mean=100)
    network = {"latency": ["10ms", "700ms"], "loss": "30%"}
    metrics, *_ = play(sessions, 1001, {"network": network}, k=4, timeout="1s", lookups=400)
    assert metrics["lookups"] + metrics["abandoned"] == 400 and metrics["abandoned"] > 5


def test_peers_that_start_from_nothing_come_to_find_everything():
    metrics, *_ = play(
        staying(400, 900), 900, {"warmup": "13min"}, tables="empty", k=8, refresh="5min"
    )
    assert metrics["recall"] > 0.995


def test_a_full_bucket_keeps_contacts_that_answer_and_replaces_those_that_do_not():
    old, new = [(0, 3000)], [(100, 3000)]
    before = play([old] * 60 + [new] * 60, 99, k=2, lookups=0)[2]
    kept = play([old] * 60 + [new] * 60, 3000, k=2)[2]
    for peer in range(60):
        state, later = before[peer], kept[peer]
        for index, bucket in enumerate(state.buckets[: state.depth]):
            assert set(bucket.contacts) <= set(later.buckets[index].contacts)

    # The old peers ask nothing, so only a failed ping can remove a contact of theirs.
    sessions = [old] * 60 + [[(0, 50)]] * 60 + [[(100 + 40 * n, 3000)] for n in range(60)]
    settings = {"k": 8, "lookups": 0, "refresh": "10000d"}
    before, after = (play(sessions, end, **settings)[2] for end in (99, 3000))
    removed = [
        contact
        for peer in range(60)
        for contact in set(contacts_of(before[peer])) - set(contacts_of(after[peer]))
    ]
    assert len(removed) > 50 and all(60 <= contact < 120 for contact in removed)


def test_stale_contacts_are_counted_and_refreshing_clears_them():
    sessions = [[(0, 100 if peer % 2 else 4000)] for peer in range(200)]
    unrefreshed, refreshed = (
        play(sessions, 4000, {"warmup": "1h"}, lookups=0, refresh=refresh)[0]
        for refresh in ("10000d", "5min")
    )
    assert unrefreshed["stale"] == pytest.approx(0.5, abs=0.03) and refreshed["stale"] < 0.02
    assert unrefreshed["maintenance_bytes"] == 0
    assert refreshed["maintenance_bytes"] == refreshed["bytes"] > 0


def test_records_lie_with_the_closest_peers_and_are_all_found():
    metrics, _, states = play(staying(200, 600), 600, k=8, copies=3, records=30, lookups=0)
    holders, records = states.gather("held.number")
    for record in range(30):
        key = salted_hash(first_counter(1, "hash"), 200 + record)
        assert set(holders[records == record]) == set(np.argsort(states.node_id ^ key)[:3])
    assert metrics["found"] == 1 and metrics["get_latency"] < metrics["put_latency"]


@pytest.mark.parametrize(("republish", "lasts"), [("40min", True), ("100h", False)])
def test_a_record_expires_unless_its_publisher_renews_it(republish, lasts):
    settings = {"k": 4, "records": 4, "gets": 400, "expiry": "1h", "replicate": "10min"}
    _, tables, _ = play(
        staying(30, 10 * HOUR), 10 * HOUR, republish=republish, lookups=0, **settings
    )
    gets = tables["gets"]
    age = gets["time"] - gets["record"].map(tables["puts"].set_index("record")["time"])
    assert gets["found"][age < HOUR - 5].all()
    assert set(gets["found"][age > HOUR + 5]) == {lasts}


def test_a_publisher_that_leaves_during_a_put_does_it_when_it_returns():
    sessions = [[(0, 50.1), (60, 100)]] * 5  # the one put is at 50 s, and takes 0.4 s
    metrics, _, states = play(sessions, 100, records=1, lookups=0)
    assert (metrics["abandoned"], metrics["republished"]) == (1, 1)
    assert len(states.gather("held.number")[0]) == 5


def test_holders_pass_a_record_on_as_the_whole_network_is_replaced():
    sessions = [[(max(200 * n - 10_000, 0), 200 * n + 1)] for n in range(250)]
    settings = {"k": 8, "records": 20, "lookups": 0, "timeout": "1s"}
    often, never = (
        play(sessions, 40_000, replicate=each, **settings)[0] for each in ("10min", "9d")
    )
    assert often["found"] > 0.99 and never["found"] < 0.7
    # One holder's round spares most of the 8 theirs. The mean record is there for half the run.
    assert 0.8 < often["republished"] / (20 * 20_000 / 600) < 8 / 2


def test_lookups_wait_for_a_slot_and_a_full_store_refuses():
    metrics, *_ = play(staying(3, 100), 100, concurrency=1, alpha=1, lookups=400)
    assert metrics["delayed"] > 0 and metrics["lookups"] > 390 and metrics["latency"] > 0.41
    metrics, _, states = play(staying(3, 100), 100, records=10, capacity=6, lookups=0)
    assert [len(state.held) for state in states] == [6] * 3 and metrics["refused"] >= 12


def test_very_many_results_are_judged_at_a_stride():
    metrics, tables, _ = play(staying(3, 1000), 1000, k=1000, lookups=5000)
    judged = tables["lookups"].dropna()["lookup"]
    assert metrics["recall"] == 1 and list(judged[:3]) == [0, 5, 10]


def test_a_lone_peer_and_an_empty_network_do_no_harm():
    metrics, *_ = play([[(0, 50)]], 100, lookups=10, records=2)
    assert (metrics["lookups"], metrics["requests"], metrics["found"]) == (5, 0, 1)
    assert "recall" not in metrics


def test_the_best_cover_takes_peers_that_are_online_at_different_times():
    day, night = np.repeat([0.9, 0.0], 4), np.repeat([0.0, 0.6], 4)
    assert best_cover(np.array([night, day, day, np.zeros(8)]), 3) == [1, 0, 2]


def test_uptime_picks_steady_holders_and_a_forecast_those_whose_shift_has_just_begun():
    def found(sessions, holders):
        prediction = {
            "train": "7d",
            "neighbours": 20,
            "predictors": ["seasonal"],
            "horizons": ["3h"],
        }
        scenario = {"prediction": prediction}
        settings = {"start": "8d", "records": 300, "gets": 6000, "copies": 1, "lookups": 0}
        settings |= {"holders": holders, "expiry": "4h", "replicate": "4h", "timeout": "1s"}
        _, tables, _ = play(sessions, 9 * DAY, scenario, refresh="1h", **settings)
        gets = tables["gets"]
        age = gets["time"] - gets["record"].map(tables["puts"].set_index("record")["time"])
        return gets["found"][age < 3.9 * HOUR].mean()

    starts = [np.arange(-1, 9) * DAY + peer % 12 * 2 * HOUR for peer in range(60)]
    shifts = [
        [(max(s, 0), min(s + 8 * HOUR, 9 * DAY)) for s in each if s > -8 * HOUR] for each in starts
    ]
    assert found(shifts, "uptime") < 0.85 and found(shifts, "forecast") > 0.97
    mixed = shifts + staying(20, 9 * DAY)
    assert found(mixed, "distance") < 0.93 and found(mixed, "uptime") > 0.98


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"k": 4, "copies": 5}, "copies"), ({"gets": 5}, "records"), ({"alpha": 0}, "alpha")],
)
def test_settings_that_cannot_work_are_refused(settings, words):
    with pytest.raises(InputError, match=words):
        p2psim.run({"duration": "1min", "protocols": {"dht": {"code": "kademlia", **settings}}})


def test_the_copy_from_init_stands_alone_and_gives_the_same_in_plain_python(tmp_path):
    list(copy_examples(tmp_path))
    assert not any(
        "p2psim.protocols" in file.read_text("utf-8") for file in tmp_path.glob("*/*.py")
    )
    sessions = random_sessions(2, peers=25, duration=200, mean=100)
    settings = {"k": 3, "timeout": "1s", "lookups": 20, "records": 4, "replicate": "1min"}
    copy = {"code": str(tmp_path / "kademlia" / "kademlia.py"), "compiled": False}
    assert play(sessions, 200, **settings, **copy)[0] == play(sessions, 200, **settings)[0]
