"""The peer, its structs, its random stream and its choices in compiled code."""

import operator
from typing import Any

from numba import types
from numba.core.typing.templates import (
    AbstractTemplate,
    AttributeTemplate,
    infer_getattr,
    infer_global,
)
from numba.extending import lower_builtin, lower_getattr_generic, make_attribute_wrapper

from p2psim.core.errors import suggestion
from p2psim.simulation.engine.linking import NotCompilable, is_type_of
from p2psim.simulation.engine.records import ENGINE, PROTOCOL
from p2psim.simulation.engine.services import list_capacity
from p2psim.simulation.handlers import rules, tables
from p2psim.simulation.handlers.compiler.numba_types import (
    ChoiceType,
    ListType,
    PeerType,
    RandomType,
    StructType,
    primitive_method,
    type_of,
)
from p2psim.simulation.handlers.compiler.shared import compile_methods
from p2psim.simulation.handlers.compiler.storage import (
    check_number,
    constant_field,
    read_field,
    read_value,
    record_field,
    whole,
    write_field,
    write_value,
)
from p2psim.simulation.handlers.declarations import Event, Message, Timer
from p2psim.simulation.handlers.peer import Peer
from p2psim.simulation.handlers.randomness import Random
from p2psim.simulation.handlers.shapes import INT, WORD

compile_methods(PeerType, Peer)
compile_methods(RandomType, Random)
make_attribute_wrapper(PeerType, "id", "id")
make_attribute_wrapper(PeerType, "protocol", "_protocol")
make_attribute_wrapper(RandomType, "row", "_row")

_ENGINE_FIELDS = {"population": "peers", "_nanoseconds": "now", "_warmup": "warmup", "_end": "end"}
_PROTOCOL_CONSTANTS = {"_start": "start", "_salt": "salt"}


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, kind: StructType, name: str) -> Any:
        if name in kind.shape.fields:
            return type_of(kind.shape.fields[name].shape)
        if not name.startswith("_"):
            raise NotCompilable(rules.no_field(kind.shape.name, name, kind.shape.fields))
        return None


lower_getattr_generic(StructType)(read_field)


@infer_getattr
class _PeerAttributes(AttributeTemplate):  # type: ignore[misc]
    key = PeerType

    def generic_resolve(self, kind: PeerType, name: str) -> Any:
        if name in ("state", "settings"):
            return StructType(getattr(kind.shape, name))
        if name == "random":
            return RandomType()
        is_number = name in (*_ENGINE_FIELDS, *_PROTOCOL_CONSTANTS, "_last_handle")
        return types.int64 if is_number else None


@lower_getattr_generic(PeerType)
def _peer_attribute(context: Any, builder: Any, kind: PeerType, peer: Any, name: str) -> Any:
    protocol, row, _ = kind.unpack(builder, peer)
    if name in ("state", "settings"):
        address = row if name == "state" else constant_field(builder, protocol, "settings")
        return StructType(getattr(kind.shape, name)).pack(context, builder, protocol, address)
    if name == "random":
        return RandomType().pack(context, builder, row)
    if name in _PROTOCOL_CONSTANTS:
        return constant_field(builder, protocol, _PROTOCOL_CONSTANTS[name])
    if name == "_last_handle":
        return record_field(builder, PROTOCOL, protocol, "last_handle")
    engine = constant_field(builder, protocol, "engine")
    return record_field(builder, ENGINE, engine, _ENGINE_FIELDS[name])


def _event_kind(peer: PeerType, event: Any, base: type[Event], mistake: str) -> int:
    is_draft = isinstance(event, types.BaseNamedTuple)
    key = event.instance_class if is_draft else getattr(event, "shape", event)
    if (kind := peer.shape.kind_of(key, base)) is None:
        raise NotCompilable(mistake)
    return kind


def _constant(number: int) -> Any:
    return types.int64, lambda *_: whole(number)


@primitive_method(PeerType, "_message_kind")
def _message_kind(peer: PeerType, message: Any) -> Any:
    return _constant(_event_kind(peer, message, Message, rules.NOT_A_MESSAGE))


@primitive_method(PeerType, "_timer_kind")
def _timer_kind(peer: PeerType, timer: Any) -> Any:
    return _constant(_event_kind(peer, timer, Timer, rules.NOT_A_TIMER))


@primitive_method(PeerType, "_metric")
def _metric(peer: PeerType, name: Any) -> Any:
    if getattr(name, "literal_value", None) not in peer.shape.metrics:
        raise NotCompilable(rules.METRIC_NAME)
    return _constant(list(peer.shape.metrics).index(name.literal_value))


@primitive_method(PeerType, "_table")
def _table(peer: PeerType, name: Any) -> Any:
    return _constant(list(peer.shape.tables).index(name.literal_value))


@primitive_method(PeerType, "_fill_row")
def _fill_row(peer: PeerType, _row: Any, table: Any, names: Any, given: Any) -> Any:
    columns = peer.shape.tables[table.literal_value]
    word_of_types, places = tables.row_layout(
        columns, names.literal_value, lambda kind, at: is_type_of(kind, given[at])
    )
    for each in given:
        check_number(float, each)

    def emit(context: Any, builder: Any, _peer: Any, row: Any, *arguments: Any) -> None:
        def write(word: int, shape: Any, kind: Any, value: Any) -> None:
            write_value(context, builder, shape, builder.add(row, whole(WORD * word)), kind, value)

        write(tables.TYPES_WORD, INT, types.int64, whole(word_of_types))
        for index, word, shape in places:
            write(word, shape, given[index], builder.extract_value(arguments[-1], index))

    return types.none, emit


@primitive_method(PeerType, "_fill")
def _fill(kind: PeerType, _envelope: Any, event_kind: Any) -> Any:
    def emit(context: Any, builder: Any, peer: Any, envelope: Any, event: Any) -> None:
        _, cls, struct = kind.shape.kinds[_event_kind(kind, event_kind, Event, "")]
        assert cls is not None and struct is not None
        owner = StructType(struct)
        copy = owner.pack(context, builder, kind.unpack(builder, peer)[0], envelope)
        for index, name in enumerate(cls._draft._fields):
            if isinstance(event_kind, StructType):  # one that has arrived, and is passed on
                given = type_of(struct.fields[name].shape)
                value = read_field(context, builder, owner, event, name)
            else:
                given, value = event_kind[index], builder.extract_value(event, index)
            try:
                write_field(context, builder, owner, copy, name, given, value)
            except NotCompilable as mistake:
                words = NotCompilable.words_in(str(mistake))
                raise NotCompilable(f"{struct.name}.{name}: {words}") from None

    return types.none, emit


@primitive_method(PeerType, "_peers_at")
def _peers_at(kind: PeerType, _address: Any) -> Any:
    def emit(context: Any, builder: Any, peer: Any, address: Any) -> Any:
        protocol, length = kind.unpack(builder, peer)[0], read_value(context, builder, INT, address)
        capacity = context.compile_internal(
            builder, list_capacity, types.int64(types.int64), [length]
        )
        return ListType(INT).pack(context, builder, protocol, address, capacity)

    return ListType(INT), emit


@primitive_method(RandomType, "_whole")
def _whole(_random: RandomType, kind: Any) -> Any:
    check_number(int, kind)
    return types.int64, lambda context, builder, _, n: context.cast(builder, n, kind, types.int64)


def _compare_choices(comparison: Any, symbol: str) -> None:
    @infer_global(comparison)
    class Typing(AbstractTemplate):  # type: ignore[misc]
        prefer_literal = True

        def generic(self, arguments: Any, _keywords: Any) -> Any:
            choice, word = arguments
            if not isinstance(choice, ChoiceType) or not isinstance(word, types.StringLiteral):
                return None
            if word.literal_value not in choice.shape.words:
                hint = suggestion(word.literal_value, choice.shape.words)
                raise NotCompilable(f"this setting is never '{word.literal_value}'. {hint}")
            return types.boolean(choice, word)

    @lower_builtin(comparison, ChoiceType, types.StringLiteral)
    def lower(_context: Any, builder: Any, signature: Any, values: Any) -> Any:
        choice, word = signature.args
        index = whole(choice.shape.words.index(word.literal_value))
        return builder.icmp_signed(symbol, choice.unpack(builder, values[0])[0], index)


_compare_choices(operator.eq, "==")
_compare_choices(operator.ne, "!=")
