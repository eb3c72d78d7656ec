"""Trees built from pairwise distances: the search's seeds, and the classic baseline."""

import numpy as np

from p2psim.core.arrays import Bools, Floats
from p2psim.tomography.preparing.whitening import typical_size
from p2psim.tomography.tree import Link, Tree

LEAST_SHARED = 3  # probes that two receivers must share for their distance to be known


def seed_trees(filtered: Floats, delays: Floats) -> list[Tree]:
    """Binary trees from distances with different strengths, the most dependable first."""
    if np.isnan(filtered).all():
        return [neighbour_joining(loss_distances(delays))]
    size = typical_size(filtered)
    distances = [phase_distances(filtered, factor * size) for factor in (2, 1, 5)]
    distances.append(variance_distances(filtered))
    if np.isinf(delays).any():
        distances.append(loss_distances(delays))
    return [neighbour_joining(matrix) for matrix in distances]


def variance_distances(delays: Floats) -> Floats:
    """The variance of each pair's difference in delay. The source is one more, last, receiver."""
    values, seen = _with_source(delays)
    together = np.maximum(seen.T @ seen, 1)
    sums, squares = values.T @ seen, (values**2).T @ seen
    variance = (squares + squares.T - 2 * values.T @ values) / together
    return completed(variance - ((sums - sums.T) / together) ** 2, _known(seen))


def phase_distances(delays: Floats, scale: float) -> Floats:
    """-log |E exp(i (Y - Y') / scale)|^2, which adds along a tree however heavy the tails."""
    values, seen = _with_source(delays)
    phases = np.exp(1j * values / scale) * seen
    together = np.maximum(seen.T @ seen, 1)
    coherence = np.abs(phases.conj().T @ phases / together) ** 2
    return completed(-np.log(np.maximum(coherence, 1 / together)), _known(seen))


def loss_distances(delays: Floats) -> Floats:
    """-log of the chance to get through the links between two receivers."""
    arrived, seen = _with_source(np.where(np.isnan(delays), np.nan, np.isfinite(delays)))
    arrived[:, -1] = 1
    both, each = arrived.T @ arrived + 0.5, arrived.T @ seen + 0.5
    return completed(np.log(each * each.T / both**2), _known(seen))


def _with_source(delays: Floats) -> tuple[Floats, Floats]:
    delays = np.column_stack([delays, np.zeros(len(delays))])
    seen = np.isfinite(delays)
    return np.where(seen, delays, 0), seen.astype(float)


def _known(seen: Floats) -> Bools:
    return seen.T @ seen >= LEAST_SHARED


def completed(distances: Floats, known: Bools) -> Floats:
    """A pair never seen together shares as much as its best go-between proves, and no more."""
    depth = np.maximum(distances[-1], 0)
    shared = np.where(known, (depth[:, None] + depth - distances) / 2, 0)
    for receiver in np.flatnonzero(~known.all(axis=1)):
        proven = np.minimum(shared[receiver, :, None], shared).max(axis=0)
        shared[receiver] = np.where(known[receiver], shared[receiver], proven)
    distances = depth[:, None] + depth - shared - shared.T
    np.fill_diagonal(distances, 0)
    return np.asarray(np.maximum(distances, 0))


def neighbour_joining(distances: Floats) -> Tree:
    """The binary tree of Saitou and Nei (1987), hung from the last row, which is the source."""
    receivers = len(distances) - 1
    tops = [1 << leaf for leaf in range(receivers + 1)]
    everyone, links = sum(tops), list[Link]()
    distances = distances.copy()
    while len(tops) > 3:
        apart = distances.sum(axis=1) / (len(distances) - 2)
        merit = apart - distances
        merit += apart[:, None]
        one, other = _best_pair(merit)
        merged = (distances[one] + distances[other] - distances[one, other]) / 2
        distances = _join(distances, tops, one, other, merged)
        links.append(everyone ^ tops[one] if tops[one] >> receivers else tops[one])
    return Tree.from_links(receivers, links)


def rooted_neighbour_joining(delays: Floats) -> Tree:
    """The method of Ni, Xie, Tatikonda and Yang (2010), with variance as the length of a link.

    The pair that shares the longest path is joined first. The method needs the least length of a
    link: here it is a multiple of the shared path's standard error, rising with the probes.
    """
    distances = variance_distances(delays)
    receivers, depth = len(distances) - 1, distances[-1, :-1]
    shared: Floats = (depth[:, None] + depth - distances[:-1, :-1]) / 2
    probes = max(1.0, float(np.isfinite(delays).sum(axis=0).mean()))
    margin = np.sqrt(np.log(probes))
    tops = [1 << receiver for receiver in range(receivers)]
    heights = dict(zip(tops, depth, strict=True))
    links = []
    while len(tops) > 1:
        one, other = _best_pair(shared.copy())
        pair, height = (tops[one], tops[other]), shared[one, other]
        error = np.sqrt((abs(heights[pair[0]] * heights[pair[1]]) + height**2) / probes)
        links += [link for link in pair if heights[link] - height > margin * error]
        shared = _join(shared, tops, one, other, (shared[one] + shared[other]) / 2)
        heights[tops[one]] = height
    return Tree.from_links(receivers, links)


def _best_pair(merit: Floats) -> tuple[int, int]:
    """Overwrites the diagonal."""
    np.fill_diagonal(merit, -np.inf)
    one, other = sorted(divmod(int(merit.argmax()), len(merit)))
    return one, other


def _join(matrix: Floats, tops: list[Link], one: int, other: int, merged: Floats) -> Floats:
    """Merge subtree `other` into the earlier `one`, in place. The last takes the free place."""
    matrix[one], matrix[:, one] = merged, merged
    matrix[one, one] = 0
    matrix[other] = matrix[-1]
    matrix[:, other] = matrix[:, -1]
    tops[one] |= tops[other]
    tops[other] = tops[-1]
    tops.pop()
    return matrix[:-1, :-1]
