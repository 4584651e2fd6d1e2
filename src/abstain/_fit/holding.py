"""Making a rule that only aims at a `Target` meet it on the fitting rows too.

A rule that is solved on a smooth curve can miss a limit when its errors are counted. It is then
solved again for a tighter limit: the loosest, by bisection, at which the count is within the real
one. The rule thus has to satisfy both the curve and the rows, which offsets the luck of either.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TypeVar

from abstain._errors import InfeasibleError
from abstain._goals.limits import FLOORS, Goal, Target

R = TypeVar("R")
_FIRST_STEP, _PRECISION = 1 / 16, 1 / 32
"""As shares of the limit."""

_MOST_ROUNDS = 4
_STRICT, _FEW_ERRORS, _AIM = 0.05, 10, 0.95


def aimed(goal: Goal, rows: float) -> Goal:
    """The goal to solve for first. New rows overshoot a strict limit that allows few errors."""
    if isinstance(goal, Target) and goal.error and goal.error < min(_STRICT, _FEW_ERRORS / rows):
        return replace(goal, error=_AIM * goal.error)
    return goal


def holding(
    rule: R, target: Target, learn: Callable[[Target], R], missed: Callable[[R], list[str]]
) -> R | None:
    """`rule` or a stricter one that misses no limit; `None` if none was found.

    Args:
        rule: What `learn` gives for the `target`.
        missed: The names of the target's limits that a rule misses on the rows.
    """
    for _ in range(_MOST_ROUNDS):  # meeting one limit can break another
        names = missed(rule)
        if not names:
            return rule
        found = _loosest(target, names[0], learn, missed)
        if found is None:
            return None
        target, rule = found
    return None if missed(rule) else rule


def _loosest(
    target: Target, name: str, learn: Callable[[Target], R], missed: Callable[[R], list[str]]
) -> tuple[Target, R] | None:
    """A miss is usually slight, so the steps start small and double before the bisection."""
    found, limit = None, getattr(target, name)
    flawless = 1.0 if name in (*FLOORS, "improvement") else 0.0
    tight, too_loose = 0.0, 1.0
    while too_loose - tight > _PRECISION:
        step = max(1 - too_loose, _FIRST_STEP)
        share = max(too_loose - step, (too_loose + tight) / 2)
        tighter = replace(target, **{name: flawless + share * (limit - flawless)})
        try:
            rule = learn(tighter)
        except InfeasibleError:
            tight = share
            continue
        if name in missed(rule):
            too_loose = share
        else:
            tight, found = share, (tighter, rule)
    return found
