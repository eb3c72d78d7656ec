"""A peer, as a user's protocol sees it."""

from collections.abc import Callable, Generator, Iterable, Sequence
from functools import lru_cache, partial
from operator import index
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from simpy import AllOf, AnyOf, Event

from p2psim.core.arrays import UNKNOWN, Floats, Ints
from p2psim.core.errors import InputError
from p2psim.core.streams import stream
from p2psim.core.units import MAX_SECONDS, SECOND, parse_duration
from p2psim.simulation.processes.calls import Call, Request
from p2psim.simulation.processes.events import timer
from p2psim.simulation.processes.mailbox import Mailbox
from p2psim.simulation.processes.payloads import copied
from p2psim.simulation.processes.tasks import Signal, Task, TaskFailure, Tasks, repeat
from p2psim.simulation.traffic import MAX_MESSAGE_BYTES
from p2psim.simulation.world import Process

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners
    from p2psim.simulation.processes.host import ProcessProtocol

type Time = float | str
"""Seconds, or a duration with a unit such as '30min'."""


class Message(NamedTuple):
    """What `peer.receive` gives."""

    sender: int
    """The number of the peer that sent it."""
    payload: Any
    """A copy of what was sent."""
    size: int
    """In bytes, as the sender stated it."""


_new_message = partial(tuple.__new__, Message)  # from a tuple, in half the time of Message(...)


def seconds(time: Time) -> float:
    """A duration in seconds, whether it is given as seconds or as text such as '30min'."""
    return _parse_duration(time) if isinstance(time, str) else float(time)


_parse_duration = lru_cache(maxsize=256)(parse_duration)


def to_nanoseconds(time: Time) -> int:
    length = time if type(time) is float else seconds(time)
    if not 0 <= length <= MAX_SECONDS:
        raise InputError(f"a time must be from zero to 100 years, not {time}")
    return round(length * SECOND)


class Peer:
    """All that a protocol can know and do. Peers are numbered from 0, and times are seconds."""

    # Each event finds its peer cold in memory, so what it reads is kept together.
    __slots__ = (
        *("id", "state", "_random", "_host", "_world", "_env", "_mailbox", "_tasks", "_handlers"),
        *("__dict__", "__weakref__"),
    )

    def __init__(self, host: ProcessProtocol, number: int) -> None:
        self.id: int = number
        """This peer's number."""
        self.state: dict[str, Any] = {}
        """Kept while the peer is offline, unlike the protocol's local variables."""
        self._random: np.random.Generator | None = None
        self._host = host
        self._world = host.world
        self._env = host.world.env
        self._mailbox = Mailbox(self._env)
        self._tasks = Tasks(self._env, self._place)
        self._handlers: dict[str, Callable[[Request], Any]] = {}

    @property
    def population(self) -> int:
        """The number of peers, online or not."""
        return self._world.trace.peers

    @property
    def name(self) -> str:
        """The peer's name in the trace."""
        return self._world.trace.names[self.id]

    @property
    def region(self) -> str:
        """The name of its row in the table of latencies, or "all"."""
        network = self._world.network
        return network.regions[int(network.region_of[self.id])]

    @property
    def now(self) -> float:
        """The time since the run began."""
        return self._env.now / SECOND

    @property
    def warmup(self) -> float:
        """Nothing that is recorded, counted, logged or sent before this time counts."""
        return self._world.warmup / SECOND

    @property
    def duration(self) -> float:
        """When the run ends."""
        return self._world.end / SECOND

    @property
    def start(self) -> float:
        """When the protocol starts."""
        return self._host.start / SECOND

    @property
    def random(self) -> np.random.Generator:
        """This peer's own stream for this protocol, keyed by its name and not by its number."""
        if self._random is None:
            self._random = stream(self._world.seed, self._host.label, "peer", self.name)
        return self._random

    @property
    def view(self) -> list[int]:
        """The peers in the gossip view at present. Some may be offline."""
        return self._world.overlay.view(self.id)

    def bootstrap(self, count: int = 1) -> list[int]:
        """That many distinct other peers that run this protocol now, or all if there are fewer."""
        if index(count) < 0:
            raise InputError(f"the bootstrap service cannot name {count} peers")
        return self._host.running.sample(count, self.random, but=self.id)

    def sleep(self, time: Time) -> Event:
        """Yield this to wait."""
        return timer(self._env, to_nanoseconds(time))

    def event(self) -> Event:
        """An event for one task to yield, and another to `succeed(value)` or `fail(error)`."""
        return Signal(self._tasks)

    def any_of(self, events: Iterable[Event]) -> Event:
        """Yield this to wait for the first. Its value maps those that are over to their values."""
        return AnyOf(self._env, events)

    def all_of(self, events: Iterable[Event]) -> Event:
        """Yield this to wait for them all. Its value maps each to its value."""
        return AllOf(self._env, events)

    def send(
        self, receiver: int, payload: Any = None, size: int = 0, reliable: bool = False
    ) -> None:
        """Send a copy of `payload`, counted as `size` bytes and a header.

        It may be lost or overtaken, unless it is `reliable`.
        """
        size = index(size)
        self._post(receiver, size, _new_message((self.id, copied(payload), size)), reliable)

    def receive(self, timeout: Time | None = None) -> Event:
        """Yield this to get the next message, or None when `timeout` has passed."""
        return self._mailbox.get(None if timeout is None else to_nanoseconds(timeout))

    def call(
        self,
        receiver: int,
        name: str,
        payload: Any = None,
        size: int = 0,
        timeout: Time | None = 10.0,
        reliable: bool = False,
    ) -> Call:
        """Send to the receiver's handler `name`. Yield this for the reply, or None on timeout."""
        wait = None if timeout is None else to_nanoseconds(timeout)
        call = Call(self, receiver, name, wait, reliable)
        self._request(receiver, name, payload, size, reliable, call)
        return call

    def tell(
        self, receiver: int, name: str, payload: Any = None, size: int = 0, reliable: bool = False
    ) -> None:
        """Send to the receiver's handler `name`, and expect no reply."""
        self._request(receiver, name, payload, size, reliable, None)

    def on[Handler: Callable[[Request], Any]](self, name: str) -> Callable[[Handler], Handler]:
        """Decorates the handler of `name`, which is given each `Request` until the peer leaves.

        If it is a generator function, each request gets a task of its own.
        """
        _check_name(name, '@peer.on("ping")')

        def register(handler: Handler) -> Handler:
            self._handlers[name] = handler
            self._host.handled.add(name)
            return handler

        return register

    def spawn(self, task: Process) -> Task:
        """Run another generator beside this one, until it ends or the peer leaves."""
        return self._tasks.spawn(task)

    def every(self, period: Time, function: Callable[[], Any], first: Time | None = None) -> Task:
        """Call a function, or run a generator function, once a period until the peer leaves.

        The `first` turn is by default at a random time in the first period.
        """
        if not callable(function):
            raise InputError("every takes a function, as in peer.every(60, refresh), with no ()")
        if not (length := to_nanoseconds(period)):
            raise InputError("a period must be longer than zero")
        wait = int(self.random.integers(length)) if first is None else to_nanoseconds(first)
        return self.spawn(repeat(self._env, function, wait, length))

    def record(self, name: str, value: float, unit: str = "") -> None:
        """Note a value. All peers' values give the mean `<protocol>.<name>`, and percentiles."""
        self._host.recorder.add(name, value, "mean", self._world.now, self.id, unit)

    def count(self, name: str, amount: float = 1, unit: str = "") -> None:
        """Add to the metric `<protocol>.<name>`, which is the total over all peers."""
        self._host.recorder.add(name, amount, "total", self._world.now, self.id, unit)

    def log(self, table: str, /, **columns: float | str | None) -> None:
        """Add a row, with the time and this peer, to the table `<protocol>.<table>`."""
        self._host.logs.add(table, self._world.now, self.id, columns)

    @property
    def neighbours(self) -> list[int]:
        """The watch list: the peers whose histories this one collects."""
        return list(self._learners.watching.neighbours(self.id).tolist())

    def watch(self, other: int) -> None:
        """Put a peer on the watch list for good. Its history is asked for from the next round."""
        self._learners.watch(self.id, self._checked(other, "watch"))

    def unwatch(self, other: int) -> None:
        """Take a peer off the watch list, if it is there, and forget its history."""
        self._learners.unwatch(self.id, self._checked(other, "unwatch"))

    @property
    def interval(self) -> float:
        """The time between the samples of a history."""
        if self._host.learners is None:
            return self._host.default_interval
        return self._host.learners.watching.interval / SECOND

    @property
    def uptime(self) -> float:
        """The share of this peer's own samples so far at which it was online."""
        return self._learners.uptime(self.id, self._world.now)

    def history(self, other: int | None = None) -> Floats:
        """Samples from time 0, of 1 (up), 0 (down) or NaN (unknown).

        This peer's own reach the present. A neighbour's go as far as they have been received.
        """
        if other is None or other == self.id:
            own = self._world.trace.select(np.array([self.id])).window(0, self._world.now + 1)
            samples = own.sample(self.interval)[0]
        else:
            table, rows, reach = self._learners.held(self.id, [other])
            samples = table[rows[0], : reach[0]]
        return np.where(samples == UNKNOWN, np.nan, samples)

    def forecast(
        self,
        others: int | Sequence[int] | Ints,
        ahead: Time | Sequence[Time] | Floats,
        predictor: str | None = None,
    ) -> Any:
        """The chance that a peer is up some time from now, by this peer's own latest model.

        One peer and one time give a number. Lists give an array of (others, ahead).
        """
        peers, times = np.array(others, object), np.array(ahead, object)
        chances = self._learners.forecast(
            self.id,
            peers.ravel().tolist(),
            [to_nanoseconds(time) for time in times.flat],
            predictor,
        )
        return chances.astype(float).reshape(peers.shape + times.shape)[()]

    @property
    def _learners(self) -> Learners:
        if self._host.learners is None:
            raise InputError("neighbours, uptime and forecasts need `prediction:` in the scenario")
        return self._host.learners

    def _checked(self, other: int, purpose: str) -> int:
        if not 0 <= index(other) < len(self._host.peers):
            raise InputError(f"there is no peer {other} to {purpose}")
        return index(other)

    def _post(self, receiver: int, size: int, content: Any, reliable: bool) -> None:
        receiver, host = index(receiver), self._host
        if not 0 <= receiver < len(host.peers):
            raise InputError(f"there is no peer {receiver} to send to")
        if not 0 <= size <= MAX_MESSAGE_BYTES:
            raise InputError(f"a message cannot have a size of {size}")
        host.channel.send(self.id, receiver, size, content, reliable)

    def _request(
        self, receiver: int, name: str, payload: Any, size: int, reliable: bool, call: Call | None
    ) -> None:
        _check_name(name, 'peer.call(other, "ping", payload)')
        request = Request(name, self.id, copied(payload), index(size), call)
        self._post(receiver, request.size, request, reliable)

    def _reply(self, caller: int, call: Call, payload: Any, size: int) -> None:
        reply = _new_message((self.id, copied(payload), size := index(size)))
        self._post(caller, size, (call, reply), call._reliable)

    def _handle(self, request: Request) -> None:
        if (handler := self._handlers.get(request.name)) is None:
            self._host.unhandled[request.name] += 1
            return
        request._receiver = self
        try:
            if (result := handler(request)) is None:
                return
            if isinstance(result, Generator):
                self.spawn(request._serve(result))
            else:
                request._check_result(result)
        except (Exception, SystemExit) as error:
            raise TaskFailure(self._place(), error) from None

    def _place(self) -> str:
        return self._world.place(f"protocols.{self._host.label}", self.id, self._world.now)

    def _shut_down(self) -> None:
        self._tasks.close()
        self._mailbox.clear()
        self._handlers.clear()


def _check_name(name: str, example: str) -> None:
    if not isinstance(name, str):
        raise InputError(f"a handler's name is text, as in {example}, and not {name!r:.60}")
