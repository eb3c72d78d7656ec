import pytest

# Each list lies between others, and its unused room holds numbers that it once had.
SOURCE = """
class Settings:
    shift: int = 1

class Pair(NamedTuple):
    small: Int16
    peer: Int32

class Wide(NamedTuple):
    first: int
    second: int
    third: int
    peer: int

class State:
    padding: list[int] = up_to("shift")
    tiny: list[Int8] = up_to(70)
    pairs: list[Pair] = up_to(70)
    wide: list[Wide] = up_to(70)
    found: Array[int] = array_of(3, 71, 72)

def on_join(peer):
    state = peer.state
    for _ in range(peer.settings.shift):
        state.padding.append(71)
    for number in range(70):
        state.tiny.append(number + 1)
        state.pairs.append(Pair(number, number + 1))
        state.wide.append(Wide(number + 3, number + 2, number, number + 1))
    for length in range(70, -1, -1):
        del state.tiny[length:], state.pairs[length:], state.wide[length:]
        assert 257 not in state.tiny and 2**32 + 1 not in state.pairs.peer
        for wanted in range(72):
            if wanted in state.tiny:
                state.found[0, length, wanted] = 1 + state.tiny.index(wanted)
            if wanted in state.pairs.peer:
                state.found[1, length, wanted] = 1 + state.pairs.peer.index(wanted)
            if wanted in state.wide.peer:
                state.found[2, length, wanted] = 1 + state.wide.peer.index(wanted)
"""


@pytest.mark.parametrize("shift", range(1, 9))
def test_a_list_is_searched_to_its_ends_and_no_further_wherever_it_lies(play, shift):
    expected = [[wanted * (wanted <= length) for wanted in range(72)] for length in range(71)]
    assert play(SOURCE, settings={"shift": shift})[1].found.tolist() == [[expected] * 3] * 2
