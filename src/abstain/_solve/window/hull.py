"""The ROC hull, on which the best window for any constant costs is a binary search.

The hull is a tally of *blocks* whose odds of being positive rise strictly. The cheapest action
for a block depends on those odds alone, so each cut is where the odds pass a ratio of costs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Tally, below, run_starts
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
    (negatives, negative_weight), (positives, positive_weight) = _by_class(sample)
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


def window_ends(sample: Sample) -> Tally:
    """A tally with the best window of `sample.tally()` for any budget, for a fraction of the work.

    If right answers are the cheapest, a best window starts with a positive and ends with a
    negative, or a narrower one would be as good. And neither of its answers alone costs more than
    some single threshold does. No other cut is kept.
    """
    matrix = sample.prices.matrix
    if sample.prices.columns or (matrix.diagonal() > matrix.min(axis=1)).any():
        return sample.tally()
    (negatives, negative_weight), (positives, positive_weight) = _by_class(sample)
    if not len(negatives) or not len(positives):
        return sample.tally()
    false_positive = (matrix[0, 1] - matrix[0, 0]) * sample.class_weight[0]
    false_negative = (matrix[1, 0] - matrix[1, 1]) * sample.class_weight[1]
    missed = false_negative * _running(positive_weight, len(positives))
    from_top = None if negative_weight is None else negative_weight[::-1]
    alarms = false_positive * _running(from_top, len(negatives))
    tried = np.arange(0, len(positives), len(positives) // 1000 + 1)
    by_threshold = missed[tried] + alarms[len(negatives) - negatives.searchsorted(positives[tried])]
    most = by_threshold.min(initial=missed[-1]) * (1 + 4 * TOLERANCE)

    starts = positives[: missed.searchsorted(most, side="right")]
    with np.errstate(over="ignore"):
        ends = np.nextafter(negatives[-alarms.searchsorted(most, side="right") :], np.inf)
    marks = np.concatenate([starts, ends])
    marks.sort()
    marks = marks[run_starts(marks)]
    edges = np.array(
        [np.r_[0, scores.searchsorted(marks), len(scores)] for scores in (negatives, positives)]
    )
    edges = edges.compress(np.diff(edges[0] + edges[1], prepend=-1) > 0, axis=1)
    low, high = np.full(edges.shape[1] - 1, np.inf), np.full(edges.shape[1] - 1, -np.inf)
    for scores, edge in zip((negatives, positives), edges, strict=True):
        filled = edge[:-1] < edge[1:]
        np.minimum(low, scores.take(edge[:-1], mode="clip"), out=low, where=filled)
        np.maximum(high, scores.take(edge[1:] - 1), out=high, where=filled)
    totals = np.array([_sums(negative_weight, edges[0]), _sums(positive_weight, edges[1])])
    return sample.priced(low + 0.0, high + 0.0, totals)


def _running(weight: Floats | None, rows: int) -> Floats:
    """The weight of the first 0, 1, 2... rows."""
    return np.arange(rows + 1.0) if weight is None else below(weight)


def _by_class(sample: Sample) -> list[tuple[Floats, Floats | None]]:
    """The scores and weights of the negatives that have weight, in order, and of the positives."""
    if sample.weight is not None and not sample.weight.all():
        sample = sample.take(sample.weight.nonzero()[0])
    return [_in_order(sample, rows.nonzero()[0]) for rows in (~sample.positive, sample.positive)]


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
