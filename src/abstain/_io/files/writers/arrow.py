"""Parquet that Arrow wrote, copied by Arrow: it alone keeps its own types and a pandas index."""

from __future__ import annotations

import json
from collections.abc import Iterator
from itertools import islice
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from abstain._errors import InputError
from abstain._io.files.cells import text_of
from abstain._io.files.parquet import Parquet
from abstain._io.files.writers.extended import Extended, common_type, type_of

_ROWS = 1 << 16
_BYTES = 1 << 25
_METADATA = (b"pandas", b"PANDAS_ATTRS", b"geo")


def common_schema(parquet: Parquet) -> Any:
    """The schema of all the files, or `None` if they differ or Arrow cannot read them."""
    try:
        first, *others = map(pq.read_schema, parquet.paths)
    except (pa.ArrowException, OSError):
        return None
    return first if all(map(first.equals, others)) else None


def copy_parquet(extended: Extended, parquet: Parquet, schema: Any, path: str) -> None:
    """Write the stored columns, then those from the folders' names, then the new one."""
    values = extended.values
    if common_type(set(map(type_of, values))) == "VARCHAR":
        values = [None if value is None else text_of(value) for value in values]
    options, stored = pa.array(values), len(schema)
    schema = schema.with_metadata(_still_true(schema, len(parquet.paths)))
    for name in parquet.partitions:
        schema = schema.append(pa.field(name, pa.string()))
    schema = schema.append(pa.field(extended.name, options.type))
    added = (
        row
        for columns, chosen in extended.batches()
        for row in zip(*columns[stored:], chosen, strict=True)
    )
    try:
        with pq.ParquetWriter(path, schema) as writer:
            for batch in _batches(parquet):
                *folders, chosen = zip(*islice(added, len(batch)), strict=True)
                new = [pa.array(folder, pa.string()) for folder in folders]
                columns = [*batch.columns, *new, options.take(pa.array(chosen))]
                writer.write_batch(pa.record_batch(columns, schema=schema))
    except pa.ArrowException as error:
        raise InputError(f"Cannot copy {parquet.name}: {str(error).splitlines()[0]}") from error
    if next(added, None) is not None:
        raise InputError(f"{parquet.name} changed while it was being read.")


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


def _batches(parquet: Parquet) -> Iterator[Any]:
    """A bounded amount at a time, however wide the rows are."""
    for path in parquet.paths:
        with pq.ParquetFile(path, buffer_size=1 << 16, pre_buffer=False) as file:
            for index in range(file.num_row_groups):
                group = file.metadata.row_group(index)
                fitting = _BYTES * group.num_rows // max(group.total_byte_size, 1)
                size = max(1, min(_ROWS, fitting))
                yield from filter(len, file.iter_batches(size, [index], use_threads=False))
