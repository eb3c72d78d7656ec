"""One protocol of handlers on the engine: its memory, its code, and its errors."""

from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from p2psim.core.arrays import Ints
from p2psim.core.draws import first_counter
from p2psim.core.errors import InputError
from p2psim.core.settings import Settings
from p2psim.core.usercode import UserCodeError, user_error
from p2psim.simulation.engine.addresses import CACHE_LINE, address_of, aligned_bytes, sparse_bytes
from p2psim.simulation.engine.appointments import appoint_start, appoint_workload
from p2psim.simulation.engine.hashes import peers_by_hash
from p2psim.simulation.engine.pool import whole_cells
from p2psim.simulation.engine.records import JOB, JOIN, PROTOCOL, ROW
from p2psim.simulation.engine.streams import first_counters
from p2psim.simulation.handlers import shapes
from p2psim.simulation.handlers.definition import Definition
from p2psim.simulation.handlers.plain import Memory, PlainPeer, PlainStruct, write_value
from p2psim.simulation.handlers.states import States
from p2psim.simulation.handlers.tables import Table
from p2psim.simulation.handlers.tracebacks import compiled_error
from p2psim.simulation.measuring.recorder import Recorder
from p2psim.simulation.traffic import traffic_metrics

if TYPE_CHECKING:
    from p2psim.simulation.world import World

MAX_STATE_BYTES = 64_000_000_000
# States past both sizes are mostly room that is never used, and memory then counts more than speed.
_SPARSE_ROW_BYTES, _SPARSE_BYTES = 16_384, 1_500_000_000


class HandlerHost:
    """`title` names the protocol in errors, and `label` in metrics and random streams.

    `settings` are those of the peers with no role, and then each role's.
    """

    def __init__(
        self,
        world: World,
        title: str,
        label: str,
        definition: Definition,
        settings: Sequence[Settings],
        recorder: Recorder,
        *,
        built_in: bool = False,
    ) -> None:
        self.is_built_in = built_in
        self._world, self._title, self._label = world, title, label
        self._definition = definition
        self._workloads = definition.workloads(settings[0])
        layout, peers = definition.layout(*settings), world.trace.peers
        row_bytes = _padded(layout.row_bytes)
        if peers * row_bytes > MAX_STATE_BYTES:
            raise InputError(
                f"{title}: {peers:,} states of {row_bytes:,} bytes are past the limit of "
                f"{MAX_STATE_BYTES // 10**9} GB"
            )
        is_sparse = row_bytes > _SPARSE_ROW_BYTES and peers * row_bytes > _SPARSE_BYTES
        allocate = sparse_bytes if is_sparse else aligned_bytes
        self._rows = allocate(peers * row_bytes).reshape(peers, row_bytes)
        record = np.zeros(1, PROTOCOL)
        self.address, self._record = address_of(record), record[0]
        self._owned: list[Any] = [record, self._rows, world.engine, recorder]
        self._memory = Memory(self.address, layout.table, (self._owned,))
        self._functions: list[Callable[[float], float]] = []

        self._record["engine"] = world.engine.address
        self._record["rows"], self._record["row_bytes"] = address_of(self._rows), row_bytes
        self._record["first_message"] = definition.first_message
        self._record["draws"] = first_counter(world.seed, label, "messages")
        self._record["workload_draws"] = first_counter(world.seed, label, "workloads")
        self._record["salt"] = first_counter(world.seed, "hash")
        self.answer_with("sort_by_hash", self._sort_by_hash)
        self._record["layout"][list(layout.table)] = list(layout.table.values())
        for kind, size in enumerate(layout.envelope_bytes):
            is_job = kind == JOIN or kind in self._workloads
            self._record["envelopes"]["block_bytes"][kind] = whole_cells(
                JOB.itemsize if is_job else size
            )
        self._role_settings = [self._write_settings(each) for each in settings]
        self._record["settings"] = self._role_settings[0]
        self._connect_measurements(recorder)
        self._start_states()
        self.states = States(self._memory, definition.state, self._rows)

    def cast(self, roles: Ints) -> None:
        """Give each peer its index into the settings, or -1 if it is not to run the protocol."""
        self._record["roles"] = self._keep(roles.astype(np.int8))
        self._record["role_settings"] = self._keep_addresses(self._role_settings)

    def start(self, *, compiled: bool, time: int = 0) -> None:
        """Take a place on the engine, and begin at `time` ns."""
        self._record["number"], self._record["start"] = self._world.engine.add(self), time
        if time:
            self._record["hears_from"] = time + 1
            appoint_start(self.address, time)
        for kind, count in self._workloads.items():
            if count:
                appoint_workload(self.address, kind, count, max(time, self._world.warmup))
        if compiled:
            from p2psim.simulation.handlers.compiler.build import compile_handlers

            self._record["handlers"] = compile_handlers(self._definition, self._title)

    def answer_with(self, service: str, function: Callable[[int, int, float], float]) -> None:
        """Let `function(peer, now, argument)` answer one of the services that Python provides."""
        engine = self._world.engine.record

        def answer(argument: float) -> float:
            return function(int(engine["peer"]), int(engine["now"]), argument)

        self._functions.append(answer)
        self._record[service] = id(answer)

    def handle_in_python(self) -> None:
        engine = self._world.engine.record
        handler, _, struct = self._definition.kinds[engine["kind"]]
        if handler is not None:
            peer = PlainPeer(self._definition, self._memory, self._record, engine)
            event = [PlainStruct(self._memory, struct, int(engine["envelope"]))] if struct else []
            with np.errstate(divide="raise", invalid="raise"):
                handler(peer, *event)

    def explain(self, error: BaseException, lines: list[int]) -> UserCodeError:
        engine = self._world.engine.record
        place = self._world.place(self._title, int(engine["peer"]), int(engine["now"]))
        if self._record["handlers"]:
            return compiled_error(place, error, lines, self._definition.reachable)
        return user_error(place, error)

    def tables(self) -> dict[str, pd.DataFrame]:
        self._world.engine.catch_up()
        return {name: table.read() for name, table in self._tables.items()}

    def traffic(self) -> dict[str, float]:
        self._world.engine.catch_up()
        counts = self._record["traffic"] - self._record["early_traffic"]
        return traffic_metrics(self._label, counts, with_reasons=self._world.queues.exist)

    def _sort_by_hash(self, *_: float) -> float:
        order = peers_by_hash(int(self._record["salt"]), len(self._rows))
        self._record["by_hash"] = self._keep(order)
        return 0.0

    def _keep(self, array: NDArray[Any]) -> int:
        """The address of an array that lives as long as the protocol does."""
        self._owned.append(array)
        return address_of(array)

    def _keep_addresses(self, addresses: Iterable[int]) -> int:
        return self._keep(np.fromiter(addresses, np.int64))

    def _write_settings(self, settings: Settings) -> int:
        address = self._keep(aligned_bytes(self._definition.settings.fixed_bytes + 1))
        for name, (shape, offset, _) in self._definition.settings.fields.items():
            write_value(shape, address + offset, getattr(settings, name))
        return address

    def _connect_measurements(self, recorder: Recorder) -> None:
        definition, record = self._definition, self._record
        series = [recorder.series(name, *how) for name, how in definition.metrics.items()]
        record["series"] = self._keep_addresses(each.address for each in series)
        self._tables = {name: Table(columns) for name, columns in definition.tables.items()}
        record["tables"] = self._keep_addresses(
            each.arena.address for each in self._tables.values()
        )
        kinds = [cls.__name__ if cls else "" for _, cls, _ in definition.kinds]
        if log := self._world.log_of(self._label, kinds):
            record["log"] = log.address

    def _start_states(self) -> None:
        self._write_defaults(
            PlainStruct(self._memory, self._definition.state, address_of(self._rows))
        )
        if self._rows[0].any():
            self._rows[1:] = self._rows[0]
        headers: NDArray[Any] = self._rows[:, : ROW.itemsize].view(ROW)[:, 0]
        headers["draws"] = first_counters(self._world.seed, self._label, self._world.trace.names)

    def _write_defaults(self, struct: PlainStruct) -> None:
        for name, (shape, _, default) in struct._shape.fields.items():
            if isinstance(shape, shapes.StructArray):
                for item in getattr(struct, name):
                    self._write_defaults(item)
            elif default is not None:
                try:
                    setattr(struct, name, default)
                except InputError as error:
                    place = f"{self._title}: the default of {struct._shape.name}.{name}"
                    raise InputError(f"{place}: {error}") from None


def _padded(size: int) -> int:
    """So that a peer's row spans as few cache lines as it can."""
    step = CACHE_LINE if size > CACHE_LINE // 2 else CACHE_LINE // 2
    return -(-size // step) * step
