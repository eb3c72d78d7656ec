"""One scenario, from its settings to its results in memory."""

import gc
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from p2psim.core.progress import Progress, no_progress
from p2psim.core.units import nanoseconds
from p2psim.core.user_modules import isolated
from p2psim.scenario.model import Scenario
from p2psim.simulation.handlers.part import HandlerProtocol
from p2psim.simulation.network.links import Network
from p2psim.simulation.network.queues import Queues
from p2psim.simulation.overlay.health import Health
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.peers import start_peers
from p2psim.simulation.probing.measurements import Measurements
from p2psim.simulation.probing.prober import Prober
from p2psim.simulation.processes.host import ProcessProtocol
from p2psim.simulation.processes.tasks import blaming_tasks
from p2psim.simulation.timetable import check_timetable, check_warmup
from p2psim.simulation.world import World
from p2psim.store.results import Results
from p2psim.traces.replay.churn import load_churn
from p2psim.traces.replay.events import disturb
from p2psim.traces.trace import Trace

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners

_PROGRESS_STEPS = 100
_OBJECTS_PER_PEER = 20


class Simulation:
    """The world of a scenario with its processes in place, ready to run."""

    def __init__(self, scenario: Scenario, trace: Trace) -> None:
        check_timetable(trace.duration, scenario.network, scenario.prediction, scenario.probing)
        check_warmup(trace.duration, scenario.warmup)
        network = Network(scenario.network, trace.peers, scenario.seed)
        regions, has_protocols = (network.regions, network.region_of), bool(scenario.protocols)
        churn = disturb(trace, scenario.churn, scenario.seed, *regions, has_protocols=has_protocols)
        self.world = world = World(
            churn.trace,
            network,
            Queues(scenario.network, network, churn.trace, scenario.seed),
            scenario.overlay,
            scenario.seed,
            split_by=scenario.split_by,
            warmup=nanoseconds(scenario.warmup),
            message_log=scenario.message_log,
        )
        self.health = Health(world, scenario.overlay.snapshots)
        self.learners = _learners(world, scenario)
        self.prober = Prober(world, scenario.probing) if scenario.probing else None
        self.protocols = [
            (HandlerProtocol if each.has_handlers else ProcessProtocol)(
                world, label, each, self.learners
            )
            for label, each in scenario.protocols.items()
        ]
        parts = [world, world.overlay, self.health, *self.protocols, self.learners, self.prober]
        self.parts: list[Part] = [part for part in (*parts, world.message_log) if part is not None]
        self.findings = Findings(notes=churn.notes)
        start_peers(world, self.parts)

    def run(self, progress: Progress = no_progress) -> dict[str, float]:
        """Run to the end, fill in the `findings`, and return their metrics."""
        world = self.world
        try:
            for step in range(1, _PROGRESS_STEPS + 1):
                if (until := world.end * step // _PROGRESS_STEPS) > world.now:
                    with blaming_tasks():
                        world.env.run(until)
                world.engine.catch_up_meanwhile()
                progress("Simulating", step, _PROGRESS_STEPS)
            for part in self.parts:
                part.finish(self.findings, progress)
        finally:
            world.engine.close()
        return self.findings.metrics


def simulate(scenario: Scenario, progress: Progress = no_progress) -> Results:
    """Run a scenario. Nothing is written."""
    with isolated(scenario.seed):
        return _simulate(scenario, progress)


def _simulate(scenario: Scenario, progress: Progress) -> Results:
    timings: dict[str, float] = {}
    with _timed(timings, "churn"):
        churn = load_churn(scenario.churn, scenario.duration, scenario.seed)
    results = Results("run", scenario.name, notes=churn.notes, synthetic=churn.trace.synthetic)
    results.provenance = {"trace_sha256": churn.checksum, "seconds": timings}

    with _timed(timings, "simulation"), _collecting_rarely(churn.trace.peers):
        simulation = Simulation(scenario, churn.trace)
        results.metrics = simulation.run(progress)
    results.tables = simulation.findings.tables
    results.notes += simulation.findings.notes
    if simulation.prober:
        with _timed(timings, "tomography"):
            _add_tomography(results, simulation.prober.measurements, scenario, progress)
    return results


def _learners(world: World, scenario: Scenario) -> "Learners | None":
    if scenario.prediction is None:
        return None
    from p2psim.simulation.learning.learners import Learners
    from p2psim.simulation.learning.watching import Watching

    uniform = scenario.overlay.protocol == "uniform"
    return Learners(
        world, scenario.prediction, Watching(world, scenario.prediction, uniform=uniform)
    )


def _add_tomography(
    results: Results, measured: Measurements, scenario: Scenario, progress: Progress
) -> None:
    import pandas as pd

    from p2psim.experiments.tomography import assess

    delays = pd.DataFrame(measured.delays, columns=measured.receivers)
    found = assess(
        delays, measured.times, measured.truth, scenario.tomography, progress, seed=scenario.seed
    )
    results.metrics |= found.metrics
    results.tables |= found.tables
    results.texts |= found.texts
    results.notes += found.notes


@contextmanager
def _timed(timings: dict[str, float], stage: str) -> Iterator[None]:
    began = time.perf_counter()
    yield
    timings[stage] = round(time.perf_counter() - began, 3)


@contextmanager
def _collecting_rarely(peers: int) -> Iterator[None]:
    """Python would otherwise search all the peers' processes for garbage again and again."""
    usual = gc.get_threshold()
    gc.set_threshold(max(usual[0], _OBJECTS_PER_PEER * peers))
    try:
        yield
    finally:
        gc.set_threshold(*usual)
