import numpy as np
import pytest

from p2psim.tomography.likelihood.curvature import inverse_information
from p2psim.tomography.likelihood.grid import on_grid
from p2psim.tomography.likelihood.laws import (
    LOCATION,
    LOSS,
    PARAMETERS,
    SCALE,
    TILT,
    WEIGHTS,
    queueing_shapes,
)
from p2psim.tomography.likelihood.model import first_model, refit
from p2psim.tomography.likelihood.newton import Problem, evaluate
from p2psim.tomography.likelihood.patches import compare_models, compare_patch, refit_patch
from p2psim.tomography.likelihood.prior import Prior
from p2psim.tomography.preparing.evidence import link_evidence, tree_evidence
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


def test_a_preview_tells_what_all_the_probes_would():
    model = fitted(five(2500, loss=0.01))
    rewiring = Rewiring.of(TREE, frozenset([link_of([0, 1]), link_of([0, 4])]))
    preview, exact = compare_patch(model, rewiring, -10), refit_patch(model, rewiring, -10)
    assert preview.gain != exact.gain
    assert preview[:2] == pytest.approx(exact[:2], rel=0.3)


def test_links_of_one_law_get_little_leeway_in_shape():
    assert fitted(five(1000)).prior.spread[TILT] < 0.5


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("true_spread", [0.3125, 1.25, 5])
def test_the_learned_leeway_is_the_true_spread_and_not_that_of_noisy_fits(true_spread, seed):
    rng, links, noise = np.random.default_rng(seed), 400, 1.0
    laws = np.zeros((links, PARAMETERS))
    laws[:, TILT] = rng.normal(0, true_spread, links) + rng.normal(0, noise, links)
    information = np.tile(np.eye(PARAMETERS) / noise**2, (links, 1, 1))
    prior = Prior.alike(np.zeros(PARAMETERS)).learned_from(laws, np.zeros_like(laws), information)
    assert prior.spread[TILT] == true_spread


@pytest.mark.parametrize("probes", [20, 200])
def test_dividing_by_the_curvature_against_a_dense_solution(probes):
    rng, trust = np.random.default_rng(0), probes / (probes + 3)
    slopes = rng.normal(size=(probes, 3, PARAMETERS)).astype(np.float32)
    diagonal, gradients = rng.uniform(1, 2, (3, PARAMETERS)), rng.normal(size=(2, 3, PARAMETERS))
    diagonal[-1, LOCATION] = 1e12  # as the typical law's is
    flat = slopes.reshape(probes, -1)
    shrinking = trust + (1 - trust) * np.kron(np.eye(3), np.ones((PARAMETERS, PARAMETERS)))
    dense = flat.T @ flat * shrinking + np.diag(diagonal.ravel())
    found = inverse_information(slopes, diagonal)(gradients).reshape(2, -1)
    assert found == pytest.approx(np.linalg.solve(dense, gradients.reshape(2, -1).T).T, abs=1e-3)


def test_a_pilot_has_a_delay_of_every_receiver():
    delays = np.random.default_rng(0).random((40_000, 4))
    delays[np.arange(40_000) != 7, 0] = np.nan
    pilot = on_grid(link_evidence(delays), 0.1).pilot()
    assert pilot.delays.shape[1] < 15_000 and np.isfinite(pilot.delays).any(axis=1).all()
