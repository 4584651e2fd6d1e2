"""Spark."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from importlib.util import find_spec
from typing import Any

from pyspark.sql import functions

from abstain._backends.sql import Sql, identifier
from abstain._errors import missing_extra
from abstain._goals.expression import Step
from abstain._io.engines.lazy import Holds, SqlTable, Typed
from abstain._io.engines.view import ROW, Aggregate, View
from abstain._io.nested import VECTOR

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


class SparkTable(SqlTable):
    """A Spark frame."""

    def __init__(self, frame: Any) -> None:
        super().__init__(frame, frame.columns)
        self._types = [field.dataType for field in frame.schema.fields]
        self._aliases = [f"c{index}" for index in range(len(self.columns))]

    def _column(self, index: int) -> Typed:
        kind = self._types[index]
        return Typed(f"v{index}", kind.sqlType()) if _is_vector(kind) else Typed(f"c{index}", kind)

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        sql, kind = whole
        fields = {f.name: f.dataType for f in kind} if kind.typeName() == "struct" else {}
        if isinstance(step, str):
            is_map = kind.typeName() == "map" and kind.keyType.typeName() == "string"
            inner = kind.valueType if is_map else fields.get(step)
            return None if inner is None else Typed(f"({sql}).{identifier(step, 'spark')}", inner)
        if kind.typeName() == "array":
            return Typed(f"get({sql}, {step})", kind.elementType)
        if tuple(fields) == VECTOR and fields["values"].typeName() == "array":
            form, size, indices, values = (f"({sql}).`{name}`" for name in VECTOR)
            at = f"CAST(array_position({indices}, {step}) AS INT) - 1"
            return Typed(
                f"CASE WHEN {form} = 1 THEN get({values}, {step}) "
                f"WHEN {size} > {step} THEN coalesce(get({values}, {at}), 0) END",
                fields["values"].elementType,
            )
        return None

    def _holds(self, kind: Any) -> Holds:
        return _KINDS.get(kind.typeName(), "other")

    def _double(self, part: Typed) -> str:
        return f"CAST({part.value} AS DOUBLE)"

    def with_column(self, name: str, sql: Sql) -> Any:
        return self._aliased().selectExpr(*self._aliases, str(sql)).toDF(*self.columns, name)

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return SparkView(self._aliased().selectExpr(*_named(chosen)))

    def _aliased(self) -> Any:
        frame = self.frame.toDF(*self._aliases)
        for index, kind in enumerate(self._types):
            if _is_vector(kind):
                frame = frame.withColumn(f"v{index}", functions.unwrap_udt(frame[f"c{index}"]))
        return frame


def _is_vector(kind: Any) -> bool:
    """Whether a type is Spark ML's vector, whose fields SQL sees only once it is unwrapped."""
    return bool(kind.typeName() == "vectorudt")


def _named(expressions: Mapping[str, Any]) -> list[str]:
    return [f"{sql} AS `{name}`" for name, sql in expressions.items()]
