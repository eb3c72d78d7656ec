"""A chart of a sweep as lines with bands, or as a heat map."""

import math
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm, Normalize
from matplotlib.figure import Figure

from p2psim.core.errors import InputError
from p2psim.prediction.settings import USUAL_STATE
from p2psim.report.axis_units import label_ticks
from p2psim.report.charts.chart import Chart, groups
from p2psim.report.charts.layout import (
    add_legend,
    is_left,
    limits,
    line_styles,
    new_panels,
    set_limits,
)
from p2psim.report.metrics import format_number
from p2psim.report.sweep.axes import (
    MAX_TICKS,
    Scale,
    cost_unit,
    in_order,
    is_logarithmic,
    scale_of,
    set_ticks,
    set_x_axis,
    set_y_axis,
    x_label,
    y_label,
    y_unit,
)

_FAR_BEHIND = 2  # times the spread of the other lines
_NOTE: dict[str, Any] = {"size": 8, "color": "#555555"}


def lines(chart: Chart) -> Figure:
    styles = line_styles(chart)
    scale = scale_of(list(chart.table[chart.x].unique()))
    # Scores at different horizons lie far apart, as may the usual state's from the others', and on
    # one scale they would flatten each other.
    usual_panel = "predictor" in chart.panels and chart.table["predictor"].eq(USUAL_STATE).any()
    shared = not (usual_panel or {"horizon", "metric"} & set(chart.panels))
    figure, panels = new_panels(chart, sharey=shared)
    handles = {}
    for axes, table in panels:
        for values, rows in groups(table, chart.by):
            nudge = (list(styles).index(values) - (len(styles) - 1) / 2) * 0.5 / max(len(styles), 3)
            handles[values] = _line(axes, rows, chart, scale, nudge, styles[values])
        if chart.cost:
            _name_points(axes, table, chart)
        elif not scale.ordered and not chart.by and len(table) <= MAX_TICKS:
            _write_means(axes, table, chart, scale)
    for axes, table in panels:
        set_x_axis(axes, chart, scale)
        set_y_axis(axes, chart)
        _zoom_past_usual_state(axes, table, chart.table if shared else table, chart)
        set_limits(axes, "y", chart.plot, y_unit(chart))
    add_legend(figure, chart, {values: handles[values] for values in styles})
    return figure


def heat_map(chart: Chart) -> Figure:
    if len(chart.by) != 1 or chart.cost:
        raise InputError("a heat map needs two things that vary: one as x and one as by")
    (by,), unit = chart.by, y_unit(chart)
    columns, rows = (in_order(list(chart.table[key].unique())) for key in (chart.x, by))
    figure, panels = new_panels(chart, sharey=True, legend=True)
    for axes, table in panels:
        grid = table.pivot(index=by, columns=chart.x, values="mean")
        cells = unit(grid.reindex(index=rows, columns=columns).to_numpy(float))
        image = axes.imshow(cells, origin="lower", aspect="auto", **_colours(chart))
        if len(columns) <= (8 if len(panels) == 1 else 5) and len(rows) <= 12:
            _write_cells(axes, image, cells)
        for axis, key, values in (axes.xaxis, chart.x, columns), (axes.yaxis, by, rows):
            set_ticks(axis, {chart.value_words(key, v): at for at, v in enumerate(values)})
        axes.set(xlabel=x_label(chart), ylabel=chart.key_words(by) if is_left(axes) else "")
        axes.grid(False)
    bar = figure.colorbar(image, ax=[axes for axes, _ in panels], label=y_label(chart))
    label_ticks(bar.ax.yaxis)
    return figure


def _colours(chart: Chart) -> dict[str, Any]:
    """In a heat map, the y axis's scale and limits are those of the colours."""
    plot, unit = chart.plot, y_unit(chart)
    means = unit(chart.table["mean"])
    means = means[means > 0] if plot.yscale == "log" else means
    ends = (-means.abs().max(), means.abs().max()) if chart.baseline else (means.min(), means.max())
    low, high = limits("y", plot, unit, ends)
    norm = (LogNorm if plot.yscale == "log" else Normalize)(low, high)
    return {"cmap": "RdBu" if chart.baseline else "viridis", "norm": norm}


def _line(
    axes: Axes, rows: pd.DataFrame, chart: Chart, scale: Scale, nudge: float, style: dict[str, Any]
) -> Any:
    rows = rows.assign(position=rows[chart.x].map(scale.positions)).sort_values("position")
    mean, low, high = (y_unit(chart)(rows[name].to_numpy()) for name in ("mean", "low", "high"))
    x = (cost_unit(chart)(rows["cost"]) if chart.cost else rows["position"]).to_numpy()
    if not scale.ordered or chart.x == "repeat":
        style = style | {"linestyle": "none"}
        x = x + (0 if chart.cost else nudge)
    one_way = len(set(np.sign(np.diff(x)))) == 1
    # On a logarithmic axis, a band that reaches zero would flood the figure.
    if scale.ordered and one_way and not (is_logarithmic(chart) and (low <= 0).any()):
        axes.fill_between(x, low, high, color=style["color"], alpha=0.18, linewidth=0)
    else:
        axes.vlines(x, low, high, color=style["color"], linewidth=1.2, alpha=0.6)
    return axes.plot(x, mean, markevery=max(1, len(rows) // 20), **style)[0]


def _zoom_past_usual_state(
    axes: Axes, own: pd.DataFrame, scaled: pd.DataFrame, chart: Chart
) -> None:
    """Give that baseline in words where it is so far behind that it would flatten the other lines.

    `own` is the panel's part of the table, and `scaled` is all that shares its axis.
    """
    if "predictor" not in chart.by or chart.goal is not None or axes.get_yscale() != "linear":
        return
    is_usual = scaled["predictor"] == USUAL_STATE
    ends = scaled.loc[~is_usual, ["low", "mean", "high"]]
    least, most = ends.min().min(), ends.max().max()
    span, usual = most - least, own.loc[own["predictor"] == USUAL_STATE, "mean"]
    if len(usual) and span > 0 and scaled.loc[is_usual, "mean"].max() < least - _FAR_BEHIND * span:
        unit = y_unit(chart)
        axes.set_ylim(unit(least - span / 5), unit(most + span / 15))
        means = dict.fromkeys(f"{unit(mean):.3g}" for mean in (usual.min(), usual.max()))
        text = f"\N{DOWNWARDS ARROW} {USUAL_STATE}: {' to '.join(means)}"
        axes.text(0.03, 0.02, text, transform=axes.transAxes, **_NOTE)


def _write_means(axes: Axes, table: pd.DataFrame, chart: Chart, scale: Scale) -> None:
    for value, mean in zip(table[chart.x], table["mean"], strict=True):
        point = (scale.positions[value], y_unit(chart)(mean))
        text = format_number(mean, chart.unit)
        axes.annotate(text, point, (6, 0), textcoords="offset points", va="center", **_NOTE)


def _name_points(axes: Axes, table: pd.DataFrame, chart: Chart) -> None:
    """The axis shows costs, so the top line says which setting each one comes from."""
    top = max((rows for _, rows in groups(table, chart.by)), key=lambda rows: rows["mean"].mean())
    points = zip(
        top[chart.x], cost_unit(chart)(top["cost"]), y_unit(chart)(top["mean"]), strict=True
    )
    for text, across, up in points if len(top) <= MAX_TICKS else ():
        axes.annotate(text, (across, up), (0, 7), textcoords="offset points", ha="center", **_NOTE)


def _write_cells(axes: Axes, image: Any, cells: Any) -> None:
    span = image.norm.vmax - image.norm.vmin
    decimals = max(0, 1 - math.floor(math.log10(span))) if span else 2
    for row, column in np.argwhere(np.isfinite(cells)):
        red, green, blue, opacity = image.cmap(image.norm(cells[row, column]))
        ink = "black" if not opacity or 0.3 * red + 0.6 * green + 0.1 * blue > 0.5 else "white"
        text = format(cells[row, column], f".{decimals}f" if decimals < 5 and span < 1e5 else ".3g")
        axes.text(column, row, text, ha="center", va="center", color=ink, size=8)
