"""Dealing peers into groups, such as regions or classes, by the groups' shares."""

import numpy as np
from numpy.typing import ArrayLike

from p2psim.core.arrays import Ints


def deal(shares: ArrayLike, peers: int, random: np.random.Generator) -> Ints:
    """Each peer's group, at random. A group has its share of the peers, rounded up or down.

    Only the ratios of the shares matter. The rounding is random too, and so right on average.
    """
    bounds = np.cumsum(shares)
    spots = (np.arange(peers) + random.random()) / peers * bounds[-1]
    return random.permutation(np.searchsorted(bounds[:-1], spots, side="right"))
