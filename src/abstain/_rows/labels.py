"""Which of the labels in a column is which class."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from abstain._errors import InputError, UnknownLabelError, listed, shown
from abstain._goals.costs import plain
from abstain._io.arrays import Place, is_missing
from abstain._io.columns import Coded, spelling
from abstain._types import Ints

_CONVENTIONS = ((0, 1), (-1, 1))  # False and True equal 0 and 1


def find(label: Any, among: Sequence[Any], loosely: bool = False) -> int | None:
    """The index of a label. `loosely` also matches another spelling of it, as files need."""
    if label in among:
        return among.index(label)
    spellings = [spelling(other) for other in among] if loosely else []
    return spellings.index(spelling(label)) if spelling(label) in spellings else None


def two_classes(column: Coded, pos_label: Any, what: str, place: Place) -> tuple[Any, Any]:
    """The negative and the positive label."""
    values = column.values
    if len(values) > 2:
        known = column.codes >= 0
        sizes = None if column.counts is None else column.counts[known]
        counts = np.bincount(column.codes[known], sizes, len(values))
        is_usual = np.array([spelling(value) in ("0", "1", "-1") for value in values])
        rare = int(np.lexsort((is_usual, counts))[0])
        raise InputError(
            f"{what} must have two labels, but has {len(values):,}: {listed(values)}. The "
            f"rarest, {shown(values[rare])}, is first at "
            f"{place(int((column.codes == rare).argmax()))}. For many classes, see fit_multiclass "
            f"and fit_gate (--kind).{_ways_to_two(column, rare)}"
        )
    usual = _conventional(values)
    if pos_label is None:
        if usual is None:
            raise InputError(
                f"{what} has the labels {listed(values)}. Say which is positive with pos_label "
                "(--positive)."
            )
        return usual
    pos_label = plain(pos_label)
    if is_missing(pos_label) or not isinstance(pos_label, Hashable):
        raise InputError(f"pos_label must be one label, not {shown(pos_label)}.")
    pair = usual or values
    at = find(pos_label, pair, column.from_text)
    if len(pair) == 1:
        return (pair[0], pos_label) if at is None else (f"not {pair[0]}", pair[0])
    if at is None:
        raise InputError(
            f"The positive label {shown(pos_label)} does not occur: {what} has {listed(values)}."
        )
    return pair[1 - at], pair[at]


def _ways_to_two(column: Coded, rare: int) -> str:
    """How a table's column of a few labels can give two."""
    if column.name is None or len(column.values) > 5:
        return ""
    odd, usual = column.values[rare], column.values[0 if rare else 1]
    written = "'" + usual.replace("'", "''") + "'" if isinstance(usual, str) else usual
    advice = f' To set one label against the rest, name the label as "{column.name} == {written}".'
    if len(column.values) == 3 and column.name.replace(" ", "_").isidentifier():
        advice += (
            f" To leave the rarest out of a file, give --missing {shown(f'{column.name}={odd}')} "
            "--drop-unlabelled."
        )
    return advice


def as_written(column: Coded, classes: Sequence[Any]) -> Sequence[Any]:
    """`classes`, or the column's own pair if both are among 0/1, -1/+1 and false/true."""
    theirs = _conventional(column.values)
    if theirs and tuple(classes) in _CONVENTIONS:
        return theirs
    return classes


def class_indices(column: Coded, classes: Sequence[Any], what: str, place: Place) -> Ints:
    """Each row's index into `classes`."""
    if column.from_text and len({*map(spelling, classes)}) < len(classes):
        raise InputError(
            f"{what} comes from a file, whose labels are read without regard to letter case and "
            f"spaces, so it cannot tell the classes {listed(classes)} apart. Rename them, or pass "
            "a data frame."
        )
    indices = [find(value, classes, column.from_text) for value in column.values]
    if None in indices:
        stray = indices.index(None)
        raise UnknownLabelError(
            f"{what} has the label {shown(column.values[stray])} at "
            f"{place(int((column.codes == stray).argmax()))}, but the classes are "
            f"{listed(classes)}."
        )
    kind: Any = np.int8 if len(classes) < 128 else np.intp
    if indices == list(range(len(indices))):
        return column.codes.astype(kind, copy=False)
    if indices == [1, 0]:
        return np.subtract(1, column.codes, dtype=kind, casting="unsafe")
    return np.array(indices, dtype=kind)[column.codes]


def _conventional(values: Sequence[Any]) -> tuple[Any, Any] | None:
    """The pair that these labels belong to, in their own type, if it needs no `pos_label`."""
    if values and all(isinstance(value, int | float) for value in values):
        for pair in _CONVENTIONS:
            if all(value in pair for value in values):
                kind = type(values[0])
                return kind(pair[0]), kind(pair[1])
    return None
