"""Watch lists, and the histories that reach each peer through them."""

from bisect import bisect_left, bisect_right
from collections import defaultdict
from itertools import pairwise

import numpy as np

from p2psim.core.arrays import Histories, Ints
from p2psim.core.draws import first_counter
from p2psim.core.errors import InputError
from p2psim.core.units import SECOND, nanoseconds
from p2psim.prediction.interface import EMPTY
from p2psim.simulation.clock import Alarm
from p2psim.simulation.learning.rounds import (
    Phase,
    Round,
    WatchLists,
    fill_watch_lists,
    settle_round,
    write_pinged,
)
from p2psim.simulation.overlay.start import uniform_samples
from p2psim.simulation.settings import PredictionSettings
from p2psim.simulation.traffic import new_traffic, traffic_metrics
from p2psim.simulation.world import Process, World

ANSWER_TIMEOUT = 10 * SECOND
MAX_WATCHED = 200_000_000
MAX_PINGS = 40_000_000_000  # a bit each


class Watching:
    """At each sample time, online peers fill their lists from their views and ask each one listed.

    A place keeps its peer, unless a protocol changes it. A copy of a history is stored as how far
    it reaches.
    """

    def __init__(self, world: World, settings: PredictionSettings, *, uniform: bool) -> None:
        peers = world.trace.peers
        self.length = settings.watch_length(peers)
        self.interval = nanoseconds(settings.interval)
        self.pings = settings.observe == "ping"
        pinged = -(-world.end // self.interval) if self.pings else 0
        if peers * self.length > MAX_WATCHED or peers * self.length * pinged > MAX_PINGS:
            raise InputError(
                f"prediction.neighbours: {peers:,} lists of {self.length:,} are past the limit of "
                f"{MAX_WATCHED:,} places, or of {MAX_PINGS:,} pings"
            )
        self.truth = world.trace.sample(settings.interval)
        """What each peer's own history will be. A peer may read only what it holds."""
        self._world = world
        self._is_ideal = settings.observe == "ideal"
        self._traffic = new_traffic()
        self._next_round = 0
        self._chosen: defaultdict[int, set[int]] = defaultdict(set)  # by protocols, for each peer
        self._watch = WatchLists(
            watched=np.full((peers, self.length), EMPTY, np.int32),
            filled=np.zeros(peers, np.int32),
            reach=np.zeros((peers, self.length), np.int32),
            since=np.zeros((peers, self.length), np.int32),
            listened=np.zeros((peers, pinged), np.bool_),
            answered=np.zeros((peers, pinged, -(-self.length // 8)), np.uint8),
        )
        if uniform:
            counter = first_counter(world.seed, "prediction", "lists")
            self._watch.watched[:] = uniform_samples(peers, self.length, counter)
            self._watch.filled[:] = self.length
        world.env.process(self._ask_in_rounds())

    def neighbours(self, peer: int) -> Ints:
        return self._watch.watched[peer, : self._watch.filled[peer]]

    def watch(self, peer: int, other: int) -> None:
        """Keep `other` on the list. If that is full, one that no protocol chose makes room."""
        listed, chosen, watch = self.neighbours(peer).tolist(), self._chosen[peer], self._watch
        if other == peer:
            return
        if other not in listed:
            if len(listed) == self.length:
                self.unwatch(peer, self._replaceable(peer, listed))
            place = watch.filled[peer]
            watch.watched[peer, place], watch.since[peer, place] = other, self._next_round
            watch.filled[peer] += 1
        chosen.add(other)

    def unwatch(self, peer: int, other: int) -> None:
        """The last on the list moves into the free place, with all that is known of it."""
        listed, watch = self.neighbours(peer).tolist(), self._watch
        if other not in listed:
            return
        place, last = listed.index(other), len(listed) - 1
        for array, blank in (watch.watched, EMPTY), (watch.reach, 0), (watch.since, 0):
            array[peer, place] = array[peer, last]
            array[peer, last] = blank
        answered = np.unpackbits(watch.answered[peer], axis=1, bitorder="little")
        answered[:, place] = answered[:, last]
        watch.answered[peer] = np.packbits(answered, axis=1, bitorder="little")
        watch.filled[peer] -= 1
        self._chosen[peer].discard(other)

    def reach(self, peer: int, own: int) -> Ints:
        """(1 + length,): how far a peer's histories now reach, starting with its `own`."""
        reach = np.empty(1 + self.length, np.int32)
        reach[0], reach[1:] = own, self._watch.reach[peer]
        if self._is_ideal:
            reach[1 : 1 + self._watch.filled[peer]] = own
        return reach

    def histories(self, peers: Ints, samples: int) -> tuple[Histories, Ints]:
        """A table, and (peers, 1 + length) rows of it: each peer's own, then its list's.

        The table has at least `samples` columns.
        """
        rows = np.column_stack([peers, self._watch.watched[peers]]).astype(np.int32)
        if not self.pings:
            return self.truth, rows
        table = np.empty((*rows.shape, samples), np.int8)
        table[:, 0] = self.truth[peers, :samples]
        for private, peer in zip(table, peers.tolist(), strict=True):
            write_pinged(private[1:], self._watch, peer)
        return table.reshape(rows.size, samples), np.arange(rows.size, dtype=np.int32).reshape(
            rows.shape
        )

    def _replaceable(self, peer: int, listed: list[int]) -> int:
        for other in reversed(listed):
            if other not in self._chosen[peer]:
                return other
        raise InputError(
            f"all {self.length:,} places on the watch list are taken by peer.watch. Free one with "
            "peer.unwatch, or raise prediction.neighbours"
        )

    def _ask_in_rounds(self) -> Process:
        world, watch = self._world, self._watch
        timeout = min(ANSWER_TIMEOUT, self.interval // 2)
        counter = first_counter(world.seed, "prediction", "messages")
        presence = np.empty(world.trace.peers, np.uint8)
        changes = sorted({epoch.start for epoch in world.network.epochs})
        for sample, start in enumerate(range(0, world.end - timeout, self.interval)):
            yield Alarm(world.env, start)
            self._next_round = sample + 1
            if len(short := np.flatnonzero(world.online & (watch.filled < self.length))):
                listed_by = np.full(world.trace.peers, EMPTY, np.int32)
                fill_watch_lists(watch, world.overlay.views(), short, sample, listed_by)
            if self._is_ideal:
                continue
            round_ = Round(sample, start, start + timeout, counter + 2 * sample * watch.reach.size)
            inside = changes[bisect_right(changes, start) : bisect_left(changes, round_.deadline)]
            phases = []
            for begin, end in pairwise([start, *inside, round_.deadline]):
                phases.append(Phase(begin, end, world.routes))
                yield Alarm(world.env, end)
            for phase in phases:
                settle_round(
                    watch, round_, phases[0], phase, world.trace.up, self._traffic, presence
                )

    def metrics(self) -> dict[str, float]:
        metrics = traffic_metrics("prediction", self._traffic)
        times_watched = np.bincount(self._watch.watched.ravel() + 1, minlength=len(self.truth) + 1)
        if times_watched[1:].any():
            uptime = (self.truth == 1).sum(1) / np.maximum((self.truth >= 0).sum(1), 1)
            watched = float(np.average(uptime, weights=times_watched[1:]))
            metrics["prediction.watched_availability"] = watched
            metrics["prediction.watched_bias"] = watched - float(uptime.mean())
        return metrics
