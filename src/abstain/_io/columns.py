"""Columns once they are read."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._io.printed import unwrapped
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
        counts = None if self.counts is None else self.counts[kept]
        return Coded(self.codes[kept], self.values, self.from_text, counts, self.name)

    def compacted(self) -> Coded:
        """Without the values that no row holds any more."""
        held = np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:] > 0
        values = tuple(value for value, kept in zip(self.values, held, strict=True) if kept)
        return replace(self, codes=np.append(held.cumsum() - 1, -1)[self.codes], values=values)

    def groups(self) -> list[tuple[Any, Ints]]:
        """Each value that occurs, in order, with its rows; then `None` with those without."""
        codes = self.codes.astype(np.intp) % (len(self.values) + 1)
        parts = np.split(codes.argsort(kind="stable"), np.bincount(codes).cumsum()[:-1])
        found = [pair for pair in zip((*self.values, None), parts, strict=False) if len(pair[1])]
        return sorted(found, key=lambda pair: _place_among_labels(pair[0]))


@dataclass(frozen=True)
class Columns:
    """Columns read from a table, under the names that they were asked for by."""

    numbers: dict[str, Floats]
    labels: dict[str, Coded]


def spelling(label: object) -> str:
    """A key that is equal for two ways of writing one label: `" Yes"` and `yes`, `1.0` and `1`."""
    text = " ".join(unwrapped(str(label)).split()).casefold()
    whole, point, zeros = text.removeprefix("+").partition(".")
    if whole.removeprefix("-").isdecimal() and not (point and zeros.strip("0")):
        return whole
    return text


def position(row: int) -> str:
    """Where a row of an array is, for a message."""
    return f"row {row} (counting from 0)"


def _place_among_labels(label: Any) -> tuple[int, Any]:
    """A key that sorts numbers, then texts, then `None`."""
    if label is None:
        return 2, 0
    if isinstance(label, int | float):
        return 0, label
    return 1, str(label)
