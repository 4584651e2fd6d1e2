"""The ROC hull, on which the best window for any constant costs is a binary search.

The hull is a tally of *blocks* whose odds of being positive rise strictly. The cheapest action
for a block depends on those odds alone, so each cut is where the odds pass a ratio of costs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Tally
from abstain._types import Floats, Ints

_SLACK = 1 + TOLERANCE / 1000  # enough for rounding, so that an exact tie stays one


def block_starts(tally: Tally) -> Ints:
    """The first group of each block: the hull's vertices, but for the last."""
    from scipy.optimize import isotonic_regression

    weight = tally.weight
    starts: Ints = isotonic_regression(tally.positive / weight, weights=weight).blocks[:-1]
    while True:  # rounding can leave a vertex between two blocks with the same odds
        negative, positive = np.add.reduceat(tally.sums[:2], starts, axis=1)
        rises = positive[1:] * negative[:-1] > positive[:-1] * negative[1:] * _SLACK
        if rises.all():
            return starts
        starts = starts[np.append(True, rises)]


def hull_of(tally: Tally) -> Tally:
    """One group for each block."""
    return tally.merged(block_starts(tally))


def best_cuts(
    hull: Tally, false_negative: Any, false_positive: Any, on_positive: Any, on_negative: Any
) -> tuple[Ints, Ints]:
    """The cheapest window for each set of costs, with the solvers' rule for ties.

    The costs broadcast against each other. The last two price abstention on each class.
    """
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        odds = hull.positive / hull.negative

        def reaching(gain: Floats, loss: Floats) -> Ints:
            """The first block on which gain * positives >= loss * negatives."""
            return odds.searchsorted(np.where(loss > 0, np.divide(loss, gain) / _SLACK, 0))

        threshold = reaching(false_negative, false_positive)
        j = reaching(on_positive, false_positive - on_negative * _SLACK)
        saved = false_negative - on_positive * _SLACK
        limit = np.where(saved > 0, np.divide(on_negative, saved) * _SLACK, np.inf)
        i = odds.searchsorted(limit, side="right")
    abstains = i < j
    return np.where(abstains, i, threshold), np.where(abstains, j, threshold)


def corners(sample: Sample) -> Tally:
    """A tally with the hull of `sample.tally()`, for a fraction of the work.

    A vertex has a negative just below it and a positive just above. So each class is sorted on
    its own, and a group starts only at a positive that has passed another negative. The prices
    must be the same for every row.
    """
    if sample.weight is not None and not sample.weight.all():
        sample = sample.take(sample.weight.nonzero()[0])
    (negatives, negative_weight), (positives, positive_weight) = (
        _in_order(sample, rows.nonzero()[0]) for rows in (~sample.positive, sample.positive)
    )
    if not len(negatives) or not len(positives):
        return sample.tally()
    passed = negatives.searchsorted(positives)
    first = np.append(0, (passed[1:] != passed[:-1]).nonzero()[0] + 1)
    edges = np.concatenate([[0], passed[first], [len(negatives)]])
    positive_edges = np.concatenate([[0], first, [len(positives)]])
    low = np.append(negatives[0], positives[first]).astype(np.float64) + 0.0
    high = np.append(negatives[edges[1:-1] - 1], max(negatives[-1], positives[-1]))
    totals = np.array([_sums(negative_weight, edges), _sums(positive_weight, positive_edges)])
    return sample.priced(low, high.astype(np.float64) + 0.0, totals)


def _in_order(sample: Sample, rows: Ints) -> tuple[Floats, Floats | None]:
    score = sample.score.take(rows)
    if sample.weight is None:
        score.sort()
        return score, None
    # Several times quicker than argsort: sort with each row's index in place of its score's last
    # bits, then mend the few neighbours that differed only in those.
    index_bits = (1 << len(sample).bit_length()) - 1
    tagged = score.astype(np.float64, copy=False)
    bits = tagged.view(np.int64)
    bits &= ~index_bits
    bits |= rows
    tagged.sort()
    bits &= index_bits
    score, weight = sample.score.take(bits), sample.weight.take(bits)
    if (score[1:] < score[:-1]).any():
        order = score.argsort(kind="stable")
        return score.take(order), weight.take(order)
    return score, weight


def _sums(weight: Floats | None, edges: Ints) -> Floats:
    """The weight between each edge and the next."""
    sums = np.diff(edges).astype(np.float64)
    if weight is not None:
        filled = sums > 0
        sums[filled] = np.add.reduceat(weight, edges[:-1][filled])
    return sums
