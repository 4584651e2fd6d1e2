"""A short way in for what a web handler passes: one record, or a matrix of class scores.

It takes only input that needs no interpreting and can draw no message. Anything else is left to
`ScoreFinder.given`, which would give the same `Cases` for these.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from abstain._backends.formulas import computed, remembered
from abstain._backends.ops import ArrayOps
from abstain._goals.expression import Field
from abstain._io.nested import NoSuchPartError, dig
from abstain._rows.base import Cases
from abstain._rules.deciding.reading import ScoreFinder

_NUMBERS = {float, int, np.float64, np.float32}
_COLUMNS = {list, np.ndarray}
_CELLS = {*_NUMBERS, list, dict}


def plain_cases(finder: ScoreFinder, y_score: Any, data: Any) -> Cases | None:
    """What the rule reads, if the arguments hold it as plain numbers."""
    reads, known = finder.reads, finder.known
    if reads.categories or finder.record.predicted is not None:
        return None
    if data is None and type(y_score) in _COLUMNS:
        matrix = _numbers(y_score) if reads.classes and not reads.columns else None
        if matrix is None or matrix.shape[1:] != (reads.width,):
            return None
        return Cases(matrix.T)
    if data is None and (type(y_score) is dict or reads.width > 1):
        y_score, data = None, y_score
    elif type(y_score) is str and known in ((), (y_score,)):
        y_score, known = None, (y_score,)
    if y_score is not None or len(known) != reads.width:
        return None
    data = _record(data)
    if not data:
        return None
    names = (*known, *reads.columns)
    values = [*map(data.get, names)]
    kinds = set(map(type, values))
    if type(None) in kinds:
        values = [data[name] if name in data else _computed(name, data) for name in names]
        kinds = set(map(type, values))
    if kinds == {float}:  # the usual case, in which numpy need not look for a type
        row = np.fromiter(values, np.float64, len(values))
    elif kinds <= _NUMBERS or (kinds <= _COLUMNS and all(map(_has_one_item, values))):
        row = _numbers(values)
    else:
        return None
    if row is None or row.ndim > 2:
        return None
    columns: Any = row.reshape(-1, 1)
    return Cases(
        columns[: reads.width], dict(zip(reads.columns, columns[reads.width :], strict=True))
    )


def _computed(name: str, record: dict[Any, Any]) -> float | None:
    """The value of an expression that a rule remembers, if all that it reads are plain numbers."""
    formula = remembered(name)
    if not formula:
        return None
    numbers = {}
    for leaf in formula.leaves():
        if not isinstance(leaf, Field) or type(record.get(leaf.column)) not in _CELLS:
            return None
        try:
            number = dig(record[leaf.column], leaf.steps)
        except NoSuchPartError:
            return None
        column = _numbers([number]) if type(number) in _NUMBERS else None
        if column is None:
            return None
        numbers[leaf] = column[0]
    with np.errstate(all="ignore"):
        return float(computed(formula, ArrayOps(), numbers.__getitem__))


def _record(data: Any) -> dict[Any, Any] | None:
    """A dict as it is, or a pandas frame of one row as a dict."""
    if type(data) is dict:
        return data
    if not (hasattr(data, "iloc") and type(data).__module__.partition(".")[0] == "pandas"):
        return None
    if data.ndim != 2 or len(data) != 1 or not data.columns.is_unique:
        return None
    row = data.to_numpy()[0]
    is_plain = row.dtype.kind in "fiuO"
    return dict(zip(data.columns.tolist(), row.tolist(), strict=True)) if is_plain else None


def _has_one_item(column: Any) -> bool:
    return len(column) == 1 if isinstance(column, list) else column.shape == (1,)


def _numbers(values: Any) -> Any:
    """The values as float64, or `None` unless numpy sees only numbers in them."""
    try:
        array = np.asarray(values)
    except ValueError:
        return None
    return array.astype(np.float64, copy=False) if array.dtype.kind in "fiu" else None
