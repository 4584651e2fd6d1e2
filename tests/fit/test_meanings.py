"""A score or a label that may mean something else is warned of, and an ordinary one is not."""

import sqlite3
import warnings

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest

import abstain
from abstain import Budget, Costs, File, InputError, Target
from benchmarks.refusals import WINDOWS

COSTS = Costs(error=4, abstain=1)
CHURN = pd.DataFrame(
    {
        "churn": [0, 0, 0, 1, 0, 1, 1, 1],
        "prediction_label": [0, 0, 0, 0, 1, 1, 1, 1],
        "prediction_score": [0.97, 0.91, 0.83, 0.62, 0.58, 0.84, 0.92, 0.98],
    }
)
DECIDED = [0, 0, 0, None, None, 1, 1, 1]


@pytest.fixture(params=[(0, 1), ("NEGATIVE", "POSITIVE"), ("LABEL_0", "LABEL_1"), (False, True)])
def top_label(request, tmp_path):
    """A frame of the predicted class's probability, and the rule that was fitted on it."""
    frame = CHURN.assign(prediction_label=np.take(request.param, CHURN.prediction_label))
    frame.to_csv(tmp_path / "churn.csv", index=False)
    data = File(tmp_path / "churn.csv", predicted="prediction_label")
    return frame, abstain.fit("churn", "prediction_score", COSTS, data=data)


def test_the_predicted_classs_probability_is_warned_of():
    with pytest.warns(UserWarning, match=r"--predicted COLUMN.*predicted=COLUMN"):
        abstain.fit(CHURN.churn, CHURN.prediction_score, COSTS)


def test_the_rule_reads_both_columns_and_says_so(top_label):
    frame, rule = top_label
    assert str(rule) == (
        "Answer 0 if P(1) < 0.275, 1 if P(1) >= 0.71, and otherwise abstain.\n"
        "P(1) is prediction_score where prediction_label says 1, and 1 - prediction_score where "
        "it says 0."
    )
    assert rule.decide(data=frame).to_list() == DECIDED
    assert rule.decide(frame.to_dict("records")[0]).to_list() == [0]
    assert abstain.evaluate(rule, data=pl.from_pandas(frame).lazy()).cost == 2 / 8
    assert [row[-1] for row in rule.assign(duckdb.from_df(frame)).fetchall()] == DECIDED


def test_the_score_alone_is_refused(top_label):
    frame, rule = top_label
    for call in (
        lambda: rule.decide(frame.prediction_score),
        lambda: rule.decide(pl.from_pandas(frame)["prediction_score"]),
        lambda: rule.decide(data=frame[["prediction_score"]]),
        lambda: abstain.evaluate(rule, frame.churn, frame.prediction_score),
        lambda: rule.assign(pl.from_pandas(frame).lazy()),
    ):
        with pytest.raises(InputError, match="was the probability of the class"):
            call()


def test_its_sql_agrees_on_the_thresholds_themselves(top_label):
    frame, fitted = top_label
    rule = abstain.Window(0.1, 0.3)._with(fitted.score_columns, record=fitted._record)
    rows = frame.iloc[[0, 7] * 102].assign(prediction_score=np.repeat([*range(101), None], 2))
    rows["prediction_score"] = rows.prediction_score.astype(float) / 100
    expected = rule.decide(data=rows).to_list()
    assert expected[2 * 90] is None  # 1 - 0.9 is a hair under 0.1 until it is rounded
    rows.to_sql("rows", connection := sqlite3.connect(":memory:"))
    found = connection.execute(f"SELECT {rule.to_sql(dialect='sqlite')} FROM rows").fetchall()
    connection.close()
    assert [row[0] for row in found] == expected
    found = duckdb.from_df(rows).project(rule.to_sql(dialect="duckdb")).fetchall()
    assert [row[0] for row in found] == expected


@pytest.mark.parametrize("name", WINDOWS)
def test_real_scores_draw_no_warning(name, real_data):
    frame, (label, positive, scores) = pd.read_csv(real_data(f"scores/{name}")), WINDOWS[name]
    for score in scores.split():
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            rule = abstain.fit(label, score, COSTS, data=frame[::2], pos_label=positive)
            for size in (1, 3, 10, 100, len(frame)):
                for seed in range(10):
                    rule.decide(frame[score][1::2].sample(size, replace=True, random_state=seed))


@pytest.mark.parametrize("name", ["adult_five_models.csv", "imdb.csv", "ovarian_tumour_risk.csv"])
def test_real_scores_in_another_form_are_refused(name, real_data):
    frame, (label, _, scores) = pd.read_csv(real_data(f"scores/{name}")), WINDOWS[name]
    y, p = frame[label], frame[scores.split()[-1]].clip(1e-9, 1 - 1e-9).to_numpy()
    top, logit = np.maximum(p, 1 - p), np.log(p / (1 - p))
    with pytest.raises(InputError, match="--predicted"):
        abstain.fit(y, top, COSTS)
    abstain.fit(y == (p > 0.5), top, COSTS)  # whether the answer was right: a fair use of it
    for fitted, new, message in [
        (p, top, "--predicted"),
        (p, logit, "far outside"),
        (p, 100 * p, "far outside"),
        (logit, p, "far narrower"),
        (100 * p, p, "far narrower"),
    ]:
        rule = abstain.fit(y, fitted, COSTS)
        with pytest.raises(InputError, match=message):
            rule.decide(new)


@pytest.mark.parametrize(
    ("goal", "refuses"),
    [
        (Costs(false_negative=5, false_positive=1, abstain=0.3), True),
        (Costs(error=5, abstain=1, abstain_on_positive=2), True),
        (Budget(0.1, costs=Costs(false_negative=5, false_positive=1)), True),
        (Target(npv=0.6), True),
        (Target(fnr=0.3, fpr=0.3), False),
        (Costs(false_negative=4, false_positive=4, abstain=1), False),
        (Costs.from_matrix([[0, 5, 1], [2, 0, 1]], ["bad", "good"]), False),
        (Budget(0.1), False),
    ],
    ids=repr,
)
def test_an_estimator_asks_which_label_is_positive(goal, refuses):
    from sklearn.naive_bayes import GaussianNB

    from abstain.sklearn import AbstainingClassifier, EnsembleClassifier

    y = np.arange(60) % 2
    X, words = np.random.default_rng(0).normal(2 * y)[:, None], np.take(["bad", "good"], y)
    models = [AbstainingClassifier(GaussianNB(), goal, cv=2)]
    if isinstance(goal, Costs):
        models.append(
            EnsembleClassifier(
                [("a", GaussianNB()), ("b", GaussianNB())], goal, combine="sum", cv=2
            )
        )
    for model in models:
        if refuses:
            for labels in (words, y + 1):
                with pytest.raises(InputError, match="Say which is positive"):
                    model.fit(X, labels)
        else:
            assert model.fit(X, words).rule_.labels == ("bad", "good")
        if "matrix" not in repr(goal):
            model.fit(X, y)
        assert model.set_params(pos_label="bad").fit(X, words).rule_.labels == ("good", "bad")


def test_printed_costs_name_the_positive_class(run):
    CHURN.assign(y=np.take(["good", "bad"], CHURN.churn), p=range(8)).to_csv("loans.csv")
    fit = "fit loans.csv --label y --score p --positive bad --fn-cost 5 --fp-cost 1 --budget 20%"
    said = "The positive class is 'bad'. Answering 'good' for it costs 5, and the opposite error 1."
    for line in (f"{fit} --cv 0 -o rule.json", f"{fit} --cv 2", "evaluate rule.json loans.csv"):
        assert run(line).stdout.count(said) == 1
