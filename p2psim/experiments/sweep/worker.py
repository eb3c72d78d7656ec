"""A sweep's worker process: a scenario in, its results out, each as one line of JSON."""

import functools
import json
import os
import queue
import sys
import tempfile
import threading
import time
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from filelock import FileLock
from numba.core import event

from p2psim.core.errors import InputError, MetricNameError, out_of_memory
from p2psim.core.progress import Progress
from p2psim.experiments.sweep.file_tracker import FileTracker
from p2psim.experiments.sweep.mirror import Mirror
from p2psim.experiments.sweep.pool import RunFailure, RunResult
from p2psim.experiments.sweep.run_tables import kept_tables, pack
from p2psim.experiments.sweep.time_limit import Watchdog
from p2psim.scenario.inputs import map_files
from p2psim.scenario.model import Scenario
from p2psim.store.folder import finite_metrics
from p2psim.store.provenance import versions
from p2psim.store.runs import FileUse, RunRecord

_versions = functools.cache(versions)
_PROGRESS_SECONDS = 1


def serve() -> None:
    """Answer tasks until the input ends, which it also does if the parent is killed."""
    requests, replies = _take_the_pipes()
    tasks: queue.SimpleQueue[str] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(requests, tasks), daemon=True).start()

    def reply(message: dict[str, Any]) -> None:
        print(json.dumps(message), file=replies, flush=True)

    watchdog = Watchdog(replies)
    event.register("numba:compiler_lock", _CompilerListener(watchdog.pause, watchdog.resume))
    _share_compiler_lock(lambda: reply({"compiling": True}))
    progress = _Teller(lambda share: reply({"progress": share}))
    event.register("numba:compile", _CompilerListener(lambda: None, progress.wait_anew))
    tracker, own_cwd = FileTracker(), Path.cwd()
    while True:
        task = json.loads(tasks.get())
        del task["key"]
        os.chdir(task.pop("cwd", None) or own_cwd)
        progress.wait_anew()
        reply(answer(tracker, watchdog, progress, **task)._asdict())


def answer(
    tracker: FileTracker,
    watchdog: Watchdog,
    progress: Progress,
    scenario: dict[str, Any],
    installed: list[str],
    named_data: list[list[str]],
    time_limit: float | None,
    mirror: tuple[str, str, list[str]] | None = None,
) -> RunResult:
    """Do one run. `installed` and `named_data` are those of `SweepInputs`."""
    files = Mirror(mirror[0], mirror[1], set(mirror[2])) if mirror else Mirror()
    data_files: dict[str, FileUse] = {}
    try:
        from p2psim.experiments.simulate import simulate

        settings = Scenario.model_validate(scenario)
        settings = map_files(settings, lambda path, _: Path(files.local_path(str(path))))
        start = time.perf_counter()
        with (
            tracker.tracking(files, installed, named_data) as data_files,
            watchdog.limiting(time_limit),
        ):
            results = simulate(settings, progress)
        seconds = time.perf_counter() - start
        tables = kept_tables(results)
    except (Exception, SystemExit) as error:
        return RunFailure(
            files.as_at_client(_describe(error)), data_files, _is_metric_name_error(error)
        )
    return RunRecord(
        finite_metrics(results.metrics),
        list(map(files.as_at_client, results.notes)),
        bool(results.synthetic),
        seconds,
        data_files,
        _versions(),
        results.metric_units,
        pack(tables),
        {name: len(table) for name, table in tables.items()},
    )


class _Teller:
    """Tells what share of the simulation is done, after each second of it without compiling."""

    def __init__(self, tell: Callable[[float], None]) -> None:
        self._tell = tell
        self._since: float | None = None

    def wait_anew(self) -> None:
        self._since = None

    def __call__(self, stage: str, done: float, total: float) -> None:
        if self._since is None:
            self._since = time.monotonic()
        elif stage == "Simulating" and time.monotonic() - self._since >= _PROGRESS_SECONDS:
            self._since = time.monotonic()
            self._tell(done / total)


def _describe(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"{out_of_memory(error)}. Fewer jobs at a time may also do"
    if isinstance(error, InputError):
        return str(error)
    return "".join(traceback.format_exception(error)).rstrip()


def _is_metric_name_error(error: BaseException | None) -> bool:
    return error is not None and (
        isinstance(error, MetricNameError) or _is_metric_name_error(error.__cause__)
    )


def _take_the_pipes() -> tuple[IO[str], IO[str]]:
    """Leave users' code an empty input, and send what it prints to standard error."""
    requests, replies = os.fdopen(os.dup(0)), os.fdopen(os.dup(1), "w")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    sys.stdout = sys.stderr
    return requests, replies


def _listen(requests: IO[str], tasks: queue.SimpleQueue[str]) -> None:
    for line in requests:
        tasks.put(line)
    os._exit(0)


def _share_compiler_lock(announce: Callable[[], None]) -> None:
    """Extend Numba's compiler lock to all workers on this machine.

    Numba looks in its cache once it has the lock, so a worker that waited finds the kernel there.
    """
    user = os.getuid() if hasattr(os, "getuid") else 0  # Windows has a folder for each user
    lock = FileLock(Path(tempfile.gettempdir(), f"p2psim-{user}-compile.lock"))
    event.register(
        "numba:compiler_lock",
        _CompilerListener(lambda: lock.acquire(poll_interval=0.005), lock.release),
    )
    event.register("numba:compile", _CompilerListener(announce, lambda: None))


class _CompilerListener(event.Listener):  # type: ignore[misc]
    def __init__(self, before: Callable[[], object], after: Callable[[], object]) -> None:
        self.before, self.after = before, after

    def on_start(self, _: Any) -> None:
        self.before()

    def on_end(self, _: Any) -> None:
        self.after()
