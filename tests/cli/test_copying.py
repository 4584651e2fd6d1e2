"""`apply` copies every cell as it was, whatever it holds."""

import csv
import gzip
import io
import json
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from tests.io.helpers import assert_states

ODD = [
    *("", " ", "x", "é", "a,b", 'say "hi" now', "#1", "\\N", "null", "a\tb", "a\nb", "a\r\nb", "'"),
    *("=1", " =1", "\u3000@a", "\uff1d1", "\uff0d5", "\uff0bx", "-", "- a", "-1-1", "-1.2.3", "-."),
    *("-5", "-5%", "+44 20 7946", "-1,234.5", "-inf", "\t5", "\tx", "007", "1.10", "1e5", "nan"),
]
QUEUE = "--capacity 2 --audit 50% --row-id id"


SCORES = ("0.1", "0.5", "", "0.45", "0.9", "0.6")
FORMULAS = {"=1", " =1", "\u3000@a", "\uff1d1", "\uff0bx", "- a", "-1-1", "\tx"}
FORMULAS |= {"-1.2.3", "-.", "+44 20 7946"}
NO, YES = "=no", "yes, 'sir'"


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7, labels=(NO, YES))._with(["p"]).save("rule.json")


def content(path):
    """The header and the rows of an output."""
    if path.endswith("parquet"):
        table = pq.read_table(path)
        return [table.column_names, *([*row.values()] for row in table.to_pylist())]
    data = gzip.decompress(Path(path).read_bytes()) if ".gz" in path else Path(path).read_bytes()
    mark = "\t" if "tsv" in path else ","
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=mark))


def column(path, at):
    return [row[at] for row in content(path)[1:]]


def save(cells, scores=SCORES, **dialect):
    with open("in.csv", "w", encoding="utf-8", newline="") as file:
        rows = ((f"r{at}", cell, scores[at % len(scores)]) for at, cell in enumerate([*cells, ""]))
        csv.writer(file, **dialect).writerows([("id", "=it's", "p"), *rows])


@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.parquet"])
@pytest.mark.parametrize(
    ("flags", "dialect"), [("", {}), (QUEUE, {"lineterminator": "\n"}), ("", {"quoting": 1})]
)
def test_awkward_text(run, output, flags, dialect):
    save(ODD, **dialect)
    run(f"apply rule.json in.csv -o {output} --raw {flags}")
    assert content(output)[0][:4] == ["id", "=it's", "p", "decision"]
    assert [cell or "" for cell in column(output, 1)] == [*ODD, ""]
    assert [column(output, 3)[row] for row in (0, 4)] == [NO, YES]


def test_only_what_a_spreadsheet_would_run_gets_an_apostrophe(run):
    save(ODD)
    run("apply rule.json in.csv -o out.csv")
    assert content("out.csv")[:2] == [["id", "'=it's", "p", "decision"], ["r0", "", "0.1", "'=no"]]
    assert column("out.csv", 1)[:-1] == ["'" + c if c in FORMULAS else c for c in ODD]


def test_no_kind_of_space_hides_a_formula(run):
    cells = [f"{chr(code)}=1" for code in range(0x3001) if chr(code).isspace()]
    save(cells)
    run("apply rule.json in.csv -o out.csv")
    assert column("out.csv", 1)[:-1] == ["'" + cell for cell in cells]


def test_standard_output_gets_the_same(run):
    save(ODD)
    run("apply rule.json in.csv -o out.csv")
    assert run("apply rule.json in.csv").stdout_bytes == Path("out.csv").read_bytes()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["1", "2", "3", "", "-4"], "int64"),
        (["1", "2", "3", "2.5"], "double"),
        (["1", "2", "3", "007"], "string"),
        (["1", "2", "3", str(10**17)], "int64"),
        ([str(10**17), "2", "3", "2.5"], "string"),
        (["0.5", "2", "3", str(10**15)], "string"),
        (["0.5", "1e+16", "1e-05", "-0.0", "7"], "double"),
        (["0.5", "2", "3", "inf"], "string"),
        (["0.5", "2", "3", "1.10"], "string"),
        (["", "", "", "4"], "int64"),
        (["", "", "", ""], "string"),
    ],
)
def test_a_type_that_the_first_rows_do_not_show(run, cells, expected):
    save(cells[:3] * 7000 + cells[3:])
    run("apply rule.json in.csv -o out.parquet --header 1")
    assert str(pq.read_schema("out.parquet").types[1]) == expected


@pytest.mark.parametrize(
    ("scores", "flags", "expected"),
    [
        (("0", "1", "1", "0", "1"), "", [0, 1, 1, 0, 1]),
        (("0", "1", "1", "0", ".50"), "", [0, 1, 1, 0, 0.5]),
        (("0.10", "NA", "nan", "-inf", "1e-3"), "", [0.1, None, None, -np.inf, 0.001]),
        (("0,1", "0,5", "0,9"), "", [0.1, 0.5, 0.9, 0.1, 0.5]),
        (("10%", "50%"), "", [0.1, 0.5, 0.1, 0.5, 0.1]),
        (("0", "1", "-9"), "--missing -9", [0, 1, None, 0, 1]),
    ],
)
def test_scores_become_the_numbers_that_they_were_read_as(run, scores, flags, expected):
    save(["1.5", "2", "3", "1.234"], scores, delimiter=";")
    run(f"apply rule.json in.csv -o out.parquet {flags}")
    assert column("out.parquet", 2) == expected


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('b, "x",0.5', [["b", ' "x"']]),
        (' "b",x,0.5', [[' "b"', "x"]]),
        (",,", []),
        ('b,"\n",0.5', [["b", "\n"]]),
        ('b,5" x,0.5', [["b", '5" x']]),
    ],
)
def test_loose_quotes_and_blank_rows(run, line, expected, output):
    Path("in.csv").write_text(f"id,note,p\na,x,0.1\n{line}\nc,y,0.9\nd,z,0.9\n")
    run(f"apply rule.json in.csv -o {output}")
    assert [row[:2] for row in content(output)[2:-2]] == expected
    assert column(output, 3)[-2:] == [YES, YES]


def test_text_after_a_closing_quote_is_refused(run):
    Path("in.csv").write_text('id,note,p\na,x,0.1\nb,"x" "y",0.5\nc,y,0.9\n')
    assert "line 3" in run("apply rule.json in.csv -o out.csv", status=2).stderr


@pytest.mark.parametrize("start", ["", "\ufeff", "A title\n\nid,note,p\n", '\ufeff"i\nd",note,p\n'])
def test_what_stands_above_the_rows(run, start):
    Path("in.csv").write_text(start + "a,x,0.1\nb,y,0.5\n\nc,z,0.9", encoding="utf-8")
    flags = "--score p" if "note" in start else "--score 3 --no-header"
    run(f"apply rule.json in.csv -o out.csv --raw {flags}")
    assert content("out.csv")[1:] == [
        ["a", "x", "0.1", NO],
        ["b", "y", "0.5", "abstain"],
        ["c", "z", "0.9", YES],
    ]


@settings(max_examples=15)
@given(st.lists(st.text('ab1-=., "\t\n\r#\\é', max_size=4), min_size=1, max_size=6))
def test_any_cells(run, cells):
    save(cells)
    run("apply rule.json in.csv -o out.csv --header 1 --separator , --raw")
    assert column("out.csv", 1) == [*cells, ""]


TYPES = """
    SELECT range id, ['0.1', '0.5', NULL, 'nan', '0.9'][range + 1]::FLOAT p,
    ['-nan', '-inf', '1e16', '1e-5', '-0.0'][range + 1]::DOUBLE x, -range::HUGEINT::TINYINT i,
    18446744073709551615::UBIGINT u, (range / 4 - 0.5)::DECIMAL(2, 2) d, -1.50::DECIMAL(30, 2) e,
    ['0001-01-01', '0005-01-01 (BC)', '12345-01-01', '9999-12-31', NULL][range + 1]::DATE AS day,
    ['infinity', '-infinity', '9999-12-31'][range + 1]::DATE AS until, range = 1 b,
    ['-infinity', '2020-01-01 10:00:00.5'][range + 1]::TIMESTAMP t, '10:00'::TIME h,
    TIMESTAMPTZ '2020-01-01 10:00:00Z' z, to_days(range::INT) span, '=\\xFF'::BLOB bytes,
    ['', NULL, '=1', ' a ', 'a\nb'][range + 1] s, '00000000-0000-0000-0000-000000000001'::UUID g,
    {'a': [1.5::DOUBLE, 1e20, NULL], 'é"': 'x, y'} nested, MAP {1: 0.10} m, [0.1::FLOAT] f
"""


def test_every_type_of_parquet(run):
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({TYPES}, [chr(31)] n FROM range(5)) TO 'in.parquet'")
    run(f"apply rule.json in.parquet -o out.csv {QUEUE}")
    header, *rows = content("out.csv")
    found = {name: cells for name, *cells in zip(header, *rows, strict=True)}
    expected = {
        "i": ["0", "-1"],
        "u": ["18446744073709551615"],
        "d": ["-0.50", "-0.25", "0.00"],
        "e": ["-1.50"],
        "day": ["0001-01-01"],
        "until": ["infinity", "-infinity", "9999-12-31"],
        "b": ["false", "true"],
        "h": ["10:00:00"],
        "s": ["", "", "'=1", " a ", "a\nb"],
        "g": ["00000000-0000-0000-0000-000000000001"],
    }
    assert {name: found[name][: len(cells)] for name, cells in expected.items()} == expected
    assert json.loads(found["nested"][0]) == {"a": [1.5, 1e20, None], 'é"': "x, y"}
    assert np.float32(found["p"][:2]).tolist() == np.float32([0.1, 0.5]).tolist()
    assert [*map(float, found["x"][1:])] == [-np.inf, 1e16, 1e-5, 0]
    assert datetime.fromisoformat(found["t"][1]) == datetime(2020, 1, 1, 10, 0, 0, 500_000)
    assert datetime.fromisoformat(found["z"][0]) == datetime(2020, 1, 1, 10, tzinfo=UTC)
    assert json.loads(found["m"][0]) == {"1": 0.1}
    assert json.loads(found["n"][0]) == [chr(31)]


def test_every_float_comes_back_through_text(run):
    random = np.random.default_rng(0)
    numbers = np.concatenate(
        [
            random.integers(0, 0x7FF << 52, 20_000).view(float),
            (random.random(20_000) * 10.0 ** random.integers(-7, 18, 20_000)).round(3),
            2.0 ** np.arange(-1074, 1024),
            10.0 ** np.arange(-30, 30),
        ]
    ).tolist()
    pq.write_table(pa.table({"x": numbers, "p": [0.5] * len(numbers)}), "in.parquet")
    run("apply rule.json in.parquet -o out.csv")
    assert [*map(float, column("out.csv", 0))] == numbers
    run("apply rule.json out.csv -o out.parquet --name again")
    assert [*map(float, column("out.parquet", 0))] == numbers


REWRITING = """
import pathlib, sys
from abstain._cli.main import main

def rewrite_once_the_output_is_begun(event, arguments, done=[]):
    if event == "open" and "out.csv" in str(arguments[0]) and not done:
        done.append(True)
        pathlib.Path("in.csv").write_text("id,p\\na,0.95\\nb,0.15\\n")

sys.addaudithook(rewrite_once_the_output_is_begun)
main()
"""


def test_a_file_that_is_rewritten_meanwhile_never_gets_the_old_rows_decisions(run):
    Path("in.csv").write_text("id,p\na,0.1\nb,0.9\n")
    command = [sys.executable, "-c", REWRITING, "apply", "rule.json", "in.csv", "-o", "out.csv"]
    done = subprocess.run([*command, "--raw"], capture_output=True, text=True)
    assert "0.95" in Path("in.csv").read_text()
    if done.returncode:
        assert_states(done.stderr, "in.csv", "changed")
        assert not Path("out.csv").exists()
    else:
        decided = dict(zip(column("out.csv", 1), column("out.csv", 2), strict=True))
        assert decided in ({"0.1": NO, "0.9": YES}, {"0.95": YES, "0.15": NO})
