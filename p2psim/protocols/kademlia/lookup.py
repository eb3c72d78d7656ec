"""The iterative lookup (section 2.3 of the paper, and "Peer routing" in libp2p's specification).

It asks the closest peers that it has heard of, alpha at a time, until the k closest have answered.
"""

from typing import Any

from p2psim.handlers import Peer
from p2psim.protocols.kademlia import table
from p2psim.protocols.kademlia.messages import (
    KEY_BYTES,
    FindNode,
    FindValue,
    LookupDone,
    RequestTimeout,
    Rpc,
    send,
)
from p2psim.protocols.kademlia.state import Candidate, Lookup, Purpose, Status, Task

BOOTSTRAP_CONTACTS = 4  # with only one, peers that join together would form islands


def start_lookup(peer: Peer, slot: int, task: Task) -> None:
    lookup = peer.state.lookups[slot]
    lookup.slot, lookup.task, lookup.is_found = slot, task, False
    lookup.requests = lookup.timeouts = lookup.hops = 0
    lookup.in_flight.clear()
    lookup.shortlist.clear()
    bucket = peer.state.buckets[table.bucket_index(peer, task.target)]
    bucket.refresh_at = peer.now + peer.settings.refresh

    consider(peer, lookup, table.closest(peer, task.target, peer.id), 1)
    if task.target == peer.state.node_id or not lookup.shortlist:
        consider(peer, lookup, peer.bootstrap(BOOTSTRAP_CONTACTS), 1)
    advance(peer, lookup)


def consider(peer: Peer, lookup: Lookup, contacts: list[int], hop: int) -> None:
    """Add the new ones to the shortlist. When that is full, the farthest gives way."""
    shortlist: Any = lookup.shortlist
    for contact in contacts:
        if contact not in shortlist.peer:
            place = rank(peer, lookup, contact)
            if place < shortlist.capacity:
                del shortlist[shortlist.capacity - 1 :]
                shortlist.insert(place, Candidate(contact, hop, Status.HEARD_OF))


def rank(peer: Peer, lookup: Lookup, contact: int) -> int:
    """How many on the shortlist are closer to the target."""
    target, closer = lookup.task.target, 0
    distance = table.distance(peer, contact, target)
    for candidate in lookup.shortlist:
        closer += table.distance(peer, candidate.peer, target) < distance
    return closer


def advance(peer: Peer, lookup: Lookup) -> None:
    """Ask more of the k closest candidates that have not failed, or end if all have answered."""
    seen = answered = 0
    for place, candidate in enumerate(lookup.shortlist):
        if candidate.status == Status.HEARD_OF and len(lookup.in_flight) < peer.settings.alpha:
            lookup.shortlist[place] = candidate._replace(status=Status.ASKED)
            ask(peer, lookup, candidate)
        seen += candidate.status != Status.FAILED
        answered += candidate.status == Status.ANSWERED
        if seen == peer.settings.k:
            break
    if answered == seen:
        end_lookup(peer, lookup)


def ask(peer: Peer, lookup: Lookup, candidate: Candidate) -> None:
    slot, contact, task = lookup.slot, candidate.peer, lookup.task
    lookup.in_flight.append(contact)
    lookup.requests += 1
    lookup.hops = max(lookup.hops, candidate.hop)
    timer = peer.set_timer(RequestTimeout(slot, lookup.serial, contact), peer.settings.timeout)
    rpc = Rpc(slot, lookup.serial, timer)
    if task.purpose == Purpose.GET:
        send(peer, contact, FindValue(rpc, task.number), KEY_BYTES, slot)
    else:
        send(peer, contact, FindNode(rpc, task.target), KEY_BYTES, slot)


def settle(lookup: Lookup, contact: int, status: int) -> int:
    """Note that a request is over, and return its hop."""
    if contact in lookup.in_flight:  # a reply may still come after its timeout
        lookup.in_flight.remove(contact)
    shortlist: Any = lookup.shortlist
    if contact not in shortlist.peer:  # closer ones have pushed it off
        return lookup.hops
    place = shortlist.peer.index(contact)
    hop: int = shortlist[place].hop
    shortlist[place] = Candidate(contact, hop, status)
    return hop


def end_lookup(peer: Peer, lookup: Lookup) -> None:
    lookup.serial += 1
    peer.set_timer(LookupDone(lookup.slot), 0)


def result(peer: Peer, lookup: Lookup) -> list[int]:
    """The k closest peers that have answered, the closest first."""
    answered = [each.peer for each in lookup.shortlist if each.status == Status.ANSWERED]
    return answered[: peer.settings.k]
