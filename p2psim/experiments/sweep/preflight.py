"""The faults of a sweep that show only once its files are read, found before any run."""

import functools
from collections.abc import Iterable

from p2psim.core.errors import SettingError
from p2psim.scenario.grid import Point
from p2psim.scenario.model import Scenario
from p2psim.scenario.plan import SweepPlan, blame_point
from p2psim.scenario.problems import placing_errors
from p2psim.simulation.timetable import check_timetable
from p2psim.traces.settings import DEFAULT_DURATION, ChurnSettings

# Any network can have any values of these.
_LINK_FIGURES = {"loss": True, "propagation": True, "delay": {"mean", "shape", "correlation"}}


def check_points(plan: SweepPlan, points: Iterable[Point]) -> None:
    """Refuse a trace, a network or an overlay's graph that is unreadable or unfit for a point."""

    @functools.cache
    def extent(churn: ChurnSettings, duration: float | None, seed: int) -> tuple[float, int | None]:
        if churn.trace is None:
            return duration or DEFAULT_DURATION, churn.peers
        from p2psim.traces.replay.churn import load_churn

        trace = load_churn(churn, duration, seed).trace
        return trace.duration, trace.peers

    built = set()
    for point in points:
        at = plan.scenario(point)
        with blame_point(point), placing_errors(plan.written):
            duration, peers = extent(at.churn, at.duration, at.seed)
            check_timetable(duration, at.network, at.prediction, at.probing)
            if at.probing and peers and at.probing.receivers > peers:
                raise SettingError("probing.receivers", f"there are only {peers:,} peers")
            if (graphs := _graphs(at)) and (graphs, peers) not in built:
                built.add((graphs, peers))
                _build_world(at)


def _graphs(scenario: Scenario) -> str:
    """The settings of the network, the overlay's graph and churn's events, if they can fail."""
    network = scenario.network.model_dump(exclude=_LINK_FIGURES, exclude_defaults=True)  # type: ignore[arg-type]
    given = {key: value for key, value in network.items() if value}
    graph = scenario.overlay.graph and (scenario.overlay.graph, scenario.overlay.arguments)
    events = scenario.churn.events
    return repr((given, graph, events)) if graph or events or given.keys() - {"routers"} else ""


def _build_world(scenario: Scenario) -> None:
    from p2psim.experiments.assembly import Assembly
    from p2psim.traces.replay.churn import load_churn

    bare = scenario.model_copy(update={"prediction": None, "probing": None, "protocols": {}})
    trace = load_churn(scenario.churn, scenario.duration, scenario.seed).trace
    Assembly(bare, trace).world.engine.close()
