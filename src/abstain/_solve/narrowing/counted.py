"""A tally that also counts the rows of each group, for rows that are not in memory."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from abstain._solve.sample import Sample, priced
from abstain._solve.tally import Tally, joined, run_starts
from abstain._types import Bools, Floats, Ints


@dataclass(frozen=True)
class CountedTally:
    """Groups of the rows that have weight. Those from a `Store` end on scores that occur.

    `counts` is 2 x K: how many negatives and how many positives each group has.
    """

    tally: Tally
    counts: Floats

    @classmethod
    def of(cls, ordered: Sample, starts: Ints) -> CountedTally:
        """The groups of rows in order that begin at `starts`."""
        sizes = np.diff(starts, append=len(ordered))
        low, high = (ordered.score[at] + 0.0 for at in (starts, starts + sizes - 1))
        positives = np.add.reduceat(ordered.positive, starts, dtype=np.float64)
        totals = counts = np.array([sizes - positives, positives])
        if ordered.weight is not None or ordered.prices.columns:
            totals = ordered.totals(np.arange(len(starts)).repeat(sizes), len(starts))
        return cls(priced(low, high, totals, ordered.prices, ordered.class_weight), counts)

    @classmethod
    def joined(cls, parts: Sequence[CountedTally]) -> CountedTally:
        return cls(joined([p.tally for p in parts]), np.hstack([p.counts for p in parts]))

    def __len__(self) -> int:
        return len(self.tally)

    @property
    def rows(self) -> Floats:
        return self.counts[0] + self.counts[1]  # type: ignore[no-any-return]

    def take(self, index: slice | Bools | Ints) -> CountedTally:
        return CountedTally(self.tally.take(index), self.counts[:, index])

    def merged(self, starts: Ints) -> CountedTally:
        """One group for each run of groups, given the index at which each run starts."""
        return CountedTally(self.tally.merged(starts), np.add.reduceat(self.counts, starts, axis=1))

    def mirrored(self) -> CountedTally:
        """The counted tally of the negated scores."""
        return CountedTally(self.tally.mirrored(), self.counts[:, ::-1])

    def spans(self, runs: Sequence[tuple[int, int]]) -> CountedTally:
        """One group for each of these runs of groups."""
        return CountedTally.joined([self.take(slice(*run)).merged(np.array([0])) for run in runs])

    def within(self, low: float, high: float) -> slice:
        """The groups that begin at a score from `low` to `high`."""
        lows = self.tally.low
        return slice(int(lows.searchsorted(low)), int(lows.searchsorted(high, side="right")))

    def replaced(self, spans: CountedTally, finer: CountedTally) -> CountedTally:
        """With the groups of `finer` in place of those that lie in the `spans`."""
        parts, done = [], 0
        for ends in zip(spans.tally.low, spans.tally.high, strict=True):
            parts += [
                self.take(slice(done, self.within(*ends).start)),
                finer.take(finer.within(*ends)),
            ]
            done = self.within(*ends).stop
        return CountedTally.joined([*parts, self.take(slice(done, None))])


class Store(Protocol):
    """Rows that can be read again. Each call may cost a pass over them."""

    def split(self, spans: CountedTally) -> CountedTally:
        """The rows of these groups in more bins. A lowest and a highest score are parted."""

    def exact(self, spans: CountedTally) -> CountedTally:
        """The rows of these groups, with a group for each distinct score."""


def grouped(ordered: Sample, bins: int | None = None) -> CountedTally:
    """Rows in order, by score or in about so many bins of equal size."""
    score = ordered.score
    if bins is None:
        return CountedTally.of(ordered, run_starts(score))
    marks = score[:: max(len(score) // bins, 1)]
    starts = np.union1d(score.searchsorted(marks), score.searchsorted(marks, side="right"))
    return CountedTally.of(ordered, starts[starts < len(score)])
