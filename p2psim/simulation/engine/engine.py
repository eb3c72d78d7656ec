"""The engine as the SimPy world sees it.

It lags behind SimPy's clock until somebody looks at a protocol's state or changes a route, and is
then caught up. Peers join and leave in it at the times in their trace, so lagging changes nothing.
"""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Any, Protocol

import numpy as np
from numba import int64
from numpy.typing import NDArray
from simpy import Environment, Event
from simpy.events import NORMAL

from p2psim.core.arrays import Ints
from p2psim.core.errors import InputError
from p2psim.core.units import SECOND
from p2psim.simulation.clock import END_OF_INSTANT, Alarm
from p2psim.simulation.engine import loop
from p2psim.simulation.engine.addresses import address_of, aligned_bytes, compiled_address
from p2psim.simulation.engine.failures import take_failed_lines
from p2psim.simulation.engine.pool import pool_bytes, whole_cells
from p2psim.simulation.engine.queue import prepare_queue
from p2psim.simulation.engine.records import (
    ENGINE,
    JOURNEY,
    MAX_PEERS,
    MAX_PROTOCOLS,
    MEMBER,
    NEVER_DUE,
    ROW,
)
from p2psim.simulation.engine.services import SCRATCH_BYTES
from p2psim.simulation.network.queues import Queues
from p2psim.simulation.network.routes import Routes
from p2psim.simulation.traffic import in_flight
from p2psim.traces.trace import Trace

MAX_EVENTS_AT_AN_INSTANT = 100_000_000

# Python hears Ctrl-C only between calls. Users' handlers may be far slower than ours.
_EVENTS_PER_CALL = 500_000
_USERS_EVENTS_PER_CALL = 1000
_EVENTS_WORTH_A_THREAD = 20_000
_CONNECTIONS_PER_PEER = 8  # in use at once, before finding one gets slower


class Tenant(Protocol):
    """A protocol that runs on the engine."""

    address: int  # of its PROTOCOL record
    is_built_in: bool

    def handle_in_python(self) -> None:
        """Call the handler of the event in hand."""

    def explain(self, error: BaseException, lines: list[int]) -> BaseException:
        """The error to show for one that came from the event in hand, through these lines."""


class Engine:
    def __init__(
        self, env: Environment, trace: Trace, changes: NDArray[Any], routes: Routes, queues: Queues
    ) -> None:
        if trace.peers > MAX_PEERS:
            raise InputError(f"{trace.peers:,} peers are past the limit of {MAX_PEERS:,}")
        self._env, self._end, self._queues = env, trace.span, queues
        self._tenants: dict[int, Tenant] = {}
        self._until = self._changes_until = 0
        self._background: Future[None] | None = None
        self._is_closed = self._is_paused = self._is_pacing = False
        self._relayed: dict[int, Ints] = {}

        self._memory = aligned_bytes(ENGINE.itemsize).view(ENGINE)
        self.address = address_of(self._memory)
        self.record: Any = self._memory.view(np.recarray)[0]
        self._arrays: dict[str, NDArray[Any]] = {}
        buckets = 1 << (_CONNECTIONS_PER_PEER * trace.peers).bit_length()
        self.share(
            hosts=np.zeros(trace.peers + 1, ROW),
            edges=np.ascontiguousarray(trace.up.edges, np.int64),
            members=np.zeros(trace.peers, MEMBER),
            changes=changes,
            connections=np.zeros(buckets, np.int64),
        )
        self._arrays["hosts"]["session"][-1] = 1  # the prober is always on
        for name, size in ("pool", pool_bytes()), ("scratch", SCRATCH_BYTES):
            start = address_of(self._arrays.setdefault(name, aligned_bytes(size)))
            self.record[name] = start, start, start + size
        self.record["peers"], self.record["end"] = trace.peers, trace.span
        self.record["connection_buckets"] = buckets
        self.record["journeys"]["block_bytes"] = whole_cells(JOURNEY.itemsize)
        self.record["outbox"]["earliest"] = NEVER_DUE
        arrays = map(address_of, (queues.ports, queues.groups, queues.link_ports))
        self.record["queues"] = *arrays, len(queues.link_ports), queues.has_host_ports, queues.exist
        prepare_queue(self.record["queue"])
        self._access = aligned_bytes(routes.access.nbytes).view(routes.access.dtype)
        self._access[:] = routes.access  # no event changes the hosts' own links
        self._shortest_access = float(routes.access["propagation"].min())
        self._use_routes(routes)
        self._load = self._load_journeys  # kept, as the record has only its id
        self.record["address"], self.record["load_journeys"] = self.address, id(self._load)
        if queues.exist:
            self._load_journeys()

    @property
    def now(self) -> int:
        return int(self._env.now)

    def share(self, **arrays: NDArray[Any]) -> None:
        """Put each array's address in the record's field of that name."""
        self._arrays |= arrays
        for name, array in arrays.items():
            self.record[name] = address_of(array)

    def add(self, tenant: Tenant, *, hears_churn: bool = True) -> int:
        """Returns the protocol's number. Those that hear of churn come first, before the run."""
        number = len(self._tenants)
        if number == MAX_PROTOCOLS:
            raise InputError(f"a scenario is limited to {MAX_PROTOCOLS - 2} protocols")
        self._wait_for_background()
        self._tenants[tenant.address] = tenant
        self.record["protocols"][number] = tenant.address
        self.record["listeners"] += hears_churn
        loop.run(self.address, 0, 0, 0)  # so that compiling happens here, where Ctrl-C can stop it
        return number

    def keep_pace_with(self, traffic: Ints) -> None:
        """Stay ahead of SimPy's clock while any of these messages are in flight: see relay.py."""
        self._relayed[id(traffic)] = traffic
        if not self._is_pacing:
            self._is_pacing = True
            Alarm(self._env, self.now, END_OF_INSTANT).callbacks.append(self._run_ahead)

    def pause_for(self, action: Callable[[], None]) -> None:
        """Have SimPy do this at the time of the event in hand, and go no further until it has."""
        self._is_paused = True
        self._until = self._changes_until = time = int(self.record["now"])
        Alarm(self._env, time, NORMAL).callbacks.append(lambda _: action())

    def reroute(self, routes: Routes) -> None:
        self.catch_up(joins=False)
        self._use_routes(routes)

    def retrace(self, trace: Trace, changes: NDArray[Any]) -> None:
        """Follow a trace that differs only from this instant on, to which it is caught up."""
        self.share(edges=np.ascontiguousarray(trace.up.edges, np.int64), changes=changes)
        self.record["changed"] = self.record["announced"] = 0
        if self._tenants or self._queues.exist:
            self._run()

    def catch_up(self, *, joins: bool = True) -> None:
        """Handle the events from before the present instant, and with `joins`, its churn too."""
        self._advance(joins, self._run)

    def catch_up_meanwhile(self) -> None:
        """Like `catch_up`, but a long stretch of our own protocols goes on in another thread."""
        self._advance(True, self._run_in_background if self._is_all_built_in() else self._run)

    def close(self) -> None:
        """Abandon all events. The pool goes at once, as a few fill a limited address space."""
        self._is_closed = True
        if self._background:
            wait([self._background])
        self._arrays.clear()

    def _run_ahead(self, _: Event) -> None:
        self._until = self._changes_until = int(min(self._env.peek(), self._end))
        self._run()
        self._is_paused = False
        self._is_pacing = any(map(in_flight, self._relayed.values()))
        if self._is_pacing and self._until < self._end:
            Alarm(self._env, self._until, END_OF_INSTANT).callbacks.append(self._run_ahead)

    def _advance(self, joins: bool, run: Callable[[], None]) -> None:
        self._wait_for_background()
        has_work = (self._tenants or self._queues.exist) and not self._is_closed
        if has_work and (self.now, self.now + joins) > (self._until, self._changes_until):
            self._until, self._changes_until = self.now, self.now + joins
            run()

    def _wait_for_background(self) -> None:
        if self._background and not self._is_closed:
            self._background.result()
            self._background = None

    def _is_all_built_in(self) -> bool:
        return all(tenant.is_built_in for tenant in self._tenants.values())

    def _run_in_background(self) -> None:
        if self._call(_EVENTS_WORTH_A_THREAD) != loop.CAUGHT_UP:
            thread = ThreadPoolExecutor(1)
            self._background = thread.submit(self._run)
            thread.shutdown(wait=False)

    def _run(self) -> None:
        budget = _EVENTS_PER_CALL if self._is_all_built_in() else _USERS_EVENTS_PER_CALL
        instant, at_instant = -1, 0
        while (
            not (self._is_closed or self._is_paused)
            and (reason := self._call(budget)) != loop.CAUGHT_UP
        ):
            if self.record["now"] != instant:
                instant, at_instant = self.record["now"], 0
            at_instant += budget if reason == loop.BUDGET_SPENT else 1
            if at_instant > MAX_EVENTS_AT_AN_INSTANT:
                raise InputError(
                    f"the clock is stuck at {instant / SECOND:.10g} s, after "
                    f"{MAX_EVENTS_AT_AN_INSTANT:,} events at that instant. "
                    "Do timers or messages with no delay cause one another without end?"
                )

    def _call(self, budget: int) -> int:
        try:
            reason = loop.run(self.address, self._until, self._changes_until, budget)
            if reason == loop.HANDLE_IN_PYTHON:
                self._tenants[self.record["protocol"]].handle_in_python()
        except (Exception, SystemExit, KeyboardInterrupt) as error:
            lines = take_failed_lines()
            if isinstance(error, KeyboardInterrupt) or (
                isinstance(error, MemoryError) and not lines
            ):
                raise
            raise self._tenants[self.record["protocol"]].explain(error, lines) from error
        return reason

    def _load_journeys(self, _: float = 0.0) -> float:
        from p2psim.simulation.engine import journeys

        for name, kernel in ("begin_journey", journeys.begin), ("step_journey", journeys.take_step):
            self.record[name] = compiled_address(kernel, (int64, int64))
        return 0.0

    def _use_routes(self, routes: Routes) -> None:
        self._routes = routes = routes._replace(access=self._access)
        lengths = len(routes.paths), len(routes.latency)
        shortest = 2.0 * self._shortest_access + float(routes.paths["propagation"].min())
        least = routes.latency[0] if len(routes.latency) else 0.999 * shortest  # for rounding
        if len(self._queues.link_ports):  # the first may be at the sender's own router
            least = self._shortest_access
        self.record["routes"] = (*map(address_of, routes), *lengths, int(least))
