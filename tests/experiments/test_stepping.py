import random
import sys

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import p2psim
from p2psim import InputError

HANDLERS = """
from typing import NamedTuple
from p2psim.handlers import *
class Contact(NamedTuple):
    seen: float
    peer: Int32
class Bucket:
    contacts: list[Contact] = up_to(2)
class State:
    heard: int
    parent: int = -1
    buckets: Array[Bucket] = array_of(3)
class Tick(Timer): pass
class Hello(Message): pass
def on_join(peer):
    peer.count("joins")
    peer.set_timer(Tick(), 0)
def on_leave(peer):
    peer.count("leaves")
def on_tick(peer, tick):
    for other in peer.bootstrap(1):
        peer.send(other, Hello(), size=100)
    peer.set_timer(tick, 10)
def on_hello(peer, hello):
    peer.state.heard += 1
    peer.state.parent = hello.sender
    contacts = peer.state.buckets[hello.sender % 3].contacts
    if len(contacts) == 2:
        contacts.pop(0)
    contacts.append(Contact(peer.now, hello.sender))
    peer.record("time", peer.now)
def known(state):
    return [[each.peer for each in bucket.contacts] for bucket in state.buckets]
"""


def chatter(peer):
    peer.count("joins")
    while True:
        peer.send(int(peer.random.integers(20)), None, size=100)
        if message := (yield peer.receive(timeout=10)):
            peer.state.setdefault("heard", {})[message.sender] = peer.now
            yield peer.sleep(5)


def lucky(peer):
    while True:
        peer.record("luck", random.random() + np.random.random())  # noqa: NPY002
        yield peer.sleep(7)


@pytest.fixture(scope="module")
def handlers(tmp_path_factory):
    path = tmp_path_factory.mktemp("stepping") / "hello.py"
    path.write_text(HANDLERS)
    return str(path)


@pytest.fixture
def scenario(handlers):
    return {
        "duration": "400s",
        "churn": {"synthetic": "none", "peers": 20, "events": [{"at": "100s", "leave": "30%"}]},
        "network": {"latency": ["100ms", "900ms"]},
        "overlay": {"view": 4, "period": "10s", "snapshots": 4},
        "protocols": {"hello": {"code": handlers}, "chatter": {"code": chatter}},
    }


def assert_same(first, second):
    assert first.metrics == second.metrics
    assert first.tables.keys() == second.tables.keys()
    for name, table in first.tables.items():
        pd.testing.assert_frame_equal(table, second.tables[name])


@pytest.mark.parametrize("more", [{}, {"network.bandwidth": {"up": "1kbit", "down": "2kbit"}}])
def test_stepping_and_looking_change_no_result(scenario, more):
    more = more | {"protocols.lucky.code": lucky, "message_log": True, "warmup": "30s"}
    simulation = p2psim.Simulation(scenario, more)
    for time in sorted([0, 0, 10, 100, 100, 400, *np.random.default_rng(1).uniform(0, 400, 40)]):
        assert simulation.run(until=time).now == pytest.approx(time)
        simulation.overlay_graph(), simulation.states("hello")[0], simulation.messages()
        random.random(), np.random.random()  # noqa: NPY002
    assert_same(simulation.results(), p2psim.run(scenario, more))


@pytest.mark.parametrize("more", [{}, {"prediction": {"interval": "10s", "horizons": ["20s"]}}])
def test_taking_peers_down_and_up_equals_the_same_events_in_the_scenario(scenario, more):
    more = more | {"prediction.predictors": ["last_state"]} if more else {}
    events = [{"at": "100s", "leave": "30%"}, {"at": "250s", "join": "30%"}]
    scripted = p2psim.Simulation(scenario, more | {"churn.events": events})
    away = ~scripted.run(until=100).online
    by_hand = p2psim.Simulation(scenario, more | {"churn.events": []}).run(until="100s")
    by_hand.take_down(away)
    assert by_hand.online.tolist() == (~away).tolist()
    by_hand.run(until=250).bring_up([by_hand.names[peer] for peer in np.flatnonzero(away)])
    assert by_hand.results().metrics == scripted.results().metrics
    assert "does not repeat" in by_hand.results().notes[-1]


def test_a_peer_that_is_brought_up_overrides_its_trace_and_gets_its_ports(scenario):
    rates = {"network.bandwidth": {"up": "1Mbit", "down": "1Mbit"}, "message_log": True}
    simulation = p2psim.Simulation(scenario, rates)
    simulation.take_down(range(10))
    simulation.run(until=50).bring_up(range(20))
    assert simulation.run(until=300).online.all()
    late = simulation.messages().query("time > 51")
    assert set(late["event"]) == {"send", "arrive"}
    metrics = simulation.results().metrics
    assert (metrics["hello.joins"], metrics["hello.leaves"]) == (30, 10)
    assert metrics["churn.availability"] == 1 - 10 * 50 / (20 * 400)


@pytest.mark.parametrize(
    ("label", "links", "linked"),
    [
        ("hello", "parent", lambda state: [state.parent]),
        (
            "hello",
            "buckets.contacts.peer",
            lambda s: [c.peer for b in s.buckets for c in b.contacts],
        ),
        ("hello", "known", lambda s: [c.peer for b in s.buckets for c in b.contacts]),
        ("chatter", "heard", lambda state: list(state.get("heard", ()))),
    ],
)
def test_named_links_give_the_graph_and_its_health(scenario, label, links, linked):
    simulation = p2psim.Simulation(scenario, {f"protocols.{label}.links": links}).run()
    online, states = set(np.flatnonzero(simulation.online)), simulation.states(label)
    entries = {(a, b) for a in online for b in linked(states[a]) if b not in (a, -1)}
    graph = simulation.overlay_graph(label)
    assert (set(graph), set(graph.edges)) == (online, {(a, b) for a, b in entries if b in online})
    results = simulation.results()
    last = results.protocol_overlay.iloc[-1]
    assert last["dead_links"] == pytest.approx(1 - len(graph.edges) / len(entries))
    assert last["largest_component"] == max(map(len, nx.weakly_connected_components(graph))) / 14
    assert set(zip(*results.protocol_links[["source", "target"]].T.values, strict=True)) == set(
        graph.edges
    )
    assert results.metrics[f"{label}.links.in_degree_mean"] == pytest.approx(
        results.protocol_overlay["in_degree_mean"].mean()
    )


def test_two_runs_of_one_file_keep_their_own_modules(tmp_path, scenario):
    (tmp_path / "tally_of_ticks.py").write_text("ticks = 0")
    (tmp_path / "late.py").write_text(
        "def protocol(peer):\n"
        "    while True:\n"
        "        import tally_of_ticks\n"
        "        tally_of_ticks.ticks += 1\n"
        "        peer.state['ticks'] = tally_of_ticks.ticks\n"
        "        yield peer.sleep(10)\n"
    )
    scenario["protocols"] = {"late": {"code": f"{tmp_path / 'late.py'}:protocol"}}
    first, second = p2psim.Simulation(scenario), p2psim.Simulation(scenario)
    for until in 5, 15, 25:
        first.run(until), second.run(until / 2)
    assert (first.states()[19]["ticks"], second.states()[19]["ticks"]) == (60, 40)
    assert "tally_of_ticks" not in sys.modules


def test_results_are_saved_as_a_runs_are(scenario, tmp_path):
    saved = p2psim.Simulation(scenario, {"report": False}).results(out=tmp_path / "out")
    assert p2psim.load(tmp_path / "out").metrics == saved.metrics == p2psim.run(scenario).metrics


def test_a_failed_run_can_be_looked_into_but_not_continued(scenario):
    def failing(peer):
        yield peer.sleep(20)
        peer.state["got"] = "here"
        raise KeyError("gone")

    simulation = p2psim.Simulation(scenario, {"protocols.chatter.code": failing})
    with pytest.raises(InputError, match="KeyError: 'gone'"):
        simulation.run()
    assert (simulation.now, simulation.states("chatter")[0]) == (20, {"got": "here"})
    with pytest.raises(InputError, match="has failed"):
        simulation.results()


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda s: s.run(until=5), "must be from now, 10 s, to the end, 400 s"),
        (lambda s: s.run(until="1h"), "must be from now"),
        (lambda s: s.take_down(20), "there is no peer 20"),
        (lambda s: s.take_down([1.5]), "there is no peer 1.5"),
        (lambda s: s.take_down("bob"), "no peer is named 'bob'"),
        (lambda s: s.take_down([True]), "1 flags for 20 peers"),
        (lambda s: s.states(), "name a protocol. Choose from: hello, chatter"),
        (lambda s: s.overlay_graph("hello"), "names no links"),
        (lambda s: s.messages(), "no message log"),
    ],
)
def test_a_mistake_is_named_and_the_run_goes_on(scenario, mistake, message):
    simulation = p2psim.Simulation(scenario).run(until=10)
    with pytest.raises(InputError, match=message):
        mistake(simulation)
    assert simulation.run(until=11).now == 11


@pytest.mark.parametrize(
    ("links", "message"),
    [
        ("bucket", "mean 'buckets'"),
        ("buckets.contacts", "seen, peer"),
        ("buckets.contacts.seen", "whole"),
    ],
)
def test_links_that_name_no_peers_are_refused(scenario, links, message):
    with pytest.raises(InputError, match=f"protocols.hello.links: .*{message}"):
        p2psim.run(scenario, {"protocols.hello.links": links})


def test_a_sweep_asks_for_a_file_in_place_of_a_function(scenario, tmp_path):
    with pytest.raises(InputError, match=r"protocols.chatter.code: .*file.py:name"):
        p2psim.sweep(scenario | {"sweep": {"repeats": 2}}, out=tmp_path / "out")
