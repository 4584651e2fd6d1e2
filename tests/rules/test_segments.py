"""`Segments` decides alike in memory, in SQL, on lazy frames and from the command line."""

import datetime
import json
import pickle

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import Gate, InputError, Segments, Target, Window
from abstain._io.files.table import FileTable
from benchmarks.segments import COSTS, Population
from tests.backends import engines

pytestmark = pytest.mark.filterwarnings("ignore:Rows of a new or missing segment")

INF = np.inf
SCORES = [-INF, -1.0, 2.0, 3.0, 4.0, 7.0, INF, np.nan]
NAMES = ["it's", "Ünï\\", "all", "none"]
BOUNDS = [(2, 4), (3, 3), (INF, INF), (-INF, INF)]


def made(keys, gates=False, lower=False):
    if gates:
        rules = [Gate(bound, lower_is_positive=lower) for bound in (2, 3, INF, -INF, 7)]
    else:
        windows = (Window(*ends, lower_is_positive=lower) for ends in (*BOUNDS, (-1, 7)))
        rules = [window._with(single=3.0) for window in windows]
    return Segments(dict(zip(keys, rules, strict=False)), rules[-1], column="g")._with(["s"])


def crossed(categories):
    return {"s": SCORES * len(categories), "g": [g for g in categories for _ in SCORES]}


def by_hand(rule, rows):
    pairs = zip(rows["s"], rows["g"], strict=True)
    return [rule.rules.get(g, rule.default).decide(s).to_list()[0] for s, g in pairs]


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("gates", [False, True])
@pytest.mark.parametrize(
    ("keys", "others"), [(NAMES, ["ALL", None]), ([0, -1, 7, 10**12], [8, None]), ([True], [False])]
)
def test_every_back_end_agrees(keys, others, gates, lower):
    rule, rows = made(keys, gates, lower), crossed([*keys, *others])
    expected, decisions, frame = by_hand(rule, rows), rule.decide(data=rows), pl.DataFrame(rows)
    assert (decisions.to_list(), decisions.unseen) == (expected, len(others) * len(SCORES))
    assert rule.assign(frame.lazy()).collect()["decision"].to_list() == expected
    assert rule.assign(frame.to_pandas())["decision"].replace({pd.NA: None}).tolist() == expected
    relation = duckdb.from_arrow(frame.to_arrow())
    assert [row[-1] for row in rule.assign(relation).fetchall()] == expected
    connection = engines.sqlite3.connect(":memory:")
    connection.execute("CREATE TABLE t (s, g)")
    connection.executemany("INSERT INTO t VALUES (?, ?)", frame.rows())
    wanted = {"decision": expected, "guess": decisions.guess.to_list()}
    for value, right in (wanted | {"priority": pytest.approx(decisions.priority)}).items():
        sql = {name: rule.to_sql(dialect=name, value=value) for name in ("duckdb", "sqlite")}
        assert [x for (x,) in relation.project(sql["duckdb"]).fetchall()] == right
        assert [x for (x,) in connection.execute(f"SELECT {sql['sqlite']} FROM t")] == right


@pytest.mark.parametrize("kind", ["string", "category", "Int64", "float64"])
def test_dask_and_a_thousand_segments(kind):
    import dask.dataframe as dd

    rule = Segments({k: Window(k, k + 1) for k in range(1000)}, Window(0, 0), column="g")
    frame = pd.DataFrame({"s": [4, 5.5, 1000, 1, 1], "g": pd.array([5, 5, 999, 1234, None])})
    frame["g"] = frame["g"].astype(kind)
    for found in (rule.assign(dd.from_pandas(frame, 2), "s").compute(), rule.assign(frame, "s")):
        assert found["decision"].fillna(-1).tolist() == [0, -1, 1, 1, 1]
    lazy = rule.assign(pl.from_pandas(frame.astype({"g": "string"})).lazy(), "s")
    assert lazy.collect()["decision"].to_list() == [0, None, 1, 1, 1]


def test_saving_and_pickling(tmp_path):
    day = datetime.date(2026, 3, 31)
    rule = made([day, "b", 7])
    rule.save(tmp_path / "rule.json")
    content, loaded = rule.to_dict(), abstain.load(tmp_path / "rule.json")
    assert (content["format"], loaded, pickle.loads(pickle.dumps(rule))) == (2, rule, rule)
    assert loaded.decide([4, 4], by=[day, datetime.date(2026, 4, 1)]).to_list() == [1, None]
    assert rule != made([day, "b", 8])
    content["segments"][1]["rule"]["lower"] = 9
    (tmp_path / "rule.json").write_text(json.dumps(content))
    with pytest.raises(InputError, match=r"in segments\[1\].rule, lower"):
        abstain.load(tmp_path / "rule.json")


def test_editing_one_segment_voids_the_certificate(tmp_path):
    data, goal = Population(2, 1, 0).draw(2_000), Target(error=0.1, confidence=0.9)
    content = abstain.fit("y", "score", goal, data=data, by="segment").to_dict()
    content["segments"][0]["rule"]["lower"] -= 1
    (tmp_path / "rule.json").write_text(json.dumps(content))
    with pytest.warns(UserWarning, match="edited"):
        assert abstain.load(tmp_path / "rule.json").certificate is None


def test_ways_of_giving_the_segment():
    rule = made(NAMES)
    assert (
        rule.decide(4, by="it's").to_list() == rule.decide({"s": 4, "g": "it's"}).to_list() == [1]
    )
    assert rule.decide(data={"s": [4], "h": ["it's"]}, by="h").to_list() == [1]
    assert '"h"' in rule.to_sql(dialect="duckdb", by="h")
    with pytest.warns(UserWarning, match="new or missing segment, which get the default rule: 2"):
        rule.decide([1, 1, 1], by=["all", "new", None])
    for call, message in (
        (lambda: rule.decide([1]), "needs each row's segment.*column 'g'"),
        (lambda: rule.decide(data={"s": [1]}), "Unknown column 'g'"),
        (lambda: Window(1, 2).decide([1], by=["a"]), "fitted with segments"),
        (lambda: Segments({"a": Gate(1)}, Window(1, 2)), "default's kind"),
        (lambda: Segments({1: Gate(1), "1": Gate(2)}, Gate(1)), "written alike"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_results_can_be_split_by_another_column():
    rule, rows = made(NAMES), {"s": [4, 4], "g": ["it's", "all"], "y": [1, 0], "day": [1, 1]}
    assert list(abstain.evaluate(rule, "y", data=rows).by) == ["all", "it's"]
    daily = abstain.evaluate(rule, "y", data=rows, by="day")
    assert (list(daily.by), daily.error, daily.abstention, daily.unseen) == ([1], 0, 0, 0)


@pytest.fixture
def table(tmp_path):
    data = pd.DataFrame(Population(3, 1.5, 1).draw(4_000))
    data["segment"] = data["segment"].map({0: "DE", 1: "FR", 2: "IT"})
    data["day"] = np.arange(4_000) // 200
    data.to_csv(tmp_path / "rows.csv", index=False)
    return data


def test_the_monitor_finds_the_segment_that_moved_wherever_the_log_is(table, tmp_path):
    rule = abstain.fit("y", "score", Target(error=0.05), data=table, by="segment")
    table.loc[table["segment"] == "IT", "score"] += 3
    table.to_parquet(tmp_path / "log.parquet")
    expected = abstain.monitor(rule, data=table, time="day")
    assert [key for key, own in expected.by.items() if "shares" in own.alarms] == ["IT"]
    for log in (pl.from_pandas(table).lazy(), duckdb.read_parquet(str(tmp_path / "log.parquet"))):
        assert abstain.monitor(rule, data=log, time="day").to_dict() == expected.to_dict()


def test_a_log_of_text_is_matched_as_apply_matches_it(table, tmp_path, monkeypatch):
    rule = abstain.fit("y", "score", Target(error=0.05), data=table, by="segment")
    table["segment"] = table["segment"].replace("IT", "ES")
    expected = abstain.monitor(rule, data=table, time="day").to_dict()
    assert f"default rule: {(table['segment'] == 'ES').sum():,}." in str(expected["remarks"])
    table["segment"] = table["segment"].str.lower() + " "
    table.to_csv(tmp_path / "log.csv", index=False)
    monkeypatch.setattr(FileTable, "is_worth_querying", lambda *_: True)
    found = abstain.monitor(rule, data=tmp_path / "log.csv", time="day").to_dict()
    assert [*found.pop("by").values()] == [*expected.pop("by").values()]
    assert found == expected


def test_a_comparison_as_the_segment(table):
    rule = abstain.fit("y", "score", COSTS, data=table, by="day > 9")
    own, split = (abstain.evaluate(rule, data=table, by=by) for by in (None, "segment"))
    assert (list(own.by), split.cost, split.unseen) == ([False, True], own.cost, 0)
    with pytest.raises(InputError, match="Compute it as a column"):
        rule.to_sql(dialect="duckdb")


@pytest.mark.xdist_group("spark")
def test_spark(spark):
    rule, rows = made(NAMES), crossed([*NAMES, "ALL", None])
    frame = spark.createDataFrame([*zip(rows["s"], rows["g"], strict=True)], "s double, g string")
    assert [row.decision for row in rule.assign(frame).collect()] == by_hand(rule, rows)


def test_the_commands(table, run):
    goal = "--fn-cost 5 --fp-cost 1 --abstain-cost 0.3"
    fitted = run(f"fit rows.csv --label y --score score {goal} --by segment --cv day -o rule.json")
    assert "pooled rule" in fitted.output
    assert "each fitted on earlier rows" in fitted.output
    rule = abstain.load("rule.json")
    assert list(rule.rules) == ["DE", "FR", "IT"]
    assert rule.decide(data=table).to_list() == (
        abstain.fit("y", "score", COSTS, data=table, by="segment").decide(data=table).to_list()
    )
    new = table.rename(columns={"segment": "land"})
    new["land"] = new["land"].str.lower().replace("it", "es")
    new.to_csv("new.csv", index=False)
    applied = run("apply rule.json new.csv --by land --capacity 9 --per day -o out.csv --json")
    summary = json.loads(applied.stdout)
    assert (summary["unseen"], summary["abstained"]) == ((new["land"] == "es").sum(), 180)
    assert list(json.loads(run("evaluate rule.json rows.csv --json").stdout)["by"]) == [*rule.rules]
    assert '"land"' in run("export rule.json --sql postgresql --by land").stdout
    status = json.loads(run("monitor rule.json rows.csv --time day --json").stdout)
    assert list(status["by"]) == [*rule.rules]
