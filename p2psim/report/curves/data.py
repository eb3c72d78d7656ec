"""From runs' bins or buckets to a chart: each line's mean over the repeats, with its interval."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats
from p2psim.core.errors import InputError
from p2psim.report.axis_units import AxisUnit, read_level
from p2psim.report.charts.chart import Chart, groups
from p2psim.report.charts.dimensions import arrange, filtered
from p2psim.report.charts.families import name_dimensions, shared_words
from p2psim.report.charts.layout import limits
from p2psim.report.curves.resampling import means_between, shares_up_to, totals_between
from p2psim.report.curves.sources import rows_for, run_keys, units_of
from p2psim.report.curves.zoom import eventful_stretch
from p2psim.scenario.plot_settings import TIME, PlotSettings
from p2psim.statistics.repeats import column_means
from p2psim.store.curves import ONLINE
from p2psim.store.metrics import declared_or_guessed
from p2psim.store.results import Results


@dataclass
class CurveChart(Chart):
    """The table's `x` is `time` or `value`. `label` and `unit` are those of the metric."""

    is_total: bool = False
    stretch: tuple[float, float] = (0, 0)
    """The times that are drawn."""
    whole: tuple[float, float] = (0, 0)
    """The first and last time that has a value."""


def make_curves(results: Results, plot: PlotSettings) -> CurveChart:
    rows, known = rows_for(results, plot)
    names, keys = list(rows["metric"].unique()), run_keys(results)
    chart = _described(rows, known, units_of(results), plot)
    parts = name_dimensions(names)
    for part, values in parts.items():
        rows[f"the {part}"] = rows["metric"].map(dict(zip(names, values, strict=True)))
    rows = rows.drop(columns="metric").rename(columns={f"the {part}": part for part in parts})
    dimensions = [*keys, *parts, *["repeat"] * ("repeat" in plot.by)]
    rows = rows.astype(dict.fromkeys([*dimensions, "repeat"], str))
    chart.values = {name: list(rows[name].unique()) for name in dimensions}
    rows = arrange(chart, filtered(rows, plot, dimensions), dimensions)
    lines = {
        values: [run for _, run in groups(line, ["repeat"])]
        for values, line in groups(rows, dimensions)
    }
    chart.x = "value" if plot.cdf else TIME
    resample = (
        shares_up_to
        if plot.cdf
        else _over_time(chart, rows, [r for runs in lines.values() for r in runs])
    )
    tables = [
        _averaged(chart, dict(zip(dimensions, values, strict=True)), *resample(runs))
        for values, runs in lines.items()
    ]
    chart.table = pd.concat(tables, ignore_index=True)
    if chart.table.empty:
        raise InputError(
            f"nothing was recorded from xmin to xmax. "
            f"The values lie from {chart.whole[0]:,.9g} s to {chart.whole[1]:,.9g} s"
        )
    return chart


def _described(
    rows: pd.DataFrame, known: list[str], units: dict[str, str], plot: PlotSettings
) -> CurveChart:
    metrics = [
        declared_or_guessed(str(name), values, units)
        for name, values in rows.groupby("metric", sort=False)["value"]
    ]
    names = list(rows["metric"].unique())
    if len({metric.unit for metric in metrics}) > 1 or (
        not plot.cdf and rows["kind"].nunique() > 1
    ):
        raise InputError(f"{', '.join(names)} differ in unit or kind, so need a figure each")
    words = {ONLINE: "peers online"}.get(names[0]) or shared_words(names, known)
    chart = CurveChart(words.replace("in degree", "in-degree"), metrics[0].unit, "number", plot)
    if plot.cdf or (chart.unit == "%" and rows["value"].round(9).between(0, 1).all()):
        chart.kind = "share"
    elif rows["value"].min() >= 0:
        chart.kind = "count"
    chart.is_total = not plot.cdf and rows["kind"].iloc[0] == "total"
    if plot.goal is not None:
        chart.goal = read_level(plot.goal, "%" if plot.cdf else chart.unit, "goal")
    return chart


def _over_time(chart: CurveChart, rows: pd.DataFrame, runs: list[pd.DataFrame]) -> Any:
    """Choose the stretch of time. Returns the function that resamples a line within it."""
    chart.whole = float(rows["start"].min()), float(rows["time"].max())
    plot = chart.plot
    start, end = eventful_stretch([run.sort_values("time") for run in runs])
    if start == end:
        start, end = max(start - 1, 0), end + 1
    elif chart.is_total and start > end / 2:  # a burst, which is flat before and after
        start, end = max(start - (end - start) / 50, 0), end + (end - start) / 50
    if plot.xmin is not None or plot.xmax is not None:
        # One limit alone keeps the zoom at the other end, where that leaves anything.
        asked = limits("x", plot, AxisUnit("s"), (-np.inf, np.inf))
        if not (asked[0] < end and start < asked[1]):
            start, end = 0, chart.whole[1]
        start, end = limits("x", plot, AxisUnit("s"), (start, end))
    chart.stretch = start, end
    return partial(totals_between if chart.is_total else means_between, start=start, end=end)


def _averaged(
    chart: CurveChart, line: dict[str, str], places: Floats, runs: Floats
) -> pd.DataFrame:
    means = column_means(1 - runs if chart.plot.tail else runs, chart.kind)
    return pd.concat([pd.DataFrame({**line, chart.x: places}), means], axis=1)
