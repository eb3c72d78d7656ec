"""Runs' curves and distributions at common places, so that repeats can be averaged.

Each function takes one line's runs, as tables of bins or buckets. It returns the places, and each
run's value at each of them, as (runs, places) with NaN where a run has none.
"""

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats

_PLACES = 400
_WINDOWS = (20, 200)
_VALUES_IN_WINDOW = 50
_FEW_TIMES = 40


def shares_up_to(runs: list[pd.DataFrame]) -> tuple[Floats, Floats]:
    """The share of each run's values that are at most each place."""
    pooled = pd.concat(runs).groupby("value")["count"].sum()
    places = _spread_over(pooled.index.to_numpy(float), pooled.cumsum().to_numpy() / pooled.sum())
    shares = []
    for run in runs:
        run = run.sort_values("value")
        below = np.append(0, run["count"].cumsum()) / run["count"].sum()
        shares.append(below[np.searchsorted(run["value"], places, side="right")])
    return places, np.array(shares)


def _spread_over(values: Floats, shares: Floats) -> Floats:
    """Enough of the values to draw their distribution: in its body, and in its tail."""
    if len(values) <= 2 * _PLACES:
        return values
    tail = 1 - np.geomspace(1 - shares[-2], 1, _PLACES // 2)
    chosen = np.searchsorted(shares, np.concatenate([np.linspace(0, 1, _PLACES), tail]))
    return np.unique(values.take(chosen, mode="clip"))


def totals_between(runs: list[pd.DataFrame], start: float, end: float) -> tuple[Floats, Floats]:
    """A bin's amounts are taken to be equal, and evenly spread from its first to its last."""
    edges = np.unique(pd.concat(runs)[["start", "time"]])
    edges = edges[(edges >= start) & (edges <= end)]
    edges = edges[:: max(len(edges) // _PLACES, 1)]
    just_before = np.nextafter(edges[edges > start], 0)  # so that a jump is upright
    places = np.unique(np.concatenate([np.linspace(start, end, _PLACES), edges, just_before]))
    totals = []
    for run in runs:
        after = run["value"].to_numpy(float)
        before = np.append(0, after[:-1])
        first = before + (after - before) / run["count"].to_numpy()
        times = run[["start", "start", "time"]].to_numpy(float)
        totals.append(np.interp(places, times.ravel(), np.c_[before, first, after].ravel()))
    return places, np.array(totals)


def means_between(runs: list[pd.DataFrame], start: float, end: float) -> tuple[Floats, Floats]:
    """Each run's mean in each window of time. The place is the mean time of a window's values."""
    bins = pd.concat(runs, keys=range(len(runs)), names=["run"]).reset_index("run")
    bins = bins.assign(middle=(bins["start"] + bins["time"]) / 2).reset_index(drop=True)
    bins = bins[bins["middle"].between(start, end)]
    if bins.empty:
        return np.zeros(0), np.zeros((len(runs), 0))
    sums = bins[["middle", "value"]].mul(bins["count"], axis=0).assign(count=bins["count"])
    window = _windows(bins).rename("window")
    pooled, each = sums.groupby(window).sum(), sums.groupby([bins["run"], window]).sum()
    means = (each["value"] / each["count"]).unstack("window").reindex(columns=pooled.index)
    return (pooled["middle"] / pooled["count"]).to_numpy(), means.to_numpy(float)


def is_regular(times: pd.Series[float]) -> bool:
    """Whether these are at even intervals, as an observer's are."""
    gaps = np.diff(np.unique(times))
    return len(gaps) > 1 and bool(np.isclose(gaps, np.median(gaps), rtol=1e-3).mean() >= 0.9)


def _windows(bins: pd.DataFrame) -> pd.Series[float]:
    """Each bin's window: its own time if that is a sample's, its burst, or an even stretch.

    Stretches are wide enough to calm noise, and for most to hold values of every run.
    """
    times, runs = bins["middle"], bins["run"].nunique()

    def is_shared(window: pd.Series[float]) -> bool:
        return bool((bins["run"].groupby(window).nunique() == runs).mean() >= 0.8)

    are_samples = times.nunique() <= _FEW_TIMES or is_regular(times)
    if times.nunique() == 1 or (are_samples and is_shared(times)):
        return times
    if (bursts := _bursts(bins)) is not None and is_shared(bursts):
        return bursts
    count = int(np.clip(bins["count"].sum() / runs / _VALUES_IN_WINDOW, *_WINDOWS))
    count = _WINDOWS[1] if _is_smooth(bins) else count
    position = (times - times.min()) / (times.max() - times.min())
    while True:
        window: pd.Series[float] = (position * count // 1).clip(upper=count - 1)
        if count <= _WINDOWS[0] or is_shared(window):
            return window
        count = max(count // 2, _WINDOWS[0])


def _bursts(bins: pd.DataFrame) -> pd.Series[float] | None:
    """Each bin's burst, if values come in several that are brief, such as a block's arrivals."""
    times = bins["middle"].sort_values()
    span, gaps = times.iloc[-1] - times.iloc[0], times.diff().fillna(0)
    is_pause = gaps > span / _WINDOWS[1]
    count = is_pause.sum() + 1
    values_in_each = bins["count"].sum() / bins["run"].nunique() / count
    are_bursts = count >= 3 and values_in_each >= 5 and gaps[is_pause].sum() > 0.6 * span
    return is_pause.cumsum().astype(float).sort_index() if are_bursts else None


def _is_smooth(bins: pd.DataFrame) -> bool:
    """Of pure noise, the mean step from one value to the next is about its standard deviation."""
    values = bins.groupby("run")["value"]
    return bool(values.diff().abs().mean() < 0.2 * values.std().mean())
