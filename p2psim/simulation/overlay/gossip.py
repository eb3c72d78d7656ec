"""The overlay as SimPy processes see it: one of the protocols in `p2psim.protocols`."""

from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from p2psim.core.draws import first_counter
from p2psim.core.errors import InputError
from p2psim.core.progress import Progress
from p2psim.core.units import SECOND
from p2psim.simulation.engine.addresses import address_of
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.host import HandlerHost
from p2psim.simulation.handlers.reachable import BUILT_IN_PACKAGE
from p2psim.simulation.measuring.recorder import Recorder
from p2psim.simulation.overlay.start import fixed_graph, uniform_samples
from p2psim.simulation.overlay.views import Views, check_entries
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.settings import OverlaySettings

if TYPE_CHECKING:
    from p2psim.simulation.world import World

_DATES_PER_PERIOD = 1024
_MAX_DATES = 2**30


class Overlay(Part):
    def __init__(self, world: World, settings: OverlaySettings) -> None:
        self._world, self.snapshots = world, settings.snapshots
        peers, capacity = world.trace.peers, settings.view
        graph = fixed_graph(settings, peers, world.seed) if settings.protocol == "fixed" else None
        if graph is not None:
            capacity = max(1, *(degree for _, degree in graph.degree))
        try:
            check_entries(peers, capacity)
        except InputError as error:
            raise InputError(f"overlay: {error}") from None

        # `uniform` is a fixed graph whose handlers never run.
        definition = _built_in("fixed" if settings.protocol == "uniform" else settings.protocol)
        resolution = max(settings.period / _DATES_PER_PERIOD, world.end / SECOND / _MAX_DATES)
        given = settings.model_dump(include={"shuffle", "period", "rejoin"})
        validated = definition.validated(given | {"view": capacity, "resolution": resolution})
        self._recorder = Recorder("overlay", world.warmup, None)
        self._host = HandlerHost(
            world, "overlay", "overlay", definition, [validated], self._recorder, built_in=True
        )
        self._views = sizes, entries = Views(*self._host.states._list_column("view", "peer"))
        world.engine.record["views"] = (address_of(sizes), address_of(entries), *entries.strides)

        for peer, neighbours in graph.adjacency() if graph is not None else ():
            sizes[peer], entries[peer, : len(neighbours)] = len(neighbours), list(neighbours)
        if settings.protocol == "uniform":
            sizes[:] = size = min(capacity, peers - 1)
            counter = first_counter(world.seed, "overlay", "views")
            entries[:, :size] = uniform_samples(peers, size, counter)
        else:
            self._host.start(compiled=True)

    def views(self) -> Views:
        self._world.engine.catch_up()
        return self._views

    def view(self, peer: int) -> list[int]:
        sizes, entries = self.views()
        return list(entries[peer, : sizes[peer]].tolist())

    def finish(self, findings: Findings, progress: Progress) -> None:
        self._world.engine.catch_up()
        counts = self._recorder.metrics()
        for name in ("overlay.shuffles", "overlay.completed"):
            findings.metrics[name] = int(counts[name])
        findings.metrics |= self._host.traffic()


@cache
def _built_in(protocol: str) -> Definition:
    return Definition(import_module(f"{BUILT_IN_PACKAGE}.{protocol}"))
