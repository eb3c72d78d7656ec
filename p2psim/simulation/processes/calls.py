"""Messages that go to a handler by name, and the replies that go back to one caller.

A reply carries the very event that its caller waits for. So it never passes through the mailbox,
and no other task can take it.
"""

from typing import TYPE_CHECKING, Any

from simpy import Event
from simpy.events import PENDING

from p2psim.core.errors import InputError
from p2psim.simulation.processes.events import succeed_at_once, timer
from p2psim.simulation.world import Process

if TYPE_CHECKING:
    from p2psim.simulation.processes.peer import Peer


class Call(Event):
    """What `peer.call` returns. Its value is the reply, or None if the time ran out first."""

    def __init__(
        self, caller: Peer, receiver: int, name: str, timeout: int | None, reliable: bool
    ) -> None:
        super().__init__(caller._env)
        self.receiver = receiver
        """The peer that was called."""
        self.name, self._reliable = name, reliable
        if timeout is not None:
            timer(self.env, timeout).callbacks.append(self._expire)

    def _end_with(self, reply: Any) -> None:
        if self._value is PENDING:
            succeed_at_once(self, reply)

    def _expire(self, _: Event) -> None:
        self._end_with(None)


class Request:
    """What a handler is given: a message from `peer.call` or `peer.tell`."""

    __slots__ = ("_call", "_is_answered", "_receiver", "name", "payload", "sender", "size")
    _receiver: Peer

    def __init__(self, name: str, sender: int, payload: Any, size: int, call: Call | None) -> None:
        self.name: str = name
        """The handler's."""
        self.sender: int = sender
        """The number of the peer that asks."""
        self.payload: Any = payload
        """A copy of what was sent."""
        self.size: int = size
        """In bytes, as the sender stated it."""
        self._call, self._is_answered = call, False

    def __repr__(self) -> str:
        return f"<request {self.name!r} from peer {self.sender}: {self.payload!r}>"

    def reply(self, payload: Any = None, size: int = 0) -> None:
        """Send a copy of `payload` to the caller, now or later. It is reliable if the call was."""
        if self._call is None:
            raise InputError(f"'{self.name}' was sent with peer.tell, so nobody awaits a reply")
        if self._is_answered:
            raise InputError(f"this call of '{self.name}' has had its reply already")
        self._is_answered = True
        self._receiver._reply(self.sender, self._call, payload, size)

    def _serve(self, handler: Process) -> Process:
        self._check_result((yield from handler))

    def _check_result(self, result: Any) -> None:
        """A handler that returns its answer would otherwise look like a peer that is offline."""
        if result is not None and self._call is not None and not self._is_answered:
            raise InputError(
                f"the handler of '{self.name}' returned {result!r:.60}, which goes nowhere. "
                "Answer with request.reply(payload)"
            )
