"""From Numba's report on code that it cannot compile to the user's line and one sentence."""

import builtins
import dis
import random
import re
import traceback
from collections.abc import Callable
from types import FunctionType

import numpy as np

from p2psim.core.errors import suggestion
from p2psim.core.usercode import UserCodeError
from p2psim.simulation.engine.linking import NotCompilable
from p2psim.simulation.handlers import rules
from p2psim.simulation.handlers.compiler.numpy_subset import is_left_out, is_narrow
from p2psim.simulation.handlers.declarations import annotations_of
from p2psim.simulation.handlers.lists import BoundedList
from p2psim.simulation.handlers.peer import Peer
from p2psim.simulation.handlers.randomness import Random
from p2psim.simulation.handlers.reachable import Reachable, References, code_objects
from p2psim.simulation.handlers.tracebacks import format_frames

_PLACE = re.compile(r'File "([^"]+)", line (\d+)|\bat (\S.*?) \((\d+)\)')
_CLASSES = {"Peer": Peer, "Random": Random, "list": BoundedList}
_LIMITS = "Handlers can use numbers, tuples, lists and arrays, math, and part of NumPy"


_UNSUPPORTED = {
    "IMPORT_NAME": "import at the top of the file, and not inside a function",
    "STORE_GLOBAL": "a global variable cannot be changed. Keep what changes in the state",
    "YIELD_VALUE": "generators cannot be compiled. Use a loop, or a comprehension in brackets",
    "UNPACK_EX": "a starred name cannot be compiled. Use a slice",
    **dict.fromkeys(
        ("FORMAT_VALUE", "FORMAT_SIMPLE", "FORMAT_WITH_SPEC"),
        "f-strings cannot be compiled. Give print its values one by one",
    ),
    "PUSH_EXC_INFO": "try and with cannot be compiled. Test for the case instead",
}


def refuse_unsupported(function: FunctionType, references: References, title: str) -> None:
    """What Numba would refuse without naming the line, or would give another meaning."""
    # It would replace Python's and NumPy's global streams by one of its own, which no seed repeats.
    unseeded = {path[-1]: ".".join(path) for path, value in references.items() if _is_stream(value)}
    defined = function.__globals__.keys() | vars(builtins).keys()
    constants = {path[-1]: value for path, value in references.items()}
    for code in code_objects(function.__code__):
        line = code.co_firstlineno
        for step in dis.get_instructions(code):
            line = (step.positions and step.positions.lineno) or line
            words = _UNSUPPORTED.get(step.opname)
            if step.opname == "LOAD_GLOBAL" and step.argval not in defined:
                words = f"'{step.argval}' is not defined"
            elif step.opcode in dis.hasname and step.argval in unseeded:
                words = f"{unseeded[step.argval]} would differ from run to run. Use peer.random"
            elif step.opcode in dis.hasname and is_left_out(constants.get(step.argval)):
                words = f"NumPy's {step.argval} is not among those that handlers can use"
            elif step.opcode in dis.hasname and is_narrow(constants.get(step.argval)):
                words = f"{step.argval} has narrow or unsigned integers. Use int, as in astype(int)"
            elif step.argval == "breakpoint":
                words = "a debugger needs `compiled: false` beside the protocol's `code`"
            elif _is_too_large(step.argval if step.opname == "LOAD_CONST" else None) or (
                step.opcode in dis.hasname and _is_too_large(constants.get(step.argval))
            ):
                words = "a whole number must be below 2**63. Use 62 or 63 bits, or hash((a, b))"
            if words:
                raise _error(title, (code.co_filename, line, function.__name__), words)


def _is_too_large(value: object) -> bool:
    if isinstance(value, tuple):
        return any(map(_is_too_large, value))
    return isinstance(value, int) and not -(2**63) <= value < 2**63


def _is_stream(value: object) -> bool:
    is_draw = isinstance(getattr(value, "__self__", None), random.Random | np.random.RandomState)
    return is_draw or value is random or value is np.random


def _error(title: str, frame: tuple[str, int, str], words: str) -> UserCodeError:
    return UserCodeError(f"{title} cannot be compiled:\n{format_frames([frame])}{words}")


def compile_error(
    title: str, error: Exception, handler: FunctionType, reachable: Reachable
) -> UserCodeError:
    report = re.sub(r"\x1b\[[\d;]*m", "", str(error))
    frame = _innermost_frame(report + _places_in_hand(error), reachable) or (
        handler.__code__.co_filename,
        handler.__code__.co_firstlineno,
        handler.__name__,
    )
    words = NotCompilable.words_in(report) or _sentence(report, reachable)
    return _error(title, frame, words)


def _places_in_hand(error: Exception) -> str:
    """The lines that Numba was working on, the deepest first, for errors that do not name them."""
    workers = [frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__)]
    places = [vars(each).get("loc") for each in reversed(workers) if hasattr(each, "__dict__")]
    return "".join(
        f'\nFile "{at.filename}", line {at.line}' for at in places if hasattr(at, "line")
    )


def _innermost_frame(report: str, reachable: Reachable) -> tuple[str, int, str] | None:
    """A report begins with the deepest call."""
    for match in _PLACE.finditer(report):
        file, line = match[1] or match[3], int(match[2] or match[4])
        for function in reachable.references:
            code = function.__code__
            lines = {number for each in code_objects(code) for *_, number in each.co_lines()}
            if code.co_filename.endswith(file.lstrip("./")) and line in lines:
                return code.co_filename, line, function.__name__
    return None


def _sentence(report: str, reachable: Reachable) -> str:
    def unknown_global(name: str) -> str:
        if name not in {path[0] for read in reachable.references.values() for path in read}:
            return f"'{name}' is not a name that handlers can use. {_LIMITS}"
        return (
            f"'{name}' cannot be used in a handler. Outside values are constants, and must be "
            "numbers, tuples, arrays or plain functions"
        )

    translations: dict[str, Callable[..., str]] = {
        r"Untyped global name '(\w+)'": unknown_global,
        r"Cannot resolve setattr: \(Peer": lambda: rules.PEER_ATTRIBUTE,
        r"Cannot resolve setattr: .*\)\.(\w+) =": lambda name: (
            f"'{name}' cannot be changed here. Make a new one"
        ),
        r"Unknown attribute '(\w+)' of type (.*)": _unknown_attribute,
        r"Cannot unify (.*) and (.*) for '([^'.]+)": lambda one, other, name: (
            f"{'a value' if '$' in name else repr(name)} is sometimes {_kind(one)} and sometimes "
            f"{_kind(other)}. Keep it to one, or write a line for each"
        ),
        r">>> setitem\(readonly": lambda: "an array from outside a function is a constant",
        r"(?s)list\(undefined\)|Cannot infer the type of variable '\$": lambda: (
            "it is not clear what an empty list holds. Give it an item, or append to it here"
        ),
        r"cast .*float64.* to .*int64|cannot safely cast": lambda: rules.NOT_WHOLE,
        # All that Numba says of floats added in place to an array of whole numbers.
        r"'NoneType' object has no attribute 'args'": lambda: rules.NOT_WHOLE,
        r"Can't unify return type": lambda: "the function must always return the same kind",
        r"Cannot infer the type of variable '(\w+)": lambda name: (
            f"it is not clear what '{name}' holds. Give it an item"
        ),
        r"(missing \w+ required|too many positional|got an unexpected keyword)(.*)": (
            lambda start, rest: (
                f"the call has the wrong arguments: {start}{rest.rstrip(chr(34) + '.')}"
            )
        ),
        r"(?s).*>>> (\w+)\(([^\n]*)\)": lambda name, kinds: (
            f"{name} cannot be used with {_kind(kinds) or 'no arguments'}. {_LIMITS}"
        ),
    }
    for pattern, translate in translations.items():
        if match := re.search(pattern, report):
            return translate(*match.groups())
    return f"this is more of Python than can be compiled. {_LIMITS}"


def _unknown_attribute(name: str, kind: str) -> str:
    owner = _kind(kind)
    if cls := _CLASSES.get(owner) if "#" in kind else None:
        known = [each for each in (*annotations_of(cls), *vars(cls)) if not each.startswith("_")]
        return f"a {owner} has no '{name}'. {suggestion(name, known)}"
    return f"'{name}' of {owner} cannot be used in a handler. {_LIMITS}"


def _kind(text: str) -> str:
    """Numba's names of types, as Python's."""
    for pattern, plain in (
        (r"#[0-9a-f]{12}|<iv=[^>]*>|reflected ", ""),
        (r"Module\(<module '([\w.]+)'.*", r"\1"),
        (r"\w*Literal\[(\w+)\]\([^)]*\)", r"\1"),
        (r"readonly array\([^)]*\)", "a constant array"),
        (r"array\([^)]*\)", "array"),
        (r"\bunicode_type\b", "str"),
        (r"\b(int|float)64\b", r"\1"),
        (r"\bnone\b", "None"),
    ):
        text = re.sub(pattern, plain, text)
    return text
