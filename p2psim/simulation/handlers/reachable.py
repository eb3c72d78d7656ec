"""The user's functions that the handlers can reach, and the outside values that each one reads."""

import ast
import dis
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

from p2psim.core.errors import InputError
from p2psim.core.user_modules import is_library

BUILT_IN_PACKAGE = "p2psim.protocols"

type References = dict[tuple[str, ...], Any]
"""Values by the name that a function has for them, such as ("helpers", "LIMIT")."""


class Reachable:
    def __init__(self, handlers: Iterable[FunctionType]) -> None:
        self._handlers = list(handlers)
        self._packages = {each.__module__.partition(".")[0] for each in self._handlers}
        self.references: dict[FunctionType, References] = {}
        """By function, each after those that it calls."""
        for handler in self._handlers:
            self._visit(handler, [])
        self.trees = dict(self._source_trees())
        """The source of each function that has any, unlike a lambda."""

    def is_users(self, value: Any) -> bool:
        """Whether this is a function or module of the protocol's own, and not a library's."""
        file: str | None
        if isinstance(value, FunctionType):
            name, file = value.__module__ or "", value.__code__.co_filename
        elif isinstance(value, ModuleType):
            name, file = value.__name__, vars(value).get("__file__")
            file = file or next(iter(vars(value).get("__path__", ())), None)
        else:
            return False
        if name.partition(".")[0] == "p2psim":
            return name.startswith(BUILT_IN_PACKAGE)
        return name.partition(".")[0] in self._packages or bool(file and not is_library(Path(file)))

    def _source_trees(self) -> Iterator[tuple[FunctionType, ast.FunctionDef]]:
        @cache
        def defined_in(file: str) -> dict[int, ast.FunctionDef]:
            tree = ast.parse(Path(file).read_bytes() if Path(file).is_file() else "")
            found = (node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef))
            return {_first_line(node): node for node in found}

        for function in self.references:
            code = function.__code__
            tree = defined_in(code.co_filename).get(code.co_firstlineno)
            if tree is not None and tree.name == code.co_name:
                yield function, tree

    def _visit(self, function: FunctionType, callers: list[FunctionType]) -> None:
        if function in callers:
            code = function.__code__
            raise InputError(
                f"{code.co_filename}, line {code.co_firstlineno}: {function.__name__} calls "
                "itself, directly or not, which could overflow the stack. Write it as a loop"
            )
        if function not in self.references:
            references = dict(self._read_by(function))
            for value in references.values():
                if isinstance(value, FunctionType) and self.is_users(value):
                    self._visit(value, [*callers, function])
            self.references[function] = references

    def _read_by(self, function: FunctionType) -> Iterator[tuple[tuple[str, ...], Any]]:
        cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
        outside = {"LOAD_DEREF": {name: cell.cell_contents for name, cell in cells}}
        outside["LOAD_GLOBAL"] = function.__globals__
        for code in code_objects(function.__code__):
            path: tuple[str, ...] = ()
            value = None
            for step in dis.get_instructions(code):
                is_member = step.opname in ("LOAD_ATTR", "LOAD_METHOD")
                if is_member and isinstance(value, ModuleType) and hasattr(value, step.argval):
                    path, value = (*path, step.argval), getattr(value, step.argval)
                elif step.opname != "EXTENDED_ARG":
                    if path:
                        yield path, value
                    known = outside.get(step.opname, {})
                    is_known = isinstance(step.argval, str) and step.argval in known
                    path, value = ((step.argval,), known[step.argval]) if is_known else ((), None)


def _first_line(function: ast.FunctionDef) -> int:
    return function.decorator_list[0].lineno if function.decorator_list else function.lineno


def code_objects(code: CodeType) -> Iterator[CodeType]:
    """A function's code, and that of the comprehensions and functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from code_objects(constant)
