"""Goals for any family of rules in which a linear function can be minimised under a linear limit.

A rule is summed up by its five totals. A budget is linear in them, and so is a limit r on a cost
E per answered row: E - r * answered <= 0. The least such ratio follows by Dinkelbach's iteration,
as in `per_answer`.
"""

from __future__ import annotations

from typing import Generic, NamedTuple, Protocol, TypeVar

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import Goal, Target, refuse_extras, refuse_spend, seeks_total_cost
from abstain._solve.tally import TOLERANCE
from abstain._solve.window.exact import budget_of
from abstain._types import Floats

ABSTAINED, ANSWERED, ANSWER_COST, REVIEW_COST, SPENT = np.eye(5)
"""Each picks out one total: two weights, the cost of the answers and of the abstentions, and a
cost that only breaks ties under a `Target`."""

COST = ANSWER_COST + REVIEW_COST
Choice = TypeVar("Choice")


class Found(NamedTuple, Generic[Choice]):
    """A member of a family, and its totals."""

    choice: Choice
    totals: Floats

    @property
    def ratio(self) -> float:
        """The cost per answered row; infinite if nothing is answered."""
        answered = float(self.totals @ ANSWERED)
        return float(self.totals @ ANSWER_COST) / answered if answered else float("inf")


class Family(Protocol[Choice]):
    """Rules among which to choose."""

    def least(self, value: Floats, limit: Floats, tie: Floats) -> Found[Choice] | None:
        """The least `value @ totals` with `limit @ totals <= 0`; of equals, the least `tie`."""


def best_of(family: Family[Choice], goal: Goal, baseline: float | None = None) -> Found[Choice]:
    """The best for a goal, leaving any limits on PPV, NPV, FNR and FPR to the family.

    `baseline` is the cost that an improvement is measured from; by default that of the family's
    best rule that never abstains.
    """
    refuse_extras(goal, "This kind of rule", "Limit error instead.")
    refuse_spend(goal)
    if not isinstance(goal, Target):
        if seeks_total_cost(goal):
            return _surely(family.least(COST, within(budget_of(goal)), ABSTAINED))
        return _least_ratio(family, budget_of(goal))
    if baseline is None:
        baseline = 0.0 if goal.improvement is None else _least_ratio(family, 0.0).ratio
    ratio = goal._ratio_limit(baseline)
    found = family.least(ABSTAINED, 0 * COST if ratio is None else at_most(ratio), SPENT)
    if found is not None and found.totals @ ANSWERED:
        return found
    best = _least_ratio(family, 1.0).ratio
    raise out_of_reach(goal, reached(goal, best, baseline))


def reached(target: Target, ratio: float, baseline: float) -> dict[str, float]:
    """What a cost per answered row amounts to for each of a target's limits on it."""
    values = dict.fromkeys(("error", "cost_per_answer"), ratio)
    values["improvement"] = 1 - ratio / baseline if baseline else 1.0
    return {name: values[name] for name in target._limits if name in values and ratio < np.inf}


def out_of_reach(target: Target, best: dict[str, float]) -> InfeasibleError:
    """The error for a target that no rule meets, given the best values that are known."""
    asked, found = (
        ", ".join(
            f"{name} {x:.6g}" if name == "cost_per_answer" else f"{name} {100 * x:.6g}%"
            for name, x in values.items()
        )
        for values in (target._limits, best)
    )
    within_reach = f": the best within reach is {found}" if best else ""
    return InfeasibleError(
        f"No rule that answers any row meets the target ({asked})"
        f"{within_reach}. Loosen the target or use a "
        "stronger model.",
        best=best,
    )


def within(budget: float) -> Floats:
    """The limit that keeps abstention to a share."""
    return ABSTAINED - budget * (1 + TOLERANCE) * (ABSTAINED + ANSWERED)


def at_most(ratio: float, slack: float = TOLERANCE) -> Floats:
    """The limit that keeps the cost per answered row to `ratio`."""
    return ANSWER_COST - ratio * (1 + slack) * ANSWERED


def _least_ratio(family: Family[Choice], budget: float) -> Found[Choice]:
    best = family.least(ANSWER_COST, within(0.0), ABSTAINED)
    if best is None:  # the family's own limits rule out answering everything
        best = _surely(family.least(ABSTAINED, within(budget), SPENT))
    while budget and 0 < best.ratio < np.inf:
        found = family.least(at_most(best.ratio, -TOLERANCE), within(budget), ABSTAINED)
        if found is None or found.ratio >= best.ratio * (1 - TOLERANCE):
            break
        best = found
    if best.totals @ ABSTAINED and best.ratio < np.inf:
        tied = family.least(ABSTAINED, at_most(best.ratio), SPENT)
        if tied is not None and tied.totals @ ABSTAINED < best.totals @ ABSTAINED * (1 - 1e-6):
            return tied
    return best


def _surely(found: Found[Choice] | None) -> Found[Choice]:
    assert found is not None, "every family has a rule that answers every row"
    return found
