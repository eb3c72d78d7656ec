"""A sweep's main means as text. Every metric of a user's is shown, or else counted."""

import math
from collections.abc import Hashable
from typing import Any

from p2psim.core.units import parse_duration
from p2psim.report.metrics import (
    format_number,
    is_forecast_score,
    main_families,
    matching,
    users_metrics,
)
from p2psim.report.sweep.data import saved_settings
from p2psim.report.text_table import TextTable, more_in
from p2psim.statistics.repeats import metric_names, swept_keys
from p2psim.store.metric_names import name_parts
from p2psim.store.metrics import declared_or_guessed
from p2psim.store.results import Results

_MAX_POINTS = 24
_MAX_COLUMNS = 5
_MAX_LINES = 60  # in all tables together


def sweep_tables(results: Results) -> list[TextTable]:
    """A row for each point and a column for each metric, in as many tables as that takes."""
    runs = results.runs
    if runs.empty:
        return []
    keys, every = swept_keys(runs), metric_names(runs)
    points = list(
        dict.fromkeys(tuple(map(str, row)) for row in runs[keys].astype(object).to_numpy())
    )
    plotted = [plot.y for plot in saved_settings(results).plots if plot.y]
    shown = points[:_MAX_POINTS]
    names = _main_metrics(every, plotted)[: _MAX_COLUMNS * (_MAX_LINES // (len(shown) + 4))]
    headings, cells = _texts(results, keys, names)
    if not keys:
        rows = [[headings[name], cells.get((points[0], name), "")] for name in names]
        tables = [TextTable(["metric", "mean"], rows)]
    else:
        tables = [
            TextTable(
                [*map(_heading, keys), *(_heading(headings[name]) for name in part)],
                [[*point, *(cells.get((point, name), "") for name in part)] for point in shown],
            )
            for part in _even_parts(names)
        ]
    caption = (
        "Means over repeats, with 95% confidence intervals." * bool(runs["repeat"].max() > 0),
        more_in(len(points) - len(shown), "point", "summary.csv"),
        _left_out([name for name in users_metrics(every) if name not in names]),
    )
    return [
        *tables[:-1],
        *(last._replace(caption=" ".join(filter(None, caption))) for last in tables[-1:]),
    ]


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


def _texts(
    results: Results, keys: list[str], names: list[str]
) -> tuple[dict[str, str], dict[tuple[tuple[str, ...], str], str]]:
    """Each metric's heading, and its cell at each point."""
    units = results.metric_units
    described = {name: declared_or_guessed(name, results.runs[name], units) for name in names}
    cells = {}
    for row in results.summary[results.summary["metric"].isin(names)].to_dict("records"):
        point = tuple(str(row[key]) for key in keys)
        cells[point, row["metric"]] = _with_interval(row, described[row["metric"]].unit)
    return {name: metric.label_for(name) for name, metric in described.items()}, cells


def _even_parts(names: list[str]) -> list[list[str]]:
    size = math.ceil(len(names) / math.ceil(len(names) / _MAX_COLUMNS)) if names else 1
    return [names[first : first + size] for first in range(0, len(names), size)]


def _left_out(names: list[str]) -> str:
    parts = list(map(name_parts, names))
    whole = sum(not (each.split or each.percentile) for each in parts)
    kinds = {"percentiles": any(p.percentile for p in parts), "splits": any(p.split for p in parts)}
    others = " and ".join(kind for kind, present in kinds.items() if present)
    if whole:
        return more_in(len(names), "metric", "summary.csv")
    return f"The {others} are in summary.csv." if others else ""


def _with_interval(row: dict[Hashable, Any], unit: str) -> str:
    """A row of the summary. An interval that is cut to its metric's range is given by its ends."""
    mean, low, high = row["mean"], row["low"], row["high"]
    if row["interval"] == "binomial":
        return f"{mean:.0%} ({low:.0%} to {high:.0%})"
    if math.isnan(low):
        return format_number(mean, unit)
    if math.isclose((low + high) / 2, mean, abs_tol=(high - low) / 1000):
        return f"{format_number(mean, unit)} ± {format_number(high - mean, unit)}"
    return "{} ({} to {})".format(*(format_number(value, unit) for value in (mean, low, high)))


def _heading(name: str) -> str:
    """Short, and with spaces at which to wrap."""
    name = name.removeprefix("prediction.").removeprefix("predictors.").removeprefix("protocols.")
    return name.replace(".", " ")
