"""Kademlia (Maymounkov and Mazières, 2002), with the defaults of libp2p's specification.

This file says what a peer does at each event. The others hold:

    state.py      the settings, and what a peer knows
    messages.py   the messages and timers
    table.py      the k-buckets
    lookup.py     the iterative lookup
    records.py    records, and the choice of their holders
    tasks.py      when lookups begin: for the workload, to refresh, and to republish
    measures.py   what no peer can see: recall, stale contacts and records found
"""

import math

from p2psim.handlers import Peer, Workload
from p2psim.protocols.kademlia import records, table, tasks
from p2psim.protocols.kademlia.lookup import advance, consider, end_lookup, result, settle
from p2psim.protocols.kademlia.measures import is_to_be_judged, observe, summary
from p2psim.protocols.kademlia.messages import (
    CONTACT_BYTES,
    MAINTENANCE,
    AskOutlook,
    ChooseHolders,
    FindNode,
    FindValue,
    LookupDone,
    Maintenance,
    Nodes,
    Outlook,
    Ping,
    PingTimeout,
    Pong,
    RequestTimeout,
    Retry,
    Rpc,
    Store,
    Value,
    send,
)
from p2psim.protocols.kademlia.state import (
    ID_BITS,
    OUTLOOK_STEPS,
    Lookup,
    Purpose,
    Settings,
    State,
    Status,
    Task,
    check_settings,
)

__all__ = ["Settings", "State", "check_settings", "observe", "summary"]


# Coming and going


def on_join(peer: Peer) -> None:
    """A peer looks up its own ID, and then refreshes its other buckets. One that returns too."""
    state = peer.state
    state.node_id, state.maintenance_at = peer.hash(peer.id), math.inf
    if peer.settings.tables == "full" and peer.now == peer.start:
        table.fill(peer)
    else:
        state.buckets[state.depth].refresh_at = 0
    tasks.maintain_by(peer, peer.now)


def on_leave(peer: Peer) -> None:
    for bucket in peer.state.buckets:
        bucket.is_pinging = False
    for lookup in peer.state.lookups:
        if lookup.task.purpose != Purpose.IDLE:
            tasks.abandon(peer, lookup)


def on_maintenance(peer: Peer, _: Maintenance) -> None:
    tasks.maintain(peer)


# The workload


class Search(Workload):
    count = "lookups"


class Put(Workload):
    count = "records"


class Get(Workload):
    count = "gets"


def on_search(peer: Peer, job: Search) -> None:
    target = peer.random.integers(1 << ID_BITS)
    tasks.begin(peer, Task(Purpose.LOOKUP, target, peer.now, job.number), tasks.NO_RECORD)


def on_put(peer: Peer, job: Put) -> None:
    record, published = records.new_record(peer, job.number), peer.state.published
    if len(published) < peer.settings.capacity:
        published.append(record)
        tasks.maintain_by(peer, record.due)
    else:
        peer.count("refused")
    tasks.put(peer, record)


def on_get(peer: Peer, job: Get) -> None:
    """Any of the records so far, as both kinds of job are spread evenly over the same time."""
    so_far = int(peer.settings.records * job.number / peer.settings.gets)
    tasks.get(peer, peer.random.integers(max(so_far, 1)))


def on_retry(peer: Peer, retry: Retry) -> None:
    tasks.begin(peer, retry.task, retry.record)


# The routing table


def on_ping(peer: Peer, ping: Ping) -> None:
    table.admit(peer, ping.sender)  # a ping in turn would set off a chain of them
    send(peer, ping.sender, Pong(ping.timer), 0, MAINTENANCE)


def on_pong(peer: Peer, pong: Pong) -> None:
    peer.cancel_timer(pong.timer)
    table.bucket_of(peer, pong.sender).is_pinging = False
    table.admit(peer, pong.sender)


def on_ping_timeout(peer: Peer, timeout: PingTimeout) -> None:
    bucket = table.bucket_of(peer, timeout.contact)
    bucket.is_pinging = False
    if bucket.contacts and bucket.contacts[0] == timeout.contact:  # so it has not been seen since
        bucket.contacts.pop(0)
    table.admit(peer, timeout.newcomer)


# Lookups


def on_find_node(peer: Peer, request: FindNode) -> None:
    send_closest(peer, request.sender, request.rpc, request.target)
    table.heard_from(peer, request.sender)


def on_find_value(peer: Peer, request: FindValue) -> None:
    if records.holds(peer, request.record):
        send(peer, request.sender, Value(request.rpc), peer.settings.size, request.rpc.slot)
    else:
        send_closest(peer, request.sender, request.rpc, records.key_of(peer, request.record))
    table.heard_from(peer, request.sender)


def send_closest(peer: Peer, asker: int, rpc: Rpc, target: int) -> None:
    contacts = table.closest(peer, target, asker)
    send(peer, asker, Nodes(rpc, contacts), CONTACT_BYTES * len(contacts), rpc.slot)


def on_nodes(peer: Peer, reply: Nodes) -> None:
    peer.cancel_timer(reply.rpc.timer)
    lookup = peer.state.lookups[reply.rpc.slot]
    if lookup.serial == reply.rpc.serial:
        hop = settle(lookup, reply.sender, Status.ANSWERED)
        consider(peer, lookup, reply.contacts, hop + 1)
        advance(peer, lookup)
    table.heard_from(peer, reply.sender)


def on_value(peer: Peer, reply: Value) -> None:
    peer.cancel_timer(reply.rpc.timer)
    lookup = peer.state.lookups[reply.rpc.slot]
    if lookup.serial == reply.rpc.serial:
        lookup.is_found = True
        end_lookup(peer, lookup)
    table.heard_from(peer, reply.sender)


def on_request_timeout(peer: Peer, timeout: RequestTimeout) -> None:
    table.forget(peer, timeout.contact)
    lookup = peer.state.lookups[timeout.slot]
    if lookup.serial == timeout.serial:
        lookup.timeouts += 1
        settle(lookup, timeout.contact, Status.FAILED)
        advance(peer, lookup)


def on_lookup_done(peer: Peer, done: LookupDone) -> None:
    lookup = peer.state.lookups[done.slot]
    task = lookup.task
    if tasks.is_put(task):
        records.ask_candidates(peer, lookup)
        return
    if task.purpose == Purpose.LOOKUP:
        log_lookup(peer, lookup)
    elif task.purpose == Purpose.GET:
        peer.log("gets", record=task.number, found=lookup.is_found, latency=peer.now - task.began)
    tasks.release(peer, lookup)


def log_lookup(peer: Peer, lookup: Lookup) -> None:
    """A peer cannot know whether its result is right, so `summary` judges that."""
    is_judged = is_to_be_judged(peer, lookup.task.number)
    peer.log(
        "lookups",
        lookup=lookup.task.number,
        target=lookup.task.target,
        latency=peer.now - lookup.task.began,
        hops=lookup.hops,
        requests=lookup.requests,
        timeouts=lookup.timeouts,
        is_judged=is_judged,
    )
    if is_judged:
        for contact in result(peer, lookup):
            peer.log("results", lookup=lookup.task.number, contact=contact)


# Storing records


def on_ask_outlook(peer: Peer, question: AskOutlook) -> None:
    chances = records.outlook(peer, question.policy, question.horizon)
    answer = Outlook(question.rpc, question.rank, chances)
    send(peer, question.sender, answer, OUTLOOK_STEPS, question.rpc.slot)


def on_outlook(peer: Peer, answer: Outlook) -> None:
    lookup = peer.state.lookups[answer.rpc.slot]
    if lookup.serial == answer.rpc.serial:
        lookup.outlooks[answer.rank] = answer.chances
        lookup.unanswered -= 1
        if lookup.unanswered == 0:
            peer.set_timer(ChooseHolders(lookup.slot, lookup.serial), 0)


def on_choose_holders(peer: Peer, timer: ChooseHolders) -> None:
    lookup = peer.state.lookups[timer.slot]
    if lookup.serial != timer.serial:
        return
    for holder in records.choose_holders(peer, lookup):
        if holder == peer.id:
            tasks.maintain_by(peer, records.hold(peer, lookup.record))
        else:
            records.send_copy(peer, holder, lookup)
    if lookup.task.purpose == Purpose.PUT:
        peer.log("puts", record=lookup.task.number, latency=peer.now - lookup.task.began)
    else:
        peer.count("republished")
    tasks.release(peer, lookup)


def on_store(peer: Peer, store: Store) -> None:
    tasks.maintain_by(peer, records.hold(peer, store.record))
    table.heard_from(peer, store.sender)
