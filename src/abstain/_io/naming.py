"""What a name means among the columns of a table or of a record.

A column of exactly that name always wins, for the whole text and for each side of a comparison.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import partial
from typing import Protocol

from abstain._backends.formulas import as_formula, parse_name, remembered
from abstain._errors import InputError, shown
from abstain._goals.expression import Exact, Field, Formula, quoted
from abstain._goals.parsing import MAX_LENGTH, NUMBER, UnreadableError, readings

_SIGN = re.compile(r"[=!<>]=|[<>]")
_FOREIGN = re.compile(r"\w\(|\*\*|\^|//| (%|&&?|\|\|?|and|or|if) ")


class Names(Protocol):
    """What it takes of a `Table` to understand a name."""

    def find(self, column: str) -> str | None: ...

    def check(self, field: Field) -> None: ...

    def unknown(self, column: str) -> InputError: ...


class _AbsentError(Exception):
    """A column is not there. Wording that takes a look at the cells, so it waits until last."""

    def __init__(self, column: str, advice: str = "") -> None:
        self.column, self.advice = column, advice


def meaning_of(name: str, table: Names) -> Formula:
    """What `name` stands for; `InputError` if it is nothing in the table."""
    try:
        return _meaning(name if isinstance(name, str) else str(name), table)
    except _AbsentError as absent:
        raise InputError(f"{table.unknown(absent.column)} {absent.advice}".rstrip()) from None


def _meaning(name: str, table: Names) -> Formula:
    column = table.find(name)
    if column is not None:
        return Formula.of(Field(column))
    if isinstance(name, Exact) or len(name) > MAX_LENGTH:
        raise _AbsentError(name)
    failures: list[Exception] = []
    for text in (*_with_sides_quoted(name, table), name):
        try:
            return _parsed(text, name, table)
        except (_AbsentError, InputError) as failure:
            failures.append(failure)
    column = table.find(name[1:-1]) if remembered(name) else None
    if column is not None:
        return Formula.of(Field(column))  # somebody has computed it already
    raise failures[0]


def _with_sides_quoted(name: str, table: Names) -> Iterator[str]:
    """Each way to see a column beside a comparison's sign, since a name may hold a sign too."""
    for sign in _SIGN.finditer(name):
        sides = name[: sign.start()].strip(), name[sign.end() :].strip()
        left, right = (quoted(side) if _is_name(side, table) else side for side in sides)
        if right != sides[1] and NUMBER.fullmatch(sides[1]) and not NUMBER.fullmatch(sides[0]):
            raise InputError(
                f"In {shown(name)}, {sides[1]} is both a number and a column. Write "
                f"{float(sides[1]):+g} for the number, or `{sides[1]}` for the column."
            )
        if (left, right) != sides:
            yield f"{left} {sign[0]} {right}"


def _is_name(side: str, table: Names) -> bool:
    is_words = bool(re.fullmatch(r"\w+( +\w+)+", side))
    return bool(table.find(side)) or (is_words and not _is_foreign(side, table))


def _is_foreign(text: str, table: Names) -> bool:
    """Whether it has a column and a call or another language's operator: no misspelt name does."""
    return bool(_FOREIGN.search(text)) and any(map(table.find, re.findall(r"\w+", text)))


def _parsed(text: str, name: str, table: Names) -> Formula:
    try:
        formula = parse_name(text, partial(_field, table, bool(remembered(text))))
    except UnreadableError as error:
        if _is_foreign(name, table):
            raise
        if re.search(r"(?<![=!<>])=(?!=)", name):
            raise _AbsentError(name, "To compare, write ==.") from None
        raise _AbsentError(name, str(error) if re.search(r"[*/+\[(`<>=^]", name) else "") from None
    except _AbsentError as absent:
        *before, last = (side.strip(' "') for side in _SIGN.split(name))
        if before and absent.column == last:
            absent.advice = f"If it is a text, write it as {shown(last)}."
        words = as_formula(name) if re.fullmatch(r"[\w-]+", name) else None
        if words and not any(table.find(field.column) for field in words.fields):
            absent.column = name  # more likely a misspelt name with a hyphen than a difference
        raise
    if not formula.fields:
        numbered = "In an expression, a column that goes by its number needs `backticks`."
        raise _AbsentError(name, "" if name.isdecimal() else numbered)
    for field in formula.fields:
        if field.summary:
            table.check(field)
    return formula


def _field(table: Names, is_remembered: bool, reference: str) -> Field:
    """A remembered name has its columns quoted, so its dots are steps wherever they can be."""
    options, failures = [*readings(reference)], []
    for written, steps in options if is_remembered else reversed(options):
        column = table.find(written)
        if column is not None:
            try:
                if steps:
                    table.check(Field(column, steps))
                return Field(column, steps)
            except InputError as failure:
                failures.append(failure)
    raise failures[0] if failures else _AbsentError(options[-1].name)
