"""Expressions, boolean costs and rules that always abstain, on each real engine."""

import json

import duckdb
import numpy as np
import pytest

import abstain
from abstain import Costs, Window
from tests.backends import engines
from tests.backends.test_sql import DIALECTS, SPARK, engine, storable

__all__ = ["engine"]

CELLS = {
    "duckdb": [
        ("(c[1])", "[0.9, 0.1]", 0.1),
        ("(c[1])", "[0.9, 0.1]::FLOAT[2]", float(np.float32(0.1))),
        ("(c[1])", "'[0.9, 0.1]'", 0.1),
        ("(c[1])", "'[0.9, 0.1]'::JSON", 0.1),
        ("(c[2])", "[0.9, 0.1]", None),
        ("(c[0][1])", "[[0.9, 0.1]]", 0.1),
        ("(c.p)", "{'p': 0.1}", 0.1),
        ("(c.p)", "MAP {'p': 0.1}", 0.1),
        ("(c.p)", "'{\"p\": null}'::JSON", None),
        ("(c.`it's`[0].p)", "{'it''s': [{'p': 0.1::FLOAT}, {'p': 9}]}", float(np.float32(0.1))),
        ("(c.a[0].p)", '\'{"a": [{"p": 0.1}, {"p": 9}]}\'::JSON', 0.1),
        ("(c[0].p)", "[{'p': 'nan'::DOUBLE}]", None),
        ("(min(c))", "[0.75, 0.25]", 0.25),
        ("(mean(c[0]))", "'[[0.75, 0.25]]'", 0.5),
        ("(max(c.p))", "{'p': [0.75, 0.25]}", 0.75),
        ("(min(c))", "[0.75, NULL]", None),
        ("(min(c))", "[0.75, 'nan'::DOUBLE]", None),
        ("(mean(c))", "[]::DOUBLE[]", None),
        ("(lower(c) == 'é')", "'É'", 1),
    ],
    "sqlite": [
        ("(c[1])", "'[0.75, 0.25]'", 0.25),
        ("(c[2])", "'[0.75, 0.25]'", None),
        ("(c[0])", "''", None),
        ("(min(c))", "'[0.75, 0.25]'", 0.25),
        ("(mean(c.p))", "'{\"p\": [0.75, 0.25]}'", 0.5),
        ("(max(c))", "'[0.75, null]'", None),
        ("(max(c))", "'[]'", None),
        ("(max(c))", "''", None),
        ("(c.`it's`[0].p)", "'" + json.dumps({"it''s": [{"p": 0.25}]}) + "'", 0.25),
    ],
    "postgresql": [
        ("(c[1])", "ARRAY[0.9, 0.1]::FLOAT8[]", 0.1),
        ("(c[1])", "ARRAY[0.9, 'NaN']::FLOAT8[]", None),
        ("(c[2])", "ARRAY[0.9, 0.1]", None),
        ("(c[1])", "'[0.9, 0.1]'::TEXT", 0.1),
        ("(c.`it's`[0].p)", "'{\"it''s\": [{\"p\": 0.1}]}'::JSONB", 0.1),
        ("(c.p)", "'{\"p\": true}'::JSON", 1),
        ("(2*c)", "TRUE", 2),
        ("(c == 1)", "TRUE", 1),
        ("(min(c))", "ARRAY[0.75, 0.25]", 0.25),
        ("(mean(c.p))", "'{\"p\": [0.75, 0.25]}'::JSON", 0.5),
        ("(min(c))", "ARRAY[0.75, 'NaN']::FLOAT8[]", None),
        ("(max(c))", "'[]'::TEXT", None),
        ("(lower(c) == 'a')", "'A'::TEXT", 1),
        ("(2*c)", "0.1::REAL", 2 * float(np.float32(0.1))),
    ],
    "mysql": [
        ("(c[1])", "'[0.9, 0.1]'", 0.1),
        ("(c[2])", "'[0.9, 0.1]'", None),
        ("(c[0])", "''", None),
        ("(c.`it's`[0].p)", "JSON_OBJECT('it''s', JSON_ARRAY(JSON_OBJECT('p', 0.1)))", 0.1),
        ("(c.p)", "JSON_OBJECT('p', NULL)", None),
        ("(c.p)", "JSON_OBJECT('p', TRUE)", 1),
        ("(lower(c) == 'é')", "'É'", 1),
        ("(lower(c) == 'é')", "'E'", 0),
    ],
    "spark": [
        ("(c[1])", "array(0.9D, 0.1D)", 0.1),
        ("(c[2])", "array(0.9D, 0.1D)", None),
        ("(c.`a b`[0].p)", "named_struct('a b', array(named_struct('p', 0.1D)))", 0.1),
        ("(c.p)", "map('p', 0.1D)", 0.1),
        ("(min(c))", "array(0.75D, 0.25D)", 0.25),
        ("(mean(c))", "array(0.75D, 0.25D)", 0.5),
        ("(max(c))", "array(0.75D, NULL)", None),
        ("(lower(c) == 'é')", "'É'", 1),
        ("(c.q)", "map('p', 0.1D)", None),
    ],
}


@pytest.fixture(params=DIALECTS)
def ask(request, absent):
    """The dialect, and a function from a query to its rows."""
    dialect = request.param
    if dialect == "spark":
        spark = request.getfixturevalue("spark")
        yield dialect, lambda query: spark.sql(query).collect()
        return
    connection = engines.connect(dialect, absent)
    yield dialect, engines.runner(connection)
    connection.close()


def test_a_part_is_the_very_number(ask):
    dialect, run = ask
    for name, cell, number in CELLS[dialect]:
        at = 0.0 if number is None else number
        rules = [Window(edge, edge) for edge in (at, np.nextafter(at, 9))]
        sql = ", ".join(rule.to_sql(name, dialect=dialect) for rule in rules)
        [row] = run(f"SELECT {sql} FROM (SELECT {cell} AS c) AS t")
        assert tuple(row) == ((None, None) if number is None else (1, 0)), (name, cell)


def test_a_cost_may_be_a_boolean_column(ask):
    dialect, run = ask
    rng = np.random.default_rng(0)
    p, vip = rng.random(400), rng.random(400) < 0.5
    data = {"y": rng.random(400) < p, "p": p, "vip": vip}
    costs = Costs(false_negative="20*vip + 1", false_positive=1, abstain=0.4)
    rule = abstain.fit("y", "p", costs, data=data, method="expected_cost")
    expected = rule.decide(data={"p": [0.2, 0.2], "vip": [False, True]}).to_list()
    assert expected[0] != expected[1]
    for cell, answer in zip(["FALSE", "TRUE"], expected, strict=True):
        rows = f"(SELECT 0.2 AS p, {cell} AS vip) AS t"
        assert run(f"SELECT {rule.to_sql(dialect=dialect)} FROM {rows}")[0][0] == answer


def test_a_sum_gives_the_action_that_decide_does(engine):
    dialect, select = engine
    values = [0.1, 0.3, 0.7, -2.0, None, np.nan, np.inf]
    columns = {"a": [a for a in values for _ in values], "b.c": values * len(values)}
    columns = storable(dialect, columns)
    name = "(0.1*a - `b.c` + 0.3)"
    edge = 0.1 * 0.7 - 0.3 + 0.3
    for rule in (Window(edge, 0.21), Window(-1, np.nextafter(edge, 1))):
        found = select([rule.to_sql(name, dialect=dialect)], columns)
        assert found == [rule.decide(name, data=columns).to_list()]


FORMS = [
    *["a*b", "a / b", "1/a", "log(a)", "log(a - b)", "exp(a)", "logit(a)", "abs(a - b) / log(2)"],
    *["min(a, b)", "max(a*b, 0.2, b)", "mean(a, b)", "a == b", "a != b", "a - b >= 0", "a == 1"],
    *["log(a) - log(b)", "2*logit(a) + 3*logit(b)", "a*log(b)", "log(a) / log(b)", "-2*exp(a)"],
    "0.5*(a > b)*max(min(logit(exp(a)), 9), -9)",
]


def test_every_form_gives_the_action_that_decide_does(engine):
    dialect, select = engine
    values = [0.0, 0.3, 1.0, -2.0, 800.0, -800.0, None, np.nan, np.inf, -np.inf]
    columns = {"a": [a for a in values for _ in values], "b": values * len(values)}
    columns = storable(dialect, columns)
    rules = [Window(edge, edge) for edge in (-0.7, 0.1, 0.77)]
    for form in FORMS:
        found = select([rule.to_sql(f"({form})", dialect=dialect) for rule in rules], columns)
        assert found == [rule.decide(form, data=columns).to_list() for rule in rules], form


def test_texts_are_compared_as_they_are_written(ask):
    dialect, run = ask
    pairs = [("'a'", "'a'", 1), ("'a'", "'A'", 0), ("'a'", "NULLIF('a', 'a')", None)]
    for name in ("(x == y)", "(exact(x) == exact(y))", "(1 - (y != 'a'))"):
        sql = Window(0.5, 0.5).to_sql(name, dialect=dialect)
        for x, y, same in pairs:
            assert run(f"SELECT {sql} FROM (SELECT {x} AS x, {y} AS y) AS t")[0][0] == same


@pytest.mark.parametrize("dialect", ["duckdb", SPARK])
@pytest.mark.parametrize("labels", [(0, 1), (False, True), ("ok", "bad")])
def test_a_rule_that_always_abstains_has_its_labels_type(dialect, labels, request, tmp_path):
    never, usual = (Window(*band, labels=labels) for band in [(-np.inf, np.inf), (0, 1)])
    query = "SELECT {} AS a, {} AS b FROM (SELECT 0.5 AS p) AS t".format(
        *(rule.to_sql("p", dialect=dialect) for rule in (never, usual))
    )
    if dialect == "duckdb":
        assert len({*map(str, duckdb.connect().sql(query).types)}) == 1
        return
    frame = request.getfixturevalue("spark").sql(query)
    assert len({kind for _, kind in frame.dtypes}) == 1
    frame.write.parquet(str(tmp_path / "out"))


def test_a_decimal_score_is_the_nearest_double(ask):
    dialect, run = ask
    digits = [f"{x:.{places}f}" for places in (3, 17) for x in np.random.default_rng(0).random(20)]
    for kind in ["DECIMAL(18,17)", "DECIMAL(38,20)"] * (dialect != "sqlite"):  # it has no decimals
        cells = ", ".join(f"CAST('{x}' AS {kind}) AS c{at}" for at, x in enumerate(digits))
        rules = [Window(float(x), np.nextafter(float(x), 9)) for x in digits]
        sql = ", ".join(rule.to_sql(f"c{at}", dialect=dialect) for at, rule in enumerate(rules))
        assert set(run(f"SELECT {sql} FROM (SELECT {cells}) AS t")[0]) == {None}
