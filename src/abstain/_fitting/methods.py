"""The ways of fitting a rule to one score and two classes."""

from __future__ import annotations

from abstain._fitting.problem import Problem
from abstain._fitting.remarks import warn_about
from abstain._fitting.windows import best_window, random_windows
from abstain._goals.limits import confidence_of
from abstain._goals.prices import prices_for
from abstain._rules.rule import Rule
from abstain._solve.scan import tally_for

METHODS = ("exact", "randomized")


def learn_binary(lower_is_positive: bool, problem: Problem) -> Rule:
    """Fit by the problem's method."""
    rows, goal = problem.rows, problem.goal
    if confidence_of(goal) is not None:
        from abstain._fitting.certified import learn_certified

        return learn_certified(lower_is_positive, problem)
    prices = prices_for(goal, rows.classes)
    sample = rows.sample(prices)
    exact = problem.method == "exact"
    tally = tally_for(sample, [goal], lower_is_positive) if exact else sample.tally()
    warn_about(tally, goal, prices, rows.classes, lower_is_positive)
    if exact:
        return best_window(tally, goal, rows.classes, lower_is_positive, rows.weighted)
    return random_windows(tally, goal, rows.classes, lower_is_positive, problem.random_state)
