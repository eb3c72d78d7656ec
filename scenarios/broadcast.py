"""A block is flooded: each peer passes it on, once, to a few peers from its view."""

from p2psim.handlers import Count, Message, Peer, Size, Workload


class Settings:
    fanout: Count = 8
    size: Size = "128kB"


class State:
    has_block: bool


class Block(Message):
    born: float


class Publish(Workload):
    count = 1


def on_publish(peer: Peer, job: Publish) -> None:
    on_block(peer, Block(born=peer.now))


def on_block(peer: Peer, block: Block) -> None:
    if not peer.state.has_block:
        peer.state.has_block = True
        peer.count("reached", 1 / peer.population, unit="%")
        peer.record("delay", peer.now - block.born, unit="s")
        for other in peer.random.sample(peer.view, peer.settings.fanout):
            peer.send(other, block, size=peer.settings.size, reliable=True)
