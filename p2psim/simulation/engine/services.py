"""What the engine does for the handler in hand. Each takes the address of its protocol."""

import math
from typing import Any

import numpy as np

from p2psim.core.draws import draw_number, whole_below
from p2psim.core.jit import inlined, python_or_inlined
from p2psim.core.units import MAX_SECONDS, SECOND
from p2psim.simulation.engine.accessors import member, role_of, row_of, word_at
from p2psim.simulation.engine.accounts import account_send
from p2psim.simulation.engine.addresses import array_at, ask_python, record_at
from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.linking import service
from p2psim.simulation.engine.outbox import post_message, post_timer
from p2psim.simulation.engine.pool import CELL_BITS, POOL, take_block
from p2psim.simulation.engine.records import ENGINE, ENVELOPE, PEER_BITS, PROTOCOL, ROW
from p2psim.simulation.measuring.bins import SERIES, add_value
from p2psim.simulation.metrics import MAX_LOGGED_VALUES
from p2psim.simulation.traffic import MAX_MESSAGE_BYTES

SCRATCH_BYTES = 64_000_000

_HANDLE_CELL_BITS = 27  # the rest of a handle counts the timers, so that an old one matches none
_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


@service
def send(address: int, kind: int, receiver: int, size: int, reliable: int) -> int:
    """Put a message on its way, and return its envelope for the fields to be written into."""
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    # Only a SimPy process, whose protocol has no timers, can reach the prober.
    if not 0 <= receiver < engine.peers + (protocol.first_message == 0):
        fail("there is no peer {} to send to. They are 0 to {}", receiver, engine.peers - 1)
    if not 0 <= size <= MAX_MESSAGE_BYTES:
        fail("a message cannot have a size of {}", size)
    block = take_block(engine.pool, protocol.envelopes[np.uint64(kind)])
    envelope = record_at(block, ENVELOPE)
    envelope.handle, envelope.sender, envelope.kind = 0, engine.peer, kind
    account_send(engine, address, block, receiver, size)
    post_message(engine, receiver, block, size, reliable != 0)
    return block


@service
def set_timer(address: int, kind: int, owner: int, delay: float) -> int:
    """Returns the timer's envelope, and leaves its handle in the protocol's `last_handle`."""
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    if not 0 <= owner < engine.peers:
        fail("there is no peer {} to notify. They are 0 to {}", owner, engine.peers - 1)
    if not 0 <= delay <= MAX_SECONDS:
        fail("a timer's delay must be from zero to 100 years, not {} s", delay)
    block = take_block(engine.pool, protocol.envelopes[np.uint64(kind)])
    protocol.timers_set += 1
    serial = protocol.timers_set % (1 << 62 - _HANDLE_CELL_BITS) + 1
    protocol.last_handle = serial << _HANDLE_CELL_BITS | (block - engine.pool.start) >> CELL_BITS
    envelope = record_at(block, ENVELOPE)
    envelope.handle, envelope.kind = protocol.last_handle, kind
    envelope.session = record_at(row_of(address, owner), ROW).session
    envelope.owner = protocol.number << PEER_BITS | owner
    if not envelope.session & 1 or role_of(protocol, owner) < 0:
        envelope.handle = 0  # its owner is not there to hear it
    post_timer(engine, engine.now + int(np.rint(delay * SECOND)), owner, block)
    return block


@service
def cancel_timer(address: int, handle: int) -> None:
    """The timer stays in the queue, and is passed over when it is due."""
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    block = engine.pool.start + ((handle & (1 << _HANDLE_CELL_BITS) - 1) << CELL_BITS)
    if handle and (handle >> _HANDLE_CELL_BITS <= 0 or block >= engine.pool.unused):
        fail("{} is not a handle that set_timer returned", handle)
    envelope = record_at(block, ENVELOPE)
    if handle and envelope.handle == handle:
        if envelope.owner != protocol.number << PEER_BITS | engine.peer:
            fail("the timer is another peer's, and only that peer can cancel it")
        envelope.handle = 0


@service
def reserve(address: int, size: int) -> int:
    """Memory that lasts until the handler returns."""
    return _reserve(_engine(address), size)


@service
def copy_view(address: int) -> int:
    """A list of the peers in the gossip view: its size and then the peers, each an int64."""
    engine = _engine(address)
    views = engine.views
    size = array_at(views.sizes + engine.peer * views.row_bytes, (1,), _INT64)[0]
    block, peers = new_list(engine, size)
    first = views.peers + engine.peer * views.row_bytes
    for place in range(size):
        peers[place] = array_at(first + place * views.entry_bytes, (1,), _INT32)[0]
    return block


@service
def bootstrap(address: int, count: int) -> int:
    """A list, like `copy_view`'s, of distinct others that run the protocol now, in random order."""
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    if count < 0:
        fail("the bootstrap service cannot name {} peers", count)
    row = record_at(engine.row, ROW)
    own_place = member(engine, engine.peer).place if row.session & 1 else engine.online
    others = engine.online - (row.session & 1)
    block, peers = new_list(engine, min(count, protocol.members_online - (row.session & 1)))
    # A partial Fisher-Yates shuffle, which is then undone, so that no other protocol can tell.
    found = drawn = 0
    while found < len(peers):
        row.draws += 1
        place = drawn + whole_below(draw_number(row.draws), others - drawn)
        peers[found] = _swap_others(engine, own_place, drawn, place)
        found += role_of(protocol, peers[found]) >= 0
        drawn += 1
    for index in range(drawn - 1, -1, -1):
        draw = draw_number(row.draws - (drawn - 1 - index))
        _swap_others(engine, own_place, index, index + whole_below(draw, others - index))
    return block


@service
def record(address: int, metric: int, value: float) -> None:
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    if not math.isfinite(value):
        fail("a value to record or count must be a finite number, not {}", value)
    if engine.now >= engine.warmup:
        series = record_at(word_at(protocol.series, metric), SERIES)
        add_value(series, engine.now, engine.peer, value)


@service
def new_row(address: int, table: int, words: int) -> int:
    """Room for a row that begins with the time and the peer. In the warm-up it is thrown away."""
    protocol, engine = record_at(address, PROTOCOL), _engine(address)
    if engine.now < engine.warmup:
        return _reserve(engine, 8 * words)
    rows = record_at(word_at(protocol.tables, table), POOL)
    row: int = rows.unused
    if row + 8 * words > rows.end:
        fail("the table is past the limit of {} million values", MAX_LOGGED_VALUES // 10**6)
    rows.unused += 8 * words
    place = array_at(row, (2,), _INT64)
    place[0], place[1] = engine.now, engine.peer
    return row


@service
def region(address: int) -> int:
    engine = _engine(address)
    return int(array_at(engine.regions, (engine.peers,), _INT32)[engine.peer])


@service
def uptime(address: int) -> float:
    return float(ask_python(record_at(address, PROTOCOL).uptime, 0.0))


@service
def forecast(address: int, time: float) -> float:
    return float(ask_python(record_at(address, PROTOCOL).forecast, time))


@python_or_inlined
def list_capacity(size: int) -> int:
    """Of a slice, or a list of peers that a service returns: it has room to be added to."""
    return 2 * size + 16


@inlined
def _engine(protocol: int) -> Any:
    return record_at(record_at(protocol, PROTOCOL).engine, ENGINE)


@inlined
def _reserve(engine: Any, size: int) -> int:
    block: int = engine.scratch.unused
    if size > engine.scratch.end - block:
        fail(
            "the lists made in one call of a handler are past the limit of {} MB",
            SCRATCH_BYTES // 1_000_000,
        )
    engine.scratch.unused += size + 7 & -8
    return block


@inlined
def new_list(engine: Any, size: int) -> tuple[int, Any]:
    block = _reserve(engine, 8 * (1 + list_capacity(size)))
    array_at(block, (1,), _INT64)[0] = size
    return block, array_at(block + 8, (size,), _INT64)


@inlined
def _swap_others(engine: Any, own_place: int, first: int, second: int) -> int:
    """Swap two of the online peers, not counting the one that asks, and return the new first."""
    one = member(engine, first + (first >= own_place))
    other = member(engine, second + (second >= own_place))
    one.peer, other.peer = other.peer, one.peer
    return int(one.peer)
