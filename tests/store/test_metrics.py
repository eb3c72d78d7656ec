"""Every metric that we give is declared, and every declaration is of a metric that we give."""

from itertools import chain
from pathlib import Path

import pytest

import p2psim
from p2psim.experiments.trace import describe_trace
from p2psim.report.headlines import headlines
from p2psim.statistics.repeats import metric_names
from p2psim.store.metrics import BY_TOPIC, declaration, declared_or_guessed

SAVED = Path(__file__).with_name("format_1")
PROTOCOL = """
def protocol(peer):
    peer.record("duration", 3)
    peer.send((peer.id + 1) % 30, "hello")
    peer.state["known"] = range(peer.id)
    yield peer.sleep(1)
"""


@pytest.fixture(scope="module")
def full_run(tmp_path_factory):
    code = tmp_path_factory.mktemp("code") / "mine.py"
    code.write_text(PROTOCOL)
    return p2psim.run(
        {
            "duration": "2d",
            "churn": {"synthetic": {"up": "9h", "down": "1h"}, "peers": 30},
            "network": {"bandwidth": {"up": "1Mbit", "down": "5Mbit"}, "link_rate": "1Gbit"},
            "overlay": {"period": "10min"},
            "prediction": {"predictors": ["last_state"]},
            "probing": {"receivers": 4, "probes": 200},
            "protocols": {"trace": {"code": f"{code}:protocol", "links": "known"}},
        }
    )


def test_every_metric_of_a_full_run_is_declared_but_the_users(full_run):
    users = [f"trace.duration{ending}" for ending in ("", ".p50", ".p90", ".p95", ".p99")]
    assert [name for name in full_run.metrics if not declaration(name)] == users
    assert headlines(full_run)[-1].rows == [["trace.duration", "3"]]


def test_values_are_of_their_declared_kind(full_run):
    for name, value in full_run.metrics.items():
        kind = declared_or_guessed(name, [value]).kind
        assert kind == "number" or value >= 0, name
        assert kind not in ("rate", "share") or value <= 1, name


def test_every_declared_metric_is_given(full_run, tmp_path):
    (tmp_path / "two.avt").write_text("a 2 0 9000 20000 90000\nb 1 500 70000\n")
    trace = describe_trace(p2psim.read_trace(tmp_path / "two.avt"), "two")
    sweep = p2psim.sweep({"duration": "1s", "churn": {"peers": 3}, "sweep": {}}, jobs=1)
    given = {
        declaration(name, results.kind)
        for results in (full_run, trace, sweep)
        for name in results.metrics
    }
    assert all(declaration(name, each.kind) for each in (trace, sweep) for name in each.metrics)
    missing = [metric.name for metric in chain(*BY_TOPIC.values()) if metric not in given]
    assert missing == ["tomography.change_error"]  # as the tree never changes


@pytest.mark.parametrize("kind", ["predict", "infer", "trace", "sweep"])
def test_the_first_releases_metrics_are_declared(kind):
    results = p2psim.load(SAVED / kind)
    assert all(declaration(name, kind) for name in results.metrics)
    assert kind != "sweep" or all(map(declaration, metric_names(results.runs)))


@pytest.mark.parametrize(
    ("name", "values", "label", "unit", "kind"),
    [
        ("prediction.mine.12h.brier", [0.1], "mine 12h Brier score", "", "share"),
        ("probing.probes.measured", [90], "probes", "", "count"),
        ("probing.reports.bytes", [90], "report bytes sent", "B", "count"),
        ("chat.lost", [1], "chat messages lost", "", "count"),
        ("chat.a.lost", [1], "chat.a.lost", "", "number"),
        ("chat.bytes_copied", [7], "chat.bytes_copied", "B", "count"),
        ("chat.coverage", [0.5, float("nan")], "chat.coverage", "%", "share"),
        ("chat.coverage", [0.5, 12], "chat.coverage", "", "number"),
        ("chat.lead_share", [-0.5], "chat.lead_share", "%", "number"),
    ],
)
def test_how_a_name_is_shown(name, values, label, unit, kind):
    metric = declared_or_guessed(name, values)
    assert (metric.label_for(name), metric.unit, metric.kind) == (label, unit, kind)
