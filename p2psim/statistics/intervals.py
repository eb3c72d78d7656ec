"""95% confidence intervals, each for many estimates at once."""

from typing import NamedTuple

import numpy as np
from scipy.special import betaincinv, ndtri, stdtrit

from p2psim.core.arrays import Floats, Ints

CONFIDENCE = 0.95
_TAIL = (1 - CONFIDENCE) / 2
_NORMAL_QUANTILE = float(ndtri(1 - _TAIL))


class Interval(NamedTuple):
    """Both ends are NaN where there are too few observations."""

    low: Floats
    high: Floats

    def including(self, *values: Floats) -> Interval:
        """Widened to take in those values that are not NaN. An undefined interval stays so."""
        low, high = np.fmin.reduce([self.low, *values]), np.fmax.reduce([self.high, *values])
        return Interval(np.minimum(self.low, low), np.maximum(self.high, high))

    def within(self, least: float, most: float) -> Interval:
        """Cut to the values that are possible, which costs no coverage."""
        return Interval(np.clip(self.low, least, most), np.clip(self.high, least, most))


def student(mean: Floats, standard_error: Floats, observations: Ints) -> Interval:
    """Student's t interval, which needs two observations."""
    margin = _t_quantile(observations) * standard_error
    return Interval(mean - margin, mean + margin)


def wilson(successes: Ints, trials: Ints) -> Interval:
    """Wilson's score interval of a rate, which stays wide when every trial succeeds."""
    # SciPy's `binomtest` has it too, but for one rate at a time, and takes a second to import.
    with np.errstate(divide="ignore", invalid="ignore"):
        spread = np.sqrt(successes * (trials - successes) / trials + _NORMAL_QUANTILE**2 / 4)
    centre, size = successes + _NORMAL_QUANTILE**2 / 2, trials + _NORMAL_QUANTILE**2
    low, high = ((centre + sign * _NORMAL_QUANTILE * spread) / size for sign in (-1, 1))
    # Rounding must not move an end off 0 or 1.
    return Interval(low * (successes > 0), np.maximum(high, successes == trials)).within(0, 1)


def bonett_price(wins: Ints, losses: Ints, pairs: Ints) -> Interval:
    """The difference of two rates, from the pairs in which only the first or second succeeded.

    Bonett and Price's adjusted Wald interval adds a win and a loss, so it stays wide when all the
    pairs agree.
    """
    win, loss = (wins + 1) / (pairs + 2), (losses + 1) / (pairs + 2)
    margin = _NORMAL_QUANTILE * np.sqrt((win + loss - (win - loss) ** 2) / (pairs + 2))
    return Interval(win - loss - margin, win - loss + margin).within(-1, 1)


def korn_graubard(share: Floats, standard_error: Floats, clusters: Ints) -> Interval:
    """A share of observations that come in clusters, with its cluster-robust standard error.

    This is Clopper and Pearson's interval at the effective sample size, so it leans away from 0
    and 1 as the errors do. A share of exactly 0 or 1 has no spread from which to tell that size,
    and there each cluster counts as one observation.
    """
    with np.errstate(divide="ignore", invalid="ignore"):
        size = np.minimum(share * (1 - share) / standard_error**2, 1e12)
    size = np.where((share > 0) & (share < 1), size, clusters)
    size = size * (_NORMAL_QUANTILE / _t_quantile(clusters)) ** 2
    hits, misses = size * share, size * (1 - share)
    return Interval(
        np.where(hits == 0, 0, betaincinv(hits, misses + 1, _TAIL)),
        np.where(misses == 0, 1, betaincinv(hits + 1, misses, 1 - _TAIL)),
    )


def _t_quantile(observations: Ints) -> Floats:
    return np.asarray(stdtrit(observations - 1.0, 1 - _TAIL))
