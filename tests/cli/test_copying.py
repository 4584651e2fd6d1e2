"""Where DuckDB copies the rows, it writes what Python does, value for value."""

import csv
import gzip
import io
import json
import sys
from pathlib import Path

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain._io.files import open_table, text, writers
from abstain._io.files.cells import is_number
from abstain._io.files.writers import engine_types, formulas, kinds, scanning
from abstain._io.files.writers import parquet as parquet_writer
from abstain._io.files.writers.copying import IS_FIRST_SERIES
from abstain._io.files.writers.extended import Added, Extended

ODD = [
    *("", " ", "x", "é", "a,b", 'say "hi" now', "#1", "\\N", "null", "a\tb", "a\nb", "a\r\nb", "'"),
    *("=1", " =1", "\u3000@a", "\uff1d1", "\uff0d5", "\uff0bx", "-", "- a", "-1-1", "-1.2.3", "-."),
    *("-5", "-5%", "+44 20 7946", "-1,234.5", "-inf", "\t5", "\tx", "007", "1.10", "1e5", "nan"),
]
QUEUE = "--capacity 2 --audit 50% --row-id id"


@pytest.fixture(autouse=True)
def rule(run, monkeypatch):
    monkeypatch.setattr(text, "LARGE", 0)
    monkeypatch.setattr(engine_types, "GUESS_ROWS", 3)
    abstain.Window(0.3, 0.7, labels=("=no", "yes, 'sir'"))._with(["p"]).save("rule.json")


def content(path):
    if path.endswith("parquet"):
        table = pq.read_table(path)
        return table.schema, repr(table.to_pylist())
    data = gzip.decompress(Path(path).read_bytes()) if ".gz" in path else Path(path).read_bytes()
    mark = "\t" if "tsv" in path else ","
    return list(csv.reader(io.StringIO(data.decode(), newline=""), delimiter=mark))


@pytest.fixture
def both(run):
    """Check that the two ways agree, and say whether DuckDB managed alone."""

    def compare(source, output, flags=""):
        line, batches, used = (
            f"apply rule.json {source} -o {output} --json {flags}",
            Extended.batches,
            [],
        )
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Extended, "batches", lambda *a, **k: used.append(1) or batches(*a, **k))
            fast = run(line).stdout, content(output)
            alone = not used
            patch.setattr(writers, "_scan", lambda extended: None)
            patch.setattr(parquet_writer, "text_scan", lambda extended: None)
            assert fast == (run(line).stdout, content(output))
            assert used
        return alone

    return compare


def save(cells, scores=("0.1", "0.5", "", "0.45", "0.9", "0.6"), **dialect):
    with open("in.csv", "w", encoding="utf-8", newline="") as file:
        rows = ((f"r{at}", cell, scores[at % len(scores)]) for at, cell in enumerate([*cells, ""]))
        csv.writer(file, **dialect).writerows([("id", "=it's", "p"), *rows])


@pytest.mark.parametrize("output", ["out.csv", "out.tsv.gz", "out.parquet"])
@pytest.mark.parametrize(
    ("flags", "dialect"),
    [("", {}), (QUEUE, {"lineterminator": "\n"}), ("--raw --abstain-as=", {"quoting": 1})],
)
def test_awkward_text(both, output, flags, dialect):
    save([cell for cell in ODD if "\n" not in cell], **dialect)
    assert both("in.csv", output, flags)


def test_line_breaks_in_cells(both):
    save(ODD)
    assert both("in.csv", "out.csv") or IS_FIRST_SERIES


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
def test_a_type_that_the_first_rows_do_not_show(both, cells, expected):
    save(cells)
    assert both("in.csv", "out.parquet", "--header 1")
    assert str(pq.read_schema("out.parquet").types[1]) == expected


@pytest.mark.parametrize(
    ("scores", "flags", "alone"),
    [
        (("0", "1", "1", "0", "1"), "", True),
        (("0", "1", "1", "0", ".50"), "", True),
        (("0.10", "NA", "nan", "-inf", "1e-3"), "", True),
        (("0,1", "0,5", "0,9"), "", True),
        (("10%", "50%"), "", False),
        (("0", "1", "-9"), "--missing -9", False),
    ],
)
def test_scores_become_the_numbers_that_they_were_read_as(both, scores, flags, alone):
    save(["1.5", "2", "3", "1.234"], scores, delimiter=";")
    assert both("in.csv", "out.parquet", flags) == alone


@pytest.mark.parametrize("output", ["out.csv", "out.parquet"])
@pytest.mark.parametrize("line", ['b, "x",0.5', ' "b",x,0.5', ",,", 'b,"\n",0.5', 'b,5" x,0.5'])
def test_python_takes_over_where_duckdb_would_differ(both, line, output):
    Path("in.csv").write_text(f"id,note,p\na,x,0.1\n{line}\nc,y,0.9\nd,z,0.9\n")
    assert not both("in.csv", output)


def test_a_space_after_a_quote_is_refused_as_in_a_small_file(run):
    Path("in.csv").write_text('id,note,p\na,x,0.1\nb,"x" "y",0.5\nc,y,0.9\n')
    assert "line 3" in run("apply rule.json in.csv -o out.csv", status=2).stderr


@pytest.mark.parametrize("start", ["", "\ufeff", "A title\n\nid,note,p\n", '\ufeff"i\nd",note,p\n'])
def test_what_stands_above_the_rows(both, start):
    Path("in.csv").write_text(start + "a,x,0.1\nb,y,0.5\n\nc,z,0.9", encoding="utf-8")
    both("in.csv", "out.csv", "--score p" if "note" in start else "--score 3 --no-header")


@settings(max_examples=15)
@given(st.lists(st.text('ab1-=., "\t\n\r#\\é', max_size=4), min_size=1, max_size=6))
def test_any_cells(both, cells):
    save(cells)
    both("in.csv", "out.csv", "--header 1 --separator ,")


@pytest.mark.parametrize("shift", range(-2, 3))
@pytest.mark.parametrize(
    ("end", "whole"), [(b',"b"\n', True), (b', "b"\n', False), (b',"" \n', False)]
)
def test_quotes_at_the_edge_of_a_block(shift, end, whole):
    stream = io.BytesIO(b'"a",' + b"a" * (2**20 - 3 + shift) + end)
    assert scanning._quotes_whole_fields(stream, ",") == whole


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


@pytest.mark.parametrize(
    ("more", "alone"), [("", True), (", ['nan'::DOUBLE] n", False), (", [chr(31)] n", False)]
)
def test_every_type_of_parquet(both, more, alone):
    with duckdb.connect() as connection:
        connection.execute(f"COPY ({TYPES} {more} FROM range(5)) TO 'in.parquet'")
    assert both("in.parquet", "out.csv", QUEUE) == alone
    header, *rows = content("out.csv")
    assert [row[header.index("until")] for row in rows[:3]] == [
        "infinity",
        "-infinity",
        "9999-12-31",
    ]


def test_floats_print_and_are_recognised_alike(both):
    random = np.random.default_rng(0)
    numbers = np.concatenate(
        [
            random.integers(0, 0x7FF << 52, 20_000).view(float),
            (random.random(20_000) * 10.0 ** random.integers(-7, 18, 20_000)).round(3),
            2.0 ** np.arange(-1074, 81 if IS_FIRST_SERIES else 1024),
            10.0 ** np.arange(-30, 30),
        ]
    )
    for extra in ([], [2.0**81]):
        pq.write_table(pa.table({"p": [*numbers, *extra]}), "in.parquet")
        assert both("in.parquet", "out.csv") or (extra and IS_FIRST_SERIES)
    cells = [*map(repr, numbers.tolist()), *ODD, "1.", ".5", "1E+16", "1e16", "-0", "+1", "1_0"]
    save(["1"])
    with duckdb.connect() as connection, open_table("in.csv") as table:
        kind = kinds.type_of_text_sql(table.source, "c")
        query = f"SELECT {kind} FROM (SELECT unnest(string_split(?, '|')) c)"
        found = [each for (each,) in connection.execute(query, ["|".join(cells)]).fetchall()]
    assert [
        c for c, k in zip(cells, found, strict=True) if k != kinds._type_of_text(False, c)
    ] == []


def test_formulas_are_found_alike():
    random = np.random.default_rng(0)
    spaces = [chr(code) for code in range(sys.maxunicode) if chr(code).isspace()]
    letters = [*"---++=@0123000..,,' e%xé", "\uff0d", "\uff15", "\uff1d", "\t", "\xa0", "inf"]
    cells = ["".join(random.choice(letters, size)) for size in random.integers(1, 7, 20_000)]
    cells += [*ODD, *(f"{space}=1" for space in spaces), *(f"-{space}" for space in spaces)]
    with duckdb.connect() as connection:
        connection.execute("CREATE SEQUENCE n")
        sql = formulas.neutralised_sql("c", "n")
        query = f"SELECT coalesce({sql}, '') FROM (SELECT unnest(string_split(?, '|')) c)"
        found = connection.execute(query, ["|".join(cells)]).fetchall()
    runs = [*map(formulas.runs_in_a_spreadsheet, cells)]
    assert found == [("'" + c if run else c,) for c, run in zip(cells, runs, strict=True)]
    running = [cell for cell, run in zip(cells, runs, strict=True) if run and "\n" not in cell]
    assert all(formulas.may_run(f"{cell}\n") and not is_number(cell) for cell in running)
    assert all(formulas.runs_in_a_spreadsheet(f"{space}=1") for space in spaces)


@pytest.mark.parametrize("source", ["in.csv", "in.parquet", "arrow.parquet"])
@pytest.mark.parametrize("output", ["out.csv", "out.parquet", "out.jsonl"])
def test_new_columns_must_fit_the_rows_and_progress_adds_up(source, output):
    save(["1", "2", "3", "4", "x"])
    duckdb.connect().execute("COPY (FROM 'in.csv') TO 'in.parquet'").close()
    pq.write_table(pq.read_table("in.parquet"), "arrow.parquet")
    steps = []

    def write(rows):
        with open_table(source) as table:
            added = [Added("list", np.ones(rows, np.int8), [None, ["a", "b"]])]
            extended = Extended(table, added, advance=steps.append)
            writers.write(extended, output, raw=False, has_changed=lambda: False)

    write(6)
    assert sum(steps) == 6
    if output != "out.jsonl":
        last = (
            pq.read_table(output)["list"][5].as_py()
            if "parquet" in output
            else content(output)[6][3]
        )
        assert json.loads(last) == ["a", "b"]
    for rows in (5, 7) if source == "in.csv" else (5,):
        with pytest.raises(abstain.InputError, match="changed while"):
            write(rows)


def test_a_file_that_is_rewritten_between_the_steps_is_refused(run, monkeypatch):
    save(["a", "b"])
    write = writers.write
    monkeypatch.setattr(writers, "write", lambda *a, **k: save(["a", "bb"]) or write(*a, **k))
    assert "changed while" in run("apply rule.json in.csv -o out.csv", status=2).stderr
    assert not Path("out.csv").exists()
