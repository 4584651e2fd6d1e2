"""What a writer is given, and the types that columns take in a format that has types."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date, datetime
from decimal import Decimal
from functools import cached_property, partial
from typing import Any

from abstain._errors import listed, warn
from abstain._io.files.cells import Numeral, number_in
from abstain._io.files.source import Batch
from abstain._io.files.table import FileTable
from abstain._types import Floats, Ints

_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")
_DECIMAL = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?(e[-+][0-9]+)?")
_WIDER = {
    frozenset({"BIGINT", "DOUBLE"}): "DOUBLE",
    frozenset({"BIGINT", "LONG"}): "LONG",
    frozenset({"DATE", "TIMESTAMP"}): "TIMESTAMP",
}
_FROM_TEXT: dict[str, Callable[[Any], Any]] = {"BIGINT": int, "LONG": int, "DOUBLE": float}


@dataclass(frozen=True)
class Extended:
    """A table and a new last column called `name`.

    For each batch, `choose` gets the columns at `numbers` as floats, and gives each row's
    position in `values`.
    """

    table: FileTable
    name: str
    values: Sequence[Any]
    numbers: Sequence[int]
    choose: Callable[[Batch, list[Floats]], Ints]

    def batches(self, *, typed: bool = False) -> Iterator[tuple[list[Sequence[Any]], list[int]]]:
        """The old columns and the new one's positions. `typed` converts text as `types` says."""
        convert = typed and not self.table.source.typed
        types = self.types if convert else []
        for batch, numbers in self.table.batches(self.numbers):
            columns = list(batch.cells)
            for index, kind in enumerate(types):
                if kind != "PARSED" and index not in self.table.source.text_columns:
                    parse = _FROM_TEXT.get(kind, str)
                    columns[index] = [parse(cell) if cell else None for cell in columns[index]]
            for index, parsed in zip(self.numbers, numbers, strict=True):
                if convert and types[index] == "PARSED":
                    columns[index] = [x if x == x else None for x in parsed.tolist()]
            yield columns, self.choose(batch, numbers).tolist()

    @cached_property
    def types(self) -> list[str]:
        """For each old column, the narrowest type that loses nothing. This takes a pass.

        `LONG` is an integer too long for a float. `PARSED` is a score in a text file, which
        becomes the number that it was read as, however it is written.
        """
        source = self.table.source
        commas = source.file.decimal == "," or "," in source.decimal_marks
        kind_of = type_of if source.typed else partial(_type_of_text, commas)
        found: list[set[str | None]] = [
            {"VARCHAR"} if index in source.text_columns else set()
            for index in range(len(source.headings))
        ]
        parsed = () if source.typed else self.numbers
        for index in parsed if source.file.missing else ():  # its code for missing becomes null
            found[index] = {"PARSED"}
        for batch in source.batches():
            for index, (kinds, cells) in enumerate(zip(found, batch.cells, strict=True)):
                if index in parsed and kinds & {"DOUBLE", "VARCHAR"}:
                    found[index] = {"PARSED"}
                elif not kinds & {"VARCHAR", "PARSED"}:
                    kinds.update(map(kind_of, cells if source.typed else set(cells)))
            if all(kinds & {"VARCHAR", "PARSED"} for kinds in found):
                break
        return [
            "PARSED" if index in parsed and kind == "VARCHAR" else kind
            for index, kind in enumerate(map(common_type, found))
        ]

    def unique_names(self, key: Callable[[str], str] = str) -> list[str]:
        """Names for all the columns, in a format that allows no two with the same `key`."""
        source = self.table.source
        given = [
            heading if heading.strip() else column
            for heading, column in zip(source.headings, source.columns, strict=True)
        ]
        used, names = {key(self.name)}, []
        for number, name in enumerate(given, 1):
            while key(name) in used:
                name = f"{name}_{number}"
            used.add(key(name))
            names.append(name)
        if renamed := [new for new, old in zip(names, given, strict=True) if new != old]:
            warn(f"Columns that repeat a name are written as {listed(renamed)}.")
        return [*names, self.name]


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


def _type_of_text(commas: bool, cell: str | None) -> str | None:
    """Text is a number only if that number prints as the same text: not 007, and not 1.10.

    Nor is 1.234 one in a file with decimal `commas`, where it may be over a thousand.
    """
    if not cell:
        return None
    if _INTEGER.fullmatch(cell):
        return type_of(int(cell))
    if commas and "." in cell and number_in(cell, ",") is not None:
        return "VARCHAR"
    return "DOUBLE" if _DECIMAL.fullmatch(cell) and repr(float(cell)) == cell else "VARCHAR"
