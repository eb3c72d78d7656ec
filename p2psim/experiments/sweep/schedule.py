"""The runs of a sweep, and the loop that does those which are missing."""

import contextlib
import json
import os
import queue
import shlex
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from typing import Any, NamedTuple

from p2psim.core.errors import InputError
from p2psim.core.keys import dotted
from p2psim.core.streams import stream_key
from p2psim.experiments.sweep.fingerprint import SweepInputs, run_key
from p2psim.experiments.sweep.pool import Backend, RunFailure, RunResult, Task
from p2psim.scenario.grid import Point
from p2psim.scenario.load import Source, parse_overrides
from p2psim.scenario.plan import SweepPlan
from p2psim.scenario.values import label

_WATCH_SECONDS = 1


class SweepRun(NamedTuple):
    point: Point
    repeat: int
    seed: int
    key: str


def repeat_seed(seed: int, repeat: int) -> int:
    """Repeat 0 is the plain run. Sweeps with neighbouring seeds share no other repeat either."""
    return stream_key(seed, "repeat", repeat) % 10**11 if repeat else seed


def list_runs(plan: SweepPlan, inputs: SweepInputs) -> list[SweepRun]:
    runs = []
    for point in plan.points:
        scenario = plan.scenario(point)
        digest = inputs.digest(scenario)
        for repeat in range(plan.settings.repeats):
            seed = repeat_seed(scenario.seed, repeat)
            runs.append(SweepRun(point, repeat, seed, run_key(digest, seed)))
    return runs


def execute(
    runs: Iterable[SweepRun],
    plan: SweepPlan,
    inputs: SweepInputs,
    backend: Backend,
    on_wait: Callable[[float], None],
) -> Iterator[tuple[SweepRun, RunResult]]:
    """Each run as it ends. Only a backlog is handed over at a time, so memory stays flat.

    A run whose worker lacked a data file is done again once the file has been sent. Before each
    wait, `on_wait` hears how much is done of those under way, in runs.
    """
    ended: queue.SimpleQueue[Future[RunResult]] = queue.SimpleQueue()
    waiting: dict[Future[RunResult], tuple[SweepRun, int]] = {}
    to_do = deque(runs)
    while to_do or waiting:
        while to_do and len(waiting) < backend.backlog and ended.empty():
            run = to_do.popleft()
            future = backend.submit(_task(run, plan, inputs))
            waiting[future] = run, backend.uploads
            future.add_done_callback(ended.put)
        on_wait(sum(backend.shares_done.get(run.key, 0) for run, _ in waiting.values()))
        try:
            future = ended.get(timeout=_WATCH_SECONDS)
        except queue.Empty:
            backend.watch()
            continue
        (run, uploads_then), result = waiting.pop(future), _result(future)
        backend.shares_done.pop(run.key, None)
        # What only the worker has, and the run did not surely read, may be the run's own making.
        lacking = [
            path
            for path in inputs.differing(result.data_files)
            if inputs.data[path] or result.data_files[path].opened
        ]
        if lacking and backend.supply(lacking, uploads_then):
            to_do.appendleft(run)
        else:
            yield run, result


def command(run: SweepRun, plan: SweepPlan, source: Source) -> str:
    """What repeats this run alone."""
    given = [change for change in plan.overrides if change.keys[0] != "sweep"]
    changes = [
        (dotted(keys), plan.with_whole_paths(value, place.folder))
        for keys, value, place in (*given, *plan.changes(run.point))
        if keys != ("seed",)
    ]
    changes.append(("seed", run.seed))
    if not isinstance(source, str | os.PathLike):
        return f"p2psim.run(scenario, {dict(changes)!r})"
    return shlex.join(["p2psim", "run", str(source), *(_written(*change) for change in changes)])


def _written(key: str, value: Any) -> str:
    """As an override, with text in quotes only if it would otherwise be read as something else."""
    plain = f"{key}={label(value)}"
    with contextlib.suppress(InputError):
        if parse_overrides(plain)[0].value == value:
            return plain
    return f"{key}={json.dumps(value)}"


def _task(run: SweepRun, plan: SweepPlan, inputs: SweepInputs) -> Task:
    scenario = plan.scenario(run.point).model_dump(mode="json") | {"seed": run.seed}
    return {
        "key": run.key,
        "scenario": scenario,
        "installed": inputs.installed,
        "named_data": inputs.named_data,
        "time_limit": plan.settings.time_limit,
    }


def _result(future: Future[RunResult]) -> RunResult:
    try:
        return future.result()
    except CancelledError:
        raise ConnectionError("the cluster's scheduler has gone") from None
    except InputError:
        raise
    except Exception as error:  # such as Dask giving up on a run that keeps killing its workers
        return RunFailure(f"{type(error).__name__}: {error}", {})
