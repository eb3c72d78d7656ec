"""Copying payloads, so that a receiver shares nothing with the sender that either could change.

The result is what `copy.deepcopy` gives. The usual kinds of payload take a shorter way there.
"""

from copy import deepcopy
from dataclasses import is_dataclass
from functools import lru_cache
from typing import Any

import numpy as np

_IMMUTABLE = frozenset(
    {type(None), bool, int, float, complex, str, bytes}
    | {np.dtype(code).type for code in "?" + np.typecodes["AllInteger"] + np.typecodes["Float"]}
)
_COPYING_HOOKS = frozenset(
    f"__{name}__"
    for name in ("deepcopy", "reduce", "reduce_ex", "getstate", "setstate", "new", "slots")
)

Memo = dict[int, Any]
"""As in `deepcopy`: copies by the original's id, so that what occurs twice is copied once."""


def copied(payload: Any) -> Any:
    kind = type(payload)
    if kind is tuple:
        for item in payload:  # quicker than any built-in, for the usual few items
            if type(item) not in _IMMUTABLE:
                return _copy(payload, {})
        return payload
    return payload if kind in _IMMUTABLE else _copy(payload, {})


def _copy(value: Any, memo: Memo) -> Any:
    kind: type = type(value)
    if kind in _IMMUTABLE:
        return value
    if id(value) in memo:
        return memo[id(value)]
    if kind in (tuple, list, set) and _IMMUTABLE.issuperset(map(type, value)):
        return memo.setdefault(id(value), kind(value))
    if kind is tuple or (isinstance(value, tuple) and _is_plain_named_tuple(kind)):
        items = [_copy(item, memo) for item in value]
        return memo.setdefault(id(value), tuple.__new__(kind, items))
    if kind is list:
        items = memo[id(value)] = []
        items += [_copy(item, memo) for item in value]
        return items
    if kind is dict:
        entries = memo[id(value)] = {}
        return _fill(entries, value, memo)
    if kind is np.ndarray and not value.dtype.hasobject:
        return memo.setdefault(id(value), value.copy("K"))
    if _is_plain_dataclass(kind):
        instance: object = object.__new__(kind)
        memo[id(value)] = instance
        _fill(vars(instance), vars(value), memo)
        return instance
    return deepcopy(value, memo)


def _fill(empty: dict[Any, Any], original: dict[Any, Any], memo: Memo) -> dict[Any, Any]:
    for key, value in original.items():
        is_flat = type(key) in _IMMUTABLE and type(value) in _IMMUTABLE
        empty[key if is_flat else _copy(key, memo)] = value if is_flat else _copy(value, memo)
    return empty


@lru_cache(maxsize=256)
def _is_plain_dataclass(kind: type) -> bool:
    """Whether an instance is no more than its `__dict__`, and has no wishes about being copied."""
    bases = kind.__mro__[:-1]
    return is_dataclass(kind) and all(_COPYING_HOOKS.isdisjoint(vars(base)) for base in bases)


@lru_cache(maxsize=256)
def _is_plain_named_tuple(kind: type) -> bool:
    hooks = _COPYING_HOOKS.intersection(vars(kind)) - {"__new__", "__slots__"}
    return kind.__bases__ == (tuple,) and hasattr(kind, "_fields") and not hooks
