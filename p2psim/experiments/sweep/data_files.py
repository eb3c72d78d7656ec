"""The data files of users' code: what a run saw of each, and which it may have read unseen."""

import ast
import functools
import glob
import hashlib
import json
import os
import re
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from p2psim.formats.textfile import checksum

LISTING = "/"
"""Ends a folder's path when it stands for the names in that folder."""
FOLDER = "folder"

_MAX_NAME = 1000


def content_of(path: str) -> str | None:
    """What a reader finds there: a checksum of a file or a listing, `FOLDER`, or None."""
    try:
        status = os.stat(path)  # noqa: PTH116 (a Path would drop the ending of a listing)
        if path.endswith(LISTING):
            return hashlib.sha256(json.dumps(entry_names(path)).encode()).hexdigest()
        if stat.S_ISREG(status.st_mode):
            return _checksum(path, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    except OSError, ValueError:
        return None
    return FOLDER if stat.S_ISDIR(status.st_mode) else None


def entry_names(folder: str) -> list[str]:
    return sorted({entry.name for entry in Path(folder).iterdir()} - {"__pycache__"})


def named_files(names: Iterable[str], folders: Iterable[Path]) -> list[list[str]]:
    """For each name or pattern, its files in these folders, or in a folder that is itself named.

    Compiled libraries open files without Python's knowledge, so a name is all there is to go by.
    """
    names = sorted({name for name in names if _may_be_a_path(name)})
    folders = list(dict.fromkeys(folders))
    folders += [path for name in names for path in _matches(name, folders) if path.is_dir()]
    groups = (
        sorted({str(path) for path in _matches(name, folders) if path.is_file()}) for name in names
    )
    return [group for group in groups if group]


def names_in(node: ast.AST) -> Iterator[str]:
    """The code's strings as glob patterns, in which `*` stands for an f-string's fields."""
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        yield glob.escape(node.value)
    elif isinstance(node, ast.JoinedStr):
        parts = (next(names_in(v)) if isinstance(v, ast.Constant) else "*" for v in node.values)
        if re.search(r"\.\w+$", pattern := "".join(parts)):
            yield pattern
    elif not (isinstance(node, ast.If) and ast.unparse(node.test) == "__name__ == '__main__'"):
        for child in ast.iter_child_nodes(node):
            yield from names_in(child)


def numbered_siblings(path: str) -> list[str]:
    """The file, and those beside it that differ only in their numbers, such as `peer-2.csv`."""
    file = Path(path)
    series = re.compile(r"\d+".join(map(re.escape, re.split(r"\d+", file.name))))
    beside = entry_names(str(file.parent)) if file.parent.is_dir() else []
    return [path, *(str(file.parent / name) for name in beside if series.fullmatch(name))]


@functools.lru_cache(maxsize=100_000)
def _checksum(path: str, *stamp: int) -> str:
    return checksum(Path(path))


def _may_be_a_path(name: str) -> bool:
    return bool(name.strip("/. *")) and len(name) < _MAX_NAME and name.isprintable()


def _matches(pattern: str, folders: list[Path]) -> list[Path]:
    pattern = os.path.expanduser(pattern)  # noqa: PTH111 (Path's raises for an unknown user)
    return [
        Path(os.path.normpath(folder / match))
        for folder in folders
        for match in glob.glob(pattern, root_dir=folder)  # noqa: PTH207 (it may be absolute)
    ]
