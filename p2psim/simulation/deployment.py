"""The keys beside a protocol's `code` that say who runs it, from when, and what watches it."""

from collections.abc import Container, Iterable, Mapping
from itertools import count, takewhile
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from p2psim.core.errors import InputError, SettingError
from p2psim.core.names import is_word
from p2psim.core.problems import first_problem
from p2psim.core.settings import Duration, Listed, PositiveDuration, Settings, Share
from p2psim.core.units import SECOND, describe_duration, nanoseconds
from p2psim.core.usercode import Code
from p2psim.simulation.metrics import PERCENTILES

NO_ROLE = "other"
MAX_ROLES = 100
MAX_OBSERVATIONS = 1_000_000
_USUAL_OBSERVATIONS = 100
_OFF: dict[str, Any] = {"roles": {}, "observe": (), "links": None}


def _role_name(name: str) -> str:
    if not is_word(name):
        raise InputError(f"'{name}' must be letters, digits, - and _, as it ends metrics' names")
    if name in (f"p{percent}" for percent in PERCENTILES):
        raise InputError(f"'{name}' would read as a percentile in metrics. Choose another name")
    if name == NO_ROLE:
        raise InputError(f"'{name}' stands for the peers that have no role. Choose another name")
    return name


def _is_off(value: Any) -> bool:
    return isinstance(value, str | bool | None) and str(value).lower() in ("off", "false", "none")


class RoleSettings(Settings):
    """Some of a protocol's peers. Other keys are values of its settings for those peers alone."""

    model_config = ConfigDict(extra="allow")

    share: Share = Field(description="Their share of the peers that run the protocol.")
    code: Code | None = Field(
        None, description="For a SimPy protocol: another generator for them to run."
    )

    @model_validator(mode="before")
    @classmethod
    def _colons_spaced(cls, written: Any) -> Any:
        for key in written if isinstance(written, dict) else ():
            if ":" in str(key):
                raise SettingError(key, "needs a space after its colon")
        return written


class ObserverSettings(Settings):
    """A function that sees every peer's state at set times."""

    code: Code | None = Field(
        None, description="As `file.py:name`. By default the `observe` in a file of handlers."
    )
    every: PositiveDuration | None = Field(
        None, description="Time between calls. By default a hundredth of the measured time."
    )
    at: Annotated[tuple[Duration, ...], Listed] = Field(
        (), description="The times of the calls, in place of `every`."
    )

    @model_validator(mode="before")
    @classmethod
    def _code_alone(cls, written: Any) -> Any:
        return written if isinstance(written, dict | cls) else {"code": written}

    @model_validator(mode="after")
    def _one_schedule(self) -> Self:
        if self.at and self.every:
            raise SettingError("at", "give `at` or `every`, not both")
        return self

    def times(self, begin: int, end: int) -> Iterable[int]:
        """In ns, where the measured time is from `begin` to `end`."""
        if self.at:
            return sorted(set(map(nanoseconds, self.at)))
        if self.every:
            return takewhile(lambda time: time <= end, count(begin, nanoseconds(self.every)))
        steps = range(_USUAL_OBSERVATIONS + 1)
        return sorted({begin + (end - begin) * step // _USUAL_OBSERVATIONS for step in steps})


class Deployment(Settings):
    """A protocol that has a setting of one of these names keeps that name for itself."""

    start: Duration = Field(
        0.0, description="When the protocol begins: the peers that are online then join it."
    )
    share: Share = Field(
        1.0, description="The share of the peers that run it. Messages to the others are lost."
    )
    roles: dict[Annotated[str, AfterValidator(_role_name)], RoleSettings] = Field(
        default_factory=dict,
        max_length=MAX_ROLES,
        description="By name, peers that behave differently, such as free riders or attackers.",
    )
    observe: Annotated[tuple[ObserverSettings, ...], Listed] = Field(
        (), description="An [observer](measuring.md#observers), or a list of them."
    )
    links: str | None = Field(
        None, description="The field or key of a peer's state that lists the peers it links to."
    )

    @model_validator(mode="before")
    @classmethod
    def _without_what_is_off(cls, written: Any) -> Any:
        """So that an override can take away the roles or one of them, observers, or links."""
        if not isinstance(written, dict):
            return written
        kept = written | {key: off for key, off in _OFF.items() if _is_off(written.get(key, ""))}
        if isinstance(roles := kept.get("roles"), dict):
            kept["roles"] = {name: role for name, role in roles.items() if not _is_off(role)}
        return kept

    @model_validator(mode="after")
    def _roles_fit(self) -> Self:
        if (total := sum(role.share for role in self.roles.values())) > 1 + 1e-9:
            raise SettingError("roles", f"their shares add up to {total:.0%}, which is past 100%")
        return self

    @classmethod
    def taken_from(
        cls, given: Mapping[str, Any], own: Container[str]
    ) -> tuple[Self, dict[str, Any]]:
        """Splits a protocol's keys into these and its settings, of which `own` are the names."""
        ours = {k: value for k, value in given.items() if k in cls.model_fields and k not in own}
        try:
            deployment = cls.model_validate(ours)
        except ValidationError as error:
            raise first_problem(error, ours) from None
        return deployment, {key: value for key, value in given.items() if key not in ours}

    def observers(self, *, has_default: bool) -> tuple[ObserverSettings, ...]:
        """`has_default` says whether the protocol's own file has an `observe`."""
        if not has_default and any(each.code is None for each in self.observe):
            raise SettingError("observe", "needs `code`, as the protocol has no `observe(run)`")
        is_off = "observe" in self.model_fields_set and not self.observe
        is_left = has_default and not is_off and all(each.code for each in self.observe)
        return (*self.observe, *[ObserverSettings()] * is_left)

    def check_times(self, warmup: int, end: int) -> None:
        """Refuse times that do not fit a run. The two are in ns."""
        lasts = f"the run lasts {describe_duration(end / SECOND)}"
        if nanoseconds(self.start) >= end:
            raise SettingError("start", f"is not before the end: {lasts}")
        for each in self.observe:
            if any(nanoseconds(time) > end for time in each.at):
                raise SettingError("observe", f"a time is after the end: {lasts}")
            if any(nanoseconds(time) < warmup for time in each.at):
                raise SettingError("observe", "a time is in the warm-up, when nothing is recorded")
            if self.start and any(time <= self.start for time in each.at):
                raise SettingError("observe", "a time is not after `start`, so no peer has joined")
            if each.every and (end - warmup) / nanoseconds(each.every) > MAX_OBSERVATIONS:
                raise SettingError("observe", f"is past the limit of {MAX_OBSERVATIONS:,} calls")
