"""Two-sided intervals for a rate and for a mean cost."""

from __future__ import annotations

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


def cost_interval(sums: Floats, confidence: float, dearest: float = 0.0) -> Interval | None:
    """An approximate interval for the mean cost, from the five sums of `Outcomes`.

    Costs are skewed by rare, dear errors, so the total is treated as a weighted sum of counts
    (Fay and Feuer's gamma interval) rather than as a normal variable. The upper end allows for
    one more row at the `dearest` cost that the rule can incur, which the sample may have missed.
    """
    from scipy.special import gammaincinv

    weight, squares, cost, cross, cost_squares = map(float, sums)
    if not weight or not (cost or dearest):
        return None
    mean, tail = cost / weight, (1 - confidence) / 2
    variance = cost_squares - 2 * mean * cross + mean**2 * squares
    if variance <= 1e-12 * cost_squares:
        variance = 0.0
    step = max(variance / cost if cost else 0.0, (dearest - mean) * squares / weight)

    def end(total: float, spread: float, level: float) -> float:
        if spread <= (1e-9 * total) ** 2:
            return total / weight
        return float(gammaincinv(total**2 / spread, level)) * spread / total / weight

    return end(cost, variance, tail), end(cost + step, variance + step**2, 1 - tail)
