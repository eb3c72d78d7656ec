"""Finds out, in a worker process, which files a user's code reads during a run."""

import builtins
import contextlib
import functools
import hashlib
import importlib.util
import io
import os
import shlex
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from types import FrameType
from typing import Any, Literal

from p2psim.core.user_modules import PACKAGE, is_library
from p2psim.experiments.sweep.data_files import LISTING, content_of
from p2psim.experiments.sweep.mirror import Mirror
from p2psim.store.runs import FileUse

Access = Literal["read", "probe", "update", "write"]
"""To probe is to look without opening. To update is to read, and perhaps to write."""

_EVENTS = {
    *("open", "os.listdir", "os.scandir", "os.mkdir", "os.remove", "os.rename"),
    *("sqlite3.connect", "subprocess.Popen", "os.system", "p2psim.stat", "p2psim.import"),
}
_EMPTY = hashlib.sha256().hexdigest()
_CLOCK_TICK = 0.01  # seconds by which the times of files may lag
_NOT_DATA = ("/dev/", "/proc/", "/sys/")


class FileTracker:
    """Listens to Python's audit events, for the rest of the process's life.

    A file that the run writes is its output, and is left out even if the run also reads it.
    """

    def __init__(self) -> None:
        self._mirror = Mirror()
        self._installed: set[str] = set()
        self._tracking = self._redirecting = False
        self._began = 0.0
        self._noting: set[int] = set()  # threads in the hook, which must not hear itself
        self._seen: dict[str, FileUse] = {}
        self._updated: dict[str, str] = {}
        self._written: set[str] = set()
        sys.addaudithook(self._on_audit_event)
        self._wrap(os, "stat", event="p2psim.stat")  # `exists` raises no event of its own
        sys.meta_path.append(_MissingModules())

    @contextlib.contextmanager
    def tracking(
        self, mirror: Mirror, installed: list[str], named: list[list[str]]
    ) -> Iterator[dict[str, FileUse]]:
        """Gives a dict that holds, once the block has ended, the files used by the client's path.

        `installed` are the user's code files that look like a library's. `named` are the files
        of each name in the code, which count unless the run is seen to use one of them.
        """
        self._mirror, self._installed = mirror, set(installed)
        self._seen, self._updated, self._written = {}, {}, set()
        if mirror.root and not self._redirecting:
            self._redirect()
        before = {
            path: FileUse(content_of(mirror.local_path(path)), opened=False)
            for group in named
            for path in group
        }
        used: dict[str, FileUse] = {}
        self._began, self._tracking = time.time(), True
        try:
            yield used
        finally:
            self._tracking = False
            seen = self._seen.keys() | self._written
            unseen = {path: before[path] for g in named if seen.isdisjoint(g) for path in g}
            used |= self._inputs(unseen | self._seen)

    def _inputs(self, files: dict[str, FileUse]) -> dict[str, FileUse]:
        outputs = self._written | {
            path
            for path, local in self._updated.items()
            # Merely connecting to a database that is missing leaves an empty file.
            if content_of(local) not in (self._seen[path].content, _EMPTY)
        }
        return {
            path: use
            for path, use in sorted(files.items())
            if outputs.isdisjoint(map(str, (Path(path), *Path(path).parents)))
        }

    @property
    def _listening(self) -> bool:
        return self._tracking and threading.get_ident() not in self._noting

    def _on_audit_event(self, event: str, arguments: tuple[Any, ...]) -> None:
        if event not in _EVENTS or not self._listening:
            return
        self._noting.add(threading.get_ident())
        try:
            if self._caused_by_user(sys._getframe(1), event):
                for path, access in _accesses(event, arguments):
                    self._note(path, access)
        finally:
            self._noting.discard(threading.get_ident())

    def _caused_by_user(self, frame: FrameType | None, event: str) -> bool:
        """Whether the user's code did this, other than by calling us or importing a library."""
        while frame is not None:
            file = frame.f_code.co_filename
            if file.startswith("<frozen importlib") and event not in ("open", "p2psim.import"):
                return False
            if file != __file__ and not file.startswith("<"):
                if file in self._installed or not _is_library(file):
                    return True
                if frame.f_code.co_name == "<module>" or file.startswith(f"{PACKAGE}{os.sep}"):
                    return False
            frame = frame.f_back
        return False

    def _note(self, written: str, access: Access) -> None:
        ending = LISTING if written.endswith(LISTING) else ""
        path = self._mirror.client_path(written)
        if access == "write":
            self._written.add(path)
            return
        if path.startswith(_NOT_DATA) or "__pycache__" in path or _is_library(path):
            return
        path, local = path + ending, os.path.abspath(written) + ending  # noqa: PTH100
        first = self._seen.get(path) or FileUse(content_of(local), opened=False)
        opened = first.opened or (access == "read" and not self._is_new(local))
        self._seen[path] = first._replace(opened=opened)
        if access == "update":
            self._updated[path] = local

    def _is_new(self, path: str) -> bool:
        """Whether it changed during the run, so that compiled code may have just written it."""
        try:
            return Path(path).stat().st_mtime > self._began - _CLOCK_TICK
        except OSError, ValueError:
            return False

    def _redirect(self) -> None:
        """Lead reads of the client's paths into the mirror, for code that spells them out."""
        self._redirecting = True
        for module in (builtins, io):
            self._wrap(module, "open", lambda mode="r", *_, **__: not set(mode) & set("wax"))
        self._wrap(os, "open", lambda flags, *_, **__: _access(flags) != "write")
        self._wrap(os, "listdir")
        self._wrap(os, "scandir")
        with contextlib.suppress(ImportError):  # Python may be built without it
            self._wrap(importlib.import_module("sqlite3"), "connect")

    def _wrap(
        self,
        module: Any,
        name: str,
        reads: Callable[..., bool] = lambda *_, **__: True,
        event: str | None = None,
    ) -> None:
        original = getattr(module, name)

        @functools.wraps(original)
        def call(*arguments: Any, **options: Any) -> Any:
            if self._listening and arguments and options.get("dir_fd") is None:
                path, *others = arguments
                if (text := _text(path)) and reads(*others, **options):
                    if (local := self._mirror.local_path(text)) != text:
                        arguments = (local, *others)
                    if event:
                        sys.audit(event, local)
            return original(*arguments, **options)

        setattr(module, name, call)


class _MissingModules:
    """Python's last finder, which is asked only for modules that are nowhere: they may yet come."""

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> None:
        last = name.rpartition(".")[2]
        for folder in sys.path if path is None else path:
            for file in (f"{last}.py", f"{last}/__init__.py"):
                sys.audit("p2psim.import", Path(folder, file))


def _accesses(event: str, arguments: tuple[Any, ...]) -> Iterator[tuple[str, Access]]:
    """The paths that an audit event is about. Python's table of events gives the arguments."""
    if event in ("subprocess.Popen", "os.system"):
        words = arguments[1] if event == "subprocess.Popen" else arguments
        for word in filter(None, map(_text, words)):
            with contextlib.suppress(ValueError):  # it is no shell's command
                yield from ((part, "update") for part in {word, *shlex.split(word)})
        return
    path = "." if arguments[0] is None else _text(arguments[0])
    if not path:
        return
    if event == "open":
        yield _source_of(path), _access(arguments[2])
    elif event in ("os.listdir", "os.scandir"):
        yield path + LISTING, "probe"
    elif event in ("p2psim.stat", "p2psim.import"):
        yield path.rstrip(LISTING) or ".", "probe"
    elif event == "sqlite3.connect":
        yield path.removeprefix("file:").partition("?")[0], "update"
    elif event == "os.rename":
        yield from ((each, "write") for each in filter(None, map(_text, arguments[:2])))
    elif arguments[-1] not in (-1, None):  # relative to an open folder, as in `shutil.rmtree`
        return
    elif event == "os.remove" or not os.path.lexists(path):
        yield path, "write"


def _access(flags: int) -> Access:
    if flags & (os.O_WRONLY | os.O_TRUNC | os.O_EXCL):
        return "write"
    return "update" if flags & os.O_RDWR else "read"


def _source_of(path: str) -> str:
    """Python may import a module from its bytecode, without opening the source."""
    with contextlib.suppress(ValueError):
        return importlib.util.source_from_cache(path) if path.endswith(".pyc") else path
    return path


@functools.lru_cache(maxsize=10_000)
def _is_library(file: str) -> bool:
    return is_library(Path(file))


def _text(path: Any) -> str | None:
    """None for a file descriptor."""
    return os.fsdecode(path) if isinstance(path, str | bytes | os.PathLike) else None
