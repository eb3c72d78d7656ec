"""Distributions and curves over time, against the raw values from which their tables are made."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import p2psim
from p2psim import InputError, Results
from p2psim.store.curves import as_curve, coarser

REPEATS = range(3)
START = 1800.0


def delays(fanout, repeat):
    """The seconds in which a broadcast reaches each of 3,000 peers."""
    return np.sort(np.random.default_rng([fanout, repeat]).gamma(9, 0.2 / fanout, 3000))


def counted(name, times):
    return as_curve(name, pd.Series(times), pd.Series(range(1, len(times) + 1))).assign(
        kind="total"
    )


def tables(fanout, repeat):
    delay, seconds = delays(fanout, repeat), pd.Series(np.arange(1.0, 41))
    reached = counted("b.reached", np.r_[5, START + delay, 3590])  # with a stray at each end
    recorded = [
        reached.iloc[:1],
        coarser(reached.iloc[1:-1], 5),
        reached.iloc[-1:],
        as_curve("b.variance", seconds, (1 + repeat) * float(fanout) ** -seconds),
    ]
    buckets = {
        "b.delay": delay,
        "b.delay.role.slow": delay[2000:],
        "b.delay.role.other": delay[:2000],
    }
    return {
        "recorded": pd.concat(recorded),
        "distributions": pd.concat(
            pd.DataFrame({"metric": n, "value": v, "count": 1}) for n, v in buckets.items()
        ),
        "b.arrivals": pd.DataFrame(
            {"time": START + delay[:4], "peer": 0, "hops": [1, 2, 2, 3 + repeat]}
        ),
    }


def with_settings(table, fanout, repeat):
    return pd.DataFrame(
        {"protocols.b.fanout": fanout, "repeat": repeat, **table.reset_index(drop=True)}
    )


UNITS = pd.DataFrame({"metric": ["b.delay", "b.reached"], "unit": ["s", "peers"]})
POINTS = [(fanout, repeat) for fanout in (3, 6) for repeat in REPEATS]
RUN = Results("run", "r", {"b.spread": 1}, tables(3, 0) | {"units": UNITS})
SWEEP = Results(
    "sweep",
    "s",
    tables={
        "runs": pd.DataFrame(POINTS, columns=["protocols.b.fanout", "repeat"]).assign(
            **{"b.spread": 1}
        ),
        "units": UNITS,
        **{
            name: pd.concat(
                [with_settings(tables(*at)[name], *at) for at in POINTS], ignore_index=True
            )
            for name in tables(3, 0)
        },
    },
)


def line(plot, fanout):
    return plot.table[plot.table["protocols.b.fanout"] == str(fanout)]


def test_a_distribution_is_the_mean_of_the_runs_own_with_students_interval():
    plot = p2psim.plot(SWEEP, cdf="delay", by="fanout")
    rows = line(plot, 6)
    each = [stats.ecdf(delays(6, repeat)).cdf.evaluate(rows["value"]) for repeat in REPEATS]
    assert rows["mean"].to_numpy() == pytest.approx(np.mean(each, axis=0))
    assert rows["mean"].diff().max() < 0.005
    middle = len(rows) // 2
    interval = stats.ttest_1samp(np.array(each)[:, middle], 0).confidence_interval()
    assert tuple(rows[["low", "high"]].iloc[middle]) == pytest.approx(interval)
    (axes,) = plot.figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == ("delay (ms)", "cumulative share (%)")
    assert [text.get_text() for text in axes.get_legend().get_texts()] == ["3", "6"]


def test_each_repeat_can_have_its_own_line():
    table = p2psim.plot(SWEEP, cdf="delay", by="repeat", where={"fanout": 3}).table
    assert table.groupby("repeat")["value"].max().tolist() == [delays(3, r)[-1] for r in REPEATS]


def test_a_tail_reaches_the_rarest_values():
    plot = p2psim.plot(RUN, cdf="b.delay", tail=True)
    assert plot.table["mean"].iloc[-3:].to_numpy() == pytest.approx([2 / 3000, 1 / 3000, 0])
    assert plot.figure.axes[0].get_yscale() == "log"


def test_splits_and_logged_columns_have_distributions():
    table = p2psim.plot(RUN, cdf="b.delay", by="role").table
    assert table.groupby("role")["value"].min()["slow"] == delays(3, 0)[2000]
    hops = line(p2psim.plot(SWEEP, cdf="arrivals.hops"), 3)
    assert hops["value"].tolist() == [1, 2, 3, 4, 5]
    assert hops["mean"].tolist() == pytest.approx([1 / 4, 3 / 4, 10 / 12, 11 / 12, 1])


def test_a_broadcast_of_a_second_fills_the_figure_of_an_hour():
    plot = p2psim.plot(SWEEP, x="time", y="reached")
    rows = line(plot, 3)
    truth = [1 + np.searchsorted(START + delays(3, r), rows["time"], "right") for r in REPEATS]
    assert rows["mean"].to_numpy() == pytest.approx(np.mean(truth, axis=0), abs=3)
    assert rows["mean"].iloc[[0, -1]].tolist() == [1, 3001]
    (axes,) = plot.figure.axes
    assert (axes.get_xlabel(), axes.get_ylabel()) == (
        "time (ms) since 30 min",
        "reached so far (peers)",
    )
    assert axes.get_xlim()[1] < 2000
    assert "Values go from 5 s to 59 min 50 s." in plot.caption


def test_limits_take_the_place_of_the_zoom():
    plot = p2psim.plot(RUN, y="reached", xmin=0, xmax="1h", ymax=4000)
    (axes,) = plot.figure.axes
    assert (axes.get_xlabel(), axes.get_xlim(), axes.get_ylim()[1]) == ("time (min)", (0, 60), 4000)
    assert plot.table["mean"].iloc[[0, -1]].tolist() == [0, 3002]


def test_an_observers_still_samples_are_cut_away():
    seconds = pd.Series(np.arange(900.0))
    recorded = as_curve("b.informed", seconds, ((seconds - 600) / 20).clip(0, 1))
    table = p2psim.plot(Results("run", "r", tables={"recorded": recorded}), y="informed").table
    assert table["time"].tolist() == list(range(600, 621))


def test_a_decay_keeps_its_samples_on_a_logarithmic_axis():
    plot = p2psim.plot(SWEEP, x="time", y="variance", goal=1e-6)
    assert line(plot, 3)["mean"].to_numpy() == pytest.approx(
        2 * 3.0 ** -np.arange(1, 41), rel=1e-9, abs=0
    )
    (axes,) = plot.figure.axes
    assert axes.get_yscale() == "log"
    assert min(band.get_paths()[0].vertices[:, 1].min() for band in axes.collections) > 0
    assert plot.caption.endswith("at 14 s for fanout = 3; at 9 s for fanout = 6.")


def test_noise_at_random_times_is_averaged_in_windows():
    random = np.random.default_rng(1)
    times = pd.Series(np.sort(random.uniform(0, 1000, 2000)))
    recorded = coarser(as_curve("b.load", times, (times > 500) + random.normal(0, 0.3, 2000)), 3)
    table = p2psim.plot(Results("run", "r", tables={"recorded": recorded}), y="load").table
    away = table[(table["time"] - 500).abs() > 10]
    assert len(away) > 30
    assert (away["mean"] - (away["time"] > 500)).std() < 0.1  # a bin's own is 0.17


def test_each_burst_of_values_is_one_point():
    delay = delays(3, 0)[::10]
    times = pd.Series(np.concatenate([24 * block + delay for block in range(10)]))
    recorded = as_curve("b.delay", times, times % 24)
    table = p2psim.plot(Results("run", "r", tables={"recorded": recorded}), y="delay").table
    assert table["mean"].tolist() == pytest.approx([delay.mean()] * 10)


def test_words_scales_and_size_can_be_set(tmp_path):
    words = {"title": "$5 a block", "xlabel": "Delay", "rename": {"fanout": "D", 3: "three"}}
    plot = p2psim.plot(SWEEP, cdf="delay", xscale="log", size="8.5x6cm", **words)
    (axes,) = plot.figure.axes
    assert (axes.get_title(), axes.get_xlabel(), axes.get_xscale()) == (
        "$5 a block",
        "Delay (ms)",
        "log",
    )
    legend = axes.get_legend()
    assert [text.get_text() for text in (legend.get_title(), *legend.get_texts())] == [
        "D",
        "three",
        "6",
    ]
    assert plot.figure.get_size_inches() * 2.54 == pytest.approx([8.5, 6])
    assert plot.save(tmp_path / "new/a.PDF").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cdf": "b.dely"}, "no distribution of 'b.dely'. Did you mean 'b.delay'"),
        ({"cdf": "spread"}, "b.spread is one number for a whole run"),
        ({"cdf": "delay", "by": "region"}, "split_by: region"),
        ({"x": "time", "y": "reached", "by": "role"}, "not split by role"),
        ({"cdf": "delay", "x": "time"}, "goes without x and y"),
        ({"cdf": "delay", "xmax": 500}, "takes a value such as 250ms"),
        ({"cdf": "delay", "ymin": 50}, "Write 50%"),
        ({"cdf": "delay", "xmin": "2s", "xmax": "1s"}, "would end before it begins"),
        ({"cdf": "delay", "xmin": 0, "xscale": "log"}, "cannot reach zero"),
        ({"cdf": "delay", "size": "big"}, "such as 3.4x2.4"),
        ({"x": "time", "y": ["reached", "variance"]}, "differ in unit or kind"),
        ({"x": "time", "y": "variance", "xmin": "1h", "xmax": "2h"}, "nothing was recorded"),
        ({"x": "time", "y": "variance", "baseline": 3}, "no baseline"),
        ({"x": "time"}, "give y or cdf"),
        ({"cfd": "delay"}, "no option 'cfd'"),
    ],
)
def test_a_figure_that_makes_no_sense_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        p2psim.plot(SWEEP, **options)
