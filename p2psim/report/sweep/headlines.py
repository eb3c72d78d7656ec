"""A sweep's main means as text. Every metric of a user's is shown, or else counted."""

import math
from collections.abc import Hashable
from typing import Any

import pandas as pd

from p2psim.core.metrics import Metric
from p2psim.core.units import parse_duration
from p2psim.report.metrics import (
    SYMBOLS,
    format_number,
    is_forecast_score,
    main_families,
    matching,
    users_metrics,
)
from p2psim.report.sweep.data import saved_settings
from p2psim.report.text_table import TextTable, more_in
from p2psim.report.words import key_words
from p2psim.statistics.repeats import metric_names, swept_keys
from p2psim.store.metric_names import name_parts
from p2psim.store.metrics import declared_or_guessed
from p2psim.store.results import Results

_MAX_POINTS = 24
_MAX_COLUMNS = 5
_MAX_SPREADS = 3
_SPREAD = ("p50", "p95", "p99")
_MAX_LINES = 60  # in all tables together


type Point = tuple[str, ...]


def sweep_tables(results: Results) -> list[TextTable]:
    """A row for each point and a column for each metric, in as many tables as that takes."""
    runs = results.runs
    if runs.empty:
        return []
    keys, every = swept_keys(runs), metric_names(runs)
    points = list(
        dict.fromkeys(tuple(map(str, row)) for row in runs[keys].astype(object).to_numpy())
    )
    shown = points[:_MAX_POINTS]
    plotted = [plot.y for plot in saved_settings(results).plots if plot.y]
    names = _main_metrics(every, plotted)[: _MAX_COLUMNS * (_MAX_LINES // (len(shown) + 4))]
    spread = [name for name in names if _is_spread(runs, name)][:_MAX_SPREADS]
    tables = [
        *_tables(keys, shown, _percentiles(results, spread)),
        *_tables(keys, shown, _means(results, names)),
    ]
    caption = (
        "Means over repeats, with 95% confidence intervals." * bool(runs["repeat"].max() > 0),
        more_in(len(points) - len(shown), "point", "summary.csv"),
        more_in(_left_out(every, names, spread), "metric", "summary.csv"),
    )
    tables[-1:] = [last._replace(caption=" ".join(filter(None, caption))) for last in tables[-1:]]
    return tables


def _tables(
    keys: list[str], points: list[Point], columns: dict[str, dict[Point, str]]
) -> list[TextTable]:
    """`columns` has each heading's cells. A lone point's are listed one below the other."""
    if not keys and columns:
        return [TextTable(["metric", ""], [[name, cells[()]] for name, cells in columns.items()])]
    return [
        TextTable(
            [*(_key_heading(key, keys) for key in keys), *map(_heading, part)],
            [[*point, *(columns[name].get(point, "") for name in part)] for point in points],
        )
        for part in _even_parts(list(columns))
    ]


def _means(results: Results, names: list[str]) -> dict[str, dict[Point, str]]:
    columns = {}
    for name in names:
        metric = declared_or_guessed(name, results.runs[name], results.metric_units)
        cells = {at: _with_interval(row, metric) for at, row in _rows(results, name).items()}
        columns[metric.label_for(name)] = cells
    return columns


def _percentiles(results: Results, names: list[str]) -> dict[str, dict[Point, str]]:
    columns = {}
    for name in names:
        unit = declared_or_guessed(name, results.runs[name], results.metric_units).unit
        each = [_rows(results, f"{name}.{ending}") for ending in _SPREAD]
        columns[f"{name} {'/'.join(_SPREAD)}"] = {
            at: " / ".join(
                format_number(rows[at]["mean"], unit * (unit in SYMBOLS)) for rows in each
            )
            for at in each[0]
        }
    return columns


def _rows(results: Results, metric: str) -> dict[Point, dict[Hashable, Any]]:
    keys, rows = swept_keys(results.runs), results.summary[results.summary["metric"] == metric]
    return {tuple(str(row[key]) for key in keys): row for row in rows.to_dict("records")}


def _is_spread(runs: pd.DataFrame, name: str) -> bool:
    columns = [f"{name}.{ending}" for ending in _SPREAD]
    return set(columns) <= set(runs) and bool((runs[columns[-1]] > runs[columns[0]]).any())


def _left_out(every: list[str], names: list[str], spread: list[str]) -> int:
    """How many of the users' metrics no table has."""
    shown = {*names, *(f"{name}.{ending}" for name in spread for ending in _SPREAD)}
    return sum(name not in shown for name in users_metrics(every))


def _main_metrics(names: list[str], plotted: list[str]) -> list[str]:
    """Those that are plotted or else the main ones, and then the rest of the users' own."""
    asked = [part.strip() for y in plotted for part in y.split(",")]
    chosen: list[str] = []
    for family in [y for y in asked if matching(y, names)] or main_families(names):
        members = matching(family, names)
        if all(map(is_forecast_score, members)):  # they differ most at the longest horizon
            horizons = (declared_or_guessed(n, ()).placeholders(n)["horizon"] for n in members)
            members = matching(f"prediction.*.{max(horizons, key=parse_duration)}.*", members)
        chosen += [name for name in members if name_parts(name).base == name] or members
    own = [name for name in users_metrics(names) if name_parts(name).base == name]
    return list(dict.fromkeys([*chosen, *own]))


def _even_parts(names: list[str]) -> list[list[str]]:
    size = math.ceil(len(names) / math.ceil(len(names) / _MAX_COLUMNS)) if names else 1
    return [names[first : first + size] for first in range(0, len(names), size)]


def _with_interval(row: dict[Hashable, Any], metric: Metric) -> str:
    """A row of the summary. An interval that is cut to its metric's range is given by its ends."""
    mean, low, high = row["mean"], row["low"], row["high"]
    unit = metric.unit
    # A count that happens to be 0 or 1 has a binomial interval too, but is no percentage.
    if row["interval"] == "binomial" and (unit == "%" or metric.kind == "rate"):
        return f"{mean:.0%} ({low:.0%} to {high:.0%})"
    if math.isnan(low):
        return format_number(mean, unit)
    if math.isclose((low + high) / 2, mean, abs_tol=(high - low) / 1000):
        return (
            f"{format_number(mean, unit * (unit in SYMBOLS))} ± {format_number(high - mean, unit)}"
        )
    return "{} ({} to {})".format(*(format_number(value, unit) for value in (mean, low, high)))


def _key_heading(key: str, keys: list[str]) -> str:
    is_long = ".roles." in key or key.startswith("churn.events.")
    return key_words(key, keys) if is_long else _heading(key)


def _heading(name: str) -> str:
    """Short, and with spaces at which to wrap."""
    name = name.removeprefix("prediction.").removeprefix("predictors.")
    return name.replace(".", " ")
