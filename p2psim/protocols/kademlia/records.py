"""Records: holding them, and choosing their holders among the peers that a lookup has found."""

from typing import Any

import numpy as np

from p2psim.handlers import Array, Peer
from p2psim.protocols.kademlia import table
from p2psim.protocols.kademlia.lookup import result
from p2psim.protocols.kademlia.messages import (
    KEY_BYTES,
    AskOutlook,
    ChooseHolders,
    Rpc,
    Store,
    send,
)
from p2psim.protocols.kademlia.state import OUTLOOK_STEPS, Lookup, Policy, Record

# No peer is counted on entirely, or the copies after one that is "certain" would go anywhere.
MOST_CERTAIN = 0.99


def key_of(peer: Peer, record: int) -> int:
    return peer.hash(peer.population + record)  # lower numbers give the peers' IDs


def new_record(peer: Peer, number: int) -> Record:
    settings, policy = peer.settings, Policy.DISTANCE
    if settings.holders != "distance":
        policy = Policy.UPTIME if settings.holders == "uptime" else Policy.FORECAST
    expires, due = peer.now + settings.expiry, peer.now + settings.republish
    return Record(number, expires, due, settings.copies, policy)


def holds(peer: Peer, number: int) -> bool:
    held = peer.state.held
    return number in held.number and bool(held[held.number.index(number)].expires > peer.now)


def hold(peer: Peer, record: Record) -> float:
    """Keep a record, and return when to replicate it.

    Each copy that arrives puts that off, by a random time. So in each round one holder does it,
    and spares the others (section 2.5).
    """
    held, expires = peer.state.held, record.expires
    due: float = peer.now + peer.settings.replicate * peer.random.uniform(1, 1.1)
    if record.number in held.number:
        expires = max(expires, held.pop(held.number.index(record.number)).expires)
    if len(held) == peer.settings.capacity:
        drop_expired(peer)
    if len(held) == peer.settings.capacity:
        peer.count("refused")
    else:
        held.append(record._replace(expires=expires, due=due))
    return due


def drop_expired(peer: Peer) -> None:
    if peer.state.held:  # an empty list is left unwritten, and then takes no memory
        peer.state.held = [record for record in peer.state.held if record.expires > peer.now]


def candidates(peer: Peer, lookup: Lookup) -> list[int]:
    """The peers that may hold the record, the closest first. This peer may be among them."""
    found = result(peer, lookup)
    found.append(peer.id)
    found.sort(key=lambda contact: table.distance(peer, contact, lookup.task.target))
    return found[: min(max(peer.settings.candidates, lookup.record.copies), peer.settings.k)]


def ask_candidates(peer: Peer, lookup: Lookup) -> None:
    """Ask for their outlooks, until the record is next put. One that stays silent comes last."""
    settings, record, slot = peer.settings, lookup.record, lookup.slot
    lookup.unanswered = 0
    contacts = candidates(peer, lookup)
    if record.policy != Policy.DISTANCE and len(contacts) > record.copies:
        lookup.outlooks.fill(0)
        horizon = max(min(record.expires - peer.now, settings.republish, settings.replicate), 0.0)
        for rank, contact in enumerate(contacts):
            if contact == peer.id:
                lookup.outlooks[rank] = outlook(peer, record.policy, horizon)
            else:
                question = AskOutlook(Rpc(slot, lookup.serial, 0), rank, record.policy, horizon)
                send(peer, contact, question, 4, slot)
                lookup.unanswered += 1
    peer.set_timer(ChooseHolders(slot, lookup.serial), settings.timeout if lookup.unanswered else 0)


def outlook(peer: Peer, policy: int, horizon: float) -> Any:
    """This peer's own chances of being online, in the middle of each step of the horizon."""
    chances = np.zeros(OUTLOOK_STEPS)
    for step in range(OUTLOOK_STEPS):
        ahead = (step + 0.5) / OUTLOOK_STEPS * horizon
        chances[step] = peer.uptime if policy == Policy.UPTIME else peer.forecast(ahead)
    return chances


def choose_holders(peer: Peer, lookup: Lookup) -> list[int]:
    contacts, copies = candidates(peer, lookup), lookup.record.copies
    if lookup.record.policy == Policy.DISTANCE or len(contacts) <= copies:
        return contacts[:copies]
    return [contacts[rank] for rank in best_cover(lookup.outlooks[: len(contacts)], copies)]


def best_cover(outlooks: Array[float], count: int) -> list[int]:
    """Greedily, the rows that leave the least chance of none being online. Ties go to the first."""
    uncovered, left, chosen = np.ones(OUTLOOK_STEPS), list(range(len(outlooks))), []
    for _ in range(count):
        best = max(left, key=lambda row: (uncovered * outlooks[row]).sum())
        left.remove(best)
        chosen.append(best)
        uncovered *= 1 - MOST_CERTAIN * outlooks[best]
    return chosen


def send_copy(peer: Peer, holder: int, lookup: Lookup) -> None:
    send(peer, holder, Store(lookup.record), KEY_BYTES + peer.settings.size, lookup.slot)
