"""Each learner's normal equations: the sum of those of the histories that it holds."""

from collections import OrderedDict

import numpy as np

from p2psim.core.arrays import Floats, Histories, Ints
from p2psim.prediction.batching import WORK_PER_CALL, batches
from p2psim.prediction.interface import EMPTY
from p2psim.prediction.seasonal.habits import blank_timeline
from p2psim.prediction.seasonal.regression import PACKED, HorizonGrid, add_equations
from p2psim.prediction.training_sets import Prefixes, distinct_prefixes

WORK_PER_FIT = 2 * WORK_PER_CALL
_FEW_LEARNERS = 64
_REMEMBERED_BYTES = 2**27


class Equations:
    """Many learners that train together share the work on each history.

    Where a protocol needs each model as soon as it is trained, they come a few at a time. They
    then share the work through the recent histories' equations, which are kept here by content.
    """

    def __init__(self) -> None:
        self._recent: OrderedDict[tuple[float, bytes, bytes], Floats] = OrderedDict()

    def summed(
        self, histories: Histories, rows: Ints, reach: Ints, day: float, grid: HorizonGrid
    ) -> Floats:
        """(learners, knots, 2, PACKED), the same to the last bit by either way."""
        prefixes = distinct_prefixes(rows, rounded_reach(reach))
        room = _REMEMBERED_BYTES // (len(grid.ahead) * 2 * PACKED * 4 + histories.shape[1])
        if len(rows) > _FEW_LEARNERS or len(prefixes.row) > room // 2:
            return computed(histories, prefixes, day, grid)
        each = self._of_each(histories, prefixes, day, grid)
        while len(self._recent) > room:
            self._recent.popitem(last=False)
        equations = _blank(len(rows), grid)
        for total, held in zip(equations, np.sort(prefixes.held), strict=True):
            for prefix in held[held != EMPTY].tolist():
                total += each[prefix]
        return equations

    def _of_each(
        self, histories: Histories, prefixes: Prefixes, day: float, grid: HorizonGrid
    ) -> list[Floats]:
        knots, pairs = grid.ahead.tobytes(), zip(prefixes.row, prefixes.reach, strict=True)
        keys = [(day, knots, histories[row, :reach].tobytes()) for row, reach in pairs]
        if new := [index for index, key in enumerate(keys) if key not in self._recent]:
            singly = np.arange(len(new), dtype=np.int32)[:, None]
            missing = Prefixes(prefixes.row[new], prefixes.reach[new], singly)
            for index, own in zip(new, computed(histories, missing, day, grid), strict=True):
                self._recent[keys[index]] = own.copy()  # a view would keep them all alive
        for key in keys:
            self._recent.move_to_end(key)
        return [self._recent[key] for key in keys]


def rounded_reach(reach: Ints) -> Ints:
    """Cut to five significant bits, so that many learners share each history's equations.

    That loses at most a sixteenth of the examples.
    """
    spare = np.maximum(np.frexp(reach)[1] - 5, 0)
    rounded: Ints = reach >> spare << spare
    return rounded


def computed(
    histories: Histories,
    prefixes: Prefixes,
    day: float,
    grid: HorizonGrid,
    since: Ints | None = None,
) -> Floats:
    """The learners' equations. `since` leaves out the outcomes before a sample, for each row."""
    since = np.zeros(len(histories), np.int32) if since is None else since
    learner, slot = np.nonzero(prefixes.held != EMPTY)
    held = prefixes.held[learner, slot]
    learner = learner[np.argsort(held)]
    first = np.concatenate([[0], np.cumsum(np.bincount(held))])
    longest = int(prefixes.reach.max())
    timeline, equations = blank_timeline(longest, day), _blank(len(prefixes.held), grid)
    starts = np.flatnonzero(np.diff(prefixes.row, prepend=EMPTY, append=EMPTY))
    work = 50 * longest + 1000 * len(learner) / len(starts)  # of a row: its samples, then its sums
    for batch in batches(len(starts) - 1, work, WORK_PER_FIT):
        bounds = starts[batch.start : batch.stop + 1]
        add_equations(histories, prefixes, since, bounds, first, learner, timeline, grid, equations)
    return equations


def _blank(learners: int, grid: HorizonGrid) -> Floats:
    return np.zeros((learners, len(grid.ahead), 2, PACKED), np.float32)
