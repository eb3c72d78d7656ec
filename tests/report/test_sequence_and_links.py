import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy.spatial.distance import pdist

import p2psim
from p2psim import InputError, Results
from p2psim.report.links import layout

COLUMNS = ["time", "event", "kind", "message", "sender", "receiver", "reason"]
LOG = [
    (60.0, "send", "Ping", 0, 7, 3, None),
    (60.0, "send", "Ping", 1, 7, 5, None),
    (60.1, "arrive", "Ping", 0, 7, 3, None),
    (60.1, "send", "Pong", 2, 3, 7, None),
    (60.3, "drop", "Ping", 1, 7, 5, "offline"),
]
RUN = Results(
    "run", "r", tables={"messages": pd.DataFrame(LOG, columns=COLUMNS).assign(protocol="p")}
)


def test_each_arrow_goes_from_its_send_to_its_end():
    (axes,) = p2psim.plot(RUN, sequence="all").figure.axes
    assert [text.get_text() for text in axes.get_xticklabels()] == ["7", "3", "5"]
    times = {
        tick: text.get_text()
        for tick, text in zip(axes.get_yticks(), axes.get_yticklabels(), strict=True)
    }
    assert (times, axes.get_ylabel()) == ({1: "0", 3: "100", 5: "300"}, "time (ms) since 1 min")
    arrows = [(text.xyann, text.xy) for text in axes.texts if text.arrow_patch]
    # The second is dropped short of its receiver, and the third is still on its way.
    assert arrows == [((0, 1), (1, 3)), ((0, 2), (1.5, 5)), ((1, 4), (0, 6))]
    assert [t.get_text() for t in axes.texts if t.get_text()] == ["Ping", "Ping", "offline", "Pong"]


@pytest.mark.parametrize(
    ("options", "messages"),
    [
        ({"sequence": 5}, [1]),
        ({"sequence": "3,7"}, [0, 2]),
        ({"sequence": 7, "ymin": "60.05s"}, [2]),
    ],
)
def test_peers_and_times_choose_the_messages(options, messages):
    assert p2psim.plot(RUN, **options).table["message"].tolist() == messages


def test_peers_that_exchanged_nothing_are_refused():
    with pytest.raises(InputError, match="no message between those peers"):
        p2psim.plot(RUN, sequence=[3, 5])


@pytest.mark.parametrize(
    "graph",
    [
        nx.cycle_graph(600),
        nx.grid_2d_graph(6, 6),
        nx.disjoint_union(nx.cycle_graph(9), nx.path_graph(2)),
        nx.path_graph(2),
    ],
)
def test_linked_peers_lie_close(graph):
    pairs = np.array(nx.convert_node_labels_to_integers(graph).edges)
    place = layout(pairs, len(graph))
    lengths = np.linalg.norm(place[pairs[:, 0]] - place[pairs[:, 1]], axis=1)
    assert 0 < lengths.mean() <= pdist(place).mean() * (0.5 if len(graph) > 2 else 1.001)
