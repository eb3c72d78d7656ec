"""The stretch of time in which things happen, such as one second of a run of an hour."""

import numpy as np
import pandas as pd

_STRAYS = 0.005  # of all that happens, which may lie far off at either end
_WORTH_ZOOMING = 5  # times
_LEAST_SAMPLES = 5  # fewer make a step or a spike, which has no shape to enlarge


def eventful_stretch(runs: list[pd.DataFrame]) -> tuple[float, float]:
    """From these curves' first bin to their last, or a far shorter time that holds the action."""
    bins = pd.concat([run.assign(activity=_activity(run)) for run in runs])
    whole = _ends(bins)
    active = bins[bins["activity"] > 0].sort_values("time")
    is_step = bins["kind"].iloc[0] == "mean" and active["time"].nunique() < _LEAST_SAMPLES
    if active.empty or is_step:
        return whole
    share = active["activity"].cumsum().to_numpy() / active["activity"].sum()
    first, last = np.searchsorted(share, [_STRAYS, 1 - _STRAYS])
    start, end = _ends(active.iloc[first : last + 1])
    near = 2 * (end - start)  # a broadcast's stragglers belong to it
    start, end = _ends(active[(active["time"] >= start - near) & (active["start"] <= end + near)])
    return (start, end) if 0 < (end - start) * _WORTH_ZOOMING < whole[1] - whole[0] else whole


def _activity(run: pd.DataFrame) -> pd.Series[float]:
    """Each bin's share of what happens: of a total's growth, or of the values recorded.

    A mean that stands still, as an observer's does before and after a broadcast, is no action.
    """
    values = run["value"]
    if run["kind"].iloc[0] == "total":
        weights = values.diff().fillna(values).abs()
    else:
        moves = values.diff().fillna(0).ne(0) | values.diff(-1).fillna(0).ne(0)
        weights = run["count"] * moves
    return weights / (weights.sum() or 1)


def _ends(bins: pd.DataFrame) -> tuple[float, float]:
    return float(bins["start"].min()), float(bins["time"].max())
