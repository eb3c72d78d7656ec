"""The mesh of each topic: the few neighbours with which a peer exchanges whole messages."""

# A type checker does not know `neighbours.peer`, which is that field of each item.
# mypy: disable-error-code="attr-defined"

from p2psim.handlers import Int32, Message, Peer
from p2psim.protocols.gossipsub.connections import discard
from p2psim.protocols.gossipsub.state import FRAME_BYTES, TOPIC_BYTES, Neighbour, Topic


class Graft(Message):
    topic: Int32


class Prune(Message):
    topic: Int32
    backoff: float


def maintain_mesh(peer: Peer, topic: int) -> None:
    settings, mesh = peer.settings, peer.state.topics[topic].mesh
    if len(mesh) < settings.d_low:
        graft(peer, topic, settings.d - len(mesh), False)
    if len(mesh) > settings.d_high:
        thin_out(peer, topic)
    # The outbound quota keeps those who dial this peer from taking over its mesh.
    outbound = mesh.outbound.count(True)
    if len(mesh) >= settings.d_low and outbound < settings.d_out:
        graft(peer, topic, settings.d_out - outbound, True)
    peer.record("mesh_degree", len(mesh))


def graft(peer: Peer, topic: int, count: int, only_outbound: bool) -> None:
    own = peer.state.topics[topic]
    expired = peer.now - peer.settings.heartbeat_interval  # with slack, lest it be too early there
    candidates = [
        each
        for each in own.peers
        if each.backoff < expired
        and (each.outbound or not only_outbound)
        and each.peer not in own.mesh.peer
    ]
    for each in peer.random.sample(candidates, count):
        own.mesh.append(each)
        peer.count("grafts")
        peer.send(each.peer, Graft(topic), FRAME_BYTES + TOPIC_BYTES, reliable=True)


def thin_out(peer: Peer, topic: int) -> None:
    """Prune at random down to `d`, but not below the outbound quota."""
    settings, mesh = peer.settings, peer.state.topics[topic].mesh
    for each in peer.random.permutation(mesh):
        is_needed = each.outbound and mesh.outbound.count(True) <= settings.d_out
        if len(mesh) > settings.d and not is_needed:
            prune(peer, topic, each.peer)


def prune(peer: Peer, topic: int, other: int) -> None:
    backoff = peer.settings.prune_backoff
    back_off(peer.state.topics[topic], other, peer.now + backoff)
    peer.count("prunes")
    peer.send(other, Prune(topic, backoff), FRAME_BYTES + TOPIC_BYTES, reliable=True)


def on_graft(peer: Peer, request: Graft) -> None:
    own, other = peer.state.topics[request.topic], request.sender
    if other in own.peers.peer and other not in own.mesh.peer:
        neighbour = own.peers[own.peers.peer.index(other)]
        is_full = len(own.mesh) >= peer.settings.d_high and not neighbour.outbound
        if is_full or peer.now < neighbour.backoff:
            prune(peer, request.topic, other)
        else:
            own.mesh.append(neighbour)


def on_prune(peer: Peer, notice: Prune) -> None:
    own = peer.state.topics[notice.topic]
    if notice.sender in own.peers.peer:
        back_off(own, notice.sender, peer.now + notice.backoff)


def back_off(own: Topic, other: int, until: float) -> None:
    discard(own.mesh, other)
    place = own.peers.peer.index(other)
    own.peers[place] = Neighbour(other, own.peers[place].outbound, until)


def maintain_fanout(peer: Peer, own: Topic) -> None:
    """For a topic to which the peer does not subscribe: `d` peers, if it has published lately."""
    if peer.now > own.fanout_until:
        own.fanout.clear()
    elif len(own.fanout) < peer.settings.d:
        candidates = [each for each in own.peers if each.peer not in own.fanout.peer]
        own.fanout.extend(peer.random.sample(candidates, peer.settings.d - len(own.fanout)))
