"""The example Kademlia, whose summary checks each lookup against all the peers online."""

from pathlib import Path

import pytest

import p2psim

SCENARIO = Path(__file__).parents[3] / "scenarios/lookups.yaml"
SMALL = {"churn.synthetic": "none", "churn.peers": 60, "duration": "40min", "warmup": "20min"}


def metrics(**overrides):
    return p2psim.run(SCENARIO, SMALL | {"network.latency": "50ms"} | overrides).metrics


def test_lookups_find_the_closest_peer_and_one_at_a_time_takes_a_round_trip_each():
    serial, parallel = metrics(**{"protocols.dht.alpha": 1}), metrics()
    assert (serial["dht.found"], parallel["dht.found"], serial["dht.timeouts"]) == (1, 1, 0)
    assert serial["dht.latency"] == pytest.approx(0.1 * serial["dht.requests"])
    assert parallel["dht.latency"] < serial["dht.latency"] / 2


def test_a_mass_failure_costs_timeouts_and_defeats_tiny_buckets():
    failure = {"churn.events": [{"at": "20min", "leave": "50%"}]}
    usual, tiny = metrics(**failure), metrics(**failure, **{"protocols.dht.k": 1})
    assert usual["dht.timeouts"] > 1
    assert usual["dht.found"] > 0.95 > 0.7 > tiny["dht.found"]
