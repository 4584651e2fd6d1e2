"""Operations over many values at once, for rules with hundreds of classes.

Each has a general form in terms of `Ops.case`. SQL has forms whose text grows only linearly, and
arrays have forms that make one pass. A *wide* array, of many classes and few rows, is handled
whole, since a call for each class would cost more than the arithmetic.
"""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial, singledispatch
from typing import Any, TypeGuard, cast

import numpy as np

from abstain._backends.ops import ArrayOps, Ops
from abstain._backends.sql import Sql, SqlOps
from abstain._types import Floats, Ints

Pick = Callable[[Sequence[Any]], Any]
"""Takes an outcome for each value, and gives that of the first among the greatest values."""

_MOST_ARGUMENTS = 100  # some builds of SQLite allow a function no more than 127
_FEW = 12
_ONE_THREAD = 1 << 18  # OpenBLAS does up to this many multiplications on one thread
_TINY = 1e-150  # under this, PostgreSQL's products would fail where floats underflow


def folded(join: Callable[[Any, Any], Any], values: Sequence[Any]) -> Any:
    """The values joined as a balanced tree, since engines limit the depth of an expression."""
    if len(values) == 1:
        return values[0]
    half = (len(values) + 1) // 2
    return join(folded(join, values[:half]), folded(join, values[half:]))


def _is_wide(values: Any) -> bool:
    return isinstance(values, np.ndarray) and values.shape[0] > values.shape[1]


def _takes_lists(ops: Ops, values: Sequence[Any]) -> TypeGuard[SqlOps]:
    """DuckDB takes quadratic time to plan the general forms of many values."""
    is_duckdb = isinstance(ops, SqlOps) and ops.dialect == "duckdb"
    return is_duckdb and len(values) > _FEW


def _listed(ops: SqlOps, values: Iterable[Any]) -> str:
    return f"[{', '.join(str(ops.lift(value)) for value in values)}]"


def any_of(ops: Ops, test: Callable[[Any], Any], values: Any) -> Any:
    """Whether a test holds for any of the values."""
    if _is_wide(values):
        return test(values).any(axis=0)
    if _takes_lists(ops, values):
        return Sql(ops, f"list_contains({_listed(ops, map(test, values))}, TRUE)")
    return folded(operator.or_, [test(value) for value in values])


def sum_of(ops: Ops, term: Callable[[Any], Any], values: Any) -> Any:
    """The sum of a term for each value, always added in the order of `folded`."""
    if not _is_wide(values):
        return folded(operator.add, [term(value) for value in values])
    places = _leaves(len(values))
    level = np.zeros((1 << (len(values) - 1).bit_length(), values.shape[1]))
    level[places] = term(values)
    while len(level) > 1:
        level = level[::2] + level[1::2]
    return level[0]


@lru_cache(maxsize=8)
def _leaves(size: int) -> Ints:
    """Where `folded` has each value, among the leaves of a full binary tree."""

    def places(count: int, room: int) -> list[int]:
        if count == 1:
            return [0]
        half, room = (count + 1) // 2, room // 2
        return places(half, room) + [room + place for place in places(count - half, room)]

    return np.array(places(size, 1 << (size - 1).bit_length()))


def answers(ops: Ops, actions: Ints) -> Any:
    """`ops.answer` for each of many actions."""
    return actions if isinstance(ops, ArrayOps) else [*map(ops.answer, actions.tolist())]


@singledispatch
def greatest(ops: Ops, values: Sequence[Any]) -> Any:
    """The largest of values of which none is missing."""
    return folded(lambda a, b: ops.case([(a >= b, a)], b), values)


@greatest.register(ArrayOps)
def _(ops: ArrayOps, values: Sequence[Any]) -> Any:
    return values.max(axis=0) if isinstance(values, np.ndarray) else folded(np.maximum, values)


@greatest.register(SqlOps)
def _(ops: SqlOps, values: Sequence[Any]) -> Any:
    if len(values) == 1:
        return values[0]
    if _takes_lists(ops, values):
        return Sql(ops, f"list_max({_listed(ops, values)})")
    if len(values) > _MOST_ARGUMENTS:
        starts = range(0, len(values), _MOST_ARGUMENTS)
        return greatest(ops, [greatest(ops, values[at : at + _MOST_ARGUMENTS]) for at in starts])
    name = "MAX" if ops.dialect == "sqlite" else "GREATEST"
    return Sql(ops, f"{name}({', '.join(str(ops.lift(value)) for value in values)})")


def runner_up(ops: Ops, values: Any) -> Any:
    """The second largest of two or more values: that of a half, or the lesser half's largest."""
    if _is_wide(values):
        return np.partition(values, -2, axis=0)[-2]
    if _takes_lists(ops, values):
        return Sql(ops, f"list_sort({_listed(ops, values)}, 'DESC')[2]")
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
    return partial(_taken, _first_reaching(values, top))


@picker.register(SqlOps)
def _(ops: SqlOps, values: Sequence[Any], top: Any) -> Pick:
    def pick(outcomes: Sequence[Any]) -> Sql:
        if _takes_lists(ops, values):
            place = f"list_position({_listed(ops, values)}, {top})"
            return Sql(ops, f"list_extract({_listed(ops, outcomes)}, {place})")
        pairs = zip(values[:-1], outcomes, strict=False)
        whens = " ".join(f"WHEN {ops.lift(value)} THEN {ops.lift(then)}" for value, then in pairs)
        return Sql(ops, f"CASE {top} {whens} ELSE {ops.lift(outcomes[-1])} END")

    return pick


@singledispatch
def cheapest(ops: Ops, chances: Sequence[Any], costs: Floats) -> Pick:
    """How to choose the answer of least expected cost. `costs` is classes x answers."""
    merits = _merits(ops, chances, costs)
    return picker(ops, merits, greatest(ops, merits))


@cheapest.register(ArrayOps)
def _(ops: ArrayOps, chances: Sequence[Any], costs: Floats) -> Pick:
    # A matrix product is far quicker, but rounds in an order of its own. No term is negative,
    # so that can only matter where two answers nearly tie, and those rows are done again.
    table = np.asarray(chances)
    kept = table if table.min(initial=1) > _TINY else table * (table > _TINY)
    merits = -_product(np.transpose(costs), kept)
    bar = merits.max(axis=0) * (1 + 1e-9) - 1e-300
    index = _first_reaching(merits, bar)
    close = ((merits >= bar).sum(axis=0, dtype=np.int32) != 1).nonzero()[0]
    if len(close):
        exact = _merits(ops, list(table.take(close, axis=1)), costs)
        index[close] = _first_reaching(exact, greatest(ops, exact))
    return partial(_taken, index)


def _product(square: Floats, wide: Floats) -> Floats:
    """In pieces too small for BLAS to wake its other threads, which would only spin."""
    step = max(_ONE_THREAD // square.size, 512)
    product = np.empty(wide.shape)
    for start in range(0, wide.shape[1], step):
        np.matmul(square, wide[:, start : start + step], out=product[:, start : start + step])
    return product


def _merits(ops: Ops, chances: Sequence[Any], costs: Floats) -> list[Any]:
    """Minus each answer's expected cost, added up in the same order by every engine."""
    chances = [ops.case([(p > _TINY, p)], 0.0) for p in chances]
    return [
        folded(operator.add, [p * -cost for p, cost in zip(chances, column, strict=True)])
        for column in np.transpose(costs).tolist()
    ]


def _first_reaching(values: Sequence[Any] | Floats, bar: Any) -> Ints:
    """For each row, the first of the arrays that is not under the bar, or else the last."""
    if _is_wide(values):
        under = np.less(values, bar)
        under[-1] = False
        return cast(Ints, under.argmin(axis=0))
    index: Ints = np.zeros(len(bar), np.uint8 if len(values) < 256 else np.intp)
    behind = np.ones(len(bar), dtype=bool)
    for value in values[:-1]:
        behind &= value < bar
        index += behind.view(np.uint8)
    return index


def _taken(index: Ints, outcomes: Sequence[Any]) -> Any:
    """Each row's outcome by its index. An outcome is a constant, or has a value for each row."""
    options, rows = np.asarray(outcomes), len(index)
    if options.ndim == 1:
        return options.take(index)
    return options.take(index.astype(np.intp) * rows + np.arange(rows))
