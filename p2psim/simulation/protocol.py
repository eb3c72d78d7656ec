"""What users' protocols of both kinds share: who runs one, and how it is measured."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools, Ints
from p2psim.core.errors import SettingError
from p2psim.core.progress import Progress
from p2psim.core.shares import deal
from p2psim.core.streams import stream
from p2psim.core.units import nanoseconds
from p2psim.simulation.deployment import NO_ROLE, Deployment
from p2psim.simulation.measuring.logs import Logs
from p2psim.simulation.measuring.observers import Observer, summarise
from p2psim.simulation.measuring.peer_groups import PeerGroups
from p2psim.simulation.measuring.recorder import Recorder
from p2psim.simulation.overlay.named_links import NamedLinks
from p2psim.simulation.part import Findings, Part
from p2psim.simulation.settings import ProtocolSettings

if TYPE_CHECKING:
    from p2psim.simulation.world import World


class ProtocolPart(Part):
    """`in_file` is what a file of handlers defines itself, such as its `summary`."""

    def __init__(
        self,
        world: World,
        label: str,
        settings: ProtocolSettings,
        deployment: Deployment,
        in_file: Mapping[str, Any],
    ) -> None:
        self.world, self.label, self.title = world, label, f"protocols.{label}"
        try:
            deployment.check_times(world.warmup, world.end)
        except SettingError as error:
            raise SettingError(f"{self.title}.{error.key}", error.message) from None
        self.start = nanoseconds(deployment.start)
        self.measured_from = max(self.start, world.warmup)
        self.role_names = [NO_ROLE, *deployment.roles]
        self.members, self.role_of = _cast(deployment, world, label)
        """Who runs the protocol, and each peer's index into `role_names`."""

        self._empty_groups = list(self._too_small(deployment))

        splits = world.splits | (
            {"role": (self.role_names, self.role_of)} if deployment.roles else {}
        )
        self.recorder = Recorder(label, world.warmup, PeerGroups(splits) if splits else None)
        self.logs = Logs(world.warmup)
        self._summary = settings.summary.load() if settings.summary else in_file.get("summary")
        self.links: NamedLinks | None = None
        self._observers = self._start_observers(deployment, in_file.get("observe"))

    def states(self) -> Any:
        """Each peer's state at present."""
        raise NotImplementedError

    def own_settings(self) -> dict[str, Any]:
        """Those of the peers that have no role, defaults included."""
        raise NotImplementedError

    def present(self) -> Ints:
        """The peers that run the protocol and are online."""
        return np.flatnonzero(self.members & self.world.online)

    def tables(self) -> dict[str, pd.DataFrame]:
        return self.logs.tables()

    def stop(self, findings: Findings) -> None:
        """The run is over: add the counts of messages, and let the peers record their last."""
        raise NotImplementedError

    def finish(self, findings: Findings, progress: Progress) -> None:
        for observer in self._observers:
            observer.finish()
        if self.links:
            self.links.report(findings)
        self.stop(findings)
        findings.notes += self._empty_groups
        summarise(self, self._summary, findings)

    def _too_small(self, deployment: Deployment) -> Iterator[str]:
        if deployment.share and not self.members.any():
            yield f"{self.title}.share is less than one peer, so no peer runs the protocol."
        for index, (name, role) in enumerate(deployment.roles.items(), 1):
            if role.share and self.members.any() and index not in self.role_of:
                yield f"{self.title}.roles.{name}.share is less than one peer, so none has it."

    def _start_observers(self, deployment: Deployment, default: Any) -> list[Observer]:
        observers = []
        for each in deployment.observers(has_default=default is not None):
            # At the instant of a late start, the peers have yet to join.
            times = each.times(self.measured_from, self.world.end)
            after_start = (time for time in times if time > self.start or not self.start)
            observers.append(
                Observer(self, each.code.load() if each.code else default, after_start)
            )
        return observers


def _cast(deployment: Deployment, world: World, label: str) -> tuple[Bools, Ints]:
    peers = world.trace.peers
    members, role_of = np.ones(peers, bool), np.zeros(peers, np.int8)
    if deployment.share < 1:
        shares = [deployment.share, 1 - deployment.share]
        members = deal(shares, peers, stream(world.seed, label, "members")) == 0
    if deployment.roles:
        shares = [role.share for role in deployment.roles.values()]
        shares.insert(0, max(1 - sum(shares), 0))
        role_of[members] = deal(shares, int(members.sum()), stream(world.seed, label, "roles"))
    return members, role_of
