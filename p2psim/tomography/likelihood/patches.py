"""Scoring a tree that is like a fitted one, by refitting only the patch in which they differ."""

from math import isqrt
from typing import NamedTuple

import numpy as np

from p2psim.core.arrays import Floats
from p2psim.tomography.likelihood.anchors import parent_rows
from p2psim.tomography.likelihood.grid import LEAST_STRIDE
from p2psim.tomography.likelihood.messages import LEAF, ROUTER, SUBTREE
from p2psim.tomography.likelihood.model import Model, anchored_patch, inherited_laws
from p2psim.tomography.likelihood.newton import Problem, maximise
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.tree import Link, is_leaf

PATCH_PASSES = 12  # over the probes, at most; a patch starts near its best laws
MOST_PROBE_LOG_RATIO = 6.0  # what one probe may add to a comparison: about one branch's price
PREVIEW_PROBES = 100  # a preview takes the geometric mean of this many probes and all of them
CLEAR_LOSS = 3.0  # standard errors by which a tree must lose its preview to get no more


class Comparison(NamedTuple):
    """What comes of refitting a patch."""

    gain: float  # in value
    error: float  # the gain's standard error, from how unevenly the probes contribute to it
    laws: dict[Link, Floats]


def compare_patch(model: Model, rewiring: Rewiring, hopeless: float) -> Comparison:
    """A rewired tree against the model's. A gain under `hopeless` is not made exact.

    Among many probes, a few already show that a tree is far worse. One that only adds branches
    never is, so it gets no such preview.
    """
    stride = isqrt(len(model.logs) // PREVIEW_PROBES)
    if stride >= LEAST_STRIDE and not rewiring.only_adds:
        gain, error, laws = refit_patch(model, rewiring, hopeless, stride)
        if gain < min(hopeless, -CLEAR_LOSS * error):
            return Comparison(gain * stride, error * stride**0.5, laws)
    return refit_patch(model, rewiring, hopeless)


def refit_patch(model: Model, rewiring: Rewiring, hopeless: float, stride: int = 1) -> Comparison:
    """As `compare_patch`, on one probe in every `stride`."""
    links, routers, whole = rewiring.links, rewiring.children, model.patch
    kind = np.array([ROUTER if k in routers else LEAF if is_leaf(k) else SUBTREE for k in links])
    rows = np.array([model.rows.get(link, 0) for link in links])
    anchors, seen = whole.anchors[:, ::stride], whole.seen[:, ::stride]
    guesses = np.where(seen[rows] & (kind != ROUTER)[:, None], anchors[rows], np.nan)
    guesses = np.vstack([guesses, anchors[whole.parent[rows[-1]]]])
    laws = inherited_laws(model, rewiring)
    patch, tables = anchored_patch(
        parent_rows(rewiring),
        kind,
        rows,
        guesses,
        laws,
        whole.shifts[[*rows, whole.parent[rows[-1]]]],
        model.shapes,
    )

    tips = rows[kind != ROUTER]
    replaced = [model.rows[router] for router in rewiring.before]
    logs = model.logs[::stride, replaced].sum(axis=1)
    before = float(logs.sum()) + model.prior.log_density(model.laws[[*tips, *replaced]])
    patch = patch._replace(stride=stride)
    problem = Problem(patch, tables, model.messages, model.shapes, model.grid, False)
    # A false branch stays unless the tree without it gets a fair trial.
    thorough = rewiring.only_removes
    point = maximise(problem, laws, model.prior, PATCH_PASSES, before + hopeless, thorough)
    fitted = dict(zip(links, point.laws, strict=True))
    return _comparison(point.value - before, point.logs.sum(axis=1) - logs, fitted)


def compare_models(old: Model, new: Model) -> Comparison:
    """The difference between two trees that are fitted whole."""
    by_probe = new.logs.sum(axis=1) - old.logs.sum(axis=1)
    return _comparison(
        new.value - old.value, by_probe, dict(zip(new.tree.links, new.laws, strict=True))
    )


def _comparison(gain: float, by_probe: Floats, laws: dict[Link, Floats]) -> Comparison:
    """No one probe may decide, as the laws and the windows are least exact for a rare spike."""
    capped = np.clip(by_probe, -MOST_PROBE_LOG_RATIO, MOST_PROBE_LOG_RATIO)
    # Neighbouring probes are pooled, as a filter spreads one event over both.
    pooled = (capped[1:] + capped[:-1]) - 2 * capped.mean()
    return Comparison(gain + (capped - by_probe).sum(), float(np.sqrt(pooled @ pooled / 2)), laws)
