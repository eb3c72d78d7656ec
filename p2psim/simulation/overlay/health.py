"""The overlay's health: how the views of online peers link them to one another."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools, Ints
from p2psim.core.jit import inlined, kernel
from p2psim.core.progress import Progress
from p2psim.core.units import SECOND
from p2psim.simulation.clock import Alarm
from p2psim.simulation.overlay.views import Views
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.world import Process, World

_CLUSTERING_SAMPLE = 1000  # peers


class Snapshot(NamedTuple):
    """Shares are of online peers and their entries, and NaN if there are none.

    An entry is dead if its peer is offline, or if no route leads there.
    """

    time: float  # s
    in_degree_mean: float
    in_degree_std: float
    dead_links: float
    largest_component: float
    clustering: float


class Health(Part):
    """Of the graph that `views` gives, among its `members`, from `begin` ns to the end."""

    def __init__(
        self, world: World, views: Callable[[], Views], begin: int, members: Bools | bool = True
    ) -> None:
        self._world, self._views, self._members = world, views, members
        self.snapshots: list[Snapshot] = []
        self.in_degrees: Ints = np.zeros(0, np.int64)
        """Peers by in-degree, in the last snapshot that had any online."""
        world.env.process(self._observe(begin, world.overlay.snapshots))

    def finish(self, findings: Findings, progress: Progress) -> None:
        metrics, tables = self.conclude()
        findings.metrics |= {f"overlay.{name}": value for name, value in metrics.items()}
        findings.tables |= tables

    def conclude(self) -> tuple[dict[str, float], dict[str, pd.DataFrame]]:
        """Take the last snapshot. The metrics are means over the snapshots."""
        self._take_snapshot()
        table = pd.DataFrame(self.snapshots)
        degrees = {"in_degree": np.arange(len(self.in_degrees)), "peers": self.in_degrees}
        means = table.drop(columns="time").mean().dropna()
        metrics = {str(name): float(mean) for name, mean in means.items()}
        return metrics, {"overlay": table, "in_degree": pd.DataFrame(degrees)}

    def _observe(self, begin: int, snapshots: int) -> Process:
        for index in range(1, snapshots):
            yield Alarm(self._world.env, begin + (self._world.end - begin) * index // snapshots)
            self._take_snapshot()

    def _take_snapshot(self) -> None:
        views, online = self._views(), self._world.online & self._members
        time, present = self._world.now / SECOND, np.flatnonzero(online)
        if not len(present):
            self.snapshots.append(Snapshot(time, *[np.nan] * 5))
            return
        in_degree, component = _link_up(views, self._sides(online))
        in_degree, entries = in_degree[present], views.sizes[present].sum()
        self.in_degrees = np.bincount(in_degree)
        snapshot = Snapshot(
            time,
            in_degree_mean=in_degree.mean(),
            in_degree_std=in_degree.std(),
            dead_links=1 - in_degree.sum() / entries if entries else np.nan,
            largest_component=np.bincount(component[present]).max() / len(present),
            clustering=_clustering(views, online, present, _CLUSTERING_SAMPLE),
        )
        self.snapshots.append(snapshot)

    def _sides(self, online: Bools) -> Ints:
        """Equal for online peers that the network joins, and -1 for a peer that is offline."""
        routes = self._world.routes
        first_in_reach = (routes.paths["survival"] > 0).argmax(1).astype(np.int16)
        return np.where(online, first_in_reach[routes.access["router"][:-1]], -1)


@kernel
def _link_up(views: Views, side: Ints) -> tuple[Ints, Ints]:
    """Each peer's in-degree, and a label of its weakly connected component, by union-find."""
    in_degree, leader = (
        np.zeros(len(views.sizes), np.int32),
        np.arange(len(views.sizes), dtype=np.int32),
    )
    for peer in range(len(views.sizes)):
        for position in range(views.sizes[peer] if side[peer] >= 0 else 0):
            other = views.peers[peer, position]
            if side[other] == side[peer]:
                in_degree[other] += 1
                first, second = _find(leader, peer), _find(leader, other)
                leader[max(first, second)] = min(first, second)
    for peer in range(len(views.sizes)):
        leader[peer] = _find(leader, peer)
    return in_degree, leader


@inlined
def _find(leader: Ints, peer: int) -> int:
    while leader[peer] != peer:
        leader[peer] = leader[leader[peer]]
        peer = leader[peer]
    return peer


@kernel
def _clustering(views: Views, online: Bools, present: Ints, sample: int) -> float:
    """Of the links that could join two online peers in one view, the share that exist."""
    neighbour_of = np.full(len(views.sizes), -1, np.int32)
    links = possible = 0
    for index in range(0, len(present), max(len(present) // sample, 1)):
        peer, count = present[index], 0
        for position in range(views.sizes[peer]):
            other = views.peers[peer, position]
            if online[other]:
                neighbour_of[other] = peer
                count += 1
        possible += count * (count - 1)
        for position in range(views.sizes[peer]):
            other = views.peers[peer, position]
            for onward in range(views.sizes[other] if online[other] else 0):
                links += neighbour_of[views.peers[other, onward]] == peer
    return links / possible
