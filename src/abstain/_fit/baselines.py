"""What a user could have had without abstaining, or without the model."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.measures import Evaluation
from abstain._backends.ops import ABSTAIN
from abstain._errors import Note
from abstain._fit.problem import Problem
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget, Goal, Target, costs_of
from abstain._rules.interface import Policy
from abstain._rules.judging.by_list import place_of
from abstain._rules.policy import Constant
from abstain._rules.rule import Rule

LIST_BASELINES = {"threshold": "top class alone", "constant": "best fixed length"}
"""What the two baselines are for short lists."""


class Compared(NamedTuple):
    """A rule beside the best that never abstains and the best constant, on the fitting rows."""

    rule: Rule
    evaluation: Evaluation
    threshold: Evaluation
    constant: Evaluation


def best_threshold(problem: Problem) -> Rule:
    """The best rule of the problem's kind that never abstains, at the same costs."""
    return replace(problem.pooled, goal=threshold_goal(problem.goal), method="exact").solve()


def threshold_goal(goal: Goal) -> Budget:
    """The goal whose optimum is that rule."""
    return Budget(0, costs=costs_of(goal))


def constants(rule: Policy, goal: Goal) -> list[Constant]:
    """The constant rules to compare with. Only `Costs` lets one abstain on everything."""
    answers = [Constant(rule, action) for action in range(len(rule.labels))]
    return [*answers, Constant(rule, ABSTAIN)] if isinstance(goal, Costs) else answers


def beside_baselines(problem: Problem, rule: Policy, *others: Policy) -> list[Evaluation]:
    """The `others`, then the two baselines for `rule`, evaluated in one pass over the rows."""
    if "mean_length" in rule._judging.measures:
        fixed = Constant(rule, 0), _best_length(problem, rule)
        return measure([*others, *fixed], problem.rows, costs_of(problem.goal))
    rules = [*others, best_threshold(problem)]
    results = measure(
        [*rules, *constants(rule, problem.goal)], problem.rows, costs_of(problem.goal)
    )
    return [*results[: len(rules)], min(results[len(rules) :], key=_known_cost)]


def _best_length(problem: Problem, rule: Policy) -> Constant:
    """The lists of one length that cost least, or the shortest that meet the limit."""
    rows, goal, size = problem.loaded, problem.goal, len(rule.labels)
    weight = np.bincount(place_of(rows.cases, rows.truth), rows.full_weight(), size + 1)
    missed = 1 - weight.cumsum()[:size] / weight.sum()
    if isinstance(goal, Target):
        too_short = np.count_nonzero(missed[:-1] > goal._limits["overall_error"] + 1e-12)
        return Constant(rule, int(too_short))
    held, lacking = rule._judging.prices(costs_of(goal)).matrix[[0, -1]]
    action = int((held + (lacking - held) * np.append(missed, 0)).argmin())
    return Constant(rule, action if action < size else ABSTAIN)


def _known_cost(result: Evaluation) -> float:
    """A log without an audit may not tell a rule's cost. Any that it does tell comes first."""
    return math.inf if result.cost is None else result.cost


def compared(problem: Problem, notes: list[Note]) -> Compared:
    """Solve the problem, and set the rule beside its baselines."""
    rule = problem.solve(notes)
    return Compared(rule, *beside_baselines(problem, rule, rule))
