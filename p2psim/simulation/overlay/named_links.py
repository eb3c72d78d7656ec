"""The graph that a user's protocol names, measured as the gossip's is."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Ints
from p2psim.core.usercode import blame_user
from p2psim.simulation.overlay.health import Health
from p2psim.simulation.overlay.link_paths import peers_at
from p2psim.simulation.overlay.views import Views
from p2psim.simulation.part import Findings

if TYPE_CHECKING:
    from p2psim.simulation.protocol import ProtocolPart

MAX_PEERS_DRAWN = 2000


class NamedLinks:
    """`read` gives the sources and the targets of the links at present."""

    def __init__(self, protocol: ProtocolPart, read: Callable[[], tuple[Ints, Ints]]) -> None:
        self._protocol, self._read = protocol, read
        self._health = Health(protocol.world, self.views, protocol.measured_from, protocol.members)

    def views(self) -> Views:
        with blame_user(f"{self._protocol.title}.links"):
            return Views.of(*self._read(), self._protocol.world.trace.peers)

    def report(self, findings: Findings) -> None:
        label, present = self._protocol.label, self._protocol.world.online & self._protocol.members
        metrics, tables = self._health.conclude()
        findings.metrics |= {f"{label}.links.{name}": value for name, value in metrics.items()}
        if present.sum() <= MAX_PEERS_DRAWN:
            sources, targets = self.views().links(present)
            tables["links"] = pd.DataFrame({"source": sources, "target": targets})
        for name, table in tables.items():
            table.insert(0, "protocol", label)
            findings.add_rows(f"protocol_{name}", table)


def links_from(
    peers: Ints, linked: Callable[[int], Any], path: Sequence[str] = ()
) -> tuple[Ints, Ints]:
    """`linked(peer)` gives a peer, None, or collections of those, at the end of `path`."""
    targets = [list(peers_at(linked(peer), path)) for peer in peers.tolist()]
    sizes = np.fromiter(map(len, targets), np.int64)
    return np.repeat(peers, sizes), np.array([each for own in targets for each in own], np.int64)
