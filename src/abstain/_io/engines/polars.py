"""A Polars `LazyFrame`, on its streaming engine."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import polars

from abstain._io.engines.lazy import Holds, LazyTable
from abstain._io.engines.view import ROW, Aggregate, View


class PolarsView(View):
    """Queries on a `LazyFrame`."""

    engine = "polars"

    def count(self) -> int:
        return int(self._fetch(self.frame.select(polars.len()))[0][0])

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame.filter(condition)

    def _add(self, frame: Any, computed: Mapping[str, Any]) -> Any:
        return frame.with_columns(**computed)

    def _keep(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame.select(columns)

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = {f"{f}({column})": getattr(polars, f)(column) for f, column in aggregates}
        return frame.group_by(keys).agg(polars.len(), **measures)

    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        return self._first_numbered(self.frame.with_row_index(ROW).filter(where), columns)

    def _fetch(self, frame: Any) -> list[Any]:
        return list(frame.collect(engine="streaming").get_columns())


class PolarsTable(LazyTable):
    """A `LazyFrame`."""

    def __init__(self, frame: Any) -> None:
        schema = frame.collect_schema()
        super().__init__(frame, schema.names(), [*map(_kind, schema.dtypes())])

    def _column(self, index: int) -> Any:
        return polars.nth(index)

    def _double(self, index: int) -> Any:
        return polars.nth(index).cast(polars.Float64).fill_nan(None)

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return PolarsView(self.frame.select(**chosen))


def _kind(dtype: Any) -> Holds:
    if dtype.is_decimal():
        return "decimal"
    if dtype.is_numeric() or dtype in (polars.Boolean, polars.Null):
        return "number"
    return "text" if dtype in (polars.String, polars.Categorical, polars.Enum) else "other"
