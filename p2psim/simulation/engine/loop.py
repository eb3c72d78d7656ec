"""The event loop. It knows nothing of any protocol but where its handlers and its peers' rows are.

At one instant, all the peers that join or leave do so first. Then each protocol hears of each of
them, in the order of their numbers. Then messages and timers come, in the order in which they were
sent and set.
"""

from typing import Any

import numpy as np

from p2psim.core.jit import inlined, no_alloc_kernel, subroutine
from p2psim.simulation.engine.accessors import (
    host_row,
    member,
    port_at,
    role_of,
    row_of,
    unpack,
    word_at,
)
from p2psim.simulation.engine.accounts import account_end
from p2psim.simulation.engine.addresses import CACHE_LINE, call_at, prefetch, record_at
from p2psim.simulation.engine.appointments import keep_appointment
from p2psim.simulation.engine.outbox import flush
from p2psim.simulation.engine.pool import release_block
from p2psim.simulation.engine.queue import can_foresee, foresee, has_event_before, pop
from p2psim.simulation.engine.records import (
    APPOINTED,
    CHANGE,
    ENGINE,
    ENVELOPE,
    JOIN,
    JOURNEY,
    JOURNEY_KIND,
    LEAVE,
    PROTOCOL,
    RESENDING,
    ROW,
)
from p2psim.simulation.network.ports import DOWNLINK, OPEN_FOR_GOOD, PORT, UPLINK
from p2psim.simulation.network.routes import LEG
from p2psim.simulation.traffic import DELIVERED, NOT_RUNNING, OFFLINE

CAUGHT_UP, BUDGET_SPENT, HANDLE_IN_PYTHON = range(3)

_EVENTS_AHEAD = 4  # how early an event's memory is fetched
_ROW_LINES_AHEAD = 3
_CHANGE_BYTES, _LEG_BYTES, _PORT_BYTES = CHANGE.itemsize, LEG.itemsize, PORT.itemsize


@no_alloc_kernel
def run(address: int, until: int, changes_until: int, budget: int) -> int:
    """Handle events before `until`, and joins and leaves before `changes_until`.

    Returns why it stopped. It can always be called again to go on.
    """
    engine = record_at(address, ENGINE)
    outbox = engine.outbox
    for _ in range(budget):
        put_down_event(engine)
        next_change = _change(engine, engine.changed).time
        if engine.announced < engine.changed:
            if not _take_announcement(engine):
                continue
        elif has_event_before(engine.queue, engine.pool, min(until, next_change, outbox.earliest)):
            if not _take_event(engine):
                continue
        elif outbox.count:
            flush(engine.address)
            continue
        elif next_change < changes_until:
            _apply_changes(engine, next_change)
            continue
        else:
            return CAUGHT_UP
        protocol = record_at(engine.protocol, PROTOCOL)
        if protocol.role_settings:
            protocol.settings = word_at(protocol.role_settings, role_of(protocol, engine.peer))
        if not protocol.handlers:
            return HANDLE_IN_PYTHON
        event = engine.protocol, engine.row, engine.peer, engine.kind, engine.envelope
        call_at(protocol.handlers, event)
    return BUDGET_SPENT


@inlined
def _take_event(engine: Any) -> bool:
    """Make the next event the one in hand. False if it has come to nothing."""
    engine.now, content = pop(engine.queue)
    _fetch_ahead(engine)
    engine.protocol, engine.peer, engine.row, engine.envelope = unpack(engine, content)
    if record_at(engine.envelope, ENVELOPE).kind == JOURNEY_KIND:
        journey, engine.envelope = engine.envelope, 0
        if record_at(journey, JOURNEY).step == RESENDING:
            flush(engine.address)  # what was sent before it is ahead of it on the uplink
        call_at(engine.step_journey, (engine.address, journey))
        if not engine.envelope:
            return False
    protocol, envelope = record_at(engine.protocol, PROTOCOL), record_at(engine.envelope, ENVELOPE)
    engine.kind, session = envelope.kind, record_at(engine.row, ROW).session
    if engine.kind < protocol.first_message:
        if envelope.session == APPOINTED:
            return keep_appointment(engine)
        return bool(envelope.handle != 0 and envelope.session == session)
    fate = DELIVERED if session & 1 else OFFLINE
    if role_of(protocol, engine.peer) < 0:
        fate = NOT_RUNNING
    account_end(protocol, envelope, engine.now, fate)
    return fate == DELIVERED


@inlined
def _fetch_ahead(engine: Any) -> None:
    while can_foresee(engine.queue, _EVENTS_AHEAD):
        _, peer, row, envelope = unpack(engine, foresee(engine.queue))
        prefetch(envelope)
        prefetch(envelope + CACHE_LINE)
        for line in range(_ROW_LINES_AHEAD):
            prefetch(row + line * CACHE_LINE)
        if not engine.routes.latencies:
            prefetch(engine.routes.access + peer * _LEG_BYTES)
        if engine.queues.has_host_ports:
            prefetch(engine.queues.ports + 2 * peer * _PORT_BYTES)


@inlined
def put_down_event(engine: Any) -> None:
    engine.scratch.unused = engine.scratch.start
    if engine.envelope:
        free = record_at(engine.protocol, PROTOCOL).envelopes[np.uint64(engine.kind)]
        release_block(free, engine.envelope)
        engine.envelope = 0


@subroutine
def _apply_changes(engine: Any, time: int) -> None:
    engine.now = time
    while _change(engine, engine.changed).time == time:
        peer, edge = _change(engine, engine.changed).peer, _change(engine, engine.changed).edge
        engine.changed += 1
        engine.announced += engine.listeners == 0
        host_row(engine, peer).session += 1
        joins = host_row(engine, peer).session & 1
        for number in range(engine.listeners):
            protocol = record_at(engine.protocols[number], PROTOCOL)
            record_at(row_of(engine.protocols[number], peer), ROW).session += 1
            protocol.members_online += (role_of(protocol, peer) >= 0) * (2 * joins - 1)
        if joins:
            if engine.queues.has_host_ports:
                _open_ports(engine, peer, word_at(engine.edges, edge + 1))
            _seat(engine, peer, engine.online)
            engine.online += 1
        else:
            engine.online -= 1
            _seat(engine, member(engine, engine.online).peer, member(engine, peer).place)


@inlined
def _open_ports(engine: Any, peer: int, leaves_at: int) -> None:
    closes_at = leaves_at if leaves_at < engine.end else OPEN_FOR_GOOD
    port_at(engine, 2 * peer + UPLINK).closes_at = closes_at
    port_at(engine, 2 * peer + DOWNLINK).closes_at = closes_at


@inlined
def _take_announcement(engine: Any) -> bool:
    """Make a join or a leave the event in hand. False if it is nothing to this protocol."""
    engine.protocol = engine.protocols[engine.listener]
    engine.peer = _change(engine, engine.announced).peer
    engine.row = row_of(engine.protocol, engine.peer)
    engine.kind = JOIN if record_at(engine.row, ROW).session & 1 else LEAVE
    engine.listener += 1
    if engine.listener == engine.listeners:
        engine.listener, engine.announced = 0, engine.announced + 1
    protocol = record_at(engine.protocol, PROTOCOL)
    return bool(engine.now >= protocol.hears_from and role_of(protocol, engine.peer) >= 0)


@inlined
def _seat(engine: Any, peer: int, place: int) -> None:
    member(engine, place).peer, member(engine, peer).place = peer, place


@inlined
def _change(engine: Any, index: int) -> Any:
    return record_at(engine.changes + index * _CHANGE_BYTES, CHANGE)
