"""Each peer's life: a SimPy process that follows its trace, and tells the parts of the run."""

from collections.abc import Iterator, Sequence
from itertools import chain, pairwise

from p2psim.core.arrays import Ints
from p2psim.simulation.clock import BEFORE_PROTOCOLS, Alarm
from p2psim.simulation.part import Part
from p2psim.simulation.world import Process, World

_HAS_JOINED = -1  # in place of the start of a session that is under way


class Peers:
    """If no part follows the peers, as when all protocols are handlers, they need no processes."""

    def __init__(self, world: World, parts: Sequence[Part]) -> None:
        self._world = world
        self._parts = [part for part in parts if type(part).peer_joined is not Part.peer_joined]
        self._alarms: dict[int, list[int]] = {}  # when each part next wakes an online peer
        self._lives: list[Process] = []
        if self._parts:
            world.presence.leave_to_processes()
            edges, offsets = world.trace.up.edges.data, world.trace.up.offsets.tolist()
            for peer, (first, last) in enumerate(pairwise(offsets)):
                self._lives.append(self._start(peer, iter(edges[first:last])))

    def retrace(self, peers: Ints) -> None:
        """Have these follow the world's trace, which has changed for them from now on."""
        world, (offsets, edges) = self._world, self._world.trace.up
        for peer in peers.tolist() if self._lives else ():
            own = edges[offsets[peer] : offsets[peer + 1]]
            ahead = own[own > world.now].tolist()
            is_up = len(ahead) % 2
            self._lives[peer].close()
            if world.is_online[peer] and not is_up:
                self._leave(peer)
            elif is_up and not world.is_online[peer]:
                world.is_online[peer] = True
                self._alarms[peer] = [part.peer_joined(peer) for part in self._parts]
            self._lives[peer] = self._start(peer, chain([_HAS_JOINED] * is_up, ahead))

    def _start(self, peer: int, edges: Iterator[int]) -> Process:
        life = self._live(peer, edges)
        self._world.env.process(life)
        return life

    def _live(self, peer: int, edges: Iterator[int]) -> Process:
        world, parts = self._world, self._parts
        for start in edges:
            end = next(edges)
            if start > 0:  # the world begins with the others online
                yield Alarm(world.env, start, BEFORE_PROTOCOLS)
                world.is_online[peer] = True
            if start != _HAS_JOINED:
                self._alarms[peer] = [part.peer_joined(peer) for part in parts]

            alarms = self._alarms[peer]
            while (due := min(alarms)) < end:
                yield Alarm(world.env, due, BEFORE_PROTOCOLS)
                index = alarms.index(due)
                alarms[index] = parts[index].peer_woke(peer)

            if end == world.end:
                return
            yield Alarm(world.env, end, BEFORE_PROTOCOLS)
            self._leave(peer)

    def _leave(self, peer: int) -> None:
        self._world.is_online[peer] = False
        for part in self._parts:
            part.peer_left(peer)
