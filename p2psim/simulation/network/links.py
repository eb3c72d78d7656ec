"""The network of a run: its routers or regions, its links, and its routes as they change."""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from p2psim.core.arrays import Floats, Ints
from p2psim.core.errors import InputError, suggestion
from p2psim.core.shares import deal
from p2psim.core.streams import stream
from p2psim.core.units import SECOND, nanoseconds
from p2psim.simulation.network.epochs import Epoch as Epoch
from p2psim.simulation.network.epochs import epochs_of
from p2psim.simulation.network.laws import DelayLaw
from p2psim.simulation.network.link_rates import stated_rate
from p2psim.simulation.network.regions import build_regions
from p2psim.simulation.network.routes import LEG, Routes
from p2psim.simulation.network.settings import NetworkSettings
from p2psim.simulation.network.shortest_paths import ShortestPaths
from p2psim.simulation.network.topology import build_topology
from p2psim.simulation.network.view import NetworkView

MILLISECOND = SECOND // 1000


class Network:
    """Links are numbered: first those between routers, then each host's access link.

    The hosts are the peers and then the prober, which is there whether or not it probes. With a
    `latency`, each region is a router. No links lie between those: each path is one direct leg.
    """

    routers: list[str]
    router_of: Ints  # by host
    propagation: Floats  # by link, in ns
    epochs: list[Epoch]
    notes: list[str]  # what the run should tell the user

    def __init__(self, settings: NetworkSettings, peers: int, seed: int) -> None:
        self._settings = settings
        self.events = settings.events
        self.prober = peers
        self.law = DelayLaw(settings.delay)
        self._quantiles = self.law.table()
        self.regions = ["all"]
        self.region_of: Ints = np.zeros(peers, np.int64)  # by peer, an index into `regions`
        self.ends: list[tuple[int, int]] = []  # the routers of each link between two
        self.leaves = 0
        self._latency: Floats = np.zeros(0)
        self._direct_legs: NDArray[Any] | None = None
        if settings.latency is None:
            self._lay_out_routers(settings, peers, seed)
        else:
            self._lay_out_regions(settings, peers, seed)

    def access_link(self, host: int) -> int:
        return len(self.ends) + host

    def link_between(self, one: int, other: int) -> int:
        return self._links_of[one][other]

    def routes(self, epoch: Epoch) -> Routes:
        """Its arrays may be shared with other epochs' routes, and must not be changed."""
        paths = self._shortest.table(epoch) if self._direct_legs is None else self._direct_legs
        return Routes(self._access, paths, self._quantiles, self._latency)

    def multicast_trees(self) -> Iterator[dict[int, tuple[int, int]]]:
        """For each epoch, each router's parent and the link to it, seen from the prober.

        A router that is cut off keeps its last route, which crosses a failed link.
        """
        tree: dict[int, tuple[int, int]] = {}
        for epoch in self.epochs:
            link, before = epoch.link, self.epochs[epoch.number - 1]
            if link is None or epoch.failed[link] != before.failed[link]:
                parents = self._shortest.parents(epoch, int(self.router_of[-1]))
                tree = tree | {r: (up, self.link_between(r, up)) for r, up in parents.items()}
            yield tree

    def view(self, now: int) -> NetworkView:
        """What users may see of the network, as it is at `now` ns."""
        return NetworkView(self, now)

    @cached_property
    def stated_rates(self) -> Floats:
        """Bits a second for each link between routers, or NaN where the topology gives none.

        They are read only here, so that a malformed one stops no run that does without them.
        """
        rates = np.full(len(self.ends), np.nan)
        for link, (one, other) in enumerate(self._graph.edges):
            ways = self._graph.edges[one, other]["listed"]
            try:
                stated = [stated_rate(way, self._graph.graph) for way in ways]
            except InputError as error:
                place = f"{self._settings.topology}: the link {one} - {other}"
                raise InputError(f"{place} has {error}") from None
            if not np.isnan(stated).all():
                rates[link] = np.nanmean(stated)
        return rates

    def _lay_out_routers(self, settings: NetworkSettings, peers: int, seed: int) -> None:
        topology = build_topology(settings, seed)
        self._graph = graph = topology.graph
        self.notes, self.routers, self.leaves = topology.notes, list(graph), len(topology.leaves)
        number = {router: index for index, router in enumerate(self.routers)}
        self.ends = [(number[first], number[second]) for first, second in graph.edges]

        if topology.leaves:
            seats = np.resize([number[leaf.router] for leaf in topology.leaves], peers)
        else:
            seats = stream(seed, "network", "seats").integers(len(self.routers), size=peers)
        self.router_of = np.append(seats, number[topology.source])

        def stated(figure: str) -> Floats:
            between_routers = list(nx.get_edge_attributes(graph, figure).values())
            access = np.array(list(nx.get_node_attributes(graph, figure).values()))
            return np.append(between_routers, access[self.router_of])

        given, given_loss = stated("delay"), stated("loss")
        if topology.leaves:
            given[len(self.ends) : -1] = np.resize([leaf.delay for leaf in topology.leaves], peers)

        def drawn(name: str, bounds: tuple[float, float]) -> Floats:
            return stream(seed, "network", name).uniform(*bounds, size=len(given))

        propagation = drawn("propagation", settings.propagation) * SECOND
        self.propagation = np.where(np.isnan(given), propagation, given * MILLISECOND)
        queueing = drawn("queueing", settings.delay.mean) * SECOND
        loss = given_loss + drawn("loss", settings.loss) * (1 - given_loss)
        events = [(event, self.find_link(event.link, "network.events")) for event in self.events]
        self.epochs = epochs_of(queueing, loss, events)

    def _lay_out_regions(self, settings: NetworkSettings, peers: int, seed: int) -> None:
        regions = build_regions(settings)
        self._graph = nx.Graph()
        self.notes, self.routers, self.regions = regions.notes, regions.names, regions.names
        self.region_of = deal(regions.weights, peers, stream(seed, "network", "regions"))
        self.router_of = np.append(self.region_of, 0)
        self.propagation = np.zeros(peers + 1)
        # Jitter is queueing on the two access links, which messages within a region cross too.
        queueing = np.full(peers + 1, settings.jitter * SECOND / 2)
        self.epochs = epochs_of(queueing, np.zeros(peers + 1), [])

        survival = 1 - settings.loss[0]
        self._direct_legs = legs = np.zeros(regions.delays.shape, LEG)
        legs["propagation"] = regions.delays.T * MILLISECOND
        legs["survival"] = survival
        legs["router"] = np.arange(len(legs))[:, None]
        if isinstance(settings.latency, tuple) and not settings.jitter:
            self._latency = np.array([*map(nanoseconds, settings.latency), survival], float)

    def find_link(self, names: tuple[str, str], key: str) -> int:
        """The link between two routers that the setting `key` names."""
        for name in names:
            if name not in self._graph:
                raise InputError(f"{key}: no router is '{name}'. {suggestion(name, self.routers)}")
        first, second = map(self.routers.index, names)
        if second not in self._links_of[first]:
            raise InputError(
                f"{key}: no link joins {names[0]} and {names[1]}. {names[0]} is linked "
                f"to: {', '.join(self.routers[router] for router in self._links_of[first])}"
            )
        return self.link_between(first, second)

    @cached_property
    def _links_of(self) -> list[dict[int, int]]:
        """For each router, the link to each of its neighbours."""
        links: list[dict[int, int]] = [{} for _ in self.routers]
        for link, (one, other) in enumerate(self.ends):
            links[one][other] = links[other][one] = link
        return links

    @cached_property
    def _shortest(self) -> ShortestPaths:
        return ShortestPaths(len(self.routers), self.ends, self.propagation)

    @cached_property
    def _access(self) -> NDArray[Any]:
        """No event touches an access link."""
        access, hosts = np.zeros(len(self.router_of), LEG), slice(len(self.ends), None)
        access["propagation"] = self.propagation[hosts]
        access["queueing"] = self.epochs[0].queueing[hosts]
        access["survival"] = 1 - self.epochs[0].loss[hosts]
        access["router"] = self.router_of
        return access
