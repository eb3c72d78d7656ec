"""All peers' gossip views, or a protocol's links, as those who observe them read them."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Ints
from p2psim.core.errors import InputError

MAX_VIEW_ENTRIES = 500_000_000


class Views(NamedTuple):
    """Peer p's view is `peers[p, : sizes[p]]`. The gossip's arrays are its own memory."""

    sizes: Ints  # (peers,) int64
    peers: Ints  # (peers, capacity) int32

    @classmethod
    def of(cls, sources: Ints, targets: Ints, peers: int) -> Views:
        """From links in any order. Repeats, loops and negative targets, for none, are left out."""
        for wrong in np.flatnonzero(targets >= peers)[:1]:
            link = f"peer {sources[wrong]} links to {targets[wrong]}"
            raise InputError(f"{link}, but the peers are 0 to {peers - 1}")
        links = np.sort((sources * peers + targets)[(targets >= 0) & (targets != sources)])
        sources, targets = np.divmod(links[np.diff(links, prepend=-1) > 0], peers)
        sizes = np.bincount(sources, minlength=peers)
        check_entries(peers, int(sizes.max()))
        table = np.zeros((peers, sizes.max()), np.int32)
        table[sources, np.arange(len(sources)) - (sizes.cumsum() - sizes)[sources]] = targets
        return cls(sizes, table)

    def links(self, among: Bools) -> tuple[Ints, Ints]:
        """The sources and targets of the links that join two of these peers."""
        sources, places = np.nonzero(np.arange(self.peers.shape[1]) < (self.sizes * among)[:, None])
        targets = self.peers[sources, places].astype(np.int64)
        return sources[among[targets]], targets[among[targets]]


def check_entries(peers: int, capacity: int) -> None:
    if peers * capacity > MAX_VIEW_ENTRIES:
        raise InputError(
            f"{peers:,} views of up to {capacity:,} entries are past the limit of "
            f"{MAX_VIEW_ENTRIES:,} entries"
        )
