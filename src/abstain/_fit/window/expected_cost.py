"""Fitting the rule that reads each row's own costs as well as its score."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from abstain._errors import InputError
from abstain._fit.problem import Problem
from abstain._goals.limits import Budget, Target, costs_of, seeks_total_cost
from abstain._goals.prices import UNIT_COSTS
from abstain._rules.expected_cost import ExpectedCost
from abstain._rules.record import rounded
from abstain._solve.curve.expected_cost import pieces, surcharge
from abstain._solve.curve.expected_tally import effective_rows, positive_rate
from abstain._solve.sample import Sample
from abstain._solve.tally import Tally


def learn_expected_cost(sample: Sample, tally: Tally, problem: Problem) -> ExpectedCost:
    """The rule for a sample and its full tally."""
    rows, goal = problem.rows, problem.goal
    if isinstance(goal, Target):
        raise InputError(
            'method="expected_cost" takes Costs or a Budget, not a Target. For a Target, use '
            '"exact", "smooth" or "bagged".'
        )
    scores, chances = pieces(tally.low, positive_rate(tally, effective_rows(sample))(tally.low))
    rule = ExpectedCost(
        scores.tolist(),
        [rounded(q, 8) for q in chances.tolist()],
        costs_of(goal) or UNIT_COSTS,
        labels=rows.classes,
    )
    weight = rows.full_weight()
    if isinstance(goal, Budget):
        gain = rule._gains(sample.score, rows.columns)
        price = surcharge(gain, weight, goal.max_abstention, not seeks_total_cost(goal))
        rule = replace(rule, surcharge=price)
    totals = np.bincount(rule._actions(rows.scores, rows.columns) % 3, weight, 3)
    notes = ['No cost reads a column, so method="smooth" would do as well with two thresholds.']
    return rule._with(
        shares=tuple(round(share, 12) for share in (totals / totals.sum()).tolist()),
        notes=tuple(notes * (not rule._extra_columns)),
    )
