"""What users mistype, turn off, or give in a form that could be misread."""

import numpy as np
import pytest

import p2psim
from p2psim import InputError
from p2psim.core.usercode import UserCodeError
from p2psim.scenario.load import load_scenario


def idle(peer, period=1):
    peer.count("peers")
    yield peer.sleep(period)


def scenario(code=idle, **keys):
    return {
        "duration": "10s",
        "churn": {"synthetic": "none", "peers": 10},
        "network": {"latency": "10ms"},
        "protocols": {"p": {"code": code, **keys}},
    }


def doing(action):
    def protocol(peer):
        action(peer)
        yield peer.sleep(1)

    return scenario(protocol)


@pytest.mark.parametrize("code", [idle, "gossipsub"])
@pytest.mark.parametrize(
    ("key", "hint"),
    [("link", "'links'"), ("shar", "'share'"), ("sumary", "'summary'"), ("warmup", "at the top")],
)
def test_a_wrong_key_beside_code_is_put_right(code, key, hint):
    with pytest.raises(InputError, match=f"protocols.p.{key}: unknown key.*{hint}"):
        p2psim.run(scenario(code, **{key: 1}))


@pytest.mark.parametrize(
    ("key", "gone"),
    [("roles", "role.a"), ("roles.a", "role.a"), ("observe", "seen"), ("links", "links")],
)
def test_an_override_turns_a_part_of_the_deployment_off(key, gone):
    whole = scenario(roles={"a": {"share": "50%"}}, observe=lambda run: {"seen": 1}, links="x")
    left = " ".join(p2psim.run(whole, [f"protocols.p.{key}=off"]).metrics)
    assert {"role.a", "seen", "links"} - {gone} == {
        part for part in ("role.a", "seen", "links") if f"p.{part}" in left or f"s.{part}" in left
    }


def test_an_override_reaches_the_observer_of_a_saved_scenario(tmp_path):
    code = tmp_path / "seen.py"
    code.write_text("def idle(peer): yield peer.sleep(1)\ndef see(run): return {'seen': run.now}")
    first = scenario(f"{code}:idle", observe=f"{code}:see") | {"report": False}
    saved = p2psim.run(first, out=tmp_path / "out").folder / "scenario.yaml"
    assert p2psim.run(saved, ["protocols.p.observe.every=4s"]).metrics["p.seen"] == 4


def test_an_override_goes_into_a_list_of_one_and_replaces_no_longer_list():
    slow, fast = ({"up": rate, "down": "9Mbit"} for rate in ("1Mbit", "2Mbit"))
    one, two = ({"network": {"bandwidth": classes}} for classes in ([slow], [slow, fast]))
    (found,) = load_scenario(one, ["network.bandwidth.up=3Mbit"]).network.bandwidth
    assert (found.up, found.down) == (3e6, 9e6)
    with pytest.raises(InputError, match=r"Say which, as in network\.bandwidth\.0\.up"):
        load_scenario(two, ["network.bandwidth.up=3Mbit"])


def test_a_share_of_less_than_one_peer_is_noted():
    assert "no peer runs" in p2psim.run(scenario(share="1%")).notes[0]
    (note,) = p2psim.run(scenario(roles={"a": {"share": "1%"}, "b": {"share": 0}})).notes
    assert "roles.a.share" in note


def test_a_colon_without_its_space_is_named():
    with pytest.raises(InputError, match="share:20%: needs a space"):
        p2psim.run(scenario(), ["protocols.p.roles.a={share:20%}"])


def test_a_role_cannot_be_named_like_a_percentile():
    with pytest.raises(InputError, match="percentile"):
        p2psim.run(scenario(roles={"p50": {"share": "20%"}}))


def test_a_value_that_is_no_number_or_no_share_is_named():
    with pytest.raises(UserCodeError, match="'x' must be a number, not None"):
        p2psim.run(doing(lambda peer: peer.record("x", None)))
    assert "5,000%" in p2psim.run(doing(lambda peer: peer.record("x", 50, unit="%"))).notes[0]


def test_a_warm_up_that_hides_everything_is_noted():
    assert "nothing after the warm-up" in p2psim.run(scenario() | {"warmup": "5s"}).notes[0]


def test_a_setting_that_would_be_ignored_is_refused():
    with pytest.raises(InputError, match=r"roles\.a: cannot change the number of jobs"):
        p2psim.run(scenario("gossipsub", roles={"a": {"share": "10%", "publish": 0}}))
    with pytest.raises(InputError, match="not after `start`"):
        p2psim.run(scenario(start="5s", observe={"code": print, "at": "2s"}))


@pytest.mark.parametrize("count", [5, 5000])
def test_values_that_are_dated_back_take_their_place_in_the_curve(count):
    times = np.random.default_rng(1).uniform(0, 10, (4, count)).round(6)

    def summary(run):
        for each in times:
            run.count("jobs", times=each)

    bins = p2psim.run(scenario(summary=summary)).recorded.query("metric == 'p.jobs'")
    assert bins["value"].tolist() == [(times <= time + 1e-9).sum() for time in bins["time"]]
    assert len(bins) >= min(times.size, 200)


def test_states_are_not_asked_for_by_peer():
    with pytest.raises(InputError, match=r"states\(\)\[peer\]"):
        p2psim.Simulation(scenario()).states(3)


@pytest.mark.parametrize("bits", [60, 63, 159])
def test_a_missing_id_rounds_no_other(bits, tmp_path):
    logs = doing(lambda peer: peer.log("found", id=2**bits + peer.id if peer.id else None))
    for results in p2psim.run(logs | {"report": False}, out=tmp_path), p2psim.load(tmp_path):
        ids = results.tables["p.found"]["id"].dropna()
        assert ids.to_dict() == {peer: 2**bits + peer for peer in range(1, 10)}
