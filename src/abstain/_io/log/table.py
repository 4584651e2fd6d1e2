"""An open `Log`, whose columns are read into memory."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np

from abstain._errors import InputError, refuse, shown, warn
from abstain._goals.expression import Exact, Field, Formula
from abstain._io.arrays import Place
from abstain._io.columns import Coded, spelling
from abstain._io.dates import times_of
from abstain._io.files.workspace import Workspace
from abstain._io.log import Log
from abstain._io.log.ids import Ids
from abstain._io.room import check_room
from abstain._io.table import QueryTable, Table
from abstain._text import counted
from abstain._types import Array, Floats, Ints

Column = Any
"""Numbers, or a `Coded`."""


class LogTable(Table):
    """The columns of the rows, and then those that only the labels have."""

    def __init__(self, log: Log, rows: Table, labels: Table | None, workspace: Workspace) -> None:
        self.log, self.rows, self.labels, self.workspace = log, rows, labels, workspace
        self.name, self.predicted = rows.name, rows.predicted
        self.drop_unlabelled, self.joins_labels = rows.drop_unlabelled, labels is not None
        self.time = log.time and rows.resolve(log.time)
        self.row_id = log.row_id and rows.resolve(log.row_id)
        if labels is not None and log.row_id:
            labels.resolve(log.row_id)
        self._label_columns: set[str] = set()
        self._kept: Ints | None = None

    @property
    def columns(self) -> list[str]:
        others = self.labels.columns if self.labels else ()
        return [*self.rows.columns, *(name for name in others if not self.rows.find(name))]

    @property
    def has_period(self) -> bool:
        return self.log.since is not None or self.log.until is not None

    @cached_property
    def ids(self) -> Ids:
        assert self.log.row_id
        return Ids(self.rows, self.labels, self.log.row_id, self.workspace)

    def meaning(self, name: str) -> Formula:
        try:
            return self.rows.meaning(name)
        except InputError:
            if self.labels is None:
                raise
        return super().meaning(name)

    def find(self, column: str) -> str | None:
        return self._holder(column).find(column)

    def cells(self, column: str) -> Iterable[Any]:
        return self._holder(column).cells(column)

    def check(self, field: Field) -> None:
        self._holder(field.column).check(field)

    def states_text(self, field: Field) -> bool:
        return self._holder(field.column).states_text(field)

    def samples(self) -> dict[str, list[Any]]:
        return self.rows.samples() | (self.labels.samples() if self.labels else {})

    def allow_gaps(self, name: str) -> None:
        for field in self.meaning(name).fields:
            self._label_columns.add(field.column)
            self._holder(field.column).allow_gaps(Exact(field.column))

    def read_as_segments(self, name: str) -> None:
        field = self.meaning(name).field
        if field:
            self._holder(field.column).read_as_segments(name)

    def read_as_marks(self, name: str) -> None:
        self.rows.read_as_marks(name)

    def place(self, row: int) -> str:
        return self.rows.place(row if self._kept is None else int(self._kept[row]))

    def command_words(self, since: Any = None) -> list[str]:
        words = self.rows.command_words()
        labels = self.labels.command_words()[:1] if self.labels else [None]
        if not words or not labels:
            return []
        flags = {"--labels": labels[0], "--row-id": self.log.row_id, "--time": self.log.time}
        flags |= {"--since": self.log.since if since is None else since, "--until": self.log.until}
        for flag, value in flags.items():
            if value is not None:
                words += [flag, str(value)]
        return words

    def is_joined(self, field: Field) -> bool:
        """Whether the labels hold a field. Of the columns that both have, only a label counts."""
        if self.labels is None or not self.labels.find(field.column):
            return False
        return field.column in self._label_columns or not self.rows.find(field.column)

    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        own = [[f for f in fields if self.rows.find(f.column)] for fields in (numbers, labels)]
        if isinstance(self.rows, QueryTable):
            check_room(self.rows.count_rows(), len(numbers) + len(labels), self.name)
        read = self.rows.read_fields(*own) if any(own) else ([], [])
        own_numbers: dict[Field, Column] = dict(zip(own[0], read[0], strict=True))
        own_labels: dict[Field, Column] = dict(zip(own[1], read[1], strict=True))
        if self._kept is None:
            self._kept = self._choose([*own_numbers.items(), *own_labels.items()])
        return (
            [self._completed(field, own_numbers.get(field), is_number=True) for field in numbers],
            [self._completed(field, own_labels.get(field), is_number=False) for field in labels],
        )

    def written(self, field: Field, labels: Coded) -> Coded:
        table = self._holder(field.column)
        cells = table.written(field, table.read_fields([], [field])[1][0])
        if table is self.rows:
            return _taken(cells, self._kept)  # type: ignore[no-any-return]
        by_id = _by_id(cells, self.ids.label_numbers, self.ids.count, lambda *_: None)
        return _taken(_taken(by_id, self.ids.row_numbers), self._kept)  # type: ignore[no-any-return]

    def by_id(self, field: Field, is_number: bool) -> Column:
        """A field of the labels, for each labelled id and then for an id without a label."""
        assert self.labels is not None
        labels = self.labels
        own = field._replace(column=labels.find(field.column) or field.column)
        column: Column
        if is_number:
            [column], _ = labels.read_fields([own], [])
        else:
            _, [column] = labels.read_fields([], [own])

        def conflict(row: int, other: int) -> None:
            raise _two_labels(field, labels.place(row), labels.place(other))

        return _by_id(column, self.ids.label_numbers, self.ids.count, conflict)

    def _holder(self, column: str) -> Table:
        return self.labels if self.labels and not self.rows.find(column) else self.rows

    def _choose(self, columns: Sequence[tuple[Field, Column]]) -> Ints | None:
        """The rows to keep, or `None` for all of them."""
        kept = self._in_period() if self.has_period else None
        if self.row_id and self.ids.has_repeats and self._are_copies(columns):
            is_first = self._firsts == np.arange(len(self._firsts))
            copies = (~is_first if kept is None else ~is_first & kept).nonzero()[0].tolist()
            if copies:
                warn(
                    f"Left out {counted(len(copies), 'row')} that the log has already. The first "
                    f"is at {self.rows.place(copies[0])}, and repeats "
                    f"{self.rows.place(int(self._firsts[copies[0]]))}."
                )
            kept = is_first if kept is None else kept & is_first
        return None if kept is None else kept.nonzero()[0]

    def _in_period(self) -> Array:
        assert self.time
        column = self.rows.read([], [self.time]).labels[self.time]
        return self.within_period(column, self.rows.place)

    def within_period(self, column: Coded, place: Place) -> Array:
        """Which of some times are in the period. At least one must be."""
        times = times_of(column, place)
        inside = times.within(self.log.since, self.log.until)
        if times.written and not inside.any():
            raise InputError(
                f"No row of {self.name} is in that period. Its times run from "
                f"{shown(times.written[0])} to {shown(times.written[-1])}."
            )
        return inside

    @cached_property
    def _firsts(self) -> Ints:
        return self.ids.firsts()

    def _are_copies(self, columns: Sequence[tuple[Field, Column]]) -> bool:
        """Whether rows that share an id agree, apart from their time and their turn in a queue."""
        for field, column in columns:
            name = field.column
            if name == self.time or name.endswith(("label_weight", "overflow", "decision")):
                continue
            values = _comparable(column)
            first = values[self._firsts]
            differs = (values != first) & ~np.isnan(values)
            if differs.any():
                row = int(differs.argmax())
                refuse(
                    "repeated_ids",
                    f"Two rows share an id but differ in {shown(field.name)}: "
                    f"{self.rows.place(int(self._firsts[row]))} and {self.rows.place(row)}. Name "
                    "a column whose ids are unique over the whole log with row_id (--row-id).",
                )
                return False
        return True

    def _completed(self, field: Field, own: Column | None, is_number: bool) -> Column:
        """A column of the rows that are kept, with whatever the labels add to it."""
        if self.is_joined(field):
            joined = _taken(self.by_id(field, is_number), self.ids.row_numbers)
            own = joined if own is None else self._merged(field, own, joined)
        return own if self._kept is None else _taken(own, self._kept)

    def _merged(self, field: Field, own: Column, joined: Column) -> Column:
        """A label that both the rows and the labels have a column for."""
        assert self.labels is not None
        labels, size = self.labels, len(self.ids.row_numbers)

        def conflict(row: int, _: int) -> None:
            label = int((self.ids.label_numbers == self.ids.row_numbers[row]).argmax())
            raise _two_labels(field, self.rows.place(row), labels.place(label))

        both = _by_id(_stacked(own, joined), np.tile(np.arange(size), 2), size, conflict)
        return _taken(both, np.arange(size))


def _two_labels(field: Field, place: str, other: str) -> InputError:
    return InputError(
        f"One id has two different values of {shown(field.name)}, at {place} and at {other}. "
        "Keep the one that is right."
    )


def _comparable(column: Column) -> Floats:
    """Numbers that are equal where the cells are, and NaN where those are blank."""
    if isinstance(column, Coded):
        return np.where(column.codes < 0, np.nan, column.codes)
    return column  # type: ignore[no-any-return]


def _taken(column: Column, index: Ints | None) -> Column:
    if index is None:
        return column
    return column.take(index).compacted() if isinstance(column, Coded) else column[index]


def _by_id(
    column: Column, numbers: Ints, size: int, conflict: Callable[[int, int], None]
) -> Column:
    """The value of each of `size` ids, and a last one that is blank.

    `numbers` has the id of each cell. Blank cells are passed over, and two that differ are told
    to `conflict`.
    """
    values = _comparable(column)
    filled = (~np.isnan(values) & (numbers >= 0)).nonzero()[0]
    source = np.full(size + 1, -1)
    source[numbers[filled]] = filled
    differing = filled[values[filled] != values[source[numbers[filled]]]]
    if len(differing):
        conflict(*sorted([int(differing[0]), int(source[numbers[differing[0]]])]))
    if isinstance(column, Coded):
        return replace(column, codes=np.append(column.codes, [-1])[source])
    return np.append(column, np.nan)[source]


def _stacked(first: Column, second: Column) -> Column:
    """One column after another. Labels that are spelt alike become one."""
    if not isinstance(first, Coded):
        return np.append(first, second)
    values = {spelling(value): value for value in (*first.values, *second.values)}
    position = {key: at for at, key in enumerate(values)}
    codes = [
        np.array([*(position[spelling(value)] for value in own.values), -1])[own.codes]
        for own in (first, second)
    ]
    return Coded(np.concatenate(codes), (*values.values(),), first.from_text or second.from_text)
