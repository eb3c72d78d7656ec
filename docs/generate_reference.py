"""Rewrite the tables of scenario.md and metrics.md from the code: run it with no arguments."""

from collections.abc import Iterator
from pathlib import Path
from typing import Literal, get_args, get_origin

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from p2psim.core.settings import Settings
from p2psim.prediction.settings import BUILT_IN, UserPredictorSettings
from p2psim.scenario.model import Scenario
from p2psim.scenario.values import label
from p2psim.simulation.deployment import Deployment
from p2psim.simulation.settings import ProtocolSettings
from p2psim.store.metrics import BY_TOPIC

DOCS = Path(__file__).parent
MARK = "<!-- docs/generate_reference.py writes everything below this line. -->\n"
_BOUNDS = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}


def current_pages() -> dict[Path, str]:
    tables = {DOCS / "scenario.md": _sections("", Scenario), DOCS / "metrics.md": _metric_tables()}
    return {
        page: page.read_text("utf-8").partition(MARK)[0] + MARK + "".join(lines)
        for page, lines in tables.items()
    }


def _metric_tables() -> Iterator[str]:
    for title, metrics in BY_TOPIC.items():
        yield f"\n## {title}\n\n| name | label | unit | kind | meaning |\n|---|---|---|---|---|\n"
        for name, *words in metrics:
            cells = [f"`{name}`", *(text.replace("|", "\\|") for text in words)]
            yield f"| {' | '.join(cells)} |\n"


def _sections(key: str, model: type[BaseModel]) -> Iterator[str]:
    """The model's table, and then those of the models inside it."""
    yield f"\n### {f'`{key}`' if key else 'Top level'}\n\n{model.__doc__.splitlines()[0]}\n"
    if model.model_fields:
        yield "\n| key | default | meaning |\n|---|---|---|\n"
    blank = model.model_construct()
    for name, field in model.model_fields.items():
        yield f"| `{name}` | {_default(blank, name, field)} | {_meaning(field)} |\n"
    for name, field in model.model_fields.items():
        for ending, inner in _inner_models(field).items():
            inner_key = f"{key.removesuffix(', deployment')}.{name}{ending}"
            yield from _sections(inner_key.lstrip("."), inner)


def _inner_models(field: FieldInfo) -> dict[str, type[BaseModel]]:
    """By what follows the field's name in their keys."""
    models = [
        part
        for part in _parts(field.annotation)
        if isinstance(part, type) and issubclass(part, BaseModel)
    ]
    if models == [Settings]:  # the predictors, each of which has a model of its own
        built_in = {f".{name}": model for name, model in BUILT_IN.items()}
        return built_in | {".<label>": UserPredictorSettings}
    if models == [ProtocolSettings]:
        return {".<label>": ProtocolSettings, ".<label>, deployment": Deployment}
    ending = {dict: ".<label>", tuple: ".<number>"}.get(get_origin(field.annotation), "")
    return {ending: models[0]} if models else {}


def _parts(annotation: object) -> Iterator[object]:
    yield annotation
    for argument in get_args(annotation):
        yield from _parts(argument)


def _default(blank: BaseModel, name: str, field: FieldInfo) -> str:
    if field.is_required():
        return "required"
    value = blank.model_dump(mode="json", include={name})[name]
    if isinstance(value, dict) and _inner_models(field):
        value = None if isinstance(getattr(blank, name), BaseModel) else list(value)
    return "" if value in (None, [], {}) else f"`{label(value)}`"


def _meaning(field: FieldInfo) -> str:
    sentences = [field.description]
    literals = [part for part in _parts(field.annotation) if get_origin(part) is Literal]
    choices = [choice for literal in literals for choice in get_args(literal)]
    if any(str(choice) not in field.description for choice in choices):
        sentences.append(f"Names: {', '.join(f'`{choice}`' for choice in choices)}.")
    limits = [
        f"{words} {getattr(rule, bound):,}"
        for bound, words in _BOUNDS.items()
        for rule in field.metadata
        if hasattr(rule, bound)
        and getattr(rule, "ge", None) not in (0, 1)  # which go without saying
    ]
    if limits:
        sentences.append(" and ".join(limits).capitalize() + ".")
    return " ".join(sentences).replace("|", "\\|")


if __name__ == "__main__":
    for page, text in current_pages().items():
        page.write_text(text, "utf-8")
