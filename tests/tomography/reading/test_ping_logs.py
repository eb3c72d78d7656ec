"""Logs of pings, in which a failure or a round can be misread."""

import numpy as np
import pandas as pd
import pytest

from p2psim import InputError
from p2psim.tomography.reading.gaps import settled_matrix

DELAYS = (20 + np.random.default_rng(0).exponential(3, (30, 5))).round(1)
DELAYS[4::5, :2] = np.inf


def long(title, good, bad, written="", times=lambda probe, host: 30 * probe):
    rows = [
        f"{times(probe, host)},h{host},{f'{bad},{written}' if delay > 99 else f'{good},{delay}'}\n"
        for (probe, host), delay in np.ndenumerate(DELAYS)
    ]
    return f"time,host,{title},latency\n" + "".join(rows)


def wide(written):
    return pd.DataFrame(DELAYS, columns=list("abcde")).to_csv(index=False).replace("inf", written)


@pytest.mark.parametrize("written", ["", "0", "-1", "48000", "-", r"\N"])
@pytest.mark.parametrize(
    ("title", "good", "bad"),
    [
        ("status", "up", "down"),
        ("Status", "Success", "TimedOut"),
        ("status", 1, 0),
        ("exit_code", 0, 1),
        ("success", "t", "f"),
        ("reply", "ok", "timeout"),
        ("rcvd", 3, 0),
        ("lost", 0, 1),
        ("timed_out", False, True),
        ("error_message", "", "no route to host"),
    ],
)
def test_a_status_of_failure_is_a_loss(read, title, good, bad, written):
    np.testing.assert_array_equal(read(long(title, good, bad, written)), DELAYS)


def test_a_delay_beside_a_partial_loss_is_kept(read):
    np.testing.assert_array_equal(read(long("packet_loss", "20%", "100%")), DELAYS)


def test_an_error_of_measurement_is_no_failure(read):
    np.testing.assert_array_equal(read(long("clock_error", 0.2, 0.3, "lost")), DELAYS)


def test_an_unfamiliar_status_without_a_delay_is_asked_about(read):
    text = long("status", 0, 11010)
    with pytest.raises(InputError, match=r"line 22: 'h0' .*failed='lost'"):
        read(text)
    np.testing.assert_array_equal(read(text, failed="lost"), DELAYS)


@pytest.mark.parametrize("written", ["*", "Request timed out.", "unreachable", "FAIL"])
def test_words_for_a_loss(read, written):
    np.testing.assert_array_equal(read(wide(written)), DELAYS)


@pytest.mark.parametrize("written", ["-", "U", "5000.0", "0"])
def test_doubtful_marks_are_asked_about_in_files_and_in_tables(read, tmp_path, written):
    with pytest.raises(InputError, match=r"line 6: .*'a'.*failed='lost' or failed='unobserved'"):
        read(wide(written))
    np.testing.assert_array_equal(read(wide(written), failed="lost"), DELAYS)
    table = pd.read_csv(tmp_path / "delays.csv")
    with pytest.raises(InputError, match=r"row 4: .*failed='lost'"):
        settled_matrix(table)
    np.testing.assert_array_equal(settled_matrix(table, "lost")[0], DELAYS)


def test_an_empty_round_trip_is_asked_about(read):
    text = long("note", "", "")
    with pytest.raises(InputError, match=r"line 22: .*empty='lost' or empty='unobserved'"):
        read(text)
    np.testing.assert_array_equal(read(text, empty="lost"), DELAYS)
    np.testing.assert_array_equal(read(wide("NaN"), empty="lost"), DELAYS)
    for unobserved in read(text, empty="unobserved"), read(text.replace("latency", "delay")):
        np.testing.assert_array_equal(unobserved.isna(), np.isinf(DELAYS))


@pytest.mark.parametrize(
    "times",
    [
        lambda probe, host: 30 * probe + host // 2,
        lambda probe, host: 30.7 * probe + 0.013 * ((host + probe) % 5),
        lambda probe, host: 30 * probe + (probe == 7 and host > 2),
        lambda probe, host: 30 * probe + 900 * (probe > 9) + host,
        lambda probe, host: np.datetime64(1_900_000_000 + 60 * probe + 2 * host, "s"),
    ],
)
def test_pings_in_quick_succession_are_one_probe(read, times):
    text = long("status", "up", "down", times=times)
    np.testing.assert_array_equal(read(text), DELAYS)
    arrivals = "".join(line for line in text.splitlines(True) if "down" not in line)
    np.testing.assert_array_equal(read(arrivals, absent="lost", rounds="yes"), DELAYS)


def test_pings_spread_over_the_period_are_asked_about(read):
    text = long("status", "up", "down", times=lambda probe, host: 30 * probe + 6 * host)
    with pytest.raises(InputError, match=r"in turn.*rounds='yes'"):
        read(text)
    np.testing.assert_array_equal(read(text, rounds="yes"), DELAYS)


@pytest.mark.parametrize("heard", [2, 3])
@pytest.mark.parametrize("receivers", [4, 6, 30])
def test_probes_that_few_receivers_heard_stay_apart(read, receivers, heard):
    rng = np.random.default_rng(receivers)
    for times in np.arange(200), rng.exponential(1, 200).cumsum():
        rows = [f"{t},r{r},1.5\n" for t in times for r in rng.choice(receivers, heard, False)]
        assert len(read("time,receiver,delay\n" + "".join(rows), absent="unobserved")) == 200


def test_a_databases_row_numbers_are_not_taken_for_probes(read):
    header, *rows = long("status", 1, 0, times=lambda probe, host: 60 * probe + host / 8).split()
    header = header.replace("host", "monitor_id").replace("latency", "ping")
    text = f"id,{header}\n" + "".join(f"{number},{row}\n" for number, row in enumerate(rows))
    np.testing.assert_array_equal(read(text), DELAYS)


def test_fpings_own_output(read):
    lines = [f"h{host}  : {' '.join(map(str, row))}\n" for host, row in enumerate(DELAYS.T)]
    summary = "".join(lines).replace("inf", "-")
    progress = "h0  : [0], 64 bytes, 22.0 ms (22.0 avg, 0% loss)\n\n"
    for text in summary, progress + summary:
        np.testing.assert_array_equal(read(text), DELAYS)
    with pytest.raises(InputError, match="line 5: 28 pings, but the first host has 30"):
        read(summary[:-11])
    with pytest.raises(InputError, match="lacks fping's summary"):
        read(progress)
