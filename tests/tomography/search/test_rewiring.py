import numpy as np
import pytest

from p2psim.tomography.preparing.evidence import tree_evidence
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.search.moves import crossover, mutate, neighbours, random_tree
from p2psim.tomography.search.price import Price
from p2psim.tomography.tree import Tree, link_of


def test_a_rewiring_turns_one_whole_tree_into_the_other():
    rng = np.random.default_rng(0)
    price = Price.learning(tree_evidence(rng.random((30, 3)), 0))
    for _ in range(100):
        old, father = random_tree(20, rng), random_tree(20, rng)
        for new in {father, mutate(old, rng), crossover(old, father, rng)} - {old}:
            rewiring = Rewiring.of(old, old.branches ^ new.branches)
            outside = {k: below for k, below in old.children.items() if k not in rewiring.before}
            assert outside | rewiring.children == new.children
            assert set(rewiring.parent) == set(rewiring.links[:-1])
            assert rewiring.only_adds == (new.branches > old.branches)
            assert price.change(rewiring) == pytest.approx(price(new) - price(old))


def test_a_new_branch_opens_only_its_fork():
    tree = Tree.from_links(6, [0b000111, 0b011111])
    assert Rewiring.of(tree, frozenset([0b011])).links == (0b001, 0b010, 0b011, 0b100, 0b111)


def test_a_wide_fork_has_few_neighbours_but_the_likely_one():
    hints = np.random.default_rng(0).normal(size=(300, 41))
    hints[:, [5, 9]] += hints[:, 40:]
    found = list(neighbours(Tree(40), hints[:, :40]))
    assert len(found) < 12 and Tree.from_links(40, [link_of([5, 9])]) in found
    hints[:, 1:40] += hints[:, 40:]
    assert Tree.from_links(40, [link_of(range(1, 40))]) in neighbours(Tree(40), hints[:, :40])
