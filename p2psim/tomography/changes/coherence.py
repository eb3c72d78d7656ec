"""Quick, robust link lengths from short blocks of probes, for following them through time.

The coherence of two receivers is |E exp(i w (Y - Y'))|^2, and its negative logarithm adds along
the tree under any delay law. It is estimated within blocks of a few probes, so that offsets, drift
and level shifts hardly touch it, and no one delay counts for much. The source is one more, last,
receiver, whose delay is zero. Arrays of pairs follow the order of `np.triu_indices`.
"""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from scipy.spatial.distance import squareform

from p2psim.core.arrays import Floats, Ints
from p2psim.tomography.search.distances import completed, neighbour_joining
from p2psim.tomography.tree import Link, Tree, receivers_of

type Blocks = Floats
"""Delays as (blocks, probes in a block, receivers)."""

type Phases = NDArray[np.complex64]
"""exp(i w Y) in the shape of the delays, with the source's column added. 0 is no delay."""

SHORTEST_BLOCK = 10  # probes
MEETINGS = 3  # how often a pair of receivers should share a probe within a block
FEWEST_SHARED = 20  # probes that two receivers must share for their distance to count
TURN = 2.4  # radians, for a large step in the noisiest receiver's delay
LEAST_COHERENCE = 0.02  # anything less is noise
BATCHES = 20  # a length's error comes from its scatter among this many stretches of blocks
CHUNK = 2**19  # pairs of receivers times blocks in memory at once


def to_blocks(delays: Floats) -> Blocks:
    """Whole blocks of probes. They are longer where a probe reaches few, as with unicast pairs."""
    arrived, size = np.isfinite(delays), SHORTEST_BLOCK
    while (blocks := len(delays) // size) > BATCHES:
        starts = np.linspace(0, blocks - 1, 8).astype(int) * size
        parts = (arrived[start : start + size].astype(np.float32) for start in starts)
        met = np.concatenate([(shared := np.triu(p.T @ p, 1))[shared > 0] for p in parts])
        if met.sum() >= MEETINGS * len(met):
            break
        size *= 2
    return delays[: blocks * size].reshape(blocks, size, delays.shape[1])


def to_phases(blocks: Blocks, split: int = 0) -> Phases:
    """The delays as phases, at a frequency that leaves even the noisiest receiver coherent.

    A step in the delays at the row `split` is not taken for drift.
    """
    columns = blocks.reshape(-1, blocks.shape[-1]).T
    rows = [np.flatnonzero(np.isfinite(column)) for column in columns]
    steady = _without_drift(rows, [y[seen] for seen, y in zip(rows, columns, strict=True)], split)
    steps = [np.abs(np.diff(values)) for values in steady if len(values) >= FEWEST_SHARED]
    step = max((np.quantile(each, 0.9) or each.mean() for each in steps), default=0) or 1
    phases = np.zeros((columns.shape[1], len(columns) + 1), dtype=np.complex64)
    phases[:, -1] = 1
    for receiver, (seen, values) in enumerate(zip(rows, steady, strict=True)):
        phases[seen, receiver] = np.exp(1j * TURN / step * values)
    return phases.reshape(*blocks.shape[:2], -1)


def _without_drift(rows: Sequence[Ints], delays: list[Floats], split: int) -> list[Floats]:
    """Each receiver's delays less a line, whose slope is the median over short spans.

    Where most clocks clearly drift, the others are taken to drift too, only less.
    """
    slopes = [_slopes(*receiver, split) for receiver in zip(rows, delays, strict=True)]
    clear = np.array([abs(np.sign(each).sum()) > 3 * np.sqrt(len(each)) for each in slopes])
    drifts = clear | (clear.mean() >= 0.5)
    return [
        y - y[:1] - (np.median(each) if drifting and each.size else 0) * seen
        for seen, y, each, drifting in zip(rows, delays, slopes, drifts, strict=True)
    ]


def _slopes(rows: Ints, delays: Floats, split: int) -> Floats:
    span = max(min(len(rows) // 8, 200), 1)
    slopes = (delays[span:] - delays[:-span]) / (rows[span:] - rows[:-span])
    return np.asarray(slopes[(rows[span:] < split) | (rows[:-span] >= split)])


class PairSums(NamedTuple):
    """The last axis is pairs of receivers. `sums / counts` is their coherence, without bias."""

    sums: Floats
    counts: Floats

    def total(self) -> PairSums:
        return PairSums(self.sums.sum(axis=0, dtype=float), self.counts.sum(axis=0, dtype=float))

    @property
    def coherence(self) -> Floats:
        return np.asarray(np.clip(self.sums / np.maximum(self.counts, 1), LEAST_COHERENCE, 1))

    @property
    def distances(self) -> Floats:
        return np.asarray(-np.log(self.coherence))

    @property
    def precision(self) -> Floats:
        """Roughly one over the variance of each distance, were delays normal and independent."""
        coherence = self.coherence
        floor = max(1e-5, 0.05 * float(np.median(1 - coherence)))
        variance = np.maximum(1 - coherence, floor) ** 2 * (2 * coherence + 0.2) / coherence**2
        return np.asarray(self.counts * (self.counts >= FEWEST_SHARED) / variance)

    def deviations(self, parts: Iterable[PairSums]) -> Iterator[Floats]:
        """What each of the parts of this total adds to the error of its distances."""
        counts = np.maximum(self.counts, 1)
        mean, weight = self.sums / counts, 1 / (self.coherence * counts)
        return ((part.counts * mean - part.sums) * weight for part in parts)

    def rough_tree(self) -> Tree:
        """The binary tree that neighbour joining finds."""
        known = squareform(self.counts) >= FEWEST_SHARED
        np.fill_diagonal(known, True)
        return neighbour_joining(completed(squareform(self.distances), known))


def block_sums(phases: Phases) -> Iterator[PairSums]:
    """The (blocks, pairs) sums, a chunk of blocks at a time."""
    width = phases.shape[-1]
    upper = np.ravel_multi_index(np.triu_indices(width, 1), (width, width))
    step = max(1, CHUNK // width**2)
    for first in range(0, len(phases), step):
        chunk = phases[first : first + step]
        seen = (chunk != 0).astype(np.float32)
        products = (chunk.conj().mT @ chunk).reshape(len(chunk), -1).take(upper, axis=1)
        counts = (seen.mT @ seen).reshape(len(chunk), -1).take(upper, axis=1)
        sums = (products.real**2 + products.imag**2 - counts) / np.maximum(counts - 1, 1)
        yield PairSums(sums * (counts > 1), counts * (counts > 1))


def total_sums(phases: Phases) -> PairSums:
    """Each pair's sums over at least one block."""
    return PairSums(*np.asarray(sum(np.stack(chunk.total()) for chunk in block_sums(phases))))


def batch_sums(phases: Phases) -> PairSums:
    """The (batches, pairs) sums."""
    batches = np.array_split(phases, min(len(phases), BATCHES))
    return PairSums(*np.stack([total_sums(batch) for batch in batches], axis=1))


class LinkLengths:
    """Weighted least squares from distances to the lengths of links.

    The links may come from two trees: their lengths can still be told apart (Bandelt and Dress,
    1992). A link that the probes did not cross has length zero.
    """

    def __init__(self, links: Sequence[Link], precision: Floats) -> None:
        width = int(np.sqrt(2 * len(precision))) + 1
        below = np.zeros((width, len(links)), dtype=np.int8)
        for column, link in enumerate(links):
            below[receivers_of(link), column] = 1
        one, other = np.triu_indices(width, 1)
        paths = sparse.csr_array(below)
        crossed = abs(paths[one] - paths[other])  # (pairs, links)
        self._weighted = sparse.csr_array((sparse.diags_array(precision) @ crossed).T)
        information = (self._weighted @ crossed).toarray()
        # The ridge gives a length that no pair measures a huge variance.
        self._inverse = np.linalg.inv(information + np.diag(0.01 + 1e-12 * information.diagonal()))
        self.variance: Floats = self._inverse.diagonal()

    def __call__(self, distances: Floats) -> Floats:
        """(..., links) lengths for (..., pairs) distances."""
        return np.asarray((self._weighted @ distances.T).T @ self._inverse)


def length_series(phases: Phases, total: PairSums, tree: Tree) -> Floats:
    """(blocks, links): how far each block pulls the length of each of the tree's links."""
    lengths = LinkLengths(tree.links, total.precision)
    return np.concatenate([lengths(each) for each in total.deviations(block_sums(phases))])


class Contrast(NamedTuple):
    """Links before and after a supposed change. Both arrays are (2, links)."""

    lengths: Floats
    errors: Floats

    @property
    def change(self) -> Floats:
        """How far each length moved, in standard errors."""
        return np.asarray(abs(self.lengths[0] - self.lengths[1]) / np.hypot(*self.errors))


def contrast(sides: Sequence[PairSums], links: Sequence[Link]) -> Contrast:
    """Compare the batches of two sides. The errors hold under heavy tails and correlation."""
    lengths, variance, excess = np.empty((3, 2, len(links)))
    for side, batches in enumerate(sides):
        total, count = batches.total(), len(batches.sums)
        fit = LinkLengths(links, total.precision)
        scatter = (fit(*total.deviations([batches])) ** 2).sum(axis=0) * count / (count - 1)
        lengths[side], variance[side] = fit(total.distances), fit.variance
        excess[side] = scatter / fit.variance
    # A short side that happens to be steady must not seem precise, so it borrows from the other.
    pooled = np.average(excess, axis=0, weights=[1 + side.counts.sum() for side in sides])
    return Contrast(lengths, np.sqrt(variance * np.maximum(np.maximum(excess, pooled), 1)))
