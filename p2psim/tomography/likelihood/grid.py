"""The grid of delays that the likelihood sums over."""

from typing import NamedTuple

import numpy as np
from scipy.special import logit

from p2psim.core.arrays import Bools, Floats
from p2psim.core.streams import stream
from p2psim.tomography.likelihood.anchors import blank_guesses, guess_delays, parent_rows
from p2psim.tomography.meter import Meter
from p2psim.tomography.preparing.evidence import Evidence
from p2psim.tomography.preparing.whitening import centred, typical_size
from p2psim.tomography.tree import Tree

STEP = 0.38  # in standard deviations of a router's delay given the receivers': 12 fill a window
FINEST_STEP = 0.15  # of a link's mean deviation: a finer grid would spend the shapes on jitter
REACH = 2000  # in grid steps: a link's longer delays all count as this long, to bound its table
PILOT_PROBES = 250  # for each receiver, and
PILOT_CELLS = 2**15  # in all: enough to bring a fit near its end
LEAST_STRIDE = 3  # taking more than one probe in so many first would save too little


class Grid(NamedTuple):
    """The measurements, as the likelihood reads them."""

    delays: Floats  # (receivers, probes) in whole steps, NaN where there is none
    arrivals: Floats  # (receivers, probes, 2) whether "reached" and "cut off" fit what was seen
    step: float  # in the unit of the input
    lossy: bool
    meter: Meter

    def pilot(self) -> Grid:
        """A few of the probes, on which the many first steps of a fit are cheap. Or all of few."""
        seen = ~np.isnan(self.delays)
        stride = seen.sum() // max(PILOT_CELLS, PILOT_PROBES * len(seen))
        if stride < LEAST_STRIDE:
            return self
        probes = np.union1d(np.arange(0, seen.shape[1], stride), seen.argmax(axis=1))
        return self._replace(
            delays=self.delays.take(probes, 1), arrivals=self.arrivals.take(probes, 1)
        )


def step_and_scales(tree: Tree, delays: Floats) -> tuple[float, Floats]:
    """The finest step at which a window holds a router's delay, and each link's rough spread."""
    delays = centred(delays)
    unit = typical_size(delays)
    parent, scales = parent_rows(tree), np.ones(len(tree.links))
    guesses = blank_guesses(delays.T / unit, len(parent))
    variance = guess_delays(parent, guesses, np.zeros(len(parent)), scales, False, True)
    informed = np.isfinite(delays).sum(axis=1) >= min(2, tree.receivers)
    doubt = variance[tree.receivers : -1, informed]
    spread = np.sqrt(np.quantile(doubt, 0.95)) if doubt.size else scales.min() / 2
    seen = np.isfinite(delays)
    on_path = np.median(np.nansum(np.abs(delays), axis=0) / np.maximum(seen.sum(axis=0), 1))
    depth = sum(link.bit_count() for link in tree.links) / tree.receivers
    return float(max(STEP * spread * unit, FINEST_STEP * on_path / np.sqrt(depth))), scales * unit


def on_grid(evidence: Evidence, step: float) -> Grid:
    """Delays are rounded at random, or receivers behind idle links would share their errors."""
    lost: Bools = evidence.lost.T
    arrivals = np.stack([~lost, ~evidence.known.T | lost], axis=2).astype(float)
    chance = stream(0, "tomography", "rounding").random(lost.shape)
    steps = np.ascontiguousarray(np.floor(evidence.delays.T / step + chance))
    return Grid(steps, arrivals, step, bool(lost.any()), evidence.meter)


def rough_loss_logit(evidence: Evidence) -> float:
    """Of one link, were the losses shared evenly along the paths of a balanced tree."""
    on_path = (evidence.lost.sum() + 1) / (evidence.known.sum() + 2)
    return float(logit(on_path / np.log2(2 * evidence.lost.shape[1])))
