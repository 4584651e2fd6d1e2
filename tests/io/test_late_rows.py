"""Rows beyond those that the layout is guessed from, whether Python or DuckDB reads them."""

import pytest

from abstain import InputError
from abstain._io.files import open_table, text
from tests.io.helpers import read, save

ROWS = 3000


@pytest.fixture(params=[0, 10**9], ids=["duckdb", "python"], autouse=True)
def _reader(request, monkeypatch):
    monkeypatch.setattr(text, "LARGE", request.param)


@pytest.mark.parametrize(
    ("header", "usual", "odd", "message"),
    [
        ("y,p", "0,0.5,", "1,0,5", "3 fields"),
        ("y,p", "0,0.5", "1,0,5", "3 fields"),
        ("y,p", "0,0.5", "1,1_0", "not a number"),
        ("y;p", "0;0,5", "1;0.25", "decimal comma"),
    ],
)
def test_an_odd_row_is_refused(tmp_path, header, usual, odd, message):
    path = save(tmp_path, "\n".join([header, *[usual] * ROWS, odd, usual]))
    with pytest.raises(InputError, match=f"line {ROWS + 2}.*{message}"):
        read(path)


def test_a_declared_code_is_missing(tmp_path):
    path = save(tmp_path, "y,p\n" + "0,0.5\n" * ROWS + "1,-999\n")
    assert read(path, missing=["-999"])[0] == [0.5] * ROWS + [None]


def test_a_rows_place_is_its_line(tmp_path):
    with open_table(save(tmp_path, "y,p\n" + "0,0.5\n" * ROWS)) as table:
        table.read(["p"], ["y"])
        assert table.place(997).startswith("line 999 ")


def test_each_empty_line_in_a_single_column_is_a_missing_value(tmp_path):
    path = save(tmp_path, "p\n" + "0.5\n" * ROWS + "\n\n\n0.25\n\n")
    assert read(path, label="p")[0][ROWS:] == [None, None, None, 0.25]
