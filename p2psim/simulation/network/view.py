"""The network as a summary sees it, after the run."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from p2psim.core.errors import InputError
from p2psim.core.units import SECOND, nanoseconds

if TYPE_CHECKING:
    from p2psim.simulation.network.links import Network


class NetworkView:
    """The routes of one moment, to read. Peers go by their numbers, and times are seconds.

    Where a latency stands in place of routers, the regions count as routers, each linked to all.
    """

    def __init__(self, network: Network, now: int) -> None:
        self._network = network
        begun = bisect_right(network.epochs, now, key=lambda epoch: epoch.start)
        self._routes = network.routes(network.epochs[max(begun - 1, 0)])

    def at(self, time: float) -> NetworkView:
        """The network as it was `time` seconds into the run."""
        return NetworkView(self._network, nanoseconds(time))

    def path(self, sender: int, receiver: int) -> list[str]:
        """The routers that a message passes, in order. Empty if failed links leave no route."""
        return [self._network.routers[router] for router in self._path(sender, receiver)]

    def delay(self, sender: int, receiver: int) -> float:
        """The one-way propagation delay, without queueing or jitter. Infinite with no route."""
        if not (path := self._path(sender, receiver)):
            return np.inf
        access = self._routes.access["propagation"][[sender, receiver]].sum(dtype=float)
        return float(access + self._routes.paths[path[-1], path[0]]["propagation"]) / SECOND

    def stretch(self, links: Iterable[tuple[int, int]], source: int) -> dict[int, float]:
        """For each peer that the overlay's `links` join to `source`: the least delay along them,
        over the direct delay (Chu, Rao and Zhang's relative delay penalty). Links work both ways.
        """
        import networkx as nx

        overlay: nx.DiGraph[int] = nx.DiGraph()
        overlay.add_node(self._peer(source))
        for one, other in links:
            for hop in ((one, other), (other, one)):
                if (delay := self.delay(*hop)) < np.inf:
                    overlay.add_edge(*hop, weight=delay)
        stretches = {}
        for peer, delay in nx.single_source_dijkstra_path_length(overlay, source).items():
            if peer != source:
                direct = self.delay(source, peer)
                stretches[int(peer)] = delay / direct if direct else np.inf if delay else 1.0
        return stretches

    def link_stress(self, links: Iterable[tuple[int, int]]) -> dict[tuple[str, str], int]:
        """For each link between routers that the overlay's `links` cross: how many of them do.

        A link goes by its routers' names, in sorted order.
        """
        hops = (hop for one, other in links for hop in pairwise(self.path(one, other)))
        return dict(Counter((min(hop), max(hop)) for hop in hops))

    def _path(self, sender: int, receiver: int) -> list[int]:
        start, end = (int(self._network.router_of[self._peer(p)]) for p in (sender, receiver))
        onward, path = self._routes.paths[end]["router"], [start]
        while path[-1] != end:
            if onward[path[-1]] == path[-1]:
                return []
            path.append(int(onward[path[-1]]))
        return path

    def _peer(self, peer: int) -> int:
        peers = self._network.prober
        if not (isinstance(peer, int | np.integer) and 0 <= peer < peers):
            raise InputError(f"there is no peer {peer!r}. Peers are numbered 0 to {peers - 1}")
        return peer
