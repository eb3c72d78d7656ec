"""A run's figures of what its protocols recorded: how each value is spread, and how it went."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes

from p2psim.report.curves.data import make_curves
from p2psim.report.curves.figures import draw_panel, x_unit
from p2psim.report.curves.plots import curve_figure, meaning
from p2psim.report.curves.sources import main_curves, main_distributions
from p2psim.report.events import mark_events
from p2psim.report.metrics import format_number
from p2psim.report.style import ReportFigure, new_figure
from p2psim.report.words import metric_words, sentence
from p2psim.scenario.plot_settings import TIME, PlotSettings
from p2psim.store.metric_names import name_parts
from p2psim.store.results import Results

_MOST_FIGURES = 12
_MOST_SPLIT = 3  # values, whose distributions are also drawn for each group of peers
_MOST_GROUPS = 12
_MARKED = {"p50": "median", "p95": "95%", "p99": "99%"}


def report_figures(results: Results) -> Iterator[ReportFigure]:
    if "recorded" not in results.tables:
        return
    spread, timed = main_distributions(results), main_curves(results)
    names = list(dict.fromkeys([*timed, *spread]))
    drawn, rest = names[:_MOST_FIGURES], names[_MOST_FIGURES:]
    for name in drawn:
        figure = _figure(results, name, name in spread, name in timed)
        if rest and name == drawn[-1]:
            more = f" This page has no room for {', '.join(rest)}: draw them with p2psim plot."
            figure = figure._replace(caption=figure.caption + more)
        yield figure
    for name in spread[:_MOST_SPLIT]:
        yield from _by_group(results, name)


def _figure(results: Results, name: str, is_spread: bool, is_timed: bool) -> ReportFigure:
    panels = [_distribution] * is_spread + [_course] * is_timed
    figure, grid = new_figure(1, len(panels), (8 if is_timed else 4.6, 3), squeeze=False)
    captions = [draw(axes, results, name) for draw, axes in zip(panels, grid[0], strict=True)]
    if len(captions) > 1:
        captions = [
            f"{side}: t{text[1:]}" for side, text in zip(("Left", "Right"), captions, strict=True)
        ]
    title = sentence(metric_words(name, results.metrics))
    return ReportFigure(f"recorded-{name}", title, f"{name}. {' '.join(captions)}", figure)


def _distribution(axes: Axes, results: Results, name: str) -> str:
    chart = make_curves(results, PlotSettings(cdf=name))
    draw_panel(axes, chart)
    _write_percentiles(axes, chart.unit, results.metrics, name)
    count = results.distributions.loc[results.distributions["metric"] == name, "count"].sum()
    return f"The distribution of {count:,} values."


def _course(axes: Axes, results: Results, name: str) -> str:
    chart = make_curves(results, PlotSettings(x=TIME, y=name))
    draw_panel(axes, chart)
    return meaning(chart) + mark_events(axes, results, x_unit(chart))


def _write_percentiles(axes: Axes, unit: str, metrics: dict[str, float], name: str) -> None:
    marked = {ending: metrics[key] for ending in _MARKED if (key := f"{name}.{ending}") in metrics}
    words = [f"{_MARKED[ending]}: {format_number(at, unit)}" for ending, at in marked.items()]
    box = {"facecolor": "white", "alpha": 0.8, "linewidth": 0}
    axes.text(0.97, 0.05, "\n".join(words), transform=axes.transAxes, ha="right", size=9, bbox=box)


def _by_group(results: Results, name: str) -> Iterator[ReportFigure]:
    parts = pd.DataFrame(map(name_parts, results.distributions["metric"].unique()))
    groups = parts.query("base == @name and split != ''").groupby("split").size()
    for split in groups[groups.between(2, _MOST_GROUPS)].index:
        figure = curve_figure(results, PlotSettings(cdf=name, by=(split,)))
        yield figure._replace(title=f"{figure.title}, by {split}")
