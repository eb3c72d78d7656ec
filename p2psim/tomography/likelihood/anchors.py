"""A rough guess of every probe's delay at every router.

The likelihood sums over a short window of delays around each guess. So its cost does not depend
on the depth of the tree or the size of a spike.

The guess is the posterior mean with Student's t links, by iterated reweighting: each round solves
a Gaussian tree, then widens each link for the probes in which it seems to hold a spike.
"""

import numpy as np

from p2psim.core.arrays import Floats, Ints
from p2psim.core.jit import float_kernel, inlined
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.tree import Tree

FREEDOM = 2.0  # of the t distribution: so few that one link can take a whole spike
ROUNDS = 10  # enough to come well within a window
SCALE_ROUNDS = 25  # when the links' scales are learned too
KNOWN = 1e12  # the precision of an observed delay


@float_kernel
def guess_delays(
    parent: Ints, delays: Floats, means: Floats, scales: Floats, floored: bool, learn_scales: bool
) -> Floats:
    """Fill the NaNs in (nodes + 1, probes) `delays`, and return their variances.

    Nodes come before their parents. The extra last row is the known node above them all. Where
    links' delays are `floored`, as a queue's are, spikes go upwards only.
    """
    nodes, probes = len(parent), delays.shape[1]
    given = delays.copy()
    widths = np.ones((nodes, probes))  # of each link for each probe, relative to its scale squared
    for node in range(nodes):  # alike at first, so that a spike may go to the narrowest link
        widths[node] = (scales.max() / scales[node]) ** 2
    precision, pull = np.empty(delays.shape), np.empty(delays.shape)
    variance = np.zeros(delays.shape)
    for _ in range(SCALE_ROUNDS if learn_scales else ROUNDS):
        for node in range(nodes + 1):
            for t in range(probes):
                known = not np.isnan(given[node, t])
                precision[node, t] = KNOWN if known else 0.0
                pull[node, t] = KNOWN * given[node, t] if known else 0.0
        for node in range(nodes):
            up, mean, square = parent[node], means[node], scales[node] ** 2
            for t in range(probes):
                passed = 1 / (1 + precision[node, t] * widths[node, t] * square)
                precision[up, t] += passed * precision[node, t]
                pull[up, t] += passed * (pull[node, t] - precision[node, t] * mean)
        for node in range(nodes - 1, -1, -1):
            up, mean, square = parent[node], means[node], scales[node] ** 2
            total = count = 0.0
            for t in range(probes):
                width, expected = widths[node, t] * square, delays[up, t] + mean
                kept = 1 / (1 + precision[node, t] * width)
                delays[node, t] = kept * (expected + width * pull[node, t])
                variance[node, t] = kept * width + kept**2 * variance[up, t]
                doubt = kept * width + (1 - kept) ** 2 * variance[up, t]
                excess = ((delays[node, t] - expected) ** 2 + doubt) / square
                if floored and delays[node, t] < expected:
                    excess = min(excess, 1.0)
                widths[node, t] = (FREEDOM + excess) / (FREEDOM + 1)
                total += (precision[node, t] > 0) * excess / widths[node, t]
                count += (precision[node, t] > 0) / widths[node, t]
            if learn_scales and count > 0:
                scales[node] = max(scales[node] * np.sqrt(total / count), 1e-3)
                _rescale(widths[node], square / scales[node] ** 2)
    return variance


@inlined
def _rescale(widths: Floats, ratio: float) -> None:
    """For a new scale. Else a link far wider than the rest would be widened twice, and run away."""
    for t in range(len(widths)):
        excess = (FREEDOM + 1) * widths[t] - FREEDOM
        widths[t] = (FREEDOM + max(excess, 0.0) * ratio) / (FREEDOM + 1)


def parent_rows(tree: Tree | Rewiring) -> Ints:
    """Where each link's parent is among the links. The last one's is one past the end."""
    links = tree.links
    rows = {link: row for row, link in enumerate(links)}
    return np.array([*(rows[tree.parent[link]] for link in links[:-1]), len(links)])


def blank_guesses(delays: Floats, links: int) -> Floats:
    """Rows for the receivers, the unknown routers and the source."""
    guesses = np.full((links + 1, delays.shape[1]), np.nan)
    guesses[: len(delays)], guesses[-1] = delays, 0
    return guesses
