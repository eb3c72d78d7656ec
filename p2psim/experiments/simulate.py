"""One scenario, from its settings to its results in memory."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from p2psim.core.progress import Progress, no_progress
from p2psim.core.user_modules import isolated
from p2psim.experiments.assembly import Assembly
from p2psim.scenario.model import Scenario
from p2psim.simulation.probing.measurements import Measurements
from p2psim.store.results import Results
from p2psim.traces.replay.churn import load_churn


def simulate(scenario: Scenario, progress: Progress = no_progress) -> Results:
    """Run a scenario. Nothing is written."""
    with isolated(scenario.seed):
        return Underway(scenario).finish(progress)


class Underway:
    """A run that has begun. All its methods may call users' code, so they are called isolated."""

    def __init__(self, scenario: Scenario) -> None:
        self._scenario = scenario
        self._seconds: dict[str, float] = {}
        with self._timed("churn"):
            self._churn = load_churn(
                scenario.churn, scenario.duration, scenario.seed, predicts=bool(scenario.prediction)
            )
        with self._timed("simulation"):
            self.assembly = Assembly(scenario, self._churn.trace)

    def advance(self, until: int, progress: Progress) -> None:
        with self._timed("simulation"):
            self.assembly.advance(until, progress)

    def finish(self, progress: Progress) -> Results:
        with self._timed("simulation"):
            metrics = self.assembly.run(progress)
        churn, findings = self._churn, self.assembly.findings
        results = Results("run", self._scenario.name, metrics, findings.tables)
        results.notes, results.synthetic = churn.notes + findings.notes, churn.trace.synthetic
        results.provenance = {"trace_sha256": churn.checksum, "seconds": self._seconds}
        if self.assembly.prober:
            with self._timed("tomography"):
                _add_tomography(
                    results, self.assembly.prober.measurements, self._scenario, progress
                )
        return results

    @contextmanager
    def _timed(self, stage: str) -> Iterator[None]:
        began = time.perf_counter()
        yield
        self._seconds[stage] = round(self._seconds.get(stage, 0) + time.perf_counter() - began, 3)


def _add_tomography(
    results: Results, measured: Measurements, scenario: Scenario, progress: Progress
) -> None:
    import pandas as pd

    from p2psim.experiments.tomography import assess

    delays = pd.DataFrame(measured.delays, columns=measured.receivers)
    found = assess(
        delays, measured.times, measured.truth, scenario.tomography, progress, seed=scenario.seed
    )
    results.metrics |= found.metrics
    results.tables |= found.tables
    results.texts |= found.texts
    results.notes += found.notes
