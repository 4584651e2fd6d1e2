"""Whether two labels are the same, as in `truth == guess` or `grade == 'Correct'`."""

from __future__ import annotations

from collections.abc import Callable
from decimal import Decimal
from typing import Any

import numpy as np

from abstain._errors import listed, shown, warn
from abstain._goals.expression import TEXT_FUNCTIONS, TRUTHS, Call, Constant, Field, Formula
from abstain._goals.parsing import NUMBER
from abstain._io.columns import Coded, spelling
from abstain._types import Bools, Floats, Ints


def comparison_name(formula: Formula) -> str:
    """What a comparison is called as a label, where a whole column needs no quotes."""
    assert formula.comparison
    sides = formula.comparison.arguments
    if any(isinstance(side, Formula) and not side.is_linear for side in sides):
        return formula.written
    left, right = (s.field.name if isinstance(s, Formula) and s.field else s.written for s in sides)
    return f"{left} {formula.comparison.function} {right}"


def matches(
    match: Call, read: Callable[[Field], Coded], is_text: Callable[[Field], bool], as_written: bool
) -> Floats:
    """1, 0 or NaN for each row, given each field's labels and whether it is stated as text.

    Unless they are taken `as_written`, the spellings of one label in a file are the same.
    """
    rows = len(read(match.fields[0]).codes)
    left, right = (
        Coded(np.zeros(rows, np.int8), (side.value,))
        if isinstance(side, Constant)
        else read(side.fields[0])
        for side in match.arguments
    )
    known = (left.codes >= 0) & (right.codes >= 0)
    if not known.any():
        return np.full(rows, np.nan)
    from_text, name = left.from_text or right.from_text, comparison_name(Formula.of(match))
    functions = [s.text_function if isinstance(s, Formula) else None for s in match.arguments]
    by_value = from_text and not all(map(is_text, match.fields))
    spell: Callable[[Any], Any] = str if as_written else spelling
    keys: list[Callable[[Any], Any]]
    if any(functions):
        first, second = (TEXT_FUNCTIONS[each or "exact"] for each in functions)
        keys = [lambda label: first(str(label)), lambda label: second(str(label))]
    elif by_value:
        keys = [lambda label: _value(spell(label))] * 2
    else:
        keys = [spell if from_text else lambda label: label] * 2
    ours, theirs = _numbered(left, right, keys)
    same = ours[left.codes] == theirs[right.codes]
    if not as_written and not np.isin(ours, theirs).any():
        warn(
            f"The two sides of {shown(name)} have no label in common, so they "
            f"differ in every row: {listed(left.values, 4)} against {listed(right.values, 4)}."
        )
    if not as_written and by_value and len(match.fields) == 2:
        _warn_of_codes(name, left, right, known & same)
    return np.where(known, same == (match.function == "=="), np.nan)


def _numbered(left: Coded, right: Coded, keys: list[Callable[[Any], Any]]) -> list[Ints]:
    """For each side's labels, numbers that are equal where their keys are."""
    index: dict[Any, int] = {}
    return [
        np.array([index.setdefault(key(label), len(index)) for label in column.values])
        for column, key in zip((left, right), keys, strict=True)
    ]


def _warn_of_codes(name: str, left: Coded, right: Coded, same: Bools) -> None:
    ours, theirs = _numbered(left, right, [spelling, spelling])
    unlike = same & (ours[left.codes] != theirs[right.codes])
    if unlike.any():
        a, b = (column.values[column.codes[unlike.argmax()]] for column in (left, right))
        count = unlike.sum() if left.counts is None else left.counts[unlike].sum()
        warn(
            f"In {shown(name)}, numbers such as {shown(a)} and {shown(b)} count "
            f"as equal ({count:,} in all). If they are codes, compare exact(...) of each."
        )


def _value(text: str) -> str | Decimal:
    """Equal for two ways of writing a number or a truth value. `007` is a word."""
    if NUMBER.fullmatch(text):
        return Decimal(text)
    return text.lower() if text.lower() in TRUTHS else text
