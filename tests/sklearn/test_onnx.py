"""`skl2onnx` converts a classifier and its rule into one graph."""

import numpy as np
import pandas as pd
import pytest
from skl2onnx import to_onnx
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import RandomForestClassifier
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LogisticRegression
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.svm import SVC, LinearSVC

from abstain import Budget, Costs, InputError
from abstain.sklearn import AbstainingClassifier
from tests.backends.test_onnx import session_of
from tests.sklearn.common import COSTS, EVEN, NAMES, X3, Y3, X, Y

BY_ROW = Costs(false_negative="amount", false_positive=1, abstain=0.3)
FRAME = pd.DataFrame({"a": X[:, 0], "b": X[:, 1], "amount": 5 * X[:, 2] ** 2}, dtype=np.float32)


def assert_agrees(model, rows, rule, **options):
    session = session_of(to_onnx(model, rows[:1], **options))
    feed = {"X": rows}
    if isinstance(rows, pd.DataFrame):
        feed = {name: rows[[name]].to_numpy() for name in rows}
    [positions] = session.run(["decision"], feed)
    expected = model.predict(rows).tolist()
    assert len(set(expected)) > 1
    assert [None if at == -1 else rule.labels[at] for at in positions] == expected


@pytest.mark.filterwarnings("ignore:Attribute `prob:FutureWarning")  # skl2onnx reads it from an SVC
@pytest.mark.parametrize(
    ("estimator", "options"),
    [
        (LogisticRegression(), {}),
        (LogisticRegression(), {"on_abstain": "guess"}),
        (make_pipeline(StandardScaler(), LinearSVC()), {}),
        (SVC(), {}),
        (RandomForestClassifier(5, random_state=0), {}),
    ],
)
def test_two_classes_and_three(estimator, options):
    two = AbstainingClassifier(estimator, COSTS, cv=2, pos_label="fraud", **options)
    three = AbstainingClassifier(estimator, Budget(0.3), cv=2, gate_on="margin", **options)
    for model, rows, y in ((two, X, Y), (three, X3, Y3)):
        model.fit(rows, NAMES[y])
        assert_agrees(model, rows.astype(np.float32), model.rule_)


def test_a_frozen_model_in_doubles_and_an_earlier_opset():
    model = AbstainingClassifier(FrozenEstimator(LogisticRegression().fit(X, Y)), EVEN).fit(X, Y)
    assert_agrees(model, X, model.rule_)
    assert_agrees(model, X, model.rule_, target_opset=15)


def test_at_the_end_of_a_pipeline():
    model = make_pipeline(StandardScaler(), AbstainingClassifier(LogisticRegression(), EVEN))
    assert_agrees(model.fit(X, Y), X.astype(np.float32), model[-1].rule_)


def test_costs_read_the_columns_of_a_frame():
    rows = FRAME.assign(shop=NAMES[Y3])
    columns = make_column_transformer((OneHotEncoder(), ["shop"]), (StandardScaler(), ["a", "b"]))
    inner = make_pipeline(columns, LogisticRegression())
    model = AbstainingClassifier(inner, BY_ROW, cv=2, method="expected_cost").fit(rows, Y)
    assert_agrees(model, rows, model.rule_)
    with pytest.raises(InputError, match="'amount', which is not an input"):
        to_onnx(model, rows.drop(columns="amount")[:1])


def test_a_frame_of_numbers():
    model = AbstainingClassifier(LogisticRegression(), BY_ROW, cv=2, method="expected_cost")
    session = session_of(to_onnx(model.fit(FRAME, Y), FRAME.to_numpy()[:1]))
    [positions] = session.run(None, {"X": FRAME.to_numpy()})
    assert positions.tolist() == model.decide(FRAME).fill(-1).tolist()


def test_a_threshold_that_float32_cannot_keep_is_refused():
    rows = np.tile(X3, 20)  # naive Bayes counts each copy as fresh evidence
    model = AbstainingClassifier(GaussianNB(), Budget(0.5), cv=2).fit(rows, Y3)
    with pytest.raises(InputError, match=r"threshold 0\.999999.* float32"):
        to_onnx(model, rows[:1].astype(np.float32))
    assert_agrees(model, rows, model.rule_)
    model.set_params(estimator=CalibratedClassifierCV(GaussianNB(), cv=2)).fit(rows, Y3)
    assert_agrees(model, rows.astype(np.float32), model.rule_)
