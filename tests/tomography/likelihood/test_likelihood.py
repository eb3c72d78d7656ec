import numpy as np
import pytest

from p2psim.tomography.likelihood.laws import LOCATION, LOSS, SCALE, TILT, WEIGHTS, queueing_shapes
from p2psim.tomography.likelihood.model import first_model, refit
from p2psim.tomography.likelihood.newton import Problem, evaluate
from p2psim.tomography.likelihood.patches import compare_models, refit_patch
from p2psim.tomography.preparing.evidence import tree_evidence
from p2psim.tomography.rewiring import Rewiring
from p2psim.tomography.tree import Tree, link_of
from tests.tomography.changing import delays_through, five_receivers

TREE = Tree.from_links(5, [link_of([0, 1]), link_of([2, 3])])


def fitted(delays, tree=TREE):
    return first_model(tree, tree_evidence(delays, 0), queueing_shapes(0.18))


def five(probes=500, **options):
    links = five_receivers([0, 1], [2, 3])
    return delays_through(np.random.default_rng(0), [(links, probes)], **options)


def test_the_likelihood_of_two_receivers_is_near_its_closed_form():
    shared, *own = np.random.default_rng(0).exponential([[4], [3], [6]], (3, 3000))
    a, b = shared + own
    rate = 1 / 3 + 1 / 6 - 1 / 4
    density = np.exp(-a / 3 - b / 6) * np.expm1(rate * np.minimum(a, b)) / rate / (4 * 3 * 6)
    model = fitted(np.column_stack([a, b]), Tree(2))
    per_probe = model.logs.sum(axis=1) - 2 * np.log(model.grid.step)
    assert per_probe.mean() == pytest.approx(np.log(density).mean(), abs=0.03)
    assert np.corrcoef(per_probe, np.log(density))[0, 1] > 0.97


@pytest.mark.parametrize("parameter", [LOCATION, SCALE, LOSS, TILT, WEIGHTS + 2])
@pytest.mark.parametrize("link", [0, 4])
def test_the_gradient_matches_finite_differences(link, parameter):
    delays = five(loss=0.03)
    delays[100:200, 1] = np.nan
    model = fitted(delays)
    problem = Problem(model.patch, model.tables, model.messages, model.shapes, model.grid, False)
    nudge = np.zeros_like(model.laws)
    nudge[link, parameter] = 0.01
    laws = model.laws + 40 * nudge  # off the peak, where the gradient is zero
    below, at, above = (evaluate(problem, laws + k * nudge, model.prior) for k in (-1, 0, 1))
    slope = (above.value - below.value) / 0.02
    assert at.gradient[link, parameter] == pytest.approx(slope, rel=0.05, abs=0.05)


@pytest.mark.parametrize("branches", [[[0, 1]], [[0, 1], [2, 4]], [[0, 1], [2, 3], [0, 1, 4]]])
def test_a_patch_scores_a_tree_as_a_whole_fit_does(branches):
    model, other = fitted(five(loss=0.01)), Tree.from_links(5, map(link_of, branches))
    local = refit_patch(model, Rewiring.of(TREE, TREE.branches ^ other.branches), -np.inf)
    whole = compare_models(model, refit(model, other, local.laws))
    assert local.gain == pytest.approx(whole.gain, rel=0.2, abs=2)
