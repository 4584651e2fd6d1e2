"""A fitted rule of every kind and variety, and rows to run them on."""

from functools import cache

import numpy as np
from scipy.special import expit, softmax

import abstain
from abstain import Budget, Costs, Stage, Target

COSTS = Costs(false_negative=5, false_positive=2, abstain=0.4)
BY_ROW = Costs(false_negative="amount + 1", false_positive=2, abstain=0.4)
ONE_PRICE = Costs(error=5, abstain=1)
MATRIX = Costs.from_matrix([[0, 2, 9, 1], [3, 0, 3, 1], [4, 5, 0, 1.5]], [0, 1, 2])
MODELS, CLASSES = ["a", "b", "c"], ["p0", "p1", "p2"]


def rows(size=600, seed=0):
    rng = np.random.default_rng(seed)
    y, kind = rng.random(size) < 0.4, rng.integers(0, 3, size)
    margins = rng.normal(np.outer([2, 1.8, 1.6], y - 0.5))
    proba = softmax(2 * rng.normal(1.5 * np.eye(3)[kind]), axis=1)
    columns = {"a": expit(margins[0]), "b": margins[1], "c": expit(margins[2]).round(1)}
    columns |= dict(zip(CLASSES, proba.T, strict=True))
    for name, low in (("cheap", 0.4), ("dear", 0.7)):
        columns[name] = rng.uniform(low, 1, size)
        columns[f"{name}_right"] = rng.random(size) < columns[name]
    labels = {"y": np.where(y, "fraud", "ok"), "class": kind, "batch": np.arange(size) // 3}
    return columns | labels | {"amount": rng.lognormal(1, 1, size).round(2)}


@cache
def fitted():
    """Rules by name."""
    data = rows()

    def window(goal, score="a", **options):
        return abstain.fit("y", score, goal, data=data, pos_label="fraud", **options)

    def ensemble(combine, **options):
        return abstain.fit_ensemble(
            "y", MODELS, COSTS, combine=combine, data=data, pos_label="fraud", **options
        )

    def classes(goal=ONE_PRICE, **options):
        return abstain.fit_multiclass(
            "class", CLASSES, goal, classes=[0, 1, 2], data=data, **options
        )

    stages = [Stage("cheap_right", "cheap", 0.01), Stage("dear_right", "dear", 0.1)]
    return {
        "window": window(BY_ROW, prevalence=0.2, sample_weight="amount"),
        "window_certified": window(Target(npv=0.8, confidence=0.9)),
        "window_grouped": window(Target(error=0.15, confidence=0.9), groups="batch"),
        "mixture": window(Budget(0.15), "c", method="randomized"),
        "expected_cost": window(Budget(0.2, costs=BY_ROW), method="expected_cost"),
        "gate": abstain.fit_gate("cheap_right", "cheap", ONE_PRICE, data=data),
        "class_gates": classes(per_class=True),
        "class_gates_margin": classes(MATRIX, gate_on="margin"),
        "class_gates_entropy": classes(Budget(0.2), gate_on="entropy"),
        **{f"ensemble_{name}": ensemble(name) for name in ("best", "sum", "majority", "conquer")},
        "ensemble_cascade": ensemble("cascade", stage_costs=[0, 0.01, "amount * 0.002"]),
        "segments": window(Budget(0.2, costs=COSTS), by="class", method="smooth"),
        "segments_certified": window(Target(npv=0.7, confidence=0.9), by="class"),
        "segments_gates": abstain.fit_gate(
            "cheap_right", "cheap", ONE_PRICE, data=data, by="class"
        ),
        "segments_expected_cost": window(BY_ROW, by="class", method="expected_cost"),
        "cascade": abstain.fit_cascade(stages, ONE_PRICE, data=data),
    }


@cache
def listing():
    """The rules that answer with lists, by name. They stand apart, since they have no SQL."""

    def fit(goal, **options):
        options |= {"classes": [0, 1, 2], "data": rows()}
        return abstain.fit_shortlist("class", CLASSES, goal, **options)

    def tags(goal):
        return abstain.fit_multilabel(
            ["cheap_right", "dear_right"], ["cheap", "dear"], goal, data=rows()
        )

    return {
        "multilabel": tags(ONE_PRICE),
        "multilabel_certified": tags(Target(error=0.4, confidence=0.9)),
        "shortlist": fit(ONE_PRICE, extra_cost=0.6),
        "shortlist_certified": fit(Target(overall_error=0.1, confidence=0.9), per_class=True),
    }


def decide(rule, data):
    ids = {"row_id": range(len(data["a"]))} if isinstance(rule, abstain.Mixture) else {}
    return rule.decide(data=data, **ids).to_list()
