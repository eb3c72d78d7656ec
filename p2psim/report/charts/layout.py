"""A chart's panels, the looks of its lines, its legend, and the limits of its axes."""

import math
import textwrap
from collections.abc import Iterable
from typing import Any, Literal

import matplotlib as mpl
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D

from p2psim.core.errors import InputError
from p2psim.report.axis_units import AxisUnit, label_ticks, read_level
from p2psim.report.charts.chart import Chart, groups
from p2psim.report.fonts import without_font_warnings
from p2psim.report.style import BLUE, COLOURS, GREY, MARKERS, new_figure, predictor_style
from p2psim.scenario.plot_settings import PlotSettings, inches

MAX_LINES = 40
DASHES = ("-", "--", "-.", ":")
_LEGEND_INCHES = 1.5
_INSIDE = 5  # lines, whose legend still fits into a lone panel


def wrapped(text: str, width: int = 24) -> str:
    return textwrap.fill(text, width, max_lines=3, placeholder="…")


def is_left(axes: Axes) -> bool:
    place = axes.get_subplotspec()
    return place is None or place.is_first_col()


def new_panels(
    chart: Chart, sharey: bool, legend: bool = False
) -> tuple[Figure, list[tuple[Axes, pd.DataFrame]]]:
    """Each panel with its part of the table. `legend` leaves room at the right in any case."""
    parts = list(groups(chart.table, chart.panels))
    columns = len(parts) if len(parts) <= 3 else 2 if len(parts) == 4 else 3
    rows = math.ceil(len(parts) / columns)
    width, height = (5.4, 3.6) if len(parts) == 1 else (3.1, 3.0)
    size = (width * columns + _LEGEND_INCHES * (legend or _has_legend_beside(chart)), height * rows)
    size = inches(chart.plot.size) if chart.plot.size else size
    figure, grid = new_figure(rows, columns, size, sharey=sharey, squeeze=False)
    for spare in grid.flat[len(parts) :]:
        spare.remove()
    for axes, (values, _) in zip(grid.flat, parts, strict=False):
        settings = map(chart.setting_words, chart.panels, values, strict=True)
        axes.set_title("\n".join(wrapped(text, 34) for text in settings))
    if chart.plot.title and chart.panels:
        figure.suptitle(chart.plot.title)
    elif not chart.panels:
        held = ", ".join(chart.setting_words(*each) for each in chart.fixed.items())
        grid[0, 0].set_title(wrapped(held, 64) if chart.plot.title is None else chart.plot.title)
    return figure, [(axes, table) for axes, (_, table) in zip(grid.flat, parts, strict=False)]


def line_styles(chart: Chart) -> dict[tuple[Any, ...], dict[str, Any]]:
    """One dimension sets the colour, and the rest the dashes. A predictor has its own colour."""
    series = [values for values, _ in groups(chart.table, chart.by)]
    if len(series) > MAX_LINES:
        raise InputError(
            f"{len(series)} lines are past the limit of {MAX_LINES}. Choose some with where"
        )
    if not chart.by:
        own = chart.fixed.get("predictor")
        return {(): predictor_style(own) if own else {"color": BLUE, "marker": MARKERS[0]}}
    lead = chart.by.index("predictor") if "predictor" in chart.by else 0
    hues = chart.values[chart.by[lead]]
    others = list(dict.fromkeys(values[:lead] + values[lead + 1 :] for values in series))
    styles = {}
    for values in series:
        hue, other = hues.index(values[lead]), others.index(values[:lead] + values[lead + 1 :])
        style: dict[str, Any] = {"marker": MARKERS[hue % len(MARKERS)]}
        if chart.by[lead] == "predictor":
            style = predictor_style(values[lead])
        elif len(hues) <= len(COLOURS):
            style["color"] = COLOURS[hue]
        else:
            style["color"] = mpl.colormaps["viridis"](0.9 * hue / (len(hues) - 1))
        if other:
            style["marker"] = MARKERS[(hue + other) % len(MARKERS)]
        # A curve has no markers, so in grey print only its dashes tell it from the others.
        dashes = hue if chart.plot.is_curve and len(chart.by) == 1 else other
        styles[values] = style | {"linestyle": DASHES[dashes % len(DASHES)]}
    return styles


def add_legend(figure: Figure, chart: Chart, lines: dict[tuple[Any, ...], Line2D]) -> None:
    if not chart.by:
        return
    labels = [wrapped(chart.words_for(chart.by, values)) for values in lines]
    title = wrapped(", ".join(chart.key_words(key) for key in chart.by if key != "metric"))
    if not _has_legend_beside(chart):
        (axes,) = figure.axes
        inside = axes.legend(
            lines.values(),
            labels,
            title=title,
            fontsize="small",
            title_fontsize="small",
            loc="lower right",
        )
        if _move_to_free_corner(figure, inside, lines.values()):
            return
        inside.remove()
        figure.set_figwidth(figure.get_figwidth() + (0 if chart.plot.size else _LEGEND_INCHES))
    columns = math.ceil(len(lines) / 14)
    figure.legend(lines.values(), labels, title=title, loc="outside right center", ncols=columns)


def _move_to_free_corner(figure: Figure, legend: Legend, lines: Iterable[Line2D]) -> bool:
    """Returns whether there is a corner in which it covers no line."""
    with without_font_warnings():
        figure.draw_without_rendering()
        paths = [line.get_transform().transform_path(line.get_path()) for line in lines]
        for corner in ("lower right", "upper right", "upper left", "lower left"):
            legend.set_loc(corner)
            box = legend.get_window_extent()
            if not any(path.intersects_bbox(box, filled=False) for path in paths):
                return True
    return False


def _has_legend_beside(chart: Chart) -> bool:
    """Curves leave a corner free, and a paper's column has no room beside its figure."""
    if not chart.by:
        return False
    fits = not chart.panels and chart.table.groupby(chart.by).ngroups <= _INSIDE
    return not (fits and (chart.plot.is_curve or chart.plot.size))


def mark_goal(axes: Axes, chart: Chart, unit: AxisUnit) -> None:
    if chart.goal is not None:
        axes.axhline(unit(chart.goal), color=GREY, linewidth=1, linestyle="--")


def limits(
    axis: Literal["x", "y"], plot: PlotSettings, unit: AxisUnit, default: tuple[float, float]
) -> tuple[float, float]:
    """The ends of an axis in its own unit: those that were asked for, or else the `default`."""
    asked = {option: getattr(plot, option) for option in (f"{axis}min", f"{axis}max")}
    low, high = (
        end if text is None else unit(read_level(text, unit.unit, option))
        for (option, text), end in zip(asked.items(), default, strict=True)
    )
    given = " and ".join(f"{option} {text}" for option, text in asked.items() if text is not None)
    if given and not low < high:
        raise InputError(f"with {given}, the {axis} axis would end before it begins")
    return low, high


def set_limits(
    axes: Axes, axis: Literal["x", "y"], plot: PlotSettings, unit: AxisUnit, ticks: bool = True
) -> None:
    """Apply the limits that were asked for. With `ticks`, also label them as plain numbers."""
    own = axes.xaxis if axis == "x" else axes.yaxis
    low, high = limits(axis, plot, unit, getattr(axes, f"get_{axis}lim")())
    if low <= 0 and own.get_scale() == "log":
        raise InputError(
            f"a logarithmic axis cannot reach zero. Raise {axis}min, or set {axis}scale to linear"
        )
    getattr(axes, f"set_{axis}lim")(low, high)
    if ticks:
        label_ticks(own)
