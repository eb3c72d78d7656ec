import itertools

import numpy as np
import pandas as pd
import pytest

from p2psim import InputError, Results
from p2psim.report.headlines import headlines
from p2psim.report.selection import chosen_figures, report_figures
from p2psim.report.style import predictor_style
from p2psim.report.sweep.data import make_chart
from p2psim.scenario.sweep_settings import PlotSettings
from p2psim.statistics.repeats import summarise

PERIODS = {"10min": 600, "30s": 30, "2min": 120}
NOISE = [-0.1, 0.02, 0.08]  # by repeat, with a mean of zero: far larger than any effect
GAINS = {"last_state": 0, "seasonal": 0.01}


def row(period, copies, repeat):
    scores = {
        f"prediction.{name}.{hours}h.accuracy": 0.8 - hours / 100 + gain + NOISE[repeat]
        for (name, gain), hours in itertools.product(GAINS.items(), (1, 12))
    }
    return {
        "overlay.period": period,
        "protocols.storage.copies": copies,
        "repeat": repeat,
        "seed": repeat,
        "overlay.bytes": 6e6 / PERIODS[period],
        "storage.random.unavailability": 0.5**copies,
        "storage.uptime.unavailability": 0.2**copies,
        **scores,
    }


RUNS = pd.DataFrame([row(*at) for at in itertools.product(PERIODS, (1, 2, 4), range(3))])


def chart(runs=RUNS, together=(), **plot):
    return make_chart(runs, PlotSettings(**plot), list(together))


def draw(**plot):
    (only,) = chosen_figures(Results("sweep", "s", tables={"runs": RUNS}), PlotSettings(**plot))
    return only


def test_only_repeats_are_averaged():
    drawn = chart(y="accuracy", x="period")
    assert (drawn.by, drawn.panels) == (["predictor"], ["protocols.storage.copies", "horizon"])
    assert set(drawn.table["runs"]) == {3}


def test_by_widens_one_metric_to_its_family():
    assert set(chart(y="prediction.seasonal.12h.accuracy").table["predictor"]) == {"seasonal"}
    table = chart(y="prediction.seasonal.12h.accuracy", by="predictor").table
    assert (set(table["predictor"]), set(table["horizon"])) == (set(GAINS), {"12h"})
    table = chart(y="storage.random.unavailability", by="metric").table
    assert set(table["metric"]) == {"random", "uptime"}


def test_pairing_finds_an_effect_that_the_spread_hides():
    plain = chart(y="prediction.seasonal.12h.accuracy").table
    assert (plain["high"] - plain["low"] > 0.4).all()
    paired = chart(y="prediction.seasonal.12h.accuracy", baseline="last_state").table
    assert paired[["low", "mean", "high"]].to_numpy() == pytest.approx(0.01)


def test_a_baseline_pairs_across_keys_that_vary_with_it():
    runs = pd.DataFrame(
        {"z": [5, 5, 99, 99], "via": list("aabb"), "repeat": [0, 1, 1, 0], "m": [3, 9, 7, 2]}
    )
    table = chart(runs, [["z", "via"]], y="m", baseline="z=99").table
    assert table[["z", "runs", "mean"]].to_numpy().tolist() == [["5", 2, 1.5]]


def test_lines_follow_the_quantities_and_keep_predictors_colours():
    drawn = draw(y="accuracy", x="period", where={"horizon": "720min", "copies": 2})
    (axes,) = drawn.figure.axes
    assert [text.get_text() for text in axes.get_xticklabels()] == ["30s", "2min", "10min"]
    assert axes.get_ylabel() == "accuracy (%)"
    for line, (name, gain) in zip(axes.lines, GAINS.items(), strict=True):
        assert line.get_color() == predictor_style(name)["color"]
        assert line.get_xydata() == pytest.approx(np.c_[[30, 120, 600], [68 + 100 * gain] * 3])
    assert "mean of 3 repeats" in drawn.caption
    assert "95% confidence interval (Student's t)" in drawn.caption


def test_a_metric_can_be_the_x_axis():
    drawn = draw(y="prediction.seasonal.1h.accuracy", x="overlay.bytes", where={"copies": 1})
    assert drawn.figure.axes[0].lines[0].get_xdata().tolist() == [200, 50, 10]
    assert drawn.figure.axes[0].get_xlabel() == "overlay bytes sent (kB)"


def test_a_heat_map_has_each_mean_in_its_cell():
    drawn = draw(y="overlay.bytes", x="period", by="copies", heatmap=True)
    assert drawn.figure.axes[0].images[0].get_array().tolist() == [[200, 50, 10]] * 3


def test_the_caption_says_where_a_goal_is_reached():
    drawn = draw(y="storage.*.unavailability", x="copies", where={"period": "30s"}, goal="10%")
    assert "10.00% or less at copies = 4 for random; at copies = 2 for uptime." in drawn.caption
    drawn = draw(y="storage.*.unavailability", x="copies", where={"period": "30s"}, goal="1%")
    assert drawn.caption.endswith("at copies = 4 for uptime. It never does for random.")


def test_repeats_alone_are_drawn():
    runs = RUNS.iloc[:3, 2:]
    drawn = list(report_figures(Results("sweep", "s", tables={"runs": runs})))
    assert [each.title for each in drawn] == [
        "Unavailability against metric",
        "Accuracy against horizon",
    ]


def test_a_listed_figure_that_cannot_be_drawn_stops_no_other():
    listed = {"scenario.yaml": "sweep: {plots: [{y: acuracy}, {y: overlay.bytes, title: Cost}]}"}
    results = Results("sweep", "s", tables={"runs": RUNS}, texts=listed)
    assert [each.title for each in report_figures(results)] == ["Cost"]
    assert "Did you mean 'accuracy'?" in results.notes[0]


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        ({"y": "overlay.byte"}, "Did you mean 'overlay.bytes'"),
        ({"y": "accuracy", "x": "overlay.perod"}, "Did you mean 'overlay.period'"),
        ({"y": "accuracy", "x": "period", "by": "period"}, "both x and by"),
        ({"y": "accuracy", "where": {"horizon": "2h"}}, "no run has horizon=2h"),
        ({"y": "accuracy", "baseline": "oracle"}, "no key has that value"),
    ],
)
def test_a_figure_that_makes_no_sense_is_refused(plot, message):
    with pytest.raises(InputError, match=message):
        draw(**plot)


def test_pairs_of_a_rate_that_all_agree_do_not_claim_that_there_is_no_difference():
    runs = pd.DataFrame({"probes": [1] * 5 + [2] * 5, "repeat": [*range(5)] * 2})
    runs["tomography.exact"] = 1
    table = chart(runs, y="exact", baseline="probes=1").table
    margin = 1.96 * np.sqrt(2) / 7  # a win and a loss among seven pairs
    assert table[["low", "high"]].to_numpy()[0] == pytest.approx([-margin, margin], abs=1e-4)


@pytest.mark.parametrize("name", ["overlay.dead_links", "tomography.rf_error"])
def test_the_band_of_a_share_stays_between_0_and_1(name):
    runs = pd.DataFrame({"view": 5, "repeat": range(3), name: [0.01, 0.02, 0.99]})
    assert chart(runs, y=name).table[["low", "high"]].to_numpy().tolist() == [[0, 1]]


def test_the_headline_gives_the_ends_of_an_interval_that_is_cut():
    runs = pd.DataFrame({"view": 5, "repeat": range(2), "overlay.dead_links": [0.1, 0.3]})
    tables = {"runs": runs, "summary": summarise(runs, {"overlay.dead_links": "share"})}
    (table,) = headlines(Results("sweep", "s", tables=tables))
    assert table.rows == [["5", "20.00% (0.00% to 100.00%)"]]


def test_a_usual_state_that_would_flatten_the_other_lines_is_given_in_words():
    runs = RUNS.assign(
        **{"prediction.usual_state.1h.accuracy": 0.2 + RUNS["repeat"].map(NOISE.__getitem__)}
    )
    plot = PlotSettings(y="prediction.*.1h.accuracy", x="period", baseline="last_state")
    runs["prediction.seasonal.1h.accuracy"] += runs["repeat"] / 1000
    (drawn,) = chosen_figures(Results("sweep", "s", tables={"runs": runs}), plot)
    axes = drawn.figure.axes[0]
    assert axes.get_ylim()[0] > -1
    assert [text.get_text() for text in axes.texts] == ["\N{DOWNWARDS ARROW} usual_state: -59"]
