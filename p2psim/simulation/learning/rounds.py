"""A round of requests to watched peers, and their answers.

These messages affect neither each other nor the gossip, so they need no queue. When a round's
time is up, each is followed from its sending to its arrival, against who was online then.
Like any other message, it meets the links as they are when it is sent. So a round in which links
change is settled in phases, one for each state of the links.
"""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import DOWN, UNKNOWN, UP, Bools, Histories, Ints
from p2psim.core.draws import draw_number
from p2psim.core.jit import inlined, no_alloc_kernel
from p2psim.simulation.network.routes import LOST, Routes, transit
from p2psim.simulation.overlay.views import Views
from p2psim.simulation.traffic import DELIVERED, DROPPED, count_sent
from p2psim.traces.intervals import Intervals

POSITION_BYTES = 4  # says from which sample a history is wanted, or given
SAMPLES_PER_BYTE = 4

_OFFLINE, _ONLINE, _CHURNING = range(3)  # all through a round, or joining or leaving in it


class WatchLists(NamedTuple):
    watched: Ints  # (peers, length) int32: each list, of which `filled` places are in use
    filled: Ints  # (peers,) int32
    reach: Ints  # (peers, length) int32: the watcher knows of samples [0, reach)
    since: Ints  # (peers, length) int32: the sample of the first round in which it is asked
    # With pings only; otherwise these two have no samples.
    listened: Bools  # (peers, samples): the watcher was online all through the round
    answered: Ints  # (peers, samples, ceil(length / 8)) uint8: a bit for each place


class Round(NamedTuple):
    sample: int
    start: int  # ns
    deadline: int  # ns
    counter: int  # of the random stream


class Phase(NamedTuple):
    """A part of a round in which no link changes. The requests leave as the first one starts."""

    start: int  # ns
    end: int  # ns
    routes: Routes


@no_alloc_kernel
def fill_watch_lists(
    watch: WatchLists, views: Views, peers: Ints, sample: int, listed_by: Ints
) -> None:
    """Add the strangers in each of these peers' views to its list, while there is room."""
    for peer in peers:
        for place in range(watch.filled[peer]):
            listed_by[watch.watched[peer, place]] = peer
        for position in range(views.sizes[peer]):
            other, place = views.peers[peer, position], watch.filled[peer]
            if listed_by[other] != peer and place < watch.watched.shape[1]:
                watch.watched[peer, place], watch.since[peer, place] = other, sample
                watch.filled[peer] += 1


@no_alloc_kernel
def settle_round(
    watch: WatchLists,
    round_: Round,
    first: Phase,
    phase: Phase,
    up: Intervals,
    traffic: Ints,
    presence: Ints,
) -> None:
    """Every peer online at the round's start asks each peer that it watches.

    This settles the answers that are sent in `phase`. Each call finds the same requests again from
    the same draws, and the call for the `first` phase counts them.
    """
    for peer in range(len(presence)):
        passed = _edges_passed(up, peer, round_.start)
        steady = passed == _edges_passed(up, peer, round_.deadline)
        presence[peer] = passed % 2 if steady else _CHURNING

    transport = _Transport(up, presence, first, phase, traffic, round_.deadline)
    for peer in range(len(presence)):
        if not _is_online(transport, peer, round_.start):
            continue
        if watch.listened.size:
            watch.listened[peer, round_.sample] = presence[peer] == _ONLINE
        for place in range(watch.filled[peer]):
            if watch.since[peer, place] <= round_.sample:
                _ask(watch, round_, transport, peer, place)


class _Transport(NamedTuple):
    up: Intervals
    presence: Ints  # (peers,) uint8, during the round
    first: Phase
    phase: Phase
    traffic: Ints
    deadline: int


@inlined
def _ask(watch: WatchLists, round_: Round, transport: _Transport, peer: int, place: int) -> None:
    other, pings = watch.watched[peer, place], watch.listened.size > 0
    counter = round_.counter + 2 * (peer * watch.watched.shape[1] + place)
    arrival = _arrival(transport, transport.first.routes, peer, other, round_.start, counter)
    if transport.phase.start == round_.start:
        _count(transport.traffic, 0 if pings else POSITION_BYTES, arrival)
    if pings:
        watch.reach[peer, place] = round_.sample + 1
    if arrival == LOST or not transport.phase.start <= arrival < transport.phase.end:
        return
    arrival = _arrival(transport, transport.phase.routes, other, peer, arrival, counter + 1)
    new_samples = round_.sample + 1 - watch.reach[peer, place]
    answer_bytes = 0 if pings else POSITION_BYTES - (-new_samples // SAMPLES_PER_BYTE)
    _count(transport.traffic, answer_bytes, arrival)
    if arrival != LOST:
        watch.reach[peer, place] = round_.sample + 1
        if pings:
            watch.answered[peer, round_.sample, place >> 3] |= 1 << (place & 7)


@inlined
def _arrival(
    transport: _Transport, routes: Routes, sender: int, receiver: int, now: int, counter: int
) -> int:
    """When a message arrives, or LOST. After the deadline, nobody is waiting for it."""
    if transport.presence[np.uint64(receiver)] == _OFFLINE:
        return LOST
    delay = transit(routes, sender, receiver, draw_number(counter))
    if (
        delay != LOST
        and now + delay < transport.deadline
        and _is_online(transport, receiver, now + delay)
    ):
        return now + delay
    return LOST


@inlined
def _count(traffic: Ints, size: int, arrival: int) -> None:
    count_sent(traffic, size)
    traffic[DROPPED if arrival == LOST else DELIVERED] += 1


@inlined
def _is_online(transport: _Transport, peer: int, time: int) -> bool:
    presence = transport.presence[np.uint64(peer)]
    if presence == _CHURNING:
        return _edges_passed(transport.up, peer, time) % 2 == 1
    return bool(presence == _ONLINE)


@inlined
def _edges_passed(up: Intervals, peer: int, time: int) -> int:
    """How often a peer has joined or left by `time`: odd while it is online."""
    low, high = up.offsets[peer], up.offsets[peer + 1]
    while low < high:
        middle = (low + high) // 2
        if up.edges[middle] <= time:
            low = middle + 1
        else:
            high = middle
    return int(low - up.offsets[peer])


@no_alloc_kernel
def write_pinged(histories: Histories, watch: WatchLists, peer: int) -> None:
    """Fill (length, samples) with what a peer's own pings have told it of each watched peer."""
    for place in range(len(histories)):
        for sample in range(histories.shape[1]):
            if sample >= watch.since[peer, place] and watch.listened[peer, sample]:
                answered = watch.answered[peer, sample, place >> 3] >> (place & 7) & 1
                histories[place, sample] = UP if answered else DOWN
            else:
                histories[place, sample] = UNKNOWN
