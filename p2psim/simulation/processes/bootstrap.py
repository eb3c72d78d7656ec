"""The bootstrap service of a SimPy protocol, which knows who runs it at present."""

import numpy as np


class Directory:
    """A set of peers that can be sampled in a time that does not grow with its size."""

    def __init__(self) -> None:
        self._peers: list[int] = []
        self._place_of: dict[int, int] = {}

    def add(self, peer: int) -> None:
        self._place_of[peer] = len(self._peers)
        self._peers.append(peer)

    def discard(self, peer: int) -> None:
        if (place := self._place_of.pop(peer, None)) is None:
            return
        if (last := self._peers.pop()) != peer:
            self._peers[place], self._place_of[last] = last, place

    def sample(self, count: int, random: np.random.Generator, *, but: int) -> list[int]:
        """Up to `count` distinct peers other than `but`, in random order."""
        others = len(self._peers) - (but in self._place_of)
        skipped = self._place_of.get(but, others)
        places = random.choice(others, min(count, others), replace=False).tolist()
        return [self._peers[place + (place >= skipped)] for place in places]
