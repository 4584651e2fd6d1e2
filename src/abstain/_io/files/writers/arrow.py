"""What only pyarrow can do: keep its own types and a pandas index, and read long text in pieces."""

from __future__ import annotations

import json
import os
from collections.abc import Iterator, Sequence
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from abstain._errors import InputError

_BATCH_ROWS, _GROUP_ROWS, _BYTES = 2048, 1 << 17, 1 << 24
_METADATA = (b"pandas", b"PANDAS_ATTRS", b"geo")
_TEXT = (pa.string(), pa.large_string(), pa.string_view())


def schemas_of(paths: Sequence[str]) -> list[Any]:
    """Each file's schema, or none if Arrow cannot read them."""
    try:
        return [*map(pq.read_schema, paths)]
    except (pa.ArrowException, OSError):
        return []


class LongText:
    """A stream for DuckDB of those of the `names` that are plain text in every file."""

    def __init__(self, paths: Sequence[str], names: Sequence[str]) -> None:
        schemas = schemas_of(paths)
        self._paths, self.names = paths, list(names) if schemas else []
        for schema in schemas:
            texts = [field.name for field in schema if field.type in _TEXT]
            self.names = [name for name in self.names if texts.count(name) == 1]

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        schema = pa.schema([(name, pa.large_string()) for name in self.names])

        def checked() -> Iterator[Any]:
            for batch in _batches(self._paths, self.names):
                batch.validate(full=True)  # nothing else would look whether it is UTF-8
                yield batch.select(self.names).cast(schema)

        return pa.RecordBatchReader.from_batches(schema, checked()).__arrow_c_stream__()


def paste(sides: Sequence[Sequence[str]], path: str, name: str) -> None:
    """Write several tables of one length side by side. Each is a list of files."""
    schemas = [pq.read_schema(side[0]) for side in sides]
    fields = [field for schema in schemas for field in schema]
    schema = pa.schema(fields, _still_true(schemas[0], len(sides[0])))
    streams = [_batches(side) for side in sides[1:]]
    held = [pa.Table.from_batches([], each) for each in schemas[1:]]
    try:
        # Giving up early on a dictionary of mostly distinct values halves the time.
        with pq.ParquetWriter(path, schema, dictionary_pagesize_limit=1 << 16) as writer:
            for group in _groups(sides[0]):
                columns = group.columns
                for at, stream in enumerate(streams):
                    while len(held[at]) < len(group) and (batch := next(stream, None)):
                        held[at] = pa.concat_tables([held[at], pa.Table.from_batches([batch])])
                    columns += held[at][: len(group)].columns
                    held[at] = held[at][len(group) :]
                writer.write_table(pa.Table.from_arrays(columns, schema=schema))
    except pa.ArrowException as error:
        raise InputError(f"Cannot copy {name}: {str(error).splitlines()[0]}") from error
    except OSError as error:  # Arrow wraps the system's reason in words of its own
        raise OSError(error.errno, os.strerror(error.errno)) if error.errno else error from None


def _still_true(schema: Any, files: int) -> dict[bytes, Any]:
    """The metadata that holds for a wider table. A reader would trust a stale list of columns."""
    kept = {key: value for key, value in (schema.metadata or {}).items() if key in _METADATA}
    try:
        frame, names = json.loads(kept.pop(b"pandas")), set(schema.names)
        frame["columns"] = [each for each in frame["columns"] if each["field_name"] in names]
        if files > 1:  # a range describes the rows of one file
            frame["index_columns"] = [x for x in frame["index_columns"] if isinstance(x, str)]
        levels = [level["pandas_type"] for level in frame["column_indexes"]]
        if levels not in (["unicode"], ["string"], ["object"]):  # the new name is plain text
            frame["column_indexes"] = []
    except (KeyError, TypeError, ValueError):
        return kept
    return kept | {b"pandas": json.dumps(frame)}


def _batches(paths: Sequence[str], names: Sequence[str] | None = None) -> Iterator[Any]:
    """A few rows at a time, since a long text that a file stores once may be in each of them."""
    for path in paths:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                fitting = _BYTES * group.num_rows // max(group.total_byte_size, 1)
                size = max(1, min(_BATCH_ROWS, fitting))
                batches = file.iter_batches(size, [index], names, use_threads=False)
                if group.num_rows <= size:  # a reader that is left open holds 5 KB a column
                    batches = list(batches)
                yield from filter(len, batches)


def _groups(paths: Sequence[str]) -> Iterator[Any]:
    """Tables of a bounded size, however wide the rows are."""
    held, rows, size = [], 0, 0
    for batch in _batches(paths):
        held.append(batch)
        rows, size = rows + len(batch), size + batch.get_total_buffer_size()
        if rows >= _GROUP_ROWS or size >= _BYTES:
            yield pa.Table.from_batches(held)
            held, rows, size = [], 0, 0
    if held:
        yield pa.Table.from_batches(held)
