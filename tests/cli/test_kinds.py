"""Each kind from the command line: fit, evaluate, apply and export."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest

GOAL = "--error-cost 1 --abstain-cost 0.2"
KINDS = {
    "gate": "--kind gate --label 'truth == guess' --score sure",
    "class_gates": "--kind multiclass --label truth --score a --score b --score c --per-class",
    "ensemble": "--kind ensemble --combine conquer --ramp 3 --label is_a --score a --score other",
    "cascade": "--kind cascade --label 'truth == guess' --score sure --stage-cost 0.01 "
    "--label right --score other --stage-cost 0.02",
}


@pytest.fixture
def rows(tmp_path):
    rng = np.random.default_rng(0)
    proba = rng.dirichlet([0.3] * 3, 200)
    names = np.array([*"abc"])
    frame = pd.DataFrame(proba, columns=names)
    frame["truth"] = names[(proba.cumsum(axis=1)[:, :2] < rng.random((200, 1))).sum(axis=1)]
    frame["guess"], frame["sure"] = names[proba.argmax(axis=1)], proba.max(axis=1)
    frame["is_a"] = frame["truth"] == "a"
    frame["other"] = rng.normal(2.0 * frame["is_a"])
    frame["right"] = rng.logistic(size=200) < frame["other"] + 1
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return frame


@pytest.mark.parametrize("kind", KINDS)
def test_round_trip(run, rows, tmp_path, kind):
    run(f"fit rows.csv {KINDS[kind]} {GOAL} -o rule.json")
    saved = json.loads((tmp_path / "rule.json").read_text())
    share = pytest.approx(saved["fitted"]["shares"][-1])
    assert saved["kind"] == kind
    assert json.loads(run("evaluate rule.json rows.csv --json").stdout)["abstention"] == share
    run("apply rule.json rows.csv -o decided.csv")
    decided = pd.read_csv(tmp_path / "decided.csv")["decision"]
    assert (decided.isna() | (decided == "abstain")).mean() == share
    sql = run("export rule.json --sql duckdb").stdout
    assert duckdb.sql(f"SELECT {sql} FROM 'rows.csv'").df().isna().to_numpy().mean() == share


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--label is_a --score a --score b", "--kind gate, multiclass, ensemble, cascade or"),
        ("--label is_a --score a --per-class", "--per-class is for --kind multiclass"),
        ("--kind gate --label truth --label guess --score sure", "'truth == guess'"),
        ("--kind gate --label truth --predicted guess --score sure", "== guess"),
        ("--kind gate --label 'truth == gess' --score sure", "Did you mean 'guess'"),
        ("--kind ensemble --label is_a --score a --score b", "--combine"),
        ("--kind multiclass --label truth --score a --score b --classes a,b,c", "3 classes"),
        ("--kind cascade --label right --score other", "--stage-cost"),
    ],
)
def test_refusals(run, rows, flags, message):
    assert message in run(f"fit rows.csv {flags} {GOAL}", status=2).stderr


def test_a_label_without_a_score_column_is_warned_of(run, rows):
    result = run(f"fit rows.csv --kind multiclass --label truth --score a --score b {GOAL}")
    assert "none of the model's classes: 'c'" in result.stderr


def test_a_gate_given_the_true_answers_asks_for_a_comparison(run, rows):
    run(f"fit rows.csv {KINDS['gate']} {GOAL} -o rule.json")
    fit = f"fit rows.csv --kind gate --score sure {GOAL}"
    for line in (fit, "evaluate rule.json rows.csv"):
        assert "'truth == prediction'" in run(f"{line} --label truth", status=2).stderr


def test_classes_may_be_listed_on_lines(run, rows):
    fitting = f"fit rows.csv --kind multiclass --label truth --score a --score b --score c {GOAL}"
    rule = json.loads(run(f"{fitting} --classes 'a\nb, c\n' -o -").stdout)
    assert rule["labels"] == ["a", "b", "c"]


def test_an_ensemble_with_stage_costs_is_a_cascade(run, rows):
    stages = "--score a --stage-cost 0 --score other --stage-cost 0.01"
    assert (
        "Stage 1 costs" in run(f"fit rows.csv --kind ensemble --label is_a {stages} {GOAL}").stdout
    )


def test_gates_by_segment_speak_as_a_gate_and_groups_get_no_advice_on_an_audit(run, rows):
    rows.assign(id=rows.index, document=rows.index // 2).to_csv("rows.csv", index=False)
    run(f"fit rows.csv {KINDS['gate']} --max-error 20% --by guess --groups document -o rule.json")
    said = run("apply rule.json rows.csv --audit 10% --row-id id -o log.csv").output
    assert ("keep the answer" in said, "Certifying" in said) == (True, False)
