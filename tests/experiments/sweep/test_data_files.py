import pytest

import p2psim
from tests.experiments.sweep.reading import WAYS, write_readers, write_value


@pytest.fixture
def sweep(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_value(tmp_path, 3)
    scenario = write_readers(tmp_path)
    return lambda *overrides: p2psim.sweep(scenario, overrides, "out", jobs=1)


def values(results):
    return results.runs.groupby("protocols.p.way")["p.value"].agg(set).to_dict()


def test_runs_are_done_again_when_their_data_changes_however_it_is_read(sweep, tmp_path):
    first = sweep()
    assert values(first) == {way: {3} for way in WAYS}
    assert not [note for note in first.notes if "changed" in note]

    # The files that every run depends on stay, so that each way must be noticed by itself.
    shared = ["at_import.txt", "beside.txt", "setting.txt", "library.txt"]
    shared += ["inner/library.txt", "inner/part-0.bin"]
    write_value(tmp_path, 7)
    for name in shared:
        (tmp_path / name).write_text("3")
    unchanged = {"at_import", "beside", "setting", "library", "pattern"}
    second = sweep("sweep.repeats=2")
    assert values(second) == {way: {3 if way in unchanged else 7} for way in WAYS}
    assert second.provenance["runs"]["reused"] == len(unchanged)
    assert values(p2psim.load("out/earlier/1")) == values(first)


@pytest.mark.parametrize(
    ("way", "name"),
    [("at_import", "at_import.txt"), ("library", "inner/library.txt"), ("setting", "setting.txt")],
)
def test_a_file_that_is_read_once_or_out_of_sight_counts_too(sweep, tmp_path, way, name):
    sweep(f"protocols.p.way={way}", "sweep.repeats=2")
    (tmp_path / name).write_text("7")
    assert values(sweep(f"protocols.p.way={way}", "sweep.repeats=3")) == {way: {7}}


def test_outputs_and_other_files_cost_no_run_and_an_edit_meanwhile_stops_the_sweep(sweep, tmp_path):
    sweep("protocols.p.way=relative")
    (tmp_path / "written.txt").write_text("an output")
    (tmp_path / "loadtxt.txt").write_text("another way's")
    (tmp_path / "relative.txt").touch()
    assert sweep("protocols.p.way=relative").provenance["runs"] == {"reused": 1, "computed": 0}

    def edit(stage, done, total):
        if (tmp_path / "relative.txt").read_text() != "7":  # once, and so before the run begins
            (tmp_path / "relative.txt").write_text("7")

    with pytest.raises(p2psim.InputError, match=r"relative\.txt changed while"):
        overrides = ["protocols.p.way=relative", "sweep.repeats=2"]
        p2psim.sweep("readers.yaml", overrides, "out", jobs=1, progress=edit)


def test_a_file_that_another_program_writes_for_each_run_does_not_stop_the_sweep(sweep, tmp_path):
    (tmp_path / "readers.py").write_text(
        "import os\n"
        "def read(peer, **settings):\n"
        "    os.system(f'echo {peer.random.random()} >draw')\n"
        "    peer.record('value', float(open('draw').read()))\n"
        "    yield peer.sleep(1)\n"
    )
    assert sweep("protocols.p.way=any", "sweep.repeats=3").runs["p.value"].nunique() == 3
