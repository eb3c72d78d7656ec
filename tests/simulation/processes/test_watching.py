"""A protocol's own choice of whom to watch, and what it can then forecast."""

import numpy as np
import pytest

from p2psim import InputError

HOUR = 3600
# Up at 5 h and 6 h, or at one of them: 2 and 3 differ in what their pings show.
SESSIONS = [[(0, 9 * HOUR)]] * 2 + [
    [(0, 5.5 * HOUR)],
    [(HOUR / 2, 4.5 * HOUR), (6 * HOUR, 9 * HOUR)],
]


@pytest.fixture
def watcher(play):
    def run(body, observe="exchange", neighbours=2):
        source = f"def protocol(peer):\n  s = peer.state\n  if peer.id == 0:{body}"
        prediction = {"interval": "1h", "train": "2h", "horizons": ["1h"], "predictors": {}}
        prediction |= {"observe": observe, "neighbours": neighbours}
        return play(
            source, SESSIONS, 9 * HOUR, overlay={"protocol": "uniform"}, prediction=prediction
        )

    return run


@pytest.mark.parametrize(
    ("observe", "at_first", "later"),
    [
        ("exchange", [], [0, 1, 1, 1, 1, 0, 1]),
        ("ping", [], [np.nan] * 4 + [1, 0, 1]),
        ("ideal", [0, 1, 1, 1], [0, 1, 1, 1, 1, 0, 1]),
    ],
)
def test_a_watched_peer_is_heard_from_the_next_round_on(watcher, observe, at_first, later):
    body = """
    yield peer.sleep(3 * 3600 + 1)  # in the midst of a round
    for other in peer.neighbours:
        peer.unwatch(other)
    for other in (2, 3, 3, 0):
        peer.watch(other)
    yield peer.sleep(60)
    s["at first"] = peer.history(3)
    yield peer.sleep("3h")
    peer.unwatch(2)
    s.update(later=peer.history(3), chance=peer.forecast(3, "1h"), listed=peer.neighbours)
    """
    state = watcher(body, observe)[1][0]
    np.testing.assert_equal(
        state, {"at first": at_first, "later": later, "chance": 1, "listed": [3]}
    )


def test_watching_replaces_only_peers_that_nobody_chose(watcher):
    body = """
    peer.watch(1), peer.watch(2)
    yield peer.sleep("2h")
    assert sorted(peer.neighbours) == [1, 2]
    peer.watch(3)
    """
    with pytest.raises(InputError, match=r"(?s)at 7200 s.*all 2 places"):
        watcher(body)
