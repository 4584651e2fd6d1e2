"""Warnings for what a Parquet input holds and an output will not."""

from __future__ import annotations

from importlib.util import find_spec

from abstain._errors import listed, warn
from abstain._io.files.parquet import Parquet

_MOST_DIGITS = 38
_COUNTED = ("timedelta", "duration", "period")
_ROUNDING = ({"INT64", "DOUBLE"}, {"INT64", "FLOAT"}, {"INT32", "FLOAT"})


def warn_of_losses(parquet: Parquet, *, by_arrow: bool) -> None:
    """`by_arrow` says that Arrow copies the columns, and not DuckDB."""
    with parquet.reading():
        losses = {} if by_arrow else _by_duckdb(parquet)
        if not by_arrow or len(parquet.paths) > 1:
            indexes = parquet.footers.pandas("index_columns")
            losses[
                "A pandas index that is kept only in the file's metadata is left out; save it as "
                "a column, with reset_index()"
            ] = {str(entry["name"]) for entry in indexes if entry.get("name")}
    for loss, names in losses.items():
        if names:
            warn(f"{loss}: {listed(sorted(names))}.")


def _by_duckdb(parquet: Parquet) -> dict[str, set[str]]:
    footers = parquet.footers
    counted = {
        str(entry.get("name"))
        for entry in footers.pandas("columns")
        if str(entry.get("numpy_type")).startswith(_COUNTED)
    }
    if footers.by_arrow and not footers.pandas("columns") and find_spec("pyarrow"):
        from abstain._io.files.writers.arrow import durations

        counted = durations(parquet)
    columns = [column for schema in footers.schemas for column in schema]
    mixed = {each.name for each in columns if each.physical != footers.physical[each.name]}
    return {
        "Durations and periods are written as the integers that Parquet stores": counted,
        f"Decimals of over {_MOST_DIGITS} digits are rounded to floats": {
            column.name for column in columns if column.digits > _MOST_DIGITS
        },
        "Integers in a column that other files hold as floats become floats, which rounds long "
        "ones": {
            name for name in mixed if any(pair <= footers.physical[name] for pair in _ROUNDING)
        },
    }
