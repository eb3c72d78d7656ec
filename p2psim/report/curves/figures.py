"""Drawing distributions and curves over time."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator

from p2psim.core.errors import InputError
from p2psim.report.axis_units import AxisUnit
from p2psim.report.charts.chart import groups
from p2psim.report.charts.layout import (
    add_legend,
    is_left,
    line_styles,
    mark_goal,
    new_panels,
    set_limits,
    wrapped,
)
from p2psim.report.curves.data import CurveChart

_FEW_POINTS = 30  # which get markers
_HEAVY_TAIL = 30  # times the median
_MANY_DECADES = 1e4


def curves_figure(chart: CurveChart) -> Figure:
    figure, panels = new_panels(chart, sharey="metric" not in chart.panels)
    handles: dict[tuple[Any, ...], Line2D] = {}
    for axes, table in panels:
        handles |= _draw_lines(axes, chart, table)
    for axes, _ in panels:
        _set_axes(axes, chart)
        axes.set_ylabel(axes.get_ylabel() if is_left(axes) else "")
    add_legend(figure, chart, {values: handles[values] for values in line_styles(chart)})
    return figure


def draw_panel(axes: Axes, chart: CurveChart) -> None:
    """A chart of one line, as a panel of another figure."""
    axes.locator_params(nbins=6)
    _draw_lines(axes, chart, chart.table)
    _set_axes(axes, chart)


def x_unit(chart: CurveChart) -> AxisUnit:
    if chart.plot.cdf:
        return AxisUnit.fitting(
            chart.unit, _quantile(chart, 0.99) or chart.table["value"].abs().max()
        )
    is_log = chart.plot.xscale == "log"
    return AxisUnit.fitting("s", chart.stretch[1]) if is_log else AxisUnit.of_time(*chart.stretch)


def y_unit(chart: CurveChart) -> AxisUnit:
    return AxisUnit.fitting("%" if chart.plot.cdf else chart.unit, chart.table["mean"].abs().max())


def has_log_y(chart: CurveChart) -> bool:
    """As asked; or for a tail; or for a mean that falls or grows through many decades."""
    if chart.plot.yscale or chart.plot.cdf:
        return chart.plot.yscale == "log" or (chart.plot.tail and not chart.plot.yscale)
    means = chart.table["mean"]
    positive = means[means > 0]
    if chart.is_total or chart.kind != "count" or len(positive) < len(means) / 2:
        return False
    return bool(positive.max() > _MANY_DECADES * positive.quantile(0.2))


def _has_log_x(chart: CurveChart) -> bool:
    if chart.plot.xscale or not chart.plot.cdf:
        return chart.plot.xscale == "log"
    values, median = chart.table["value"], _quantile(chart, 0.5, of=min)
    is_limited = chart.plot.xmin is not None or chart.plot.xmax is not None
    return bool(not is_limited and values.min() >= 0 and values.max() > _HEAVY_TAIL * median > 0)


def _quantile(chart: CurveChart, share: float, of: Any = max) -> float:
    """The largest, or with `of` the least, among the lines of a distribution."""
    table = chart.table
    reached = table[(1 - table["mean"] if chart.plot.tail else table["mean"]) >= share]
    return float(of(rows["value"].min() for _, rows in groups(reached, [*chart.panels, *chart.by])))


def _draw_lines(
    axes: Axes, chart: CurveChart, table: pd.DataFrame
) -> dict[tuple[Any, ...], Line2D]:
    styles = line_styles(chart)
    across, up, is_log = x_unit(chart), y_unit(chart), has_log_y(chart)
    lines = {}
    for values, rows in groups(table, chart.by):
        rows = _from_edge_to_edge(chart, rows) if chart.plot.cdf else rows
        x = across(rows[chart.x].to_numpy(float))
        mean, low, high = (up(rows[name].to_numpy(float)) for name in ("mean", "low", "high"))
        if is_log:
            mean, low, high = _on_log_scale(mean, high)
        style = dict(styles[values])
        if chart.plot.cdf:
            style["drawstyle"] = "steps-post"
        if chart.plot.cdf or chart.is_total or len(rows) > _FEW_POINTS:
            style["marker"] = ""
        step: Any = "post" if chart.plot.cdf else None
        axes.fill_between(x, low, high, step=step, color=style["color"], alpha=0.18, linewidth=0)
        (lines[values],) = axes.plot(x, mean, **style)
    return lines


def _from_edge_to_edge(chart: CurveChart, rows: pd.DataFrame) -> pd.DataFrame:
    """A distribution with its first step, and level after its last as far as any other goes."""
    level = float(chart.plot.tail)
    first = rows.iloc[:1].assign(mean=level, low=level, high=level)
    return pd.concat([first, rows, rows.iloc[-1:].assign(value=chart.table["value"].max())])


def _on_log_scale(mean: Any, high: Any) -> tuple[Any, Any, Any]:
    """The interval of the mean's logarithm, by the delta method, which never reaches zero."""
    mean = np.where(mean > 0, mean, np.nan)
    factor = np.exp((high - mean) / mean)
    return mean, mean / factor, mean * factor


def _set_axes(axes: Axes, chart: CurveChart) -> None:
    plot, across, up = chart.plot, x_unit(chart), y_unit(chart)
    if plot.cdf:
        words = chart.label, "share above" if plot.tail else "cumulative share"
    else:
        words = "time", f"{chart.label} so far" if chart.is_total else chart.label
    axes.set_xlabel(wrapped(across.label(plot.xlabel or words[0]), 48))
    axes.set_ylabel(wrapped(up.label(plot.ylabel or words[1]), 38))
    _set_x_range(axes, chart, across)
    _set_y_range(axes, chart, up)
    mark_goal(axes, chart, up)
    set_limits(axes, "y", plot, up)


def _set_x_range(axes: Axes, chart: CurveChart, unit: AxisUnit) -> None:
    places = unit(chart.table[chart.x])
    if _has_log_x(chart):
        axes.set(xscale="log", xlim=_log_range(places, "x"))
    elif chart.plot.cdf:
        low, high = places.min(), places.max()
        margin = (high - low or abs(high) or 1) / 30
        axes.set_xlim(0 if 0 < low < high / 3 else low - margin, high + margin)
        if (places == places.round()).all():
            axes.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
    else:
        start, end = unit(np.array(chart.stretch))
        margin = (end - start) / 50 * bool(axes.lines and axes.lines[0].get_marker())
        axes.set_xlim(0 if 0 < start < end / 10 else start - margin, end + margin)
    set_limits(axes, "x", chart.plot, unit)


def _set_y_range(axes: Axes, chart: CurveChart, unit: AxisUnit) -> None:
    means = unit(chart.table["mean"])
    if has_log_y(chart):
        low, high = _log_range(means, "y")
        axes.set(yscale="log", ylim=(low, 130 if chart.plot.cdf else high))
    elif chart.plot.cdf:
        axes.set_ylim(0, 102)
    elif chart.kind == "share" and means.min() > 90:
        gap = max(100 - unit(chart.table[["mean", "low"]].min().min()), 1)
        axes.set_ylim(100 - 1.1 * gap, 100 + gap / 20)
    elif means.min() >= 0 and means.max() > 0 and "metric" not in chart.panels:
        # From zero, so that noise does not look like a trend.
        top = min(unit(chart.table[["mean", "high"]].max().max()), 1.5 * means.max())
        axes.set_ylim(-0.015 * top, 1.05 * top)


def _log_range(values: pd.Series[float], axis: str) -> tuple[float, float]:
    positive = values[values > 0]
    if positive.empty:
        raise InputError(f"a logarithmic axis needs values above zero. Set {axis}scale to linear")
    margin = max(positive.max() / positive.min(), 2) ** 0.04
    return positive.min() / margin, positive.max() * margin
