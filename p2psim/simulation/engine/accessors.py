"""Small steps on the engine's record that several of its parts share."""

from typing import Any

import numpy as np

from p2psim.core.jit import inlined
from p2psim.simulation.engine.addresses import array_at, record_at
from p2psim.simulation.engine.pool import CELL_BITS
from p2psim.simulation.engine.queue import push
from p2psim.simulation.engine.records import MAX_PEERS, MEMBER, PEER_BITS, PROTOCOL, ROW
from p2psim.simulation.network.ports import PORT
from p2psim.simulation.network.routes import LEG, QUANTILES, TAIL_LEVELS, Routes

_FLOAT32, _FLOAT64, _ROW_BYTES = np.dtype(np.float32), np.dtype(np.float64), ROW.itemsize
_PORT_BYTES, _MEMBER_BYTES = PORT.itemsize, MEMBER.itemsize
_INT8, _INT64 = np.dtype(np.int8), np.dtype(np.int64)


@inlined
def schedule(engine: Any, time: int, protocol: int, peer: int, block: int) -> None:
    """Queue an envelope or a journey, packed into one number with its protocol and its peer."""
    cell, number = (block - engine.pool.start) >> CELL_BITS, record_at(protocol, PROTOCOL).number
    push(engine.queue, engine.pool, time, cell << 32 | number << PEER_BITS | peer)


@inlined
def unpack(engine: Any, content: int) -> tuple[int, int, int, int]:
    """The protocol, the peer's number, its row and the block of what `schedule` queued."""
    protocol, peer = engine.protocols[(content & 0xFFFFFFFF) >> PEER_BITS], content & MAX_PEERS
    block = engine.pool.start + (content >> 32 << CELL_BITS)
    return protocol, peer, row_of(protocol, peer), block


@inlined
def row_of(protocol: int, peer: int) -> int:
    return int(record_at(protocol, PROTOCOL).rows + peer * record_at(protocol, PROTOCOL).row_bytes)


@inlined
def host_row(engine: Any, host: int) -> Any:
    """The engine's own ROW for a peer or the prober."""
    return record_at(engine.hosts + host * _ROW_BYTES, ROW)


@inlined
def member(engine: Any, index: int) -> Any:
    return record_at(engine.members + index * _MEMBER_BYTES, MEMBER)


@inlined
def role_of(protocol: Any, peer: int) -> int:
    """0 for a peer that has no role, and -1 for one that does not run the protocol."""
    return int(array_at(protocol.roles + peer, (1,), _INT8)[0]) if protocol.roles else 0


@inlined
def word_at(array: int, index: int) -> int:
    """An item of an array of int64."""
    return int(array_at(array + 8 * index, (1,), _INT64)[0])


@inlined
def port_at(engine: Any, index: int) -> Any:
    return record_at(engine.queues.ports + index * _PORT_BYTES, PORT)


@inlined
def routes_of(engine: Any) -> Routes:
    at = engine.routes
    return Routes(
        array_at(at.access, (engine.peers + 1,), LEG),
        array_at(at.paths, (at.routers, at.routers), LEG),
        array_at(at.quantiles, (TAIL_LEVELS, QUANTILES), _FLOAT32),
        array_at(at.latency, (at.latencies,), _FLOAT64),
    )
