"""Changes to a tree that keep every receiver exactly once, at any fan-out."""

from collections import Counter
from collections.abc import Iterator
from itertools import chain, compress, permutations

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.tomography.tree import Link, Tree, is_leaf, is_within, link_of, receivers_of

LEAST_AFFINITY = 2.5  # standard errors, from which a distant link is worth moving to
UNCLE_AFFINITY = 1.0  # the same for a sibling of the parent, to which a subtree often belongs
NARROW = 6  # up to this fan-out every move among siblings is tried, and past it only likely ones
FEW = 4  # new branches that one fork is offered, unless more are likely


def random_tree(receivers: int, rng: np.random.Generator) -> Tree:
    """Join random groups of subtrees, mostly small ones, until one is left."""
    tops, links = [1 << receiver for receiver in range(receivers)], []
    while len(tops) > 1:
        size = min(len(tops), 1 + rng.geometric(0.5))
        links.append(sum(tops.pop(rng.integers(len(tops))) for _ in range(size)))
        tops.append(links[-1])
    return Tree.from_links(receivers, links)


def collapse(tree: Tree, branch: Link) -> Tree:
    """Hang a branch's children from its parent."""
    return Tree(tree.receivers, tree.branches - {branch})


def collapses(tree: Tree) -> list[Tree]:
    """The trees that lack one branch."""
    return [collapse(tree, branch) for branch in sorted(tree.branches)]


def restorations(tree: Tree, seeds: list[Tree]) -> list[Tree]:
    """The trees with one more branch from the `seeds`, where that crosses none of the tree's.

    A fork is offered only the few that most seeds have, or the first seeds.
    """
    votes = Counter(new for seed in seeds for new in sorted(seed.branches - tree.branches))
    found, offers = [], Counter[Link]()
    for new, _ in votes.most_common():
        fork = tree.cover(new)
        if offers[fork] < FEW and all(new & old in (0, old) for old in tree.children[fork]):
            offers[fork] += 1
            found.append(Tree(tree.receivers, tree.branches | {new}))
    return found


def regraft(tree: Tree, moved: Link, target: Link, beside: bool) -> Tree:
    """Move a subtree to the node below `target`, or to a new node `beside` it, on its link."""
    rest = target & ~moved
    altered = {*tree.path(tree.parent[moved]), *tree.path(target)}
    links = [rest | moved]
    for link in altered:
        kept = link & ~moved
        gains = is_within(target, link) and not (beside and kept == rest)
        links.append(kept | moved if gains else kept)
    added = Tree.from_links(tree.receivers, links).branches
    return Tree(tree.receivers, (tree.branches - altered) | added)


def crossover(mother: Tree, father: Tree, rng: np.random.Generator) -> Tree:
    """The mother, with a random subtree of the father's in place of the receivers that it holds.

    The subtree goes where one of those receivers was.
    """
    if not father.branches:
        return mother
    gift = _pick(sorted(father.branches), rng)
    place = link_of([_pick(receivers_of(gift), rng)])
    links = [link | gift if link & place else link & ~gift for link in mother.branches]
    links += [link for link in father.branches if is_within(link, gift)]
    return Tree.from_links(mother.receivers, links)


def mutate(tree: Tree, rng: np.random.Generator) -> Tree:
    """Collapse a random branch, or move a random subtree a short random walk away."""
    if tree.branches and rng.random() < 0.2:
        return collapse(tree, _pick(sorted(tree.branches), rng))
    moved = _pick(list(tree.parent), rng)
    target = tree.parent[moved]
    for _ in range(rng.geometric(0.4)):
        around = [*tree.children[target], tree.parent.get(target, moved)]
        target = _pick([link for link in around if link != moved], rng)
    return regraft(tree, moved, target, beside=is_leaf(target) or rng.random() < 0.5)


def _pick(choices: list[int], rng: np.random.Generator) -> int:
    return choices[rng.integers(len(choices))]


def neighbours(tree: Tree, hints: Floats) -> Iterator[Tree]:
    """The trees one small move away, and those that (probes, receivers) `hints` point to.

    They come one at a time, as those of a large tree would fill the memory.
    """
    affinity = _affinity(tree, hints)
    regrafts = (
        regraft(tree, moved, target, beside)
        for moved, target in _destinations(tree, affinity)
        for beside in ([True] if is_leaf(target) else [True, False])
    )
    tried = {frozenset[Link]()}
    for other in chain(collapses(tree), _splits(tree, affinity), regrafts):
        if (swapped := tree.branches ^ other.branches) not in tried:
            tried.add(swapped)
            yield other


def _splits(tree: Tree, affinity: Floats) -> Iterator[Tree]:
    """A new branch above either camp of a wide fork's children, which no one move would gather."""
    rows = {link: row for row, link in enumerate(tree.links)}
    for children in tree.children.values():
        if len(children) >= 4:
            own = [rows[child] for child in children]
            side = np.linalg.eigh(affinity[np.ix_(own, own)])[1][:, -1] > 0
            for camp in side, ~side:
                if 1 < camp.sum() < len(children):
                    yield Tree(tree.receivers, tree.branches | {sum(compress(children, camp))})


def _destinations(tree: Tree, affinity: Floats) -> Iterator[tuple[Link, Link]]:
    rows = {link: row for row, link in enumerate(tree.links)}
    for router, children in tree.children.items():
        yield from _sibling_pairs(children, affinity, rows)
        # A child that forks off before the others has less of what they share.
        aloof = sorted(children, key=lambda link: affinity[rows[router], rows[link]])
        yield from ((link, router) for link in (aloof if len(aloof) <= NARROW else aloof[:FEW]))
    for moved, parent in tree.parent.items():
        liking = affinity[rows[moved]]
        if parent != tree.root:
            yield moved, tree.parent[parent]
            uncles = (link for link in tree.children[tree.parent[parent]] if link != parent)
            uncle = max(uncles, key=lambda link: liking[rows[link]])
            if liking[rows[uncle]] > UNCLE_AFFINITY:
                yield moved, uncle
        for row in np.argsort(-liking):
            other = tree.links[row]
            if liking[row] < LEAST_AFFINITY:
                break
            if not other & moved and tree.parent[other] != parent:
                yield moved, other
                break


def _sibling_pairs(
    children: tuple[Link, ...], affinity: Floats, rows: dict[Link, int]
) -> list[tuple[Link, Link]]:
    """All in a narrow fork. In a wide one, each child and its favourite, if they are much alike."""
    if len(children) <= NARROW:
        return list(permutations(children, 2))
    own = [rows[child] for child in children]
    among = affinity[np.ix_(own, own)]
    usual = np.median(among)  # below zero, as each is measured from the mean of all
    np.fill_diagonal(among, -np.inf)
    best = among.max(axis=1)
    by_chance = np.sqrt(2 * np.log(among.size / 2))
    least = min(usual + by_chance, np.sort(best)[-FEW])
    favourites = zip(children, among.argmax(axis=1), best, strict=True)
    return [
        (child, children[other])
        for child, other, liking in favourites
        if liking >= least or not is_leaf(children[other])
    ]


def _affinity(tree: Tree, hints: Floats) -> Floats:
    """How alike each two links' rough delays are, in standard errors. The tree says: not at all."""
    level: dict[Link, Floats] = {}
    for row, (link, children) in enumerate(tree.children.items()):
        if children:
            below = np.array([level[child] for child in children])
            with np.errstate(invalid="ignore"):
                level[link] = np.nansum(below, axis=0) / (~np.isnan(below)).sum(axis=0)
        else:
            level[link] = hints[:, row]
    own = np.array([level[k] - level.get(tree.parent.get(k, 0), 0) for k in tree.links])
    own = np.nan_to_num(own)
    squares = own**2
    return np.asarray(own @ own.T / np.sqrt(squares @ squares.T + 1e-300))
