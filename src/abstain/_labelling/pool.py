"""The unlabelled rows, split into those that propose the candidates and those that test them."""

from __future__ import annotations

import hashlib
from typing import NamedTuple

import numpy as np

from abstain._types import LARGEST, Bools, Floats, Ints


class Bounds(NamedTuple):
    """A rule on rising scores: negative under `lower`, and positive, or kept, from `upper`."""

    lower: float
    upper: float

    def answers(self, score: Floats) -> Bools:
        return (score < self.lower) | (score >= self.upper)


class Pool:
    """Scores, and a split of their rows that looks at no score.

    Attributes:
        rising: The scores, turned so that higher is more positive.
        untested: The scored rows of a random fifth, by rising score.
        tested: The other four fifths, in random order.
    """

    def __init__(self, scores: Floats, lower_is_positive: bool, seed: int) -> None:
        self.scores = np.where(np.isnan(scores), np.nan, scores.clip(-LARGEST, LARGEST))
        self.lower_is_positive, self.seed = lower_is_positive, seed
        self.rising = -self.scores if lower_is_positive else self.scores
        untested, self.tested = np.split(shuffled(len(scores), seed), [len(scores) // 5])
        untested = untested[~np.isnan(scores[untested])]
        self.untested = untested[self.rising[untested].argsort(kind="stable")]

    def __len__(self) -> int:
        return len(self.scores)

    def coverage(self, bounds: Bounds) -> float:
        """The share of the rows that a rule answers."""
        return float(bounds.answers(self.rising).mean())


def shuffled(rows: int, seed: int) -> Ints:
    """An order of the rows that is the same on every machine and release (SplitMix64)."""
    mixed = np.arange(1, rows + 1, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed += np.uint64(int.from_bytes(hashlib.sha256(str(seed).encode()).digest()[:8]))
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
    return mixed.argsort()
