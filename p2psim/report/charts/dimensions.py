"""Giving each dimension of a chart its role: lines, panels, or one value that is held."""

import pandas as pd

from p2psim.core.errors import InputError, suggestion
from p2psim.report.charts.chart import Chart
from p2psim.report.metrics import matching
from p2psim.scenario.plot_settings import PlotSettings
from p2psim.scenario.values import label, meaning

MAX_PANELS = 12


def find_dimension(written: str, dimensions: list[str]) -> str:
    """A dimension by its name, or by an ending such as `neighbours` that only it has."""
    found = matching(written, dimensions)
    if len(found) != 1:
        hint = suggestion(written, found or dimensions) if dimensions else "No key is swept."
        raise InputError(f"'{written}' does not name one thing that varies here. {hint}")
    return found[0]


def find_values(wanted: object, data: pd.DataFrame, dimension: str) -> list[str]:
    """The dimension's own spellings of one value, or of a list of them."""
    present = {meaning(text): text for text in data[dimension].unique()}
    listed = wanted if isinstance(wanted, list) and meaning(wanted) not in present else [wanted]
    for value in listed:
        if meaning(value) not in present:
            hint = suggestion(label(value), list(present.values())[:50])
            raise InputError(f"no run has {dimension}={label(value)}. {hint}")
    return [present[meaning(value)] for value in listed]


def filtered(data: pd.DataFrame, plot: PlotSettings, dimensions: list[str]) -> pd.DataFrame:
    """The rows that the plot's `where` asks for."""
    for key, wanted in plot.where.items():
        dimension = find_dimension(key, list(dict.fromkeys([*dimensions, "repeat"])))
        data = data[data[dimension].isin(find_values(wanted, data, dimension))]
    return data


def arrange(chart: Chart, data: pd.DataFrame, dimensions: list[str]) -> pd.DataFrame:
    """Set the roles of all but `x`. Returns the data less any that would need too many panels."""
    chart.by = list(dict.fromkeys(find_dimension(name, dimensions) for name in chart.plot.by))
    if chart.x in chart.by:
        raise InputError(f"{chart.x} cannot be both x and by")
    free = [name for name in dimensions if name not in chart.by and data[name].nunique() > 1]
    across = [chart.x] if chart.x else []
    if not chart.by:
        chart.by = _undetermined(data, across, sorted(free, key=_wants_panels))[:1]
    chart.panels = _undetermined(data, [*across, *chart.by], free)
    while chart.panels and data.groupby(chart.panels).ngroups > MAX_PANELS:
        held = max(chart.panels, key=lambda name: data[name].nunique())
        chart.panels.remove(held)
        data = data[data[held] == data[held].iloc[0]]
    drawn = (chart.x, *chart.by, *chart.panels)
    chart.fixed = {
        name: data[name].iloc[0]
        for name in dimensions
        if name not in drawn and data[name].nunique() == 1
    }
    return data


def _wants_panels(dimension: str) -> int:
    """Lines are for the things compared, and horizons differ too much to share an axis."""
    return {"predictor": 0, "metric": 0, "horizon": 2}.get(dimension, 1)


def _undetermined(data: pd.DataFrame, given: list[str], candidates: list[str]) -> list[str]:
    """The candidates that still vary when `given`, and those chosen before them, are known."""
    chosen: list[str] = []
    for name in candidates:
        known = [*given, *chosen]
        if name not in given and (not known or data.groupby(known)[name].nunique().max() > 1):
            chosen.append(name)
    return chosen
