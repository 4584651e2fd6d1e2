"""The few operations that a rule is written in, so that one definition runs everywhere.

A rule's `_act` builds its decision from these and from Python's operators (`+ - * /`,
comparisons, `&` and `|`). Given arrays it computes the decisions; given another `Ops` it yields
SQL or an engine's expression. A comparison with a missing value never holds, in any of them.
There is no negation, since SQL and numpy disagree about it on missing values.
"""

from __future__ import annotations

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from abstain._types import LARGEST

ABSTAIN = -1
"""The action that gives no answer. As an index, it is the last column of any table of actions."""


_FAR = 1e12


class Ops(ABC):
    """One way of running a rule."""

    @abstractmethod
    def answer(self, action: int) -> Any:
        """The outcome for an index into the rule's labels, or for `ABSTAIN`."""

    @abstractmethod
    def missing(self, value: Any) -> Any:
        """Whether a value is missing."""

    @abstractmethod
    def log(self, value: Any) -> Any:
        """The natural logarithm. Guard it with `case`: SQL fails at zero."""

    def exp(self, value: Any) -> Any:
        """The exponential. Guard it with `case`: SQL fails where it overflows."""
        return value.exp()

    def defined(self, value: Any) -> Any:
        """A number or the result of arithmetic, which is missing where that gave NaN."""
        return self.case([(self.missing(value), math.nan)], value)

    @abstractmethod
    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any: ...

    def case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        """The value of the first (condition, value) that holds. Values are numbers or answers."""
        live = [(condition, value) for condition, value in branches if condition is not False]
        return self._case(live, otherwise) if live else otherwise

    def let(
        self, name: str, values: Mapping[str, Any], body: Callable[[Mapping[str, Any]], Any]
    ) -> Any:
        """`body(values)`. SQL writes each value once, as a field of a record called `name`."""
        return body(values)

    def unless_undefined(self, sign: str, operands: Sequence[Any], result: Any) -> Any:
        """The result of a sum, product or quotient, which infinite operands can make NaN."""
        return result

    def same(self, left: Any, right: Any, are_texts: bool) -> Any:
        """Whether two labels are equal. Unless they `are_texts`, each has its column's type."""
        return left == right

    def under(self, score: Any, bound: float) -> Any:
        """score < bound, where an infinite score counts as the largest finite one."""
        if bound <= -LARGEST:
            return False
        return score == score if bound > LARGEST else score < bound

    def at_least(self, score: Any, bound: float) -> Any:
        """score >= bound, where an infinite score counts as the largest finite one."""
        if bound > LARGEST:
            return False
        return score == score if bound <= -LARGEST else score >= bound

    def past(self, score: Any, origin: float, width: float = 1.0) -> Any:
        """(score - origin) / width, kept within a range in which no engine overflows."""
        origin, width = min(max(origin, -1e290), 1e290), min(max(width, 1e-290), 1e270)
        reach = min(_FAR * width, 1e290) if width != 1 else 1e290
        if width == 1:
            distance = score - origin
        elif abs(origin) < 1e-200:  # PostgreSQL fails a quotient that underflows
            distance = (score - origin + width) / width - 1.0
        else:
            distance = (score - origin) / width
        far = reach / width
        return self.case([(score < origin - reach, -far), (score > origin + reach, far)], distance)


class ArrayOps(Ops):
    """Runs a rule on float64 arrays, giving each row's action."""

    def answer(self, action: int) -> Any:
        return np.int32(action)

    def missing(self, value: Any) -> Any:
        return np.isnan(value)

    def log(self, value: Any) -> Any:
        return np.log(value)

    def exp(self, value: Any) -> Any:
        return np.exp(value)

    def defined(self, value: Any) -> Any:
        return np.asarray(value)

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        for condition, value in reversed(branches):
            if isinstance(value, np.int32):  # an answer; arithmetic is quicker than branching
                otherwise = otherwise + (value - otherwise) * condition
            else:
                otherwise = np.where(condition, value, otherwise)
        return otherwise


class RowOps(Ops):
    """Runs a rule on the Python floats of one row, which is quicker than on arrays of one."""

    def answer(self, action: int) -> Any:
        return np.int32(action)

    def missing(self, value: Any) -> Any:
        return math.isnan(value)

    def log(self, value: Any) -> Any:
        return math.log(value) if value > 0 else math.nan

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        return next((value for condition, value in branches if condition), otherwise)
