"""Starting and stopping a user's protocol as peers come and go."""

import inspect
from copy import deepcopy
from typing import TYPE_CHECKING, Any

from p2psim.core.usercode import CodeName, user_error
from p2psim.simulation.channel import Channel
from p2psim.simulation.part import NEVER, Findings
from p2psim.simulation.processes.generators import deployed
from p2psim.simulation.processes.peer import Message, Peer
from p2psim.simulation.protocol import ProtocolPart
from p2psim.simulation.settings import PredictionSettings, ProtocolSettings
from p2psim.simulation.world import World

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners


class ProcessProtocol(ProtocolPart):
    """Calls the user's generator function each time that a peer comes online."""

    default_interval: float = PredictionSettings.model_fields["interval"].default

    def __init__(
        self, world: World, label: str, settings: ProtocolSettings, learners: "Learners | None"
    ) -> None:
        deployment, calls = deployed(settings, CodeName.load)
        super().__init__(world, label, settings, deployment, {})
        self.learners = learners
        self.channel = Channel(world, label, self._deliver, members=self.members)
        self.peers = [Peer(self, number) for number in range(world.trace.peers)]
        self._calls = [(code.load(), arguments) for code, arguments in calls]

    def peer_joined(self, peer: int) -> int:
        if not self.members[peer]:
            return NEVER
        return self.start if self.world.now < self.start else self.peer_woke(peer)

    def peer_woke(self, peer: int) -> int:
        generator, arguments = self._calls[self.role_of[peer]]
        self.peers[peer].spawn(generator(self.peers[peer], **deepcopy(arguments)))
        return NEVER

    def peer_left(self, peer: int) -> None:
        try:
            self.peers[peer]._shut_down()
        except (Exception, SystemExit) as error:
            raise user_error(self.peers[peer]._place(), error) from error

    def states(self) -> list[dict[str, Any]]:
        return [peer.state for peer in self.peers]

    def own_settings(self) -> dict[str, Any]:
        generator, arguments = self._calls[0]
        call = inspect.signature(generator).bind(None, **arguments)
        call.apply_defaults()
        return dict(list(call.arguments.items())[1:])

    def stop(self, findings: Findings) -> None:
        findings.metrics |= self.channel.metrics()
        for peer in self.world.online.nonzero()[0].tolist():
            self.peer_left(peer)

    def _deliver(self, peer: int, message: Message) -> None:
        self.peers[peer]._mailbox.put(message)
