"""One DuckDB `COPY` of a table beside its new columns, in bounded memory."""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

import duckdb
import numpy as np

from abstain._atomic import reason_in
from abstain._errors import InputError, listed, warn
from abstain._io.engines.duck import run_beside
from abstain._io.files.table import FileTable
from abstain._io.files.workspace import literal
from abstain._io.files.writers.formulas import unguarded
from abstain._types import Array, Bools

_T = TypeVar("_T")
_MOST_LITERALS = 5000  # DuckDB takes kilobytes for each
_MOST_COLUMNS = 2000  # and about 100 KB for each column that it computes


@dataclass(frozen=True)
class Added:
    """A new column. `data` has each row's position in `values`, or without those, its value."""

    name: str
    data: Array
    values: Sequence[Any] | None = None
    is_first: bool = False


class Extended:
    """A table and its new columns.

    Attributes:
        numbers: SQL for the columns that were read as numbers, by their positions.
        advance: Is told what share more has been written, if anybody is watching.
        rows: How many rows are written: those that are `kept`, or all.
    """

    def __init__(
        self,
        table: FileTable,
        added: Sequence[Added],
        numbers: dict[int, str] | None = None,
        advance: Callable[[float], None] | None = None,
        kept: Bools | None = None,
    ) -> None:
        self.table, self.added, self.numbers, self.advance = table, added, numbers or {}, advance
        self._size = len(added[0].data)
        self.rows = self._size if kept is None else int(kept.sum())
        self._arrays = {} if kept is None else {"kept": kept}

    def in_order(self, old: Sequence[_T], new: Sequence[_T]) -> list[_T]:
        """Something for each of the table's columns and each new one, as they are written."""
        first = sum(column.is_first for column in self.added)
        return [*new[:first], *old, *new[first:]]

    def names(self, key: Callable[[str], str] | None = None) -> list[str]:
        """Names for all the columns. With a `key`, none is blank and no two have the same key."""
        table, new = self.table, [column.name for column in self.added]
        old = [*map(unguarded, table.headings)] if table.source.is_guarded else table.headings
        if key is None:
            return self.in_order(old if any(old) else table.columns, new)
        old = [name if name.strip() else own for name, own in zip(old, table.columns, strict=True)]
        used, unique = {*map(key, new)}, []
        for number, name in enumerate(old, 1):
            while key(name) in used:
                name = f"{name}_{number}"
            used.add(key(name))
            unique.append(name)
        renamed = [name for name, given in zip(unique, old, strict=True) if name != given]
        if renamed:
            warn(f"Columns that repeat a name are written as {listed(renamed)}.")
        return self.in_order(unique, new)

    def joined(self, data: Array, texts: Sequence[str | None] | None = None) -> str:
        """SQL for an array with a value for each row, or with its position among some `texts`."""
        if texts is not None and len(texts) > _MOST_LITERALS:
            data, texts = np.array(texts, dtype=object)[data], None
        name = f"a{len(self._arrays)}"
        self._arrays[name] = data
        if texts is None:
            return name
        choices = ", ".join("NULL" if text is None else literal(text) for text in texts)
        return f"([{choices}]::VARCHAR[])[CAST({name} AS INTEGER) + 1]"

    def copy(self, source: str, columns: Sequence[str], path: str, how: str, share: float) -> None:
        """Write expressions of a source and of what was `joined`, as a `share` of the work."""
        self.table.connection.register("added", self._arrays)
        if len(self.table.headings) > _MOST_COLUMNS:  # planning would take most of the time
            rewriters = "common_subexpressions, expression_rewriter"
            self.table.connection.sql(f"SET disabled_optimizers = '{rewriters}'")
        written, told = Counter(self.table), 0

        def watch() -> None:
            nonlocal told
            if self.advance:
                done = written.value
                self.advance(share * (done - told) / max(self.rows, 1))
                told = done

        tests = ["kept"] if "kept" in self._arrays else []
        if self.advance:  # DuckDB's own estimate is far off after a positional join
            tests.append(written.step)
        # Without the limit DuckDB joins two bare scans, 2,048 rows at a time however long they are.
        query = (
            f"SELECT {', '.join(columns)} FROM {source} POSITIONAL JOIN "
            f"(FROM added LIMIT {self._size}) WHERE {' AND '.join(tests) or 'true'}"
        )
        if copy(self.table, query, path, f"{how}, USE_TMP_FILE false", watch) != self.rows:
            raise self.changed()
        watch()

    def changed(self) -> InputError:
        """The error for rows that are not those that were decided."""
        return InputError(f"{self.table.name} changed while it was being read.")


def slabs(columns: Sequence[_T], width: int = _MOST_COLUMNS) -> list[Sequence[_T]]:
    """The columns in groups that are narrow enough for one query. Most tables are one group."""
    return [columns[at : at + width] for at in range(0, len(columns), width)]


def bound_memory(table: FileTable) -> None:
    """Make DuckDB hold little at a time. Several threads keep rows in order by holding many."""
    table.connection.sql(
        "SET threads = 1; SET async_threads = 0; SET read_ahead_depth = 0;"
        "SET disable_parquet_prefetching = true;"  # else it reads a row group whole
        "SET allocator_bulk_deallocation_flush_threshold = '64MB'"
    )


def copy(
    table: FileTable, query: str, path: str, how: str, watch: Callable[[], None] = lambda: None
) -> int:
    """Write a query's rows in order, calling `watch` now and then. Returns how many there were.

    Raises:
        OSError: `path` could not be written. Any other failure is DuckDB's own error.
    """
    bound_memory(table)
    connection = table.connection
    statement = f"COPY ({query}) TO {literal(os.path.abspath(path))} ({how})"
    try:
        [(rows,)] = run_beside(
            lambda: connection.execute(statement).fetchall(), connection.interrupt, watch
        )
    except duckdb.IOException as error:
        if os.path.basename(path) in str(error):
            raise OSError(reason_in(error)) from error
        raise
    return int(rows)


class Counter:
    """A sequence, which lets a `COPY` count something as it goes. `step` is always true."""

    def __init__(self, table: FileTable) -> None:
        self._name = f"counter_{os.urandom(4).hex()}"
        self._cursor = table.workspace.stack.enter_context(table.connection.cursor())
        self._cursor.execute(f"CREATE SEQUENCE {self._name}")
        self.step = f"nextval('{self._name}') > 0"

    @property
    def value(self) -> int:
        """How often it has been stepped."""
        query = f"SELECT last_value FROM duckdb_sequences() WHERE sequence_name = '{self._name}'"
        return self._cursor.execute(query).fetchall()[0][0] or 0
