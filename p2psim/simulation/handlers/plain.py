"""Handlers' objects in plain Python, on the same memory and the same engine as compiled ones."""

import ctypes
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from p2psim.core.errors import InputError
from p2psim.simulation.engine import services
from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.linking import is_value_of
from p2psim.simulation.handlers import lists, rules, shapes, tables
from p2psim.simulation.handlers.declarations import Event, Message, Timer
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.peer import Peer
from p2psim.simulation.handlers.randomness import Random
from p2psim.simulation.handlers.shapes import INT, ITEM_BYTES, OFFSET, SIZES, WORD

_WHOLE_CELLS = {1: ctypes.c_int8, 2: ctypes.c_int16, 4: ctypes.c_int32, 8: ctypes.c_int64}


@dataclass(frozen=True)
class Memory:
    """One protocol's memory. Whatever refers to a part of it holds this, which keeps it alive."""

    protocol: int  # the address of its PROTOCOL record
    layout: dict[int, int]
    owners: tuple[Any, ...]


class PlainStruct:
    _memory: Memory
    _shape: shapes.Struct
    _address: int

    def __init__(self, memory: Memory, shape: shapes.Struct, address: int) -> None:
        vars(self).update(_memory=memory, _shape=shape, _address=address)

    def __getattr__(self, name: str) -> Any:
        shape, address = self._locate(name)
        if not isinstance(shape, shapes.Container):
            return read_value(shape, address)
        first = shape.entry + SIZES
        sizes = [self._memory.layout[first + axis] for axis in range(len(shape.sizes))]
        if isinstance(shape, shapes.BoundedList):
            return PlainList(self._memory, shape.item, address, sizes[0])
        stride = self._memory.layout[shape.entry + ITEM_BYTES]
        if isinstance(shape.item, shapes.Struct):
            places = range(address, address + sizes[0] * max(stride, 1), max(stride, 1))
            return tuple(PlainStruct(self._memory, shape.item, place) for place in places)
        assert isinstance(shape.item, shapes.Number)
        buffer: Any = (ctypes.c_char * (stride * int(np.prod(sizes)))).from_address(address)
        buffer.owner = self._memory
        array: Any = np.frombuffer(buffer, shape.item.kind).reshape(sizes)
        return array if shape.item.kind is float else array.view(_WholeArray)

    def __setattr__(self, name: str, value: Any) -> None:
        shape, address = self._locate(name)
        if self._shape.is_constant:
            raise InputError(rules.CONSTANT)
        if isinstance(shape, shapes.BoundedList):
            if not isinstance(value, lists.BoundedList | list | tuple | np.ndarray):
                raise InputError(rules.not_a("a list"))
            getattr(self, name)._assign(value)
        elif isinstance(shape, shapes.NumberArray):
            _assign_array(getattr(self, name), value)
        elif isinstance(shape, shapes.Container):
            raise InputError(rules.WHOLE_ARRAY)
        else:
            write_value(shape, address, value)

    def __dir__(self) -> list[str]:
        return list(self._shape.fields)

    def __repr__(self) -> str:
        fields = ", ".join(f"{name}={getattr(self, name)!r}" for name in self._shape.fields)
        return f"{self._shape.name}({fields})"

    def _locate(self, name: str) -> tuple[Any, int]:
        if name.startswith("_"):
            raise AttributeError(name)
        if name not in self._shape.fields:
            raise AttributeError(rules.no_field(self._shape.name, name, self._shape.fields))
        shape, offset, _ = self._shape.fields[name]
        if isinstance(shape, shapes.Container):
            offset = self._memory.layout[shape.entry + OFFSET]
        return shape, self._address + offset


class _WholeArray(np.ndarray):
    """Its items are Python's own integers or bools, as in compiled code, and it refuses floats."""

    def __getitem__(self, index: Any) -> Any:
        item = super().__getitem__(index)
        return item.item() if isinstance(item, np.generic) else item

    def __setitem__(self, index: Any, value: Any) -> None:
        if self.dtype.kind == "i":
            _checked(int, np.asarray(value).dtype.type())
        super().__setitem__(index, value)

    def __array_wrap__(self, array: Any, context: Any = None, return_scalar: bool = False) -> Any:
        return array[()] if return_scalar else array


class PlainList(lists.BoundedList):
    def __init__(self, memory: Memory, item: Any, address: int, capacity: int) -> None:
        self._memory, self._item, self._address, self.capacity = memory, item, address, capacity
        self._length = ctypes.c_int64.from_address(address)

    def __len__(self) -> int:
        return self._length.value

    def __getattr__(self, name: str) -> PlainList:
        item = vars(self).get("_item")
        if not isinstance(item, shapes.Row) or (column := item.column(name)) is None:
            raise AttributeError(f"a list has no '{name}'")
        return PlainList(self._memory, column, self._address, self.capacity)

    def __getitem__(self, index: int | slice) -> Any:
        return self._slice(index) if isinstance(index, slice) else self._get(self._place(index))

    def __setitem__(self, index: int, item: Any) -> None:
        if isinstance(index, slice):
            raise InputError(rules.SLICE_ASSIGNED)
        self._put(self._place(index), item)

    def __delitem__(self, index: int | slice) -> None:
        self._delete(index) if isinstance(index, slice) else self.pop(index)

    def __iter__(self) -> Iterator[Any]:
        place = 0
        while place < len(self):
            yield self._get(place)
            place += 1

    def __contains__(self, item: Any) -> bool:
        return self._contains(item)

    def __add__(self, other: Any) -> list[Any]:
        return [*self, *other]

    def __radd__(self, other: Any) -> list[Any]:
        return [*other, *self]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, list | PlainList) and list(self) == list(other)

    def __repr__(self) -> str:
        return repr(list(self))

    def sort(self, reverse: bool = False, key: Any = None) -> None:
        self._assign(sorted(self, key=key, reverse=bool(reverse)))

    def _place(self, index: int) -> int:
        if not -len(self) <= _checked(int, index) < len(self):
            fail(rules.OUT_OF_RANGE, index, len(self))
        return int(index) % len(self)

    def _get(self, place: int) -> Any:
        return read_value(self._item, self._address + WORD + place * self._item.bytes)

    def _put(self, place: int, item: Any) -> None:
        write_value(self._item, self._address + WORD + place * self._item.bytes, item)

    def _set_length(self, length: int) -> None:
        if isinstance(self._item, shapes.Column):
            raise InputError(rules.COLUMN)
        self._length.value = int(length)

    def _move(self, source: int, target: int, count: int) -> None:
        first, size = int(self._address) + WORD, self._item.bytes
        ctypes.memmove(first + int(target) * size, first + int(source) * size, int(count) * size)

    def _find(self, item: Any) -> int:
        return self._search(item)

    def _new_like(self, capacity: int) -> Self:
        item = self._item.number if isinstance(self._item, shapes.Column) else self._item
        address = services.reserve(self._memory.protocol, WORD + capacity * item.bytes)
        empty = type(self)(self._memory, item, address, capacity)
        empty.clear()
        return empty


class PlainRandom(Random):
    def __init__(self, row: int) -> None:
        self._row = row

    def _whole(self, number: Any) -> int:
        return int(_checked(int, number))


class PlainPeer(Peer):
    """The peer of the event that the engine has in hand."""

    def __init__(self, definition: Definition, memory: Memory, protocol: Any, engine: Any) -> None:
        row = int(engine["row"])
        vars(self).update(
            id=int(engine["peer"]),
            population=int(engine["peers"]),
            state=PlainStruct(memory, definition.state, row),
            settings=PlainStruct(memory, definition.settings, int(protocol["settings"])),
            random=PlainRandom(row),
            _protocol=memory.protocol,
            _nanoseconds=int(engine["now"]),
            _warmup=int(engine["warmup"]),
            _start=int(protocol["start"]),
            _end=int(engine["end"]),
            _salt=int(protocol["salt"]),
            _definition=definition,
            _memory=memory,
            _record=protocol,
        )

    _definition: Definition
    _memory: Memory
    _record: Any

    def __setattr__(self, name: str, value: Any) -> None:
        raise InputError(rules.PEER_ATTRIBUTE)

    @property
    def _last_handle(self) -> int:  # type: ignore[override]
        return int(self._record["last_handle"])

    def _message_kind(self, message: Any) -> int:
        return self._kind(message, Message, rules.NOT_A_MESSAGE)

    def _timer_kind(self, timer: Any) -> int:
        return self._kind(timer, Timer, rules.NOT_A_TIMER)

    def _kind(self, event: Any, base: type[Event], mistake: str) -> int:
        key = event._shape if isinstance(event, PlainStruct) else type(event)
        if (kind := self._definition.kind_of(key, base)) is None:
            raise InputError(mistake)
        return kind

    def _metric(self, name: str) -> int:
        if name not in self._definition.metrics:
            raise InputError(rules.METRIC_NAME)
        return list(self._definition.metrics).index(name)

    def log(self, table: str, /, **columns: float) -> None:
        self._log(table, ",".join(columns), tuple(columns.values()))

    def _table(self, name: str) -> int:
        return list(self._definition.tables).index(name)

    def _fill_row(self, row: int, table: str, names: str, values: tuple[float, ...]) -> None:
        types, places = tables.row_layout(
            self._definition.tables[table], names, lambda kind, at: is_value_of(kind, values[at])
        )
        write_value(INT, row + WORD * tables.TYPES_WORD, types)
        for index, word, shape in places:
            write_value(shape, row + WORD * word, values[index])

    def _fill(self, envelope: int, event: Any) -> None:
        _, cls, struct = self._definition.kinds[self._kind(event, Event, "")]
        assert cls is not None and struct is not None
        copy = PlainStruct(self._memory, struct, envelope)
        for name in cls._draft._fields:
            setattr(copy, name, getattr(event, name))

    def _peers_at(self, address: int) -> Any:
        return PlainList(
            self._memory, INT, address, services.list_capacity(read_value(INT, address))
        )


def read_value(shape: Any, address: int) -> Any:
    if isinstance(shape, shapes.Row):
        return shape.cls(*(read_value(each, address + offset) for _, each, offset in shape.fields))
    if isinstance(shape, shapes.Column):
        return read_value(shape.number, address + shape.offset)
    if isinstance(shape, shapes.Choice):
        return shape.words[read_value(INT, address)]
    return _cell(shape, address).value


def write_value(shape: Any, address: int, value: Any) -> None:
    if isinstance(shape, shapes.Column):
        raise InputError(rules.COLUMN)
    if isinstance(shape, shapes.Row):
        if not (isinstance(value, tuple) and type(value) is shape.cls):
            raise InputError(rules.not_a(f"a {shape.cls.__name__}"))
        for (_, each, offset), part in zip(shape.fields, value, strict=True):
            write_value(each, address + offset, part)
    elif isinstance(shape, shapes.Choice):
        write_value(INT, address, shape.words.index(value))
    else:
        number = shape.kind(_checked(shape.kind, value))
        if shape.kind is int and not -shape.limit <= number < shape.limit:
            fail(rules.TOO_LARGE, number, shape.limit - 1)
        _cell(shape, address).value = number


def _cell(shape: shapes.Number, address: int) -> Any:
    address = int(address)  # an index may have been one of NumPy's
    if shape.kind is int:
        return _WHOLE_CELLS[shape.bytes].from_address(address)
    return (ctypes.c_double if shape.kind is float else ctypes.c_bool).from_address(address)


def _checked(kind: type, value: Any) -> Any:
    if not is_value_of(kind, value):
        raise InputError(rules.EXPECTED[kind])
    return value


def _assign_array(target: Any, source: Any) -> None:
    if isinstance(source, tuple) and not source:
        target[...] = 0
        return
    if not isinstance(source, np.ndarray) or source.ndim != target.ndim:
        raise InputError(rules.not_an_array(target.ndim))
    _checked(type(target.dtype.type().item()), source.dtype.type())
    for given, needed in zip(source.shape, target.shape, strict=True):
        if given != needed:
            fail(rules.WRONG_LENGTH, given, needed)
    target[...] = source
