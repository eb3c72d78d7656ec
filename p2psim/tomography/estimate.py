"""Estimating one unchanging tree from end-to-end delays."""

from dataclasses import dataclass, replace
from functools import partial

from p2psim.core.arrays import Floats
from p2psim.core.progress import Progress, no_progress
from p2psim.core.streams import stream
from p2psim.core.threads import one_thread
from p2psim.tomography.likelihood.laws import filtered_shapes, queueing_shapes
from p2psim.tomography.likelihood.model import Model, first_model, refit
from p2psim.tomography.meter import work_meter
from p2psim.tomography.preparing.evidence import Evidence, binned, resolution, tree_evidence
from p2psim.tomography.search.distances import rooted_neighbour_joining, seed_trees
from p2psim.tomography.search.fitness import Fitness, Likelihood, Pairwise
from p2psim.tomography.search.genetic import Generation, climb, evolve, prune
from p2psim.tomography.search.moves import random_tree, restorations
from p2psim.tomography.search.price import Price
from p2psim.tomography.search.support import (
    BELIEVED_SUPPORT,
    branch_support,
    unplaceable,
    without_misfits,
)
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree, widened_link

__all__ = ["Generation", "TreeEstimate", "estimate_tree"]

SEARCH_EMPTY_SPREAD = 0.18  # of a link's scale: about a grid step
PRUNING_PROBES = 500  # for each receiver, and
PRUNING_CELLS = 2**17  # in all: a branch that so few miss is restored with all of them
USUAL_PASSES = 250  # links that a search passes over, for each receiver
STAGE = "Searching for the tree"


@dataclass(frozen=True)
class TreeEstimate:
    """A tree over the columns of the delays."""

    tree: Tree
    support: dict[Link, float]  # for each branch, from 0 to 1
    history: list[Generation]  # from generation 0; empty when there was no search
    notes: list[str]
    noisy: tuple[
        int, ...
    ] = ()  # receivers that hang from the top, as their noise hides their place


@one_thread()
def estimate_tree(
    delays: Floats,
    settings: TomographySettings,
    seed: int = 0,
    progress: Progress = no_progress,
) -> TreeEstimate:
    """The tree behind (probes, receivers) delays, in which inf is lost and NaN is not observed."""
    rounding = resolution(delays)
    evidence = tree_evidence(delays, rounding)
    meter = work_meter(progress, STAGE, USUAL_PASSES * evidence.delays.size)
    evidence = evidence._replace(meter=meter)
    tree, fitness = Tree(delays.shape[1]), None
    history: list[Generation] = []
    support: dict[Link, float] = {}
    if tree.receivers > 2:
        if settings.method == "neighbour_joining":
            tree = rooted_neighbour_joining(evidence.delays)
        else:
            fitness, history = _search(delays, evidence, settings, seed, progress)
            tree = history[-1].tree
            if isinstance(fitness, Likelihood) and fitness.model.tree == tree:
                tree = without_misfits(fitness, Price.cautious(evidence))
        if not (isinstance(fitness, Likelihood) and fitness.model.tree == tree):
            fitness = Likelihood(_first_model(evidence, tree), Price.cautious(evidence))
        if noisy := unplaceable(fitness, evidence):
            rest = [receiver for receiver in range(tree.receivers) if receiver not in noisy]
            return _widened(estimate_tree(delays[:, rest], settings, seed, progress), rest, tree)
        support = branch_support(fitness, evidence, rounding)
    progress(STAGE, 1, 1)
    return TreeEstimate(tree, support, history, evidence.notes + _doubts(tree, support))


def _widened(estimate: TreeEstimate, columns: list[int], whole: Tree) -> TreeEstimate:
    """An estimate from some of a tree's receivers, with the others hung from its top."""

    def widen(tree: Tree) -> Tree:
        return Tree(whole.receivers, frozenset(widened_link(k, columns) for k in tree.branches))

    placed = {column for index, column in enumerate(columns) if index not in estimate.noisy}
    return TreeEstimate(
        widen(estimate.tree),
        {widened_link(link, columns): value for link, value in estimate.support.items()},
        [replace(each, tree=widen(each.tree)) for each in estimate.history],
        estimate.notes,
        tuple(receiver for receiver in range(whole.receivers) if receiver not in placed),
    )


def _search(
    delays: Floats, evidence: Evidence, settings: TomographySettings, seed: int, progress: Progress
) -> tuple[Fitness, list[Generation]]:
    rng, receivers = stream(seed, "tomography", "search"), delays.shape[1]
    seeds = seed_trees(evidence.delays, delays)
    population = seeds
    if not settings.seeding:
        population = [random_tree(receivers, rng) for _ in range(settings.population)]

    fitness: Fitness
    if settings.fitness == "likelihood":
        fitness = _likelihood(evidence, seeds[0], None if settings.seeding else population[0])
        if settings.seeding and settings.local_search:
            restored = climb(fitness, fitness.model.tree, partial(restorations, seeds=seeds))
            population = [restored, *seeds[1:]]
    else:
        fitness = Pairwise(binned(delays, settings)[0], settings, Price.cautious(evidence))

    history: list[Generation] = []
    for generation in evolve(fitness, population, evidence.hints, settings, rng):
        history.append(generation)
        if isinstance(fitness, Pairwise):  # which makes no passes for the meter to count
            progress("Breeding trees", len(history), len(history) + settings.patience)
    return fitness, history


def _likelihood(evidence: Evidence, seed: Tree, start: Tree | None) -> Likelihood:
    """With its prior learned from the `seed`. In focus is the `start`, or else the pruned seed."""
    model = _pruned(evidence, seed)
    return Likelihood(refit(model, start) if start else model, Price.learning(evidence))


def _first_model(evidence: Evidence, tree: Tree) -> Model:
    shapes = filtered_shapes() if evidence.memory else queueing_shapes(SEARCH_EMPTY_SPREAD)
    return first_model(tree, evidence, shapes)


def _pruned(evidence: Evidence, seed: Tree) -> Model:
    """A model of a binary seed's clear branches, for the others would mislead the priors."""
    few = evidence.thinned(max(PRUNING_CELLS, PRUNING_PROBES * seed.receivers))
    fitness = Likelihood(_first_model(few, seed), Price.cautious(few))
    tree = prune(fitness, seed)
    is_fitted = tree == seed and len(few.delays) == len(evidence.delays)
    return fitness.model if is_fitted else _first_model(evidence, tree)


def _doubts(tree: Tree, support: dict[Link, float]) -> list[str]:
    if tree.receivers <= 2:
        return ["With fewer than three receivers there is only one possible tree."]
    if not tree.branches:
        return [
            "The tree is unresolved: no group of receivers shares delay or loss that the others "
            "lack. Either they share no link but the source's, or the probes are too few."
        ]
    if doubtful := sum(value < BELIEVED_SUPPORT for value in support.values()):
        return [
            f"{doubtful} of {len(support)} branches have support under {BELIEVED_SUPPORT}, and "
            "other weak ones may be missing. More probes, or more digits if delays are rounded, "
            "would resolve the tree further."
        ]
    return []
