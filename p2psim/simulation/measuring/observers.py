"""Users' functions that see a whole run: observers at set times, and a summary at its end."""

from collections.abc import Callable, Iterable, Mapping
from typing import TYPE_CHECKING, Any

import pandas as pd

from p2psim.core.units import SECOND
from p2psim.core.user_modules import global_streams
from p2psim.core.usercode import blame_user
from p2psim.simulation.clock import Alarm
from p2psim.simulation.measuring.outcome import Outcome
from p2psim.simulation.metrics import check_table
from p2psim.simulation.part import Findings
from p2psim.simulation.world import Process

if TYPE_CHECKING:
    from p2psim.simulation.protocol import ProtocolPart

type Function = Callable[[Outcome], Any]


class Observer:
    """Calls the function at each of the `times`, which are ascending ns."""

    def __init__(self, protocol: ProtocolPart, function: Function, times: Iterable[int]) -> None:
        self._protocol, self._function = protocol, function
        self._is_due_at_the_end = False
        protocol.world.env.process(self._wait_for(times))

    def finish(self) -> None:
        if self._is_due_at_the_end:
            self._observe()

    def _wait_for(self, times: Iterable[int]) -> Process:
        world = self._protocol.world
        for time in times:
            if time == world.end:  # which the clock never handles
                self._is_due_at_the_end = True
            else:
                yield Alarm(world.env, time)
                self._observe()

    def _observe(self) -> None:
        run = Outcome(self._protocol)
        place = f"{self._protocol.title}.observe, at {self._protocol.world.now / SECOND:.10g} s,"
        # What it draws from Python's or NumPy's global stream must move no protocol's draws.
        with global_streams(None), blame_user(place):
            for name, value in _returned(self._function(run)).items():
                run.record(name, value)


def summarise(protocol: ProtocolPart, summary: Function | None, findings: Findings) -> None:
    """Add all that the protocol has recorded and logged, and what its summary makes of it."""
    run, recorder = Outcome(protocol), protocol.recorder
    with blame_user(f"{protocol.title}.summary"):
        returned = _returned(summary(run) if summary else None)
        metrics = {recorder.metric_name(k): recorder.checked(k, v) for k, v in returned.items()}
        for name, table in run.tables.items():
            check_table(name, [], {})
            findings.tables[f"{protocol.label}.{name}"] = pd.DataFrame(table)
    recorder.report(findings)
    findings.metrics |= metrics


def _returned(metrics: Any) -> Mapping[str, Any]:
    if metrics is not None and not isinstance(metrics, Mapping):
        raise TypeError(f"it must return a dict of names and numbers, not {metrics!r}")
    return metrics or {}
