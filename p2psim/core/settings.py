"""The base of every settings model, and the field types that they share."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    model_validator,
)

from p2psim.core.errors import InputError, SettingError, suggestion
from p2psim.core.quantities import format_size, parse_size
from p2psim.core.units import format_duration, nanoseconds, parse_duration, parse_share


class Settings(BaseModel):
    """Immutable and validated. A field's description is its entry in the scenario reference.

    Defaults are written as they are held (seconds, shares), and input as people write it.
    """

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        defer_build=True,
        allow_inf_nan=False,
    )

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, written: Any) -> Any:
        if isinstance(written, dict) and cls.model_config.get("extra") == "forbid":
            for key in map(str, written):
                if key not in cls.model_fields:
                    raise SettingError(key, f"unknown key. {suggestion(key, cls.model_fields)}")
        return written


def _positive(seconds: float) -> float:
    if nanoseconds(seconds) == 0:
        raise InputError("must be longer than zero")
    return seconds


def _not_a_flag(value: Any) -> Any:
    if isinstance(value, bool):
        raise InputError(f"must be a whole number, not {str(value).lower()}")
    return value


Duration = Annotated[float, BeforeValidator(parse_duration), PlainSerializer(format_duration)]
"""Written with a unit, held in seconds."""

PositiveDuration = Annotated[Duration, AfterValidator(_positive)]

Share = Annotated[float, BeforeValidator(parse_share)]
"""Written as 70% or 0.7, held from 0 to 1."""

Size = Annotated[int, BeforeValidator(parse_size), PlainSerializer(format_size)]
"""Written as 128kB, held in bytes."""

Whole = Annotated[int, Field(ge=0), BeforeValidator(_not_a_flag)]
Count = Annotated[int, Field(ge=1), BeforeValidator(_not_a_flag)]

Listed = BeforeValidator(lambda value: value if isinstance(value, list | tuple) else [value])
"""For a list whose only item may go without brackets."""

InputFile = Path
"""A file that a run reads. The scenario loader makes it absolute, and sweeps checksum it."""
