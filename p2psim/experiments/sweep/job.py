"""A sweep: run what is missing, then make the tables and the report."""

import os
import tempfile
import time
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import dataclass
from pathlib import Path

from p2psim.core.errors import InputError
from p2psim.core.progress import Progress, no_progress
from p2psim.experiments.sweep.data_files import FOLDER
from p2psim.experiments.sweep.fingerprint import SweepInputs, changed_meanwhile
from p2psim.experiments.sweep.pool import Backend, LocalPool, RunFailure
from p2psim.experiments.sweep.preflight import check_points
from p2psim.experiments.sweep.schedule import SweepRun, command, execute, list_runs
from p2psim.scenario.load import Overrides, Source
from p2psim.scenario.plan import SweepPlan, describe_point, load_plan
from p2psim.store.folder import save
from p2psim.store.provenance import versions
from p2psim.store.results import Results
from p2psim.store.runs import SweepFolder, open_sweep

MAX_JOBS = 1024
_MAX_FILES_NOTED = 5


def _warn(message: str) -> None:
    warnings.warn(message, stacklevel=2)


def sweep(
    scenario: Source,
    overrides: Overrides = None,
    out: str | os.PathLike[str] | None = None,
    *,
    jobs: int | None = None,
    cluster: str | None = None,
    progress: Progress = no_progress,
) -> Results:
    """Run a scenario's sweep, and return its tables: `runs`, `summary`, and those of the runs.

    It runs on `jobs` processes (by default one per core), or on the Dask scheduler at `cluster`.
    With `out`, results are saved there and the runs that it already holds are not repeated.
    A run that fails raises a warning at once, and has a row in the `failures` table.
    """
    job = Sweep(scenario, load_plan(scenario, overrides), jobs, cluster, progress, _warn)
    if out is not None:
        return job.save_to(Path(out).expanduser())
    with tempfile.TemporaryDirectory() as scratch, open_sweep(Path(scratch), "", _warn) as folder:
        return job.complete(folder)[0]


@dataclass
class Sweep:
    source: Source
    plan: SweepPlan
    jobs: int | None
    cluster: str | None
    progress: Progress
    warn: Callable[[str], None]
    """Hears at once of each run that fails, and of a cluster that has no workers left."""
    inform: Callable[[str], None] = lambda _: None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.cluster is not None:
            raise InputError("jobs is for this machine. On a cluster, its workers set the number")
        if self.jobs is not None and not 1 <= self.jobs <= MAX_JOBS:
            raise InputError(f"jobs must be from 1 to {MAX_JOBS:,}, not {self.jobs}")

    def save_to(self, out: Path | None) -> Results:
        """Complete the sweep in `out`, or in `results/<name>`, and save its tables and report."""
        first = self.plan.scenario(self.plan.points[0])
        with open_sweep(out, first.name, self.inform) as folder:
            results, keys = self.complete(folder)
            if earlier := folder.archive_other_tables(keys):
                self.inform(f"The tables of the folder's last sweep are now in {earlier}")
            save(results, folder.path)
            results.folder = folder.path
            if first.report:
                from p2psim.report.page import write_report

                write_report(results, folder.path, progress=self.progress)
        return results

    def complete(self, folder: SweepFolder) -> tuple[Results, list[str]]:
        """Do the missing runs. Returns the results, and the keys of the runs that are in them."""
        start = time.perf_counter()
        inputs = SweepInputs(self.plan)
        runs = list_runs(self.plan, inputs)
        missing = {run.key: run for run in runs if not _is_done(run, folder, inputs)}
        reused = sum(run.key not in missing for run in runs)
        check_points(self.plan, {id(run.point): run.point for run in missing.values()}.values())
        self.inform(f"{self.plan.describe()}. {reused:,} already done, {len(missing):,} to run.")
        # Repeat by repeat, so that a setting which fails shows early and the time left is fair.
        order = sorted(missing.values(), key=lambda run: run.repeat)
        errors, unsteady = self._run_missing(order, inputs, folder) if order else ({}, set())

        from p2psim.experiments.sweep.tabulate import sweep_results

        results = sweep_results(self.plan, runs, folder, errors, self.source)
        results.notes += [
            f"{path} changed during the sweep. If your code reads it, run the sweep again"
            for path in sorted(unsteady)[:_MAX_FILES_NOTED]
        ]
        checksums = inputs.checksums | {p: c for p, c in inputs.data.items() if c and c != FOLDER}
        results.provenance = {
            "versions": versions() | {"p2psim": inputs.code_version},
            "workers": results.provenance["workers"],
            "checksums": {str(path): checksum for path, checksum in checksums.items()},
            "runs": {"reused": reused, "computed": len(missing) - len(errors)},
            "seconds": results.provenance["seconds"] | {"sweep": time.perf_counter() - start},
        }
        return results, [run.key for run in runs if run.key not in errors]

    def _run_missing(
        self, runs: list[SweepRun], inputs: SweepInputs, folder: SweepFolder
    ) -> tuple[dict[str, str], set[str]]:
        """Save each run as it ends.

        Returns the errors of those that failed, by key, and the paths that changed meanwhile
        but that may be no input.
        """
        errors: dict[str, str] = {}
        unsteady: set[str] = set()
        done = 0

        def show(under_way: float) -> None:
            self.progress("Running", done + under_way, len(runs))

        show(0)
        with self._backend(inputs, folder, len(runs)) as backend:
            for run, result in execute(runs, self.plan, inputs, backend, show):
                inputs.check_unchanged()
                for path in inputs.differing(result.data_files):
                    if result.data_files[path].opened:
                        raise changed_meanwhile(path)
                    unsteady.add(path)
                if isinstance(result, RunFailure):
                    errors[run.key] = result.message
                    self._report(run, result)
                else:
                    folder.put(run.key, result)
                done += 1
        show(0)
        return errors, unsteady

    def _report(self, run: SweepRun, failure: RunFailure) -> None:
        settings = f"{describe_point(run.point)} repeat={run.repeat}".strip()
        message = (
            f"The run with {settings} failed: {failure.message}\n"
            f"Run it alone: {command(run, self.plan, self.source)}"
        )
        if failure.in_every_run:
            raise InputError(f"{message}\nThe sweep stops, since other runs would fail alike")
        self.warn(message)

    def _backend(
        self, inputs: SweepInputs, folder: SweepFolder, runs: int
    ) -> AbstractContextManager[Backend]:
        if self.cluster is None:
            jobs = self.jobs or os.process_cpu_count() or 1
            return closing(LocalPool(min(jobs, runs), self.inform))
        try:
            from p2psim.experiments.sweep.cluster import dask_cluster
        except ModuleNotFoundError as error:
            raise InputError(f"{error}. A cluster needs: pip install 'p2psim[cluster]'") from None
        return dask_cluster(self.cluster, inputs, folder.path, self.inform, self.warn)


def _is_done(run: SweepRun, folder: SweepFolder, inputs: SweepInputs) -> bool:
    record = folder.get(run.key)
    return record is not None and not inputs.differing(record.data_files)
