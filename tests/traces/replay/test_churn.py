import hashlib
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydantic import ValidationError

from p2psim import InputError
from p2psim.core.units import SECOND
from p2psim.traces.formats.write import write_trace
from p2psim.traces.pitfalls import SYNTHETIC_NOTE
from p2psim.traces.replay.churn import excerpt, load_churn
from p2psim.traces.settings import ChurnSettings
from tests.traces.making import trace_of

HOUR, DAY = 3600, 86_400
GRID = np.random.default_rng(1).choice([-1, 0, 1], (6, 84), p=[0.1, 0.5, 0.4])  # 3.5 days by hour


@pytest.fixture
def load(tmp_path):
    write_trace(trace_of(GRID, HOUR * SECOND), tmp_path / "t.csv")

    def call(duration=None, seed=1, **settings):
        return load_churn(ChurnSettings(trace=tmp_path / "t.csv", **settings), duration, seed)

    return call


@pytest.mark.parametrize(
    ("given", "peers"),
    [
        ({}, 500),
        ({"peers": 7}, 7),
        ({"synthetic": "Skype"}, 2081),
        ({"synthetic": "none", "start": "1h"}, 500),
        ({"synthetic": {"up": "1d", "down": "2d"}}, 500),
    ],
)
def test_generated_churn(given, peers):
    settings = ChurnSettings(**given)
    assert ChurnSettings(**settings.model_dump(mode="json")) == settings
    trace = load_churn(settings, None, seed=1).trace
    assert (trace.peers, trace.duration, trace.synthetic) == (
        peers,
        14 * DAY,
        settings.synthetic != "none",
    )
    assert (trace.availability == 1) == (settings.synthetic == "none")


def test_a_trace_is_a_path_unless_it_is_a_public_name():
    assert ChurnSettings(trace="skype").trace == "skype"
    assert ChurnSettings(trace="skype.avt").trace == Path("skype.avt")
    with pytest.raises(ValidationError, match="not both"):
        ChurnSettings(trace="skype.avt", synthetic="skype")
    with pytest.raises(ValidationError, match="Did you mean 'overnet'"):
        ChurnSettings(synthetic="overnett")


def test_a_window_of_a_file(load, tmp_path):
    churn = load(10 * HOUR, start="5h")
    np.testing.assert_equal(churn.trace.sample(HOUR), GRID[:, 5:15])
    assert churn.checksum == hashlib.sha256((tmp_path / "t.csv").read_bytes()).hexdigest()
    assert load(start="5h").trace.duration == 79 * HOUR


def test_subsets_are_random_and_nested(load):
    assert set(load(peers=2).trace.names) < set(load(peers=4).trace.names)
    assert len({tuple(load(peers=2, seed=seed).trace.names) for seed in range(8)}) > 3


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"peers": 7}, "7 peers were asked for, but the trace has 6.*churn.reuse=true"),
        ({"duration": 80 * HOUR, "start": "5h"}, r"\(79h\) after the start at 5h.*reuse=true"),
        ({"start": "84h", "reuse": True}, "not before the end"),
        ({"read": {"format": "sightings"}}, r"churn\.read\.crawl_period="),
    ],
)
def test_asking_for_too_much(load, settings, message):
    with pytest.raises(InputError, match=message):
        load(**settings)


def test_reuse_is_not_offered_where_it_cannot_be_given():
    with pytest.raises(InputError, match=r"the trace has 6$"):
        excerpt(trace_of(GRID), peers=7)


def test_reuse_repeats_whole_days(load):
    churn = load(7 * DAY, start="2h", reuse=True)
    np.testing.assert_equal(churn.trace.sample(HOUR), np.tile(GRID[:, 2:74], 3)[:, : 7 * 24])
    assert "repeats every 3 d" in churn.notes[0]


def test_reuse_copies_peers_shifted_by_whole_days(load):
    trace = load(peers=20, reuse=True).trace
    samples = trace.sample(HOUR)
    np.testing.assert_equal(samples[:6], GRID)
    assert len(set(trace.names)) == 20
    for name, row in zip(trace.names[6:], samples[6:], strict=True):
        loop = np.tile(GRID[int(name[1]), :72], 3)
        assert any((row == loop[shift : shift + 84]).all() for shift in (24, 48))


def test_a_generated_file_is_still_synthetic(tmp_path):
    write_trace(load_churn(ChurnSettings(peers=9), DAY, seed=1).trace, tmp_path / "t.avt")
    churn = load_churn(ChurnSettings(trace=tmp_path / "t.avt", peers=4), HOUR, seed=1)
    assert (churn.trace.synthetic, churn.notes) == (True, [SYNTHETIC_NOTE])


def test_synthetic_churn_needs_no_heavy_library():
    code = (
        "import sys; from p2psim.traces.replay.churn import ChurnSettings, load_churn;"
        "load_churn(ChurnSettings(), 60, 1); print({'pandas', 'pooch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_notes_on_predictors_are_left_out_of_a_run_without_any():
    settings = ChurnSettings(trace=trace_of([[1, 1], [0, 0], [1, 0]]))
    assert len(load_churn(settings, None, seed=1).notes) == 2
    assert load_churn(settings, None, seed=1, predicts=False).notes == []
