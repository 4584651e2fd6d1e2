"""A lazy frame as a `Table`, which collects columns only when they are read."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any, Literal, NamedTuple

import narwhals as nw
from narwhals.dtypes import FloatType

from abstain._backends.categories import Readings, readings_in_sql
from abstain._backends.engines import ops_for
from abstain._backends.formulas import in_engine
from abstain._backends.queries import labels_in_sql
from abstain._backends.sql import SqlOps, identifier
from abstain._backends.texts import MOMENT, NUMBER
from abstain._errors import InputError, shown
from abstain._goals.expression import Field, Step, Summary
from abstain._io.arrays import as_labels, as_numbers, cells_of, field_numbers, part_of
from abstain._io.columns import Coded
from abstain._io.engines.view import View
from abstain._io.joined import joined_name
from abstain._io.nested import VECTOR
from abstain._io.table import QueryTable
from abstain._types import Floats

Holds = Literal["number", "decimal", "text", "anything", "other"]
"""What a column holds. Booleans count as numbers; `anything` is Python objects."""

_LOOK_AT = 1000


class Typed(NamedTuple):
    """An engine's own expression, and its own description of the type."""

    value: Any
    type: Any


class LazyTable(QueryTable):
    """Named columns that an engine holds.

    A part that the engine cannot reach, such as one of a vector held as text, is taken from the
    whole column after that has been loaded.
    """

    def __init__(self, frame: Any, engine: str) -> None:
        self.frame, self.engine, self._ops = frame, engine, ops_for(engine)
        self._names = list(frame.collect_schema() if engine == "polars" else frame.columns)
        self._columns = [*map(str, self._names)]
        self._aliases = [f"field{index}" for index in range(len(self._names))]

    @property
    def columns(self) -> list[str]:
        return self._columns

    def can_query(self, fields: Sequence[Field]) -> bool:
        parts = map(self._part, fields)
        return all(part and self._holds(part.type) != "other" for part in parts)

    def count_rows(self) -> int:
        return self._view({"l0": self._column(0).value}).count()

    def cells(self, column: str) -> Iterable[Any]:
        whole = self._whole(column)
        if self._holds(whole.type) in ("number", "decimal"):
            return [0.0]
        return cells_of(self._top(whole))

    def check(self, field: Field) -> None:
        part = self._part(field)
        if part is None or self._holds(part.type) == "anything":
            super().check(field)

    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        far = {field for field in (*numbers, *labels) if self._part(field) is None}
        chosen = [self._whole(f.column).value if f in far else self._number(f) for f in numbers]
        chosen += [self._whole(f.column).value if f in far else self._label(f) for f in labels]
        names = [f"l{at}" for at in range(len(chosen))]
        fetched = self._view(dict(zip(names, chosen, strict=True))).rows(names)
        columns = [
            (part_of(column, field) if field in far else column, f"Column {shown(field.name)}")
            for field, column in zip([*numbers, *labels], fetched, strict=True)
        ]
        coded = [as_labels(*column) for column in columns[len(numbers) :]]
        return (
            [as_numbers(*column) for column in columns[: len(numbers)]],
            [
                Coded(each.codes, tuple(self.field_labels(field, each.values)))
                for field, each in zip(labels, coded, strict=True)
            ],
        )

    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        chosen = {f"n{at}": self._number(field) for at, field in enumerate(numbers)}
        return self._view(chosen | {f"l{at}": self._label(f) for at, f in enumerate(labels)})

    def number(self, column: str) -> Any:
        """A column or a formula as the engine's own expression for a double."""
        formula, ops = self.meaning(column), self._ops
        return in_engine(formula, ops, lambda field: ops.defined(self._number(field)), self._label)

    def category(self, column: Any) -> Any:
        """A column of categories, or a part of one, as `Category` takes it."""
        if isinstance(column, list | tuple) and all(isinstance(name, str) for name in column):
            column = joined_name(column)
        if isinstance(column, str) and self.meaning(column).joined:
            return [self._readings(self._label(field)) for field in self.meaning(column).joined]
        field = self.meaning(column).field if isinstance(column, str) else None
        if field is None:
            raise InputError(
                f"On a lazy frame, by must name a column, and is {shown(column)}. Add it as one."
            )
        return self._readings(self._label(field))

    def _readings(self, column: Any) -> Any:
        """narwhals cannot parse text leniently, so these are added as the engine's own columns."""
        frame = self._aliased.with_columns(category=column).to_native()
        names = [f"{name}{len(self._aliased.columns)}" for name in Readings._fields]
        if self.engine == "polars":
            readings = zip(names, _readings_in_polars("category"), strict=True)
            frame = frame.with_columns(**dict(readings))
        else:
            sql = readings_in_sql(SqlOps("spark", ()), "category", ())
            frame = frame.selectExpr("*", *map("{} AS {}".format, sql, names))
        self._aliased = nw.from_native(frame)
        return Readings(*map(nw.col, names))

    def with_sql(self, name: str, sql: str) -> Any:
        """The user's frame with one more column, if the engine takes SQL."""
        return self.frame.selectExpr("*", f"{sql} AS {identifier(name, self.engine)}")

    def with_decision(self, name: str, action: Any, labels: Sequence[Any]) -> Any:
        """The user's frame with one more column: the label at each row's action, or null."""
        if self.engine == "polars":
            action = action.replace_strict(dict(enumerate(labels)), default=None)
        frame = self._aliased.with_columns(action=action).select(*self._aliases, "action")
        if self.engine == "polars":
            names = zip(frame.columns, [*self._names, name], strict=True)
            return frame.to_native().rename(dict(names))
        decision = labels_in_sql("action", labels, self.engine)
        return frame.to_native().selectExpr(*self._aliases, decision).toDF(*self._names, name)

    def _number(self, field: Field) -> Any:
        """Text is never taken for a number."""
        part = self._reached(field)
        holds = self._holds(part.type)
        if holds not in ("number", "decimal"):
            field_numbers(self._top(self._whole(field.column)), field)
            if holds != "anything":
                advice = ""
                parts = self.parts(field.column)
                if parts:
                    advice = f" Name a part, such as {shown(next(iter(parts)).name)}."
                raise InputError(
                    f"Column {shown(field.name)} must hold numbers; its type does not.{advice}"
                )
        return self._double(part)

    def _label(self, field: Field) -> Any:
        part = self._reached(field)
        is_fraction = self._holds(part.type) == "decimal" or isinstance(part.type, FloatType)
        return self._double(part) if is_fraction else part.value

    def _reached(self, field: Field) -> Typed:
        part = self._part(field)
        if part is None:
            raise InputError(
                f"A query cannot reach {shown(field.name)}, since the type of the column "
                f"{shown(field.column)} has no such part. Convert it to a plain list or a struct."
            )
        return part

    def _part(self, field: Field) -> Typed | None:
        part: Typed | None = self._whole(field.column)
        for step in field.steps:
            if isinstance(step, Summary):
                return part and self._summary(part, step)
            part = part and self._step(part, step)
        return part

    def _whole(self, column: str) -> Typed:
        return self._column(self.columns.index(column))

    def _top(self, part: Typed) -> Any:
        return self._view({"l0": part.value}).top(["l0"], _LOOK_AT)[0]

    @cached_property
    def _aliased(self) -> Any:
        """The frame under plain names, since a user's may be alike or look like patterns."""
        if self.engine == "polars":
            version = nw.get_native_namespace(self.frame).__version__
            if tuple(map(int, version.split(".")[:2])) < (1, 30):
                raise InputError(
                    f"A LazyFrame needs Polars 1.30 or later, and this is {version}. "
                    "Upgrade Polars, or pass frame.collect()."
                )
            frame = self.frame.rename(dict(zip(self._names, self._aliases, strict=True)))
            return nw.from_native(frame)
        from pyspark.sql.functions import unwrap_udt

        frame = self.frame.toDF(*self._aliases)
        vectors = [each.name for each in frame.schema if each.dataType.typeName() == "vectorudt"]
        return nw.from_native(frame.withColumns({f"open_{v}": unwrap_udt(v) for v in vectors}))

    @cached_property
    def _schema(self) -> Any:
        return self._aliased.collect_schema()

    def _column(self, index: int) -> Typed:
        name = self._aliases[index]
        if f"open_{name}" in self._schema:  # a vector of Spark ML, whose fields are hidden
            name = f"open_{name}"
        if self.engine == "polars" and str(self.frame.collect_schema().dtypes()[index]) == "Null":
            return Typed(nw.col(name), nw.Float64())
        return Typed(nw.col(name), self._schema[name])

    def _step(self, whole: Typed, step: Step) -> Typed | None:
        """A field or an element, which is null where a row lacks it; `None` if the type does."""
        value, kind = whole
        fields = kind.to_schema() if kind == nw.Struct else {}
        if isinstance(step, str):
            if kind == nw.Map and kind.key == nw.String:
                return Typed(value.map.get(step), kind.value)
            is_pattern = step == "*" or step.startswith("^")  # Polars would take it for several
            found = step in fields and not is_pattern
            return Typed(value.struct.field(step), fields[step]) if found else None
        if kind == nw.Array:
            value = value.cast(nw.List(kind.inner))
        if kind in (nw.List, nw.Array):
            return Typed(_element(value, step), kind.inner)
        if set(fields) == set(VECTOR) and fields["values"] == nw.List:
            form, size, indices, values = map(value.struct.field, VECTOR)
            places = range(step + 1)  # where sorted indices can hold this one
            sparse = [(_element(indices, at) == step, _element(values, at)) for at in places]
            branches = [(form == 1, _element(values, step)), *sparse, (size > step, 0.0)]
            return Typed(self._ops.case(branches, math.nan), nw.Float64())
        return None

    def _summary(self, whole: Typed, summary: Summary) -> Typed | None:
        """The min, max or mean of a list of numbers; `None` for any other type."""
        value, kind = whole
        if kind not in (nw.List, nw.Array) or self._holds(kind.inner) != "number":
            return None
        items = value.cast(nw.List(nw.Float64))
        first = _element(items.list.sort(descending=True), 0)  # null or NaN, if any element is
        lacking = self._ops.defined(first).is_null()
        result = getattr(items.list, summary.name)()
        return Typed(self._ops.case([(lacking, math.nan)], result), nw.Float64())

    def _holds(self, kind: Any) -> Holds:
        if kind.is_numeric() or kind == nw.Boolean:
            return "decimal" if kind == nw.Decimal else "number"
        return "text" if kind in (nw.String, nw.Categorical, nw.Enum) else "other"

    def _double(self, part: Typed) -> Any:
        return self._ops.defined(part.value.cast(nw.Float64))

    def _view(self, chosen: Mapping[str, Any]) -> View:
        return View(self._aliased.select(**chosen), self.engine)


def _readings_in_polars(name: str) -> Readings:
    import polars

    text = polars.col(name).cast(polars.String)
    trimmed = text.str.strip_chars(" ")
    number = polars.when(trimmed.str.contains(f"^({NUMBER})$")).then(trimmed)
    dated = polars.when(trimmed.str.contains(f"^({MOMENT})$")).then(trimmed.str.replace("T", " "))
    moments = [
        dated.str.to_datetime(form, time_unit="us", time_zone="UTC", strict=False)
        for form in ("%F", "%F %T%.f", "%F %T%.f%#z")
    ]
    moment = polars.coalesce(moments).dt.epoch("us")
    return Readings(text, trimmed, number.cast(polars.Float64), moment.cast(polars.Float64))


def _element(items: Any, index: int) -> Any:
    """Null where a list is too short, which engines would take for an error."""
    return nw.when(items.list.len() > index).then(items).list.get(index)
