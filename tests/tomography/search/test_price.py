import numpy as np
import pytest

from p2psim.tomography.preparing.evidence import tree_evidence
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.search.price import Price
from p2psim.tomography.tree import Tree

RESOLVED, STAR = Tree.from_links(3, [0b011]), Tree(3)


def test_a_worked_case():
    # The belief gives forks in two 2 of 4, and forks in three 2/3. A second fork in two has 3 of 5.
    price = Price(margin=1, weight=1, routers=4)
    odds = (2 / 4 * 2) * (3 / 5 * 2) / (1 / 6 * 6)
    assert price(RESOLVED) - price(STAR) == pytest.approx(1 - np.log(odds))


def test_a_branch_is_cheaper_among_forks_in_two():
    evidence = tree_evidence(np.random.default_rng(0).random((300, 3)), 0)
    twos, threes = (Tree.from_links(13, [2**k - 1 for k in range(3, 13, by)]) for by in (1, 2))
    learning, cautious = Price.learning(evidence), Price.cautious(evidence)
    cheap, usual, dear = (
        price.change(Rewiring.of(tree, RESOLVED.branches))
        for price, tree in [(learning, twos), (cautious, twos), (learning, threes)]
    )
    assert cheap + 1 < usual < dear - 1
