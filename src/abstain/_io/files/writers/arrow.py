"""Parquet that Arrow wrote, copied by Arrow: it alone keeps its own types and a pandas index."""

from __future__ import annotations

import io
import json
import os
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.json as pj
import pyarrow.parquet as pq

from abstain._errors import InputError
from abstain._io.files.cells import json_of, text_of
from abstain._io.files.long_text import batches
from abstain._io.files.parquet import Parquet
from abstain._io.files.writers.extended import Extended, changed
from abstain._io.files.writers.kinds import common_type, stored_as, type_of
from abstain._types import Array

_ROWS, _BYTES = 1 << 17, 1 << 24
_AT_A_TIME = 2048
_TYPES = {"BOOLEAN": pa.bool_(), "BIGINT": pa.int64(), "DOUBLE": pa.float64()}
_METADATA = (b"pandas", b"PANDAS_ATTRS", b"geo")


def common_schema(parquet: Parquet) -> Any:
    """The schema of all the files, or `None` if they differ or Arrow cannot read them."""
    try:
        first, *others = map(pq.read_schema, parquet.paths)
    except (pa.ArrowException, OSError):
        return None
    return first if all(map(first.equals, others)) else None


def copy_parquet(extended: Extended, parquet: Parquet, schema: Any, path: str) -> None:
    """Write the stored columns, then those from the folders' names, then the new ones."""
    folders = _folders(extended, parquet, len(schema))
    options = [None if each.values is None else _options(each.values) for each in extended.added]
    schema = schema.with_metadata(_still_true(schema, len(parquet.paths)))
    for name in parquet.partitions:
        schema = schema.append(pa.field(name, pa.string()))
    for column, values in zip(extended.added, options, strict=True):
        kind = pa.float64() if values is None else values.type
        schema = schema.append(pa.field(column.name, kind))
    start = 0
    try:
        # Giving up early on a dictionary of mostly distinct values halves the time.
        with pq.ParquetWriter(path, schema, dictionary_pagesize_limit=1 << 16) as writer:
            for group in _groups(parquet):
                rows = slice(start, start := start + len(group))
                if start > len(extended):
                    break
                named = zip(*islice(folders, len(group)), strict=True)
                columns = [*group.columns, *(pa.array(each, pa.string()) for each in named)]
                for column, values in zip(extended.added, options, strict=True):
                    data = _array(column.data[rows])
                    columns.append(data if values is None else values.take(data))
                writer.write_table(pa.Table.from_arrays(columns, schema=schema))
                if extended.advance:
                    extended.advance(len(group))
    except pa.ArrowException as error:
        raise InputError(f"Cannot copy {parquet.name}: {str(error).splitlines()[0]}") from error
    except OSError as error:  # Arrow wraps the system's reason in words of its own
        raise OSError(error.errno, os.strerror(error.errno)) if error.errno else error from None
    if start != len(extended):
        raise changed(extended.table)


def _options(values: Sequence[Any]) -> Any:
    """Like `_array`, this avoids `pa.array`, which takes half a second to import pandas."""
    kind = _TYPES.get(stored_as(common_type(set(map(type_of, values)))))
    if kind is None:
        kind, values = pa.string(), [None if value is None else text_of(value) for value in values]
    lines = "\n".join(json_of({"value": value}) for value in values).encode()
    options = pj.ParseOptions(explicit_schema=pa.schema({"value": kind}))
    return pj.read_json(io.BytesIO(lines), parse_options=options)["value"].combine_chunks()


def _array(data: Array) -> Any:
    kind = pa.from_numpy_dtype(data.dtype)
    return pa.Array.from_buffers(kind, len(data), [None, pa.py_buffer(data)])


def _folders(extended: Extended, parquet: Parquet, stored: int) -> Iterator[Sequence[Any]]:
    """For each row, the values that come from its folders' names."""
    if parquet.partitions:
        chosen = ", ".join(f"f{index}" for index in range(stored, len(parquet.headings)))
        workspace = extended.table.workspace
        with parquet.reading():
            cursor = workspace.stack.enter_context(workspace.connection.cursor())
            cursor.execute(f"SELECT {chosen} FROM {parquet.sql}")
            while rows := cursor.fetchmany(_AT_A_TIME):
                yield from rows


def _still_true(schema: Any, files: int) -> dict[bytes, Any]:
    """The metadata that holds for a wider table. A reader would trust a stale list of columns."""
    kept = {key: value for key, value in (schema.metadata or {}).items() if key in _METADATA}
    try:
        frame = json.loads(kept.pop(b"pandas"))
        frame["columns"] = [each for each in frame["columns"] if each["field_name"] in schema.names]
        if files > 1:  # a range describes the rows of one file
            frame["index_columns"] = [x for x in frame["index_columns"] if isinstance(x, str)]
        levels = [level["pandas_type"] for level in frame["column_indexes"]]
        if levels not in (["unicode"], ["string"], ["object"]):  # the new name is plain text
            frame["column_indexes"] = []
    except (KeyError, TypeError, ValueError):
        return kept
    return kept | {b"pandas": json.dumps(frame)}


def durations(parquet: Parquet) -> set[str]:
    """The first file's columns that only Arrow's metadata shows to be durations."""
    try:
        schema = pq.read_schema(parquet.paths[0])
    except (pa.ArrowException, OSError):
        return set()
    return {field.name for field in schema if "duration[" in str(field.type)}


def _groups(parquet: Parquet) -> Iterator[Any]:
    """Tables of a bounded size, however wide the rows are."""
    held, rows, size = [], 0, 0
    for batch in batches(parquet.paths):
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= _ROWS or size >= _BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
