"""Read columns with DuckDB, where that gives what Python would."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import duckdb

from abstain._errors import raise_if_interrupted
from abstain._io.files import queries
from abstain._io.files.cells import text_of
from abstain._io.files.limits import LINE_LENGTH
from abstain._io.files.numbers import NumberColumn
from abstain._io.files.source import Scan, Slot, Source
from abstain._io.files.workspace import Workspace, exact_path, literal
from abstain._types import Floats, Ints

_PAIRS = (("0", "1"), ("-1", "1"), ("0.0", "1.0"), ("false", "true"), ("False", "True"))


def read_scan(
    source: Source,
    scan: Scan,
    numbers: Sequence[Slot],
    labels: Sequence[Slot],
    workspace: Workspace,
) -> queries.Fetched | None:
    """Parse text into arrays, or give up.

    Here and in `store_scan` the result counts only if it has one row for each line, which rules
    out skipped, merged and invented rows.
    """
    query, connection = _scan_query(source, scan, numbers, labels), workspace.connection
    foreseen = [_foreseen(source, slot) for slot in labels]
    if all(0 < len(raw) <= queries.FEW_LABELS for raw in foreseen):
        with _attempt():
            cases = [queries.coded(f"l{at}", raw) for at, raw in enumerate(foreseen)]
            values, codes = queries.arrays(connection, f"({query})", len(numbers), cases)
            coded = [_occurring(*each) for each in zip(codes, foreseen, strict=True)]
            return (values, coded) if len(values[0]) == scan.rows else None
    with _attempt():
        statement = f"CREATE OR REPLACE TEMP TABLE parsed AS {query}"
        whole = connection.execute(statement).fetchall() == [(scan.rows,)]
        fetched = queries.fetch(connection, "parsed", len(numbers), len(labels)) if whole else None
        connection.sql("DROP TABLE parsed")
        return fetched
    return None


def store_scan(
    source: Source,
    scan: Scan,
    numbers: Sequence[Slot],
    labels: Sequence[Slot],
    workspace: Workspace,
) -> str | None:
    """Parse text into a scratch file and return its SQL name, or give up."""
    query = queries.select(
        [queries.without_nan(f"n{at}") for at in range(len(numbers))],
        [f"l{at}" for at in range(len(labels))],
        f"({_scan_query(source, scan, numbers, labels)})",
    )
    with _attempt():
        stored, rows = _store(query, workspace)
        return stored if rows == scan.rows else None
    return None


@contextmanager
def _attempt() -> Iterator[None]:
    """Carry on after the block if DuckDB fails in it."""
    try:
        yield
    except (duckdb.Error, RuntimeError) as error:
        raise_if_interrupted(error)


def _scan_query(source: Source, scan: Scan, numbers: Sequence[Slot], labels: Sequence[Slot]) -> str:
    marks = [NumberColumn(source, slot).mark for slot in numbers]
    return queries.from_scan(scan.sql, marks, len(labels))


def _foreseen(source: Source, slot: Slot) -> list[str]:
    """The labels to expect, commonest first. Knowing them saves holding the column as text."""
    seen = Counter(map(text_of, source.sampled(slot)))
    raw = [text for text, _ in seen.most_common()]
    if len(raw) == 1:  # the other class is rare, or the file is sorted
        raw += [text for pair in _PAIRS if raw[0] in pair for text in pair if text != raw[0]]
    return list(dict.fromkeys(raw)) if len(raw) > 1 else []


def _occurring(codes: Ints, raw: list[str]) -> tuple[Ints, list[Any]]:
    return codes, [text if (codes == at).any() else None for at, text in enumerate(raw)]


def _store(query: str, workspace: Workspace) -> tuple[str, int]:
    path = workspace.scratch("columns.parquet")
    statement = f"COPY ({query}) TO {literal(path)} (FORMAT parquet)"
    [(rows,)] = workspace.connection.execute(statement).fetchall()
    return f"read_parquet({exact_path(path)}, hive_partitioning = false)", rows


def store_batches(
    batches: Iterable[tuple[list[Floats], list[Sequence[Any]]]],
    numbers: int,
    label_types: Sequence[str],
    workspace: Workspace,
) -> str:
    """Save what Python has read to a scratch file. Returns its SQL name."""
    columns = ([*(each.tolist() for each in values), *labels] for values, labels in batches)
    query = queries.select(
        [queries.without_nan(f"CAST(c{at} AS DOUBLE)") for at in range(numbers)],
        [f"CAST(c{at} AS {kind})" for at, kind in enumerate(label_types, numbers)],
        save_texts(columns, numbers + len(label_types), workspace),
    )
    return _store(query, workspace)[0]


def save_texts(batches: Iterable[Sequence[Sequence[Any]]], width: int, workspace: Workspace) -> str:
    """Hand columns of cells to DuckDB as text `c0, c1, ...`. Returns their SQL name."""
    path = workspace.scratch("cells.csv")
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as stream:
        for columns in batches:
            rows = zip(*map(_fields, columns), strict=True)
            stream.write("\n".join(map(",".join, rows)) + "\n")
    types = ", ".join(f"'c{at}': 'VARCHAR'" for at in range(width))
    return (
        f"read_csv({exact_path(path)}, auto_detect = false, header = false, columns = {{{types}}}, "
        "delim = ',', quote = '\"', escape = '\"', new_line = '\\n', allow_quoted_nulls = false, "
        f"max_line_size = {4 * LINE_LENGTH}, buffer_size = {4 * LINE_LENGTH}, "
        "hive_partitioning = false)"
    )


def _fields(cells: Sequence[Any]) -> Iterable[str]:
    if set(map(type, cells)) <= {int, float}:
        return map(str, cells)
    return ("" if cell is None else '"' + text_of(cell).replace('"', '""') + '"' for cell in cells)
