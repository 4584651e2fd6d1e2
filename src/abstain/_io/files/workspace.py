"""A scratch folder and a DuckDB connection, made when first needed, and quoting for SQL."""

from __future__ import annotations

import glob
import os
import tempfile
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection


class Workspace:
    """What an open table owns. It is all released with `stack`."""

    def __init__(self, stack: ExitStack) -> None:
        self.stack = stack

    @cached_property
    def _folder(self) -> str:
        folder = tempfile.TemporaryDirectory(prefix="abstain-", ignore_cleanup_errors=True)
        return self.stack.enter_context(folder)

    def scratch(self, name: str) -> str:
        """A new path in the system's temporary folder."""
        return os.path.join(self._folder, f"{os.urandom(4).hex()}-{name}")

    @cached_property
    def connection(self) -> DuckDBPyConnection:
        """A private database that fetches no extensions and spills to the scratch folder."""
        import duckdb

        connection = duckdb.connect(
            config={
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": self.scratch("spill"),
            }
        )
        self.stack.callback(connection.close)
        connection.sql("SET enable_progress_bar = false")
        connection.sql("SET enable_external_file_cache = false")
        return connection

    def function(self, call: Callable[[Any], Any], returns: str) -> str:
        """Give DuckDB a Python function of one text, and return its name in SQL."""
        name = f"python_{os.urandom(4).hex()}"
        connection: Any = self.connection
        connection.create_function(name, call, ["VARCHAR"], returns, null_handling="special")
        return name


def literal(text: str) -> str:
    """Text as a DuckDB string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Text as a DuckDB column name."""
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: str) -> str:
    """A path as a DuckDB string that matches that one local file, whatever it is called."""
    return literal(glob.escape(os.path.abspath(path)))


def exact_paths(paths: Iterable[str]) -> str:
    return f"[{', '.join(map(exact_path, paths))}]"


def text_sql(value: str, kind: str, *, is_parquet: bool = False) -> str:
    """SQL for a value of some type as text. Row keys and audit lots hash these spellings."""
    if kind == "VARCHAR":
        return value
    if kind == "JSON" and not is_parquet:
        return f"""if(starts_with({value}, '"'), {value} ->> '$', CAST({value} AS VARCHAR))"""
    if kind == "TIMESTAMP" and not is_parquet:
        iso = f"strftime({value}, '%Y-%m-%dT%H:%M:%S.%f')"
        return f"regexp_replace({iso}, '(T00:00:00)?[.]000000$', '')"
    is_nested = kind.endswith("]") or kind.startswith(("STRUCT", "MAP"))
    return f"CAST({f'to_json({value})' if is_nested else value} AS VARCHAR)"


def by_file(values: Iterable[str | None]) -> str:
    """SQL for a text that depends on which of a scan's files a row is from."""
    texts = ", ".join("NULL" if value is None else literal(value) for value in values)
    return f"([{texts}]::VARCHAR[])[file_index::BIGINT + 1]"
