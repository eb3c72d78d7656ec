"""The one account of a protocol's messages. Each is delivered, lost, or in flight at the end."""

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.jit import python_or_inlined

COUNTERS = 10
SENT, DELIVERED, DROPPED, BYTES, RESENT = range(5)
ON_LINK, IN_BUFFER, SENDER_LEFT, OFFLINE, NOT_RUNNING = range(5, COUNTERS)
"""Why messages were dropped. The last is for a receiver that does not run the protocol."""

HEADER_BYTES = 28  # IPv4 and UDP
MAX_MESSAGE_BYTES = 10**12


def new_traffic() -> Ints:
    """Counters, indexed by the names above."""
    return np.zeros(COUNTERS, np.int64)


@python_or_inlined
def count_sent(traffic: Ints | list[int], size: int, messages: int = 1) -> None:
    """Count messages that each carry `size` bytes after their header."""
    traffic[SENT] += messages
    traffic[BYTES] += messages * (HEADER_BYTES + size)


@python_or_inlined
def count_resent(traffic: Ints, size: int) -> None:
    traffic[RESENT] += 1
    traffic[BYTES] += HEADER_BYTES + size


@python_or_inlined
def count_end(traffic: Ints | list[int], fate: int) -> None:
    """`fate` is DELIVERED, or why the message was dropped."""
    traffic[fate] += 1
    traffic[DROPPED] += fate != DELIVERED


def in_flight(traffic: Ints | list[int]) -> int:
    return int(traffic[SENT] - traffic[DELIVERED] - traffic[DROPPED])


def traffic_metrics(
    protocol: str, traffic: Ints | list[int], *, with_reasons: bool = False
) -> dict[str, float]:
    counts = {
        "messages": traffic[SENT],
        "delivered": traffic[DELIVERED],
        "lost": traffic[DROPPED],
        "in_flight": in_flight(traffic),
        "bytes": traffic[BYTES],
    }
    if with_reasons:
        reasons = {"on_link": ON_LINK, "in_buffer": IN_BUFFER, "sender_left": SENDER_LEFT}
        lost = {f"lost.{name}": traffic[reason] for name, reason in reasons.items()}
        counts |= lost | {"lost.offline": traffic[DROPPED] - sum(lost.values())}
    if with_reasons or traffic[RESENT]:
        counts["messages.resent"] = traffic[RESENT]
    return {f"{protocol}.{name}": int(count) for name, count in counts.items()}
