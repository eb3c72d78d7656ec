"""Fitting the laws of a patch's links, by Newton steps on their penalised likelihood.

The probes' own derivatives give the curvature (Berndt, Hall, Hall and Hausman, 1974), so a step
costs one pass. A whole tree also fits the prior's typical law.
"""

from typing import NamedTuple

import numpy as np
from scipy.special import expit

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.curvature import Divide, inverse_information
from p2psim.tomography.likelihood.grid import Grid
from p2psim.tomography.likelihood.laws import (
    LOCATION,
    LOSS,
    SCALE,
    Shapes,
    heights_of,
    weights_of,
)
from p2psim.tomography.likelihood.messages import (
    Messages,
    Patch,
    Work,
    align,
    delay_pass,
    hold_locations,
    loss_pass,
)
from p2psim.tomography.likelihood.prior import Prior, narrowness
from p2psim.tomography.likelihood.tables import Tables, tabulate

CURVATURE_PASSES = 4  # for which a patch keeps its curvature, which costs as much as a pass
SETTLED = 0.1  # a promised gain in log likelihood that is not worth another pass
PATCH_LINKS = 20  # a whole tree is settled when each so many of its links are
COUPLING_PROBES = 512  # enough to show a step how links pull on each other


class Problem(NamedTuple):
    """What stays fixed during a fit."""

    patch: Patch
    tables: Tables
    messages: Messages
    shapes: Shapes
    grid: Grid
    whole: bool  # whether the patch is a whole tree, which fits the prior's typical law too


class Point(NamedTuple):
    """Laws, and how well they do."""

    laws: Floats  # (nodes, PARAMETERS)
    prior: Prior
    value: float  # the log likelihood plus the log prior
    gradient: Floats  # for each link's departure from the typical law, then for that law if free
    logs: Floats  # (probes, nodes + 1) each node's share of the log likelihood
    slopes: Floats  # (probes, rows of the gradient, PARAMETERS)


def evaluate(problem: Problem, laws: Floats, prior: Prior, record: bool = False) -> Point:
    """One pass over the probes. With `record`, a whole tree's messages are kept."""
    patch, tables, messages, shapes, grid, whole = problem
    grid.meter(patch.seen.size)
    work = Work.blank(len(laws), patch.seen.shape[1], spare=whole)
    weights = weights_of(laws, shapes)
    heights, height_slopes = heights_of(laws, weights, shapes)
    origins = laws[:, LOCATION] - heights
    align(patch, origins)
    tabulate(laws, origins, weights, shapes, tables)
    delay_pass(patch, tables, messages, work, record)
    hold_locations(patch, height_slopes, work.slopes)
    if grid.lossy:
        loss_pass(patch, expit(laws[:, LOSS]), messages, work, record)
    logs = work.log_likelihoods()
    value = logs.sum() + prior.log_density(laws)
    expected, typical = prior.expected, prior.typical
    slope = work.slopes.sum(axis=0)[: len(laws)].astype(float)
    slope[:, SCALE] += 2 * narrowness(laws)
    gradient = slope + (typical - laws) * prior.precision(laws)
    if whole:
        work.slopes[:, -1] = np.ones(len(laws) + 1, np.float32) @ work.slopes  # a quick sum
        pull = (expected - typical) / prior.beliefs.among_networks**2
        value -= float(pull @ (expected - typical)) / 2
        gradient = np.vstack([gradient, slope.sum(axis=0) + pull])
    return Point(laws, prior, float(value), gradient, logs, work.slopes)


def maximise(
    problem: Problem,
    laws: Floats,
    prior: Prior,
    passes: int,
    hopeless: float = -np.inf,
    thorough: bool = False,
) -> Point:
    """The best point found in at most this many passes, perhaps without its slopes.

    Stops early if even thrice the gain that a step promises would leave it under `hopeless`.
    Near a law's sharp edge steps promise too little, so a `thorough` fit takes one in any case, and
    then hopes for as much again as it has gained.
    """
    point = evaluate(problem, laws, prior)
    secants: list[tuple[Floats, Floats]] = []
    length, start = 1.0, point.value
    settled = SETTLED * max(1, problem.whole * len(laws) / PATCH_LINKS)
    for done in range(passes - 1):
        if point.slopes.size and (problem.whole or done % CURVATURE_PASSES == 0):
            divide = _inverse_curvature(problem, point)
            point = point._replace(slopes=np.empty(0))  # spent, and the largest of the arrays
        step = _corrected(divide, secants, point.gradient)
        promise = np.vdot(step, point.gradient) / 2
        hope = 3 * promise
        if thorough:
            hope += point.value - start if done else np.inf
        if promise * length < settled or point.value + hope < hopeless:
            break
        step *= length / max(1.0, np.abs(step[:, SCALE:]).max())
        shift = step[-1] if problem.whole else 0.0
        prior = point.prior._replace(typical=point.prior.typical + shift)
        trial = evaluate(problem, point.laws + step[: len(laws)] + shift, prior)
        bend = point.gradient - trial.gradient
        if np.vdot(step, bend) > 0:
            secants.append((step, bend))
        point, length = (trial, 1.0) if trial.value > point.value else (point, length / 2)
        del trial
    return point


def _corrected(divide: Divide, secants: list[tuple[Floats, Floats]], gradient: Floats) -> Floats:
    """The Newton step, with the curvature corrected by earlier steps as in L-BFGS."""
    if not secants:
        return divide(gradient)
    step, bend = secants[-1]
    along = np.vdot(step, gradient) / np.vdot(step, bend)
    rest = _corrected(divide, secants[:-1], gradient - along * bend)
    return np.asarray(rest + (along - np.vdot(bend, rest) / np.vdot(step, bend)) * step)


def information_of(problem: Problem, point: Point) -> tuple[Floats, Floats]:
    """Each probe's slopes and the prior's precision, for what `Point.gradient` has rows for."""
    slopes, precision = point.slopes, point.prior.precision(point.laws)
    precision[:, SCALE] += 4 * narrowness(point.laws)
    if problem.whole:
        precision = np.vstack([precision, point.prior.beliefs.among_networks**-2])
    return slopes, precision


def _inverse_curvature(problem: Problem, point: Point) -> Divide:
    slopes, precision = information_of(problem, point)
    # On a log scale the slope is itself part of the curvature.
    damping = np.abs(point.gradient)
    damping[:, LOCATION] = 1
    return inverse_information(slopes, precision + damping, COUPLING_PROBES)
