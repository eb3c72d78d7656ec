"""How a protocol's classes lie in memory.

A shape is all that compiled code depends on. Sizes that come from settings are left out of it, and
looked up in the protocol's `layout`, a table of numbers. So sweeping a setting compiles nothing.
"""

import math
import typing
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from itertools import count
from typing import Annotated, Any, Literal, NamedTuple

from p2psim.core.errors import InputError
from p2psim.simulation.handlers.declarations import (
    Array,
    Bits,
    Capacity,
    Dimensions,
    Length,
    annotations_of,
    unaliased,
)

WORD = 8  # bytes of a list's length, and of each item of an array


@dataclass(frozen=True)
class Number:
    """Whatever its width, it is read as a 64-bit `int` or `float`, or a `bool`."""

    kind: type
    bytes: int

    @property
    def limit(self) -> int:
        """A whole number fits if -limit <= number < limit."""
        return 1 << 8 * self.bytes - 1


@dataclass(frozen=True)
class Choice:
    """A setting that is one of a few words, held as the word's index."""

    words: tuple[str, ...]
    bytes = WORD


@dataclass(frozen=True)
class Row:
    """A NamedTuple of numbers. Like a number, it is read and written whole."""

    cls: type
    fields: tuple[tuple[str, Number, int], ...]  # name, shape and offset
    bytes: int

    def column(self, name: str) -> Column | None:
        found = (Column(number, at, self.bytes) for key, number, at in self.fields if key == name)
        return next(found, None)


@dataclass(frozen=True)
class Column:
    """One field of a list's rows, which can be read as a list of its own."""

    number: Number
    offset: int
    bytes: int  # of the whole row


@dataclass(frozen=True, eq=False)
class Container:
    """Its entries in the layout start at `entry`: its offset, its item's bytes, and its sizes."""

    item: Number | Row | Struct
    sizes: tuple[Length, ...]
    entry: int


class BoundedList(Container):
    """Its length, and then room for its items."""


class NumberArray(Container):
    """A NumPy array."""


class StructArray(Container):
    """A fixed number of structs, which are changed where they lie."""


OFFSET, ITEM_BYTES, SIZES = range(3)


class Field(NamedTuple):
    shape: Number | Choice | Row | Container
    offset: int = 0  # a container's is in the layout
    default: Any = None


@dataclass(eq=False)
class Struct:
    """A class's fields: first those of a fixed size, up to `fixed_bytes`, and then containers."""

    name: str
    fields: dict[str, Field] = field(default_factory=dict)
    fixed_bytes: int = 0
    is_constant: bool = False


INT, FLOAT, BOOL = Number(int, 8), Number(float, 8), Number(bool, 1)
_NUMBERS: dict[Any, Number] = {int: INT, float: FLOAT, bool: BOOL}


class ShapeReader:
    """Reads the classes of one protocol, and numbers their containers' entries in its layout."""

    def __init__(self) -> None:
        self._entries: Iterator[int] = count()
        self._reading: list[type] = []
        self.containers: set[str] = set()
        """The names of the fields that hold lists or arrays."""

    def struct(self, cls: type, header_bytes: int = 0) -> Struct:
        if cls in self._reading:
            raise InputError(f"{cls.__name__} cannot hold itself")
        self._reading.append(cls)
        check_annotated(cls)
        hints, struct = hints_of(cls), Struct(cls.__name__, fixed_bytes=header_bytes)
        for name in annotations_of(cls):
            try:
                self._add_field(struct, name, hints[name], getattr(cls, name, None))
            except InputError as error:
                raise InputError(f"{cls.__name__}.{name}: {error}") from None
        struct.fixed_bytes = _aligned(struct.fixed_bytes, WORD)
        self._reading.pop()
        return struct

    def _add_field(self, struct: Struct, name: str, hint: Any, default: Any) -> None:
        if name.startswith("_"):
            raise InputError("a field's name cannot start with _")
        if container := self._container(hint, default):
            struct.fields[name] = Field(container)
            self.containers.add(name)
        else:
            add_fixed_field(struct, name, _value_shape(hint), default)

    def _container(self, hint: Any, default: Any) -> Container | None:
        origin, items = typing.get_origin(hint) or hint, [*map(unaliased, typing.get_args(hint))]
        if origin is list:
            if not items or not isinstance(default, Capacity):
                raise InputError(
                    "a list needs its items and its bound, as in list[int] = up_to(20)"
                )
            return self._numbered(BoundedList, _value_shape(items[0]), (default.size,))
        if origin is not Array:
            return None
        if not items or not isinstance(default, Dimensions) or not default.sizes:
            raise InputError(
                "an array needs its items and length, as in Array[float] = array_of(8)"
            )
        if items[0] in _NUMBERS:
            return self._numbered(NumberArray, _NUMBERS[items[0]], default.sizes)
        if not isinstance(items[0], type) or _is_named_tuple(items[0]) or len(default.sizes) > 1:
            raise InputError("an array holds int, float or bool, or one row of a plain class")
        return self._numbered(StructArray, self.struct(items[0]), default.sizes)

    def _numbered(self, kind: type[Container], item: Any, sizes: tuple[Length, ...]) -> Container:
        entries = [next(self._entries) for _ in range(SIZES + len(sizes))]
        return kind(item, sizes, entries[0])


def check_annotated(cls: type) -> None:
    annotated = annotations_of(cls)
    for name, value in vars(cls).items():
        if not name.startswith("_") and name not in annotated:
            if callable(value) or isinstance(value, property):
                raise InputError(f"{cls.__name__}.{name}: write it as a function outside the class")
            raise InputError(f"{cls.__name__}.{name} needs a type, as in `{name}: int = 3`")


def add_fixed_field(struct: Struct, name: str, shape: Number | Choice | Row, default: Any) -> None:
    offset = _aligned(
        struct.fixed_bytes, min(shape.bytes, WORD) if isinstance(shape, Number) else WORD
    )
    struct.fields[name] = Field(shape, offset, default)
    struct.fixed_bytes = offset + shape.bytes


def setting_shape(hint: Any) -> Number | Choice:
    plain = typing.get_args(hint)[0] if typing.get_origin(hint) is Annotated else hint
    words = typing.get_args(plain)
    if typing.get_origin(plain) is Literal and all(isinstance(word, str) for word in words):
        return Choice(words)
    if plain not in _NUMBERS:
        raise InputError(
            "a setting is an int, float, bool, Duration, Share, Size or Literal of words"
        )
    return _NUMBERS[plain]


def lay_out(struct: Struct, size_of: Callable[[Length], int], layout: dict[int, int]) -> int:
    """Enter the struct's containers in the layout, and return its size in bytes."""
    end = struct.fixed_bytes
    for name, (shape, *_) in struct.fields.items():
        if not isinstance(shape, Container):
            continue
        try:
            sizes = [size_of(size) for size in shape.sizes]
        except InputError as error:
            raise InputError(f"{struct.name}.{name}: {error}") from None
        item = shape.item
        item_bytes = lay_out(item, size_of, layout) if isinstance(item, Struct) else item.bytes
        layout.update(enumerate([end, item_bytes, *sizes], shape.entry))
        length_bytes = WORD if isinstance(shape, BoundedList) else 0
        end = _aligned(end + length_bytes + item_bytes * math.prod(sizes), WORD)
    return end


def describe(shape: Any) -> str:
    """Text that is equal for two shapes exactly when the same compiled code serves both."""
    match shape:
        case Struct(name, fields, _, is_constant):
            parts = [f"{key}:{describe(each.shape)}@{each.offset}" for key, each in fields.items()]
            return f"{name}({','.join(parts)}){is_constant}"
        case Row(cls, fields):
            return f"{cls.__name__}{fields}"
        case Container(item, sizes, entry):
            return f"{type(shape).__name__}[{describe(item)},{len(sizes)},{entry}]"
    return repr(shape)


def _value_shape(hint: Any) -> Number | Row:
    if not _is_named_tuple(hint):
        return _number(hint)
    packed = Struct(hint.__name__)
    for name, each in hints_of(hint).items():
        add_fixed_field(packed, name, _number(each), None)
    fields = tuple((name, each.shape, each.offset) for name, each in packed.fields.items())
    if not fields:
        raise InputError(f"{hint.__name__} needs annotated fields, as in a typing.NamedTuple")
    widest = max(_number(each).bytes for each in hints_of(hint).values())
    return Row(hint, fields, _aligned(packed.fixed_bytes, widest))  # type: ignore[arg-type]


def _number(hint: Any) -> Number:
    plain, *notes = typing.get_args(hint) if typing.get_origin(hint) is Annotated else (hint,)
    if isinstance(plain, type) and issubclass(plain, IntEnum):
        return INT
    if plain not in _NUMBERS:
        raise InputError(
            f"{getattr(hint, '__name__', hint)} cannot be held here. Use int, float, bool, a "
            "NamedTuple of those, a bounded list of either, or an Array"
        )
    bits = [note.count for note in notes if isinstance(note, Bits)]
    return Number(int, bits[0] // 8) if bits else _NUMBERS[plain]


def hints_of(cls: type) -> dict[str, Any]:
    """A class's annotations, evaluated."""
    try:
        hints = typing.get_type_hints(cls, include_extras=True)
        return {name: unaliased(hint) for name, hint in hints.items()}
    except NameError as error:
        raise InputError(f"{cls.__name__}: {error}") from None


def _is_named_tuple(hint: Any) -> bool:
    return isinstance(hint, type) and issubclass(hint, tuple) and hasattr(hint, "_fields")


def _aligned(offset: int, boundary: int) -> int:
    return -(-offset // boundary) * boundary
