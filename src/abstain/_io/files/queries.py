"""The SQL that turns columns into `n0, n1, ...` (DOUBLE) and `l0, l1, ...` (raw labels).

It accepts plain numbers only and fails on anything else, which Python then reads or refuses.
"""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np

from abstain._goals.expression import Step
from abstain._io.files.workspace import literal
from abstain._types import Floats, Ints

if TYPE_CHECKING:
    from duckdb import DuckDBPyConnection

Fetched: TypeAlias = "tuple[list[Floats], list[tuple[Ints, list[Any]]]]"
"""Each number column, and each label column as codes into its raw values."""

_MISSING = ("", "NA", "N/A", "n/a", "#N/A", "<NA>", "NULL", "null", "None", "?", "\\N")
FEW_LABELS = 32
_UNUSUAL = "error('not a plain number')"


def number_from_text(column: str, mark: str | None, unless: str = "false") -> str:
    """SQL for the number in a text column. A missing one fails too if `unless` holds."""
    # DuckDB alone would take 1_000, nan(1) and +-1.
    odd = ["_", "(", "+-", "."] if mark == "," else ["_", "(", "+-"]
    tests = " OR ".join(f"contains({column}, {literal(text)})" for text in odd)
    digits = f"replace({column}, ',', '.')" if mark == "," else column
    missing = ", ".join(map(literal, _MISSING))
    return (
        f"CASE WHEN {tests} THEN {_UNUSUAL} ELSE coalesce(TRY_CAST({digits} AS DOUBLE), "
        f"CASE WHEN {column} NOT IN ({missing}) OR ({unless}) THEN {_UNUSUAL} END) END"
    )


def part_from_text(column: str, steps: Sequence[Step]) -> str | None:
    """SQL for the text of a part of a cell in JSON. It fails on a cell that lacks the part."""
    if not steps:
        return column
    if not all(isinstance(step, int) or re.fullmatch(r"[\w .-]+", step) for step in steps):
        return None
    path = literal("$" + "".join(f"[{s}]" if isinstance(s, int) else f'."{s}"' for s in steps))
    return (
        f"CASE WHEN coalesce({column}, '') = '' THEN '' "
        f"ELSE coalesce(json_extract_string({column}, {path}), "
        f"CASE WHEN json_type({column}, {path}) = 'NULL' THEN '' ELSE {_UNUSUAL} END) END"
    )


def from_scan(scan: str, marks: Sequence[str | None], labels: int) -> str:
    """The query over text columns `c0, c1, ...`: one for each mark, then the labels."""
    texts = [f"c{at}" for at in range(len(marks) + labels)]
    # Whether such a row is blank, and so no row at all, depends on columns that are not read.
    blank = f"NOT regexp_matches(concat({', '.join(texts)}), '\\w')"
    numbers = [number_from_text(texts[at], mark, blank) for at, mark in enumerate(marks)]
    return select(numbers, texts[len(marks) :], f"({scan})")


def select(numbers: Sequence[str], labels: Sequence[str], source: str) -> str:
    """Name expressions as numbers and labels."""
    chosen = [f"{sql} AS n{at}" for at, sql in enumerate(numbers)]
    chosen += [f"{sql} AS l{at}" for at, sql in enumerate(labels)]
    return f"SELECT {', '.join(chosen)} FROM {source}"


def without_nan(number: str) -> str:
    """SQL for a number, with NULL in place of NaN."""
    # Parquet's statistics leave NaN out. DuckDB trusts them, but not through nextafter.
    return f"CASE WHEN NOT isnan(nextafter({number}, 0)) THEN {number} END"


def coded(column: str, raw: Sequence[str]) -> str:
    """SQL for the position of a text in `raw`. It fails on any other text."""
    cases = " ".join(f"WHEN {column} = {literal(text)} THEN {at}" for at, text in enumerate(raw))
    return f"(CASE {cases} ELSE error('an unforeseen label') END)::TINYINT"


def fetch(connection: DuckDBPyConnection, source: str, numbers: int, labels: int) -> Fetched:
    """The columns of a source that is cheap to scan more than once."""
    codes: list[str] = []
    distinct: list[list[Any]] = []
    parameters: list[Any] = []
    for at in range(labels):
        rows = connection.sql(f"SELECT DISTINCT l{at} FROM {source} ORDER BY 1").fetchall()
        raw = [value for (value,) in rows if value is not None and value == value]
        distinct.append([*raw, None])
        if 0 < len(raw) <= FEW_LABELS:
            cases = " ".join(f"WHEN l{at} = ? THEN {code}" for code in range(len(raw)))
            codes.append(f"(CASE {cases} ELSE {len(raw)} END)::TINYINT")
            parameters += raw
        elif raw:
            codes.append(f"coalesce(list_position(?, l{at}) - 1, {len(raw)})::INTEGER")
            parameters.append(raw)
        else:
            codes.append("0::TINYINT")
    values, columns = arrays(connection, source, numbers, codes, parameters)
    return values, list(zip(columns, distinct, strict=True))


def arrays(
    connection: DuckDBPyConnection,
    source: str,
    numbers: int,
    codes: Sequence[str],
    parameters: Sequence[Any] = (),
) -> tuple[list[Floats], list[Ints]]:
    """The numbers, and integer expressions. NULL becomes NaN first, so that no mask is needed."""
    query = select([f"coalesce(n{at}, 'nan'::DOUBLE)" for at in range(numbers)], codes, source)
    columns = [*map(np.asarray, connection.execute(query, parameters).fetchnumpy().values())]
    return columns[:numbers], columns[numbers:]
