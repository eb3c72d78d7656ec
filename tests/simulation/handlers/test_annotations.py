"""Annotations are evaluated late, so users' may name anything, or nothing that exists."""

import pytest

import p2psim
from p2psim import InputError

ALIASES = """
if TYPE_CHECKING:
    from elsewhere import Node

type Id = Int16
type Seconds = float
type Wait = Duration

class Settings:
    wait: Wait = "2s"

class State:
    seen: list[Contact] = up_to(2)
    half: Seconds

class Contact(NamedTuple):
    peer: Id
    at: Seconds

def on_join(peer: Node) -> None:
    peer.state.seen.append(Contact(peer.id, 3))
    peer.state.half = peer.state.seen[0].at / peer.settings.wait
"""


def test_aliases_and_names_that_come_later_or_never(play, compiled):
    states = play(ALIASES, settings={"compiled": compiled})[1]
    assert (states[1].seen, states[1].half) == ([(1, 3.0)], 1.5)


@pytest.mark.parametrize("owner", ["State", "Settings", "Note(Message)"])
def test_a_field_of_an_unknown_type_is_named(play, owner):
    source = f"class {owner}:\n    size: Itn = 1\ndef on_join(peer): pass\n"
    with pytest.raises(InputError, match=r"[a-z]: name 'Itn' is not defined"):
        play(source + "def on_note(peer, note): pass" * ("Note" in owner))


def test_a_generator_and_a_predictor_may_name_what_only_a_type_checker_imports():
    def idle(peer: Node, wait: Seconds = 1):  # noqa: F821
        peer.count("joined")
        yield peer.sleep(wait)

    class Always:
        def __init__(self, chance: Chance = 1.0):  # noqa: F821
            self.chance = chance

        def predict(self, history: History, steps: Steps):  # noqa: F821
            return [self.chance] * len(steps)

    scenario = {"duration": "10s", "churn": {"synthetic": "none", "peers": 5}}
    assert p2psim.run(scenario | {"protocols": {"p": {"code": idle}}}).metrics["p.joined"] == 5
    assert p2psim.forecast([[0, 1] * 20], 1, [1], Always).tolist() == [[1.0]]
