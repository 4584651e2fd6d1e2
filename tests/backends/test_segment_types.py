"""A row finds the same segment in every engine, whatever the type of its column."""

import datetime
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Costs, ExpectedCost, Gate, Segments, Window
from abstain._backends.texts import one_spelling
from tests.backends import engines
from tests.backends.test_sql import POSTGRESQL
from tests.backends.test_sql_expressions import ask

__all__ = ["ask"]

pytestmark = pytest.mark.filterwarnings("ignore:Rows of a new or missing segment")

TIMES = ["2026-01-02 00:00:00", "2026-01-02 03:04:05.12", "2026-07-02 03:04:05.000001"]
# For each sort of column: its cells, and its type in DuckDB, SQLite, PostgreSQL, MySQL and Spark.
COLUMNS = {
    "decimal": (["1.50", "2.00", "-0.07", "100.00"], ["DECIMAL(5,2)"] * 5),
    "wide": (["0.07", "2", "1234.567"], ["DECIMAL(38,18)"] * 5),
    "float": (["0.1", "2", "1e-5", "1234.5677", "16777216"], ["FLOAT", *["FLOAT4"] * 3, "FLOAT"]),
    "double": (["0.30000000000000004", "0.3", "1e7", "1e20"], [*["FLOAT8"] * 4, "DOUBLE"]),
    "integer": (["0", "-7", "9007199254740993", "9007199254740992"], ["BIGINT"] * 5),
    "boolean": (["1", "0"], ["BOOLEAN"] * 5),
    "date": (["2026-01-02", "1969-12-31", "9999-12-31"], ["DATE"] * 5),
    "time": (TIMES, [*["TIMESTAMP"] * 3, "DATETIME(6)", "TIMESTAMP_NTZ"]),
    "zoned": ([f"{t}+02" for t in TIMES], ["TIMESTAMPTZ", "TEXT", "TIMESTAMPTZ", "TEXT", "STRING"]),
    "padded": (["DE", "de", "FR  ", "7"], ["CHAR(5)"] * 5),
    "collated": (
        ["DE", "de", "dé", "yes", "no"],
        ["TEXT COLLATE NOCASE"] * 2 + ["TEXT", "TEXT", "STRING COLLATE UNICODE_CI_AI"],
    ),
    "text": (["1.1", "1.10", "007", "7", "+7", "7.", "2026-01-02T03:04:05Z"], ["VARCHAR(30)"] * 5),
}
ORDER = ["duckdb", "sqlite", "postgresql", "mysql", "spark"]
FRACTIONS = [1.5, "1.5", "0.1", 0.1, Decimal("0.070"), "1.100"]
ELSEWHERE = [
    *[2, 7, 7.0, "7.00", True, 0, "no", "DE   ", " de"],
    *[datetime.date(2026, 1, 2), np.datetime64(TIMES[1], "ns"), "2026-01-02 04:04:05+01:00"],
    pd.Timestamp("2026-01-02 01:04:05.12Z"),
]


def numbered(keys):
    """At a score of 0, the priority tells which rule a row got."""
    keys = {str(key): key for key in keys}.values()
    gates = {key: Gate(at + 1.0) for at, key in enumerate(keys)}
    return Segments(gates, Gate(99.0), column="g")._with(["s"])


def table_of(sort, dialect, run):
    """What to select from, for a column of this sort and a score of 0."""
    cells, types = COLUMNS[sort]
    cells, kind = [*(f"'{cell}'" for cell in cells), "NULL"], types[ORDER.index(dialect)]
    if dialect == "spark":
        kind, _, collation = kind.partition(" COLLATE ")
        column = f"CAST(g AS {kind})" + f" COLLATE {collation}" * bool(collation)
        return f"(SELECT 0D AS s, {column} AS g FROM VALUES {', '.join(cells)} AS t(g))"
    run(f"CREATE TEMPORARY TABLE {sort}s (s FLOAT8, g {kind})")
    run(f"INSERT INTO {sort}s VALUES {', '.join(f'(0, {cell})' for cell in cells)}")
    return f"{sort}s"


@pytest.mark.parametrize("sort", COLUMNS)
def test_sql_finds_the_segment_that_python_does(ask, sort):
    dialect, run = ask
    table = table_of(sort, dialect, run)
    # Their drivers print a float32, and Python would read that as another double.
    is_printed = sort == "float" and dialect in engines.SERVERS
    column = "g + CAST(0 AS FLOAT8)" if dialect == "postgresql" else "g + 0e0"
    if (dialect, sort) == ("duckdb", "zoned"):
        cells = [row[0] for row in run(f"SELECT timezone('UTC', g) FROM {table}")]
    elif (dialect, sort) == ("spark", "collated"):  # 4.0.0 collects no row of such a column
        cells = [row[0] for row in run(f"SELECT g COLLATE UTF8_BINARY FROM {table}")]
    else:
        cells = [row[0] for row in run(f"SELECT {column if is_printed else 'g'} FROM {table}")]
    if dialect == "postgresql":
        run("SET extra_float_digits = 0; SET DateStyle = 'German'")
    if dialect in ("postgresql", "duckdb"):
        run("SET TimeZone = 'Asia/Kolkata'")

    def priorities(keys):
        rule = numbered(keys)
        found = run(f"SELECT {rule.to_sql(dialect=dialect, value='priority')} FROM {table}")
        expected = rule.decide([0] * len(cells), by=cells).priority.tolist()
        assert [row[0] for row in found] == pytest.approx(expected)
        return expected

    assert len(set(priorities(cells[:-1]))) == len(cells)
    # A rule for fractions casts its column, which an engine may refuse for a date or a boolean.
    others = ELSEWHERE + FRACTIONS * (sort not in ("date", "time", "zoned", "boolean"))

    @settings(max_examples=2 if dialect == "spark" else 5)
    @given(st.lists(st.sampled_from([*cells[:-1], *others]), min_size=1, max_size=6))
    def check(keys):
        # Only a column of text can tell two spellings of one value apart.
        values = {one_spelling(str(key).strip()): key for key in keys}
        priorities(keys if sort == "text" else values.values())

    check()


def arrow(sort):
    times = [datetime.datetime.fromisoformat(time) for time in TIMES]
    cells = {
        "decimal": pa.array([*map(Decimal, ["1.50", "2.00", "0.07"])], pa.decimal128(5, 2)),
        "float": pa.array([0.1, 2, 1e-5], pa.float32()),
        "date": pa.array([datetime.date(2026, 1, day) for day in (1, 2, 3)]),
        "time": pa.array(times),
        "zoned": pa.array(times, pa.timestamp("ns", "Europe/Paris")),
        "text": pa.array(["DE   ", "de", "1.50"]),
    }[sort]
    rng = np.random.default_rng(0)
    segment, score = np.arange(300) % 3, rng.random(300)
    return pa.table({"age>65": cells.take(segment), "s": score, "y": score > (segment + 1) / 4})


def lazy_frames(table):
    import dask.dataframe as dd

    polars, relation = pl.from_arrow(table).lazy(), duckdb.from_arrow(table)
    yield polars, lambda frame: frame.collect()["decision"].to_list()
    yield relation, lambda frame: [row[0] for row in frame["decision"].fetchall()]
    frame = dd.from_pandas(table.to_pandas(), 2)
    yield frame, lambda frame: frame.compute()["decision"].tolist()


SORTS = ["decimal", "float", "date", "time", "zoned", "text"]
COSTS = Costs(false_negative=1, false_positive=1, abstain=0.4)


@pytest.mark.filterwarnings("ignore:.*(never abstains|separat|perfect)")
@pytest.mark.parametrize("sort", SORTS)
def test_a_rule_finds_its_segments_wherever_it_was_fitted(sort, tmp_path):
    table = arrow(sort)
    right = table["y"].to_pylist()
    pq.write_table(table, tmp_path / "rows.parquet")
    table.to_pandas().to_csv(tmp_path / "rows.csv", index=False)
    sources = [table.to_pandas(), duckdb.from_arrow(table), tmp_path / "rows.parquet"]
    sources += [tmp_path / "rows.csv"]
    for source in sources:
        fitted = abstain.fit("y", "s", COSTS, data=source, by="age>65", method="exact")
        fitted.save(tmp_path / "rule.json")
        rule = abstain.load(tmp_path / "rule.json")
        for other in sources:
            assert rule.decide(data=other).to_list() == right
        sql = rule.to_sql(dialect="duckdb", by="age>65")
        assert [row[0] for row in duckdb.from_arrow(table).project(sql).fetchall()] == right
    for frame, decisions in lazy_frames(table):
        assert decisions(rule.assign(frame)) == right
        assert [own.error for own in abstain.evaluate(rule, data=frame).by.values()] == [0, 0, 0]
        assert abstain.monitor(rule, data=frame).alarms == abstain.monitor(rule, data=table).alarms


@pytest.mark.filterwarnings("ignore:.*(never abstains|separat|perfect)")
@pytest.mark.xdist_group("spark")
def test_a_spark_frame_in_another_time_zone(spark):
    zone = spark.conf.get("spark.sql.session.timeZone")
    spark.conf.set("spark.sql.session.timeZone", "Asia/Kolkata")
    try:
        for table in map(arrow, SORTS):
            rule = abstain.fit("y", "s", COSTS, data=table, by="age>65", method="exact")
            frame = spark.createDataFrame(table)
            if table["age>65"].type == pa.timestamp("us"):  # which Spark has taken for local times
                frame = frame.withColumn("age>65", frame["age>65"].cast("timestamp_ntz"))
            rows = rule.assign(frame).select("y", "decision").collect()
            assert [row.decision for row in rows] == [row.y for row in rows]
    finally:
        spark.conf.set("spark.sql.session.timeZone", zone)


def test_yes_and_no_are_found_when_an_engine_reads_them_as_booleans(tmp_path):
    (tmp_path / "rows.csv").write_text("s,g\n1.5,yes\n1.5,no\n")
    relation = duckdb.read_csv(str(tmp_path / "rows.csv"))
    for keys in (["yes", "no"], [True, False]):
        rule = Segments(dict(zip(keys, [Window(0, 1), Window(2, 3)], strict=True)), Window(0, 9))
        assert rule.decide("s", data=tmp_path / "rows.csv", by="g").to_list() == [1, 0]
        assert [row[-1] for row in rule.assign(relation, "s", by="g").fetchall()] == [1, 0]


def test_names_that_look_like_numbers_stay_apart():
    rule = numbered(["1.1", "1.10", "007", "NO", 2**53 + 1])
    found = rule.decide([0] * 8, by=["1.1", "1.10", "007", "007.0", "7", "0", "no", str(2**53)])
    assert (found.unseen, len(set(found.priority[:4]))) == (4, 3)


def test_of_two_spellings_a_row_keeps_to_the_plainer(tmp_path):
    (tmp_path / "rows.csv").write_text("s,g\n0,7.0\n0,x\n")
    assert numbered(["7.00", 7]).decide(data=tmp_path / "rows.csv").priority.tolist() == [2, 99]


def test_timestamps_as_ids_draw_the_same_audit(tmp_path):
    ids = pd.Series(pd.date_range("2026-01-01", periods=200, freq="21600250ms"))
    frame = pd.DataFrame({"s": 9.0, "id": ids.dt.as_unit("us")})
    frame.to_parquet(tmp_path / "rows.parquet")
    frame.to_csv(tmp_path / "rows.csv", index=False)
    sources = [frame, frame.assign(id=ids.dt.as_unit("ns")), frame.astype({"id": object})]
    sources += [frame.assign(id=ids.dt.tz_localize("UTC").dt.tz_convert("Asia/Kolkata"))]
    sources += [tmp_path / "rows.parquet", tmp_path / "rows.csv"]
    draws = [Window(0, 1).decide("s", data=rows, row_id="id", audit=0.5) for rows in sources]
    [audit] = {tuple(draw.label_weight) for draw in draws}
    assert set(audit) == {0, 2}


def curves(count, rng):
    costs = Costs(false_negative="amount", false_positive=10, abstain=2)
    rules = []
    for surcharge in rng.choice([0, 0.5, np.inf], count + 1):
        size = rng.integers(1, 40)
        points = np.sort(rng.random((2, size)))
        rules.append(ExpectedCost(*points, costs, surcharge=surcharge))
    return Segments(dict(enumerate(rules[1:])), rules[0], column="g")._with(["score"])


@pytest.mark.filterwarnings("ignore:Rows with a missing")
@pytest.mark.parametrize("dialect", [POSTGRESQL])
def test_postgresql_has_no_more_to_compile_for_many_segments_than_for_two(dialect, absent):
    rng = np.random.default_rng(0)
    columns = {"score": [np.inf, -np.inf, None, *rng.random(297).tolist()]}
    columns |= {"amount": rng.lognormal(3, 2, 300).tolist(), "g": [*range(60)] * 5}
    with engines.connect(dialect, absent) as connection:
        select, run, work = engines.postgresql(connection), engines.runner(connection), []
        for rule in (curves(2, rng), curves(50, rng)):
            forms = [{}, {"value": "guess"}, {"value": "priority"}]
            sql = [rule.to_sql(dialect=dialect, **form) for form in forms]
            expected = rule.decide(data=columns)
            decision, guess, priority = select(sql, columns)
            assert (decision, guess) == (expected.to_list(), expected.guess.to_list())
            assert priority == pytest.approx(expected.priority.tolist())
            [(plan,)] = run(f"EXPLAIN (FORMAT JSON) SELECT {sql[0]} FROM cases")
            work.append(plan[0]["Plan"]["Total Cost"])
        assert work[1] < 1.1 * work[0]
        sql = curves(2, rng).to_sql(dialect=dialect, compact=False)
        run(f"ALTER TABLE cases ADD decision INT GENERATED ALWAYS AS ({sql}) STORED")
