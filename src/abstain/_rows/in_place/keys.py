"""The bin of a score, as an expression. It never falls as the score rises, and need be no more
exact than that: each bin comes back with the lowest and the highest score in it.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._backends.ops import ArrayOps, Ops
from abstain._backends.queries import QueryOps
from abstain._types import LARGEST, Floats

BINS = 32_000
"""The bins of the first pass, whose keys have 16 bits."""

_TINY = 1e-300


def first_key(ops: QueryOps, probe: Floats) -> Any:
    """Bins for all scores, shaped by a few of them; -1 for a missing score.

    A misleading probe, such as the top of a sorted file, crowds an end bin and so costs a pass.
    """
    low, high, is_bent = _shape(probe)
    score = ops.bare("n0")
    branches = [
        (ops.absent("n0"), -1.0),
        ((score >= low) & (score <= high), _position(ops, score, low, high, BINS, is_bent) + 2.0),
        (score < low, 0.0),
    ]
    return ops.short(ops.case(branches, BINS + 4.0))


def plain_factor(probe: Floats) -> float | None:
    """A power of two f, if floor(f * score) would make good bins of 16 bits, with room to spare.

    Their edges are known, which spares DuckDB half of the work of a pass.
    """
    distinct = np.unique(probe)
    if len(distinct) < max(len(probe) / 2, 2) or not np.isfinite(distinct).all():
        return None
    size = max(-float(distinct[0]), float(distinct[-1]))
    if not 1e-12 < size < BINS / 2 or (probe[1:] >= probe[:-1]).all() or _shape(probe)[2]:
        return None
    factor = 2.0 ** math.floor(math.log2(0.75 * BINS / size))
    return factor if (distinct[-1] - distinct[0]) * factor > BINS / 4 else None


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
    """From 0 at `low` to `bins` at `high`. Bent, half of the bins crowd towards the two ends."""
    if (unit := _unit(low, high)) != 1:
        score, low, high = score * unit, low * unit, high * unit
    width = high - low
    if not is_bent:
        return (score - low) * (bins / width)
    position = (score - low) * (bins / 2 / width) + bins / 4
    for distance, end, sign in ((score - low, low, 1), (high - score, high, -1)):
        least = max(math.ulp(end), _TINY)
        span = math.log(width + least) - math.log(least)
        position += (ops.log(distance + least) - math.log(least)) * (sign * bins / 4 / span)
    return position


def _unit(low: float, high: float) -> float:
    """A power of two that brings these scores to where their arithmetic is safe."""
    size = max(abs(low), abs(high))
    return 2.0**-600 if size > 1e250 else 2.0**600 if size < 1e-250 else 1.0
