import pytest

from p2psim import InputError, read_trace
from p2psim.scenario.plan import load_plan
from p2psim.scenario.ranges import swept_values


def points(sweep, *overrides, **scenario):
    plan = load_plan({"sweep": sweep, **scenario}, overrides)
    return [tuple(change.value for change in point) for point in plan.points]


@pytest.mark.parametrize(
    ("written", "values"),
    [
        ({"from": 1, "to": 7, "step": 2}, [1, 3, 5, 7]),
        ({"from": 3, "to": 1, "step": 1}, [3, 2, 1]),
        ({"from": 0, "to": 0.3, "step": 0.1}, [0, 0.1, 0.2, 0.3]),
        ({"from": 0.3, "to": 0, "step": 0.1}, [0.3, 0.2, 0.1, 0]),
        ({"from": 0, "to": 1, "count": 5}, [0, 0.25, 0.5, 0.75, 1]),
        ({"from": "50%", "to": "70%", "step": "10%"}, ["50%", "60%", "70%"]),
        ({"from": "30min", "to": "90min", "count": 3}, ["30min", "1h", "90min"]),
        ({"from": 100, "to": 1000, "count": 3, "scale": "log"}, [100, 316, 1000]),
        ({"from": 0.001, "to": 0.1, "count": 3, "scale": "log"}, [0.001, 0.01, 0.1]),
        ({"from": "15s", "to": "4min", "count": 3, "scale": "log"}, ["15s", "1min", "4min"]),
    ],
)
def test_ranges(written, values):
    assert list(swept_values(written)) == values


def test_groups_are_one_axis_and_exclusions_match_any_spelling():
    sweep = {
        "grid": {"overlay.period": ["1min", "2min"]},
        "together": {"overlay.view": [10, 20], "overlay.shuffle": [4, 8]},
        "exclude": {"overlay.period": "60s", "overlay.view": 20},
    }
    assert points(sweep) == [("1min", 10, 4), ("2min", 10, 4), ("2min", 20, 8)]


def test_a_value_listed_twice_is_one_point():
    assert points({"grid": {"overlay.view": [10, 20, 10]}}) == [(10,), (20,)]


def test_repeats_alone_are_one_point():
    plan = load_plan({}, ["sweep.repeats=3"])
    assert (plan.points, plan.runs) == ([()], 3)


def test_overrides_change_the_grid_and_hold_swept_keys(tmp_path):
    sweep = {"grid": {"overlay.view": [10, 20], "prediction.neighbours": [1, 2]}}
    assert points(sweep, "sweep.grid.overlay.view=[30]") == [(30, 1), (30, 2)]
    assert points(sweep, "overlay.view=15") == [(15, 1), (15, 2)]
    assert points(sweep, "prediction=off") == [(10,), (20,)]
    (trace := tmp_path / "t.avt").touch()
    assert points({"grid": {"churn.synthetic": ["skype", "none"]}}, f"churn.trace={trace}") == [()]


def test_whole_mappings_and_their_parts():
    grid = {"churn.synthetic.up": ["5h"], "churn.synthetic": [{"up": "1h", "down": "2h"}]}
    plan = load_plan({"churn": {"trace": "absent.avt"}, "sweep": {"grid": grid}})
    churn = plan.scenario(plan.points[0]).churn
    assert (churn.trace, churn.synthetic.up, churn.synthetic.down) == (None, 18000, 7200)


def test_a_part_swept_to_off_stays_off():
    plan = load_plan({"sweep": {"grid": {"probing": ["off", {}], "probing.probes": [9]}}})
    off, on = (plan.scenario(point).probing for point in plan.points)
    assert (off, on.probes) == (None, 9)


@pytest.mark.parametrize(
    ("sweep", "message"),
    [
        ("grid:\n    overlay.veiw: [1]", "line 3: overlay.veiw: unknown key. Did you mean 'view'?"),
        ("grid:\n    overlay.view: [9, 0]", "line 3: overlay.view: must be at least 1"),
        ("grid:\n    overlay.view: 9", "line 3: sweep.grid.overlay.view: must be a list"),
        ("grid:\n    seed: {from: 1, to: 9}", "needs from, to, and either step or count"),
        ("grid:\n    seed: {from: 1, to: 1e12, step: 1}", "past the limit of 100,000"),
        ("repeats: 100001", "100,001 runs are past the limit of 100,000"),
        ("grid: {name: [a]}", "cannot be swept"),
        ("together: {seed: [1], duration: [1h, 2h]}", "need equally many values"),
        ("grid: {seed: [1]}\n  together: {seed: [2]}", "is swept twice"),
        ("grid: {seed: [1]}\n  exclude: {sead: 1}", "is not swept. Did you mean 'seed'?"),
        ("grid: {seed: [1]}\n  exclude: {seed: 2}", "is never 2"),
        ("grid: {seed: [1]}\n  exclude: {seed: 1}", "leaves no point"),
    ],
)
def test_faults_are_found_before_any_run(tmp_path, sweep, message):
    (tmp_path / "s.yaml").write_text(f"sweep:\n  {sweep}\n")
    with pytest.raises(InputError, match=r"s\.yaml, line") as caught:
        load_plan(tmp_path / "s.yaml")
    assert message in str(caught.value)


def test_a_saved_sweep_gives_the_same_points_from_elsewhere(tmp_path):
    (tmp_path / "inner").mkdir()
    for name in ("a.avt", "b.avt"):
        (tmp_path / "inner" / name).touch()
    (tmp_path / "inner/s.yaml").write_text(
        "sweep: {grid: {churn.trace: [a.avt, b.avt], overlay.view: [4, 30]}}"
    )
    plan = load_plan(tmp_path / "inner/s.yaml", ["seed=4"])
    (tmp_path / "saved.yaml").write_text(plan.dump())
    again = load_plan(tmp_path / "saved.yaml")
    assert [*map(again.scenario, again.points)] == [*map(plan.scenario, plan.points)]


def test_a_trace_from_python_is_refused(tmp_path):
    (tmp_path / "two.avt").write_text("a 1 0 100\nb 1 0 50\n")
    with pytest.raises(InputError, match="read the trace from a file"):
        load_plan({"churn": {"trace": read_trace(tmp_path / "two.avt")}, "sweep": {}})
