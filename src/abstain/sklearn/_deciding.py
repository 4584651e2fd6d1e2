"""Applying a rule on the models' scores to the rows of `X`."""

from __future__ import annotations

import traceback
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from abstain._errors import InputError, listed, shown
from abstain._goals.costs import plain
from abstain._goals.limits import Goal, Target, costs_of
from abstain._goals.prices import prices_of
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.rule import Rule
from abstain._types import Array, Floats
from abstain.sklearn._data import cost_data

OWN_SCORES = ("scale", "top_label")
"""Doubts that do not arise, because an estimator makes its own scores."""


def refuse_ensembles(estimator: object) -> None:
    """Refuse a call from bagging, boosting, voting or stacking, which would drop each `None`.

    They ask an estimator nothing that it could decline, so only the caller tells.
    """
    for frame, _ in traceback.walk_stack(None):
        if frame.f_globals.get("__name__", "").startswith("sklearn.ensemble."):
            raise InputError(
                f"A scikit-learn ensemble around {type(estimator).__name__} would lose its "
                "abstentions. Put the ensemble inside it, or if every row is to be answered, pass "
                'on_abstain="guess".'
            )


def positive_last(classes: Array, pos_label: Any, goal: Goal | None) -> Array:
    """The classes, with `pos_label` second. Without one, the `goal` must not depend on it."""
    labels = classes.tolist()
    if pos_label is None:
        if goal is not None:
            _refuse_guessing_positive(labels, goal)
        return classes
    if len(labels) != 2 or plain(pos_label) not in labels:
        raise InputError(
            f"pos_label must be one of two classes, but it is {shown(pos_label)} and the classes "
            f"are {listed(labels)}."
        )
    return classes if labels[1] == plain(pos_label) else classes[::-1]


def _refuse_guessing_positive(labels: list[Any], goal: Goal) -> None:
    """Which of two labels sorts last is an accident, unless they follow a convention."""
    if len(labels) == 2 and labels not in ([0, 1], [-1, 1]) and _has_sides(goal):
        raise InputError(
            f"The labels are {shown(labels[0])} and {shown(labels[1])}, and the goal treats them "
            f"differently. Say which is positive: pos_label={shown(labels[0])} or "
            f"pos_label={shown(labels[1])}."
        )


def _has_sides(goal: Goal) -> bool:
    """Whether swapping negative and positive changes the goal. A matrix names its classes."""
    if isinstance(goal, Target) and (goal.ppv, goal.fpr) != (goal.npv, goal.fnr):
        return True
    costs = costs_of(goal)
    if costs is None or costs._matrix:
        return False
    (tn, fp, on_negative), (fn, tp, on_positive) = prices_of(costs, (0, 1)).cells
    return (tn, fp, on_negative) != (tp, fn, on_positive)


def decide(rule: Rule, scores: Floats, X: Any) -> Decisions:
    """The rule's decisions, given what else it needs from `X`."""
    if "row_id" in rule._reads.categories:
        return rule.decide(scores, row_id=_contents(X), confirm=OWN_SCORES)
    return rule.decide(scores, data=cost_data(X, rule._reads.columns), confirm=OWN_SCORES)


def _contents(X: Any) -> list[str]:
    """Each row as text. As an id, it draws the same lot in any batch."""
    if issparse(X):
        rows = csr_array(X).tolil()
        return [str(row) for row in zip(rows.rows, rows.data, strict=True)]
    return [str(row) for row in np.asarray(X, dtype=object).tolist()]
