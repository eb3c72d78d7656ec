"""Runs on a Dask cluster, whose workers need share no disk with us.

Each Dask thread drives one of the worker processes that a local sweep uses. So the results are the
same, threads do not share a GIL, and no sweep meets the modules that an earlier one imported.
"""

import hashlib
import socket
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import distributed

from p2psim.core.errors import InputError
from p2psim.experiments.sweep.dask_plugins import Upload, WorkerPool, run_task
from p2psim.experiments.sweep.data_files import LISTING, entry_names, numbered_siblings
from p2psim.experiments.sweep.fingerprint import SweepInputs
from p2psim.experiments.sweep.pool import Backend, RunResult, Task

_CONNECT_SECONDS = 10
_REMINDER_MINUTES = 10
_BACKLOG = 2000
_EAGER_BYTES = 10**8
"""A larger data file is uploaded only once a worker turns out to lack it."""


class _Cluster(Backend):
    def __init__(
        self, client: Any, name: str, inputs: SweepInputs, warn: Callable[[str], None]
    ) -> None:
        self.backlog = _BACKLOG
        self._client, self._name, self._warn = client, name, warn
        self._executor = client.get_executor(pure=False)
        self._pool = WorkerPool(inputs, topic=name)
        self.shares_done = {}
        self._plugins: list[str] = []
        self._uploaded: dict[str, int] = {}
        """The number of the upload that held each path."""
        self._had_workers = False
        self._idle_since: float | None = None
        self._reminders = 0

    def start(self, inputs: SweepInputs) -> None:
        self._client.subscribe_topic(self._name, self._note_progress)
        self._register(self._pool, self._name)
        self._upload(map(str, inputs.uploads), are_data=False)
        named = (path for group in inputs.named_data for path in group)
        self._upload((p for p in named if Path(p).stat().st_size < _EAGER_BYTES), are_data=True)

    def close(self) -> None:
        if self._client.status == "running":
            self._executor.shutdown(wait=False)
            for name in reversed(self._plugins):
                self._client.unregister_worker_plugin(name)

    def submit(self, task: Task) -> Future[RunResult]:
        future: Future[RunResult] = self._executor.submit(run_task, self._name, task)
        future.add_done_callback(self._note_worker)
        return future

    @property
    def uploads(self) -> int:
        return len(self._plugins)

    def supply(self, paths: list[str], uploads_then: int) -> bool:
        wanted = []
        for path in paths:
            folder = path.removesuffix(LISTING)
            if folder == path:
                wanted += numbered_siblings(path)
            else:
                names = entry_names(folder) if Path(folder).is_dir() else []
                wanted += [folder, *(str(Path(folder, name)) for name in names)]
        self._upload(wanted, are_data=True)
        return any(self._uploaded[path] >= uploads_then for path in wanted)

    def watch(self) -> None:
        """A batch system may yet start more workers, so the sweep waits, but not in silence."""
        if self._client.status == "closed":
            raise ConnectionError("the cluster's scheduler has gone")
        if self._client.status != "running":
            return
        if self._client.nthreads():
            self._had_workers, self._idle_since = True, None
            return
        address, advice = self._client.scheduler.address, "The sweep goes on when one joins."
        if self._idle_since is None:
            self._idle_since, self._reminders = time.monotonic(), 0
            if self._had_workers:
                cause = "perhaps at its job's time limit"
                self._warn(f"The last worker of {address} has gone, {cause}. {advice}")
        minutes = (time.monotonic() - self._idle_since) / 60
        if minutes > _REMINDER_MINUTES * (self._reminders + 1):
            self._reminders += 1
            self._warn(f"{address} has had no worker for {minutes:.0f} minutes. {advice}")

    def _note_worker(self, _: Future[RunResult]) -> None:
        self._had_workers, self._idle_since = True, None

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        self.shares_done[event[1]["key"]] = event[1]["share"]

    def _upload(self, paths: Iterable[str], are_data: bool) -> None:
        if new := {path: self.uploads for path in paths if path not in self._uploaded}:
            upload = Upload(self._name, self._pool.sweep_id, new, are_data)
            self._register(upload, f"{self._name}-{self.uploads}")
            self._uploaded |= new

    def _register(self, plugin: Any, name: str) -> None:
        self._client.register_plugin(plugin, name=name)
        self._plugins.append(name)


@contextmanager
def dask_cluster(
    address: str,
    inputs: SweepInputs,
    folder: Path,
    inform: Callable[[str], None],
    warn: Callable[[str], None],
) -> Iterator[Backend]:
    # Named for the folder, so that a resumed sweep replaces what a killed one left behind.
    owner = hashlib.sha256(socket.gethostname().encode() + bytes(folder.resolve()))
    with _connect(address) as client:
        cluster = _Cluster(client, f"p2psim-{owner.hexdigest()[:16]}", inputs, warn)
        try:
            cluster.start(inputs)
            if not client.nthreads():
                inform(f"Waiting for workers to join {address}")
            cluster.watch()
            yield cluster
        finally:
            cluster.close()


def _connect(address: str) -> Any:
    try:
        return distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {address}: {error}") from None
