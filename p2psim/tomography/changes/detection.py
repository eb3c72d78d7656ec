"""Finding when the tree changed, or a link's delay did, from the measurements alone.

Any step in a link's length is a candidate. It is a change of tree only if a branch comes or goes
there and a second link changes with it, as happens when a subtree moves. One link that changes
alone is congestion, even if it was too quiet to be seen before.
"""

from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Bools, Floats
from p2psim.core.progress import Progress, no_progress
from p2psim.core.threads import one_thread
from p2psim.tomography.changes.coherence import (
    FEWEST_SHARED,
    Blocks,
    Contrast,
    PairSums,
    batch_sums,
    contrast,
    to_blocks,
    to_phases,
)
from p2psim.tomography.changes.screening import Screening
from p2psim.tomography.changes.timing import (
    Candidate,
    ChangePoint,
    confirmed,
    pinpoint,
)
from p2psim.tomography.tree import Link, Tree, induced_link, induced_tree

# In standard errors. The bars were set on simulated trees and on real round-trip series.
ABSENT = 2.5  # a branch shorter than this may not be there
TWO_BRANCHES = 2.0  # the bar for each of two branches that come or go
ONE_BRANCH = 3.7  # for a lone one,
ITS_PARTNER = 2.5  # and then for the change in another link
ONE_LINK = 3.8  # for a link whose delay changes
PER_TRY = 0.35  # how every bar rises with the logarithm of the number of tries

STAGE = "Looking for changes"
LEAST_RATIO = 2.0  # a smaller change in a link's variance is not worth telling


class LinkChange(NamedTuple):
    """From `row` on, the link's delay varies much more, or much less."""

    row: int
    link: Link
    rose: bool


class _Margins(NamedTuple):
    """By how many standard errors the evidence for each kind of change passes its bar."""

    tree: float
    link: float


@one_thread()
def find_tree_changes(delays: Floats, progress: Progress = no_progress) -> list[ChangePoint]:
    """The changes of tree in (probes, receivers) delays, in order."""
    blocks = to_blocks(delays)
    if delays.shape[1] < 3:
        return []
    progress(STAGE, 0, 1)
    screening, judged = Screening.of(blocks), 0
    steps = screening.steps

    @cache
    def margins(candidate: Candidate) -> _Margins:
        nonlocal judged
        progress(STAGE, judged := judged + 1, 3 * len(steps))
        witnesses = screening.suspects(candidate)[1]
        return _judge(
            blocks[..., witnesses], candidate, _chance_gain(blocks, candidate, len(steps))
        )

    # A change of tree is judged on all the probes around it, but timed away from any congestion.
    events = confirmed(steps, len(blocks), lambda candidate: max(margins(candidate)))
    moves = confirmed(
        [e.split for e in events], len(blocks), lambda candidate: margins(candidate).tree
    )
    progress(STAGE, 1, 1)
    splits = {move.split for move in moves}
    return [pinpoint(blocks, event) for event in events if event.split in splits]


@one_thread()
def find_link_changes(delays: Floats, tree: Tree) -> list[LinkChange]:
    """The changes in links' variable delay, in order, for delays that all crossed `tree`."""
    blocks = to_blocks(delays)
    screening = Screening.of(blocks, tree)

    def margins(candidate: Candidate) -> dict[Link, tuple[float, bool]]:
        """Each suspect link's margin, and whether its length rose."""
        suspects, witnesses = screening.suspects(candidate)
        seen = induced_tree(tree, witnesses).links
        found = contrast(_sides(blocks[..., witnesses], candidate), seen)
        by_row = _link_margins(found, _chance_gain(blocks, candidate, len(screening.steps)))
        rose = found.lengths[1] > found.lengths[0]
        rows = {link: seen.index(induced_link(link, witnesses)) for link in suspects}
        return {link: (float(by_row[row]), bool(rose[row])) for link, row in rows.items()}

    changes = []
    for candidate in confirmed(screening.steps, len(blocks), lambda c: max(margins(c).values())[0]):
        row = pinpoint(blocks, candidate).row
        found = margins(candidate).items()
        changes += [LinkChange(row, link, rose) for link, (margin, rose) in found if margin > 0]
    return changes


def _chance_gain(blocks: Blocks, candidate: Candidate, candidates: int) -> float:
    """What the best of many tries gains by chance. Restless delays have more candidates."""
    shorter = min(candidate.split - candidate.first, candidate.last - candidate.split)
    tries = candidates * len(blocks) / (2 * shorter) * blocks.shape[-1] / 16
    return float(PER_TRY * np.log(max(tries, 4)))


def _sides(
    blocks: Blocks, candidate: Candidate, receivers: Bools | slice = np.s_[:]
) -> list[PairSums]:
    phases = to_phases(blocks[candidate.first : candidate.last, :, receivers])
    return [batch_sums(side) for side in np.split(phases, [candidate.split - candidate.first])]


def _link_margins(links: Contrast, chance_gain: float) -> Floats:
    large = links.lengths.max(axis=0) > LEAST_RATIO * links.lengths.min(axis=0)
    return np.asarray(links.change * large - ONE_LINK - chance_gain)


def _judge(blocks: Blocks, candidate: Candidate, chance_gain: float) -> _Margins:
    before, after = (np.isfinite(blocks[a:b]).sum(axis=(0, 1)) for a, b in pairwise(candidate))
    heard = np.minimum(before, after) >= FEWEST_SHARED
    if heard.sum() < 3:
        return _Margins(-np.inf, -np.inf)
    sides = _sides(blocks, candidate, heard)
    old, new = (side.total().rough_tree() for side in sides)
    links = sorted({*old.links, *new.links})
    found = contrast(sides, links)

    presence = found.lengths / found.errors
    is_branch = np.array([1 < link.bit_count() < old.receivers for link in links])
    one_sided = is_branch & (presence.min(axis=0) < ABSENT)
    # Neighbour joining chose each branch for its length, which therefore counts for less.
    comes_or_goes = np.minimum(found.change, 0.8 * presence.max(axis=0)) * one_sided
    second, first = np.argsort(comes_or_goes)[-2:]
    partner = np.delete(found.change, first).max()
    lone = min(comes_or_goes[first] - ONE_BRANCH, partner - ITS_PARTNER)
    moved = max(comes_or_goes[second] - TWO_BRANCHES, lone) - chance_gain
    return _Margins(float(moved), float(_link_margins(found, chance_gain).max()))
