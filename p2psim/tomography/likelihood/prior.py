"""The prior on link laws, which draws each link towards a typical law.

Links then lend each other strength where they are alike, and differ where the data insist.
"""

from itertools import product
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.laws import JITTER, LOCATION, PARAMETERS, SCALE, SHAPES, TILT

PRIOR_LINKS = 6  # the number of links that a believed spread is worth
FREEDOM = 5.0  # the links' prior is Student's t, so that an odd link is allowed
GROUPS = np.eye(5)[[0, 1, 2, 3, 4] + [3] * SHAPES]  # the weights are odd together, or not at all
OF_SHAPE = GROUPS[:, [JITTER, TILT]].T > 0  # the groups that a few probes hardly fix
LEEWAYS = (0.125, 0.25, 0.5, 1.0, 2.0)  # the multiples of their believed spread that those may have
LEAST_SCALE = 0.5  # in grid steps; the grid shows nothing of a narrower law's shape


class Beliefs(NamedTuple):
    """What is expected of links before any data.

    The arrays are standard deviations of a law's location, log scale, loss logit, log jitter, tilt
    and log weights.
    """

    among_links: Floats  # of one tree
    among_networks: Floats  # of their typical laws
    parsimony: float  # the log odds against each e-fold of the shapes' spread


ANY_LAWS = Beliefs(
    np.array([1e6, 0.5, 1, 0.7, 2.5] + [0.7] * SHAPES),
    np.array([1e-6, 3, 3, 1.5, 1] + [2.5] * SHAPES),
    parsimony=2,
)
CHAINS = Beliefs(
    np.array([1e6, 0.5, 1, 0.7, 4] + [0.7] * SHAPES),
    np.array([1e-6, 3, 3, 1.5, 3] + [0.5] * SHAPES),
    parsimony=0,
)
"""Links differ mainly in how many queues they chain, which is their tilt."""


class Prior(NamedTuple):
    """The arrays are (PARAMETERS,). The methods take (links, PARAMETERS) laws."""

    expected: Floats  # the typical law before any data, to which `typical` is drawn in its turn
    typical: Floats
    spread: Floats  # of the links about it
    beliefs: Beliefs = ANY_LAWS

    @classmethod
    def alike(cls, law: Floats) -> Prior:
        """Before any data, with shapes that hardly differ until the links show that they do."""
        leeway = np.where(OF_SHAPE.any(axis=0), LEEWAYS[0], 1)
        return cls(law, law, ANY_LAWS.among_links * leeway)

    @classmethod
    def unlike(cls, law: Floats, beliefs: Beliefs) -> Prior:
        """Before any data, with shapes that differ until the links show that they do not."""
        return cls(law, law, beliefs.among_links, beliefs)

    def learned_from(self, laws: Floats, slopes: Floats, information: Floats) -> Prior:
        """With the spread that these fitted links show.

        `slopes` and (links, PARAMETERS, PARAMETERS) `information` are of their log likelihood.
        Fitted shapes differ by chance as much as the prior lets them, so their spread is the one of
        highest marginal likelihood, in which the freedom to fit noise earns nothing.
        """
        departures, believed = laws - self.typical, self.beliefs.among_links
        squares = ((departures / believed) ** 2).sum(axis=0)
        spread = believed * np.sqrt((squares + PRIOR_LINKS) / (len(laws) + PRIOR_LINKS))
        spread[LOCATION] = believed[LOCATION]
        pulls = slopes + (information @ departures[:, :, None])[:, :, 0]

        def spread_of(leeways: tuple[float, ...]) -> Floats:
            return np.select(list(OF_SHAPE), list(np.outer(leeways, believed)), spread)

        def merit(leeways: tuple[float, ...]) -> float:
            marginal = _log_marginal(pulls, information, spread_of(leeways))
            return float(marginal - self.beliefs.parsimony * np.log(leeways).sum())

        return self._replace(spread=spread_of(max(product(LEEWAYS, LEEWAYS), key=merit)))

    def log_density(self, laws: Floats) -> float:
        """Up to a constant for each link."""
        odd = np.log1p(self._oddness(laws)) @ (FREEDOM + GROUPS.sum(axis=0)) / 2
        return -float(odd.sum() + narrowness(laws).sum())

    def precision(self, laws: Floats) -> Floats:
        """How firmly each parameter is drawn to the typical one."""
        firmness = (1 + GROUPS.sum(axis=0) / FREEDOM) / (1 + self._oddness(laws))
        return np.asarray(firmness @ GROUPS.T / self.spread**2)

    def _oddness(self, laws: Floats) -> Floats:
        return np.asarray(((laws - self.typical) / self.spread) ** 2 @ GROUPS / FREEDOM)


def _log_marginal(pulls: Floats, information: Floats, spread: Floats) -> float:
    """By Laplace's method. `pulls` are the likelihood's slopes at the typical law."""
    curvature = np.eye(PARAMETERS) + information * np.outer(spread, spread)
    scaled = (pulls * spread)[:, :, None]
    fit = np.vdot(scaled, np.linalg.solve(curvature, scaled))
    return float(fit - np.linalg.slogdet(curvature)[1].sum()) / 2


def narrowness(laws: Floats) -> Floats:
    """The cost of a law narrower than the grid, which could gain only by how cells round."""
    return np.asarray((LEAST_SCALE / np.exp(laws[:, SCALE])) ** 2)
