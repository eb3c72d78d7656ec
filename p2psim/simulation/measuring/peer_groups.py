"""The groups of peers by which a protocol's metrics are split: regions, classes and roles."""

from collections.abc import Iterator

import numpy as np

from p2psim.core.arrays import Bools, Ints
from p2psim.core.names import as_word

type Splits = dict[str, tuple[list[str], Ints]]
"""For each way of splitting, its values' names and each peer's index into them."""


class PeerGroups:
    """A group is the peers that are alike in every way of splitting.

    The peer after the last stands for no peer, as when an observer records, and has its own group.
    """

    def __init__(self, splits: Splits) -> None:
        self._names = {way: names for way, (names, _) in splits.items()}
        indices = np.column_stack([index for _, index in splits.values()])
        self._values, group_of = np.unique(indices, axis=0, return_inverse=True)
        self.group_of = np.append(group_of, len(self._values)).astype(np.int32)
        self.count = len(self._values) + 1

    def endings(self) -> Iterator[tuple[str, Bools]]:
        """Such as `region.Europe`, each with the groups that it takes in."""
        for column, (way, names) in enumerate(self._names.items()):
            words = np.array([as_word(name) for name in names])[self._values[:, column]]
            for word in dict.fromkeys(words.tolist()):
                yield f"{way}.{word}", np.append(words == word, False)
