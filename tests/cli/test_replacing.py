"""An output replaces only an earlier output of its kind, to which nothing has been added."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import abstain

FIT = "fit rows.csv --label y --score s --error-cost 4 --cv 0 --abstain-cost"
APPLY = "apply rule.json today.csv --audit 10% --row-id id"


@pytest.fixture
def rows(run):
    rng = np.random.default_rng(0)
    score = rng.normal(-1, 2, 300)
    frame = pd.DataFrame({"id": range(300), "s": score, "y": (rng.logistic(size=300) < score) * 1})
    frame.to_csv("rows.csv", index=False)
    frame.assign(y=None).to_csv("today.csv", index=False)
    run(f"{FIT} 1 -o rule.json")
    return frame


@pytest.mark.parametrize(
    "line",
    [
        f"{FIT} 1",
        "report rule.json rows.csv",
        "export rule.json --sql duckdb",
        "apply rule.json rows.csv",
        "demo",
    ],
)
def test_each_command_replaces_its_own_output_alone(run, rows, line):
    run(f"{line} -o out")
    run(f"{line} -o out")
    for text in (rows.to_csv(), '{"format": 1}', "<!doctype html><p>Mine", "SELECT 1"):
        Path("out").write_text(text)
        assert "is not replaced" in run(f"{line} -o out", status=2).stderr
        assert Path("out").read_text() == text


def test_a_rule_is_not_saved_over_data(rows):
    with pytest.raises(abstain.InputError, match="holds data"):
        abstain.load("rule.json").save("rows.csv")


@pytest.mark.parametrize("suffix", ["csv", "parquet", "xlsx"])
def test_a_log_is_replaced_by_other_rules_queues_and_rows(run, rows, suffix):
    run(f"{FIT} 0.5 -o wide.json")
    rows[:200].assign(y=None).to_csv("fewer.csv", index=False)
    for line in (f"{APPLY} --capacity 20", APPLY, "apply wide.json today.csv", APPLY):
        run(f"{line} -o log.{suffix}")
    run(f"apply rule.json fewer.csv --name triage -o log.{suffix}")


@pytest.mark.parametrize(
    ("column", "message"),
    [("y", "cells filled in under 'y'"), ("note", "'note'"), ("decision", "answers typed in")],
)
def test_a_log_that_was_filled_in_is_kept(run, rows, column, message):
    run(f"{APPLY} -o log.csv")
    log = pd.read_csv("log.csv", dtype=str)
    reviewed = log.index[log["decision"] == "abstain"][:20]
    log.loc[reviewed, column] = rows["y"][reviewed].astype(str)
    log.to_csv("log.csv", index=False)
    before = Path("log.csv").read_text()
    assert message in run(f"{APPLY} -o log.csv", status=2).stderr
    assert Path("log.csv").read_text() == before


def test_a_flag_given_twice_is_refused(run, rows):
    assert "--abstain-cost takes one" in run(f"{FIT} 1 --abstain-cost 2", status=2).stderr
    line = "export rule.json --sql duckdb -o a.sql --output b.sql"
    assert "--output takes one" in run(line, status=2).stderr


@pytest.mark.parametrize("flag", ["--budget", "--max-error"])
def test_a_share_of_1_is_refused(run, rows, flag):
    line = f"fit rows.csv --label y --score s --cv 0 {flag}"
    assert "1% or 100%" in run(f"{line} 1", status=2).stderr
    run(f"{line} 1%")


@pytest.mark.parametrize("repaid", [(0, 1), (1, 2), ("no", "yes")])
def test_a_column_of_regions_is_not_suggested_as_the_label(run, rows, repaid):
    chance = 1 / (1 + np.exp(-rows["s"]))
    columns = {"region": 1 + rows["id"] % 2, "repaid": np.take(repaid, rows["y"])}
    columns |= {"prediction": (chance > 0.5) * 1, "predicted_probability": chance}
    pd.DataFrame(columns).to_csv("loans.csv", index=False)
    message = run("fit loans.csv", status=2).stderr
    assert "--label COLUMN" in message


@pytest.mark.parametrize("feature", ["card_present", "jobs", "gold_member", "label_weight"])
@pytest.mark.parametrize("label", [None, "actual"])
def test_a_feature_that_the_score_follows_is_not_suggested_as_the_label(run, rows, feature, label):
    columns = {"amount": 50 + rows["s"], feature: (rows["s"] > 1) * 1, "risk": rows["s"]}
    pd.DataFrame(columns | ({label: 0} if label else {})).to_csv("day.csv", index=False)
    assert f"--label {label or 'COLUMN'} " in run("fit day.csv", status=2).stderr


def test_a_score_is_suggested_for_each_of_several_labels(run, rows):
    columns = {"p_spam": rows["s"], "spam": rows["y"], "hate": rows["y"], "p_hate": rows["s"]}
    pd.DataFrame(columns).to_csv("posts.csv", index=False)
    message = run("fit posts.csv --kind multilabel --label hate --label spam", status=2).stderr
    assert "--score p_hate --score p_spam ..." in message
