"""Disturbances that are written into the trace, so that all that reads it follows them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from p2psim.core.arrays import Bools, Ints
from p2psim.core.errors import SettingError, suggestion
from p2psim.core.streams import stream
from p2psim.core.units import describe_duration, format_duration, nanoseconds
from p2psim.traces.intervals import Intervals, difference, merged, union
from p2psim.traces.replay.churn import Churn
from p2psim.traces.replay.jitter import polling_pitfalls
from p2psim.traces.settings import ChurnEvent, ChurnSettings
from p2psim.traces.trace import Trace

_PRESENT = -1


def disturb(
    trace: Trace,
    settings: ChurnSettings,
    seed: int,
    regions: Sequence[str],
    region_of: Ints,
    *,
    has_protocols: bool = False,
) -> Churn:
    """The trace from `load_churn` with the scenario's events in it, and further notes.

    `region_of` gives each peer's index into `regions`.
    """
    is_polled = has_protocols and settings.trace is not None and settings.jitter is None
    notes = polling_pitfalls(trace) if is_polled else []
    if not settings.events:
        return Churn(trace, notes)
    absences = _Absences(trace.peers)
    for index, event in sorted(enumerate(settings.events), key=lambda pair: pair[1].at):
        _check_time(event, index, trace)
        pool = np.flatnonzero(_in_region(event, index, regions, region_of))
        notes += absences.apply(event, stream(seed, "churn", "events", index).permutation(pool))
    return Churn(_overwritten(trace, absences.until(trace.span), up=False), notes)


def forced(trace: Trace, peers: Sequence[int] | Ints, time: int, *, up: bool) -> Trace:
    """The trace with these peers up, or down, from `time` in nanoseconds to its end."""
    chosen = np.asarray(peers, np.int64)
    start, end = np.full_like(chosen, time), np.full_like(chosen, trace.span)
    return _overwritten(trace, merged(chosen, start, end, trace.peers), up=up)


def _overwritten(trace: Trace, times: Intervals, *, up: bool) -> Trace:
    """A peer's state in these times is known, even where the trace did not observe it."""
    return replace(
        trace,
        up=union(trace.up, times) if up else difference(trace.up, times, trace.span),
        unknown=difference(trace.unknown, times, trace.span),
    )


class _Absences:
    """The times for which events keep peers away. Outside of them, a peer follows its trace."""

    def __init__(self, peers: int) -> None:
        self._away_since = np.full(peers, _PRESENT, np.int64)
        self._could_leave = np.zeros(peers, np.bool_)  # was in the pool of an earlier leave
        self._has_joined = np.zeros(peers, np.bool_)
        self._ended: list[tuple[Ints, Ints, Ints]] = []  # peers, starts, ends

    def apply(self, event: ChurnEvent, pool: Ints) -> list[str]:
        """Move the first peers of the pool that can move. Returns a note if too few could."""
        share, time = event.leave or event.join or 0.0, nanoseconds(event.at)
        wanted, is_away = round(share * len(pool)), self._away_since[pool] != _PRESENT
        if event.join is None:
            moved = pool[~is_away][:wanted]
            self._away_since[moved], self._could_leave[pool] = time, True
        elif self._could_leave[pool].any():
            self._join(moved := pool[is_away][:wanted], time)
        else:
            moved = pool[~self._has_joined[pool]][:wanted]
            self._away_since[moved] = 0
            self._join(moved, time)
        if share == 1 or len(moved) >= wanted - 1:  # all that can; or short only by rounding
            return []
        verb, state = ("leave", "had not left") if event.join is None else ("join", "were away")
        return [
            f"At {format_duration(event.at)}, {wanted:,} peers were to {verb}, "
            f"but only {len(moved):,} {state}."
        ]

    def until(self, end: int) -> Intervals:
        self._join(np.flatnonzero(self._away_since != _PRESENT), end)
        peer, starts, ends = map(np.concatenate, zip(*self._ended, strict=True))
        return merged(peer, starts, ends, len(self._away_since))

    def _join(self, peers: Ints, time: int) -> None:
        self._ended.append((peers, self._away_since[peers], np.full(len(peers), time, np.int64)))
        self._away_since[peers], self._has_joined[peers] = _PRESENT, True


def _check_time(event: ChurnEvent, index: int, trace: Trace) -> None:
    if nanoseconds(event.at) > trace.span:
        raise SettingError(
            f"churn.events.{index}.at",
            f"is after the end of the run, which lasts {describe_duration(trace.duration)}",
        )


def _in_region(event: ChurnEvent, index: int, regions: Sequence[str], region_of: Ints) -> Bools:
    if event.region is None:
        return np.ones(len(region_of), np.bool_)
    # The name as written wins, should two differ only in letter case.
    numbers = {name.casefold(): number for number, name in enumerate(regions)}
    numbers |= {name: number for number, name in enumerate(regions)}
    number = numbers.get(event.region, numbers.get(event.region.casefold()))
    if number is None:
        hint = suggestion(event.region, regions)
        if len(regions) == 1:
            hint = "Write a share such as 50%, or give regions with `network.latency: world`"
        raise SettingError(f"churn.events.{index}", f"there is no region '{event.region}'. {hint}")
    return np.asarray(region_of == number)
