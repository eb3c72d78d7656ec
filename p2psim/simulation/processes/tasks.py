"""Users' generators as SimPy processes that end when their peer leaves."""

from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager, suppress
from typing import Any

from simpy import Environment, Event, Interrupt
from simpy import Process as SimpyProcess

from p2psim.core.errors import InputError
from p2psim.core.usercode import user_error, users_frames
from p2psim.simulation.processes.events import timer
from p2psim.simulation.world import Process

_ADVICE = "Yield an event, such as peer.sleep(60) or peer.receive()"


class TaskFailure(Exception):
    """An exception on its way from a task to those that wait for it, or to the top of the run.

    SimPy copies an exception by calling its class with its `args`, which many classes refuse.
    """

    def __init__(self, place: str, error: BaseException) -> None:
        self.place, self.error = place, error


@contextmanager
def blaming_tasks() -> Iterator[None]:
    """Around SimPy's loop: show an exception that no task caught as the user's error."""
    try:
        yield
    except TaskFailure as failure:
        if isinstance(failure.error, MemoryError):
            raise failure.error from None
        raise user_error(failure.place, failure.error) from failure.error
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        # Users can also start processes and add callbacks through an event's `env`.
        original = error
        while type(original.__cause__) is type(error):  # SimPy's copies
            original = original.__cause__
        if users_frames(original):
            raise user_error("A protocol", original) from original
        raise


class Tasks:
    """The running tasks of one peer. `place` says, for an error, which peer this is and when."""

    def __init__(self, env: Environment, place: Callable[[], str]) -> None:
        self.env = env
        self.place = place
        self.running: dict[Task, None] = {}

    def spawn(self, generator: Process) -> Task:
        if not hasattr(generator, "throw"):
            raise InputError(
                f"spawn takes a generator, as in peer.spawn(task()), and was given {generator!r}"
            )
        return Task(self, generator)

    def close(self) -> None:
        """End them all, the newest first. Their `finally` blocks run now."""
        while self.running:
            next(reversed(self.running))._close()


class Task(SimpyProcess):
    """A SimPy process that can be closed, and whose errors reach other tasks as they are."""

    __slots__ = ("_generator", "_is_closed", "_target", "_tasks", "env")

    def __init__(self, tasks: Tasks, generator: Process) -> None:
        super().__init__(tasks.env, generator)
        self._tasks, self._is_closed = tasks, False
        tasks.running[self] = None

    def interrupt(self, cause: Any = None) -> None:
        if not self._is_closed:  # a parent's `finally` may stop a child that was closed before it
            super().interrupt(cause)

    def _resume(self, event: Event) -> None:
        """Run the generator until it waits for an event that is still to come."""
        env, generator = self.env, self._generator
        env._active_proc = self
        try:
            while True:
                event = generator.send(event._value) if event._ok else self._throw(event)
                while not isinstance(event, Event):
                    event = generator.throw(TypeError(f"{event!r} was yielded. {_ADVICE}"))
                if event.callbacks is not None:
                    event.callbacks.append(self._resume)
                    self._target = event
                    break
        except StopIteration as end:
            self._end().succeed(end.value)
        except (Exception, SystemExit) as error:
            self._end().fail(TaskFailure(self._tasks.place(), error))
        env._active_proc = None

    def _throw(self, failed: Event) -> Event:
        failed.defused, error = True, failed._value
        return self._generator.throw(error.error if isinstance(error, TaskFailure) else error)

    def _close(self) -> None:
        self._is_closed = True
        self._target.callbacks.remove(self._resume)
        self._end().succeed()
        self._generator.close()

    def _end(self) -> Event:
        del self._tasks.running[self]
        return self


class Signal(Event):
    """A bare event. If it fails with no task waiting, the error says on which peer and when."""

    def __init__(self, tasks: Tasks) -> None:
        super().__init__(tasks.env)
        self._tasks = tasks

    def fail(self, exception: Exception) -> Event:
        if not isinstance(exception, BaseException):
            raise InputError(f"an event fails with an exception, and not with {exception!r:.60}")
        return super().fail(TaskFailure(self._tasks.place(), exception))


def repeat(env: Environment, function: Callable[[], Any], first: int, period: int) -> Process:
    """Call a function every `period` ns until interrupted. A turn that overruns delays the next."""
    due = env.now + first
    with suppress(Interrupt):
        while True:
            yield timer(env, due - env.now)
            if isinstance(turn := function(), Generator):
                yield from turn
            due = max(due + period, env.now)
