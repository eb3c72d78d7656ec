"""Figures of the simulated world: churn, and the overlay's health."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from p2psim.report.axis_units import AxisUnit
from p2psim.report.events import mark_events
from p2psim.report.settings import shows_overlay
from p2psim.report.style import BLUE, GREEN, GREY, VERMILION, ReportFigure, new_figure
from p2psim.report.words import spaced
from p2psim.store.results import Results


def report_figures(results: Results) -> Iterator[ReportFigure]:
    if "online" not in results.tables:
        return
    if results.online["peers"].nunique() > 1:
        yield _online(results)
    if shows_overlay(results) and results.overlay["largest_component"].notna().any():
        caption, figure = health_figure(results, results.overlay, results.in_degree)
        yield ReportFigure("overlay", "The overlay's health", caption, figure)


def _online(results: Results) -> ReportFigure:
    figure, axes = new_figure(size=(8, 2.8))
    unit = _time_axis(axes, results)
    time, peers = unit(results.online["time"]), results.online["peers"]
    axes.fill_between(time, peers, color=BLUE, alpha=0.15, linewidth=0)
    axes.plot(time, peers, color=BLUE, linewidth=1.2)
    axes.set(ylabel="peers online", ylim=(0, 1.1 * max(peers.max(), 1)))
    axes.yaxis.set_major_locator(MaxNLocator(5, integer=True))
    caption = (
        f"Of {results.metrics['churn.peers']:,.0f} peers, which are up for "
        f"{results.metrics['churn.availability']:.1%} of the time that they were observed."
    )
    return ReportFigure(
        "online", "Peers online", caption + mark_events(axes, results, unit), figure
    )


def health_figure(
    results: Results, overlay: pd.DataFrame, counts: pd.DataFrame
) -> tuple[str, Figure]:
    """The caption and the figure, for the overlay's views or for a protocol's links."""
    figure, (degrees, shares) = new_figure(1, 2, size=(8, 3.1), width_ratios=(2, 3))
    degrees.bar(counts["in_degree"], counts["peers"], width=1, color=BLUE, linewidth=0)
    degrees.set(xlabel="in-degree", ylabel="online peers")
    degrees.xaxis.set_major_locator(MaxNLocator(6, integer=True))
    degrees.yaxis.set_major_locator(MaxNLocator(6, integer=True))

    unit, marker = _time_axis(shares, results), "o" if len(overlay) < 20 else ""
    for column, colour, line in (
        ("largest_component", GREEN, "-"),
        ("dead_links", VERMILION, "-"),
        ("clustering", GREY, "--"),
    ):
        label = spaced(column)
        style = {"color": colour, "linestyle": line, "marker": marker, "clip_on": False}
        shares.plot(unit(overlay["time"]), overlay[column], label=label, **style)
    shares.set(ylabel="share", ylim=(0, 1.04))
    shares.yaxis.set_major_formatter(PercentFormatter(1))
    shares.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, columnspacing=1, fontsize=9)
    caption = (
        "Left: how many online peers link to each, at the end. Right: the share of online peers in "
        "the largest connected part, of their links that are dead (to a peer that is offline or "
        "unreachable), and of the pairs among one peer's neighbours that are linked themselves."
    )
    return caption + mark_events(shares, results, unit), figure


def _time_axis(axes: Axes, results: Results) -> AxisUnit:
    """Lay the whole run along the x axis."""
    end = results.overlay["time"].max()
    unit = AxisUnit.fitting("s", end)
    axes.set(xlabel=unit.label("time"), xlim=(0, unit(end)))
    return unit
