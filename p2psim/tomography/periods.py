"""Splitting the probes into periods, each with one tree."""

from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.core.progress import Progress, no_progress
from p2psim.tomography.changes.detection import LinkChange, find_link_changes, find_tree_changes
from p2psim.tomography.changes.timing import ChangePoint
from p2psim.tomography.estimate import Generation, TreeEstimate, estimate_tree
from p2psim.tomography.links.fitting import fit_links
from p2psim.tomography.links.link_fit import LinkFit
from p2psim.tomography.preparing.drift import Trends, find_trends, without_drift
from p2psim.tomography.preparing.evidence import resolution
from p2psim.tomography.preparing.steps import ClockStep, without_steps
from p2psim.tomography.reading.validation import is_heard
from p2psim.tomography.search.support import BELIEVED_SUPPORT
from p2psim.tomography.settings import TomographySettings
from p2psim.tomography.tree import Link, Tree, induced_link, induced_tree, widened_link


class Stretch(NamedTuple):
    """Rows in which no link's delay changed."""

    start: int
    stop: int
    links: dict[Link, LinkFit]


@dataclass(frozen=True, repr=False, eq=False)
class Period:
    """The rows from `start` up to `stop`, in which the tree did not change.

    Links are numbered by `names`. A receiver whose delays in this period say nothing is
    `unplaced`: it hangs from the tree's top node, and its link has no fit.
    """

    start: int
    stop: int
    names: list[str]
    _sample: _Sample
    _estimate: TreeEstimate
    _settings: TomographySettings
    _fits: dict[tuple[int, int], dict[Link, LinkFit]] = field(default_factory=dict)  # by rows

    def __repr__(self) -> str:
        return f"Period(start={self.start}, stop={self.stop}, newick={self.newick!r})"

    @cached_property
    def tree(self) -> Tree:
        return self._sample.widen_tree(self._estimate.tree)

    @cached_property
    def support(self) -> dict[Link, float]:
        """Each branch's support, from 0 to 1. A known tree has none."""
        return {self._sample.widen(link): s for link, s in self._estimate.support.items()}

    @property
    def newick(self) -> str:
        """The tree, with each branch's support as its label."""
        return self.tree.newick(self.names, self.support)

    @property
    def unplaced(self) -> list[str]:
        placed = set(self._sample.columns)
        return [name for column, name in enumerate(self.names) if column not in placed]

    @property
    def noisy(self) -> list[str]:
        """The receivers that hang from the top because their own noise hides their place."""
        return [self.names[self._sample.columns[column]] for column in self._estimate.noisy]

    @property
    def history(self) -> list[Generation]:
        """The generations of the search."""
        widen = self._sample.widen_tree
        return [replace(each, tree=widen(each.tree)) for each in self._estimate.history]

    @property
    def notes(self) -> list[str]:
        return self._estimate.notes

    @cached_property
    def link_changes(self) -> list[LinkChange]:
        """When a link's variable delay rose or fell, as with congestion."""
        if not self._settings.changes or not self._sample.columns:
            return []
        return [
            LinkChange(self._sample.first + row, self._sample.widen(link), rose)
            for row, link, rose in find_link_changes(self._sample.delays, self._estimate.tree)
        ]

    @property
    def links(self) -> dict[Link, LinkFit]:
        """Each link's delay distribution and loss over the whole period."""
        return self._links_in(self.start, self.stop)

    @property
    def stretches(self) -> list[Stretch]:
        """The links, fitted anew between their changes."""
        return [Stretch(*rows, self._links_in(*rows)) for rows in self._steady_rows]

    def fit(self, progress: Progress) -> None:
        """Fit `links` and `stretches` now, which otherwise wait until they are asked for."""
        self._links_in(self.start, self.stop, progress)
        for rows in self._steady_rows:
            self._links_in(*rows, progress)

    @property
    def clock_steps(self) -> list[ClockStep]:
        """The steps that were taken from the delays."""
        first, columns = self._sample.first, self._sample.columns
        return [
            ClockStep(first + row, None if receiver is None else columns[receiver], size)
            for row, receiver, size in self._sample.steps
        ]

    @property
    def trends(self) -> Trends:
        """The drifts that were taken from the delays, and the trends that were left to links."""
        drifts = np.zeros(len(self.names))
        drifts[self._sample.columns] = self._trends.drifts
        shared = {self._sample.widen(link): slope for link, slope in self._trends.shared.items()}
        return Trends(drifts, self._trends.common, shared)

    @property
    def resolution(self) -> float:
        """The unit that the delays were rounded to: 0 if none, and inf if no delay varies."""
        return self._sample.resolution

    @cached_property
    def _trends(self) -> Trends:
        if not self._sample.columns:
            return Trends(np.zeros(0), False, {})
        return find_trends(self._sample.delays, self._estimate.tree)

    @property
    def _steady_rows(self) -> list[tuple[int, int]]:
        changes = sorted({change.row for change in self.link_changes})
        return list(pairwise([self.start, *changes, self.stop]))

    def _links_in(
        self, start: int, stop: int, progress: Progress = no_progress
    ) -> dict[Link, LinkFit]:
        if (start, stop) not in self._fits:
            delays, first = (
                without_drift(self._sample.delays, self._trends.drifts),
                self._sample.first,
            )
            rows = delays[max(start - first, 0) : stop - first]
            self._fits[start, stop] = self._fitted(rows, progress)
        return self._fits[start, stop]

    def _fitted(self, delays: Floats, progress: Progress) -> dict[Link, LinkFit]:
        """The links that these rows tell apart: an absent receiver merges some in chains."""
        tree, columns = self._estimate.tree, np.flatnonzero(is_heard(delays)).tolist()
        if not columns:
            return {}
        heard = induced_tree(tree, columns)
        fits = fit_links(delays[:, columns], heard, self._settings, self.resolution, progress)
        induced = {link: induced_link(link, columns) for link in tree.links}
        chain = Counter(induced.values())
        return {
            self._sample.widen(k): fits[own]
            for k, own in induced.items()
            if own and chain[own] == 1
        }


def find_periods(
    delays: Floats, names: list[str], settings: TomographySettings, seed: int, progress: Progress
) -> list[Period]:
    """Periods that cover all the probes. Neighbours differ in a branch that is believed."""

    def estimated(opening: ChangePoint, closing: ChangePoint) -> Period:
        sample = _Sample.of(delays, *_sure_rows(opening, closing))
        estimate = _NOTHING
        if sample.columns:
            estimate = estimate_tree(sample.delays, settings, seed, progress)
        return Period(opening.row, closing.row, names, sample, estimate, settings)

    changes = find_tree_changes(delays, progress) if settings.changes else []
    points = [ChangePoint(0, 0, 0), *changes, ChangePoint(*[len(delays)] * 3)]
    openings: dict[int, ChangePoint] = {point.row: point for point in points}
    periods: list[Period] = []
    for opening, closing in pairwise(points):
        period = estimated(opening, closing)
        # The full search has the last word on whether the quick test saw two trees.
        while periods and _same_tree(periods[-1], period):
            period = estimated(openings[periods.pop().start], closing)
        periods.append(period)
    return periods


def known_period(
    delays: Floats, names: list[str], tree: Tree, settings: TomographySettings
) -> Period:
    """All the probes as one period of a tree that is given."""
    sample = _Sample.of_columns(delays, 0, list(range(len(names))))
    estimate = TreeEstimate(tree, {}, [], [])
    return Period(0, len(delays), names, sample, estimate, settings)


_NOTHING = TreeEstimate(Tree(0), {}, [], [])


class _Sample(NamedTuple):
    """The part of all the delays that a period's tree is estimated from."""

    delays: Floats  # without the clocks' steps
    first: int  # the row that it starts at
    columns: list[int]
    receivers: int  # in all
    resolution: float
    steps: list[ClockStep]

    @classmethod
    def of(cls, delays: Floats, first: int, last: int) -> _Sample:
        """These rows, of the receivers that heard a probe and whose outcomes were not all alike."""
        rows = delays[first:last]
        columns = np.flatnonzero(np.fmin.reduce(rows) < np.fmax.reduce(rows)).tolist()
        return cls.of_columns(rows, first, columns)

    @classmethod
    def of_columns(cls, rows: Floats, first: int, columns: list[int]) -> _Sample:
        rounding = resolution(rows[:, columns])
        delays, steps = without_steps(rows[:, columns], rounding)
        return cls(delays, first, columns, rows.shape[1], rounding, steps)

    def widen(self, link: Link) -> Link:
        """One of the sample's links, as a link of the tree of all receivers."""
        if link.bit_count() == len(self.columns) > 1:
            return Tree(self.receivers).root
        return widened_link(link, self.columns)

    def widen_tree(self, tree: Tree) -> Tree:
        return Tree.from_links(self.receivers, map(self.widen, tree.branches))


def _sure_rows(opening: ChangePoint, closing: ChangePoint) -> tuple[int, int]:
    """A period less its doubtful ends, as a few probes from another tree can spoil an estimate."""
    most = (closing.row - opening.row) // 4
    return min(opening.latest, opening.row + most), max(closing.earliest, closing.row - most)


def _same_tree(one: Period, other: Period) -> bool:
    """Whether the difference between two trees rests on what is not believed.

    A tree with doubtful branches may have missed others, so its lack of one proves nothing alone.
    """
    both = sorted(set(one._sample.columns) & set(other._sample.columns))
    has_more, is_sure = [], []
    for period, rival in (one, other), (other, one):
        believed = [link for link, s in period.support.items() if s >= BELIEVED_SUPPORT]
        sure = induced_tree(Tree.from_links(len(period.names), believed), both)
        has_more.append(bool(sure.branches - induced_tree(rival.tree, both).branches))
        is_sure.append(len(believed) == len(period.support))
    return not (all(has_more) or (has_more[0] and is_sure[1]) or (has_more[1] and is_sure[0]))
