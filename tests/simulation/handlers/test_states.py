import pytest

from p2psim.core.errors import InputError
from p2psim.simulation.handlers import host

SOURCE = """
class Shelf:
    items: list[Int16] = up_to(3)

class State:
    shelves: Array[Shelf] = array_of(3)

def on_join(peer):
    peer.state.shelves[0].items = [10 * peer.id + n for n in range(peer.id)]
    peer.state.shelves[2].items.append(-peer.id)
"""


@pytest.mark.parametrize("is_sparse", [False, True])
def test_the_numbers_at_a_path_are_gathered_from_all_peers_or_some(play, monkeypatch, is_sparse):
    for limit in ("_SPARSE_ROW_BYTES", "_SPARSE_BYTES") if is_sparse else ():
        monkeypatch.setattr(host, limit, 0)
    states = play(SOURCE, [[(0, 100)]] * 3, settings={"compiled": False})[1]

    def gathered(*peers):
        return sorted(zip(*states.gather("shelves.items", *peers), strict=True))

    assert gathered() == [(0, 0), (1, -1), (1, 10), (2, -2), (2, 20), (2, 21)]
    assert gathered([2, 0]) == [(0, 0), (2, -2), (2, 20), (2, 21)]
    assert gathered([]) == []
    with pytest.raises(InputError, match="Did you mean 'items'"):
        states.gather("shelves.item")
