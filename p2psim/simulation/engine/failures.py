"""Errors in compiled code that still name the numbers, and the user's line.

Compiled code can raise only constant messages, and has no traceback. So on its way out it writes
the rest into one small array, which Python then reads. Nothing is written while all goes well.
"""

from functools import cache
from typing import Any, NoReturn

import llvmlite.binding
import numpy as np
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable

from p2psim.core.arrays import Ints
from p2psim.core.errors import InputError
from p2psim.core.kernel_loading import LINKERS
from p2psim.simulation.engine.addresses import address_of

_SYMBOL = "p2psim.failure"
_INNERMOST_LINE, _OUTERMOST_LINE, _FIRST_VALUE = range(3)
_VALUES = 2


class HandlerError(InputError):
    """A handler broke a rule. Each `{}` in the message stands for a number."""

    def __init__(self, message: str, values: tuple[float, ...] | None = None) -> None:
        if values is None:  # raised by compiled code
            values = tuple(failure_record()[_FIRST_VALUE:].view(np.float64).tolist())
        super().__init__(message.format(*(f"{value:.15g}" for value in values)), ())

    def __str__(self) -> str:
        return str(self.args[0])


def fail(message: str, *values: float) -> NoReturn:
    """Raise a HandlerError, from Python or from compiled code."""
    raise HandlerError(message, values)


@cache
def failure_record() -> Ints:
    record = np.zeros(_FIRST_VALUE + _VALUES, np.int64)
    llvmlite.binding.add_symbol(_SYMBOL, address_of(record))
    return record


LINKERS[_SYMBOL] = failure_record


def take_failed_lines() -> list[int]:
    """What `emit_line` noted for the last error: in the handler, and then in a helper."""
    record = failure_record()
    lines = record[[_OUTERMOST_LINE, _INNERMOST_LINE]].tolist()
    record[:_FIRST_VALUE] = 0
    return [line for line in dict.fromkeys(lines) if line]


def emit_line(builder: Any, line: int) -> None:
    """Note that an error is passing through the line with this code."""
    innermost, code = _slot(builder, _INNERMOST_LINE), cgutils.intp_t(line)
    noted = builder.load(innermost)
    builder.store(builder.select(cgutils.is_null(builder, noted), code, noted), innermost)
    builder.store(code, _slot(builder, _OUTERMOST_LINE))


def emit_check(context: Any, builder: Any, is_wrong: Any, message: str, *values: Any) -> None:
    """Fail if `is_wrong`. The values are LLVM's, of 64-bit integers or floats."""
    double = context.get_value_type(types.float64)
    with cgutils.if_unlikely(builder, is_wrong):
        for index, value in enumerate(values):
            number = value if value.type == double else builder.sitofp(value, double)
            slot = _slot(builder, _FIRST_VALUE + index)
            builder.store(builder.bitcast(number, cgutils.intp_t), slot)
        context.call_conv.return_user_exc(builder, HandlerError, (message,))


def _slot(builder: Any, index: int) -> Any:
    failure_record()
    start = builder.module.globals.get(_SYMBOL)
    if start is None:
        start = cgutils.add_global_variable(builder.module, cgutils.intp_t, _SYMBOL)
    return builder.gep(start, [cgutils.intp_t(index)])


@type_callable(fail)
def _type_fail(_context: Any) -> Any:
    def typer(message: Any, first: Any = None, second: Any = None) -> Any:
        return types.none if isinstance(message, types.StringLiteral) else None

    return typer


@lower_builtin(fail, types.StringLiteral, types.VarArg(types.Any))
def _lower_fail(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    values = [
        context.cast(builder, value, kind, types.float64)
        for value, kind in zip(arguments[1:], signature.args[1:], strict=True)
    ]
    emit_check(context, builder, cgutils.true_bit, signature.args[0].literal_value, *values)
    return context.get_dummy_value()
