"""Rules made by hand: their decisions, files and SQL."""

import json
import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Cascade, ClassGates, Costs, Ensemble, Gate, InputError, Window, evaluate
from tests.backends import engines

NAN, INF = math.nan, math.inf
bounds = st.sampled_from([-INF, 0.1, 0.25, 0.5, 0.9, INF])
gates = st.builds(Gate, bounds, lower_is_positive=st.booleans())
windows = st.builds(
    lambda a, b, low: Window(min(a, b), max(a, b), labels=("n", "p"), lower_is_positive=low),
    bounds,
    bounds,
    st.booleans(),
)


def three(values):
    return st.lists(values, min_size=3, max_size=3)


rules = st.one_of(
    gates,
    st.builds(Cascade, three(gates), st.just([0, 1, 2])),
    st.builds(
        ClassGates,
        three(bounds) | bounds.map(lambda bound: [bound] * 3),
        labels=st.just(["a", "b'", "c"]),
        gate_on=st.sampled_from(["probability", "margin", "entropy"]),
        error_costs=st.none() | three(three(st.integers(0, 3))),
    ),
    st.builds(Ensemble, three(windows), st.permutations(range(3)), combine=st.just("conquer")),
    st.builds(
        Ensemble,
        three(windows),
        st.just(range(3)),
        combine=st.sampled_from(["sum", "majority"]),
        weights=three(st.sampled_from([0, 0.1, 0.2, 0.3])).filter(any),
    ),
)
VALUES = [0.0, 0.25, 0.5, 0.95, None]
GRID = {name: [VALUES[row // 5**k % 5] for row in range(125)] for k, name in enumerate("xyz")}
GRID = {name: [*column, NAN, 0.5, 1.0] for name, column in GRID.items()}


@pytest.mark.parametrize("dialect", ["duckdb", "sqlite"])
def test_sql_agrees_with_decide(dialect):
    select = engines.duck() if dialect == "duckdb" else engines.sqlite()

    @settings(max_examples=8)
    @given(st.lists(rules, min_size=20, max_size=20))
    def check(some):
        names = [list(GRID)[: rule._reads.width] for rule in some]
        sql = [rule.to_sql(n, dialect=dialect) for rule, n in zip(some, names, strict=True)]
        for rule, n, found in zip(some, names, select(sql, GRID), strict=True):
            assert found == rule.decide(n, data=GRID).to_list(), repr(rule)

    check()


@given(rules)
def test_files_and_repr_give_the_same_rule(tmp_path_factory, rule):
    path = tmp_path_factory.getbasetemp() / "kind.json"
    rule.save(path)
    loaded = abstain.load(path)
    assert (loaded, str(loaded), hash(loaded)) == (rule, str(rule), hash(rule))
    names = {kind.__name__: kind for kind in (Gate, Cascade, ClassGates, Ensemble, Window)}
    assert eval(repr(rule), names | {"inf": INF}) == rule


@pytest.mark.parametrize("gate_on", ["probability", "margin", "entropy"])
def test_sql_for_a_thousand_classes_is_not_quadratic(gate_on):
    def sql(size):
        bound = {"probability": 0.2, "margin": 0.08, "entropy": 2.5}[gate_on]
        thresholds = np.linspace(bound, bound * 1.2, size).round(4)
        rule = ClassGates(thresholds, labels=range(size), gate_on=gate_on)
        return rule, rule.to_sql([f"p{k}" for k in range(size)], dialect="sqlite")

    rule, text = sql(1000)
    assert len(text) < 16 * len(sql(100)[1])
    proba = np.random.default_rng(0).dirichlet([0.012] * 1000, 20)
    expected = rule.decide(proba).to_list()
    assert 0 < expected.count(None) < 20
    assert engines.sqlite()([text], {f"p{k}": p.tolist() for k, p in enumerate(proba.T)}) == [
        expected
    ]


def test_gates_by_class_and_their_table():
    rule = ClassGates([0.8, 0.5, 0.5], labels=[*"abc"])
    proba = [[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.9, 0.05, 0.05]]
    assert rule.decide(proba).to_list() == [None, "b", "a"]
    result = evaluate(rule, [*"aca"], proba)
    assert result.counts.tolist() == [[1, 0, 0, 1], [0, 0, 0, 0], [0, 1, 0, 0]]
    assert (result.error, result.ppv) == (0.5, None)
    assert "precision 100% 0% n/a" in " ".join(str(result).split())


def test_many_classes_are_printed_a_line_each():
    result = evaluate(ClassGates([0.5] * 50, labels=range(50)), [1, 1, *range(2, 50)], np.eye(50))
    assert max(map(len, str(result).splitlines())) < 100
    assert "truly 1 1 1 0 100%" in " ".join(str(result).split())


def test_entropy_is_safe_at_zero_and_a_missing_score_abstains():
    rule = ClassGates([0.5] * 3, labels=[*"abc"], gate_on="entropy")
    decisions = rule.decide([[0, 1, 0], [0.5, 0.5, 0], [1, 0, NAN], [9, 0, 0]])
    assert (decisions.to_list(), decisions.missing) == (["b", None, None, None], 1)
    assert rule.decide(np.empty((0, 3))).to_list() == []


@pytest.mark.parametrize(
    ("combine", "weights", "expected"),
    [
        ("sum", [1, 1, 1], [1, None, 1, None, None]),
        ("majority", [1, 1, 1], [None, None, 1, None, None]),
        ("majority", [3, 1, 1], [1, 1, 0, None, None]),
        ("sum", [0.3, 0.1, 0.2], [1, 1, None, None, None]),  # 0.1 + 0.2 ties with 0.3
        ("conquer", [], [1, 1, 0, None, 1]),
    ],
)
def test_votes(combine, weights, expected):
    rule = Ensemble([Window(-0.5, 0.5)] * 3, range(3), combine=combine, weights=weights)
    votes = [[1, 0, 0], [1, -1, 0], [-1, 1, 1], [0, 0, 0], [1, 1, NAN]]
    assert rule.decide(votes).to_list() == expected


def test_cascade_reads_only_the_stages_that_a_row_reaches():
    rule = Cascade([Gate(0.9), Gate(INF), Gate(0.7)], [1, 10, 100])
    scores = [[0.95, NAN, NAN], [0.5, NAN, 0.8], [0.5, NAN, 0.1], [0.5, NAN, NAN]]
    decisions = rule.decide(scores)
    assert (decisions.to_list(), decisions.missing) == ([0, 2, None, None], 1)
    correct = [[1, 0, 0], [1, 1, 0], [0, 0, 0], [0, 0, 0]]
    result = evaluate(rule, correct, scores, costs=Costs(error=5000, abstain=1000))
    assert result.cost == (1 + 5101 + 1101 + 1101) / 4


def test_two_stages_are_not_two_classes():
    result = evaluate(Cascade([Gate(1), Gate(1)], [0, 0]), [[1, 0], [1, 0]], [[1, 1], [0, 1]])
    assert (result.error, result.ppv, result.npv, result.fnr) == (0.5, None, None, None)


def test_a_missing_model_column_is_named():
    frame = pd.DataFrame({"y": [0, 1], "a": [1, 2], "b": [1, 2]})
    rule = abstain.fit_ensemble("y", ["a", "b"], abstain.Budget(0), combine="sum", data=frame)
    with pytest.raises(InputError, match="column 'b'"):
        rule.decide(data=frame[["a"]])
    with pytest.raises(InputError, match="reads 2 score columns"):
        rule.decide(np.ones((4, 3)))


@pytest.mark.parametrize(
    ("rule", "change", "message"),
    [
        (Gate(1), {"labels": [False]}, "labels must be"),
        (Gate(1), {"classes": [1, 1]}, "2 different"),
        (Cascade([Gate(1)], [1]), {"stages": []}, "one or more stages"),
        (ClassGates([1, 1], labels=[0, 1]), {"thresholds": [1, 1, 1]}, "3 different"),
        (ClassGates([1, 1], labels=[0, 1]), {"error_costs": [[1]]}, "2 rows of 2"),
        (Ensemble([Window(0, 1)], [3], combine="sum"), {"model_count": 2}, "model_count"),
        (Ensemble([Window(0, 1)], [0], combine="sum"), {"weights": [0]}, "not all zero"),
        (Ensemble([Window(0, 1)], [0], combine="sum"), {"windows": []}, "one or more windows"),
    ],
)
def test_a_damaged_file_is_refused(tmp_path, rule, change, message):
    (tmp_path / "rule.json").write_text(json.dumps(rule.to_dict() | change))
    with pytest.raises(InputError, match=message):
        abstain.load(tmp_path / "rule.json")
