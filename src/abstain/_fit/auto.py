"""`method="auto"`: whether to smooth, going by counts in the rows.

The exact rule fits the noise around each threshold, and that noise is set by the rarer class. A
smooth curve has less noise but some bias, which more rows do not remove. `benchmarks.methods`
measures where the two cross.
"""

from __future__ import annotations

from dataclasses import replace

from abstain._fit.problem import Problem
from abstain._goals.limits import FLOORS, Target

FEWEST_ROWS = 50
"""Fewer rows say too little about the shape of a curve."""

MOST_ROWS = 500_000
"""With more rows, only the exact fit is quick and can leave them in their engine."""

ENOUGH_OF_THE_RARER = 500
"""From so many rows of the rarer class, the exact rule is about as good as the smooth one."""


def chosen_method(problem: Problem, segments: int) -> str:
    """Which of `"smooth"` and `"exact"` should do better on new rows."""
    if "smooth" not in problem.kind.methods or _allows_no_error(problem):
        return "exact"
    problem.kind.count_rows(problem)
    if len(problem.rows) > MOST_ROWS * segments or problem.rows.label_count() < FEWEST_ROWS:
        return "exact"
    trial = problem.trial
    if trial:  # the labels that test a rule must have no say in how it is fitted
        problem = replace(problem, rows=trial.learning)
    is_noisy = problem.kind.rarer_per_rule(problem) < ENOUGH_OF_THE_RARER * segments
    return "smooth" if is_noisy else "exact"


def _allows_no_error(problem: Problem) -> bool:
    """Whether a limit can only be met by counting, since a curve's chances are never 0."""
    if not isinstance(problem.goal, Target):
        return False
    limits = problem.goal._limits
    return any(limit == (name in (*FLOORS, "improvement")) for name, limit in limits.items())
