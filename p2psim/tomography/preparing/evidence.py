"""Measurements made ready for a likelihood."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats
from p2psim.core.streams import stream
from p2psim.tomography.meter import Meter, no_meter
from p2psim.tomography.preparing.whitening import centred, detrended, ranks, typical_size, whiten
from p2psim.tomography.settings import TomographySettings

MOST_CELLS = 2**21  # probes times receivers; the messages of more would not fit in 2 GB
BURSTY = 1.5  # the `loss_clustering` from which losses are taken to come in bursts


class Evidence(NamedTuple):
    """The arrays are (probes, receivers)."""

    delays: Floats  # NaN where there is none
    lost: Bools
    known: Bools  # where it counts whether the probe was lost
    memory: float  # the share of the previous probe's delay that was taken from each
    notes: list[str]
    meter: Meter = no_meter  # hears of each pass over these probes

    @property
    def hints(self) -> Floats:
        """Centred delays with their spikes cut down, or else the losses, for rough comparisons."""
        if np.isnan(self.delays).all():
            return centred(np.where(self.known, self.lost, np.nan))
        most = 5 * typical_size(self.delays)
        return np.asarray(np.clip(self.delays, -most, most))

    def thinned(self, cells: int) -> Evidence:
        """Evenly spread probes, with at most so many cells in all, and none that is blank."""
        rows = np.flatnonzero((self.known | ~np.isnan(self.delays)).any(axis=1))
        if len(rows) > (most := max(1, cells // self.delays.shape[1])):
            rows = rows[np.linspace(0, len(rows) - 1, most).astype(int)]
        return self._replace(delays=self.delays[rows], lost=self.lost[rows], known=self.known[rows])

    def without_delays(self) -> Evidence:
        """What the losses alone tell."""
        return self._replace(delays=np.full_like(self.delays, np.nan), memory=0.0)

    def without_losses(self) -> Evidence:
        """What the delays alone tell."""
        return self._replace(lost=np.zeros_like(self.lost))


def tree_evidence(delays: Floats, rounding: float) -> Evidence:
    """Probes made nearly independent, which keeps the tree but changes the links' laws."""
    values, memory = np.full(delays.shape, np.nan), 0.0
    if np.isfinite(rounding):  # else no delay varies, and only losses tell of the tree
        # Rounded delays are spread evenly over their rounding interval, so that ties mean nothing.
        dither = rounding * stream(0, "tomography", "dither").random(delays.shape)
        values, memory = whiten(delays + dither)
    lost, known = np.isinf(delays), ~np.isnan(delays)
    if loss_clustering(lost, known) > BURSTY:
        known &= ~_inside_bursts(lost, known)
    note = "Delays rise and fall for several probes at a time, so the probes count for fewer."
    return _bounded(Evidence(values, lost & known, known, memory, [note] if memory else []))


def link_evidence(delays: Floats) -> Evidence:
    """The delays as they are."""
    lost = np.isinf(delays)
    return _bounded(Evidence(np.where(lost, np.nan, delays), lost, ~np.isnan(delays), 0.0, []))


def _bounded(evidence: Evidence) -> Evidence:
    whole = evidence.thinned(evidence.delays.size)
    kept = whole.thinned(MOST_CELLS)
    used, probes = len(kept.delays), len(whole.delays)
    note = f"To bound memory, {used:,} evenly spread probes of {probes:,} were used."
    return kept._replace(notes=[*kept.notes, note]) if used < probes else kept


def resolution(delays: Floats) -> float:
    """The unit that delays were rounded to: 0 if they hardly repeat, and inf if none varies."""
    gaps = np.diff(np.sort(np.where(np.isfinite(delays), delays, np.nan), axis=0), axis=0)
    least = np.where(gaps > 0, gaps, np.inf).min(axis=0, initial=np.inf)
    if np.isinf(least).all():
        return np.inf
    repeats = (gaps == 0).sum() > (gaps > 0).sum() / 10
    return float(np.median(least[np.isfinite(least)])) if repeats else 0.0


def loss_clustering(lost: Bools, known: Bools) -> float:
    """How many probes tell as much of a loss rate as one would if losses came singly."""
    scores = np.nan_to_num(ranks(np.where(known, lost, np.nan)))
    correlation = (scores[1:] * scores[:-1]).sum() / max(float((scores**2).sum()), 1e-12)
    return max(1.0, float((1 + correlation) / max(1 - correlation, 1e-3)))


def _inside_bursts(lost: Bools, known: Bools) -> Bools:
    """Losses with no arrival next to them, which are no new evidence.

    What is left is where each burst starts and ends, which receivers share only behind one link.
    """
    arrived = np.pad(known & ~lost, ((1, 1), (0, 0)))
    return np.asarray(lost & ~arrived[:-2] & ~arrived[2:])


def binned(delays: Floats, settings: TomographySettings) -> tuple[Floats, float]:
    """Delays as whole numbers of bins, and the width of a bin."""
    if settings.bin_width is not None:
        width = 1000 * settings.bin_width
        return np.round(delays / width), width
    levels = detrended(delays)
    levels -= np.where(np.isnan(levels), np.inf, levels).min(axis=0)
    width = typical_size(levels) / (0.6 * settings.bins)
    return np.where(np.isinf(delays), np.inf, np.round(levels / width)), width
