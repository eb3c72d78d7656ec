"""A scenario's world with all its parts in place, and the running of its clock."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from simpy.events import URGENT

from p2psim.core.arrays import Ints
from p2psim.core.progress import Progress, no_progress
from p2psim.core.units import nanoseconds
from p2psim.scenario.model import Scenario
from p2psim.simulation.clock import Alarm
from p2psim.simulation.handlers.part import HandlerProtocol
from p2psim.simulation.network.links import Network
from p2psim.simulation.network.queues import Queues
from p2psim.simulation.overlay.health import Health
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.peers import Peers
from p2psim.simulation.probing.prober import Prober
from p2psim.simulation.processes.host import ProcessProtocol
from p2psim.simulation.processes.tasks import blaming_tasks
from p2psim.simulation.timetable import check_timetable, check_warmup
from p2psim.simulation.world import World
from p2psim.traces.replay.events import disturb, forced
from p2psim.traces.trace import Trace

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners

# The clock moves in strides, so as to tell of its progress. Where they end changes no result.
_FEWEST_STRIDES, _MOST_STRIDES = 100, 100_000
_SECONDS_PER_STRIDE = 0.5
_OBJECTS_PER_PEER = 20


class Assembly:
    def __init__(self, scenario: Scenario, trace: Trace) -> None:
        check_timetable(trace.duration, scenario.network, scenario.prediction, scenario.probing)
        check_warmup(trace.duration, scenario.warmup)
        self.findings = Findings()
        self.world = world = _world(scenario, trace, self.findings.notes)
        with _collecting_rarely(trace.peers):
            self.health = Health(world, world.overlay.views, world.warmup)
            self.learners = _learners(world, scenario)
            self.prober = Prober(world, scenario.probing) if scenario.probing else None
            self.protocols = [
                (HandlerProtocol if each.has_handlers else ProcessProtocol)(
                    world, label, each, self.learners
                )
                for label, each in scenario.protocols.items()
            ]
            parts = [world, world.overlay, self.health, *self.protocols, self.learners, self.prober]
            self.parts: list[Part] = [each for each in (*parts, world.message_log) if each]
            self._peers = Peers(world, self.parts)
        self._stride = world.end // _MOST_STRIDES + 1

    def run(self, progress: Progress = no_progress) -> dict[str, float]:
        """Run to the end, fill in the `findings`, and return their metrics."""
        try:
            self.advance(self.world.end, progress)
            with _collecting_rarely(self.world.trace.peers):
                for part in self.parts:
                    part.finish(self.findings, progress)
        finally:
            self.world.engine.close()
        return self.findings.metrics

    def advance(self, until: int, progress: Progress = no_progress) -> None:
        """Run until the peers have joined and left at that instant, and nothing else has acted."""
        world, longest = self.world, self.world.end // _FEWEST_STRIDES + 1
        with _collecting_rarely(world.trace.peers), blaming_tasks():
            if until == world.now == 0:
                world.env.run(Alarm(world.env, 0, URGENT))
            while world.now < until:
                began = time.perf_counter()
                world.env.run(Alarm(world.env, min(world.now + self._stride, until), URGENT))
                world.engine.catch_up_meanwhile()
                is_quick = time.perf_counter() - began < _SECONDS_PER_STRIDE
                self._stride = min(2 * self._stride if is_quick else self._stride // 2 + 1, longest)
                progress("Simulating", world.now, world.end)

    def force(self, peers: Ints, *, up: bool) -> None:
        """From now on these peers are up, or down, whatever their trace said."""
        world = self.world
        self.advance(world.now)
        world.engine.catch_up()
        world.retrace(forced(world.trace, peers, world.now, up=up))
        if self.learners:
            self.learners.retrace(world.trace)
        self._peers.retrace(peers)


def _world(scenario: Scenario, trace: Trace, notes: list[str]) -> World:
    network = Network(scenario.network, trace.peers, scenario.seed)
    regions, has_protocols = (network.regions, network.region_of), bool(scenario.protocols)
    churn = disturb(trace, scenario.churn, scenario.seed, *regions, has_protocols=has_protocols)
    notes += churn.notes
    return World(
        churn.trace,
        network,
        Queues(scenario.network, network, churn.trace, scenario.seed),
        scenario.overlay,
        scenario.seed,
        split_by=scenario.split_by,
        warmup=nanoseconds(scenario.warmup),
        message_log=scenario.message_log,
    )


def _learners(world: World, scenario: Scenario) -> Learners | None:
    if scenario.prediction is None:
        return None
    from p2psim.simulation.learning.learners import Learners
    from p2psim.simulation.learning.watching import Watching

    uniform = scenario.overlay.protocol == "uniform"
    return Learners(
        world, scenario.prediction, Watching(world, scenario.prediction, uniform=uniform)
    )


@contextmanager
def _collecting_rarely(peers: int) -> Iterator[None]:
    """Python would otherwise search all the peers' processes for garbage again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _OBJECTS_PER_PEER * peers))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
