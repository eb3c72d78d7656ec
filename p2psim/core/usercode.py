"""Users' own Python code: naming it in a scenario, loading it, and blaming it."""

import inspect
import os
import traceback
from annotationlib import Format
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from pydantic import PlainSerializer, PlainValidator

from p2psim.core.errors import InputError, suggestion
from p2psim.core.user_modules import PACKAGE, is_library, load_module

BUILT_IN_PROTOCOLS = ("kademlia", "gossipsub")


class UserCodeError(InputError):
    """An exception in a user's code. The message shows the user's own lines."""


@dataclass(frozen=True)
class CodeName:
    """A function or class, written `file.py:name` or `package.module:name`.

    Without a name, it stands for the whole module.
    """

    source: Path | str
    name: str
    given: Any = field(default=None, repr=False)
    """The function, class or module itself, if it was handed over from Python."""

    def __str__(self) -> str:
        return f"{self.source}:{self.name}" if self.name else str(self.source)

    @classmethod
    def parse(cls, text: object) -> CodeName:
        if isinstance(text, CodeName):
            return text
        if callable(text):
            name = getattr(text, "__qualname__", type(text).__name__)
            return cls(getattr(text, "__module__", None) or "__main__", name, text)
        source, _, name = (part.strip() for part in str(text).rpartition(":"))
        if not source or not name.isidentifier():
            raise InputError(f"'{text}' must look like file.py:name or package.module:name")
        return cls(Path(source) if source.endswith(".py") else source, name)

    @classmethod
    def parse_name_or_module(cls, text: object) -> CodeName:
        if isinstance(text, ModuleType):
            return cls(text.__name__, "", text)
        if text is None:
            raise InputError(f"is empty. Give a file.py, or {' or '.join(BUILT_IN_PROTOCOLS)}")
        written = str(text).strip()
        if written.endswith(".py"):
            return cls(Path(written), "")
        if written.casefold() in BUILT_IN_PROTOCOLS:
            return cls(written.casefold(), "")
        is_module = all(word.isidentifier() for word in written.split("."))
        return cls(written, "") if is_module else cls.parse(text)

    def load(self) -> Any:
        """Run the module, and return the named object."""
        if self.given is not None:
            return self.given
        module = self._module()
        if not self.name:
            return module
        if not hasattr(module, self.name):
            public = [name for name in vars(module) if not name.startswith("_")]
            raise InputError(f"{self.source} has no '{self.name}'. {suggestion(self.name, public)}")
        return getattr(module, self.name)

    def _module(self) -> ModuleType:
        is_built_in = self.source in BUILT_IN_PROTOCOLS and not self.name
        with blame_user(str(self)):
            try:
                return load_module(
                    f"p2psim.protocols.{self.source}" if is_built_in else self.source
                )
            except ModuleNotFoundError as error:
                if isinstance(self.source, Path) or error.name != self.source:
                    raise
        hint = "" if self.name else f" {suggestion(self.source, BUILT_IN_PROTOCOLS)}"
        raise InputError(
            f"there is no module '{self.source}', and a file's name must end in .py.{hint}"
        )


Code = Annotated[CodeName, PlainValidator(CodeName.parse), PlainSerializer(str, return_type=str)]
CodeOrModule = Annotated[
    CodeName, PlainValidator(CodeName.parse_name_or_module), PlainSerializer(str, return_type=str)
]


def signature_of(function: Any) -> inspect.Signature:
    """Its annotations may name what is imported only for a type checker."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def check_arguments(code: CodeName, target: Any, settings: Mapping[str, Any], *first: Any) -> None:
    """Refuse settings that `target(*first, **settings)` would not take."""
    signature = signature_of(target)
    try:
        signature.bind(*first, **settings)
    except TypeError as error:
        accepted = list(signature.parameters)[len(first) :]
        unknown = [key for key in settings if key not in accepted]
        hint = f" {suggestion(unknown[0], accepted)}" if unknown and accepted else ""
        raise InputError(f"{code}: {error}.{hint}") from None


@contextmanager
def blame_user(label: str) -> Iterator[None]:
    """Turn an exception in user code into an error that shows the user's frames, not ours."""
    try:
        yield
    except UserCodeError, MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise user_error(label, error) from error


def user_error(label: str, error: BaseException) -> UserCodeError:
    """The error to show for an exception that passed through the code called `label`."""
    # Code that is itself an installed module has only library frames to show.
    frames = users_frames(error) or _frames_outside_package(error)[-1:]
    lines = [*traceback.format_list(frames), describe_error(error)]
    if isinstance(error, SystemExit):
        lines.append("\nCode in a run must not exit Python. To stop, return from the function.")
    return UserCodeError(f"{label} failed:\n{''.join(lines).rstrip()}")


def describe_error(error: BaseException) -> str:
    """As Python ends a traceback, but our own messages need no name of a class."""
    if isinstance(error, InputError):
        return str(error)
    return "".join(traceback.format_exception_only(error)).rstrip()


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    """The lines of the user's own files that an exception passed through."""
    frames = _frames_outside_package(error)
    return [frame for frame in frames if not is_library(Path(frame.filename))]


def _frames_outside_package(error: BaseException) -> list[traceback.FrameSummary]:
    ours = (f"{PACKAGE}{os.sep}", "<frozen")
    frames = traceback.extract_tb(error.__traceback__)
    return [frame for frame in frames if not frame.filename.startswith(ours)]
