"""Rules and queries as Polars expressions, on columns in which NaN has been made null."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars

from abstain._backends.categories import looked_up
from abstain._backends.choosing import greatest
from abstain._backends.queries import QueryOps


class PolarsOps(QueryOps):
    """Builds `polars.Expr`."""

    def column(self, name: str) -> Any:
        return polars.col(name)

    bare = column

    def lift(self, value: Any) -> Any:
        if isinstance(value, polars.Expr):
            return value
        return polars.lit(None if value != value else float(value), polars.Float64)

    def whole(self, number: int) -> Any:
        return polars.lit(number, polars.Int16)

    def answer(self, action: int) -> Any:
        return self.whole(action)

    def floor(self, value: Any) -> Any:
        return value.floor()

    def short(self, value: Any) -> Any:
        return value.cast(polars.Int16)

    def missing(self, value: Any) -> Any:
        return self.lift(value).fill_nan(None).is_null()

    def log(self, value: Any) -> Any:
        return self.lift(value).log()

    def among(self, name: str, labels: Sequence[Any]) -> Any:
        column = polars.col(name)
        tests = [
            column.is_nan() if label != label else column.eq_missing(label) for label in labels
        ]
        return polars.any_horizontal(tests or [False]).fill_null(False)

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        chain: Any = polars
        for condition, value in branches:
            chain = chain.when(condition).then(self.lift(value))
        return chain.otherwise(self.lift(otherwise))


@greatest.register(PolarsOps)
def _(ops: PolarsOps, values: Sequence[Any]) -> Any:
    return polars.max_horizontal(*map(ops.lift, values))


@looked_up.register(PolarsOps)
def _(ops: PolarsOps, column: Any, table: Mapping[str, float], otherwise: float) -> Any:
    numbers = {text: float(value) for text, value in table.items()}
    return column.cast(polars.String).replace_strict(
        numbers, default=float(otherwise), return_dtype=polars.Float64
    )
