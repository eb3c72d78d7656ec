"""What protocols with connections, and with settings that depend on each other, need."""

import pytest

from p2psim import InputError


def test_a_notice_reaches_only_a_peer_that_stays_online(play, compiled):
    source = """
        class State:
            heard: float
        class Gone(Timer):
            peer: int
        def on_join(peer):
            pass
        def on_leave(peer):
            for other in range(peer.population if peer.id == 0 else 0):
                peer.notify(other, Gone(peer.id + 7), 5)
        def on_gone(peer, gone):
            peer.state.heard = 100 * gone.peer + peer.now
    """
    sessions = [[(0, 10)], [(0, 100)], [(0, 11), (12, 100)], [(11, 100)], [(50, 100)]]
    metrics, states = play(source, sessions, settings={"compiled": compiled})
    assert states.heard.tolist() == [0, 715, 0, 0, 0]
    assert metrics["mine.messages"] == 0


DEPENDENT = """
    class Settings:
        high: Whole = lambda settings: 2 * settings.low
        low: Whole = 3
        wait: Duration = lambda settings: f"{settings.high}min"
    def check_settings(settings):
        if settings.high < settings.low:
            raise ValueError("high is below low")
    def on_join(peer):
        peer.record("wait", peer.settings.wait)
"""


@pytest.mark.parametrize(("given", "wait"), [({}, 360), ({"low": 1}, 120), ({"high": 4}, 240)])
def test_defaults_follow_other_settings(play, given, wait):
    assert play(DEPENDENT, settings=given | {"compiled": False})[0]["mine.wait"] == wait


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"high": 2}, "high is below low"),
        ({"low": "x"}, "low: must be a whole number"),
        ({"roles": {"odd": {"share": 0.5, "high": 0}}}, "roles.odd: high is below low"),
    ],
)
def test_settings_that_do_not_go_together_are_refused(play, given, message):
    with pytest.raises(InputError, match=message):
        play(DEPENDENT, settings=given)


def test_a_summary_can_ask_who_was_online(play):
    source = """
        def on_join(peer):
            pass
        def summary(run):
            times = np.arange(100)
            truth = [[any(a <= t < b for a, b in run.sessions(p)) for t in times] for p in range(4)]
            assert run.online_at(times).tolist() == truth
            assert run.online_at([10, 11, 100], [0, 2, 3]).tolist() == [False, False, True]
            return {"online": run.online_at(11.5).sum()}
    """
    sessions = [[(0, 10), (20, 30), (31, 32)], [], [(0, 11), (12, 100)], [(11, 100)]]
    assert play(source, sessions, settings={"compiled": False})[0]["mine.online"] == 1
