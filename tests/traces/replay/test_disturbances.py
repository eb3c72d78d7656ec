import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import ValidationError
from scipy.stats import kstest

from p2psim.core.errors import SettingError
from p2psim.core.units import SECOND
from p2psim.traces.replay.churn import load_churn
from p2psim.traces.replay.events import disturb, forced
from p2psim.traces.settings import ChurnSettings
from tests.traces.making import contents, grids, trace_of

REGIONS, REGION_OF = ["Asia", "Europe"], np.repeat([0, 1], [60, 40])
ALWAYS = np.ones((100, 5), np.int8)
POLLED = np.random.default_rng(1).choice([1, 0, -1], (60, 40), p=[0.5, 0.4, 0.1])


def disturbed(*events, grid=ALWAYS, seed=1):
    """Each event is (second, action, share), and perhaps a region."""
    written = [
        {"at": f"{at}s", action: share, "region": region[0] if region else None}
        for at, action, share, *region in events
    ]
    settings = ChurnSettings(events=written)
    assert ChurnSettings(**settings.model_dump(mode="json")) == settings
    churn = disturb(trace_of(grid), settings, seed, REGIONS, REGION_OF)
    return churn.trace.sample(1), churn.notes


@pytest.mark.parametrize(
    ("events", "online"),
    [
        ([(1, "leave", "50%"), (3, "join", "50%")], [100, 50, 50, 100, 100]),
        ([(3, "join", "100%"), (1, "leave", "30%")], [100, 70, 70, 100, 100]),
        ([(1, "leave", "30%"), (2, "leave", "30%"), (3, "join", "10%")], [100, 70, 40, 50, 50]),
        ([(1, "join", "25%"), (2, "join", "25%"), (4, "leave", "90%")], [50, 75, 100, 100, 10]),
        ([(0, "leave", "EUROPE"), (2, "join", "50%", "Europe")], [60, 60, 80, 80, 80]),
        ([(1, "leave", "Europe"), (2, "join", "Asia"), (4, "leave", 1)], [40, 0, 60, 60, 0]),
        ([(1, "leave", "0%"), (2, "join", "100%"), (5, "leave", "100%")], [100] * 5),
    ],
)
def test_events_set_how_many_are_online(events, online):
    states, notes = disturbed(*events)
    assert (states.sum(0).tolist(), notes) == (online, [])


def test_who_leaves_is_of_the_region_and_follows_the_seed():
    first, second = (disturbed((1, "leave", "50%", "Europe"), seed=s)[0][:, 1] for s in (1, 2))
    assert first[:60].all()
    assert (first != second).any()


def test_a_peer_is_known_to_be_down_while_away_and_then_follows_its_trace():
    grid = np.random.default_rng(2).integers(-1, 2, (100, 5))
    states, _ = disturbed((1, "leave", "Asia"), (3, "join", "Asia"), grid=grid)
    grid[:60, 1:3] = 0
    np.testing.assert_equal(states, grid)


def test_an_event_that_finds_too_few_peers_says_so():
    _, notes = disturbed((1, "leave", "10%"), (2, "join", "50%"))
    assert notes == ["At 2s, 50 peers were to join, but only 10 were away."]


@pytest.mark.parametrize(
    ("event", "message"),
    [
        ((6, "leave", "5%"), "events.0.at: is after the end of the run, which lasts 5 s"),
        ((1, "leave", "Europa"), "no region 'Europa'. Did you mean 'Europe'"),
        ((1, "leave", 50), "not a share"),
        ((1, "leave", None), "either leave or join"),
    ],
)
def test_bad_events_are_refused(event, message):
    with pytest.raises((SettingError, ValidationError), match=message):
        disturbed(event)


@given(grids(), st.data(), st.booleans())
def test_forcing_peers_overwrites_their_future(grid, data, up):
    peers = data.draw(st.lists(st.integers(0, len(grid) - 1)))
    time = data.draw(st.integers(0, grid.shape[1]))
    result = forced(trace_of(grid), peers, time * SECOND, up=up)
    grid[peers, time:] = up
    assert contents(result) == contents(trace_of(grid))


def polled(duration=None, **settings):
    settings = ChurnSettings(trace=trace_of(POLLED, 60 * SECOND), **settings)
    trace = load_churn(settings, duration, seed=1).trace
    return disturb(trace, settings, 1, ["all"], np.zeros(trace.peers), has_protocols=True)


@pytest.mark.parametrize("jitter", [True, "1min", "20s"])
def test_jitter_is_uniform_within_the_period_and_keeps_what_each_poll_saw(jitter):
    trace, most = polled(jitter=jitter).trace, 20 if jitter == "20s" else 60
    np.testing.assert_equal(trace.sample(60), POLLED)
    edges = trace_of(POLLED, 60 * SECOND).up.edges
    moves = (edges - trace.up.edges)[(edges > 0) & (edges < trace.span)] / SECOND
    assert kstest(moves, "uniform", (0, most)).pvalue > 0.01


@given(grids(), st.sampled_from(["1ns", "500ms", "1h"]))
def test_jitter_keeps_each_peers_order_of_states(grid, jitter):
    def states(trace, peer):
        up, unknown = contents(trace)[0][f"p{peer}"]
        times = sorted({0, *up, *unknown} - {trace.span})
        return [[np.searchsorted(own, t, "right") % 2 for own in (up, unknown)] for t in times]

    before = trace_of(grid)
    after = load_churn(ChurnSettings(trace=before, jitter=jitter), None, seed=1).trace
    assert all(states(before, peer) == states(after, peer) for peer in range(len(grid)))


def test_a_short_window_has_the_same_jitter_as_the_whole():
    whole, part = polled(jitter=True).trace, polled(90, jitter=True, start="10min").trace
    assert contents(part) == contents(whole.window(600 * SECOND, 690 * SECOND))


def test_a_protocol_on_a_polled_trace_is_warned():
    changes = np.count_nonzero(np.diff(POLLED == 1))
    assert f"{changes:,} joins and leaves fall on 39 instants, about 60 s" in polled().notes[0]
    assert polled(jitter=True).notes == polled(jitter=False).notes == []
    spread = ChurnSettings(trace=polled(jitter=True).trace)
    assert not disturb(spread.trace, spread, 1, [], REGION_OF, has_protocols=True).notes


def test_a_trace_from_python_is_written_as_its_checksum():
    settings = ChurnSettings(trace=trace_of(POLLED), peers=5)
    churn, written = load_churn(settings, None, seed=1), settings.model_dump(mode="json")
    assert churn.trace.peers == 5
    assert churn.checksum == trace_of(POLLED).checksum != trace_of(POLLED[::-1]).checksum
    assert churn.checksum in written["trace"]
    with pytest.raises(ValidationError, match="Give it again"):
        ChurnSettings(**written)
