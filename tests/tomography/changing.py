"""Delays from trees that change, made without any of the package's code."""

import numpy as np
from scipy.signal import lfilter
from scipy.special import log_ndtr

MEANS = (3, 8)
LAWS = {
    "exponential": lambda rng, shape: rng.exponential(1, shape),
    "lognormal": lambda rng, shape: rng.lognormal(-0.5, 1, shape),
    "pareto": lambda rng, shape: 1.5 * rng.pareto(2.5, shape),
    "queue": lambda rng, shape: rng.exponential(2, shape) * (rng.random(shape) < 0.5),
    "correlated": lambda rng, shape: (
        -log_ndtr(lfilter([0.6], [1, -0.8], rng.normal(size=shape), axis=0))
    ),
}


def idle(rng, shape):
    return rng.exponential(10, shape) * (rng.random(shape) < 0.1)


def chain(rng, shape):
    return rng.gamma(3, 1 / 3, shape)


def uneven_chains(rng, shape):
    return rng.gamma(rng.choice([1, 1, 1, 2, 2, 3], shape[1]), 1, shape)


def mixed(rng, shape):
    laws = [law(rng, shape) for law in (*LAWS.values(), chain)]
    return np.choose(rng.integers(len(laws), size=shape[1]), laws)


def under_common_load(rng, shape):
    return rng.exponential(1, shape) * (1 + 0.8 * np.sin(np.linspace(0, 12, shape[0]))[:, None])


def measured_law(folder):
    """Each link replays its own stretch of real round-trip times, scaled to a mean of 1."""
    files = sorted(folder.glob("*.csv"))
    series = [np.loadtxt(file, delimiter=";", skiprows=1, usecols=1) for file in files]
    series = [times[times > 0] for times in series]

    def law(rng, shape):
        probes, links = shape
        stretches = [s[i : i + probes] for s in series for i in range(0, len(s) - probes, probes)]
        delays = np.array(stretches)[rng.choice(len(stretches), links, replace=False)].T
        delays -= delays.min(axis=0)
        return delays / delays.mean(axis=0)

    return law


def random_links(rng, receivers, widest=4):
    """The receivers below each link of a tree with fan-outs from 2 up, and the link's mean."""
    parent, leaves = [None], [0]
    while len(leaves) < receivers:
        children = min(rng.integers(2, widest + 1), receivers - len(leaves) + 1)
        node = leaves.pop(rng.integers(len(leaves)))
        leaves += range(len(parent), len(parent) + children)
        parent += [node] * children
    below = [set() for _ in parent]
    for receiver, node in enumerate(rng.permutation(leaves)):
        while node is not None:
            below[node].add(receiver)
            node = parent[node]
    return [(frozenset(link), rng.uniform(*MEANS)) for link in below]


def branches(links):
    receivers = max(len(below) for below, _ in links)
    return {below for below, _ in links if 1 < len(below) < receivers}


def moved(rng, links):
    """The same links, after one subtree is hung from another router, which changes the tree."""
    while True:
        subtree, router = (links[i][0] for i in rng.integers(len(links), size=2))
        if len(router) == 1 or router <= subtree:
            continue
        after = []
        for below, mean in links:
            if not below <= subtree:
                below = below | subtree if router <= below else below - subtree
            after.append((below, mean))
        if branches(after) != branches(links):
            return after


def congested(links, which, factor=5):
    return [(below, mean * factor if below == which else mean) for below, mean in links]


def delays_through(rng, stretches, law=LAWS["exponential"], loss=0):
    """(probes, receivers) delays with offsets, for a list of (links, probes)."""
    first = stretches[0][0]
    receivers = len(first[0][0])
    on_link = law(rng, (sum(probes for _, probes in stretches), len(first)))
    on_link[rng.random(on_link.shape) < loss] = np.inf
    delays, start = np.tile(rng.uniform(-100, 100, receivers), (len(on_link), 1)), 0
    for links, probes in stretches:
        rows = slice(start, start + probes)
        for column, (below, mean) in enumerate(links):
            delays[rows, sorted(below)] += mean * on_link[rows, column, None]
        start += probes
    return delays


def with_churn(rng, delays):
    """Each receiver is offline 40% of the time, in stretches of about 80 probes."""
    delays = delays.copy()
    for column in delays.T:
        edges = rng.exponential(np.resize([120, 80], len(delays))).cumsum() - 1000
        column[np.searchsorted(edges, np.arange(len(delays))) % 2 == 1] = np.nan
    return delays


def with_drift(rng, delays):
    return delays + np.linspace(0, 1, len(delays))[:, None] * rng.uniform(-64, 64, delays.shape[1])


def as_pairs(rng, delays):
    """Each probe goes to two receivers only, as back-to-back unicast packets do."""
    return np.where(rng.random(delays.shape).argsort(axis=1) < 2, delays, np.nan)


def five_receivers(*inner):
    """A small tree with these branches, whose links all have a mean delay of 5."""
    return [(frozenset(below), 5) for below in (range(5), *inner, *zip(range(5)))]


def link_error(links, fits):
    """The mean L1 error of fitted exponential links, over bins of 1 up to 20 and an open tail."""
    edges, errors = np.arange(1.0, 21), []
    for below, mean in links:
        if fit := fits.get(sum(1 << receiver for receiver in below)):
            gap = fit.delay.cdf(edges) + np.expm1(-edges / mean)
            errors.append(np.abs(np.diff(gap, prepend=0, append=0)).sum())
    return np.mean(errors)
