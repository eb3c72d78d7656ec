"""Figures of a network with rates: how busy its queues were, and what the probes made of them."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, Normalize
from matplotlib.ticker import PercentFormatter

from p2psim.report.style import BLUE, GREY, ORANGE, ReportFigure, new_figure
from p2psim.store.results import Results

MOST_CLASSES = 20
MOST_ROUTERS = 150  # of a larger network, only the busiest links and the probes' routes are drawn
_HEAT = LinearSegmentedColormap.from_list("heat", colormaps["YlOrRd"](np.linspace(0.2, 1, 9)))

type Hop = tuple[str, str]


def report_figures(results: Results) -> Iterator[ReportFigure]:
    if "queues" not in results.tables:
        return
    is_link = results.queues["kind"] == "link"
    if not is_link.all():
        yield _classes(results.queues[~is_link])
    if is_link.any():
        yield _links(results, results.queues[is_link])


def _classes(queues: pd.DataFrame) -> ReportFigure:
    names = list(queues["name"].unique()[:MOST_CLASSES])
    figure, (use, wait) = new_figure(1, 2, size=(8, 1.5 + 0.45 * len(names)), sharey=True)
    for kind, offset, colour in ("up", -0.2, BLUE), ("down", 0.2, ORANGE):
        rows = queues[queues["kind"] == kind].head(MOST_CLASSES)
        for axes, column in (use, "utilisation"), (wait, "wait"):
            label = f"{kind}link" if axes is use else None
            axes.barh(np.arange(len(names)) + offset, rows[column], 0.38, color=colour, label=label)
    use.set(yticks=range(len(names)), yticklabels=map(str, names), xlabel="share of time busy")
    use.xaxis.set_major_formatter(PercentFormatter(1))
    use.locator_params(axis="x", nbins=5)
    use.invert_yaxis()
    wait.set_xlabel("mean wait in the queue (ms)")
    figure.legend(loc="outside upper center", ncols=2)
    caption = "For each class of bandwidth, over the time that its peers were online."
    return ReportFigure("bandwidth", "Use of uplinks and downlinks", caption, figure)


def _links(results: Results, queues: pd.DataFrame) -> ReportFigure:
    by_use = queues.astype({"name": str, "to": str}).sort_values("utilisation")
    busy = dict(
        zip(zip(by_use["name"], by_use["to"], strict=True), by_use["utilisation"], strict=True)
    )
    estimated = _estimated_waits(results)
    graph: nx.Graph[str] = nx.Graph(
        results.network[["router", "other_router"]].astype(str).to_numpy().tolist()
    )
    if len(graph) > MOST_ROUTERS:
        graph = nx.Graph([*list(busy)[-MOST_ROUTERS // 2 :], *estimated])
    place = nx.kamada_kawai_layout(graph)

    figure, panels = new_figure(
        1, 1 + bool(estimated), size=(4.6 * (1 + bool(estimated)), 4.4), squeeze=False
    )
    left, right = panels[0, 0], panels[0, -1]
    lines = _draw_network(left, graph, place, busy, 1.0)
    figure.colorbar(
        lines,
        ax=left,
        location="bottom",
        shrink=0.7,
        format=PercentFormatter(1),
        label="share of time busy",
    )
    left.set_title("the links' queues")
    caption = "Links that have a rate, by their busier direction."
    if estimated:
        lines = _draw_network(right, graph, place, estimated, max(estimated.values()) or 1.0)
        figure.colorbar(lines, ax=right, location="bottom", shrink=0.7, label="mean wait (ms)")
        right.set_title("the prober's estimate")
        caption = (
            f"Left: {caption[0].lower()}{caption[1:]} Right: each link of the tree that the prober "
            "found from its receivers' reports alone, drawn along the routers that it runs through."
        )
    return ReportFigure("busy-links", "Busy links", caption, figure)


def _estimated_waits(results: Results) -> dict[Hop, float]:
    """For the hops of the last period's true links that were found and fitted."""
    if "true_routes" not in results.tables:
        return {}
    last = results.true_routes["period"].max()
    routes, true, found = (
        table[table["period"] == last]
        for table in (results.true_routes, results.true_links, results.links)
    )
    means = true[["link", "receivers"]].merge(found[["receivers", "mean"]].dropna(), on="receivers")
    return {
        hop: mean
        for link, mean in means.sort_values("mean")[["link", "mean"]].itertuples(index=False)
        for hop in pairwise(routes.loc[routes["link"] == link, "router"].astype(str))
    }


def _draw_network(
    axes: Axes, graph: nx.Graph[str], place: Any, values: dict[Hop, float], most: float
) -> LineCollection:
    """The hops that have a value are drawn over the rest, and the last of them is named."""
    axes.add_collection(
        LineCollection([(place[a], place[b]) for a, b in graph.edges], colors="#CCCCCC", lw=0.7)
    )
    shown = {hop: value for hop, value in values.items() if graph.has_edge(*hop)}
    shades = np.array(list(shown.values()))
    segments = [(place[a], place[b]) for a, b in shown]
    lines = LineCollection(
        segments, array=shades, cmap=_HEAT, norm=Normalize(0, most), lw=1.5 + 4 * shades / most
    )
    axes.add_collection(lines)
    across, up = np.array(list(place.values())).T
    axes.scatter(across, up, color=GREY, s=10, zorder=3)
    for router in list(shown)[-1]:
        box = {"facecolor": "white", "alpha": 0.8, "pad": 0.5, "lw": 0}
        axes.annotate(
            router[:24],
            place[router],
            (0, 8),
            textcoords="offset points",
            ha="center",
            size=8,
            bbox=box,
        )
    axes.margins(0.08)
    axes.set_axis_off()
    return lines
