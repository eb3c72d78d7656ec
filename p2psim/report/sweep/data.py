"""From a sweep's runs to a chart of one number for each run."""

from collections.abc import Mapping
from typing import get_args

import pandas as pd

from p2psim.core.errors import InputError, suggestion
from p2psim.core.metrics import Kind
from p2psim.report.axis_units import amount, read_level
from p2psim.report.charts.chart import Chart
from p2psim.report.charts.dimensions import arrange, filtered, find_dimension, find_values
from p2psim.report.charts.families import NAME_PARTS, family, name_dimensions, shared_words
from p2psim.report.metrics import matching
from p2psim.report.settings import saved_scenario
from p2psim.report.words import metric_words
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.scenario.sweep_settings import SweepSettings
from p2psim.scenario.values import meaning
from p2psim.statistics.repeats import (
    mean_differences,
    means,
    metric_names,
    observed_kind,
    paired_differences,
    swept_keys,
)
from p2psim.store.metrics import declared_or_guessed
from p2psim.store.results import Results

_VALUE, _COST = "the value", "the cost"  # no key has a space in it


def saved_settings(results: Results) -> SweepSettings:
    """The `sweep:` section that these results came from."""
    return SweepSettings.model_validate(saved_scenario(results).get("sweep", {}))


def make_chart(
    runs: pd.DataFrame,
    plot: PlotSettings,
    groups: list[list[str]],
    units: Mapping[str, str] | None = None,
) -> Chart:
    """`groups` are the keys that vary together, and `units` those that protocols gave."""
    keys, metrics = swept_keys(runs), metric_names(runs)
    names = family(plot.y or "", plot, metrics, keys, "the sweep has no metric")
    if (
        "," in (plot.y or "")
        and len({declared_or_guessed(n, runs[n], units).unit for n in names}) > 1
    ):
        raise InputError(f"{', '.join(names)} differ in unit, so need a figure each")
    parts = name_dimensions(names)
    cost = _cost(plot.x, [*keys, *parts, "repeat"], metrics)
    data = _stacked(runs, names, parts, cost)
    chart = Chart(_words(names, metrics), *_shared_unit_and_kind(runs[names], units), plot)
    if plot.goal is not None:
        bare = amount(plot.goal.removeprefix("-"))  # is in the unit of the tables
        chart.goal = read_level(plot.goal, chart.unit if not bare or bare.unit else "", "goal")
    if cost:
        metric = declared_or_guessed(cost, runs[cost], units)
        chart.cost = metric._replace(name=cost, label=metric_words(cost, metrics))
    dimensions = [*keys, *parts]
    chart.values = {name: list(data[name].unique()) for name in dimensions}
    if plot.baseline is not None:
        chart.baseline = _find_baseline(plot.baseline, data, dimensions)
        data = _differences(data, dimensions, chart.baseline, groups)
    data = filtered(data, plot, dimensions)
    chart.x = _choose_x(chart, data, dimensions)
    data = arrange(chart, data, dimensions)
    grouping = [data[name] for name in dict.fromkeys([*dimensions, chart.x])]
    table = (mean_differences if chart.baseline else means)(data[_VALUE], grouping, chart.kind)
    if cost:
        table["cost"] = data[_COST].groupby(grouping, sort=False).mean()
    chart.table = table.reset_index()
    return chart


def _words(names: list[str], metrics: list[str]) -> str:
    """A recorded value's own metric is its mean."""
    words = shared_words(names, metrics)
    are_means = all(f"{name}.p50" in metrics for name in names)
    return f"mean {words}" if are_means and "mean" not in words.split() else words


def _choose_x(chart: Chart, data: pd.DataFrame, dimensions: list[str]) -> str:
    """Unless it is given, a swept key whose values are amounts."""
    if chart.plot.x is not None and not chart.cost:
        return find_dimension(chart.plot.x, [*dimensions, "repeat"])
    by = [find_dimension(name, dimensions) for name in chart.plot.by]
    constant = [name for name in dimensions if name not in by]
    free = [name for name in constant if data[name].nunique() > 1]
    ordered = [name for name in free if all(map(amount, data[name].unique()))]
    swept = [name for name in free if name not in NAME_PARTS]
    best_first = (*(name for name in swept if name in ordered), *swept, *ordered, *free)
    return [*best_first, *constant, "repeat"][0]


def _shared_unit_and_kind(
    columns: pd.DataFrame, given: Mapping[str, str] | None
) -> tuple[str, Kind]:
    """The unit of these metrics, if they have only one, and the narrowest kind that all fit."""
    metrics = {name: declared_or_guessed(name, columns[name], given) for name in columns.columns}
    units = {metric.unit for metric in metrics.values()}
    kinds = {observed_kind(columns[name], metric.kind) for name, metric in metrics.items()}
    return units.pop() if len(units) == 1 else "", max(kinds, key=get_args(Kind).index)


def _cost(x: str | None, dimensions: list[str], metrics: list[str]) -> str | None:
    if x is None or (matching(x, dimensions) and (x in dimensions or x not in metrics)):
        return None
    found = matching(x, metrics)
    if len(found) != 1:
        hint = f"Choose from: {', '.join(found)}." if found else suggestion(x, dimensions)
        raise InputError(f"x must be a swept key or one metric, and '{x}' is neither. {hint}")
    return found[0]


def _stacked(
    runs: pd.DataFrame, names: list[str], parts: dict[str, list[str]], cost: str | None
) -> pd.DataFrame:
    """A row for each metric of each run."""
    settings = runs[[*swept_keys(runs), "repeat"]].astype(str)
    if cost:
        settings[_COST] = runs[cost]
    pieces = (
        settings.assign(**{_VALUE: runs[name]}, **{part: of[index] for part, of in parts.items()})
        for index, name in enumerate(names)
    )
    return pd.concat(pieces, ignore_index=True).dropna(subset=[_VALUE, *[_COST] * bool(cost)])


def _find_baseline(written: str, data: pd.DataFrame, dimensions: list[str]) -> tuple[str, str]:
    key, equals, value = (part.strip() for part in written.rpartition("="))
    if not equals:
        holders = [d for d in dimensions if meaning(value) in map(meaning, data[d].unique())]
        if len(holders) != 1:
            cause = "several keys have that value" if holders else "no key has that value"
            raise InputError(
                f"baseline {value}: {cause}. Write KEY=VALUE, with one of: "
                + ", ".join(holders or dimensions)
            )
        key = holders[0]
    dimension = find_dimension(key, dimensions)
    return dimension, find_values(value, data, dimension)[0]


def _differences(
    data: pd.DataFrame, dimensions: list[str], baseline: tuple[str, str], groups: list[list[str]]
) -> pd.DataFrame:
    """Each run less the baseline's run of the same repeat, which drew the same random numbers."""
    key, value = baseline
    base = data[data[key] == value]
    tied = {other for group in groups if key in group for other in group}
    loose = {key} | {other for other in tied if base[other].nunique() == 1}
    shared = [name for name in (*dimensions, "repeat") if name not in loose]
    pairs = paired_differences(data[data[key] != value], base, shared, _VALUE)
    if pairs.empty:
        raise InputError(f"no run pairs with one that has {key}={value}")
    return pairs
