"""Errors that an option settles, spelt as the user can give that option where they are."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from pydantic import BaseModel, ValidationError

from p2psim.core.errors import InputError, suggestion
from p2psim.core.problems import problems

type Spelling = Callable[[str, object], str]
"""Writes an option's name and value."""


def as_keyword(option: str, value: object) -> str:
    return f"{option}={value!r}"


def as_flag(option: str, value: object) -> str:
    flag = f"--{option.replace('_', '-')}"
    if value is True:
        return flag
    return f"{flag} '{value}'" if " " in str(value) else f"{flag} {value}"


def as_key(section: str) -> Spelling:
    """The spelling of a scenario's keys under `section`."""

    def spell(option: str, value: object) -> str:
        written = f"'{value}'" if value in (",", ".") else value
        return f"{section}.{option}={'true' if value is True else written}"

    return spell


class OptionError(InputError):
    """Input that could mean several things.

    In the advice, `{}` stands for the option's choices, and `{name}` for one of the `others`.
    """

    def __init__(
        self, problem: str, option: str, *values: object, advice: str = "Give {}", **others: object
    ) -> None:
        self.problem, self.option, self.values = problem, option, values
        self.advice, self.others = advice, others
        super().__init__(self.spelt(as_keyword))

    def spelt(self, spell: Spelling) -> str:
        choices = " or ".join(spell(self.option, value) for value in self.values)
        advice = self.advice
        for name, value in self.others.items():
            advice = advice.replace(f"{{{name}}}", spell(name, value))
        return f"{self.problem}. {advice.replace('{}', choices)}"

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, self.args  # for worker processes, which send errors back pickled


def validated[Validated: BaseModel](
    model: type[Validated], given: dict[str, Any], spell: Spelling = as_keyword
) -> Validated:
    """The settings that options give, or an error that names the bad one as the user wrote it."""
    for name in given:
        if name not in model.model_fields:
            raise InputError(f"there is no option '{name}'. {suggestion(name, model.model_fields)}")
    try:
        return model(**given)
    except ValidationError as error:
        keys, problem = problems(error, given)[0]
    place = [spell(str(key), given[str(key)]) if key in given else str(key) for key in keys[:1]]
    raise InputError(": ".join([*place, problem]))


@contextmanager
def options_spelt(spell: Spelling) -> Iterator[None]:
    """Inside this, errors name options in the given way instead of as Python keywords."""
    try:
        yield
    except OptionError as error:
        raise InputError(error.spelt(spell)) from None
