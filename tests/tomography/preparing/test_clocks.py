"""Clocks that are set or drift, and queues that look like them."""

import numpy as np
import pytest

import p2psim
from p2psim.tomography.preparing.drift import find_trends
from p2psim.tomography.preparing.steps import without_steps
from p2psim.tomography.tree import Tree
from tests.tomography.changing import LAWS, congested, delays_through, five_receivers
from tests.tomography.trees import tree_of

LINKS = five_receivers([0, 1], [2, 3])
TIME = np.linspace(0, 1, 1000)[:, None]


def drawn(*stretches, seed=0, **options):
    return delays_through(np.random.default_rng(seed), stretches or [(LINKS, 1000)], **options)


def test_a_step_is_removed_and_reported():
    delays = drawn((LINKS, 300))
    clean = p2psim.infer_tree(delays).links.sort_values("link")
    delays[150:, 2] += 500
    result = p2psim.infer_tree(delays)
    assert result.clock_steps.to_numpy().tolist() == [[1, 150, "2", pytest.approx(500, abs=2)]]
    assert "at row 150 for '2'" in result.notes[0] and "drift" not in " ".join(result.notes)
    means = result.links.sort_values("link")["mean"].to_numpy()
    assert means == pytest.approx(clean["mean"], rel=0.1)


def test_a_drifting_clock_that_is_set_again_and_again():
    delays = drawn(loss=0.02)
    delays[:, 1] += 0.3 * (np.arange(1000) % 300)
    steps = without_steps(delays, 0)[1]
    assert [(round(row, -1), receiver) for row, receiver, _ in steps] == [
        (300, 1),
        (600, 1),
        (900, 1),
    ]
    assert [step.size for step in steps] == pytest.approx([-90] * 3, abs=5)


def test_a_step_is_the_sources_if_all_share_it_and_a_links_if_some_do():
    everyone, pair = drawn(), drawn()
    everyone[400:] -= 200
    pair[400:, :2] += 200
    assert without_steps(everyone, 0)[1] == [(400, None, pytest.approx(-200, abs=3))]
    assert without_steps(pair, 0)[1] == []


@pytest.mark.parametrize("law", LAWS)
@pytest.mark.parametrize("link", [{4}, {0, 1}, set(range(5))])
def test_congestion_is_no_clock(law, link):
    alarms = 0
    for seed in range(5):
        delays = drawn((LINKS, 500), (congested(LINKS, link), 500), seed=seed, law=LAWS[law])
        alarms += bool(
            without_steps(delays, 0)[1] or find_trends(delays, tree_of(LINKS)).drifts.any()
        )
    assert alarms <= 1


def test_one_outlier_does_not_tilt_the_drift():
    delays = drawn() + TIME * [40, -30, 20, 0, -50]
    delays[990, 0] += 1e5
    drifts = find_trends(delays, tree_of(LINKS)).drifts
    assert 1000 * drifts == pytest.approx([40, -30, 20, 0, -50], abs=3)


def test_receivers_that_share_a_trend_share_a_link():
    result = p2psim.infer_tree(drawn() + TIME * [40, 40, 0, 0, 0])
    worst = result.links.iloc[0]
    assert (worst["receivers"], worst["mean"]) == ("0 + 1", pytest.approx(25, rel=0.15))
    assert "link to '0', '1'" in result.notes[0] and "clock" not in " ".join(result.notes)


def test_a_trend_in_all_delays_is_the_sources_clock():
    result = p2psim.infer_tree(drawn() + 300 * TIME)
    assert "source's clock" in result.notes[0]
    assert result.links["mean"].to_numpy() == pytest.approx(5, rel=0.2)


def test_a_thousand_true_clocks_show_no_drift_and_one_that_drifts_is_found():
    delays = np.random.default_rng(3).gamma(2, size=(500, 1024))
    delays[:, 700] += 0.01 * np.arange(500)
    assert np.flatnonzero(find_trends(delays, Tree(1024)).drifts).tolist() == [700]
