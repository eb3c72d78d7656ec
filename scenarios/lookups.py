"""Kademlia's routing table and iterative lookup, as a SimPy protocol.

`code: kademlia` is the whole protocol, compiled. This one is short, to read and to change.
"""

from collections.abc import Generator
from functools import cache
from hashlib import sha256
from typing import Any

import numpy as np

from p2psim import Outcome, Peer, Request

BITS = 48
CONTACT_BYTES = 26


@cache
def key_of(number: int) -> int:
    return int.from_bytes(sha256(str(number).encode()).digest()[: BITS // 8])


def lookups(
    peer: Peer, k: int = 8, alpha: int = 3, timeout: str = "2s", period: str = "10min"
) -> Generator[Any, Any]:
    """Join, and then look up a random key once a period."""
    buckets: dict[int, set[int]] = peer.state.setdefault("buckets", {})

    def bucket_of(other: int) -> set[int]:
        return buckets.setdefault((key_of(other) ^ key_of(peer.id)).bit_length(), set())

    def meet(other: int) -> None:
        if len(bucket_of(other)) < k:  # a full bucket keeps its old contacts until they fail
            bucket_of(other).add(other)

    def closest(target: int, others: set[int]) -> list[int]:
        return sorted(others, key=lambda other: key_of(other) ^ target)[:k]

    def contacts() -> set[int]:
        return set().union(*buckets.values())

    @peer.on("find_node")
    def find_node(request: Request) -> None:
        found = closest(request.payload, contacts() - {request.sender})
        request.reply(found, size=CONTACT_BYTES * len(found))
        meet(request.sender)

    def lookup(target: int) -> Generator[Any, Any, list[int]]:
        """Keep `alpha` calls in flight, until the `k` closest peers heard of have answered."""
        heard, answered, failed = contacts(), set[int](), set[int]()
        calls: dict[int, Any] = {}
        while waiting := [o for o in closest(target, heard - failed) if o not in answered]:
            for other in waiting:
                if other not in calls and len(calls) < alpha:
                    calls[other] = peer.call(other, "find_node", target, size=20, timeout=timeout)
            for call, reply in (yield peer.any_of(calls.values())).items():
                del calls[call.receiver]
                if reply:
                    answered.add(call.receiver)
                    heard.update(reply.payload)
                    meet(call.receiver)
                else:
                    failed.add(call.receiver)
                    bucket_of(call.receiver).discard(call.receiver)
        peer.record("requests", len(answered) + len(failed) + len(calls))
        peer.record("timeouts", len(failed))
        return closest(target, answered | {peer.id})

    def measure() -> Generator[Any, Any]:
        began, target = peer.now, int(peer.random.integers(2**BITS))
        found = yield from lookup(target)
        peer.record("latency", peer.now - began, unit="s")
        peer.log("lookups", target=target, closest=found[0])

    for other in peer.bootstrap(3):
        meet(other)
    yield from lookup(key_of(peer.id))
    yield peer.every(period, measure)


def summary(run: Outcome) -> None:
    """How often a lookup found the peer that was truly the closest of those online."""
    keys = np.array([key_of(number) for number in range(run.trace.peers)])
    row: Any
    for row in run.tables["lookups"].itertuples() if run.tables else ():
        distances = np.where(run.online_at(row.time) & run.members, keys ^ row.target, 2**BITS)
        run.record("found", row.closest == distances.argmin(), unit="%", times=row.time)
