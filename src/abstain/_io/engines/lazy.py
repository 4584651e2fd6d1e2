"""A lazy frame as a `Table`, which collects columns only when they are read."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Literal, NamedTuple

from abstain._backends.sql import Sql, SqlOps
from abstain._errors import InputError, shown
from abstain._goals.expression import Field, Formula, Step
from abstain._io.arrays import as_labels, as_numbers, cells_of, field_numbers, part_of
from abstain._io.engines.view import View
from abstain._io.plan import as_number
from abstain._io.table import Coded, QueryTable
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

    def __init__(self, frame: Any, columns: Sequence[Any]) -> None:
        self.frame, self._columns = frame, [*map(str, columns)]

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
        return as_number(self.meaning(column)).value(self._number)

    def category(self, column: Any) -> Any:
        """A column of categories, or a part of one, as the engine's own expression."""
        meaning = self.meaning(column) if isinstance(column, str) else None
        if not isinstance(meaning, Formula) or meaning.field is None:
            raise InputError(
                f"On a lazy frame, by must name a column, and is {shown(column)}. Add it as one."
            )
        return self._label(meaning.field)

    def _number(self, field: Field) -> Any:
        """Text is never taken for a number."""
        part = self._reached(field)
        holds = self._holds(part.type)
        if holds not in ("number", "decimal"):
            field_numbers(self._top(self._whole(field.column)), field)
            if holds != "anything":
                advice = ""
                if parts := self.parts(field.column):
                    advice = f" Name a part, such as {shown(next(iter(parts)).name)}."
                raise InputError(
                    f"Column {shown(field.name)} must hold numbers; its type does not.{advice}"
                )
        return self._double(part)

    def _label(self, field: Field) -> Any:
        part = self._reached(field)
        return self._double(part) if self._holds(part.type) == "decimal" else part.value

    def _reached(self, field: Field) -> Typed:
        if (part := self._part(field)) is None:
            raise InputError(
                f"A query cannot reach {shown(field.name)}, since the type of the column "
                f"{shown(field.column)} has no such part. Convert it to a list or a struct."
            )
        return part

    def _part(self, field: Field) -> Typed | None:
        part: Typed | None = None if field.summary else self._whole(field.column)
        for step in field.steps:
            part = part and self._step(part, step)
        return part

    def _whole(self, column: str) -> Typed:
        return self._column(self.columns.index(column))

    def _top(self, part: Typed) -> Any:
        return self._view({"l0": part.value}).top(["l0"], _LOOK_AT)[0]

    @abstractmethod
    def _column(self, index: int) -> Typed: ...

    @abstractmethod
    def _step(self, whole: Typed, step: Step) -> Typed | None:
        """A field or an element, which is null where a row lacks it; `None` if the type does."""

    @abstractmethod
    def _holds(self, kind: Any) -> Holds: ...

    @abstractmethod
    def _double(self, part: Typed) -> Any: ...

    @abstractmethod
    def _view(self, chosen: Mapping[str, Any]) -> View: ...


class SqlTable(LazyTable):
    """A lazy frame whose expressions are SQL."""

    def number_in(self, ops: SqlOps, column: str) -> Sql:
        """A column or a formula as a rule reads it, going by the frame's own types."""
        total = as_number(self.meaning(column)).value(lambda field: Sql(ops, self._number(field)))
        return ops.without_nan(total.text)

    @abstractmethod
    def with_column(self, name: str, sql: Sql) -> Any:
        """The frame with one more column, whose SQL is built on `number_in`."""
