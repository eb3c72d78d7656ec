"""The seasonal predictor's weighted least squares: examples in, normal equations, weights out.

The equations are one symmetric matrix of the features and, last, the residual. Its lower
triangle is packed row by row.
"""

import math
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.draws import uniform
from p2psim.core.jit import float_kernel, inlined
from p2psim.prediction.seasonal.features import FEATURE_COUNT, compute_features
from p2psim.prediction.seasonal.habits import Timeline, read_history, stats_at
from p2psim.prediction.training_sets import Prefixes

COLUMNS = FEATURE_COUNT + 1
PACKED = COLUMNS * (COLUMNS + 1) // 2
RIDGE = 6.0
PARENT_SHARE = 0.6  # the ridge pulls a knot's weights toward this share of its parent's
MAX_EXAMPLE_WEIGHT = 16.0


class HorizonGrid(NamedTuple):
    """The knots: horizons that get weights of their own. Between them, weights are interpolated."""

    ahead: Ints  # (knots,) int64, rising, in samples
    stride: Ints  # (knots,) int64: samples from one example to the next
    parent: Ints  # (knots,) int64: a lower knot whose weights are the prior; none for the first


@float_kernel
def add_equations(
    histories: Histories,
    prefixes: Prefixes,
    since: Ints,
    bounds: Ints,
    first: Ints,
    learners: Ints,
    timeline: Timeline,
    grid: HorizonGrid,
    equations: Floats,
) -> None:
    """Add each prefix's equations to those of its holders, `learners[first[p]:first[p + 1]]`.

    The prefixes between one of `bounds` and the next are of one row. Its examples are those whose
    outcomes are from sample `since[row]` on.
    """
    sums = np.empty((len(grid.ahead), 2, COLUMNS, COLUMNS), np.float32)
    example = np.empty(COLUMNS, np.float32)
    packed = np.empty(equations[0].size, np.float32)
    totals = equations.reshape(len(equations), len(packed))
    for index in range(len(bounds) - 1):
        history = histories[prefixes.row[bounds[index]]]
        read_history(history, prefixes.reach[bounds[index + 1] - 1], timeline)
        sums.fill(0)
        done = since[prefixes.row[bounds[index]]]
        for prefix in range(bounds[index], bounds[index + 1]):
            reach = prefixes.reach[prefix]
            for knot in range(len(sums)):
                ahead, stride = grid.ahead[knot], grid.stride[knot]
                _add_examples(history, timeline, done, reach, ahead, stride, example, sums[knot])
            done = reach
            _pack(sums, packed)
            for learner in learners[first[prefix] : first[prefix + 1]]:
                for entry in range(len(packed)):
                    totals[learner, entry] += packed[entry]


@inlined
def _add_examples(
    history: Histories,
    timeline: Timeline,
    start: int,
    stop: int,
    ahead: int,
    stride: int,
    example: Floats,
    sums: Floats,
) -> None:
    """Add the examples whose outcomes are the samples from `start` to `stop`."""
    for now in range(-(-max(start - ahead, 0) // stride) * stride, stop - ahead, stride):
        state, outcome = history[now], history[now + ahead]
        if state == UNKNOWN or outcome == UNKNOWN:
            continue
        # Examples of no change deep in a run are many and alike, so a weighted sample will do.
        began = stats_at(timeline.stats, now)["start"]
        weight = (
            1.0
            if state != outcome
            else min(max((now - began) / (4 * ahead), 1.0), MAX_EXAMPLE_WEIGHT)
        )
        if weight > 1 and uniform(began, now) * weight >= 1:
            continue
        guess = compute_features(timeline, now, ahead, example)
        variance = guess * (1 - guess)
        example[FEATURE_COUNT] = ((state != outcome) - guess) / variance
        for row in range(len(example)):
            scaled = np.float32(weight * variance) * example[row]
            for column in range(sums.shape[2]):
                sums[state, row, column] += scaled * example[column]


@inlined
def _pack(sums: Floats, packed: Floats) -> None:
    entry = np.uint64(0)
    for knot in range(len(sums)):
        for state in range(2):
            for row in range(sums.shape[2]):  # a constant would be unrolled, and compile slowly
                for column in range(row + 1):
                    packed[entry] = sums[knot, state, row, column]
                    entry += np.uint64(1)


@float_kernel
def solve(equations: Floats, parent: Ints, weights: Floats) -> None:
    """Ridge regression. With no examples the weights are zero, and the first guess stands."""
    factor = np.empty((COLUMNS, COLUMNS))
    for learner in range(len(equations)):
        for knot in range(equations.shape[1]):
            for state in range(2):
                _unpack(equations[learner, knot, state], factor)
                for column in range(FEATURE_COUNT if knot else 0):
                    inherited = PARENT_SHARE * weights[learner, parent[knot], state, column]
                    factor[FEATURE_COUNT, column] += RIDGE * inherited
                _cholesky(factor)
                _substitute(factor, weights[learner, knot, state])


@inlined
def _unpack(packed: Floats, matrix: Floats) -> None:
    for row in range(COLUMNS):
        for column in range(row + 1):
            matrix[row, column] = packed[row * (row + 1) // 2 + column]
        # The share outweighs the rounding of large 32-bit sums, and keeps the matrix definite.
        matrix[row, row] += RIDGE + 1e-4 * matrix[row, row]


@inlined
def _cholesky(matrix: Floats) -> None:
    """Factor in place. The last row becomes the right side, already half solved."""
    for column in range(FEATURE_COUNT):
        for row in range(column, COLUMNS):
            rest = matrix[row, column]
            for inner in range(column):
                rest -= matrix[row, inner] * matrix[column, inner]
            matrix[row, column] = rest
        matrix[column, column] = max(matrix[column, column], RIDGE)
        scale = 1 / math.sqrt(matrix[column, column])
        for row in range(column, COLUMNS):
            matrix[row, column] *= scale


@inlined
def _substitute(factor: Floats, weights: Floats) -> None:
    for row in range(FEATURE_COUNT - 1, -1, -1):
        weight = factor[FEATURE_COUNT, row] / factor[row, row]
        weights[row] = weight
        for column in range(row):
            factor[FEATURE_COUNT, column] -= weight * factor[row, column]
