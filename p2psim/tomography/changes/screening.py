"""A first look at all the links, which says when to look closer, and at which receivers."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.tomography.changes.coherence import Blocks, length_series, to_phases, total_sums
from p2psim.tomography.changes.timing import LEAST_BLOCKS, Candidate, find_steps
from p2psim.tomography.tree import Link, Tree, first_receiver

MOST_WITNESSES = 192  # receivers in a closer look, whose cost grows with their square


class Screening(NamedTuple):
    """The steps in the lengths of a tree's links."""

    tree: Tree
    series: Floats  # (blocks, links)
    steps: list[int]

    @classmethod
    def of(cls, blocks: Blocks, tree: Tree | None = None) -> Screening:
        """Without a `tree`, a rough one is made."""
        if len(blocks) < 2 * LEAST_BLOCKS:
            return cls(Tree(0), np.zeros((0, 0)), [])
        phases = to_phases(blocks)
        total = total_sums(phases)
        tree = tree or total.rough_tree()
        series = length_series(phases, total, tree)
        return cls(tree, series, find_steps(series))

    def suspects(self, candidate: Candidate) -> tuple[list[Link], list[int]]:
        """The links that may have changed, and receivers that set each apart from its neighbours.

        That is all of both, unless the tree is large.
        """
        tree = self.tree
        if tree.receivers <= MOST_WITNESSES:
            return list(tree.links), list(range(tree.receivers))
        first, split, last = candidate
        old, new = self.series[first:split], self.series[split:last]
        error = old.var(axis=0) / len(old) + new.var(axis=0) / len(new)
        moves = (new.mean(axis=0) - old.mean(axis=0)) ** 2 / (error + 1e-30)
        links, witnesses = [], set[int]()
        for row in np.argsort(-moves):
            links.append(tree.links[row])
            witnesses |= _witnesses(tree, links[-1])
            if len(witnesses) >= MOST_WITNESSES:
                break
        return links, sorted(witnesses)


def _witnesses(tree: Tree, link: Link) -> set[int]:
    """A receiver for each way out of the link's two ends and the router above, or for a few."""
    ways = [link]
    for router in tree.path(link)[:3]:
        ways += tree.children[router][:4]
    return {first_receiver(way) for way in ways}
