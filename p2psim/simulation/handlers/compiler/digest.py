"""The key of compiled handlers: all that goes into their code, and nothing else.

It is made from the loaded functions and the values that they read, and not from files. So it sees
a change in any import, and in a constant that was computed or read from a data file.
"""

import ast
import enum
import hashlib
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from p2psim.simulation.handlers.declarations import Event, annotations_of
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.shapes import describe


def handlers_digest(definition: Definition) -> str:
    functions = list(definition.reachable.references)

    def spell(value: Any) -> Any:
        match value:
            case FunctionType() if value in functions:
                return functions.index(value)
            case CodeType():
                place = Path(value.co_filename).name, value.co_name, value.co_firstlineno
                names = value.co_names, value.co_varnames, value.co_freevars, value.co_argcount
                steps = value.co_code, value.co_exceptiontable, list(value.co_lines())
                return place, names, steps, spell(value.co_consts)
            case ModuleType():
                return "module" if definition.reachable.is_users(value) else value.__name__
            case type() if issubclass(value, Event):
                return spell(value._draft)
            case type() if issubclass(value, enum.Enum):
                return value.__name__, [(each.name, spell(each.value)) for each in value]
            case type():
                hints = repr(annotations_of(value)) if issubclass(value, tuple) else ""
                defaults = [spell(each) for each in getattr(value, "_field_defaults", {}).values()]
                return value.__qualname__, getattr(value, "_fields", ()), defaults, hints
            case tuple():
                return spell(type(value)), [spell(each) for each in value]
            case frozenset():
                return sorted(map(repr, value))
            case np.ndarray():
                return value.dtype.descr, value.shape, hashlib.sha256(value.tobytes()).digest()
            case enum.Enum():
                return spell(type(value)), value.name
        return getattr(value, "__qualname__", None) or repr(value)

    parts = [
        [describe(definition.settings), describe(definition.state), definition.first_message],
        [(spell(handler), describe(struct)) for handler, _, struct in definition.kinds],
        [list(definition.metrics), definition.tables],
        [ast.dump(tree) for tree in definition.reachable.trees.values()],
        [
            (
                spell(each.__code__),
                spell(each.__defaults__),
                spell(tuple((each.__kwdefaults__ or {}).items())),
                spell(tuple(read.items())),
            )
            for each, read in definition.reachable.references.items()
        ],
    ]
    return hashlib.sha256(repr(parts).encode()).hexdigest()
