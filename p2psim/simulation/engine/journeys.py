"""Messages that wait in queues or are sent reliably, and so cross the network in several steps.

Such a message has a JOURNEY beside its envelope. Its loss and its delay on the links are drawn as
it leaves, like any other's. Then it is an event at each port on its way, so that it meets the other
messages there in the order of their coming.

Most runs have no journeys, so these two kernels are compiled only when one is first needed.
"""

from typing import Any

import numpy as np

from p2psim.core.draws import draw_number
from p2psim.core.jit import inlined, no_alloc_kernel, subroutine
from p2psim.core.units import SECOND
from p2psim.simulation.engine.accessors import host_row, port_at, routes_of, schedule
from p2psim.simulation.engine.accounts import account_end, account_resend
from p2psim.simulation.engine.addresses import array_at, record_at
from p2psim.simulation.engine.connections import join_connection, leave_connection
from p2psim.simulation.engine.pool import release_block, take_block
from p2psim.simulation.engine.records import (
    ENGINE,
    ENVELOPE,
    JOURNEY,
    JOURNEY_KIND,
    PROTOCOL,
    RESENDING,
)
from p2psim.simulation.network.ports import DOWNLINK, FULL, NO_PORT, PORT_GROUP, UPLINK, enter
from p2psim.simulation.network.routes import LOST, propagation_between, transit
from p2psim.simulation.traffic import (
    IN_BUFFER,
    OFFLINE,
    ON_LINK,
    SENDER_LEFT,
)

# What a journey's next event is, besides RESENDING.
_AT_LINK, _AT_DOWNLINK, _ARRIVING, _HELD_BACK = range(RESENDING + 1, RESENDING + 5)

# As in Linux's TCP: a lost message is sent again after a round trip and this much, then after
# twice as long each time, up to a bound, and at last the connection is given up.
_LEAST_TIMEOUT = SECOND // 5
_LONGEST_TIMEOUT = 120 * SECOND
_MOST_RESENDS = 15

_GROUP_BYTES, _INT32 = PORT_GROUP.itemsize, np.dtype(np.int32)


@no_alloc_kernel
def begin(engine_address: int, index: int) -> None:
    """Send an item of the outbox."""
    engine = record_at(engine_address, ENGINE)
    item = engine.outbox.items[index]
    address = take_block(engine.pool, engine.journeys)
    journey, sender = record_at(address, JOURNEY), record_at(item.envelope, ENVELOPE).sender
    journey.handle, journey.kind, journey.sender, journey.receiver = (
        0,
        JOURNEY_KIND,
        sender,
        item.peer,
    )
    journey.envelope, journey.protocol, journey.size = item.envelope, item.protocol, item.size
    journey.is_reliable, journey.resends, journey.fate = item.is_reliable, 0, 0
    if item.is_reliable:
        journey.session = host_row(engine, sender).session
        join_connection(engine, address)
    _depart(engine, address, item.time)


@no_alloc_kernel
def take_step(engine_address: int, address: int) -> None:
    """If the message is to be handed over now, its envelope becomes the one in hand."""
    engine, journey = record_at(engine_address, ENGINE), record_at(address, JOURNEY)
    if journey.step == _AT_DOWNLINK:
        _enter_downlink(engine, address)
    elif journey.step == _AT_LINK:
        _enter_link(engine, address)
    elif journey.step == RESENDING:
        _resend(engine, address)
    else:
        engine.envelope = _arrive(engine, address)


@inlined
def enter_port(engine: Any, index: int, now: int, size: int, may_drop: bool) -> tuple[int, int]:
    port = port_at(engine, index)
    group = record_at(engine.queues.groups + port.group * _GROUP_BYTES, PORT_GROUP)
    return enter(port, group, now, size, may_drop)


@subroutine
def _depart(engine: Any, address: int, now: int) -> None:
    journey, routes = record_at(address, JOURNEY), routes_of(engine)
    start, journey.length = now, 0
    if engine.queues.has_host_ports:
        # A reliable sender is held up by its full buffer, and loses nothing to it.
        uplink = 2 * journey.sender + UPLINK
        start, journey.length = enter_port(
            engine, uplink, now, journey.size, not journey.is_reliable
        )
        if start == FULL:
            return _end(engine, address, now, IN_BUFFER)
        if start + journey.length > port_at(engine, uplink).closes_at:
            return _end(engine, address, now, SENDER_LEFT)
    protocol = record_at(journey.protocol, PROTOCOL)
    protocol.draws += 1
    journey.remaining = transit(
        routes, journey.sender, journey.receiver, draw_number(protocol.draws)
    )
    if journey.remaining == LOST:
        return _lose(engine, address, now, start + journey.length, ON_LINK)
    if not engine.queues.routers:
        return _set_next(engine, address, _AT_DOWNLINK, start + journey.remaining)
    access = routes.access[journey.sender]
    journey.router = access["router"]
    return _travel(engine, address, start, np.float64(access["propagation"]))


@subroutine
def _travel(engine: Any, address: int, head: int, covered: float) -> None:
    """From the journey's router, which it reaches `covered` ns after `head`, to its next port."""
    journey, routes = record_at(address, JOURNEY), routes_of(engine)
    routers = engine.queues.routers
    link_ports = array_at(engine.queues.link_ports, (routers, routers), _INT32)
    last = np.int64(routes.access[journey.receiver]["router"])
    toward, router = routes.paths[last], np.int64(journey.router)
    # If the route has gone since it left, it keeps its fate, and meets no more queues on the way.
    while router != last and toward[router]["survival"] > 0:
        onward = np.int64(toward[router]["router"])
        hop = np.float64(toward[router]["propagation"]) - toward[onward]["propagation"]
        if link_ports[router, onward] != NO_PORT:
            taken = min(int(covered), journey.remaining)
            journey.remaining -= taken
            journey.port, journey.router, journey.hop = (
                link_ports[router, onward],
                onward,
                max(hop, 0.0),
            )
            return _set_next(engine, address, _AT_LINK, head + taken)
        covered, router = covered + max(hop, 0.0), onward
    return _set_next(engine, address, _AT_DOWNLINK, head + journey.remaining)


@inlined
def _enter_link(engine: Any, address: int) -> None:
    journey = record_at(address, JOURNEY)
    start = _pass_port(engine, address, journey.port)
    if start != FULL:
        _travel(engine, address, start, np.float64(journey.hop))


@inlined
def _enter_downlink(engine: Any, address: int) -> None:
    journey, start = record_at(address, JOURNEY), engine.now
    if engine.queues.has_host_ports:
        downlink = 2 * journey.receiver + DOWNLINK
        start = _pass_port(engine, address, downlink)
        if start == FULL:
            return None
        if start + journey.length >= port_at(engine, downlink).closes_at:
            return _end(engine, address, engine.now, OFFLINE)
    if journey.is_reliable:
        return _set_next(engine, address, _ARRIVING, start + journey.length)
    schedule(engine, start + journey.length, journey.protocol, journey.receiver, journey.envelope)
    return release_block(engine.journeys, address)


@inlined
def _pass_port(engine: Any, address: int, port: int) -> int:
    """When the head leaves, or FULL. The tail can leave no sooner than it comes."""
    journey = record_at(address, JOURNEY)
    start, duration = enter_port(engine, port, engine.now, journey.size, True)
    if start == FULL:
        _lose(engine, address, engine.now, engine.now, IN_BUFFER)
    else:
        journey.length = max(duration, journey.length - (start - engine.now))
    return start


@subroutine
def _lose(engine: Any, address: int, now: int, lost_at: int, reason: int) -> None:
    journey = record_at(address, JOURNEY)
    if not journey.is_reliable or journey.resends == _MOST_RESENDS:
        return _end(engine, address, now, reason)
    round_trip = 2 * propagation_between(routes_of(engine), journey.sender, journey.receiver)
    timeout = min((round_trip + _LEAST_TIMEOUT) * 2.0**journey.resends, _LONGEST_TIMEOUT)
    journey.resends += 1
    return _set_next(engine, address, RESENDING, lost_at + int(timeout))


@inlined
def _resend(engine: Any, address: int) -> None:
    journey = record_at(address, JOURNEY)
    session = host_row(engine, journey.sender).session
    if session != journey.session or not session & 1:
        return _end(engine, address, engine.now, SENDER_LEFT)
    envelope = record_at(journey.envelope, ENVELOPE)
    account_resend(record_at(journey.protocol, PROTOCOL), envelope, journey.size)
    return _depart(engine, address, engine.now)


@subroutine
def _end(engine: Any, address: int, now: int, reason: int) -> None:
    """The message is lost for good."""
    journey = record_at(address, JOURNEY)
    if journey.is_reliable:  # it still has its place in its connection
        journey.fate = journey.fate or reason
        _set_next(engine, address, _ARRIVING, max(now, engine.now))
    else:
        _drop(engine, address, now, reason)


@inlined
def _arrive(engine: Any, address: int) -> int:
    """A reliable message waits for those sent before it, and is lost if one of them was."""
    journey = record_at(address, JOURNEY)
    if journey.has_earlier:
        journey.step = _HELD_BACK
        return 0
    if not journey.fate and not host_row(engine, journey.receiver).session & 1:
        journey.fate = OFFLINE
    following = leave_connection(engine, address)
    if following:
        later = record_at(following, JOURNEY)
        later.fate = later.fate or (journey.fate if journey.fate != OFFLINE else 0)
        if later.step == _HELD_BACK:
            _set_next(engine, following, _ARRIVING, engine.now)
    if journey.fate:
        _drop(engine, address, engine.now, journey.fate)
        return 0
    release_block(engine.journeys, address)
    return int(journey.envelope)


@inlined
def _drop(engine: Any, address: int, now: int, reason: int) -> None:
    journey = record_at(address, JOURNEY)
    protocol, envelope = (
        record_at(journey.protocol, PROTOCOL),
        record_at(journey.envelope, ENVELOPE),
    )
    account_end(protocol, envelope, now, reason)
    release_block(protocol.envelopes[envelope.kind], journey.envelope)
    release_block(engine.journeys, address)


@inlined
def _set_next(engine: Any, address: int, step: int, time: int) -> None:
    journey = record_at(address, JOURNEY)
    journey.step = step
    schedule(engine, time, journey.protocol, journey.receiver, address)
