"""The one family of link delay laws: a shifted and scaled mixture of a few fixed shapes.

No one law is assumed, as a wrong one is worse than none. A link's parameters are one row: its
location and the log of its scale (both in grid steps), the logit of its loss rate, the log of the
width of its even jitter (in grid steps), a tilt of the weights toward longer chains of queues, and
the log weight of each shape.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, ndtr

from p2psim.core.arrays import Floats

LOCATION, SCALE, LOSS, JITTER, TILT, WEIGHTS = range(6)
SHAPES = 8
EMPTY, BRIEF = WEIGHTS, WEIGHTS + 1  # the weights of the first two queueing shapes
PARAMETERS = WEIGHTS + SHAPES
KNOTS = 2048
_JUST_ABOVE_ZERO = 1e-9


class Shapes(NamedTuple):
    """Distribution functions at scale 1, tabulated evenly in x / (1 + |x|) from -1 to 1.

    A law's origin is its x = 0. Its location is the weighted mean of the shapes' `pivots`: the
    point that stays put when the fit changes its scale or weights.
    """

    knots: Floats  # (KNOTS + 1,) the values of x
    cdf: Floats  # (KNOTS + 1, SHAPES)
    areas: Floats  # (KNOTS + 1, SHAPES) the integral of `cdf` from x = 0
    pivots: Floats  # (SHAPES,) the means, unless replaced
    odds: Floats  # (SHAPES,) the weights before any data
    tilts: Floats  # (SHAPES,) what a unit of tilt adds to each log weight
    floored: bool  # whether delays have a least value


@cache
def queueing_shapes(empty_spread: float = 0.0) -> Shapes:
    """For delays as they were measured, which have a least value and a long right tail.

    The search spreads an empty queue's spike, as it has no time to line up sharp ones.
    """
    x = _knots()
    wait = np.maximum(x, 0)

    def chain(queues: int, mean: float, odds: float) -> tuple[Floats, float, float]:
        return gammainc(queues, wait * queues / mean), mean, odds

    return _shapes(
        (ndtr(x / empty_spread) if empty_spread else np.sign(wait), 0.0, 0.05),  # an empty queue
        chain(1, 0.2, 0.03),  # a brief wait
        chain(1, 1.0, 1.0),
        chain(2, 1.2, 0.3),
        chain(4, 1.4, 0.15),
        chain(14, 1.8, 0.05),  # nearly normal, as is a queue that stays full
        (1 - (1 + wait / 3) ** -2.5, 2.0, 0.1),  # Pareto
        (0.5 + np.arctan((x - 1) / 4) / np.pi, 1.0, 0.002),  # Cauchy, for outliers
        tilts=(-1, -1, -1, 0, 0.7, 1, -1, 0),
        floored=True,
    )


def chain_shapes() -> Shapes:
    """The queueing shapes, weighted so that a rising tilt passes through each chain in turn.

    Otherwise a chain of two is fitted by blending one queue and four, which starts too sharply.
    """
    odds = np.array([0.05, 0.03, 0.5, 1, 0.1, 0.002, 0.01, 0.001])
    return queueing_shapes()._replace(odds=odds, tilts=np.array([-1, -1, -1, 0, 1, 1.7, -1, 0]))


@cache
def filtered_shapes() -> Shapes:
    """For what is left of delays once the previous one is taken away: noise, and rare jumps."""
    x = _knots()
    return _shapes(
        (ndtr(x / 0.15), 0.0, 0.1),
        (ndtr(x / 0.45), 0.0, 0.5),
        (ndtr(x), 0.0, 1.0),
        (ndtr(x / 2.2), 0.0, 0.2),
        (ndtr(x / 5), 0.0, 0.03),
        (gammainc(2, np.maximum(x + 1, 0) / 0.75), 0.5, 0.05),
        (0.5 + x / (2 * np.sqrt(200 + x**2)), 0.0, 0.01),  # Student's t
        (0.5 + np.arctan(x / 30) / np.pi, 0.0, 0.003),
        floored=False,
    )


def _knots() -> Floats:
    warped = np.linspace(-1, 1, KNOTS + 1)
    warped[KNOTS // 2 + 1] = _JUST_ABOVE_ZERO  # so that a spike at zero is sharp at any scale
    return np.asarray(warped / np.maximum(1 - np.abs(warped), 1e-12))


def _shapes(
    *rows: tuple[Floats, float, float], tilts: tuple[float, ...] = (0,) * SHAPES, floored: bool
) -> Shapes:
    cdfs, means, odds = zip(*rows, strict=True)
    knots, cdf = _knots(), np.column_stack(cdfs)
    strips = np.diff(knots)[:, None] * (cdf[1:] + cdf[:-1]) / 2
    left, right = np.split(strips, 2)  # summed outwards, as the outermost strips are vast
    areas = np.vstack([-left[::-1].cumsum(axis=0)[::-1], np.zeros(SHAPES), right.cumsum(axis=0)])
    return Shapes(
        knots, cdf, areas, np.array(means), np.array(odds), np.array(tilts, float), floored
    )


def weights_of(laws: Floats, shapes: Shapes) -> Floats:
    """The (links, SHAPES) mixture weights of (links, PARAMETERS) laws."""
    weights = np.exp(laws[:, WEIGHTS:] + laws[:, TILT, None] * shapes.tilts)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))


def heights_of(laws: Floats, weights: Floats, shapes: Shapes) -> tuple[Floats, Floats]:
    """How far each law's location is above its origin, and the derivatives of that."""
    scales = np.exp(laws[:, SCALE, None])
    heights = scales * (weights @ shapes.pivots[:, None])
    slopes = np.zeros_like(laws)
    slopes[:, SCALE, None] = heights
    slopes[:, WEIGHTS:] = weights * (scales * shapes.pivots - heights)
    slopes[:, TILT] = slopes[:, WEIGHTS:] @ shapes.tilts
    return heights[:, 0], slopes


def quantiles_of(laws: Floats, shapes: Shapes, shares: Floats) -> Floats:
    """The (shares, links) delays, in grid steps, that these shares of probes stay under."""
    weights = weights_of(laws, shapes)
    cdfs = weights @ shapes.cdf.T
    x = shapes.knots[[cdf.searchsorted(shares) for cdf in cdfs], ...].T
    return np.asarray(laws[:, LOCATION] + np.exp(laws[:, SCALE]) * (x - weights @ shapes.pivots))
