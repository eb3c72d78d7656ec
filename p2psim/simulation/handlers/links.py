"""Where a state of handlers holds the peers that it links to."""

from collections.abc import Callable
from typing import Any

from p2psim.core.errors import InputError, SettingError, suggestion
from p2psim.simulation.deployment import Deployment
from p2psim.simulation.handlers import shapes
from p2psim.simulation.handlers.definition import Definition

type Links = list[str] | Callable[[Any], Any]
"""A path of fields, or a function of one state."""


def find_links(definition: Definition, deployment: Deployment) -> Links | None:
    """The scenario's word, even `off`, overrides the `links` in the protocol's file."""
    is_named = "links" in deployment.model_fields_set
    links = deployment.links if is_named else definition.names.get("links")
    if links is None or callable(links):
        return links
    if links not in definition.state.fields and callable(definition.names.get(links)):
        return definition.names[links]  # type: ignore[no-any-return]
    try:
        return path_to_numbers(definition.state, str(links))
    except InputError as error:
        raise SettingError("links", str(error)) from None


def path_to_numbers(state: shapes.Struct, written: str) -> list[str]:
    """The names in a path such as "buckets.contacts", which must lead to whole numbers."""
    path, shape = written.split("."), state
    for name in path:
        fields = _fields(shape)
        if name not in fields:
            hint = suggestion(name, fields) if fields else "Leave it out."
            raise InputError(f"the state has no field '{name}' there. {hint}")
        shape = getattr(fields[name], "item", fields[name])
    if fields := _fields(shape):
        raise InputError(f"add the field that holds a peer: {', '.join(fields)}")
    if getattr(shape, "kind", None) is not int:
        raise InputError(f"'{written}' does not hold whole numbers, as peers are")
    return path


def _fields(shape: Any) -> dict[str, Any]:
    if isinstance(shape, shapes.Row):
        return {name: number for name, number, _ in shape.fields}
    if isinstance(shape, shapes.Struct):
        return {name: field.shape for name, field in shape.fields.items()}
    return {}
