"""Linear expressions over columns, such as `0.15*amount + 10`. Parsed, never run as code."""

from __future__ import annotations

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, NoReturn

from abstain._errors import InputError, shown

MAX_LENGTH = 2_000
MAX_NESTING = 50

_TOKEN = r"""\s*(?:
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
  | (?P<name>[^\W\d][\w.]*)
  | (?P<quoted>`(?:[^`]|``)+`|"(?:[^"]|"")+")
  | (?P<sign>\S)
)"""


@dataclass(frozen=True)
class Linear:
    """A constant plus a multiple of each named column."""

    constant: float = 0.0
    terms: tuple[tuple[str, float], ...] = ()

    def __add__(self, other: Linear) -> Linear:
        terms = dict(self.terms)
        for column, factor in other.terms:
            terms[column] = terms.get(column, 0.0) + factor
        return Linear(self.constant + other.constant, tuple(terms.items()))

    def __mul__(self, by: float) -> Linear:
        terms = tuple((column, factor * by) for column, factor in self.terms) if by else ()
        return Linear(self.constant * by, terms)

    def __bool__(self) -> bool:
        return bool(self.constant or self.terms)

    def value(self, columns: Mapping[str, Any]) -> Any:
        """The cost of each row. Columns may be arrays, or an engine's expressions."""
        total: Any = self.constant
        for column, factor in self.terms:
            total = columns[column] * factor + total
        return total


def parse(name: str, text: str) -> Linear:
    """Read the cost called `name` from `text`.

    >>> parse("cost", "(amount + `bank fee`) / 4 + 10")
    Linear(constant=10.0, terms=(('amount', 0.25), ('bank fee', 0.25)))
    """
    if len(text) > MAX_LENGTH:
        raise InputError(f"{name} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
    return _Parser(name, text).whole()


class _Parser:
    """Recursive descent over sums, products, signs and brackets."""

    def __init__(self, name: str, text: str) -> None:
        self.name, self.text, self.at = name, text, 0
        self.tokens = [
            (kind, match[kind], match.start(kind))
            for match in re.finditer(_TOKEN, text, re.VERBOSE)
            if (kind := match.lastgroup)
        ]
        self.tokens.append(("end", "", len(text)))

    def whole(self) -> Linear:
        result = self.sum(0)
        if self.tokens[self.at][0] != "end":
            self.fail("expected +, -, * or /")
        if not all(map(math.isfinite, [result.constant, *dict(result.terms).values()])):
            self.fail("a number is too large")
        return result

    def sum(self, depth: int) -> Linear:
        total = self.product(depth)
        while sign := self.take("+", "-"):
            total += self.product(depth) * (1.0 if sign == "+" else -1.0)
        return total

    def product(self, depth: int) -> Linear:
        left = self.factor(depth)
        while sign := self.take("*", "/"):
            right = self.factor(depth)
            if right.terms and (left.terms or sign == "/"):
                self.fail("it is not linear; compute the product or ratio as a column first")
            if sign == "*":
                left = right * left.constant if right.terms else left * right.constant
            elif by := right.constant:
                left = Linear(left.constant / by, tuple((c, f / by) for c, f in left.terms))
            else:
                self.fail("it divides by zero")
        return left

    def factor(self, depth: int) -> Linear:
        if depth > MAX_NESTING:
            self.fail(f"it nests more than {MAX_NESTING} deep")
        if sign := self.take("+", "-"):
            return self.factor(depth + 1) * (1.0 if sign == "+" else -1.0)
        if self.take("("):
            inner = self.sum(depth + 1)
            if not self.take(")"):
                self.fail("expected )")
            return inner
        kind, token, _ = self.tokens[self.at]
        if kind in ("sign", "end"):
            self.fail("expected a number or a column")
        if kind == "name" and token.casefold() in ("inf", "infinity", "nan"):
            self.fail("a cost must be finite")
        self.at += 1
        if kind == "number":
            return Linear(float(token))
        if kind == "quoted":
            token = token[1:-1].replace(token[0] * 2, token[0])
        return Linear(0.0, ((token, 1.0),))

    def take(self, *signs: str) -> str:
        kind, token, _ = self.tokens[self.at]
        if kind != "sign" or token not in signs:
            return ""
        self.at += 1
        return token

    def fail(self, problem: str) -> NoReturn:
        raise InputError(
            f"Cannot read {self.name} {shown(self.text)} at character "
            f"{self.tokens[self.at][2] + 1}: {problem}. A cost is a number or a linear "
            "expression such as 0.15*amount + 10; put a column name with spaces in `backticks`."
        )
