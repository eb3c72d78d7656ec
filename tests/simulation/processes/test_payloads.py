import pickle
from collections import Counter, deque
from copy import deepcopy
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from p2psim.simulation.processes.payloads import copied


class Pair(NamedTuple):
    first: Any
    second: Any


@dataclass(frozen=True)
class Box:
    content: Any


@dataclass(slots=True)
class Slotted:
    content: Any


def contents(value):
    if isinstance(value, dict):
        return [*value, *value.values()]
    if isinstance(value, Box | Slotted):
        return [value.content]
    return list(value) if isinstance(value, list | tuple | set | deque | np.ndarray) else []


def mutable_ids(value):
    own = isinstance(value, list | dict | set | deque | np.ndarray | bytearray | Box | Slotted)
    return [id(value)] * own + [each for inner in contents(value) for each in mutable_ids(inner)]


def shape(value):
    """Types, values, and which parts are the same object."""
    ids = mutable_ids(value)
    return repr(value), [ids.index(each) for each in ids]


def objects(item):
    array = np.empty(1, object)
    array[0] = item
    return array


LEAVES = st.sampled_from([None, 1, 2.5, "a", b"b", np.int32(3)]) | st.sampled_from(
    [lambda: np.arange(3), lambda: bytearray(2), lambda: {1, 2}, lambda: Counter("aab"), dict]
).map(lambda make: make())
WRAPPERS = [
    *(lambda a, b: [a, b, a], lambda a, b: (a, b), lambda a, b: {"a": a, 1: b}, Pair),
    *(lambda a, b: Box([a, b]), lambda a, _: Slotted(a), lambda a, b: deque([a, b, a])),
    lambda a, _: objects(a),
]
PAYLOADS = st.recursive(
    LEAVES,
    lambda inner: st.builds(lambda wrap, a, b: wrap(a, b), st.sampled_from(WRAPPERS), inner, inner),
    max_leaves=8,
)


@given(PAYLOADS)
def test_a_copy_is_like_a_deep_copy_and_shares_nothing_mutable(payload):
    copy = copied(payload)
    assert shape(copy) == shape(deepcopy(payload))
    assert not set(mutable_ids(copy)) & set(mutable_ids(payload))


def test_cycles_and_a_classes_own_way_of_copying_are_kept():
    @dataclass
    class Shared:
        def __deepcopy__(self, memo):
            return self

    ring = ([],)
    ring[0].append(ring)
    copy, shared = copied(ring), Shared()
    assert copy[0][0] is copy is not ring
    assert pickle.dumps(copy) == pickle.dumps(ring)
    assert copied([shared])[0] is shared
