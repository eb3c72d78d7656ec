"""Probes on their way through the queues that all other messages use.

One copy of a probe crosses each link of the tree, so the receivers behind a queue share its wait.
"""

from bisect import bisect_right
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats, Ints
from p2psim.simulation.clock import Alarm
from p2psim.simulation.engine.relay import enter_port_now
from p2psim.simulation.network.ports import DOWNLINK, FULL, NO_PORT, UPLINK
from p2psim.simulation.world import World

PROBE_BYTES = 12  # a number and a timestamp


class _Stop(NamedTuple):
    """A port that a probe reaches `after` ns from leaving the one before, and the ports next."""

    link: int
    port: int
    after: int
    onward: list[_Stop]


class QueuedProbes:
    def __init__(self, world: World, receivers: Ints, probes: int) -> None:
        self._world = world
        self.waits: dict[int, Floats] = defaultdict(lambda: np.full(probes, np.nan))
        """By link: the ns that its queue added to each probe; inf if dropped, NaN if none came."""
        self._starts = [epoch.start for epoch in world.network.epochs]
        self._stops = [self._ports_of(tree, receivers) for tree in world.network.multicast_trees()]

    def send(self, probe: int) -> None:
        self._move_on(
            probe, self._stops[bisect_right(self._starts, self._world.now) - 1], self._world.now, 0
        )

    def _move_on(self, probe: int, stops: list[_Stop], head: int, length: int) -> None:
        """`length` is how far the probe's tail is behind its head, in ns."""
        for stop in stops:
            alarm = Alarm(self._world.env, head + stop.after)
            alarm.callbacks.append(lambda _, stop=stop: self._enter(probe, stop, length))  # type: ignore[misc]

    def _enter(self, probe: int, stop: _Stop, length: int) -> None:
        engine, now = self._world.engine, self._world.now
        engine.catch_up()
        start, duration = enter_port_now(engine.address, stop.port, now, PROBE_BYTES)
        if start == FULL:
            self.waits[stop.link][probe] = np.inf
            return
        tail = max(start + duration, now + length)
        self.waits[stop.link][probe] = tail - (now + length)
        self._move_on(probe, stop.onward, start, tail - start)

    def _ports_of(self, tree: dict[int, tuple[int, int]], receivers: Ints) -> list[_Stop]:
        """The first ports of the multicast tree."""
        network, queues = self._world.network, self._world.queues
        first: list[_Stop] = []
        known: dict[int, _Stop] = {}
        for peer in receivers.tolist():
            path = [(network.access_link(peer), self._host_port(peer, DOWNLINK))]
            router = int(network.router_of[peer])
            while router in tree:
                parent, link = tree[router]
                path.append(
                    (link, queues.link_ports[parent, router] if queues.link_ports.size else NO_PORT)
                )
                router = parent
            path.append(
                (network.access_link(network.prober), self._host_port(network.prober, UPLINK))
            )

            stops, covered = first, 0.0
            for link, port in reversed(path):
                is_downlink = link == path[0][0]  # its queue is at the link's far end
                covered += network.propagation[link] * is_downlink
                if port != NO_PORT:
                    if link not in known:
                        known[link] = _Stop(link, int(port), int(covered), [])
                        stops.append(known[link])
                    stops, covered = known[link].onward, 0.0
                covered += network.propagation[link]
        return first

    def _host_port(self, host: int, direction: int) -> int:
        return 2 * host + direction if self._world.queues.has_host_ports else NO_PORT
