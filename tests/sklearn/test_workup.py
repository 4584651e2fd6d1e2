"""`CascadeClassifier` on two classes that the goal tells apart, and on tests not yet done."""

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

from abstain import Costs, InputError, Target
from abstain.sklearn import CascadeClassifier
from tests.workups import COSTS, PRICES, SHIFTS

TESTS = ["history", "blood", "scan"]
_RNG = np.random.default_rng(0)
ILL = _RNG.random(600) < 0.3
X = pd.DataFrame(_RNG.normal(np.outer(ILL, SHIFTS)), columns=TESTS)


def cascade(goal, **options):
    readers = (make_column_transformer(("passthrough", TESTS[:size])) for size in (1, 2, 3))
    models = [make_pipeline(reader, LogisticRegression()) for reader in readers]
    stages = [*zip(TESTS, models, strict=True)]
    return CascadeClassifier(stages, goal, stage_costs=PRICES, cv=2, **options)


@pytest.mark.parametrize("train_on", ["all", "delegated"])
def test_costs_by_class_give_windows_for_the_named_positive(train_on):
    y = np.where(ILL, "ill", "well")
    with pytest.raises(InputError, match="pos_label"):
        cascade(COSTS).fit(X, y)
    model = cascade(COSTS, pos_label="ill", train_on=train_on, on_abstain="guess").fit(X, y)
    result = model.evaluate(X, y)
    assert model.rule_.combine == "cascade"
    assert result.cost < 0.9
    assert result.spend > 0
    assert (model.predict(X) == y).mean() > 0.85
    assert "Each stage" in model.report(X, y).html


def test_a_limit_on_missed_cases_gives_windows():
    model = cascade(Target(fnr=0.05, fpr=0.1)).fit(X, ILL)
    assert model.evaluate(X, ILL).fnr < 0.08


@pytest.mark.parametrize("goal", [COSTS, Costs(error=6, abstain=1.5)])
def test_it_says_which_stage_to_run_until_each_row_is_decided(goal):
    model = cascade(goal).fit(X, ILL)
    known = X.assign(blood=np.nan, scan=np.nan)
    with pytest.warns(UserWarning, match=r"Stage 1 \('blood'\) must be run next"):
        assert None in model.predict(known)
    for stage in (1, 2):
        waiting = np.array([step == ("run", stage) for step in model.step(known)])
        assert waiting.any()
        known.loc[waiting, TESTS[stage]] = X[TESTS[stage]]
    assert known.scan.isna().mean() > 0.3
    assert [label for _, label in model.step(known)] == model.predict(X).tolist()
    with pytest.raises(ValueError, match="NaN"):
        model.predict(X.assign(history=np.nan))
