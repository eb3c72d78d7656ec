"""The peers in a generator's state, among its other numbers."""

from collections import namedtuple
from types import SimpleNamespace

import pytest

import p2psim
from p2psim import InputError
from p2psim.simulation.overlay.link_paths import peers_at

Contact = namedtuple("Contact", "peer age")


@pytest.mark.parametrize(
    ("value", "path"),
    [
        ((1, 2), ""),
        ([[1], None, {2}], ""),
        ({1: 0.5, 2: {"age": 9}}, ""),
        ({1: [7], 2: [8]}, "keys"),
        ({63: [1], 64: {2: 0.5}}, "values"),
        ([(1, 9), (2, 9)], "0"),
        ([(1, 2)], "values"),
        ({63: [Contact(1, 9)], 64: [SimpleNamespace(peer=2)]}, "peer"),
        ([{"peer": 1, "age": 9}, {"peer": 2}], "peer"),
    ],
)
def test_links_are_found_at_a_path(value, path):
    assert list(peers_at(value, path.split())) == [1, 2]


@pytest.mark.parametrize("value", [{63: [1], 64: [2]}, {63: {1: 0.5}}, [(1, 9)], [Contact(1, 9)]])
def test_links_are_not_guessed(value):
    with pytest.raises(InputError, match="to `links`"):
        list(peers_at(value, []))


def test_a_table_of_buckets_gives_its_contacts_and_not_its_indices():
    def ring(peer):
        peer.state["table"] = {0: [(peer.id + 1) % 5]}
        yield peer.sleep(1)

    scenario = {
        "duration": "10s",
        "churn": {"synthetic": "none", "peers": 5},
        "protocols": {"p": {"code": ring, "links": "table.values"}},
    }
    assert p2psim.run(scenario).protocol_links["target"].tolist() == [1, 2, 3, 4, 0]


@pytest.mark.parametrize(("given", "is_measured"), [({}, True), ({"links": "off"}, False)])
def test_a_files_own_links_can_be_turned_off(tmp_path, given, is_measured):
    (tmp_path / "ring.py").write_text(
        "links = 'next'\nclass State:\n    next: int\n"
        "def on_join(peer): peer.state.next = (peer.id + 1) % 5\n"
    )
    scenario = {
        "duration": "10s",
        "churn": {"synthetic": "none", "peers": 5},
        "protocols": {"p": {"code": str(tmp_path / "ring.py"), "compiled": False, **given}},
    }
    assert ("p.links.largest_component" in p2psim.run(scenario).metrics) == is_measured
