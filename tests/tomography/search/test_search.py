from collections import Counter

import numpy as np
import pytest

from p2psim.tomography.search.genetic import evolve, selection_odds
from p2psim.tomography.search.moves import crossover, mutate, neighbours, random_tree, regraft
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Tree, link_of, rf_error


def tree_of(receivers, *branches):
    return Tree.from_links(receivers, map(link_of, branches))


def leaves_reached(tree, link=None):
    link = link or tree.root
    below = tree.children[link]
    assert len(below) != 1
    return [leaf for child in below for leaf in leaves_reached(tree, child)] or [link]


class Closeness:
    """A fitness that knows the answer."""

    def __init__(self, answer):
        self.answer = answer

    def score(self, tree):
        return -len(tree.branches ^ self.answer.branches)

    def focus(self, tree):
        pass


def test_rf_error_of_a_worked_case():
    one, other = tree_of(5, [0, 1], [0, 1, 2]), tree_of(5, [0, 1], [2, 3], [2, 3, 4])
    assert rf_error(one, other) == 3 / 5
    assert rf_error(Tree(5), Tree(5)) == 0


def test_regrafting_worked_cases():
    tree = tree_of(5, [0, 1], [2, 3])
    assert regraft(tree, link_of([0]), link_of([2, 3]), beside=False) == tree_of(5, [0, 2, 3])
    assert regraft(tree, link_of([4]), link_of([2, 3]), beside=True) == tree_of(
        5, [0, 1], [2, 3], [2, 3, 4]
    )


@pytest.mark.parametrize("receivers", [3, 4, 9, 70])
def test_every_move_keeps_each_receiver_once(receivers):
    rng = np.random.default_rng(receivers)
    everyone = [1 << receiver for receiver in range(receivers)]
    for _ in range(30):
        mother, father = random_tree(receivers, rng), random_tree(receivers, rng)
        nearby = list(neighbours(mother, rng.normal(size=(20, receivers))))
        for tree in (crossover(mother, father, rng), mutate(mother, rng), *nearby[::7]):
            assert sorted(leaves_reached(tree)) == everyone


def test_a_child_takes_a_whole_subtree_from_its_father():
    rng = np.random.default_rng(0)
    mother, father = tree_of(6, [0, 1], [2, 3]), tree_of(6, [1, 2], [1, 2, 5])
    children = {crossover(mother, father, rng) for _ in range(50)}
    assert all(link_of([1, 2]) in child.branches for child in children)
    assert any(father.branches <= child.branches for child in children)


def test_mutation_reaches_all_26_trees_of_four_receivers():
    rng, tree, seen = np.random.default_rng(0), Tree(4), set()
    for _ in range(1000):
        seen.add(tree := mutate(tree, rng))
    assert len(seen) == 26


def test_selection_follows_equation_8():
    assert selection_odds(np.array([2.0, 3.0, 5.0])) == pytest.approx([0, 0.25, 0.75])
    assert selection_odds(np.array([4.0, 4.0])) == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("local_search", [False, True])
def test_the_search_finds_the_fittest_tree_and_never_loses_it(local_search):
    settings = TomographySettings(population=30, patience=60, local_search=local_search)
    found = Counter()
    for seed in range(5):
        rng = np.random.default_rng(seed)
        answer, start = random_tree(8, rng), [random_tree(8, rng) for _ in range(30)]
        history = list(evolve(Closeness(answer), start, np.zeros((1, 8)), settings, rng))
        best = [generation.best for generation in history]
        assert best == sorted(best)
        found[history[-1].tree == answer] += 1
    assert found[True] >= 4


def test_the_search_stops_at_a_fitness_threshold():
    rng = np.random.default_rng(0)
    answer, start = random_tree(8, rng), [random_tree(8, rng) for _ in range(30)]
    settings = TomographySettings(
        population=30, patience=60, local_search=False, fitness_threshold=-2
    )
    best = [each.best for each in evolve(Closeness(answer), start, np.zeros((1, 8)), settings, rng)]
    assert max(best[:-1]) < -2 <= best[-1]
