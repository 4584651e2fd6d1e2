"""Parquet. DuckDB writes it, from the input itself where it can, unless Arrow can copy it."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import replace
from importlib.util import find_spec

import duckdb

from abstain._atomic import in_scratch
from abstain._errors import InputError
from abstain._io.files.engine import save_texts
from abstain._io.files.parquet import Parquet
from abstain._io.files.writers.copying import IS_FIRST_SERIES, attempt, copy_extended, typed_sql
from abstain._io.files.writers.engine_types import attempts
from abstain._io.files.writers.extended import Extended, changed
from abstain._io.files.writers.kinds import stored_as
from abstain._io.files.writers.losses import warn_of_losses
from abstain._io.files.writers.scanning import text_scan


def write_parquet(extended: Extended, path: str) -> None:
    """Write the table. Columns that came from Parquet are copied, and so keep their types."""
    parquet = extended.table.parquet
    if parquet and find_spec("pyarrow") and _suits_arrow(parquet):
        from abstain._io.files.writers.arrow import common_schema, copy_parquet

        if (schema := common_schema(parquet)) is not None:
            warn_of_losses(parquet, by_arrow=True)
            copy_parquet(extended, parquet, schema, path)
            return
    names = extended.unique_names(str.lower)
    if parquet:
        whole = _from_parquet(extended, parquet, names, path)
    else:
        whole = _from_scan(extended, names, path) or _from_batches(extended, names, path)
    if not whole:
        raise changed(extended.table)


def _suits_arrow(parquet: Parquet) -> bool:
    """Arrow copies its own files, and others with long text if it keeps all their types.

    It would read an old INT96 time as nanoseconds, which overflow after the year 2262.
    """
    with parquet.reading():
        footers = parquet.footers
        if any("INT96" in each for each in footers.physical.values()):
            return False
        return footers.by_arrow or (parquet.is_plain and bool(parquet.long_columns))


def _from_parquet(extended: Extended, parquet: Parquet, names: Sequence[str], path: str) -> bool:
    warn_of_losses(parquet, by_arrow=False)
    columns = [
        f"CAST(f{index} AS DECIMAL(20))" if kind == "hugeint" else f"f{index}"  # else a float
        for index, kind in enumerate(parquet.kinds)
    ]
    with parquet.reading():
        return _copy(extended, parquet.sql, columns, names, path)


def _from_scan(extended: Extended, names: Sequence[str], path: str) -> bool:
    """Let DuckDB read a text file, or give up."""
    if any(map(extended.table.source.missing_in, extended.numbers)):
        return False
    if not os.path.isfile(path) or (scan := text_scan(extended)) is None:  # a pipe has one try
        return False
    with attempt():
        for columns in attempts(extended, scan):
            with attempt():
                return _copy(extended, scan, columns, names, path)
    return False


def _from_batches(extended: Extended, names: Sequence[str], path: str) -> bool:
    types = [*map(stored_as, extended.types)]
    with in_scratch():
        old = (columns[: len(types)] for columns in extended.batches(typed=True))
        source = save_texts(old, len(types), extended.table.workspace)
    columns = [f"CAST(c{index} AS {kind})" for index, kind in enumerate(types)]
    try:
        return _copy(replace(extended, advance=None), source, columns, names, path)
    except duckdb.Error as error:
        raise InputError(f"Cannot write Parquet: {str(error).splitlines()[0]}") from error


def _copy(
    extended: Extended, source: str, columns: Sequence[str], names: Sequence[str], path: str
) -> bool:
    if IS_FIRST_SERIES:  # it limits a row group's bytes only so. One thread still keeps the order.
        extended.table.workspace.connection.sql("SET preserve_insertion_order = false")
    how = "FORMAT parquet, ROW_GROUP_SIZE_BYTES '32MB'"
    return copy_extended(extended, source, [*columns, *typed_sql(extended.added)], names, path, how)
