"""A window of WINDOW floats as one value inside a kernel, held in vector registers.

Numba turns loops this short into scalar code, which is several times slower. Vectors take
`+`, `*` and `/`, with each other or with a number on the right. Nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

WINDOW = 32  # a power of two, or the compiler splits it clumsily

type Vector = Any  # exists only in compiled code

_VECTOR = ir.VectorType(ir.FloatType(), WINDOW)
_FLAGS = ("reassoc", "contract")


class _VectorType(types.Type):  # type: ignore[misc]
    pass


_vector = _VectorType("Vector")
register_model(_VectorType)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _address(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    array_type, index_type = signature.args[:2]
    array = context.make_array(array_type)(context, builder, arguments[0])
    index = [
        context.cast(builder, value, kind, types.intp)
        for value, kind in zip(cgutils.unpack_tuple(builder, arguments[1]), index_type, strict=True)
    ]
    first = cgutils.get_item_pointer(context, builder, array_type, array, index)
    return builder.bitcast(first, _VECTOR.as_pointer())


def _shuffled(builder: Any, vector: Any, order: list[int]) -> Any:
    mask = ir.Constant(ir.VectorType(ir.IntType(32), WINDOW), order)
    return builder.shuffle_vector(vector, vector, mask)


def _as_vector(context: Any, builder: Any, value: Any, kind: Any) -> Any:
    if kind == _vector:
        return value
    number = context.cast(builder, value, kind, types.float32)
    first = builder.insert_element(ir.Constant(_VECTOR, None), number, ir.IntType(32)(0))
    return _shuffled(builder, first, [0] * WINDOW)


def _holds_windows(array: Any) -> bool:
    return bool(array.dtype == types.float32 and array.layout == "C")


def _load(typing: Any, array: Any, index: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=4)

    return (_vector(array, index), build) if _holds_windows(array) else None


def _store(typing: Any, array: Any, index: Any, window: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.store(arguments[2], _address(context, builder, signature, arguments), align=4)

    return (types.none(array, index, _vector), build) if _holds_windows(array) else None


def _filled(typing: Any, number: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _as_vector(context, builder, arguments[0], number)

    return _vector(number), build


def _flipped(typing: Any, window: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _shuffled(builder, arguments[0], list(reversed(range(WINDOW))))

    return _vector(_vector), build


def _total(typing: Any, window: Any) -> Any:
    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType(), _VECTOR])
        name = f"llvm.vector.reduce.fadd.v{WINDOW}f32"
        reduce = cgutils.get_or_insert_function(builder.module, kind, name)
        return builder.call(reduce, [ir.FloatType()(-0.0), arguments[0]], fastmath=_FLAGS)

    return types.float32(_vector), build


def _define(python_operator: Any, instruction: str) -> None:
    def typed(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            other = _as_vector(context, builder, arguments[1], right)
            return getattr(builder, instruction)(arguments[0], other, flags=_FLAGS)

        return _vector(left, right), build

    apply = intrinsic(typed)
    overload(python_operator)(lambda a, b: (lambda a, b: apply(a, b)) if a == _vector else None)


load: Callable[[Any, tuple[int, ...]], Vector] = intrinsic(_load)
"""load(array, (i, j)) is array[i, j : j + WINDOW]."""
store: Callable[[Any, tuple[int, ...], Vector], None] = intrinsic(_store)
filled: Callable[[float], Vector] = intrinsic(_filled)
flipped: Callable[[Vector], Vector] = intrinsic(_flipped)
total: Callable[[Vector], float] = intrinsic(_total)

_define(operator.add, "fadd")
_define(operator.mul, "fmul")
_define(operator.truediv, "fdiv")
