"""Each peer's own random stream, keyed by its name, so that other peers do not move it."""

from collections.abc import Sequence

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.draws import draw_number, first_counter
from p2psim.core.jit import no_alloc_kernel

_NAMES_AT_ONCE = 4096  # generated names are spelt out only when read, and take memory then


def first_counters(seed: int, label: str, names: Sequence[str]) -> Ints:
    """(peers,): where each peer's stream for the protocol starts."""
    counters, key = np.empty(len(names), np.int64), first_counter(seed, label, "peers")
    for first in range(0, len(names), _NAMES_AT_ONCE):
        chunk = slice(first, first + _NAMES_AT_ONCE)
        spelt, own = names[chunk], counters[chunk]
        letters = np.frombuffer("".join(spelt).encode("utf-32-le", "surrogatepass"), np.uint32)
        own[:] = [len(name) for name in spelt]
        _hash_names(own, letters, key)
    return counters


@no_alloc_kernel
def _hash_names(lengths: Ints, letters: Ints, key: int) -> None:
    """Replace each name's length by a hash of the key and its letters, far enough below 2**63."""
    start = 0
    for peer in range(len(lengths)):
        digest = np.uint64(key)
        for index in range(start, start + lengths[peer]):
            digest = draw_number(digest ^ np.uint64(letters[index]))
        start += lengths[peer]
        lengths[peer] = digest >> np.uint64(2)
