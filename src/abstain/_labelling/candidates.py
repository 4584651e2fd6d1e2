"""The rules to test, from the safest outwards. They are fixed before a tested row is labelled."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from abstain._labelling.boundary import most_errors, rows_to_pass
from abstain._labelling.limits import Limit
from abstain._labelling.pool import Bounds, Pool
from abstain._types import Floats, Ints

BOLDNESS = 0.4
"""The first rule answers this part of the rows that can be answered at half the limit's error."""

PROVABLE = 0.65
"""A rule that few labels certify usually has about this part of the errors that are allowed."""


class Candidates(NamedTuple):
    """Rules that each answer all that the one before does, and the most rows that test each."""

    bounds: tuple[Bounds, ...]
    horizon: int


class Ranking:
    """The untested rows from the safest to the riskiest, by their `chance` of being positive."""

    def __init__(self, pool: Pool, chance: Floats, limit: Limit, labels: int) -> None:
        self._pool, self._limit = pool, limit
        size, rank = len(chance), np.arange(len(chance))
        centre = int(chance.searchsorted(0.5))
        if not limit.negative:
            centre = 0
        elif not limit.positive:
            centre = size
        wrong = np.where(rank < centre, chance, 1 - chance)
        order = np.lexsort((-np.abs(rank - centre + 0.5), wrong))
        self._negatives: Ints = (order < centre).cumsum()
        rate = wrong[order].cumsum() / (size if limit.counts_every_row else rank + 1)
        self._within_half = int(np.count_nonzero(rate <= limit.ceiling / 2))
        self._within = int(np.count_nonzero(rate <= limit.ceiling))
        self._nearly_within = int(np.count_nonzero(rate <= 1.5 * limit.ceiling))
        if limit.counts_every_row:  # only the answered rows take a label
            answered = np.count_nonzero(rate <= PROVABLE * limit.ceiling)
            labels = round(labels * size / max(int(answered), size / 10))
        self._horizon = min(labels, len(pool.tested))

    @property
    def is_promising(self) -> bool:
        """Whether enough rows to pass a test are expected to be within the limit."""
        return self._within >= self._enough_for(0)

    def candidates(self, from_pilot: bool) -> Candidates:
        """A bold start risks finding nothing, and a timid one spends labels on the way out.

        A model's own chances tend to be too sure. A pilot's are too gloomy about the safest rows,
        of which it has seen only a few, so the start is then bolder.
        """
        size = len(self._negatives)
        hoped = self._nearly_within if from_pilot else max(self._within_half, self._within / 2)
        start = max(
            BOLDNESS * hoped,
            min(self._enough_for(3), self._within_half),
            1.25 * self._enough_for(0),
        )
        counts = [min(start, size)]
        while counts[-1] < size:
            counts.append(min(counts[-1] + min(counts[-1] / 20, size / 100), size))
        taken = np.unique(np.ceil(counts).astype(np.intp))
        return Candidates(tuple(dict.fromkeys(self._answering(taken))), self._horizon)

    def _enough_for(self, errors: int) -> float:
        """The untested rows that a rule must answer, to have the tested ones to pass with."""
        limit, pool = self._limit, self._pool
        if limit.counts_every_row:
            return max(limit.ceiling * len(pool.untested) / 2, 1)
        rows = rows_to_pass(most_errors(limit.ceiling, limit.risk, self._horizon), errors)
        return rows * (len(pool) - len(pool.tested)) / len(pool.tested)

    def _answering(self, taken: Ints) -> list[Bounds]:
        """The rules that answer so many of the safest rows, and all rows tied with those."""
        score = self._pool.rising[self._pool.untested]
        middle = score[:-1] / 2 + score[1:] / 2
        edges = np.r_[-np.inf, np.where(middle > score[:-1], middle, score[1:]), np.inf]
        negatives = self._negatives[taken - 1]
        positives = taken - negatives
        lower = np.where(
            negatives, edges[score.searchsorted(score[negatives - 1], "right")], -np.inf
        )
        upper = np.where(positives, edges[score.searchsorted(score[-positives])], np.inf)
        return [*map(Bounds, lower.tolist(), upper.tolist())]
