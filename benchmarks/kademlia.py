"""Kademlia: its speed, its memory, and its lookups beside those of real implementations.

python benchmarks/kademlia.py [speed] [memory] [compare]
"""

import sys
from collections.abc import Iterator

import numpy as np
from processes import run

import p2psim

STILL = "churn.synthetic=none", "network={latency: 100ms}", "warmup=0", "report=false"


def speed() -> None:
    """10,000 peers with the defaults, so that most messages are refreshes and pings."""
    run("kademlia.yaml", *STILL, "churn.peers=100", "duration=1min")  # fills the cache of code
    for title, lookups, refresh in (("defaults", 10_000, "10min"), ("lookups", 100_000, "1000d")):
        dht = f"protocols.dht={{code: kademlia, lookups: {lookups}, refresh: {refresh}}}"
        cost, summary = run("kademlia.yaml", *STILL, "churn.peers=10000", "duration=10min", dht)
        messages = summary["metrics"]["dht.messages"]
        simulating = summary["provenance"]["seconds"]["simulation"]
        print(
            f"{title:9}{messages:12,.0f} messages {cost}: {messages / cost.seconds:,.0f} a second"
            f" in all, {messages / simulating:,.0f} while simulating (target 1,000,000)"
        )


def memory() -> None:
    dht = "protocols.dht={code: kademlia, lookups: 100000}"
    cost, summary = run("kademlia.yaml", *STILL, "churn.peers=100000", "duration=1min", dht)
    messages, recall = (summary["metrics"][f"dht.{name}"] for name in ("messages", "recall"))
    print(f"100,000 peers, {messages:,.0f} messages, recall {recall:.4f}: {cost} (target 2 GB)")


def lookups(peers: int, settings: dict, churn: object = "none", **more: str) -> dict[str, float]:
    """Means over three seeds."""
    scenario = {
        "duration": "2min",
        "churn": {"synthetic": churn, "peers": peers},
        "network": {"latency": "100ms"},
        "overlay": {"protocol": "uniform", "snapshots": 1},
        "protocols": {"dht": {"code": "kademlia", "k": 20, "lookups": 2000, **settings}},
    }
    runs = [p2psim.run(scenario | more | {"seed": seed}).metrics for seed in (1, 2, 3)]
    return {name[4:]: np.mean([m[name] for m in runs]) for name in runs[0] if name[:4] == "dht."}


def comparisons() -> Iterator[tuple[str, str, str, float]]:
    """Rows of (source, quantity, theirs, ours). docs/kademlia.md explains what differs."""
    source, ours = "`kademlia` 2.2.3, 500 nodes", lookups(500, {"alpha": 3})
    yield source, "requests a lookup", "22.5", ours["requests"]
    yield source, "rounds, or our hops", "4.5", ours["hops"]
    yield source, "recall (%)", "96", 100 * ours["recall"]
    source, ours = "IPFS, 15,400 servers", lookups(15_400, {"alpha": 10})
    yield source, "hops, median", "4", ours["hops.p50"]
    yield source, "hops, 90th percentile", "6", ours["hops.p90"]


def compare() -> None:
    for source, quantity, theirs, ours in comparisons():
        print(f"{source:30}{quantity:24}{theirs:>6}{ours:8.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, memory, compare)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        sys.stdout.flush()
