"""The narrowest types that lose nothing, for columns of text or JSON in a typed format."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntFlag
from typing import Any

from abstain._io.files.writers.cells import Column, as_text, columns_of
from abstain._io.files.writers.copying import Extended, bound_memory, slabs
from abstain._io.files.writers.formulas import unguarded_sql

_FIRST_ROWS = 200
_SURVEYED_COLUMNS = 10_000  # they share one test, and so take little memory each


class _Cell(IntFlag):
    """What a cell holds. A column holds the union of its cells'."""

    INTEGER = 1
    LONG = 2  # an integer that a float could round
    FLOAT = 4
    BOOLEAN = 8
    TEXT = 16


_IF_INTEGER = (
    "WHEN NOT contains(cell, '.') AND TRY_CAST(cell AS BIGINT)::VARCHAR = cell THEN CASE "
    f"WHEN strlen(cell) - starts_with(cell, '-')::INT <= 15 "
    f"THEN {_Cell.INTEGER} ELSE {_Cell.LONG} END"
)


def typed_columns(extended: Extended) -> list[Column]:
    """The table's columns, each with a type that its text can be cast to. This takes a pass."""
    table, numbers = extended.table, extended.numbers
    columns = columns_of(table)
    if table.source.is_text:
        places = [at for at in range(len(columns)) if at not in table.source.text_columns]
        test = _of_text(table.decimal_commas, numbers)
    else:
        places = [at for at, column in enumerate(columns) if column.kind == "json"]
        test = _of_json()
    for at, cells in _survey(extended, places, test).items():
        column, kind = columns[at], _narrowest(cells)
        if column.kind == "json":
            columns[at] = Column(as_text(column), kind)
        elif at in numbers and (kind != "bigint" or table.file.missing):
            columns[at] = Column(numbers[at], "double")
        else:
            is_guarded = table.source.is_guarded and kind == "varchar"
            text = unguarded_sql(column.sql) if is_guarded else column.sql
            columns[at] = Column(f"CASE WHEN {column.sql} <> '' THEN {text} END", kind)
    return columns


def type_of(values: Iterable[Any]) -> str:
    """The type that holds all of some labels."""
    cells = 0
    for value in values:
        if type(value) is int and abs(value) < 2**63:
            cells |= _Cell.INTEGER if abs(value) < 10**15 else _Cell.LONG
        elif value is not None:
            cells |= {bool: _Cell.BOOLEAN, float: _Cell.FLOAT}.get(type(value), _Cell.TEXT)
    return _narrowest(cells)


def _narrowest(cells: int) -> str:
    holders = {
        "bigint": _Cell.INTEGER | _Cell.LONG,
        "double": _Cell.INTEGER | _Cell.FLOAT,
        "boolean": _Cell.BOOLEAN,
    }
    fitting = (kind for kind, held in holders.items() if cells and cells & held == cells)
    return next(fitting, "varchar")


def _survey(extended: Extended, places: Sequence[int], test: str) -> dict[int, int]:
    """What some columns hold, by a `test` of each `cell` and its column's `place`.

    A column with text in its first rows needs no further look.
    """
    table, found = extended.table, dict.fromkeys(places, 0)
    bound_memory(table)
    for limit in [f"LIMIT {_FIRST_ROWS}", ""] if extended.rows > _FIRST_ROWS else [""]:
        for slab in slabs([at for at in places if not found[at] & _Cell.TEXT], _SURVEYED_COLUMNS):
            texts = ", ".join(f"c{at}::VARCHAR" for at in slab)
            rows = f"SELECT [{texts}] AS texts FROM {table.sql} {limit}"
            cells = f"SELECT unnest(texts) AS cell, unnest({[*slab]}) AS place FROM ({rows})"
            query = f"SELECT place, bit_or({test}) FROM ({cells}) GROUP BY place"
            found.update(table.connection.sql(query).fetchall())
    return found


def _of_text(has_decimal_commas: bool, numbers: Iterable[int]) -> str:
    """Text is a number only if that number prints as the same text: not 007, and not 1.10.

    Nor is 1.234 one in a file with decimal commas, where it may be over a thousand. Of a column
    that was read as numbers, all that is left to know is whether they are integers.
    """
    is_float = "TRY_CAST(cell AS DOUBLE)::VARCHAR = cell AND NOT contains(cell, 'n')"  # nan, inf
    if has_decimal_commas:
        is_float += r" AND NOT regexp_full_match(cell, '-?[1-9]\d{0,2}\.\d{3}(e.*)?')"
    return (
        f"CASE WHEN coalesce(cell, '') = '' THEN 0 {_IF_INTEGER} "
        f"WHEN place IN {[-1, *numbers]} THEN {_Cell.TEXT} "
        f"WHEN {is_float} THEN {_Cell.FLOAT} ELSE {_Cell.TEXT} END"
    )


def _of_json() -> str:
    """A number is a float if its digits are some float's, to as many places as they go."""

    def digits(text: str) -> str:
        return f"trim(regexp_replace({text}, '[-.]|[eE].*', '', 'g'), '0')"

    number, own = "TRY_CAST(cell AS DOUBLE)", digits("cell")
    shortest = digits(f"{number}::VARCHAR")
    rounded = digits(f"printf('%.*e', least(greatest(strlen({own}) - 1, 0), 99), {number})")
    return (
        "CASE WHEN coalesce(cell, 'null') = 'null' THEN 0 "
        f"WHEN cell IN ('true', 'false') THEN {_Cell.BOOLEAN} {_IF_INTEGER} "
        f"WHEN {number} IS NULL THEN {_Cell.TEXT} "
        f"WHEN {number}::VARCHAR = cell OR cell SIMILAR TO 'NaN|-?Infinity' THEN {_Cell.FLOAT} "
        f"WHEN regexp_matches(cell, '[.eE]') AND {own} IN ({shortest}, {rounded}) "
        f"THEN {_Cell.FLOAT} ELSE {_Cell.TEXT} END"
    )
