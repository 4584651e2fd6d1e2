"""The ways of fitting a rule to one score and two classes."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from abstain._errors import InfeasibleError, InputError, shown, warn
from abstain._fit.problem import Problem
from abstain._fit.remarks import notes_on, notes_on_empty_sides, warn_about
from abstain._fit.window.from_cuts import best_window, random_windows, window_at
from abstain._goals.limits import Goal, Target, confidence_of
from abstain._goals.prices import prices_for
from abstain._rows.loaded import Rows
from abstain._rules.rule import Rule
from abstain._rules.window import Window
from abstain._solve.curve.expected_tally import smoothed, smoothed_tally
from abstain._solve.narrowing.in_memory import tally_for
from abstain._solve.sample import Sample
from abstain._solve.tally import Cuts, Tally
from abstain._solve.window.bagging import bagged
from abstain._solve.window.exact import budget_of, solve
from abstain._solve.window.target import Conditions

METHODS = ("exact", "randomized", "bagged", "smooth", "expected_cost")

TOO_FEW = 5
"""A class with fewer rows than this cannot be resampled to any purpose."""


def learn_binary(lower_is_positive: bool, problem: Problem) -> Rule:
    """Fit by the problem's method."""
    rows, goal, method = problem.rows, problem.goal, problem.method
    if confidence_of(goal) is not None:
        from abstain._guarantee.windows import learn_certified

        return learn_certified(lower_is_positive, problem)
    prices = prices_for(goal, rows.classes)
    sample = rows.sample(prices)
    tally = tally_for(sample, [goal], lower_is_positive) if method == "exact" else sample.tally()
    warn_about(tally, goal, prices, rows.classes, lower_is_positive)
    if method == "exact":
        return best_window(tally, goal, rows.classes, lower_is_positive, rows.weighted)
    if method == "randomized":
        return random_windows(tally, goal, rows.classes, lower_is_positive, problem.random_state)
    if method == "bagged":
        return _bagged_window(sample, problem, lower_is_positive)
    if method == "smooth":
        expected = smoothed(sample, tally)
        return _curve_window(tally, expected, goal, rows.classes, lower_is_positive, rows.weighted)
    from abstain._fit.window.expected_cost import learn_expected_cost

    return learn_expected_cost(sample, tally, problem)


def smooth_window(
    tally: Tally,
    goal: Goal,
    classes: tuple[Any, ...],
    lower_is_positive: bool = False,
    class_weight: tuple[float, float] = (1.0, 1.0),
    rows: float | None = None,
) -> Window:
    """The smooth window from a tally of fine bins alone. See `smoothed_tally` for the arguments."""
    prices = prices_for(goal, classes)
    if prices.columns:
        raise InputError('With costs that vary by row, method="smooth" needs the rows in memory.')
    expected = smoothed_tally(tally, prices, class_weight, rows)
    weighted = rows is not None or class_weight != (1.0, 1.0)
    return _curve_window(tally, expected, goal, classes, lower_is_positive, weighted)


def warn_if_few(rows: Rows, what: str) -> None:
    """Warn that a class is too small for `what`, which resamples the rows."""
    if rows.truth.ndim > 1:
        return
    counts = np.bincount(rows.truth if rows.weight is None else rows.truth[rows.weight > 0])
    rarest = int(np.where(counts, counts, len(rows)).argmin())
    if (count := counts[rarest]) < TOO_FEW:
        warn(
            f"Only {count} of the {len(rows):,} rows {'has' if count == 1 else 'have'} the label "
            f"{shown(rows.classes[rarest])}, and {count} is too few for {what} to be trusted."
        )


def _curve_window(
    tally: Tally,
    expected: Tally,
    goal: Goal,
    classes: tuple[Any, ...],
    lower_is_positive: bool,
    weighted: bool,
) -> Window:
    counted, upright = (t.upright(lower_is_positive) for t in (tally, expected))
    try:
        cuts = solve(upright, goal)
    except InfeasibleError as error:
        message = f'{error} (These are the smoothed rates; method="exact" uses the counted ones.)'
        raise InfeasibleError(message, best=error.best) from None
    notes = _notes(upright, counted, cuts, goal, classes, weighted)
    if expected is tally and len(tally) > 1 and tally.sums[:2].any(axis=1).all():
        notes.append("The scores separate the classes, which leaves nothing to smooth.")
    return window_at(tally, cuts, classes, lower_is_positive, notes)


def _bagged_window(sample: Sample, problem: Problem, lower_is_positive: bool) -> Window:
    rows, goal = problem.rows, problem.goal
    warn_if_few(rows, "resampling")
    if lower_is_positive:
        sample = replace(sample, score=-sample.score)
    solver = partial(solve, goal=goal)
    counted, cuts = bagged(sample, solver, problem.random_state, budget_of(goal))
    notes = _notes(counted, counted, cuts, goal, rows.classes, rows.weighted)
    tally = counted.upright(lower_is_positive)
    return window_at(tally, cuts, rows.classes, lower_is_positive, notes)


def _notes(
    solved: Tally, counted: Tally, cuts: Cuts, goal: Goal, classes: tuple[Any, ...], weighted: bool
) -> list[str]:
    """The usual notes, unless the fitting rows themselves do not meet the target."""
    if isinstance(goal, Target):
        a, b = Conditions(counted, goal).halves()
        if a[cuts[0]] + b[cuts[1]] > 0:
            return [
                "Counted on the fitting rows, the target is missed: this method aims at it on "
                "new rows, on average. A confidence in the goal makes it a guarantee.",
                *notes_on_empty_sides(cuts, len(solved), goal, classes),
            ]
    return list(notes_on(solved, cuts, goal, classes, weighted))
