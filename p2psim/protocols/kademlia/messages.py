"""Kademlia's messages and timers."""

from typing import NamedTuple

from p2psim.handlers import Array, Int32, Message, Peer, Timer, array_of, up_to
from p2psim.protocols.kademlia.state import OUTLOOK_STEPS, Record, Task

# Sizes on the wire are those of the paper's 160-bit IDs.
KEY_BYTES = 20
CONTACT_BYTES = KEY_BYTES + 6  # with an address and a port
RPC_BYTES = 2 * KEY_BYTES  # each message has its sender's ID and an RPC ID
HEADER_BYTES = 28  # UDP's and IP's, which `peer.send` adds

MAINTENANCE = 0  # the slot of the lookups that refresh and republish


class Rpc(NamedTuple):
    """A reply echoes this, to say which lookup it is for, and which timer it stops."""

    slot: int
    serial: int
    timer: int


class Ping(Message):
    timer: int


class Pong(Message):
    timer: int


class FindNode(Message):
    rpc: Rpc
    target: int


class FindValue(Message):
    rpc: Rpc
    record: int


class Nodes(Message):
    rpc: Rpc
    contacts: list[Int32] = up_to("k")


class Value(Message):
    rpc: Rpc


class Store(Message):
    record: Record


class AskOutlook(Message):
    """Not in the paper: how likely are you to be online, over the next `horizon` seconds?"""

    rpc: Rpc
    rank: int  # the candidate's, by distance
    policy: int
    horizon: float


class Outlook(Message):
    rpc: Rpc
    rank: int
    chances: Array[float] = array_of(OUTLOOK_STEPS)


class PingTimeout(Timer):
    contact: int
    newcomer: int


class RequestTimeout(Timer):
    slot: int
    serial: int
    contact: int


class LookupDone(Timer):
    slot: int


class ChooseHolders(Timer):
    slot: int
    serial: int


class Retry(Timer):
    """A task of the workload that is waiting for a free slot."""

    task: Task
    record: Record


class Maintenance(Timer):
    pass


def send(peer: Peer, receiver: int, message: Message, size: int, slot: int) -> None:
    """`slot` is that of the lookup which has caused the message, whoever's it is."""
    peer.send(receiver, message, RPC_BYTES + size)
    if slot == MAINTENANCE:
        peer.count("maintenance_bytes", HEADER_BYTES + RPC_BYTES + size, unit="B")
