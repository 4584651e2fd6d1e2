import numpy as np
import pytest
from sklearn.base import clone
from sklearn.datasets import make_moons
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.naive_bayes import GaussianNB
from sklearn.svm import SVC

import abstain
from abstain import InputError, Stage, Target
from abstain.sklearn import CascadeClassifier, EnsembleClassifier
from tests.sklearn.common import COSTS, EVEN, NAMES, X3, Y3, Spy, X, Y, numbered, spied

PAIR = [("bayes", GaussianNB()), ("logistic", LogisticRegression())]
MOONS, SIDE = make_moons(1500, noise=0.3, random_state=0)
MOONS = numbered(MOONS)


class CurvedSpy(Spy):
    def fit(self, X, y, sample_weight=None):
        return super().fit(self._curved(X), y, sample_weight)

    def predict_proba(self, X):
        return super().predict_proba(self._curved(X))

    @staticmethod
    def _curved(X):
        return np.column_stack([X, X[:, 1] ** 2, X[:, 1] ** 3])


def cascade(goal=EVEN, stage_costs=(0.001, 0.02), **options):
    stages = [("cheap", Spy()), ("dear", CurvedSpy(C=100))]
    return CascadeClassifier(stages, goal, stage_costs=stage_costs, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"combine": "best"},
        {"combine": "sum"},
        {"combine": "majority", "weighting": "others"},
        {"combine": "conquer", "abstain_factor": 0.9},
        {"combine": "conquer", "ramp": 3},
    ],
)
def test_an_ensemble_is_fitted_on_out_of_fold_scores(options):
    model = EnsembleClassifier(PAIR, COSTS, pos_label="fraud", **options).fit(X, NAMES[Y])
    held = np.column_stack(
        [cross_val_predict(e, X, Y, method="predict_proba")[:, 0] for _, e in PAIR]
    )
    rule = abstain.fit_ensemble(NAMES[Y], held, COSTS, pos_label="fraud", **options)
    scores = np.column_stack([clone(e).fit(X, Y).predict_proba(X)[:, 0] for _, e in PAIR])
    assert model.predict(X).tolist() == rule.decide(scores).to_list()
    assert model.rule_.score_columns == ("bayes", "logistic")
    assert model.score(X, NAMES[Y]) == -abstain.evaluate(rule, NAMES[Y], scores).cost


def test_a_mixture_of_models_decides_a_row_alike_in_any_batch():
    model = EnsembleClassifier(PAIR, abstain.Budget(0.2), combine="mixture").fit(X, Y)
    assert model.predict(X[::-3]).tolist() == model.predict(X)[::-3].tolist()
    assert model.decide(X).abstained.mean() == pytest.approx(0.2, abs=0.07)


def test_members_are_parameters():
    grid = {"logistic__C": [0.5], "bayes": [SVC()], "combine": ["sum"]}
    search = GridSearchCV(EnsembleClassifier(PAIR, COSTS, combine="best"), grid, cv=2).fit(X, Y)
    first, second = search.best_estimator_.estimators_
    assert (type(first), second.C, PAIR[1][1].C) == (SVC, 0.5, 1)


@pytest.mark.parametrize(("features", "y"), [(X, Y), (X3, Y3)])
def test_a_cascade_is_tuned_on_out_of_fold_answers(features, y):
    stages = []
    for (_, estimator), cost in zip(PAIR, [0.001, 0.002], strict=True):
        proba = cross_val_predict(estimator, features, y, method="predict_proba")
        stages.append(Stage(proba.argmax(axis=1) == y, proba.max(axis=1), cost))
    model = CascadeClassifier(PAIR, EVEN, stage_costs=[0.001, 0.002]).fit(features, NAMES[y])
    assert model.rule_ == abstain.fit_cascade(stages, EVEN)


def test_a_later_model_sees_only_the_rows_that_reach_it():
    model = cascade().fit(MOONS, NAMES[SIDE])
    cheap, dear = model.estimators_
    predicted = model.predict(MOONS)
    (asked,) = dear.asked_
    first, second = (spy.predict_proba(MOONS) for spy in (cheap, dear))
    reach = first.max(axis=1) < model.rule_.gates[0].threshold
    left = reach & (second.max(axis=1) < model.rule_.gates[1].threshold)
    assert 0 < left.sum() < reach.sum() < len(MOONS)
    assert asked.tolist() == reach.nonzero()[0].tolist()

    best = NAMES[np.where(reach, second.argmax(axis=1), first.argmax(axis=1))]
    assert predicted.tolist() == np.where(left, None, best).tolist()
    assert model.set_params(on_abstain="guess").predict(MOONS).tolist() == best.tolist()
    assert np.isnan(model.scores(MOONS)[:, 1]).tolist() == (~reach).tolist()
    cost = 0.001 + 0.02 * reach + np.where(left, 0.2, best != NAMES[SIDE])
    assert model.score(MOONS, NAMES[SIDE]) == pytest.approx(-cost.mean())

    dear.asked_.clear()
    model.predict(MOONS[~reach])
    assert dear.asked_ == []


@pytest.mark.parametrize(
    ("stage_costs", "skipped"), [((0, 9), (1,)), ((9, 0), (0,)), ((9, 9), (0, 1))]
)
@pytest.mark.parametrize("train_on", ["all", "delegated"])
def test_a_skipped_model_is_never_called(stage_costs, skipped, train_on):
    model = cascade(stage_costs=stage_costs, train_on=train_on).fit(MOONS, SIDE)
    for spy in model.estimators_:
        spy.asked_.clear()
    assert None in model.predict(MOONS)
    assert model.rule_.skipped == skipped
    assert [not spy.asked_ for spy in model.estimators_] == [0 in skipped, 1 in skipped]
    assert (model.set_params(on_abstain="guess").predict(MOONS) == SIDE).mean() > 0.8


def test_a_delegated_model_is_trained_on_the_rows_that_the_first_passes_on():
    reach = ~np.isnan(cascade().fit(MOONS, SIDE).scores(MOONS)[:, 1])
    model = cascade(train_on="delegated")
    spies = spied(model, MOONS, SIDE)
    cheap, dear = model.estimators_
    sure = cheap.predict_proba(MOONS).max(axis=1)
    assert len(cheap.trained_) == len(MOONS)
    assert sure[dear.trained_].max() < np.delete(sure, dear.trained_).min()
    assert len(dear.trained_) == pytest.approx(reach.sum(), rel=0.05)
    folds = [spy for spy in spies if type(spy) is CurvedSpy and spy is not dear]
    assert [set(spy.trained_) & set(spy.asked_[0]) for spy in folds] == [set()] * 10


@pytest.mark.parametrize("train_on", ["all", "delegated"])
def test_no_model_of_a_certified_cascade_is_trained_on_the_certifying_rows(train_on):
    goal = Target(error=0.1, confidence=0.9, costs=EVEN)
    model = cascade(goal, cv=2, train_on=train_on)
    spies = spied(model, MOONS, SIDE)
    held = set(model.estimators_[1].asked_[-1])
    assert len(held) == 750
    assert not any(held & set(spy.trained_) for spy in spies)
    assert model.rule_.certificate.bounds == {"error": 0.1}


def test_frozen_and_fresh_models_mix():
    frozen = FrozenEstimator(CurvedSpy().fit(MOONS[:500], SIDE[:500]))
    model = cascade().set_params(dear=frozen)
    assert [type(spy) for spy in spied(model, MOONS[500:], SIDE[500:])] == [Spy] * 6
    assert model.estimators_[1] is frozen


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (EnsembleClassifier([GaussianNB()], EVEN, combine="sum"), "list of \\(name, classifier\\)"),
        (EnsembleClassifier(PAIR * 2, EVEN, combine="sum"), "different names"),
        (EnsembleClassifier([("cv", GaussianNB())], EVEN, combine="sum"), "unlike any parameter"),
        (EnsembleClassifier(PAIR, EVEN, combine="mean"), "Unknown combine"),
        (cascade(stage_costs=[1]), "a cost for each of the 2"),
        (cascade(stage_costs=[1, -1]), "cannot be negative"),
        (cascade(train_on="hard"), "Unknown train_on"),
    ],
)
def test_bad_input(model, message):
    with pytest.raises(InputError, match=message):
        model.fit(MOONS, SIDE)
