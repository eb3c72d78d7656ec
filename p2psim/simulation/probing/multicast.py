"""What became of the probes on their way down the hidden tree.

No peer's behaviour depends on a probe's delay, so all are drawn together after the run. A probe
draws once for each link that it crosses, and so the receivers behind a link share its delay.
"""

from collections import defaultdict
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.core.streams import stream
from p2psim.simulation.network.links import MILLISECOND, Epoch, Network
from p2psim.tomography.truth import TruePeriod

type Below = dict[int, list[int]]
"""For each link of the network that probes cross: the receivers behind it, as columns."""


class Multicast(NamedTuple):
    delays: Floats  # (probes, receivers): ns on the way, or inf if lost
    truth: list[TruePeriod]
    links: set[int]  # those that any probe crossed
    overflowed: Bools  # (probes, receivers): a full buffer dropped it


def multicast(
    network: Network,
    receivers: Ints,
    names: list[str],
    times: Ints,
    seed: int,
    waits: Mapping[int, Floats],
) -> Multicast:
    """`waits` are what the probes met in the queues of some links: see queueing.py."""
    overflowed = np.zeros((len(times), len(receivers)), bool)
    delays = np.zeros((len(times), len(receivers)), order="F")
    truth: list[TruePeriod] = []
    ordinals: dict[int, int] = {}
    previous = None
    starts = np.searchsorted(times, [epoch.start for epoch in network.epochs]).tolist()
    stops = [*starts[1:], len(times)]
    for epoch, tree, start, stop in zip(
        network.epochs, network.multicast_trees(), starts, stops, strict=True
    ):
        if start == stop:
            continue
        below = _receivers_below(network, tree, receivers)
        logical: dict[frozenset[str], Floats] = {}
        for link, columns in below.items():
            ordinal = ordinals.setdefault(link, len(ordinals))
            series, sample = _draw_link(network, epoch, link, ordinal, len(times), seed)
            if link in waits:
                met = waits[link][start:stop]
                series[start:stop] += np.nan_to_num(met, posinf=np.inf)
                overflowed[start:stop, columns] |= np.isinf(met)[:, None]
                if len(met := met[~np.isnan(met)]):
                    sample = sample + stream(seed, "probing", "queue", link).choice(
                        met, len(sample)
                    )
            delays[start:stop, columns] += network.propagation[link] + series[start:stop, None]
            chain = frozenset(names[column] for column in columns)
            logical[chain] = logical.get(chain, 0.0) + sample / MILLISECOND
        state = {link: (below[link], epoch.queueing[link], epoch.loss[link]) for link in below}
        if state != previous:
            truth.append(TruePeriod(start, logical, _routes(network, tree, below, names)))
        previous = state
    return Multicast(delays, truth, set(ordinals), overflowed)


def _receivers_below(network: Network, tree: dict[int, tuple[int, int]], receivers: Ints) -> Below:
    below: Below = defaultdict(list)
    for column, peer in enumerate(receivers.tolist()):
        below[network.access_link(network.prober)].append(column)
        below[network.access_link(peer)].append(column)
        router = int(network.router_of[peer])
        while router in tree:
            router, link = tree[router]
            below[link].append(column)
    return below


def _routes(
    network: Network, tree: dict[int, tuple[int, int]], below: Below, names: list[str]
) -> dict[frozenset[str], tuple[str, ...]]:
    """The routers along each logical link, from the top."""
    ends = {link: (parent, router) for router, (parent, link) in tree.items()}
    routes: dict[frozenset[str], list[int]] = defaultdict(list)
    for link, columns in below.items():
        own = ends.get(link) or [int(network.router_of[link - network.access_link(0)])]
        routes[frozenset(names[column] for column in columns)] += own

    def depth(router: int) -> int:
        hops = 0
        while router in tree:
            router, hops = tree[router][0], hops + 1
        return hops

    return {
        chain: tuple(network.routers[router] for router in sorted(set(routers), key=depth))
        for chain, routers in routes.items()
    }


def _draw_link(
    network: Network, epoch: Epoch, link: int, ordinal: int, probes: int, seed: int
) -> tuple[Floats, Floats]:
    """The link's queueing delay in ns for every probe, and a sample of its law. Lost is inf."""
    unit = network.law.series(probes, ordinal, stream(seed, "probing", "delay", link))
    sampling = stream(seed, "probing", "law", link)

    def on_link(unit: Floats, random: np.random.Generator) -> Floats:
        is_lost = random.random(len(unit)) < epoch.loss[link]
        return np.where(is_lost, np.inf, unit * epoch.queueing[link])

    series = on_link(unit, stream(seed, "probing", "loss", link))
    return series, on_link(network.law.marginal(unit, sampling), sampling)
