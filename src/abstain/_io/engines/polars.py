"""A Polars `LazyFrame`, on its streaming engine."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import Any

import polars

from abstain._errors import InputError
from abstain._goals.expression import Step
from abstain._io.engines.lazy import Holds, LazyTable, Typed
from abstain._io.engines.view import ROW, Aggregate, View
from abstain._io.nested import VECTOR

LOWEST = (1, 25)
"""The first version in which `collect` has the streaming engine."""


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
        if tuple(map(int, re.findall(r"\d+", polars.__version__)[:2])) < LOWEST:
            raise InputError(
                f"A LazyFrame needs Polars {LOWEST[0]}.{LOWEST[1]} or later, and this is "
                f"{polars.__version__}. Upgrade Polars, or pass frame.collect()."
            )
        schema = frame.collect_schema()
        super().__init__(frame, schema.names())
        self._types = schema.dtypes()

    def _column(self, index: int) -> Typed:
        return Typed(polars.nth(index), self._types[index])

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        value, kind = whole
        fields = kind.to_schema() if isinstance(kind, polars.Struct) else {}
        if isinstance(step, str):
            is_pattern = step == "*" or step.startswith("^")  # Polars would take it for several
            found = step in fields and not is_pattern
            return Typed(value.struct.field(step), fields[step]) if found else None
        if isinstance(kind, polars.List | polars.Array):
            items = value.list if isinstance(kind, polars.List) else value.arr
            return Typed(items.get(step, null_on_oob=True), kind.inner)
        if tuple(fields) == VECTOR and isinstance(fields["values"], polars.List):
            form, size, indices, values = map(value.struct.field, VECTOR)
            at = indices.list.eval(polars.element() < step).list.sum()  # the indices are sorted
            sparse = values.list.get(at.fill_null(0), null_on_oob=True)
            element = (
                polars.when(form == 1)
                .then(values.list.get(step, null_on_oob=True))
                .when(indices.list.contains(step))
                .then(sparse)
                .when(size > step)
                .then(0.0)
            )
            return Typed(element, fields["values"].inner)
        return None

    def _holds(self, kind: Any) -> Holds:
        if kind.is_decimal():
            return "decimal"
        if kind.is_numeric() or kind in (polars.Boolean, polars.Null):
            return "number"
        return "text" if kind in (polars.String, polars.Categorical, polars.Enum) else "other"

    def _double(self, part: Typed) -> Any:
        return part.value.cast(polars.Float64).fill_nan(None)

    def number(self, column: str) -> Any:
        return super().number(column).fill_nan(None)  # as from inf - inf

    def _view(self, chosen: Mapping[str, Any]) -> View:
        # In older versions `nth` loses a column whose name could be a pattern, such as ^p$.
        plain = self.frame.rename({name: f"c{at}" for at, name in enumerate(self.columns)})
        return PolarsView(plain.select(**chosen))
