"""One DuckDB `COPY`, in bounded memory, that can be watched and stopped."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb
import numpy as np

from abstain._atomic import reason_in
from abstain._errors import raise_if_interrupted
from abstain._io.engines.duck import run_beside
from abstain._io.files.cells import text_of
from abstain._io.files.workspace import Workspace, identifier, literal
from abstain._io.files.writers.extended import Added, Extended
from abstain._io.files.writers.kinds import common_type, stored_as, type_of

_MOST_LITERALS = 5000  # DuckDB takes kilobytes for each
IS_FIRST_SERIES = duckdb.__version__.startswith("1.")


@contextmanager
def attempt() -> Iterator[None]:
    """Carry on after the block if DuckDB fails in it, unless that is because of Ctrl-C."""
    try:
        yield
    except duckdb.Error as error:
        raise_if_interrupted(error)


def bound_memory(workspace: Workspace) -> None:
    """Make DuckDB hold little at a time. Several threads keep rows in order by holding many."""
    settings = [
        "threads = 1",
        "disable_parquet_prefetching = true",  # else it reads a row group whole
        "allocator_bulk_deallocation_flush_threshold = '64MB'",
        *([] if IS_FIRST_SERIES else ["read_ahead_depth = 0", "async_threads = 0"]),
    ]
    for setting in settings:
        workspace.connection.sql(f"SET {setting}")


def copy(
    workspace: Workspace,
    query: str,
    path: str,
    options: str,
    watch: Callable[[], None] = lambda: None,
) -> int:
    """Write a query's rows in order, calling `watch` now and then. Returns how many there were.

    Raises:
        OSError: `path` could not be written. Any other failure is DuckDB's own error.
    """
    connection = workspace.connection
    bound_memory(workspace)
    statement = f"COPY ({query}) TO {literal(os.path.abspath(path))} ({options})"
    try:
        rows = run_beside(
            lambda: connection.execute(statement).fetchall(), connection.interrupt, watch
        )
        return int(rows[0][0])
    except duckdb.IOException as error:
        if os.path.basename(path) in str(error):
            raise OSError(reason_in(error)) from error
        raise


def copy_extended(
    extended: Extended,
    source: str,
    columns: Sequence[str],
    names: Sequence[str],
    path: str,
    how: str,
) -> bool:
    """`copy` expressions of a source's columns and of `added_sql`'s. Were there the right rows?"""
    workspace, advance = extended.table.workspace, extended.advance
    connection = workspace.connection
    connection.register("added", _added_table(extended.added))
    written, told = Counter(workspace), 0

    def watch() -> None:
        nonlocal told
        if advance:
            advance(-told + (told := written.value))

    if advance:  # DuckDB's own estimate is far off after a positional join
        columns = [*columns[:-1], f"CASE WHEN nextval('{written.name}') > 0 THEN {columns[-1]} END"]
    chosen = ", ".join(f"{sql} AS {identifier(n)}" for sql, n in zip(columns, names, strict=True))
    # Without the limit DuckDB joins two bare scans, 2,048 rows at a time however long they are.
    query = f"SELECT {chosen} FROM {source} POSITIONAL JOIN (FROM added LIMIT {len(extended)})"
    rows = 0
    try:
        rows = copy(workspace, query, path, f"{how}, USE_TMP_FILE false", watch)
    finally:
        if advance:  # an attempt that fails takes back its progress
            advance((rows if rows == len(extended) else 0) - told)
    return rows == len(extended)


def _added_table(added: Sequence[Added]) -> dict[str, Any]:
    """The new columns' data, and each row's text where the values are too many for a query."""
    table = {f"a{at}": each.data for at, each in enumerate(added)}
    for at, each in enumerate(added):
        if each.values is not None and len(each.values) > _MOST_LITERALS:
            table[f"text{at}"] = np.array([*map(text_of, each.values)], dtype=object)[each.data]
    return table


def added_sql(index: int, values: Sequence[Any] | None, kind: str = "VARCHAR") -> str:
    """SQL for one of the new columns in `copy_extended`, with these values for its codes."""
    if values is None:
        return f"a{index}"
    if len(values) > _MOST_LITERALS:
        nulls = ", ".join(["-1", *(str(at) for at, value in enumerate(values) if value is None)])
        return f"CAST(CASE WHEN a{index} NOT IN ({nulls}) THEN text{index} END AS {kind})"
    items = ", ".join("NULL" if value is None else literal(text_of(value)) for value in values)
    return f"CAST([{items}] AS {kind}[])[CAST(a{index} AS INTEGER) + 1]"


def typed_sql(added: Sequence[Added]) -> list[str]:
    """SQL for the new columns, each in its values' own type."""
    return [
        added_sql(at, each.values, stored_as(common_type({*map(type_of, each.values or ())})))
        for at, each in enumerate(added)
    ]


class Counter:
    """A sequence, which lets a `COPY` count something as it goes."""

    def __init__(self, workspace: Workspace) -> None:
        self.name = f"counter_{os.urandom(4).hex()}"
        self._cursor = workspace.stack.enter_context(workspace.connection.cursor())
        self._cursor.execute(f"CREATE SEQUENCE {self.name}")

    @property
    def value(self) -> int:
        """How often it has been stepped."""
        query = f"SELECT last_value FROM duckdb_sequences() WHERE sequence_name = '{self.name}'"
        return self._cursor.execute(query).fetchall()[0][0] or 0
