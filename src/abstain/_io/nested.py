"""The parts of a cell: a record's fields, and the elements of a list or of Spark's vector."""

from __future__ import annotations

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import reduce
from itertools import islice
from operator import add
from typing import Any, NamedTuple

from abstain._errors import InputError, listed, shown
from abstain._goals.expression import Field, Step, Summary
from abstain._io.files.values.cells import MISSING
from abstain._io.printed import MOST_LEVELS, printed_value

VECTOR = ("type", "size", "indices", "values")
"""The fields in which Spark stores a vector. Type 0 is sparse, and type 1 is dense."""

_MOST_PARTS = 40
_FIRST_ELEMENTS = 3


class NoSuchPartError(Exception):
    """A cell has another shape than the steps into it need."""


class _Sparse(NamedTuple):
    size: int
    values: dict[int, Any]


def opened(cell: Any) -> Any:
    """A cell as a list or a dict if it is one in any form, and as `None` if it is missing."""
    if isinstance(cell, str):
        return None if cell.strip().lower() in MISSING else printed_value(cell)
    if cell is None or isinstance(cell, list | dict):
        return cell
    if isinstance(cell, Mapping):
        return dict(cell)
    if isinstance(cell, tuple):
        return list(cell)
    if hasattr(cell, "toArray"):  # Spark's own vector classes
        return cell.toArray().tolist()
    if hasattr(cell, "tolist"):
        cell = cell.tolist()
    is_absent = (isinstance(cell, float) and cell != cell) or type(cell).__name__ == "NAType"
    return None if is_absent else cell


def dig(cell: Any, steps: Iterable[Step]) -> Any:
    """A part of a cell; `None` if the cell is missing, lacks the field or is too short.

    >>> dig('[{"p": 0.9}]', (0, "p")), dig("(3,[1],[0.5])", (2,)), dig([0.9], (1,))
    (0.9, 0.0, None)
    """
    for step in steps:
        cell = opened(cell)
        if cell is None:
            return None
        if isinstance(step, Summary):
            cell = _summarised(cell, step)
        elif isinstance(step, str):
            cell = _fields(cell).get(step)
        else:
            cell = _element(_elements(cell), step)
    return cell


def _element(items: list[Any] | _Sparse, index: int) -> Any:
    if isinstance(items, _Sparse):
        return items.values.get(index, 0.0) if index < items.size else None
    return items[index] if index < len(items) else None


def _summarised(value: Any, summary: Summary) -> float | None:
    """Missing if the list is empty, or if any element is missing."""
    items = _elements(value)
    size = items.size if isinstance(items, _Sparse) else len(items)
    if isinstance(items, _Sparse):
        items = [*items.values.values(), 0.0][:size]
    try:
        numbers = [math.nan if item is None else float(item) for item in map(alone, items)]
    except (TypeError, ValueError, OverflowError):
        raise NoSuchPartError from None
    if not numbers or any(map(math.isnan, numbers)):
        return None
    if summary is Summary.mean:
        return float(reduce(add, numbers) / size)  # in order, as SQL adds
    return min(numbers) if summary is Summary.min else max(numbers)


def _fields(value: Any) -> dict[str, Any]:
    if isinstance(value, dict) and isinstance(next(iter(value), ""), str):
        return value
    pairs = [*value.items()] if isinstance(value, dict) else value  # Arrow gives a map as pairs
    if not (isinstance(pairs, list) and all(type(x) is tuple and len(x) == 2 for x in pairs)):
        raise NoSuchPartError
    return {str(key): item for key, item in pairs}


def _elements(value: Any) -> list[Any] | _Sparse:
    if isinstance(value, list):
        return value
    values = opened(value["values"]) if _is_vector(value) else None
    if isinstance(values, list):
        if value["type"] == 1:
            return values
        try:
            return _Sparse(int(value["size"]), dict(zip(value["indices"], values, strict=True)))
        except (TypeError, ValueError, OverflowError):
            pass
    raise NoSuchPartError


def _is_vector(value: Any) -> bool:
    return isinstance(value, dict) and {"type", "values"} <= value.keys() <= {*VECTOR}


def steps_into(value: Any) -> Sequence[Step]:
    """The fields or the positions that an `opened` cell has."""
    try:
        is_map = isinstance(value, list) and bool(value) and type(value[0]) is tuple
        if (isinstance(value, dict) and not _is_vector(value)) or (
            is_map and isinstance(value[0][0], str)
        ):
            return [*_fields(value)]
        items = _elements(value)
    except (NoSuchPartError, IndexError):
        return ()
    return range(items.size if isinstance(items, _Sparse) else len(items))


def alone(cell: Any) -> Any:
    """The one value in `[0.9]` or `tensor([[0.9]])`. Any other cell comes back `opened`."""
    value = opened(cell)
    while isinstance(value, list) and len(value) == 1:
        value = opened(value[0])
    return value


def ends(field: Field, cell: Any, elements: int | None = None) -> Iterator[tuple[Field, Any]]:
    """Each innermost part of a field's cell with its value, in the first `elements` of lists."""
    value = opened(cell)
    inner = steps_into(value) if len(field.steps) < MOST_LEVELS else ()
    for step in islice(inner, elements if isinstance(inner, range) else None):
        yield from ends(field.below(step), dig(value, [step]), elements)
    if not inner:
        yield field, value


def parts_of(column: str, cells: Sequence[Any]) -> dict[Field, list[Any]]:
    """Some values at the ends of a column's nesting, by field. Long lists show their start."""
    parts: dict[Field, list[Any]] = {}
    for cell in cells:
        for field, value in islice(ends(Field(column), cell, _FIRST_ELEMENTS), _MOST_PARTS):
            is_value = value is not None and not isinstance(value, list | dict)
            if is_value and 0 < len(field.steps) <= 5 and len(parts) < _MOST_PARTS:
                parts.setdefault(field, []).append(value)
    return parts


def check_reachable(field: Field, cells: Iterable[Any], table: str) -> None:
    """Refuse a field that no cell has, unless they are all too empty to tell."""
    *before, last = field.steps
    others: list[Any] = []
    last = 0 if field.summary else last
    for cell in cells:
        try:
            parent = opened(dig(cell, before))
            if dig(parent, [last]) is not None or last in steps_into(parent):
                return
            has_others = _has_others(cell, field.steps)
        except NoSuchPartError:
            has_others = True
        if has_others and len(others) < 20:
            others.append(cell)
    if others:
        names = [part.name for part in parts_of(field.column, others)]
        advice = f"Choose from {listed(names)}." if names else f"It holds {shown(others[0])}."
        raise InputError(
            f"Column {shown(field.column)} of {table} has no part {shown(field.name)}. {advice}"
        )


def _has_others(cell: Any, steps: Sequence[Step]) -> bool:
    """Whether the steps come to nothing at a list or a record that holds something else."""
    for step in steps:
        value = opened(cell)
        inner = steps_into(value)
        if step not in inner:
            return bool(inner)
        cell = dig(value, [step])
    return False


def no_such_part(field: Field, cell: Any, place: str) -> InputError:
    """The error for one cell of another shape than the rest."""
    return InputError(
        f"{shown(cell)} in column {shown(field.column)}, {place}, is not a list or a record with "
        f"the part {shown(field.name)}."
    )
