"""Bounded lists and arrays of structs in compiled code: length, indexing and iteration."""

import operator
from typing import Any

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import RefType, iternext_impl
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin, lower_getattr_generic, make_attribute_wrapper, overload

from p2psim.simulation.engine import services
from p2psim.simulation.engine.failures import emit_check
from p2psim.simulation.engine.linking import NotCompilable
from p2psim.simulation.handlers import rules
from p2psim.simulation.handlers.compiler.linked import INLINE
from p2psim.simulation.handlers.compiler.numba_types import (
    ListType,
    SequenceIteratorType,
    SequenceType,
    primitive_method,
)
from p2psim.simulation.handlers.compiler.search import can_search_at_once, search_at_once
from p2psim.simulation.handlers.compiler.shared import compile_methods
from p2psim.simulation.handlers.compiler.storage import (
    check_number,
    constant_field,
    read_value,
    whole,
    write_value,
)
from p2psim.simulation.handlers.lists import BoundedList
from p2psim.simulation.handlers.shapes import INT, ITEM_BYTES, SIZES, WORD, Column, Row

compile_methods(ListType, BoundedList)
make_attribute_wrapper(ListType, "capacity", "capacity")


def _length(context: Any, builder: Any, kind: SequenceType, sequence: Any) -> Any:
    protocol, address, *_ = kind.unpack(builder, sequence)
    if isinstance(kind, ListType):
        return read_value(context, builder, INT, address)
    return constant_field(builder, protocol, "layout", kind.shape.entry + SIZES)


def _item(context: Any, builder: Any, kind: SequenceType, sequence: Any, place: Any) -> Any:
    if isinstance(kind, ListType):
        return read_value(context, builder, kind.shape, _address(builder, kind, sequence, place))
    protocol, start = kind.unpack(builder, sequence)
    stride = constant_field(builder, protocol, "layout", kind.shape.entry + ITEM_BYTES)
    return kind.dtype.pack(
        context, builder, protocol, builder.add(start, builder.mul(place, stride))
    )


def _address(builder: Any, kind: ListType, items: Any, place: Any) -> Any:
    first = builder.add(kind.unpack(builder, items)[1], whole(WORD))
    return builder.add(first, builder.mul(place, whole(kind.shape.bytes)))


def _checked_place(
    context: Any, builder: Any, kind: SequenceType, sequence: Any, index: Any
) -> Any:
    length = _length(context, builder, kind, sequence)
    from_end = builder.icmp_signed("<", index, whole(0))
    place = builder.select(from_end, builder.add(index, length), index)
    is_outside = builder.icmp_unsigned(">=", place, length)
    emit_check(context, builder, is_outside, rules.OUT_OF_RANGE, index, length)
    return place


@primitive_method(ListType, "_get")
def _get(kind: ListType, _place: Any) -> Any:
    return kind.dtype, lambda context, builder, *values: _item(context, builder, kind, *values)


@primitive_method(ListType, "_put")
def _put(kind: ListType, _place: Any, item_kind: Any) -> Any:
    def emit(context: Any, builder: Any, items: Any, place: Any, item: Any) -> None:
        address = _address(builder, kind, items, place)
        write_value(context, builder, kind.shape, address, item_kind, item)

    return types.none, emit


@primitive_method(ListType, "_set_length")
def _set_length(kind: ListType, length_kind: Any) -> Any:
    if isinstance(kind.shape, Column):
        raise NotCompilable(rules.COLUMN)

    def emit(context: Any, builder: Any, items: Any, length: Any) -> None:
        write_value(context, builder, INT, kind.unpack(builder, items)[1], length_kind, length)

    return types.none, emit


@primitive_method(ListType, "_move")
def _move(kind: ListType, *kinds: Any) -> Any:
    def emit(context: Any, builder: Any, items: Any, *numbers: Any) -> None:
        source, target, count = (
            context.cast(builder, *each, types.int64) for each in zip(numbers, kinds, strict=True)
        )
        with builder.if_then(builder.icmp_signed(">", count, whole(0))):
            ends = [
                builder.inttoptr(_address(builder, kind, items, place), cgutils.voidptr_t)
                for place in (target, source)
            ]
            cgutils.raw_memmove(builder, *ends, count, kind.shape.bytes)

    return types.none, emit


@primitive_method(ListType, "_new_like")
def _new_like(kind: ListType, _capacity: Any) -> Any:
    kind = ListType(kind.shape.number) if isinstance(kind.shape, Column) else kind

    def emit(context: Any, builder: Any, items: Any, capacity: Any) -> Any:
        protocol = kind.unpack(builder, items)[0]
        size = builder.add(whole(WORD), builder.mul(capacity, whole(kind.shape.bytes)))
        reserve = context.get_function(services.reserve, types.int64(types.int64, types.int64))
        address = reserve(builder, (protocol, size))
        write_value(context, builder, INT, address, types.int64, whole(0))
        return kind.pack(context, builder, protocol, address, capacity)

    return kind, emit


@primitive_method(ListType, "_find")
def _find(kind: ListType, item_kind: Any) -> Any:
    def emit(context: Any, builder: Any, items: Any, item: Any) -> Any:
        if not (can_search_at_once(kind.shape) and isinstance(item_kind, types.Integer)):
            signature = types.int64(kind, item_kind)
            return context.compile_internal(builder, _search, signature, (items, item))
        first, length = (
            _address(builder, kind, items, whole(0)),
            _length(context, builder, kind, items),
        )
        wanted = context.cast(builder, item, item_kind, types.int64)
        return search_at_once(builder, kind.shape, first, length, wanted)

    return types.int64, emit


def _search(items: Any, item: Any) -> Any:
    return items._search(item)


@infer_getattr
class _Columns(AttributeTemplate):  # type: ignore[misc]
    key = ListType

    def generic_resolve(self, kind: ListType, name: str) -> Any:
        is_field = isinstance(kind.shape, Row) and not hasattr(BoundedList, name)
        column = kind.shape.column(name) if is_field and name != "capacity" else None
        return ListType(column) if column else None


@lower_getattr_generic(ListType)
def _column(_context: Any, _builder: Any, _kind: Any, items: Any, _name: str) -> Any:
    return items  # the same addresses, under another type


@infer_global(len)
class _Length(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        return types.int64(*arguments) if isinstance(arguments[0], SequenceType) else None


@lower_builtin(len, SequenceType)
def _lower_length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return _length(context, builder, signature.args[0], values[0])


@infer_global(operator.getitem)
class _GetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        kind, index = arguments
        if not isinstance(kind, SequenceType) or isinstance(index, types.SliceType):
            return None
        check_number(int, index)
        return kind.dtype(kind, types.int64)


@lower_builtin(operator.getitem, SequenceType, types.int64)
def _lower_get_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.args[0]
    return _item(context, builder, kind, values[0], _checked_place(context, builder, kind, *values))


@infer_global(operator.setitem)
class _SetItem(AbstractTemplate):  # type: ignore[misc]
    def generic(self, arguments: Any, _keywords: Any) -> Any:
        kind, index, item = arguments
        if not isinstance(kind, ListType):
            return None
        if isinstance(index, types.SliceType):
            raise NotCompilable(rules.SLICE_ASSIGNED)
        check_number(int, index)
        return types.none(kind, types.int64, item)


@lower_builtin(operator.setitem, ListType, types.int64, types.Any)
def _lower_set_item(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    (kind, _, item_kind), (items, index, item) = signature.args, values
    place = _checked_place(context, builder, kind, items, index)
    _put(kind, types.int64, item_kind)[1](context, builder, items, place, item)
    return context.get_dummy_value()


@lower_builtin("getiter", SequenceType)
def _start_iterating(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    iterator = context.make_helper(builder, signature.return_type)
    iterator.sequence, iterator.index = values[0], cgutils.alloca_once_value(builder, whole(0))
    return iterator._getvalue()


@lower_builtin("iternext", SequenceIteratorType)
@iternext_impl(RefType.UNTRACKED)
def _iterate(context: Any, builder: Any, signature: Any, values: Any, result: Any) -> None:
    kind = signature.args[0].sequence
    iterator = context.make_helper(builder, signature.args[0], values[0])
    place = builder.load(iterator.index)
    has_more = builder.icmp_signed("<", place, _length(context, builder, kind, iterator.sequence))
    result.set_valid(has_more)
    with builder.if_then(has_more):
        result.yield_(_item(context, builder, kind, iterator.sequence, place))
        builder.store(builder.add(place, whole(1)), iterator.index)


@overload(operator.getitem, jit_options=INLINE, strict=False)
def _get_slice(items: Any, index: Any) -> Any:
    if isinstance(items, ListType) and isinstance(index, types.SliceType):
        return lambda items, index: items._slice(index)
    return None


@overload(operator.delitem, jit_options=INLINE, strict=False)
def _delete(items: Any, index: Any) -> Any:
    def delete_one(items: Any, index: Any) -> None:
        items.pop(index)

    if not isinstance(items, ListType):
        return None
    is_slice = isinstance(index, types.SliceType)
    return (lambda items, index: items._delete(index)) if is_slice else delete_one


@overload(operator.contains, jit_options=INLINE, strict=False)
def _contains(items: Any, item: Any) -> Any:
    return (lambda items, item: items._contains(item)) if isinstance(items, ListType) else None


@overload(operator.add, jit_options=INLINE, strict=False)
def _concatenate(first: Any, second: Any) -> Any:
    are_lists = all(isinstance(each, ListType | types.List) for each in (first, second))
    is_ours = isinstance(first, ListType) or isinstance(second, ListType)
    return (lambda first, second: list(first) + list(second)) if are_lists and is_ours else None


@overload(np.array, jit_options=INLINE, strict=False)
@overload(np.asarray, jit_options=INLINE, strict=False)
def _as_array(items: Any) -> Any:
    return (lambda items: np.array(list(items))) if isinstance(items, ListType) else None


@overload(bool, jit_options=INLINE, strict=False)
def _is_not_empty(items: Any) -> Any:
    return (lambda items: len(items) > 0) if isinstance(items, ListType) else None


@overload(operator.not_, jit_options=INLINE, strict=False)
def _is_empty(items: Any) -> Any:
    return (lambda items: len(items) == 0) if isinstance(items, ListType) else None
