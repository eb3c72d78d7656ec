"""What rewritten handlers call in place of Python's own functions, with the same results.

A `pairs` is a list of (key, item).
"""

from typing import Any

import numba
from numba import types
from numba.core import cgutils
from numba.cpython.unsafe.numbers import leading_zeros
from numba.extending import intrinsic, overload, overload_method

from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.linking import NotCompilable
from p2psim.simulation.handlers import rules
from p2psim.simulation.handlers.compiler.linked import INLINE, LINKED
from p2psim.simulation.handlers.compiler.pipeline import HandlerPipeline
from p2psim.simulation.handlers.compiler.storage import check_number

_SHORT = 32  # items
_linked = numba.njit(**LINKED)

ALWAYS = True
set_ = set  # a set's comprehension becomes a list's, as Numba miscompiles it


@numba.njit(**LINKED | {"pipeline_class": HandlerPipeline})
def sum_(items: Any, start: Any = 0) -> Any:
    """Compiled as a user's function is, so that it cannot overflow unnoticed."""
    total = start
    for item in in_any_order(items):
        total = total + item
    return total


@_linked
def any_(items: Any) -> bool:
    found = False
    for item in items:
        found |= bool(item)
    return found


@_linked
def all_(items: Any) -> bool:
    holds = True
    for item in items:
        holds &= bool(item)
    return holds


@_linked
def reversed_(items: Any) -> Any:
    return list(items)[::-1]


@_linked
def min_by(pairs: Any) -> Any:
    return _extreme(pairs, False)


@_linked
def max_by(pairs: Any) -> Any:
    return _extreme(pairs, True)


@_linked
def min_by_or(pairs: Any, default: Any) -> Any:
    return _extreme(pairs, False) if len(pairs) else default


@_linked
def max_by_or(pairs: Any, default: Any) -> Any:
    return _extreme(pairs, True) if len(pairs) else default


@_linked
def _extreme(pairs: Any, largest: bool) -> Any:
    if len(pairs) == 0:
        fail("an empty list has no least or greatest item")
    best = pairs[0]
    for pair in pairs:
        if _comes_before(pair, best, largest):
            best = pair
    return best[1]


@_linked
def sorted_by(pairs: Any, reverse: bool = False) -> Any:
    """Ties keep their order."""
    if 0 < len(pairs) <= _SHORT and _is_whole(pairs[0][0]):
        return _sorted_by_ranks(pairs, reverse)
    return _merge_sorted(pairs, reverse)


@_linked
def _sorted_by_ranks(pairs: Any, reverse: bool) -> Any:
    """Compares all with all, but has no branch to mispredict. A NaN would have no rank."""
    items = [pairs[0][1]] * len(pairs)
    for place, pair in enumerate(pairs):
        rank = 0
        for other in range(place):
            rank += not _comes_before(pair, pairs[other], reverse)
        for other in range(place + 1, len(pairs)):
            rank += _comes_before(pairs[other], pair, reverse)
        items[rank] = pair[1]
    return items


@intrinsic
def _is_whole(_typing: Any, key: Any) -> Any:
    return types.boolean(key), lambda *_: cgutils.bool_t(isinstance(key, types.Integer))


@_linked
def _merge_sorted(pairs: Any, reverse: bool) -> Any:
    merged, count, width = [pair for pair in pairs], len(pairs), 1  # noqa: C416
    while width < count:
        for start in range(0, count, 2 * width):
            left, middle, end = start, min(start + width, count), min(start + 2 * width, count)
            right = middle
            for place in range(start, end):
                if left == middle or (
                    right < end and _comes_before(pairs[right], pairs[left], reverse)
                ):
                    merged[place], right = pairs[right], right + 1
                else:
                    merged[place], left = pairs[left], left + 1
        pairs, merged, width = merged, pairs, 2 * width
    return [pair[1] for pair in pairs]


@_linked
def _comes_before(pair: Any, other: Any, reverse: bool) -> bool:
    return bool(other[0] < pair[0] if reverse else pair[0] < other[0])


@_linked
def refill(target: Any, items: Any) -> None:
    for place in range(len(items)):
        target[place] = items[place]


def in_any_order(items: Any) -> Any:
    """Something to loop over, where the order does not matter. A set is otherwise refused."""
    raise NotImplementedError


@overload(in_any_order, jit_options=INLINE, strict=False)
def _in_any_order(items: Any) -> Any:
    return (lambda items: list(items)) if isinstance(items, types.Set) else lambda items: items


@intrinsic(prefer_literal=True)
def replaced(_typing: Any, row: Any, field: Any, value: Any) -> Any:
    """A named tuple's `_replace`, for one field."""
    if not isinstance(row, types.BaseNamedTuple) or not isinstance(field, types.StringLiteral):
        return None
    if field.literal_value not in row.fields:
        name = row.instance_class.__name__
        raise NotCompilable(rules.no_field(name, field.literal_value, row.fields))
    index = row.fields.index(field.literal_value)
    if isinstance(row[index], types.Integer):
        check_number(int, value)

    def emit(context: Any, builder: Any, _signature: Any, given: Any) -> Any:
        parts = cgutils.unpack_tuple(builder, given[0], len(row))
        parts[index] = context.cast(builder, given[2], value, row[index])
        result = context.make_tuple(builder, row, parts)
        context.nrt.incref(builder, row, result)
        return result

    return row(row, field, value), emit


@overload_method(types.Integer, "bit_length", jit_options=INLINE, strict=False)
def _bit_length(number: Any) -> Any:
    return lambda number: 64 - leading_zeros(abs(numba.int64(number))) if number else 0


@overload_method(types.Integer, "bit_count", jit_options=INLINE, strict=False)
def _bit_count(number: Any) -> Any:
    return lambda number: _ones(abs(numba.int64(number)))


@intrinsic
def _ones(_typing: Any, number: Any) -> Any:
    return types.int64(types.int64), lambda _, builder, __, given: builder.ctpop(given[0])
