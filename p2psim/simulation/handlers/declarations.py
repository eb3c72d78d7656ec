"""The words in which a protocol declares its state, its messages and its timers."""

from annotationlib import Format, get_annotations
from collections import namedtuple
from collections.abc import Callable
from itertools import takewhile
from typing import (
    TYPE_CHECKING,
    Annotated,
    Any,
    ClassVar,
    NamedTuple,
    TypeAliasType,
    dataclass_transform,
)

type Length = int | str | Callable[[Any], int]
"""A number, the name of a setting, or a function of the settings."""


class Bits(NamedTuple):
    count: int  # type: ignore[assignment]


Int8 = Annotated[int, Bits(8)]
Int16 = Annotated[int, Bits(16)]
Int32 = Annotated[int, Bits(32)]


if TYPE_CHECKING:

    class Array[Item](Any):  # type: ignore[misc]
        """To a type checker it is anything, as it may be NumPy's array or a row of a class."""

else:

    class Array[Item]:
        """Annotates a field of a fixed length: `weights: Array[float] = array_of(8)`."""


class Capacity(NamedTuple):
    size: Length


class Dimensions(NamedTuple):
    sizes: tuple[Length, ...]


def up_to(size: Length) -> Any:
    """The most that a list can hold, as in `contacts: list[int] = up_to(20)`. It starts empty."""
    return Capacity(size)


def array_of(*sizes: Length) -> Any:
    """An array's length in each dimension. It starts as zeros."""
    return Dimensions(sizes)


def annotations_of(cls: type) -> dict[str, Any]:
    """A class's fields, and those that it inherits from the user's other classes."""
    found: dict[str, Any] = {}
    for base in reversed(cls.__mro__):
        if base.__module__ != __name__:
            found |= get_annotations(base, format=Format.FORWARDREF)
    return {name: unaliased(hint) for name, hint in found.items()}


def unaliased(hint: Any) -> Any:
    """What a name from a `type` statement stands for."""
    return unaliased(hint.__value__) if isinstance(hint, TypeAliasType) else hint


class Event:
    """Calling the class gives a named tuple, whose fields are copied when it is sent or set."""

    _draft: Any

    def __init_subclass__(cls) -> None:
        names = list(annotations_of(cls))
        optional = list(takewhile(lambda name: hasattr(cls, name), reversed(names)))
        defaults = [getattr(cls, name) for name in reversed(optional)]
        empty = [() if isinstance(each, Capacity | Dimensions) else each for each in defaults]
        cls._draft = namedtuple(cls.__name__, names, defaults=empty, module=__name__)  # type: ignore[misc]

    def __new__(cls, *fields: Any, **named: Any) -> Any:
        return cls._draft(*fields, **named)


@dataclass_transform(frozen_default=True)
class Message(Event):
    """A kind of message. `on_name(peer, message)` handles the class `Name`."""

    sender: int


@dataclass_transform(frozen_default=True)
class Timer(Event):
    """A kind of timer. `on_name(peer, timer)` handles the class `Name`."""


class Workload(Event):
    """Jobs that come evenly over the measured time, each to a random peer that is online."""

    count: ClassVar[Length]
    number: int
    """Which of them this one is, from 0."""
