"""Operations over many values at once, for rules with hundreds of classes.

Each has a general form in terms of `Ops.case`. SQL has forms whose text grows only linearly, and
arrays have forms that make one pass.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import singledispatch
from typing import Any

import numpy as np

from abstain._rules.ops import ArrayOps, Ops
from abstain._rules.sql import Sql, SqlOps

Pick = Callable[[Sequence[Any]], Any]
"""Takes an outcome for each value, and gives that of the first among the greatest values."""

_MOST_ARGUMENTS = 100  # some builds of SQLite allow a function no more than 127


def folded(join: Callable[[Any, Any], Any], values: Sequence[Any]) -> Any:
    """The values joined as a balanced tree, since engines limit the depth of an expression."""
    if len(values) == 1:
        return values[0]
    half = (len(values) + 1) // 2
    return join(folded(join, values[:half]), folded(join, values[half:]))


@singledispatch
def greatest(ops: Ops, values: Sequence[Any]) -> Any:
    """The largest of values of which none is missing."""
    return folded(lambda a, b: ops.case([(a >= b, a)], b), values)


@greatest.register(ArrayOps)
def _(ops: ArrayOps, values: Sequence[Any]) -> Any:
    return folded(np.maximum, values)


@greatest.register(SqlOps)
def _(ops: SqlOps, values: Sequence[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    if len(values) > _MOST_ARGUMENTS:
        starts = range(0, len(values), _MOST_ARGUMENTS)
        return greatest(ops, [greatest(ops, values[at : at + _MOST_ARGUMENTS]) for at in starts])
    name = "MAX" if ops.dialect == "sqlite" else "GREATEST"
    return Sql(ops, f"{name}({', '.join(str(ops.lift(value)) for value in values)})")


def runner_up(ops: Ops, values: Sequence[Any]) -> Any:
    """The second largest of two or more values: that of a half, or the lesser half's largest."""
    halves = values[: len(values) // 2], values[len(values) // 2 :]
    lesser = -greatest(ops, [-greatest(ops, half) for half in halves])
    return greatest(ops, [lesser, *(runner_up(ops, half) for half in halves if len(half) > 1)])


@singledispatch
def picker(ops: Ops, values: Sequence[Any], top: Any) -> Pick:
    """How to choose by the values, given `top`, the greatest of them."""
    leads = [value >= top for value in values[:-1]]
    return lambda outcomes: ops.case(list(zip(leads, outcomes, strict=False)), outcomes[-1])


@picker.register(ArrayOps)
def _(ops: ArrayOps, values: Sequence[Any], top: Any) -> Pick:
    index: Any = np.zeros(len(top), np.uint8 if len(values) < 256 else np.intp)
    behind = np.ones(len(top), dtype=bool)
    for value in values[:-1]:
        behind &= value < top
        index += behind.view(np.uint8)

    def pick(outcomes: Sequence[Any]) -> Any:
        options = np.array(outcomes)
        return options.take(index) if options.ndim == 1 else options[index, np.arange(len(index))]

    return pick


@picker.register(SqlOps)
def _(ops: SqlOps, values: Sequence[Any], top: Any) -> Pick:
    def pick(outcomes: Sequence[Any]) -> Sql:
        pairs = zip(values[:-1], outcomes, strict=False)
        whens = " ".join(f"WHEN {ops.lift(value)} THEN {ops.lift(then)}" for value, then in pairs)
        return Sql(ops, f"CASE {top} {whens} ELSE {ops.lift(outcomes[-1])} END")

    return pick
