"""The numbers in one figure, and the role of each thing that varies.

A chart's dimensions are the swept keys, and the parts in which a family's names differ, such as
`predictor`, `percentile` or `metric`. Each one that varies gets an axis, lines or panels, so that
only repeats are ever averaged.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from p2psim.core.metrics import Kind, Metric
from p2psim.report.words import key_words
from p2psim.scenario.plot_settings import PlotSettings


@dataclass
class Chart:
    """`table` has a row per point: its dimensions as text, `runs`, `mean`, `low` and `high`."""

    label: str
    unit: str
    kind: Kind
    plot: PlotSettings
    table: pd.DataFrame = field(default_factory=pd.DataFrame)
    x: str = ""
    cost: Metric | None = None
    """A metric whose mean, in the table's `cost`, places each value of `x` along the axis."""
    by: list[str] = field(default_factory=list)
    panels: list[str] = field(default_factory=list)
    fixed: dict[str, str] = field(default_factory=dict)
    baseline: tuple[str, str] | None = None
    goal: float | None = None
    values: dict[str, list[str]] = field(default_factory=dict)
    """Each dimension's values, drawn or not, so that one keeps its colour across figures."""

    def key_words(self, key: str) -> str:
        """A dimension as the figure names it."""
        for written, words in self.plot.rename.items():
            if f".{key}".endswith(f".{written}"):
                return words
        return key_words(key, self.values)

    def value_words(self, key: str, value: str) -> str:
        if value in self.plot.rename:
            return self.plot.rename[value]
        if key in ("metric", "region", "class", "role"):
            return value.replace(".", " ").replace("_", " ")
        return {"true": "on", "false": "off", "null": "none"}.get(value, value)

    def words_for(self, keys: list[str], values: tuple[str, ...]) -> str:
        """One line's values, as in `3, seasonal`."""
        return ", ".join(map(self.value_words, keys, values, strict=True))

    def setting_words(self, key: str, value: str) -> str:
        return f"{self.key_words(key)} = {self.value_words(key, value)}"


def groups(table: pd.DataFrame, keys: list[str]) -> Iterator[tuple[tuple[Any, ...], pd.DataFrame]]:
    return iter(table.groupby(keys, sort=False) if keys else [((), table)])
