"""Which sources are worked on in place."""

from __future__ import annotations

from typing import Any

from abstain._io.frames import opened

PARQUET_FROM = 2_000_000
TEXT_FROM = 20_000_000
"""The rows from which a file is not loaded. Text is first parsed into a scratch file."""


def out_of_core(data: Any, *columns: Any) -> bool:
    """Whether `data` should stay where it is, given the arguments that say what to read from it.

    That is so for a lazy frame or a big file, if each argument is `None` or the name of a column
    that a query can compare.
    """
    if data is None:
        return False
    names = [column for column in columns if column is not None]
    if not all(isinstance(name, str) for name in names):
        return False
    with opened(data) as source:
        table: Any = source
        if any("==" in name and name not in table.columns for name in names):
            return False
        if hasattr(table, "view"):
            return all(table.kind(name) != "other" for name in names)
        if not hasattr(table, "relation") or table.file.predicted:
            return False
        parquet = table.parquet
        if parquet is None:
            return bool(table.estimated_rows >= TEXT_FROM)
        dated = any(parquet.kinds[table.index(name)] == "date" for name in names)
        return table.estimated_rows >= PARQUET_FROM and not dated
