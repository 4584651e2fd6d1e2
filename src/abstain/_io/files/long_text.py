"""Parquet columns of long text, read with pyarrow in small pieces.

DuckDB decodes 2,048 rows at a time however long they are, which is a gigabyte at 500 KB a cell.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from abstain._errors import InputError

_MOST_ROWS, _MOST_BYTES = 2048, 1 << 24
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def text_in_all(paths: Sequence[str], names: Sequence[str]) -> list[str]:
    """Those of the names that Arrow sees as one column of plain text in each file."""
    try:
        schemas = [*map(pq.read_schema, paths)]
    except (pa.ArrowException, OSError):
        return []
    return [
        name
        for name in names
        if all(each.names.count(name) == 1 and each.field(name).type in _TEXT for each in schemas)
    ]


def batches(paths: Sequence[str], names: Sequence[str] | None = None) -> Iterator[Any]:
    """A few rows at a time, since a long text that a file stores once may be in each of them."""
    for path in paths:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                fitting = _MOST_BYTES * group.num_rows // max(group.total_byte_size, 1)
                size = max(1, min(_MOST_ROWS, fitting))
                yield from filter(len, file.iter_batches(size, [index], names, use_threads=False))


def rows(paths: Sequence[str], names: Sequence[str], table: str) -> Iterator[Sequence[str | None]]:
    """Each row's cells in the named columns."""
    try:
        for batch in batches(paths, names):
            yield from zip(*(batch[name].to_pylist() for name in names), strict=True)
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        raise InputError(f"Cannot read {table} as Parquet: {str(error).splitlines()[0]}") from error
