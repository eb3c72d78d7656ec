"""What no peer can see: whether its contacts are online, and whether its results were right."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from p2psim.handlers import Outcome, Peer
from p2psim.protocols.kademlia.state import ID_BITS

MOST_TABLES = 100  # that are looked at each time, of random online peers
MOST_RESULTS = 1_000_000  # contacts that are logged, for `recall` to judge
BATCH = 200_000  # about so many distances are compared at once
TOO_FAR = 1 << ID_BITS

Column = NDArray[Any]  # a value for each lookup


def observe(run: Outcome) -> None:
    online = np.flatnonzero(run.online & run.members)
    random = np.random.default_rng(int(run.now * 1000))
    peers = np.sort(random.choice(online, min(len(online), MOST_TABLES), replace=False))
    owners, contacts = run.states.gather("buckets.contacts", peers)
    rows = np.searchsorted(peers, owners)
    known = np.bincount(rows, minlength=len(peers))
    stale = np.bincount(rows[~run.online[contacts]], minlength=len(peers))
    run.record("contacts", known, peers=peers)
    run.record("stale", stale[known > 0] / known[known > 0], "%", peers=peers[known > 0])


def summary(run: Outcome) -> None:
    lookups, puts, gets = (run.tables[name] for name in ("lookups", "puts", "gets"))
    lookups["recall"] = recall(run, lookups, run.tables.pop("results"))
    run.count("lookups", 1, times=lookups["time"], peers=lookups["peer"])
    units = {"latency": "s", "hops": "", "requests": "", "timeouts": "", "recall": "%"}
    for name, unit in units.items():
        record(run, name, lookups, name, unit)

    # A get counts only if the record had been put by the time that it began.
    put_at = gets["record"].map(puts.set_index("record")["time"])
    gets = run.tables["gets"] = gets[gets["time"] - gets["latency"] >= put_at]
    record(run, "found", gets, "found", "%")
    record(run, "get_latency", gets[gets["found"] == 1], "latency", "s")
    record(run, "put_latency", puts, "latency", "s")
    for name in [name for name, rows in run.tables.items() if rows.empty]:
        del run.tables[name]


def record(run: Outcome, name: str, rows: Any, column: str, unit: str) -> None:
    if len(rows := rows.dropna(subset=column)):
        run.record(name, rows[column], unit, times=rows["time"], peers=rows["peer"])


def is_to_be_judged(peer: Peer, lookup: int) -> bool:
    """Every lookup's result is, or with very many lookups, that of every so many."""
    stride: int = 1 + peer.settings.lookups * peer.settings.k // (MOST_RESULTS + 1)
    return lookup % stride == 0


def recall(run: Outcome, lookups: Any, results: Any) -> Any:
    """Each lookup's share of the k other peers that were closest and online as it ended."""
    is_judged = lookups.pop("is_judged") == 1
    judged = lookups[is_judged].set_index("lookup")
    judged = judged.astype({"peer": int, "target": int})  # the columns of no rows are floats
    time, asker, target = (judged[name].to_numpy() for name in ("time", "peer", "target"))
    radius, wanted = reach_of_the_closest(run, time, asker, target)

    rows, contacts = judged.index.get_indexer(results["lookup"]), results["contact"].to_numpy(int)
    is_close = run.states.node_id[contacts] ^ target[rows] <= radius[rows]
    hits = np.bincount(rows, is_close & run.online_at(time[rows], contacts), len(judged))
    judged["recall"] = hits / np.where(wanted > 0, wanted, np.nan)
    return lookups["lookup"].map(judged["recall"])


def reach_of_the_closest(
    run: Outcome, time: Column, asker: Column, target: Column
) -> tuple[Column, Column]:
    """For each lookup, the distance of the k-th closest online peer, and k, or fewer if need be.

    They are in the smallest subtree around the target that holds k online peers. So the search
    begins with a small one, and doubles it for the lookups that need more.
    """
    k, node_ids = run.settings["k"], run.states.node_id
    members = np.argsort(node_ids)[np.count_nonzero(node_ids == 0) :]  # those that ever joined
    ids, radius, wanted = node_ids[members], np.zeros(len(time), int), np.zeros(len(time), int)
    for shared_bits in range((len(members) // (2 * k)).bit_length(), -1, -1):
        width, left = 1 << ID_BITS - shared_bits, np.flatnonzero(wanted < k)
        for rows in np.array_split(left, 1 + len(left) * (len(ids) >> shared_bits) // BATCH):
            low = target[rows, None] & -width
            first, end = np.searchsorted(ids, [low, low + width])
            places = first + np.arange((end - first).max(initial=k))
            peers = members.take(places, mode="clip")
            is_there = run.online_at(time[rows, None], peers) & (peers != asker[rows, None])
            distances = node_ids[peers] ^ target[rows, None]
            distances[~is_there | (places >= end)] = TOO_FAR
            closest = np.partition(distances, k - 1)[:, :k]
            radius[rows], wanted[rows] = closest.max(axis=1), (closest < TOO_FAR).sum(axis=1)
    return radius, wanted
