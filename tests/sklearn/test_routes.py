"""No way of using an estimator turns an abstention into a class."""

import ast
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import config_context, ensemble, multiclass
from sklearn import model_selection as selection
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import get_scorer
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils.estimator_checks import check_estimator

import abstain.sklearn
from abstain import Costs, InputError
from abstain.sklearn import AbstainingClassifier, CascadeClassifier, EnsembleClassifier, cost_scorer
from tests.sklearn.common import COSTS, EVEN, NAMES, X3, Y3, X, Y

PAIR = [("bayes", GaussianNB()), ("smoother", GaussianNB(var_smoothing=0.1))]
TAKES_NAN = ensemble.HistGradientBoostingClassifier(max_iter=2)
MODELS = [
    AbstainingClassifier(GaussianNB(), EVEN),
    EnsembleClassifier(PAIR, EVEN, combine="conquer"),
    CascadeClassifier(PAIR, EVEN, stage_costs=[0, 0.001]),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)
every_label = pytest.mark.parametrize(
    "y", [Y, Y == 1, 2 * Y - 1, NAMES[Y]], ids=["0/1", "bool", "-1/+1", "text"]
)


@pytest.mark.filterwarnings("ignore::UserWarning")  # the checks' labels are random
@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn.naive_bayes")
@pytest.mark.parametrize("model", [AbstainingClassifier(LogisticRegression(), EVEN), *MODELS[1:]])
def test_scikit_learns_own_checks(model):
    results = check_estimator(clone(model).set_params(on_abstain="guess"), on_skip=None)
    unmet = {result["check_name"] for result in results if result["status"] != "passed"}
    assert len(results) > 50
    assert unmet <= {"check_array_api_input"}  # skipped unless SciPy was started for it


@every_model
@every_label
def test_wrappers_that_pass_predictions_on_keep_none(model, y):
    fitted = clone(model).fit(X, y)
    expected = fitted.decide(X).to_list()
    assert set(expected) == {*y.tolist(), None}
    for wrapper in [
        make_pipeline(FunctionTransformer(), clone(model)).fit(X, y),
        selection.GridSearchCV(model, {"cv": [5]}, cv=2).fit(X, y),
        FrozenEstimator(fitted),
        pickle.loads(pickle.dumps(fitted)),
    ]:
        assert wrapper.predict(X).tolist() == expected


@every_model
@every_label
def test_cross_val_predict(model, y):
    predicted = selection.cross_val_predict(model, X, y, cv=selection.KFold(2))
    assert predicted[:200].tolist() == clone(model).fit(X[200:], y[200:]).decide(X[:200]).to_list()
    for method in ("predict_proba", "decision_function", "predict_log_proba"):
        with pytest.raises((AttributeError, ValueError), match=method):
            selection.cross_val_predict(model, X, y, method=method)


@every_label
@pytest.mark.parametrize("name", ["accuracy", "f1_macro", "balanced_accuracy", "roc_auc"])
def test_scorers_that_know_no_abstention_refuse(y, name):
    model = clone(MODELS[0]).fit(X, y)
    for order in (np.argsort(model.decide(X).abstained), np.argsort(~model.decide(X).abstained)):
        with pytest.raises((AttributeError, TypeError, ValueError), match="unknown|None|decision_"):
            get_scorer(name)(model, X[order], y[order])


@every_model
@pytest.mark.parametrize(
    "wrap",
    [
        lambda model: ensemble.VotingClassifier([("a", model)]),
        lambda model: ensemble.VotingClassifier([("a", model)], voting="soft"),
        lambda model: ensemble.StackingClassifier([("a", model)], cv=2),
        lambda model: CalibratedClassifierCV(model),
        lambda model: selection.TunedThresholdClassifierCV(model),
        lambda model: selection.FixedThresholdClassifier(model),
        lambda model: multiclass.OneVsRestClassifier(model),
        lambda model: multiclass.OneVsOneClassifier(model),
    ],
)
def test_wrappers_that_would_answer_every_row_refuse(model, wrap):
    with pytest.raises(
        (AttributeError, TypeError, ValueError), match="Cannot cast|NaN|predict_proba|would lose"
    ):
        wrap(model).fit(X, Y).predict(X)


@every_model
@pytest.mark.parametrize(
    "wrap",
    [
        ensemble.BaggingClassifier,
        ensemble.AdaBoostClassifier,
        lambda model: ensemble.BaggingClassifier(make_pipeline(model)),
        lambda model: ensemble.StackingClassifier([("a", model)], TAKES_NAN),
        lambda model: ensemble.StackingClassifier([("a", model.fit(X, Y))], TAKES_NAN, cv="prefit"),
    ],
)
def test_an_ensemble_that_would_lose_the_abstentions_is_refused(model, wrap):
    with pytest.raises(InputError, match="would lose its abstentions"):
        wrap(clone(model)).fit(X, Y)


def test_the_scorer_does_not_guess_the_positive_label():
    for model in (GaussianNB(), AbstainingClassifier(GaussianNB(), EVEN)):
        with pytest.raises(InputError, match="pos_label=1 or pos_label=2"):
            cost_scorer(COSTS)(model.fit(X, Y + 1), X, Y + 1)


def test_an_ensemble_may_use_guesses_or_sit_inside():
    guessing = clone(MODELS[0]).set_params(on_abstain="guess")
    voted = ensemble.VotingClassifier([("a", guessing)]).fit(X, Y).predict(X)
    assert voted.tolist() == guessing.fit(X, Y).predict(X).tolist()
    inside = AbstainingClassifier(ensemble.BaggingClassifier(GaussianNB(), 2, random_state=0), EVEN)
    assert None in inside.fit(X, Y).predict(X)


@pytest.mark.parametrize("positive", ["fraud", "ok"])
def test_the_scorer_follows_the_estimators_positive_class(positive):
    model = AbstainingClassifier(GaussianNB(), COSTS, pos_label=positive)
    weight = np.arange(len(Y))
    expected = clone(model).fit(X, NAMES[Y]).score(X, NAMES[Y], weight)
    search = selection.GridSearchCV(make_pipeline(model), {}, cv=2, scoring=cost_scorer(COSTS))
    fitted = FrozenEstimator(search.fit(X, NAMES[Y]))
    scorer = pickle.loads(pickle.dumps(cost_scorer(COSTS)))
    assert scorer(fitted, X, NAMES[Y], weight) == pytest.approx(expected)


def test_the_scorer_on_an_ordinary_classifier_with_costs_by_row():
    frame = pd.DataFrame(np.exp(X), columns=["amount", *"bcde"])
    model = GaussianNB().fit(frame, NAMES[Y])
    wrong = model.predict(frame) != NAMES[Y]
    scorer = cost_scorer(Costs(false_negative="amount", false_positive=2), pos_label="fraud")
    expected = np.where(Y == 0, frame["amount"], 2) @ wrong / len(Y)
    assert scorer(model, frame, NAMES[Y]) == pytest.approx(-expected)


def test_the_scorer_with_a_matrix():
    matrix = np.array([[0, 1, 2, 0.3], [3, 0, 1, 0.2], [1, 2, 0, 0.4]])
    costs = Costs.from_matrix(matrix, [2, 1, 0])
    model = AbstainingClassifier(GaussianNB(), costs).fit(X3, Y3)
    expected = matrix[2 - Y3, 2 - model.decide(X3).fill(-1)].mean()
    assert cost_scorer(costs)(model, X3, Y3) == pytest.approx(-expected)
    with pytest.raises(InputError, match="no price"):
        cost_scorer(Costs(error=1))(model, X3, Y3)


@pytest.mark.parametrize("several", [False, True])
def test_the_scorer_takes_routed_weights(several):
    weight, cv = np.arange(len(Y)), [(np.arange(200), np.arange(200, 400))]
    expected = clone(MODELS[0]).fit(X[:200], Y[:200]).score(X[200:], Y[200:], weight[200:])
    with config_context(enable_metadata_routing=True):
        scorer = cost_scorer(EVEN).set_score_request(sample_weight="value")
        scoring = {"score": scorer} if several else scorer
        result = selection.cross_validate(
            MODELS[0], X, Y, cv=cv, scoring=scoring, params={"value": weight}
        )
    assert result["test_score"] == pytest.approx([expected])


def test_a_search_with_several_scorers_takes_weights_without_routing():
    scoring = {"a": cost_scorer(EVEN), "b": cost_scorer(COSTS)}
    search = selection.GridSearchCV(MODELS[0], {}, cv=2, scoring=scoring, refit="a")
    assert -0.2 < search.fit(X, Y, sample_weight=1 + Y).best_score_ < 0


def test_nothing_private_is_imported_from_scikit_learn():
    names = [
        f"{node.module}.{alias.name}"
        for path in Path(abstain.sklearn.__file__).parent.glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sklearn")
        for alias in node.names
    ]
    assert names
    assert [name for name in names if "._" in name] == []


def test_without_scikit_learn_the_import_gives_the_install_line():
    code = "import sys; sys.modules['sklearn'] = None; import abstain.bounds, abstain.sklearn"
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert 'pip install ".[sklearn]"' in result.stderr.splitlines()[-1]
