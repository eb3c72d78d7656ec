"""95% intervals for each link's mean delay and loss rate.

A mean's error has four parts: the scatter of the probes (a sandwich estimate from batches, so that
it holds under correlation in time), the prior's share, doubt about where the link's zero is, and
the bias of taking links to be independent when they get busy together.
"""

from collections.abc import Iterator

import numpy as np
from scipy.special import betaincinv, stdtrit

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.curvature import inverse_information
from p2psim.tomography.likelihood.laws import LOCATION, LOSS, PARAMETERS
from p2psim.tomography.likelihood.model import Model
from p2psim.tomography.likelihood.newton import Problem, evaluate, information_of
from p2psim.tomography.links.histograms import law_histogram
from p2psim.tomography.links.link_fit import DelayHistogram, Interval
from p2psim.tomography.preparing.evidence import Evidence, loss_clustering
from p2psim.tomography.tree import receivers_of

TAIL = 0.025  # the chance left on either side of an interval
BATCHES = 20  # few enough to outlast a spell of congestion, and enough to give a variance
# Standard errors for where a zero is, set so that intervals cover on simulated links.
GRID_DOUBT = 0.1  # in grid steps
SHAPE_DOUBT = 0.07  # of the median delay: how gently a law starts is the least known of it
ROUNDING_DOUBT = 12**-0.5  # in units of rounding
LOAD_DOUBT = 0.4  # of the mean, for each unit of `common_load`
_CHUNK = 64  # links whose variances are found together
_NUDGE = 0.01  # of a parameter, for a derivative


def common_load(waits: Floats) -> float:
    """The squared relative swing that the rough (links, probes) waits of different links share.

    Each probe is set against the next, as rough waits share their errors within a probe.
    """
    seen = ~np.isnan(waits)
    swings = np.nan_to_num(waits / np.maximum(np.nanmean(waits, axis=1, keepdims=True), 1e-300) - 1)
    shared, pairs = (
        x.sum(axis=0)[1:] @ x.sum(axis=0)[:-1] - np.vdot(x[:, 1:], x[:, :-1])
        for x in (swings * waits.any(axis=1, where=seen, keepdims=True), seen.astype(float))
    )
    return float(np.clip(shared / max(pairs, 1), 0, 1))


def mean_intervals(
    model: Model,
    found: list[DelayHistogram],
    rival: list[DelayHistogram],
    rounding: float,
    load: float,
) -> Iterator[Interval]:
    """For each link's histogram. The data do not rule out the `rival` ones."""
    nudges = _NUDGE * np.eye(PARAMETERS + 1, PARAMETERS, -1)
    means = np.array(
        [
            [law_histogram(model, row, law + nudge).mean for nudge in nudges]
            for row, law in enumerate(model.laws)
        ]
    )
    variances = _sandwich(model, (means[:, 1:] - means[:, :1]) / _NUDGE)
    for delay, other, plain, variance in zip(found, rival, means[:, 0], variances, strict=True):
        doubts = np.array(
            [
                GRID_DOUBT * model.grid.step,
                SHAPE_DOUBT * delay.quantile(0.5),
                ROUNDING_DOUBT * rounding,
                LOAD_DOUBT * load * delay.mean,
                (delay.mean - other.mean) / 2,
                (delay.mean - plain) / 2,
            ]
        )
        error = np.sqrt(variance + doubts @ doubts)
        yield _around(delay.mean, stdtrit(BATCHES, 1 - TAIL) * error)


def loss_intervals(model: Model, rates: Floats, evidence: Evidence) -> Iterator[Interval]:
    """Binomial intervals, for as many independent probes as would tell as much."""
    clustering = loss_clustering(evidence.lost, evidence.known)
    seen = [evidence.known[:, receivers_of(link)].any(axis=1).sum() for link in model.tree.links]
    trials = np.array(seen) / clustering
    if rates.any():
        variances = _sandwich(model, np.eye(PARAMETERS)[[LOSS] * len(rates)])
        trials = np.minimum(trials, 1 / (rates * (1 - rates) * variances))
    return map(_clopper_pearson, rates * trials, trials, strict=True)


def _sandwich(model: Model, gradients: Floats) -> Floats:
    """The variance of a figure of each link, from its gradient by that link's law."""
    problem = Problem(model.patch, model.tables, model.messages, model.shapes, model.grid, True)
    slopes, precision = information_of(problem, evaluate(problem, model.laws, model.prior))
    precision[:, LOCATION] += 1e-3  # routers' locations are held, and would make it singular
    divide, flat = inverse_information(slopes, precision), slopes.reshape(len(slopes), -1)
    variances = []
    for rows in np.array_split(np.arange(len(gradients)), -(-len(gradients) // _CHUNK)):
        model.grid.meter(model.patch.seen.size)
        by_all = np.zeros((len(rows), *precision.shape))
        # A link's law moves with the typical law.
        by_all[np.arange(len(rows)), rows] = by_all[:, -1] = gradients[rows]
        response = divide(by_all)
        by_probe = flat @ response.reshape(len(rows), -1).T.astype(flat.dtype)
        variances.append(_variance_of_sum(by_probe) + (precision * response**2).sum(axis=(1, 2)))
    return np.concatenate(variances)


def _variance_of_sum(terms: Floats) -> Floats:
    """Of each column."""
    batches = np.array([batch.sum(axis=0) for batch in np.array_split(terms, BATCHES)])
    return np.asarray(np.maximum((terms**2).sum(axis=0), BATCHES * batches.var(axis=0, ddof=1)))


def _around(mean: float, margin: float) -> Interval:
    """Longer above than below, as the mean of a skewed law is more often too low than too high."""
    relative = margin / mean
    return Interval(max(mean - margin, 0.0), mean + margin * (1 + min(relative, 1)))


def _clopper_pearson(losses: float, trials: float) -> Interval:
    """Less than one loss, which only the prior can give, does not rule out a rate of zero."""
    low = betaincinv(losses, trials - losses + 1, TAIL) if losses >= 1 else 0.0
    return Interval(float(low), float(betaincinv(losses + 1, trials - losses, 1 - TAIL)))
