"""How far each branch of the tree that was found can be believed."""

from collections.abc import Iterator

import numpy as np

from p2psim.tomography.likelihood.laws import quantiles_of
from p2psim.tomography.likelihood.model import first_model
from p2psim.tomography.preparing.evidence import Evidence
from p2psim.tomography.preparing.whitening import typical_size
from p2psim.tomography.search.fitness import Likelihood
from p2psim.tomography.search.moves import collapse, neighbours, regraft
from p2psim.tomography.search.price import Price
from p2psim.tomography.tree import Link, Tree, link_of

BELIEVED_SUPPORT = 0.95
MISFIT_ERROR = 10.0  # a standard error of its gain that no weak branch reaches by chance
NOISY = 3.0  # times the median receiver's spread: such a one may fit in distant places alike
MOST_PLACES = 12  # routers at which a noisy receiver is tried
INDIFFERENT = 10.0  # a difference in log likelihood that the fit of its own law can make
ROUNDING_RANGE = 2.0  # units of rounding: shared rounding errors can pose as a link this narrow


def branch_support(fitness: Likelihood, evidence: Evidence, rounding: float) -> dict[Link, float]:
    """From 0 to 1, for each branch of the tree in focus."""
    model = fitness.model
    support = fitness.support(_rivals(model.tree, evidence), Price.cautious(evidence))

    low, high = quantiles_of(model.laws, model.shapes, np.array([0.005, 0.995])) * model.grid.step
    narrow = [
        k for k in support if (high - low)[model.rows[k]] < ROUNDING_RANGE * rounding < np.inf
    ]
    if narrow:
        losses = evidence.without_delays()
        price = Price.cautious(losses)
        by_loss = Likelihood(first_model(model.tree, losses, model.shapes), price)
        of_loss = by_loss.support(_rivals(model.tree, evidence), price) if model.grid.lossy else {}
        support |= {k: min(support[k], max(of_loss.get(k, 0), 0.5)) for k in narrow}
    return support


def _rivals(tree: Tree, evidence: Evidence) -> Iterator[Tree]:
    yield from neighbours(tree, evidence.hints)
    for receiver in _noisy(evidence):
        yield from _placements(tree, receiver)


def without_misfits(fitness: Likelihood, price: Price) -> Tree:
    """The tree in focus, less the branches that only patch up the laws of other links.

    These gain much on some probes and lose much on others, so that they lead by less than their
    standard error, and that is large.
    """
    found = tree = fitness.model.tree
    for branch in sorted(found.branches):
        gain, error, _ = fitness.compare(collapse(found, branch), price)
        if error > max(-gain, MISFIT_ERROR):
            tree = collapse(tree, branch)
    return tree


def unplaceable(fitness: Likelihood, evidence: Evidence) -> list[int]:
    """The receivers whose own noise hides where they are: most routers suit them alike."""
    found = []
    for receiver in _noisy(evidence):
        scores = [fitness.score(tree) for tree in _placements(fitness.model.tree, receiver)]
        if len(scores) > 1 and np.median(scores) > max(scores) - INDIFFERENT:
            found.append(receiver)
    return found


def _noisy(evidence: Evidence) -> list[int]:
    """Receivers far noisier than most, but not from a link that they share with another."""
    sizes = np.array([typical_size(column) for column in evidence.delays.T])
    usual, delays = np.median(sizes), evidence.delays

    def is_alone(receiver: int) -> bool:
        others = (other for other in np.flatnonzero(sizes > 2 * usual) if other != receiver)
        apart = (typical_size(delays[:, receiver] - delays[:, other]) for other in others)
        return all(size > sizes[receiver] / 2 for size in apart)

    return [
        int(receiver)
        for receiver in np.flatnonzero(sizes > NOISY * usual)
        if is_alone(int(receiver))
    ]


def _placements(tree: Tree, receiver: int) -> list[Tree]:
    """The tree with the receiver hung from each of some routers."""
    leaf, routers = link_of([receiver]), tree.links[tree.receivers :]
    chosen = routers[:: -(len(routers) // MOST_PLACES + 1)]
    return list(dict.fromkeys(regraft(tree, leaf, router, beside=False) for router in chosen))
