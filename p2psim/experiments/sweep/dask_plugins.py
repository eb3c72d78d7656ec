"""The part of a sweep that lives on each Dask worker."""

import os
import secrets
import shutil
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import distributed

from p2psim.core.errors import InputError
from p2psim.experiments.sweep.data_files import FOLDER, content_of
from p2psim.experiments.sweep.fingerprint import SweepInputs, code_version
from p2psim.experiments.sweep.mirror import Mirror
from p2psim.experiments.sweep.pool import RunFailure, RunResult, Task, Workers
from p2psim.traces.public import download_folder


class WorkerPool(distributed.WorkerPlugin):  # type: ignore[misc]
    """A sweep's processes and mirror on each Dask worker, also on one that joins later."""

    def __init__(self, inputs: SweepInputs, topic: str) -> None:
        self.topic = topic
        """Under which the runs' progress reaches the client, as Dask's events."""
        self.sweep_id = f"p2psim-{secrets.token_hex(8)}"
        self.code_version = inputs.code_version
        self.client_cwd = os.getcwd()  # noqa: PTH109
        self.import_folders = list(map(str, inputs.import_folders))
        self.trace_folder = str(download_folder()) if inputs.public_traces else None

    def setup(self, worker: Any) -> None:
        root = str(Path(worker.local_directory, self.sweep_id).resolve())
        self.mirror = Mirror(root, self.client_cwd)
        self.needs_client_cwd = False
        self.code_version_here = code_version()
        self.workers = Workers(
            [root + folder for folder in self.import_folders],
            {"P2PSIM_DATA": root + self.trace_folder} if self.trace_folder else {},
            on_progress=lambda key, share: worker.log_event(
                self.topic, {"key": key, "share": share}
            ),
        )

    def receive(self, files: dict[str, bytes | str | None], are_data: bool) -> None:
        for path, content in files.items():
            copy = Path(self.mirror.root + path)
            if isinstance(content, bytes):
                copy.parent.mkdir(parents=True, exist_ok=True)
                copy.write_bytes(content)
            elif content == FOLDER:
                copy.mkdir(parents=True, exist_ok=True)
            if (
                are_data
                and isinstance(content, bytes)
                and Path(path).is_relative_to(self.client_cwd)
            ):
                # Other programs and compiled libraries find a relative path only from there.
                here = Path(path).relative_to(self.client_cwd)
                self.needs_client_cwd |= content_of(str(here)) != content_of(str(copy))
        self.mirror.uploaded = self.mirror.uploaded | files.keys()

    def run(self, task: Task) -> RunResult:
        if self.code_version_here != self.code_version:
            raise InputError(
                f"a worker has p2psim {self.code_version_here}, and this machine has "
                f"{self.code_version}. Install the same on all"
            )
        mirror = (self.mirror.root, self.client_cwd, list(self.mirror.uploaded))
        cwd = self.mirror.root + self.client_cwd if self.needs_client_cwd else None
        result = self.workers.run(task | {"mirror": mirror, "cwd": cwd})
        if isinstance(result, RunFailure):  # one that passed its time limit could not do this
            return result._replace(message=self.mirror.as_at_client(result.message))
        return result

    def teardown(self, worker: Any) -> None:
        self.workers.close()
        if self.needs_client_cwd:  # what runs wrote by a relative path must outlast the mirror
            root, uploaded = self.mirror.root, self.mirror.uploaded
            for path in Path(root + self.client_cwd).rglob("*"):
                at_client = self.mirror.client_path(str(path))
                if path.is_file() and at_client not in uploaded and path.suffix != ".pyc":
                    kept = Path(at_client).relative_to(self.client_cwd)
                    kept.parent.mkdir(parents=True, exist_ok=True)
                    shutil.move(path, kept)
        shutil.rmtree(self.mirror.root, ignore_errors=True)


class Upload(distributed.WorkerPlugin):  # type: ignore[misc]
    """Files for a pool's mirror. Dask gives a plugin once to each worker, in order."""

    def __init__(self, pool: str, sweep_id: str, paths: Iterable[str], are_data: bool) -> None:
        self.pool, self.sweep_id, self.are_data = pool, sweep_id, are_data
        self.files = {
            path: Path(path).read_bytes() if Path(path).is_file() else content_of(path)
            for path in paths
        }

    def setup(self, worker: Any) -> None:
        pool = worker.plugins.get(self.pool)
        if pool is not None and pool.sweep_id == self.sweep_id:  # else a killed sweep left this
            pool.receive(self.files, self.are_data)
        self.files = {}


def run_task(name: str, task: Task) -> RunResult:
    pool: WorkerPool = distributed.get_worker().plugins[name]
    try:
        return pool.run(task)
    except InterruptedError:  # this worker is retiring, which is no fault of the run
        raise distributed.Reschedule from None
