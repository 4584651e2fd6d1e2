"""The best single threshold, which a window falls back on when nobody can review."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from abstain._goals.limits import Goal, Target
from abstain._goals.prices import prices_for, prices_of
from abstain._solve.sample import priced
from abstain._solve.tally import Tally
from abstain._solve.window.total_cost import least_total_cost


def best_single(tally: Tally, goal: Goal, classes: Sequence[Any], lower_is_positive: bool) -> float:
    """The threshold, from a tally in the user's scores that was priced for the goal."""
    if isinstance(goal, Target):  # its rates ignore the costs
        stated = prices_of(goal.costs, classes)
        if not stated.columns:
            tally = priced(tally.low, tally.high, tally.sums[:2], stated)
    rising = tally.positive_high(lower_is_positive)
    cut, _ = least_total_cost(rising.costs, rising.weight, 0.0)
    return tally.threshold(len(tally) - cut if lower_is_positive else cut)


def break_even(tally: Tally, goal: Goal, classes: tuple[Any, ...]) -> tuple[float, ...]:
    """The chance of a positive at the negative bound, the single threshold and the positive bound.

    At each, two actions cost the same on a row of mean costs. Only costs that vary by row need
    them. They are rounded, so that they give no row's cost away.
    """
    if not prices_for(goal, classes).columns:
        return ()
    negatives, positives, missing, alarming, reviewing = tally.sums.sum(axis=1).tolist()
    if not (negatives and positives and missing and alarming):
        return 0.0, 0.5, 1.0
    miss, alarm = missing / positives, alarming / negatives
    review = reviewing / (negatives + positives)
    turn = alarm / (miss + alarm)
    chances = min(review / miss, turn), turn, max(1 - review / alarm, turn)
    return tuple(float(f"{chance:.3g}") for chance in chances)
