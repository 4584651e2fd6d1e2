"""Several columns of categories as one, which is named `(cam, obj)` and has labels like `a/car`."""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._backends.categories import chosen, looked_up, place_in, tables_of
from abstain._backends.formulas import bracketed
from abstain._errors import InputError
from abstain._goals.expression import Field, quoted
from abstain._io.columns import Coded
from abstain._text import csv_line


def joined_name(columns: Sequence[str]) -> str:
    """One name for the columns, or parts of columns.

    >>> joined_name(["meta.cam", "kind of object"])
    '(meta.cam, `kind of object`)'
    """
    if len(columns) == 1:
        return columns[0]
    parts = [c if re.fullmatch(r"[^\W\d][\w.\[\]]*", c) else quoted(c) for c in columns]
    return f"({', '.join(parts)})"


def joined_fields(name: Any) -> list[Field]:
    """The columns in a `joined_name`; none in any other."""
    formula = bracketed(name) if isinstance(name, str) else None
    return formula.joined if formula else []


def joined(columns: Sequence[Coded]) -> Coded:
    """A label for each combination that occurs. A row that lacks a part has none."""
    table = np.column_stack([column.codes for column in columns])
    is_whole = (table >= 0).all(axis=1)
    shape = [max(len(column.values), 1) for column in columns]
    cells = np.ravel_multi_index(tuple(table[is_whole].T), shape)
    _, firsts, numbers = np.unique(cells, return_index=True, return_inverse=True)
    codes = np.full(len(table), -1)
    codes[is_whole] = numbers
    values = [
        joined_label([column.values[code] for column, code in zip(columns, row, strict=True)])
        for row in table[is_whole][firsts]
    ]
    return Coded(codes, tuple(values), any(column.from_text for column in columns))


def joined_label(parts: Sequence[Any]) -> str:
    """A part that holds a slash is quoted, so that no two combinations are written alike."""
    return csv_line(map(str, parts), "/")


class JoinedPlaces:
    """Finds a row's combination among a rule's. Each part is matched as a lone category is."""

    def __init__(self, labels: Sequence[Any]) -> None:
        rows = [*map(_parts_of, labels)]
        self.width = max(map(len, rows), default=0)
        self._parts = [[*dict.fromkeys(column)] for column in zip(*rows, strict=False)]
        self._tables = [*map(tables_of, self._parts)]
        self._places = {self._number_of(row): at for at, row in enumerate(rows)}

    def place(self, label: Any, otherwise: int) -> int:
        """Where a label is among the rule's."""
        row = _parts_of(label)
        if len(row) != self.width:
            return otherwise
        return self._places.get(self._number_of(row), otherwise)

    def chosen(self, ops: Any, columns: Sequence[Any], values: Sequence[Any]) -> Any:
        """In an engine, the value at the place of each row's combination, or else the last."""
        if len(columns) != self.width:
            raise InputError(f"This rule reads {self.width} columns of segments (--by).")
        places = [
            chosen(ops, column, tables, range(len(parts) + 1))
            for column, tables, parts in zip(columns, self._tables, self._parts, strict=True)
        ]
        table = {number: values[at] for number, at in self._places.items()}
        return looked_up(ops, self._number(places), table, ops.lift(values[-1]))

    def _number_of(self, row: Sequence[Any]) -> Any:
        found = zip(row, self._tables, self._parts, strict=False)
        return self._number([place_in(tables, cell, len(parts)) for cell, tables, parts in found])

    def _number(self, places: Sequence[Any]) -> Any:
        """The places of the parts as the digits of one number. The last digit is for any other."""
        number = places[0] * 1.0
        for place, parts in zip(places[1:], self._parts[1:], strict=True):
            number = number * (len(parts) + 1.0) + place
        return number


def _parts_of(label: Any) -> list[Any]:
    texts = next(csv.reader([str(label)], delimiter="/"), None) or [""]
    return [{"True": True, "False": False}.get(text, text) for text in texts]
