"""Messages between SimPy processes, across the same network as the gossip."""

from collections.abc import Callable
from typing import Any

import numpy as np
from simpy import Event, Timeout

from p2psim.core.arrays import Bools
from p2psim.core.draws import first_counter
from p2psim.simulation.engine.relay import Relay
from p2psim.simulation.network.routes import LOST, transit_of
from p2psim.simulation.traffic import (
    DELIVERED,
    NOT_RUNNING,
    OFFLINE,
    ON_LINK,
    count_end,
    count_sent,
    new_traffic,
    traffic_metrics,
)
from p2psim.simulation.world import World


class Channel:
    """One protocol's messages. `deliver(receiver, content)` is called with each that arrives.

    A user's protocol gives its `members`. Only such a channel has a warm-up and a message log.
    """

    def __init__(
        self,
        world: World,
        name: str,
        deliver: Callable[[int, Any], None],
        members: Bools | None = None,
    ) -> None:
        self._world, self._name, self._deliver = world, name, deliver
        self._members = None if members is None or members.all() else members
        self._warmup = 0 if members is None else world.warmup
        self._log = None if members is None else world.log_of(name, [])
        self._counter = first_counter(world.seed, name, "messages")
        self._traffic: list[int] = new_traffic().tolist()
        self._early_traffic: list[int] = new_traffic().tolist()  # which does not count
        self._relay: Relay | None = None  # for those that need the engine's queues or connections

    def send(
        self,
        sender: int,
        receiver: int,
        size: int,
        content: Any,
        reliable: bool = False,
        kind: str = "message",
    ) -> None:
        """`kind` names it in the message log."""
        world = self._world
        if not world.is_online[sender]:
            return
        if reliable or world.queues.exist:
            self._send_by_engine(sender, receiver, size, content, reliable, kind)
            return
        now = world.now
        traffic = self._traffic if now >= self._warmup else self._early_traffic
        count_sent(traffic, size)
        logged = self._log.send(now, sender, receiver, kind, size) if self._log else 0
        self._counter += 1
        delay = transit_of(world.routes, sender, receiver, self._counter)
        if delay == LOST:
            self._end(traffic, logged, ON_LINK)
        else:
            message = receiver, content, traffic, logged
            Timeout(world.env, delay, message).callbacks.append(self._arrive)

    def metrics(self) -> dict[str, float]:
        self._world.engine.catch_up()
        traffic = np.array(self._traffic)
        if self._relay:
            traffic += self._relay.traffic - self._relay.early_traffic * (self._warmup > 0)
        return traffic_metrics(self._name, traffic, with_reasons=self._world.queues.exist)

    def _send_by_engine(
        self, sender: int, receiver: int, size: int, content: Any, reliable: bool, kind: str
    ) -> None:
        world, log = self._world, self._log
        if self._relay is None:
            self._relay = Relay(world.engine, world.seed, self._name, self._deliver)
            self._relay.follow(self._members, log.address if log else 0)
        before = log.wanted if log else 0
        self._relay.send(sender, receiver, size, reliable, content)
        if log and log.wanted > before:
            log.name(log.wanted, kind)

    def _arrive(self, arrival: Event) -> None:
        receiver, content, traffic, logged = arrival._value
        if self._members is not None and not self._members[receiver]:
            self._end(traffic, logged, NOT_RUNNING)
        elif self._world.is_online[receiver]:
            self._end(traffic, logged, DELIVERED)
            self._deliver(receiver, content)
        else:
            self._end(traffic, logged, OFFLINE)

    def _end(self, traffic: list[int], logged: int, fate: int) -> None:
        count_end(traffic, fate)
        if logged and self._log:
            self._log.end(logged, self._world.now, fate)
