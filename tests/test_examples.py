"""The scenarios that `p2psim init` hands out."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import p2psim
from p2psim.core.usercode import CodeName
from p2psim.scenario.load import load_scenario

SCENARIOS = Path(__file__).parents[1] / "scenarios"
HOUR, DAY = 3600, 86_400


@pytest.mark.parametrize("path", sorted(SCENARIOS.glob("*.yaml")), ids=lambda path: path.name)
def test_each_example_is_valid_and_named_for_its_file(path):
    assert load_scenario(path).name == path.stem


def test_checking_a_scenario_imports_nothing_heavy():
    code = (
        "import sys, p2psim.cli.app, p2psim.scenario.load as load;"
        f"load.load_scenario({str(SCENARIOS / 'skype.yaml')!r}); print(*sys.modules)"
    )
    imported = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not imported & {"numpy", "numba", "scipy", "pandas", "networkx", "matplotlib"}


@pytest.fixture
def shifts(tmp_path):
    """Every peer is up for 9 hours a day, and 9 peers begin every 4 hours."""
    lines = []
    for peer in range(54):
        starts = np.arange(-1, 16) * DAY + peer % 6 * 4 * HOUR
        edges = np.column_stack([starts, starts + 9 * HOUR]).clip(0, 15 * DAY)
        lines.append(f"p{peer} {len(edges)} {' '.join(map(str, edges.ravel()))}\n")
    (tmp_path / "shifts.avt").write_text("".join(lines))
    return {
        "churn.trace": str(tmp_path / "shifts.avt"),
        "churn.start": 0,
        "churn.peers": 54,
        "duration": "14d",
    }


def test_storage_by_forecast_covers_more_of_the_day_where_uptime_cannot_tell(shifts):
    settings = shifts | {"protocols.storage.copies": 2, "protocols.storage.candidates": 50}
    metrics = p2psim.run(SCENARIOS / "storage.yaml", settings).metrics
    # Those online at once began at most 8 hours apart, so two cover from 9 to 17 hours of 24.
    assert 7 / 24 <= metrics["storage.forecast.unavailability"] < 0.43
    assert 0.47 < metrics["storage.random.unavailability"] < 15 / 24
    assert metrics["storage.random.bytes_copied"] == metrics["storage.forecast.bytes_copied"]

    repair = {"protocols.storage.repair": "2h", "protocols.storage.candidates": 3}
    repaired = p2psim.run(SCENARIOS / "storage.yaml", settings | repair)
    assert (
        repaired.metrics["storage.random.unavailability"]
        < 0.9 * metrics["storage.random.unavailability"]
    )
    assert repaired.metrics["storage.random.bytes_copied"] > metrics["storage.random.bytes_copied"]


def test_storage_measures_against_brute_force():
    covered, gini = (
        CodeName(SCENARIOS / "storage.py", name).load() for name in ("covered", "gini")
    )
    intervals = np.sort(np.random.default_rng(1).integers(0, 100, (6, 2)))
    assert covered(intervals) == len({second for a, b in intervals for second in range(a, b)})
    load = np.array([0, 3, 1, 8.0])
    assert gini(load) == pytest.approx(abs(load[:, None] - load).mean() / (2 * load.mean()))
