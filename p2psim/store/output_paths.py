"""Where results go. Nothing here replaces a user's file, or shows one that is half written."""

import os
import re
import secrets
import shutil
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from p2psim.core.atomic import PARTIAL
from p2psim.core.errors import InputError

RESULTS = Path("results")
SUMMARY = "summary.json"
"""Written last: a folder holds finished results exactly when it has this file."""

_MAX_NAME_BYTES = 150


@dataclass
class NewFolder:
    """Write into `scratch`. Once the block has ended, `path` is where the files went."""

    scratch: Path
    path: Path


def file_name(text: str) -> str:
    """A name for a file or folder that cannot lead elsewhere, hide, or pass for an option."""
    # `\w` lacks combining marks, such as the vowels of Devanagari.
    marks = "".join(each for each in set(text) if unicodedata.category(each) in ("Mn", "Mc"))
    plain = re.sub(rf"[^\w{marks}.+-]+", "-", text)
    plain = plain.encode()[:_MAX_NAME_BYTES].decode(errors="ignore")
    return plain.strip(".-") or "unnamed"


def numbered(path: Path) -> Iterator[Path]:
    """`path`, then `path-2`, `path-3` and so on."""
    yield path
    named = path if path.name not in ("", "..") else path.resolve()
    for number in count(2):
        yield named.with_name(f"{named.name}-{number}")


def is_vacant(path: Path) -> bool:
    """Whether nothing is there, or only a folder with nothing finished in it."""
    if path.is_dir():
        return all(entry.name.startswith(PARTIAL) for entry in path.iterdir())
    return not os.path.lexists(path)


def check_writable(path: Path) -> None:
    nearest = next(place for place in (path, *path.parents) if os.path.lexists(place))
    if not nearest.is_dir():
        raise InputError(f"cannot write to {path}: {nearest} is not a folder")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"cannot write to {path}: no permission to write in {nearest}")


def check_place(out: Path | None) -> None:
    """Refuse, before any work is done, a place that could not take new results."""
    check_writable(out or RESULTS)
    if out is not None and not is_vacant(out):
        raise InputError(f"{out} is not empty, and results are never overwritten. Name another")


@contextmanager
def new_folder(out: Path | None, name: str) -> Iterator[NewFolder]:
    """A scratch folder that becomes `out`, or `results/<name>`, if the block succeeds.

    If that place is taken by then, the next free one of `-2`, `-3` and so on is used.
    """
    wanted = out or RESULTS / file_name(name)
    # A folder that the user made may be a mount point or the working folder, so it must stay.
    inside = out is not None and out.is_dir()
    new = NewFolder(_partial(wanted if inside else wanted.parent), wanted)
    new.scratch.mkdir(parents=True)
    try:
        yield new
        if not (inside and _move_up(new.scratch)):
            new.path = next(path for path in numbered(wanted) if _rename(new.scratch, path))
    finally:
        shutil.rmtree(new.scratch, ignore_errors=True)


def _partial(folder: Path) -> Path:
    return folder / f"{PARTIAL}{secrets.token_hex(6)}"


def _rename(scratch: Path, path: Path) -> bool:
    if os.path.lexists(path):
        return False
    try:
        scratch.rename(path)
    except OSError:
        if os.path.lexists(path):  # another process got there first
            return False
        raise
    return True


def _move_up(scratch: Path) -> bool:
    """Empty `scratch` into its parent, unless another process has taken that."""
    folder = scratch.parent
    claimed = folder / ".moving"  # only one process can rename its scratch folder to this
    if not (is_vacant(folder) and _rename(scratch, claimed)):
        return False
    if any(e != claimed and not e.name.startswith(PARTIAL) for e in folder.iterdir()):
        claimed.rename(scratch)
        return False
    for entry in sorted(claimed.iterdir(), key=lambda entry: entry.name == SUMMARY):
        entry.rename(folder / entry.name)
    claimed.rmdir()
    return True
