"""Lists, numpy arrays, and pandas, Polars and Arrow columns, as numbers or as labels."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real
from typing import Any, cast

import numpy as np

from abstain._errors import InputError, listed, shown
from abstain._goals.costs import plain
from abstain._goals.expression import Field
from abstain._io.columns import Coded, position
from abstain._io.nested import NoSuchPartError, alone, dig, no_such_part, parts_of
from abstain._text import printable
from abstain._types import LARGEST, Array, Floats

Place = Callable[[int], str]


@dataclass(frozen=True)
class Named:
    """A column with a name, for kinds of column that carry none."""

    name: str
    values: Any


def name_of(values: Any) -> str | None:
    """The name that a pandas or Polars column carries."""
    name = getattr(values, "name", None)
    return name if isinstance(name, str) and name else None


def as_array(values: Any, what: str) -> Array:
    """`values` as an array of any shape, with `None` or NaN wherever one is missing."""
    if isinstance(values, Named):
        values = values.values
    if isinstance(values, np.ndarray) and hasattr(values, "mask"):
        if not np.ma.is_masked(values):
            return np.asarray(values)
        return np.where(np.ma.getmaskarray(values), None, np.asarray(values, dtype=object))  # type: ignore[call-overload, no-any-return]
    if isinstance(values, np.ndarray):
        return np.asarray(values)
    if isinstance(values, str | bytes):
        raise InputError(f"{what} is the text {shown(values)}. To name a column, pass data= too.")
    if isinstance(values, Mapping | Set) or not hasattr(values, "__len__"):
        raise InputError(f"{what} must be a list, an array or a column, not {shown(values)}.")
    if getattr(values, "null_count", None) and not callable(values.null_count):
        return np.array(values.to_pylist(), dtype=object)  # numpy loses a dictionary's nulls
    try:
        array = np.asarray(values)
        # numpy would turn the list [1, "a"] into two strings.
        if isinstance(values, list | tuple) and array.dtype.kind in "US":
            return np.array(values, dtype=object)
        return array
    except ValueError:
        raise InputError(f"The rows of {what} have different lengths.") from None


def as_column(values: Any, what: str) -> Array:
    """`values` as an array with one entry for each row."""
    array = as_array(values, what)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim != 1:
        hint = ""
        if hasattr(values, "columns"):
            hint = " To read it from a frame, give the column's name and pass the frame as data=."
        elif array.shape[1:] == (2,):
            hint = " Pass the positive class's column, such as [:, 1]."
        elif array.ndim == 2 and array.shape[1] > 2:
            hint = " For several, see fit_multiclass, fit_ensemble and cross_validate(kind=)."
        raise InputError(f"{what} must be one column, but its shape is {array.shape}.{hint}")
    return array


def cells_of(values: Any) -> Sequence[Any]:
    """A column's cells as Python objects, with any nesting kept."""
    for method in ("to_pylist", "to_list"):
        if hasattr(values, method):
            return cast("list[Any]", getattr(values, method)())
    if isinstance(values, np.ma.MaskedArray):  # how DuckDB gives nulls
        return cast("list[Any]", values.tolist())
    return cast("Sequence[Any]", values)


def part_of(values: Any, field: Field) -> Any:
    """A field of a column in memory, in a form that `as_numbers` and `as_labels` take."""
    steps = field.steps
    if not steps:
        return values
    if type(values) is np.ndarray and values.ndim == len(steps) + 1:
        sizes = zip(steps, values.shape[1:], strict=True)
        if all(isinstance(step, int) and step < size for step, size in sizes):
            return values[cast(Any, (slice(None), *steps))]
    cells = cells_of(values)
    part = np.empty(len(cells), dtype=object)
    for row, cell in enumerate(cells):
        try:
            part[row] = dig(cell, steps)
        except NoSuchPartError:
            raise no_such_part(field, cell, position(row)) from None
    return part


def field_numbers(values: Any, field: Field) -> Floats:
    """A field of a column as numbers. Where the cells have parts, the error offers those."""
    try:
        name = None if field.steps else field.column
        return as_numbers(part_of(values, field), f"Column {shown(field.name)}", name=name)
    except InputError as error:
        cells = islice(cells_of(values), 20) if hasattr(values, "__len__") else ()
        parts = {} if field.steps else parts_of(field.column, [*cells])
        if not parts:
            raise
        raise InputError(f"{error} Name a part: {listed(p.name for p in parts)}.") from None


def as_numbers(
    values: Any, what: str, place: Place = position, narrow: bool = False, name: str | None = None
) -> Floats:
    """A column as float64, NaN where missing. With `narrow`, float32 is left as it is."""
    array = as_column(values, what)
    if array.dtype == np.float64 or (narrow and array.dtype == np.float32):
        return array
    if array.dtype.kind in "biuf":
        with np.errstate(over="ignore"):
            return array.astype(np.float64)
    numbers = np.empty(len(array))
    for row, value in enumerate(array if array.dtype.kind in "Mm" else array.tolist()):
        if isinstance(value, list | np.ndarray) and isinstance(alone(value), Real):
            value = alone(value)
        if is_missing(value):
            numbers[row] = np.nan
        elif array.dtype == object and (
            isinstance(value, Real | np.bool_) or hasattr(value, "is_nan")
        ):
            beyond = isinstance(value, int) and abs(value) > LARGEST
            numbers[row] = (np.inf if value > 0 else -np.inf) if beyond else value
        else:
            problem = f"{what} must hold numbers, but has {shown(value)} at {place(row)}."
            raise InputError(f"{problem} {_if_ordered(values, array, name)}".rstrip())
    return numbers


def _if_ordered(values: Any, array: Array, name: str | None) -> str:
    """Advice for a column of a few words, in their own order if pandas or Polars states one."""
    column = values.values if isinstance(values, Named) else values
    kind, name = getattr(column, "dtype", None), name or name_of(values)
    if name is None:
        return ""
    if getattr(kind, "ordered", False) or type(kind).__name__ == "Enum":
        return ranking_advice(name, list(cast(Any, kind).categories), are_in_order=True)
    cells = [cell for cell in array[:1000].tolist() if not is_missing(cell)]
    return ranking_advice(name, cells) if all(isinstance(cell, str) for cell in cells) else ""


def ranking_advice(column: str, cells: Sequence[Any], are_in_order: bool = False) -> str:
    """How to name the rank of a category as a score. A rule then reads the words, in SQL too."""
    levels = [str(cell).replace("'", "''") for cell in dict.fromkeys(cells)]
    are_words = all(level[:1].isalpha() for level in levels)
    if not are_in_order and not (are_words and 1 < len(levels) <= min(len(cells) / 2, 10)):
        return ""
    name = Field(column).written
    ranks = " + ".join(f"{rank}*({name} == '{level}')" for rank, level in enumerate(levels))
    if are_in_order:
        return f'To use the rank of each category, name the score "{printable(ranks)}".'
    return f'If these are ordered categories, give each its rank, as in "{printable(ranks)}".'


def as_labels(values: Any, what: str) -> Coded:
    array = as_column(values, what)
    coded = _at_most_two(array) or _small_integers(array)
    if coded:
        return coded
    if array.dtype.kind in "biufUSMm":
        distinct, codes = np.unique(array, return_inverse=True)
        found = [plain(value) for value in distinct]
    else:
        index: dict[Any, int] = {}
        try:
            entries = (index.setdefault(value, len(index)) for value in array.tolist())
            codes = np.fromiter(entries, np.intp, len(array))
        except TypeError as error:
            raise InputError(f"{what} holds something that cannot be a label: {error}.") from None
        found = [plain(value) for value in index]
    present = np.array([not is_missing(value) for value in found], dtype=bool)
    renumbered = np.where(present, present.cumsum() - 1, -1)
    return Coded(renumbered[codes], tuple(v for v in found if not is_missing(v)))


def labels_of(values: Any, what: str) -> Coded:
    """`as_labels`, with the integers restored that became floats to make room for NaN.

    pandas keeps them as floats after the missing ones are dropped, so its floats never count.
    """
    coded = as_labels(values, what)
    if not (coded.values and isinstance(coded.values[0], float)):
        return coded
    column = values.values if isinstance(values, Named) else values
    if hasattr(column, "iloc") or coded.codes.min() < 0:
        return replace(coded, values=tuple(as_integers(coded.values)))
    return coded


def as_integers(labels: Sequence[Any]) -> list[Any]:
    """Labels as integers if they are all whole floats or `None`, and otherwise as they are."""
    if all(x is None or (isinstance(x, float) and x.is_integer()) for x in labels):
        return [None if x is None else int(x) for x in labels]
    return list(labels)


def is_missing(value: Any) -> bool:
    """Whether a value is `None`, NaN, or pandas's NA or NaT."""
    try:
        return value is None or bool(value != value)
    except (TypeError, ValueError):
        return type(value).__name__ == "NAType"


def _small_integers(array: Array) -> Coded | None:
    """Class numbers, counted rather than sorted."""
    if array.dtype.kind not in "iu" or not len(array):
        return None
    if array.min() < 0 or array.max() > 1 << 16:
        return None
    codes = array.astype(np.intp, copy=False)
    present = np.bincount(codes) > 0
    values = tuple(present.nonzero()[0].tolist())
    return Coded(codes if present.all() else (present.cumsum() - 1)[codes], values)


def _at_most_two(array: Array, chunk: int = 1 << 16) -> Coded | None:
    """The usual case in one pass over memory, and one byte a row."""
    if array.dtype.kind not in "biufUS" or not len(array):
        return None
    found = array[:1]
    for start in range(0, len(array), chunk):
        part = array[start : start + chunk]
        differs = part != found[0]
        at = differs.argmax()
        if differs[at]:
            found = np.sort([found[0], part[at]])
            break
    else:
        return Coded(np.zeros(len(array), np.int8), (found[0].item(),))
    if array.dtype == bool:
        return Coded(array.view(np.int8), (False, True))
    second = np.empty(len(array), dtype=bool)
    for start in range(0, len(array), chunk):
        part = array[start : start + chunk]
        is_second = np.equal(part, found[1], out=second[start : start + chunk])
        if np.count_nonzero(is_second) + np.count_nonzero(part == found[0]) < len(part):
            return None
    return Coded(second.view(np.int8), tuple(found.tolist()))
