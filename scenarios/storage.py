"""Replica placement: each peer keeps copies of its data on other peers, by three policies.

An owner asks some online candidates how they expect to do, and each answers from its own history.
The policies run side by side and choose among the same answers, so they compare in pairs.
This file uses only p2psim's public names, as your own protocol would.
"""

from collections.abc import Collection, Generator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from p2psim import Outcome, Peer, Request, seconds

POLICIES = ("random", "uptime", "forecast")
ANSWER_TIME = 2  # seconds


class Offer(NamedTuple):
    """What a candidate says of itself."""

    uptime: float
    away: np.ndarray  # the chance of being offline at each sample until the copy would expire


@dataclass
class Placement:
    """Who holds a copy, and since when. All copies expire at `end`."""

    start: float
    end: float
    holders: dict[int, float] = field(default_factory=dict)


def storage(
    peer: Peer,
    copies: int = 3,
    candidates: int = 10,
    every: str = "1d",
    repair: str | None = None,
    size: int = 100_000_000,
    predictor: str | None = None,
) -> Generator[Any, Any]:
    """Answer other peers, and meanwhile look after this peer's own data."""

    @peer.on("offer")
    def offer(request: Request) -> None:
        ahead = np.arange(0, request.payload, peer.interval) + peer.interval
        away = 1 - peer.forecast(peer.id, ahead, predictor)
        request.reply(Offer(peer.uptime, away), size=4 + 4 * len(away))

    rounds = peer.state.setdefault("rounds", [])
    while True:
        wait = max(rounds[-1]["random"].end - peer.now, 0) if rounds else 0
        is_repair = repair is not None and seconds(repair) + ANSWER_TIME < wait
        yield peer.sleep(repair if repair and is_repair else wait)

        asked = peer.bootstrap(candidates)
        if is_repair:
            holders = [holder for each in rounds[-1].values() for holder in each.holders]
            offers = yield from ask(peer, asked + holders, rounds[-1]["random"].end - peer.now)
        else:
            offers = yield from ask(peer, asked, seconds(every))
            peer.record("too_few", len(offers) < copies, unit="%")
            if not offers:  # the owner is online, so nothing is lost by trying again
                yield peer.sleep(peer.interval)
                continue
            end = peer.now + seconds(every)
            rounds.append({policy: Placement(peer.now, end) for policy in POLICIES})
        for policy, placement in rounds[-1].items():
            added = choose(policy, offers, asked, placement.holders, copies)
            placement.holders |= dict.fromkeys(added, peer.now)
            peer.count(f"{policy}.bytes_copied", len(added) * size, unit="B")


def ask(peer: Peer, others: list[int], length: float) -> Generator[Any, Any, dict[int, Offer]]:
    """The offers of those that answer in time, to hold a copy for `length` seconds."""
    calls = [
        peer.call(other, "offer", length, size=4, timeout=ANSWER_TIME)
        for other in dict.fromkeys(others)
    ]
    yield peer.all_of(calls)
    return {call.receiver: call.value.payload for call in calls if call.value}


def choose(
    policy: str, offers: dict[int, Offer], asked: list[int], holders: Collection[int], copies: int
) -> list[int]:
    """The new holders with which `copies` are online. Absent holders keep their copies."""
    present = [holder for holder in holders if holder in offers]
    free = [other for other in asked if other in offers and other not in holders]
    missing = max(copies - len(present), 0)
    if policy == "forecast":
        return best_cover(offers, present, free, missing)
    if policy == "uptime":
        free.sort(key=lambda other: -offers[other].uptime)
    return free[:missing]


def best_cover(
    offers: dict[int, Offer], present: list[int], free: list[int], count: int
) -> list[int]:
    """Greedily, the peers that leave the least forecast time with no copy online."""
    chosen: list[int] = []
    for _ in range(min(count, len(free))):
        uncovered = np.prod([offers[holder].away for holder in present + chosen], axis=0)
        gaps = {o: (uncovered * offers[o].away).sum() for o in free if o not in chosen}
        chosen.append(min(gaps, key=gaps.__getitem__))
    return chosen


def summary(run: Outcome) -> dict[str, float]:
    """For each policy: the share of time with no copy online, and how the load falls."""
    metrics = {}
    rounds = [each for state in run.states for each in state.get("rounds", [])]
    for policy in POLICIES if rounds else ():
        load = np.zeros(len(run.states))
        wanted = available = 0.0
        for placement in (each[policy] for each in rounds):
            end = min(placement.end, run.trace.duration)
            online = [np.empty((0, 2))]
            for holder, since in placement.holders.items():
                load[holder] += end - since
                online.append(run.sessions(holder).clip(since, end))
            wanted += end - placement.start
            available += covered(np.concatenate(online))
        metrics[f"{policy}.unavailability"] = max(1 - available / wanted, 0)
        metrics[f"{policy}.load_gini"] = gini(load)
    return metrics


def covered(intervals: np.ndarray) -> float:
    """The length of the union of (intervals, 2)."""
    starts, ends = np.sort(intervals, axis=0).T
    return float((ends - np.maximum(starts, np.append(0, ends[:-1]))).sum())


def gini(load: np.ndarray) -> float:
    """0 if all peers hold as much, and near 1 if one holds everything."""
    ranks = 2 * np.arange(len(load)) - len(load) + 1
    return float(ranks @ np.sort(load) / (len(load) * load.sum() or 1))
