"""Finding the peers that a Python object links to, without taking other numbers for peers."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

from p2psim.core.errors import InputError


def peers_at(value: Any, path: Sequence[str], is_item: bool = False) -> Iterator[int]:
    """A step of the path is a key, an attribute, a tuple's index, `keys` or `values`.

    A collection that has no such part hands the step on to each of its items.
    """
    if value is None:
        return
    if path and (parts := _parts(value, path[0])) is not None:
        for part in parts:
            yield from peers_at(part, path[1:])
    elif isinstance(value, Iterable) and not isinstance(value, str):
        if not path:
            _refuse_ambiguous(value, is_item)
        for item in value.values() if path and isinstance(value, Mapping) else value:
            yield from peers_at(item, path, is_item=True)
    elif path:
        raise InputError(f"{value!r:.60} has no '{path[0]}'")
    elif isinstance(value, Integral):
        yield int(value)
    else:
        raise InputError(f"a link must be a peer's number, not {value!r:.60}")


def _parts(value: Any, step: str) -> Iterable[Any] | None:
    if isinstance(value, Mapping):
        views: dict[str, Iterable[Any]] = {"keys": value.keys(), "values": value.values()}
        return [value[step]] if step in value else views.get(step)
    if isinstance(value, tuple) and step == "values":
        return value
    if isinstance(value, tuple) and step.isdecimal():
        return [value[int(step)]]
    return [getattr(value, step)] if hasattr(value, step) else None


def _refuse_ambiguous(value: Any, is_item: bool) -> None:
    """Buckets by their index look like notes by their peer, and (peer, age) like two peers."""
    if isinstance(value, Mapping) and any(map(_holds_numbers, value.values())):
        raise InputError(
            "this dict's keys could be the peers, or its values could hold them. "
            "Add `.keys` or `.values` to `links`"
        )
    if is_item and isinstance(value, tuple) and len(value) > 1:
        raise InputError(
            f"which of {value!r:.60} is a peer? Add its index to `links`, as in `.0`, "
            "or its field's name, or `.values` for all"
        )


def _holds_numbers(value: Any) -> bool:
    is_collection = isinstance(value, Collection) and not isinstance(value, str | bytes)
    return is_collection and any(isinstance(item, Integral | tuple) for item in value)
