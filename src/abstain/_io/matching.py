"""A column of right and wrong, named as `truth == prediction` where a table has only those two."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from abstain._errors import InputError, listed, shown, warn
from abstain._io.table import Coded, Columns, Table, spelling
from abstain._types import Ints

_NUMBER = re.compile(r"[-+]?(?!0\d)(\d+\.?\d*|\.\d+)(e[-+]?\d{1,3})?", re.ASCII)


def with_matches(table: Table) -> Table:
    """The table, in which a label may also be named `a == b`: whether two columns agree."""
    return _Matching(table)


def is_comparison(name: str, table: Table) -> bool:
    """Whether a name stands for two of the table's columns."""
    return name.count("==") == 1 and name not in table.columns


class _Matching(Table):
    def __init__(self, table: Table) -> None:
        self.table, self.name, self.columns = table, table.name, table.columns
        self.pairs: dict[str, list[str]] = {}

    def place(self, row: int) -> str:
        return self.table.place(row)

    def resolve(self, column: str) -> str:
        if not is_comparison(column, self.table):
            return self.table.resolve(column)
        pair = [self.table.resolve(side.strip()) for side in column.split("==")]
        self.pairs[name := " == ".join(pair)] = pair
        return name

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        needed = {side: 0 for name in labels for side in self.pairs.get(name, [name])}
        read = self.table.read(numbers, list(needed))
        matches = {
            name: _agreement(
                name,
                *(read.labels[side] for side in self.pairs[name]),
                by_value=not all(map(self.table.states_text, self.pairs[name])),
            )
            for name in labels
            if name in self.pairs
        }
        return Columns(read.numbers, read.labels | matches)


def _key(label: Any) -> str | Decimal:
    """Equal for two spellings of a word or of a number. `007` is a word."""
    text = spelling(label)
    return Decimal(text) if _NUMBER.fullmatch(text) else text


def _agreement(name: str, left: Coded, right: Coded, *, by_value: bool) -> Coded:
    """Whether each row's two labels are the same; missing if either is."""
    loosely = left.from_text or right.from_text

    def codes(key: Callable[[Any], Any]) -> list[Ints]:
        index: dict[Any, int] = {}
        return [
            np.array([index.setdefault(key(value), len(index)) for value in column.values])
            for column in (left, right)
        ]

    written = codes(spelling if loosely else lambda value: value)
    by_value = by_value and loosely
    ours, theirs = codes(_key) if by_value else written
    known = (left.codes >= 0) & (right.codes >= 0)
    if not known.any():
        raise InputError(f"No row has both of the labels in {shown(name)}.")
    if not np.isin(ours, theirs).any():
        warn(
            f"The two sides of {shown(name)} have no label in common, so every answer counts as "
            f"wrong: {listed(left.values, 4)} against {listed(right.values, 4)}."
        )
    same = ours[left.codes] == theirs[right.codes]
    if (
        by_value
        and (unlike := known & same & (written[0][left.codes] != written[1][right.codes])).any()
    ):
        a, b = (column.values[column.codes[unlike.argmax()]] for column in (left, right))
        warn(
            f"In {shown(name)}, numbers such as {shown(a)} and {shown(b)} count as equal "
            f"({np.count_nonzero(unlike):,} in all). If they are codes, give a column of right "
            "and wrong."
        )
    values = np.unique(same[known])
    return Coded(np.where(known, values.searchsorted(same), -1), tuple(values.tolist()))
