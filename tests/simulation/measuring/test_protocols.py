"""One ring of pings, written as handlers and as a generator, under each way of measuring it."""

import numpy as np
import pytest

import p2psim
from p2psim import InputError

HANDLERS = """
from p2psim.handlers import *
class Settings:
    answers: bool = True
    jobs: int = 0
class State:
    pongs: int
    joined: float = -1.0
    known: list[int] = up_to(99)
class Tick(Timer): pass
class Ping(Message): sent: float
class Pong(Message): sent: float
class Job(Workload): count = "jobs"
def on_join(peer):
    peer.state.joined = peer.now
    peer.state.known = peer.bootstrap(99)
    peer.set_timer(Tick(), 0)
def on_tick(peer, tick):
    peer.send((peer.id + 1) % peer.population, Ping(peer.now), size=100)
    peer.set_timer(tick, 10)
def on_ping(peer, ping):
    if peer.settings.answers:
        peer.send(ping.sender, Pong(ping.sent))
def on_pong(peer, pong):
    peer.state.pongs += 1
    peer.record("round_trip", peer.now - pong.sent, unit="s")
    peer.count("pongs")
    peer.log("pongs", sent=pong.sent, key=2**62 + peer.id, is_first=peer.state.pongs == 1)
def on_job(peer, job):
    if job.number % 2:
        peer.log("jobs", number=job.number, left=peer.duration - peer.now)
    else:
        peer.log("jobs", left=0, number=job.number)
"""
GENERATOR = """
import random
def ring(peer, answers=True):
    peer.state.update(joined=peer.now, pongs=peer.state.get("pongs", 0))
    peer.spawn(listen(peer, answers))
    while True:
        peer.send((peer.id + 1) % 10, ("ping", peer.now), size=100)
        peer.record("luck", random.random())
        yield peer.sleep(10)
def listen(peer, answers):
    while True:
        message = yield peer.receive()
        kind, sent = message.payload
        if kind == "pong":
            peer.state["pongs"] += 1
            peer.record("round_trip", peer.now - sent)
            peer.count("pongs")
        elif answers:
            peer.send(message.sender, ("pong", sent))
def mute(peer):
    yield peer.sleep(1)
def own(peer, start, share="half"):
    peer.record("start", start)
    yield peer.sleep(1)
"""
OBSERVERS = """
import random
def field(run, name, default=0):
    return [(s if isinstance(s, dict) else vars(s)).get(name, default) for s in run.states]
def watch(run):
    random.random()
    run.log("seen", pongs=sum(field(run, "pongs")), online=int(run.online.sum()))
    return {"total": sum(field(run, "pongs"))}
def summary(run):
    run.tables["peers"] = {"joined": field(run, "joined", -1), "pongs": field(run, "pongs"),
                           "member": run.members, "role": run.roles,
                           "known": [" ".join(map(str, each)) for each in field(run, "known", ())]}
    run.record("pongs_each", field(run, "pongs"), peers=range(10))
"""
QUEUED = {"latency": "1s", "bandwidth": {"up": "1000Gbit", "down": "1000Gbit"}}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ring")
    for name, text in ("handlers", HANDLERS), ("generator", GENERATOR), ("observers", OBSERVERS):
        (folder / f"{name}.py").write_text(text)
    return folder


@pytest.fixture(params=["compiled", "plain", "simpy", "simpy on queues"])
def ring(request, folder, monkeypatch):
    monkeypatch.chdir(folder)

    def run(keys=None, **scenario):
        code = {"code": "handlers.py", "compiled": request.param == "compiled"}
        code = {"code": "generator.py:ring"} if "simpy" in request.param else code
        usual = {
            "duration": "100s",
            "churn": {"synthetic": "none", "peers": 10},
            "network": QUEUED if "queues" in request.param else {"latency": "1s"},
            "overlay": {"protocol": "uniform"},
            "protocols": {"p": code | {"summary": "observers.py:summary"} | (keys or {})},
        }
        return p2psim.run(usual | scenario)

    return run


both_modes = pytest.mark.parametrize("ring", ["compiled", "plain"], indirect=True)
once = pytest.mark.parametrize("ring", ["simpy"], indirect=True)


def test_the_warm_up_leaves_out_what_was_sent_or_recorded_in_it(ring):
    # The pings of 50 s arrive after it. They do not count, but their answers do.
    metrics = ring(warmup="50.5s").metrics
    assert [metrics[f"p.{name}"] for name in ("messages", "delivered", "pongs")] == [90, 90, 50]
    assert metrics["p.bytes"] == 40 * 128 + 50 * 28
    assert metrics["p.round_trip.p99"] == pytest.approx(2)


@once
def test_the_warm_up_leaves_out_the_overlays_start(ring):
    results = ring(warmup="60s", overlay={"period": "10s", "view": 4})
    assert results.metrics["overlay.shuffles"] == 40
    assert results.overlay["time"].min() > 60


def test_a_late_start_joins_those_online_then_and_the_rest_as_they_come(ring):
    churn = {"synthetic": "none", "peers": 10}
    events = [
        {"at": "5s", "leave": "50%"},
        {"at": "30s", "join": "20%"},
        {"at": "47s", "join": "30%"},
    ]
    results = ring({"start": "30s"}, churn=churn | {"events": events}, message_log=True)
    assert sorted(results.tables["p.peers"]["joined"]) == [30] * 7 + [47] * 3
    sends = results.messages.query("event == 'send'")
    assert (sends["time"].min(), (sends["time"] == 30).sum()) == (30, 7)


def test_only_a_share_runs_the_protocol_and_messages_to_the_others_are_lost(ring):
    results = ring({"share": "60%"}, message_log=True)
    peers = results.tables["p.peers"]
    member = peers["member"].to_numpy()
    assert member.sum() == 6
    assert peers["pongs"].tolist() == (10 * (member & np.roll(member, -1))).tolist()
    drops = results.messages.query("event == 'drop'")
    assert len(drops) == results.metrics["p.lost"] == 10 * (member & ~np.roll(member, -1)).sum()
    assert set(drops["reason"]) == {"not_running"}


@both_modes
def test_the_bootstrap_service_names_only_peers_that_run_the_protocol(ring):
    peers = ring({"share": "60%", "start": "1s"}).tables["p.peers"].query("member")
    for peer, known in peers["known"].items():
        assert sorted(map(int, known.split())) == sorted(set(peers.index) - {peer})


def test_a_role_has_its_own_settings_and_metrics(ring):
    results = ring({"roles": {"free_rider": {"share": "30%", "answers": False}}})
    peers = results.tables["p.peers"]
    rides = (peers["role"] == "free_rider").to_numpy()
    assert rides.sum() == 3
    assert peers["pongs"].tolist() == (10 * ~np.roll(rides, -1)).tolist()
    assert results.metrics["p.pongs.role.free_rider"] == peers["pongs"][rides].sum()
    assert results.metrics["p.pongs_each.role.other"] == peers["pongs"][~rides].mean()


@once
def test_a_role_can_run_another_generator(ring):
    keys = {"answers": True, "roles": {"mute": {"share": "50%", "code": "generator.py:mute"}}}
    peers = ring(keys).tables["p.peers"]
    assert (peers["joined"] < 0).tolist() == (peers["role"] == "mute").tolist()


@once
def test_a_generator_keeps_its_own_settings_of_our_names(ring):
    metrics = ring({"code": "generator.py:own", "start": 500, "share": "most"}).metrics
    assert metrics["p.start"] == 500


def test_an_observer_sees_each_state_on_time_and_changes_no_other_metric(ring):
    observed = ring({"observe": {"code": "observers.py:watch", "every": "25s"}})
    seen = observed.tables["p.seen"]
    assert seen["time"].tolist() == [0, 25, 50, 75, 100]
    assert seen["pongs"].tolist() == [0, 30, 50, 80, 100]
    assert observed.metrics["p.total"] == 52
    assert ring().metrics.items() <= observed.metrics.items()


@both_modes
def test_logged_rows_keep_their_types_and_all_their_digits(ring):
    results = ring(warmup="1s")
    first = results.tables["p.pongs"].iloc[:2].to_dict("list")
    assert list(first) == ["time", "peer", "sent", "key", "is_first"]
    assert list(first.values()) == [[2, 2], [0, 1], [0, 0], [2**62, 2**62 + 1], [True, True]]
    assert results.tables["p.pongs"].dtypes.map(lambda each: each.kind).tolist() == list("fifib")
    assert results.units.to_numpy().tolist() == [["p.round_trip", "s"]]


@both_modes
def test_a_workload_comes_evenly_to_random_members_that_are_online(ring):
    churn = {"synthetic": "none", "peers": 10, "events": [{"at": "10s", "leave": "30%"}]}
    results = ring({"jobs": 400, "share": "80%"}, warmup="20s", churn=churn)
    jobs = results.tables["p.jobs"]
    assert jobs["number"].tolist() == list(range(400))
    assert jobs["time"].to_numpy() == pytest.approx(20.1 + 0.2 * np.arange(400))
    assert jobs["left"][:2].tolist() == pytest.approx([0, 79.7])
    senders = set(
        ring({"share": "80%"}, churn=churn, message_log={"start": "20s"}).messages["sender"]
    )
    assert set(jobs["peer"]) == senders
    assert jobs["peer"].value_counts().min() > 0.6 * 400 / len(senders)


def test_the_message_log_follows_the_chosen_peers_in_the_chosen_time(ring):
    results = ring(message_log={"peers": [3], "start": "10s", "end": "20s"})
    log = results.messages.assign(time=results.messages["time"].round(3))
    assert sorted(log[["time", "event", "sender", "receiver", "size"]].to_numpy().tolist()) == [
        [10, "send", 2, 3, 100], [10, "send", 3, 4, 100],
        [11, "arrive", 2, 3, 100], [11, "arrive", 3, 4, 100],
        [11, "send", 3, 2, 0], [11, "send", 4, 3, 0],
        [12, "arrive", 3, 2, 0], [12, "arrive", 4, 3, 0],
    ]  # fmt: skip
    assert results.metrics == ring().metrics


def test_the_message_log_agrees_with_the_counts_of_losses(ring):
    churn = {"synthetic": "none", "peers": 10, "events": [{"at": "50s", "leave": "30%"}]}
    network = {
        "routers": 3,
        "loss": "10%",
        "bandwidth": {"up": "2kbit", "down": "2kbit", "buffer": "20B"},
    }
    results = ring(churn=churn, network=network, message_log=True)
    events, reasons = (results.messages[each].value_counts() for each in ("event", "reason"))
    assert [
        events["send"],
        events["arrive"],
        events["drop"],
        reasons["on_link"],
        reasons["offline"],
    ] == [
        results.metrics[f"p.{name}"]
        for name in ("messages", "delivered", "lost", "lost.on_link", "lost.offline")
    ]


def test_a_full_message_log_says_so(ring):
    results = ring(message_log={"limit": 15})
    assert results.messages["message"].nunique() == 15
    assert any("the first 15 of 200 messages" in note for note in results.notes)


@once
@pytest.mark.parametrize(
    ("keys", "scenario", "message"),
    [
        ({"start": "2min"}, {}, "protocols.p.start: is not before the end"),
        ({"share": "120%"}, {}, "protocols.p.share: "),
        ({"roles": {"a": {"share": 0.6}, "b": {"share": 0.6}}}, {}, "add up to 120%"),
        ({"roles": {"a": {"share": 0.1, "answer": 1}}}, {}, "roles.a.answer: .*mean 'answers'"),
        ({"observe": {"every": "1s"}}, {}, "protocols.p.observe: needs `code`"),
        ({"observe": "nowhere.py:watch"}, {}, "protocols.p.observe.*there is no file"),
        ({"observe": {"code": "observers.py:field", "at": "5s"}}, {}, "observe, at 5 s, failed"),
        ({}, {"warmup": "100s"}, "warmup: leaves nothing to measure"),
        ({}, {"message_log": {"peers": [10]}}, "message_log.peers: there is no peer 10"),
        ({}, {"message_log": {"protocols": "q"}}, "message_log.protocols: there is no 'q'"),
    ],
)
def test_a_bad_key_is_named(ring, keys, scenario, message):
    with pytest.raises(InputError, match=message):
        ring(keys, **scenario)
