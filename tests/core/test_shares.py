import numpy as np
import pytest

from p2psim.core.shares import deal


def test_each_group_has_its_share_rounded_and_is_right_on_average():
    shares, expected = [0, 2, 0.1, 7.9, 0], np.array([0, 5, 0.25, 19.75, 0])
    groups = np.array([deal(shares, 25, np.random.default_rng(seed)) for seed in range(400)])
    counts = np.array([np.bincount(each, minlength=5) for each in groups])
    assert (abs(counts - expected) < 1).all()
    assert counts.mean(axis=0) == pytest.approx(expected, abs=0.07)
    assert (groups == 1).mean(axis=0) == pytest.approx(0.2, abs=0.07)  # whichever the peer
