"""Gossip, which mends what the mesh misses: peers outside it hear what there is, and may ask."""

from p2psim.handlers import Int32, Message, Peer, up_to
from p2psim.protocols.gossipsub.connections import place_of
from p2psim.protocols.gossipsub.relay import has_seen, send_post
from p2psim.protocols.gossipsub.state import FRAME_BYTES, ID_BYTES, TOPIC_BYTES, topic_of

IDS_AT_ONCE = 24  # a longer list goes out as several messages


class IHave(Message):
    ids: list[Int32] = up_to(IDS_AT_ONCE)


class IWant(Message):
    ids: list[Int32] = up_to(IDS_AT_ONCE)


def emit_gossip(peer: Peer, topic: int) -> None:
    state, settings, own = peer.state, peer.settings, peer.state.topics[topic]
    older = sum(state.windows[: settings.mcache_len - settings.mcache_gossip])
    ids = [post.id for post in state.mcache[older:] if topic_of(peer, post.id) == topic]
    if not ids:
        return
    eager = own.mesh if state.subscribed[topic] else own.fanout
    lazy = [other for other in own.peers.peer if other not in eager.peer]
    chosen = peer.random.sample(lazy, max(settings.d_lazy, int(settings.gossip_factor * len(lazy))))
    for start in range(0, len(ids), IDS_AT_ONCE):
        offer = IHave(ids[start : start + IDS_AT_ONCE])
        size = FRAME_BYTES + TOPIC_BYTES + ID_BYTES * len(offer.ids)
        for other in chosen:
            peer.send(other, offer, size, reliable=True)


def shift_mcache(peer: Peer) -> None:
    """Drop the oldest window's messages, and open a new window."""
    del peer.state.mcache[: peer.state.windows.pop(0)]
    peer.state.windows.append(0)


def on_ihave(peer: Peer, offer: IHave) -> None:
    wanted = offer.ids.copy()
    wanted.clear()
    for each in offer.ids:
        if not has_seen(peer, each) and peer.now >= peer.state.asked_until[each]:
            wanted.append(each)
    if wanted and place_of(peer, offer.sender) >= 0:
        for each in wanted:
            peer.state.asked_until[each] = peer.now + peer.settings.iwant_followup
        peer.count("iwants", len(wanted))
        peer.send(offer.sender, IWant(wanted), FRAME_BYTES + ID_BYTES * len(wanted), reliable=True)


def on_iwant(peer: Peer, request: IWant) -> None:
    mcache, place = peer.state.mcache, place_of(peer, request.sender)
    for each in request.ids:
        if place >= 0 and each in mcache.id:
            send_post(peer, place, mcache[mcache.id.index(each)])
