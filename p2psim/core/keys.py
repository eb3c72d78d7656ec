"""The way to a value in nested settings."""

from typing import Any

type Keys = tuple[str | int, ...]
"""Keys of mappings and indices of lists, outermost first."""


def dotted(keys: Keys) -> str:
    return ".".join(map(str, keys))


def holds(container: Any, key: str | int) -> bool:
    """Whether this is a mapping with the key, or a list with the index."""
    if isinstance(container, list | tuple):
        return key in range(len(container))
    return isinstance(container, dict) and key in container
