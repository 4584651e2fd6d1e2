"""Columns, their parts, and linear expressions over them. Parsed, never run as code."""

from __future__ import annotations

import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple, NoReturn

from abstain._errors import InputError, shown

MAX_LENGTH = 2_000
MAX_NESTING = 50

_QUOTED = r"""`(?:[^`]|``)+`|"(?:[^"]|"")+\""""
_DOTTED = r"""[^\W\d](?:\w|\.(?![`"]))*"""
_STEP = rf"\[\s*(?P<index>[0-9]{{1,9}})\s*\]|\.(?P<key>{_QUOTED}|\w+)"
_TOKEN = rf"""\s*(?:
    (?P<number>(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)
  | (?P<reference>(?:{_DOTTED}|{_QUOTED})(?:{_STEP})*)
  | (?P<sign>\S)
)"""
_WORD = r"[^\W\d]\w*"
_NOT_FINITE = ("inf", "infinity", "nan")
_QUOTING = "put a column name with spaces in `backticks`."

Step = str | int
"""A record's field by name, or a list's element by position from 0."""


class Exact(str):
    """The name of a column itself, whatever expression it may look like."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # a pickle names no private module


class Field(NamedTuple):
    """A column, or a part of each of its cells."""

    column: str
    steps: tuple[Step, ...] = ()

    @property
    def name(self) -> str:
        """What a user calls it: a whole column needs no quotes when it stands alone."""
        return self.written if self.steps else self.column

    @property
    def written(self) -> str:
        """As a part of an expression.

        >>> Field("top picks", (0, "p")).written
        '`top picks`[0].p'
        """
        is_word = re.fullmatch(_WORD, self.column) and self.column.casefold() not in _NOT_FINITE
        text = self.column if is_word else _quoted(self.column)
        for step in self.steps:
            if isinstance(step, int):
                text += f"[{step}]"
            else:
                text += "." + (step if re.fullmatch(r"\w+", step) else _quoted(step))
        return text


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


@dataclass(frozen=True)
class Formula:
    """A constant plus a multiple of each of some fields. A plain column is the simplest one."""

    terms: tuple[tuple[Field, float], ...]
    constant: float = 0.0

    @classmethod
    def of(cls, field: Field) -> Formula:
        """A field as it is."""
        return cls(((field, 1.0),))

    @property
    def fields(self) -> list[Field]:
        return [field for field, _ in self.terms]

    @property
    def field(self) -> Field | None:
        """The one field, if there is no arithmetic."""
        (first, factor), *others = self.terms
        return None if others or self.constant or factor != 1 else first

    @property
    def written(self) -> str:
        """The text that parses to this very formula."""
        parts = [
            (factor, field.written if abs(factor) == 1 else f"{_size(factor)}*{field.written}")
            for field, factor in self.terms
        ]
        if self.constant:
            at = 0 if parts[0][0] < 0 < self.constant else len(parts)
            parts.insert(at, (self.constant, _size(self.constant)))
        text = "".join(f" {'-' if value < 0 else '+'} {part}" for value, part in parts)
        return ("-" if parts[0][0] < 0 else "") + text[3:]

    @property
    def name(self) -> str:
        """What a rule remembers: a column's own name, and anything else in round brackets.

        The brackets tell the two apart where there is no data to look at; see `bracketed`.
        """
        field = self.field
        if field and not field.steps and not remembered(field.column):
            return field.column
        return f"({self.written})"

    def value(self, read: Callable[[Field], Any]) -> Any:
        """Each row's value, added up in one order whether fields are arrays or expressions."""
        first, *others = (
            read(field) if factor == 1 else read(field) * factor for field, factor in self.terms
        )
        total = sum(others, first)
        return total + self.constant if self.constant else total


def parse(name: str, text: str) -> Linear:
    """Read the cost called `name` from `text`. Its terms are names that a table can resolve.

    >>> parse("cost", "(amount + `bank fee`) / 4 + fees[0] + 10")
    Linear(constant=10.0, terms=(('amount', 0.25), ('bank fee', 0.25), ('(fees[0])', 1.0)))
    """
    advice = f"A cost is a number or a linear expression such as 0.15*amount + 10; {_QUOTING}"
    return _Parser(name, text, advice, _cost_term).whole()


def _cost_term(reference: str) -> str:
    if re.fullmatch(_DOTTED, reference):
        return reference
    field = _as_written(reference)
    return Formula.of(field).name if field.steps else Exact(field.column)


def parse_references(text: str) -> Linear:
    """Read a name that is not a column's own. Its terms are references, for `readings`."""
    advice = f"Write a column, a part such as out.p or p[1], or a sum such as b - a; {_QUOTING}"
    return _Parser("the name", text, advice, str).whole()


def formula_of(references: Linear, find: Callable[[str], Field]) -> Formula | None:
    """The formula, given the field that each reference means; `None` if no field counts."""
    factors: dict[Field, float] = {}
    for reference, factor in references.terms:
        field = find(reference)
        factors[field] = factors.get(field, 0.0) + factor
    terms = tuple((field, factor) for field, factor in factors.items() if factor)
    return Formula(terms, references.constant) if terms else None


def readings(reference: str) -> Iterator[Field]:
    """What a reference can mean, from the shortest column name to the longest.

    >>> [tuple(field) for field in readings("a.b[1]")]
    [('a', ('b', 1)), ('a.b', (1,)), ('a.b[1]', ())]
    """
    first = re.match(rf"{_QUOTED}|\w+", reference)
    assert first is not None
    steps: list[Step] = []
    ends = [first.end()]
    for step in re.finditer(rf"{_STEP}|\.", reference[first.end() :]):
        steps.append(int(step["index"]) if step["index"] else _unquoted(step["key"] or ""))
        ends.append(first.end() + step.end())
    yield Field(_unquoted(first[0]), tuple(steps))
    for at, end in enumerate(ends[1:], 1):
        if not set(reference[:end]) & {"`", '"'}:
            yield Field(reference[:end], tuple(steps[at:]))


def bracketed(name: str) -> Formula | None:
    """The formula in a name such as `(b - a)`, read without data. Any other is a column's."""
    if isinstance(name, Exact) or not (name.startswith("(") and name.endswith(")")):
        return None
    return as_formula(name)


def remembered(name: str) -> Formula | None:
    """The formula of which `name` is the `Formula.name`, unless that is a column's own."""
    formula = bracketed(name)
    return formula if formula and formula.name == name else None


@lru_cache(maxsize=1024)
def as_formula(text: str) -> Formula | None:
    """What a text says when it is read without data; `None` if it is no formula."""
    try:
        return formula_of(parse_references(text), _as_written)
    except InputError:
        return None


def _as_written(reference: str) -> Field:
    return next(readings(reference))


def _quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _unquoted(token: str) -> str:
    return token[1:-1].replace(token[0] * 2, token[0]) if token.startswith(("`", '"')) else token


def _size(number: float) -> str:
    return repr(abs(number)).removesuffix(".0")


class _Parser:
    """Recursive descent over sums, products, signs and brackets."""

    def __init__(self, name: str, text: str, advice: str, term: Callable[[str], str]) -> None:
        if len(text) > MAX_LENGTH:
            raise InputError(f"{name} has {len(text):,} characters; the limit is {MAX_LENGTH:,}.")
        self.name, self.text, self.advice, self.term, self.at = name, text, advice, term, 0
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
        if token.casefold() in _NOT_FINITE:
            self.fail("a number must be finite")
        self.at += 1
        return Linear(float(token)) if kind == "number" else Linear(0.0, ((self.term(token), 1.0),))

    def take(self, *signs: str) -> str:
        kind, token, _ = self.tokens[self.at]
        if kind != "sign" or token not in signs:
            return ""
        self.at += 1
        return token

    def fail(self, problem: str) -> NoReturn:
        raise InputError(
            f"Cannot read {self.name} {shown(self.text)} at character "
            f"{self.tokens[self.at][2] + 1}: {problem}. {self.advice}"
        )
