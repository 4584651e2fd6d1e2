"""The least total cost, with or without a budget (Friedel's window, Pietraszek's first model).

With NEG and ABS the costs of answering negative and of abstaining summed below a cut, and POS
that of answering positive summed above it,

    cost(i, j) = a[i] + b[j],    a = NEG - ABS,    b = ABS + POS.
"""

from __future__ import annotations

import numpy as np

from abstain._solve.tally import TOLERANCE, Cuts, above, below
from abstain._solve.window.pairs import earliest, least_pair, narrowest
from abstain._types import Floats


def least_total_cost(costs: Floats, weight: Floats, max_abstention: float = 1.0) -> Cuts:
    """The cheapest window; among equals the one that abstains least, then the lowest."""
    by_cut = below(costs[0]) + above(costs[1])
    known = float(by_cut.min())
    if not max_abstention:
        threshold = int((by_cut <= known * (1 + TOLERANCE)).argmax())
        return threshold, threshold
    weight_below = below(weight)
    first = None
    if max_abstention < 1:
        first = earliest(weight_below, max_abstention * weight_below[-1])
    cap = np.inf if known else 0.0
    while known < cap / 1000:  # a cap far above the optimum leaves a + b imprecise
        cap = known
        a, b = cost_halves(capped(costs, cap))
        i, j = least_pair(a, b, first)
        known = min(known, window_cost(costs, (i, j)))
    as_good = by_cut <= known * (1 + TOLERANCE)
    threshold = int(as_good.argmax())
    if as_good[threshold]:
        return threshold, threshold
    ceiling = (b[j] - b) + a[i] + known * TOLERANCE
    return narrowest(a, ceiling, weight_below, first) or (i, j)


def cost_halves(costs: Floats) -> tuple[Floats, Floats]:
    """a and b, from the cost of each action (first axis) on each group (last axis)."""
    negative, positive, abstain = costs
    abstained = below(abstain)
    return below(negative) - abstained, abstained + above(positive)


def capped(costs: Floats, known: float) -> Floats:
    """Costs with the same optimum, given the cost of some allowed window.

    An action that costs more than that on one group is never taken there. Capping it keeps a
    prohibitive price from swamping the sums.
    """
    return np.minimum(costs, 2 * known) if known else np.sign(costs)


def window_cost(costs: Floats, cuts: Cuts) -> float:
    i, j = cuts
    return float(costs[0, :i].sum() + costs[2, i:j].sum() + costs[1, j:].sum())
