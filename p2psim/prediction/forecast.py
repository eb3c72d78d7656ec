"""Forecasts from an array of histories, with no simulation."""

import math
from collections.abc import Iterable
from datetime import timedelta
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.errors import InputError
from p2psim.core.units import MAX_SECONDS, format_duration, nanoseconds, parse_duration
from p2psim.prediction.batching import batches
from p2psim.prediction.catalogue import using_predictor
from p2psim.prediction.interface import Model, Predictor
from p2psim.prediction.queries import own_queries
from p2psim.prediction.settings import MAX_STEPS
from p2psim.prediction.training_sets import random_training_sets

MAX_NEIGHBOUR_PAIRS = 200_000_000  # peers times neighbours


def forecast(
    history: ArrayLike,
    interval: float | str = 1800,
    horizons: Iterable[float | str] | float | str = (3600, 43200),
    predictor: object = "seasonal",
    *,
    neighbours: int | None = None,
    seed: int = 0,
) -> Floats:
    """The probability that each peer is up, each horizon after its last sample.

    `history` is peers x samples of 1 (up), 0 (down) and NaN (unknown), and the result is peers x
    horizons. Times are seconds, or text such as "30min". A horizon between two samples is
    interpolated.

    `predictor` is a built-in's name, a mapping such as `{"method": "ngram", "order": 4}`, or your
    own class, object or "file.py:Class". Built-ins learn from every peer, and your own from 50
    random others, unless `neighbours` gives that number.

    >>> night_and_day = [[0, 0, 1, 1] * 20]
    >>> forecast(night_and_day, "6h", ["6h", "18h"]).round()
    array([[0., 1.]])
    """
    histories = _histories(history)
    seconds = _seconds(interval, "interval")
    if isinstance(horizons, str) or not isinstance(horizons, Iterable):
        horizons = [horizons]
    ahead = np.array(
        [nanoseconds(_seconds(h, "horizons")) / nanoseconds(seconds) for h in horizons]
    )
    if not len(ahead):
        raise InputError("horizons: give at least one")
    below, above = np.floor(ahead), np.ceil(ahead)
    steps = _checked_steps(np.union1d(below[below > 0], above), seconds)
    with using_predictor(predictor, seed) as chosen:
        known = forecast_past_end(chosen, histories, seconds, steps, neighbours, seed)
    # Less than a sample ahead lies between the last sample itself and the first step.
    present = np.where(histories[:, -1] == UNKNOWN, known[:, 0], histories[:, -1])
    known, steps = np.column_stack([present, known]), np.append(0, steps)
    lower, upper = known[:, steps.searchsorted(below)], known[:, steps.searchsorted(above)]
    return np.asarray(lower + (ahead - below) * (upper - lower))


def forecast_past_end(
    predictor: Predictor,
    histories: Histories,
    interval: float,
    steps: Ints,
    neighbours: int | None,
    seed: int,
) -> Floats:
    """(peers, steps): train on all of the histories, and forecast from their last sample."""
    model = train(predictor, histories, interval, steps, neighbours, seed)
    peers, samples = histories.shape
    queries = own_queries(np.arange(peers), np.full(peers, samples - 1))
    return model.forecast(histories, queries, steps)


def train(
    predictor: Predictor,
    histories: Histories,
    interval: float,
    steps: Ints,
    neighbours: int | None,
    seed: int,
) -> Model:
    """A model for each row, from the whole of its history and of its neighbours' or everyone's."""
    if neighbours is None:
        return predictor.fit_everyone(histories, interval, steps, seed)
    if not isinstance(neighbours, int | np.integer) or neighbours < 0:
        raise InputError(f"neighbours must be a whole number from 0 up, not {neighbours!r}")
    if len(histories) * min(neighbours, len(histories)) > MAX_NEIGHBOUR_PAIRS:
        most = MAX_NEIGHBOUR_PAIRS // len(histories)
        raise InputError(
            f"{len(histories):,} peers may have at most {most:,} neighbours each. "
            "Leave neighbours out to learn from everyone"
        )
    return predictor.fit(
        histories, random_training_sets(histories.shape, neighbours, seed), interval, steps
    )


def _checked_steps(steps: ArrayLike, interval: float) -> Ints:
    if np.asarray(steps).max() > MAX_STEPS:
        raise InputError(
            f"a horizon may be at most {MAX_STEPS:,} intervals of {format_duration(interval)}"
        )
    return np.asarray(steps, np.int64)


def _seconds(value: object, name: str) -> float:
    try:
        seconds = parse_duration(value) if isinstance(value, str) else _number(value)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    if not (math.isfinite(seconds) and 1e-9 <= seconds <= MAX_SECONDS):
        raise InputError(f"{name}: {value} must be longer than zero, and at most 100 years")
    return seconds


def _number(value: object) -> float:
    if isinstance(value, timedelta | np.timedelta64):
        return float(value / np.timedelta64(1, "s"))
    if isinstance(value, bool) or not isinstance(value, Real):
        raise InputError(f"{value!r} is neither seconds nor text such as '30min'")
    return float(value)


def _histories(history: ArrayLike) -> Histories:
    """Also takes the -1 for unknown of `Trace.sample`, masked arrays, and pandas' NA."""
    try:
        if hasattr(history, "to_numpy"):
            history = history.to_numpy(dtype=np.float32, na_value=np.nan)
        values: Any = np.ma.asarray(history)
        if values.dtype.kind not in "biuf":
            values = values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"history must be a table of numbers, peers x samples: {error}") from None
    if values.ndim != 2 or not values.size:
        hint = ". For one peer, pass [history]" if values.ndim == 1 and values.size else ""
        raise InputError(f"history must be peers x samples, not of shape {values.shape}{hint}")
    histories = np.empty(values.shape, np.int8)
    for batch in batches(len(values), values.shape[1], 2**22):
        part = values.data[batch]
        unknown = np.isnan(part) | (part == UNKNOWN) | np.ma.getmask(values[batch])
        if (odd := ~unknown & (part != 0) & (part != 1)).any():
            peer, sample = np.argwhere(odd)[0]
            raise InputError(
                f"history[{batch.start + peer}, {sample}] is {part[peer, sample]}, "
                "but must be 1 (up), 0 (down) or NaN (unknown)"
            )
        histories[batch] = (part == 1) & ~unknown
        histories[batch] -= unknown
    return histories
