"""A run that a script or a notebook moves on step by step, looks into and disturbs."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools
from p2psim.core.errors import InputError, suggestion
from p2psim.core.progress import Progress, no_progress
from p2psim.core.units import SECOND, describe_duration
from p2psim.core.user_modules import Sandbox
from p2psim.experiments.publish import publish
from p2psim.experiments.run import SingleRun
from p2psim.experiments.simulate import Underway
from p2psim.scenario.load import Overrides, Source
from p2psim.simulation.peer_numbers import peer_numbers
from p2psim.simulation.processes.peer import Time, to_nanoseconds
from p2psim.simulation.protocol import ProtocolPart
from p2psim.store.results import Results

if TYPE_CHECKING:
    import networkx as nx

type Peers = int | str | Iterable[int | str] | Bools
"""One peer or several, each by its number or its name; or a flag for each peer."""


class Simulation:
    """A scenario at time 0. It takes what `p2psim.run` takes, and gives the same results."""

    def __init__(self, scenario: Source, overrides: Overrides = None) -> None:
        self._job = SingleRun(scenario, overrides)
        self._sandbox = Sandbox(self._job.scenario.seed)
        with self._sandbox.entered(), self._job.placing_errors():
            self._underway = Underway(self._job.scenario)
        self._assembly, self._world = self._underway.assembly, self._underway.assembly.world
        self._results: Results | None = None
        self._failure: BaseException | None = None
        self.run(until=0)

    def __repr__(self) -> str:
        times = f"{describe_duration(self.now)} of {describe_duration(self.duration)}"
        online = f"{self.online.sum():,} of {len(self.online):,} peers online"
        return f"<Simulation {self._job.scenario.name!r} at {times}, {online}>"

    @property
    def now(self) -> float:
        """In seconds."""
        return self._world.now / SECOND

    @property
    def duration(self) -> float:
        """When the run ends, in seconds."""
        return self._world.end / SECOND

    @property
    def names(self) -> list[str]:
        """The peers' names in the trace, by number."""
        return list(self._world.trace.names)

    @property
    def online(self) -> Bools:
        """(peers,): who is online."""
        return self._world.online.copy()

    def run(self, until: Time | None = None, *, progress: Progress = no_progress) -> Self:
        """Move on to a time, by default the end.

        Peers join and leave at that instant, but its messages and timers are still to come.
        """
        time = self._world.end if until is None else to_nanoseconds(until)
        if not self._world.now <= time <= self._world.end:
            raise InputError(
                f"until={until!r} must be from now, {self.now:.10g} s, "
                f"to the end, {self.duration:.10g} s"
            )
        with self._running():
            self._underway.advance(time, progress)
            self._world.engine.catch_up()
        return self

    def states(self, protocol: str | None = None) -> Any:
        """Each peer's state, as a summary sees it. With one protocol, its label can be left out."""
        return self._protocol(protocol).states()

    def overlay_graph(self, protocol: str | None = None) -> nx.DiGraph[int]:
        """The online peers, with their views in the gossip or a protocol's named links."""
        import networkx as nx

        world, part = self._world, self._protocol(protocol) if protocol else None
        if part and not part.links:
            raise InputError(f"{part.title} names no links. Give it `links: <field of its state>`")
        present = world.online & part.members if part else world.online
        with self._sandbox.entered():
            views = part.links.views() if part and part.links else world.overlay.views()
        graph: nx.DiGraph[int] = nx.DiGraph()
        for peer in np.flatnonzero(present).tolist():
            region = world.network.regions[world.network.region_of[peer]]
            graph.add_node(peer, name=world.trace.names[peer], region=region)
        graph.add_edges_from(np.column_stack(views.links(present)).tolist())
        return graph

    def messages(self) -> pd.DataFrame:
        """The message log so far."""
        if self._world.message_log is None:
            raise InputError("there is no message log. Add `message_log: on` to the scenario")
        return self._world.message_log.table()

    def take_down(self, peers: Peers) -> None:
        """These peers leave now, and stay away until they are brought up."""
        self._force(peers, up=False)

    def bring_up(self, peers: Peers) -> None:
        """These peers join now, and stay until they are taken down."""
        self._force(peers, up=True)

    def results(
        self, out: str | os.PathLike[str] | None = None, *, progress: Progress = no_progress
    ) -> Results:
        """Run to the end, and measure. With `out`, also save as `p2psim.run` does."""
        if self._results is None:
            with self._running():
                self._results = self._job.completed(self._underway.finish(progress))
        if out is None:
            return self._results
        copy, report = deepcopy(self._results), self._job.scenario.report
        return publish(lambda: copy, Path(out).expanduser(), report=report, progress=progress)

    def _force(self, peers: Peers, *, up: bool) -> None:
        chosen = peer_numbers(peers, self._world.trace)
        if self._world.now == self._world.end:
            raise InputError("the run is over, so no peer can join or leave")
        with self._running():
            self._assembly.force(chosen, up=up)
        note = "A script took peers down or up, so scenario.yaml alone does not repeat this run."
        if note not in self._assembly.findings.notes:
            self._assembly.findings.notes.append(note)

    def _protocol(self, label: str | None) -> ProtocolPart:
        parts = {part.label: part for part in self._assembly.protocols}
        if label is None and len(parts) == 1:
            return self._assembly.protocols[0]
        if not isinstance(label, str | None):
            raise InputError(f"{label!r} is no protocol's label. For a peer, use states()[peer]")
        if label not in parts:
            hint = suggestion(label or "", parts) if parts else "The scenario has none."
            cause = f"there is no protocol {label!r}" if label else "name a protocol"
            raise InputError(f"{cause}. {hint}")
        return parts[label]

    @contextmanager
    def _running(self) -> Iterator[None]:
        if self._failure is not None:
            raise InputError(
                "this run has failed or was interrupted. Make a new one"
            ) from self._failure
        try:
            with self._sandbox.entered(), self._job.placing_errors():
                yield
        except BaseException as error:
            self._failure = error
            self._world.engine.close()
            raise
