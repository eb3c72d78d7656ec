"""When lookups begin: the workload's as a slot is free, and maintenance one lookup at a time."""

import math

from p2psim.handlers import Peer
from p2psim.protocols.kademlia import records, table
from p2psim.protocols.kademlia.lookup import start_lookup
from p2psim.protocols.kademlia.messages import MAINTENANCE, Maintenance, Retry
from p2psim.protocols.kademlia.state import Lookup, Purpose, Record, Task

NO_RECORD = Record(0, 0.0, 0.0, 0, 0)


def put(peer: Peer, record: Record) -> None:
    key = records.key_of(peer, record.number)
    begin(peer, Task(Purpose.PUT, key, peer.now, record.number), record)


def get(peer: Peer, number: int) -> None:
    if records.holds(peer, number):
        peer.log("gets", record=number, found=True, latency=0.0)
    else:
        key = records.key_of(peer, number)
        begin(peer, Task(Purpose.GET, key, peer.now, number), NO_RECORD)


def begin(peer: Peer, task: Task, record: Record) -> None:
    """Start a task of the workload. If all slots are taken it waits, and its latency shows that."""
    for slot in range(1, 1 + peer.settings.concurrency):
        if peer.state.lookups[slot].task.purpose == Purpose.IDLE:
            peer.state.lookups[slot].record = record
            start_lookup(peer, slot, task)
            return
    waited = peer.now - task.began
    peer.count("delayed", waited == 0)
    peer.set_timer(Retry(task, record), max(waited / 4, 0.1))


def release(peer: Peer, lookup: Lookup) -> None:
    lookup.serial += 1
    lookup.task = lookup.task._replace(purpose=Purpose.IDLE)
    if lookup.slot == MAINTENANCE:
        maintain_by(peer, peer.now)


def abandon(peer: Peer, lookup: Lookup) -> None:
    """The peer is leaving. If it was putting a record of its own, it will when it returns."""
    task, published = lookup.task, peer.state.published
    if is_put(task) and task.number in published.number:
        place = published.number.index(task.number)
        published[place] = published[place]._replace(due=peer.now)
    peer.count("abandoned", lookup.slot != MAINTENANCE)
    release(peer, lookup)


def is_put(task: Task) -> bool:
    return task.purpose == Purpose.PUT or task.purpose == Purpose.REPUBLISH


def maintain_by(peer: Peer, time: float) -> None:
    """Look for maintenance to do at that time, or sooner."""
    state = peer.state
    if time < state.maintenance_at:
        peer.cancel_timer(state.maintenance_timer)
        state.maintenance_at = time
        state.maintenance_timer = peer.set_timer(Maintenance(), max(time - peer.now, 0.0))


def maintain(peer: Peer) -> None:
    """Start what is most overdue, or wait until something is due."""
    state = peer.state
    now = max(peer.now, state.maintenance_at)  # the timer was rounded to a nanosecond
    state.maintenance_at = math.inf
    if state.lookups[MAINTENANCE].task.purpose != Purpose.IDLE:
        return
    records.drop_expired(peer)
    index = min(range(state.depth, -1, -1), key=lambda index: state.buckets[index].refresh_at)
    republish_at, own = first_due(state.published)
    replicate_at, held = first_due(state.held)
    due = min(state.buckets[index].refresh_at, republish_at, replicate_at)
    if due > now:
        maintain_by(peer, due)
    elif due == republish_at:
        state.published[own] = records.new_record(peer, state.published[own].number)
        put_again(peer, state.published[own])
    elif due == replicate_at:
        put_again(peer, state.held[held])
        records.hold(peer, state.held[held])  # until the next round
    else:
        task = Task(Purpose.REFRESH, refresh_target(peer, index), peer.now, 0)
        start_lookup(peer, MAINTENANCE, task)


def put_again(peer: Peer, record: Record) -> None:
    peer.state.lookups[MAINTENANCE].record = record
    key = records.key_of(peer, record.number)
    start_lookup(peer, MAINTENANCE, Task(Purpose.REPUBLISH, key, peer.now, record.number))


def first_due(items: list[Record]) -> tuple[float, int]:
    """The time at which one of these records is next to be put, and its place."""
    due, first = math.inf, 0
    for place, record in enumerate(items):
        if record.due < due:
            due, first = record.due, place
    return due, first


def refresh_target(peer: Peer, index: int) -> int:
    """A random key of the bucket's. For the last bucket it is the peer's own ID, as in joining."""
    if index == peer.state.depth:
        return int(peer.state.node_id)
    low, high = table.bucket_range(peer, index)
    return peer.random.integers(low, high)
