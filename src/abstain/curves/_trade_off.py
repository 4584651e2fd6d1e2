"""What each further share of abstention buys."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget, checked_costs
from abstain._goals.prices import prices_for
from abstain._rules.window import Window
from abstain._solve.narrowing.undecided import narrowed
from abstain._solve.tally import Cuts, Tally, above, below
from abstain._solve.window.exact import solve
from abstain._types import Bools, Floats, Ints
from abstain.curves._result import Curve, checked_resolution, rate
from abstain.curves._scored import Scored, prices_correct_answers, scored

_BINS = 2048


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
    _measure: str = field(default="error")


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

    Each point is what `fit` finds for `Budget(max_abstention, costs=costs)`.

    Args:
        y_true: Each row's true label. This and the last five arguments are as in `fit`.
        y_score: Each row's score.
        costs: If they price abstention, each window has the least total cost. Otherwise it has
            the least cost per answered row, which by default is the error.
        max_abstention: The largest budget.
        resolution: The number of steps from 0 up to that, at most 30,000. One step for each
            unweighted row gives the whole frontier.

    Examples:
        >>> curve = trade_off([0, 1, 0, 1], [1, 2, 3, 4], resolution=2)
        >>> curve.error.tolist(), curve.rules[1]
        ([0.25, 0.0, 0.0], Window(lower=1.5, upper=3.5))
    """
    steps = checked_resolution(resolution, 30_000)
    budgets = np.arange(steps + 1) / steps * checks.share("max_abstention", max_abstention)
    options = data, pos_label, sample_weight, prevalence, lower_is_positive
    rows = scored(y_true, y_score, *options, costs=checked_costs(costs))
    return trade_off_on(rows, costs, budgets)


def trade_off_on(rows: Scored, costs: Costs | None, budgets: Floats) -> TradeOff:
    """`trade_off` from a tally."""
    goals = [Budget(budget, costs=costs) for budget in budgets]
    prices_for(goals[-1], rows.classes)  # refuses what a budget cannot price
    cuts = np.array(list(_best_windows(rows, goals))).T
    rows, (i, j) = rows.at(cuts.ravel()), np.union1d(cuts, [0]).searchsorted(cuts)
    windows = list(zip(i.tolist(), j.tolist(), strict=True))
    rule_at = {window: rows.rule(window) for window in set(windows)}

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
        rules=tuple(
            rule_at[window]._with(goal=goal, method="exact")
            for window, goal in zip(windows, goals, strict=True)
        ),
        _measure=judged_by(costs),
        binned=rows.binned,
        **rows.windows(i, j),
    )


def judged_by(costs: Costs | None) -> str:
    """The measure that a budget with these costs minimises."""
    if costs is None:
        return "error"
    return "cost" if costs._prices_abstention else "cost_per_answer"


def _best_windows(rows: Scored, goals: Sequence[Budget]) -> Iterator[Cuts]:
    """Each goal's cuts. A long tally is binned once, and each goal opens the bins it needs."""
    tally = rows.tally
    if len(tally) <= 4 * _BINS:
        yield from (solve(tally, goal) for goal in goals)
        return
    rank = np.arange(len(tally), dtype=np.float64)
    ranked = Tally(rank, rank, tally.sums)
    coarse = ranked.merged(rows.spread(_BINS)[:-1])

    def refine(current: Tally, opened: Bools) -> Tally:
        sizes = np.where(opened, current.high - current.low + 1, 1).astype(np.intp)
        parent = np.arange(len(current)).repeat(sizes)
        result, fresh = current.take(parent), opened[parent]
        groups = (result.low + np.arange(len(parent)) - (sizes.cumsum() - sizes)[parent])[fresh]
        result.low[fresh] = result.high[fresh] = groups
        result.sums[:, fresh] = tally.sums[:, groups.astype(np.intp)]
        return result

    for goal in goals:
        fine = narrowed(coarse, [goal], refine)
        starts: Ints = np.append(fine.low, len(tally)).astype(np.intp)
        i, j = solve(fine, goal)
        yield int(starts[i]), int(starts[j])
