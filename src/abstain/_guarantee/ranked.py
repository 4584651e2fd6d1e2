"""Each class's scores in order, which is all it takes to count what any window does."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from abstain._goals.prices import prices_of
from abstain._solve.sample import Sample, priced
from abstain._solve.tally import Tally
from abstain._types import Floats


@dataclass(frozen=True)
class Ranked:
    """The ascending scores of the negatives and of the positives, in unweighted rows."""

    scores: tuple[Floats, Floats]

    @classmethod
    def of(cls, sample: Sample) -> Ranked:
        negatives, positives = (
            np.sort(sample.score.compress(mask)).astype(np.float64, copy=False)
            for mask in (~sample.positive, sample.positive)
        )
        return cls((negatives, positives))

    def below(self, thresholds: Floats) -> Floats:
        """2 x thresholds: how many of each class score less."""
        return np.array([side.searchsorted(thresholds) for side in self.scores], dtype=np.float64)

    def neighbours(self, threshold: float) -> tuple[float, float]:
        """The highest score under a threshold and the lowest of the rest; infinite if none."""
        at = [(side, int(side.searchsorted(threshold))) for side in self.scores]
        return (
            max((float(side[k - 1]) for side, k in at if k), default=-np.inf),
            min((float(side[k]) for side, k in at if k < len(side)), default=np.inf),
        )

    def outline(self, bins: int = 100) -> Tally:
        """A coarse tally at unit costs. Each bin is known only by its lowest score."""
        low = np.unique(np.concatenate([side[:: len(side) // bins + 1] for side in self.scores]))
        totals = np.diff(self.below(np.append(low, np.inf)))
        return priced(low, low, totals, prices_of(None, (0, 1)))
