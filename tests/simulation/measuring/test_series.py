import numpy as np
import pytest

from p2psim.core.units import SECOND
from p2psim.simulation.measuring.peer_groups import PeerGroups
from p2psim.simulation.measuring.recorder import Recorder
from p2psim.simulation.part import Findings

LAWS = {
    "heavy tail": lambda random, n: random.pareto(0.7, n),
    "both signs": lambda random, n: (
        random.normal(-3, 1, n) * random.choice([1, -50], n, p=[0.7, 0.3])
    ),
    "300 orders of magnitude": lambda random, n: 10.0 ** random.uniform(-150, 150, n),
    "mostly zero": lambda random, n: random.exponential(1, n) * (random.random(n) < 0.3),
}


def reported(values, times=None, kind="mean", peers=None, groups=None):
    recorder, findings, zeros = Recorder("p", 0, groups), Findings(), np.zeros(len(values), int)
    times = zeros if times is None else np.rint(times * SECOND).astype(np.int64)
    recorder.add_all("x", values, kind, times, zeros if peers is None else peers, "")
    recorder.report(findings)
    return findings


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("size", [1, 2, 37, 100_000])
def test_percentiles_are_within_one_percent_of_numpys(law, size):
    values = LAWS[law](np.random.default_rng(size), size)
    findings = reported(values)
    assert findings.metrics["p.x"] == pytest.approx(values.mean())
    for percent in 50, 90, 95, 99:
        exact = np.percentile(values, percent)
        assert findings.metrics[f"p.x.p{percent}"] == pytest.approx(exact, rel=0.01, abs=0)
    assert findings.tables["distributions"]["count"].sum() == size


def test_small_whole_numbers_keep_their_exact_distribution():
    values = np.random.default_rng(1).poisson(100, 5000).astype(float)
    table = reported(values).tables["distributions"]
    assert [table["value"].tolist(), table["count"].tolist()] == [
        each.tolist() for each in np.unique(values, return_counts=True)
    ]


def test_each_group_has_the_percentiles_of_its_own_peers():
    random = np.random.default_rng(2)
    class_of, peers = np.array([0, 1, 1, 0]), random.integers(4, size=2000)
    values = random.exponential(1 + 9 * class_of[peers])
    groups = PeerGroups({"class": (["slow", "fast link"], class_of)})
    metrics = reported(values, peers=peers, groups=groups).metrics
    for ending, chosen in ("", peers >= 0), (".class.fast_link", class_of[peers] == 1):
        assert metrics[f"p.x{ending}.p90"] == pytest.approx(np.percentile(values[chosen], 90), 0.01)


@pytest.mark.parametrize("trickle", [0, 5000])
def test_a_burst_of_a_second_keeps_its_shape_in_an_hour(trickle):
    random = np.random.default_rng(3)
    times = np.sort([*1800 + random.beta(3, 3, 50_000), *random.uniform(0, 3600, trickle)]).round(9)
    course = reported(np.ones(len(times)), times, "total").tables["recorded"]
    assert len(course) <= 1024
    assert course["value"].tolist() == np.searchsorted(times, course["time"] + 1e-10).tolist()
    assert course["count"].max() <= len(times) / 200
    assert (course["time"] - course["start"]).max() <= 3600 / 200


def test_a_few_instants_keep_a_bin_each():
    course = reported(np.array([1.0, 3, 10]), np.array([5, 5, 5.001])).tables["recorded"]
    assert course[["time", "count", "value"]].to_numpy().tolist() == [[5, 2, 2], [5.001, 1, 10]]
