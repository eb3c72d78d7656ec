"""Curves, distributions and logs in a sweep; and its limit on a run's time."""

from collections import Counter

import pandas as pd
import pytest

import p2psim
from p2psim.experiments.sweep.run_tables import join_tables, pack
from p2psim.store.curves import coarser

PROTOCOL = """
import numba

def protocol(peer, scale):
    while scale == -1:
        pass
    if scale == -2:
        numba.njit(spin)(1)
    for _ in range(10):
        yield peer.sleep(peer.random.random())
        peer.record("wait", scale * peer.random.random(), unit="s")
        peer.log("steps", repeat=peer.id, word="007")

def spin(number):
    while number:
        number = (number * 5 + 2) % 1024
"""


@pytest.fixture(scope="module")
def scenario(tmp_path_factory):
    code = tmp_path_factory.mktemp("code") / "steps.py"
    code.write_text(PROTOCOL)
    return {
        "duration": "20s",
        "report": False,
        "churn": {"synthetic": "none", "peers": 30},
        "protocols": {"p": {"code": f"{code}:protocol", "scale": 1}},
        "sweep": {"grid": {"protocols.p.scale": [1, 2]}, "repeats": 2},
    }


def test_a_sweep_holds_each_runs_tables_and_can_thin_and_restore_them(scenario, tmp_path):
    thin = p2psim.sweep(scenario, {"sweep.max_rows": 600}, tmp_path, jobs=1)
    assert len(thin.tables["p.steps"]) == 600
    assert any("p.steps.csv would have 1,200 rows" in note and "50%" in note for note in thin.notes)
    assert thin.distributions.query("metric == 'p.wait'")["count"].sum() == 1200

    assert p2psim.sweep(scenario, out=tmp_path, jobs=1).provenance["runs"]["computed"] == 0
    saved = p2psim.load(tmp_path)
    assert saved.metric_units == {"p.wait": "s"}
    alone = p2psim.run(scenario, {"protocols.p.scale": 2, "seed": int(saved.runs["seed"].iloc[-1])})
    for name in ("recorded", "distributions", "p.steps"):
        rows = saved.tables[name].query("`protocols.p.scale` == 2 and repeat == 1").iloc[:, 2:]
        rows = rows.query("metric == 'p.wait'") if "metric" in rows else rows
        rows = rows.rename(columns={"repeat.measured": "repeat"}).reset_index(drop=True)
        pd.testing.assert_frame_equal(rows, alone.tables[name])

    p2psim.sweep(scenario, {"sweep.repeats": 1}, tmp_path, jobs=1)
    assert len(p2psim.load(tmp_path / "earlier/1").tables["p.steps"]) == 1200


def test_endless_loops_fail_with_their_settings_and_place(scenario):
    changes = {"sweep.grid.protocols.p.scale": [-1, -2, 1], "sweep.repeats": 1}
    with pytest.warns(UserWarning, match="The run with protocols.p.scale=-[12] repeat=0 failed"):
        results = p2psim.sweep(scenario, changes | {"sweep.time_limit": "1500ms"}, jobs=1)
    plain, compiled = results.failures["error"]
    assert "stopped at sweep.time_limit, 1500ms" in plain
    assert "steps.py, line 8, in protocol" in compiled
    assert results.runs["protocols.p.scale"].tolist() == [1]


def test_packing_changes_no_cell():
    table = pd.DataFrame({"a": [2**60, -1], "b": [0.1 + 0.2, None], "c": ["007", None], "d": True})
    packed = [pack({"p.t": table}), pack({"p.t": table[["a"]]})]
    tables, _ = join_tables(pd.DataFrame({"repeat": [0, 1]}), packed, Counter({"p.t": 4}), 4)
    assert tables["p.t"]["repeat"].tolist() == [0, 0, 1, 1]
    pd.testing.assert_frame_equal(tables["p.t"].iloc[:2, 1:].astype({"d": bool}), table)


def test_merged_bins_keep_their_means_and_totals():
    bins = {"start": [0, 2, 4], "time": [1, 3, 5], "count": [1, 3, 2], "value": [8.0, 4.0, 9.0]}
    table = pd.concat(
        [pd.DataFrame({"metric": kind, "kind": kind, **bins}) for kind in ("mean", "total")],
        ignore_index=True,
    )
    assert coarser(table, 2).iloc[:, 1:].to_numpy().tolist() == [
        ["mean", 0, 3, 4, 5.0],
        ["mean", 4, 5, 2, 9.0],
        ["total", 0, 3, 4, 4.0],
        ["total", 4, 5, 2, 9.0],
    ]
