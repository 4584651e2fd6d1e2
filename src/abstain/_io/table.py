"""What the rest of the package asks of anything passed as `data=`."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from abstain._errors import InputError, shown, unknown
from abstain._io.engines.view import View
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

    def take(self, kept: slice | Ints) -> Coded:
        """Some of the rows."""
        counts = None if self.counts is None else self.counts[kept]
        return Coded(self.codes[kept], self.values, self.from_text, counts)


@dataclass(frozen=True)
class Columns:
    """Columns read from a table, under the names that they were asked for by."""

    numbers: dict[str, Floats]
    labels: dict[str, Coded]


class Table(ABC):
    """Named columns of equal length.

    Attributes:
        name: What a message calls the table, such as `val.csv`.
        columns: The names of the columns, in order.
        drop_unlabelled: Whether the user asked to leave out rows that have no label.
        predicted: The column of predicted classes, if the user said that scores refer to them.
    """

    name = "the data"
    columns: Sequence[str]
    drop_unlabelled = False
    predicted: str | None = None

    def resolve(self, column: str) -> str:
        """The table's own name for `column`; `InputError` with the nearest if it has none."""
        if column not in self.columns:
            raise unknown("column", column, self.columns, self.name)
        if self.columns.count(column) > 1:
            raise InputError(f"The data has more than one column called {shown(column)}.")
        return column

    @abstractmethod
    def read(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> Columns:
        """Read columns in one pass. A missing number is NaN; text among numbers is an error."""

    def place(self, row: int) -> str:
        """Where a row (counted from 0) is, for a message: `line 12 of val.csv`."""
        return position(row)

    def states_text(self, column: str) -> bool:
        """Whether a file says that a column is text, whatever it looks like."""
        return False


class QueryTable(Table):
    """A table that an engine can filter and group without loading it."""

    @abstractmethod
    def is_worth_querying(self, names: Sequence[str]) -> bool:
        """Whether the table is lazy or large, and a query can compare these columns."""

    @abstractmethod
    def count_rows(self) -> int:
        """About how many rows there are."""

    @abstractmethod
    def view(self, numbers: Sequence[str], labels: Sequence[str] = ()) -> View:
        """These columns, ready for queries."""

    def version(self) -> object:
        """Something that differs once the rows have changed; `None` if only a query can tell."""
        return None

    def label_values(self, column: str, raw: Sequence[Any]) -> list[Any]:
        """The label for each of a column's distinct raw values; `None` for a missing one."""
        return list(raw)

    def labels_from_text(self, column: str) -> bool:
        """Whether a user's label should match this column's by `spelling`."""
        return False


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
