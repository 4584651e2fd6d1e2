"""A `Target` that minimises cost, has a budget, or limits the error over all rows.

Everything that it asks of a window is a sum a[i] + b[j]: the total cost (see `total_cost`), the
limits of `target`, the wrong answers FN[i] + FP[j], the abstention W[j] - W[i], and even i <= j.
So one search over `boxes` finds the best window under all of them together.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import Target, budget_of
from abstain._solve.tally import TOLERANCE, Cuts, Tally, above, below
from abstain._solve.window.boxes import Halves
from abstain._solve.window.target import Conditions, over_budget, unreachable
from abstain._solve.window.total_cost import capped, window_cost
from abstain._types import Floats

_OBJECTIVE, _TIE, _LOWER_CUT, _WIDTH = range(4)


class Limited:
    """A target as sums: what it minimises, what breaks ties, i, j - i, and then its limits.

    Args:
        known: The cost of some window that meets the target, which caps prohibitive costs.
        hopeful: As for `Conditions`: each entry is the best that any cut in a group could do.
        slack: How far past its limits a window may be, as a factor.
    """

    def __init__(
        self,
        tally: Tally,
        target: Target,
        known: float = np.inf,
        hopeful: bool = False,
        slack: float = 1 + TOLERANCE,
    ) -> None:
        conditions, weight = Conditions(tally, target, hopeful), below(tally.weight)
        near, far = (slice(None, -1), slice(1, None)) if hopeful else (slice(None),) * 2
        self.total, cut = float(weight[-1]), np.arange(len(weight[near]), dtype=np.float64)
        negative, positive, abstain = capped(tally.costs, known)
        lower, upper, reviewed = below(negative)[near], above(positive)[far], below(abstain)
        width = -weight[far], weight[near]
        if target.minimize == "cost":
            keys = [(lower - reviewed[far], reviewed[near] + upper), width]
            self.sizes = float(reviewed[-1]), self.total
        else:
            keys = [width, (lower, upper)]
            self.sizes = self.total, 0.0
        limits = [((cut, -cut), 0.0), (conditions.halves(slack), 0.0)]
        if budget_of(target) < 1:
            rounding = 1e-13 * self.total if hopeful else 0.0
            limits.append((width, budget_of(target) * self.total * slack + rounding))
        if target.overall_error is not None:
            wrong = conditions.errors.cost_below, conditions.errors.cost_above
            limits.append((wrong, target.overall_error * self.total * slack))
        pairs = [*keys, (cut, 0 * cut), (-cut, cut), *(pair for pair, _ in limits)]
        self.halves = Halves(*(np.array(side) for side in zip(*pairs, strict=True)))
        # A window must answer something, so it cannot span every group.
        self.caps = np.array([np.inf, np.inf, np.inf, len(tally) - 1, *(cap for _, cap in limits)])

    def first(self) -> Cuts | None:
        """A window with the least objective."""
        return self.halves.least(_OBJECTIVE, self.caps, 1e-15 * self.sizes[_OBJECTIVE])

    def among_equals(self, cuts: Cuts) -> Cuts:
        """Of the windows as good as `cuts`, the one that wins the ties."""
        caps = self.caps.copy()
        for key, noise in ((_TIE, 1e-15 * self.sizes[_TIE]), (_LOWER_CUT, 0.0), (_WIDTH, 0.0)):
            value = self.halves.at(cuts)[key - 1]
            caps[key - 1] = value + (TOLERANCE * abs(value) if key <= _LOWER_CUT else 0.0)
            cuts = self.halves.least(key, caps, noise) or cuts
        return cuts


def best_within(tally: Tally, target: Target) -> Cuts | None:
    """The best window that answers anything and meets the target, if there is one.

    Among equals it is the one that abstains least, or if that is the objective the cheapest, and
    then the lowest.
    """
    cap = np.inf
    while True:
        limited = Limited(tally, target, cap)
        cuts = limited.first()
        if cuts is None:
            return None
        cost = window_cost(tally.costs, cuts)
        # Dear abstentions far above the optimum leave a + b imprecise, until they are capped.
        is_precise = limited.sizes[_OBJECTIVE] <= 1e4 * cost or cost >= cap / 1000
        if is_precise or target.minimize != "cost":
            return limited.among_equals(cuts)
        cap = cost


def rivals(
    groups: Tally, target: Target, solved: Tally, cuts: Cuts | None
) -> tuple[Floats, Floats, Floats]:
    """Hopeful a and b for each of the `groups`, and the caps on their sums.

    Only a pair within the caps could hold a window as good as `cuts` is on the tally `solved`.
    """
    values, known = (np.inf, np.inf), np.inf
    if cuts is not None:
        (i, j), costs = cuts, solved.costs
        width = float(solved.weight[i:j].sum())
        if target.minimize == "cost":
            known = window_cost(costs, cuts)
            values = known, width
        else:
            values = width, float(costs[0, :i].sum() + costs[1, j:].sum())
    slack = 1 + 4 * TOLERANCE  # wider than the solver's own, so that rounding cannot close a tie
    limited = Limited(groups, target, known, hopeful=True, slack=slack)
    # Nothing beats an objective of zero, so then only the tie is open.
    for key in (_OBJECTIVE,) if values[_OBJECTIVE] else (_OBJECTIVE, _TIE):
        limited.caps[key] = values[key] * slack + 1e-13 * limited.sizes[key]
    return limited.halves.a, limited.halves.b, limited.caps


def meets(tally: Tally, target: Target, cuts: Cuts) -> bool:
    """Whether a window keeps all of a target's limits."""
    if target._extras:
        limited = Limited(tally, target)
        return bool((limited.halves.at(cuts) <= limited.caps).all())
    a, b = Conditions(tally, target).halves()
    return bool(a[cuts[0]] + b[cuts[1]] <= 0)


def unbudgeted(target: Target) -> Target | None:
    """For a target with a budget, the one that finds how much abstention its limits take."""
    if budget_of(target) == 1:
        return None
    overall = 1.0 if target.overall_error is None else target.overall_error  # allows both answers
    return replace(target, max_abstention=None, minimize=None, overall_error=overall)


def out_of_limits(tally: Tally, target: Target) -> InfeasibleError:
    """The error for a target that no window meets."""
    looser = unbudgeted(target)
    cuts = best_within(tally, looser) if looser else None
    if cuts:
        return over_budget(target, float(tally.weight[slice(*cuts)].sum() / tally.weight.sum()))
    return unreachable(Conditions(tally, target))
