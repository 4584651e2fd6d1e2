"""Warnings for what a Parquet input holds and an output will not."""

from __future__ import annotations

from collections import defaultdict

from abstain._errors import listed, warn
from abstain._sources.files.parquet import Parquet

_MOST_DIGITS = 38
_COUNTED = ("timedelta", "duration", "period")


def warn_of_losses(parquet: Parquet, *, by_arrow: bool) -> None:
    """`by_arrow` says that Arrow copies the columns, and not DuckDB."""
    with parquet.reading():
        footers = parquet.footers
        schemas, columns = footers.schemas, footers.pandas("columns")
    indexes = {str(entry["name"]) for entry in footers.pandas("index_columns") if entry.get("name")}
    physical = defaultdict(set)
    for schema in schemas:
        for column in schema:
            physical[column.name].add(column.physical)
    losses = {
        "A pandas index that is kept only in the file's metadata is left out; save it as a "
        "column, with reset_index()": indexes - set(physical),
        "Durations and periods are written as the integers that Parquet stores": {
            str(entry.get("name"))
            for entry in columns
            if str(entry.get("numpy_type")).startswith(_COUNTED)
        },
        f"Decimals of over {_MOST_DIGITS} digits are rounded to floats": {
            column.name for schema in schemas for column in schema if column.digits > _MOST_DIGITS
        },
        "Integers in a column that other files hold as floats become floats, which rounds those "
        "of over 15 digits": {
            name
            for name, kinds in physical.items()
            if "INT64" in kinds and kinds & {"FLOAT", "DOUBLE"}
        },
    }
    for loss, names in list(losses.items())[: (len(schemas) > 1) if by_arrow else None]:
        if names:
            warn(f"{loss}: {listed(sorted(names))}.")
