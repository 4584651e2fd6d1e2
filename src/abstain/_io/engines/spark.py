"""Spark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from pyspark.sql import functions

from abstain._errors import missing_extra
from abstain._io.engines.lazy import Holds, LazyTable
from abstain._io.engines.view import ROW, Aggregate, View

_KINDS: dict[str, Holds] = {
    **dict.fromkeys(("boolean", "byte", "short", "integer", "long", "float", "double"), "number"),
    **dict.fromkeys(("string", "char", "varchar"), "text"),
    "decimal": "decimal",
}


class SparkView(View):
    """Queries on a Spark frame. No Python runs on the executors."""

    engine = "spark"

    def count(self) -> int:
        return int(self.frame.count())

    def _filter(self, frame: Any, condition: Any) -> Any:
        return frame.where(str(condition))

    def _add(self, frame: Any, computed: Mapping[str, Any]) -> Any:
        return frame.selectExpr("*", *_named(computed))

    def _keep(self, frame: Any, columns: Sequence[str]) -> Any:
        return frame.select(*columns)

    def _group(self, frame: Any, keys: Sequence[str], aggregates: Sequence[Aggregate]) -> Any:
        measures = ["count(1)", *(f"{function}({column})" for function, column in aggregates)]
        return frame.groupBy(*keys).agg(*map(functions.expr, measures))

    def first(self, columns: Sequence[str], where: Any) -> tuple[int, list[Any]] | None:
        numbered = self._add(self.frame, {ROW: "monotonically_increasing_id()"})  # with gaps
        found = self._first_numbered(self._filter(numbered, where).orderBy(ROW), columns)
        return found and (numbered.where(f"{ROW} < {found[0]}").count(), found[1])

    def _fetch(self, frame: Any) -> list[Any]:
        if find_spec("pyarrow") is None:
            raise missing_extra("pyarrow", "spark")
        return [column.combine_chunks() for column in frame.toArrow().columns]


class SparkTable(LazyTable):
    """A Spark frame."""

    def __init__(self, frame: Any) -> None:
        kinds = [_KINDS.get(field.dataType.typeName(), "other") for field in frame.schema.fields]
        super().__init__(frame, frame.columns, kinds)

    def _column(self, index: int) -> str:
        return f"c{index}"

    def _double(self, index: int) -> str:
        return f"CAST(c{index} AS DOUBLE)"

    def _view(self, chosen: Mapping[str, Any]) -> View:
        renamed = self.frame.toDF(*map(self._column, range(len(self.columns))))
        return SparkView(renamed.selectExpr(*_named(chosen)))


def _named(expressions: Mapping[str, Any]) -> list[str]:
    return [f"{sql} AS `{name}`" for name, sql in expressions.items()]
