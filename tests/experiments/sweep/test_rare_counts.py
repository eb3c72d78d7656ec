"""A sweep in which most runs count nothing, while half of the peers leave."""

import pytest

import p2psim
from p2psim.report.sweep.headlines import sweep_tables

PROTOCOL = """
def protocol(peer, chance):
    yield peer.sleep(1 + peer.id)
    is_hit = peer.id == 0 and peer.random.random() < chance
    if is_hit:
        peer.count("timeouts")
    peer.log("steps", hops=peer.id + chance)
"""


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rare")
    (folder / "rare.py").write_text(PROTOCOL)
    scenario = {
        "duration": "20s",
        "report": False,
        "churn": {"synthetic": "none", "peers": 4, "events": [{"at": "10s", "leave": "50%"}]},
        "network": {"latency": "1ms"},
        "protocols": {"p": {"code": f"{folder}/rare.py:protocol", "chance": 0}},
        "sweep": {"grid": {"protocols.p.chance": [0, 0.5, 1]}, "repeats": 8},
    }
    p2psim.sweep(scenario, out=folder / "out", jobs=1)
    return p2psim.load(folder / "out")


def test_a_run_that_counts_nothing_is_a_zero_in_means_and_curves(results):
    hits = results.recorded.query("metric == 'p.timeouts' and `protocols.p.chance` == 0.5")
    assert 0 < len(hits) < 8
    means = [0, len(hits) / 8, 1]
    assert results.summary.query("metric == 'p.timeouts'")["mean"].tolist() == means
    curves = p2psim.plot(results, x="time", y="timeouts", by="chance").table
    ends = curves.groupby("protocols.p.chance", sort=False).last()
    assert (ends["mean"].tolist(), ends["runs"].tolist()) == (means, [8, 8, 8])


def test_a_count_of_0_or_1_is_no_percentage(results):
    (table,) = sweep_tables(results)
    assert table.rows[-1][1].startswith("1 (0.6")


def test_a_logged_column_is_drawn_against_a_key(results):
    plot = p2psim.plot(results, x="chance", y="steps.hops")
    assert plot.table["mean"].tolist() == [1.5, 2, 2.5]
    assert plot.figure.axes[0].get_ylabel().startswith("mean")


def test_a_mass_departure_is_marked(results):
    (mark,) = p2psim.plot(results, x="time", y="churn.online").figure.axes[0].texts
    assert (mark.get_text(), mark.xy[0]) == ("50% leave", 10)
