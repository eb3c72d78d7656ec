"""Marking on a time axis what the scenario did to the world: to its links, or to its peers."""

from collections import defaultdict
from collections.abc import Iterator

from matplotlib.axes import Axes

from p2psim.core.units import parse_duration
from p2psim.report.axis_units import AxisUnit
from p2psim.report.settings import saved_scenario
from p2psim.report.style import GREY
from p2psim.report.words import spaced
from p2psim.statistics.repeats import swept_keys
from p2psim.store.results import Results
from p2psim.traces.settings import ChurnEvent

_MOST_NAMED = 12  # marks, past which their words would cover each other


def mark_events(axes: Axes, results: Results, unit: AxisUnit) -> str:
    """Mark the events that the axis reaches, and return words that explain the marks."""
    start, end = axes.get_xlim()
    marks: dict[float, dict[str, None]] = defaultdict(dict)
    for time, words in (*_of_network(results), *_of_churn(results)):
        if start <= unit(time) <= end:
            marks[unit(time)][words] = None
    for place, actions in marks.items():
        axes.axvline(place, color=GREY, linestyle=":", linewidth=1)
        axes.annotate(
            ", ".join(actions) if len(marks) <= _MOST_NAMED else "",
            (place, 0.97),
            xycoords=("data", "axes fraction"),
            xytext=(2, 0),
            textcoords="offset points",
            rotation=90,
            va="top",
            size=8,
        )
    return " Dotted lines mark the scenario's events." if marks else ""


def _of_network(results: Results) -> Iterator[tuple[float, str]]:
    if (events := results.tables.get("network_events")) is not None:
        yield from zip(events["time"], events["action"], strict=True)


def _of_churn(results: Results) -> Iterator[tuple[float, str]]:
    """In a sweep, only those that come at the same time in every run."""
    churn = saved_scenario(results).get("churn")
    swept = set(swept_keys(results.runs) if results.kind == "sweep" else ())
    for index, written in enumerate(churn.get("events") or () if isinstance(churn, dict) else ()):
        key = f"churn.events.{index}"
        if swept & {"churn", "churn.events", key, f"{key}.at"}:
            continue
        if any(each.startswith(f"{key}.") for each in swept):
            action = "leave" if written.get("leave") or f"{key}.leave" in swept else "join"
            yield parse_duration(written["at"]), f"peers {action}"
        else:
            event = ChurnEvent.model_validate(written)
            yield event.at, _words(event)


def _words(event: ChurnEvent) -> str:
    share, action = (event.leave, "leave") if event.join is None else (event.join, "join")
    where = f" in {spaced(event.region)}" if event.region else ""
    return f"{100 * (share or 0):.3g}%{where} {action}"
