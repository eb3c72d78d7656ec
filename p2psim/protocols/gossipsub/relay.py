"""A message's way: it is published, and then received, validated and forwarded by each peer."""

from p2psim.handlers import Int32, Message, Peer, Timer, Workload
from p2psim.protocols.gossipsub.connections import place_of
from p2psim.protocols.gossipsub.mesh import maintain_fanout
from p2psim.protocols.gossipsub.state import BITS, FRAME_BYTES, ID_BYTES, Neighbour, Post, topic_of


class Publish(Workload):
    count = "publish"


class Payload(Message):
    post: Post


class Validated(Timer):
    post: Post


class IDontWant(Message):
    id: Int32


def on_publish(peer: Peer, job: Publish) -> None:
    state, settings = peer.state, peer.settings
    post, topic = Post(job.number, 0, peer.now), topic_of(peer, job.number)
    peer.log("published", id=post.id, topic=topic)
    state.seen_until[post.id] = peer.now + settings.seen_ttl
    state.delivered_at[post.id] = peer.now
    cache(peer, post)
    own = state.topics[topic]
    if settings.flood_publish or settings.router == "floodsub":
        forward(peer, post, own.peers)
    elif state.subscribed[topic]:
        forward(peer, post, own.mesh)
    else:
        own.fanout_until = peer.now + settings.fanout_ttl
        maintain_fanout(peer, own)
        forward(peer, post, own.fanout)


def on_payload(peer: Peer, payload: Payload) -> None:
    state, post, place = peer.state, payload.post, place_of(peer, payload.sender)
    if place < 0:  # its connection has closed since
        return
    state.copies[post.id] += 1
    if not has_seen(peer, post.id):
        if state.seen_until[post.id] > 0:  # too long ago, so all is forgotten
            for each in range(len(state.connections)):
                state.dont_send[each, post.id // BITS] &= ~(1 << post.id % BITS)
        state.seen_until[post.id] = peer.now + peer.settings.seen_ttl
        if peer.settings.idontwant:
            decline(peer, post.id, payload.sender)
        peer.set_timer(Validated(post), peer.settings.validation)
    note_holder(peer, place, post.id)


def on_validated(peer: Peer, validated: Validated) -> None:
    post = validated.post
    if peer.state.delivered_at[post.id] == 0:
        peer.state.delivered_at[post.id] = peer.now
        peer.record("delay", peer.now - post.published, unit="s")
        peer.record("hops", post.hops)
    if peer.settings.forwards:
        cache(peer, post)
        own = peer.state.topics[topic_of(peer, post.id)]
        forward(peer, post, own.peers if peer.settings.router == "floodsub" else own.mesh)


def decline(peer: Peer, message_id: int, source: int) -> None:
    """Tell the mesh at once, before validating, that it need not send this message."""
    for each in peer.state.topics[topic_of(peer, message_id)].mesh:
        if each.peer != source:
            peer.send(each.peer, IDontWant(message_id), FRAME_BYTES + ID_BYTES, reliable=True)


def on_idont_want(peer: Peer, notice: IDontWant) -> None:
    place = place_of(peer, notice.sender)
    if place >= 0:
        note_holder(peer, place, notice.id)


def forward(peer: Peer, post: Post, neighbours: list[Neighbour]) -> None:
    """In random order, as the first in the uplink's queue are served first."""
    for each in peer.random.permutation(neighbours):
        send_post(peer, place_of(peer, each.peer), post)


def send_post(peer: Peer, place: int, post: Post) -> None:
    """Over the connection at that place, unless its other end has the message."""
    if not peer.state.dont_send[place, post.id // BITS] & 1 << post.id % BITS:
        payload = Payload(Post(post.id, post.hops + 1, post.published))
        size = round(peer.settings.size * (1 + peer.settings.overhead))
        peer.send(peer.state.connections[place].peer, payload, size, reliable=True)


def note_holder(peer: Peer, place: int, message_id: int) -> None:
    peer.state.dont_send[place, message_id // BITS] |= 1 << message_id % BITS


def has_seen(peer: Peer, message_id: int) -> bool:
    return bool(peer.now < peer.state.seen_until[message_id])


def cache(peer: Peer, post: Post) -> None:
    if peer.settings.router == "gossipsub" and post.id not in peer.state.mcache.id:
        peer.state.mcache.append(post)
        peer.state.windows[-1] += 1
