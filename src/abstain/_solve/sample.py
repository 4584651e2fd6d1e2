"""Rows of one score and two classes, and the sort that turns them into a tally."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from abstain._goals.prices import Prices
from abstain._solve.tally import Tally, run_starts
from abstain._types import Bools, Floats, Ints

_MERGE_FROM = 100_000


@dataclass(frozen=True)
class Sample:
    """Checked rows, in any order.

    Attributes:
        score: Finite, as float64 or (to spare a copy) float32.
        positive: Each row's class.
        prices: What each action costs on each class.
        weight: Each row's weight, or `None` for 1.
        class_weight: A further factor for negatives and for positives, which sets the prevalence.
        columns: The columns that `prices` reads.
    """

    score: Floats
    positive: Bools
    prices: Prices
    weight: Floats | None = None
    class_weight: tuple[float, float] = (1.0, 1.0)
    columns: Mapping[str, Floats] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.score)

    def take(self, index: slice | Ints) -> Sample:
        return Sample(
            self.score[index],
            self.positive[index],
            self.prices,
            None if self.weight is None else self.weight[index],
            self.class_weight,
            {name: self.columns[name][index] for name in self.prices.columns},
        )

    @staticmethod
    def joined(parts: Sequence[Sample]) -> Sample:
        """Parts of one sample, end to end."""
        first = parts[0]
        weights = [part.weight for part in parts if part.weight is not None]
        return Sample(
            np.concatenate([part.score for part in parts]),
            np.concatenate([part.positive for part in parts]),
            first.prices,
            np.concatenate(weights) if weights else None,
            first.class_weight,
            {c: np.concatenate([part.columns[c] for part in parts]) for c in first.prices.columns},
        )

    def ordered(self) -> Sample:
        """The rows in ascending order of score."""
        if self.weight is not None or self.prices.columns or len(self) < _MERGE_FROM:
            return self.take(self.score.argsort())
        # Sorting values is several times quicker than sorting positions.
        score, positives = np.sort(self.score), np.sort(self.score[self.positive])
        among_ties = np.arange(len(positives)) - positives.searchsorted(positives)
        positive = np.zeros(len(score), dtype=bool)
        positive[score.searchsorted(positives) + among_ties] = True
        return Sample(score, positive, self.prices, None, self.class_weight)

    def tally(self) -> Tally:
        """A group for each distinct score, by a full sort."""
        ordered = self.ordered()
        starts = run_starts(ordered.score)
        group = np.arange(len(starts))
        if len(starts) < len(self):
            group = group.repeat(np.diff(starts, append=len(self)))
        score = ordered.score[starts].astype(np.float64, copy=False) + 0.0  # -0.0 becomes 0.0
        return self.priced(score, score, ordered.totals(group, len(starts)))

    def totals(self, group: Ints, size: int) -> Floats:
        """Sums that add up over parts of the rows, for `priced`. Overwrites `group`.

        They are the weight of each class in each of `size` groups, before `class_weight`, and
        for costs that vary by row, the cost of each action.
        """
        by_row = []
        if self.prices.columns:
            truth = self.positive.view(np.uint8)
            costs = self.prices.by_row(truth, self.columns)
            costs -= costs.min(axis=0)
            costs *= np.take(self.class_weight, truth)
            if self.weight is not None:
                costs *= self.weight
            by_row = [np.bincount(group, cost, size) for cost in costs]
        group += group
        group += self.positive
        by_class: Floats = np.bincount(group, self.weight, 2 * size).reshape(size, 2).T  # type: ignore[assignment]
        return np.vstack([by_class, *by_row]) if by_row else by_class

    def priced(self, low: Floats, high: Floats, totals: Floats) -> Tally:
        """The tally of groups with these `totals`. Groups without weight are left out."""
        return priced(low, high, totals, self.prices, self.class_weight)


def priced(
    low: Floats,
    high: Floats,
    totals: Floats,
    prices: Prices,
    class_weight: tuple[float, float] = (1.0, 1.0),
) -> Tally:
    """A tally from the weight of each class by group, then the costs if they vary by row."""
    sums = np.empty((5, len(low)))
    np.multiply(totals[0], class_weight[0], out=sums[0])
    np.multiply(totals[1], class_weight[1], out=sums[1])
    if prices.columns:
        sums[2:] = totals[2:]
    else:
        regret = prices.matrix - prices.matrix.min(axis=1, keepdims=True)
        np.multiply(regret[0, :, None], sums[0], out=sums[2:])
        sums[2:] += regret[1, :, None] * sums[1]
    tally = Tally(low, high, sums)
    with_weight = tally.weight > 0
    return tally if with_weight.all() else tally.take(with_weight)
