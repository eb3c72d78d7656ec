import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from p2psim import InputError
from p2psim.core.units import SECOND
from p2psim.traces import intervals
from p2psim.traces.statistics import daily_profile, trace_metrics
from tests.traces.making import contents, grids, trace_of

HOUR = 3600 * SECOND


@given(st.lists(st.tuples(st.integers(0, 2), st.integers(0, 12), st.integers(0, 4))))
def test_merging_gives_the_union(spells):
    grid = np.zeros((3, 16), np.int8)
    for peer, start, length in spells:
        grid[peer, start : start + length] = 1
    peer, start, length = np.array(spells, np.int64).reshape(-1, 3).T
    merged = intervals.merged(peer, start, start + length, 3)
    np.testing.assert_equal(merged, trace_of(grid, tick=1).up)
    np.testing.assert_equal(intervals.complement(merged, 0, 16), trace_of(1 - grid, tick=1).up)


@given(grids(), st.integers(1, 15))
def test_samples_counts_and_availability(grid, step):
    trace = trace_of(grid)
    np.testing.assert_equal(trace.sample(step), grid[:, ::step])
    np.testing.assert_equal(trace.sample(0.5), grid.repeat(2, axis=1))
    times = np.arange(grid.shape[1]) * SECOND
    np.testing.assert_equal(trace.online_count(times), (grid == 1).sum(axis=0))
    assert trace.availability == pytest.approx((grid == 1).sum() / (grid != -1).sum())


@given(grids(), st.data())
def test_windows_and_subsets(grid, data):
    start = data.draw(st.integers(0, grid.shape[1] - 1))
    end = data.draw(st.integers(start + 1, grid.shape[1]))
    part = trace_of(grid).window(start * SECOND, end * SECOND).select(np.arange(len(grid))[::-2])
    expected = trace_of(grid[::-2, start:end], names=part.names, origin=start * SECOND)
    assert contents(part) == contents(expected)


def test_too_many_samples_are_refused():
    with pytest.raises(InputError, match="samples are past the limit"):
        trace_of([[1, 0]], tick=HOUR).sample(1e-6)


def test_summary_of_a_worked_case():
    trace = trace_of([[0, 1, 1, 0, 0, 0, 1, 1], [-1, -1, 0, 1, 0, 0, 0, 0]])
    figures = {name.removeprefix("trace."): value for name, value in trace_metrics(trace).items()}
    assert figures == pytest.approx(
        {"peers": 2, "duration": 8, "availability": 5 / 14, "observed": 14 / 16, "intervals": 3}
        | {"mean_up": 5 / 3, "median_up": 2, "mean_down": 2, "median_down": 2}
    )


def test_daily_profile_follows_the_sources_clock():
    grid = np.random.default_rng(1).integers(-1, 2, (9, 130))
    hour = (np.arange(130) + 7) // 2 % 24
    expected = [
        (grid[:, hour == h] == 1).sum() / (grid[:, hour == h] >= 0).sum() for h in range(24)
    ]
    trace = trace_of(grid, tick=HOUR // 2, origin=(48 * 1000 + 7) * HOUR // 2)
    np.testing.assert_allclose(daily_profile(trace), expected)


def test_a_total_length_past_64_bits_is_exact():
    span = 3 * 10**18 + 1
    always = intervals.Intervals(2 * np.arange(8), np.tile([0, span], 7))
    assert intervals.total_length(always) == 7 * span
