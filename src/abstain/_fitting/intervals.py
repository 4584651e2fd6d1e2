"""Two-sided intervals for a rate and for a mean cost."""

from __future__ import annotations

import math

from abstain._types import Floats

Interval = tuple[float, float]


def rate_interval(hits: Floats, others: Floats, confidence: float) -> Interval | None:
    """The Clopper-Pearson interval for hits / (hits + others), each given as (sum w, sum w^2).

    Unweighted, it is exact. With weights it is Korn and Graubard's approximation: the same
    formula at the number of equal rows that would give the rate the same variance.
    """
    from scipy.special import betaincinv

    total = hits[0] + others[0]
    if not total:
        return None
    rate, rest = hits[0] / total, others[0] / total
    spread = rest**2 * hits[1] + rate**2 * others[1]
    rows = total**2 * rate * rest / spread if spread else total**2 / (hits[1] + others[1])
    count, misses, tail = rate * rows, rest * rows, (1 - confidence) / 2
    return (
        float(betaincinv(count, misses + 1, tail)) if count else 0.0,
        float(betaincinv(count + 1, misses, 1 - tail)) if misses else 1.0,
    )


def cost_interval(sums: Floats, confidence: float) -> Interval | None:
    """An approximate interval for the mean cost, from the five sums of `Outcomes`.

    Costs are skewed by rare, dear errors, so the total is treated as a weighted sum of counts
    (Fay and Feuer's gamma interval) rather than as a normal variable.
    """
    from scipy.special import gammaincinv

    weight, squares, cost, cross, cost_squares = map(float, sums)
    if not cost:
        return None
    mean = cost / weight
    variance = max(cost_squares - 2 * mean * cross + mean**2 * squares, 0.0)
    if variance <= 1e-12 * cost_squares:
        return mean, mean
    # The upper end allows for one more row, of the size that dominates the variance.
    step, tail = math.sqrt(variance / cost_squares) * cost_squares / cost, (1 - confidence) / 2
    low, high = (
        float(gammaincinv(total**2 / spread, level)) * spread / total / weight
        for total, spread, level in (
            (cost, variance, tail),
            (cost + step, variance + step**2, 1 - tail),
        )
    )
    return low, high
