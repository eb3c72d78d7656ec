import numpy as np
import pytest

import p2psim
from p2psim.tomography.likelihood.grid import step_and_scales
from p2psim.tomography.search.distances import rooted_neighbour_joining


def one_busy_link(seed, probes=500):
    """In ms. Receivers 0 to 2 share a busy queue, and the other links are nearly always idle."""
    random = np.random.default_rng(seed)
    delays = random.exponential(2, (probes, 8)) * (random.random((probes, 8)) < 0.02)
    delays[:, :3] += random.exponential(50, (probes, 1)) * (random.random((probes, 1)) < 0.7)
    return delays + random.uniform(0, 0.001, delays.shape)


@pytest.mark.parametrize("seed", range(5))
def test_a_link_far_wider_than_the_rest_leaves_the_grid_fine(seed):
    delays = one_busy_link(seed)
    step, scales = step_and_scales(rooted_neighbour_joining(delays - delays.mean(axis=0)), delays)
    assert 10 < scales.max() < 100
    assert step < 1


def test_that_link_is_found_and_ranked_first():
    assert p2psim.infer_tree(one_busy_link(1)).links["receivers"].iloc[0] == "0 + 1 + 2"
