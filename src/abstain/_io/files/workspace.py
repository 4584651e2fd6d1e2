"""A scratch folder and a DuckDB connection, made when first needed, and quoting for SQL."""

from __future__ import annotations

import glob
import os
import tempfile
from contextlib import ExitStack
from functools import cached_property
from typing import TYPE_CHECKING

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


def literal(text: str) -> str:
    """Text as a DuckDB string."""
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    """Text as a DuckDB column name."""
    return '"' + name.replace('"', '""') + '"'


def exact_path(path: str) -> str:
    """A path as a DuckDB string that matches that one local file, whatever it is called."""
    return literal(glob.escape(os.path.abspath(path)))
