"""An open file as a `Table`."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from abstain._errors import InputError, raise_if_interrupted, shown, warn
from abstain._goals.expression import Field
from abstain._io.arrays import as_integers
from abstain._io.files.cells import Numeral, is_blank, json_of, text_of
from abstain._io.files.labels import text_labels
from abstain._io.files.members import stamp_of
from abstain._io.files.names import position_of, unknown_column
from abstain._io.files.numbers import NumberColumn
from abstain._io.files.options import option
from abstain._io.files.queries import Fetched, fetch, part_from_text, select
from abstain._io.files.source import Batch, Scan, Slot, Source
from abstain._io.files.workspace import Workspace, literal
from abstain._io.naming import Meaning, meaning_of
from abstain._io.nested import check_reachable, dig, parts_of
from abstain._io.table import LOOK_AT, Coded, QueryTable
from abstain._progress import progress
from abstain._types import Floats, Ints

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection, DuckDBPyRelation

    from abstain._io.engines.view import View
    from abstain._io.files.parquet import Parquet

PARQUET_FROM = 2_000_000
TEXT_FROM = 20_000_000
"""The rows from which a file is not loaded. Text is first parsed into a scratch file."""

_ARRAY_BITS = 19  # a bin's 16, a few labels and null: DuckDB then counts into an array


class FileTable(QueryTable):
    """Named columns of a file, whatever its format."""

    def __init__(self, source: Source, workspace: Workspace) -> None:
        self.source, self.workspace, self.file = source, workspace, source.file
        self.drop_unlabelled, self.predicted = self.file.drop_unlabelled, self.file.predicted
        self._stored: dict[tuple[tuple[Slot, ...], tuple[Slot, ...]], str] = {}
        self._with_gaps: set[str] = set()
        self._row_per_line = self._warned = self._named = False

    @property
    def name(self) -> str:  # type: ignore[override]
        return self.source.name

    @property
    def columns(self) -> list[str]:
        return self.source.columns

    def count_rows(self) -> int:
        return self.source.estimate_rows()

    @property
    def parquet(self) -> Parquet | None:
        """The source, if it is Parquet."""
        return cast("Parquet", self.source) if self.source.is_parquet else None

    def samples(self) -> dict[str, list[Any]]:
        """The first cells of each column, or of each of its parts, by the name that reads them."""
        samples = {}
        for index, column in enumerate(self.columns):
            parts = parts_of(column, self.source.sampled(Slot(index))[:LOOK_AT])
            for field in parts or [Field(column)]:
                samples[field.name] = self.source.sampled(Slot(index, field.steps))
        return samples

    def meaning(self, name: str) -> Meaning:
        def has_it(source: Source) -> bool:
            with suppress(InputError):
                return bool(meaning_of(name, FileTable(source, self.workspace)))
            return False

        if not self._meanings:
            self.source = self.source.settled(name, has_it)
        return super().meaning(name)

    def find(self, column: str) -> str | None:
        index = position_of(self.source, column)
        if index is None:
            return None
        heading, names = self.source.headings[index], self.columns
        self._named |= bool(heading.strip())
        return names[index] if names.count(names[index]) == 1 else heading or names[index]

    def allow_gaps(self, name: str) -> None:
        self._with_gaps |= {field.column for field in self.meaning(name).fields}

    def look_further(self) -> bool:
        known = len(self.source.headings)
        self.source.find_all_columns()
        return len(self.source.headings) > known

    def unknown(self, column: str) -> InputError:
        return unknown_column(
            self.source, column, [*dict.fromkeys([*self.columns, *self.samples()])]
        )

    def index(self, column: str) -> int:
        """The position of a whole column, by its name."""
        field = self.meaning(column).field
        if field is None or field.steps:
            raise InputError(f"{shown(column)} must be a whole column of {self.name}.")
        return self._slot(field).at

    def _slot(self, field: Field) -> Slot:
        index = position_of(self.source, field.column)
        assert index is not None
        if field.column not in self._with_gaps:
            self.source.require(index)
        return Slot(index, field.steps)

    def cells(self, column: str) -> Iterator[Any]:
        slot = self._slot(Field(column))
        yield from self.source.sampled(slot)
        for batch in self.source.batches():
            yield from batch.cells[slot.at]

    def check(self, field: Field) -> None:
        parquet = self.parquet
        if parquet is None or parquet.kind_of(slot := self._slot(field)) is None:
            super().check(field)
        elif not parquet.has_any(slot):
            check_reachable(field, parquet.sampled(Slot(slot.at)), self.name)

    def place(self, row: int) -> str:
        if self.parquet:
            return self.source.place(row + 1)
        if self._row_per_line:
            return self.source.place(self.source.line_of(row))
        for line, _ in islice(self.source.records(), row, None):
            return self.source.place(line)
        return f"row {row + 1} of {self.name}"

    def batches(self, slots: Sequence[Slot]) -> Iterator[tuple[Batch, list[Floats]]]:
        """Stream every cell, with the columns at these positions parsed as numbers."""
        self._check(slots)
        parsers = [NumberColumn(self.source, slot) for slot in slots]
        total, terms = 0.0, 0
        for batch in self.source.batches():
            values = [parser.parse(batch) for parser in parsers]
            if values:
                with np.errstate(all="ignore"):
                    total += float(np.nansum(values[0]))
                terms += int(np.count_nonzero(np.abs(values[0]) > 0))
            yield batch, values
            if batch.ends_file:
                if terms > 4 and self.source.hand_made and self.file.footer is None:
                    self._refuse_sum(batch, float(values[0][-1]), total, slots[0].at)
                total, terms = 0.0, 0

    def _refuse_sum(self, batch: Batch, last: float, total: float, index: int) -> None:
        """A totals row with no word in it: the sum of those above, beside a new blank cell."""
        above = self.source.sample[:3]
        gap = any(
            is_blank(cells[-1]) and not any(is_blank(row[at]) for row in above)
            for at, cells in enumerate(batch.cells)
        )
        if gap and abs(total - 2 * last) < 1e-3 * abs(last) and abs(last) > 1:
            evidence = f"{last:g} in column {shown(self.columns[index])} is the sum of the rest"
            raise self.source.totals_error(batch.lines[-1], evidence)

    @progress("Reading")
    def read_fields(
        self, numbers: Sequence[Field], labels: Sequence[Field]
    ) -> tuple[list[Floats], list[Coded]]:
        slots = [*map(self._slot, numbers)], [*map(self._slot, labels)]
        if not numbers and not labels:
            return [], []
        values, raw = self._read_fast(*slots) or self._read_rows(*slots)
        return values, [self._coded(slot, *each) for slot, each in zip(slots[1], raw, strict=True)]

    def _read_rows(self, numbers: Sequence[Slot], labels: Sequence[Slot]) -> Fetched:
        parts: list[list[Floats]] = [[np.empty(0)] for _ in numbers]
        codes: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in labels]
        seen: list[dict[Any, int]] = [{} for _ in labels]
        with progress("Reading", self.count_rows()) as advance:
            for batch, values in self.batches(numbers):
                for part, each in zip(parts, values, strict=True):
                    part.append(each)
                for slot, column, known in zip(labels, codes, seen, strict=True):
                    column.append(self._codes(batch, slot, known))
                advance(len(batch.lines))
        raw = [(np.concatenate(c), list(known)) for c, known in zip(codes, seen, strict=True)]
        return [np.concatenate(part) for part in parts], raw

    def _codes(self, batch: Batch, slot: Slot, known: dict[Any, int]) -> Ints:
        """Number a column's raw values, adding the new ones to `known`."""
        cells = self.source.part(slot, batch)
        if self._label_kind(slot) == "typed":
            cells = [float(cell) if type(cell) is Numeral else cell for cell in cells]
        elif self.source.typed or slot.steps:
            cells = [text_of(cell) for cell in cells]  # else True and 1 are one key
        for cell in dict.fromkeys(cells):
            known.setdefault(cell, len(known))
        return np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))

    def _read_fast(self, numbers: Sequence[Slot], labels: Sequence[Slot]) -> Fetched | None:
        if self.parquet and (query := self.parquet.query(numbers, labels)):
            with self.parquet.reading():
                return fetch(self.workspace.connection, query, len(numbers), len(labels))
        if scan := self._scan(numbers, labels):
            from abstain._io.files.engine import read_scan

            fetched = read_scan(self.source, scan, numbers, labels, self.workspace)
            self._row_per_line = fetched is not None
            return fetched
        return None

    def _check(self, numbers: Sequence[Slot]) -> None:
        """What is known once the columns to read are: whether they are being read rightly."""
        line = self.source.header_line
        if numbers and line and self.file.header is None and not self._named:
            raise InputError(
                f"The column {shown(self.columns[numbers[0].at])} is blank at "
                f"{self.source.place(line)}, which could hold the column names or a row without "
                f"a score. Give {option('header', line)} or {option('header', False)}."
            )
        self._warn_of_weka(numbers)

    def _warn_of_weka(self, numbers: Sequence[Slot]) -> None:
        names = self.columns
        is_weka = {"inst#", "predicted"} <= set(names) and self.file.predicted is None
        if is_weka and not self._warned and any(names[at] == "prediction" for at, _ in numbers):
            self._warned = True
            warn(
                f"{self.name} looks like Weka's output, in which 'prediction' is the probability "
                f"of the predicted class. If so, give {option('predicted', 'predicted')}."
            )

    def _scan(self, numbers: Sequence[Slot], labels: Sequence[Slot]) -> Scan | None:
        self._check(numbers)
        source, slots = self.source, [*numbers, *labels]
        if not numbers or any(source.missing_in(slot.at) for slot in numbers):
            return None
        parts = [part_from_text(f"c{at}", slot.steps) for at, slot in enumerate(slots)]
        nested = any(slot.steps for slot in slots)
        if None in parts or (nested and (self.file.decimal or source.decimal_mark) == ","):
            return None
        scan = source.scan([slot.at for slot in slots])
        if scan and nested:
            chosen = ", ".join(f"{part} AS c{at}" for at, part in enumerate(parts))
            return Scan(f"SELECT {chosen} FROM ({scan.sql})", scan.rows)
        return scan

    def _label_kind(self, slot: Slot) -> str:
        """`text` if the file leaves the type open, `string` if it says text, else `typed`."""
        parquet = self.parquet
        if parquet is None or parquet.headings[slot.at] in parquet.partitions:
            return "text"
        if parquet.kind_of(slot) in ("decimal", None):
            return "text"
        return "typed" if parquet.is_typed(slot) else "string"

    def is_from_text(self, field: Field) -> bool:
        return self._label_kind(self._slot(field)) != "typed"

    def states_text(self, field: Field) -> bool:
        return self._label_kind(self._slot(field)) == "string"

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]:
        return self._labels(self._slot(field), raw)

    def _labels(self, slot: Slot, raw: Sequence[Any]) -> list[Any]:
        kind, missing = self._label_kind(slot), self.source.missing_in(slot.at)
        if kind != "typed":
            return text_labels(raw, missing, retype=kind == "text")
        labels = [
            None if value != value or named is None else value
            for value, named in zip(raw, text_labels(raw, missing or ()), strict=True)
        ]
        parquet = self.parquet
        is_float = parquet and parquet.kind_of(slot) in ("float", "double")
        return as_integers(labels) if parquet and is_float and parquet.footers.by_pandas else labels

    def _coded(self, slot: Slot, codes: Ints, raw: list[Any]) -> Coded:
        labels = self._labels(slot, raw)
        values = tuple(sorted({label for label in labels if label is not None}))
        position = {label: at for at, label in enumerate(values)}
        size = np.int8 if len(values) < 128 else np.int32
        recode: Ints = np.array([position.get(label, -1) for label in labels], size)
        return Coded(recode[codes], values, self._label_kind(slot) != "typed")

    def can_query(self, fields: Sequence[Field]) -> bool:
        if self.parquet is None:
            return self.count_rows() >= TEXT_FROM
        dated = any(self.parquet.kind_of(self._slot(field)) == "date" for field in fields)
        return self.count_rows() >= PARQUET_FROM and not dated

    def view_fields(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        from abstain._io.engines.duck import NUMBERS, DuckView

        connection, parquet = self.workspace.connection, self.parquet
        connection.sql(f"SET perfect_ht_threshold = {_ARRAY_BITS}")
        slots = [*map(self._slot, numbers)], [*map(self._slot, labels)]
        if parquet and parquet.query(*slots) and {*map(parquet.kind_of, slots[0])} <= NUMBERS:
            # NaN is left in, since a filter on a bare column runs in the scan, at twice the speed.
            doubles = [f"CAST({parquet.sql_of(slot)} AS DOUBLE)" for slot in slots[0]]
            query = select(doubles, [*map(parquet.sql_of, slots[1])], parquet.sql)
            return DuckView(connection.sql(query), self.explain)
        return self._checked(numbers, labels)

    def version(self) -> object:
        """Text is read only once, so it has nothing to compare."""
        return [*map(stamp_of, self.parquet.paths)] if self.parquet else []

    @property
    def connection(self) -> DuckDBPyConnection:
        return self.workspace.connection

    @property
    def headings(self) -> list[str]:
        """The column names as written; blank where a column has none."""
        self.source.find_all_columns()
        return self.source.headings

    @property
    def is_text(self) -> bool:
        """Whether the format leaves the types of its cells open."""
        return not self.source.typed

    @property
    def text_columns(self) -> frozenset[int]:
        """In a text format, the columns that the file declares as text."""
        return self.source.text_columns

    @property
    def decimal_commas(self) -> bool:
        """Whether the user or the first rows say that the file has decimal commas."""
        return self.file.decimal == "," or "," in self.source.decimal_marks

    @property
    def encoding(self) -> str | None:
        """The encoding that was guessed; `None` for UTF-8 or one that was stated."""
        stated = getattr(getattr(self.source, "_text", None), "_stated", None)
        return "cp1252" if stated == "cp1252" and not self.file.encoding else None

    def is_whole_file(self) -> bool:
        """Whether the file holds nothing besides the table."""
        return self.source.is_whole_file()

    @property
    def blank_rows(self) -> int:
        """How many rows of empty cells were left out."""
        return self.source.blank_rows

    @property
    def parquet_paths(self) -> list[str]:
        """The Parquet files that hold the rows, if any do."""
        return self.parquet.paths if self.parquet else []

    @property
    def relation(self) -> DuckDBPyRelation:
        """Every row in the file's order, with the columns `c0`, `c1`, ..."""
        return self.connection.sql(f"FROM {self.sql}")

    @cached_property
    def sql(self) -> str:
        """`relation`, as what follows FROM."""
        from abstain._io.files.engine import save_texts

        places = range(len(self.headings))
        if self.parquet:
            return (
                f"(SELECT {', '.join(f'f{at} AS c{at}' for at in places)} FROM {self.parquet.sql})"
            )
        batches = [batch.cells for batch in self.source.batches()]
        if self.is_text:
            return save_texts(batches, len(places), self.workspace)
        times = {"date": "DATE", "date datetime": "TIMESTAMP", "datetime": "TIMESTAMP"}
        times |= {"time": "TIME"}

        def spelt(cell: Any) -> str:
            return json_of(cell) + " " * (type(cell).__module__ == "datetime")

        kinds = []
        for at in places:
            found = {type(cell).__name__ for cells in batches for cell in cells[at]}
            kinds.append(times.get(" ".join(sorted(found - {"NoneType"})), "JSON"))
        texts = [
            [
                [spelt(cell) if kind == "JSON" and cell is not None else cell for cell in column]
                for kind, column in zip(kinds, cells, strict=True)
            ]
            for cells in batches
        ]
        chosen = ", ".join(f"CAST(c{at} AS {kinds[at]}) AS c{at}" for at in places)
        return f"(SELECT {chosen} FROM {save_texts(texts, len(places), self.workspace)})"

    def number_sql(self, field: Field) -> str:
        """SQL over `relation` for a field as DOUBLE, which is NULL where it is missing."""
        [values], _ = self.read_fields([field], [])
        cells = self.connection.sql(f"SELECT {self._whole_sql(field)} FROM {self.sql}").fetchall()
        pairs = {cell: value for (cell,), value in zip(cells, values.tolist(), strict=True)}
        return self._looked_up(field, {c: repr(v) for c, v in pairs.items() if v == v}, "DOUBLE")

    def label_sql(self, field: Field) -> str:
        """SQL over `relation` for a field as a raw label, which `field_labels` gives a meaning."""
        slot = self._slot(field)
        if self.parquet and self.parquet.kind_of(slot):
            return re.sub(rf"\bf{slot.at}\b", f"c{slot.at}", self.parquet.sql_of(slot))
        if not slot.steps:
            return f"c{slot.at}" if self.is_text else self._whole_sql(field)
        cells = self.connection.sql(f"SELECT {self._whole_sql(field)} FROM {self.sql}").fetchall()
        parts = {cell: text_of(dig(cell, slot.steps)) for (cell,) in cells}
        return self._looked_up(field, parts, "VARCHAR")

    def _whole_sql(self, field: Field) -> str:
        column = f"c{self._slot(field).at}"
        return column if self.is_text else f"(to_json({column}) ->> '$')"

    def _looked_up(self, field: Field, values: dict[Any, str], kind: str) -> str:
        pairs = (f"{literal(c)}: {literal(v)}" for c, v in values.items() if c is not None)
        known = f"CAST(MAP {{{', '.join(pairs)}}} AS MAP(VARCHAR, VARCHAR))"
        return f"CAST({known}[{self._whole_sql(field)}] AS {kind})"

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn DuckDB's complaints about the file into errors that say where the fault is."""
        import duckdb

        try:
            yield
        except duckdb.Error as error:
            raise_if_interrupted(error)
            if isinstance(error, duckdb.IOException):
                raise
            raise self.explain(error) from error

    def _checked(self, numbers: Sequence[Field], labels: Sequence[Field]) -> View:
        from abstain._io.engines.duck import DuckView

        key = tuple(map(self._slot, numbers)), tuple(map(self._slot, labels))
        if key not in self._stored:
            self._stored[key] = self._store(*key)
        return DuckView(self.workspace.connection.sql(f"FROM {self._stored[key]}"), self.explain)

    @progress("Reading")
    def _store(self, numbers: Sequence[Slot], labels: Sequence[Slot]) -> str:
        from abstain._io.files.engine import store_batches, store_scan

        parquet = self.parquet
        if parquet and (query := parquet.query(numbers, labels)):
            return query
        scan = self._scan(numbers, labels)
        if scan and (stored := store_scan(self.source, scan, numbers, labels, self.workspace)):
            self._row_per_line = True
            return stored
        types = [
            str(parquet.kind_of(slot)) if parquet and parquet.is_typed(slot) else "VARCHAR"
            for slot in labels
        ]
        batches = (
            (values, [self.source.part(slot, batch) for slot in labels])
            for batch, values in self.batches(numbers)
        )
        return store_batches(batches, len(numbers), types, self.workspace)

    def explain(self, error: Exception) -> InputError:
        """The error to raise when running a `relation` fails.

        Cells were checked when the relation was made, so what is left is a damaged file.
        """
        if self.parquet:
            return self.parquet.damaged(error)
        return InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}")
