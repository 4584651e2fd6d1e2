"""`by=` with several columns: each combination is a segment, wherever the rule runs."""

import sqlite3

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import Costs, InputError

COSTS = Costs(error=4, abstain=1)
BY = ["cam", "kind of object"]


@pytest.fixture(scope="module")
def rows():
    rng = np.random.default_rng(0)
    cam, kind, s = rng.integers(1, 3, 800), rng.choice(["car", "a/b"], 800), rng.normal(0, 2, 800)
    y = s + rng.logistic(size=800) > 2 * ((cam == 1) == (kind == "car"))
    return pd.DataFrame({"cam": cam, BY[1]: kind, "s": s, "y": y.astype(int)})


@pytest.fixture(scope="module")
def rule(rows):
    return abstain.fit("y", "s", COSTS, data=rows, by=BY)


def test_a_list_of_columns_is_as_their_combination(rows, rule):
    both = rows.cam.astype(str) + rows[BY[1]]
    by_hand = abstain.fit("y", "s", COSTS, data=rows, by=both)
    assert set(rule.rules) == {"1/car", "2/car", '1/"a/b"', '2/"a/b"'}
    assert rule.decide(data=rows).to_list() == by_hand.decide(data=rows, by=both).to_list()
    assert set(abstain.evaluate(rule, data=rows, by=BY).by) == set(rule.rules)
    assert set(abstain.monitor(rule, data=rows, by=BY).by) == set(rule.rules)


def test_engines_decide_alike_and_an_unknown_part_gets_the_default(rows, rule):
    new = rows.astype({"cam": float})
    new.loc[:19, "cam"], new.loc[20:39, "cam"], new.loc[40:59, BY[1]] = np.nan, 3, None
    with pytest.warns(UserWarning, match="default rule: 60"):
        expected = rule.decide(data=new).to_list()
    assert expected[:60] == rule.default.decide(data=new[:60]).to_list()
    assert expected[60:] == rule.decide(data=rows[60:]).to_list()
    found = duckdb.sql(f"SELECT {rule.to_sql(dialect='duckdb')} FROM new").fetchall()
    assert [each for (each,) in found] == expected
    connection = sqlite3.connect(":memory:")
    new.rename(columns={"cam": "camera"}).to_sql("t", connection)
    sql = rule.to_sql(dialect="sqlite", by=["camera", BY[1]])
    assert [each for (each,) in connection.execute(f"SELECT {sql} FROM t")] == expected
    connection.close()
    assert rule.assign(pl.from_pandas(new).lazy()).collect()["decision"].to_list() == expected
    assert [row[-1] for row in rule.assign(duckdb.from_df(new)).fetchall()] == expected


def test_the_flag_given_twice_uses_both(rows, rule, run):
    rows.to_csv("rows.csv", index=False)
    flags = "--label y --score s --error-cost 4 --abstain-cost 1 --cv 0"
    run(f"fit rows.csv {flags} --by cam --by 'kind of object' -o rule.json")
    assert abstain.load("rule.json") == rule
    run("apply rule.json rows.csv -o decided.csv")
    decided = pd.read_csv("decided.csv").decision.replace("abstain", "None")
    assert decided.tolist() == [*map(str, rule.decide(data=rows).to_list())]


def test_a_misspelt_column_is_named(rows):
    with pytest.raises(InputError, match="Unknown column 'kinds'"):
        abstain.fit("y", "s", COSTS, data=rows, by=["cam", "kinds"])
