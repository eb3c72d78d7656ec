"""From the checks of a crawler or a monitor to intervals."""

from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import DOWN, UNKNOWN, UP, Bools, Ints
from p2psim.core.units import SECOND, describe_duration
from p2psim.traces.formats.assemble import Recording, Spells
from p2psim.traces.intervals import order_by_peer, run_starts

SKIPPED_AFTER = 1.5  # periods after which a check counts as skipped, since checks keep time loosely

_MANY_PEERS = 20  # with this many peers up, a crawl that sees nobody did not take place


class Checks(NamedTuple):
    """A log's rows, sorted by peer and then by time."""

    peer: Ints
    time: Ints  # nanoseconds
    state: Ints

    @classmethod
    def sorted(cls, peer: Ints, time: Ints, state: Ints) -> Checks:
        order = order_by_peer(peer, time)
        return cls(peer[order], time[order], state[order])

    def where(self, kept: Bools) -> Checks:
        return self if kept.all() else Checks(self.peer[kept], self.time[kept], self.state[kept])

    def gaps(self) -> Ints:
        """The times from one row of a peer to its next."""
        gaps: Ints = np.diff(self.time)[self.peer[1:] == self.peer[:-1]]
        return gaps[gaps > 0]

    def usual_gap(self) -> int | None:
        return int(np.median(gaps)) if len(gaps := self.gaps()) else None

    def as_spells(self, period: int, missed: int) -> Spells:
        """Each row lasts for a period, or until the peer's next if only `missed` lie between."""
        following = np.roll(self.time, -1)
        soon = ~np.roll(run_starts(self.peer), -1) & (
            following - self.time < (missed + SKIPPED_AFTER) * period
        )
        return self.peer, self.time, np.where(soon, following, self.time + period)


def are_periodic(checks: Checks) -> bool:
    """Whether the rows are polls with some left out, not changes that hold until the next."""
    peer, time, state = checks
    alone = run_starts(peer) | run_starts(time)
    alone &= np.roll(alone, -1)  # events at one time have no order
    again = (peer[1:] == peer[:-1]) & (state[1:] == state[:-1]) & alone[1:] & alone[:-1]
    if not again.any():
        return False
    gaps, usual = checks.gaps(), checks.usual_gap() or 1
    regular = 4 * again.sum() >= len(gaps) and np.mean(abs(gaps / usual - 1) < 0.25) >= 0.5
    seen_again = 2 * np.count_nonzero(again & (state[1:] == UP)) >= np.count_nonzero(state == UP)
    incomplete = len(peer) < run_starts(peer).sum() * len(np.unique(time))
    if incomplete and seen_again and UP in state:
        return True
    return bool(regular and (incomplete or gaps.max() >= SKIPPED_AFTER * usual))


def may_omit_failures(checks: Checks, period: int) -> bool:
    """Whether no check failed, and yet some peer's rows pause or stop while others go on."""
    if DOWN in checks.state:
        return False
    peer, _, end = checks.as_spells(period, 0)
    following = np.where(np.roll(run_starts(peer), -1), np.inf, np.roll(checks.time, -1))
    paused = following > end
    # The rest of the round before a pause, and the start of the one after, do not count.
    margin, times = period / 10, np.sort(checks.time)
    since, until = end[paused] - margin, following[paused] - period + margin
    return bool((np.searchsorted(times, since) < np.searchsorted(times, until)).any())


def from_sightings(
    names: list[str], checks: Checks, period: int, missed: int, unchecked: int, reading: str
) -> Recording:
    """A peer is up for a `period` after it is seen. Time without a check is `unchecked`."""
    first, last = int(checks.time.min()), int(checks.time.max()) + period
    up = _up(checks, period, missed)
    recording = Recording(names, up, reading, bounds=(first, last))
    gap = checks.usual_gap()
    misfit = gap and not 1 / SKIPPED_AFTER < gap / period < SKIPPED_AFTER
    if gap and misfit:
        recording.remarks.append(
            f"The crawl period was given as {describe_duration(period / SECOND)}, but a peer's "
            f"rows are usually {describe_duration(gap / SECOND)} apart."
        )
    peer, start, end = checks.as_spells(period, 0)
    if unchecked == UNKNOWN:
        failed = checks.state == DOWN
        recording.down = peer[failed], start[failed], end[failed]
        recording.may_overlap = True
        return recording
    unsure = checks.state == UNKNOWN
    recording.unknown = peer[unsure], start[unsure], end[unsure]
    if not misfit and len(up[0]) * period >= _MANY_PEERS * (last - first):
        _add_lost_crawls(recording, checks.time, period)
    return recording


def _up(checks: Checks, period: int, missed: int) -> Spells:
    seen = checks.state == UP
    peer, start, end = checks.where(seen).as_spells(period, missed)
    if not missed:  # a failure holds until the retry, however soon that comes
        interrupted = (np.roll(~seen, -1) & (np.roll(checks.time, -1) > checks.time))[seen]
        end = np.where(interrupted, np.minimum(end, start + period), end)
    return peer, start, end


def _add_lost_crawls(recording: Recording, time: Ints, period: int) -> None:
    crawled = np.unique(time)
    lost = np.diff(crawled) >= SKIPPED_AFTER * period
    if lost.any() and recording.unknown:
        start, end = crawled[:-1][lost] + period, crawled[1:][lost]
        everyone = len(recording.names)
        peer: Ints = np.repeat(np.arange(everyone), len(start))
        added = peer, np.tile(start, everyone), np.tile(end, everyone)
        peer, starts, ends = map(np.concatenate, zip(recording.unknown, added, strict=True))
        recording.unknown = peer, starts, ends
        recording.remarks.append(
            f"Whole crawls are missing, {describe_duration(int((end - start).sum()) / SECOND)} "
            "in all. That time counts as unknown, not as down."
        )
