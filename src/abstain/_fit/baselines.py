"""What a user could have had without abstaining, or without the model."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import NamedTuple

from abstain._assess.evaluate import measure
from abstain._assess.measures import Evaluation
from abstain._errors import Note
from abstain._fit.problem import Problem
from abstain._goals.limits import costs_of
from abstain._rules.interface import Policy
from abstain._rules.rule import Rule


class Compared(NamedTuple):
    """A rule beside the best that never abstains and the best constant, on the fitting rows."""

    rule: Rule
    evaluation: Evaluation
    threshold: Evaluation
    constant: Evaluation


def beside_baselines(problem: Problem, rule: Policy, *others: Policy) -> list[Evaluation]:
    """The `others`, then the two baselines for `rule`, evaluated in one pass over the rows."""
    # A smoothed threshold is not the best on its own rows, and would flatter the rule.
    threshold, constants = problem.kind.baselines(replace(problem, is_auto=False), rule)
    rules = [*others, threshold]
    results = measure([*rules, *constants], problem.rows, costs_of(problem.goal))
    return [*results[: len(rules)], min(results[len(rules) :], key=_known_cost)]


def baselines_of(problem: Problem, rule: Policy) -> tuple[Policy, Policy]:
    """The same two baselines, without the figures."""
    threshold, constants = problem.kind.baselines(problem, rule)
    if len(constants) == 1:
        return threshold, constants[0]
    results = measure(constants, problem.rows, costs_of(problem.goal))
    return threshold, min(results, key=_known_cost)._rule


def _known_cost(result: Evaluation) -> float:
    """A log without an audit may not tell a rule's cost. Any that it does tell comes first."""
    return math.inf if result.cost is None else result.cost


def compared(problem: Problem, notes: list[Note]) -> Compared:
    """Solve the problem, and set the rule beside its baselines."""
    rule = problem.solve(notes)
    return Compared(rule, *beside_baselines(problem, rule, rule))
