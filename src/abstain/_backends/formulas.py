"""The functions of the column language, and a formula's value over any `Ops`.

A function takes values that are numbers or missing, and its result is missing if any of them is.
Each guards what an SQL engine would fail on, so that all give what arrays do.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from functools import lru_cache, partial
from math import inf, nan
from typing import Any

from abstain._backends.choosing import folded, greatest
from abstain._backends.ops import Ops
from abstain._backends.sql import SqlOps
from abstain._errors import InputError, shown
from abstain._goals.expression import BLANKS, Call, Constant, Exact, Field, Formula
from abstain._goals.parsing import QUOTING, Function, Parser, UnreadableError, readings

_LARGEST_EXPONENT = 708.0  # PostgreSQL fails where exp overflows or underflows


def _product(ops: Ops, left: Any, right: Any) -> Any:
    return ops.unless_undefined("*", (left, right), left * right)


def _quotient(ops: Ops, top: Any, bottom: Any) -> Any:
    quotient = top / ops.case([(bottom == 0.0, nan)], bottom)
    return ops.unless_undefined("/", (top, bottom), quotient)


def _log(ops: Ops, value: Any) -> Any:
    return ops.case([(value > 0.0, ops.log(value)), (value == 0.0, -inf)], nan)


def _exp(ops: Ops, value: Any) -> Any:
    limits = [(value > _LARGEST_EXPONENT, inf), (value < -_LARGEST_EXPONENT, 0.0)]
    return ops.case(limits, ops.exp(value))


def _logit(ops: Ops, value: Any) -> Any:
    return _log(ops, value) - _log(ops, 1.0 - value)


def _abs(ops: Ops, value: Any) -> Any:
    return ops.case([(value < 0.0, value * -1.0)], value)


def _max(ops: Ops, *values: Any) -> Any:
    lacking = folded(operator.or_, [*map(ops.missing, values)])
    return ops.case([(lacking, nan)], greatest(ops, values))


def _min(ops: Ops, *values: Any) -> Any:
    return _max(ops, *(value * -1.0 for value in values)) * -1.0


def _mean(ops: Ops, *values: Any) -> Any:
    total = ops.unless_undefined("+", values, folded(operator.add, values))
    return ops.defined(total / float(len(values)))


def _compare(holds: Callable[[Any, Any], Any], ops: Ops, left: Any, right: Any) -> Any:
    return ops.case([(ops.missing(left) | ops.missing(right), nan), (holds(left, right), 1.0)], 0.0)


FUNCTIONS = {
    "*": Function(_product, 2),
    "/": Function(_quotient, 3),
    "==": Function(partial(_compare, lambda a, b: (a <= b) & (a >= b)), 4),
    "!=": Function(partial(_compare, lambda a, b: (a < b) | (a > b)), 4),
    "<": Function(partial(_compare, operator.lt), 3),
    "<=": Function(partial(_compare, operator.le), 3),
    ">": Function(partial(_compare, operator.gt), 3),
    ">=": Function(partial(_compare, operator.ge), 3),
    "log": Function(_log, 4),
    "exp": Function(_exp, 4),
    "logit": Function(_logit, 7),
    "abs": Function(_abs, 4),
    "min": Function(_min, 3, takes_several=True),
    "max": Function(_max, 3, takes_several=True),
    "mean": Function(_mean, 3, takes_several=True),
}


def computed(formula: Formula, ops: Ops, read: Callable[[Any], Any]) -> Any:
    """Each row's value, given that of each of `formula.leaves()`. It may be NaN, even in SQL."""

    def term(node: Field | Call) -> Any:
        if isinstance(node, Field) or node.is_match:
            return read(node)
        if node.function == ",":
            raise InputError(f"{shown(node.written)} is several columns, and not one number.")
        return FUNCTIONS[node.function].compute(ops, *map(argument, node.arguments))

    def total(node: Formula) -> Any:
        return node.value(term, partial(ops.unless_undefined, "+"))

    def argument(node: Formula | Constant) -> Any:
        if isinstance(node, Constant):
            return ops.defined(float(node.value))
        alone = node.alone
        is_arithmetic = alone is None or (isinstance(alone, Call) and alone.function in ("*", "/"))
        return ops.defined(total(node)) if is_arithmetic else total(node)

    return total(formula)


def in_engine(
    formula: Formula, ops: Any, number: Callable[[Field], Any], label: Callable[[Field], Any]
) -> Any:
    """`computed`, where the engine compares the labels too. Its `ops` have `text` and `lower`."""

    def side(node: Formula | Constant) -> Any:
        if isinstance(node, Constant):
            return ops.text(str(node.value))
        if node.field:
            return label(node.field)
        text = ops.text(label(node.fields[0]))
        return ops.lower(text) if node.text_function == "lower" else text

    def leaf(node: Field | Call) -> Any:
        if isinstance(node, Field):
            return number(node)
        sides = node.arguments
        if len(node.fields) == 1 and not any(each.is_text for each in sides):
            values = (
                s.value(number) if isinstance(s, Formula) else ops.lift(s.value) for s in sides
            )
            return FUNCTIONS[node.function].compute(ops, *values)
        texts = [ops.text(label(field)) for field in node.fields]
        is_blank = [ops.same(text, ops.text(word), True) for text in texts for word in BLANKS]
        lacking = folded(operator.or_, [*map(ops.missing, texts), *is_blank])
        left, right = map(side, sides)
        if_same = float(node.function == "==")
        same = ops.same(left, right, not any(isinstance(s, Formula) and s.field for s in sides))
        return ops.case([(lacking, nan), (same, if_same)], 1.0 - if_same)

    total = computed(formula, ops, leaf)
    return total if formula.field else ops.defined(total)


def in_sql(formula: Formula, ops: SqlOps) -> Any:
    """A formula as a double that is NULL where it is missing."""
    return in_engine(formula, ops, ops.field, ops.label)


def parse_name(text: str, find: Callable[[str], Field]) -> Formula:
    """Read a name that is not a column's own, given the field that each reference means."""
    advice = f"Write a column, a part such as out.p or p[1], or a sum such as b - a; {QUOTING}"
    return Parser("the name", text, advice, find, FUNCTIONS).formula()


@lru_cache(maxsize=1024)
def as_formula(text: str) -> Formula | None:
    """What a text says when it is read without data; `None` if it is no formula."""
    try:
        formula = parse_name(text, lambda reference: next(readings(reference)))
    except UnreadableError:
        return None
    return formula if formula.fields else None


def bracketed(name: str) -> Formula | None:
    """The formula in a name such as `(b - a)`, read without data. Any other is a column's."""
    if isinstance(name, Exact) or not (name.startswith("(") and name.endswith(")")):
        return None
    return as_formula(name)


def remembered_name(formula: Formula) -> str:
    """What a rule remembers: a column's own name, and anything else in round brackets.

    The brackets tell the two apart where there is no data to look at.
    """
    field = formula.field
    if field and not field.steps and not remembered(field.column):
        return field.column
    return f"({formula.written})"


@lru_cache(maxsize=1024, typed=True)
def remembered(name: str) -> Formula | None:
    """The formula of which `name` is the `remembered_name`, unless that is a column's own."""
    formula = bracketed(name)
    return formula if formula and remembered_name(formula) == name else None
