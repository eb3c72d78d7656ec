"""Carrying SimPy processes' messages through the engine, where the queues and connections are.

While any is under way, the engine cannot lag: when it arrives depends on what it meets. So at the
end of each instant the engine runs ahead to SimPy's next event, and stops early at an arrival.
"""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from p2psim.core.arrays import Bools, Ints
from p2psim.core.draws import draw_number, first_counter
from p2psim.core.errors import InputError
from p2psim.core.jit import no_alloc_kernel
from p2psim.simulation.engine.accessors import routes_of
from p2psim.simulation.engine.addresses import address_of, record_at
from p2psim.simulation.engine.journeys import enter_port
from p2psim.simulation.engine.loop import put_down_event
from p2psim.simulation.engine.outbox import flush
from p2psim.simulation.engine.pool import whole_cells
from p2psim.simulation.engine.records import ENGINE, ENVELOPE, PROTOCOL, ROW
from p2psim.simulation.engine.services import send
from p2psim.simulation.network.routes import transit

if TYPE_CHECKING:
    from p2psim.simulation.engine.engine import Engine


class Relay:
    """One SimPy protocol's place on the engine. `deliver(receiver, content)` is called in SimPy."""

    is_built_in = False

    def __init__(
        self, engine: Engine, seed: int, name: str, deliver: Callable[[int, Any], None]
    ) -> None:
        self._engine, self._name, self._deliver = engine, name, deliver
        self._contents: dict[int, Any] = {}  # by envelope; a lost one's goes when that is reused
        self._memory = np.zeros(1, PROTOCOL)
        self.address, record = address_of(self._memory), self._memory[0]
        self.traffic: Ints = record["traffic"]
        self.early_traffic: Ints = record["early_traffic"]
        record["engine"], record["draws"] = engine.address, first_counter(seed, name, "relayed")
        record["rows"], record["row_bytes"] = engine.record["hosts"], ROW.itemsize
        record["envelopes"]["block_bytes"][0] = whole_cells(ENVELOPE.itemsize)
        record["number"] = engine.add(self, hears_churn=False)

    def follow(self, members: Bools | None, log: int) -> None:
        """Deliver only to the `members`, if not all are, and write to the log at this address."""
        self._memory["log"] = log
        if members is not None:
            self._roles = np.where(members, 0, -1).astype(np.int8)
            self._memory["roles"] = address_of(self._roles)

    def send(self, sender: int, receiver: int, size: int, reliable: bool, content: Any) -> None:
        self._engine.catch_up()
        _stand_in_for(self._engine.address, self.address, sender, self._engine.now)
        self._contents[send(self.address, 0, receiver, size, reliable)] = content
        self._engine.keep_pace_with(self.traffic)

    def handle_in_python(self) -> None:
        record = self._engine.record
        receiver, content = int(record["peer"]), self._contents.pop(int(record["envelope"]))
        self._engine.pause_for(lambda: self._deliver(receiver, content))

    def explain(self, error: BaseException, lines: list[int]) -> BaseException:
        return InputError(f"{self._name}: {error}")


@no_alloc_kernel
def _stand_in_for(address: int, protocol: int, sender: int, now: int) -> None:
    """Make it as if a handler of this protocol and peer were running."""
    engine = record_at(address, ENGINE)
    put_down_event(engine)
    engine.now, engine.protocol, engine.peer = now, protocol, sender


@no_alloc_kernel
def enter_port_now(address: int, port: int, now: int, size: int) -> tuple[int, int]:
    """`ports.enter`, for what does not travel on the engine. The engine must be caught up."""
    engine = record_at(address, ENGINE)
    flush(address)
    return enter_port(engine, port, now, size, True)


@no_alloc_kernel
def transit_now(address: int, sender: int, receiver: int, counter: int) -> int:
    """`routes.transit` on the engine's routes. Passing arrays from Python would cost far more."""
    return transit(routes_of(record_at(address, ENGINE)), sender, receiver, draw_number(counter))
