"""Scores in order, with the weight of each class and the cost of each action."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from abstain._types import LARGEST, Array, Bools, Floats, Ints

Cuts = tuple[int, int]

TOLERANCE = 1e-9
"""Objectives this close, relatively, are equal, and limits have this much slack."""


@dataclass(frozen=True)
class Tally:
    """K groups of rows in ascending order of score, each with some weight.

    A group's scores lie from `low` to `high`. The two are equal except in a *bin*, which stands
    for rows that nobody has needed to put in order.

    `sums` is 5 x K: the weight of negatives and of positives, then the cost of calling the group
    negative, of calling it positive, and of abstaining on it. Each row's cheapest cost has been
    subtracted from its three, which moves no optimum.
    """

    low: Floats
    high: Floats
    sums: Floats

    def __len__(self) -> int:
        return len(self.low)

    @property
    def negative(self) -> Floats:
        return self.sums[0]  # type: ignore[no-any-return]

    @property
    def positive(self) -> Floats:
        return self.sums[1]  # type: ignore[no-any-return]

    @property
    def weight(self) -> Floats:
        return self.negative + self.positive

    @property
    def costs(self) -> Floats:
        """3 x K: the cost of answering negative, of answering positive, and of abstaining."""
        return self.sums[2:]

    def area(self) -> float:
        """The area under the ROC curve; a half if a class is absent."""
        so_far, positives = self.negative.cumsum(), float(self.positive.sum())
        if not so_far[-1] or not positives:
            return 0.5
        outranked = (so_far - self.negative / 2) / so_far[-1]
        return min(float((outranked * self.positive).sum() / positives), 1.0)

    def bin_shares(self) -> Floats:
        """Each bin's share of the class of which it has the larger one; 0 for a single score."""
        total = self.sums[:2].sum(axis=1, keepdims=True)
        shares = (self.sums[:2] / np.where(total, total, 1)).max(axis=0)
        return np.where(self.low < self.high, shares, 0.0)

    def take(self, index: slice | Bools | Ints) -> Tally:
        return Tally(self.low[index], self.high[index], self.sums[:, index])

    def merged(self, starts: Ints) -> Tally:
        """One group for each run of groups, given the index at which each run starts."""
        ends = np.append(starts[1:], len(self)) - 1
        return Tally(self.low[starts], self.high[ends], np.add.reduceat(self.sums, starts, axis=1))

    def mirrored(self) -> Tally:
        """The tally of the negated scores. Its cut i is this one's cut K - i."""
        return Tally(-self.high[::-1], -self.low[::-1], self.sums[:, ::-1])

    def positive_high(self, lower_is_positive: bool) -> Tally:
        """The tally with high scores positive, as solvers need it. Twice gives the original."""
        return self.mirrored() if lower_is_positive else self

    def threshold(self, cut: int) -> float:
        """The number that separates the groups on the two sides of a cut."""
        if cut == 0:
            return -math.inf
        if cut == len(self):
            return math.inf
        return between(float(self.high[cut - 1]), float(self.low[cut]))


def joined(tallies: Sequence[Tally]) -> Tally:
    return Tally(
        np.concatenate([t.low for t in tallies]),
        np.concatenate([t.high for t in tallies]),
        np.concatenate([t.sums for t in tallies], axis=1),
    )


def between(a: float, b: float) -> float:
    """The midpoint of a < b, or b where floats have none above a. It cannot overflow.

    Beside an infinite score it is an ordinary number, as far from the finite one as that is from
    zero, or 1 if that is more.
    """
    middle = a / 2 + b / 2
    if a == -LARGEST and abs(b) < LARGEST / 4:
        middle = b - max(abs(b), 1)
    elif b == LARGEST and abs(a) < LARGEST / 4:
        middle = a + max(abs(a), 1)
    return middle if a < middle <= b else b


def below(values: Floats) -> Floats:
    """For each cut, the sum of the groups' values below it (along the last axis)."""
    sums = np.zeros((*values.shape[:-1], values.shape[-1] + 1))
    np.add.accumulate(values, axis=-1, out=sums[..., 1:])
    return sums


def above(values: Floats) -> Floats:
    """For each cut, the sum above it. Added from the top, since total - below would cancel."""
    return below(values[..., ::-1])[..., ::-1]


def run_starts(ordered: Array) -> Ints:
    """Where each run of equal values begins."""
    first = np.empty(len(ordered), dtype=bool)
    first[:1] = True
    np.not_equal(ordered[1:], ordered[:-1], out=first[1:])
    return first.nonzero()[0]
