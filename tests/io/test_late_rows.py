"""Rows far beyond any sample that a layout or a type could be guessed from."""

import math

import pytest

import abstain
from tests.io.helpers import CLEAN, read, refused, save

ROWS = 30_000


@pytest.mark.parametrize(
    ("header", "usual", "odd", "facts"),
    [
        ("y,p", "0,0.5,", "1,0,5", []),
        ("y,p", "0,0.5", "1,0,5", []),
        ("y,p", "0,0.5", "1,1_0", ["'1_0'", "'p'"]),
        ("y;p", "0;0,5", "1;0.25", ["'0.25'", "'p'"]),
    ],
)
def test_an_odd_row_is_refused(tmp_path, header, usual, odd, facts):
    path = save(tmp_path, "\n".join([header, *[usual] * ROWS, odd, usual]))
    with refused(f"line {ROWS + 2}", "val.csv", *facts):
        read(path)


def test_a_declared_code_is_missing(tmp_path):
    path = save(tmp_path, "y,p\n" + "0,0.5\n" * ROWS + "1,-999\n")
    assert read(path, missing=["-999"])[0] == [0.5] * ROWS + [None]


def test_a_rows_place_is_its_line(tmp_path):
    path = save(tmp_path, "y,p\n" + "0,0.5\n" * ROWS + ",0.5\n1,0.5\n")
    with refused(f"line {ROWS + 2}", "--drop-unlabelled"):
        abstain.fit("y", "p", abstain.Budget(0), data=path)


@pytest.mark.parametrize("late", [0, 1, 2])
def test_a_label_that_the_first_rows_lack(tmp_path, late):
    path = save(tmp_path, "y,p\n" + "0,0.5\n" * ROWS + f"{late},0.5\n")
    assert read(path)[1] == [0] * ROWS + [late]


def among_lines(folder, line):
    """A file in which this is line 209, and row 206."""
    return save(folder, "Title\n\n" + CLEAN + "no,1\n" * 200 + line + "\nyes,1\n")


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        *((f"no,{cell}", [(None, "no")]) for cell in ["", " ", "NA", "nan", "NAN"]),
        *((f"no,{cell}", [(1, "no")]) for cell in [" 1 ", '"1"', "1.", "1\r"]),
        ("no,inf", [(math.inf, "no")]),
        ("no,1e400", [(math.inf, "no")]),
        ("no,1e-400", [(0, "no")]),
        ("no,5%", [(0.05, "no")]),
        *((blank, []) for blank in ["", " ", ",", " , ", '"",""']),
        (",1", [(1, None)]),
        (" ,1", [(1, None)]),
        ("é,", [(None, "é")]),
        ('a"b,1', [(1, 'a"b')]),
        ('"a""b",1', [(1, 'a"b')]),
        ('"a\nb",1', [(1, "a\nb")]),
        ("no,1\rno,2", [(1, "no"), (2, "no")]),
        ("#no,1", [(1, "#no")]),
    ],
)
def test_an_odd_line_that_has_one_meaning(tmp_path, line, expected):
    rows = [*zip(*read(among_lines(tmp_path, line)), strict=True)]
    assert rows[205:] == [*expected, (1, "yes")]


@pytest.mark.parametrize(
    "line",
    [
        *(f"no,{cell}" for cell in ["nan(1)", "1_0", "+-1", "0x1", "1e", "1,NA"]),
        *["no", '"a"b,1', '"no,1'],
    ],
)
def test_an_odd_line_that_has_none(tmp_path, line):
    with refused("line 209", "val.csv"):
        read(among_lines(tmp_path, line))


def among_objects(folder, line):
    return save(folder, '{"y":0,"p":0.5}\n' * 210 + line + '\n{"y":1,"p":2}\n')


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("", []),
        ("{}", [None]),
        ('{"y":1.0,"p":"1"}', [1]),
        ('{"y":true,"p":NaN}', [None]),
        ('{"y":1,"p":[1]}', [1]),
        ('{"y":1.5,"p":1e400}', [math.inf]),
        ('{"y":1,"p":0.12345678901234567890123}', [0.12345678901234568]),
    ],
)
def test_an_odd_object_that_has_one_meaning(tmp_path, line, expected):
    assert read(among_objects(tmp_path, line))[0][210:] == [*expected, 2]


@pytest.mark.parametrize("line", ["[1]", "null", '{"y":1,"p":1,"p":2}', '{"y":1,"p":true}'])
def test_an_odd_object_that_has_none(tmp_path, line):
    with refused("line 211", "val.csv"):
        read(among_objects(tmp_path, line))


def test_each_empty_line_in_a_single_column_is_a_missing_value(tmp_path):
    path = save(tmp_path, "p\n" + "0.5\n" * ROWS + "\n\n\n0.25\n\n")
    assert read(path, label="p")[0][ROWS:] == [None, None, None, 0.25]
