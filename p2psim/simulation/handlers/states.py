"""All peers' states at once, for what sees everything: a summary, and the overlay's observers."""

import copy
import math
from collections.abc import Iterator, Sequence
from itertools import pairwise
from types import SimpleNamespace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from p2psim.simulation.engine.addresses import address_of
from p2psim.simulation.handlers import rules, shapes
from p2psim.simulation.handlers.links import path_to_numbers
from p2psim.simulation.handlers.plain import Memory, PlainList, PlainStruct
from p2psim.simulation.handlers.shapes import ITEM_BYTES, OFFSET, SIZES, WORD


class States(Sequence[Any]):
    """`states[peer]` is a copy of one peer's state, and `states.name` is one field of them all."""

    def __init__(self, memory: Memory, shape: shapes.Struct, rows: NDArray[np.uint8]) -> None:
        self._memory, self._shape, self._rows = memory, shape, rows

    def __len__(self) -> int:
        return len(self._rows)

    def __getitem__(self, peer: Any) -> Any:
        if isinstance(peer, slice):
            return [self[each] for each in range(len(self))[peer]]
        return _copied(PlainStruct(self._memory, self._shape, address_of(self._rows[peer])))

    def __getattribute__(self, name: str) -> Any:
        # A field may be called `count` or `index`, which a Sequence has too.
        is_field = not name.startswith("_") and name in self._shape.fields
        return self._column(name) if is_field else super().__getattribute__(name)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise AttributeError(rules.no_field("State", name, self._shape.fields))

    def gather(self, path: str, peers: Any = slice(None)) -> tuple[NDArray[Any], NDArray[Any]]:
        """Each whole number at a path of fields, such as "buckets.contacts": whose, and what."""
        owners = np.arange(len(self))[peers]
        chosen = States(self._memory, self._shape, self._rows[peers])
        rows, values = chosen._numbers_at(path_to_numbers(self._shape, path))
        return owners[rows], values

    def _column(self, name: str) -> Any:
        """An array with a row for each peer, or for lists and classes, a list."""
        shape, offset, _ = self._shape.fields[name]
        if isinstance(shape, shapes.Number):
            return self._strided(shape, offset).astype(shape.kind)
        if isinstance(shape, shapes.NumberArray):
            entries = range(shape.entry + SIZES, shape.entry + SIZES + len(shape.sizes))
            sizes = [self._memory.layout[entry] for entry in entries]
            offset = self._memory.layout[shape.entry + OFFSET]
            flat = self._strided(shape.item, offset, int(np.prod(sizes)), shape.item.bytes)  # type: ignore[union-attr]
            return flat.reshape(len(self), *sizes).copy()
        if isinstance(shape, shapes.BoundedList) and isinstance(shape.item, shapes.Number):
            owners, values = self._numbers_at([name])
            ends = np.bincount(owners, minlength=len(self)).cumsum().tolist()
            items = values.astype(shape.item.kind).tolist()
            return [items[start:end] for start, end in pairwise([0, *ends])]
        rows = (PlainStruct(self._memory, self._shape, address_of(row)) for row in self._rows)
        return [_copied(getattr(row, name)) for row in rows]

    def _list_column(self, name: str, field: str) -> tuple[NDArray[Any], NDArray[Any]]:
        """Live arrays of a list's lengths (peers,), and of one field of its items."""
        shape = self._shape.fields[name].shape
        assert isinstance(shape, shapes.BoundedList) and isinstance(shape.item, shapes.Row)
        start, capacity = (self._memory.layout[shape.entry + entry] for entry in (OFFSET, SIZES))
        column = shape.item.column(field)
        assert column is not None
        items = self._strided(column.number, start + WORD + column.offset, capacity, column.bytes)
        return self._strided(shapes.INT, start), items

    def _numbers_at(self, path: list[str]) -> tuple[NDArray[Any], NDArray[Any]]:
        """All the whole numbers that a path of fields leads to: whose each is, and its value."""
        found = [(np.zeros(0, np.int64),) * 2, *self._walk(self._shape, 0, path)]
        peers, values = map(np.concatenate, zip(*found, strict=True))
        return peers, values

    def _walk(self, struct: shapes.Struct, start: int, path: list[str]) -> Iterator[Any]:
        shape, offset, _ = struct.fields[path[0]]
        item: Any = shape
        count, step, layout = 1, 0, self._memory.layout
        if isinstance(shape, shapes.Container):
            item, offset = shape.item, layout[shape.entry + OFFSET]
            count = math.prod(
                layout[shape.entry + SIZES + axis] for axis in range(len(shape.sizes))
            )
            step = layout[shape.entry + ITEM_BYTES]
        start += offset
        if isinstance(item, shapes.Struct):
            for index in range(count):
                yield from self._walk(item, start + index * step, path[1:])
            return
        lengths = np.full(len(self), count)
        if isinstance(shape, shapes.BoundedList):
            lengths, start = self._strided(shapes.INT, start), start + WORD
        if isinstance(item, shapes.Row) and (column := item.column(path[1])):
            item, start = column.number, start + column.offset
        if lengths.any():
            peers, places = np.nonzero(np.arange(count) < lengths[:, None])
            yield peers, self._strided(item, start, count, step)[peers, places]

    def _strided(self, number: Any, offset: int, *length_and_stride: int) -> NDArray[Any]:
        dtype = np.dtype(f"i{number.bytes}" if number.kind is int else number.kind)
        shape = (len(self), *length_and_stride[:1])
        if 0 in shape:
            return np.zeros(shape, dtype)
        return np.ndarray(
            shape, dtype, self._rows, offset, (self._rows.strides[0], *length_and_stride[1:])
        )


def _copied(value: Any) -> Any:
    if isinstance(value, PlainStruct):
        return SimpleNamespace(**{name: _copied(getattr(value, name)) for name in dir(value)})
    if isinstance(value, PlainList) or type(value) is tuple:
        return [_copied(item) for item in value]
    return copy.copy(value)
