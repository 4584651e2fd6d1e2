"""CSV that DuckDB writes, with the values that `text.write_csv` would."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from abstain._io.engines.duck import NUMBERS
from abstain._io.files.cells import text_of
from abstain._io.files.parquet import NESTED, Parquet
from abstain._io.files.workspace import literal
from abstain._io.files.writers.copying import Counter, added_sql, attempt, copy_extended
from abstain._io.files.writers.extended import Extended
from abstain._io.files.writers.formulas import neutralised_sql, runs_in_a_spreadsheet
from abstain._io.files.writers.scanning import present
from abstain._io.files.writers.text import Fields

_HARMLESS = NUMBERS | {"decimal", "boolean", "timestamp"}
"""The types whose values are never empty, and never look like a formula."""


def copy_csv(
    extended: Extended, source: str, path: str, separator: str, *, raw: bool
) -> int | None:
    """Write the rows of a `source` in SQL, or give up. Returns how many cells it neutralised."""
    table, parquet = extended.table, extended.table.parquet
    if not len(extended):
        return None
    counter, fields = Counter(table.workspace), Fields(separator, raw)
    header = separator.join(fields(extended.names)) + "\n"

    def text(cell: str) -> str:  # DuckDB would put quotes around an empty one
        return f"nullif({cell}, '')" if raw else neutralised_sql(cell, counter.name)

    width = range(len(table.source.headings))
    if parquet:
        cells = [_cell(parquet, at) for at in width]
        source = (
            f"(SELECT {', '.join(f'{sql} AS c{at}' for at, sql in enumerate(cells))} FROM {source})"
        )
        columns = [f"c{at}" if parquet.kinds[at] in _HARMLESS else text(f"c{at}") for at in width]
    else:
        columns = [present(f"c{at}", text(f"c{at}")) for at in width]
    added = []
    for at, column in enumerate(extended.added):
        texts = None if column.values is None else [text_of(x) or None for x in column.values]
        for code, each in enumerate(texts or ()):
            if texts and each and not raw and runs_in_a_spreadsheet(each):
                texts[code] = "'" + each
                fields.neutralised += int(np.count_nonzero(column.data == code))
        added.append(replace(column, values=texts))
        columns.append(added_sql(at, texts) if texts else _float(added_sql(at, None)))
    how = (
        f"FORMAT csv, COMPRESSION none, DELIMITER {literal(separator)}, HEADER false, "
        f"PREFIX {literal(header)}, SUFFIX '\n'"
    )
    names = [f"o{at}" for at in range(len(columns))]
    with attempt():
        if copy_extended(replace(extended, added=added), source, columns, names, path, how):
            return fields.neutralised + counter.value
    return None


def _cell(parquet: Parquet, index: int) -> str:
    """A column that prints as its cells do in Python."""
    kind, cell = parquet.kinds[index], parquet.cell_sql(index)
    if kind in ("float", "double"):
        return _float(f"CAST({cell} AS DOUBLE)")
    if kind == "decimal":
        return rf"regexp_replace({cell}, '^(-?)\.', '\10.')"
    if kind in NESTED:
        odd = literal(r"[\[:,](NaN|-?Infinity)|\\u")
        return (
            f"CASE WHEN regexp_matches({cell}, {odd}) THEN error('not strict JSON') ELSE {cell} END"
        )
    return f"CAST({cell} AS VARCHAR)" if kind == "date" else cell


def _float(number: str) -> str:
    """DuckDB prints a NaN's sign, and its first series misprints a few powers of two from 2^81."""
    reads_back = f"TRY_CAST(CAST({number} AS VARCHAR) AS DOUBLE) IS NOT DISTINCT FROM {number}"
    return (
        f"CASE WHEN isnan(nextafter({number}, 0)) THEN 'nan'::DOUBLE "  # see `without_nan`
        f"WHEN abs({number}) < 1e20 THEN {number} WHEN {number} IS NULL THEN NULL "
        f"WHEN {reads_back} THEN {number} ELSE error('a misprinted float') END"
    )
