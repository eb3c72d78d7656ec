"""What in a trace would mislead a study of it."""

import numpy as np

from p2psim.core.arrays import Ints
from p2psim.core.units import DAY_SECONDS, SECOND, describe_duration
from p2psim.traces.intervals import counts, covering, lengths, totals
from p2psim.traces.trace import Trace

SYNTHETIC_NOTE = "The churn is synthetic: it was generated, not measured."

_MOST_LISTED = 3
_NOTABLE_SHARE = 0.01
_JUMP_SAMPLES = 4000  # how many times the number online is looked at, to find jumps


def pitfalls(trace: Trace) -> list[str]:
    """The warnings for a whole trace."""
    if trace.synthetic:
        return [SYNTHETIC_NOTE]
    return [*trace.remarks, *recording_pitfalls(trace, 0, trace.span), *peer_pitfalls(trace)]


def recording_pitfalls(trace: Trace, start: int, end: int) -> list[str]:
    """Signs that the measurement failed between two times, judged by all peers and all time."""
    changes = np.sort(trace.up.edges)
    changes = changes[np.searchsorted(changes, 1) : np.searchsorted(changes, trace.span)]
    return _silences(trace, changes, start, end) + _jumps(trace, changes, start, end)


def peer_pitfalls(trace: Trace, *, predicts: bool = True) -> list[str]:
    """What would flatter or distort results for these peers in this time.

    Some of it matters only to a study that `predicts`.
    """
    up, unknown = totals(trace.up), totals(trace.unknown)
    observed = unknown < trace.span
    never_down = np.count_nonzero(observed & np.isclose(up + unknown, trace.span, 1e-14, 0))
    never_up = np.count_nonzero(observed & (counts(trace.up) == 0))
    notes = [
        f"{count:,} of {trace.peers:,} peers ({count / trace.peers:.0%}) {finding}."
        for count, finding in (
            (never_down, "never go down, which flatters any predictor"),
            (never_up, "are never up, so no forecast of them is scored"),
        )
        if predicts and count >= _NOTABLE_SHARE * trace.peers
    ]
    if (share := unknown.sum() / trace.span / trace.peers) >= _NOTABLE_SHARE:
        notes.append(
            f"{share:.0%} of the peers' time was not observed. A run replays it as offline, and it "
            "counts in no availability or score."
        )
    sessions = lengths(trace.up)
    brief = np.count_nonzero(sessions < 60 * SECOND) / max(len(sessions), 1)
    if predicts and brief >= 0.1 and trace.duration >= DAY_SECONDS:
        notes.append(
            f"{brief:.0%} of the times up last under a minute, so samples will miss most of them."
        )
    if trace.availability < _NOTABLE_SHARE:
        notes.append(
            "Peers are up under 1% of the time. If the file lists a crawler's visits and not whole "
            "sessions, read it with a crawl period."
        )
    return notes


def _silences(trace: Trace, changes: Ints, start: int, end: int) -> list[str]:
    """Times without change that are far longer than the gaps between polls, or than nights."""
    if len(changes) < 100:
        return []
    bounds = np.concatenate([[0], changes, [trace.span]])
    gaps = np.diff(bounds)
    usual = np.sort(gaps[gaps > 0])[-10:]
    usual_longest = usual[0] if len(usual) == 10 else np.median(usual)
    expected = gaps * (len(changes) / trace.span)
    found = np.flatnonzero((gaps > 8.0 * usual_longest) & (expected >= 30))
    found = found[(bounds[found] < end) & (bounds[found + 1] > start)]
    if len(found):
        found = found[covering(trace.unknown, bounds[found] + gaps[found] // 2) < trace.peers / 2]
    return [
        f"No peer comes or goes for {describe_duration(gaps[at] / SECOND)} from "
        f"{_when(bounds[at])}. Probably nothing was recorded, and peers only seem stable."
        for at in np.sort(found[np.argsort(-gaps[found])[:_MOST_LISTED]])
    ]


def _jumps(trace: Trace, changes: Ints, start: int, end: int) -> list[str]:
    """Sudden changes in the number online, far larger than the trace's ordinary ones."""
    times = np.linspace(0, trace.span, _JUMP_SAMPLES, endpoint=False).astype(np.int64)
    online = trace.online_count(times)
    typical = float(np.median(online))
    # Peers that pass into or out of observation are no jump.
    steps = np.abs(np.diff(online)) - np.abs(np.diff(covering(trace.unknown, times)))
    ordinary = np.quantile(steps[steps > 0], 0.97, method="lower") if steps.max() > 0 else 0
    least = max(20, typical / 4, 5 * ordinary)
    warm_up, jumps = None, []
    for at in np.flatnonzero(steps >= least):
        first, last = np.searchsorted(changes, times[at : at + 2], side="right")
        time = changes[(first + last - 1) // 2]
        if not start < time < end:
            continue
        if (
            at < _JUMP_SAMPLES / 5
            and online[0] < typical / 2
            and online[: at + 1].max() < 0.75 * typical
        ):
            warm_up = f"from {online[0]:,} to {online[at + 1]:,} in the first {_when(time)}"
        else:
            jumps.append(f"from {online[at]:,} to {online[at + 1]:,} at {_when(time)}")
    notes = []
    if warm_up:
        notes.append(
            f"The number online leaps {warm_up}. That is probably the measurement's warm-up, "
            "so start later."
        )
    if jumps:
        more = f", and so on: {len(jumps)} times in all" if jumps[_MOST_LISTED:] else ""
        notes.append(
            f"The number online jumps {', '.join(jumps[:_MOST_LISTED])}{more}. "
            "That may be an outage of the observer, not of the peers."
        )
    return notes


def _when(time: int) -> str:
    return f"{describe_duration(time / SECOND)} (t = {time // SECOND:,} s)"
