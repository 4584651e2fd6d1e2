"""Goals for any family of rules in which a linear function can be minimised under linear limits.

A rule is summed up by its six totals. A budget is linear in them, and so is a limit r on a cost
E per answered row: E - r * answered <= 0. The least such ratio follows by Dinkelbach's iteration,
as in `per_answer`.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import (
    FLOORS,
    LOWER,
    UPPER,
    Goal,
    Target,
    budget_of,
    seeks_least_abstention,
    seeks_total_cost,
    spend_limit_of,
)
from abstain._solve.tally import TOLERANCE, Tally, above, below
from abstain._solve.window.target import out_of_reach, over_budget
from abstain._text import amount
from abstain._types import Floats, Ints

TOTALS = 6
ABSTAINED, ANSWERED, ANSWER_COST, REVIEW_COST, SPENT, WRONG = np.eye(TOTALS)
"""Each picks out one total: two weights, the cost of the answers and of the abstentions, a
cascade's spend, and the weight of the wrong answers. `SPENT` breaks ties under a `Target`, so
families without stages put the cost of the answers there."""

ROWS, COST = ABSTAINED + ANSWERED, ANSWER_COST + REVIEW_COST
Choice = TypeVar("Choice")


class Found(NamedTuple, Generic[Choice]):
    """A member of a family, and its totals.

    Attributes:
        gap: It is proven that no member is better by more than this, so 0 means the optimum.
            From `best_of` it is in the goal's own measure: a cost per row, a cost per answered
            row, or a share of the rows abstained on. A family that has no bound leaves it at 0.
    """

    choice: Choice
    totals: Floats
    gap: float = 0.0

    def per_answer(self, total: Floats = ANSWER_COST) -> float:
        """A total over the answered rows; infinite if nothing is answered."""
        answered = float(self.totals @ ANSWERED)
        return float(self.totals @ total) / answered if answered else float("inf")

    def per_row(self, total: Floats) -> float:
        return float(self.totals @ total / (self.totals @ ROWS))

    @property
    def ratio(self) -> float:
        """The cost per answered row."""
        return self.per_answer()


class Family(Protocol[Choice]):
    """Rules among which to choose."""

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[Choice] | None:
        """The least `keys[0] @ totals` with each `limit @ totals <= 0`. Later keys break ties.

        With `answering`, a rule that abstains on every row does not count.
        """


def window_totals(tally: Tally, i: Ints | int, j: Ints | int) -> Floats:
    """The totals (first axis) of the windows (i, j). A gate is a window with i = 0."""
    i, j = np.broadcast_arrays(i, j)
    weight, (negative, positive, abstain) = below(tally.weight), tally.costs
    answered = weight[i] + above(tally.weight)[j]
    cost, review = below(negative)[i] + above(positive)[j], below(abstain)
    wrong = below(tally.positive)[i] + above(tally.negative)[j]
    return np.array([weight[j] - weight[i], answered, cost, review[j] - review[i], cost, wrong])


def best_of(family: Family[Choice], goal: Goal, baseline: float | None = None) -> Found[Choice]:
    """The best for a goal, leaving its `side_limits` to the family.

    `baseline` is the cost that an improvement is measured from; by default that of the family's
    best rule that never abstains.
    """
    budget = _budget(budget_of(goal))
    spend = spend_limit_of(goal)
    if isinstance(goal, Target):
        if baseline is None:
            baseline = 0.0 if goal.improvement is None else _least_ratio(family, 0.0).ratio
        keys = [COST, ABSTAINED] if goal.minimize == "cost" else [ABSTAINED, SPENT]
        found = _answering(family, keys, [*limits_of(goal, baseline), *budget])
        if found is None:
            raise _why_not(family, goal, baseline)
    elif spend is not None:
        found = family.least([COST - SPENT, SPENT, ABSTAINED], [_per_row(SPENT, spend), *budget])
        if found is None:
            raise _too_dear(spend, _surely(family.least([SPENT], budget)).per_row(SPENT))
    elif seeks_total_cost(goal):
        found = _surely(family.least([COST, ABSTAINED], budget))
    else:
        return _least_ratio(family, budget_of(goal))
    return found._replace(gap=found.gap / float(found.totals @ ROWS))


def limits_of(target: Target, baseline: float) -> list[Floats]:
    """A target's limits on the cost per answered row and on the error over all rows."""
    ratio, overall = target._ratio_limit(baseline), target.overall_error
    limits = [] if ratio is None else [at_most(ratio, total=_limited_total(target))]
    return limits if overall is None else [*limits, _per_row(WRONG, overall)]


def side_limits(goal: Goal) -> Iterator[Floats]:
    """A target's limits on PPV, NPV, FNR and FPR, each on the weights of classes x actions.

    Limits on one side alone leave the other empty.
    """
    if not isinstance(goal, Target):
        return
    cells = np.eye(6).reshape(2, 3, 2, 3)
    missed, false_alarms = cells[1, 0], cells[0, 1]
    called, truly = cells.sum(axis=0), cells.sum(axis=1)
    rates = {
        "npv": (missed, called[0]),
        "fnr": (missed, truly[1]),
        "ppv": (false_alarms, called[1]),
        "fpr": (false_alarms, truly[0]),
    }
    for name, limit in goal._limits.items():
        if name in rates:
            wrong, among = rates[name]
            most = 1 - limit if name in FLOORS else limit
            yield wrong - most * (1 + TOLERANCE) * among
    for names, other_side in ((LOWER, 1), (UPPER, 0)):
        if seeks_least_abstention(goal) and set(goal._limits) <= set(names):
            yield called[other_side]


def reached(target: Target, ratio: float, baseline: float) -> dict[str, float]:
    """What a cost per answered row amounts to for each of a target's limits on it."""
    values = dict.fromkeys(("error", "cost_per_answer"), ratio)
    values["improvement"] = 1 - ratio / baseline if baseline else 1.0
    return {name: values[name] for name in target._limits if name in values and ratio < np.inf}


def within(budget: float) -> Floats:
    """The limit that keeps abstention to a share."""
    return _per_row(ABSTAINED, budget)


def answers_some(weight: Floats) -> Floats:
    """The limit that at least one of the rows with these weights is answered."""
    return float(weight.min() / weight.sum()) / 2 * ABSTAINED - ANSWERED


def at_most(ratio: float, slack: float = TOLERANCE, total: Floats = ANSWER_COST) -> Floats:
    """The limit that keeps a total per answered row to `ratio`."""
    return total - ratio * (1 + slack) * ANSWERED


def _per_row(total: Floats, most: float) -> Floats:
    return total - most * (1 + TOLERANCE) * ROWS


def _budget(share: float) -> list[Floats]:
    return [within(share)] if share < 1 else []


def _limited_total(target: Target) -> Floats:
    """What a target limits per answered row. Beside a limit on cost, an error costs 1."""
    return ANSWER_COST if target._limits_cost else WRONG


def _answering(
    family: Family[Choice], keys: Sequence[Floats], limits: Sequence[Floats]
) -> Found[Choice] | None:
    """The best that answers something. That is seldom worth asking for at first."""
    found = family.least(keys, limits)
    if found is None or found.totals @ ANSWERED:
        return found
    return None if keys[0] is ABSTAINED else family.least(keys, limits, answering=True)


def _why_not(family: Family[Any], target: Target, baseline: float) -> InfeasibleError:
    limits = limits_of(target, baseline)
    found = _answering(family, [ABSTAINED], limits) if budget_of(target) < 1 else None
    if found:
        return over_budget(target, found.per_row(ABSTAINED))
    best = {}
    if target._ratio_limit(baseline) is not None:
        total = _limited_total(target)
        best = reached(target, _least_ratio(family, 1.0, total).per_answer(total), baseline)
    if target.overall_error is not None:
        found = family.least([WRONG], [], answering=True)
        if found:
            best["overall_error"] = found.per_row(WRONG)
    return out_of_reach(target, best)


def _too_dear(limit: float, least: float) -> InfeasibleError:
    return InfeasibleError(
        f"No cascade spends at most {amount(limit, 6)} per row: the cheapest spends "
        f"{amount(least, 6)}. Raise max_spend (--max-spend).",
        best={"max_spend": least},
    )


def _least_ratio(
    family: Family[Choice], budget: float, total: Floats = ANSWER_COST
) -> Found[Choice]:
    # A budget is usually spent, and then the least total has nearly the least ratio.
    best = family.least([total, ABSTAINED], _budget(budget)) if budget < 1 else None
    if best is None or not best.totals @ ANSWERED:
        best = _surely(family.least([ABSTAINED, SPENT], _budget(budget)))
    gap = 0.0 if budget else best.gap / float(best.totals @ ROWS)
    ratio = best.per_answer(total)
    while budget and 0 < ratio < np.inf:
        key = at_most(ratio, -TOLERANCE, total)
        found = family.least([key, ABSTAINED], _budget(budget))
        if found is None or found.per_answer(total) >= ratio * (1 - TOLERANCE):
            if found is not None and found.gap:
                # No member has E - r * answered under -short, or answers less than `fewest`.
                short = max(found.gap - float(key @ found.totals), 0.0)
                fewest = (1 - budget) * float(best.totals @ ROWS)
                gap = short / fewest if short < ratio * fewest else ratio
            break
        best, ratio = found, found.per_answer(total)
    if best.totals @ ABSTAINED and ratio < np.inf:
        tied = family.least([ABSTAINED, SPENT], [at_most(ratio, total=total)])
        if tied is not None and tied.totals @ ABSTAINED < best.totals @ ABSTAINED * (1 - 1e-6):
            best = tied
    return best._replace(gap=gap)


def _surely(found: Found[Choice] | None) -> Found[Choice]:
    assert found is not None, "every family has a rule that answers every row"
    return found
