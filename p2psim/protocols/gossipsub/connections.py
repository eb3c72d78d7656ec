"""What libp2p does below the router: dialling, exchanging subscriptions, and noticing who left."""

# A type checker does not know `neighbours.peer`, which is that field of each item.
# mypy: disable-error-code="attr-defined"

import math

from p2psim.handlers import Int32, Message, Peer, Timer, up_to
from p2psim.protocols.gossipsub.state import FRAME_BYTES, TOPIC_BYTES, Connection, Neighbour

CANDIDATES = 4  # to ask for at a time, as some may be connected already


class Dial(Message):
    id: int
    expires: float
    topics: list[Int32] = up_to("subscriptions")


class Accept(Message):
    id: int
    topics: list[Int32] = up_to("subscriptions")


class DialTimeout(Timer):
    peer: Int32
    id: int


class Closed(Timer):
    """The other end has gone. It stands for the keep-alive that would find that out."""

    peer: Int32
    id: int


def dial(peer: Peer) -> None:
    """Dial one more random online peer, if it lacks any. Each answer and heartbeat calls this.

    So connections come one by one, as a real client finds them, and a mesh forms among the first.
    """
    state, settings = peer.state, peer.settings
    if state.outbound == settings.dials:
        return
    for other in peer.bootstrap(CANDIDATES):
        if other not in state.connections.peer:
            expires = peer.now + settings.dial_timeout
            hello = Dial(peer.random.integers(2**62), expires, subscriptions(peer))
            state.connections.append(Connection(other, True, False, hello.id))
            state.outbound += 1
            peer.send(other, hello, hello_bytes(peer), reliable=True)
            peer.set_timer(DialTimeout(other, hello.id), settings.dial_timeout)
            return


def on_dial(peer: Peer, hello: Dial) -> None:
    state, settings, place = peer.state, peer.settings, place_of(peer, hello.sender)
    if peer.now >= hello.expires:
        return
    if place >= 0:
        if not state.connections[place].is_open and peer.id < hello.sender:
            return  # each has dialled the other, and the lower number's dial stands
        close(peer, place)
    if len(state.connections) - state.outbound == settings.max_connections - settings.dials:
        peer.count("refused")
        return
    state.connections.append(Connection(hello.sender, False, True, hello.id))
    meet(peer, hello.sender, False, hello.topics)
    peer.send(hello.sender, Accept(hello.id, subscriptions(peer)), hello_bytes(peer), reliable=True)


def on_accept(peer: Peer, accept: Accept) -> None:
    place = place_of(peer, accept.sender)
    if place >= 0 and peer.state.connections[place].id == accept.id:
        peer.state.connections[place] = Connection(accept.sender, True, True, accept.id)
        meet(peer, accept.sender, True, accept.topics)
        dial(peer)


def on_dial_timeout(peer: Peer, timeout: DialTimeout) -> None:
    unanswered = Connection(timeout.peer, True, False, timeout.id)
    place = place_of(peer, timeout.peer)
    if place >= 0 and peer.state.connections[place] == unanswered:
        close(peer, place)


def on_closed(peer: Peer, closed: Closed) -> None:
    place = place_of(peer, closed.peer)
    if place >= 0 and peer.state.connections[place].id == closed.id:
        forget(peer, place)


def close(peer: Peer, place: int) -> None:
    connection, settings = peer.state.connections[place], peer.settings
    # A dial that is still on its way could be accepted until it expires.
    delay = settings.timeout if connection.is_open else settings.dial_timeout
    peer.notify(connection.peer, Closed(peer.id, connection.id), delay)
    forget(peer, place)


def meet(peer: Peer, other: int, outbound: bool, topics: list[int]) -> None:
    for topic in topics:
        peer.state.topics[topic].peers.append(Neighbour(other, outbound, -math.inf))


def forget(peer: Peer, place: int) -> None:
    """Remove all trace of a connection. The last one takes its place."""
    state = peer.state
    gone, last = state.connections[place], len(state.connections) - 1
    state.outbound -= gone.outbound
    state.connections[place] = state.connections[last]
    state.connections.pop()
    for word in range(state.dont_send.shape[1]):
        state.dont_send[place, word] = state.dont_send[last, word]
        state.dont_send[last, word] = 0
    for topic in state.topics:
        discard(topic.peers, gone.peer)
        discard(topic.mesh, gone.peer)
        discard(topic.fanout, gone.peer)


def discard(neighbours: list[Neighbour], other: int) -> None:
    if other in neighbours.peer:
        neighbours[neighbours.peer.index(other)] = neighbours[-1]
        neighbours.pop()


def place_of(peer: Peer, other: int) -> int:
    """Its place among the connections, or -1."""
    others = peer.state.connections.peer
    return int(others.index(other)) if other in others else -1


def subscriptions(peer: Peer) -> list[int]:
    return [topic for topic in range(peer.settings.topics) if peer.state.subscribed[topic]]


def hello_bytes(peer: Peer) -> int:
    return int(FRAME_BYTES + TOPIC_BYTES * peer.settings.subscriptions)
