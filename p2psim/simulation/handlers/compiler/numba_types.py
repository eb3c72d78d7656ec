"""Numba's types for what handlers see. Each is a few addresses, so none is counted or freed."""

import hashlib
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_getattr
from numba.extending import lower_builtin, models, register_model

from p2psim.simulation.handlers import shapes
from p2psim.simulation.handlers.definition import Definition

NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}


class Shaped(types.Type):  # type: ignore[misc]
    """Numba puts a type's name into the names of compiled functions, so it has a digest."""

    members: tuple[str, ...]  # each an int64

    def __init__(self, name: str, shape: Any, description: str) -> None:
        self.shape = shape
        super().__init__(f"{name}#{hashlib.sha256(description.encode()).hexdigest()[:12]}")

    @property
    def key(self) -> Any:
        return self.shape

    def pack(self, context: Any, builder: Any, *values: Any) -> Any:
        packed = cgutils.create_struct_proxy(self)(context, builder)
        for name, value in zip(self.members, values, strict=True):
            setattr(packed, name, value)
        return packed._getvalue()

    def unpack(self, builder: Any, value: Any) -> list[Any]:
        return [builder.extract_value(value, index) for index in range(len(self.members))]


class PeerType(Shaped):
    members = ("protocol", "row", "id")
    shape: Definition


class RandomType(Shaped):
    members = ("row",)

    def __init__(self) -> None:
        super().__init__("Random", None, "")


class ChoiceType(Shaped):
    members = ("index",)

    def __init__(self, choice: shapes.Choice) -> None:
        super().__init__("str", choice, shapes.describe(choice))


class StructType(Shaped):
    members = ("protocol", "address")

    def __init__(self, struct: shapes.Struct) -> None:
        super().__init__(struct.name, struct, shapes.describe(struct))


class SequenceType(Shaped, types.IterableType):  # type: ignore[misc]
    dtype: Any

    @property
    def iterator_type(self) -> SequenceIteratorType:
        return SequenceIteratorType(self)


class ListType(SequenceType):
    """Its shape is that of its items."""

    members = ("protocol", "address", "capacity")
    mutable = True

    def __init__(self, item: Any) -> None:
        self.dtype = type_of(item)
        super().__init__("list", item, shapes.describe(item))


class StructArrayType(SequenceType):
    members = ("protocol", "address")

    def __init__(self, array: shapes.StructArray) -> None:
        self.dtype = type_of(array.item)
        super().__init__("Array", array, shapes.describe(array))


class SequenceIteratorType(types.SimpleIteratorType):  # type: ignore[misc]
    def __init__(self, sequence: SequenceType) -> None:
        self.sequence = sequence
        super().__init__(f"iter({sequence})", sequence.dtype)

    @property
    def key(self) -> Any:
        return self.sequence


def type_of(shape: Any) -> Any:
    """What reading something of this shape gives."""
    match shape:
        case shapes.Number(kind):
            return NUMBERS[kind]
        case shapes.Column(number):
            return type_of(number)
        case shapes.Choice():
            return ChoiceType(shape)
        case shapes.Row(cls, fields):
            return types.BaseTuple.from_types([type_of(each) for _, each, _ in fields], cls)
        case shapes.BoundedList(item):
            return ListType(item)
        case shapes.NumberArray(item, sizes):
            return types.Array(type_of(item), len(sizes), "C")
        case shapes.StructArray():
            return StructArrayType(shape)
    return StructType(shape)


class _Addresses(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Shaped) -> None:
        super().__init__(manager, kind, [(name, types.int64) for name in kind.members])


for _kind in (PeerType, RandomType, ChoiceType, StructType, ListType, StructArrayType):
    register_model(_kind)(_Addresses)


@register_model(SequenceIteratorType)
class _Iterator(models.StructModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: SequenceIteratorType) -> None:
        members = [("sequence", kind.sequence), ("index", types.EphemeralPointer(types.int64))]
        super().__init__(manager, kind, members)


type Emit = Callable[..., Any]
"""Writes LLVM code, given the context, the builder and each argument's value."""

type Primitive = Callable[..., tuple[Any, Emit]]
"""From the arguments' types to the result's type, and the code. Quicker to compile than Python."""


def primitive_method(receiver: type[Shaped], name: str) -> Callable[[Primitive], Primitive]:
    def register(define: Primitive) -> Primitive:
        class Method(AbstractTemplate):  # type: ignore[misc]
            key = (receiver, name)
            prefer_literal = True

            def generic(self, arguments: Any, _keywords: Any) -> Any:
                result = define(self.this, *arguments)[0]
                return result(*arguments).replace(recvr=self.this)

        @infer_getattr
        class Attribute(AttributeTemplate):  # type: ignore[misc]
            key = receiver

            def generic_resolve(self, kind: Any, attribute: str) -> Any:
                return types.BoundFunction(Method, kind) if attribute == name else None

        @lower_builtin((receiver, name), receiver, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return define(*signature.args)[1](context, builder, *values)

        return define

    return register
