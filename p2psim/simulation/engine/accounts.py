"""Accounting for each message once as it is sent, and once as it ends.

A message's *marks* say what else must hear of it. Most have none, and cost one test.
"""

from typing import Any

import numpy as np

from p2psim.core.jit import inlined, no_alloc_kernel, subroutine
from p2psim.simulation.engine.addresses import array_at, record_at
from p2psim.simulation.engine.records import ENVELOPE, LOGGED_MESSAGE, MESSAGE_LOG, PROTOCOL
from p2psim.simulation.traffic import count_end, count_resent, count_sent

EARLY = 1  # it was sent in the warm-up. The other bits are its number in the log, from 1

_BOOL, _LOGGED_BYTES = np.dtype(np.bool_), LOGGED_MESSAGE.itemsize


@inlined
def account_send(engine: Any, address: int, block: int, receiver: int, size: int) -> None:
    protocol, envelope = record_at(address, PROTOCOL), record_at(block, ENVELOPE)
    count_sent(protocol.traffic, size)
    envelope.session = 0
    if engine.now < engine.warmup:
        count_sent(protocol.early_traffic, size)
        envelope.session = EARLY
    if protocol.log:
        number = _log(protocol.log, engine.now, engine.peer, receiver, envelope.kind, size)
        envelope.session |= number << 1


@inlined
def account_resend(protocol: Any, envelope: Any, size: int) -> None:
    count_resent(protocol.traffic, size)
    if envelope.session & EARLY:
        count_resent(protocol.early_traffic, size)


@inlined
def account_end(protocol: Any, envelope: Any, now: int, fate: int) -> None:
    """`fate` is DELIVERED, or why the message was dropped."""
    count_end(protocol.traffic, fate)
    if envelope.session:
        _account_marked(protocol, envelope.session, now, fate)


@subroutine
def _account_marked(protocol: Any, marks: int, now: int, fate: int) -> None:
    if marks & EARLY:
        count_end(protocol.early_traffic, fate)
    if marks >> 1:
        logged = _logged(protocol.log, marks >> 1)
        logged.ended, logged.fate = now, fate


@no_alloc_kernel
def log_send(address: int, now: int, sender: int, receiver: int, kind: int, size: int) -> int:
    """The message's number in the log, or 0 if the log leaves it out."""
    return _log(address, now, sender, receiver, kind, size)


@subroutine
def _log(address: int, now: int, sender: int, receiver: int, kind: int, size: int) -> int:
    log = record_at(address, MESSAGE_LOG)
    is_chosen = array_at(log.is_chosen, (max(sender, receiver) + 1,), _BOOL)
    if not (log.start <= now < log.end and (is_chosen[sender] or is_chosen[receiver])):
        return 0
    log.wanted += 1
    if log.wanted > log.limit:
        return 0
    row = _logged(address, log.wanted)
    row.sent, row.sender, row.receiver, row.kind, row.size = now, sender, receiver, kind, size
    return int(log.wanted)


@inlined
def _logged(log: int, number: int) -> Any:
    rows = record_at(log, MESSAGE_LOG).rows
    return record_at(rows + (number - 1) * _LOGGED_BYTES, LOGGED_MESSAGE)
