from itertools import combinations

import numpy as np
import pytest

from p2psim.tomography.changes.coherence import LinkLengths, to_blocks, to_phases, total_sums
from p2psim.tomography.changes.detection import find_link_changes, find_tree_changes
from p2psim.tomography.changes.timing import Candidate, confirmed, find_steps
from p2psim.tomography.tree import link_of
from tests.tomography.changing import (
    LAWS,
    as_pairs,
    congested,
    delays_through,
    measured_law,
    moved,
    random_links,
    with_churn,
    with_drift,
)
from tests.tomography.trees import tree_of


def generators(count):
    return map(np.random.default_rng, range(count))


def test_block_sums_against_every_two_probes():
    rng = np.random.default_rng(0)
    phases = to_phases(to_blocks(np.where(rng.random((30, 3)) < 0.4, np.nan, rng.random((30, 3)))))
    total = total_sums(phases)
    for pair, (one, other) in enumerate(combinations(range(4), 2)):
        expected = count = 0
        for block in phases:
            turns = [np.angle(p[one] / p[other]) for p in block if p[one] and p[other]]
            if len(turns) > 1:
                expected += len(turns) * np.mean([np.cos(a - b) for a, b in combinations(turns, 2)])
                count += len(turns)
        assert (total.sums[pair], total.counts[pair]) == pytest.approx((expected, count), abs=1e-4)


def test_lengths_of_two_trees_are_told_apart():
    true = {0b0001: 1, 0b0010: 2, 0b0100: 3, 0b1000: 4, 0b0011: 5, 0b0111: 6, 0b1111: 7, 0b0110: 0}
    distances = [
        sum(length for link, length in true.items() if (link >> one ^ link >> other) & 1)
        for one, other in combinations(range(5), 2)
    ]
    fit = LinkLengths(list(true), np.linspace(1e6, 9e6, len(distances)))
    assert fit(np.array(distances)) == pytest.approx(list(true.values()), abs=1e-4)


def test_steps_in_series():
    series = np.random.default_rng(0).normal(size=(600, 31))
    series[200:230, 3] += 8
    series[450:, 7] -= 8
    steps = np.array(find_steps(series))
    assert all(abs(steps - true).min() <= 2 for true in (200, 230, 450))


def test_a_dropped_step_lengthens_its_neighbours_windows():
    kept = confirmed([30, 40, 50], 100, lambda w: min(w.split - w.first, w.last - w.split) - 35.0)
    assert kept in ([Candidate(0, 40, 100)], [Candidate(0, 50, 100)])


@pytest.mark.parametrize("law", ["exponential", "pareto", "queue"])
def test_a_moved_subtree_is_found_in_time(law):
    found = 0
    for rng in generators(20):
        links = random_links(rng, 16)
        delays = delays_through(rng, [(links, 1234), (moved(rng, links), 1000)], LAWS[law])
        changes = find_tree_changes(with_drift(rng, delays))
        found += [abs(change.row - 1234) <= 50 for change in changes] == [True]
    assert found >= 16


def test_several_changes_and_a_return():
    found = 0
    for rng in generators(10):
        first = random_links(rng, 12)
        second = moved(rng, first)
        trees = [first, second, first, moved(rng, first)]
        changes = find_tree_changes(delays_through(rng, [(tree, 1500) for tree in trees]))
        found += [round(change.row, -2) for change in changes] == [1500, 3000, 4500]
    assert found >= 8


def test_other_events_do_not_shift_the_time():
    found = 0
    for rng in generators(10):
        links = random_links(rng, 16)
        after = moved(rng, links)
        stretches = [(links, 1000), (after, 800), (congested(after, after[2][0]), 1000)]
        delays = delays_through(rng, stretches)
        delays[800:, 0] = np.nan
        found += [abs(change.row - 1000) <= 50 for change in find_tree_changes(delays)] == [True]
    assert found >= 8


def test_a_change_in_unicast_pairs():
    found = 0
    for rng in generators(5):
        links = random_links(rng, 6)
        delays = as_pairs(rng, delays_through(rng, [(links, 30_000), (moved(rng, links), 30_000)]))
        found += [abs(c.row - 30_000) < 1500 for c in find_tree_changes(delays)] == [True]
    assert found >= 4


@pytest.mark.parametrize("law", LAWS)
def test_no_change_no_alarm(law):
    alarms = 0
    for rng in generators(20):
        links = random_links(rng, 16)
        delays = delays_through(rng, [(links, 1000)], LAWS[law], loss=0.02)
        delays = with_drift(rng, with_churn(rng, delays))
        alarms += bool(find_tree_changes(delays) or find_link_changes(delays, tree_of(links)))
    assert alarms <= 2


def test_no_alarm_on_real_round_trips(real_round_trips):
    law = measured_law(real_round_trips)
    delays = (delays_through(rng, [(random_links(rng, 16), 1000)], law) for rng in generators(40))
    assert sum(bool(find_tree_changes(each)) for each in delays) <= 2


@pytest.mark.parametrize("factor", [3, 20])
def test_congestion_is_its_link_changing(factor):
    right = 0
    for rng in generators(10):
        links = random_links(rng, 16)
        slow = links[rng.integers(len(links))][0]
        stretches = [(links, 800), (congested(links, slow, factor), 600), (links, 600)]
        delays = delays_through(rng, stretches)
        changes = [(round(c.row, -2), *c[1:]) for c in find_link_changes(delays, tree_of(links))]
        expected = [(800, link_of(slow), True), (1400, link_of(slow), False)]
        right += changes == expected and not find_tree_changes(delays)
    assert right >= 8


def test_the_unit_does_not_matter():
    rng = np.random.default_rng(1)
    links = random_links(rng, 8)
    delays = delays_through(rng, [(links, 1000), (moved(rng, links), 1000)])
    found = [find_tree_changes(delays * scale) for scale in (1, 1e-9, 1e9)]
    assert found[0] and found[0] == found[1] == found[2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "spoil",
    [
        lambda d: d * 0,
        lambda d: d.round(-2),
        lambda d: d[:, [0, 0, 1, 1, 2]],
        lambda d: np.where(np.arange(6) < 2, 7.0, d),
        lambda d: np.where(np.arange(600)[:, None] // 100 == np.arange(6), d, np.nan),
        lambda d: np.where(abs(np.arange(600)[:, None] - 300) < 100, np.inf, d),
        lambda d: np.where(np.arange(600)[:, None] == 77, 1e12, d),
    ],
    ids=["zero", "coarse", "twins", "constant", "never together", "outage", "spike"],
)
def test_odd_delays_raise_no_alarm(spoil):
    rng = np.random.default_rng(2)
    assert find_tree_changes(spoil(delays_through(rng, [(random_links(rng, 6), 600)]))) == []


def test_a_large_tree_is_judged_by_a_few_witnesses(monkeypatch):
    monkeypatch.setattr("p2psim.tomography.changes.screening.MOST_WITNESSES", 24)
    for rng in generators(3):
        links = random_links(rng, 48)
        rerouted = delays_through(rng, [(links, 1000), (moved(rng, links), 1000)])
        assert [change.row for change in find_tree_changes(rerouted)] == [
            pytest.approx(1000, abs=50)
        ]
        slow = links[rng.integers(len(links))][0]
        slowed = delays_through(rng, [(links, 1000), (congested(links, slow), 1000)])
        assert [c.link for c in find_link_changes(slowed, tree_of(links))] == [link_of(slow)]
