"""What the fits of gates, classes, ensembles and cascades share."""

from __future__ import annotations

import warnings
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from abstain._errors import InfeasibleError, InputError
from abstain._fit.problem import Problem
from abstain._goals import checks
from abstain._goals.limits import SIDED, Budget, Goal, Target, checked_goal, costs_of
from abstain._guarantee.trial import certifiable, last_certified, split
from abstain._io.frames import opened
from abstain._rows.loaded import Classes, Rows, read_rows
from abstain._rules.rule import Rule
from abstain._types import Ints

R = TypeVar("R", bound=Rule)

_CANDIDATES = 30


def refuse_limits(goal: Goal, names: tuple[str, ...], what: str, instead: str) -> None:
    """Refuse, by name, the limits that a kind cannot take."""
    if isinstance(goal, Target) and (found := [name for name in goal._limits if name in names]):
        raise InputError(f"{what} cannot take a limit on {' or '.join(found)}. {instead}")


def rows_of(
    labels: Mapping[str, Any],
    scores: Mapping[str, Any],
    classes: Classes,
    goal: Goal,
    data: Any,
    **options: Any,
) -> Rows:
    """`read_rows` for a kind whose scores are not the chance of a positive class."""
    with opened(data) as table:
        if predicted := getattr(getattr(table, "file", None), "predicted", None):
            raise InputError(
                "predicted (--predicted) is for the probability of one of two classes. To tell a "
                f"gate which answers were right, name the label as 'TRUE_COLUMN == {predicted}'."
            )
        costs = costs_of(checked_goal(goal))
        return read_rows(labels, scores, classes, data=table, costs=costs, **options)


def seed(random_state: int) -> int:
    """`random_state`, if it is one."""
    return checks.whole("random_state", random_state)


def shares_of(actions: Ints, rows: Rows, labels: int) -> tuple[float, ...]:
    """The weighted share of each label and then of abstention, as a `Record` holds them."""
    weight = np.bincount(actions + 1, rows.full_weight() if rows.weighted else None, labels + 1)
    return tuple(round(share, 12) for share in np.roll(weight / weight.sum(), -1).tolist())


def certified(
    problem: Problem, learn: Callable[[Problem], R], can_tie: bool = False, thrifty: bool = False
) -> R:
    """Fit for a ladder of budgets on the learning rows, and test those rules on the others.

    Args:
        problem: Its goal is a `Budget` or a limit on error, with a confidence.
        learn: Fits the kind's rule for a goal without one.
        can_tie: Whether the rule for a budget of zero may still abstain on a new row.
        thrifty: Whether a rule that never abstains can trade more errors for less expense.
    """
    goal, _ = certifiable(problem)
    refuse_limits(goal, SIDED, "With confidence, this kind of rule", "Limit error instead.")
    learning, held_out = split(problem)
    steps = np.linspace(0, 1, _CANDIDATES)
    if isinstance(goal, Budget):
        goals = [Budget(share, costs=goal.costs) for share in goal.max_abstention * steps**0.5]
    else:
        goals = [Budget(share) for share in 0.9 * steps[::-1] ** 1.5]
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        rules = [learn(replace(problem, rows=learning, goal=each)) for each in goals]
        limit = goal.error if thrifty and isinstance(goal, Target) else None
        for error in [] if limit is None else (limit * np.linspace(0.5, 1.2, 15)).clip(max=1):
            with suppress(InfeasibleError):
                rule = learn(replace(problem, rows=learning, goal=Target(error=error)))
                rules += [rule] * (not rule.shares[None])
    candidates = [rule._with(notes=()) for rule in dict.fromkeys(rules)]
    return last_certified(candidates, problem, learning, held_out, first_never_abstains=not can_tie)
