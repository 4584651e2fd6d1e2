"""Bad rows, a source that changes, a lost worker, an interrupt, and rows that will not fit."""

import os
import re
import signal
import subprocess
import sys
import time
from functools import partial

import duckdb
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest

import abstain
from abstain import Costs, InputError, Window
from abstain._goals.prices import prices_of
from abstain._io import room
from abstain._io.files import table as files
from abstain._rows.given import Given, binary
from abstain._rows.in_place import queries, store
from abstain._rows.opening import open_rows
from tests.rows.in_place.test_same_rule import COSTS, on_duckdb, table

Y, S = [0, 1, 0, 1, 1, 0, 1, 0], [0.1, 0.9, 0.2, 0.7, 0.4, 0.5, 0.8, 0.3]
BY_ROW = Costs(error="2*u - 1", abstain=0.3)


def changed(values, **at):
    return [at.get(f"_{row}", value) for row, value in enumerate(values)]


BAD = {
    "no score": ({"s": changed(S, _5=None, _6=np.nan)}, COSTS, {}),
    "no label": ({"y": changed(Y, _2=None, _7=None)}, COSTS, {}),
    "a NaN label": ({"y": changed(Y, _6=np.nan)}, COSTS, {}),
    "a third label": ({"y": changed(Y, _6=2)}, COSTS, {}),
    "no positive": ({"y": ["ab"[y] for y in Y]}, COSTS, {}),
    "text": ({"s": [*map(str, S)]}, COSTS, {}),
    "a bad weight": ({"u": changed(S, _3=-1.0, _4=None)}, COSTS, {"sample_weight": "u"}),
    "no weight": ({"u": [0] * 8}, COSTS, {"sample_weight": "u"}),
    "a bad cost": ({"u": changed([1.0] * 8, _4=None, _5=0.0)}, BY_ROW, {}),
    "no column": ({}, BY_ROW, {}),
    "one class": ({"y": [1] * 8}, COSTS, {"prevalence": 0.1}),
    "no rows": ({"y": pyarrow.array([], "int8"), "s": pyarrow.array([], "float64")}, COSTS, {}),
}


def message(goal, data, **options):
    with pytest.raises(InputError) as caught:
        abstain.fit("y", "s", goal, data=data, **options)
    return str(caught.value)


def test_bad_rows_give_the_errors_of_memory(lazy, engine, monkeypatch):
    for name, (change, goal, options) in BAD.items():
        if engine == "spark" and name not in ("no score", "a third label", "a bad cost", "no rows"):
            continue  # the others differ only in what the driver does
        columns = {"y": Y, "s": S} | change
        source = lazy(columns)
        if engine == "parquet" and name == "text":  # a file's digits are read as numbers
            source = lazy(columns | {"s": changed(columns["s"], _5="high")})
        found = message(goal, source, **options)
        with monkeypatch.context() as patch:
            patch.setattr(files, "PARQUET_FROM", 10**9)
            expected = message(goal, source if engine == "parquet" else columns, **options)
        assert found == expected, name


def test_a_label_that_the_rule_does_not_know(lazy):
    with pytest.raises(InputError, match=r"has the label 7 at row (5 \(|2 of .*2\.parquet)"):
        abstain.evaluate(Window(0, 1), "y", "s", data=lazy({"y": changed(Y, _5=7), "s": S}))


@on_duckdb
def test_a_late_nan_that_the_statistics_of_the_files_leave_out(lazy, monkeypatch):
    monkeypatch.setattr(store, "PROBE", 500)
    columns = table(4000)
    columns["s"][3000] = np.nan
    source = lazy(columns)
    assert re.search("no score at row 1001 of .*2.parquet", message(COSTS, source))
    assert abstain.evaluate(Window(0, 1), "y", "s", data=source).missing == 1
    with open_rows(
        Given({"y": "y"}, {"s": "s"}, binary(None), data=source, missing_scores=True)
    ) as rows:
        assert rows.fine_tally(partial(prices_of, None)).weight.sum() == len(rows) - 1


def test_a_text_file_names_the_line(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "TEXT_FROM", 0)
    (tmp_path / "a.csv").write_text("y,s\n0,0.1\n\n1,0.7\n1,NA\n0,0.2\n")
    assert re.search("no score at line 5 of .*a.csv", message(COSTS, tmp_path / "a.csv"))


@on_duckdb
def test_a_column_of_ids_given_as_labels_is_not_brought(lazy, monkeypatch, traffic):
    monkeypatch.setattr(queries, "MOST_GROUPS", 100)
    monkeypatch.setattr(store, "PROBE", 100)
    source = lazy({"y": np.arange(5000), "s": np.arange(5000.0)})
    assert "has over 100 different values" in message(COSTS, source)
    assert traffic.most_rows == 100
    source = lazy({"y": np.arange(5000) % 30, "s": np.arange(5000.0)})
    assert "must have two labels, but has 30" in message(COSTS, source)


@pytest.fixture
def between_passes(monkeypatch):
    """Have something happen after the first pass."""

    def arrange(event):
        first_pass = store.Bins.first_pass

        def then_event(*given, **named):
            groups = first_pass(*given, **named)
            event()
            return groups

        monkeypatch.setattr(store.Bins, "first_pass", then_event)

    return arrange


@pytest.mark.parametrize("engine", ["parquet", "polars"])
def test_a_file_that_is_rewritten(lazy, between_passes, tmp_path):
    columns = table(100_000)
    source, path = lazy({"y": columns["y"], "s": columns["s"]}), tmp_path / "table0" / "2.parquet"
    part = {name: columns[name][50_000:].copy() for name in "ys"}
    part["y"][part["s"].argmin()] ^= True  # far from any bin that is opened
    between_passes(lambda: pyarrow.parquet.write_table(pyarrow.table(part), path))
    assert "changed between two passes" in message(COSTS, source)


@pytest.mark.parametrize(
    "change",
    [
        "INSERT INTO t VALUES (true, 99)",
        "UPDATE t SET s = -2 WHERE s < -3",
        "UPDATE t SET y = NULL WHERE s > 4",
        "UPDATE t SET y = NOT y WHERE s BETWEEN 0 AND 1",
        "DELETE FROM t",
    ],
)
def test_a_table_that_changes(between_passes, change):
    connection = duckdb.connect()
    connection.from_arrow(pyarrow.table(table(50_000)).select(["y", "s"])).create("t")
    between_passes(lambda: connection.execute(change))
    assert "changed between two passes" in message(COSTS, connection.table("t"))


def test_a_random_query():
    query = "SELECT random() AS s, random() < 0.3 AS y FROM range(100000)"
    assert "changed between two passes" in message(COSTS, duckdb.connect().sql(query))


@pytest.mark.xdist_group("dask")
def test_a_dask_worker_is_killed_during_a_pass(cluster, tmp_path):
    import dask.dataframe
    import pandas

    columns, marker = table(40_000), str(tmp_path / "killed")
    workers = set(cluster.run(os.getpid).values())

    def die_once(part, partition_info=None):
        if partition_info["number"] == 5 and os.getpid() in workers and not os.path.exists(marker):
            with open(marker, "w") as file:
                file.write(str(os.getpid()))
            os.kill(os.getpid(), signal.SIGKILL)
        return part

    frame = dask.dataframe.from_pandas(pandas.DataFrame(columns), npartitions=8)
    goal, options = Costs(error="u", abstain=0.3), {"sample_weight": "w"}
    doomed = frame.map_partitions(die_once, meta=frame._meta)
    rule = abstain.fit("y", "s", goal, data=doomed, **options)
    assert int((tmp_path / "killed").read_text()) in workers
    assert rule == abstain.fit("y", "s", goal, data=columns, **options)
    assert str(abstain.evaluate(rule, data=frame)) == str(abstain.evaluate(rule, data=columns))
    cluster.wait_for_workers(2, timeout=120)  # so that the cluster closes cleanly


ENDLESS = """
import duckdb, abstain
from abstain._io.engines.view import View
groups = View.groups
View.groups = lambda *given: (print(flush=True), groups(*given))[1]
rows = duckdb.sql("SELECT range % 2 AS y, sin(range) AS s FROM range(1000000000000)")
try:
    abstain.fit("y", "s", abstain.Budget(0.1), data=rows).save("rule.json")
except KeyboardInterrupt:
    raise SystemExit(130)
"""


def test_ctrl_c_stops_a_pass(tmp_path):
    script = "import signal; signal.signal(2, signal.default_int_handler)" + ENDLESS
    with subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path, stdout=-1) as process:
        try:
            process.stdout.readline()
            time.sleep(0.5)
            process.send_signal(signal.SIGINT)
            assert process.wait(timeout=20) == 130
        finally:
            process.kill()
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("engine", ["parquet", "duckdb"])
def test_rows_are_not_loaded_without_a_word(lazy, monkeypatch, traffic):
    source = lazy(table(1000))
    monkeypatch.setattr(room, "QUIET_UP_TO", 1000)
    monkeypatch.setattr(room, "memory_size", lambda: 2000)
    assert "needs all 1,000 rows" in message(COSTS, source, method="bagged")
    assert traffic.bytes == 0
    assert abstain.fit("y", "s", COSTS, data=source, method="exact").method == "exact"
    monkeypatch.setattr(room, "memory_size", lambda: 1e9)
    with pytest.warns(UserWarning, match="needs all 1,000 rows"):
        abstain.fit_gate("y", "s", Costs(error=1, abstain=0.3), data=source, method="bagged")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces this limit.")
def test_a_cascade_refuses_what_ulimit_would_not_allow():
    script = """
import resource, duckdb
from abstain import Costs, Stage, fit_cascade
rows = duckdb.connect(config={"threads": 1}).sql(
    "SELECT range % 2 AS y, range % 3 = 0 AS z, range AS s, -range AS t FROM range(60_000_000)"
)
resource.setrlimit(resource.RLIMIT_AS, (8 * 10**9, 8 * 10**9))
fit_cascade([Stage("y", "s", 0.1), Stage("z", "t", 0.5)], Costs(error=5, abstain=2), data=rows)
"""
    done = subprocess.run(
        [sys.executable, "-c", script], capture_output=True, text=True, check=False
    )
    assert "InputError: This needs all 60,000,000 rows" in done.stderr
