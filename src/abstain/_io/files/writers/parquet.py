"""Writing Parquet, and what it takes to copy from it."""

from __future__ import annotations

import json
from contextlib import suppress
from importlib.util import find_spec
from typing import Any

from abstain._atomic import in_scratch
from abstain._errors import listed, refuse
from abstain._io.files.table import FileTable
from abstain._io.files.values.cells import text_of
from abstain._io.files.workspace import exact_paths, identifier
from abstain._io.files.writers.cells import Column, columns_of, new_column
from abstain._io.files.writers.copying import Extended, slabs
from abstain._io.files.writers.kinds import type_of, typed_columns

_HOW = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '32MB'"
_CASTS = {"bigint": "BIGINT", "double": "DOUBLE", "boolean": "BOOLEAN", "hugeint": "DECIMAL(20)"}
_LONG_CELL = 8192


def write_parquet(extended: Extended, path: str) -> None:
    """Write the table. Arrow, if it is installed, copies its own files and joins up slabs."""
    table, has_arrow = extended.table, bool(find_spec("pyarrow"))
    schema = _arrow_schema(table) if has_arrow else None
    refuse_losses(table, by_arrow=schema is not None)
    old = columns_of(table) if table.parquet_paths else typed_columns(extended)
    new = [new_column(extended, x, text_of, type_of(x.values or ())) for x in extended.added]
    names = extended.names(str.lower if schema is None else None)
    columns = [*map(_stored, extended.in_order(old, new), names)][len(schema or ()) :]
    parts = slabs(columns)
    if schema is None and not (has_arrow and len(parts) > 1):
        extended.copy(source_of(table), columns, path, _HOW, 1)
        return

    from abstain._io.files.writers.arrow import paste

    sides = [] if schema is None else [table.parquet_paths]
    with in_scratch():
        for part in parts:
            scratch = table.workspace.scratch("columns.parquet")
            source = source_of(table) if schema is None else table.sql
            extended.copy(
                source, part, scratch, f"{_HOW}, DICTIONARY_SIZE_LIMIT 256", 1 / len(parts)
            )
            sides.append([scratch])
    paste(sides, path, table.name)


def _stored(column: Column, name: str) -> str:
    cast = _CASTS.get(column.kind)
    return f"{f'CAST({column.sql} AS {cast})' if cast else column.sql} AS {identifier(name)}"


def source_of(table: FileTable) -> str:
    """`table.sql`, for one query. Arrow, if it is installed, reads the long text of Parquet.

    DuckDB decodes 2,048 rows at a time however long they are: a gigabyte at 500 KB a cell.
    """
    is_long = f"total_uncompressed_size > {_LONG_CELL} * row_group_num_rows"
    names = _footers(table, "path_in_schema", "parquet_metadata", f"WHERE {is_long}")
    if not (names and find_spec("pyarrow")):
        return table.sql

    from abstain._io.files.writers.arrow import LongText

    long = LongText(table.parquet_paths, [name for name in table.headings if name in names])
    if not long.names:
        return table.sql
    table.connection.register("long_text", long)
    cells = ", ".join(f"c{table.headings.index(name)}" for name in long.names)
    others = f"SELECT 0 AS filler, * EXCLUDE ({cells}) FROM {table.sql} LIMIT {table.count_rows()}"
    return f"long_text AS long_text({cells}) POSITIONAL JOIN ({others})"


def refuse_losses(table: FileTable, *, by_arrow: bool) -> None:
    """Refuse to lose what a Parquet input holds, if DuckDB or Arrow copies it."""
    losses: dict[str, set[Any]] = {}
    if not by_arrow:
        losses["Durations and periods would become integers"] = _spans(table)
        losses["Decimals of over 38 digits would be rounded"] = _long_decimals(table)
        rounds = (
            "GROUP BY ALL HAVING (bool_or(type = 'INT64') AND bool_or(type = 'DOUBLE')) "
            "OR (bool_or(type LIKE 'INT%') AND bool_or(type = 'FLOAT'))"
        )
        mixed = _footers(table, "path_in_schema", "parquet_metadata", rounds)
        losses["Long integers that other files hold as floats would be rounded"] = mixed
    if not by_arrow or len(table.parquet_paths) > 1:
        index = {entry["name"] for entry in _pandas(table, "index_columns") if entry.get("name")}
        losses["A pandas index would be left out, unless saved after reset_index()"] = index
    told = [
        f"{loss}: {listed(sorted(map(str, names)))}." for loss, names in losses.items() if names
    ]
    if told:
        remedy = "To keep them, copy one Parquet file to another, with pyarrow installed."
        refuse("lossy_copy", " ".join([*told, remedy]))


def _long_decimals(table: FileTable) -> set[str]:
    """The columns that have one, however deep. DuckDB joins a path's names with commas."""
    leaves = _footers(table, "name", "parquet_schema", "WHERE precision > 38")
    paths = _footers(table, "path_in_schema", "parquet_metadata") if leaves else set()
    nested = {path.split(", ")[0] for path in paths if path.split(", ")[-1] in leaves}
    return nested | (leaves & paths)


def _spans(table: FileTable) -> set[Any]:
    """The columns that only the metadata shows to be durations or periods."""
    entries = _pandas(table, "columns")
    if entries:
        spans = ("timedelta", "duration", "period")
        return {x.get("name") for x in entries if str(x.get("numpy_type")).startswith(spans)}
    schema = _arrow_schema(table) if find_spec("pyarrow") else None
    return {field.name for field in schema or () if "duration[" in str(field.type)}


def _arrow_schema(table: FileTable) -> Any:
    """The one schema of files that Arrow wrote, as it does for pandas and Polars, or `None`.

    Arrow would read an old INT96 time as nanoseconds, which overflow after the year 2262.
    """
    if b"ARROW:schema" not in _footers(table, "key", "parquet_kv_metadata"):
        return None
    if "INT96" in _footers(table, "type", "parquet_schema"):
        return None

    from abstain._io.files.writers.arrow import schemas_of

    schemas = schemas_of(table.parquet_paths)
    return schemas[0] if schemas and all(map(schemas[0].equals, schemas)) else None


def _pandas(table: FileTable, part: str) -> list[dict[str, Any]]:
    """The entries that pandas left under `columns` or `index_columns`."""
    entries: list[Any] = []
    for value in _footers(table, "value", "parquet_kv_metadata", "WHERE key = 'pandas'"):
        with suppress(ValueError, TypeError, KeyError):
            entries += json.loads(value)[part]
    return [entry for entry in entries if isinstance(entry, dict)]


def _footers(table: FileTable, column: str, function: str, rest: str = "") -> set[Any]:
    """The distinct values in a column of what the files say of themselves, if they are Parquet."""
    if not table.parquet_paths:
        return set()
    query = f"SELECT DISTINCT {column} FROM {function}({exact_paths(table.parquet_paths)}) {rest}"
    return {value for (value,) in table.connection.sql(query).fetchall()}
