"""What the rest of the package asks of anything passed as `data=`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from abstain._types import Floats, Ints


@dataclass(frozen=True)
class Coded:
    """A column of labels: row r holds `values[codes[r]]`, or nothing where its code is -1.

    `values` are distinct plain Python values, each of which occurs. `from_text` marks labels
    whose type a file did not state; a user's label matches those by `spelling`.
    """

    codes: Ints
    values: tuple[Any, ...]
    from_text: bool = False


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


def spelling(label: object) -> str:
    """A key that is equal for two ways of writing one label: `" Yes"` and `yes`, `1.0` and `1`."""
    text = " ".join(str(label).split()).casefold()
    whole, point, zeros = text.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and not (point and zeros.strip("0")):
        return whole
    return text
