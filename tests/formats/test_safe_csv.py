import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from p2psim import InputError
from p2psim.formats.safe_csv import guard, read_csv_written, unguard, write_csv

AWKWARD = ["007", "NA", "=1+1", "'=2", "-5", "@x", " +1", 'a,"b"\nc', "True", "1e3", "節点", "# x"]
TEXT = st.text(st.sampled_from("ab01'=+-@#,;\" \t\né"), min_size=1, max_size=6)


def round_trip(frame, folder):
    write_csv(frame, folder / "table.csv")
    return read_csv_written(folder / "table.csv")


def test_every_column_comes_back_with_its_type(tmp_path):
    frame = pd.DataFrame(
        {
            "id": ["007", "1", None],
            "=name": ["NA", "null", "nan"],
            "count": [1, -2, 2**62],
            "value": [0.1 + 0.2, np.inf, np.nan],
            "flag": [True, False, True],
        }
    )
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path), frame, check_exact=True)


def test_no_cell_starts_a_formula(tmp_path):
    frame = pd.DataFrame({"+text": AWKWARD})
    pd.testing.assert_frame_equal(round_trip(frame, tmp_path), frame)
    with (tmp_path / "table.csv").open(encoding="utf-8", newline="") as file:
        assert not [row for row in csv.reader(file) if row[0].lstrip()[0] in "=+-@"]


def test_tables_without_rows_or_columns(tmp_path):
    assert list(round_trip(pd.DataFrame(columns=["a", "b"]), tmp_path)) == ["a", "b"]
    assert round_trip(pd.DataFrame(), tmp_path).empty


@given(TEXT)
def test_guarding_can_be_undone(text):
    assert unguard(guard(text)) == text


@given(st.lists(st.tuples(TEXT, st.floats(allow_nan=False)), min_size=1, max_size=5), TEXT)
def test_any_text_and_number_come_back(tmp_path_factory, rows, name):
    frame = pd.DataFrame(rows, columns=[name, "number"])
    back = round_trip(frame, tmp_path_factory.mktemp("csv"))
    pd.testing.assert_frame_equal(back, frame, check_exact=True)


@pytest.mark.parametrize("content", [b"a,b\r1,2\r", b"title\n1\n2,3,4\n", b"a\n\xe9\n"])
def test_a_damaged_table_is_named(content, tmp_path):
    (tmp_path / "runs.csv").write_bytes(content)
    with pytest.raises(InputError, match=r"runs\.csv is damaged"):
        read_csv_written(tmp_path / "runs.csv")
