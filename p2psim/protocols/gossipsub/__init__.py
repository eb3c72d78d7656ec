"""GossipSub 1.2 without peer scoring, after `pubsub/gossipsub` in libp2p's specs.

A peer forwards whole messages to the few neighbours in its *mesh*, and tells some others only which
messages it has. This file has a peer's life and heartbeat. The engine finds the other files'
messages and handlers here too, so a new one must be added to these imports.
"""

# ruff: noqa: F401

from p2psim.handlers import Peer, Timer
from p2psim.protocols.gossipsub.connections import (
    Accept,
    Closed,
    Dial,
    DialTimeout,
    close,
    dial,
    on_accept,
    on_closed,
    on_dial,
    on_dial_timeout,
)
from p2psim.protocols.gossipsub.gossip import (
    IHave,
    IWant,
    emit_gossip,
    on_ihave,
    on_iwant,
    shift_mcache,
)
from p2psim.protocols.gossipsub.mesh import (
    Graft,
    Prune,
    maintain_fanout,
    maintain_mesh,
    on_graft,
    on_prune,
)
from p2psim.protocols.gossipsub.reach import summary
from p2psim.protocols.gossipsub.relay import (
    IDontWant,
    Payload,
    Publish,
    Validated,
    on_idont_want,
    on_payload,
    on_publish,
    on_validated,
)
from p2psim.protocols.gossipsub.state import Settings, State, check_settings


class Heartbeat(Timer):
    pass


def on_join(peer: Peer) -> None:
    state, settings = peer.state, peer.settings
    is_alike = len(state.topics) == settings.topics and len(state.copies) == settings.publish
    assert is_alike, "topics and publish belong to the whole network, so no role can change them"
    if not state.windows:  # its first session: it keeps its topics for good
        for topic in peer.random.sample(list(range(settings.topics)), settings.subscriptions):
            state.subscribed[topic] = True
    state.windows = [0] * settings.mcache_len
    dial(peer)
    peer.set_timer(Heartbeat(), peer.random.uniform(0, settings.heartbeat_interval))


def on_leave(peer: Peer) -> None:
    """It will come back as a restarted client does, with no connections and empty caches."""
    state = peer.state
    while state.connections:
        close(peer, len(state.connections) - 1)
    state.mcache.clear()
    for each in range(peer.settings.publish):
        state.seen_until[each] = state.asked_until[each] = 0


def on_heartbeat(peer: Peer, heartbeat: Heartbeat) -> None:
    state = peer.state
    peer.set_timer(heartbeat, peer.settings.heartbeat_interval)
    dial(peer)
    if peer.settings.router == "floodsub":
        return
    for topic in range(peer.settings.topics):
        if state.subscribed[topic]:
            maintain_mesh(peer, topic)
        else:
            maintain_fanout(peer, state.topics[topic])
        if state.mcache and (state.subscribed[topic] or state.topics[topic].fanout):
            emit_gossip(peer, topic)
    if state.mcache:
        shift_mcache(peer)
