"""The shortest paths between routers, kept up to date as links change.

SciPy finds the distances, and a kernel reads the paths off them. Of two paths that are equally
short, it takes the one without the highest-numbered link that they do not share. That rule does not
look at direction, so a path is the same both ways, and the paths from one router form a tree.
"""

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from p2psim.core.arrays import Floats, Ints
from p2psim.core.jit import inlined, no_alloc_kernel
from p2psim.simulation.network.epochs import Epoch
from p2psim.simulation.network.routes import LEG

_ROWS_AT_ONCE = 256
# Up to these many routers, Floyd-Warshall takes less time than importing SciPy does:
_FEW_ROUTERS_ONCE = 300
_FEW_ROUTERS_AT_EVERY_EVENT = 100


class _Links(NamedTuple):
    """The links between routers in one epoch. Router r's are at offsets[r]:offsets[r + 1]."""

    offsets: Ints  # (routers + 1,)
    neighbour: Ints  # (2 * links,)
    link: Ints  # (2 * links,): the number by which the rest are indexed
    length: Floats  # whole numbers, so that sums are exact; inf on a failed link
    propagation: Floats
    queueing: Floats
    survival: Floats


_NODE = np.dtype(
    [
        ("row", np.int64),  # the row of the table for which the other fields hold
        ("parent", np.int64),
        ("link", np.int64),
        ("propagation", np.float64),
        ("survival", np.float64),
    ]
)
"""A router in the tree of paths to one end."""


class ShortestPaths:
    def __init__(self, routers: int, ends: list[tuple[int, int]], propagation: Floats) -> None:
        self._routers = np.arange(routers)
        self._ends = np.array(ends, np.int64).reshape(-1, 2)
        self._propagation = propagation = propagation[: len(ends)]
        tick = max(1.0, float(propagation.sum()) / 2**52)  # ns
        # The extra tick prefers fewer hops among paths of no length.
        self._lengths = np.round(propagation / tick) + 1
        order = np.argsort(self._ends.ravel(), kind="stable")
        self._owner = self._ends.ravel()[order]
        offsets = np.searchsorted(self._owner, np.arange(routers + 1))
        self._adjacency = (offsets, self._ends[:, ::-1].ravel()[order], order // 2)

        self._epoch: Epoch | None = None  # the one that the two tables are of
        self._distances: Floats = np.zeros((0, 0))
        self._paths: NDArray[Any] = np.zeros((0, 0), LEG)

    def table(self, epoch: Epoch) -> NDArray[Any]:
        """`Routes.paths`. It is cheap for epochs in their order, and never changed afterwards."""
        before = self._epoch
        if before is None or epoch.number not in (before.number, before.number + 1):
            links = self._links(epoch)
            self._distances = self._all_distances(links)
            self._paths = np.zeros(self._distances.shape, LEG)
            _fill(self._paths, self._distances, self._routers, self._routers, links)
        elif epoch.link is not None and _state(epoch, epoch.link) != _state(before, epoch.link):
            rerouted = epoch.failed[epoch.link] != before.failed[epoch.link]
            self._update(epoch.link, self._links(epoch), rerouted)
        self._epoch = epoch
        return self._paths

    def parents(self, epoch: Epoch, root: int) -> dict[int, int]:
        """For each other router that `root` reaches, the next one on the way to `root`."""
        links = self._links(epoch)
        if self._epoch is not None and self._epoch.number == epoch.number:
            distances = self._distances[[root]]
        else:
            distances = self._distances_from(np.array([root]), links)
        legs = np.zeros(distances.shape, LEG)
        _fill(legs, distances, np.array([0]), self._routers, links)
        reached = np.flatnonzero(np.isfinite(distances[0]) & (self._routers != root))
        return dict(zip(reached.tolist(), legs["router"][0, reached].tolist(), strict=True))

    def _update(self, link: int, links: _Links, rerouted: bool) -> None:
        """Only a path from one side of the link to the other can cross it, before or after.

        A side is the routers for which the link is a shortest way to its far end.
        """
        one, other = self._distances[self._ends[link]]
        sides = (
            np.flatnonzero(np.isfinite(near) & (near + self._lengths[link] <= far))
            for near, far in ((one, other), (other, one))
        )
        smaller, larger = sorted(sides, key=len)
        if not len(smaller):
            return
        if rerouted:
            distances = self._distances_from(smaller, links)
            self._distances[smaller], self._distances[:, smaller] = distances, distances.T
        self._paths = self._paths.view(np.uint8).copy().view(LEG)  # bytes are copied faster
        _fill(self._paths, self._distances, smaller, larger, links)
        _fill(self._paths, self._distances, larger, smaller, links)

    def _links(self, epoch: Epoch) -> _Links:
        count = len(self._ends)
        lengths = np.where(epoch.failed.first(count), np.inf, self._lengths)
        figures = (self._propagation, epoch.queueing.first(count), 1 - epoch.loss.first(count))
        return _Links(*self._adjacency, lengths, *figures)

    def _all_distances(self, links: _Links) -> Floats:
        """(routers, routers). A router whose neighbours are all searched from needs no search."""
        size = len(self._routers)
        if size <= _FEW_ROUTERS_ONCE:
            return self._floyd_warshall(links)
        slots = [slice(*bounds) for bounds in pairwise(links.offsets)]
        is_spared = np.zeros(size, bool)
        for router in np.argsort(np.diff(links.offsets)):
            is_spared[router] = not is_spared[links.neighbour[slots[router]]].any()
        distances = np.empty((size, size))
        distances[~is_spared] = self._distances_from(self._routers[~is_spared], links)
        for router in self._routers[is_spared]:
            first_hops = links.length[links.link[slots[router]], None]
            distances[router] = (first_hops + distances[links.neighbour[slots[router]]]).min(axis=0)
        np.fill_diagonal(distances, 0)
        return distances

    def _distances_from(self, origins: Ints, links: _Links) -> Floats:
        """(origins, routers), and inf where there is no path."""
        size = len(self._routers)
        if size <= _FEW_ROUTERS_AT_EVERY_EVENT:
            return self._floyd_warshall(links)[origins]
        from scipy.sparse import csgraph, csr_array

        indices = (links.neighbour.astype(np.int32), links.offsets.astype(np.int32))
        graph: Any = csr_array((links.length[links.link], *indices), shape=(size, size))
        return np.asarray(csgraph.dijkstra(graph, indices=origins))

    def _floyd_warshall(self, links: _Links) -> Floats:
        distances = np.full((len(self._routers),) * 2, np.inf)
        distances[self._owner, links.neighbour] = links.length[links.link]
        np.fill_diagonal(distances, 0)
        for via in self._routers:
            np.minimum(distances, distances[:, via, None] + distances[via], out=distances)
        return distances


def _state(epoch: Epoch, link: int) -> tuple[float, float, bool]:
    return epoch.queueing[link], epoch.loss[link], epoch.failed[link]


def _fill(paths: NDArray[Any], distances: Floats, rows: Ints, starts: Ints, links: _Links) -> None:
    """Write the legs from each of `starts` to the router at distance 0 in each of `rows`."""
    tree, stack = np.full(paths.shape[1], -1, _NODE), np.zeros(paths.shape[1], np.int64)
    for first in range(0, len(rows), _ROWS_AT_ONCE):
        _fill_rows(
            paths, distances, rows[first : first + _ROWS_AT_ONCE], starts, links, tree, stack
        )


@no_alloc_kernel
def _fill_rows(
    paths: Any, distances: Floats, rows: Ints, starts: Ints, links: _Links, tree: Any, stack: Ints
) -> None:
    for row in rows:
        legs, distance = paths[row], distances[row]
        for start in starts:
            stack[0], depth = start, int(tree[start]["row"] != row)
            while depth:
                router = stack[depth - 1]
                needed = _join_tree(router, row, distance, links, tree)
                if needed >= 0:
                    stack[depth] = needed
                depth += 1 if needed >= 0 else -1
            node, leg = tree[start], legs[start]
            leg["propagation"], leg["survival"] = node["propagation"], node["survival"]
            leg["queueing"] = links.queueing[node["link"]] if node["link"] >= 0 else 0.0
            leg["router"] = node["parent"]


@inlined
def _join_tree(router: int, row: int, distance: Floats, links: _Links, tree: Any) -> int:
    """Give the router its parent and return -1, or return a neighbour that must join first."""
    parent, link = router, -1
    if distance[router] < np.inf:
        for slot in range(links.offsets[router], links.offsets[router + 1]):
            neighbour, candidate = links.neighbour[slot], links.link[slot]
            if distance[neighbour] + links.length[candidate] == distance[router]:
                if tree[neighbour]["row"] != row:
                    return int(neighbour)
                if link < 0 or _wins_tie(neighbour, candidate, parent, link, distance, tree):
                    parent, link = neighbour, candidate
    node = tree[router]
    node["row"], node["parent"], node["link"] = row, parent, link
    if link < 0:  # the root, or a router with no path to it
        node["propagation"], node["survival"] = 0.0, 1.0 if distance[router] == 0 else 0.0
    else:
        node["propagation"] = links.propagation[link] + tree[parent]["propagation"]
        node["survival"] = links.survival[link] * tree[parent]["survival"]
    return -1


@inlined
def _wins_tie(
    one: int, highest: int, other: int, other_highest: int, distance: Floats, tree: Any
) -> bool:
    """Follow two ways to the root until they meet, and compare their highest link numbers."""
    while one != other:
        if distance[one] > distance[other]:
            one, highest = tree[one]["parent"], max(highest, tree[one]["link"])
        else:
            other, other_highest = tree[other]["parent"], max(other_highest, tree[other]["link"])
    return highest < other_highest
