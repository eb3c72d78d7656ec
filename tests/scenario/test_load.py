import pytest
from hypothesis import given
from hypothesis import strategies as st

from p2psim import InputError
from p2psim.scenario.load import dump_scenario, load_scenario

CLEAN = """\
name: trial
seed: 7
duration: 12d
churn:
  synthetic: {up: 2h, down: 90min}
  peers: 40
overlay:
  protocol: newscast
  view: 12
probing:
  min_uptime: 40%
"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text as `inner/s.yaml`, from the folder above it."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "inner").mkdir()

    def call(text, *overrides):
        (tmp_path / "inner/s.yaml").write_bytes(text if isinstance(text, bytes) else text.encode())
        return load_scenario("inner/s.yaml", overrides)

    return call


def test_values_are_read_with_their_units(load):
    scenario = load(CLEAN)
    assert (scenario.seed, scenario.duration, scenario.churn.synthetic.down) == (7, 1036800, 5400)
    assert (scenario.probing.min_uptime, scenario.prediction) == (0.4, None)


@pytest.mark.parametrize(
    "saved",
    [
        b"\xef\xbb\xbf" + CLEAN.encode(),
        CLEAN.encode("utf-16"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "  \n\n"),
        CLEAN.replace(" ", "\N{NO-BREAK SPACE}"),
        "# A title\n---\n" + CLEAN,
        CLEAN.replace("seed", "Seed").replace("overlay", "OVERLAY").replace("newscast", "Newscast"),
        CLEAN.replace("min_uptime", "min-uptime").replace("12d", "12 days").replace("40%", "4e-1"),
        CLEAN.replace("  view: 12\n", "") + "overlay.view: 12\n",
        CLEAN.replace("  view: 12\n", "  <<: {view: 12, protocol: cyclon}\n"),
    ],
)
def test_a_file_as_people_save_it_equals_the_clean_one(load, saved):
    assert load(saved) == load(CLEAN)


@pytest.mark.parametrize("name", ["007", "no", "2024-01-31", "1.10", "null", "試験"])
def test_a_name_stays_text(load, name):
    assert load(f"name: {name}").name == load("{}", f"name={name}").name == name


def test_the_name_defaults_to_the_files(load):
    assert load("{}").name == load("name:").name == "s"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seed: 1\noverlay:\n  veiw: 3", "line 3: overlay.veiw: unknown key. Did you mean 'view'?"),
        ("churn:\n  synthetic:\n    upp: 1h", "line 3: churn.synthetic.upp: unknown key. Did you"),
        ("network:\n  events:\n  - at: 1h\n    fale: [1, 2]", "line 4: network.events.0.fale: unk"),
        ("prediction:\n  predictors:\n    ngram:\n      ordr: 2", "line 4: prediction.predictors."),
        ("seed: 1\nname: a\nSeed: 2", "line 3: seed: duplicate key, first on line 1"),
        ("overlay:\n  view: 3\noverlay.view: 4", "line 3: overlay.view: duplicate key"),
        ("\nduration: 30", "line 2: duration: 30 needs a unit"),
        (
            "prediction:\n  horizons:\n  - 1h\n  - 3",
            "line 4: prediction.horizons.1: 3 needs a unit",
        ),
        ("overlay:\n  view: 0", "line 2: overlay.view: must be at least 1, not 0"),
        ("overlay:\n  view: 2.5", "overlay.view: must be a whole number, not 2.5"),
        ("overlay:\n  view: 4\n  shuffle: 9", "line 3: overlay.shuffle:"),
        ("overlay: {protocol: cyclone}", "'cyclone' is not known. Did you mean 'cyclon'?"),
        ("overlay: [1]", "line 1: overlay: must be a mapping of `key: value`, not a list"),
        ("network:\n  loss: 0,01", "line 2: network.loss: '0,01' is not a share"),
        ("protocols:\n  mine: {copies: 1}", "line 2: protocols.mine.code: is needed"),
        ("churn:\n  trace: absent.avt", "line 2: churn.trace: there is no file"),
        ("overlay:\n\tview: 3", "line 2: not valid YAML"),
        ("seed: !!python/object/apply:os.getpid []", "line 1: seed:"),
        ("seed:1", "is not a scenario"),
        ("name: caf\xe9".encode("latin-1"), "is not YAML in UTF-8"),
    ],
)
def test_a_fault_is_named_with_its_place(load, text, message):
    with pytest.raises(InputError, match=r"^inner/s\.yaml") as caught:
        load(text)
    assert message in str(caught.value)
    assert "\n" not in str(caught.value)


def test_a_faulty_override_is_blamed_and_not_the_file(load):
    with pytest.raises(InputError, match=r"^in 'overlay\.view=x': overlay\.view: must be a whole"):
        load(CLEAN, "overlay.view=x")
    with pytest.raises(InputError, match="must be KEY=VALUE"):
        load(CLEAN, "seed")


LAUGHS = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(9))
MERGES = "a0: &a0 {}\n" + "".join(
    f"a{n + 1}: &a{n + 1} {{<<: [{f'*a{n}, ' * 9}]}}\n" for n in range(9)
)


@pytest.mark.parametrize(
    "text",
    [LAUGHS, MERGES, "a: &a [*a]", "a: &a {<<: *a}", "a: " + "[" * 5000, "# long\n" * 50_000],
    ids=["aliases", "merges", "cycle", "merged cycle", "nesting", "size"],
)
def test_limits(load, text):
    with pytest.raises(InputError, match="past the limit"):
        load(text)


def test_paths_start_from_where_they_were_written(load, tmp_path):
    for place in ("t.avt", "inner/t.avt"):
        (tmp_path / place).touch()
    assert load("churn: {trace: t.avt}").churn.trace == tmp_path / "inner/t.avt"
    assert load("churn: {trace: t.avt}", "churn.peers=3").churn.trace == tmp_path / "inner/t.avt"
    assert load("churn: {trace: t.avt}", "churn.trace=t.avt").churn.trace == tmp_path / "t.avt"


def test_one_source_of_churn_replaces_the_other(load, tmp_path):
    (tmp_path / "my #1: t.avt").touch()
    churn = load(CLEAN, "churn.trace=my #1: t.avt").churn
    assert (churn.trace.name, churn.synthetic, churn.peers) == ("my #1: t.avt", None, 40)
    assert load("churn: {trace: absent.avt}", "churn.synthetic=overnet").churn.trace is None


@pytest.mark.parametrize(
    ("written", "on"),
    [("", True), ("{}", True), ("on", True), ("off", False), ("false", False), ("null", False)],
)
def test_turning_a_part_on_and_off(load, written, on):
    assert (load(f"prediction: {written}").prediction is not None) is on
    assert (load("{}", f"prediction={written}").prediction is not None) is on
    assert (
        load("prediction: {neighbours: 3}", f"prediction={written}").prediction is not None
    ) is on


def test_overriding_one_predictor_keeps_the_others(load):
    order = "prediction.predictors.bagged_ngram.order=3"
    predictors = load("prediction:", order).prediction.predictors
    assert list(predictors) == ["last_state", "bagged_ngram", "seasonal"]
    assert predictors["bagged_ngram"].order == 3
    listed = load("prediction: {predictors: [hybrid]}", order).prediction.predictors
    assert list(listed) == ["hybrid", "bagged_ngram"]
    assert "seasonal" not in load("{}", "prediction.predictors.seasonal=off").prediction.predictors


def test_a_section_is_merged_and_the_callers_dict_is_untouched():
    written = {"churn": {"synthetic": "overnet"}}
    churn = load_scenario(written, {"churn": {"peers": 9}, "churn.start": "1h"}).churn
    assert (churn.synthetic, churn.peers, churn.start) == ("overnet", 9, 3600)
    assert written == {"churn": {"synthetic": "overnet"}}


def test_users_code_is_checked_against_its_settings(load, tmp_path):
    (tmp_path / "inner/p.py").write_text("def talk(peer, fanOut=2):\n    yield peer.sleep(1)\n")
    text = "protocols:\n  Mine:\n    code: p.py:talk\n    fanOut: 3\n"
    assert load(text).protocols["Mine"].arguments == {"fanOut": 3}
    with pytest.raises(
        InputError, match=r"line 4: protocols\.Mine\.fanot: .*Did you mean 'fanOut'"
    ):
        load(text.replace("fanOut", "fanot"))
    with pytest.raises(InputError, match=r"line 3: .*has no 'tlak'"):
        load(text.replace("talk", "tlak"))


def test_the_resolved_scenario_loads_as_it_is_from_elsewhere(load, tmp_path):
    (tmp_path / "inner/t.avt").touch()
    scenario = load(CLEAN, "churn.trace=inner/t.avt", "prediction.neighbours=5%")
    (tmp_path / "resolved.yaml").write_text(dump_scenario(scenario))
    assert load_scenario(tmp_path / "resolved.yaml") == scenario


@given(st.text(min_size=1))
def test_any_name_survives_being_resolved(tmp_path_factory, name):
    path = tmp_path_factory.mktemp("names") / "s.yaml"
    path.write_text(dump_scenario(load_scenario({"name": name})), "utf-8")
    assert load_scenario(path).name == name


@given(st.text("aseed:-[]{}&*!,#'\" \n01%<?|>.", max_size=30))
def test_any_text_loads_or_is_refused_clearly(tmp_path_factory, text):
    path = tmp_path_factory.mktemp("texts") / "s.yaml"
    path.write_text(text)
    try:
        assert load_scenario(path).seed >= 0
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("text", ["", " \r\n\n", "\ufeff", "# seed: 2\n", "---\n", "---\n...\n"])
def test_a_file_without_settings_is_refused(load, text):
    with pytest.raises(InputError, match=r"s\.yaml is empty"):
        load(text, "seed=2")


def test_a_protocol_whose_code_is_left_empty_is_told_so():
    with pytest.raises(InputError, match=r"protocols\.p\.code: is empty"):
        load_scenario({"protocols": {"p": {"code": None}}})


def test_a_built_in_protocol_may_be_in_any_letter_case():
    scenario = load_scenario({"protocols": {"p": {"code": "GossipSub"}}})
    assert str(scenario.protocols["p"].code) == "gossipsub"


@pytest.mark.parametrize(
    ("code", "words"),
    [("kademila", "Did you mean 'kademlia'"), ("rumour:spread", r"must end in \.py\.$")],
)
def test_a_module_that_is_not_there_gets_advice_and_no_traceback(code, words):
    with pytest.raises(InputError, match=rf"^[^\n]*there is no module[^\n]*{words}"):
        load_scenario({"protocols": {"p": {"code": code}}})
