"""Results that the first release saved stay usable."""

import csv
import json
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

import p2psim
from p2psim.cli.app import app

RELEASED = Path(__file__).with_name("format_1")
# How many figures that release draws from each folder.
FIGURES = {"run": 11, "sweep": 3, "predict": 4, "infer": 5, "trace": 4}


def plot(*arguments):
    result = CliRunner().invoke(app, ["plot", *map(str, arguments)], catch_exceptions=False)
    assert result.exit_code == 0
    return [Path(line) for line in result.stdout.splitlines() if line.endswith(".png")]


@pytest.mark.parametrize("kind", FIGURES)
def test_every_number_and_text_is_loaded(kind):
    folder = RELEASED / kind
    results, summary = p2psim.load(folder), json.loads((folder / "summary.json").read_text())
    for key in ("kind", "name", "metrics", "notes", "synthetic", "provenance"):
        assert getattr(results, key) == summary[key]
    loaded = {"summary.json", *results.texts, *(f"{name}.csv" for name in results.tables)}
    assert loaded == {path.name for path in folder.iterdir() if path.is_file()}
    for name, text in results.texts.items():
        assert text == (folder / name).read_text()
    for name, table in results.tables.items():
        with (folder / f"{name}.csv").open(newline="") as file:
            header, *rows = csv.reader(file)
        assert list(table.columns) == header
        for row, cells in zip(rows, table.astype(object).fillna("").to_numpy(), strict=True):
            for written, cell in zip(row, cells, strict=True):
                assert written == str(cell) or float(written) == cell


@pytest.mark.parametrize("kind", FIGURES)
def test_every_figure_is_drawn(kind, tmp_path):
    folder = shutil.copytree(RELEASED / kind, tmp_path / kind)
    figures = plot(folder)
    assert len(figures) >= FIGURES[kind]
    page = (folder / "report.html").read_text()
    assert page.count("<img") == len(figures)
    assert "is not drawn" not in page


def test_a_sweep_is_plotted_and_resumed_without_loss(tmp_path):
    folder = shutil.copytree(RELEASED / "sweep", tmp_path / "sweep")
    (figure,) = plot(folder, "--y", "overlay.bytes", "--x", "view")
    drawn = [float(row["mean"]) for row in csv.DictReader(figure.with_suffix(".csv").open())]
    before = p2psim.load(folder).runs
    assert drawn == before.groupby("overlay.view")["overlay.bytes"].mean().tolist()

    with pytest.raises(p2psim.InputError, match="saved without curves"):
        p2psim.plot(folder, x="time", y="dead_links")

    # Other code gives other numbers, so the runs are done again and the old tables are kept.
    resumed = p2psim.sweep(folder / "scenario.yaml", {"sweep.repeats": 3}, folder, jobs=1)
    assert resumed.provenance["runs"] == {"reused": 0, "computed": 6}
    assert resumed.runs.query("repeat < 2")["seed"].tolist() == before["seed"].tolist()
    for path in filter(Path.is_file, (RELEASED / "sweep").iterdir()):
        assert (folder / "earlier/1" / path.name).read_bytes() == path.read_bytes()
    assert all((folder / "runs" / path.name).exists() for path in RELEASED.glob("sweep/runs/*"))
