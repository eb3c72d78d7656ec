import numpy as np
import pytest

import p2psim
from p2psim import InputError
from p2psim.scenario.inputs import sources
from p2psim.scenario.model import Scenario
from p2psim.simulation.network.links import MILLISECOND, Network
from p2psim.simulation.network.regions import build_regions
from p2psim.simulation.network.routes import LOST, transit_of
from p2psim.simulation.network.settings import NetworkSettings

DELAYS = [[2, 10, 90], [11, 3, 20.5], [91, 21, 4]]  # from a to c, the way through b is quicker


@pytest.fixture
def table(tmp_path):
    def write(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return write


def regions_of(path, **settings):
    return build_regions(NetworkSettings(latency=path, **settings))


def milliseconds(network, sender, receiver, count=1):
    routes = network.routes(network.epochs[0])
    times = np.array([transit_of(routes, sender, receiver, draw) for draw in range(count)])
    return np.where(times == LOST, np.nan, times / MILLISECOND)


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (",a,b,c\na,2,10,90\nb,11,3,20.5\nc,91,21,4\n", "abc"),
        ("a,b,c\n2,10,90\n11,3,20.5\n91,21,4\n", "abc"),
        ("a,2,10,90\nb,11,3,20.5\nc,91,21,4\n", "abc"),
        ("2 10  90\n11 3  20.5\n91 21 4\n", "012"),
        ('"a" "b" "c"\n"a" 2 10 90\n"b" 11 3 20.5\n"c" 91 21 4\n', "abc"),
        (",0,1,2\n0,2,10,90\n1,11,3,20.5\n2,91,21,4\n", "012"),
        ("0,1,2\n2,10,90\n11,3,20.5\n91,21,4\n", "012"),
        ("id,7,8,9\n7,2,10,90\n8,11,3,20.5\n9,91,21,4\n", "789"),
        ("to,C,a,b,note\na,90,2,10,x\nb,20.5,11,3,\nc,4,91,21,y\n", "abc"),
        ("\ufeffPings\r\n\r\n;a;b;c\r\na;2;10;90\r\nb;11;3;20,5\r\n;;;\r\nc;91;21;4\r\n", "abc"),
        (",a,b,c\na,2 ms,10ms,0.09 s\nb,11,3,20.5\nc,91,21,4000us\n", "abc"),
        ("delay (s),a,b,c\na,.002,.01,.09\nb,.011,.003,.0205\nc,.091,.021,.004\n", "abc"),
    ],
)
def test_tables_read_as_people_have_them(table, text, names):
    regions = regions_of(table(text))
    assert (regions.names, regions.notes) == (list(names), [])
    assert regions.delays == pytest.approx(np.array(DELAYS))


def test_messages_take_the_tables_time_and_no_detour(table):
    path = table("region,weight,a,b,c\na,1,2,10,90\nb,2,11,3,20.5\nc,5,91,21,4\n")
    network = Network(NetworkSettings(latency=path, round_trips=True), 16, 1)
    assert np.bincount(network.region_of).tolist() == [2, 4, 10]
    for sender, receiver in np.ndindex(16, 16):
        expected = DELAYS[network.region_of[sender]][network.region_of[receiver]] / 2
        assert milliseconds(network, sender, receiver)[0] == pytest.approx(expected)
        assert network.view(0).delay(sender, receiver) == pytest.approx(expected / 1000)
    assert sources(Scenario.model_validate({"network": {"latency": str(path)}})) == [path]


def test_blanks_are_filled_with_a_note(table):
    regions = regions_of(table(",a,b,c,d\na,,0.5,NA,70\nb,-1,-,50,80\nc,,51,,30\nd,71,81,31,6\n"))
    assert regions.delays.tolist() == [
        [0.5, 0.5, 50, 70],
        [0.5, 0.5, 50, 80],
        [50, 51, 1, 30],
        [71, 81, 31, 6],
    ]
    assert "1 with the delay of the opposite direction; 2 with" in regions.notes[0]


@pytest.mark.parametrize(
    "text",
    [
        ",10.0,20\n10.0,,30\n20,30,\n",
        ",a,b,c\na\nb,10\nc,20,30\n",
        ",a,b,c\na,,10,20\nb,,,30\nc,,,\n",
    ],
)
def test_an_empty_diagonal_or_half(table, text):
    assert regions_of(table(text)).delays.tolist() == [[1, 10, 20], [10, 1, 30], [20, 30, 1]]


@pytest.mark.parametrize(
    ("text", "names", "first_delay"),
    [
        (",17,42,9\n17,,10,20\n42,11,,30\n9,20,30,\n", "17 42 9", 10),  # not symmetric
        (",17,42,9\n17,,10,20\n42,,,30\n9,,,\n", "17 42 9", 10),  # a triangle
        (",17,42,9\n17.0,,10,20\n42.0,11,,30\n9.0,20,30,\n", "17 42 9", 10),
        (",17,42,9\n17,,1.5,2.5\n42,1.5,,3.5\n9,2.5,3.5,\n", "17 42 9", 1.5),
        (",101,102,103\n101,,10,20\n102,10,,30\n103,20,30,\n", "101 102 103", 10),
        (",17,17,9\n17,,10,20\n17,10,,30\n9,20,30,\n", "0 1 2 3", 17),  # names would differ
    ],
)
def test_numbers_beside_an_empty_diagonal(table, text, names, first_delay):
    regions = regions_of(table(text))
    assert (regions.names, regions.delays[0, 1]) == (names.split(), first_delay)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (",a,b\na,1,2\nb,slow,1\n", "line 3: 'slow' in column 'a' is not a delay"),
        (",a,b\na,1,-2\nb,2,1\n", "line 2: '-2' in column 'b' is negative"),
        (",a,b,c\na,1,2,3\nb,2,1,3\n", "the column 'c' has no row"),
        (",oslo,rome\noslo,1,2\nroma,2,1\n", "line 3: no column is named 'roma'. Did you mean"),
        (",a,b\na,1,2\na,2,1\n", "line 3: a second row is named 'a'"),
        ("to a b c\na  10 20\nb 10  30\nc 20 30\n", "line 2: 3 cells, but the table has 4"),
        (",1,2\n1,,3\n2,3,\n", "could be names or delays"),
        (",17,42,9\n17,,10,20\n42,10,,30\n9,20,30,\n", "could be names or delays"),
        (",10,20\n,,30\n,,\n", "must be square"),
        ("from,to,ms\na,b,10\n", "must be square"),
        ("1,2,3\n4,5,6\n", "must be square"),
        (",weight,a,b\na,,1,2\nb,1,2,1\n", "line 2: '' in column 'weight'"),
        (",a,b\na,1,\nb,,1\n", "no delay between a and b"),
    ],
)
def test_a_bad_table_is_refused_with_the_place(table, text, message):
    with pytest.raises(InputError, match=message):
        regions_of(table(text))


@pytest.mark.parametrize("latency", ["40ms", "world"])
def test_jitter_and_loss_come_on_top(latency):
    network = Network(NetworkSettings(latency=latency, jitter="6ms", loss="10%"), 2, 1)
    for receiver in (0, 1):
        extra = milliseconds(network, 0, receiver, 5000) - network.view(0).delay(0, receiver) * 1e3
        assert np.isnan(extra).mean() == pytest.approx(0.1, abs=0.015)
        assert np.nanmin(extra) >= 0
        assert (np.nanmean(extra), np.nanstd(extra)) == pytest.approx((6, 6 / 2**0.5), rel=0.05)


def test_a_run_in_the_world_counts_each_regions_peers():
    scenario = {"duration": "10min", "churn": {"peers": 200}, "network": {"latency": "world"}}
    peers = p2psim.run(scenario).tables["regions"].set_index("region")["peers"]
    assert (len(peers), peers.sum()) == (8, 200)
    assert peers["europe"] == pytest.approx(200 * 5599 / 11326, abs=1)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        ({"latency": "wrold"}, "is not a latency"),
        ({"latency": 100}, "needs a unit"),
        ({"latency": "world", "round_trips": True}, "needs a file"),
        ({"latency": "world", "events": [{"at": "1s", "fail": [0, 1]}]}, "needs routers"),
        ({"latency": ["1ms", "2ms"], "jitter": "1ms"}, "cannot go with a range"),
        ({"jitter": "1ms"}, "needs `latency`"),
    ],
)
def test_settings_that_do_not_go_together(network, message):
    with pytest.raises(InputError, match=message):
        p2psim.run({"network": network})
