import json
import subprocess
import sys

import pytest

import p2psim
from p2psim.scenario.load import load_scenario
from p2psim.scenario.plan import load_plan

SMALL = """\
duration: 10min
churn: {synthetic: {up: 5min, down: 5min}, peers: 30}
overlay: {snapshots: 3}
"""


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.yaml").write_text(SMALL)
    return tmp_path / "small.yaml"


def imported_by(folder, *arguments):
    command = [sys.executable, "-X", "importtime", "-m", "p2psim", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=True)
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_init_copies_valid_examples_and_overwrites_nothing(cli, tmp_path):
    (tmp_path / "gossip.yaml").write_text("seed: 5")
    assert "gossip.yaml exists" in cli("init").stderr
    assert (tmp_path / "gossip.yaml").read_text() == "seed: 5"
    assert (tmp_path / "storage.py").exists()
    for example in tmp_path.glob("*.yaml"):
        if load_scenario(example).sweep:
            assert load_plan(example).runs > 1


def test_check_prints_a_scenario_that_means_the_same(cli, small, tmp_path):
    (tmp_path / "printed.yaml").write_text(cli("check", small, "seed=3", "probing=").stdout)
    assert load_scenario(tmp_path / "printed.yaml") == load_scenario(small, ["seed=3", "probing="])


def test_check_spells_out_a_protocols_defaults(cli, tmp_path):
    (tmp_path / "mine.py").write_text(
        "from p2psim.handlers import Duration\n"
        "class Settings:\n"
        "    period: Duration = '90s'\n"
        "    k: int = 3\n"
        "    twice: int = lambda settings: 2 * settings.k\n"
        "def on_join(peer): pass\n"
    )
    (tmp_path / "mine.yaml").write_text("protocols: {mine: {code: mine.py, k: 5}}")
    (tmp_path / "printed.yaml").write_text(cli("check", "mine.yaml").stdout)
    printed = load_scenario(tmp_path / "printed.yaml").protocols["mine"]
    assert printed.arguments == {"k": 5, "period": "90s"}


def test_bad_input_exits_with_2_and_leaves_nothing(cli, small, tmp_path):
    done = cli("run", small, "overlay.veiw=3")
    assert (done.returncode, done.stdout) == (2, "")
    assert "Did you mean 'view'?" in done.stderr
    assert list(tmp_path.iterdir()) == [small]


def test_a_run_can_be_repeated_and_redrawn_from_its_folder(cli, small, tmp_path, monkeypatch):
    printed = cli("run", small).stdout
    assert printed.startswith("small (synthetic churn)")
    assert "Results: results/small\n" in printed
    folder = tmp_path / "results/small"
    metrics = json.loads((folder / "summary.json").read_text())["metrics"]

    monkeypatch.chdir(tmp_path)
    assert p2psim.run(folder / "scenario.yaml").metrics == metrics
    assert list((tmp_path / "results").iterdir()) == [folder]

    figures = {path: path.read_bytes() for path in folder.glob("figures/*.png")}
    for path in figures:
        path.unlink()
    assert cli("plot", folder).returncode == 0
    assert figures
    assert figures == {path: path.read_bytes() for path in folder.glob("figures/*.png")}


def test_commands_import_only_what_they_need(small, tmp_path):
    checking = imported_by(
        tmp_path, "check", small, "sweep.repeats=2", "prediction=", "duration=9d"
    )
    assert "pydantic" in checking
    assert "numpy" not in checking
    assert not {"matplotlib", "jinja2"} & imported_by(tmp_path, "run", small, "report=false")
    assert not (tmp_path / "results/small/report.html").exists()
