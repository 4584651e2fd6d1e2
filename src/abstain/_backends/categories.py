"""Finding a row's category among a rule's, alike in Python and in every engine.

Exported SQL cannot see a column's type, and each engine prints numbers and times in its own way.
So a cell is read in several ways, and each reading has a table of the categories that it finds.
"""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from functools import singledispatch
from typing import Any, NamedTuple

import numpy as np

from abstain._backends.ops import Ops
from abstain._backends.sql import Sql, SqlOps
from abstain._backends.texts import MOMENT, NUMBER, microseconds_in, number_in

_TRUTHS = {"true": ("1", "t", "true", "yes"), "false": ("0", "f", "false", "no")}
_WHOLE_IN_ANY_FLOAT = 10**6


class Readings(NamedTuple):
    """Something for each way of reading a cell, in the order in which they are tried.

    Attributes:
        exact: Its text. This tells apart categories that are otherwise one, such as 1.1 and 1.10.
        trimmed: Its text, without spaces around it, such as pad a column of fixed width.
        number: The number that it is or spells.
        moment: The microseconds from 1970 to the date or time that it is or spells.
    """

    exact: Any
    trimmed: Any = None
    number: Any = None
    moment: Any = None


class Category(NamedTuple):
    """An engine's column of categories.

    Attributes:
        column: The column in SQL, or an expression for each of its `Readings`. A list has that for
            each of several columns.
        labels: If the distinct cells are known, the label for the exact text of each.
        from_text: Whether those labels come from a file that states no types.
    """

    column: Any
    labels: Mapping[str, Any] | None = None
    from_text: bool = False


def readings_of(category: Any) -> Readings:
    """A value in Python, read in each way."""
    text = str(category)
    trimmed = text.strip(" ")
    return Readings(text, trimmed, number_in(trimmed), microseconds_in(trimmed))


def tables_of(categories: Sequence[Any]) -> Readings:
    """For each reading, the place among the categories of what it may give."""
    tables, aliases = Readings({}, {}, {}, {}), Readings({}, {}, {}, {})
    for at, category in sorted(enumerate(categories), key=lambda pair: len(str(pair[1]))):
        text, trimmed, number, moment = readings_of(category)
        table, key = tables.trimmed, trimmed
        if moment is not None:
            table, key = tables.moment, moment
        elif number is not None and (abs(number) < 2**53 or "e+" in text):  # or it is a long id
            table, key = tables.number, number
            aliases.number.update(dict.fromkeys(_other_widths(number), at))
            if trimmed.isdecimal():  # so that most rows of integers need no parsing
                aliases.trimmed[trimmed] = at
        table.setdefault(key, at)
        aliases.trimmed.update(dict.fromkeys(_other_words(category), at))
    tables = Readings(*(other | own for other, own in zip(aliases, tables, strict=True)))
    for text, at in places_by_text(categories).items():
        if place_in(tables, text, -1) != at:
            tables.exact[text] = at
    return tables


def places_by_text(categories: Sequence[Any]) -> dict[str, int]:
    """The texts that are matched before any other: each category's own, and its plain variants."""
    places: dict[str, int] = {}
    for at, category in enumerate(categories):
        whole = str(category).removesuffix(".0")
        if isinstance(category, bool):
            places |= {str(category).lower(): at, str(int(category)): at}
        elif whole.removeprefix("-").isdecimal():
            places |= {whole: at, f"{whole}.0": at}
    return places | {str(category): at for at, category in enumerate(categories)}


def place_in(tables: Readings, category: Any, otherwise: int) -> int:
    """Where the tables have a value in Python."""
    for table, reading in zip(tables, readings_of(category), strict=True):
        if reading in table:
            return int(table[reading])
    return otherwise


def _other_widths(number: float) -> list[float]:
    """0.1 for the float32 that is printed so, and the reverse."""
    if number.is_integer():
        return []
    narrow = np.float32(number)
    twins = [float(narrow), float(str(narrow))]
    return twins if number in twins else []


def _other_words(category: Any) -> list[str]:
    """What a category becomes in a boolean column, and what a boolean may have been read from."""
    word = str(category).lower()
    for truth, words in _TRUTHS.items():
        if isinstance(category, bool) and word == truth:
            cased = [form for each in words for form in (each, each.title(), each.upper())]
            return [*cased, f"{words[0]}.0"]
        if word.removesuffix(".0") in words:
            return [truth, truth.title()]
    return [word.replace("inf", form) for form in ("Inf", "Infinity") if word in ("inf", "-inf")]


def readings_in_sql(ops: SqlOps, column: Any, numbers: Iterable[float]) -> Readings:
    """A column of any type, read in each way. `numbers` are those that will be looked for."""
    text = ops.text(Sql(ops, str(column)))
    trimmed = Sql(ops, ops.words.trimmed.format(text))
    # A float's text may be rounded, but not every type has a cast to a double.
    are_plain = all(n.is_integer() and abs(n) < _WHOLE_IN_ANY_FLOAT for n in numbers)
    number = ops.words.double.format(trimmed) if are_plain else ops.double(str(column))
    dated = trimmed
    if ops.dialect == "postgresql":  # its text of a date depends on DateStyle, and JSON does not
        dated = Sql(ops, f"TRIM(to_jsonb({column}) #>> '{{}}')")
    moment = ops.words.moment.format(
        column=column, text=dated, is_moment=f"({ops.spells(dated, MOMENT)})"
    )
    return Readings(
        ops.binary(text),
        ops.binary(trimmed),
        Sql(ops, f"CASE WHEN {ops.spells(trimmed, NUMBER)} THEN {number} END"),
        Sql(ops, moment),
    )


@singledispatch
def chosen(ops: Any, column: Any, tables: Readings, values: Sequence[Any]) -> Any:
    """The value at the place of each row's category, or else the last. SQL takes expressions."""
    if isinstance(ops, SqlOps) and not isinstance(column, Readings):
        column = readings_in_sql(ops, column, tables.number or ())
    if any(isinstance(value, Sql) for value in values):  # they are long, so each is written once
        place = chosen(ops, column, tables, range(len(values)))
        return looked_up(ops, place, dict(enumerate(values[:-1])), values[-1])
    result = ops.lift(values[-1])
    for reading, table in zip(reversed(column), reversed(tables), strict=True):
        if table:
            result = looked_up(ops, reading, {k: values[at] for k, at in table.items()}, result)
    return result


@singledispatch
def looked_up(ops: Ops, key: Any, table: Mapping[Any, Any], otherwise: Any) -> Any:
    """The table's number for each row's key, which is a text or a number."""
    raise NotImplementedError


@looked_up.register(SqlOps)
def _(ops: SqlOps, key: Any, table: Mapping[Any, Any], otherwise: Any) -> Any:
    rest = ops.lift(otherwise).text
    keys = [ops.text(each) if isinstance(each, str) else ops.lift(each) for each in table]
    values = [ops.lift(value).text for value in table.values()]
    if ops.dialect == "postgresql" and not any(isinstance(v, Sql) for v in table.values()):
        # Its compiler takes long over each branch of a CASE, and no time over a constant array.
        place = f"array_position(ARRAY[{', '.join(map(str, keys))}], {key})"
        return Sql(ops, f"COALESCE(({ops.array(table.values())})[{place}], {rest})")
    whens = [f"WHEN {k} THEN {v}" for k, v in zip(keys, values, strict=True) if v != rest]
    return Sql(ops, f"CASE {key} {' '.join(whens)} ELSE {rest} END" if whens else rest)
