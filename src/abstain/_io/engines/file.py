"""A file, a folder or a glob, queried in place by DuckDB."""

from __future__ import annotations

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from abstain._io.engines.duck import NUMBERS, DuckView
from abstain._io.files.queries import select

if TYPE_CHECKING:
    from abstain._io.files import FileTable

_ARRAY_BITS = 19  # a bin's 16, a few labels and null: DuckDB then counts into an array


def file_view(table: FileTable, numbers: Sequence[str], labels: Sequence[str]) -> DuckView:
    """These columns, ready for queries."""
    connection, parquet = table.workspace.connection, table.parquet
    connection.sql(f"SET perfect_ht_threshold = {_ARRAY_BITS}")
    at = [*map(table.index, numbers)]
    if parquet and not table.file.missing and {parquet.kinds[i] for i in at} <= NUMBERS:
        # NaN is left in, since a filter on a bare column runs in the scan, at twice the speed.
        doubles = [f"CAST({parquet.cell_sql(index)} AS DOUBLE)" for index in at]
        texts = [parquet.cell_sql(table.index(label)) for label in labels]
        return DuckView(connection.sql(select(doubles, texts, parquet.sql)), table.explain)
    return DuckView(table.relation(numbers, labels), table.explain)


def version(table: FileTable) -> list[tuple[int, int, int] | None]:
    """Something that differs once a file has been written to. Text is read once, so has none."""

    def stamp(path: str) -> tuple[int, int, int] | None:
        try:
            status = os.stat(path)
        except OSError:
            return None
        return status.st_ino, status.st_size, status.st_mtime_ns

    return [*map(stamp, table.parquet.paths)] if table.parquet else []
