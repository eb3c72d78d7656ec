"""What every part of a run shares: one clock, one network, one engine, and who is online."""

from collections.abc import Generator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from simpy import Environment, Event

from p2psim.core.arrays import Bools
from p2psim.core.progress import Progress
from p2psim.core.units import SECOND
from p2psim.simulation.clock import LINKS_CHANGE, Alarm
from p2psim.simulation.engine.changes import changes_from, changes_of, edges_passed
from p2psim.simulation.engine.engine import Engine
from p2psim.simulation.measuring.message_log import MessageLog, ProtocolLog
from p2psim.simulation.measuring.peer_groups import Splits
from p2psim.simulation.network.links import Network
from p2psim.simulation.network.queues import Queues
from p2psim.simulation.network.tables import network_tables
from p2psim.simulation.overlay.gossip import Overlay
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.presence import Presence
from p2psim.simulation.settings import MessageLogSettings, OverlaySettings
from p2psim.traces.trace import Trace

type Process = Generator[Event, Any, Any]

_ONLINE_POINTS = 1000


class World(Part):
    """Times are whole nanoseconds. Hosts are numbered: the peers, and then the prober."""

    def __init__(
        self,
        trace: Trace,
        network: Network,
        queues: Queues,
        overlay: OverlaySettings,
        seed: int,
        *,
        split_by: Sequence[str] = (),
        warmup: int = 0,
        message_log: MessageLogSettings | None = None,
    ) -> None:
        self.env = Environment()
        self.trace, self.network, self.queues, self.seed = trace, network, queues, seed
        self.warmup, self.end = warmup, trace.span
        self.message_log = MessageLog(message_log, trace) if message_log else None
        self.routes = network.routes(network.epochs[0])
        splits = {
            "region": (self.network.regions, self.network.region_of),
            "class": (self.queues.classes, self.queues.class_of),
        }
        self.splits: Splits = {way: splits[way] for way in split_by}

        changes = changes_of(trace)
        self.presence = Presence(trace.peers, changes)
        self.is_online = self.presence.flags

        self.engine = Engine(self.env, trace, changes, self.routes, self.queues)
        self.engine.share(regions=self.network.region_of.astype(np.int32))
        self.engine.record["warmup"] = warmup
        self.overlay = Overlay(self, overlay)
        self.env.process(self._change_links())

    @property
    def now(self) -> int:
        return self.env.now  # type: ignore[return-value]

    @property
    def online(self) -> Bools:
        """(peers,). It changes as the clock moves on."""
        return self.presence.at(self.now)

    def retrace(self, trace: Trace) -> None:
        """Replace the trace by one that differs only from now on. The engine must be caught up."""
        self.trace = trace
        changes = changes_from(trace, self.now, self.online)
        self.presence.retrace(changes)
        passed = edges_passed(trace, self.now)
        leaves_at = np.append(trace.up.edges, 0)[trace.up.offsets[:-1] + passed]
        self.queues.retrace(trace, self.now, np.where(passed % 2, leaves_at, self.now))
        self.engine.retrace(trace, changes)

    def log_of(self, label: str, kinds: list[str]) -> ProtocolLog | None:
        """A protocol's part of the message log, if it has one."""
        return self.message_log.open(label, kinds) if self.message_log else None

    def place(self, title: str, peer: int, time: int) -> str:
        """Where an error in a protocol happened, to go before the word 'failed'."""
        return f"{title}, on peer {peer} ({self.trace.names[peer]!r}) at {time / SECOND:.10g} s,"

    def finish(self, findings: Findings, progress: Progress) -> None:
        trace = self.trace
        findings.metrics["churn.peers"] = trace.peers
        findings.metrics["churn.availability"] = trace.availability
        times = np.array([self.end * index // _ONLINE_POINTS for index in range(_ONLINE_POINTS)])
        online = {"time": times / SECOND, "peers": trace.online_count(times)}
        findings.tables |= {"online": pd.DataFrame(online), **network_tables(self.network)}
        findings.notes += self.network.notes
        self.engine.catch_up()
        self.queues.report(findings)

    def _change_links(self) -> Process:
        for epoch in self.network.epochs[1:]:
            yield Alarm(self.env, epoch.start, LINKS_CHANGE)
            self.routes = self.network.routes(epoch)
            self.engine.reroute(self.routes)
