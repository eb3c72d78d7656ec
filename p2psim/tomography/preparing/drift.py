"""Telling the drift of a clock from a queue that grows.

A drifting clock adds a straight line to the delays and leaves their spread as it was. Clocks drift
each at its own rate, so a trend that the receivers behind a link share is that link's delay.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from p2psim.core.arrays import Bools, Floats
from p2psim.tomography.preparing.levels import level_line, robust_line, summaries
from p2psim.tomography.tree import Link, Tree, receivers_of

FEWEST_DELAYS = 18  # which give six blocks
CLEAR = 4.5  # standard errors of a slope, which chance gives one of 16 receivers in 1% of files
USUAL_RECEIVERS = 16
FREEDOM = 14  # of the Student's t that such a ratio follows, with no trend, in 20 blocks
AGREE = 3.0  # standard errors within which two slopes are the same
WIDENING = 2.0  # standard errors from which a spread is taken to follow its level
MOST_LEVEL_PER_SPREAD = 4.0  # by how much more than its spread a queue's mean can grow
MANY = 1 / 3  # where this share of the clocks clearly drift, the others do too, only less


class Trends(NamedTuple):
    """Slopes are in the delays' unit per row."""

    drifts: Floats  # (receivers,) to be taken from the delays
    common: bool  # whether all receivers have one drift, which is then the source's
    shared: dict[Link, float]  # the slopes that belong to links, and stay


def find_trends(delays: Floats, tree: Tree) -> Trends:
    """Of (probes, receivers) delays that hold no clock's step."""
    slopes, errors, congested = np.array([_trend(column) for column in delays.T]).T
    steady: Bools = congested == 0
    clear = steady & (abs(slopes) > _clear_among(len(slopes)) * errors)
    if tree.receivers > 1 and clear.all() and _agree(slopes, errors):
        return Trends(np.full(len(slopes), np.average(slopes, weights=errors**-2)), True, {})

    shared, own = {}, clear.copy()
    for branch in sorted(tree.branches, key=int.bit_count, reverse=True):
        below = receivers_of(branch)
        # A trend that is clear at one receiver need only be likely at the others.
        likely = (abs(slopes[below]) > WIDENING * errors[below]).all()
        if own[below].any() and likely and _agree(slopes[below], errors[below]):
            shared[branch], own[below] = float(np.median(slopes[below])), False
    if own.sum() >= max(2, MANY * len(own)):
        return Trends(slopes * steady, False, {})
    return Trends(slopes * own, False, shared)


def without_drift(delays: Floats, drifts: Floats) -> Floats:
    """The (probes, receivers) delays by clocks that keep time."""
    return delays - np.outer(np.arange(len(delays)), drifts) if drifts.any() else delays


def _clear_among(receivers: int) -> float:
    """Bonferroni's bar, so that a false drift is no likelier among many receivers."""
    return -float(stdtrit(FREEDOM, stdtr(FREEDOM, -CLEAR) * min(USUAL_RECEIVERS / receivers, 1)))


def _trend(delays: Floats) -> tuple[float, float, bool]:
    """One receiver's slope, its standard error, and whether a change of spread explains it."""
    rows = np.flatnonzero(np.isfinite(delays))
    if len(rows) < FEWEST_DELAYS:
        return 0.0, np.inf, False
    blocks = summaries(rows, delays[rows])
    level = level_line(blocks)
    if abs(level.slope) > CLEAR * level.error:  # a steep line would hide in the blocks' spread
        blocks = summaries(rows, delays[rows] - level.slope * rows)
        rest = level_line(blocks)
        level = rest._replace(slope=level.slope + rest.slope)
    spread = robust_line(blocks.row, blocks.spread)
    widening = spread.slope * np.sign(level.slope)
    congested = widening > max(WIDENING * spread.error, abs(level.slope) / MOST_LEVEL_PER_SPREAD)
    return level.slope, level.error, congested


def _agree(slopes: Floats, errors: Floats) -> bool:
    middle = np.median(slopes)
    return bool((abs(slopes - middle) <= AGREE * errors + 0.05 * abs(middle)).all())
