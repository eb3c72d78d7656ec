"""Quicker forms of what SimPy does for each wait and each message."""

from heapq import heappush
from typing import Any

from simpy import Environment, Event, Timeout
from simpy.events import NORMAL


class _Timer(Timeout):
    __slots__ = ("_delay", "_ok", "_value", "callbacks", "env")
    __init__ = object.__init__  # `timer` fills it in, which saves a call


def timer(env: Environment, delay: float, value: Any = None) -> Timeout:
    """The same as `env.timeout(delay, value)`."""
    event: Timeout = _Timer()
    event.env, event.callbacks = env, []
    event._ok, event._value, event._delay = True, value, delay
    heappush(env._queue, (env._now + delay, NORMAL, next(env._eid), event))
    return event


def succeed_at_once(event: Event, value: Any) -> None:
    """Like `event.succeed(value)`, but those who wait go on now, and not in a later step."""
    event._ok, event._value = True, value
    callbacks, event.callbacks = event.callbacks, None  # type: ignore[assignment]
    for callback in callbacks:
        callback(event)
