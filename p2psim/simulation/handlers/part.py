"""A user's protocol of handlers, as a part of a run."""

from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Ints
from p2psim.core.errors import InputError
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.host import HandlerHost
from p2psim.simulation.handlers.links import Links, find_links
from p2psim.simulation.handlers.states import States
from p2psim.simulation.overlay.named_links import NamedLinks, links_from
from p2psim.simulation.part import Findings
from p2psim.simulation.processes.peer import to_nanoseconds
from p2psim.simulation.protocol import ProtocolPart
from p2psim.simulation.settings import ProtocolSettings
from p2psim.simulation.world import World

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners


class HandlerProtocol(ProtocolPart):
    def __init__(
        self, world: World, label: str, settings: ProtocolSettings, learners: Learners | None
    ) -> None:
        definition = Definition(settings.code.load())
        deployment, self._settings = definition.deployed(settings.arguments)
        super().__init__(world, label, settings, deployment, definition.names)
        self._optional_learners = learners
        self.host = HandlerHost(world, self.title, label, definition, self._settings, self.recorder)
        self.host.answer_with("uptime", lambda peer, now, _: self._learners.uptime(peer, now))
        self.host.answer_with("forecast", self._forecast)
        if deployment.roles or not self.members.all():
            self.host.cast(np.where(self.members, self.role_of, -1))
        self.host.start(compiled=settings.is_compiled, time=self.start)
        if links := find_links(definition, deployment):
            self.links = NamedLinks(self, partial(self._read_links, links))
        if learners:
            learners.before_training.append(lambda: world.engine.catch_up(joins=False))

    def states(self) -> States:
        self.world.engine.catch_up()
        return self.host.states

    def own_settings(self) -> dict[str, Any]:
        return dict(self._settings[0])

    def tables(self) -> dict[str, pd.DataFrame]:
        peers, observers = self.host.tables(), super().tables()
        for name in peers.keys() & observers.keys():
            raise InputError(f"both handlers and an observer log to '{name}'. Rename one")
        return peers | observers

    def stop(self, findings: Findings) -> None:
        findings.metrics |= self.host.traffic()

    def _read_links(self, links: Links) -> tuple[Ints, Ints]:
        states = self.states()
        if callable(links):
            return links_from(self.present(), lambda peer: links(states[peer]))
        return states._numbers_at(links)

    def _forecast(self, peer: int, now: int, time: float) -> float:
        return float(self._learners.own_forecast(peer, now, to_nanoseconds(time)))

    @property
    def _learners(self) -> Learners:
        if self._optional_learners is None:
            raise InputError("uptime and forecasts need `prediction:` in the scenario")
        return self._optional_learners
