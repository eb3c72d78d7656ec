"""Events that no handler asked for: a protocol's late start, and its workloads.

Each waits in the queue like a timer, but belongs to no session of any peer.
"""

from typing import Any

import numpy as np

from p2psim.core.draws import draw_number, whole_below
from p2psim.core.jit import inlined, no_alloc_kernel, subroutine
from p2psim.simulation.engine.accessors import member, role_of, row_of, schedule
from p2psim.simulation.engine.addresses import record_at
from p2psim.simulation.engine.outbox import post_timer
from p2psim.simulation.engine.pool import take_block
from p2psim.simulation.engine.records import APPOINTED, ENGINE, JOB, JOIN, PROTOCOL, ROW


@no_alloc_kernel
def appoint_start(address: int, time: int) -> None:
    """Have each peer that runs the protocol join it at this time, if it is online then."""
    protocol = record_at(address, PROTOCOL)
    engine = record_at(protocol.engine, ENGINE)
    for peer in range(engine.peers):
        if role_of(protocol, peer) >= 0:
            schedule(engine, time, address, peer, _new_job(engine, protocol, JOIN, 0, 0, 0))


@no_alloc_kernel
def appoint_workload(address: int, kind: int, count: int, begin: int) -> None:
    """Spread so many jobs evenly from `begin` to the end. Each one, when due, appoints the next."""
    protocol = record_at(address, PROTOCOL)
    engine = record_at(protocol.engine, ENGINE)
    block = _new_job(engine, protocol, kind, 0, count, begin)
    schedule(engine, _due(engine, record_at(block, JOB)), address, 0, block)


@subroutine
def keep_appointment(engine: Any) -> bool:
    """Find the event in hand its peer. False if there is none."""
    protocol, job = record_at(engine.protocol, PROTOCOL), record_at(engine.envelope, JOB)
    if job.kind == JOIN:
        return bool(record_at(engine.row, ROW).session & 1)
    if job.number + 1 < job.count:
        block = _new_job(engine, protocol, job.kind, job.number + 1, job.count, job.begin)
        post_timer(engine, _due(engine, record_at(block, JOB)), 0, block)
    while protocol.members_online:
        protocol.workload_draws += 1
        place = whole_below(draw_number(protocol.workload_draws), engine.online)
        engine.peer = member(engine, place).peer
        if role_of(protocol, engine.peer) >= 0:
            engine.row = row_of(engine.protocol, engine.peer)
            return True
    return False


@inlined
def _new_job(engine: Any, protocol: Any, kind: int, number: int, count: int, begin: int) -> int:
    block = take_block(engine.pool, protocol.envelopes[np.uint64(kind)])
    job = record_at(block, JOB)
    job.handle, job.session, job.kind = 0, APPOINTED, kind
    job.number, job.count, job.begin = number, count, begin
    return block


@inlined
def _due(engine: Any, job: Any) -> int:
    """The middle of its share of the time."""
    span = engine.end - job.begin
    return int(job.begin + min(int(span * ((job.number + 0.5) / job.count)), span - 1))
