"""A function of one score that is made of straight pieces."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from abstain._backends.ops import ArrayOps, Ops, RowOps
from abstain._types import Floats


class Line(NamedTuple):
    """`height` at the score `start`. A level line has no slope, and so needs no arithmetic."""

    height: float
    start: float = 0.0
    slope: float | None = None

    def at(self, score: Any) -> Any:
        if self.slope is None:
            return self.height
        return (score - self.start) * self.slope + self.height


@dataclass(frozen=True)
class Pieces:
    """Each line holds under the end of the same index, and one more line holds past them all."""

    ends: Sequence[float]
    lines: Sequence[Line]

    def at(self, ops: Ops, score: Any) -> Any:
        """The value at each score. Numbers in memory look their piece up, and engines try each."""
        if isinstance(ops, RowOps):
            return self.lines[bisect_right(self.ends, score)].at(score)
        if isinstance(ops, ArrayOps):
            piece = np.searchsorted(self.ends, score, side="right")
            height, start, slope = self._table.take(piece, axis=1)
            return np.where(np.isnan(slope), height, (score - start) * slope + height)
        pairs = zip(self.ends, self.lines, strict=False)
        branches = [(score < end, line.at(score)) for end, line in pairs]
        return ops.case(branches, self.lines[-1].at(score))

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.lines, dtype=np.float64).T.copy()
