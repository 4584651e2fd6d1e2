"""A rule remembers an expression, and a column's name keeps meaning that column."""

import json
import pickle
from functools import partial

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Costs, InputError, Window

COSTS = Costs(error=4, abstain=1)
LOGITS = {"y": [0, 1, 0, 1], "l0": [2, -1, 5, 1], "l1": [0, 0, 7, 4]}
NRRP = [0, None, None, 1]
fit_vote = partial(abstain.fit_ensemble, combine="majority")


def test_an_expression_is_saved_as_format_two(tmp_path):
    rule = abstain.fit("y", "l1-l0", COSTS, data=LOGITS)
    rule.save(tmp_path / "rule.json")
    saved = json.loads((tmp_path / "rule.json").read_text())
    assert (saved["format"], saved["score_columns"]) == (2, ["(l1 - l0)"])
    for again in (abstain.load(tmp_path / "rule.json"), pickle.loads(pickle.dumps(rule))):
        assert again.to_dict() == saved
        assert again.decide(data=LOGITS).to_list() == NRRP
        assert again.to_sql(dialect="duckdb") == rule.to_sql("l1 - l0", dialect="duckdb")
    assert rule.decide(data={"l1 - l0": [-2, 1, 2, 3]}).to_list() == NRRP


@pytest.mark.parametrize("name", ["l1 - l0", "l1-l0", "(l1-l0)", "v[1]", "out.p", "2*l1"])
def test_a_column_that_looks_like_an_expression_stays_a_column(tmp_path, name):
    file = {"format": 1, "kind": "window", "labels": [0, 1], "score_columns": [name]}
    bounds = {"lower": 0.25, "upper": 0.75, "lower_is_positive": False}
    (tmp_path / "rule.json").write_text(json.dumps(file | bounds))
    rule = abstain.load(tmp_path / "rule.json")
    parts = LOGITS | {"v": [[0, 1]] * 4, "out": [{"p": 1}] * 4}
    assert rule.decide(data=parts | {name: [0.1, 0.4, 0.6, 0.9]}).to_list() == NRRP
    assert rule.to_dict()["format"] == 1
    assert f'CAST("{name}" AS DOUBLE)' in rule.to_sql(dialect="duckdb")
    for columns in (None, name):
        with pytest.raises(InputError, match="Unknown column"):
            rule.decide(columns, data=parts)


def test_a_column_named_as_a_rule_would_remember_an_expression():
    data = LOGITS | {"(l0 - l1)": [0.1, 0.4, 0.6, 0.9]}
    rule = abstain.fit("y", "(l0 - l1)", COSTS, data=data)
    assert rule.decide(data=data).to_list() == NRRP
    assert '"(l0 - l1)"' in rule.to_sql(dialect="duckdb")


def test_more_than_a_sum_is_saved_as_format_three(tmp_path):
    rows = {"fields": [[0.99, 0.95], [0.9, 0.97, 0.96], [0.99, 0.3], [0.4, 0.98, 0.99]]}
    gate = abstain.fit_gate([1, 1, 0, 0], "min( fields )", COSTS, data=rows)
    gate.save(tmp_path / "rule.json")
    again = abstain.load(tmp_path / "rule.json")
    assert (again.to_dict()["format"], again.score_columns) == (3, ("(min(fields))",))
    assert abstain.evaluate(again, [1, 1, 0, 0], data=rows).cost == 0.5


@pytest.mark.parametrize(
    ("name", "message"),
    [("2*sqrt(p)", "unknown function"), ("p**2", "Cannot read"), ("p * z", "Unknown column 'z'")],
)
def test_a_faulty_product_is_not_taken_for_a_pattern(name, message):
    with pytest.raises(InputError, match=message):
        fit_vote("y", [name, "p"], COSTS, data={"y": [0, 1], "p": [0.1, 0.9]})


@pytest.mark.parametrize("name", ["p % 2", "p // 2", "p > 0 and y", "p if y else 0", "p | y"])
def test_an_unknown_expression_is_not_called_an_unknown_column(name):
    with pytest.raises(InputError, match="^Cannot read the name"):
        Window(0, 1).decide(name, data={"y": [0, 1], "p": [0.1, 0.9]})


def test_a_pattern_that_could_be_a_product_stays_a_pattern():
    data = {"y": [0, 1]} | {name: [0.1, 0.9] for name in ("p", "q", "p1q", "p2q")}
    assert fit_vote("y", "p*q", COSTS, data=data).score_columns == ("p1q", "p2q")
    product = fit_vote("y", ["p * q", "p"], COSTS, data=data)
    assert product.score_columns == ("(p*q)", "p")


def test_a_nested_score_is_found_in_a_flattened_frame():
    records = [{"y": y, "out": {"p": p}} for y, p in enumerate([0.1, 0.9])]
    rule = abstain.fit("y", "out.p", COSTS, data=records)
    assert rule.decide(data=pd.json_normalize(records)).to_list() == [0, 1]


@pytest.mark.parametrize(
    ("name", "low", "high"),
    [
        ("p", {"p": 0.1}, {"p": np.float32(0.9), "tags": ["a", "b"]}),
        ("out.p", {"out": {"p": 0.1}}, {"id": "x", "out": {"p": 0.9}}),
        ("v[1]", {"v": [0.9, 0.1]}, {"v": np.array([0.1, 0.9])}),
        ("v[0].p", {"v": [{"p": 0.1}]}, {"v": [{"p": 0.9}, {"p": 0.1}]}),
        ("min(v)", {"v": [0.9, 0.1]}, {"v": [0.9, 0.8, 1]}),
        ("log(a) / b", {"a": 1, "b": 2.0}, {"a": 9.0, "b": 2}),
        ("a > 1", {"a": 0.5}, {"a": 2}),
        ("p*(a == b)", {"p": 0.9, "a": "x", "b": "y"}, {"p": 0.9, "a": "x", "b": "x"}),
        ("b - a", {"a": 1, "b": 1.1}, {"a": 0, "b": 1}),
    ],
)
def test_one_record_or_a_list_of_them(name, low, high):
    rule = abstain.fit([0, 1], name, COSTS, data=[low, high])
    empty = dict.fromkeys(low)
    for record, expected in [(low, [0]), (high, [1]), (empty, [None])]:
        assert rule.decide(record).to_list() == rule.decide(data=record).to_list() == expected
    assert rule.decide([high, {}, low]).to_list() == [1, None, 0]
    assert rule.decide(data={key: [low[key], high[key]] for key in low}).to_list() == [0, 1]
    assert rule.decide(data={key: [high[key]] for key in low}).to_list() == [1]
    assert rule.decide(data=[]).to_list() == []
    with pytest.raises(InputError, match="Unknown column"):
        rule.decide({"other": 0.5})


def test_a_record_with_several_scores_and_a_cost():
    from tests.rules import examples

    frame = pd.DataFrame(examples.rows(20, seed=4)).assign(id=range(20))
    for rule in examples.fitted().values():
        expected = rule.decide(data=frame, row_id="id").to_list()
        records = frame.to_dict("records")
        assert rule.decide(records, row_id="id").to_list() == expected
        assert [rule.decide(each, row_id="id").to_list()[0] for each in records] == expected


def test_a_record_holds_numbers_and_not_text():
    with pytest.raises(InputError, match="'p' must hold numbers, but has '0.5'"):
        Window(0, 1).decide("p", data={"p": "0.5"})
    with pytest.raises(InputError, match="Expected a dict at row 1"):
        Window(0, 1).decide("p", data=[{"p": 0.5}, 0.5])


def test_one_name_for_all_of_a_rules_scores():
    p = np.array([[0.9, 0.1, 0.0], [0.1, 0.7, 0.2], [0.3, 0.2, 0.5]])
    rule = abstain.fit_multiclass(["a", "b", "a"], p, COSTS, classes=[*"abc"])
    for name, data in [
        ("p", {"p": p}),
        ("p", {"p": [dict(zip("abc", row, strict=True)) for row in p]}),
        ("p*", {"id": [1, 2, 3], "p0": p[:, 0], "p1": p[:, 1], "p2": p[:, 2]}),
        ("p[*].x", {"p": [[{"x": x, "y": 0} for x in row] for row in p]}),
    ]:
        assert rule.decide(name, data=data).to_list() == ["a", "b", None]
    with pytest.raises(InputError, match="different numbers of scores"):
        rule.decide("p", data={"p": [[1, 0, 0], [1, 0]]})
    with pytest.raises(InputError, match="No column of the data matches 'q\\*'"):
        rule.decide("q*", data={"p": p})
