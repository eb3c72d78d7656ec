"""Fitting the links of a known tree.

On a grid, a small spike at an empty queue looks just like a smooth law that starts earlier, and the
likelihood has a peak for each reading. So the one model is fitted from both, and the spikes are
believed only if they explain the probes clearly better.
"""

import numpy as np
from scipy.special import expit, logit

from p2psim.core.arrays import Floats
from p2psim.core.progress import Progress, no_progress
from p2psim.core.threads import one_thread
from p2psim.tomography.likelihood.anchors import blank_guesses, parent_rows
from p2psim.tomography.likelihood.grid import REACH, Grid, on_grid, step_and_scales
from p2psim.tomography.likelihood.laws import (
    BRIEF,
    EMPTY,
    JITTER,
    LOCATION,
    LOSS,
    SHAPES,
    chain_shapes,
    queueing_shapes,
)
from p2psim.tomography.likelihood.model import (
    Model,
    first_model,
    fit_with_prior,
    on_all_probes,
    usual_laws,
)
from p2psim.tomography.likelihood.prior import ANY_LAWS, CHAINS, Prior
from p2psim.tomography.likelihood.pseudo import TAIL_DECAY, count_pairs, fit_pseudo
from p2psim.tomography.links.histograms import histograms
from p2psim.tomography.links.intervals import common_load, loss_intervals, mean_intervals
from p2psim.tomography.links.link_fit import DelayHistogram, Interval, LinkFit
from p2psim.tomography.meter import work_meter
from p2psim.tomography.preparing.evidence import Evidence, binned, link_evidence
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree

STAGE = "Fitting the links"
USUAL_PASSES = 80  # links that a fit passes over, for each receiver
FINEST_STEP = 0.25  # of the median link's mean: a finer grid would spend the shapes on jitter
SMOOTH_START = {EMPTY: 1e-4, BRIEF: 1e-3, JITTER: 0.02}  # so small that only a real spike grows
SPIKE_PRICE_PER_LINK = 1.0  # in log likelihood, for the weight that a spike adds
SPIKE_PRICE_PER_PROBE = 0.1  # links that fall quiet together gain about this much from spikes


@one_thread()
def fit_links(
    delays: Floats,
    tree: Tree,
    settings: TomographySettings,
    rounding: float = 0.0,
    progress: Progress = no_progress,
) -> dict[Link, LinkFit]:
    """Each link's delay and loss, from (probes, receivers) delays by clocks that keep time.

    A mean under the unit of `rounding` cannot be told, so such a link gets no delay.
    """
    if settings.fitness != "likelihood" and tree.receivers > 1:
        return _by_pseudo_likelihood(delays, tree, settings, rounding)
    evidence = link_evidence(delays)
    meter = work_meter(progress, STAGE, USUAL_PASSES * evidence.delays.size)
    evidence = evidence._replace(meter=meter)
    # Loss and delay are independent, and fitted apart neither holds up the other.
    losses = _losses(tree, evidence.without_delays())
    waits = _waits(tree, evidence.without_losses(), rounding)
    progress(STAGE, 1, 1)
    return {
        link: LinkFit(delay, loss, of_mean, of_loss)
        for link, (delay, of_mean), (loss, of_loss) in zip(tree.links, waits, losses, strict=True)
    }


def _losses(tree: Tree, evidence: Evidence) -> list[tuple[float, Interval]]:
    model = first_model(tree, evidence, queueing_shapes())
    rates = expit(model.laws[:, LOSS]) * model.grid.lossy
    return list(zip(rates.tolist(), loss_intervals(model, rates, evidence), strict=True))


def _waits(
    tree: Tree, evidence: Evidence, rounding: float
) -> list[tuple[DelayHistogram | None, Interval]]:
    untold = None, Interval()
    if np.isinf(rounding):
        return [untold] * len(tree.links)
    evidence = evidence._replace(delays=evidence.delays - _floors(evidence.delays))
    waits = _rough_waits(tree, evidence.delays)
    grid = on_grid(evidence, _step(tree, evidence.delays, waits, rounding))
    smooth = _from_smooth_laws(grid, tree, evidence, waits / grid.step)
    spiked = _from_empty_queues(grid, tree, evidence, waits / grid.step)

    price = SPIKE_PRICE_PER_LINK * len(waits) + SPIKE_PRICE_PER_PROBE * len(smooth.logs)
    lead = spiked.logs.sum() - smooth.logs.sum()
    model, rival = (spiked, smooth) if lead > price else (smooth, spiked)
    is_open = len(waits) * SPIKE_PRICE_PER_LINK < lead < 2 * price
    rivals = histograms(rival) if is_open else None
    del smooth, spiked, rival  # a large tree needs their room
    model = on_all_probes(model, grid, len(waits))
    delays = histograms(model)
    intervals = mean_intervals(
        model, delays, rivals or delays, rounding, common_load(waits[: tree.receivers])
    )
    return [
        told if told[0].mean >= rounding else untold for told in zip(delays, intervals, strict=True)
    ]


def _floors(delays: Floats) -> Floats:
    """Each receiver's least delay, but for strays far below the rest."""
    lowest, low = np.nanquantile(delays, [0.01, 0.1], axis=0, method="lower")
    return np.asarray(
        np.nanmin(np.where(lowest - delays > 3 * (low - lowest), np.nan, delays), axis=0)
    )


def _rough_waits(tree: Tree, delays: Floats) -> Floats:
    """(links, probes) delays, were each router's the least of the receivers' below it."""
    parent = parent_rows(tree)
    least = blank_guesses(np.maximum(delays.T, 0), len(parent))
    for node, up in enumerate(parent[:-1]):
        least[up] = np.fmin(least[up], least[node])
    waits = least[:-1] - least[parent]
    return np.asarray(np.minimum(waits, np.nanquantile(waits, 0.995, axis=1, keepdims=True)))


def _step(tree: Tree, delays: Floats, waits: Floats, rounding: float) -> float:
    least_steps = (
        step_and_scales(tree, delays)[0],
        FINEST_STEP * np.median(np.nanmean(waits, axis=1)),
        2 * np.nanmax(waits) / REACH,
        rounding,
    )
    return float(np.max(least_steps))


def _from_smooth_laws(grid: Grid, tree: Tree, evidence: Evidence, waits: Floats) -> Model:
    """The laws turn about their means, which is what the data fix best."""
    shapes = chain_shapes()
    laws = usual_laws(np.nanstd(waits, axis=1), evidence, shapes)
    laws[:, list(SMOOTH_START)] = np.log(list(SMOOTH_START.values()))
    prior = Prior.unlike(np.median(laws, axis=0), CHAINS)
    laws[: tree.receivers, LOCATION] = np.nanmean(np.clip(grid.delays, 0, REACH), axis=1)
    return fit_with_prior(grid.pilot(), shapes, tree, laws, prior, len(laws))


def _from_empty_queues(grid: Grid, tree: Tree, evidence: Evidence, waits: Floats) -> Model:
    """The laws turn about their origins, which keeps the spikes lined up with the least delays."""
    shapes = queueing_shapes()._replace(pivots=np.zeros(SHAPES))
    busy = np.clip((waits > 1).sum(axis=1) / np.isfinite(waits).sum(axis=1), 0.02, 0.98)
    laws = usual_laws(np.nanmean(waits, axis=1) / busy, evidence, shapes)
    expected = np.median(laws, axis=0)
    laws[:, EMPTY] = np.log(shapes.odds[1:].sum()) - logit(busy)
    prior = Prior(expected, np.median(laws, axis=0), ANY_LAWS.among_links)
    return fit_with_prior(grid.pilot(), shapes, tree, laws, prior, len(laws))


def _by_pseudo_likelihood(
    delays: Floats, tree: Tree, settings: TomographySettings, rounding: float
) -> dict[Link, LinkFit]:
    """The paper's estimator. Bin k is centred on k widths."""
    bins, width = binned(delays, settings)
    fit = fit_pseudo(tree, count_pairs(bins, settings.bins), settings.bins, settings.em_steps)
    tail_end = settings.bins + 2 * TAIL_DECAY / (1 - TAIL_DECAY) + 0.5  # keeps the tail's mean
    edges = np.array([0, *np.arange(settings.bins) + 0.5, tail_end]) * width
    fits = {}
    for link, row in zip(tree.links, fit.probabilities, strict=True):
        delay = DelayHistogram(edges, (row[:-1] + 1e-300) / (row[:-1] + 1e-300).sum())
        fits[link] = LinkFit(delay if delay.mean >= rounding else None, float(row[-1]))
    return fits
