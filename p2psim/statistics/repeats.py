"""Means over a sweep's repeats, with 95% confidence intervals.

A table of runs has a column for each swept key, then `repeat`, and then the seed and the metrics.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats
from p2psim.core.metrics import Kind
from p2psim.statistics.intervals import Interval, bonett_price, student, wilson

_RANGES: Mapping[Kind, tuple[float, float]] = {
    "rate": (0, 1),
    "share": (0, 1),
    "count": (0, np.inf),
    "number": (-np.inf, np.inf),
}


def swept_keys(runs: pd.DataFrame) -> list[str]:
    return list(runs.columns[: list(runs.columns).index("repeat")])


def metric_names(runs: pd.DataFrame) -> list[str]:
    return [name for name in runs.columns[len(swept_keys(runs)) + 1 :] if name != "seed"]


def observed_kind(values: pd.Series[Any], declared: Kind) -> Kind:
    """A metric whose values are 0 and 1 is a rate, and one with others between them is not."""
    seen = set(values.dropna().unique())
    if declared == "rate" and seen - {0, 1}:
        return "share"
    return "rate" if seen == {0, 1} else declared


def means(values: pd.Series[Any], groups: Any, kind: Kind) -> pd.DataFrame:
    """The `runs`, `mean`, `low` and `high` of each group, in order of first appearance."""
    grouped = values.groupby(groups, sort=False, observed=True)
    if kind == "rate":
        return _table(grouped, wilson(_count(values == 1, groups), grouped.count().to_numpy()))
    interval = _student(grouped)
    for bound, inward in ((0, 1), (1, -1)) if kind == "share" else ():
        departures = (values - bound).abs()
        rate = wilson(_count(departures > 0, groups), grouped.count().to_numpy())
        size = inward * _size_of_rare(departures, groups)
        interval = interval.including(bound + size * rate.low, bound + size * rate.high)
    return _table(grouped, interval.within(*_RANGES[kind]))


def column_means(values: Floats, kind: Kind) -> pd.DataFrame:
    """As `means`, with Student's interval, for each column of (runs, places). NaN is no value."""
    columns = pd.DataFrame(values)
    return _table(columns, _student(columns).within(*_RANGES[kind]))


def paired_differences(
    runs: pd.DataFrame, baseline: pd.DataFrame, shared: list[str], column: str
) -> pd.DataFrame:
    """The runs that match a baseline's run in the `shared` columns, each less that in `column`."""
    partners = baseline[[*shared, column]].rename(columns={column: "the baseline"})
    pairs = runs.merge(partners, on=shared)
    return pairs.assign(**{column: pairs[column] - pairs.pop("the baseline")})


def mean_differences(differences: pd.Series[Any], groups: Any, kind: Kind) -> pd.DataFrame:
    """As `means`, for the differences between paired runs of a metric of that kind."""
    grouped = differences.groupby(groups, sort=False, observed=True)
    wins, losses = _count(differences > 0, groups), _count(differences < 0, groups)
    rate = bonett_price(wins, losses, grouped.count().to_numpy())
    if kind == "rate":
        return _table(grouped, rate)
    interval, (least, most) = _student(grouped), _RANGES[kind]
    if kind == "share":
        size = _size_of_rare(differences.abs(), groups)
        interval = interval.including(size * rate.low, size * rate.high)
    return _table(grouped, interval.within(least - most, most - least))


def summarise(runs: pd.DataFrame, kinds: Mapping[str, Kind]) -> pd.DataFrame:
    """A row for each metric at each point where it is defined. A kind left out is `number`."""
    keys, names = swept_keys(runs), metric_names(runs)
    if not names:
        return pd.DataFrame(columns=[*keys, "metric", "runs", "mean", "low", "high", "interval"])
    point = runs.groupby(keys, sort=False).ngroup() if keys else pd.Series(0, runs.index)
    found = {name: observed_kind(runs[name], kinds.get(name, "number")) for name in names}
    parts = [means(runs[name], point, kind) for name, kind in found.items()]
    methods = ["binomial" if kind == "rate" else "t" for kind in found.values()]
    table = pd.concat(parts, keys=range(len(names))).query("runs > 0").sort_index(level=1)
    metric, at = (table.index.get_level_values(level).to_numpy() for level in (0, 1))
    columns = (
        runs.loc[~point.duplicated(), keys].iloc[at],
        pd.DataFrame({"metric": np.array(names, object)[metric]}, dtype="str"),
        table,
        pd.DataFrame({"interval": np.array(methods, object)[metric]}, dtype="str"),
    )
    return pd.concat([part.reset_index(drop=True) for part in columns], axis=1)


def _size_of_rare(departures: pd.Series[Any], groups: Any) -> Any:
    """The mean of the departures that are not 0, in each group where some are 0. Else NaN.

    A share such as an error rate is often exactly 0. Student's interval is then too narrow, or has
    no width, so it is widened to the binomial interval of departing at all, times this size. A
    group with no departure borrows the mean size of those that have both.
    """
    sizes = departures.where(departures > 0).groupby(groups, sort=False, observed=True).mean()
    some_are_zero = _count(departures == 0, groups) > 0
    return sizes.fillna(sizes[some_are_zero].mean()).where(some_are_zero).to_numpy()


def _count(flags: pd.Series[bool], groups: Any) -> Any:
    return flags.groupby(groups, sort=False, observed=True).sum().to_numpy()


def _student(grouped: Any) -> Interval:
    return student(*(part.to_numpy() for part in (grouped.mean(), grouped.sem(), grouped.count())))


def _table(grouped: Any, interval: Interval) -> pd.DataFrame:
    return pd.DataFrame({"runs": grouped.count(), "mean": grouped.mean(), **interval._asdict()})
