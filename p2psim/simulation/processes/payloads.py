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
_COLLECTIONS = frozenset({tuple, list, set})
_COPYING_HOOKS = frozenset(
    f"__{name}__"
    for name in ("deepcopy", "reduce", "reduce_ex", "getstate", "setstate", "new", "slots")
)

type Memo = dict[int, Any]
"""As in `deepcopy`: copies by the original's id, so that what occurs twice is copied once."""


def copied(payload: Any, memo: Memo | None = None) -> Any:
    kind: type = type(payload)
    if kind in _IMMUTABLE:
        return payload
    if memo and id(payload) in memo:
        return memo[id(payload)]
    if kind in _COLLECTIONS:
        for item in payload:  # quicker than any built-in, for the usual few items
            if type(item) not in _IMMUTABLE:
                break
        else:
            if kind is tuple:
                return payload
            return payload.copy() if memo is None else memo.setdefault(id(payload), payload.copy())
    memo = {} if memo is None else memo
    if kind is dict:
        entries = memo[id(payload)] = {}
        return _fill(entries, payload, memo)
    return _copy_other(payload, kind, memo)


def _copy_other(value: Any, kind: type, memo: Memo) -> Any:
    if kind is list:
        items = memo[id(value)] = []
        items += [copied(item, memo) for item in value]
        return items
    if kind is tuple or (isinstance(value, tuple) and _is_plain_named_tuple(kind)):
        items = [copied(item, memo) for item in value]
        return memo.setdefault(id(value), tuple.__new__(kind, items))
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
        own_key = key if type(key) in _IMMUTABLE else copied(key, memo)
        empty[own_key] = value if type(value) in _IMMUTABLE else copied(value, memo)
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
