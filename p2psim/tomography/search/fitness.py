"""What the search asks of a fitness, and the default one: the penalised likelihood."""

from collections.abc import Iterable
from typing import Protocol

import numpy as np
from scipy.special import ndtr

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.model import Model, refit
from p2psim.tomography.likelihood.patches import Comparison, compare_models, compare_patch
from p2psim.tomography.likelihood.pseudo import PseudoFit, count_pairs, fit_pseudo
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.search.price import Price
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree

LEAST_ERROR = 1.5  # of a difference in log likelihood, as fits are not exact
HOPELESS = -10.0  # a tree this far under the best is not fitted to the end

type _Key = tuple[tuple[Link, ...], frozenset[Link]]  # a patch, and its routers before


class Fitness(Protocol):
    """Scores trees, higher being better. None is fitted twice."""

    def score(self, tree: Tree) -> float:
        """The tree's fitness."""

    def focus(self, tree: Tree) -> None:
        """Say that this is the best tree so far, and that the next ones will resemble it."""


class Likelihood:
    """The log likelihood of all receivers together, less the price of the branches.

    Only the tree in focus is fitted whole. Another is scored by refitting the patch in which it
    differs.
    """

    def __init__(self, model: Model, price: Price) -> None:
        self.model = model
        self._price = price
        self._score = model.value - price(model.tree)
        self._comparisons: dict[_Key, Comparison] = {}
        self._needless: set[_Key] = set()  # patches whose new branches fell well short
        self._rewirings: dict[frozenset[Link], Rewiring] = {}

    def score(self, tree: Tree) -> float:
        if tree == self.model.tree:
            return self._score
        rewiring = self._rewiring(tree)
        return self._score + self._compare(rewiring).gain - self._price.change(rewiring)

    def focus(self, tree: Tree) -> None:
        if tree == self.model.tree:
            return
        rewiring = self._rewiring(tree)
        change, cost = self._compare(rewiring), self._price.change(rewiring)
        model = refit(self.model, tree, change.laws)
        gain = compare_models(self.model, model).gain
        if gain > cost:
            self.model, self._score, self._rewirings = model, self._score + gain - cost, {}
            self._forget(rewiring, gain)
        else:
            self._comparisons[_key(rewiring)] = change._replace(gain=gain)

    def support(self, rivals: Iterable[Tree], cautious: Price) -> dict[Link, float]:
        """For each branch in focus, how surely the tree beats the best rival that lacks it.

        It is the chance that the lead would survive a resampling of the probes (Kishino and
        Hasegawa, 1989), so a lead that rests on a few spikes is not believed. Nor is one that rests
        on a price below the `cautious` one.
        """
        support = dict.fromkeys(self.model.tree.branches, 1.0)
        for rival in rivals:
            for branch in self.model.tree.branches - rival.branches:
                rewiring = self._rewiring(rival)
                change = self._compare(rewiring)
                cost = min(self._price.change(rewiring), cautious.change(rewiring))
                lead = (cost - change.gain) / max(change.error, LEAST_ERROR)
                support[branch] = min(support[branch], float(ndtr(lead)))
        return support

    def compare(self, tree: Tree, price: Price) -> Comparison:
        """Another tree against the one in focus, with its gain net of a `price`."""
        rewiring = self._rewiring(tree)
        change = self._compare(rewiring)
        return change._replace(gain=change.gain - price.change(rewiring))

    def _forget(self, change: Rewiring, gain: float) -> None:
        """Every law has moved a little, so only the clear verdicts on patches still hold.

        Away from the change, so do those against new branches.
        """
        moved = {
            link for _, fork in change.children.items() - change.before.items() for link in fork
        }
        self._needless = {key for key in self._needless if moved.isdisjoint(key[0])}
        clear = max(3 * HOPELESS, HOPELESS / 2 - abs(gain))
        self._comparisons = {
            key: each
            for key, each in self._comparisons.items()
            if each.gain < clear or key in self._needless
        }

    def _compare(self, rewiring: Rewiring) -> Comparison:
        key = _key(rewiring)
        if key not in self._comparisons:
            # Support asks how far behind the trees that lack a branch are, but not the others.
            margin = HOPELESS / 3 if rewiring.only_adds else HOPELESS
            hopeless = self._price.change(rewiring) + margin
            self._comparisons[key] = compare_patch(self.model, rewiring, hopeless)
            if rewiring.only_adds and self._comparisons[key].gain < hopeless:
                self._needless.add(key)
        return self._comparisons[key]

    def _rewiring(self, tree: Tree) -> Rewiring:
        swapped = self.model.tree.branches ^ tree.branches
        if swapped not in self._rewirings:
            self._rewirings[swapped] = Rewiring.of(self.model.tree, swapped)
        return self._rewirings[swapped]


def _key(rewiring: Rewiring) -> _Key:
    return rewiring.links, frozenset(rewiring.before)


class Pairwise:
    """The two fitnesses that fit each tree by pseudo-likelihood EM on binned delays."""

    def __init__(self, binned: Floats, settings: TomographySettings, price: Price) -> None:
        self._pairs = count_pairs(binned, settings.bins)
        self._settings, self._price = settings, price
        self._scores: dict[Tree, float] = {}
        # Each delay is counted once for every other receiver that saw its probe.
        self._repeats = max(1.0, 2 * self._pairs.counts.sum() / (~np.isnan(binned)).sum())

    def fit(self, tree: Tree) -> PseudoFit:
        """The tree's link distributions."""
        return fit_pseudo(tree, self._pairs, self._settings.bins, self._settings.em_steps)

    def score(self, tree: Tree) -> float:
        if tree not in self._scores:
            fit = self.fit(tree)
            if self._settings.fitness == "density_error":
                self._scores[tree] = 1 / max(fit.density_error, 1e-12)
            else:
                value = fit.log_likelihood / self._repeats
                self._scores[tree] = value - self._price(tree)
        return self._scores[tree]

    def focus(self, tree: Tree) -> None:
        """Every tree is fitted whole, so there is nothing to prepare."""
