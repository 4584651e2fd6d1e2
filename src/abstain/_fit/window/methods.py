"""The ways of fitting a rule to one score and two classes."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from abstain._errors import InfeasibleError, Note
from abstain._fit.form import Form
from abstain._fit.problem import Kind, Problem
from abstain._fit.remarks import (
    doubts_about,
    if_few,
    if_top_label,
    notes_on,
    notes_on_bins,
)
from abstain._fit.window.expected_cost import learn_expected_cost
from abstain._fit.window.from_cuts import (
    WindowForm,
    best_window,
    guessing,
    random_windows,
    window_at,
)
from abstain._goals import checks
from abstain._goals.limits import Goal, budget_of, confidence_of, costs_of
from abstain._goals.prices import cost_columns, prices_for
from abstain._guarantee.any_rule import certified
from abstain._guarantee.windows import certified_window
from abstain._rows.given import Given, binary
from abstain._rules.kinds.expected_cost import ExpectedCost
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._solve.sample import Sample
from abstain._solve.tally import Tally
from abstain._solve.window.bagging import bagged
from abstain._solve.window.exact import solve

ON_BINS_FROM = 10_000_000
"""The rows from which the smooth and the randomized rule are fitted on bins."""


@dataclass(frozen=True, kw_only=True)
class WindowKind(Kind):
    """The options of `fit`."""

    name = "window"
    about = "two classes and one score"
    rules = (Window, Mixture, ExpectedCost)
    methods = ("exact", "randomized", "bagged", "smooth", "expected_cost")
    also_takes = ("by", "predicted", "abstain_unscored")

    pos_label: Any = None
    prevalence: float | None = None
    lower_is_positive: bool = False

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        checks.flag("lower_is_positive", self.lower_is_positive)
        columns = {"y_true": y_true}, {"y_score": y_score}
        return Given(*columns, binary(self.pos_label), prevalence=self.prevalence)

    def in_place_from(self, goal: Goal, method: str) -> float:
        if confidence_of(goal) is not None:
            return math.inf
        if method == "randomized" or (method == "smooth" and not cost_columns(costs_of(goal))):
            return ON_BINS_FROM
        return 0 if method == "exact" else math.inf

    def rarer_per_rule(self, problem: Problem) -> float:
        return problem.rows.rarer_count()

    def form(self, problem: Problem) -> Form:
        return WindowForm(problem.goal, problem.rows.classes, bool(self.lower_is_positive))

    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        rows, goal, method = problem.rows, problem.goal, problem.method
        lower, pricing = bool(self.lower_is_positive), partial(prices_for, goal)

        def inspect(tally: Tally) -> None:
            if not lower:
                notes.extend(if_top_label(tally, rows))
            notes.extend(doubts_about(tally, goal, pricing(rows.classes), rows, lower))

        trial = problem.trial
        if trial:
            if method == "expected_cost":
                return certified(trial, problem.refit)
            sample = trial.rows.sample(pricing(rows.classes))
            return certified_window(trial, sample, lower, notes, inspect=inspect)
        if method == "exact":
            tally = self.form(problem).tally(rows)
            inspect(tally)
            return best_window(tally, goal, rows.classes, lower, rows.weighted)
        tally = rows.fine_tally(pricing)
        inspect(tally)
        if method == "expected_cost":
            return learn_expected_cost(tally, problem)
        if method == "bagged":
            notes.extend(if_few(problem.loaded, "resampling"))
            return _bagged_window(problem.loaded.sample(pricing(rows.classes)), problem, lower)
        rule: Rule
        if method == "randomized":
            rule = random_windows(tally, goal, rows.classes, lower, problem.random_state)
        else:
            expected = rows.expected_tally(tally, pricing(rows.classes))
            rule = curve_window(tally, expected, goal, rows.classes, lower, rows.weighted)
        return rule._with(notes=(*rule.notes, *notes_on_bins(tally)))


def curve_window(
    tally: Tally,
    expected: Tally,
    goal: Goal,
    classes: tuple[Any, ...],
    lower_is_positive: bool,
    weighted: bool,
) -> Window:
    """The best window on the `expected` tally. `tally` is the counted one."""
    rising = expected.positive_high(lower_is_positive)
    try:
        cuts = solve(rising, goal)
    except InfeasibleError as error:
        message = f'{error} (These are the smoothed rates; method="exact" uses the counted ones.)'
        raise InfeasibleError(message, best=error.best) from None
    notes = notes_on(rising, cuts, goal, classes, weighted)
    return guessing(window_at(tally, cuts, classes, lower_is_positive, notes), expected, goal)


def _bagged_window(sample: Sample, problem: Problem, lower_is_positive: bool) -> Window:
    rows, goal = problem.rows, problem.goal
    if lower_is_positive:
        sample = replace(sample, score=-sample.score)
    solver = partial(solve, goal=goal)
    counted, cuts = bagged(sample, solver, problem.random_state, budget_of(goal))
    notes = notes_on(counted, cuts, goal, rows.classes, rows.weighted)
    tally = counted.positive_high(lower_is_positive)
    return guessing(window_at(tally, cuts, rows.classes, lower_is_positive, notes), tally, goal)
