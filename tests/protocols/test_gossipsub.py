"""GossipSub against shortest paths, worked cases, and its own invariants under churn and loss."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import p2psim
from p2psim import InputError
from p2psim.simulation.network.regions import WORLD
from tests.simulation.builders import random_sessions, trace_of

NO_GOSSIP = {"d_lazy": 0, "gossip_factor": 0}
MESH = {"links": "topics.mesh.peer"}


def simulation(peers=60, seed=1, scenario=None, **settings):
    return p2psim.Simulation(
        {
            "seed": seed,
            "duration": "50s",
            "warmup": "20s",
            "churn": {"synthetic": "none", "peers": peers},
            "overlay": {"protocol": "uniform", "snapshots": 1},
            "network": {"latency": "world"},
            "protocols": {"p": {"code": "gossipsub", "dials": 6, "publish": 5} | settings},
        }
        | (scenario or {})
    )


def metrics(**settings):
    return simulation(**settings).results().metrics


def weighted(graph, validation):
    """Each link takes the world's delay, and the time to validate at its end."""
    table, regions = pd.read_csv(WORLD, index_col=0, comment="#"), graph.nodes(data="region")
    for one, other, link in graph.edges(data=True):
        link["weight"] = table.loc[regions[one], regions[other]] / 1000 + validation
    return graph


@pytest.mark.parametrize(
    "settings",
    [
        {"router": "floodsub", "links": "connections.peer"},
        MESH | NO_GOSSIP | {"flood_publish": False, "d": 3, "idontwant": False},
        MESH | NO_GOSSIP | {"flood_publish": False, "d": 4, "idontwant": True},
    ],
)
def test_a_message_takes_the_shortest_path(settings):
    run = simulation(validation="7ms", **settings)
    results = run.results()
    graph, delays = weighted(run.overlay_graph("p"), 0.007), []
    for message in results.tables["p.published"].itertuples():
        shortest = nx.single_source_dijkstra_path_length(graph, message.peer)
        expected = [message.time + shortest[peer] for peer in range(60)]
        assert run.states().delivered_at[:, message.id] == pytest.approx(expected, abs=1e-6)
        assert message.last_delay == pytest.approx(max(shortest.values()), abs=1e-6)
        delays += [delay for delay in shortest.values() if delay]
    assert results.metrics["p.delay"] == pytest.approx(np.mean(delays), abs=1e-6)
    assert results.metrics["p.coverage"] == 1


def test_flooding_sends_along_every_link_that_does_not_lead_back():
    scenario = {"network": {"latency": "100ms"}}
    run = simulation(scenario=scenario, router="floodsub", links="connections.peer", size="10kB")
    results, graph, hops, copies = run.results(), run.overlay_graph("p"), [], 0
    for source in results.tables["p.published"]["peer"]:
        depth = nx.single_source_shortest_path_length(graph, source)
        hops += [each for each in depth.values() if each]
        copies += sum(depth[one] <= depth[other] for one, other in graph.edges)
    assert results.metrics["p.hops"] == pytest.approx(np.mean(hops))
    assert results.metrics["p.duplicates"] == pytest.approx(copies / len(hops) - 1)
    assert results.metrics["p.bytes"] == pytest.approx(copies * (10_360 + 28))


def test_only_gossip_gets_past_peers_that_never_forward():
    roles = {"roles": {"silent": {"share": "50%", "forwards": False}}}
    settings = MESH | roles | {"flood_publish": False, "d": 2}
    silent = set()

    def observe(run):
        silent.update(np.flatnonzero(run.roles == "silent").tolist())

    run = simulation(**settings, **NO_GOSSIP, observe={"code": observe, "at": "30s"})
    results, mesh = run.results(), run.overlay_graph("p")
    for message in results.tables["p.published"].itertuples():
        used = [link for link in mesh.edges if link[0] == message.peer or link[0] not in silent]
        reached = nx.descendants(nx.DiGraph(used), message.peer)
        assert message.coverage == pytest.approx(len(reached) / 59)
    assert len(silent) == 30
    assert results.metrics["p.coverage"] < 0.8
    assert metrics(**settings, d_lazy=6)["p.coverage"] > 0.97


def test_with_no_mesh_each_peer_asks_and_with_a_followup_only_once():
    settings = {"d": 0, "d_lazy": 99, "flood_publish": False, "publish": 70}
    once, eager = metrics(**settings, iwant_followup="3s"), metrics(**settings)
    assert (once["p.coverage"], once["p.duplicates"]) == pytest.approx((1, 0), abs=0.02)
    assert once["p.duplicates"] == 0 < eager["p.duplicates"]
    assert once["p.iwants"] < eager["p.iwants"]


def test_a_burst_of_messages_is_all_gossiped():
    burst = {"duration": "22s", "warmup": "20s", "network": {"latency": "1ms"}}
    run = simulation(8, scenario=burst, d=0, d_lazy=9, dials=7, flood_publish=False, publish=2000)
    table = run.results().tables["p.published"]
    assert (table.query("time < 20.9")["coverage"] == 1).all()  # about 125 ids a heartbeat


def test_a_message_that_the_end_cuts_short_is_left_out():
    found = metrics(publish=300, scenario={"network": {"latency": "200ms"}})
    assert found["p.unsettled"] in range(3, 8)  # two or three hops, at ten messages a second
    assert found["p.coverage"] > 0.999


def test_idontwant_saves_the_copies_that_it_reaches_in_time():
    # The publisher's two neighbours hear from each other 50 ms after they got the message.
    triangle = {"peers": 3, "dials": 2, "scenario": {"network": {"latency": "50ms"}}}
    for validation, idontwant, duplicates in ("60ms", True, 0), ("40ms", True, 1), ("1s", False, 1):
        found = metrics(**triangle, **NO_GOSSIP, validation=validation, idontwant=idontwant)
        assert found["p.duplicates"] == duplicates


@pytest.mark.parametrize("flood_publish", [False, True])
def test_a_topic_reaches_all_its_subscribers_and_no_others(flood_publish):
    run = simulation(topics=3, subscriptions=1, dials=12, publish=30, flood_publish=flood_publish)
    table, states = run.results().tables["p.published"], run.states()
    assert not states.subscribed[table["peer"], table["topic"]].all()  # some use a fanout
    for message in table.itertuples():
        expected = states.subscribed[:, message.topic] | (np.arange(60) == message.peer)
        assert ((states.delivered_at[:, message.id] > 0) == expected).all()


def test_a_fanout_has_d_peers_until_it_expires():
    settings = {"topics": 2, "subscriptions": 1, "dials": 15, "flood_publish": False}
    run = simulation(**settings, publish=20, fanout_ttl="5s")
    table = run.results().tables["p.published"]
    for peer, state in enumerate(run.states()):
        for topic, own in enumerate(state.topics):
            last = table.query(f"peer == {peer} and topic == {topic}")["time"].max()
            if not 44 < last < 45:  # or else it depends on the heartbeat's phase
                assert len(own.fanout) == 6 * (last > 45 and not state.subscribed[topic])


def test_a_message_is_forwarded_again_once_it_is_forgotten_but_delivered_only_once():
    usual, forgetful = metrics(publish=1), metrics(publish=1, seen_ttl="300ms")
    assert forgetful["p.duplicates"] > 3 * usual["p.duplicates"]
    assert forgetful["p.delay"] == pytest.approx(usual["p.delay"], rel=0.05)


def test_no_peer_grafts_another_within_their_backoff():
    scenario = {"warmup": "0s", "message_log": True}
    run = simulation(scenario=scenario, d=4, d_low=4, d_high=4, prune_backoff="8s").run()
    log = run.messages()
    log = log[log["kind"].isin(["Graft", "Prune"])]
    pruned_at, regrafts = {}, 0
    for row in log.itertuples():
        ends = (row.sender, row.receiver) if row.event == "send" else (row.receiver, row.sender)
        if row.kind == "Prune":
            pruned_at[ends] = row.time
        elif row.event == "send" and ends in pruned_at:
            regrafts += 1
            assert row.time > pruned_at[ends] + 8
    assert regrafts


def churned(seed, **settings):
    """Sessions of about 4 s, some shorter than a message takes, and then calm from 40 s."""
    sessions = random_sessions(seed, 40, 400, mean=40)
    sessions = [[(a / 10, b / 10 if b < 400 else 110) for a, b in each] for each in sessions]
    network = {"latency": ["10ms", "300ms"], "loss": "5%"}
    network["bandwidth"] = {"up": "1Mbit", "down": "2Mbit"}
    scenario = {"duration": "110s", "warmup": "0s", "network": network}
    scenario["churn"] = {"trace": trace_of(sessions, 110)}
    settings = {"d": 3, "d_high": 4, "dials": 5, "max_connections": 11, "publish": 40} | settings
    return simulation(seed=seed, scenario=scenario, **settings), sessions


@pytest.mark.parametrize(("seed", "timeout"), [(1, "0s"), (2, "100ms"), (3, "2s"), (4, "30s")])
def test_after_churn_and_loss_both_ends_of_every_link_agree(seed, timeout):
    run, sessions = churned(seed, timeout=timeout, dial_timeout="3s", prune_backoff="2s")
    for time in (10, 25, 40, 110):
        states = list(run.run(until=time).states())
        for state, is_online in zip(states, run.online, strict=True):
            connected = [each.peer for each in state.connections if each.is_open]
            mesh = [each.peer for each in state.topics[0].mesh]
            assert sorted(each.peer for each in state.topics[0].peers) == sorted({*connected})
            assert sorted(mesh) == sorted({*mesh} & {*connected})
            assert sum(each.outbound for each in state.connections) == state.outbound <= 5
            assert is_online or not state.connections

    ends = {
        (peer, each.peer, each.id, each.outbound)
        for peer, state in enumerate(states)
        for each in state.connections
        if each.is_open
    }
    assert len(ends) > 6 * run.online.sum()
    assert ends == {(other, peer, number, not outbound) for peer, other, number, outbound in ends}
    mesh = {(peer, each.peer) for peer in range(40) for each in states[peer].topics[0].mesh}
    assert mesh == {(other, peer) for peer, other in mesh}

    table, delivered_at = run.results().tables["p.published"], run.states().delivered_at
    for message in table.itertuples():
        online = [p for p in range(40) if any(a <= message.time < b for a, b in sessions[p])]
        reached = [delivered_at[p, message.id] > 0 for p in online if p != message.peer]
        assert message.coverage == pytest.approx(np.mean(reached))
    assert (table.query("75 < time < 100")["coverage"] == 1).all()


def test_the_mesh_heals_when_half_the_peers_leave():
    run = simulation(200, dials=10, timeout="5s", **MESH).run(until=20)
    run.take_down(range(100))
    degrees = dict(run.run(until=20.1).overlay_graph("p").out_degree)
    assert min(degrees.values()) < 4
    degrees = dict(run.run(until=30).overlay_graph("p").out_degree)
    assert 4 <= min(degrees.values()) <= max(degrees.values()) <= 12
    for state in run.states()[100:]:
        assert sum(each.outbound for each in state.topics[0].mesh) >= 2


def test_plain_python_gives_the_same_results():
    short = {"peers": 8, "scenario": {"duration": "6s", "warmup": "2s"}, "topics": 2, "d": 2}
    assert metrics(**short, compiled=False) == pytest.approx(metrics(**short), nan_ok=True)


def test_a_mesh_forms_with_nothing_to_publish():
    found = metrics(publish=0)
    assert (found["p.published"], found["p.messages"]) == (0, 0)
    assert 4 <= found["p.mesh_degree"] <= 12


def test_a_peer_alone_publishes_to_nobody():
    found = metrics(peers=1)
    assert (found["p.published"], found["p.messages"]) == (5, 0)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"d": 8, "d_high": 7}, r"d is 8, which is not from d_low \(6\) to d_high \(7\)"),
        ({"d_out": 4}, "d_out must be below"),
        ({"mcache_gossip": 6}, "at most mcache_len"),
        ({"subscriptions": 2}, "at most topics"),
        ({"max_connections": 6}, "above dials"),
        ({"roles": {"odd": {"share": 0.5, "topics": 2}}}, "no role can change them"),
    ],
)
def test_settings_that_do_not_go_together(settings, message):
    with pytest.raises(InputError, match=message):
        simulation(**settings)
