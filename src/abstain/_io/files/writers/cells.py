"""SQL that spells a column's cells as text or as JSON."""

from __future__ import annotations

import json
from collections.abc import Callable
from typing import Any, NamedTuple

from abstain._backends.sql import is_nan_in_duckdb
from abstain._io.engines.duck import NUMBERS
from abstain._io.files.formats.source import HALF_PAIR_MARK
from abstain._io.files.table import FileTable
from abstain._io.files.workspace import literal
from abstain._io.files.writers.copying import Added, Extended

NUMERALS = NUMBERS | {"decimal", "boolean"}
"""The types whose text is JSON as it stands, and never looks like a formula."""

NESTED = frozenset({"list", "array", "struct", "map"})
_TOKEN = literal(r'"(?:[^"\\]|\\.)*"|NaN|-?Infinity|[^\r\n]')


class Column(NamedTuple):
    """An expression, and DuckDB's name for its type. In "json" each cell has a type of its own."""

    sql: str
    kind: str


def columns_of(table: FileTable) -> list[Column]:
    """A table's columns as they are read."""
    if table.source.is_text:
        return [Column(f"c{at}", "varchar") for at in range(len(table.headings))]
    return [
        Column(f"c{at}", "json" if str(kind) == "JSON" and not table.parquet_paths else kind.id)
        for at, kind in enumerate(table.types)
    ]


def new_column(extended: Extended, added: Added, spell: Callable[[Any], str], kind: str) -> Column:
    """A new column. One with `values` has the texts that `spell` gives them, and null for none."""
    if added.values is None:
        return Column(
            extended.joined(added.data), "boolean" if added.data.dtype == bool else "double"
        )
    texts = [None if value is None else spell(value) for value in added.values]
    return Column(extended.joined(added.data, texts), kind)


def new_json_columns(extended: Extended) -> list[Column]:
    """The new columns, with each value in its own type."""
    spell = json.JSONEncoder(ensure_ascii=False).encode
    return [new_column(extended, added, spell, "strict json") for added in extended.added]


def as_text(column: Column) -> str:
    """A cell as a text file holds it."""
    sql, kind = column
    text = f"CAST({sql} AS VARCHAR)"
    if kind in ("float", "double"):
        is_nan = is_nan_in_duckdb(f"CAST({sql} AS DOUBLE)")
        return f"CASE WHEN {is_nan} THEN 'nan' ELSE {text} END"  # DuckDB prints a NaN's sign
    if kind == "decimal":  # it leaves out the zero in 0.25 if the type has no whole part
        return rf"regexp_replace({text}, '^(-?)\.', '\10.')"
    if kind == "json":
        is_string = f"starts_with({text}, '\"')"
        return f"CASE WHEN {is_string} THEN {sql} ->> '$' ELSE nullif({text}, 'null') END"
    return as_json(column) if kind in NESTED else text


def as_json(column: Column) -> str:
    """A cell as strict JSON on one line, in which NaN is null and an infinity is text."""
    sql, kind = column
    if kind == "strict json":
        return sql
    if kind == "json" or kind in NESTED:
        text = f"CAST({sql if kind == 'json' else f'to_json({sql})'} AS VARCHAR)"
        strict = (
            "CASE token WHEN 'NaN' THEN 'null' WHEN 'Infinity' THEN '\"inf\"' "
            "WHEN '-Infinity' THEN '\"-inf\"' ELSE token END"
        )
        tokens = f"list_transform(regexp_extract_all({text}, {_TOKEN}), lambda token: {strict})"
        is_odd = rf"regexp_matches({text}, 'NaN|Infinity|[\r\n]')"
        text = f"CASE WHEN {is_odd} THEN array_to_string({tokens}, '') ELSE {text} END"
        return rf"replace({text}, '{HALF_PAIR_MARK}d', '\ud')"
    if kind in ("float", "double"):
        is_nan = is_nan_in_duckdb(f"CAST({sql} AS DOUBLE)")
        return (
            f"CASE WHEN {is_nan} THEN NULL "
            f"WHEN isinf({sql}) THEN '\"' || {sql} || '\"' ELSE CAST({sql} AS VARCHAR) END"
        )
    return as_text(column) if kind in NUMERALS else f"CAST(to_json({as_text(column)}) AS VARCHAR)"
