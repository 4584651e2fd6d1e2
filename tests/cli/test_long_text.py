"""Long text in Parquet comes through Arrow in small pieces, and the output is the same."""

from pathlib import Path

import duckdb
import pytest

import abstain
from abstain._io.files import long_text, open_table, parquet

ROWS = """SELECT range id, CASE range % 5 WHEN 0 THEN NULL WHEN 1 THEN '' ELSE
    ['=', 'é"', chr(10)][1 + range % 3] || range || repeat(md5(range::VARCHAR), 600) END "a.b",
    range / 40 p, 1.50 amount, DATE '2025-01-01' AS day, TIMESTAMP '2025-01-01 10:00:00.5' seen,
    TIMESTAMPTZ '2025-01-01 10:00:00+02' zoned, range // 25 part{} FROM range(40)"""
ODD = """, {'b': 1} a, INTERVAL 3 MONTH wait, '[1]'::JSON doc,
    repeat(md5(range::VARCHAR), 600)::BLOB AS raw, [repeat(md5(range::VARCHAR), 600)] turns"""


@pytest.fixture(autouse=True)
def rule(run):
    abstain.Window(0.3, 0.7)._with(["p"]).save("rule.json")


@pytest.fixture
def pieces(monkeypatch):
    """The sizes of the pieces that Arrow has decoded."""
    sizes, read = [], long_text.pq.ParquetFile.iter_batches

    def counted(*args, **options):
        for batch in read(*args, **options):
            sizes.append(len(batch))
            yield batch

    monkeypatch.setattr(long_text, "_MOST_BYTES", 100_000)
    monkeypatch.setattr(long_text.pq.ParquetFile, "iter_batches", counted)
    return sizes


def content(path):
    if not path.endswith("parquet"):
        return Path(path).read_bytes()
    table = duckdb.sql(f"FROM '{path}'")
    return table.columns, table.types, table.select("COLUMNS(*)::VARCHAR").fetchall()


@pytest.mark.parametrize("output", ["out.csv", "out.jsonl", "out.parquet"])
@pytest.mark.parametrize("others", ["", ", '[1]'::JSON doc", ODD], ids=["plain", "json", "odd"])
@pytest.mark.parametrize("how", ["", ", PARTITION_BY part"])
def test_the_output_is_the_same_without_arrow(run, monkeypatch, pieces, output, others, how):
    duckdb.sql(f"COPY ({ROWS.format(others)}) TO 'in.parquet' (FORMAT parquet{how})")
    line = f"apply rule.json in.parquet -o {output} --json"
    by_arrow = run(line).stdout, content(output)
    if not (others and output == "out.parquet"):  # Arrow would not keep those types
        assert sum(pieces) >= 40
        assert max(pieces) < 10
    pieces.clear()
    monkeypatch.setattr(parquet, "find_spec", lambda name: None)
    assert (run(line).stdout, content(output)) == by_arrow
    assert not pieces


def test_only_long_text_that_every_file_has_is_read_by_arrow():
    Path("parts").mkdir()
    duckdb.sql(f"COPY ({ROWS.format(ODD)}) TO 'parts/a.parquet'")
    with open_table("parts") as table:
        assert table.parquet.long_columns == ["a.b"]
    duckdb.sql("COPY (SELECT 0.5::DOUBLE p) TO 'parts/b.parquet'")
    with open_table("parts") as table:
        assert table.parquet.long_columns == []


def test_long_text_that_is_not_utf8_is_refused(run):
    duckdb.sql(f"COPY ({ROWS.format('')}) TO 'in.parquet' (COMPRESSION uncompressed)")
    path = Path("in.parquet")
    path.write_bytes(path.read_bytes().replace("é".encode(), b"\xff\xff"))
    told = run("apply rule.json in.parquet -o out.csv", status=2).stderr
    assert "Cannot read in.parquet as Parquet" in told
    assert not Path("out.csv").exists()
