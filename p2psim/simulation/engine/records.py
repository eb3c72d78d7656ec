"""The engine's state, as NumPy records that Python and compiled code both read.

An int64 that is named for a thing, and not for a number, is that thing's address.
"""

import numpy as np

from p2psim.simulation.engine.pool import FREE_LIST, POOL
from p2psim.simulation.engine.queue import QUEUE
from p2psim.simulation.traffic import COUNTERS

PEER_BITS = 24
MAX_PEERS = (1 << PEER_BITS) - 1  # which leaves a number for the prober
MAX_PROTOCOLS = 256
MAX_KINDS = 64
MAX_LAYOUT_ENTRIES = 1024

NEVER_DUE = 2**63 - 1

JOIN, LEAVE = range(2)
"""The kinds of event that every protocol has. Its own timers and messages follow."""

CHANGE = np.dtype([("time", np.int64), ("peer", np.int32), ("edge", np.int32)])
"""A peer joins if it is offline, and else leaves. `edge` is the time's place in the trace."""

ENVELOPE = np.dtype(
    [
        ("handle", np.int64),  # a timer's, or 0 once it is cancelled
        ("sender", np.int32),  # a message's
        ("session", np.int32),  # in which a timer was set; or a message's marks: see accounts.py
        ("owner", np.int32),  # of a timer: protocol << PEER_BITS | peer
        ("kind", np.int32),
    ]
)
"""What comes before the fields of a message or a timer."""

APPOINTED = -1  # in place of a session

JOB = np.dtype([*ENVELOPE.descr, ("number", np.int64), ("count", np.int64), ("begin", np.int64)])
"""One of a workload's `count` events, which are spread from `begin` on: see appointments.py."""

JOURNEY_KIND = -1
RESENDING = 0  # a journey's step

JOURNEY = np.dtype(
    [
        *ENVELOPE.descr,  # its kind is JOURNEY_KIND, and its session the sender's
        ("receiver", np.int32),
        ("step", np.int8),
        ("is_reliable", np.bool_),
        ("resends", np.int8),
        ("fate", np.int8),  # why a reliable message is lost, or 0
        ("envelope", np.int64),
        ("protocol", np.int64),
        ("size", np.int64),
        ("length", np.int64),  # ns by which its tail is behind its head
        # The rest is on a second cache line, which the plainest journeys hardly need.
        ("remaining", np.int64),  # ns of its drawn delay that lie ahead
        ("port", np.int32),  # that it is coming to
        ("router", np.int32),  # beyond that port
        ("hop", np.float32),  # ns from the one to the other
        ("has_earlier", np.int32),  # in its connection
        ("following", np.int64),
        ("next_in_bucket", np.int64),
    ]
)
"""A message that crosses the network in steps: see journeys.py."""

ROW = np.dtype([("draws", np.int64), ("session", np.int64)])
"""What comes before a peer's state. `session` counts its joins and leaves, so odd is online."""

MEMBER = np.dtype([("peer", np.int32), ("place", np.int32)])
"""Row i gives the i-th online peer, and peer i's place among those."""

MESSAGE_LOG = np.dtype(
    [(name, np.int64) for name in ("rows", "is_chosen", "start", "end", "limit", "wanted")]
)
"""Takes the first `limit` messages from or to chosen peers in [start, end), and counts them all."""

LOGGED_MESSAGE = np.dtype(
    [(name, np.int64) for name in ("sent", "sender", "receiver", "kind", "size", "ended", "fate")]
)
"""Its fate is one of traffic.py's, or 0 while it is in flight."""

PROTOCOL = np.dtype(
    [
        ("engine", np.int64),
        ("number", np.int64),
        ("handlers", np.int64),  # compiled; 0 if they run in Python
        ("rows", np.int64),  # a ROW and a state for each peer
        ("row_bytes", np.int64),
        ("settings", np.int64),  # of the peer in hand
        ("roles", np.int64),  # (peers,) int8, with -1 for a peer that does not run it; or 0
        ("role_settings", np.int64),  # (roles,) of addresses
        ("hears_from", np.int64),  # the time from which it hears of joins and leaves
        ("members_online", np.int64),  # of the peers that run it
        ("workload_draws", np.int64),
        ("first_message", np.int64),  # kinds before this one are timers
        ("draws", np.int64),  # the counter of the stream for its messages' fates
        ("timers_set", np.int64),
        ("last_handle", np.int64),
        ("series", np.int64),  # (metrics,) of addresses: see measuring/bins.py
        ("tables", np.int64),  # (tables,) of addresses, each of a POOL
        ("log", np.int64),  # a MESSAGE_LOG, or 0
        ("uptime", np.int64),  # Python functions, for `ask_python`
        ("forecast", np.int64),
        ("sort_by_hash", np.int64),
        ("by_hash", np.int64),  # (peers,) int32, once that has been called: see hashes.py
        ("salt", np.int64),
        ("start", np.int64),
        ("traffic", np.int64, (COUNTERS,)),
        ("early_traffic", np.int64, (COUNTERS,)),  # the part of it that was sent in the warm-up
        ("envelopes", FREE_LIST, (MAX_KINDS,)),
        ("layout", np.int64, (MAX_LAYOUT_ENTRIES,)),  # sizes that depend on its settings
    ]
)

VIEWS = np.dtype([(name, np.int64) for name in ("sizes", "peers", "row_bytes", "entry_bytes")])
"""Where the gossip views are: peer 0's size (int64) and first entry's peer (int32), and strides."""

ROUTES = np.dtype(
    [
        *((name, np.int64) for name in ("access", "paths", "quantiles", "latency")),
        ("routers", np.int64),  # the length of `paths`
        ("latencies", np.int64),  # the length of `latency`
        ("least_delay", np.int64),  # ns that no message beats
    ]
)
"""Where the arrays of the present `Routes` are."""

# A message's time is that of its sending, and a timer's the time that it is due.
_OUTGOING = np.dtype(
    [(name, np.int64) for name in ("time", "protocol", "peer", "envelope", "size", "is_reliable")]
)

OUTBOX = np.dtype([("count", np.int64), ("earliest", np.int64), ("items", _OUTGOING, (64,))])
"""None of its items is due before `earliest`."""

QUEUES = np.dtype(
    [
        *((name, np.int64) for name in ("ports", "groups", "link_ports")),
        ("routers", np.int64),  # the length of `link_ports`
        ("has_host_ports", np.int64),
        ("exist", np.int64),
    ]
)
"""Where the arrays of the network's `Queues` are."""

ENGINE = np.dtype(
    [
        ("address", np.int64),  # its own
        # The event in hand.
        ("now", np.int64),
        ("protocol", np.int64),
        ("peer", np.int64),
        ("row", np.int64),
        ("kind", np.int64),
        ("envelope", np.int64),  # 0 for a join or a leave
        ("scratch", POOL),  # for lists that a handler makes, until it returns
        # The peers.
        ("peers", np.int64),
        ("online", np.int64),  # how many
        ("hosts", np.int64),  # a ROW for each peer, and the prober's
        ("edges", np.int64),  # of the trace: each peer's joins and leaves, in ns
        ("members", np.int64),  # (peers,) of MEMBER
        ("changes", np.int64),  # of CHANGE, in order, ending with one that never comes
        ("changed", np.int64),  # how many have happened
        ("announced", np.int64),  # how many of those every protocol has heard of
        ("listener", np.int64),  # the protocol that hears of the next one next
        ("views", VIEWS),
        # The rest of the world.
        ("warmup", np.int64),
        ("end", np.int64),  # of the run
        ("routes", ROUTES),
        ("queues", QUEUES),
        ("journeys", FREE_LIST),
        ("begin_journey", np.int64),  # compiled, or 0 until `load_journeys` is called
        ("step_journey", np.int64),
        ("load_journeys", np.int64),  # a Python function
        ("connections", np.int64),  # a hash table of journeys
        ("connection_buckets", np.int64),  # a power of two
        ("regions", np.int64),  # (peers,) int32
        ("listeners", np.int64),  # the first so many protocols hear of joins and leaves
        ("protocols", np.int64, (MAX_PROTOCOLS,)),
        ("pool", POOL),
        ("outbox", OUTBOX),
        ("queue", QUEUE),
    ]
)
