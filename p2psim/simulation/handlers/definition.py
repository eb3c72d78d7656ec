"""Reading a protocol's file: its settings, state, events and handlers. Nothing here compiles."""

import inspect
import numbers
import re
import typing
from collections.abc import Callable, Mapping
from types import FunctionType, ModuleType
from typing import Any, NamedTuple

import pydantic
from pydantic import ConfigDict, ValidationError, create_model

from p2psim.core.errors import InputError, SettingError, suggestion
from p2psim.core.problems import first_problem
from p2psim.core.settings import Settings
from p2psim.core.usercode import blame_user, signature_of
from p2psim.simulation.deployment import Deployment
from p2psim.simulation.handlers.aliasing import AliasChecker
from p2psim.simulation.handlers.declarations import (
    Event,
    Length,
    Message,
    Timer,
    Workload,
    annotations_of,
)
from p2psim.simulation.handlers.measurements import Measurements
from p2psim.simulation.handlers.reachable import Reachable
from p2psim.simulation.handlers.shapes import (
    INT,
    Field,
    Number,
    ShapeReader,
    Struct,
    StructArray,
    add_fixed_field,
    check_annotated,
    hints_of,
    lay_out,
    setting_shape,
)

# The engine's records.py has these too, in types that would load NumPy. A test holds them equal.
ROW_HEADER_BYTES, ENVELOPE_BYTES, SENDER_OFFSET = 16, 24, 8
MAX_EVENT_KINDS, MAX_LAYOUT_ENTRIES = 62, 1024

MAX_STRUCT_BYTES = 100_000_000
_RESERVED_SETTINGS = ("code", "summary", "compiled")


class EventKind(NamedTuple):
    """A handler, and the timer or message that it takes. Joining and leaving take none."""

    handler: FunctionType | None
    cls: type[Event] | None = None
    struct: Struct | None = None


class Layout(NamedTuple):
    """The sizes that a protocol's settings give it."""

    table: dict[int, int]
    row_bytes: int
    envelope_bytes: list[int]  # by kind


class Definition:
    """All that a module of handlers declares. The kinds of event are numbered as in `kinds`."""

    def __init__(self, module: ModuleType) -> None:
        self.names = names = vars(module)
        reader = ShapeReader()
        self.state = reader.struct(names.get("State", type("State", (), {})), ROW_HEADER_BYTES)
        self._settings_model, self.settings = _settings(names.get("Settings", object))

        timers = _subclasses(names, Timer) + _subclasses(names, Workload)
        messages = _subclasses(names, Message)
        if len(timers) + len(messages) > MAX_EVENT_KINDS:
            raise InputError(
                f"a protocol is limited to {MAX_EVENT_KINDS} kinds of message and timer"
            )
        _check_handler_names(names, timers + messages)
        self.kinds = [EventKind(_handler(names, name, "peer")) for name in ("on_join", "on_leave")]
        self.first_message = len(self.kinds) + len(timers)
        self.kinds += [_event_kind(names, cls, reader) for cls in timers + messages]
        self._check = _handler(names, "check_settings", "settings")
        self.reachable = Reachable(handler for handler, _, _ in self.kinds if handler)
        for function, tree in self.reachable.trees.items():
            AliasChecker(function.__code__.co_filename, reader.containers).visit(tree)
        measurements = Measurements(self.reachable)
        self.metrics, self.tables = measurements.metrics, measurements.tables

    def deployed(self, given: Mapping[str, Any]) -> tuple[Deployment, list[Settings]]:
        """From a protocol's keys: its deployment, and its settings with no role and with each."""
        deployment, own = Deployment.taken_from(given, self._settings_model.model_fields)
        settings = [self.validated(own)]
        for name, role in deployment.roles.items():
            try:
                if role.code:
                    raise SettingError("code", "handlers have one file for all. Give it a setting")
                settings.append(self.validated(own | (role.model_extra or {})))
            except SettingError as error:
                raise SettingError(f"roles.{name}.{error.key}".rstrip("."), error.message) from None
        return deployment, settings

    def workloads(self, settings: Settings) -> dict[int, int]:
        """By kind, the number of jobs."""
        counts = {}
        for kind, (_, cls, _) in enumerate(self.kinds):
            if cls and issubclass(cls, Workload):
                try:
                    counts[kind] = _size(cls.count, settings)
                except InputError as error:
                    raise InputError(f"{cls.__name__}.count: {error}") from None
        return counts

    def validated(self, given: Mapping[str, Any]) -> Settings:
        settings = self._parsed(values := dict(given))
        for name, default in _derived_defaults(self.names.get("Settings", object)).items():
            if name not in given:
                with blame_user(f"the default of {name}"):
                    values[name] = default(settings)
                settings = self._parsed(values)
        for name, value in settings:
            if isinstance(value, int) and not -INT.limit <= value < INT.limit:
                raise SettingError(name, "does not fit a whole number of 64 bits")
        if check := self._check:
            with blame_user("check_settings"):
                complaint = _complaint(check, settings)
            if complaint:
                raise SettingError("", complaint)
        return settings

    def defaults(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """Of the settings that are not given, as a scenario writes them. Some follow others."""
        derived = _derived_defaults(self.names.get("Settings", object))
        return self.deployed(given)[1][0].model_dump(mode="json", exclude={*given, *derived})

    def _parsed(self, values: dict[str, Any]) -> Settings:
        try:
            return self._settings_model.model_validate(values)
        except ValidationError as error:
            raise first_problem(error, values) from None

    def layout(self, *settings: Settings) -> Layout:
        """With the settings of several roles, each size is the largest that any gives it."""
        table: dict[int, int] = {}

        def largest(length: Length) -> int:
            return max(_size(length, each) for each in settings)

        def bytes_of(struct: Struct | None) -> int:
            size = lay_out(struct, largest, table) if struct else 0
            if struct and size > MAX_STRUCT_BYTES:
                raise InputError(
                    f"{struct.name} takes {size:,} bytes, past the limit of {MAX_STRUCT_BYTES:,}"
                )
            return size

        layout = Layout(table, bytes_of(self.state), [bytes_of(kind.struct) for kind in self.kinds])
        if len(table) > MAX_LAYOUT_ENTRIES:
            raise InputError("a protocol is limited to about 300 lists and arrays")
        return layout

    def kind_of(self, cls_or_struct: Any, base: type[Event]) -> int | None:
        """The number of the kind with this draft class or struct, if it is a `base`."""
        for number, (_, cls, struct) in enumerate(self.kinds):
            if cls and issubclass(cls, base) and cls_or_struct in (cls._draft, struct):
                return number
        return None


def _settings(cls: type) -> tuple[type[Settings], Struct]:
    hints = hints_of(cls)
    struct, fields = Struct("Settings", is_constant=True), dict[str, Any]()
    check_annotated(cls)
    for name in annotations_of(cls):
        try:
            if name in _RESERVED_SETTINGS or name.startswith("_") or hasattr(Settings, name):
                raise InputError("this name is taken. Choose another")
            add_fixed_field(struct, name, setting_shape(hints[name]), None)
        except InputError as error:
            raise InputError(f"Settings.{name}: {error}") from None
        fields[name] = (hints[name], getattr(cls, name, ...))
    for name in _derived_defaults(cls):
        fields[name] = (hints[name], pydantic.Field(None, validate_default=False))
    return create_model("Settings", __base__=_AsWritten, **fields), struct


def _derived_defaults(cls: type) -> dict[str, Callable[[Settings], Any]]:
    """The defaults that are functions of the other settings."""
    defaults = {name: getattr(cls, name, None) for name in annotations_of(cls)}
    return {name: each for name, each in defaults.items() if isinstance(each, FunctionType)}


def _complaint(check: FunctionType, settings: Settings) -> str | None:
    try:
        check(settings)
    except ValueError as error:
        return str(error) or "check_settings refuses them"
    return None


class _AsWritten(Settings):
    """A protocol's defaults are written as in a scenario, such as "10s"."""

    model_config = ConfigDict(validate_default=True)


def _subclasses(names: dict[str, Any], base: type[Event]) -> list[type[Event]]:
    """Less those that only lend their fields to others, and have no handler."""
    found = [
        v for v in names.values() if isinstance(v, type) and issubclass(v, base) and v is not base
    ]
    return [
        cls
        for cls in dict.fromkeys(found)
        if _handler_name(cls) in names or not any(cls in other.__mro__[1:] for other in found)
    ]


def _handler_name(cls: type) -> str:
    words = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", cls.__name__)
    return f"on_{words.lower()}"


def _check_handler_names(names: dict[str, Any], events: list[type[Event]]) -> None:
    expected = ["on_join", "on_leave", *map(_handler_name, events)]
    if twice := [name for name in expected if expected.count(name) > 1]:
        raise InputError(f"{twice[0]} would handle two kinds of event. Rename a class")
    for name, value in names.items():
        if name.startswith("on_") and inspect.isfunction(value) and name not in expected:
            raise InputError(f"{name} handles no message or timer. {suggestion(name, expected)}")
    if "on_join" not in names and not any(issubclass(each, Workload) for each in events):
        raise InputError(
            "there is no on_join(peer), so nothing would ever happen. "
            "A SimPy protocol is named with its function, as in file.py:name"
        )


def _handler(names: dict[str, Any], name: str, *parameters: str) -> FunctionType | None:
    handler = names.get(name)
    if handler is None:
        return None
    is_plain = isinstance(handler, FunctionType) and not inspect.isgeneratorfunction(handler)
    if not is_plain or len(signature_of(handler).parameters) != len(parameters):
        raise InputError(f"{name} must be a function of ({', '.join(parameters)}), with no yield")
    return typing.cast(FunctionType, handler)


def _event_kind(names: dict[str, Any], cls: type[Event], reader: ShapeReader) -> EventKind:
    nouns = {Message: "message", Timer: "timer", Workload: "job"}
    name, noun = _handler_name(cls), next(nouns[each] for each in nouns if issubclass(cls, each))
    if name not in names:
        raise InputError(f"{cls.__name__} has no handler. Add `def {name}(peer, {noun}):`")
    if issubclass(cls, Workload):
        return EventKind(_handler(names, name, "peer", noun), cls, _job_struct(cls))
    struct = reader.struct(cls, ENVELOPE_BYTES)
    if any(isinstance(field.shape, StructArray) for field in struct.fields.values()):
        raise InputError(f"{cls.__name__}: only a State can hold an array of a class")
    if issubclass(cls, Message):
        if "sender" in struct.fields:
            raise InputError(f"{cls.__name__}.sender: every message has it already")
        struct.fields["sender"] = Field(Number(int, 4), SENDER_OFFSET)
    return EventKind(_handler(names, name, "peer", noun), cls, struct)


def _job_struct(cls: type[Workload]) -> Struct:
    if annotations_of(cls) or not hasattr(cls, "count"):
        raise InputError(
            f'{cls.__name__}: a workload has no fields, but a count, as in count = "lookups"'
        )
    struct = Struct(cls.__name__)
    struct.fields["number"] = Field(INT, ENVELOPE_BYTES)
    return struct


def _size(size: Length, settings: Settings) -> int:
    value: Any = size
    if isinstance(size, str):
        if size not in (known := type(settings).model_fields):
            raise InputError(f"there is no setting '{size}'. {suggestion(size, known)}")
        value = getattr(settings, size)
    elif callable(size):
        with blame_user("its size"):
            value = size(settings)
    if not isinstance(value, numbers.Integral) or int(value) < 0:
        raise InputError(f"its size must be a whole number from 0, not {value!r}")
    return int(value)
