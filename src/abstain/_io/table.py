"""What the rest of the package asks of anything passed as `data=`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from abstain._errors import InputError, shown, unknown
from abstain._types import Floats, Ints


@dataclass(frozen=True)
class Coded:
    """A column of labels: row r holds `values[codes[r]]`, or nothing where its code is -1.

    `values` are distinct plain Python values, each of which occurs. `from_text` marks labels
    whose type a file did not state; a user's label matches those by `spelling`. Where each
    row stands for a group of rows, `counts` has the groups' sizes.
    """

    codes: Ints
    values: tuple[Any, ...]
    from_text: bool = False
    counts: Ints | None = None

    def take(self, kept: Ints) -> Coded:
        """Some of the rows."""
        counts = None if self.counts is None else self.counts[kept]
        return Coded(self.codes[kept], self.values, self.from_text, counts)


@dataclass(frozen=True)
class Columns:
    """Columns read from a table, under the names that they were asked for by."""

    numbers: dict[str, Floats]
    labels: dict[str, Coded]


class Table(Protocol):
    """Named columns of equal length."""

    @property
    def name(self) -> str:
        """What a message calls the table, such as `val.csv`."""

    @property
    def columns(self) -> Sequence[str]:
        """The names of the columns, in order."""

    def resolve(self, column: str) -> str:
        """The table's own name for `column`; `InputError` with the nearest if it has none."""

    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        """Read columns in one pass. A missing number is NaN; text among numbers is an error."""

    def place(self, row: int) -> str:
        """Where a row (counted from 0) is, for a message: `line 12 of val.csv`."""


def resolved(column: str, columns: Sequence[str], table: str) -> str:
    """`column`, if exactly one of a frame's `columns` has that name."""
    if column not in columns:
        raise unknown("column", column, columns, table)
    if columns.count(column) > 1:
        raise InputError(f"The data has more than one column called {shown(column)}.")
    return column


def spelling(label: object) -> str:
    """A key that is equal for two ways of writing one label: `" Yes"` and `yes`, `1.0` and `1`."""
    text = " ".join(str(label).split()).casefold()
    whole, point, zeros = text.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and not (point and zeros.strip("0")):
        return whole
    return text
