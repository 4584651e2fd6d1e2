"""A function of one score that is made of straight pieces."""

from __future__ import annotations

import math
from bisect import bisect_right
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, TypeGuard

import numpy as np

from abstain._backends.ops import ArrayOps, Ops, RowOps
from abstain._backends.sql import Sql, SqlOps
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
        if has_tables(ops):
            return from_table(ops, [self], 0, score)
        pairs = zip(self.ends, self.lines, strict=False)
        branches = [(score < end, line.at(score)) for end, line in pairs]
        return ops.case(branches, self.lines[-1].at(score))

    @cached_property
    def _table(self) -> Floats:
        return np.array(self.lines, dtype=np.float64).T.copy()


def has_tables(ops: Ops) -> TypeGuard[SqlOps]:
    """PostgreSQL compiles a query on many rows, which takes seconds for a hundred branches."""
    return isinstance(ops, SqlOps) and ops.dialect == "postgresql"


def from_table(ops: SqlOps, functions: Sequence[Pieces], place: Any, score: Any) -> Sql:
    """The value of the function at each row's place, in as few operations for many as for one."""
    size = max(len(each.lines) for each in functions)
    ends: list[float] = []
    lines: list[Line] = []
    for each in functions:
        spare = size - len(each.lines)
        ends += [*each.ends, *[math.inf] * spare]
        lines += [*each.lines, *[each.lines[-1]] * spare]
    own_ends, first = ops.array(ends), "1"
    if len(functions) > 1:
        own_ends = f"({own_ends})[{place} * {size - 1} + 1 : ({place} + 1) * {size - 1}]"
        first = f"{place} * {size} + 1"

    def on_line(piece: Mapping[str, Any]) -> Sql:
        def own(numbers: Sequence[float | None]) -> Sql:
            return Sql(ops, f"({ops.array(numbers)})[{piece['at']}]")

        start = own([None if line.slope is None else line.start for line in lines])
        rise = (score - start) * own([line.slope for line in lines])
        return Sql(ops, f"COALESCE({rise}, 0)") + own([line.height for line in lines])

    at = Sql(ops, f"{first} + width_bucket({score}, {own_ends})")
    return ops.let("piece", {"at": at}, on_line)
