"""Settings of rates and buffers: of hosts' uplinks and downlinks, and of links between routers."""

import math
import re
from typing import Annotated, Any, NamedTuple

from pydantic import AfterValidator, BeforeValidator, Field, PlainSerializer, PlainValidator

from p2psim.core.errors import InputError
from p2psim.core.quantities import format_rate, format_size, parse_rate, parse_size
from p2psim.core.settings import Settings, Share
from p2psim.core.units import SECOND, format_duration, parse_duration

MAX_CLASSES = 100


class BufferSize(NamedTuple):
    """How much may wait in a queue: so many bytes, or else so many seconds at its rate."""

    bytes: int | None = None
    seconds: float = 0.0

    def nanoseconds(self, rate: float) -> float:
        return SECOND * (self.seconds if self.bytes is None else 8 * self.bytes / rate)

    def __str__(self) -> str:
        return format_duration(self.seconds) if self.bytes is None else format_size(self.bytes)

    @classmethod
    def parse(cls, text: object) -> BufferSize:
        if re.search(r"(?i)b(ytes?|its?)?\s*$", str(text)):
            return cls(bytes=parse_size(text))
        try:
            return cls(seconds=parse_duration(text))
        except InputError:
            raise InputError(
                f"'{text}' is not a buffer. Write a size such as 64kB, or a time such as 100ms"
            ) from None


def _router_names(value: Any) -> Any:
    if not isinstance(value, list | tuple) or len(value) != 2:
        raise InputError("a link is named by its two routers, such as [3, 7]")
    return tuple(map(str, value))


def _rate_or_topology(value: object) -> float | str:
    return "topology" if str(value).strip().lower() == "topology" else parse_rate(value)


def _format_link_rate(value: float | str) -> str:
    return value if isinstance(value, str) else format_rate(value)


Rate = Annotated[float, BeforeValidator(parse_rate), PlainSerializer(format_rate)]
Buffer = Annotated[
    BufferSize, PlainValidator(BufferSize.parse), PlainSerializer(str, return_type=str)
]
LinkName = Annotated[tuple[str, str], BeforeValidator(_router_names)]
LinkRate = Annotated[
    float | str, PlainValidator(_rate_or_topology), PlainSerializer(_format_link_rate)
]


class BandwidthClass(Settings):
    """The uplink and the downlink of some of the hosts."""

    up: Rate = Field(description="The uplink's rate, such as `38Mbit` or `5MB/s`.")
    down: Rate = Field(description="The downlink's rate.")
    buffer: Buffer = Field(
        BufferSize(seconds=10.0),
        description="What may wait in each of the two: a size, or a time at its rate.",
    )
    share: Share | None = Field(
        None, description="Of the peers. Classes without one divide what is left."
    )
    name: Annotated[str, BeforeValidator(str), Field(pattern=r"^[\w-]+$")] | None = Field(
        None, description="In metrics' names. By default `all`, or `class1`, `class2` and so on."
    )


class RatedLink(Settings):
    """One link between routers that has a rate, and a queue in each direction."""

    between: LinkName = Field(description="`[router, router]`.")
    rate: Rate = Field(description="Its rate, in each direction.")
    buffer: Buffer | None = Field(None, description="By default `link_buffer`.")


def class_names(classes: tuple[BandwidthClass, ...]) -> list[str]:
    numbered = (each.name or f"class{number}" for number, each in enumerate(classes, 1))
    return [classes[0].name or "all"] if len(classes) == 1 else list(numbered)


def class_shares(classes: tuple[BandwidthClass, ...]) -> list[float]:
    given = [each.share for each in classes if each.share is not None]
    rest = max(1 - sum(given), 0) / max(len(classes) - len(given), 1)
    return [rest if each.share is None else each.share for each in classes]


def _consistent(classes: tuple[BandwidthClass, ...]) -> tuple[BandwidthClass, ...]:
    if len(classes) > MAX_CLASSES:
        raise InputError(f"is past the limit of {MAX_CLASSES} classes")
    if classes and not math.isclose(total := sum(class_shares(classes)), 1, abs_tol=0.011):
        raise InputError(f"the classes' shares add up to {total:.0%}, and not to 100%")
    if len(set(class_names(classes))) < len(classes):
        raise InputError("two classes have the same name")
    return classes


def _as_list(value: Any) -> Any:
    return [value] if isinstance(value, dict) else () if value is None else value


Bandwidth = Annotated[
    tuple[BandwidthClass, ...], BeforeValidator(_as_list), AfterValidator(_consistent)
]
