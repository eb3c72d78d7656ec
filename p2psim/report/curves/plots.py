"""A distribution or a curve over time: the figure, with its name and caption."""

import math

import numpy as np

from p2psim.report.axis_units import exact_time
from p2psim.report.charts.captions import chart_name, goal_sentence, held_values, repeats
from p2psim.report.charts.chart import groups
from p2psim.report.curves.data import CurveChart, make_curves
from p2psim.report.curves.figures import curves_figure, has_log_y, x_unit
from p2psim.report.events import mark_events
from p2psim.report.metrics import format_number
from p2psim.report.style import ReportFigure
from p2psim.report.words import sentence
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.store.results import Results


def curve_figure(results: Results, plot: PlotSettings) -> ReportFigure:
    chart = make_curves(results, plot)
    title = f"distribution of {chart.label}" if plot.cdf else f"{chart.label} over time"
    across = "tail" if plot.tail else "cdf" if plot.cdf else "vs time"
    figure = curves_figure(chart)
    marks = {mark_events(axes, results, x_unit(chart)) for axes in figure.axes if not plot.cdf}
    return ReportFigure(
        chart_name(chart, plot.cdf or plot.y or "", across),
        plot.title or sentence(title),
        " ".join([meaning(chart), *_bands(chart), *held_values(chart), *_goal(chart)])
        + "".join(marks),
        figure,
        chart.table,
    )


def meaning(chart: CurveChart) -> str:
    """What a line shows, and what it leaves out."""
    if chart.plot.cdf:
        side = "above" if chart.plot.tail else "at or below"
        return f"The share of all values that are {side} each value."
    sentences = [
        "The total so far."
        if chart.is_total
        else "The mean of the values at, or around, each time."
    ]
    (start, end), (first, last) = chart.stretch, chart.whole
    if first < start or end < last:
        why = (
            ""
            if chart.plot.xmin or chart.plot.xmax
            else "The axis is cut to where nearly all happens. "
        )
        sentences.append(
            f"{why}Values go from {_time(first, last - first)} to {_time(last, last - first)}."
        )
    if has_log_y(chart) and (chart.table["mean"] <= 0).any():
        sentences.append("The logarithmic axis leaves out what is not above zero.")
    return " ".join(sentences)


def _bands(chart: CurveChart) -> list[str]:
    if chart.table["runs"].max() == 1:
        return []
    scale = ", on the logarithmic scale" if has_log_y(chart) else ""
    return [
        f"A line is the mean of {repeats(chart.table['runs'])}, and its band the 95% confidence "
        f"interval (Student's t{scale})."
    ]


def _goal(chart: CurveChart) -> list[str]:
    """A line reaches the goal from the side on which it starts."""
    if (goal := chart.goal) is None:
        return []
    places = {}
    for values, rows in groups(chart.table, [*chart.panels, *chart.by]):
        rising = not chart.plot.tail if chart.plot.cdf else rows["mean"].iloc[0] <= goal
        is_past = rows["mean"] > goal if rising else rows["mean"] < goal
        reached = rows.loc[is_past | np.isclose(rows["mean"], goal, 1e-9, 0), chart.x]
        places[values] = next((_place(chart, x) for x in reached), None)
    return [
        goal_sentence(chart, format_number(goal, "%" if chart.plot.cdf else chart.unit), places)
    ]


def _place(chart: CurveChart, x: float) -> str:
    if chart.plot.cdf:
        return format_number(x, chart.unit)
    origin = x_unit(chart).origin
    return format_number(x - origin, "s") + (f" after {exact_time(origin)}" if origin else "")


def _time(seconds: float, span: float) -> str:
    """Rounded to about a thousandth of the span."""
    return exact_time(round(seconds, 3 - math.floor(math.log10(span or 1))))
