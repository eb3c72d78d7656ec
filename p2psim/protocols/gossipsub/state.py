"""The settings, under the names that the specs give them, and what each peer knows."""

# A type checker takes no default that is a function.
# mypy: disable-error-code="assignment"

from typing import Literal, NamedTuple

from p2psim.handlers import (
    Array,
    Count,
    Duration,
    Int32,
    Peer,
    PositiveDuration,
    Share,
    Size,
    Whole,
    array_of,
    up_to,
)

# On the wire. A control message is a frame, and the ids of any messages that it names.
FRAME_BYTES, ID_BYTES, TOPIC_BYTES = 8, 22, 32
BITS = 62  # of a whole number, where it serves as a set


class Settings:
    # The workload.
    publish: Whole = 10
    size: Size = "1kB"
    overhead: Share = "3.6%"  # TCP and IP add 52 bytes to each 1,448
    validation: Duration = "0s"
    topics: Count = 1
    subscriptions: Count = lambda settings: settings.topics
    forwards: bool = True

    # Connections.
    dials: Count = 20
    max_connections: Count = lambda settings: 4 * settings.dials
    dial_timeout: PositiveDuration = "15s"
    timeout: Duration = "30s"

    # The mesh.
    router: Literal["gossipsub", "floodsub"] = "gossipsub"
    d: Whole = 6
    d_low: Whole = lambda settings: (2 * settings.d + 2) // 3
    d_high: Whole = lambda settings: 2 * settings.d
    d_out: Whole = lambda settings: max(min(2, settings.d // 2, settings.d_low - 1), 0)
    heartbeat_interval: PositiveDuration = "1s"
    prune_backoff: Duration = "1min"
    fanout_ttl: Duration = "1min"
    flood_publish: bool = True
    idontwant: bool = True

    # Gossip.
    d_lazy: Whole = lambda settings: settings.d
    gossip_factor: Share = "25%"
    mcache_len: Count = 5
    mcache_gossip: Whole = lambda settings: min(3, settings.mcache_len)
    iwant_followup: Duration = "0s"
    seen_ttl: PositiveDuration = "2min"


def check_settings(settings: Settings) -> None:
    d, d_low, d_high = settings.d, settings.d_low, settings.d_high
    if not d_low <= d <= d_high:
        raise ValueError(f"d is {d}, which is not from d_low ({d_low}) to d_high ({d_high})")
    if settings.d_out > 0 and (settings.d_out >= d_low or 2 * settings.d_out > d):
        raise ValueError(f"d_out must be below d_low ({d_low}), and at most half of d ({d})")
    if settings.mcache_gossip > settings.mcache_len:
        raise ValueError(f"mcache_gossip must be at most mcache_len ({settings.mcache_len})")
    if settings.subscriptions > settings.topics:
        raise ValueError(f"subscriptions must be at most topics ({settings.topics})")
    if settings.max_connections <= settings.dials:
        raise ValueError("max_connections must be above dials, or no peer would accept a dial")


class Post(NamedTuple):
    """A published message. Its time and hops are for measuring: no decision rests on them."""

    id: Int32
    hops: Int32
    published: float


class Connection(NamedTuple):
    peer: Int32
    outbound: bool  # this end dialled
    is_open: bool
    id: int  # tells it from an earlier one between the same two peers


class Neighbour(NamedTuple):
    """A connected peer, as a member of one topic."""

    peer: Int32
    outbound: bool
    backoff: float  # until then, neither may graft the other


class Topic:
    fanout_until: float
    # A full mesh admits only peers that this one dialled.
    mesh: list[Neighbour] = up_to(lambda settings: settings.d_high + settings.dials)
    fanout: list[Neighbour] = up_to("d")  # in place of a mesh, for one who only publishes
    peers: list[Neighbour] = up_to("max_connections")


class State:
    """Each list has room for the worst case, so nothing is ever forgotten for lack of it."""

    outbound: int  # how many of the connections
    subscribed: Array[bool] = array_of("topics")
    mcache: list[Post] = up_to("publish")  # the oldest first
    windows: list[int] = up_to("mcache_len")  # how many of those each heartbeat added

    # By message id.
    seen_until: Array[float] = array_of("publish")
    asked_until: Array[float] = array_of("publish")
    copies: Array[int] = array_of("publish")
    delivered_at: Array[float] = array_of("publish")

    topics: Array[Topic] = array_of("topics")
    connections: list[Connection] = up_to("max_connections")
    # For each connection, a bit for each message that the other end is known to have.
    dont_send: Array[int] = array_of("max_connections", lambda each: each.publish // BITS + 1)


def topic_of(peer: Peer, message_id: int) -> int:
    """Messages are published to each topic in turn."""
    return int(message_id % peer.settings.topics)
