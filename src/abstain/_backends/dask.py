"""Rules and queries as Dask's own column operations, with NaN for a missing number."""

from __future__ import annotations

import operator
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from abstain._backends.categories import looked_up
from abstain._backends.choosing import folded
from abstain._backends.queries import QueryOps


def _operator(function: Callable[..., Any], flipped: bool = False) -> Callable[[Step, Any], Step]:
    return lambda self, other: Step(function, *((other, self) if flipped else (self, other)))


class Step:
    """A column that is yet to be taken from a frame. Calling it with one gives a lazy Dask series.

    A Dask series belongs to one frame, and a query computes its columns after its filter.
    """

    def __init__(self, function: Callable[..., Any], *arguments: Any) -> None:
        self.function, self.arguments = function, arguments

    def __call__(self, frame: Any, done: dict[int, Any] | None = None) -> Any:
        done = {id(_FRAME): frame} if done is None else done
        if id(self) not in done:
            arguments = (a(frame, done) if isinstance(a, Step) else a for a in self.arguments)
            done[id(self)] = self.function(*arguments)
        return done[id(self)]

    def __neg__(self) -> Step:
        return Step(operator.neg, self)

    __array_ufunc__ = None
    __eq__ = _operator(operator.eq)  # type: ignore[assignment]
    __lt__, __le__ = _operator(operator.lt), _operator(operator.le)
    __gt__, __ge__ = _operator(operator.gt), _operator(operator.ge)
    __and__ = __rand__ = _operator(operator.and_)
    __or__ = __ror__ = _operator(operator.or_)
    __add__ = __radd__ = _operator(operator.add)
    __mul__ = __rmul__ = _operator(operator.mul)
    __sub__, __rsub__ = _operator(operator.sub), _operator(operator.sub, True)
    __truediv__, __rtruediv__ = _operator(operator.truediv), _operator(operator.truediv, True)


_FRAME = Step(NotImplementedError)  # stands for the frame itself, and is never computed
_ZERO = Step(lambda frame: frame[frame.columns[0]].isna() * 0.0, _FRAME)


class DaskOps(QueryOps):
    """Builds `Step`s. Every number is a float, the answers included."""

    def column(self, name: str) -> Step:
        return Step(operator.getitem, _FRAME, name)

    bare = column

    def lift(self, value: Any) -> Step:
        return value if isinstance(value, Step) else _ZERO + float(value)

    def whole(self, number: int) -> Step:
        return self.lift(number)

    def floor(self, value: Any) -> Step:
        return Step(np.floor, value)

    short = floor

    def missing(self, value: Any) -> Step:
        return Step(lambda column: column.isna(), self.lift(value))

    def log(self, value: Any) -> Step:
        # Every branch of a `case` is computed on every row, and pandas warns of log(0).
        return Step(lambda column: np.log(column.clip(5e-324)), self.lift(value))

    def exp(self, value: Any) -> Step:
        return Step(lambda column: np.exp(column.clip(upper=709.0)), self.lift(value))

    defined = lift

    def text(self, value: Any) -> Any:
        return value if isinstance(value, str) else Step(lambda c: c.astype("string"), value)

    def lower(self, text: Step) -> Step:
        return Step(lambda column: column.str.lower(), text)

    def among(self, name: str, labels: Sequence[Any]) -> Any:
        known = [label for label in labels if label is not None and label == label]
        tests = [Step(lambda column: column.isin(known), self.column(name))]
        if len(known) < len(labels):
            tests.append(self.missing(self.column(name)))
        return folded(operator.or_, tests)  # Dask's optimiser garbles a filter that ends in astype

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Step:
        result = self.lift(otherwise)
        for condition, value in reversed(branches):
            if condition is True:
                result = self.lift(value)
            else:
                result = Step(
                    lambda rest, when, then: rest.mask(when, then), result, condition, value
                )
        return result


@looked_up.register(DaskOps)
def _(ops: DaskOps, key: Any, table: Mapping[Any, Any], otherwise: Any) -> Any:
    def found(part: Any) -> Any:  # nested, so that it is sent by value
        return part.astype(object).map(table).astype(float)

    numbers = Step(lambda whole: whole.map_partitions(found, meta=(None, float)), key)
    return ops.case([(ops.missing(numbers), otherwise)], numbers)
