"""The curves and distributions that results hold: those recorded, and the columns of logs."""

import numpy as np
import pandas as pd

from p2psim.core.errors import InputError
from p2psim.report.charts.families import family
from p2psim.report.curves.resampling import is_regular
from p2psim.report.metrics import matching, users_metrics
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.statistics.repeats import metric_names, swept_keys
from p2psim.store.curves import ONLINE, as_curve, curves, distributions
from p2psim.store.metric_names import given_unit, name_parts
from p2psim.store.metrics import MEASURED
from p2psim.store.results import Results


def rows_for(results: Results, plot: PlotSettings) -> tuple[pd.DataFrame, list[str]]:
    """The bins or buckets that the plot draws, after their runs' keys and `repeat`.

    Also the names of all those that it could have drawn.
    """
    table = distributions(results) if plot.cdf else curves(results)
    own, logged = list(table["metric"].unique()), _logged_columns(results)
    written, what = plot.cdf or plot.y or "", "distribution" if plot.cdf else "curve over time"
    # A log's column stands in only where nothing of that name was recorded.
    known = (
        own if all(matching(each.strip(), own) for each in written.split(",")) else [*own, *logged]
    )
    if not matching(written, known):
        _explain_absence(results, written, what, plot)
    names = family(written, plot, known, run_keys(results), f"there is no {what} of")
    parts = [
        _with_idle_runs(results, name, table[table["metric"] == name])
        if name in own
        else _of_log(results, name, logged[name], plot)
        for name in names
    ]
    rows = pd.concat(parts, ignore_index=True)
    return (rows if results.kind == "sweep" else rows.assign(repeat=0)), own


def _with_idle_runs(results: Results, name: str, rows: pd.DataFrame) -> pd.DataFrame:
    """A run that counted nothing has no bins, but is a repeat like any other, with a total of 0."""
    is_total = "kind" in rows and rows["kind"].iloc[0] == "total"
    if results.kind != "sweep" or not is_total or name not in results.runs:
        return rows
    keys, first = [*run_keys(results), "repeat"], rows["start"].min()
    runs = results.runs.loc[results.runs[name].notna(), keys]
    # In the order of the runs, which is that of the lines.
    every = runs.astype(str).merge(rows.astype(dict.fromkeys(keys, str)), how="left", on=keys)
    nothing = {"metric": name, "kind": "total", "start": first, "time": first, "count": 1}
    return every.fillna(nothing | {"value": 0.0})


def with_logged_means(results: Results, written: str) -> pd.DataFrame:
    """A sweep's runs, and each one's mean of the logged columns that `written` names."""
    runs, logged = results.runs, _logged_columns(results)
    keys = [*run_keys(results), "repeat"]
    unknown = [
        part for part in map(str.strip, written.split(",")) if not matching(part, runs.columns)
    ]
    for name in (name for part in unknown for name in matching(part, logged)):
        table, column = results.tables[logged[name][0]], logged[name][1]
        means = table[column].groupby([table[key].astype(str) for key in keys]).mean()
        found = runs[keys].astype(str).join(means.rename(name), on=keys)
        runs = runs.assign(**{name: found[name]})
    return runs


def run_keys(results: Results) -> list[str]:
    return swept_keys(results.runs) if results.kind == "sweep" else []


def units_of(results: Results) -> dict[str, str]:
    """A log's column, such as `dht.lookups.latency`, has the unit of `dht.latency`."""
    units = results.metric_units
    for name, (table, column) in _logged_columns(results).items():
        units.setdefault(name, given_unit(f"{table.partition('.')[0]}.{column}", units))
    return units


def main_distributions(results: Results) -> list[str]:
    """Those of users' values that vary within a run, less the splits and observers' samples."""
    table, sampled = distributions(results), _sampled(curves(results))
    names = _own(_varying(results, table, "value"))
    return [name for name in names if name_parts(name).base == name and name not in sampled]


def main_curves(results: Results) -> list[str]:
    """Those of users' values that change with time. Observers' samples come first."""
    table = curves(results)
    sampled = _sampled(table)
    changing = (
        set(table.groupby("metric")["value"].nunique().loc[lambda n: n > 1].index)
        if len(table)
        else set()
    )
    return sorted(
        _own([name for name in _varying(results, table, "time") if name in changing]),
        key=lambda name: name not in sampled,
    )


def _varying(results: Results, table: pd.DataFrame, column: str) -> list[str]:
    if table.empty:
        return []
    run = [*run_keys(results), "repeat"] if results.kind == "sweep" else []
    counts = table.groupby(["metric", *run], sort=False)[column].nunique()
    return list(counts[counts > 1].index.unique("metric"))


def _sampled(table: pd.DataFrame) -> set[str]:
    """The metrics that have one value at a time, at even intervals."""
    means = table[table["kind"] == "mean"].groupby("metric") if len(table) else ()
    return {
        str(name) for name, rows in means if rows["count"].max() == 1 and is_regular(rows["time"])
    }


def _own(names: list[str]) -> list[str]:
    built_in = (ONLINE, "overlay.in_degree")
    return [n for n in users_metrics(names) if n not in built_in and ".links." not in n]


def _logged_columns(results: Results) -> dict[str, tuple[str, str]]:
    """The table and column of each name such as `dht.lookups.hops`."""
    others = {*run_keys(results), "repeat", "time", "peer"}
    return {
        f"{name}.{column.removesuffix(MEASURED)}": (name, column)
        for name, table in results.tables.items()
        if "." in name
        for column in map(str, table.select_dtypes(["number", "bool"]).columns)
        if column not in others
    }


def _of_log(
    results: Results, name: str, place: tuple[str, str], plot: PlotSettings
) -> pd.DataFrame:
    table, column = results.tables[place[0]], place[1]
    if not plot.cdf and "time" not in table:
        raise InputError(f"the table {place[0]} has no column `time`")
    times = table["time"] if "time" in table else pd.Series(0.0, table.index)
    rows = as_curve(name, times, table[column]).loc[lambda rows: np.isfinite(rows["value"])]
    if rows.empty:
        raise InputError(f"{name} holds no numbers")
    settings = [*run_keys(results), "repeat"] if results.kind == "sweep" else []
    return table[settings].join(rows, how="inner")


def _explain_absence(results: Results, written: str, what: str, plot: PlotSettings) -> None:
    """Raise an error that says more than a guess at a misspelling would, if there is one."""
    is_sweep = results.kind == "sweep"
    metrics = metric_names(results.runs) if is_sweep else list(results.metrics)
    if is_sweep and "recorded" not in results.tables:
        raise InputError(
            "this sweep was saved without curves or distributions. Run it again to get them"
        )
    if found := matching(written, metrics):
        if plot.cdf and not is_sweep and "start" not in results.tables.get("recorded", ["start"]):
            raise InputError("this run was saved without distributions. Run it again")
        source = "`record` or `log`" if plot.cdf else "`record`, `count` or `log`"
        raise InputError(
            f"{found[0]} is one number for a whole run. "
            f"Only what a protocol gives to {source} has a {what}"
        )
