"""The dialects with no engine to run on. sqlglot reads each, and DuckDB runs what it read."""

import datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest
import sqlglot
from sqlglot import exp

from abstain import InputError, Window
from tests.backends.test_segment_types import numbered
from tests.backends.test_sql import HOSTILE
from tests.backends.test_sql_expressions import FORMS
from tests.rules import examples

pytestmark = [
    pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "trino"]),
    pytest.mark.filterwarnings("ignore:Rows with a missing, negative", "ignore:Rows of a new"),
]

UNKNOWN_TO_SQLGLOT = {"infinity", "TO_TIMESTAMP_NTZ", "TO_TIMESTAMP_TZ"}


def parsed(sql, dialect):
    tree = sqlglot.parse_one(sql, dialect)
    assert {call.name for call in tree.find_all(exp.Anonymous)} <= UNKNOWN_TO_SQLGLOT
    return tree


def in_duckdb(node):
    """What sqlglot does not translate."""
    if isinstance(node, exp.Collate):
        return node.this.transform(in_duckdb)
    if isinstance(node, exp.Anonymous):
        return sqlglot.parse_one("CAST('inf' AS DOUBLE)")
    return node


def assert_same(rule, dialect, columns, score=None, value="decision"):
    tree = parsed(rule.to_sql(score, dialect=dialect, value=value), dialect).transform(in_duckdb)
    found = duckdb.from_arrow(pa.table(columns)).project(tree.sql("duckdb")).fetchall()
    decisions = rule.decide(score, data=columns)
    expected = decisions.to_list() if value == "decision" else decisions.priority.tolist()
    assert [row[0] for row in found] == expected, repr(rule)


def test_every_kind_of_rule(dialect):
    rules = [rule for name, rule in examples.fitted().items() if name != "mixture"]
    names = {name for rule in rules for name in rule.score_columns} | {"amount", "class"}
    data, rng = examples.rows(100, seed=2), np.random.default_rng(0)
    odd = [None, np.nan, np.inf, -np.inf, 0.0]
    odd += [bound for rule in rules for bound in rule._thresholds.values()]
    columns = {name: data[name].astype(float).tolist() for name in sorted(names)}
    for values in columns.values():
        for row in rng.choice(100, 30):
            values[row] = odd[rng.integers(len(odd))]
    for rule in rules:
        assert_same(rule, dialect, columns)


def test_every_form(dialect):
    """DuckDB fails on the logarithm of zero, as BigQuery and Snowflake do."""
    values = [0.0, 0.3, 1.0, -2.0, 800.0, None, np.nan, np.inf]
    columns = {"a": [a for a in values for _ in values], "b": values * len(values)}
    for form in FORMS[:-1]:
        assert_same(Window(0.1, 0.77), dialect, columns, f"({form})")


def test_names_and_labels_stay_text(dialect):
    for text in [*HOSTILE, "".join(HOSTILE), "\\'", "\\n"]:
        tree = parsed(Window(1, 2, labels=(text, "b")).to_sql(f"p{text}", dialect=dialect), dialect)
        assert {".".join(p.name for p in c.parts) for c in tree.find_all(exp.Column)} == {
            f"p{text}"
        }
        assert [case.args["true"].name for case in tree.args["ifs"]] == [text, "b"]


def test_segments(dialect):
    for cells in (["DE", "de", "FR  ", None], [1.5, 2.0, 7.0], [True, False]):
        keys = ["DE", "FR", "1.50", 2, "yes"] if cells[0] is not True else ["yes"]
        assert_same(
            numbered(keys), dialect, {"s": [0.0] * len(cells), "g": cells}, None, "priority"
        )
    assert "1767312000000000" in parsed(
        numbered([datetime.date(2026, 1, 2)]).to_sql(dialect=dialect), dialect
    ).sql(dialect)


def test_a_part_is_reached_and_a_list_is_not_summed_up(dialect):
    assert parsed(Window(0, 1).to_sql("(c.p[1])", dialect=dialect), dialect).find(exp.Column)
    with pytest.raises(InputError, match="Compute it as a column"):
        Window(0, 1).to_sql("(min(c))", dialect=dialect)
