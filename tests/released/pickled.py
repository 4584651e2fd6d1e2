"""What each release pickles. The pickles name `Centroids`, so it must stay in this module."""

from copy import deepcopy

import numpy as np
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin

import abstain
from abstain import Budget, Costs, Stage, Target
from abstain.sklearn import AbstainingClassifier, CascadeClassifier, EnsembleClassifier
from tests.rules import examples


class Centroids(ClassifierMixin, BaseEstimator):
    """A classifier whose pickle does not depend on the release of scikit-learn."""

    def __init__(self, columns=1):
        self.columns = columns

    def fit(self, X, y):
        self.classes_ = np.unique(y)
        self.means_ = np.array([X[y == c, : self.columns].mean(axis=0) for c in self.classes_])
        return self

    def predict_proba(self, X):
        return softmax(-((X[:, None, : self.columns] - self.means_) ** 2).sum(axis=2), axis=1)


def features(rows):
    return np.nan_to_num(np.array([rows[name] for name in examples.MODELS], dtype=float).T)


def goals():
    return {
        "costs": Costs(false_negative="amount + 1", false_positive=2, abstain=0.4),
        "matrix": examples.MATRIX,
        "budget": Budget(0.2, costs=examples.COSTS, confidence=0.9),
        "target": Target(npv=0.9, ppv=0.8, confidence=0.95),
        "cheapest": Target(overall_error=0.1, max_abstention=0.3, costs=examples.COSTS),
        "spend": Budget(max_spend=0.05),
    }


def varieties():
    """Rules whose files have keys that those of `examples` lack."""
    data = examples.rows()
    data["quality"] = np.where(data["cheap_right"], 0.9, 0.2)
    stages = [
        Stage("quality", "cheap", 0.01, graded=True),
        Stage("dear_right", None, "amount * 0.01"),
    ]
    precise = {"classes": [0, 1, 2], "per_class": True, "data": data}
    binary = {"data": data, "pos_label": "fraud"}
    routed = [Stage("cheap_right", "cheap", 0.1, routed=True), Stage("dear_right", None, 0.5)]
    return {
        "gate_signals": abstain.fit_gate(
            "cheap_right", ["cheap", "dear", "a > 0.5"], examples.ONE_PRICE, data=data
        ),
        "window_stacked": abstain.fit_ensemble(
            "y", examples.MODELS, examples.COSTS, combine="stack", **binary
        ),
        "cascade_routed": abstain.fit_cascade(routed, Costs(error=2, abstain=1), data=data),
        "cascade_unscored": abstain.fit_cascade(stages, Budget(max_spend=0.03), data=data),
        "window_expression": abstain.fit("y", "a + 0.5*c", goals()["cheapest"], **binary),
        "class_gates_certified": abstain.fit_multiclass(
            "class", examples.CLASSES, Target(ppv=0.8, confidence=0.9), **precise
        ),
    }


def labelling(plan=None, rounds=2):
    """A plan after some more rounds of labels."""
    data, goal = examples.rows(), Target(error=0.2, confidence=0.9)
    plan = plan or abstain.Labelling(data["a"], goal, max_labels=200)
    for _ in range(rounds):
        rows = plan.ask(20)
        plan.tell(rows, 1 * (data["y"][rows] == "fraud"))
    return plan


def estimators():
    data, pairs = examples.rows(), [("small", Centroids()), ("large", Centroids(3))]
    models = {
        "classifier": AbstainingClassifier(Centroids(3), examples.COSTS, pos_label="fraud"),
        "ensemble": EnsembleClassifier(pairs, examples.COSTS, combine="conquer", pos_label="fraud"),
        "cascade": CascadeClassifier(pairs, examples.ONE_PRICE, stage_costs=[0.01, 0.1]),
    }
    return {name: model.fit(features(data), data["y"]) for name, model in models.items()}


def everything():
    return {
        "rules": examples.fitted() | examples.listing() | varieties(),
        "plan": labelling(),
        "goals": goals(),
        "estimators": estimators(),
        "scorer": abstain.sklearn.cost_scorer(examples.COSTS, pos_label="fraud"),
    }


def answers(stored, rows):
    """What the estimators and the scorer say of some rows, and where the plan ends."""
    X = features(rows)
    found = {}
    for name, model in stored["estimators"].items():
        found[name] = model.predict(X).tolist()
        found[f"{name} guesses"] = model.set_params(on_abstain="guess").predict(X).tolist()
        model.set_params(on_abstain="none")
    if "plan" in stored:
        found["plan"] = labelling(deepcopy(stored["plan"]), rounds=10).rule().to_dict()["upper"]
    truth = found["cascade guesses"]
    return found | {"score": round(stored["scorer"](stored["estimators"]["ensemble"], X, truth), 9)}
