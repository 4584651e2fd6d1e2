"""What a name means in a table: a column, a part of one, linear arithmetic, or a comparison.

A column of exactly that name always wins, for the whole text and for each side of a comparison.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Protocol

from abstain._errors import InputError, shown, warn
from abstain._goals.expression import (
    MAX_LENGTH,
    Exact,
    Field,
    Formula,
    formula_of,
    parse_references,
    readings,
    remembered,
)
from abstain._io.comparing import NUMBER, TEXT, TRUTHS, Comparison, Constant

Meaning = Formula | Comparison

_SIGN = re.compile(r"[=!<>]=|[<>]")
_ARITHMETIC = re.compile(r"[*/+\[(`]")


class Names(Protocol):
    """What it takes of a `Table` to understand a name."""

    def find(self, column: str) -> str | None: ...

    def look_further(self) -> bool: ...

    def check(self, field: Field) -> None: ...

    def unknown(self, column: str) -> InputError: ...


class _AbsentError(Exception):
    """A column is not there. Wording that takes a look at the cells, so it waits until last."""

    def __init__(self, column: str, advice: str = "") -> None:
        self.column, self.advice = column, advice


def meaning_of(name: str, table: Names) -> Meaning:
    """What `name` stands for; `InputError` if it is nothing in the table."""
    try:
        return _meaning(name if isinstance(name, str) else str(name), table)
    except _AbsentError as absent:
        if table.look_further():
            return meaning_of(name, table)
        raise InputError(f"{table.unknown(absent.column)} {absent.advice}".rstrip()) from None


def _meaning(name: str, table: Names) -> Meaning:
    if (column := table.find(name)) is not None:
        return Formula.of(Field(column))
    if isinstance(name, Exact) or len(name) > MAX_LENGTH:
        raise _AbsentError(name)
    failures: list[Exception] = []
    for left, sign, right in _splits(name):
        try:
            return _comparison(left, sign, right, table)
        except (_AbsentError, InputError) as failure:
            failures.append(failure)
    try:
        return _formula(name, table)
    except _AbsentError as absent:
        if remembered(name) and (column := table.find(name[1:-1])) is not None:
            return Formula.of(Field(column))  # somebody has computed it already
        raise [*failures, absent][0] from None


def _splits(text: str) -> Iterator[tuple[str, str, str]]:
    """Each way to see two sides, since a name or a text may hold a sign too."""
    for sign in _SIGN.finditer(text):
        yield text[: sign.start()].strip(), sign[0], text[sign.end() :].strip()


def _comparison(left: str, sign: str, right: str, table: Names) -> Comparison:
    first = _side(left, table)
    try:
        second = _side(right, table)
    except _AbsentError as absent:
        if absent.advice or not absent.column:
            raise
        quoted = shown(absent.column.strip('"'))
        raise _AbsentError(absent.column, f"If it is a text, write it as {quoted}.") from None
    if isinstance(second, Formula) and NUMBER.fullmatch(right) and not NUMBER.fullmatch(left):
        warn(
            f"In {shown(f'{left} {sign} {right}')}, {right} is the column of that name. For the "
            f"number, write {float(right):+g}."
        )
    return Comparison(first, sign, second)


def _side(text: str, table: Names) -> Formula | Constant:
    if (column := table.find(text)) is not None:
        return Formula.of(Field(column))
    if TEXT.fullmatch(text):
        return Constant(text[1:-1].replace("''", "'"), text)
    if NUMBER.fullmatch(text):
        return Constant(int(text) if text.lstrip("+-").isdecimal() else float(text), text)
    if text.lower() in TRUTHS:
        return Constant(TRUTHS[text.lower()], text)
    return _formula(text, table)


def _formula(text: str, table: Names) -> Formula:
    try:
        references = parse_references(text)
    except InputError as error:
        advice = str(error) if _ARITHMETIC.search(text) else ""
        raise _AbsentError(text, "To compare, write ==." if "=" in text else advice) from None
    # A remembered name has its columns quoted, so its dots are steps wherever they can be.
    order = 1 if remembered(text) else -1
    options = {
        reference: [
            Field(column, field.steps)
            for field in [*readings(reference)][::order]
            if (column := table.find(field.column)) is not None
        ]
        for reference, _ in references.terms
    }
    if len(options) > 1 and not any(options.values()) and " " not in text:
        raise _AbsentError(text)  # more likely a misspelt name with a hyphen than a difference

    def find(reference: str) -> Field:
        if not options[reference]:
            raise _AbsentError([*readings(reference)][-1].name)
        return _first_reachable(options[reference], table)

    if formula := formula_of(references, find):
        return formula
    numbered = "In an expression, a column that goes by its number needs `backticks`."
    raise _AbsentError(text, "" if options or text.isdecimal() else numbered)


def _first_reachable(fields: list[Field], table: Names) -> Field:
    failures = []
    for field in fields:
        try:
            if field.steps:
                table.check(field)
            return field
        except InputError as failure:
            failures.append(failure)
    raise failures[0]
