"""Kademlia: its speed, its memory, and its lookups beside those of real implementations.

python benchmarks/kademlia.py [speed] [compare]
"""

import sys
from collections.abc import Iterator

import numpy as np
from processes import run
from tables import write_table

import p2psim

STILL = "churn.synthetic=none", "network={latency: world}", "warmup=0", "report=false"
LATENCY = 0.1  # s, in the comparisons
LOADS = (  # peers, duration, and the protocol's settings
    (10_000, "10min", "lookups: 10000"),
    (10_000, "10min", "lookups: 100000, refresh: 1000d"),
    (100_000, "1min", "lookups: 100000"),
    (100_000, "1min", "records: 10000, refresh: 1h"),
)


def speed() -> None:
    """The targets are a million messages a second at 10,000 peers, and 2 GB for 100,000."""
    run("kademlia.yaml", *STILL, "churn.peers=100", "duration=1min")  # fills the cache of code
    header = ["peers", "simulated", "settings", "messages", "CPU seconds", "a second", "MB"]
    write_table("kademlia-speed", header, [timed(*load) for load in LOADS])


def timed(peers: int, duration: str, settings: str) -> list[str]:
    dht = f"protocols.dht={{code: kademlia, {settings}}}"
    size = f"churn.peers={peers}", f"duration={duration}"
    cost, summary = run("kademlia.yaml", *STILL, *size, dht)
    messages = summary["metrics"]["dht.messages"]
    print(f"{peers:,} peers, recall {summary['metrics']['dht.recall']:.4f}: {cost}", flush=True)
    load = [f"{peers:,}", duration, f"`{settings}`"]
    rate = f"{messages / cost.cpu_seconds / 1e6:.2f} M"
    return [
        *load,
        f"{messages / 1e6:.1f} M",
        f"{cost.cpu_seconds:.1f}",
        rate,
        f"{cost.megabytes:,.0f}",
    ]


def lookups(peers: int, alpha: int) -> dict[str, float]:
    """Means over three seeds."""
    scenario = {
        "duration": "2min",
        "churn": {"synthetic": "none", "peers": peers},
        "network": {"latency": f"{LATENCY}s"},
        "overlay": {"protocol": "uniform", "snapshots": 1},
        "protocols": {"dht": {"code": "kademlia", "k": 20, "alpha": alpha, "lookups": 2000}},
    }
    runs = [p2psim.run(scenario | {"seed": seed}).metrics for seed in (1, 2, 3)]
    return {name[4:]: np.mean([m[name] for m in runs]) for name in runs[0] if name[:4] == "dht."}


def comparisons() -> Iterator[tuple[str, str, str, float]]:
    """Rows of (source, quantity, theirs, ours). docs/kademlia.md explains what differs."""
    source, ours = "`kademlia` 2.2.3, 500 nodes", lookups(500, alpha=3)
    yield source, "requests a lookup", "22.5", ours["requests"]
    yield source, "rounds, beside our hops", "4.5", ours["hops"]
    yield source, "rounds, beside our round trips", "4.5", ours["latency"] / (2 * LATENCY)
    yield source, "recall (%)", "96", 100 * ours["recall"]
    source, ours = "IPFS, 15,400 servers", lookups(15_400, alpha=10)
    for name, percentile, theirs in (("median", "p50", "4"), ("90th percentile", "p90", "6")):
        yield source, f"hops, {name}", theirs, ours[f"hops.{percentile}"]
        yield source, "the same, counted their way", theirs, ours[f"hops.{percentile}"] + 1


def compare() -> None:
    for source, quantity, theirs, ours in comparisons():
        print(f"{source:30}{quantity:32}{theirs:>6}{ours:8.1f}")


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, compare)}
    for name in sys.argv[1:] or parts:
        parts[name]()
        sys.stdout.flush()
