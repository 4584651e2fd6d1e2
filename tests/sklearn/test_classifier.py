import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from scipy.special import ndtr, softmax
from sklearn import config_context
from sklearn import model_selection as selection
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier
from sklearn.naive_bayes import GaussianNB, MultinomialNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target
from abstain.sklearn import AbstainingClassifier, CascadeClassifier
from tests.sklearn.common import COSTS, EVEN, NAMES, X3, Y3, Spy, X, Y, numbered, spied

LOGISTIC = LogisticRegression()
CERTIFIED = Budget(0.3, confidence=0.9)
GROUPS = np.arange(len(Y)) // 2


def out_of_fold(estimator=LOGISTIC, features=X, y=Y, method="predict_proba", **options):
    return selection.cross_val_predict(estimator, features, y, method=method, **options)


def assert_same(window, expected):
    assert window.labels == expected.labels
    assert (window.lower, window.upper) == pytest.approx((expected.lower, expected.upper))


@pytest.mark.parametrize("goal", [COSTS, Budget(0.2), Target(error=0.15)])
@pytest.mark.parametrize("method", ["exact", "smooth"])
def test_the_rule_is_fitted_out_of_fold_and_the_model_on_every_row(goal, method):
    model = AbstainingClassifier(LOGISTIC, goal, method=method).fit(X, Y)
    assert model.rule_ == abstain.fit(Y, out_of_fold()[:, 1], goal, method=method)
    scores = LogisticRegression().fit(X, Y).predict_proba(X)[:, 1]
    assert model.predict(X).tolist() == model.rule_.decide(scores).to_list()
    assert not hasattr(LOGISTIC, "coef_")


@pytest.mark.parametrize("labels", [("fraud", "ok"), (False, True), (-1, 1), (3, 7), (0.0, 1.0)])
@pytest.mark.parametrize(
    ("frame", "column"),
    [
        (np.array, np.array),
        (np.ndarray.tolist, list),
        (sparse.coo_array, np.array),
        (lambda x: pd.DataFrame(x, index=range(len(x), 0, -1)), pd.Series),
        (pd.DataFrame, lambda y: pd.Series(pd.array(y))),
        (pl.DataFrame, pl.Series),
    ],
)
def test_containers_and_labels_keep_their_type(labels, frame, column):
    expected = AbstainingClassifier(LOGISTIC, COSTS).fit(X, Y).predict(X)
    model = AbstainingClassifier(LOGISTIC, COSTS, pos_label=labels[1])
    model.fit(frame(X), column([labels[y] for y in Y]))
    predicted = model.predict(frame(X))
    assert predicted.tolist() == [None if y is None else labels[y] for y in expected]
    assert set(map(type, predicted)) == {type(labels[0]), type(None)}


@pytest.mark.parametrize("response", ["predict_proba", "decision_function"])
def test_the_first_class_can_be_positive(response):
    model = AbstainingClassifier(LOGISTIC, COSTS, pos_label="fraud", response_method=response)
    values = out_of_fold(method=response)
    scores = values[:, 0] if values.ndim == 2 else -values
    assert model.fit(X, NAMES[Y]).rule_ == abstain.fit(NAMES[Y], scores, COSTS, pos_label="fraud")
    assert model.classes_.tolist() == ["fraud", "ok"]


def test_the_model_is_trained_on_the_users_own_labels():
    weighted = LogisticRegression(class_weight={"fraud": 9, "ok": 1})
    model = AbstainingClassifier(weighted, COSTS, pos_label="ok").fit(X, NAMES[Y])
    scores = out_of_fold(LogisticRegression(class_weight={0: 9, 1: 1}))[:, 1]
    assert model.rule_ == abstain.fit(NAMES[Y], scores, COSTS, pos_label="ok")


def test_guessing_keeps_the_answers_and_fills_the_rest_by_the_best_threshold():
    model = AbstainingClassifier(LOGISTIC, COSTS, pos_label="fraud").fit(X, NAMES[Y])
    rule = abstain.fit(NAMES[Y], out_of_fold()[:, 0], Budget(0, costs=COSTS), pos_label="fraud")
    guessed = model.set_params(on_abstain="guess").predict(X)
    assert guessed.tolist() == rule.decide(model.scores(X)).to_list()
    assert guessed.dtype == NAMES.dtype
    assert model.decide(X).abstained.any()


@pytest.mark.parametrize("options", [{}, {"per_class": True}, {"gate_on": "entropy"}])
@pytest.mark.parametrize("estimator", [LOGISTIC, RidgeClassifier()])
def test_many_classes(estimator, options):
    if hasattr(estimator, "predict_proba"):
        proba = out_of_fold(estimator, X3, Y3)
    else:
        proba = softmax(out_of_fold(estimator, X3, Y3, "decision_function"), axis=1)
    goal = Costs(error=1, abstain=0.3)
    model = AbstainingClassifier(estimator, goal, **options).fit(X3, NAMES[Y3])
    assert model.rule_ == abstain.fit_multiclass(NAMES[Y3], proba, goal, classes=NAMES, **options)
    assert {None} < set(model.predict(X3)) <= {*NAMES, None}
    guessed = model.set_params(on_abstain="guess").predict(X3)
    assert guessed.tolist() == model.estimator_.predict(X3).tolist()


def test_a_class_that_a_fold_never_saw_has_no_probability_there():
    y = np.where(np.arange(len(Y)) == 0, -5, Y)
    model = AbstainingClassifier(LOGISTIC, EVEN, cv=selection.KFold(4)).fit(X, y)
    with pytest.warns(RuntimeWarning, match="Number of classes"):
        proba = out_of_fold(y=y, cv=selection.KFold(4))
    assert model.rule_ == abstain.fit_multiclass(y, proba, EVEN, classes=[-5, 0, 1])
    with pytest.raises(InputError, match="Every class must be among"):
        model.set_params(response_method="decision_function").fit(X, y)


@pytest.mark.parametrize(
    "cv",
    [
        selection.TimeSeriesSplit(3),
        selection.ShuffleSplit(3, random_state=0),
        selection.RepeatedKFold(n_splits=2, n_repeats=2, random_state=0),
    ],
)
def test_splitters_that_are_not_partitions(cv):
    y, scores = [], []
    for train, held in cv.split(X):
        y += list(Y[held])
        scores += list(GaussianNB().fit(X[train], Y[train]).predict_proba(X[held])[:, 1])
    model = AbstainingClassifier(GaussianNB(), COSTS, cv=cv).fit(X, Y)
    assert model.rule_ == abstain.fit(y, scores, COSTS)


@pytest.mark.parametrize("cv", [3, selection.GroupKFold(3)])
@pytest.mark.parametrize("routing", [False, True])
def test_groups_stay_whole(cv, routing):
    groups = [f"patient {row % 50}" for row in range(len(Y))]
    with config_context(enable_metadata_routing=routing):
        *folds, _ = spied(AbstainingClassifier(Spy(), COSTS, cv=cv), numbered(X), Y, groups=groups)
    assert [set(fold.trained_ % 50) & set(fold.asked_[0] % 50) for fold in folds] == [set()] * 3


def test_folds_run_in_parallel():
    serial, parallel = (AbstainingClassifier(LOGISTIC, COSTS, n_jobs=n).fit(X, Y) for n in (1, 2))
    assert_same(parallel.rule_, serial.rule_)


def test_weights_reach_the_models_and_the_rule():
    weight = np.random.default_rng(0).random(len(Y))
    model = AbstainingClassifier(LOGISTIC, COSTS).fit(X, Y, weight)
    scores = out_of_fold(params={"sample_weight": weight})[:, 1]
    assert model.rule_ == abstain.fit(Y, scores, COSTS, sample_weight=weight)
    with pytest.warns(UserWarning, match="only the rule"):
        AbstainingClassifier(KNeighborsClassifier(), COSTS).fit(X, Y, weight)


def test_metadata_routing_through_a_search():
    weight, other = np.random.default_rng(0).random((2, len(Y)))
    with config_context(enable_metadata_routing=True):
        with pytest.raises(ValueError, match="not explicitly set"):
            AbstainingClassifier(Spy(), COSTS).fit(numbered(X), Y, weight)
        model = AbstainingClassifier(Spy().set_fit_request(sample_weight="training"), COSTS)
        model.set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        search = selection.GridSearchCV(model, {"cv": [2]}, cv=selection.GroupKFold(2))
        spies = spied(search, numbered(X), Y, sample_weight=weight, training=other, groups=GROUPS)
    assert all((spy.weights_ == other[spy.trained_]).all() for spy in spies)
    assert search.best_estimator_.rule_.to_dict()["fitted"]["weighted"]


def test_a_frozen_model_is_not_trained_and_every_row_fits_the_rule():
    fitted = Spy().fit(numbered(X)[:200], NAMES[Y[:200]])
    model = AbstainingClassifier(FrozenEstimator(fitted), COSTS, pos_label="ok")
    assert spied(model, numbered(X)[200:], NAMES[Y[200:]]) == []
    scores = fitted.predict_proba(numbered(X)[200:])[:, 1]
    assert model.rule_ == abstain.fit(NAMES[Y[200:]], scores, COSTS, pos_label="ok")
    with pytest.raises(InputError, match="the frozen model 'estimator' knows 'fraud', 'ok'"):
        model.fit(numbered(X), Y)
    with pytest.raises(InputError, match="nothing takes 'group'"):
        model.fit(numbered(X), NAMES[Y], group=GROUPS)


@pytest.mark.parametrize("groups", [None, GROUPS])
def test_the_certified_model_is_trained_once_and_never_on_the_certifying_rows(groups):
    model = AbstainingClassifier(Spy(), CERTIFIED, cv=2)
    (spy,) = spied(model, numbered(X), Y, groups=groups)
    (held,) = spy.asked_
    assert model.estimator_ is spy
    assert not set(held) & set(spy.trained_)
    scores, own = spy.predict_proba(numbered(X)[held])[:, 1], None
    if groups is not None:
        own = groups[held]
    assert model.rule_ == abstain.fit(Y[held], scores, CERTIFIED, groups=own)
    assert model.rule_.certificate.confidence == 0.9
    if groups is not None:
        assert set(groups[held]) == set(groups) - set(groups[spy.trained_])
        assert "average new group" in str(model.rule_)


def test_too_few_rows_to_certify_says_that_they_are_the_held_out_ones():
    with pytest.raises(InfeasibleError, match="the 80 held-out rows of 400"):
        AbstainingClassifier(LOGISTIC, Target(error=0.01, confidence=0.95)).fit(X, Y)


def test_a_split_that_would_void_the_certificate_is_refused():
    rows = np.arange(len(Y))
    with pytest.raises(InputError, match="one group on both sides"):
        AbstainingClassifier(LOGISTIC, CERTIFIED, cv=[(rows[::2], rows[1::2])]).fit(
            X, Y, groups=GROUPS
        )
    with pytest.raises(InputError, match="also trains on"):
        AbstainingClassifier(LOGISTIC, CERTIFIED, cv=[(rows, rows)]).fit(X, Y)


@pytest.mark.parametrize("copies", [1, 5])
def test_the_certificate_holds_in_simulation(copies):
    rng, runs, missed, issued = np.random.default_rng(0), 100, 0, 0
    goal = Target(error=0.1, confidence=0.9)
    for _ in range(runs):
        groups = np.repeat(np.arange(800), copies)
        y = np.sort(rng.integers(2, size=800))
        x = rng.normal(2 * y)[groups, None]
        model = AbstainingClassifier(
            LinearDiscriminantAnalysis(), goal, cv=2, response_method="decision_function"
        )
        try:
            model.fit(x, y[groups], groups=groups)
        except InfeasibleError:
            continue
        ends = np.array([model.rule_.lower, model.rule_.upper])
        low, high = (ends - model.estimator_.intercept_) / model.estimator_.coef_[0]
        wrong, right = ndtr(low - 2) + ndtr(-high), ndtr(low) + ndtr(2 - high)
        issued, missed = issued + 1, missed + (wrong / (wrong + right) > 0.1)
    assert issued > runs / 4
    assert missed <= 0.16 * runs


@pytest.mark.parametrize(
    "model",
    [
        AbstainingClassifier(LOGISTIC, CERTIFIED, cv=2),
        CascadeClassifier([("only", LOGISTIC)], CERTIFIED, stage_costs=[0], cv=2),
    ],
)
def test_copies_are_not_certified_without_their_groups(model):
    rows = X.repeat(10, axis=0), Y.repeat(10)
    with pytest.raises(InputError, match="look like copies"):
        model.fit(*rows)
    assert model.set_params(confirm="copies").fit(*rows).rule_.certificate


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("method", ["exact", "expected_cost"])
def test_costs_read_the_columns_of_each_fold(frame, method):
    data = frame({"a": X[:, 0], "b": X[:, 1], "c": X[:, 2], "amount": np.exp(X[:, 3])})
    costs = Costs(false_negative="2*amount", false_positive=1, abstain=0.3)
    pipeline = make_pipeline(StandardScaler(), LogisticRegression())
    model = AbstainingClassifier(pipeline, costs, method=method).fit(data, Y)
    rule = abstain.fit(Y, out_of_fold(pipeline, data)[:, 1], costs, data=data, method=method)
    assert model.predict(data).tolist() == rule.decide(model.scores(data), data=data).to_list()
    assert model.score(data, Y) == -abstain.evaluate(rule, Y, model.scores(data), data=data).cost
    if hasattr(StandardScaler().fit(data), "feature_names_in_"):  # before 1.9, not for Polars 2
        assert model.feature_names_in_.tolist() == ["a", "b", "c", "amount"]


def test_a_randomized_rule_decides_a_row_alike_in_any_batch():
    stump = DecisionTreeClassifier(max_depth=1, random_state=0)
    model = AbstainingClassifier(FrozenEstimator(stump.fit(X, Y)), Budget(0.2), method="randomized")
    predicted = model.fit(X, Y).predict(X)
    assert model.decide(X).abstained.mean() == pytest.approx(0.2, abs=0.06)
    assert model.predict(X[::-3]).tolist() == predicted[::-3].tolist()
    rows = sparse.csr_array(X)
    assert model.predict(rows[::3]).tolist() == model.predict(rows)[::3].tolist()


def test_text():
    texts = [" ".join(f"w{j}x{round(v)}".replace("-", "m") for j, v in enumerate(x)) for x in X]
    pipeline = make_pipeline(CountVectorizer(), MultinomialNB())
    model = AbstainingClassifier(pipeline, COSTS).fit(texts, Y)
    assert model.rule_ == abstain.fit(Y, out_of_fold(pipeline, texts)[:, 1], COSTS)


@pytest.mark.parametrize("goal", [COSTS, CERTIFIED])
def test_a_precomputed_kernel(goal):
    linear = AbstainingClassifier(SVC(kernel="linear", tol=1e-8), goal).fit(X, Y)
    kernel = AbstainingClassifier(SVC(kernel="precomputed", tol=1e-8), goal).fit(X @ X.T, Y)
    assert kernel.predict(X[:50] @ X.T).tolist() == linear.predict(X[:50]).tolist()
    assert kernel.n_features_in_ == len(X)


def test_score_is_what_the_goal_optimises():
    for goal, expected in [
        (COSTS, lambda result: -result.cost),
        (Budget(0.2, costs=COSTS), lambda result: -result.cost),
        (Budget(0.2), lambda result: -result.error),
        (Target(error=0.15), lambda result: 1 - result.abstention),
    ]:
        model = AbstainingClassifier(GaussianNB(), goal).fit(X, Y)
        result = abstain.evaluate(model.rule_, Y, model.scores(X))
        assert model.score(X, Y) == pytest.approx(expected(result))


@pytest.mark.parametrize(
    ("changes", "arguments", "message"),
    [
        ({"goal": 0.05}, {}, "goal must be"),
        ({"goal": Costs(error="amount", abstain=1)}, {}, "must be a data frame"),
        ({"on_abstain": "None"}, {}, "Did you mean 'none'"),
        ({"response_method": "predict"}, {}, "Unknown response_method"),
        ({"method": "best"}, {}, "Unknown method"),
        ({"pos_label": 2}, {}, "pos_label must be one of two"),
        ({"estimator": LinearRegression()}, {}, "no predict_proba or decision_function"),
        ({"estimator": LogisticRegression}, {}, "not a classifier"),
        ({"estimator": SVC(decision_function_shape="ovo")}, {"y": Y3}, "ovr"),
        ({"cv": []}, {}, "at least one split"),
        ({}, {"y": Y * 0}, "one class"),
        ({}, {"y": [None, *NAMES[Y[1:]]]}, "no label at row 0"),
        ({}, {"sample_weight": Y - 1.0}, "not negative"),
        ({}, {"groups": [None, *GROUPS[1:]]}, "groups is missing at row 0"),
    ],
)
def test_bad_input(changes, arguments, message):
    model = AbstainingClassifier(**{"estimator": LOGISTIC, "goal": EVEN, **changes})
    with pytest.raises(InputError, match=message):
        model.fit(**{"X": X, "y": Y, **arguments})
    with pytest.raises(NotFittedError):
        model.decide(X)
