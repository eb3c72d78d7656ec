"""Kademlia's routing table and iterative lookup, as a SimPy protocol.

`code: kademlia` is the whole protocol, compiled. This one is short, to read and to change.
"""

from functools import cache
from hashlib import sha256

import numpy as np

BITS = 48
CONTACT_BYTES = 26


@cache
def key_of(number):
    return int.from_bytes(sha256(str(number).encode()).digest()[: BITS // 8])


def lookups(peer, k=8, alpha=3, timeout="2s", period="10min"):
    """Join, and then look up a random key once a period."""
    buckets = peer.state.setdefault("buckets", {})

    def bucket_of(other):
        return buckets.setdefault((key_of(other) ^ key_of(peer.id)).bit_length(), set())

    def meet(other):
        if len(bucket_of(other)) < k:  # a full bucket keeps its old contacts until they fail
            bucket_of(other).add(other)

    def closest(target, others):
        return sorted(others, key=lambda other: key_of(other) ^ target)[:k]

    def contacts():
        return set().union(*buckets.values())

    @peer.on("find_node")
    def find_node(request):
        found = closest(request.payload, contacts() - {request.sender})
        request.reply(found, size=CONTACT_BYTES * len(found))
        meet(request.sender)

    def lookup(target):
        """Keep `alpha` calls in flight, until the `k` closest peers heard of have answered."""
        heard, answered, failed, calls = contacts(), set(), set(), {}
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

    def measure():
        began, target = peer.now, int(peer.random.integers(2**BITS))
        found = yield from lookup(target)
        peer.record("latency", peer.now - began, unit="s")
        peer.log("lookups", target=target, closest=found[0])

    for other in peer.bootstrap(3):
        meet(other)
    yield from lookup(key_of(peer.id))
    yield peer.every(period, measure)


def summary(run):
    """How often a lookup found the peer that was truly the closest of those online."""
    keys = np.array([key_of(number) for number in range(run.trace.peers)])
    for row in run.tables["lookups"].itertuples() if run.tables else ():
        distances = np.where(run.online_at(row.time) & run.members, keys ^ row.target, 2**BITS)
        run.record("found", row.closest == distances.argmin(), unit="%", times=row.time)
