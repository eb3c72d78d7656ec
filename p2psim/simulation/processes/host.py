"""Starting and stopping a user's protocol as peers come and go."""

import re
from collections import Counter
from typing import TYPE_CHECKING, Any

from p2psim.core.errors import suggestion
from p2psim.core.usercode import CodeName, signature_of, user_error
from p2psim.simulation.channel import Channel
from p2psim.simulation.overlay.named_links import NamedLinks, links_from
from p2psim.simulation.part import NEVER, Findings
from p2psim.simulation.processes.bootstrap import Directory
from p2psim.simulation.processes.calls import Call, Request
from p2psim.simulation.processes.generators import deployed
from p2psim.simulation.processes.payloads import copied
from p2psim.simulation.processes.peer import Message, Peer
from p2psim.simulation.protocol import ProtocolPart
from p2psim.simulation.settings import PredictionSettings, ProtocolSettings
from p2psim.simulation.world import World

if TYPE_CHECKING:
    from p2psim.simulation.learning.learners import Learners

type Content = Message | Request | tuple[Call, Message]  # the last is a reply

_MOST_NOTES = 5
_WORD = re.compile(r"[^\W\d]{1,24}[?!]?")


class ProcessProtocol(ProtocolPart):
    """Calls the user's generator function each time that a peer comes online."""

    default_interval: float = PredictionSettings.model_fields["interval"].default

    def __init__(
        self, world: World, label: str, settings: ProtocolSettings, learners: Learners | None
    ) -> None:
        deployment, calls = deployed(settings, CodeName.load)
        super().__init__(world, label, settings, deployment, {})
        self.learners = learners
        self.channel = Channel(world, label, self._deliver, self.members, _kind_of)
        self.peers = [Peer(self, number) for number in range(world.trace.peers)]
        self.running = Directory()
        self.handled: set[str] = set()
        """The names for which any peer ever had a handler."""
        self.unhandled: Counter[str] = Counter()
        self._calls = [(code.load(), arguments) for code, arguments in calls]
        self._links_key, *path = (deployment.links or "").split(".")
        if deployment.links:
            self.links = NamedLinks(self, lambda: links_from(self.present(), self._links_of, path))

    def peer_joined(self, peer: int) -> int:
        if not self.members[peer]:
            return NEVER
        return self.start if self.world.now < self.start else self.peer_woke(peer)

    def peer_woke(self, peer: int) -> int:
        generator, arguments = self._calls[self.role_of[peer]]
        self.peers[peer].spawn(generator(self.peers[peer], **copied(arguments)))
        self.running.add(peer)
        return NEVER

    def peer_left(self, peer: int) -> None:
        self.running.discard(peer)
        try:
            self.peers[peer]._shut_down()
        except (Exception, SystemExit) as error:
            raise user_error(self.peers[peer]._place(), error) from error

    def states(self) -> list[dict[str, Any]]:
        return [peer.state for peer in self.peers]

    def own_settings(self) -> dict[str, Any]:
        generator, arguments = self._calls[0]
        call = signature_of(generator).bind(None, **arguments)
        call.apply_defaults()
        return dict(list(call.arguments.items())[1:])

    def stop(self, findings: Findings) -> None:
        keys = {str(key) for peer in self.peers for key in peer.state} if self._links_key else ()
        if self._links_key and self._links_key not in keys:
            hint = suggestion(self._links_key, sorted(keys)[:50]) if keys else "They are all empty."
            findings.notes.append(f"{self.title}.links: no state has '{self._links_key}'. {hint}")
        findings.metrics |= self.channel.metrics()
        findings.notes += self._unknown_names()
        for peer in self.world.online.nonzero()[0].tolist():
            self.peer_left(peer)

    def _links_of(self, peer: int) -> Any:
        return self.peers[peer].state.get(self._links_key)

    def _deliver(self, peer: int, content: Content) -> None:
        if isinstance(content, Message):
            self.peers[peer]._mailbox.put(content)
        elif isinstance(content, Request):
            self.peers[peer]._handle(content)
        else:
            call, reply = content
            call._end_with(reply)

    def _unknown_names(self) -> list[str]:
        """A peer may lack a handler on purpose. If all do, the name is probably misspelt."""
        advice = "Give it one with @peer.on(name)."
        return [
            f"{self.title}: no peer has a handler for '{name}', so {count:,} requests were "
            f"ignored. {suggestion(name, sorted(self.handled)) if self.handled else advice}"
            for name, count in self.unhandled.most_common()
            if name not in self.handled
        ][:_MOST_NOTES]


def _kind_of(content: Content) -> str:
    """For the message log: the handler's name, the payload's class, or the word it begins with."""
    if isinstance(content, Request):
        return content.name
    if not isinstance(content, Message):
        return f"{content[0].name} reply"
    payload = content.payload
    if type(payload).__module__ not in ("builtins", "numpy"):
        return type(payload).__name__
    first = payload[0] if isinstance(payload, tuple | list) and payload else payload
    return first if isinstance(first, str) and _WORD.fullmatch(first) else "message"
