"""Read columns with DuckDB, where that gives what Python would."""

from __future__ import annotations

import json
from collections.abc import Iterable, Sequence
from typing import Any

import duckdb

from abstain._sources.files import queries
from abstain._sources.files.cells import text_of
from abstain._sources.files.numbers import NumberColumn
from abstain._sources.files.parquet import FLOATS, INTEGERS, Parquet
from abstain._sources.files.source import Scan, Source
from abstain._sources.files.workspace import Workspace, exact_path, literal
from abstain._types import Floats


def parquet_query(source: Parquet, numbers: Sequence[int], labels: Sequence[int]) -> str | None:
    """A direct query, if every number column has a numeric type."""
    chosen = []
    for index in numbers:
        kind = source.kinds[index]
        if source.file.missing or kind not in {*FLOATS, *INTEGERS, "decimal"}:
            return None
        # By way of its digits, a decimal becomes the nearest float, as it does in Python.
        number = f"CAST({source.cell_sql(index)} AS DOUBLE)"
        chosen.append(queries.without_nan(number) if kind in FLOATS else number)
    return queries.select(chosen, [source.cell_sql(index) for index in labels], source.sql)


def store_scan(
    source: Source,
    scan: Scan,
    numbers: Sequence[int],
    labels: int,
    workspace: Workspace,
    *,
    on_disk: bool,
) -> str | None:
    """Parse text once, into memory or a scratch file. Returns its SQL name, or `None` to give up.

    The result counts only if it has one row for each line, which rules out skipped, merged and
    invented rows.
    """
    marks = [NumberColumn(source, index).mark for index in numbers]
    query = queries.from_scan(scan.sql, marks, labels)
    path = workspace.scratch("columns.parquet")
    if on_disk:
        numbered = [queries.without_nan(f"n{at}") for at in range(len(numbers))]
        query = queries.select(numbered, [f"l{at}" for at in range(labels)], f"({query})")
        statement = f"COPY ({query}) TO {literal(path)} (FORMAT parquet)"
    else:
        statement = f"CREATE OR REPLACE TEMP TABLE parsed AS {query}"
    try:
        [(rows,)] = workspace.connection.execute(statement).fetchall()
    except duckdb.InterruptException:
        raise KeyboardInterrupt from None
    except duckdb.Error:
        return None
    if rows != scan.rows:
        return None
    return f"read_parquet({exact_path(path)}, hive_partitioning = false)" if on_disk else "parsed"


def store_batches(
    batches: Iterable[tuple[list[Floats], list[Sequence[Any]]]],
    numbers: int,
    label_types: Sequence[str],
    workspace: Workspace,
) -> str:
    """Save what Python has read to a scratch file. Returns its SQL name."""
    types = {f"n{at}": "DOUBLE" for at in range(numbers)}
    types |= {f"l{at}": kind for at, kind in enumerate(label_types)}
    lines, path = workspace.scratch("columns.jsonl"), workspace.scratch("columns.parquet")
    template = "{{" + ",".join(f'"{name}":{{}}' for name in types) + "}}\n"
    with open(lines, "w", encoding="ascii") as stream:
        for values, labels in batches:
            texts = [[f'"{x!r}"' if x == x else "null" for x in each.tolist()] for each in values]
            texts += [
                ["null" if cell is None else json.dumps(text_of(cell)) for cell in cells]
                for cells in labels
            ]
            stream.writelines(map(template.format, *texts))
    copy_json(lines, types, path, workspace)
    return f"read_parquet({exact_path(path)}, hive_partitioning = false)"


def read_json(path: str, types: Sequence[str]) -> str:
    """SQL that reads a scratch file of objects with the keys `types` gives, all as text."""
    columns = ", ".join(f"{literal(name)}: 'VARCHAR'" for name in types)
    return (
        f"read_json({exact_path(path)}, auto_detect = false, format = 'newline_delimited', "
        f"records = true, columns = {{{columns}}}, hive_partitioning = false)"
    )


def copy_json(lines: str, types: dict[str, str], path: str, workspace: Workspace) -> None:
    """Turn a scratch file of objects into Parquet with these column types."""
    chosen = ", ".join(f"CAST({name} AS {kind}) AS {name}" for name, kind in types.items())
    query = f"SELECT {chosen} FROM {read_json(lines, list(types))}"
    workspace.connection.execute(f"COPY ({query}) TO {literal(path)} (FORMAT parquet)").fetchall()
