"""A sweep's folder: a file for each finished run, and beside them the latest tables."""

import hashlib
import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from p2psim.core.errors import InputError
from p2psim.store.folder import write_text
from p2psim.store.output_paths import (
    RESULTS,
    SUMMARY,
    check_writable,
    file_name,
    is_vacant,
    numbered,
)

_RUNS = "runs"
_LOCK = "sweep.lock"
_MARK = "p2psim-sweep"
# The summary first, so that a folder never looks finished without the rest.
_OUTPUTS = (
    SUMMARY,
    "runs.csv",
    "summary.csv",
    "failures.csv",
    "scenario.yaml",
    "report.html",
    "figures",
)


class FileUse(NamedTuple):
    """What a run found at a path that the user's code used."""

    content: str | None
    """A checksum, or None if nothing was there."""
    opened: bool
    """Whether it is certainly an input. Else it was only named, listed or looked for."""


class RunRecord(NamedTuple):
    """What a sweep keeps of a run."""

    metrics: dict[str, float]
    notes: list[str]
    synthetic: bool
    seconds: float
    data_files: dict[str, FileUse]
    versions: dict[str, str]
    """Those of the worker that did the run."""
    units: dict[str, str]
    tables: str
    """Its curves, distributions and logs, packed."""
    rows: dict[str, int]
    """The length of each of those tables."""


def file_uses(saved: dict[str, Any]) -> dict[str, FileUse]:
    return {path: FileUse(*use) for path, use in saved.items()}


class SweepFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def get(self, key: str) -> RunRecord | None:
        """The finished run. One that a power cut left unreadable counts as missing."""
        try:
            record = RunRecord(**json.loads(self._file(key).read_bytes()))
            return record._replace(data_files=file_uses(record.data_files))
        except FileNotFoundError, ValueError, TypeError:
            return None

    def put(self, key: str, record: RunRecord) -> None:
        write_text(self._file(key), json.dumps(record._asdict()))

    def archive_other_tables(self, keys: list[str]) -> Path | None:
        """Prepare for the tables of the runs called `keys`.

        Tables that hold other runs too are moved to `earlier/<n>`, which is returned.
        """
        keys = [key + self._data_digest(key) for key in keys]
        listing = self.path / _RUNS / "tabled.txt"
        tabled = set(listing.read_text().split()) if listing.exists() else set()
        earlier = None
        if tabled.difference(keys):
            places = (self.path / "earlier" / str(number) for number in count(1))
            earlier = next(place for place in places if not place.exists())
            earlier.mkdir(parents=True)
            for name in (*_OUTPUTS, *self._table_files()):
                if (self.path / name).exists():
                    (self.path / name).rename(earlier / name)
        for name in (SUMMARY, "failures.csv", "report.html"):
            (self.path / name).unlink(missing_ok=True)
        write_text(listing, "\n".join(keys))
        return earlier

    def _table_files(self) -> list[str]:
        """Those that the last sweep saved, as against any that the user put beside them."""
        try:
            tables = json.loads((self.path / SUMMARY).read_bytes())["tables"]
        except FileNotFoundError, ValueError, KeyError, TypeError:
            return []
        return [Path(f"{name}.csv").name for name in tables]

    def _data_digest(self, key: str) -> str:
        """Tells a run from the one that it replaced when a data file changed."""
        record = self.get(key)
        if record is None or not record.data_files:
            return ""
        return "+" + hashlib.sha256(json.dumps(record.data_files).encode()).hexdigest()[:16]

    def _file(self, key: str) -> Path:
        return self.path / _RUNS / f"{key}.json"


@contextmanager
def open_sweep(out: Path | None, name: str, inform: Callable[[str], None]) -> Iterator[SweepFolder]:
    """Take `out`, or `results/<name>`, for one sweep at a time. Another's runs may be in it."""
    path = out or next(filter(_takes_a_sweep, numbered(RESULTS / file_name(name))))
    check_writable(path)
    if not _takes_a_sweep(path):
        raise InputError(f"{path} is neither empty nor a sweep's folder. Name another")
    (path / _RUNS).mkdir(parents=True, exist_ok=True)
    (path / _RUNS / _MARK).touch()
    lock = FileLock(path / _RUNS / _LOCK)
    try:
        lock.acquire(timeout=0)
    except Timeout:
        inform(f"Waiting for another sweep to finish with {path}")
        lock.acquire()
    try:
        yield SweepFolder(path)
    finally:
        lock.release()


def _takes_a_sweep(path: Path) -> bool:
    if is_vacant(path) or (path / _RUNS / _MARK).exists():
        return True
    # Another sweep may be just starting, or have been killed just then.
    return path.is_dir() and [*path.iterdir()] == [path / _RUNS] and is_vacant(path / _RUNS)
