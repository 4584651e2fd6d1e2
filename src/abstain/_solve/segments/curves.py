"""A smooth curve for each segment, on one grid of scores, and windows that share a budget on it."""

from __future__ import annotations

from functools import cached_property

import numpy as np

from abstain._solve.curve.expected_cost import beside
from abstain._solve.curve.expected_tally import effective_rows, positive_rate, usual_costs
from abstain._solve.sample import Sample, priced
from abstain._solve.segments.offsets import offsets, shrunk_ratios
from abstain._solve.special import expit, logit, normal_quantile
from abstain._solve.tally import TOLERANCE, Cuts, Tally, above, below, run_starts
from abstain._solve.window.total_cost import cost_halves
from abstain._types import Floats, Ints

MOST_BINS, FEWEST_BINS, MOST_CELLS = 2000, 100, 500_000
"""The bins of the grid, which are fewer where segments times bins would be too many."""

BORROWED = 10
"""A segment is taken to have so many more rows, spread like those of all the segments."""


class Curves:
    """The chance of a positive in each segment, given labelled rows that all have weight.

    Attributes:
        grid: The pooled tally, in bins that are finest among the highest and the lowest scores.
        scores: A score in the middle of each bin.
    """

    def __init__(self, sample: Sample, segment: Ints, segments: int) -> None:
        self._sample, self._segment, self._segments = sample, segment, segments
        self._fine = fine = sample.tally()
        weight, rows = fine.weight, effective_rows(sample)
        edge = 0.25 / len(sample)
        z = normal_quantile(((weight.cumsum() - weight / 2) / weight.sum()).clip(edge, 1 - edge))
        bins = min(max(MOST_CELLS // segments, FEWEST_BINS), MOST_BINS)
        starts = run_starts(((z - z[0]) * bins / (z[-1] - z[0] or 1.0)).round())
        self._middles = (starts + np.append(starts[1:], len(fine)) - 1) // 2
        self.grid, self.scores = fine.merged(starts), fine.low[self._middles]
        self._edges = np.array([self.grid.threshold(cut) for cut in range(1, len(starts))])
        self._pooled = logit(positive_rate(fine, rows)(self.scores).clip(1e-12, 1 - 1e-12))
        self._slope, self._offsets = 1.0, np.zeros(segments)
        if all(rows):
            # Each class is scaled to its rows, so that heavy weights are not taken for evidence.
            unit = fine.sums[:2].sum(axis=1) / rows
            count = self._weight / unit[sample.positive.view(np.int8)]
            shift = np.log(unit[1] / unit[0])
            log_odds = self._pooled[self.bin_of(sample.score)] - shift
            self._slope, own = offsets(log_odds, segment, count, count * sample.positive, segments)
            self._offsets = own + (1 - self._slope) * shift

    def bin_of(self, score: Floats) -> Ints:
        """Each score's bin, going by the thresholds between them."""
        return self._edges.searchsorted(score, side="right")

    def chance(self, segment: int) -> Floats:
        """The chance of a positive in each bin."""
        return expit(self._slope * self._pooled + self._offsets[segment])

    @cached_property
    def places(self) -> Floats:
        """Scores near `scores` at which a saved curve may have its points."""
        return beside(self.scores, self._sample)

    def expected(self, segment: int, own: Floats) -> Tally:
        """A segment's expected tally, given its weight in each bin."""
        grid, q = self.grid, self.chance(segment)
        sums = (own + BORROWED * grid.weight / len(self._sample)) * np.array([1 - q, q])
        if self._sample.prices.columns:
            costs = sum(
                sums[truth] * usual * ratios[:, segment, None]
                for truth, (usual, ratios) in enumerate(self._costs)
            )
            sums = np.vstack([sums, costs])
        return priced(grid.low, grid.high, sums, self._sample.prices)

    @cached_property
    def _weight(self) -> Floats:
        weight = self._sample.weight
        return np.ones(len(self._sample)) if weight is None else weight

    @cached_property
    def _costs(self) -> list[tuple[Floats, Floats]]:
        """For each class, each action's usual cost by bin, and each segment's factor on it."""
        sample, found = self._sample, []
        for truth in (0, 1):
            mine = (sample.positive == truth).nonzero()[0]
            if not len(mine):
                found.append((np.zeros((3, 1)), np.ones((3, self._segments))))
                continue
            rows, usual = sample.take(mine), usual_costs(sample, self._fine, truth)
            actual = sample.prices.by_row(np.full(len(rows), truth), rows.columns)
            actual -= actual.min(axis=0)
            expected = usual[:, self._fine.low.searchsorted(rows.score)]
            ratios = [
                shrunk_ratios(*pair, self._weight[mine], self._segment[mine], self._segments)
                for pair in zip(actual, expected, strict=True)
            ]
            found.append((usual[:, self._middles], np.array(ratios)))
        return found


def at_one_price(costs: Floats, weight: Floats, counted: Floats, room: float) -> list[Cuts]:
    """Each segment's cheapest window at the least surcharge on abstention that fits the room.

    Args:
        costs: 3 x segments x bins, the expected cost of each action.
        weight: Segments x bins, the weight that those costs are for.
        counted: Likewise the weight that counts against the room.
    """
    by_cut = below(costs[0]) + above(costs[1])
    known, threshold = by_cut.min(axis=1), by_cut.argmin(axis=1)
    costs = np.minimum(costs, np.where(known, 2 * known, 1.0)[:, None])
    a, b = cost_halves(costs)
    weights, used = below(weight), below(counted)

    def windows(price: float, which: Ints) -> Ints:
        lower, upper = a[which] - price * weights[which], b[which] + price * weights[which]
        lowest = np.minimum.accumulate(lower, axis=1)
        sums = lowest + upper
        j = sums.argmin(axis=1)
        i = (lower == np.take_along_axis(lowest, j[:, None], axis=1)).argmax(axis=1)
        pays = sums.min(axis=1) < known[which] * (1 - TOLERANCE)
        return np.where(pays, [i, j], threshold[which])

    def loads(cuts: Ints) -> Floats:
        return np.diff(np.take_along_axis(used, cuts.T, axis=1))[:, 0]

    wide, narrow = windows(0.0, np.arange(len(a))), np.array([threshold, threshold])
    low, high = 0.0, float((costs[:2].max(axis=0) / weight).max())
    for _ in range(60 if loads(wide).sum() > room else 0):
        differ, price = (wide != narrow).any(axis=0).nonzero()[0], (low + high) / 2
        cuts = narrow.copy()
        cuts[:, differ] = windows(price, differ)
        if loads(cuts).sum() > room:
            low, wide = price, cuts
        else:
            high, narrow = price, cuts
    # Segments with one curve widen at the same price, and there may be room for some of them.
    more = loads(wide) - loads(narrow)
    fits = more.cumsum() <= room - loads(narrow).sum() if loads(wide).sum() > room else True
    return [(i, j) for i, j in np.where(fits, wide, narrow).T.tolist()]
