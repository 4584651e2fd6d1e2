"""The best single threshold, which a window falls back on when nobody can review."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from abstain._goals.limits import Goal, Target
from abstain._goals.prices import prices_of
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
