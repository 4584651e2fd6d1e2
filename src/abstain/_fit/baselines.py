"""What a user could have had without abstaining, or without the model."""

from __future__ import annotations

import warnings
from dataclasses import replace

from abstain._assess.measures import Evaluation
from abstain._assess.outcomes import outcomes_of
from abstain._backends.ops import ABSTAIN
from abstain._fit.problem import Problem
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget, Goal, costs_of
from abstain._rows.loaded import Rows
from abstain._rules.rule import Rule


def threshold_goal(goal: Goal) -> Budget:
    """The goal whose optimum is the best rule that never abstains, at the same costs."""
    return Budget(0, costs=costs_of(goal))


def best_threshold(problem: Problem) -> Rule:
    """The best rule of the problem's kind that never abstains."""
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # the fit gave them
        return replace(problem, goal=threshold_goal(problem.goal), method="exact").solve()


def constant_actions(rule: Rule, goal: Goal | None) -> list[int]:
    """The actions that a constant rule may take. Only `Costs` lets it abstain on everything."""
    return [*range(len(rule.labels)), *[ABSTAIN] * isinstance(goal, Costs)]


def best_constant(rule: Rule, rows: Rows, goal: Goal | None) -> tuple[int, Evaluation]:
    """The cheapest single action for every row, and its evaluation."""
    costs = costs_of(goal)
    prices = rule._prices(costs)
    options = (
        (action, Evaluation(rule, outcomes_of(rule, rows, prices, always=action), costs))
        for action in constant_actions(rule, goal)
    )
    return min(options, key=lambda option: option[1].cost)
