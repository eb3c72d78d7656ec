"""A sweep's tables, from the runs in its folder."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Floats
from p2psim.experiments.sweep.run_tables import join_tables
from p2psim.experiments.sweep.schedule import SweepRun, command
from p2psim.scenario.load import Source
from p2psim.scenario.plan import SweepPlan
from p2psim.scenario.values import label
from p2psim.statistics.repeats import metric_names, summarise
from p2psim.store.curves import totals
from p2psim.store.metric_names import name_parts
from p2psim.store.metrics import MEASURED, declared_or_guessed
from p2psim.store.results import Results
from p2psim.store.runs import RunRecord, SweepFolder

_MAX_NOTES = 10
_PARTICULARS = re.compile(r"\d[\d,.]*| '.*'")  # numbers, and a list of quoted names


def sweep_results(
    plan: SweepPlan,
    runs: list[SweepRun],
    folder: SweepFolder,
    errors: dict[str, str],
    source: Source,
) -> Results:
    """The `runs` and `summary` tables, the runs' own tables, and `failures` if there are any."""
    done = [run for run in runs if run.key not in errors]
    failed = [run for run in runs if run.key in errors]
    results = Results(
        "sweep",
        plan.scenario(plan.points[0]).name,
        metrics={
            "sweep.points": len(plan.points),
            "sweep.runs": len(done),
            "sweep.failed": len(failed),
        },
        texts={"scenario.yaml": plan.dump()},
    )
    settings = _settings(plan, done)
    metrics, rows = _gather(done, folder, results)
    packed = (record.tables for record in _records(done, folder))
    joined, notes = join_tables(settings.loc[:, :"repeat"], packed, rows, plan.settings.max_rows)
    _fill_totals(metrics, totals(joined))
    table, units = _with_metrics(settings, metrics), results.metric_units
    kinds = {n: declared_or_guessed(n, table[n], units).kind for n in metric_names(table)}
    results.tables = {"runs": table, "summary": summarise(table, kinds), **results.tables, **joined}
    results.notes += notes
    if failed:
        results.tables["failures"] = _settings(plan, failed).assign(
            error=[errors[run.key] for run in failed],
            command=[command(run, plan, source) for run in failed],
        )
        results.notes.insert(
            0, f"{len(failed):,} of {len(runs):,} runs failed and are left out: see failures.csv"
        )
    return results


def _records(runs: list[SweepRun], folder: SweepFolder) -> Iterator[RunRecord]:
    for run in runs:
        if (record := folder.get(run.key)) is None:
            raise FileNotFoundError(f"a finished run has gone from {folder.path}")
        yield record


def _gather(
    runs: list[SweepRun], folder: SweepFolder, results: Results
) -> tuple[dict[str, Floats], Counter[str]]:
    """A column for each metric, and each table's rows in all.

    The runs' notes, units, time and workers go into `results`.
    """
    columns: dict[str, Floats] = {}
    rows: Counter[str] = Counter()
    units: dict[str, str] = {}
    notes = _Notes()
    seconds = 0.0
    workers: Counter[tuple[tuple[str, str], ...]] = Counter()
    for row, record in enumerate(_records(runs, folder)):
        for name, value in record.metrics.items():
            if name not in columns:
                columns[name] = np.full(len(runs), np.nan)
            columns[name][row] = value
        rows.update(record.rows)
        units |= record.units
        notes.add(record.notes)
        results.synthetic |= record.synthetic
        seconds += record.seconds
        workers[tuple(record.versions.items())] += 1
    results.provenance["seconds"] = {"in runs": seconds}
    results.provenance["workers"] = {
        str(number): {"runs": count, **dict(versions)}
        for number, (versions, count) in enumerate(workers.most_common(), 1)
    }
    results.notes = notes.merged(len(runs)) + _unlike_workers(workers)
    if units:
        results.tables["units"] = pd.DataFrame(units.items(), columns=["metric", "unit"])
    return columns, rows


def _fill_totals(metrics: dict[str, Floats], names: set[str]) -> None:
    """A run in which a protocol never counted something has a total of 0, which means must see."""
    for name in names & metrics.keys():
        has_run = ~np.isnan(metrics.get(f"{name.partition('.')[0]}.messages", metrics[name]))
        is_uncounted = has_run & np.isnan(metrics[name])
        for each in (each for each in metrics if name_parts(each).base == name):
            metrics[each][is_uncounted] = 0


def _unlike_workers(workers: Iterable[Iterable[tuple[str, str]]]) -> list[str]:
    found: dict[str, dict[str, None]] = {}
    for name, version in chain(*workers):
        found.setdefault(name, {})[version] = None
    mixed = [f"{name} ({', '.join(kinds)})" for name, kinds in found.items() if len(kinds) > 1]
    return [f"the runs differ in {', '.join(mixed)}, which can change metrics"] if mixed else []


class _Notes:
    """The runs' notes, with those that differ only in their particulars taken as one."""

    def __init__(self) -> None:
        self._counts: Counter[str] = Counter()
        self._examples: dict[str, str] = {}
        self._varied: set[str] = set()

    def add(self, notes: list[str]) -> None:
        for kind, note in {_PARTICULARS.sub("", note): note for note in notes}.items():
            self._counts[kind] += 1
            if self._examples.setdefault(kind, note) != note:
                self._varied.add(kind)

    def merged(self, runs: int) -> list[str]:
        notes = []
        for kind, count in self._counts.most_common(_MAX_NOTES):
            lead = f"in {count:,} of {runs:,} runs" + ", for example" * (kind in self._varied)
            everywhere = count == runs and kind not in self._varied
            notes.append(self._examples[kind] if everywhere else f"{lead}: {self._examples[kind]}")
        if len(self._counts) > _MAX_NOTES:
            notes.append(
                f"{len(self._counts) - _MAX_NOTES:,} rarer notes are in the files in runs/"
            )
        return notes


def _settings(plan: SweepPlan, runs: list[SweepRun]) -> pd.DataFrame:
    columns: dict[str, Any] = {}
    for index, key in enumerate(plan.keys):
        numbers = all(type(point[index].value) in (int, float) for point in plan.points)
        values = [run.point[index].value for run in runs]
        columns[key] = values if numbers else _labels(values)
    columns["repeat"] = [run.repeat for run in runs]
    columns.setdefault("seed", [run.seed for run in runs])
    return pd.DataFrame(columns)


def _labels(values: list[Any]) -> list[str]:
    """Points share their values, so each is written out once."""
    labels = {identity: label(value) for identity, value in {id(v): v for v in values}.items()}
    return [labels[id(value)] for value in values]


def _with_metrics(settings: pd.DataFrame, metrics: dict[str, Floats]) -> pd.DataFrame:
    columns = {}
    for name, values in metrics.items():
        whole = bool(np.all((values == np.round(values)) & (np.abs(values) < 2**53)))
        column = values.astype(np.int64) if whole else values
        if name not in settings:
            columns[name] = column
        elif settings[name].tolist() != values.tolist():  # `churn.peers` is a key and a metric
            columns[name + MEASURED] = column
    return pd.concat([settings, pd.DataFrame(columns, index=settings.index)], axis=1)
