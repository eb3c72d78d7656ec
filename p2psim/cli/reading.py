"""The flags for reading a trace or a file of delays, made from the options' models."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from p2psim.core.options import as_flag, options_spelt, validated
from p2psim.core.settings import Settings
from p2psim.traces.settings import ReadOptions

TraceArgument = Annotated[
    str, typer.Argument(metavar="TRACE", help="A trace file, or the name of a fetched trace.")
]

type Command = Callable[..., None]

_METAVARS = {
    "crawl_period": "DURATION",
    "missed_crawls": "N",
    "time_zone": "ZONE",
    **dict.fromkeys(["up_values", "down_values", "unknown_values"], "STATE,..."),
}


def with_flags_for(model: type[Settings]) -> Callable[[Command], Command]:
    """Put a flag for each of the model's fields in place of a command's parameter `read`.

    Errors from the command then name flags, not Python keywords.
    """

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def wrapper(**arguments: Any) -> None:
            given = {name: arguments.pop(name) for name in model.model_fields}
            with options_spelt(as_flag):
                given = {name: value for name, value in given.items() if value not in (None, [])}
                command(**arguments, read=validated(model, given, as_flag))

        signature = inspect.signature(command, eval_str=True)
        parameters = [each for each in signature.parameters.values() if each.name != "read"]
        parameters += [_flag(name, field) for name, field in model.model_fields.items()]
        wrapper.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
        wrapper.__annotations__ = {each.name: each.annotation for each in parameters}
        return wrapper

    return decorate


with_read_options = with_flags_for(ReadOptions)


def _flag(name: str, field: FieldInfo) -> inspect.Parameter:
    switch, repeats = field.annotation is bool, get_origin(field.annotation) is tuple
    literals = (each for each in get_args(field.annotation) if get_origin(each) is Literal)
    choices = "|".join(get_args(next(literals, None)))
    metavar = None if switch else choices or _METAVARS.get(name, "NAME")
    option = typer.Option(as_flag(name, True), help=field.description, metavar=metavar)
    given: Any = bool if switch else list[str] if repeats else str
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=None, annotation=Annotated[given | None, option])
