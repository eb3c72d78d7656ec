"""Promises about a whole run."""

import subprocess
import sys

import numpy as np
import pytest

import p2psim
from tests.simulation.builders import random_sessions, simulation_of, trace_of

SCENARIO = {
    "duration": "4d",
    "churn": {"peers": 80},
    "network": {"loss": "1%", "propagation": ["100ms", "300ms"]},
    "overlay": {"period": "2min"},
    "prediction": {"neighbours": 10, "predictors": {"bagged_ngram": {}}},
    "probing": {"receivers": 5, "probes": 300},
}


@pytest.fixture(scope="module")
def metrics():
    return p2psim.run(SCENARIO).metrics


def test_the_seed_alone_decides_the_metrics(metrics):
    assert p2psim.run(SCENARIO).metrics == metrics
    assert p2psim.run(SCENARIO, {"seed": 2}).metrics != metrics


def test_each_part_leaves_the_others_alone(metrics):
    for change in (["probing=off"], ["prediction=off"]):
        assert p2psim.run(SCENARIO, change).metrics.items() < metrics.items()
    more = p2psim.run(SCENARIO, ["prediction.predictors.seasonal={}"]).metrics
    assert more.items() > metrics.items()


@pytest.mark.parametrize("protocol", ["overlay", "prediction", "probing", "probing.reports"])
def test_every_message_is_delivered_lost_or_in_flight(metrics, protocol):
    fates = [metrics[f"{protocol}.{fate}"] for fate in ("delivered", "lost", "in_flight")]
    assert metrics[f"{protocol}.messages"] == sum(fates)
    assert min(fates[:2]) > 0


def test_messages_in_flight_at_the_end_are_counted():
    slow = simulation_of(
        trace_of([[(0, 100)]] * 50, 100), network={"propagation": "2s"}, overlay={"period": "1s"}
    ).run()
    assert slow["overlay.in_flight"] == slow["overlay.messages"] - slow["overlay.delivered"] > 200


def idle(peer):
    yield peer.sleep(1)


@pytest.mark.parametrize("protocols", [{}, {"idle": {"code": idle}}], ids=["in bulk", "processes"])
def test_peers_follow_the_trace_exactly(protocols):
    trace = trace_of(random_sessions(3, peers=40, duration=1000, mean=7), 1000)
    world = simulation_of(trace, protocols=protocols).world
    for second, expected in enumerate(trace.sample(1).T):
        world.env.run(second * 10**9 + 1)
        assert np.array_equal(world.online, expected)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
def test_many_runs_fit_a_limited_address_space():
    script = """if True:
        import gc, resource, p2psim
        gc.disable()
        resource.setrlimit(resource.RLIMIT_AS, (6 * 10**9,) * 2)
        for _ in range(8):
            p2psim.run({"duration": "1min", "churn": {"synthetic": "none", "peers": 6}})
    """
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0


def test_the_real_skype_trace(real_traces):
    churn = {"trace": real_traces / "skype.avt", "start": "4h"}
    scenario = {"duration": "24d", "churn": churn, "overlay": {"period": "10min"}}
    metrics = p2psim.run(scenario | {"prediction": {"predictors": {"bagged_ngram": {}}}}).metrics
    assert metrics["churn.peers"] == 2081
    assert metrics["churn.availability"] == pytest.approx(0.34, abs=0.01)
    assert metrics["prediction.bagged_ngram.30min.accuracy"] == pytest.approx(0.98, abs=0.005)
