"""Rules and queries for Polars and Spark, on columns in which NaN has been made null.

A narwhals expression is a tree, so a value that is used twice is computed twice. The forms here
use each value as seldom as they can.
"""

from __future__ import annotations

import operator
from collections.abc import Mapping, Sequence
from typing import Any

import narwhals as nw

from abstain._backends.categories import looked_up
from abstain._backends.choosing import Pick, folded, greatest, picker
from abstain._backends.queries import QueryOps

_LONGEST_CHAIN = 16
"""narwhals nests each branch in the one before, and Python limits that depth."""


class NarwhalsOps(QueryOps):
    """Builds `narwhals.Expr`."""

    def __init__(self, engine: str) -> None:
        self.engine = engine

    def column(self, name: str) -> Any:
        return nw.col(name)

    bare = column

    def lift(self, value: Any) -> Any:
        if isinstance(value, nw.Expr):
            return value
        return nw.lit(None if value != value else float(value), nw.Float64)

    def whole(self, number: int) -> Any:
        return nw.lit(number, nw.Int16)

    def floor(self, value: Any) -> Any:
        return value.floor()

    def short(self, value: Any) -> Any:
        return value.cast(nw.Int16)

    def missing(self, value: Any) -> Any:
        return self.lift(value).is_null()

    def defined(self, value: Any) -> Any:
        return self.lift(value).fill_nan(None)

    def absent(self, name: str) -> Any:
        return self.defined(nw.col(name)).is_null()

    def text(self, value: Any) -> Any:
        return nw.lit(value) if isinstance(value, str) else value.cast(nw.String)

    def lower(self, text: Any) -> Any:
        return text.str.to_lowercase()

    def log(self, value: Any) -> Any:
        return self.lift(value).log()

    def among(self, name: str, labels: Sequence[Any]) -> Any:
        column = nw.col(name)
        tests = [column.is_null() if x is None or x != x else column == x for x in labels]
        return folded(operator.or_, tests or [nw.lit(False)]).fill_null(False)

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        if len(branches) > _LONGEST_CHAIN:
            half = len(branches) // 2
            early, late = branches[:half], branches[half:]
            is_early = folded(operator.or_, [condition for condition, _ in early])
            branches = [(is_early, self.case(early[:-1], early[-1][1]))]
            otherwise = self.case(late, otherwise)
        chain: Any = nw
        for condition, value in branches:
            chain = chain.when(condition).then(self.lift(value))
        return chain.otherwise(self.lift(otherwise))


@greatest.register(NarwhalsOps)
def _(ops: NarwhalsOps, values: Sequence[Any]) -> Any:
    return nw.max_horizontal(*map(ops.lift, values)) if len(values) > 1 else values[0]


@picker.register(NarwhalsOps)
def _(ops: NarwhalsOps, values: Sequence[Any], top: Any) -> Pick:
    def winner(values: Sequence[Any], outcomes: Sequence[Any]) -> Any:
        if len(values) == 1:
            return outcomes[0]
        half = len(values) // 2
        leads = greatest(ops, values[:half]) >= greatest(ops, values[half:])
        first = winner(values[:half], outcomes[:half])
        return ops.case([(leads, first)], winner(values[half:], outcomes[half:]))

    return lambda outcomes: winner(values, outcomes)


@looked_up.register(NarwhalsOps)
def _(ops: NarwhalsOps, key: Any, table: Mapping[Any, Any], otherwise: Any) -> Any:
    numbers = {each: float(value) for each, value in table.items()}
    if ops.engine == "spark":  # narwhals has no replace_strict for Spark Connect
        return ops.case([(key == each, value) for each, value in numbers.items()], otherwise)
    return key.replace_strict(numbers, default=otherwise, return_dtype=nw.Float64)
