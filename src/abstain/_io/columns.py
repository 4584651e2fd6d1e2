"""Columns once they are read."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

from abstain._types import Floats, Ints


@dataclass(frozen=True)
class Coded:
    """A column of labels: row r holds `values[codes[r]]`, or nothing where its code is -1.

    `values` are distinct plain Python values, each of which occurs. `from_text` marks labels
    whose type a file did not state; a user's label matches those by `spelling`. Where each
    row stands for a group of rows, `counts` has the groups' sizes. `name` is that of a
    table's column, for advice.
    """

    codes: Ints
    values: tuple[Any, ...]
    from_text: bool = False
    counts: Ints | None = None
    name: str | None = None

    def take(self, kept: slice | Ints) -> Coded:
        """Some of the rows."""
        counts = None if self.counts is None else self.counts[kept]
        return Coded(self.codes[kept], self.values, self.from_text, counts, self.name)


@dataclass(frozen=True)
class Columns:
    """Columns read from a table, under the names that they were asked for by."""

    numbers: dict[str, Floats]
    labels: dict[str, Coded]


def spelling(label: object) -> str:
    """A key that is equal for two ways of writing one label: `" Yes"` and `yes`, `1.0` and `1`."""
    text = " ".join(str(label).split()).casefold()
    whole, point, zeros = text.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and not (point and zeros.strip("0")):
        return whole
    return text


def position(row: int) -> str:
    """Where a row of an array is, for a message."""
    return f"row {row} (counting from 0)"
