"""Compiling the methods that plain mode runs as they are."""

from functools import wraps
from types import FunctionType
from typing import Any

from numba.extending import overload_attribute, overload_method

from p2psim.simulation.handlers.compiler.linked import INLINE


def compile_methods(kind: type, cls: type) -> None:
    """Give a Numba type the methods and properties of a class, less those that it leaves open."""
    for name, member in vars(cls).items():
        function = member.fget if isinstance(member, property) else member
        if isinstance(function, FunctionType) and not _is_left_open(function):
            register = overload_attribute if isinstance(member, property) else overload_method
            register(kind, name, jit_options=INLINE, prefer_literal=name in _NAMED)(
                _always(function)
            )


_NAMED = ("record", "count", "_log")  # their first argument must be known when compiling


def _is_left_open(function: FunctionType) -> bool:
    return "NotImplementedError" in function.__code__.co_names


def _always(function: FunctionType) -> Any:
    @wraps(function)
    def choose(*_types: Any, **_named: Any) -> Any:
        return function

    return choose
