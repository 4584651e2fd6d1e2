"""What a writer is given: a table, and the columns to add to it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from abstain._errors import InputError, listed, warn
from abstain._io.files.numbers import NumberColumn
from abstain._io.files.source import Slot, Source
from abstain._io.files.table import FileTable
from abstain._io.files.writers.kinds import column_types
from abstain._types import Array

_FROM_TEXT: dict[str, Callable[[Any], Any]] = {"BIGINT": int, "LONG": int, "DOUBLE": float}


@dataclass(frozen=True)
class Added:
    """A new column. `data` has each row's position in `values`, or without those, its float."""

    name: str
    data: Array
    values: Sequence[Any] | None = None

    def cells(self, rows: slice) -> list[Any]:
        """The values of some rows."""
        data: list[Any] = self.data[rows].tolist()
        return data if self.values is None else [*map(self.values.__getitem__, data)]


@dataclass(frozen=True)
class Extended:
    """A table and its new last columns.

    Attributes:
        numbers: The positions of the columns that were read as numbers.
        advance: Is told how many more rows have been written, if anybody is watching.
    """

    table: FileTable
    added: Sequence[Added]
    numbers: Sequence[int] = ()
    advance: Callable[[float], None] | None = None

    def __len__(self) -> int:
        return len(self.added[0].data)

    def batches(self, *, typed: bool = False) -> Iterator[list[Sequence[Any]]]:
        """All the columns, a few rows at a time. `typed` converts text as `types` says."""
        source, start = self._source(), 0
        types = self.types if typed and not source.typed else []
        parsers = {at: NumberColumn(source, Slot(at)) for at in self.numbers}
        for batch in source.batches():
            columns = list(batch.cells)
            for at, kind in enumerate(types):
                if kind == "PARSED":
                    columns[at] = [x if x == x else None for x in parsers[at].parse(batch).tolist()]
                elif at not in source.text_columns:
                    parse = _FROM_TEXT.get(kind, str)
                    columns[at] = [parse(cell) if cell else None for cell in columns[at]]
            rows = slice(start, start := start + len(batch.lines))
            if start > len(self):
                break
            yield [*columns, *(column.cells(rows) for column in self.added)]
            if self.advance:
                self.advance(len(batch.lines))
        if start != len(self):
            raise changed(self.table)

    def _source(self) -> Source:
        """Python has no infinite date and would get 9999-12-31, so such a column comes as text."""
        parquet = self.table.parquet
        if parquet is None or "date" not in parquet.kinds:
            return self.table.source
        dates = [at for at, kind in enumerate(parquet.kinds) if kind == "date"]
        query = f"SELECT {', '.join(f'bool_or(isinf(f{at}))' for at in dates)} FROM {parquet.sql}"
        with parquet.reading():
            [infinite] = self.table.workspace.connection.sql(query).fetchall()
        source = copy(parquet)
        as_text = {at for at, found in zip(dates, infinite, strict=True) if found}
        source.kinds = ["other" if at in as_text else kind for at, kind in enumerate(parquet.kinds)]
        return source

    @cached_property
    def types(self) -> list[str]:
        """The type of each old column. This takes a pass."""
        return column_types(self.table.source, self.numbers)

    @property
    def names(self) -> list[str]:
        """Names for all the columns, in a format that allows blank and repeated ones."""
        source = self.table.source
        old = source.headings if any(source.headings) else source.columns
        return [*old, *(column.name for column in self.added)]

    def unique_names(self, key: Callable[[str], str] = str) -> list[str]:
        """Names for all the columns, in a format that allows no two with the same `key`."""
        source = self.table.source
        given = [
            heading if heading.strip() else column
            for heading, column in zip(source.headings, source.columns, strict=True)
        ]
        added = [column.name for column in self.added]
        used, names = {*map(key, added)}, []
        for number, name in enumerate(given, 1):
            while key(name) in used:
                name = f"{name}_{number}"
            used.add(key(name))
            names.append(name)
        if renamed := [new for new, old in zip(names, given, strict=True) if new != old]:
            warn(f"Columns that repeat a name are written as {listed(renamed)}.")
        return [*names, *added]


def changed(table: FileTable) -> InputError:
    """The error for rows that are not those that were decided."""
    return InputError(f"{table.name} changed while it was being read.")
