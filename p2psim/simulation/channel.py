"""Messages between SimPy processes, across the same network as the gossip."""

from collections.abc import Callable
from typing import Any

import numpy as np
from simpy.events import NORMAL

from p2psim.core.arrays import Bools
from p2psim.core.draws import first_counter
from p2psim.simulation.engine.relay import Relay, transit_now
from p2psim.simulation.network.routes import LOST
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


class _Arrival:
    """As much of an event as SimPy's queue needs. Nobody can wait for it."""

    __slots__ = ("callbacks", "content", "logged", "receiver", "traffic")
    _ok = True
    callbacks: tuple[Callable[[_Arrival], None]]
    receiver: int
    content: Any
    traffic: list[int]  # the counters in which it was sent
    logged: int  # its number in the message log, or 0


class Channel:
    """One protocol's messages. `deliver(receiver, content)` is called with each that arrives.

    A user's protocol gives its `members`. Only such a channel has a warm-up and a message log,
    in which `kind_of(content)` names each message.
    """

    def __init__(
        self,
        world: World,
        name: str,
        deliver: Callable[[int, Any], None],
        members: Bools | None = None,
        kind_of: Callable[[Any], str] = lambda _: "message",
    ) -> None:
        self._world, self._name, self._deliver, self._kind_of = world, name, deliver, kind_of
        self._members = None if members is None or members.all() else members
        self._warmup = 0 if members is None else world.warmup
        self._log = None if members is None else world.log_of(name, [])
        self._counter = first_counter(world.seed, name, "messages")
        self._traffic: list[int] = new_traffic().tolist()
        self._early_traffic: list[int] = new_traffic().tolist()  # which does not count
        self._on_arrival = (self._arrive,)
        self._relay: Relay | None = None  # for those that need the engine's queues or connections

    def send(
        self, sender: int, receiver: int, size: int, content: Any, reliable: bool = False
    ) -> None:
        world, log = self._world, self._log
        if not world.is_online[sender]:
            return
        if reliable or world.queues.exist:
            self._send_by_engine(sender, receiver, size, content, bool(reliable))
            return
        env, arrival = world.env, _Arrival()
        arrival.traffic = self._traffic if env._now >= self._warmup else self._early_traffic
        count_sent(arrival.traffic, size)
        arrival.logged = (
            log.send(world.now, sender, receiver, self._kind_of(content), size) if log else 0
        )
        self._counter += 1
        delay = transit_now(world.engine.address, sender, receiver, self._counter)
        if delay == LOST:
            self._end(arrival, ON_LINK)
        else:
            arrival.callbacks = self._on_arrival
            arrival.receiver, arrival.content = receiver, content
            env.schedule(arrival, NORMAL, delay)  # type: ignore[arg-type]

    def metrics(self) -> dict[str, float]:
        self._world.engine.catch_up()
        traffic = np.array(self._traffic)
        if self._relay:
            traffic += self._relay.traffic - self._relay.early_traffic * (self._warmup > 0)
        return traffic_metrics(self._name, traffic, with_reasons=self._world.queues.exist)

    def _send_by_engine(
        self, sender: int, receiver: int, size: int, content: Any, reliable: bool
    ) -> None:
        world, log = self._world, self._log
        if self._relay is None:
            self._relay = Relay(world.engine, world.seed, self._name, self._deliver)
            self._relay.follow(self._members, log.address if log else 0)
        before = log.wanted if log else 0
        self._relay.send(sender, receiver, size, reliable, content)
        if log and log.wanted > before:
            log.name(log.wanted, self._kind_of(content))

    def _arrive(self, arrival: _Arrival) -> None:
        receiver = arrival.receiver
        if self._members is not None and not self._members[receiver]:
            self._end(arrival, NOT_RUNNING)
        elif self._world.is_online[receiver]:
            self._end(arrival, DELIVERED)
            self._deliver(receiver, arrival.content)
        else:
            self._end(arrival, OFFLINE)

    def _end(self, arrival: _Arrival, fate: int) -> None:
        count_end(arrival.traffic, fate)
        if arrival.logged and self._log:
            self._log.end(arrival.logged, self._world.now, fate)
