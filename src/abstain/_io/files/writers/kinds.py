"""The types that columns take in a format that has types: the narrowest that lose nothing.

They go by DuckDB's names. `LONG` is an integer too long for a float. `PARSED` is a text column
that the rule reads, which becomes the numbers that it was read as, however they are written.
"""

from __future__ import annotations

import re
from collections.abc import Collection
from datetime import date, datetime
from decimal import Decimal
from functools import partial
from typing import Any

from abstain._io.files.cells import Numeral
from abstain._io.files.source import Source

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]+)?")
_THOUSANDS = re.compile(r"-?[1-9][0-9]{0,2}\.[0-9]{3}(e.*)?")
_WIDER = {
    frozenset({"BIGINT", "DOUBLE"}): "DOUBLE",
    frozenset({"BIGINT", "LONG"}): "LONG",
    frozenset({"DATE", "TIMESTAMP"}): "TIMESTAMP",
}


def column_types(source: Source, numbers: Collection[int]) -> list[str]:
    """Each column's type, given the positions of those that the rule reads. This takes a pass."""
    kind_of = type_of if source.typed else partial(_type_of_text, _has_commas(source))
    found: list[set[str | None]] = [
        {"VARCHAR"} if index in source.text_columns else set()
        for index in range(len(source.headings))
    ]
    parsed = () if source.typed else numbers
    for index in filter(source.missing_in, parsed):  # its code for missing becomes null
        found[index] = {"VARCHAR"}
    for batch in source.batches():
        for index, (kinds, cells) in enumerate(zip(found, batch.cells, strict=True)):
            if index in parsed and "DOUBLE" in kinds:  # a float, whatever follows
                kinds.add("VARCHAR")
            elif "VARCHAR" not in kinds:
                kinds.update(map(kind_of, cells if source.typed else set(cells)))
        if all("VARCHAR" in kinds for kinds in found):
            break
    return [column_type(kinds, index in parsed) for index, kinds in enumerate(found)]


def column_type(kinds: set[str | None], is_parsed: bool) -> str:
    """The type of a column whose cells have these types."""
    kind = common_type(kinds)
    return "PARSED" if is_parsed and kind in ("DOUBLE", "VARCHAR") else kind


def stored_as(kind: str) -> str:
    """The type in SQL."""
    return {"LONG": "BIGINT", "PARSED": "DOUBLE"}.get(kind, kind)


def common_type(kinds: set[str | None]) -> str:
    """The type that holds values of all these types."""
    known = frozenset(kind for kind in kinds if kind)
    return next(iter(known)) if len(known) == 1 else _WIDER.get(known, "VARCHAR")


def type_of(cell: Any) -> str | None:
    """The type of a cell from a format that has types."""
    if cell is None:
        return None
    if isinstance(cell, bool):
        return "BOOLEAN"
    if isinstance(cell, int):
        return "BIGINT" if abs(cell) < 10**15 else "LONG" if abs(cell) < 2**63 else "VARCHAR"
    if isinstance(cell, float) or (isinstance(cell, Numeral) and _is_a_float(cell)):
        return "DOUBLE"
    if isinstance(cell, date):
        return "TIMESTAMP" if isinstance(cell, datetime) else "DATE"
    return "VARCHAR"


def _is_a_float(digits: str) -> bool:
    """Whether these digits are some float's, to as many places as they go."""
    if len(digits) <= 15 and "e" not in digits.lower():
        return True
    try:
        exact, near = Decimal(digits), float(digits)
    except ArithmeticError:
        return False
    places = len(exact.as_tuple().digits) - 1
    return exact in (Decimal(repr(near)), Decimal(f"{near:.{places}e}"))


def _has_commas(source: Source) -> bool:
    return source.file.decimal == "," or "," in source.decimal_marks


def _type_of_text(commas: bool, cell: str | None) -> str | None:
    """Text is a number only if that number prints as the same text: not 007, and not 1.10.

    Nor is 1.234 one in a file with decimal `commas`, where it may be over a thousand.
    """
    if not cell:
        return None
    if _INTEGER.fullmatch(cell):
        return type_of(int(cell))
    if commas and _THOUSANDS.fullmatch(cell):
        return "VARCHAR"
    return "DOUBLE" if _DECIMAL.fullmatch(cell) and repr(float(cell)) == cell else "VARCHAR"


def type_of_text_sql(source: Source, cell: str) -> str:
    """`_type_of_text`, in SQL."""
    grouped = f"regexp_full_match({cell}, '{_THOUSANDS.pattern}')" if _has_commas(source) else False
    return (
        f"CASE WHEN {cell} = '' THEN NULL WHEN regexp_full_match({cell}, '{_INTEGER.pattern}') "
        f"THEN CASE WHEN abs(CAST({cell} AS BIGINT)) < {10**15} THEN 'BIGINT' ELSE 'LONG' END "
        f"WHEN {grouped} OR contains({cell}, 'n') THEN 'VARCHAR' "  # as in nan and inf
        f"WHEN CAST(TRY_CAST({cell} AS DOUBLE) AS VARCHAR) = {cell} THEN 'DOUBLE' "
        "ELSE 'VARCHAR' END"
    )
