"""Bins that follow the data, cost a few vector operations per row, and have exact edges.

Each scale maps a score to a 64-bit integer key that never falls as the score rises, and maps a
key back to the first score that reaches it. A bin is a run of keys.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from abstain._types import Floats, Ints

_HALF = np.float64(0.5).view(np.int64)
_MAGNITUDE = np.int64(2**63 - 1)


class _Scale(Protocol):
    def key(self, score: Floats) -> Ints:
        """The key of each score, which it overwrites."""

    def score(self, key: Ints) -> Floats:
        """The first score with each key, or the float just below it."""


@dataclass(frozen=True)
class _Even:
    """Equal widths. Adding a huge number rounds to a multiple of `step`, counted in its bits."""

    step: float

    def key(self, score: Floats) -> Ints:
        score += 1.5 * 2**52 * self.step
        return score.view(np.int64)

    def score(self, key: Ints) -> Floats:
        return (key.view(np.float64) - 1.5 * 2**52 * self.step) - self.step / 2


class _Magnitudes:
    """Widths in proportion to the distance from 0, for odds and log-probabilities."""

    def key(self, score: Floats) -> Ints:
        score += 0.0  # -0.0 becomes 0.0
        bits = score.view(np.int64)
        bits ^= (bits >> 63) & _MAGNITUDE
        return bits

    def score(self, key: Ints) -> Floats:
        return (key ^ ((key >> 63) & _MAGNITUDE)).view(np.float64)


class _Probabilities:
    """Widths in proportion to the distance from the nearer of 0 and 1."""

    def key(self, score: Floats) -> Ints:
        rest = (1.0 - score).clip(0.0, 0.5)
        bits = score.clip(0.0, 0.5, out=score).view(np.int64)
        bits -= rest.view(np.int64)
        return bits

    def score(self, key: Ints) -> Floats:
        distance = (_HALF - np.abs(key)).view(np.float64)
        return np.where(key > 0, 1.0 - distance, distance)


class Grid:
    """At most about `bins` bins from `low` to `high`; scores beyond fall in the end bins."""

    def __init__(self, scale: _Scale, low: float, high: float, bins: int) -> None:
        self.scale, self.low, self.high = scale, np.float64(low), np.float64(high)
        first, last = map(int, scale.key(np.array([low, high])))
        self.shift = ((last - first) // (bins + 1)).bit_length()
        self.base = first >> self.shift
        self.size = (last >> self.shift) - self.base + 1

    def bins(self, score: Floats) -> Ints:
        key = self.scale.key(score.clip(self.low, self.high))
        if self.shift:
            key >>= self.shift
        key -= self.base
        return key

    def bounds(self, low: float, high: float) -> tuple[Floats, Floats]:
        """The lowest and highest score that each bin can hold, of those from `low` to `high`."""
        index = np.arange(1, self.size)
        edge = self.scale.score((index + self.base) << self.shift)
        edge = np.where(self.bins(edge) < index, np.nextafter(edge, np.inf), edge)
        return np.append(low, edge) + 0.0, np.append(np.nextafter(edge, -np.inf), high) + 0.0


def grid_for(distinct: Floats, bins: int) -> Grid:
    """The grid that crowds these sampled scores least. They are distinct and in order."""
    stray = len(distinct) // 1000 + 1
    low, high = float(distinct[stray]), float(distinct[-1 - stray])
    scales: list[_Scale] = []
    step = max((high / 2 - low / 2) * 2 / bins, max(-low, high) / 2**48)
    if 1e-290 < step < 1e290:
        scales.append(_Even(2.0 ** math.ceil(math.log2(step))))
    scales.append(_Probabilities() if low > 0 and high < 1 else _Magnitudes())

    def crowding(grid: Grid) -> float:
        sizes = np.bincount(grid.bins(distinct))
        time_per_row = 1 if isinstance(grid.scale, _Even) else 3
        return float((sizes**2).sum()) * time_per_row

    return min((Grid(scale, low, high, bins) for scale in scales), key=crowding)
