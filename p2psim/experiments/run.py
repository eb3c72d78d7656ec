"""One run of a scenario."""

import os
from contextlib import AbstractContextManager
from pathlib import Path

from p2psim.core.progress import Progress, no_progress
from p2psim.experiments.publish import publish
from p2psim.scenario.load import (
    Overrides,
    Source,
    dump_scenario,
    parse_overrides,
    read_draft,
    resolve,
)
from p2psim.scenario.problems import placing_errors
from p2psim.store.provenance import versions
from p2psim.store.results import Results


def run(
    scenario: Source,
    overrides: Overrides = None,
    out: str | os.PathLike[str] | None = None,
    *,
    progress: Progress = no_progress,
) -> Results:
    """Simulate a scenario, given as a path or a dict, and return its metrics and tables.

    `overrides` is a dict of values by dotted key, or a list of `"KEY=VALUE"`. Files are written
    only if `out` names a folder, which must be new or empty.
    """
    job = SingleRun(scenario, overrides)
    return job.compute(progress) if out is None else job.save_to(Path(out).expanduser(), progress)


class SingleRun:
    """A validated scenario that remembers where each value was written."""

    def __init__(self, source: Source, overrides: Overrides) -> None:
        self._draft = read_draft(source, parse_overrides(overrides))
        self.scenario = resolve(self._draft, {})

    def save_to(self, out: Path | None, progress: Progress) -> Results:
        """Run into `out`, or into a new `results/<name>`."""
        return publish(
            lambda: self.compute(progress), out, report=self.scenario.report, progress=progress
        )

    def compute(self, progress: Progress) -> Results:
        from p2psim.experiments.simulate import simulate

        with self.placing_errors():
            return self.completed(simulate(self.scenario, progress))

    def placing_errors(self) -> AbstractContextManager[None]:
        return placing_errors(self._draft)

    def completed(self, results: Results) -> Results:
        """With what it takes to repeat the run."""
        alone = self.scenario.model_copy(update={"sweep": None})
        results.texts["scenario.yaml"] = dump_scenario(alone)
        results.provenance = {"versions": versions(), **results.provenance}
        return results
