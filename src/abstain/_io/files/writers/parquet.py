"""Parquet, which DuckDB writes from a scratch file unless Arrow can copy it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from importlib.util import find_spec
from typing import Any

import duckdb

from abstain._errors import InputError, raise_if_interrupted
from abstain._io.files.cells import text_of
from abstain._io.files.engine import save_texts
from abstain._io.files.parquet import Parquet
from abstain._io.files.workspace import identifier, literal
from abstain._io.files.writers.extended import Extended, common_type, type_of
from abstain._io.files.writers.losses import warn_of_losses

_SQL_TYPES = {"LONG": "BIGINT", "PARSED": "DOUBLE"}


def write_parquet(extended: Extended, path: str) -> None:
    """Write the table. Columns that came from Parquet are copied, and so keep their types."""
    parquet = extended.table.parquet
    if parquet and find_spec("pyarrow") and _suits_arrow(parquet):
        from abstain._io.files.writers.arrow import common_schema, copy_parquet

        if (schema := common_schema(parquet)) is not None:
            warn_of_losses(parquet, by_arrow=True)
            copy_parquet(extended, parquet, schema, path)
            return
    _write_by_duckdb(extended, path)


def _suits_arrow(parquet: Parquet) -> bool:
    """Arrow would read an old INT96 time as nanoseconds, which overflow after the year 2262."""
    with parquet.reading():
        footers = parquet.footers
        return footers.by_arrow and all("INT96" not in each for each in footers.physical.values())


def _write_by_duckdb(extended: Extended, path: str) -> None:
    workspace, parquet = extended.table.workspace, extended.table.parquet
    if parquet:
        warn_of_losses(parquet, by_arrow=False)
        columns = [
            f"CAST(f{index} AS DECIMAL(20))" if kind == "hugeint" else f"f{index}"  # else a float
            for index, kind in enumerate(parquet.kinds)
        ]
        batches = ([chosen] for _, chosen in extended.batches())
        source = f"{parquet.sql} POSITIONAL JOIN {save_texts(batches, 1, workspace)}"
        position = "c0"
    else:
        types = [_SQL_TYPES.get(kind, kind) for kind in extended.types]
        columns = [f"CAST(c{index} AS {kind})" for index, kind in enumerate(types)]
        rows = ([*cells, chosen] for cells, chosen in extended.batches(typed=True))
        source, position = save_texts(rows, len(types) + 1, workspace), f"c{len(types)}"
    columns.append(_lookup(extended.values, position))
    names = map(identifier, extended.unique_names(str.lower))
    chosen = ", ".join(f"{sql} AS {name}" for sql, name in zip(columns, names, strict=True))
    try:
        # With more threads, keeping the rows in order takes memory that grows with the file.
        workspace.connection.sql("SET threads = 1")
        workspace.connection.execute(
            f"COPY (SELECT {chosen} FROM {source}) TO {literal(os.path.abspath(path))} "
            "(FORMAT parquet, USE_TMP_FILE false)"
        ).fetchall()
    except (duckdb.Error, RuntimeError) as error:
        raise_if_interrupted(error)
        raise InputError(f"Cannot write Parquet: {str(error).splitlines()[0]}") from error


def _lookup(values: Sequence[Any], position: str) -> str:
    kind = common_type(set(map(type_of, values)))
    items = ", ".join("NULL" if value is None else literal(text_of(value)) for value in values)
    return f"CAST([{items}] AS {_SQL_TYPES.get(kind, kind)}[])[CAST({position} AS INTEGER) + 1]"
