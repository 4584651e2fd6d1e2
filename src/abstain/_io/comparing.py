"""A comparison as a label: `truth == guess`, `grade == 'Correct'` or `stars >= 4`."""

from __future__ import annotations

import operator
import re
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, listed, shown, warn
from abstain._goals.expression import Field, Formula
from abstain._io.columns import Coded, spelling
from abstain._types import Bools, Ints

NUMBER = re.compile(r"[-+]?(?!0\d)(\d{1,300}(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.I)
TEXT = re.compile(r"'(?:[^']|'')*'")
TRUTHS = {"true": True, "false": False}
SIGNS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Constant(NamedTuple):
    """A text, a number or a truth value, and how the user wrote it."""

    value: Any
    written: str


@dataclass(frozen=True)
class Comparison:
    """True or false for each row, and missing where either side is."""

    left: Formula | Constant
    sign: str
    right: Formula | Constant
    field = None

    def __post_init__(self) -> None:
        if not self.fields:
            raise InputError(f"{shown(self.name)} compares no column.")
        texts = (isinstance(side, Constant) and isinstance(side.value, str) for side in self.sides)
        if self.is_of_numbers and any(texts):
            raise InputError(
                f"Cannot read {shown(self.name)}: a text can only be compared with a column, by "
                "== or !=."
            )

    @property
    def sides(self) -> tuple[Formula | Constant, Formula | Constant]:
        return self.left, self.right

    @property
    def fields(self) -> list[Field]:
        return [field for side in self.sides if isinstance(side, Formula) for field in side.fields]

    @property
    def is_of_numbers(self) -> bool:
        """Whether the sides are read as numbers, and not as labels."""
        computed = (isinstance(side, Formula) and side.field is None for side in self.sides)
        return self.sign not in ("==", "!=") or any(computed)

    @property
    def name(self) -> str:
        left, right = (
            side.field.name if isinstance(side, Formula) and side.field else side.written
            for side in self.sides
        )
        return f"{left} {self.sign} {right}"

    def of_labels(self, read: Callable[[Field], Coded], is_text: Callable[[Field], bool]) -> Coded:
        """The outcome in each row, given each field's labels and whether it is stated as text."""
        rows = len(read(self.fields[0]).codes)
        left, right = (
            read(side.fields[0])
            if isinstance(side, Formula)
            else Coded(np.zeros(rows, np.int8), (side.value,))
            for side in self.sides
        )
        known = (left.codes >= 0) & (right.codes >= 0)
        if not known.any():
            return truths(known, known)
        same = self._agreement(left, right, known, not all(map(is_text, self.fields)))
        return truths(same if self.sign == "==" else ~same, known)

    def _agreement(self, left: Coded, right: Coded, known: Bools, by_value: bool) -> Bools:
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
        if not np.isin(ours, theirs).any():
            warn(
                f"The two sides of {shown(self.name)} have no label in common, so they differ in "
                f"every row: {listed(left.values, 4)} against {listed(right.values, 4)}."
            )
        same: Bools = ours[left.codes] == theirs[right.codes]
        if by_value and len(self.fields) == 2:
            unlike = known & same & (written[0][left.codes] != written[1][right.codes])
            if unlike.any():
                a, b = (column.values[column.codes[unlike.argmax()]] for column in (left, right))
                count = unlike.sum() if left.counts is None else left.counts[unlike].sum()
                warn(
                    f"In {shown(self.name)}, numbers such as {shown(a)} and {shown(b)} count as "
                    f"equal ({count:,} in all). If they are codes, give a column of right and "
                    "wrong."
                )
        return same


def truths(holds: Bools, known: Bools) -> Coded:
    """Outcomes as labels."""
    values = np.unique(holds[known])
    return Coded(np.where(known, values.searchsorted(holds), -1), tuple(values.tolist()))


def _key(label: Any) -> str | Decimal:
    """Equal for two spellings of a word or of a number. `007` is a word."""
    text = spelling(label)
    return Decimal(text) if NUMBER.fullmatch(text) else text
