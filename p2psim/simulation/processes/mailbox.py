"""A peer's unread messages, and the requests that wait for them.

A `simpy.Store` hands a message to its oldest request even if nobody waits for that request any
more, as after `yield request | timeout`, and the message is gone. Here a message stays in the
mailbox until a task is waiting for a request. A request that nobody waits for is set aside, and
comes back if it is yielded again. So keeping a request and abandoning one are both safe.
"""

from bisect import insort
from collections import deque
from collections.abc import Callable, Iterable
from operator import attrgetter
from typing import Any

from simpy import Environment, Event
from simpy.events import PENDING, URGENT, Condition

from p2psim.simulation.clock import Alarm
from p2psim.simulation.processes.events import succeed_at_once, timer
from p2psim.simulation.processes.tasks import Task


class Mailbox:
    __slots__ = ("_env", "_messages", "_requests", "_requests_made")

    def __init__(self, env: Environment) -> None:
        self._env = env
        self._messages: deque[Any] = deque()
        self._requests: list[Receive] = []  # oldest first
        self._requests_made = 0

    def put(self, message: Any) -> None:
        requests = self._requests
        if requests and not self._messages:
            # The usual case, which needs no search: a task has yielded the oldest request itself.
            waiting = requests[0].callbacks
            if waiting and type(getattr(waiting[0], "__self__", None)) is Task:
                succeed_at_once(requests.pop(0), message)
                return
        self._messages.append(message)
        self._hand_over()

    def get(self, timeout: int | None) -> Event:
        """An event whose value is the next message, or None after `timeout` ns."""
        if self._requests:
            self._requests = [request for request in self._requests if self._keep(request)]
        self._requests_made += 1
        request: Receive = Receive()
        request.env, request.callbacks, request._value = self._env, [], PENDING
        request.mailbox, request.number, request.has_expired = self, self._requests_made, False
        if self._messages:
            self._queue(request)
        else:
            self._requests.append(request)
        if timeout is not None:
            timer(self._env, timeout, request).callbacks.append(self._expire)
        return request

    def clear(self) -> None:
        """Drop the messages. A request that was kept can still be yielded later."""
        self._messages.clear()
        for request in self._requests:
            _watch(request, request)
        self._requests.clear()

    def poll(self, request: Receive) -> None:
        """Somebody asks whether a request has been met, and so still wants it."""
        if (self._messages or request.has_expired) and not _is_awaited(request):
            self._meet(request)

    def resume(self, request: Receive) -> None:
        """A request that was set aside is waited for again."""
        if request._value is PENDING and request not in self._requests:
            self._queue(request)

    def _queue(self, request: Receive) -> None:
        insort(self._requests, request, key=_NUMBER)
        if self._messages or request.has_expired:
            # Not at once, as the task has yet to yield the request, or a condition that holds it.
            Alarm(self._env, self._env.now, URGENT).callbacks.append(self._hand_over)

    def _expire(self, timer: Event) -> None:
        request = timer._value
        if request._value is PENDING:
            request.has_expired = True
            self._hand_over()

    def _hand_over(self, _: Event | None = None) -> None:
        while request := self._next_to_meet():
            if self._keep(request):
                self._meet(request)
            else:
                self._requests.remove(request)

    def _next_to_meet(self) -> Receive | None:
        for request in self._requests:
            if self._messages or request.has_expired:
                return request
        return None

    def _keep(self, request: Receive) -> bool:
        """Whether a task waits for the request. If none does, arrange to hear when one begins."""
        if _is_awaited(request):
            return True
        _watch(request, request)
        return False

    def _meet(self, request: Receive) -> None:
        # Not through SimPy's queue: a tie could end the wait in between, and lose the message.
        if request in self._requests:
            self._requests.remove(request)
        succeed_at_once(request, self._messages.popleft() if self._messages else None)


class Receive(Event):
    """What `peer.receive` returns."""

    __slots__ = ("_ok", "_value", "callbacks", "env", "has_expired", "mailbox", "number")

    __init__ = object.__init__  # `Mailbox.get` fills it in, which saves a call for each message
    mailbox: Mailbox
    number: int
    has_expired: bool

    @property
    def triggered(self) -> bool:
        if self._value is PENDING:
            self.mailbox.poll(self)
        return self._value is not PENDING

    @property
    def processed(self) -> bool:
        return self.triggered

    @property
    def value(self) -> Any:
        return self._value if self.triggered else super().value


_NUMBER = attrgetter("number")


class _Callbacks(list[Callable[[Any], None]]):
    """An event's callbacks, which bring a request back when somebody begins to wait."""

    def __init__(self, callbacks: Iterable[Callable[[Any], None]], request: Receive) -> None:
        super().__init__(callbacks)
        self._requests: dict[Receive, None] = {**getattr(callbacks, "_requests", {}), request: None}

    def append(self, callback: Callable[[Any], None]) -> None:
        super().append(callback)
        for request in self._requests:
            request.mailbox.resume(request)


def _is_awaited(event: Event) -> bool:
    """Whether anybody would hear of the event, directly or through conditions still open."""
    for callback in event.callbacks:
        owner = getattr(callback, "__self__", None)
        if not isinstance(owner, Condition):
            return True
        if owner is not event and owner._value is PENDING and _is_awaited(owner):
            return True
    return False


def _watch(event: Event, request: Receive) -> None:
    """Bring the request back once this event, or an open condition that holds it, is yielded."""
    event.callbacks = _Callbacks(event.callbacks, request)
    for callback in event.callbacks:
        owner = getattr(callback, "__self__", None)
        if isinstance(owner, Condition) and owner is not event and owner._value is PENDING:
            _watch(owner, request)
