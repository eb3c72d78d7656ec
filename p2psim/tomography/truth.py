"""What a simulation knows of its hidden tree. Only scoring sees this, never an estimator."""

from collections.abc import Mapping
from typing import NamedTuple

from p2psim.core.arrays import Floats


class TruePeriod(NamedTuple):
    """A stretch of probes in which no route and no link's delay law changed."""

    start: int
    """The row of its first probe."""
    links: dict[frozenset[str], Floats]
    """Every link of the logical tree, keyed by the receivers below it.

    Each has a large sample of its queueing delay in ms, with inf where the probe is lost.
    """
    routes: Mapping[frozenset[str], tuple[str, ...]] = {}
    """The routers that each link runs through, from its upper end to its lower."""

    def restricted_to(self, receivers: frozenset[str]) -> TruePeriod:
        """The logical tree of these receivers alone: links that end up in a chain are merged."""
        merged: dict[frozenset[str], Floats] = {}
        for below, sample in self.links.items():
            if kept := below & receivers:
                above = merged.get(kept)
                merged[kept] = sample if above is None else _in_series(above, sample)
        routes: dict[frozenset[str], tuple[str, ...]] = {}
        for below in sorted(self.routes, key=len, reverse=True):
            if kept := below & receivers:
                routes[kept] = tuple(dict.fromkeys(routes.get(kept, ()) + self.routes[below]))
        return TruePeriod(self.start, merged, routes)


def _in_series(first: Floats, second: Floats) -> Floats:
    size = min(len(first), len(second))
    return first[:size] + second[:size]
