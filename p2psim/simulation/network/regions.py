"""Regions with a delay between each two, which stand in place of routers."""

from pathlib import Path
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.core.errors import InputError
from p2psim.formats.layout import name_words
from p2psim.simulation.network.settings import NetworkSettings

WORLD = Path(__file__).with_name("world.csv")
WITHIN_REGION = 1.0  # ms one way, where the diagonal is blank


class Regions(NamedTuple):
    names: list[str]
    weights: Floats  # (regions,): in proportion to their peers
    delays: Floats  # (from, to): ms one way
    notes: list[str]


def build_regions(settings: NetworkSettings) -> Regions:
    """The regions of `settings.latency`. A time or a range makes one, with the mean delay."""
    if isinstance(settings.latency, tuple):
        return Regions(["all"], np.ones(1), np.full((1, 1), np.mean(settings.latency) * 1000), [])
    from p2psim.simulation.network.latency_table import read_latency_table

    path = settings.latency if isinstance(settings.latency, Path) else WORLD
    names, weights, delays = read_latency_table(path)
    if settings.round_trips:
        delays /= 2
    notes = []
    if "rtt" in name_words(path.name) and not settings.round_trips:
        notes.append("it is read as one-way delays. For round trips, set network.round_trips.")
    try:
        notes += _fill_blanks(delays, names)
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    return Regions(names, weights, delays, [f"{path.name}: {note}" for note in notes])


def _fill_blanks(delays: Floats, names: list[str]) -> list[str]:
    """Fill them in place, and say how. Nothing that was measured changes."""
    within = delays.diagonal().copy()
    np.fill_diagonal(delays, np.inf)
    blanks = np.isnan(delays).sum()
    np.copyto(delays, delays.T.copy(), where=np.isnan(delays))
    unmeasured = np.isnan(delays).sum()
    _borrow_from_neighbours(delays, names)
    guess = np.minimum(delays.min(axis=1), WITHIN_REGION)
    np.fill_diagonal(delays, np.where(np.isnan(within), guess, within))
    ways = {
        "with the delay of the opposite direction": blanks - unmeasured,
        "with the delay from the region nearest to one end": unmeasured,
        f"on the diagonal with {WITHIN_REGION:g} ms one way, or the row's least delay if that is "
        "less": np.isnan(within).sum(),
    }
    filled = [f"{count:,} {way}" for way, count in ways.items() if count]
    return [f"blanks were filled: {'; '.join(filled)}."] if filled else []


def _borrow_from_neighbours(delays: Floats, names: list[str]) -> None:
    """For a pair that was measured neither way, the region nearest to either end stands in for it.

    The quickest detour would be too low, as most pairs in real tables have one that beats them.
    """
    gaps = np.full(delays.shape, np.inf)  # from each row's region to its stand-in
    borrowed = delays.copy()
    is_measured = np.isfinite(delays)
    for region in np.flatnonzero(np.isnan(delays).any(axis=1)):
        waiting = np.flatnonzero(np.isnan(delays[region]))
        for near in np.argsort(delays[region])[: is_measured[region].sum()]:
            known = is_measured[near, waiting]
            borrowed[region, waiting[known]] = delays[near, waiting[known]]
            gaps[region, waiting[known]] = delays[region, near]
            if not len(waiting := waiting[~known]):
                break
    delays[:] = np.where(gaps <= gaps.T, borrowed, borrowed.T)
    for one, other in np.argwhere(np.isnan(delays))[:1]:
        raise InputError(
            f"there is no delay between {names[one]} and {names[other]}, and no third region has "
            "one to both"
        )
