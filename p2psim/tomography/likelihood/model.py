"""A whole tree with fitted link laws."""

from dataclasses import dataclass

import numpy as np

from p2psim.core.arrays import Floats, Ints
from p2psim.tomography.likelihood.anchors import blank_guesses, guess_delays, parent_rows
from p2psim.tomography.likelihood.curvature import link_information
from p2psim.tomography.likelihood.grid import (
    REACH,
    Grid,
    on_grid,
    rough_loss_logit,
    step_and_scales,
)
from p2psim.tomography.likelihood.laws import (
    JITTER,
    LOCATION,
    LOSS,
    PARAMETERS,
    SCALE,
    WEIGHTS,
    Shapes,
    quantiles_of,
)
from p2psim.tomography.likelihood.messages import LEAF, ROUTER, Messages, Patch
from p2psim.tomography.likelihood.newton import Problem, evaluate, maximise
from p2psim.tomography.likelihood.prior import ANY_LAWS, LEAST_SCALE, Prior
from p2psim.tomography.likelihood.simd import WINDOW
from p2psim.tomography.likelihood.tables import Tables
from p2psim.tomography.preparing.evidence import Evidence
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.tree import Link, Tree

PASSES = 24  # over the probes, at most; smooth laws settle in about ten
MOST_REFITS = 4  # each of as many passes again, from new anchors
UNSETTLED = 1e-3  # a gain in log likelihood per link and probe that promises more from another fit
USUAL_JITTER = 0.7  # in grid steps


@dataclass(frozen=True)
class Model:
    """The arrays have a row for each link, in the tree's order."""

    grid: Grid
    shapes: Shapes
    tree: Tree
    rows: dict[Link, int]
    laws: Floats  # (links, PARAMETERS)
    prior: Prior
    value: float  # the log likelihood plus the log prior
    logs: Floats  # (probes, links + 1) each node's share of the log likelihood
    depths: Floats  # (links, 3) the sums of mean, squared scale and loss rate from the source
    patch: Patch
    tables: Tables
    messages: Messages
    slopes: Floats  # (links, PARAMETERS) of the log likelihood
    information: Floats  # (links, PARAMETERS, PARAMETERS)


def first_model(tree: Tree, evidence: Evidence, shapes: Shapes) -> Model:
    """Choose a grid for centred delays, and fit a tree from nothing."""
    step, scales = step_and_scales(tree, evidence.delays)
    grid, laws = on_grid(evidence, step), usual_laws(1.3 * scales / step, evidence, shapes)
    typical = np.median(laws, axis=0)
    # A filter is for real queues, whose links differ. A fit that starts from one shape misses that.
    prior = Prior.alike(typical) if shapes.floored else Prior.unlike(typical, ANY_LAWS)
    # The receivers' own links are in every tree, so they tell how alike links are.
    pilot = fit_with_prior(grid.pilot(), shapes, tree, laws, prior, tree.receivers)
    return on_all_probes(pilot, grid, tree.receivers)


def on_all_probes(model: Model, grid: Grid, links: int) -> Model:
    """Finish a fit to `grid.pilot()`."""
    if model.grid is grid:
        return model
    return fit_with_prior(grid, model.shapes, model.tree, model.laws, model.prior, links)


def fit_with_prior(
    grid: Grid, shapes: Shapes, tree: Tree, laws: Floats, prior: Prior, links: int
) -> Model:
    """Fit a tree, learn from its first so many `links` how alike all are, and fit it again.

    That goes on until it settles, as a fit that stopped short would credit any patch with the gain
    that it left behind.
    """
    model = fit_model(grid, shapes, tree, laws, prior)
    for _ in range(MOST_REFITS):
        laws, before = model.laws, model.logs.sum()
        prior = model.prior.learned_from(
            laws[:links], model.slopes[:links], model.information[:links]
        )
        del model  # a large tree has room for few of them
        model = fit_model(grid, shapes, tree, laws, prior)
        if model.logs.sum() - before < UNSETTLED * model.logs.size:
            break
    return model


def usual_laws(scales: Floats, evidence: Evidence, shapes: Shapes) -> Floats:
    """Laws to start from, for links of these scales in grid steps."""
    laws = np.zeros((len(scales), PARAMETERS))
    laws[:, SCALE] = np.log(np.maximum(scales, 2 * LEAST_SCALE))
    laws[:, LOSS] = rough_loss_logit(evidence)
    laws[:, JITTER] = np.log(USUAL_JITTER)
    laws[:, WEIGHTS:] = np.log(shapes.odds)
    return laws


def refit(model: Model, tree: Tree, fitted: dict[Link, Floats] | None = None) -> Model:
    """Fit a whole tree, starting from a model of another, and from any laws already `fitted`."""
    laws = inherited_laws(model, tree)
    for row, link in enumerate(tree.links):
        if fitted and link in fitted:
            laws[row] = fitted[link]
    return fit_model(model.grid, model.shapes, tree, laws, model.prior)


def fit_model(grid: Grid, shapes: Shapes, tree: Tree, laws: Floats, prior: Prior) -> Model:
    """Fit a whole tree, starting from these (links, PARAMETERS) laws."""
    links, (receivers, probes) = len(laws), grid.delays.shape
    # Receivers' rows of the large arrays are never touched, so they take no memory.
    messages = Messages(
        *np.zeros((2, links, probes, WINDOW), np.float32), *np.zeros((2, links, probes, 2))
    )
    messages.above[-1, :, WINDOW // 2] = messages.loss_above[-1, :, 0] = 1
    if grid.lossy:
        messages.loss_below[:receivers] = grid.arrivals
    kind = np.where(np.arange(links) < receivers, LEAF, ROUTER)
    parent = parent_rows(tree)
    patch, tables = anchored_patch(
        parent,
        kind,
        np.arange(links),
        blank_guesses(grid.delays, links),
        laws,
        np.zeros(links + 1),
        shapes,
    )
    problem = Problem(patch, tables, messages, shapes, grid, True)
    laws, prior = maximise(problem, laws, prior, PASSES)[:2]
    point = evaluate(problem, laws, prior, record=True)
    depths = np.vstack([_lengths(point.laws), np.zeros(3)])
    for row in reversed(range(links)):
        depths[row] += depths[parent[row]]
    rows = {link: row for row, link in enumerate(tree.links)}
    return Model(
        grid,
        shapes,
        tree,
        rows,
        point.laws,
        point.prior,
        point.value,
        point.logs,
        depths,
        patch,
        tables,
        messages,
        point.slopes.sum(axis=0, dtype=float)[:-1],
        link_information(point.slopes)[:-1],
    )


def anchored_patch(
    parent: Ints,
    kind: Ints,
    rows: Ints,
    guesses: Floats,
    laws: Floats,
    shifts: Floats,
    shapes: Shapes,
) -> tuple[Patch, Tables]:
    """A patch with a window for each router and probe, and room for its links' tables."""
    seen = ~np.isnan(guesses)
    for node, up in enumerate(parent):
        seen[up] |= seen[node]
    low, median, high = quantiles_of(laws, shapes, np.array([0.2, 0.5, 0.8]))
    guess_delays(parent, guesses, median, (high - low + 1) / 2, shapes.floored, False)
    anchors = np.round(guesses).astype(np.int64)
    jumps = np.clip(anchors[:-1] - anchors[parent], -REACH, REACH)
    first = jumps.min(axis=1) - WINDOW
    tables = Tables.blank(first, jumps.max(axis=1) + WINDOW + 1 - first)
    jumps = (jumps - first[:, None]).astype(np.int32)
    return Patch(parent, kind, rows, anchors, jumps, seen[:-1], shifts), tables


def inherited_laws(model: Model, tree: Tree | Rewiring) -> Floats:
    """Laws under which each node that the model knows stays as far from the source as it was."""
    links = tree.links
    laws = np.array(
        [model.laws[model.rows[k]] if k in model.rows else model.prior.typical for k in links]
    )
    depth = {link: model.depths[model.rows[link]] for link in links if link in model.rows}
    nearest: dict[Link, Floats] = {}  # the least depth of the known nodes just below
    for link in links:
        known = link in model.rows
        below = [] if known else [nearest[child] for child in tree.children[link]]
        nearest[link] = depth[link] if known else np.min(below, axis=0)
    for row in reversed(range(len(links) - 1)):
        link = links[row]
        up = tree.parent[link]
        if up == model.tree.parent.get(link):
            continue
        length = nearest[link] - depth[up]
        if link not in model.rows:
            length = np.maximum(length, 0) * [0, 0.35, 0.35]
            depth[link] = depth[up] + length
        least = 0.1 * _lengths(laws[row : row + 1])[0]
        laws[row, SCALE] = np.log(max(length[1], least[1], LEAST_SCALE**2)) / 2
        laws[row, LOCATION] = length[0]
        if model.grid.lossy:
            laws[row, LOSS] = np.log(np.expm1(max(length[2], least[2])))
    return laws


def _lengths(laws: Floats) -> Floats:
    """What adds along a path: mean, variance, and -log of the chance to get through."""
    return np.column_stack(
        [laws[:, LOCATION], np.exp(2 * laws[:, SCALE]), np.logaddexp(0, laws[:, LOSS])]
    )
