"""Messages and timers between their handler and the queue.

Finding a message's delay begins with a read of its receiver's access link, far off in memory. So
that read is started at once, and the rest is put off for a batch of them, for as long as none can
yet be due. They enter the queue in the order of their sending, so this changes nothing.
"""

from typing import Any

import numpy as np

from p2psim.core.draws import draw_number
from p2psim.core.jit import inlined
from p2psim.simulation.engine.accessors import routes_of, schedule
from p2psim.simulation.engine.accounts import account_end
from p2psim.simulation.engine.addresses import ask_python, call_at, prefetch, record_at
from p2psim.simulation.engine.linking import service
from p2psim.simulation.engine.pool import release_block
from p2psim.simulation.engine.records import ENGINE, ENVELOPE, NEVER_DUE, PROTOCOL
from p2psim.simulation.network.routes import LEG, LOST, transit
from p2psim.simulation.traffic import ON_LINK

_LEG_BYTES = LEG.itemsize


@inlined
def post_message(engine: Any, receiver: int, envelope: int, size: int, is_reliable: int) -> None:
    if not engine.routes.latencies:
        prefetch(engine.routes.access + receiver * _LEG_BYTES)
    if is_reliable and not engine.begin_journey:
        ask_python(engine.load_journeys, 0.0)
    # A reliable message that cannot leave is an event at once.
    least = 0 if is_reliable else engine.routes.least_delay
    item = _post(engine, engine.now, receiver, envelope, engine.now + least)
    item.size, item.is_reliable = size, is_reliable


@inlined
def post_timer(engine: Any, due: int, peer: int, envelope: int) -> None:
    _post(engine, due, peer, envelope, due)


@service
def flush(address: int) -> None:
    engine = record_at(address, ENGINE)
    routes = routes_of(engine)
    for index in range(engine.outbox.count):
        item = engine.outbox.items[np.uint64(index)]
        protocol, envelope = record_at(item.protocol, PROTOCOL), record_at(item.envelope, ENVELOPE)
        delay = 0
        if envelope.kind >= protocol.first_message:
            if engine.queues.exist or item.is_reliable:
                call_at(engine.begin_journey, (address, index))
                continue
            protocol.draws += 1
            delay = transit(routes, envelope.sender, item.peer, draw_number(protocol.draws))
        if delay == LOST:
            account_end(protocol, envelope, item.time, ON_LINK)
            release_block(protocol.envelopes[envelope.kind], item.envelope)
        else:
            schedule(engine, item.time + delay, item.protocol, item.peer, item.envelope)
    engine.outbox.count, engine.outbox.earliest = 0, NEVER_DUE


@inlined
def _post(engine: Any, time: int, peer: int, envelope: int, earliest: int) -> Any:
    outbox = engine.outbox
    if outbox.count == len(outbox.items):
        flush(engine.address)
    item = outbox.items[np.uint64(outbox.count)]
    item.time, item.protocol, item.peer, item.envelope = time, engine.protocol, peer, envelope
    outbox.count += 1
    outbox.earliest = min(outbox.earliest, earliest)
    return item
