"""A run's network of routers, with the probes' hidden tree on it."""

from collections import defaultdict
from itertools import pairwise

import networkx as nx
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from p2psim.report.style import BLACK, BLUE, GREY, ORANGE, VERMILION, new_figure
from p2psim.report.tomography.link_table import LinkTable, short_name

MOST_ROUTERS = 150  # of a larger network only the tree is drawn, as the rest would hide it
MOST_NAMED = 60  # routers on the tree
MOST_RECEIVERS = 3  # named at one router


def network_figure(network: pd.DataFrame, routes: pd.DataFrame, tree: LinkTable) -> Figure:
    """From the tables `network` and `true_routes`, for the true `tree` of one period."""
    by_link = {link: list(map(str, own["router"])) for link, own in routes.groupby("link")}
    used = nx.Graph(hop for route in by_link.values() for hop in pairwise(route))
    used.add_nodes_from(route[0] for route in by_link.values())
    graph: nx.Graph[str] = nx.Graph(
        network[["router", "other_router"]].astype(str).to_numpy().tolist()
    )
    graph = graph if len(graph) <= MOST_ROUTERS else used
    place = nx.kamada_kawai_layout(graph)

    figure, axes = new_figure(size=(6.4, 5.0))
    missed = [link for link in by_link if not tree.rows[int(str(link))].get("found", True)]
    for edges, colour, width, label in (
        (graph.edges, "#CCCCCC", 0.7, None),
        (used.edges, BLUE, 2.0, "route, recovered"),
        ([hop for link in missed for hop in pairwise(by_link[link])], ORANGE, 2.4, "route, missed"),
    ):
        if segments := [(place[one], place[other]) for one, other in edges]:
            axes.add_collection(LineCollection(segments, colors=colour, lw=width, label=label))
    forks = [route[-1] for link, route in by_link.items() if tree.children[int(str(link))]]
    for routers, label, look in (
        (list(graph), None, {"color": GREY, "s": 8}),
        (forks, "fork", {"color": BLUE, "s": 45}),
        (by_link[tree.root][:1], "source", {"color": VERMILION, "s": 70, "marker": "s"}),
    ):
        axes.scatter(*zip(*map(place.get, routers), strict=True), label=label, zorder=3, **look)

    seated = defaultdict(list)
    for link, below in tree.children.items():
        if not below:
            seated[by_link[link][-1]].append(short_name(tree.leaves[link][0]))
    for router in used if len(used) <= MOST_NAMED else ():
        names = seated[router]
        listed = ", ".join(names) if len(names) <= MOST_RECEIVERS else f"{len(names)} receivers"
        for text, rise, colour in (short_name(router), 9, BLACK), (listed, -10, VERMILION):
            axes.annotate(
                text,
                place[router],
                (0, rise),
                textcoords="offset points",
                size=8,
                color=colour,
                ha="center",
                bbox={"facecolor": "white", "alpha": 0.8, "pad": 0.5, "lw": 0},
                va="center",
            )
    axes.plot([], [], " ", label="receivers")
    legend = figure.legend(loc="outside lower center", ncols=5, fontsize=9, columnspacing=1)
    legend.get_texts()[-1].set_color(VERMILION)
    axes.set_axis_off()
    return figure
