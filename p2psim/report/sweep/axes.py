"""The axes of a sweep's figures: their scales, ticks and labels."""

import math
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes

from p2psim.core.errors import InputError
from p2psim.report.axis_units import AxisUnit, amount
from p2psim.report.charts.chart import Chart
from p2psim.report.charts.layout import is_left, mark_goal, set_limits, wrapped
from p2psim.report.style import GREY

MAX_TICKS = 8


class Scale(NamedTuple):
    """Where the values of a dimension lie along an axis."""

    positions: dict[str, float]
    ordered: bool
    logarithmic: bool = False
    unit: str = ""


def scale_of(values: list[str]) -> Scale:
    amounts = [each for each in map(amount, values) if each is not None]
    units = {each.unit for each in amounts if each.number}
    if len(amounts) < len(values) or len(units) > 1:
        return Scale({value: float(index) for index, value in enumerate(values)}, ordered=False)
    numbers = [each.number for each in amounts]
    positions = dict(zip(values, numbers, strict=True))
    return Scale(positions, True, _is_geometric(numbers), next(iter(units), ""))


def in_order(values: list[str]) -> list[str]:
    return sorted(values, key=scale_of(values).positions.__getitem__)


def _is_geometric(numbers: Any) -> bool:
    """Whether a logarithmic axis would space these more evenly."""
    rising = np.unique(numbers)
    if len(rising) < 3 or rising[0] <= 0 or rising[-1] < 8 * rising[0]:
        return False
    plain, logs = np.diff(rising), np.diff(np.log(rising))
    return bool(logs.max() / logs.sum() < plain.max() / plain.sum())


def set_x_axis(axes: Axes, chart: Chart, scale: Scale) -> None:
    axes.set_xlabel(wrapped(x_label(chart), 40))
    if chart.cost:
        _set_cost_axis(axes, chart)
        return
    plot, positions = chart.plot, scale.positions
    if not scale.ordered:
        if plot.xscale == "log" or plot.xmin or plot.xmax:
            raise InputError(f"the values of {chart.x} are not amounts, so have no scale or limits")
        axes.set_xlim(-0.5, len(positions) - 0.5)
    elif plot.xscale == "log" or (scale.logarithmic and not plot.xscale):
        if positions[least := min(positions, key=positions.__getitem__)] <= 0:
            raise InputError(f"a logarithmic axis has no place for {chart.x} = {least}")
        axes.set_xscale("log")
        axes.xaxis.minorticks_off()
    shown = {chart.value_words(chart.x, value): at for value, at in positions.items()}
    set_ticks(axes.xaxis, shown, every=not scale.ordered)
    set_limits(axes, "x", plot, AxisUnit(scale.unit), ticks=False)


def _set_cost_axis(axes: Axes, chart: Chart) -> None:
    costs = chart.table["cost"]
    is_wide = costs.min() > 0 and costs.max() > 20 * costs.min()
    axes.set_xscale(chart.plot.xscale or ("log" if is_wide else "linear"))
    axes.margins(x=0.1)
    set_limits(axes, "x", chart.plot, cost_unit(chart))


def set_ticks(axis: Any, positions: dict[str, Any], every: bool = False) -> None:
    """The values as they were written, with their units, leaving out any that would collide."""
    texts = sorted(positions, key=positions.__getitem__)
    spots = axis.get_transform().transform(np.array([positions[text] for text in texts], float))
    room = np.ptp(spots) / (30 if every else MAX_TICKS) * 0.999
    shown = [0]
    for index in range(1, len(texts)):
        if spots[index] - spots[shown[-1]] >= room:
            shown.append(index)
    labels = [wrapped(texts[index]) for index in shown]
    crowded = axis.axis_name == "x" and sum(map(len, labels)) > 32
    tilt = {"rotation": 30, "ha": "right", "rotation_mode": "anchor"} if crowded else {}
    axis.set_ticks([positions[texts[index]] for index in shown], labels, **tilt)


def set_y_axis(axes: Axes, chart: Chart) -> None:
    unit = y_unit(chart)
    if is_left(axes):
        axes.set_ylabel(wrapped(y_label(chart), 38))
    if chart.baseline:
        axes.axhline(0, color=GREY, linewidth=0.8)
    if is_logarithmic(chart):
        _set_log_scale(axes, unit(chart.table["mean"]))
    elif chart.kind == "rate" and not chart.baseline:
        axes.set_ylim(unit(-0.03), unit(1.03))
    mark_goal(axes, chart, unit)


def _set_log_scale(axes: Axes, means: Any) -> None:
    if means.min() < 0 or means.max() <= 0:
        raise InputError("a logarithmic axis needs values above zero")
    if means.min() > 0:
        axes.set_yscale("log")
    else:  # a logarithmic axis would silently drop the zeros
        least = max(means[means > 0].min(), means.max() / 1e4)
        axes.set_yscale("symlog", linthresh=10 ** math.floor(math.log10(least)), linscale=0.5)
    axes.set_ylim(means.min() / 2, means.max() * 2)


def is_logarithmic(chart: Chart) -> bool:
    """As asked, or else if the means span decades."""
    if chart.plot.yscale:
        return chart.plot.yscale == "log"
    means = chart.table["mean"]
    wide = means.min() >= 0 and means.max() > 50 * means[means > 0].min()
    return bool(wide and not chart.baseline and chart.kind != "rate")


def x_words(chart: Chart) -> str:
    return chart.cost.label if chart.cost else chart.key_words(chart.x)


def x_label(chart: Chart) -> str:
    return cost_unit(chart).label(chart.plot.xlabel or x_words(chart))


def y_label(chart: Chart) -> str:
    unit, words = y_unit(chart), chart.label
    if chart.baseline:
        key, value = chart.baseline
        is_name = key in ("predictor", "metric")
        other = (
            f"of {chart.value_words(key, value)}"
            if is_name
            else f"at {chart.setting_words(key, value)}"
        )
        words += f" minus that {other}"
        unit = unit._replace(symbol="%\N{NO-BREAK SPACE}points") if chart.unit == "%" else unit
    return unit.label(chart.plot.ylabel or words)


def y_unit(chart: Chart) -> AxisUnit:
    return AxisUnit.fitting(chart.unit, chart.table["mean"].abs().max())


def cost_unit(chart: Chart) -> AxisUnit:
    return (
        AxisUnit.fitting(chart.cost.unit, chart.table["cost"].max()) if chart.cost else AxisUnit()
    )
