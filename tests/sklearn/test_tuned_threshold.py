"""`cost_scorer` as the objective of scikit-learn's own threshold search."""

import pickle

import numpy as np
import pytest
from sklearn import config_context
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import TunedThresholdClassifierCV

from abstain import Costs, InputError
from abstain.sklearn import cost_scorer
from tests.sklearn.common import COSTS, NAMES, X, Y

THRESHOLDS = np.linspace(0.05, 0.95, 19)


def tuned(scorer, y, **params):
    model = LogisticRegression().fit(X, y)
    options = {"cv": "prefit", "refit": False, "thresholds": THRESHOLDS}
    return TunedThresholdClassifierCV(model, scoring=scorer, **options).fit(X, y, **params)


@pytest.mark.parametrize(("y", "pos_label"), [(Y, None), (NAMES[1 - Y], "fraud")])
def test_it_finds_the_cheapest_threshold(y, pos_label):
    scorer = cost_scorer(COSTS, pos_label=pos_label)
    search = pickle.loads(pickle.dumps(tuned(scorer, y)))
    called = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1] >= THRESHOLDS[:, None]
    costs = np.where(Y == 1, 5 * ~called, called).mean(axis=1)
    assert search.best_threshold_ == THRESHOLDS[costs.argmin()] < 0.5
    assert search.best_score_ == pytest.approx(-costs.min()) == scorer(search, X, y)


def test_weights_reach_it_through_folds():
    with config_context(enable_metadata_routing=True):
        scorer = cost_scorer(COSTS).set_score_request(sample_weight=True)
        model = LogisticRegression().set_fit_request(sample_weight=False)
        search = TunedThresholdClassifierCV(model, scoring=scorer, cv=2, thresholds=THRESHOLDS)
        assert search.fit(X, Y, sample_weight=np.where(Y, 1, 50)).best_threshold_ > 0.5


def test_refusals():
    with pytest.raises(InputError, match="Say which is positive"):
        tuned(cost_scorer(COSTS), NAMES[Y])
    with pytest.raises(InputError, match="does not show X"):
        tuned(cost_scorer(Costs(false_negative="amount", false_positive=1)), Y)
