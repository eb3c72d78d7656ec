"""A bounded list: like Python's, but in a fixed place and with a fixed capacity.

These methods run as they are in plain mode, and are compiled otherwise. Each mode supplies the
few that touch memory.
"""

from typing import Any, Self

from p2psim.simulation.engine.failures import fail
from p2psim.simulation.engine.services import list_capacity
from p2psim.simulation.handlers.rules import TOO_MANY


class BoundedList:
    capacity: int

    def __len__(self) -> int:
        raise NotImplementedError

    def _get(self, place: int) -> Any:
        raise NotImplementedError

    def _put(self, place: int, item: Any) -> None:
        raise NotImplementedError

    def _set_length(self, length: int) -> None:
        raise NotImplementedError

    def _move(self, source: int, target: int, count: int) -> None:
        """Copy so many items from one place on to another. The two stretches may overlap."""
        raise NotImplementedError

    def _find(self, item: Any) -> int:
        """The result of `_search`, perhaps by a quicker way."""
        raise NotImplementedError

    def _new_like(self, capacity: int) -> Self:
        """An empty list for the same kind of item, which lasts until the handler returns."""
        raise NotImplementedError

    def append(self, item: Any) -> None:
        length = len(self)
        if length >= self.capacity:
            fail("the list is full: it holds up to {}", self.capacity)
        self._put(length, item)
        self._set_length(length + 1)

    def extend(self, items: Any) -> None:
        for item in items:
            self.append(item)

    def insert(self, index: int, item: Any) -> None:
        length = len(self)
        place = max(index + length, 0) if index < 0 else min(index, length)
        self.append(item)
        self._move(place, place + 1, length - place)
        self._put(place, item)

    def pop(self, index: int = -1) -> Any:
        item, length = self[index], len(self)  # type: ignore[index]
        place = index + length if index < 0 else index
        self._set_length(length - 1)
        self._move(place + 1, place, length - 1 - place)
        return item

    def index(self, item: Any) -> int:
        place = self._find(item)
        if place < 0:
            fail("the item is not in the list")
        return place

    def count(self, item: Any) -> int:
        found = 0
        for place in range(len(self)):
            found += self._get(place) == item
        return found

    def remove(self, item: Any) -> None:
        self.pop(self.index(item))

    def clear(self) -> None:
        self._set_length(0)

    def copy(self) -> Self:
        copy = self._new_like(self.capacity)
        copy._assign(self)
        return copy

    def reverse(self) -> None:
        for place in range(len(self) // 2):
            self._swap(place, len(self) - 1 - place)

    def sort(self, reverse: bool = False, key: Any = None) -> None:
        raise NotImplementedError

    def _swap(self, first: int, second: int) -> None:
        item = self._get(first)
        self._put(first, self._get(second))
        self._put(second, item)

    def _contains(self, item: Any) -> bool:
        return self._find(item) >= 0

    def _search(self, item: Any) -> int:
        for place in range(len(self)):
            if self._get(place) == item:
                return place
        return -1

    def _slice(self, part: slice) -> Self:
        start, stop, step = part.indices(len(self))
        copy = self._new_like(min(self.capacity, list_capacity(abs(stop - start))))
        length = 0
        for place in range(start, stop, step):
            copy._put(length, self._get(place))
            length += 1
        copy._set_length(length)
        return copy

    def _delete(self, part: slice) -> None:
        start, stop, step = part.indices(len(self))
        if step != 1:
            fail("only neighbouring items can be deleted together")
        gone = max(stop - start, 0)
        self._set_length(len(self) - gone)
        self._move(start + gone, start, len(self) - start)

    def _assign(self, items: Any) -> None:
        """Hold these items instead. They may be the list's own."""
        length = len(items)
        if length > self.capacity:
            fail(TOO_MANY, length, self.capacity)
        for place in range(length):
            self._put(place, items[place])
        self._set_length(length)
