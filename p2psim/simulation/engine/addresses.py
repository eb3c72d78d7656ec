"""Reaching memory and compiled code by address, which Numba has no functions for.

The engine is compiled once and each protocol apart from it, so they share plain addresses and not
typed arrays. Whoever takes an address keeps its array alive.
"""

import mmap
from contextlib import suppress
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy.typing import NDArray

CACHE_LINE = 64  # bytes
_HUGE_PAGE = 1 << 21


def address_of(array: NDArray[Any]) -> int:
    return int(array.ctypes.data)


def aligned_bytes(count: int) -> NDArray[np.uint8]:
    """Zeros in whole cache lines. Pages cost no memory until they are written."""
    # NumPy asks for huge pages from 4 MB on. They make reading at random much quicker.
    boundary = _HUGE_PAGE if count > _HUGE_PAGE // 4 else CACHE_LINE
    memory = np.zeros(count + 2 * boundary, np.uint8)
    skip = -address_of(memory) % boundary
    return memory[skip : skip + count]


def sparse_bytes(count: int) -> NDArray[np.uint8]:
    """The same in small pages, so that less goes to waste where little is written."""
    try:
        memory = mmap.mmap(-1, count + CACHE_LINE, access=mmap.ACCESS_COPY)
    except OSError as error:
        raise MemoryError(f"Unable to allocate {count / 1e9:.1f} GB") from error
    if hasattr(mmap, "MADV_NOHUGEPAGE"):
        with suppress(OSError):  # a kernel without huge pages
            memory.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(memory, np.uint8, count)


@intrinsic
def record_at(_typing: Any, address: Any, dtype: Any) -> Any:
    """The record of a structured `dtype` that lies at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

    return dtype.dtype(types.int64, dtype), emit


@intrinsic
def array_at(_typing: Any, address: Any, shape: Any, dtype: Any) -> Any:
    """The contiguous array that lies at an address."""

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        lengths = cgutils.unpack_tuple(builder, arguments[1])
        return emit_array(context, builder, signature.return_type, arguments[0], lengths)

    lengths = types.UniTuple(types.int64, len(shape))
    return types.Array(dtype.dtype, len(shape), "C")(types.int64, lengths, dtype), emit


def emit_array(context: Any, builder: Any, kind: Any, address: Any, lengths: list[Any]) -> Any:
    array = context.make_array(kind)(context, builder)
    strides = [cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))]
    for length in reversed(lengths[1:]):
        strides.insert(0, builder.mul(strides[0], length))
    data = builder.inttoptr(address, array.data.type)
    context.populate_array(
        array, data=data, shape=lengths, strides=strides, itemsize=strides[-1], meminfo=None
    )
    return array._getvalue()


@intrinsic
def prefetch(_typing: Any, address: Any) -> Any:
    """Start loading a cache line that will be needed soon. Any address is safe."""

    def emit(_context: Any, builder: Any, _signature: Any, arguments: Any) -> None:
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        hint = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        for_reading, every_level, as_data = map(cgutils.int32_t, (0, 3, 1))
        pointer = builder.inttoptr(arguments[0], cgutils.voidptr_t)
        builder.call(hint, [pointer, for_reading, every_level, as_data])

    return types.void(types.int64), emit


def compiled_address(kernel: Any, argument_types: tuple[Any, ...]) -> int:
    """Where a kernel's code for these types lies, once it is compiled or read from the cache."""
    kernel.compile(argument_types)
    compiled = kernel.overloads[argument_types]
    return int(compiled.library.get_pointer_to_function(compiled.fndesc.llvm_func_name))


@intrinsic
def call_at(_typing: Any, address: Any, arguments: Any) -> Any:
    """Call the kernel at a `compiled_address`, which returns nothing. Its errors pass through."""

    def emit(context: Any, builder: Any, signature: Any, given: Any) -> Any:
        callee = types.none(*signature.args[1])
        kind = context.call_conv.get_function_type(callee.return_type, callee.args)
        function = builder.inttoptr(given[0], kind.as_pointer())
        return emit_call(
            context, builder, function, callee, cgutils.unpack_tuple(builder, given[1])
        )

    return types.none(types.int64, arguments), emit


def emit_call(context: Any, builder: Any, function: Any, signature: Any, arguments: Any) -> Any:
    status, result = context.call_conv.call_function(
        builder, function, signature.return_type, signature.args, arguments
    )
    with cgutils.if_unlikely(builder, status.is_error):
        context.call_conv.return_status_propagate(builder, status)
    return result


@intrinsic
def ask_python(_typing: Any, function: Any, argument: Any) -> Any:
    """Call the Python function whose `id` is given, from a float to a float."""

    def emit(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        python = context.get_python_api(builder)
        lock = python.gil_ensure()
        boxed = python.float_from_double(arguments[1])
        answer = python.call_function_objargs(builder.inttoptr(arguments[0], python.pyobj), [boxed])
        python.decref(boxed)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, answer)):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        value = python.float_as_double(answer)
        python.decref(answer)
        python.gil_release(lock)
        return value

    return types.float64(types.int64, types.float64), emit
