"""The ROC hull, on which the best window for any constant costs is a binary search.

The hull is a tally of *blocks* whose odds of being positive rise strictly. The cheapest action
for a block depends on those odds alone, so each cut is where the odds pass a ratio of costs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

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
