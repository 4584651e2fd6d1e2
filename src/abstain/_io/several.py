"""One name for several scores: a pattern such as `p*`, or a column of lists or of records."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from itertools import islice
from typing import Any

from abstain._backends.formulas import as_formula, remembered_name
from abstain._errors import InputError, listed, shown
from abstain._goals.expression import Field, Formula, Step
from abstain._io.files.limits import COLUMNS
from abstain._io.nested import NoSuchPartError, dig, ends, opened, steps_into
from abstain._io.table import LOOK_AT, Table


def written_out(names: Sequence[str], table: Table, split: bool = True) -> list[tuple[str, str]]:
    """The scores that the names stand for, each with the part of it that tells it from the others.

    With `split`, a column of lists or of records that is named alone gives a score for each part.
    """
    is_alone = split and len(names) == 1
    return [score for name in names for score in _scores_of(name, table, is_alone).items()]


def may_be_several(names: Sequence[str], split: bool = True) -> bool:
    """Whether the data must be opened to tell how many scores these are."""
    return (split and len(names) == 1) or any("*" in name for name in names)


def _scores_of(name: str, table: Table, alone: bool) -> dict[str, str]:
    if "*" in name and table.find(name) is None:
        matching = _as_pattern(name, table)
        if matching:
            return matching
    field = table.meaning(name).field
    steps = _steps(table, field) if field and alone else ()
    if field is None or len(steps) < 2:
        return {name: name}
    return {remembered_name(Formula.of(field.below(step))): str(step) for step in steps}


def as_labels(names: Sequence[Any]) -> list[Any]:
    """The names, as integers if they all are, which is how a file's own labels are read."""
    try:
        numbers = [int(str(name)) for name in names]
    except ValueError:
        return list(names)
    return numbers if [*map(str, numbers)] == list(names) else list(names)


def _as_pattern(name: str, table: Table) -> dict[str, str]:
    """What a name with a `*` matches, unless it is a product, or is meant to be an expression."""
    formula = as_formula(name)
    matching = {} if formula and formula.is_linear else _matching(name, table)
    if formula and any(table.find(field.column) for field in formula.fields):
        return matching if len(matching) > 1 else {}
    if not matching and not re.search(r"[(`+/<>=]|\*\*| \* |^[\d.]+\*.", name):
        raise InputError(
            f"No column of {table.name} matches {shown(name)}. It has {listed(table.columns)}."
        )
    return matching


def _matching(pattern: str, table: Table) -> dict[str, str]:
    glob = pattern.replace("[", "[[]").replace("?", "[?]")
    start, end = pattern.partition("*")[0], pattern.rpartition("*")[2]
    whole_columns = [Field(column) for column in table.columns if fnmatchcase(column, glob)]
    fields = whole_columns or [
        field
        for column in table.columns
        if start.startswith((column, Field(column).written))
        for cell in _containers(table, Field(column))[:1]
        for field, _ in islice(ends(Field(column), cell), COLUMNS)
        if fnmatchcase(field.name, glob)
    ]
    return {
        remembered_name(Formula.of(field)): field.name[len(start) : len(field.name) - len(end)]
        for field in fields
    }


def _steps(table: Table, field: Field) -> Sequence[Step]:
    found = [*map(steps_into, _containers(table, field))]
    if not found:
        return ()
    if any(len(steps) != len(found[0]) for steps in found):
        raise InputError(
            f"The cells of {shown(field.name)} hold different numbers of scores: "
            f"{listed(dict.fromkeys(map(len, found)))}. Each needs one for every class or model."
        )
    if len(found[0]) > COLUMNS:
        raise InputError(
            f"{shown(field.name)} has {len(found[0]):,} scores; the limit is {COLUMNS:,}."
        )
    return found[0]


def _containers(table: Table, field: Field) -> list[Any]:
    """The first of a field's values that are there, if they are lists or records."""
    values = []
    for cell in table.cells(field.column):
        with suppress(NoSuchPartError):
            value = opened(dig(cell, field.steps))
            if value is not None:
                values.append(value)
        if len(values) >= LOOK_AT:
            break
    return [value for value in values if steps_into(value)]
