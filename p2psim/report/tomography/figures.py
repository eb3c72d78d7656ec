"""The figures of tomography: trees, links, the search, and changes in time."""

from collections.abc import Iterator

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from p2psim.report.style import BLUE, GREY, ReportFigure, new_figure
from p2psim.report.tomography.link_table import LinkTable
from p2psim.report.tomography.links import MOST_DENSITIES, density_figure, ranking_figure
from p2psim.report.tomography.network import network_figure
from p2psim.report.tomography.timeline import timeline_figure
from p2psim.report.tomography.trees import tree_figure
from p2psim.store.results import Results

MOST_TREES = 6  # periods drawn, the longest first; the tables hold them all
_IN_A_TREE = ("links", "true_links", "link_changes", "true_routes")
_BY_PERIOD = ("links", "true_links", "link_delays", "fitness", "true_routes")


def report_figures(results: Results) -> Iterator[ReportFigure]:
    if "links" not in results.tables:
        return
    yield from _trees(results)
    last = results.periods["period"].max()
    tables = {
        name: t[t["period"] == last] for name, t in results.tables.items() if name in _BY_PERIOD
    }
    links = tables["links"]
    order = LinkTable(tables["true_links"]).order if "true_links" in tables else None
    tree = LinkTable(links, order)
    unit = links["unit"].iloc[0] if "unit" in links else "input unit"
    which = f" This is period {last}, the last." * int(last > 1)
    if "true_routes" in tables and len(network := results.tables.get("network", pd.DataFrame())):
        yield ReportFigure(
            "network",
            "The network and the hidden tree",
            "The routes of the probes, from the source's router to the receivers. Only routers at "
            "which they fork can show in a tree. A route is recovered if the estimate has its "
            f"link.{which}",
            network_figure(network, tables["true_routes"], LinkTable(tables["true_links"])),
        )
    yield ReportFigure(
        "timeline",
        "Delays and changes over time",
        "Each receiver's median delay above its own least; white where it was not listening, and "
        "grey where it lost every probe. Above "
        "are the periods with one tree, and the links whose delay changed within a period.",
        timeline_figure(results, tree, unit),
    )
    if ranking := ranking_figure(links, tree, unit):
        yield ReportFigure(
            "link-ranking",
            "Links by variable delay and loss",
            "A link is named by the receivers below it. Delay counts from the link's own least, "
            "as constant delays cannot be split among links. A link with rare long delays can "
            f"rank above one with a higher mean.{which}",
            ranking,
        )
    if len(fitted := links.dropna(subset="mean")):
        shown = f", for {MOST_DENSITIES} links from the most variable to the least"
        shown *= len(fitted) > MOST_DENSITIES
        yield ReportFigure(
            "link-delays",
            "Link delay densities",
            f"Variable delay of the probes that arrive{shown}.{which}",
            density_figure(tables["link_delays"], fitted, tree, unit),
        )
    if len(fitness := tables.get("fitness", pd.DataFrame())) > 1:
        caption = f"The fitness of the trees in each generation of the genetic search.{which}"
        yield ReportFigure("fitness", "Fitness by generation", caption, _fitness(fitness))


def _trees(results: Results) -> Iterator[ReportFigure]:
    periods, truth = results.periods, "True" if results.kind == "run" else "Given"
    longest = (periods["stop"] - periods["start"]).nlargest(MOST_TREES).index
    for period in periods.loc[sorted(longest)].to_dict("records"):
        number = period["period"]
        links, true_links, changes, routes = (
            None if table is None else table[table["period"] == number]
            for table in map(results.tables.get, _IN_A_TREE)
        )
        assert links is not None
        if changes is not None:
            links = links.assign(changed=links["link"].isin(changes["link"]))
        if true_links is not None and routes is not None:
            lower_ends = routes.groupby("link")["router"].last()
            true_links = true_links.assign(router=true_links["link"].map(lower_ends))
        name, title = "tree", "The tree" if true_links is None else f"{truth} and estimated tree"
        caption = "A number is a branch's support, from 0 to 1. " * bool(
            links["support"].notna().any()
        )
        if true_links is not None:
            missed, false = (~true_links["found"]).sum(), (~links["correct"]).sum()
            caption += (
                f"Branches missed: {missed}. Branches added: {false}. "
                if missed + false
                else "The trees are the same. "
            )
        caption += "A name beside a fork is its router's. " * (routes is not None)
        caption += f"Rows {period['start']:,} to {period['stop'] - 1:,} of the probes."
        if len(periods) > 1:
            name, title = f"{name}-{number}", f"{title}, period {number}"
        yield ReportFigure(name, title, caption, tree_figure(links, true_links, truth))


def _fitness(fitness: pd.DataFrame) -> Figure:
    figure, axes = new_figure(size=(5.2, 3.0))
    marker = "o" if len(fitness) <= 30 else None
    axes.plot(
        fitness["generation"], fitness["best"], color=BLUE, marker=marker, label="best so far"
    )
    axes.plot(fitness["generation"], fitness["mean"], color=GREY, marker=marker, label="mean")
    axes.set(xlabel="generation", ylabel="fitness")
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.ticklabel_format(axis="y", useOffset=False)
    axes.legend()
    return figure
