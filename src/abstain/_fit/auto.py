"""`method="auto"`: whether to smooth, going by counts in the rows.

The exact rule fits the noise around each threshold, and that noise is set by the rarer class, or
by the errors that a target allows. A smooth curve has less noise but some bias, which more rows do
not remove. `benchmarks.default_method` measures the result.
"""

from __future__ import annotations

from dataclasses import replace

from abstain._fit.problem import Problem
from abstain._goals.limits import FLOORS, Goal, Target, confidence_of, costs_of
from abstain._goals.prices import cost_columns

FEWEST_ROWS = 50
"""Fewer rows say too little about the shape of a curve."""

MOST_ROWS = 500_000
"""With more rows, only the exact fit is quick and can leave them in their engine."""

ENOUGH = 300
"""From so many rows of the rarer class, the exact rule is about as good as the smooth one."""

MANY_ROWS, ENOUGH_AMONG_MANY = 5_000, 100
"""Among many rows a rare class lies in a thin tail of the scores, where a curve has most bias."""

ENOUGH_WITH_COSTS_BY_ROW = 3_000
"""A few dear rows then carry most of the cost."""


def chosen_method(problem: Problem, segments: int) -> str:
    """Which of `"smooth"` and `"exact"` should do better on new rows."""
    strictest = _strictest_rate(problem.goal)
    if "smooth" not in problem.kind.methods or not strictest:  # a curve's chances are never 0
        return "exact"
    is_sampled = problem.rows.log is not None and not problem.rows.log.is_whole
    if confidence_of(problem.goal) and segments == 1 and not is_sampled:
        return "exact"  # a certificate has its own way of fitting
    problem.count_rows()
    if problem.rows.total > MOST_ROWS * segments or problem.rows.label_count() < FEWEST_ROWS:
        return "exact"
    trial = problem.trial
    if trial:  # the labels that test a rule must have no say in how it is fitted
        problem = replace(problem, rows=trial.learning)
    allowed_errors = strictest * problem.rows.label_count()
    scarce = min(problem.kind.rarer_per_rule(problem), allowed_errors)
    enough, is_many = ENOUGH, problem.rows.label_count() >= MANY_ROWS * segments
    if cost_columns(costs_of(problem.goal)):
        enough = ENOUGH_WITH_COSTS_BY_ROW
    elif strictest == 1 and is_many and not problem.kind.several_scores:
        enough = ENOUGH_AMONG_MANY
    return "smooth" if scarce < enough * segments else "exact"


def _strictest_rate(goal: Goal) -> float:
    """The least share of wrong answers that any of a target's limits allows."""
    if not isinstance(goal, Target):
        return 1.0
    if goal.cost_per_answer == 0 or goal.improvement == 1:
        return 0.0
    rates = [
        1 - limit if name in FLOORS else limit
        for name, limit in goal._limits.items()
        if name not in ("cost_per_answer", "improvement")
    ]
    return min(rates, default=1.0)
