"""Worker processes on this machine.

They are fresh interpreters on pipes. So a script needs no `__main__` guard, thread limits are set
before NumPy loads, and a worker's death is the fault of one known run and stops no other.
Pools built on `multiprocessing`, such as loky's, cannot start inside a Dask worker, a daemon.
"""

import contextlib
import json
import os
import queue
import signal
import subprocess
import sys
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

from p2psim.core.progress import COMPILING
from p2psim.experiments.sweep.time_limit import EXPIRED, describe_expiry
from p2psim.store.runs import FileUse, RunRecord, file_uses

type Task = dict[str, Any]
"""The arguments of `worker.answer`, as JSON holds them, and the run's `key`."""

_THREAD_LIMITS = ("OMP", "OPENBLAS", "MKL", "NUMBA", "NUMEXPR")
_SERVE = "from p2psim.experiments.sweep.worker import serve; serve()"
_ATTEMPTS = 2


class RunFailure(NamedTuple):
    message: str
    data_files: dict[str, FileUse]
    in_every_run: bool = False
    """Whether it is a fault of the user's code that no seed or setting would get around."""


type RunResult = RunRecord | RunFailure


class Backend(ABC):
    """Somewhere to run scenarios."""

    backlog: int
    """How many runs to hand over before waiting for one."""
    shares_done: dict[str, float]
    """What workers last told of the runs under way, by key."""

    @abstractmethod
    def submit(self, task: Task) -> Future[RunResult]: ...

    @property
    def uploads(self) -> int:
        """How many times files have been sent to the workers."""
        return 0

    def supply(self, paths: list[str], uploads_then: int) -> bool:
        """Send these files. Returns whether any came after the first `uploads_then` uploads."""
        return False

    def watch(self) -> None:  # noqa: B027
        """Called now and then while no run ends."""


class Workers:
    """A process for each thread that calls `run`, started when first needed and then reused."""

    def __init__(
        self,
        import_folders: Sequence[str] = (),
        environment: Mapping[str, str] | None = None,
        on_compile: Callable[[], None] = lambda: None,
        on_progress: Callable[[str, float], None] = lambda key, share: None,
    ) -> None:
        search = [*import_folders, *(os.path.abspath(path) for path in sys.path)]  # noqa: PTH100
        self._environment = {
            **os.environ,
            **(environment or {}),
            **{f"{library}_NUM_THREADS": "1" for library in _THREAD_LIMITS},
            "VECLIB_MAXIMUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(map(str, search)),
        }
        self._on_compile, self._on_progress = on_compile, on_progress
        self._idle: queue.SimpleQueue[subprocess.Popen[str]] = queue.SimpleQueue()
        self._living: set[subprocess.Popen[str]] = set()
        self._guard = threading.Lock()
        self._closed = False

    def run(self, task: Task) -> RunResult:
        """A run whose worker dies is tried once more, since the cause may lie outside it."""
        for attempt in range(_ATTEMPTS):
            process = self._start() if attempt else self._take()
            result = self._ask(process, task)
            if result is not None and process.returncode is None:
                self._idle.put(process)
            else:
                self._end(process)
            if result is not None:
                return result
        status = process.returncode
        cause = f"was killed by signal {-status}" if status < 0 else f"exited with status {status}"
        advice = "It may have run out of memory: try fewer jobs at a time, or fewer peers"
        return RunFailure(f"its worker process {cause}, twice. {advice}", {})

    def close(self) -> None:
        with self._guard:
            self._closed = True
            living = list(self._living)
        for process in living:
            process.kill()
        while not self._idle.empty():
            self._end(self._idle.get())

    def _take(self) -> subprocess.Popen[str]:
        try:
            return self._idle.get_nowait()
        except queue.Empty:
            return self._start()

    def _start(self) -> subprocess.Popen[str]:
        with self._guard:
            if self._closed:
                raise InterruptedError("the sweep has stopped")
            process = subprocess.Popen(
                [sys.executable, "-P", "-c", _SERVE],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                text=True,
                env=self._environment,
                start_new_session=True,  # Ctrl-C is for the parent, which then ends its workers
            )
            self._living.add(process)
        return process

    def _ask(self, process: subprocess.Popen[str], task: Task) -> RunResult | None:
        assert process.stdout is not None
        with contextlib.suppress(BrokenPipeError):
            print(json.dumps(task), file=process.stdin, flush=True)
            for line in process.stdout:
                if line.startswith(EXPIRED):
                    _end_its_children(process)
                    return RunFailure(
                        describe_expiry(task["time_limit"], process.stdout.read()), {}
                    )
                if not line.startswith("{") or not line.endswith("\n"):
                    continue  # cut off by its death, or printed as Python started
                reply = json.loads(line)
                if "compiling" in reply:
                    self._on_compile()
                elif "progress" in reply:
                    self._on_progress(task["key"], reply["progress"])
                else:
                    reply["data_files"] = file_uses(reply["data_files"])
                    return RunRecord(**reply) if "metrics" in reply else RunFailure(**reply)
        return None

    def _end(self, process: subprocess.Popen[str]) -> None:
        with contextlib.suppress(BrokenPipeError), process:  # closes its pipes, and waits for it
            pass
        with self._guard:
            self._living.discard(process)


def _end_its_children(worker: subprocess.Popen[str]) -> None:
    """Wait for a worker that is exiting, and end any program that its run left running."""
    worker.wait()
    if hasattr(os, "killpg"):
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(worker.pid, signal.SIGKILL)  # it leads a process group of its own


class LocalPool(Backend):
    def __init__(self, jobs: int, inform: Callable[[str], None]) -> None:
        first = threading.Lock()

        def announce() -> None:
            if first.acquire(blocking=False):
                inform(COMPILING)

        self.backlog = 4 * jobs
        self.shares_done = {}
        self._workers = Workers(on_compile=announce, on_progress=self.shares_done.__setitem__)
        self._threads = ThreadPoolExecutor(jobs)

    def submit(self, task: Task) -> Future[RunResult]:
        return self._threads.submit(self._workers.run, task)

    def close(self) -> None:
        self._workers.close()
        self._threads.shutdown(cancel_futures=True)
