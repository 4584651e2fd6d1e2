"""The bin of a score, as an expression. It never falls as the score rises, and need be no more
exact than that: each bin comes back with the lowest and the highest score in it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._backends.ops import ArrayOps, Ops
from abstain._backends.queries import QueryOps
from abstain._types import LARGEST, Floats

BINS = 32_000
"""The bins of the first pass, whose keys have 16 bits."""

_TINY = 1e-300
_NEAREST = 1e-200
"""How close to an end bent bins reach, as a share of their range."""

_EVEN_PILE, _ROOT_PILE = 0.01, 0.05
"""The share of the probe that one plain bin may hold. A threshold inside it can cost a pass."""


def first_key(ops: QueryOps, probe: Floats, bins: int) -> Any:
    """Bins for all scores, shaped by a few of them; -1 for a missing score.

    A misleading probe, such as the top of a sorted file, crowds an end bin and so costs a pass.
    """
    low, high, is_bent = _shape(probe)
    score = ops.bare("n0")
    branches = [
        (ops.absent("n0"), -1.0),
        ((score >= low) & (score <= high), _position(ops, score, low, high, bins, is_bent) + 2.0),
        (score < low, 0.0),
    ]
    return ops.short(ops.case(branches, bins + 4.0))


@dataclass(frozen=True)
class PlainBins:
    """DuckDB's key floor(factor * score), or with `root`, floor(factor * sqrt(score)).

    The factor is a power of two and a square root is rounded alike everywhere, so the edges are
    known without each bin's lowest and highest score. That spares half of the work of a pass.
    """

    factor: float
    root: bool = False
    signed: bool = False

    def key(self, ops: QueryOps) -> str:
        """Null for a score that is missing, or too far out for 16 bits."""
        score, kind = ops.bare("n0"), "SMALLINT" if self.signed else "USMALLINT"
        if self.root:
            score = f"sqrt(CASE WHEN {score} >= 0 THEN {score} END)"
        return f"TRY_CAST(FLOOR({score} * {ops.lift(self.factor)}) AS {kind})"

    def steps(self, score: Floats) -> Floats:
        """The same key of scores in memory."""
        return np.floor((np.sqrt(score) if self.root else score) * self.factor)

    def coarser(self, ends: Floats, most: int) -> PlainBins | None:
        """At most about so many bins between the `ends`, unless those lie beyond these bins."""
        if ends[0] < 0 and not self.signed:
            return None
        with np.errstate(over="ignore"):
            steps = self.steps(ends)
        if np.abs(steps).max() >= 2 ** (16 - self.signed):
            return None
        halvings = max(math.ceil(math.log2((np.ptp(steps) + 1) / most)), 0)
        return replace(self, factor=self.factor / 2**halvings)

    def lowest(self, step: Floats) -> Floats:
        """The first score with each key."""
        if not self.root:
            return step / self.factor
        edge = (step / self.factor) ** 2
        before = np.nextafter(edge, 0)  # whose root may round up
        return np.where(self.steps(before) == step, before, edge)


def plain_bins(probe: Floats) -> PlainBins | None:
    """The quickest plain bins that suit these scores, with room to spare, if any do."""
    distinct = np.unique(probe)
    if len(distinct) < max(len(probe) / 2, 2) or not np.isfinite(distinct).all():
        return None
    size = max(-float(distinct[0]), float(distinct[-1]))
    if not 1e-12 < size < BINS / 2 or (probe[1:] >= probe[:-1]).all():
        return None
    signed = bool(distinct[0] < 0)
    reach = (0.75 if signed else 1.5) * BINS
    even = PlainBins(2.0 ** math.floor(math.log2(reach / size)), signed=signed)
    if _spreads(even, distinct, _EVEN_PILE):
        return even
    root = PlainBins(2.0 ** math.floor(math.log2(reach / math.sqrt(size))), root=True)
    return root if not signed and _spreads(root, distinct, _ROOT_PILE) else None


def _spreads(bins: PlainBins, distinct: Floats, pile: float) -> bool:
    """Whether these scores span many of the bins, and no bin has more than a share of them."""
    steps = bins.steps(distinct)
    sizes = np.bincount((steps - steps[0]).astype(np.intp))
    return len(sizes) > BINS / 4 and bool(sizes.max() <= pile * len(distinct))


def _shape(probe: Floats) -> tuple[float, float, bool]:
    """The range to spread bins over, and whether to bend them."""
    distinct = np.unique(probe[np.isfinite(probe)])
    if len(distinct) < 2:
        distinct = np.array([0.0, 1.0])
    stray = len(distinct) // 2000
    even = float(distinct[stray]), float(distinct[-1 - stray]), False
    bent = float(distinct[0]), float(distinct[-1]), True

    def crowding(low: float, high: float, is_bent: bool) -> float:
        at = _position(ArrayOps(), distinct.clip(low, high), low, high, 1000, is_bent)
        return float((np.bincount(at.astype(np.intp)) ** 2).sum())

    return bent if 8 * crowding(*bent) < crowding(*even) else even


def bins_for(rows: float) -> int:
    """How many bins a later pass splits so many rows into."""
    return int(min(max(rows / 10, BINS), 8 * BINS))


def finer_key(ops: QueryOps, ranges: Sequence[tuple[float, float]], rows: float) -> Any:
    """Bins for the scores in these ranges, which are in order. Other scores must not occur."""
    bins = max(bins_for(rows) // len(ranges), 4)
    branches = []
    for index, (low, high) in enumerate(ranges):
        score = ops.bare("n0")
        if max(-low, high) >= LARGEST:
            score = ops.case([(score > high, high), (score < low, low)], score)
        if low == high:
            position: Any = 0.0
        elif low < 0 < high:  # an edge at zero lets the next pass bend each side
            unit = _unit(low, high)
            factor = (bins - 2) / (high * unit - low * unit)
            position = ops.floor(score * unit * factor) - math.floor(low * unit * factor)
        else:
            is_bent = max(-low, high) > 1000 * min(abs(low), abs(high))
            position = _position(ops, score, low, high, bins, is_bent)
        branches.append((ops.bare("n0") <= high, position + float(index * (bins + 3) + 1)))
    return ops.floor(ops.lift(ops.case(branches[:-1], branches[-1][1])))


def _position(ops: Ops, score: Any, low: float, high: float, bins: int, is_bent: bool) -> Any:
    """From 0 at `low` to `bins` at `high`. Bent, most bins crowd towards the two ends."""
    unit = _unit(low, high)
    if unit != 1:
        score, low, high = score * unit, low * unit, high * unit
    width = high - low
    if not is_bent:
        return (score - low) * (bins / width)
    near_low, near_high = (max(math.ulp(end), width * _NEAREST, _TINY) for end in (low, high))
    start = math.log(near_low / (width + near_high))
    span = math.log((width + near_low) / near_high) - start
    log_odds = ops.log((score - low + near_low) / (high - score + near_high))
    factor = 0.75 * bins / span
    return (score - low) * (bins / 4 / width) + log_odds * factor - start * factor


def _unit(low: float, high: float) -> float:
    """A power of two that brings these scores to where their arithmetic is safe."""
    size = max(abs(low), abs(high))
    if size > 1e250:
        return 2.0**-600
    return 2.0**600 if size < 1e-250 else 1.0
