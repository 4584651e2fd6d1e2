"""What each further share of abstention buys."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from abstain._assess.figures import judged_by
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget, checked_costs
from abstain._goals.prices import prices_for
from abstain._progress import progress
from abstain._rules.kinds.window import Window
from abstain._solve.frontier import Frontier
from abstain._solve.tally import Cuts, above, below
from abstain._types import Floats
from abstain.curves._result import Curve, checked_resolution, rate
from abstain.curves._scored import Scored, prices_correct_answers, scored

_FAR = 0.04
"""A share of the curve's whole fall that is too much for one step."""

_SHORT = 0.1
"""A step this short, as a share of the abstention at its end, is taken to be a jump."""


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class TradeOff(Curve):
    """The best window within each budget. The measures mean what they do in an `Evaluation`.

    Attributes:
        max_abstention: The most abstention allowed.
        abstention: How much of that the window uses.
        cost: The mean cost over all rows.
        cost_per_answer: The mean cost over the answered rows. It is NaN if right answers have a
            price and costs vary by row.
        error: The share of the answered rows that are wrong.
        rules: The window behind each point.
        detail: The same curve at budgets picked from the data, which is what its plot draws. It
            has further points wherever the curve falls steeply, and each window only once. Its
            own `detail` is `None`.
    """

    max_abstention: Floats
    abstention: Floats
    cost: Floats
    cost_per_answer: Floats
    error: Floats
    fpr: Floats
    fnr: Floats
    lower: Floats
    upper: Floats
    rules: tuple[Window, ...]
    detail: TradeOff | None = None
    _measure: str = field(default="error")


@progress("Computing the curve")
def trade_off(
    y_true: Any,
    y_score: Any,
    *,
    costs: Costs | None = None,
    max_abstention: float = 1.0,
    resolution: int = 100,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
) -> TradeOff:
    """Abstention against cost or error, with the rule behind each point.

    Each point is what an exact `fit` finds for `Budget(max_abstention, costs=costs)`.

    Args:
        y_true: Each row's true label. This and the last five arguments are as in `fit`.
        y_score: Each row's score.
        costs: If they price abstention, each window has the least total cost. Otherwise it has
            the least cost per answered row, which by default is the error.
        max_abstention: The largest budget.
        resolution: The number of steps from 0 up to that, at most 30,000. One step for each
            unweighted row gives the whole frontier. The result's `detail` adds steps where the
            data needs them.

    Examples:
        >>> curve = trade_off([0, 1, 0, 1], [1, 2, 3, 4], resolution=2)
        >>> curve.error.tolist(), curve.rules[1]
        ([0.25, 0.0, 0.0], Window(lower=1.5, upper=3.5))
    """
    steps = checked_resolution(resolution, 30_000)
    budgets = np.arange(steps + 1) / steps * checks.share("max_abstention", max_abstention)
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    rows = scored(y_true, y_score, *options, costs=checked_costs(costs))
    frontier = _frontier(rows, costs, budgets)
    best = _refined(frontier, _best_windows(frontier, budgets))
    least_budget = {best[budget]: budget for budget in sorted(best, reverse=True)}
    picked = np.sort(list(least_budget.values()))
    return replace(_curve(rows, costs, best, budgets), detail=_curve(rows, costs, best, picked))


def trade_off_on(rows: Scored, costs: Costs | None, budgets: Floats) -> TradeOff:
    """`trade_off` from a tally, at these budgets alone."""
    best = _best_windows(_frontier(rows, costs, budgets), budgets)
    return _curve(rows, costs, best, budgets)


def _curve(
    rows: Scored, costs: Costs | None, best: Mapping[float, Cuts], budgets: Floats
) -> TradeOff:
    """The measures of the best windows at some of the budgets."""
    cuts = np.union1d(list(best.values()), [0])
    rows = rows.at(cuts)
    i, j = cuts.searchsorted([best[budget] for budget in budgets]).T
    windows = list(zip(i.tolist(), j.tolist(), strict=True))
    bare = {window: rows.rule(window) for window in set(windows)}
    rules = tuple(
        bare[window]._with(goal=Budget(budget, costs=costs), method="exact")
        for budget, window in zip(budgets.tolist(), windows, strict=True)
    )
    on_negative, on_positive, on_review = rows.tally.costs
    answers = below(on_negative)[i] + above(on_positive)[j]
    reviews = np.array([on_review[a:b].sum() for a, b in windows])
    answered = rows.below[:, i] + rows.above[:, j]  # by class
    cost = (answers + reviews + rows.floor) / rows.total
    if prices_correct_answers(rows.prices):
        answers += np.nan if rows.prices.columns else rows.prices.matrix.min(axis=1) @ answered
    return TradeOff(
        max_abstention=budgets,
        cost=cost,
        cost_per_answer=rate(answers, answered.sum(axis=0)),
        error=rate(rows.below[1, i] + rows.above[0, j], answered.sum(axis=0)),
        rules=rules,
        detail=None,
        _measure=judged_by(costs),
        binned=rows.binned,
        **rows.windows(i, j),
    )


def _frontier(rows: Scored, costs: Costs | None, budgets: Floats) -> Frontier:
    prices_for(Budget(budgets.max(), costs=costs), rows.classes)  # refuses what it cannot price
    return Frontier(rows.tally, per_answer=judged_by(costs) != "cost")


def _best_windows(frontier: Frontier, budgets: Floats) -> dict[float, Cuts]:
    """Each budget's cuts. A window that is best in one budget is so in all smaller ones it fits."""
    best: dict[float, Cuts] = {}
    cuts = None
    for budget in sorted(budgets.tolist(), reverse=True):
        if cuts is None or frontier.abstention(cuts) >= budget:
            cuts = frontier.best(budget)
        best[budget] = cuts
    return best


def _refined(frontier: Frontier, best: Mapping[float, Cuts]) -> dict[float, Cuts]:
    """With more budgets: a step in which the curve falls far is halved, unless it is short."""
    found = dict(best)
    steps = list(pairwise(sorted(found)))
    whole_fall = frontier.objective(found[min(found)]) - frontier.objective(found[max(found)])
    while steps:
        low, high = steps.pop()
        fall = frontier.objective(found[low]) - frontier.objective(found[high])
        used = frontier.abstention(found[high])
        if fall > _FAR * whole_fall > 0 and used - low > _SHORT * used:
            middle = (low + min(used, high)) / 2
            if low < middle < high:
                found[middle] = frontier.best(middle)
                steps += [(low, middle), (middle, high)]
    return found
