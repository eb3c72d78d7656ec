"""The timeline: what each receiver measured, and when the tree or a link was found to change."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from p2psim.core.arrays import Floats
from p2psim.report.style import BLACK, VERMILION, new_figure, time_unit
from p2psim.report.tomography.link_table import LinkTable, short_name
from p2psim.store.results import Results

MOST_NAMES = 40  # receivers named on the axis
MOST_LINKS = 8  # links with a lane of their own
BANDS = ("#BFE0F5", "#F5DFA6")


class _Axis(NamedTuple):
    """Places rows of the probes: at their times, where there are any."""

    rows: Floats
    places: Floats
    label: str
    dates: bool = False

    @classmethod
    def of(cls, results: Results, probes: int) -> _Axis:
        known = results.timeline.drop_duplicates("start").sort_values("start")
        rows = np.append(known["start"], probes)
        if "time" not in known or len(known) < 2:
            return cls(rows, rows, "probe")
        if dates := known["time"].dtype.kind not in "iuf":
            stamps = pd.to_datetime(known["time"], format="ISO8601", utc=True, errors="coerce")
            days = (stamps - pd.Timestamp(0, tz="UTC")) / pd.Timedelta(days=1)  # as Matplotlib's
            times, label = days.to_numpy(), "time (UTC)"
        elif results.kind == "run":
            size, unit = time_unit(float(known["time"].max()))
            times, label = known["time"].to_numpy() / size, f"time ({unit})"
        else:
            times, label = known["time"].to_numpy(float), "time"
        if not (np.diff(times) > 0).all():
            return cls(rows, rows, "probe")
        end = times[-1] + np.median(np.diff(times) / np.diff(rows[:-1])) * (probes - rows[-2])
        return cls(rows, np.append(times, end), label, dates)

    def __call__(self, rows: ArrayLike) -> Floats:
        return np.asarray(np.interp(np.asarray(rows, float), self.rows, self.places))


def timeline_figure(results: Results, tree: LinkTable, unit: str) -> Figure:
    """Receivers are in the order of `tree`, so that those behind one link lie together."""
    lanes = _link_lanes(results)
    count = 1 + (results.kind == "run") + len(lanes)
    heights = [0.26 * count, float(np.clip(0.14 * len(tree.order), 1.4, 4.2))]
    figure, (top, bottom) = new_figure(
        2, 1, (7.2, sum(heights) + 0.7), sharex=True, height_ratios=heights
    )
    probes, starts = int(results.periods["stop"].max()), results.periods["start"].tolist()
    at = _Axis.of(results, probes)
    labels = ["estimated tree"]
    _bands(top, 0, at([*starts, probes]))
    if results.kind == "run":
        labels.append("true tree")
        changes = results.tables.get("true_changes", pd.DataFrame(columns=["row", "kind"]))
        moved = changes["kind"] == "tree"
        _bands(top, 1, at([0, *changes["row"][moved], probes]))
        if len(events := changes["row"][~moved]):
            top.plot(at(events), [1] * len(events), "D", color=BLACK, ms=4, label="link event")
    for label, changes in lanes.items():
        for change, marker in ("rose", "^"), ("fell", "v"):
            if len(rows := changes["row"][changes["change"] == change]):
                top.plot(
                    at(rows),
                    [len(labels)] * len(rows),
                    marker,
                    color=VERMILION,
                    ms=6,
                    label=f"delay {change}",
                )
        labels.append(label)
    top.set_yticks(range(count), labels, size=8)
    top.set(ylim=(count - 0.5, -0.5), xlim=at([0, probes]), frame_on=False)
    top.tick_params(length=0)
    top.grid(axis="x", visible=False)
    if keys := dict(zip(*reversed(top.get_legend_handles_labels()), strict=True)):
        figure.legend(keys.values(), keys, loc="outside upper right", ncols=3, fontsize=8)
    _heat_map(bottom, results.timeline, list(tree.order), at, unit)
    for start in at(starts[1:]):
        bottom.axvline(start, color=VERMILION, lw=1)
    return figure


def _link_lanes(results: Results) -> dict[str, pd.DataFrame]:
    """The changes of each link, by its label. Beyond a few links, the rest share a lane."""
    if "link_changes" not in results.tables:
        return {}
    changes, links = results.link_changes, results.links
    trees = {
        period: LinkTable(links[links["period"] == period]) for period in set(changes["period"])
    }
    pairs = zip(changes["period"], changes["link"], strict=True)
    labels = pd.Series([f"link {trees[period].label(link)}" for period, link in pairs])
    if labels.nunique() > MOST_LINKS:
        size = (changes["mean_after"] - changes["mean_before"]).abs().groupby(labels).max()
        labels = labels.where(labels.isin(size.nlargest(MOST_LINKS - 1).index), "other links")
    return {str(label): rows for label, rows in changes.groupby(labels)}


def _bands(axes: Axes, lane: int, edges: Floats) -> None:
    span = edges[-1] - edges[0]
    for index, (start, stop) in enumerate(pairwise(edges)):
        axes.barh(lane, stop - start, 0.8, start, color=BANDS[index % 2])
        if stop - start > span / 30:
            axes.text(
                start + span / 60,
                lane,
                str(index + 1),
                ha="center",
                va="center_baseline",
                size=8,
            )


def _heat_map(axes: Axes, timeline: pd.DataFrame, names: list[str], at: _Axis, unit: str) -> None:
    delays = timeline.pivot(index="receiver", columns="start", values="delay").loc[names]
    values, edges = delays.to_numpy(), at([*delays.columns, at.rows[-1]])
    rows = np.arange(len(names) + 1) - 0.5
    low, high = np.nanquantile(values, [0.01, 0.99])
    mesh = axes.pcolormesh(
        edges,
        rows,
        values,
        cmap="viridis",
        vmin=low,
        vmax=high,
        rasterized=True,
    )
    loss = timeline.pivot(index="receiver", columns="start", values="loss").loc[names].to_numpy()
    axes.pcolormesh(edges, rows, np.where(loss == 1, 0.5, np.nan), cmap="gray", vmin=0, vmax=1)
    axes.figure.colorbar(mesh, ax=axes, label=f"delay ({unit})", pad=0.02, fraction=0.04)
    step = -(-len(names) // MOST_NAMES)
    axes.set_yticks(range(0, len(names), step), map(short_name, names[::step]), size=7)
    axes.set(xlabel=at.label, ylabel="receiver", ylim=(len(names) - 0.5, -0.5))
    axes.grid(False)
    if at.dates:
        axes.xaxis.set_major_locator(locator := AutoDateLocator())  # type: ignore[no-untyped-call]
        axes.xaxis.set_major_formatter(ConciseDateFormatter(locator))  # type: ignore[no-untyped-call]
