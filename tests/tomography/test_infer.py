import io
from collections import defaultdict
from dataclasses import replace

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from skbio import TreeNode

import p2psim
from p2psim.tomography import periods
from p2psim.tomography.changes.timing import ChangePoint
from p2psim.tomography.estimate import estimate_tree
from p2psim.tomography.export import graphml
from tests.tomography.changing import as_pairs, congested, delays_through, five_receivers

OLD_TREE, NEW_TREE = five_receivers([0, 1], [2, 3]), five_receivers([0, 1, 4], [2, 3])


def delays(*stretches, **options):
    return delays_through(np.random.default_rng(0), stretches or [(OLD_TREE, 600)], **options)


def clades(newick):
    tree = TreeNode.read(io.StringIO(newick))
    return {"".join(sorted(tip.name for tip in node.tips())) for node in tree.non_tips()}


def test_one_tree():
    result = p2psim.infer_tree(delays())
    assert clades(result.newick) == {"01", "23"}
    assert [(period.start, period.stop) for period in result.periods] == [(0, 600)]
    assert result.newick in repr(result)
    assert result.link_changes.empty and result.unpaired.empty
    links = result.links
    assert sorted(links["receivers"][links["support"] > 0.95]) == ["0 + 1", "2 + 3"]
    assert links["mean"].to_numpy() == pytest.approx(5, rel=0.3)
    assert result.link_delays.groupby("link")["probability"].sum().to_numpy() == pytest.approx(1)


def test_a_tree_for_each_period():
    changing = delays((OLD_TREE, 900), (NEW_TREE, 700))
    result = p2psim.infer_tree(changing)
    assert [clades(period.newick) for period in result.periods] == [{"01", "23"}, {"014", "23"}]
    assert result.periods[1].start == pytest.approx(900, abs=30)
    assert result.newick == result.periods[1].newick
    assert len(p2psim.infer_tree(changing, changes=False).periods) == 1


def test_a_false_alarm_is_withdrawn(monkeypatch):
    monkeypatch.setattr(periods, "find_tree_changes", lambda *_: [ChangePoint(500, 490, 510)])
    result = p2psim.infer_tree(delays((OLD_TREE, 1000)))
    assert [(period.start, period.stop) for period in result.periods] == [(0, 1000)]


def test_a_change_in_branches_that_are_not_believed_is_withdrawn(monkeypatch):
    def doubtful(*arguments):
        found = estimate_tree(*arguments)
        return replace(found, support=dict.fromkeys(found.support, 0.9))

    monkeypatch.setattr(periods, "estimate_tree", doubtful)
    assert len(p2psim.infer_tree(delays((OLD_TREE, 900), (NEW_TREE, 700))).periods) == 1


def test_a_receiver_that_leaves_is_in_every_tree():
    changing = delays((OLD_TREE, 900), (NEW_TREE, 700))
    changing[700:, 3] = np.nan
    result = p2psim.infer_tree(changing)
    assert [period.unplaced for period in result.periods] == [[], ["3"]]
    assert clades(result.newick) == {"014"}
    assert TreeNode.read(io.StringIO(result.newick)).find("3").parent.is_root()
    assert any("Period 2" in note and "'3'" in note for note in result.notes)


def test_congestion_is_reported_on_its_link():
    result = p2psim.infer_tree(delays((OLD_TREE, 600), (congested(OLD_TREE, {2, 3}), 600)))
    assert len(result.periods) == 1 and clades(result.newick) == {"01", "23"}
    (change,) = result.link_changes.itertuples()
    assert (change.receivers, change.change) == ("2 + 3", "rose")
    assert (change.row, change.mean_before, change.mean_after) == pytest.approx((600, 5, 25), 0.25)
    worst = result.links.iloc[0]
    assert (worst["receivers"], worst["delay_rank"]) == ("2 + 3", 1)
    assert worst["mean"] == pytest.approx(15, rel=0.2)


def test_the_lossy_link_ranks_first():
    lossy = delays()
    lossy[::5, :2] = np.inf
    worst = p2psim.infer_tree(lossy).links.set_index("loss_rank").loc[1]
    assert (worst["receivers"], worst["loss"]) == ("0 + 1", pytest.approx(0.2, abs=0.02))


def test_odd_names_survive_newick_and_graphml():
    names = ["a b", "c_d", "it's (1:2), [x];", "東京", "<&>=1"]
    result = p2psim.infer_tree(pd.DataFrame(delays(), columns=names))
    assert {tip.name for tip in TreeNode.read(io.StringIO(result.newick)).tips()} == set(names)
    graph = nx.read_graphml(io.BytesIO(graphml(result.periods[0]).encode()))
    nodes = {label: node for node, label in graph.nodes(data="label")}
    assert nx.is_arborescence(graph) and graph.out_degree("source") == 1
    assert [nx.shortest_path_length(graph, "source", nodes[n]) for n in names] == [3, 3, 3, 3, 2]


def test_unicast_pairs():
    pairs = as_pairs(np.random.default_rng(0), delays((OLD_TREE, 6000)))
    pairs = pairs[np.isnan(pairs[:, [0, 4]]).any(axis=1)]
    result = p2psim.infer_tree(pairs)
    assert clades(result.newick) == {"01", "23"}
    assert result.unpaired.to_numpy().tolist() == [["0", "4"]]
    assert any("'0' with '4'" in note for note in result.notes)


def test_a_known_tree_is_fitted_not_searched():
    frame = pd.DataFrame(delays(), columns=["a a", "b", "c", "d", "e"])
    result = p2psim.infer_tree(frame, tree="((a_a,b,gone),((c),d),e);")
    assert result.newick == "(('a a',b),(c,d),e);"
    assert result.links["mean"].to_numpy() == pytest.approx(5, rel=0.3)
    assert "'gone'" in result.notes[0]
    with pytest.raises(p2psim.InputError, match=r"no leaf for the receiver 'e'. Did you mean 'E'"):
        p2psim.infer_tree(frame, tree="(a_a,b,c,d,E);")
    changed = p2psim.infer_tree(delays((OLD_TREE, 900), (NEW_TREE, 700)), tree="((0,1),(2,3),4);")
    assert any("The tree changed" in note for note in changed.notes)


def test_columns_that_say_nothing():
    frame = pd.DataFrame(delays()).assign(flat=3.0, offline=np.nan, dead=np.inf, time=range(600))
    result = p2psim.infer_tree(frame)
    assert result.receivers == ["0", "1", "2", "3", "4", "flat"]
    assert clades(result.newick) == {"01", "23"}
    notes = " ".join(result.notes)
    assert "'offline', 'dead'" in notes and "'flat'" in notes and "'time'" in notes
    assert np.isnan(result.links.set_index("receivers").loc["flat", "mean"])


@pytest.mark.parametrize(
    ("values", "newick"),
    [
        ([[1.0], [2.0], [4.0]], "(0);"),
        ([[1, 2], [3, 5], [2, 2]], "(0,1);"),
        ([[1, 2, 3]], "(0,1,2);"),
        ([[1, 2, 3], [1, 2, 4]], "(0,1,2);"),
        ([["1.5", " LOST"], ["2", "3"], [None, "4"]], "(0,1);"),
    ],
)
def test_tiny_inputs(values, newick):
    result = p2psim.infer_tree(values)
    assert result.newick == newick and result.notes
    assert result.links["size"].max() == len(values[0])


def test_a_failure_mark_in_an_array_gets_a_question():
    marked = delays((OLD_TREE, 50)) + 500
    marked[[3, 9], 2] = -1
    with pytest.raises(p2psim.InputError, match="failed="):
        p2psim.infer_tree(marked)
    links = p2psim.infer_tree(marked, failed="lost").links
    assert links.set_index("loss_rank").loc[1, "receivers"] == "2"


def test_masked_is_not_observed():
    plain = delays()
    plain[::7, 1] = np.nan
    masked = np.ma.masked_array(np.nan_to_num(plain), np.isnan(plain))
    assert p2psim.infer_tree(masked).links.equals(p2psim.infer_tree(plain).links)


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2, 3], {}, "shape"),
        ([[1, 2], [3]], {}, "differ in length"),
        (np.empty((0, 3)), {}, "0 probes"),
        ("delays.csv", {}, "read_delays"),
        ([[np.nan, np.inf]], {}, "no probe reached"),
        ([[1, 2], [3, -np.inf]], {}, "row 1, column '1'"),
        (pd.DataFrame({"a": [1, 2], "b": [1, "slow"]}), {}, "row 1, column 'b': 'slow'"),
        (pd.DataFrame([[1, 2]], columns=[1, "1"]), {}, "two receivers are named '1'"),
        (pd.DataFrame({"probe": [1], "receiver": [2], "delay": [3]}), {}, "pivot"),
        (np.ones((16, 2000)), {}, "Each row must be a probe"),
        (np.broadcast_to(1.0, (10**9, 16)), {}, "past the limit"),
        ([[1, 2]], {"fitnes": "likelihood"}, "Did you mean 'fitness'"),
        ([[1, 2]], {"population": 0}, "population=0: "),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(p2psim.InputError, match=message):
        p2psim.infer_tree(values, **options)


def test_progress_moves_through_the_search_and_the_links():
    links = five_receivers([0, 1], [2, 3])
    shares = defaultdict(list)

    def progress(stage, done, total):
        shares[stage].append(done / total)

    delays = delays_through(np.random.default_rng(0), [(links, 300)])
    p2psim.infer_tree(delays, progress=progress).periods[0].fit(progress)
    for seen in shares["Searching for the tree"], shares["Fitting the links"]:
        assert seen == sorted(seen) and len(set(seen)) > 10 and (seen[0], seen[-1]) == (0, 1)
