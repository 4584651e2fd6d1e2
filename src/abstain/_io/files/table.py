"""An open file as a `Table`."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from abstain._errors import InputError, shown, warn
from abstain._io.files.cells import is_blank, text_of
from abstain._io.files.labels import text_labels
from abstain._io.files.names import position_of
from abstain._io.files.numbers import NumberColumn
from abstain._io.files.options import option
from abstain._io.files.queries import Fetched, fetch, select
from abstain._io.files.source import Batch, Scan, Source
from abstain._io.files.workspace import Workspace
from abstain._io.table import Coded, Columns, QueryTable
from abstain._types import Floats, Ints

if TYPE_CHECKING:
    from duckdb import DuckDBPyRelation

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
        self.name, self.columns = source.name, source.columns
        self.drop_unlabelled, self.predicted = self.file.drop_unlabelled, self.file.predicted
        self._stored: dict[tuple[tuple[int, ...], tuple[int, ...]], str] = {}
        self._row_per_line = self._warned = self._named = False

    def count_rows(self) -> int:
        return self.source.estimate_rows()

    @property
    def parquet(self) -> Parquet | None:
        """The source, if it is Parquet."""
        return cast("Parquet", self.source) if self.source.is_parquet else None

    def examples(self) -> dict[str, list[str]]:
        """A few distinct values from the top of each column."""
        examples = {}
        for index, column in enumerate(self.columns):
            cells = (row[index] for row in self.source.sample if not is_blank(row[index]))
            examples[column] = list(dict.fromkeys(text_of(cell).strip() for cell in cells))[:4]
        return examples

    def resolve(self, column: str) -> str:
        return self.columns[self.index(column)]

    def index(self, column: str) -> int:
        """The position of a column, by its name."""
        index = position_of(self.source, column)
        self._named |= bool(self.source.headings[index].strip())
        return index

    def place(self, row: int) -> str:
        if self.parquet:
            return self.source.place(row + 1)
        if self._row_per_line:
            return self.source.place((self.source.first_line or 1) + row)
        for line, _ in islice(self.source.records(), row, None):
            return self.source.place(line)
        return f"row {row + 1} of {self.name}"

    def batches(self, numbers: Sequence[int]) -> Iterator[tuple[Batch, list[Floats]]]:
        """Stream every cell, with the columns at these positions parsed as numbers."""
        self._check(numbers)
        parsers = [NumberColumn(self.source, index) for index in numbers]
        total, terms, last = 0.0, 0, None
        for batch in self.source.batches():
            values = [
                parser.parse(batch.cells[index], batch.lines)
                for parser, index in zip(parsers, numbers, strict=True)
            ]
            if values:
                with np.errstate(all="ignore"):
                    total += float(np.nansum(values[0]))
                terms += int(np.count_nonzero(np.abs(values[0]) > 0))
                last = batch, float(values[0][-1])
            yield batch, values
        if last and terms > 4 and self.source.hand_made and self.file.footer is None:
            self._refuse_sum(*last, total, numbers[0])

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

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        number_at, label_at = [*map(self.index, numbers)], [*map(self.index, labels)]
        if not number_at and not label_at:
            return Columns({}, {})
        values, raw = self._read_fast(number_at, label_at) or self._read_rows(number_at, label_at)
        coded = {name: self._coded(name, *each) for name, each in zip(labels, raw, strict=True)}
        return Columns(dict(zip(numbers, values, strict=True)), coded)

    def _read_rows(self, numbers: Sequence[int], labels: Sequence[int]) -> Fetched:
        parts: list[list[Floats]] = [[np.empty(0)] for _ in numbers]
        codes: list[list[Ints]] = [[np.empty(0, np.int32)] for _ in labels]
        seen: list[dict[Any, int]] = [{} for _ in labels]
        for batch, values in self.batches(numbers):
            for part, each in zip(parts, values, strict=True):
                part.append(each)
            for index, column, known in zip(labels, codes, seen, strict=True):
                column.append(self._codes(batch, index, known))
        raw = [(np.concatenate(c), list(known)) for c, known in zip(codes, seen, strict=True)]
        return [np.concatenate(part) for part in parts], raw

    def _codes(self, batch: Batch, index: int, known: dict[Any, int]) -> Ints:
        """Number a column's raw values, adding the new ones to `known`."""
        cells = batch.cells[index]
        if self.source.typed and self._label_kind(index) != "typed":
            cells = [text_of(cell) for cell in cells]  # else True and 1 are one key
        for cell in dict.fromkeys(cells):
            known.setdefault(cell, len(known))
        return np.fromiter(map(known.__getitem__, cells), np.int32, len(cells))

    def coded(self, batch: Batch, index: int) -> Coded:
        """One batch of a column, as labels."""
        known: dict[Any, int] = {}
        codes = self._codes(batch, index, known)
        return self._coded(self.columns[index], codes, list(known))

    def _read_fast(self, numbers: Sequence[int], labels: Sequence[int]) -> Fetched | None:
        if self.parquet and (query := self.parquet.query(numbers, labels)):
            with self.parquet.reading():
                return fetch(self.workspace.connection, query, len(numbers), len(labels))
        if scan := self._scan(numbers, labels):
            from abstain._io.files.engine import read_scan

            fetched = read_scan(self.source, scan, numbers, labels, self.workspace)
            self._row_per_line = fetched is not None
            return fetched
        return None

    def _check(self, numbers: Sequence[int]) -> None:
        """What is known once the columns to read are: whether they are being read rightly."""
        line = self.source.header_line
        if numbers and line and self.file.header is None and not self._named:
            raise InputError(
                f"The column {shown(self.columns[numbers[0]])} is blank at "
                f"{self.source.place(line)}, which could hold the column names or a row without "
                f"a score. Give {option('header', line)} or {option('header', False)}."
            )
        self._warn_of_weka(numbers)

    def _warn_of_weka(self, numbers: Sequence[int]) -> None:
        names = self.columns
        is_weka = {"inst#", "predicted"} <= set(names) and self.file.predicted is None
        if is_weka and not self._warned and any(names[at] == "prediction" for at in numbers):
            self._warned = True
            warn(
                f"{self.name} looks like Weka's output, in which 'prediction' is the probability "
                f"of the predicted class. If so, give {option('predicted', 'predicted')}."
            )

    def _scan(self, numbers: Sequence[int], labels: Sequence[int]) -> Scan | None:
        self._check(numbers)
        return self.source.scan([*numbers, *labels]) if numbers and not self.file.missing else None

    def _label_kind(self, index: int) -> str:
        """`text` if the file leaves the type open, `string` if it says text, else `typed`."""
        parquet = self.parquet
        if parquet is None or parquet.headings[index] in parquet.partitions:
            return "text"
        if parquet.kinds[index] == "decimal":
            return "text"
        as_text = parquet.kinds[index] == "varchar" or parquet.cell_sql(index) != f"f{index}"
        return "string" if as_text else "typed"

    def labels_from_text(self, column: str) -> bool:
        return self._label_kind(self.index(column)) != "typed"

    def states_text(self, column: str) -> bool:
        return self._label_kind(self.index(column)) == "string"

    def label_values(self, column: str, raw: Sequence[Any]) -> list[Any]:
        kind = self._label_kind(self.index(column))
        if kind != "typed":
            return text_labels(raw, self.file.missing, retype=kind == "text")
        declared = text_labels(raw, self.file.missing or ())
        return [
            None if value != value or named is None else value
            for value, named in zip(raw, declared, strict=True)
        ]

    def _coded(self, column: str, codes: Ints, raw: list[Any]) -> Coded:
        labels = self.label_values(column, raw)
        values = tuple(sorted({label for label in labels if label is not None}))
        position = {label: at for at, label in enumerate(values)}
        size = np.int8 if len(values) < 128 else np.int32
        recode: Ints = np.array([position.get(label, -1) for label in labels], size)
        return Coded(recode[codes], values, self.labels_from_text(column))

    def is_worth_querying(self, names: Sequence[str]) -> bool:
        if self.parquet is None:
            return self.count_rows() >= TEXT_FROM
        dated = any(self.parquet.kinds[self.index(name)] == "date" for name in names)
        return self.count_rows() >= PARQUET_FROM and not dated

    def view(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> View:
        from abstain._io.engines.duck import NUMBERS, DuckView

        connection, parquet = self.workspace.connection, self.parquet
        connection.sql(f"SET perfect_ht_threshold = {_ARRAY_BITS}")
        at = [*map(self.index, numbers)]
        if parquet and not self.file.missing and {parquet.kinds[i] for i in at} <= NUMBERS:
            # NaN is left in, since a filter on a bare column runs in the scan, at twice the speed.
            doubles = [f"CAST({parquet.cell_sql(index)} AS DOUBLE)" for index in at]
            texts = [parquet.cell_sql(self.index(label)) for label in labels]
            return DuckView(connection.sql(select(doubles, texts, parquet.sql)), self.explain)
        return DuckView(self.relation(numbers, labels), self.explain)

    def version(self) -> object:
        """Text is read only once, so it has nothing to compare."""
        return [*map(_stamp, self.parquet.paths)] if self.parquet else []

    def relation(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> DuckDBPyRelation:
        """A relation of `n0, n1, ...` (DOUBLE, NULL if missing) and raw labels `l0, l1, ...`.

        Parquet is read in place. Any other file is checked and parsed by this call, once and in
        bounded memory, into a scratch file, so a fault in it is raised here with its line.
        """
        key = tuple(map(self.index, numbers)), tuple(map(self.index, labels))
        if key not in self._stored:
            self._stored[key] = self._store(*key)
        return self.workspace.connection.sql(f"FROM {self._stored[key]}")

    def _store(self, numbers: Sequence[int], labels: Sequence[int]) -> str:
        from abstain._io.files.engine import store_batches, store_scan

        parquet = self.parquet
        if parquet and (query := parquet.query(numbers, labels)):
            return query
        scan = self._scan(numbers, labels)
        if scan and (stored := store_scan(self.source, scan, numbers, labels, self.workspace)):
            self._row_per_line = True
            return stored
        types = [
            parquet.kinds[index] if parquet and self._label_kind(index) == "typed" else "VARCHAR"
            for index in labels
        ]
        batches = (
            (values, [batch.cells[index] for index in labels])
            for batch, values in self.batches(numbers)
        )
        return store_batches(batches, len(numbers), types, self.workspace)

    def explain(self, error: Exception, numbers: Sequence[str] = ()) -> InputError:
        """The error to raise when running a `relation` fails.

        Cells were checked when the relation was made, so what is left is a damaged file.
        """
        if self.parquet:
            return self.parquet.damaged(error)
        return InputError(f"Cannot read {self.name}: {str(error).splitlines()[0]}")


def _stamp(path: str) -> tuple[int, int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_mtime_ns
