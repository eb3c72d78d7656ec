"""Lets handlers call the engine's kernels, from Python or from compiled code.

Numba would copy a kernel into every function that calls it, and optimise it there again. A service
is instead linked by name when code that calls it is compiled or loaded. So a protocol compiles in a
few seconds, and a run never compiles a service that it does not use.
"""

import inspect
import numbers
from functools import cache, wraps
from typing import Any, cast

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.compiler import Flags
from numba.core.errors import TypingError
from numba.core.targetconfig import ConfigStack
from numba.extending import lower_builtin, type_callable

from p2psim.core.errors import InputError
from p2psim.core.jit import Function, no_alloc_kernel
from p2psim.core.kernel_loading import LINKERS
from p2psim.simulation.engine.addresses import compiled_address, emit_call

_NUMBA_TYPES = {int: types.int64, float: types.float64, None: types.none}
_ACCEPTED = {
    int: numbers.Integral | np.bool_,
    float: numbers.Real | np.bool_,
    bool: bool | np.bool_,
}
_ACCEPTED_TYPES = {
    bool: (types.Boolean,),
    int: (types.Boolean, types.Integer, types.IntEnumMember),
    float: (types.Boolean, types.Integer, types.Float),
}
_WORDS = {int: "a whole number", float: "a number"}
_MARK = "\N{REFERENCE MARK}"


class NotCompilable(TypingError):  # type: ignore[misc]
    """A mistake that we can put into words. Numba buries them in its own, so they are marked."""

    def __init__(self, words: str) -> None:
        super().__init__(f"{_MARK}{words}{_MARK}")

    @staticmethod
    def words_in(report: str) -> str | None:
        return report.split(_MARK)[1] if _MARK in report else None


def is_value_of(kind: type, value: object) -> bool:
    """Whether a value can serve as an int, a float or a bool with nothing lost."""
    return isinstance(value, _ACCEPTED[kind])


def is_type_of(kind: type, given: Any) -> bool:
    """The same, for one of Numba's types. One that may be None is tested when it is used."""
    return isinstance(
        given.type if isinstance(given, types.Optional) else given, _ACCEPTED_TYPES[kind]
    )


def service[F: Function](function: F) -> F:
    """A kernel whose parameters and result are annotated as `int` or `float`."""
    declared = inspect.signature(function)
    parameters = {name: each.annotation for name, each in declared.parameters.items()}
    signature = _NUMBA_TYPES[declared.return_annotation](
        *map(_NUMBA_TYPES.get, parameters.values())
    )
    kernel, symbol = no_alloc_kernel(function), f"p2psim.{function.__name__}"

    @cache
    def link() -> None:
        with ConfigStack().enter(Flags()):  # or it would inherit the options of its first caller
            llvmlite.binding.add_symbol(symbol, compiled_address(kernel, signature.args))

    LINKERS[symbol] = link

    @wraps(function)
    def call(*arguments: Any) -> Any:
        for (name, kind), value in zip(parameters.items(), arguments, strict=True):
            if not is_value_of(kind, value):
                raise InputError(f"the {name} must be {_WORDS[kind]}, not {value!r}")
        return kernel(*(kind(v) for kind, v in zip(parameters.values(), arguments, strict=True)))

    def typer(*given: Any) -> Any:
        for (name, kind), each in zip(parameters.items(), given, strict=True):
            if not is_type_of(kind, each):
                raise NotCompilable(f"the {name} must be {_WORDS[kind]}")
        return signature

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        link()
        kind = context.call_conv.get_function_type(signature.return_type, signature.args)
        callee = cgutils.get_or_insert_function(builder.module, kind, symbol)
        return emit_call(context, builder, callee, signature, arguments)

    typer.pysig = declared  # type: ignore[attr-defined]
    type_callable(call)(lambda _context: typer)
    lower_builtin(call, *signature.args)(emit)
    return cast(F, call)
