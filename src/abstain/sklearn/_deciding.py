"""Applying a rule on the models' scores to the rows of `X`."""

from __future__ import annotations

from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from abstain._errors import InputError, listed, shown, warn
from abstain._goals.costs import plain
from abstain._goals.limits import Goal, Target, costs_of
from abstain._goals.prices import prices_of
from abstain._rules.deciding.decisions import Decisions
from abstain._rules.rule import Rule
from abstain._types import Array, Floats
from abstain.sklearn._data import cost_data


def positive_last(classes: Array, pos_label: Any, goal: Goal | None) -> Array:
    """The classes, with `pos_label` second. Without one, warn if the `goal` depends on it."""
    labels = classes.tolist()
    if pos_label is None:
        if goal is not None:
            _warn_of_default_positive(labels, goal)
        return classes
    if len(labels) != 2 or plain(pos_label) not in labels:
        raise InputError(
            f"pos_label must be one of two classes, but it is {shown(pos_label)} and the classes "
            f"are {listed(labels)}."
        )
    return classes if labels[1] == plain(pos_label) else classes[::-1]


def _warn_of_default_positive(labels: list[Any], goal: Goal) -> None:
    """Which of two words sorts last is an accident, so say so if the goal depends on it."""
    if len(labels) == 2 and isinstance(labels[0], str) and _has_sides(goal):
        warn(
            f"{shown(labels[1])} is taken as the positive class, only because it sorts after "
            f"{shown(labels[0])}, and the goal treats the two differently. Pass "
            f"pos_label={shown(labels[1])} to confirm that, or pos_label={shown(labels[0])}."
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
        return rule.decide(scores, row_id=_contents(X))
    return rule.decide(scores, data=cost_data(X, rule._reads.columns))


def _contents(X: Any) -> list[str]:
    """Each row as text. As an id, it draws the same lot in any batch."""
    if issparse(X):
        rows = csr_array(X).tolil()
        return [str(row) for row in zip(rows.rows, rows.data, strict=True)]
    return [str(row) for row in np.asarray(X, dtype=object).tolist()]
