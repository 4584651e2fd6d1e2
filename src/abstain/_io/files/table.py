"""An open file as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import duckdb
import numpy as np

from abstain._errors import InputError, raise_if_interrupted, shown
from abstain._goals.expression import Field, Formula
from abstain._io.arrays import as_integers
from abstain._io.columns import Coded
from abstain._io.engines.duck import DuckView
from abstain._io.engines.view import View
from abstain._io.files.formats.parquet import Parquet
from abstain._io.files.formats.source import Source
from abstain._io.files.paths.members import stamp_of
from abstain._io.files.values.cells import Numeral
from abstain._io.files.values.fields import FieldSql, parts_in
from abstain._io.files.values.labels import segment_names, text_labels
from abstain._io.files.values.names import position_of, unknown_column
from abstain._io.files.workspace import exact_path, literal
from abstain._io.naming import meaning_of
from abstain._io.nested import check_reachable, parts_of
from abstain._io.table import LOOK_AT, QueryTable
from abstain._progress import progress
from abstain._types import Floats, Ints

PARQUET_FROM = 2_000_000
TEXT_FROM = 20_000_000
"""The rows from which a file is not loaded. Text is first parsed into a scratch file."""

_ARRAY_BITS = 20  # a bin's 18, two labels and null: DuckDB then counts into an array
_Read = TypeVar("_Read")
_LARGE_FROM, _FEW_LABELS, _UNEXPECTED = 50_000, 32, -2


class FileTable(QueryTable):
    """Named columns of a file, whatever its format."""

    def __init__(self, source: Source) -> None:
        self.source, self.workspace, self.file = source, source.workspace, source.file
        self.drop_unlabelled, self.predicted = self.file.drop_unlabelled, self.file.predicted
        self._names: list[str] = []
        self._fields: dict[tuple[Source, Field], FieldSql] = {}
        self._stored: dict[str, str] = {}
        self._with_gaps: set[str] = set()
        self._marks: set[Field | None] = set()
        self._segments: set[Field | None] = set()

    # The rows as SQL, for those who copy them.

    @property
    def connection(self) -> duckdb.DuckDBPyConnection:
        return self.workspace.connection

    @property
    def sql(self) -> str:
        """What follows FROM to give every row in order, with the columns `c0`, `c1`, ...

        Text formats have VARCHAR as written. JSON and workbooks have JSON, so that each cell keeps
        its type, except in a column of nothing but dates or times.
        """
        return self._whole().sql

    @property
    def types(self) -> list[Any]:
        """DuckDB's type for each column of `sql`."""
        return self.connection.sql(f"FROM {self.sql}").types

    @property
    def headings(self) -> list[str]:
        """The column names as written; blank where a column has none."""
        return self._whole().headings

    @property
    def parquet_paths(self) -> list[str]:
        return self.source.paths if isinstance(self.source, Parquet) else []

    @property
    def decimal_commas(self) -> bool:
        """Whether the user or the first rows say that the file has decimal commas."""
        return self.file.decimal == "," or "," in self.source.decimal_marks

    def number_sql(self, field: Field) -> str:
        """SQL over `sql` for a field as DOUBLE, which is NULL where it is missing."""
        self._whole()
        with self.explained():
            return self._field(field).number()

    def _whole(self) -> Source:
        self.source = self.source.whole()
        return self.source

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn DuckDB's complaints about the file into errors that say where the fault is."""
        try:
            yield
        except duckdb.Error as error:
            raise_if_interrupted(error)
            if isinstance(error, duckdb.IOException) and not self.parquet_paths:
                raise
            raise self.explain(error) from error

    def explain(self, error: Exception) -> InputError:
        """The error to raise when a query of the rows has failed."""
        with suppress(duckdb.Error):
            for field in self._fields.values():
                fault = field.first_fault()
                if fault:
                    return fault
        if isinstance(self.source, Parquet):
            return self.source.damaged(error)
        for _ in self.source.whole().rows():  # which raises at a broken row
            pass
        return InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}")

    # Names.

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.source.name

    @property
    def columns(self) -> list[str]:
        return self.source.columns

    def meaning(self, name: str) -> Formula:
        """The names that are asked for settle which line is the header, or which table is meant."""
        if name not in self._names:
            if not self._names or not _has(self.source, name):
                names = [*self._names[:9], name]
                self.source = self.source.holding(lambda each: sum(_has(each, n) for n in names))
                if not _has(self.source, name):
                    self._whole()
            self._names.append(name)
        return super().meaning(name)

    def find(self, column: str) -> str | None:
        index = position_of(self.source, column)
        if index is None:
            return None
        heading, names = self.source.headings[index], self.columns
        return names[index] if names.count(names[index]) == 1 else heading or names[index]

    def unknown(self, column: str) -> InputError:
        names = dict.fromkeys([*self.columns, *self.samples()])
        return self._with_log_advice(unknown_column(self.source, column, [*names]))

    def index(self, column: str) -> int:
        """The position of a whole column, by its name."""
        field = self.meaning(column).field
        if field is None or field.steps:
            raise InputError(f"{shown(column)} must be a whole column of {self.name}.")
        return self._position(field.column)

    def allow_gaps(self, name: str) -> None:
        self._with_gaps |= {field.column for field in self.meaning(name).fields}

    def read_as_segments(self, name: str) -> None:
        formula = self.meaning(name)
        self._segments.update(formula.joined or [formula.field])

    def read_as_marks(self, name: str) -> None:
        self.allow_gaps(name)
        self._marks.add(self.meaning(name).field)

    def samples(self) -> dict[str, list[Any]]:
        samples = {}
        for at, column in enumerate(self.columns):
            cells = [row[at] for row in self.source.sample]
            for field in parts_of(column, cells[:LOOK_AT]) or [Field(column)]:
                samples[field.name] = parts_in(cells, field)
        return samples

    def command_words(self, since: Any = None) -> list[str]:
        return [os.fspath(self.file.path), *self.file._flags()]

    def cells(self, column: str) -> Iterable[Any]:
        at = self._position(column)
        yield from (row[at] for row in self.source.sample)
        yield from (cells[at] for _, cells in self.source.rows())

    def check(self, field: Field) -> None:
        typed = self._field(field).typed if self.parquet_paths else None
        if typed is None:
            super().check(field)
            return
        query = f"SELECT 1 FROM {self.sql} WHERE {typed.value} IS NOT NULL LIMIT 1"
        with self.explained():
            if not self.connection.execute(query).fetchall():
                check_reachable(field, self._field(Field(field.column)).sample(), self.name)

    def place(self, row: int) -> str:
        return self.source.place(row)

    def count_rows(self) -> int:
        return self.source.count_rows()

    def _position(self, column: str) -> int:
        index = position_of(self.source, column)
        assert index is not None
        if column not in self._with_gaps:
            self.source.require(index)
        return index

    def _field(self, field: Field) -> FieldSql:
        key = self.source, field
        if key not in self._fields:
            self._fields[key] = FieldSql(self.source, self._position(field.column), field)
        return self._fields[key]

    # Numbers and labels.

    def _query(self, numbers: Sequence[Field], labels: Sequence[Field]) -> str:
        """The numbers `n0`, `n1`, ... and raw labels `l0`, `l1`, ... Each cell is opened once."""
        inner, outer = [], []
        for at, field in enumerate(map(self._field, numbers)):
            if numbers[at] in self._marks:
                inner.append(f"lower({field.text}) IN ('true', '1', '1.0') AS t{at}")
                outer.append(f"CAST(t{at} AS DOUBLE) AS n{at}")
                continue
            inner.append(f"{field.number() if field.is_numeric else field.digits} AS t{at}")
            number = f"t{at}" if field.is_numeric else field.number(f"t{at}")
            outer.append(f"{number} AS n{at}")
        for at, field in enumerate(map(self._field, labels)):
            inner.append(f"{field.label} AS l{at}")
            outer.append(f"l{at}")
        return f"SELECT {', '.join(outer)} FROM (SELECT {', '.join(inner)} FROM {self.source.sql})"

    def _reading(self, labels: Sequence[Field], read: Callable[[], _Read]) -> _Read:
        """Run a query. A quick view of JSON gives way where it fails, or would respell a label."""
        if not self.source.is_text and not self.parquet_paths:
            cells = (cell for field in labels for cell in self._field(field).sample())
            if any(type(cell) is Numeral and cell not in ("0.0", "1.0") for cell in cells):
                self._whole()
        with self.explained(), progress("Reading"):
            try:
                return read()
            except duckdb.InvalidInputException:
                if self.source is self._whole():
                    raise
                self._fields.clear()
                return read()

    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        if not numbers and not labels:
            return [], []
        return self._reading(
            labels, lambda: self._fetch(numbers, labels, [*map(self._first_labels, labels)])
        )

    def _fetch(
        self, numbers: Sequence[Field], labels: Sequence[Field], expected: Sequence[list[str]]
    ) -> tuple[list[Floats], list[Coded]]:
        """DuckDB numbers the `expected` labels, which saves a Python object for each row."""
        chosen = [f"coalesce(n{at}, 'nan'::DOUBLE) AS n{at}" for at in range(len(numbers))]
        for at, raw in enumerate(expected):
            cases = " ".join(f"WHEN l{at} = {literal(x)} THEN {i}" for i, x in enumerate(raw))
            code = f"CASE {cases} WHEN l{at} IS NULL THEN -1 ELSE {_UNEXPECTED} END::TINYINT"
            chosen.append(f"{code} AS l{at}" if raw else f"l{at}")
        query = f"SELECT {', '.join(chosen)} FROM ({self._query(numbers, labels)})"
        read = self.connection.execute(query).fetchnumpy()
        coded = []
        for at, (field, raw) in enumerate(zip(labels, expected, strict=True)):
            column: Any = read[f"l{at}"]
            if not raw:
                raw, column = _factorised(column)
            elif (column == _UNEXPECTED).any():
                return self._fetch(numbers, labels, [*expected[:at], [], *expected[at + 1 :]])
            coded.append(self._coded(field, raw, column))
        return [np.asarray(read[f"n{at}"]) for at in range(len(numbers))], coded

    def _first_labels(self, field: Field) -> list[str]:
        """The labels at the top of a large file, if they are few."""
        own = self._field(field)
        if own.label_kind == "typed" or self.count_rows() < _LARGE_FROM:
            return []
        first = f"SELECT {own.label} AS label FROM {self.source.sql} LIMIT 2000"
        rows = self.connection.execute(f"SELECT DISTINCT label FROM ({first})").fetchall()
        raw = [label for (label,) in rows if label is not None and "\0" not in label]
        return raw if len(raw) <= _FEW_LABELS else []

    def _coded(self, field: Field, raw: list[Any], codes: Ints) -> Coded:
        """A column of labels, from each row's position among the `raw` ones, or -1."""
        labels = self.field_labels(field, raw)
        values = tuple(sorted({label for label in labels if label is not None}))
        position = {label: at for at, label in enumerate(values)}
        recode = np.array([*(position.get(label, -1) for label in labels), -1], np.int32)
        if len(values) < 128:
            recode = recode.astype(np.int8)
        return Coded(recode[codes], values, self.is_from_text(field))

    def is_from_text(self, field: Field) -> bool:
        return self._field(field).label_kind != "typed"

    def states_text(self, field: Field) -> bool:
        return self._field(field).label_kind == "string"

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        own = self._field(field)
        if own.label_kind != "typed" and field in self._segments:
            return segment_names(raw, own.missing, retype=own.label_kind == "text")
        if own.label_kind != "typed":
            return text_labels(raw, own.missing, retype=own.label_kind == "text")
        labels = [
            None if value != value or named is None else value
            for value, named in zip(raw, text_labels(raw, own.missing or ()), strict=True)
        ]
        has_floats = any(isinstance(label, float) for label in labels)
        by_pandas = has_floats and isinstance(self.source, Parquet) and self.source.by_pandas
        return as_integers(labels) if by_pandas else labels

    def can_query(self, fields: Sequence[Field]) -> bool:
        if not self.parquet_paths:
            return self.count_rows() >= TEXT_FROM
        parts = (self._field(field).typed for field in fields)
        has_dates = any(part and part.type.id == "date" for part in parts)
        return self.count_rows() >= PARQUET_FROM and not has_dates

    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        """Parquet's numbers are read in place. Any others are parsed once, into a scratch file."""
        self.connection.execute(f"SET perfect_ht_threshold = {_ARRAY_BITS}")
        if self.parquet_paths and all(self._field(field).is_numeric for field in numbers):
            # NaN is left in, since a filter on a bare column runs in the scan, at twice the speed.
            chosen = [f"{self._field(field).double} AS n{at}" for at, field in enumerate(numbers)]
            chosen += [f"{self._field(field).label} AS l{at}" for at, field in enumerate(labels)]
            query = f"SELECT {', '.join(chosen)} FROM {self.sql}"
            return DuckView(self.connection.sql(query), self.explain)
        path = self._reading(labels, lambda: self._store(self._query(numbers, labels)))
        stored = f"FROM read_parquet({exact_path(path)}, hive_partitioning = false)"
        return DuckView(self.connection.sql(stored), self.explain)

    def view_once(self, numbers: Sequence[str], labels: Sequence[str]) -> View:
        """`view`, for a single query, which parses delimited text as it goes."""
        if not self.source.is_text:
            return self.view(numbers, labels)
        plan = self.plan(numbers, labels)
        query = self.connection.sql(self._query(plan.numbers, plan.labels))
        return plan.viewed(DuckView(query, self.explain), self)

    def _store(self, query: str) -> str:
        if query not in self._stored:
            path = self.workspace.scratch("columns.parquet")
            self.connection.execute(f"COPY ({query}) TO {literal(path)} (FORMAT parquet)")
            self._stored[query] = path
        return self._stored[query]

    def version(self) -> object:
        """Text is read only once, so it has nothing to compare."""
        return [*map(stamp_of, self.parquet_paths)]


def _factorised(column: Any) -> tuple[list[Any], Ints]:
    """The distinct values of a masked array, and each row's position among them, or -1."""
    present = ~np.ma.getmaskarray(column)
    cells, codes = np.ma.getdata(column)[present], np.full(len(column), -1, np.int32)
    if cells.dtype == object:
        position = {text: at for at, text in enumerate(dict.fromkeys(cells))}
        codes[present] = np.fromiter(map(position.__getitem__, cells), np.int32, len(cells))
        return [*position], codes
    unique = np.unique(cells)
    codes[present] = np.searchsorted(unique, cells)
    return (unique.astype("M8[D]") if unique.dtype.kind == "M" else unique).tolist(), codes


class _Probe(FileTable):
    """A table that is only asked whether it has a name, and so words no error."""

    def unknown(self, column: str) -> InputError:
        return InputError(column)


def _has(source: Source, name: str) -> bool:
    with suppress(InputError):
        return bool(meaning_of(name, _Probe(source)))
    return False
