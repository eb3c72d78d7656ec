"""What a history says about its peer's habits, as of each of its samples.

Entry t of a timeline depends on samples up to t alone. So one pass over a history serves every
learner that holds some of it, and every forecast made along it.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from p2psim.core.arrays import UNKNOWN, Floats, Histories, Ints
from p2psim.core.jit import float_kernel, inlined

WEEK = 7  # days
DAYS = 4 * WEEK  # how far the calendar bits look back
DAILY_DECAY = 0.95  # a day's evidence counts this much a day later
WEEKLY_DECAY = 0.75

LAST_3_HOURS, LAST_DAY, LAST_WEEK = range(3)

type RunningStats = Any  # one record of this type:
RUNNING_STATS = np.dtype(
    [
        ("up", np.uint32),  # bit k: it was up at this time k days ago
        ("down", np.uint32),
        ("start", np.int32),  # the first sample of the present run
        ("runs", np.int32, 2),  # by state: runs that have ended
        ("uptime", np.float32, 3),  # decaying means, over each of the three spans above
        # By state: the decaying counts of samples in it, and of those that the next one left.
        ("stays", np.float32, 2),
        ("exits", np.float32, 2),
        ("daily_stays", np.float32, 2),  # the same, at this time of day alone
        ("daily_exits", np.float32, 2),
        ("weekly_stays", np.float32, 2),
        ("weekly_exits", np.float32, 2),
        ("daily_scale", np.float32, 2),  # 1 / (stays + 1), which saves each reader a division
        ("weekly_scale", np.float32, 2),
    ],
    align=True,
)


class Timeline(NamedTuple):
    """Room for one history at a time."""

    day: float  # samples in a day: at least 1, and not always whole
    # (samples + 1,) RUNNING_STATS; the last stays blank, for times before the start
    stats: np.ndarray
    runs: Ints  # (2, samples) int32: by state, the lengths of the runs that have ended
    recency: Floats  # (4, 128) float32: by week, the decayed weight of each set of its days


def blank_timeline(samples: int, day: float) -> Timeline:
    runs = np.empty((2, samples), np.int32)
    stats = np.zeros(samples + 1, RUNNING_STATS)
    stats["daily_scale"][-1] = stats["weekly_scale"][-1] = 1
    return Timeline(day, stats, runs, _recency())


@cache
def _recency() -> Floats:
    days = np.arange(128)[:, None] >> np.arange(WEEK) & 1
    weights: Floats = (DAILY_DECAY ** np.arange(DAYS)).reshape(-1, WEEK) @ days.T
    return weights.astype(np.float32)


@inlined
def lag(day: float, days: int) -> int:
    """The samples nearest to a number of days."""
    return int(days * day + 0.5)


@inlined
def stats_at(stats: np.ndarray, sample: int) -> RunningStats:
    return stats[np.uint64(sample if sample >= 0 else len(stats) - 1)]


@float_kernel
def read_history(history: Histories, reach: int, timeline: Timeline) -> None:
    """Fill the timeline's entries before `reach`."""
    day, stats, runs, _ = timeline
    week, decay = lag(day, WEEK), np.float32(1 - 0.1 / day)
    smoothing = min(8 / day, 1.0), 1 / day, 1 / (WEEK * day)
    days = known = 0
    state = before = UNKNOWN
    for sample in range(reach):
        # Days of a fractional length are a sample longer or shorter in turn, so as not to drift.
        days += sample >= lag(day, days + 1)
        yesterday = stats_at(stats, sample - lag(day, days + 1) + lag(day, days))
        last_week, previous = stats_at(stats, sample - week), stats_at(stats, sample - 1)
        current, seen = stats_at(stats, sample), int(history[sample])
        current["up"] = yesterday["up"] << 1 | (seen == 1)
        current["down"] = yesterday["down"] << 1 | (seen == 0)
        for side in range(2):
            stay = np.float32(before == side and seen != UNKNOWN)
            exit_ = np.float32(before == side and seen == 1 - side)
            current["runs"][side] = previous["runs"][side]
            current["stays"][side] = decay * previous["stays"][side] + stay
            current["exits"][side] = decay * previous["exits"][side] + exit_
            current["daily_stays"][side] = DAILY_DECAY * yesterday["daily_stays"][side] + stay
            current["daily_exits"][side] = DAILY_DECAY * yesterday["daily_exits"][side] + exit_
            current["weekly_stays"][side] = WEEKLY_DECAY * last_week["weekly_stays"][side] + stay
            current["weekly_exits"][side] = WEEKLY_DECAY * last_week["weekly_exits"][side] + exit_
            current["daily_scale"][side] = np.float32(1) / (
                current["daily_stays"][side] + np.float32(1)
            )
            current["weekly_scale"][side] = np.float32(1) / (
                current["weekly_stays"][side] + np.float32(1)
            )
        known += seen != UNKNOWN
        for scale in range(3):
            alpha = 0.0 if seen == UNKNOWN else max(smoothing[scale], 1 / known)
            mean = previous["uptime"][scale]
            current["uptime"][scale] = mean + np.float32(alpha) * (np.float32(seen) - mean)
        current["start"] = previous["start"]
        if seen != state and seen != UNKNOWN:
            if before != UNKNOWN:  # else the run ended at some unknown time
                runs[state, current["runs"][state]] = sample - current["start"]
                current["runs"][state] += 1
            current["start"], state = sample, seen
        before = seen
