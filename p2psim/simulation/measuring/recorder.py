"""The metrics that one protocol records and counts."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd

from p2psim.core.arrays import Bools, Floats, Ints
from p2psim.core.errors import InputError
from p2psim.simulation.engine.pool import Arena
from p2psim.simulation.measuring.bins import PAGE_BYTES
from p2psim.simulation.measuring.peer_groups import PeerGroups
from p2psim.simulation.measuring.series import Series
from p2psim.simulation.metrics import PERCENTILES, Summing, agreed_unit, check_metric_name
from p2psim.simulation.part import Findings

_PAGES_BYTES = 256_000_000
_NO_SHARE = 5  # an overhead may pass 100%, but a mean above this was probably given in percent


class Recorder:
    """Times are ns. Values from before `warmup` are left out."""

    def __init__(self, label: str, warmup: int, groups: PeerGroups | None) -> None:
        self._label, self._warmup, self._groups = label, warmup, groups
        self._series: dict[str, Series] = {}

    def series(self, name: str, kind: Summing, unit: str = "") -> Series:
        """The series of that name, which is begun if it is new."""
        series = self._series.get(name)
        if series is None:
            check_metric_name(name, self._series)
            pages = self._pages if kind == "mean" else None
            series = self._series[name] = Series(kind, self._groups, pages)
        if series.kind != kind:
            raise InputError(f"'{name}' is both recorded and counted. Give the two their own names")
        if unit != series.unit:
            series.unit = agreed_unit(name, series.unit, unit)
        return series

    def add(
        self, name: str, value: float, kind: Summing, now: int, peer: int, unit: str = ""
    ) -> None:
        series, number = self.series(name, kind, unit), self.checked(name, value)
        if now >= self._warmup:
            series.add(now, peer, number)

    def add_all(
        self, name: str, values: Floats, kind: Summing, times: Ints, peers: Ints, unit: str
    ) -> None:
        series, counts = self.series(name, kind, unit), times >= self._warmup
        for wrong in values[~np.isfinite(values)][:1]:
            self.checked(name, wrong)
        series.add_all(times[counts], peers[counts], values[counts])

    def metric_name(self, name: str) -> str:
        """The full name of a metric that is new."""
        check_metric_name(name, self._series)
        return f"{self._label}.{name}"

    @staticmethod
    def checked(name: str, value: float) -> float:
        try:
            if math.isfinite(value):
                return float(value)
        except TypeError:
            raise InputError(f"'{name}' must be a number, not {value!r:.60}") from None
        hint = ". Is it a mean of no values, as when no peer is online?" * math.isnan(value)
        raise InputError(f"'{name}' must be a finite number, not {value}{hint}")

    def metrics(self) -> dict[str, float]:
        """The means and totals."""
        return {name: metric for name, metric, _, _ in self._defined()}

    def report(self, findings: Findings) -> None:
        """Add the metrics, and rows to the tables that all protocols share."""
        own, distributions = self.metrics(), []
        for name, metric, series, is_in in self._defined():
            findings.metrics[name] = metric
            if series.kind == "mean":
                distribution = series.distribution(is_in)
                for percent in PERCENTILES:
                    if (each := f"{name}.p{percent}") not in own:
                        findings.metrics[each] = distribution.percentile(percent)
                values, counts = distribution
                distributions.append(_of(name, pd.DataFrame({"value": values, "count": counts})))
        named = {f"{self._label}.{name}": series for name, series in self._series.items()}
        findings.notes += self._doubts(named)
        units = [(name, series.unit) for name, series in named.items() if series.unit]
        findings.add_rows("recorded", *(_of(name, each.course()) for name, each in named.items()))
        findings.add_rows("distributions", *distributions)
        findings.add_rows("units", pd.DataFrame(units, columns=["metric", "unit"]))

    def _doubts(self, named: dict[str, Series]) -> Iterator[str]:
        if self._warmup and named and all(each.course().empty for each in named.values()):
            yield f"protocols.{self._label} recorded and counted nothing after the warm-up."
        for name, series in named.items():
            mean = series.metric() if series.kind == "mean" else None
            if series.unit == "%" and mean and mean > _NO_SHARE:
                yield f"{name} is shown as {mean:,.0%}, as the unit '%' is for shares from 0 to 1."

    def _defined(self) -> Iterator[tuple[str, float, Series, Bools | slice]]:
        """Each metric's name, its value, its series, and the groups that it takes in."""
        splits: list[tuple[str, Bools | slice]] = [("", slice(None))]
        splits += (
            [(f".{end}", is_in) for end, is_in in self._groups.endings()] if self._groups else []
        )
        for ending, is_in in splits:
            for name, series in self._series.items():
                series.flush()
                if (metric := series.metric(is_in)) is not None:
                    yield f"{self._label}.{name}{ending}", metric, series, is_in

    @cached_property
    def _pages(self) -> Arena:
        return Arena(_PAGES_BYTES, skip=PAGE_BYTES)  # a page numbered 0 would mean none


def _of(metric: str, table: pd.DataFrame) -> pd.DataFrame:
    table.insert(0, "metric", metric)
    return table
