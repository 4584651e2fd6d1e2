"""Scores by class in bars, on an axis that leaves room to see the window."""

from __future__ import annotations

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from abstain._solve.special import expit, logit
from abstain._solve.tally import Tally
from abstain._types import Floats

_FAR = 1e300


@dataclass(frozen=True)
class Axis:
    """Places scores from 0 to 1. Those beyond `low` and `high` go to the ends."""

    low: float
    high: float
    scale: Literal["linear", "log", "logit"] = "linear"

    def position(self, score: Any) -> Floats:
        low, high = self._stretched(np.array([self.low, self.high]))
        place: Floats = (self._stretched(np.clip(score, self.low, self.high)) - low) / (high - low)
        return place

    def score(self, position: Floats) -> Floats:
        low, high = self._stretched(np.array([self.low, self.high]))
        value: Floats = low + position * (high - low)
        if self.scale == "linear":
            return value
        return np.exp(value) if self.scale == "log" else expit(value)

    def _stretched(self, score: Floats) -> Floats:
        if self.scale == "linear":
            return score
        return np.log(score) if self.scale == "log" else logit(score)


@dataclass(frozen=True)
class Histogram:
    """`shares` is 2 x bars: each bar's share of the negatives, and of the positives.

    The bars run from `left` to `right`, as positions on the axis.
    """

    axis: Axis
    left: Floats
    right: Floats
    shares: Floats


def histogram(tally: Tally, thresholds: Iterable[float], bins: int) -> Histogram:
    """Equal bars, or one around each score if there are only a few."""
    score = (tally.low / 2 + tally.high / 2).clip(-_FAR, _FAR)
    totals = tally.sums[:2].sum(axis=1, keepdims=True)
    shares = tally.sums[:2] / np.where(totals > 0, totals, 1)
    marks = [min(max(t, -_FAR), _FAR) for t in thresholds if math.isfinite(t)]
    axis = axis_for(score, shares.sum(axis=0), marks)
    gap = float(np.diff(axis.position(score)).min(initial=0.5))
    if gap >= 1 / bins and axis.scale == "linear":
        margin = gap * (axis.high - axis.low) * 0.6
        axis = Axis(axis.low - margin, axis.high + margin)
        middle, half = axis.position(score), min(0.35 * gap / (1 + 1.2 * gap), 0.05)
        return Histogram(axis, middle - half, middle + half, shares)
    bar = np.minimum((axis.position(score) * bins + 1e-9).astype(np.intp), bins - 1)
    edges = np.linspace(0, 1, bins + 1)
    heights = np.array([np.bincount(bar, side, bins) for side in shares], dtype=np.float64)
    return Histogram(axis, edges[:-1], edges[1:], heights)


def axis_for(score: Floats, mass: Floats, marks: list[float]) -> Axis:
    """A plain axis without the far outliers, unless that squeezes a threshold against an end."""
    so_far = mass.cumsum()
    inner_low, inner_high = score[so_far.searchsorted(so_far[-1] * np.array([0.005, 0.995]))]
    reach = (inner_high - inner_low) / 4 or np.inf
    low = float(min([max(score[0], inner_low - reach), *marks]))
    high = float(max([min(score[-1], inner_high + reach), *marks]))
    if high - low <= max(abs(low), abs(high)) * 1e-15:
        margin = abs(low) / 2 or 1.0
        return Axis(low - margin, high + margin)
    if 0 <= low < 0.1 and 0.9 < high <= 1:  # probabilities
        low, high = 0.0, 1.0
    plain = Axis(low, high)
    places = plain.position(np.array(marks))
    inside = [mark for mark in marks if score[0] < mark <= score[-1]]
    if low < 0 or len(score) < 12 or not inside:
        return plain
    squeezed_low, squeezed_high = places.min() < 0.03, places.max() > 0.97
    nearest_zero = max(min(inside) / 300, min(float(score[score > 0][0]), min(inside) / 2))
    if score[-1] <= 1.001 and squeezed_high and 0.97 < max(inside) < 1 - 1e-12:
        return Axis(min(nearest_zero, 0.01), 1 - (1 - max(inside)) / 100, "logit")
    if squeezed_low and 0 < nearest_zero < high / 100:
        return Axis(nearest_zero, high, "log")
    return plain
