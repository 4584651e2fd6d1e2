"""Whether two labels are the same, as in `truth == guess` or `grade == 'Correct'`.

In a score, a comparison gives what SQL would. As the label it says which answers were right, so
there it refuses what could be meant in two ways.
"""

from __future__ import annotations

import re
import unicodedata
from collections.abc import Callable
from dataclasses import replace
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from abstain._errors import InputError, listed, refuse, shown, warn
from abstain._goals.expression import BLANKS, TEXT_FUNCTIONS, TRUTHS, Call, Constant, Field, Formula
from abstain._goals.parsing import NUMBER
from abstain._io.columns import Coded, spelling
from abstain._text import counted
from abstain._types import Bools, Floats, Ints

Key = Callable[[Any], Any]
"""Gives equal values for labels that count as the same."""

_NAMES = (
    (-2, r"guess|pred\w*|read|output|response|model|hat"),
    (2, r"\w*truth|true|gold\w*|actual|expected|reference|correct|obs|observed"),
    (1, r"label|target|y"),
    (-1, r"answer"),
)
"""How strongly a word in a column's name says that it holds true answers, and not a model's."""


class Compared(NamedTuple):
    """A column on one side of a comparison.

    Attributes:
        labels: As the table understands them.
        written: Gives them as each row spells them, where reading merged the spellings.
        is_text: Whether a file states that they are text, whatever they look like.
    """

    labels: Coded
    written: Callable[[], Coded]
    is_text: bool


def comparison_name(formula: Formula) -> str:
    """What a comparison is called as a label, where a whole column needs no quotes."""
    assert formula.comparison
    sides = formula.comparison.arguments
    if any(isinstance(side, Formula) and not side.is_linear for side in sides):
        return formula.written
    left, right = (s.field.name if isinstance(s, Formula) and s.field else s.written for s in sides)
    return f"{left} {formula.comparison.function} {right}"


def matches(match: Call, read: Callable[[Field], Compared]) -> Floats:
    """As a part of a score: 1, 0, or NaN where a side is blank."""
    left, right = _sides(match, lambda field: read(field).written())
    key = _literal_key(match, read, str)
    return _outcomes(match, _same(left, right, _keys(match, key)), _both(left, right))


def verdicts(match: Call, read: Callable[[Field], Compared]) -> Floats:
    """As the label: 1, 0, or NaN where the truth is blank. No answer is a wrong answer."""
    columns = [read(field).labels for field in match.fields]
    has_function = any(isinstance(side, Formula) and side.is_text for side in match.arguments)
    are_words = all(isinstance(value, str) for column in columns for value in column.values)
    is_spelt_by_user = len(columns) == 1 and columns[0].from_text
    may_be_respelt = are_words and not has_function and not is_spelt_by_user
    if has_function or may_be_respelt:
        left, right = _sides(match, lambda field: read(field).written())
    else:
        left, right = _sides(match, lambda field: read(field).labels)
    if may_be_respelt:
        keys: tuple[Key, Key] = _by_meaning, _by_meaning
        _refuse_respelt(match, left, right)
    else:
        keys = _keys(match, _literal_key(match, read, spelling))
    _refuse_disjoint(match, left, right, keys)
    return _outcomes(match, _same(left, right, keys), _labelled(match, left, right))


def is_blank(label: Any) -> bool:
    """Whether a label stands for none in a comparison."""
    return label is None or (isinstance(label, str) and label in BLANKS)


def _sides(match: Call, read: Callable[[Field], Coded]) -> list[Coded]:
    columns = {}
    for field in match.fields:
        column = read(field)
        blank = [at for at, label in enumerate(column.values) if is_blank(label)]
        codes = np.where(np.isin(column.codes, blank), -1, column.codes)
        columns[field] = replace(column, codes=codes).compacted()
    everywhere = np.zeros(len(codes), np.int8)
    return [
        Coded(everywhere, (side.value,)) if isinstance(side, Constant) else columns[side.fields[0]]
        for side in match.arguments
    ]


def _outcomes(match: Call, same: Bools, known: Bools) -> Floats:
    return np.where(known, same == (match.function == "=="), np.nan)


def _both(left: Coded, right: Coded) -> Bools:
    return (left.codes >= 0) & (right.codes >= 0)


def _same(left: Coded, right: Coded, keys: tuple[Key, Key]) -> Bools:
    ours, theirs = _numbered(left, right, keys)
    same: Bools = np.append(ours, -1)[left.codes] == np.append(theirs, -2)[right.codes]
    return same


def _numbered(left: Coded, right: Coded, keys: tuple[Key, Key]) -> list[Ints]:
    """For each side's labels, numbers that are equal where their keys are."""
    index: dict[Any, int] = {}
    return [
        np.array([index.setdefault(key(label), len(index)) for label in column.values], np.intp)
        for column, key in zip((left, right), keys, strict=True)
    ]


def _literal_key(match: Call, read: Callable[[Field], Compared], spell: Key) -> Key:
    """Labels are compared as they are. In a file without types, a number is its value."""
    columns = [*map(read, match.fields)]
    if not any(column.labels.from_text for column in columns):
        return lambda label: label
    if all(column.is_text for column in columns):
        return spell
    return lambda label: _value(spell(label))


def _keys(match: Call, plain: Key) -> tuple[Key, Key]:
    functions = [s.text_function if isinstance(s, Formula) else None for s in match.arguments]
    if not any(functions):
        return plain, plain
    first, second = (TEXT_FUNCTIONS[each or "exact"] for each in functions)
    return lambda label: first(str(label)), lambda label: second(str(label))


def _value(text: str) -> str | Decimal:
    """Equal for two ways of writing a number or a truth value. `007` is a word."""
    if NUMBER.fullmatch(text):
        return Decimal(text)
    return text.lower() if text.lower() in TRUTHS else text


def _by_meaning(label: Any) -> Any:
    if not isinstance(label, str):
        return (label,)  # never equal to a text's number
    return _value(spelling(unicodedata.normalize("NFKC", label)))


def _refuse_respelt(match: Call, left: Coded, right: Coded) -> None:
    """`Cat` may be `cat`, and 250.10 may be 250.1, but not if they are codes."""
    as_written: Key = str.strip if left.from_text or right.from_text else str
    alike = _same(left, right, (_by_meaning, _by_meaning))
    respelt = alike & ~_same(left, right, (as_written, as_written))
    if not respelt.any():
        return
    a, b = (column.values[column.codes[respelt.argmax()]] for column in (left, right))
    text = (
        f"In {_shown(match)}, {shown(a)} and {shown(b)} differ only in how they are written "
        f"({_rows(respelt, left, right)}). If such answers are wrong, write the label as "
        f"{_through('exact', match)!r}."
    )
    if not (respelt & ~_same(left, right, (str.lower, str.lower))).any():
        raise InputError(f"{text} If they are right, write {_through('lower', match)!r}.")
    refuse("spelling", f"{text} If you confirm this label instead, they count as right.")


def _through(function: str, match: Call) -> str:
    sides = [
        f"{function}({side.written})" if isinstance(side, Formula) else side.written
        for side in match.arguments
    ]
    if function == "lower" and len(match.fields) == 1:
        sides = [text.lower() if text.startswith("'") else text for text in sides]
    return f" {match.function} ".join(sides)


def _refuse_disjoint(match: Call, left: Coded, right: Coded, keys: tuple[Key, Key]) -> None:
    """A constant may rightly be absent, and one or two answers may rightly all be wrong."""
    known = _both(left, right)
    ours, theirs = _numbered(left, right, keys)
    if not known.any() or np.isin(ours, theirs).any():
        return
    text = (
        f"The two sides of {_shown(match)} have no label in common, so they differ in every row: "
        f"{listed(left.values, 4)} against {listed(right.values, 4)}."
    )
    if len(match.fields) == 2 and _count(known, left, right) > 2:
        refuse("no_common_label", f"{text} Write both columns in the same terms.")
    else:
        warn(text)


def _labelled(match: Call, left: Coded, right: Coded) -> Bools:
    """The rows that have a true answer. That is on the left, unless the names say otherwise."""
    if len(match.fields) == 1:
        return _both(left, right)
    first, second = match.fields
    lead = _like_truth(first) - _like_truth(second)
    if lead <= -2:
        return right.codes >= 0
    unanswered = (left.codes >= 0) & (right.codes < 0)
    if lead < 2 and unanswered.any():
        swapped = Call(match.function, match.arguments[::-1])
        refuse(
            "blank_answer",
            f"In {_shown(match)}, {shown(second.name)} is blank in {_rows(unanswered, left)}. If "
            f"it holds the true answers, put it on the left: {_shown(swapped)}. If it holds the "
            "model's answers, confirm that, and a blank one counts as wrong.",
        )
    return left.codes >= 0


def _like_truth(field: Field) -> int:
    words = re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", field.name).lower())
    for weight, pattern in _NAMES:
        if any(re.fullmatch(pattern, word) for word in words):
            return weight
    return 0


def _shown(match: Call) -> str:
    return shown(comparison_name(Formula.of(match)))


def _count(rows: Bools, *sides: Coded) -> int:
    sizes = next((side.counts for side in sides if side.counts is not None), None)
    return int(rows.sum() if sizes is None else sizes[rows].sum())


def _rows(rows: Bools, *sides: Coded) -> str:
    return counted(_count(rows, *sides), "row")
