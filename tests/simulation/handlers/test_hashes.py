import numpy as np
from scipy.stats import chisquare

SOURCE = """
class State:
    own: int
    of_first: int
    start: float
    everyone: list[int] = up_to(200)
    drawn: Array[int] = array_of(200)

def on_join(peer):
    state = peer.state
    state.own, state.of_first, state.start = peer.hash(peer.id), peer.hash(0), peer.start
    state.everyone = peer.bootstrap_between(2**60, 3 * 2**60, 1000)
    assert not peer.bootstrap_between(2**61, 2**60, 5)
    for other in peer.bootstrap_between(2**60, 3 * 2**60, 10):
        state.drawn[other] += 1
"""


def test_peers_share_a_hash_and_are_drawn_evenly_from_a_range_of_it(play, compiled):
    sessions = [[(0, 100)]] * 150 + [[(0, 2)]] * 50
    settings = {"compiled": compiled, "start": "5s", "share": "80%"}
    states = play(SOURCE, sessions, settings=settings)[1]
    ids, joined = states.own, np.flatnonzero(states.start == 5)
    assert len(set(ids[joined])) == len(joined) > 100 and joined.max() < 150
    assert len(set(states.of_first[joined])) == 1 and 0.9 < ids.max() / 2**62 < 1

    inside = {peer for peer in joined if 2**60 <= ids[peer] < 3 * 2**60}
    for peer in joined:
        assert sorted(states[peer].everyone) == sorted(inside - {peer})
    assert states.drawn.max() == 1 and states.drawn.sum() == 10 * len(joined)
    assert chisquare(states.drawn.sum(axis=0)[list(inside)]).pvalue > 0.001
    assert not set(ids[joined]) & set(play(SOURCE, sessions, settings=settings, seed=2)[1].own)
