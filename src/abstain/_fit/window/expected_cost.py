"""Fitting the rule that reads each row's own costs as well as its score."""

from __future__ import annotations

from dataclasses import replace

from abstain._errors import InputError
from abstain._fit.problem import Problem
from abstain._goals.limits import Budget, Target, costs_of, seeks_total_cost
from abstain._goals.prices import UNIT_COSTS, prices_for
from abstain._rules.kinds.expected_cost import ExpectedCost
from abstain._rules.saving.record import rounded
from abstain._solve.curve.expected_cost import beside, pieces, surcharge
from abstain._solve.curve.expected_tally import effective_rows, positive_rate
from abstain._solve.tally import Tally


def learn_expected_cost(tally: Tally, problem: Problem) -> ExpectedCost:
    """The rule for the problem's rows, given their full tally."""
    rows, goal = problem.loaded, problem.goal
    if isinstance(goal, Target):
        raise InputError(
            'method="expected_cost" takes Costs or a Budget, not a Target. For a Target, use '
            '"exact", "smooth" or "bagged".'
        )
    sample = rows.sample(prices_for(goal, rows.classes))
    places = beside(tally.low, sample)
    scores, chances = pieces(places, positive_rate(tally, effective_rows(sample))(places))
    rule = ExpectedCost(
        scores.tolist(),
        [rounded(q, 8) for q in chances.tolist()],
        costs_of(goal) or UNIT_COSTS,
        labels=rows.classes,
    )
    weight = rows.full_weight()
    if isinstance(goal, Budget):
        gain = rule._compute(rows.cases, "priority")
        price = surcharge(gain, weight, goal.max_abstention, not seeks_total_cost(goal))
        rule = replace(rule, surcharge=price)
    note = 'No cost reads a column, so method="smooth" would do as well with two thresholds.'
    shares = rows.shares(rule._actions(rows.cases), 2)
    return rule._with(shares=shares, notes=() if rule._reads.columns else (note,))
