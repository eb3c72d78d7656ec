"""The run's hash function, which all peers share, and finding online peers by their hashes."""

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.draws import draw_number, whole_below
from p2psim.core.jit import inlined, no_alloc_kernel
from p2psim.simulation.engine.accessors import host_row, role_of
from p2psim.simulation.engine.addresses import array_at, ask_python, record_at
from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.linking import service
from p2psim.simulation.engine.records import ENGINE, PROTOCOL, ROW
from p2psim.simulation.engine.services import new_list

_INT32, _INT64 = np.dtype(np.int32), np.dtype(np.int64)


@no_alloc_kernel
def salted_hash(salt: int, number: int) -> int:
    """62 bits."""
    return int(np.int64(draw_number(np.uint64(salt) + np.uint64(number)) >> np.uint64(2)))


def peers_by_hash(salt: int, peers: int) -> Ints:
    hashes = np.arange(peers)
    _hash_all(salt, hashes)
    return np.argsort(hashes).astype(np.int32)


@no_alloc_kernel
def _hash_all(salt: int, numbers: Ints) -> None:
    for place in range(len(numbers)):
        numbers[place] = salted_hash(salt, numbers[place])


@service
def bootstrap_between(address: int, low: int, high: int, count: int) -> int:
    """Like `bootstrap`, among the peers whose hash is from `low` up to `high`."""
    protocol = record_at(address, PROTOCOL)
    engine = record_at(protocol.engine, ENGINE)
    if count < 0:
        fail("the bootstrap service cannot name {} peers", count)
    if not protocol.by_hash:
        ask_python(protocol.sort_by_hash, 0.0)
    everyone = array_at(protocol.by_hash, (engine.peers,), _INT32)
    peers = everyone[_below(everyone, protocol.salt, low) : _below(everyone, protocol.salt, high)]
    block, chosen = new_list(engine, min(count, len(peers)))

    # A partial Fisher-Yates shuffle, which is then undone to leave the peers in order.
    row, found, drawn = record_at(engine.row, ROW), 0, 0
    while found < len(chosen) and drawn < len(peers):
        chosen[found] = other = _swap(peers, drawn, row.draws + 1 + drawn)
        is_there = host_row(engine, other).session & 1 and role_of(protocol, other) >= 0
        found += bool(is_there) and other != engine.peer
        drawn += 1
    for place in range(drawn - 1, -1, -1):
        _swap(peers, place, row.draws + 1 + place)
    row.draws += drawn
    array_at(block, (1,), _INT64)[0] = found
    return block


@inlined
def _below(peers: Ints, salt: int, bound: int) -> int:
    """How many of the sorted peers have a hash below the bound."""
    low, high = 0, len(peers)
    while low < high:
        middle = (low + high) // 2
        if salted_hash(salt, peers[middle]) < bound:
            low = middle + 1
        else:
            high = middle
    return low


@inlined
def _swap(peers: Ints, place: int, counter: int) -> int:
    """Swap the peer at a place with one from there on, and return the peer that is there now."""
    other = place + whole_below(draw_number(counter), len(peers) - place)
    peers[place], peers[other] = peers[other], peers[place]
    return int(peers[place])
