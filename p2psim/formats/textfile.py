"""Users' text files: UTF-8, perhaps compressed, and of bounded size."""

import bz2
import gzip
import hashlib
import io
import lzma
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any, BinaryIO, TextIO

from p2psim.core.errors import InputError

MAX_FILE_BYTES = 4 * 2**30  # after decompression
MAX_LINE_BYTES = 32 * 2**20
MAX_EXPANSION = 500  # of a compressed file, unless its text is short anyway

_BYTES_AT_ONCE = 2**18
_PROBED_BYTES = 2**18

OPENERS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_NOT_TEXT = {
    **dict.fromkeys([".xlsx", ".xls", ".ods", ".numbers"], "Save its sheet as 'CSV UTF-8'"),
    **dict.fromkeys([".zip", ".tar", ".tgz", ".7z", ".zst"], "Unpack it first"),
}
_NOT_UTF8 = "is not UTF-8 text. Save it as UTF-8 (in a spreadsheet, as 'CSV UTF-8')"


def plain_suffix(path: Path) -> str:
    """The file's ending in lower case, without that of its compression: '.csv' for x.CSV.gz."""
    return (path.with_suffix("") if path.suffix.lower() in OPENERS else path).suffix.lower()


def checksum(path: Path) -> str:
    """The SHA-256 of the file as it is stored."""
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def shown(text: str) -> str:
    """A user's text as a message quotes it: short, and with control characters spelt out."""
    return repr(text if len(text) <= 60 else text[:57] + "...")


@contextmanager
def open_text(path: Path) -> Iterator[TextIO]:
    """The file's text, with every kind of line ending read as a newline."""
    if not path.is_file():
        problem = "is not a regular file" if path.exists() else "does not exist"
        raise InputError(f"{path} {problem}")
    if advice := _NOT_TEXT.get(plain_suffix(path)):
        raise InputError(f"{path} is not a text file. {advice}")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise _too_large(path)
    try:
        if path.suffix.lower() in OPENERS:
            _probe(path)
        with _open_bounded(path) as source:
            yield io.TextIOWrapper(io.BufferedReader(source, _BYTES_AT_ONCE), encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise InputError(f"{path} {_NOT_UTF8}") from None
    except EOFError:
        raise InputError(f"{path} is cut off: its compressed data ends early") from None
    except (OSError, zlib.error, lzma.LZMAError) as error:
        reason = getattr(error, "strerror", None) or error
        raise InputError(f"{path} cannot be read: {reason}") from None


@contextmanager
def _open_bounded(path: Path) -> Iterator[_LimitedReader]:
    unpacking = OPENERS.get(path.suffix.lower(), nullcontext)
    with path.open("rb") as stored, unpacking(stored) as source:
        yield _LimitedReader(path, stored, source)


def _probe(path: Path) -> None:
    """Unpack the file's beginning, which shows a bomb far sooner than parsing it would."""
    with _open_bounded(path) as source:
        while source.read(_BYTES_AT_ONCE) and source.stored.tell() < _PROBED_BYTES:
            pass


def _too_large(path: Path) -> InputError:
    return InputError(f"{path} is past the limit of {MAX_FILE_BYTES / 2**30:g} GiB of text")


class _LimitedReader(io.RawIOBase):
    """Passes bytes on until they break a limit, so that no reader holds more than it should."""

    def __init__(self, path: Path, stored: BinaryIO, source: BinaryIO) -> None:
        self._path, self.stored, self._source = path, stored, source
        self._total = self._line = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        data = self._source.read(len(buffer))
        self._total += len(data)
        last_break = max(data.rfind(b"\n"), data.rfind(b"\r"))
        self._line = self._line + len(data) if last_break < 0 else len(data) - last_break
        if self._total > MAX_FILE_BYTES:
            raise _too_large(self._path)
        if self._line > MAX_LINE_BYTES:
            limit = MAX_LINE_BYTES // 2**20
            raise InputError(f"{self._path} has a line past the limit of {limit} MiB")
        if self._total > max(MAX_EXPANSION * self.stored.tell(), 2 * MAX_LINE_BYTES):
            raise InputError(
                f"{self._path} unpacks past the limit of {MAX_EXPANSION} times its size. "
                "If it really holds so much data, unpack it first"
            )
        if b"\0" in data:  # pandas would silently end the cell there
            raise InputError(f"{self._path} {_NOT_UTF8}")
        buffer[: len(data)] = data
        return len(data)
