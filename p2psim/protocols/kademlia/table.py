"""The routing table: k-buckets, of which the last splits when it is full (sections 2.2 and 2.4).

A contact is a peer's number, which serves as its address. Its node ID is the hash of that.
"""

from p2psim.handlers import Peer
from p2psim.protocols.kademlia.messages import MAINTENANCE, Ping, PingTimeout, send
from p2psim.protocols.kademlia.state import ID_BITS, MAX_BUCKETS, Bucket


def distance(peer: Peer, contact: int, key: int) -> int:
    return peer.hash(contact) ^ key


def bucket_index(peer: Peer, key: int) -> int:
    shared_bits = ID_BITS - (peer.state.node_id ^ key).bit_length()
    return int(min(shared_bits, peer.state.depth))


def bucket_of(peer: Peer, contact: int) -> Bucket:
    bucket: Bucket = peer.state.buckets[bucket_index(peer, peer.hash(contact))]
    return bucket


def bucket_range(peer: Peer, index: int) -> tuple[int, int]:
    """The keys, from and up to, that first differ from the peer's ID in this bit."""
    width = 1 << ID_BITS - 1 - index
    low = (peer.state.node_id ^ width) & -width
    return low, low + width


def heard_from(peer: Peer, contact: int) -> None:
    """The paper's rule: a full bucket takes a newcomer only if its oldest contact fails a ping."""
    if not admit(peer, contact):
        bucket = bucket_of(peer, contact)
        if not bucket.is_pinging:
            bucket.is_pinging = True
            oldest = bucket.contacts[0]
            timer = peer.set_timer(PingTimeout(oldest, contact), peer.settings.timeout)
            send(peer, oldest, Ping(timer), 0, MAINTENANCE)


def admit(peer: Peer, contact: int) -> bool:
    """Make a contact the most recently seen of its bucket. False if there is no room for it."""
    while True:
        index = bucket_index(peer, peer.hash(contact))
        contacts = peer.state.buckets[index].contacts
        if contact in contacts:
            contacts.remove(contact)
        if len(contacts) < peer.settings.k:
            contacts.append(contact)
            return True
        if index < peer.state.depth or index == MAX_BUCKETS - 1:
            return False
        split_last_bucket(peer)


def split_last_bucket(peer: Peer) -> None:
    state = peer.state
    far, near = state.buckets[state.depth], state.buckets[state.depth + 1]
    state.depth += 1
    near.refresh_at, far.refresh_at = far.refresh_at, 0.0
    contacts = far.contacts.copy()
    far.contacts.clear()
    for contact in contacts:
        bucket_of(peer, contact).contacts.append(contact)


def forget(peer: Peer, contact: int) -> None:
    contacts = bucket_of(peer, contact).contacts
    if contact in contacts:
        contacts.remove(contact)


def closest(peer: Peer, key: int, asker: int) -> list[int]:
    """The k contacts closest to a key, in any order, and leaving out the peer that asks.

    Buckets do not overlap in distance. The nearest are those of the bits in which the key differs
    from the peer's ID, going down the table. Then come the last, and the others, going back up.
    """
    depth, differences = peer.state.depth, peer.state.node_id ^ key
    found: list[int] = peer.state.closest
    found.clear()
    for step in range(2 * depth + 1):
        index = min(step, 2 * depth - step)
        if step == depth or (differences >> ID_BITS - 1 - index & 1) == (step < depth):
            contacts = peer.state.buckets[index].contacts.copy()
            if asker in contacts:
                contacts.remove(asker)
            room = peer.settings.k - len(found)
            if len(contacts) > room:
                contacts.sort(key=lambda contact: distance(peer, contact, key))
                del contacts[room:]
            found.extend(contacts)
            if len(found) == peer.settings.k:
                break
    return found


def fill(peer: Peer) -> None:
    """Start with the table of a network that has long been still, at no cost."""
    state, k = peer.state, peer.settings.k
    while True:
        width = 1 << ID_BITS - state.depth
        low = state.node_id & -width
        nearby = peer.bootstrap_between(low, low + width, k + 1)
        bucket = state.buckets[state.depth]
        bucket.refresh_at = peer.now + peer.random.uniform(0, peer.settings.refresh)
        if len(nearby) <= k or state.depth == MAX_BUCKETS - 1:
            bucket.contacts = nearby[:k]
            return
        low, high = bucket_range(peer, state.depth)
        bucket.contacts = peer.bootstrap_between(low, high, k)
        state.depth += 1
