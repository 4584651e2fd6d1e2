"""Long text in Parquet comes through whole, with pyarrow or without it."""

import csv
import json
import sys
from pathlib import Path

import duckdb
import pytest

import abstain
from tests.io.helpers import assert_states

ROWS = """SELECT range id, CASE range % 5 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE
    ['=', 'é"', chr(10)][1 + range % 3] || range || repeat(md5(range::VARCHAR), 600) END "a.b",
    range / 40 p, 1.50 amount, DATE '2025-01-01' AS day, TIMESTAMP '2025-01-01 10:00:00.5' seen,
    TIMESTAMPTZ '2025-01-01 10:00:00+02' zoned, range // 25 part{} FROM range(40)"""
ODD = """, {'b': 1} a, INTERVAL 3 MONTH wait, '[1]'::JSON doc,
    repeat(md5(range::VARCHAR), 600)::BLOB AS raw, [repeat(md5(range::VARCHAR), 600)] turns"""


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")


def written(path):
    """Each row's id and long text. A CSV file cannot tell null from empty."""
    if path.endswith("parquet"):
        return duckdb.sql(f"""SELECT id, "a.b" FROM '{path}'""").fetchall()
    with open(path, encoding="utf-8", newline="") as file:
        rows = csv.DictReader(file) if path.endswith("csv") else map(json.loads, file)
        return [(int(row["id"]), row["a.b"]) for row in rows]


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize("others", ["", ODD], ids=["plain", "odd"])
@pytest.mark.parametrize(
    ("how", "has_arrow"), [("", True), ("", False), (", PARTITION_BY part", True)]
)
def test_every_long_text_stays_on_its_row(run, monkeypatch, output, others, how, has_arrow):
    duckdb.sql(f"COPY ({ROWS.format(others)}) TO 'in.parquet' (FORMAT parquet{how})")
    expected = duckdb.sql(f"""SELECT id, "a.b" FROM ({ROWS.format("")})""").fetchall()
    if output == "out.csv":
        expected = [(row, text or "") for row, text in expected]
    with monkeypatch.context() as patch:
        if not has_arrow:
            patch.setitem(sys.modules, "pyarrow", None)
        run(f"apply rule.json in.parquet -o {output} --raw")
    assert written(output) == expected


def test_long_text_that_is_not_utf8_is_refused(run):
    duckdb.sql(f"COPY ({ROWS.format('')}) TO 'in.parquet' (COMPRESSION uncompressed)")
    path = Path("in.parquet")
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xff\xff"))
    told = run("apply rule.json in.parquet -o out.csv", status=2).stderr
    assert_states(told, "in.parquet")
    assert not Path("out.csv").exists()
