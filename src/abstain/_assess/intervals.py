"""Two-sided intervals for a rate and for a mean cost.

Both treat a weighted count as a gamma variable with the same mean and variance, and let each end
allow for one more row, which the sample may have missed (Fay and Feuer 1997; Fay 1999).
"""

from __future__ import annotations

import numpy as np

from abstain._types import Floats

Interval = tuple[float, float]


def rate_interval(hits: Floats, others: Floats, confidence: float) -> Interval | None:
    """The interval for hits / (hits + others). On unweighted rows it is Clopper and Pearson's.

    Each is given as the sum of w, the sum of w^2, and the weight that one more row would have.
    """
    if not hits[0] + others[0]:
        return None
    tail = (1 - confidence) / 2
    return _lowest(hits, others, tail), 1 - _lowest(others, hits, tail)


def count_interval(hits: float, trials: float, confidence: float, usual: float = 1.0) -> Interval:
    """`rate_interval` for rows that all have the `usual` weight. Without any, it is 0 to 1."""
    parts = hits, max(trials - hits, 0)
    taken, others = (np.array([part, part * usual, usual]) for part in parts)
    return rate_interval(taken, others, confidence) or (0.0, 1.0)


def cost_interval(
    sums: Floats, confidence: float, unseen: float = 0.0, extreme: float = 0.0
) -> Interval | None:
    """An approximate interval for the mean cost, from the five totals of `Sums`.

    Args:
        unseen: What one more row would add to the total beyond the mean, by the constant costs.
        extreme: The same for the dearest row, where costs vary. Being the largest of many, it is
            counted as half a row.
    """
    from scipy.special import gammaincinv

    weight, squares, cost, cross, cost_squares = map(float, sums)
    if not weight or not (cost or unseen or extreme):
        return None
    mean, tail = cost / weight, (1 - confidence) / 2
    variance = cost_squares - 2 * mean * cross + mean**2 * squares
    if variance <= 1e-12 * cost_squares:
        variance = 0.0
    step = max(variance / cost if cost else 0.0, unseen)

    def end(total: float, spread: float, level: float) -> float:
        if spread <= (1e-9 * total) ** 2:
            return total / weight
        return float(gammaincinv(total**2 / spread, level)) * spread / total / weight

    usual = end(cost + step, variance + step**2, 1 - tail)
    return end(cost, variance, tail), max(
        usual, end(cost + extreme / 2, variance + extreme**2 / 2, 1 - tail)
    )


def _lowest(hits: Floats, others: Floats, tail: float) -> float:
    from scipy.special import betaincinv

    if not hits[0]:
        return 0.0
    extra = others[2] or hits[1] / hits[0]
    rest, spread = others[0] + extra, others[1] + extra**2
    scale, their_scale = hits[1] / hits[0], spread / rest
    share = float(betaincinv(hits[0] / scale, rest / their_scale, tail))
    return float(scale * share / (scale * share + their_scale * (1 - share)))
