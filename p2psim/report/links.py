"""Figures of the links that a protocol names: their health, and a picture of their graph."""

from collections.abc import Iterator

import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.collections import LineCollection
from matplotlib.ticker import MaxNLocator
from scipy.sparse import coo_array
from scipy.sparse.csgraph import shortest_path

from p2psim.core.arrays import Floats, Ints
from p2psim.report.simulation import health_figure
from p2psim.report.style import ReportFigure, new_figure
from p2psim.store.results import Results

_MOST_DRAWN = 6000  # links
_MOST_ON_SPRINGS = 499  # peers: NetworkX is quick up to here
_PIVOTS = 50


def report_figures(results: Results) -> Iterator[ReportFigure]:
    tables = results.tables
    labels = tables["protocol_overlay"]["protocol"].unique() if "protocol_overlay" in tables else ()
    for label in labels:
        health, degrees, links = (
            _of(tables.get(f"protocol_{name}"), label) for name in ("overlay", "in_degree", "links")
        )
        if len(degrees) and health["largest_component"].notna().any():
            caption, figure = health_figure(results, health, degrees)
            yield ReportFigure(f"links-{label}", f"The health of {label}'s links", caption, figure)
        if len(links):
            yield _graph(label, links)


def _of(table: pd.DataFrame | None, label: str) -> pd.DataFrame:
    return pd.DataFrame() if table is None else table[table["protocol"] == label]


def _graph(label: str, links: pd.DataFrame) -> ReportFigure:
    peers, ends = np.unique(links[["source", "target"]].to_numpy(), return_inverse=True)
    ends = ends.reshape(-1, 2)
    pairs = np.unique(np.sort(ends, axis=1), axis=0)
    place, drawn = (
        layout(pairs, len(peers)),
        np.random.default_rng(0).permutation(pairs)[:_MOST_DRAWN],
    )
    figure, axes = new_figure(size=(5.8, 4.8))
    opacity = float(np.clip(12 / np.sqrt(len(drawn)), 0.12, 0.7))
    axes.add_collection(LineCollection(list(place[drawn]), colors="#666666", lw=0.5, alpha=opacity))
    in_degree, area = (
        np.bincount(ends[:, 1], minlength=len(peers)),
        np.clip(4000 / len(peers), 5, 60),
    )
    dots = axes.scatter(place[:, 0], place[:, 1], area, in_degree, linewidths=0, zorder=3)
    if np.ptp(in_degree):
        figure.colorbar(
            dots, ax=axes, label="in-degree", shrink=0.6, ticks=MaxNLocator(6, integer=True)
        )
    axes.set_aspect("equal", adjustable="datalim")
    axes.set_axis_off()
    caption = (
        f"The {len(peers):,} online peers that have links at the end, and the {len(pairs):,} pairs "
        "of them that are linked either way. Peers lie close if they are few links apart."
    )
    caption += f" A random {len(drawn):,} of the pairs are drawn." * (len(drawn) < len(pairs))
    return ReportFigure(f"graph-{label}", f"The graph of {label}'s links", caption, figure)


def layout(pairs: Ints, peers: int) -> Floats:
    """(peers, 2): places by pivot MDS (Brandes and Pich), which springs refine in a small graph."""
    random = np.random.default_rng(0)
    graph = coo_array((np.ones(len(pairs)), tuple(pairs.T)), (peers, peers)).tocsr()
    pivots = random.permutation(peers)[:_PIVOTS]
    hops = shortest_path(graph, "D", directed=False, unweighted=True, indices=pivots).T
    squares = np.minimum(hops, 1.5 * hops[np.isfinite(hops)].max()) ** 2  # parts lie apart
    squares -= squares.mean(axis=0)
    vectors, lengths, _ = np.linalg.svd(
        squares - squares.mean(axis=1)[:, None], full_matrices=False
    )
    place = np.zeros((peers, 2)) + vectors[:, :2] * np.sqrt(lengths[:2])
    # Peers at equal distances from all pivots would hide one another.
    place = place / (np.abs(place).max() or 1) + random.normal(0, 0.008, place.shape)
    if peers > _MOST_ON_SPRINGS:
        return np.asarray(place)
    refined = nx.spring_layout(nx.Graph(pairs.tolist()), pos=dict(enumerate(place)), seed=0)
    return np.array([refined[peer] for peer in range(peers)])
