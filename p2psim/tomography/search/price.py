"""What a tree's branches cost in log likelihood.

The prior on trees is a branching process whose law of fan-outs is unknown, and is summed over. So
where most routers fork in two, a weak branch that resolves a wider fork is cheap, and where wide
forks are common it is dear.
"""

from collections import Counter
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from p2psim.tomography.preparing.evidence import Evidence
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.tree import Tree, fan_outs

PRIOR_ROUTERS = 4.0  # the routers' worth of belief that a fan-out of k has chance 1 / (k (k - 1))
CAUTIOUS_ROUTERS = 1e6  # so many that the tree itself teaches nothing
LEAST_MARGIN = 1.1  # for fitting one more link's law, however few the probes
CAUTION = 1.2  # more, while the fan-outs are not known
FREE_PROBES = 200  # past this many, small misfits of delay laws begin to earn a false branch more
MISFIT = 1.5  # per e-fold of probes past that, as measured on simulated trees


class Price(NamedTuple):
    """Call it with a tree."""

    margin: float  # for each branch, beyond the prior
    weight: float  # how often each event is seen: a filter with memory shows it in two probes
    routers: float  # the worth of the belief about fan-outs

    @classmethod
    def cautious(cls, evidence: Evidence) -> Price:
        """For a tree that may have many false branches."""
        probes = max(float(np.isfinite(evidence.delays).sum(axis=0).mean()), FREE_PROBES)
        margin = LEAST_MARGIN + CAUTION + MISFIT * log(probes / FREE_PROBES)
        return cls(margin, 1 + evidence.memory**2, CAUTIOUS_ROUTERS)

    @classmethod
    def learning(cls, evidence: Evidence) -> Price:
        """For trees near the truth, whose other routers show what fan-outs to expect of each."""
        margin, weight, _ = cls.cautious(evidence)
        return cls(margin - CAUTION, weight, PRIOR_ROUTERS)

    def __call__(self, tree: Tree) -> float:
        return self._of(tree.fan_outs)

    def change(self, rewiring: Rewiring) -> float:
        """How much more the new tree costs than the old one."""
        old = rewiring.old.fan_outs
        new = old + fan_outs(rewiring.children) - fan_outs(rewiring.before)
        return self._of(new) - self._of(old)

    def _of(self, counts: Counter[int]) -> float:
        """The prior is a Dirichlet-multinomial, and a router's children may come in any order."""
        prior = -_log_rising(self.routers, counts.total())
        for fan_out, count in counts.items():
            belief = self.routers / (fan_out * (fan_out - 1))
            prior += _log_rising(belief, count) + count * lgamma(fan_out + 1)
        return self.weight * (self.margin * (counts.total() - 1) - prior)


def _log_rising(first: float, factors: int) -> float:
    """Of first (first + 1) (first + 2) ..."""
    return lgamma(first + factors) - lgamma(first)
