"""Tallies in which each group's classes are replaced by their expectation under q(s).

A group keeps its weight w, so a budget that holds here holds on the rows. Its positives become
w*q and its negatives w*(1 - q), and any solver then finds the best window for the curve.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from abstain._goals.prices import Prices
from abstain._solve.curve.estimate import smoother
from abstain._solve.sample import Sample, priced
from abstain._solve.tally import Tally
from abstain._types import Floats

LEAST_BLOCK = 50
"""The fewest rows of a class over which costs that vary by row are averaged."""


def smoothed(sample: Sample, tally: Tally | None = None) -> Tally:
    """The expected tally of a sample, whose own `tally` may be passed to spare a sort."""
    tally = sample.tally() if tally is None else tally
    if separates(tally):
        return tally
    q = positive_rate(tally, effective_rows(sample))(tally.low)
    return expected_under(q, sample, tally)


def expected_under(q: Floats, sample: Sample, tally: Tally) -> Tally:
    """A sample's tally with the chance q of a positive in each group."""
    if sample.prices.columns and not tally.sums[:2].any(axis=1).all():
        return tally  # no row tells what the other class would cost
    expected = tally.weight * np.array([1 - q, q])
    if sample.prices.columns:
        costs = sum(expected[c] * usual_costs(sample, tally, c) for c in (0, 1))
        expected = np.vstack([expected, costs])
    return priced(tally.low, tally.high, expected, sample.prices)


def smoothed_tally(
    tally: Tally,
    prices: Prices,
    class_weight: tuple[float, float] = (1.0, 1.0),
    rows: float | None = None,
) -> Tally:
    """The same from fine bins alone. Costs that vary by row are not available.

    Args:
        class_weight: The factors for the prevalence, which the tally includes.
        rows: The (effective) number of rows, if they have weights.
    """
    if separates(tally):
        return tally
    counts = tally.sums[:2].sum(axis=1) / class_weight
    if rows is not None:
        counts *= rows / counts.sum()
    score = tally.low / 2 + tally.high / 2
    score[0], score[-1] = tally.high[0], tally.low[-1]  # the outer bins may be unbounded
    q = positive_rate(replace(tally, low=score), (counts[0], counts[1]))(score)
    return priced(tally.low, tally.high, tally.weight * np.array([1 - q, q]), prices)


def separates(tally: Tally) -> bool:
    """Whether one threshold is flawless. The likeliest curve is then a step: the tally itself."""
    negative, positive = tally.negative.nonzero()[0], tally.positive.nonzero()[0]
    if not len(negative) or not len(positive):
        return True
    return bool(negative[-1] < positive[0] or positive[-1] < negative[0])


def positive_rate(tally: Tally, rows: tuple[float, float]) -> Callable[[Floats], Floats]:
    """q(s) at the tally's own prevalence, given how many rows each class really rests on.

    The curve is fitted with each class scaled to its rows, so that heavy weights are not taken
    for evidence. Scaling a class multiplies the odds by a constant, which is then undone.
    """
    totals = tally.sums[:2].sum(axis=1)
    if not totals.all():
        return smoother(tally.low, tally.negative, tally.positive)
    unit = totals / rows
    curve = smoother(tally.low, tally.negative / unit[0], tally.positive / unit[1])

    def rate(score: Floats) -> Floats:
        q = curve(score)
        return q * unit[1] / (q * unit[1] + (1 - q) * unit[0])  # type: ignore[no-any-return]

    return rate


def effective_rows(sample: Sample) -> tuple[float, float]:
    """For each class, the number of equal rows that would tell as much (Kish)."""
    counted = is_table_of_counts(sample)

    def count(positive: bool) -> float:
        mine = sample.positive == positive
        if sample.weight is None:
            return float(np.count_nonzero(mine))
        weight = sample.weight[mine]
        if counted:
            return float(weight.sum())
        weight = weight / (weight.max(initial=0) or 1)
        return float(weight.sum() ** 2 / (weight @ weight or 1))

    return count(False), count(True)


def is_table_of_counts(sample: Sample) -> bool:
    """Whether each weight counts the cases of one score and class, rather than weighing one case.

    Then the weights are whole, no two rows share a score and a class, and most rows share their
    score with the other class. Separate cases all but never fall that way.
    """
    weight = sample.weight
    if weight is None or (weight % 1).any():
        return False
    negative, positive = (sample.score[(sample.positive == c) & (weight > 0)] for c in (0, 1))
    if any(len(np.unique(score)) < len(score) for score in (negative, positive)):
        return False
    return 4 * len(np.intersect1d(negative, positive)) > len(negative) + len(positive)


def usual_costs(sample: Sample, tally: Tally, truth: int) -> Floats:
    """3 x K: each action's mean cost on the rows of one class that score near each group.

    A row's columns are never lent to the other class: frauds need not have the amounts of honest
    payments, and a column such as a loss may be zero on all of those.
    """
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    mine = ((sample.positive == truth) & (weight > 0)).nonzero()[0]
    rows, weight = sample.take(mine), weight[mine]
    group = tally.low.searchsorted(rows.score)
    costs = sample.prices.by_row(np.full(len(rows), truth), rows.columns)
    costs -= costs.min(axis=0)
    size = max(LEAST_BLOCK, len(rows) ** (2 / 3))
    sizes = np.bincount(group, minlength=len(tally))
    blocks = max(len(rows) // size, 1)
    block = ((sizes.cumsum() - sizes / 2) * blocks / len(rows)).astype(np.intp)[group]
    sums = np.array([np.bincount(block, weight * value) for value in (1, group, *costs)])
    place, *means = sums[1:, sums[0] > 0] / sums[0, sums[0] > 0]
    return np.array([np.interp(np.arange(len(tally)), place, mean) for mean in means])
