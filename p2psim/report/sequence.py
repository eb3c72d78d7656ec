"""The message log as a sequence diagram: a line for each peer, and an arrow for each message."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from p2psim.core.errors import InputError
from p2psim.report.axis_units import AxisUnit
from p2psim.report.charts.layout import limits
from p2psim.report.style import COLOURS, GREY, ReportFigure, new_figure
from p2psim.report.words import spaced
from p2psim.scenario.plot_settings import PlotSettings, inches
from p2psim.store.results import Results

MOST_MESSAGES = 30
MOST_LANES = 12
_OTHERS = "others"
_REASONS = {"on_link": "lost on a link", "in_buffer": "buffer full"}
_LOST_AT = 0.75  # of the way


def report_figures(results: Results) -> Iterator[ReportFigure]:
    if len(results.tables.get("messages", ())):
        yield sequence_figure(results, PlotSettings(sequence=()))


def sequence_figure(results: Results, plot: PlotSettings) -> ReportFigure:
    """The first messages of the one peer in `plot.sequence`, among its several, or of anyone."""
    if results.kind != "run" or "messages" not in results.tables:
        raise InputError("a sequence diagram needs one run, of a scenario with `message_log`")
    peers = list(plot.sequence or ())
    chosen = _chosen(_journeys(results.messages), peers, plot)
    shown = chosen.head(MOST_MESSAGES)
    count = f"The first {len(shown)} of {len(chosen):,}" if len(chosen) > len(shown) else "The"
    caption = (
        f"{count} logged messages. Time runs down, with a row for each instant, so it is not to "
        "scale." + " A cross marks a message that was dropped." * bool(shown["reason"].any())
    )
    name = " ".join(
        map(str, ["sequence", *peers[:MOST_LANES], *filter(None, [plot.ymin, plot.ymax])])
    )
    return ReportFigure(
        name, plot.title or "Messages", caption, _diagram(shown, peers, plot), shown
    )


def _journeys(log: pd.DataFrame) -> pd.DataFrame:
    """A row for each message, with the times at which it was `sent` and `ended`, if logged."""
    events = log.assign(
        sent=log["time"].where(log["event"] == "send"),
        ended=log["time"].where(log["event"] != "send"),
        reason=log["reason"]
        .astype(object)
        .fillna("")
        .replace("", "dropped")
        .where(log["event"] == "drop", ""),
    )
    firsts = dict.fromkeys(["kind", "sender", "receiver", "time", "sent"], "first")
    rows = events.groupby(["protocol", "message"], sort=False).agg(
        firsts | {"ended": "last", "reason": "last"}
    )
    return rows.reset_index().sort_values("time", kind="stable")


def _chosen(journeys: pd.DataFrame, peers: list[int], plot: PlotSettings) -> pd.DataFrame:
    ends = journeys[["sender", "receiver"]].isin(peers).sum(axis=1)
    start, end = limits("y", plot, AxisUnit("s"), (-np.inf, np.inf))
    chosen = journeys[(ends >= min(len(set(peers)), 2)) & journeys["time"].between(start, end)]
    if chosen.empty:
        whose = "between those peers" if len(set(peers)) > 1 else "of that peer" if peers else ""
        when = "in that time" if plot.ymin or plot.ymax else ""
        raise InputError(" ".join(filter(None, ["the log has no message", whose, when])))
    return chosen.drop(columns="time")


def _diagram(messages: pd.DataFrame, peers: list[int], plot: PlotSettings) -> Figure:
    lanes = _lanes(messages, peers)
    # A row for each send, so that the labels of those at one instant do not collide.
    events = pd.DataFrame({"time": messages[["sent", "ended"]].stack()}).dropna()
    events = events.reset_index(level=1).sort_values("time", kind="stable")
    events["row"] = ((events["level_1"] == "sent") | events["time"].diff().ne(0)).cumsum()
    row_of = events.set_index("level_1", append=True)["row"]
    rows = int(events["row"].max()) + 1
    size = (max(4.0, 1.2 + 0.62 * len(lanes)), 0.9 + 0.15 * rows)
    figure, axes = new_figure(size=inches(plot.size) if plot.size else size)
    kinds = messages["kind"].astype(str)
    if messages["protocol"].nunique() > 1:
        kinds = messages["protocol"].astype(str) + " " + kinds
    colours = {kind: COLOURS[at % len(COLOURS)] for at, kind in enumerate(kinds.unique())}
    for (index, message), kind in zip(messages.iterrows(), kinds, strict=True):
        across = [lanes.get(message[end], len(lanes) - 1) for end in ("sender", "receiver")]
        down = [row_of.get((index, "sent"), 0), row_of.get((index, "ended"), rows)]
        _arrow(axes, across, down, plot.rename.get(kind, kind), colours[kind], message)
    _set_axes(axes, lanes, events.drop_duplicates("time"), rows, plot)
    return figure


def _lanes(messages: pd.DataFrame, peers: list[int]) -> dict[Any, int]:
    """Those asked for, then the busiest. Any that are too many share the last."""
    ends = pd.Series(messages[["sender", "receiver"]].to_numpy().ravel())
    order: list[Any] = list(
        dict.fromkeys(
            [
                *peers,
                *ends.value_counts(sort=False).sort_values(ascending=False, kind="stable").index,
            ]
        )
    )
    if len(order) > MOST_LANES:
        order[MOST_LANES - 1 :] = [_OTHERS]
    return {peer: lane for lane, peer in enumerate(order)}


def _arrow(
    axes: Axes, across: list[int], down: list[Any], label: str, colour: str, message: Any
) -> None:
    (left, right), (top, bottom) = across, down
    is_whole = not (np.isnan(message["sent"]) or np.isnan(message["ended"]))
    end = left + (right - left) * (_LOST_AT if message["reason"] else 1), bottom
    style = {
        "arrowstyle": "-" if message["reason"] else "-|>",
        "color": colour,
        "shrinkA": 0,
        "shrinkB": 0,
        "linestyle": "-" if is_whole else ":",
        "mutation_scale": 9,
        "linewidth": 0.9,
    }
    if left == right:
        style["connectionstyle"] = "arc3,rad=-0.5"
    axes.annotate("", end, (left, top), arrowprops=style)
    text: dict[str, Any] = {
        "textcoords": "offset points",
        "size": 7,
        "color": colour,
        "va": "center",
        "bbox": {"facecolor": "white", "alpha": 0.8, "pad": 0.3, "linewidth": 0},
    }
    away = -1 if right >= left else 1  # from the arrow
    axes.annotate(
        label[:24], (left, top), (4 * away, 0), ha="right" if away < 0 else "left", **text
    )
    if message["reason"]:
        axes.plot(*end, "x", color=colour, markersize=6)
        axes.annotate(
            _REASONS.get(message["reason"]) or spaced(message["reason"]),
            end,
            (-5 * away, 0),
            ha="left" if away < 0 else "right",
            style="italic",
            **text,
        )


def _set_axes(
    axes: Axes, lanes: dict[Any, int], instants: pd.DataFrame, rows: int, plot: PlotSettings
) -> None:
    times = instants["time"].to_numpy()
    unit = AxisUnit.of_time(times[0], times[-1]) if len(times) > 1 else AxisUnit("s", "s")
    unit = unit._replace(symbol="s", size=1) if unit.size > 1 else unit
    gap = np.median(np.diff(unit(times))) if len(times) > 1 else 1e-3
    decimals = int(np.clip(1 - np.floor(np.log10(gap)), 0, 6))
    axes.set_yticks(instants["row"], [f"{time:,.{decimals}f}" for time in unit(times)], size=7)
    axes.set_xticks(range(len(lanes)), [plot.rename.get(str(peer), str(peer)) for peer in lanes])
    axes.set(xlim=(-1, len(lanes)), ylim=(rows + 0.3, -0.3), frame_on=False, title=plot.title or "")
    axes.set(xlabel=plot.xlabel or "peer", ylabel=unit.label(plot.ylabel or "time"))
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.tick_params(length=0)
    axes.grid(axis="x", color=GREY)
    axes.grid(axis="y", color="#F2F2F2")
