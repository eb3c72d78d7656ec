"""The genetic search of Ikeda, Tokinaga and Lu, with optional local search."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.search.fitness import Fitness
from p2psim.tomography.search.moves import collapses, crossover, mutate, neighbours
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree

ATTEMPTS = 10  # at breeding a tree that is new, for each place in a generation
VISITS = 2  # to one tree in a climb: its laws may have been poorly fitted the first time
SETBACKS = 4  # moves that fail on a closer look, after which a climb ends


@dataclass(frozen=True)
class Generation:
    """One generation of the search. Higher fitness is better."""

    best: float
    mean: float
    tree: Tree  # the best so far


def evolve(
    fitness: Fitness,
    population: list[Tree],
    hints: Floats,
    settings: TomographySettings,
    rng: np.random.Generator,
) -> Iterator[Generation]:
    """Each generation in turn. `hints` are the (probes, receivers) hints for local moves."""
    population = list(dict.fromkeys(population))
    tried, leaders = set(population), set()
    near, stale = partial(neighbours, hints=hints), 0
    for _ in range(settings.generations + 1):
        best = max(population, key=fitness.score)
        stale += 1
        if best not in leaders:
            leaders.add(best)
            fitness.focus(best)
            best = climb(fitness, best, near) if settings.local_search else best
            leaders.add(best)
            leader, stale = best, 0
        others = sorted(set(population) - {leader}, key=lambda tree: sorted(tree.branches))
        others.sort(key=fitness.score, reverse=True)
        population = [leader, *others[: settings.population - 1]]
        values = np.array([fitness.score(tree) for tree in population])
        yield Generation(float(values[0]), float(values.mean()), leader)
        enough = settings.fitness_threshold
        if stale >= settings.patience or (enough is not None and values[0] >= enough):
            return
        population += _offspring(population, values, tried, settings, rng)


def selection_odds(values: Floats) -> Floats:
    """The paper's equation 8, or equal odds where that is 0 / 0."""
    excess = values - values.min()
    return excess / excess.sum() if excess.any() else np.full(len(values), 1 / len(values))


def _offspring(
    population: list[Tree],
    values: Floats,
    tried: set[Tree],
    settings: TomographySettings,
    rng: np.random.Generator,
) -> list[Tree]:
    """Up to a population of trees that were never tried, which are added to `tried`."""
    children: list[Tree] = []
    couples = (ATTEMPTS * settings.population, 2)
    for mother, father in rng.choice(len(population), couples, p=selection_odds(values)):
        child = crossover(population[mother], population[father], rng)
        if rng.random() < settings.mutation:
            child = mutate(child, rng)
        if child not in tried:
            tried.add(child)
            children.append(child)
        if len(children) == settings.population:
            break
    return children


def climb(fitness: Fitness, tree: Tree, moves: Callable[[Tree], Iterable[Tree]]) -> Tree:
    """Make the best `moves`, many at a time where they are far apart, while any helps."""
    visits, setbacks = Counter([tree]), 0
    while setbacks < SETBACKS:
        level = fitness.score(tree)
        better = [t for t in moves(tree) if fitness.score(t) > level]
        better = sorted((t for t in better if visits[t] < VISITS), key=fitness.score, reverse=True)
        if not better:
            break
        together = _combined(tree, better)
        best = better[0] if visits[together] else max(together, better[0], key=fitness.score)
        visits[best] += 1
        fitness.focus(best)
        if fitness.score(best) > level:
            tree = best
        else:
            visits[best], setbacks = VISITS, setbacks + 1
    return tree


def prune(fitness: Fitness, tree: Tree) -> Tree:
    """Collapse branches while that helps.

    First all the weak ones go at once, unless that is worse than taking them a few at a time.
    """
    level = fitness.score(tree)
    weak = sorted((t for t in collapses(tree) if fitness.score(t) > level), key=fitness.score)
    if weak:
        bare = Tree(tree.receivers, tree.branches.intersection(*(t.branches for t in weak)))
        best = max(bare, _combined(tree, weak[::-1]), key=fitness.score)
        fitness.focus(best)
        tree = max(tree, best, key=fitness.score)
    return climb(fitness, tree, collapses)


def _combined(tree: Tree, others: list[Tree]) -> Tree:
    """The tree with each other's change, in order, unless an earlier one touched the same nodes."""
    branches, touched = tree.branches, set[Link]()
    for other in others:
        removed, added = tree.branches - other.branches, other.branches - tree.branches
        above = Rewiring.of(tree, removed | added).parent
        nodes = {*removed, *(tree.parent[k] for k in removed), *(above[k] for k in added)}
        if touched.isdisjoint(nodes):
            touched |= nodes
            branches = (branches - removed) | added
    return Tree(tree.receivers, branches)
