"""Several signals on a gate, and stacking: one score is learnt, and an ordinary rule reads it."""

import re
import sqlite3
from contextlib import suppress

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, logit
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB

import abstain
from abstain import Budget, Costs, Gate, InputError, Target, Window, fit_ensemble, fit_gate
from abstain.sklearn import EnsembleClassifier

SIGNALS = ["logprob", "answer == other", "other_p"]
COSTS = Costs(error=4, abstain=1)


def answers(rows, seed=0, blank=0.0):
    """Each signal tells something, and the other model's confidence counts only if it agrees."""
    rng = np.random.default_rng(seed)
    own, others = rng.normal(2, 2, (2, rows))
    agrees = rng.random(rows) < 0.7
    chance = expit(0.5 * own - 0.5 + agrees * (1 + 0.6 * others))
    other = np.where(rng.random(rows) < blank, None, np.where(agrees, "A", "B"))
    columns = {"logprob": np.log(expit(own)), "other_p": expit(others), "other": other}
    truth = {"right": rng.random(rows) < chance, "chance": chance, "noise": rng.random(rows)}
    return pd.DataFrame({"id": range(rows), "answer": "A", **columns, **truth})


def kept(rule, rows):
    return ~rule.decide(data=rows).abstained


def test_signals_come_near_the_best_possible_cost():
    rows, new = answers(2000), answers(20_000, 1)
    gate = fit_gate("right", SIGNALS, COSTS, data=rows)
    alone = fit_gate("right", "logprob", COSTS, data=rows)
    keeping = 4 * (1 - new.chance)
    cost, before = (np.where(kept(rule, new), keeping, 1).mean() for rule in (gate, alone))
    assert type(gate) is Gate
    assert cost < 1.02 * np.minimum(keeping, 1).mean() < 0.9 * before


def test_the_words_give_the_score():
    rows = answers(2000)
    gate = fit_gate("right", SIGNALS, COSTS, data=rows)
    words, agrees = " ".join(gate.notes), rows.answer == rows.other
    words = words.replace("loses ", "gains -")
    score = float(re.search(r"starts from (\S+)\.", words)[1])
    score += float(re.search(r"gains (\S+) where answer == other", words)[1]) * agrees
    for name, p in (("logprob", np.exp(rows.logprob)), ("other_p", rows.other_p)):
        said = rf"gains (\S+) for each unit by which {name}, as log-odds, exceeds (\S+)\. "
        found = re.search(said + r"That weight changes by (\S+) where answer == other", words)
        weight, centre, more = map(float, found.groups())
        score += (weight + more * agrees) * (logit(p) - centre)
    assert ((score >= gate.threshold) == kept(gate, rows)).all()


def test_a_signal_stays_alone_unless_others_help():
    rows = answers(600).assign(doubt=lambda d: -d.chance)
    gate = fit_gate("right", ["noise", "doubt"], COSTS, data=rows)
    assert gate == fit_gate("right", "doubt", COSTS, data=rows, lower_is_positive=True)
    assert gate.score_columns == ("doubt",)
    assert "Adding 'noise' did not help" in str(gate)


def test_a_signal_that_is_mostly_missing_does_not_cost_the_other_rows():
    rows = answers(1500).assign(rare=lambda d: d.chance.where(d.id % 5 == 0))
    gate = fit_gate("right", [*SIGNALS, "rare"], COSTS, data=rows)
    assert "rare" not in gate.score_columns[0]


def test_a_missing_signal_abstains_in_every_back_end(tmp_path):
    gate = fit_gate("right", SIGNALS, COSTS, data=answers(1000, blank=0.01))
    gate.save(tmp_path / "gate.json")
    gate = abstain.load(tmp_path / "gate.json")
    rows = answers(60, 1)[["logprob", "other_p", "answer", "other"]]
    rows.loc[:7] = [0.0, 1.0, "A", "A"]
    rows.loc[1:3, "other"] = [None, "", "nan"]
    rows.loc[4:5, "logprob"] = [np.nan, 0.5]
    rows.loc[6:7, "other_p"] = [np.nan, 97.0]
    expected = gate.decide(data=rows).to_list()
    assert expected[:8] == [True, *[None] * 7]
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert gate.decide(data=tmp_path / "rows.csv").to_list() == expected
    assert [gate.decide(row).to_list()[0] for row in rows[:9].to_dict("records")] == expected[:9]
    found = duckdb.sql(f"SELECT {gate.to_sql(dialect='duckdb')} FROM rows").fetchall()
    assert [each for (each,) in found] == expected
    with sqlite3.connect(":memory:") as connection:
        rows.to_sql("t", connection)
        found = connection.execute(f"SELECT {gate.to_sql(dialect='sqlite')} FROM t").fetchall()
    connection.close()
    assert [each for (each,) in found] == expected


@pytest.mark.parametrize("by", [None, "half"])
@pytest.mark.parametrize(
    ("goal", "measure", "limit"),
    [
        (Budget(0.2), "abstention", 0.2),
        (Budget(0.2, confidence=0.9), "abstention", 0.2),
        (Target(error=0.08), "error", 0.08),
        (Target(error=0.1, confidence=0.9), "error", 0.1),
    ],
)
def test_goals_hold_with_the_rows_that_lack_a_signal(goal, measure, limit, by):
    rows = answers(1200, blank=0.03).assign(half=lambda d: d.id % 2)
    gate = fit_gate("right", SIGNALS, goal, data=rows, by=by)
    result = abstain.evaluate(gate, data=rows)
    assert limit / 3 < getattr(result, measure) <= limit
    assert result.missing == rows.other.isna().sum()
    assert (gate.certificate is None) == (goal.confidence is None)


@pytest.mark.parametrize(
    ("goal", "options"),
    [
        (Target(error=0.15, confidence=0.8), {}),
        (Target(overall_error=0.05, confidence=0.9), {}),
        (Target(error=0.15, confidence=0.8), {"groups": "document"}),
        (Target(fnr=0.2, fpr=0.2, confidence=0.9), {"combine": "stack"}),
    ],
)
def test_no_row_that_learns_the_score_tests_it(goal, options):
    """Spoil one row at a time. The score may change only for rows outside the test."""
    rows = answers(500, blank=0.01).assign(document=lambda d: d.id // 2)
    fit = fit_ensemble if "combine" in options else fit_gate
    rule = fit("right", SIGNALS, goal, data=rows, **options)
    assert rule.certificate.rows <= 400
    changes = 0
    for row in range(0, 500, 50):
        spoilt = rows.assign(right=rows.right ^ (rows.id == row))
        with suppress(abstain.InfeasibleError):
            other = fit("right", SIGNALS, goal, data=spoilt, **options)
            changes += other.score_columns != rule.score_columns
    assert changes <= 5


def test_certificates_stay_within_their_level():
    new, goal = answers(20_000, 999), Target(error=0.1, confidence=0.8)
    rng = np.random.default_rng(0)
    noise = [f"n{index}" for index in range(3)]
    new[noise], errors = rng.random((len(new), 3)), []
    for seed in range(40):
        rows = new.sample(500, random_state=seed)
        try:
            gate = fit_gate("right", [*SIGNALS, *noise], goal, data=rows)
        except abstain.InfeasibleError:
            continue
        errors.append(1 - new.chance[:5000][kept(gate, new[:5000])].mean())
    assert len(errors) >= 20
    assert np.sum(np.array(errors) > 0.1) <= 8


def test_each_fold_learns_its_own_score():
    rows = answers(600, blank=0.02)
    first, second = np.arange(300), np.arange(300, 600)
    folds = [(first, second), (second, first)]
    result = abstain.cross_validate("right", SIGNALS, COSTS, kind="gate", data=rows, cv=folds)
    costs = [
        abstain.evaluate(fit_gate("right", SIGNALS, COSTS, data=rows.iloc[a]), data=rows.iloc[b])
        for a, b in folds
    ]
    assert result.cost == pytest.approx(np.mean([each.cost for each in costs]))
    assert result.missing == rows.other.isna().sum()


def test_a_log_is_fitted_with_its_label_weights():
    rows, new = answers(6000), answers(10_000, 1)
    log = Gate(-0.3).assign(rows, "logprob", audit=0.15, row_id="id")
    log["right"] = log.right.astype(float).where(log.label_weight > 0)
    gate = fit_gate("right", SIGNALS, Target(error=0.08), data=log, label_weight="label_weight")
    assert 1 - new.chance[kept(gate, new)].mean() == pytest.approx(0.08, abs=0.015)
    assert kept(gate, new).mean() > 0.55


@pytest.mark.parametrize("form", ["names", "frame", "matrix"])
def test_stacking_gives_a_window_that_beats_each_model(form):
    rng = np.random.default_rng(0)
    y = rng.random(1500) < 0.4
    scores = pd.DataFrame(rng.normal(size=(1500, 2)) + 1.5 * y[:, None], columns=["svm", "nn"])
    given = {"names": ["svm", "nn"], "frame": scores, "matrix": scores.to_numpy()}[form]
    data = {"data": scores} if form == "names" else {}
    window = fit_ensemble(y, given, COSTS, combine="stack", **data)
    best = fit_ensemble(y, given, COSTS, combine="best", **data)
    ours = abstain.evaluate(window, y, None if data else given, **data)
    assert type(window) is Window
    assert ours.cost < 0.8 * abstain.evaluate(best, y, given, **data).cost


def test_an_estimator_can_stack():
    X, y = make_classification(300, random_state=0)
    models = [("linear", LogisticRegression()), ("bayes", GaussianNB())]
    model = EnsembleClassifier(models, COSTS, combine="stack", cv=2, on_abstain="guess").fit(X, y)
    assert type(model.rule_) is Window
    assert (model.predict(X) == y).mean() > 0.85


def test_class_probabilities_are_not_signals():
    rows = answers(100).assign(rest=lambda d: 1 - d.other_p)
    with pytest.raises(InputError, match=r"add up to 1.*max\(a, b\)"):
        fit_gate("right", ["other_p", "rest"], COSTS, data=rows)


def test_the_command_takes_a_score_for_each_signal(run):
    rows = answers(300)
    rows.to_csv("rows.csv", index=False)
    scores = [word for name in SIGNALS for word in ("--score", name)]
    printed = run("fit rows.csv --kind gate --label right --budget 30% -o gate.json", *scores)
    assert "where answer == other" in printed.output
    run("apply gate.json rows.csv -o decided.csv")
    decided = pd.read_csv("decided.csv").decision.astype(str).str.lower() == "true"
    assert (decided == kept(fit_gate("right", SIGNALS, Budget(0.3), data=rows), rows)).all()
