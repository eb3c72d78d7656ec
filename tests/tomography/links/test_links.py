"""Links' figures and intervals, on real queues and on laws that are known."""

from pathlib import Path

import numpy as np
import pytest
from skbio import TreeNode

import p2psim
from p2psim.tomography.links.intervals import common_load
from tests.tomography.changing import (
    LAWS,
    chain,
    delays_through,
    five_receivers,
    idle,
    under_common_load,
)

LINKS, TREE = five_receivers([0, 1], [2, 3]), "((0,1),(2,3),4);"
NAMES = [" + ".join(map(str, sorted(below))) for below, _ in LINKS]
REAL = (
    Path(__file__).parent / "mostly-empty-queues",
    Path(__file__).parents[3] / "scenarios" / "real-queues",
)


def fitted(delays):
    return (
        p2psim.infer_tree(delays, tree=TREE, changes=False).links.set_index("receivers").loc[NAMES]
    )


def drawn(seed=0, probes=1000, **options):
    return delays_through(np.random.default_rng(seed), [(LINKS, probes)], **options)


@pytest.mark.parametrize("stem", REAL, ids=lambda stem: stem.name)
def test_real_queues(stem):
    """The lengths of the tree are the means that the kernel's own timestamps gave."""
    tree = stem.with_suffix(".nwk")
    true = {
        frozenset(tip.name for tip in node.tips(include_self=True)): node.length
        for node in TreeNode.read(str(tree)).traverse()
    }
    result = p2psim.infer_tree(p2psim.read_delays(stem.with_suffix(".csv.gz")), tree=tree)
    links = result.links
    means = links["receivers"].map(lambda names: true[frozenset(names.split(" + "))])
    assert abs(links["mean"] - means).sum() / means.sum() < 0.1
    assert means.between(links["mean_low"], links["mean_high"]).mean() > 0.85
    assert means[0] > 0.8 * means.max()
    assert not result.notes


@pytest.mark.parametrize(
    "law", [LAWS["exponential"], LAWS["correlated"], idle, chain, under_common_load]
)
def test_intervals_of_means_cover_the_truth(law):
    sample = 5 * law(np.random.default_rng(0), (200_000, 1))
    true = sample.mean() - np.quantile(sample, 1 / 600)
    tables = [fitted(drawn(seed, 600, law=law)) for seed in range(8)]
    low, high = (np.array([table[end] for table in tables]) for end in ("mean_low", "mean_high"))
    assert np.mean((low < true) & (true < high)) >= 0.87
    assert np.median(high - low) < true


def test_a_common_load_is_its_squared_relative_swing():
    rng = np.random.default_rng(0)
    assert common_load(under_common_load(rng, (4000, 8)).T) == pytest.approx(0.8**2 / 2, abs=0.04)
    assert common_load(LAWS["correlated"](rng, (4000, 8)).T) < 0.02


@pytest.mark.parametrize("burst", [1, 10])
def test_intervals_of_loss_cover_the_truth(burst):
    def law(rng, shape):
        lost = rng.random((shape[0] // burst, shape[1])) < np.resize([0.05, 0], shape[1])
        return np.where(lost.repeat(burst, axis=0), np.inf, 1.0)

    tables = [fitted(drawn(seed, law=law)) for seed in range(12)]
    low, high = (np.array([table[end] for table in tables]) for end in ("loss_low", "loss_high"))
    true = np.resize([0.05, 0], len(LINKS))
    assert np.mean((low <= true) & (true < high)) >= 0.92
    assert np.median(high - low) < 0.04 * burst**0.5


def test_a_spell_of_congestion_ranks_first():
    def law(rng, shape):
        waits = rng.exponential(1, shape)
        waits[:, 2] *= 0.2
        waits[400:450, 2] *= 60
        return waits

    row = fitted(drawn(law=law)).loc["2 + 3"]
    assert row["delay_rank"] == 1
    assert row["mean"] == pytest.approx(0.95 * 1 + 0.05 * 60, rel=0.3)


def test_a_queue_that_stands_full_for_a_while_is_no_clock():
    delays = drawn()
    delays[300:600, 4] += 50
    row = fitted(delays).loc["4"]
    assert (row["delay_rank"], row["mean"]) == (1, pytest.approx(5 + 0.3 * 50, rel=0.15))


def test_whole_milliseconds_give_figures_only_where_they_can():
    assert fitted(drawn().round())["mean"].to_numpy() == pytest.approx(5, rel=0.2)
    result = p2psim.infer_tree((drawn() / 20).round(), tree=TREE)
    assert result.links[["mean", "std", "p95", "mean_high", "delay_rank"]].isna().all(axis=None)
    assert result.link_delays.empty and "steps of 1," in result.notes[-1]


def test_constant_delays_give_loss_only():
    result = p2psim.infer_tree(drawn(law=lambda _, shape: np.ones(shape), loss=0.05))
    assert result.links["mean"].isna().all() and "loss only" in result.notes[-1]
    assert result.links["loss"].to_numpy() == pytest.approx(0.05, abs=0.02)


def test_every_histogram_reaches_its_95th_percentile():
    slow = [(below, mean * (1 + index**2)) for index, (below, mean) in enumerate(LINKS)]
    result = p2psim.infer_tree(delays_through(np.random.default_rng(0), [(slow, 500)]), tree=TREE)
    assert (result.link_delays.groupby("link")["probability"].last() < 0.05).all()
