"""The columns of a text file in their types, as `kinds.column_types` finds them, by DuckDB."""

from __future__ import annotations

from collections.abc import Iterator

from abstain._io.files.numbers import NumberColumn
from abstain._io.files.queries import number_from_text
from abstain._io.files.source import Slot
from abstain._io.files.writers.extended import Extended
from abstain._io.files.writers.kinds import column_type, common_type, stored_as, type_of_text_sql
from abstain._io.files.writers.scanning import present

GUESS_ROWS = 10_000
_GUESS_CHARACTERS = 10_000_000
_Kinds = list[set[str | None]]


def attempts(extended: Extended, scan: str) -> Iterator[list[str]]:
    """SQL for the columns, which fails on a cell that does not fit.

    The types come from the first rows and then, if the caller asks again, from all of them.
    """
    sample = extended.table.source.sample
    length = 1 + sum(len(cell) for row in sample for cell in row) // max(len(sample), 1)
    first = f"(FROM {scan} LIMIT {min(GUESS_ROWS, 1 + _GUESS_CHARACTERS // length)})"
    guess = _widened(extended, first, [set() for _ in extended.table.source.headings])
    yield (columns := [_converted(extended, *each) for each in enumerate(guess)])
    wider = [_converted(extended, *each) for each in enumerate(_widened(extended, scan, guess))]
    if wider != columns:
        yield wider


def _widened(extended: Extended, rows: str, known: _Kinds) -> _Kinds:
    """The types of each column's cells, with those of some more rows."""
    source = extended.table.source
    lists = [
        "[]" if "VARCHAR" in kinds else f"list(DISTINCT {type_of_text_sql(source, f'c{at}')})"
        for at, kinds in enumerate(known)
    ]
    query = f"SELECT count(*), {', '.join(lists)} FROM {rows}"
    [(_, *found)] = extended.table.workspace.connection.sql(query).fetchall()
    return [kinds | {*(more or ())} - {None} for kinds, more in zip(known, found, strict=True)]


def _converted(extended: Extended, index: int, kinds: set[str | None]) -> str:
    source, cell = extended.table.source, f"c{index}"
    kind = column_type(kinds, index in extended.numbers)
    if kinds and kind == "PARSED":
        number = number_from_text(cell, NumberColumn(source, Slot(index)).mark)
        return present(cell, f"nullif({number}, 'nan'::DOUBLE)")
    if kinds and kind == "VARCHAR":
        return present(cell, f"nullif({cell}, '')")
    fitting = [
        f"'{each}'"
        for each in ("BIGINT", "LONG", "DOUBLE")
        if kinds and stored_as(common_type({*kinds, each})) == stored_as(kind)
    ]
    return (
        f"CASE WHEN {cell} = '' THEN NULL "
        f"WHEN ({type_of_text_sql(source, cell)}) IN ({', '.join(fitting) or 'NULL'}) "
        f"THEN CAST({cell} AS {stored_as(kind)}) ELSE error('a cell of another type') END"
    )
