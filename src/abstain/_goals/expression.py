"""The tree that an expression is read into, and the one text that each tree is written as.

A `Formula` is a sum, whose terms are `Field`s and `Call`s, whose arguments are sums again.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

COMPARISONS = ("==", "!=", "<", "<=", ">", ">=")
TEXT_FUNCTIONS: dict[str, Callable[[str], str]] = {"exact": str, "lower": str.lower}
TRUTHS = {"true": True, "false": False}
BLANKS = ("", "nan", "NaN")
"""The texts that stand for no label in a comparison. Engines print a NaN as the last two."""

NOT_FINITE = ("inf", "infinity", "nan")

Step = str | int
"""A record's field by name, a list's element by position from 0, or last of all a `Summary`."""


class Summary(StrEnum):
    """The step from a list to one number. Lists differ in length, so no sum could stand for it."""

    min = "min()"
    max = "max()"
    mean = "mean()"


class Exact(str):
    """The name of a column itself, whatever expression it may look like."""

    __slots__ = ()

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str(self),)  # a pickle names no private module


class Field(NamedTuple):
    """A column, or a part of each of its cells."""

    column: str
    steps: tuple[Step, ...] = ()

    def below(self, step: Step) -> Field:
        """A part of this part."""
        return Field(self.column, (*self.steps, step))

    @property
    def summary(self) -> Summary | None:
        return self.steps[-1] if self.steps and isinstance(self.steps[-1], Summary) else None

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
        is_word = re.fullmatch(r"[^\W\d]\w*", self.column)
        is_bare = is_word and self.column.casefold() not in NOT_FINITE
        text = self.column if is_bare else quoted(self.column)
        for step in self.steps:
            if isinstance(step, int):
                text += f"[{step}]"
            elif isinstance(step, Summary):
                text = f"{step.name}({text})"
            else:
                text += "." + (step if re.fullmatch(r"\w+", step) else quoted(step))
        return text


@dataclass(frozen=True)
class Linear:
    """A constant plus a multiple of each term. In a cost, a term is the name of a column."""

    constant: float = 0.0
    terms: tuple[tuple[Any, float], ...] = ()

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


class Constant(NamedTuple):
    """A text, a number or a truth value on one side of a comparison, and how it was written."""

    value: Any
    written: str

    @property
    def is_text(self) -> bool:
        return isinstance(self.value, str)


@dataclass(frozen=True)
class Call:
    """A function, a product, a quotient or a comparison. `function` is its name or its sign."""

    function: str
    arguments: tuple[Formula | Constant, ...]

    @property
    def fields(self) -> list[Field]:
        return [f for each in self.arguments if isinstance(each, Formula) for f in each.fields]

    @property
    def is_match(self) -> bool:
        """Whether it asks if two labels are the same, so that its fields need not be numbers."""
        return self.function in ("==", "!=") and all(
            isinstance(side, Constant) or side.field or side.text_function
            for side in self.arguments
        )

    @property
    def written(self) -> str:
        if self.function.isalpha():
            return f"{self.function}({', '.join(each.written for each in self.arguments)})"
        if self.function == ",":
            return ", ".join(each.written for each in self.arguments)
        left, right = self.arguments
        if self.function in COMPARISONS:
            return f"{_side(left)} {self.function} {_side(right)}"
        assert isinstance(left, Formula)
        assert isinstance(right, Formula)
        is_sum = len(left.terms) + bool(left.constant) > 1
        first = f"({left.written})" if is_sum or left.comparison else left.written
        is_word = not right.terms or (right.alone is not None and not _has_sign(right.alone))
        return first + self.function + (right.written if is_word else f"({right.written})")


@dataclass(frozen=True)
class Formula:
    """A constant plus a multiple of each of some terms. A plain column is the simplest one."""

    terms: tuple[tuple[Field | Call, float], ...]
    constant: float = 0.0

    @classmethod
    def of(cls, term: Field | Call) -> Formula:
        """A term as it is."""
        return cls(((term, 1.0),))

    @property
    def alone(self) -> Field | Call | None:
        """The one term, if nothing is added to it and it has no factor."""
        if len(self.terms) != 1 or self.constant or self.terms[0][1] != 1:
            return None
        return self.terms[0][0]

    @property
    def field(self) -> Field | None:
        term = self.alone
        return term if isinstance(term, Field) else None

    @property
    def comparison(self) -> Call | None:
        term = self.alone
        return term if isinstance(term, Call) and term.function in COMPARISONS else None

    @property
    def match(self) -> Call | None:
        """The comparison, if it is one of labels."""
        return self.comparison if self.comparison and self.comparison.is_match else None

    @property
    def joined(self) -> list[Field]:
        """The fields in a name such as `(cam, obj)`, which stands for their combinations."""
        term = self.alone
        return term.fields if isinstance(term, Call) and term.function == "," else []

    @property
    def text_function(self) -> str | None:
        term = self.alone
        return term.function if isinstance(term, Call) and term.function in TEXT_FUNCTIONS else None

    @property
    def is_text(self) -> bool:
        return self.text_function is not None

    @property
    def is_linear(self) -> bool:
        return all(isinstance(term, Field) and not term.summary for term, _ in self.terms)

    @property
    def fields(self) -> list[Field]:
        """Every field that it reads, at any depth."""
        groups = ([leaf] if isinstance(leaf, Field) else leaf.fields for leaf in self.leaves())
        return [field for group in groups for field in group]

    def leaves(self) -> Iterator[Field | Call]:
        """What only the data can give: the fields that are numbers, and the matches of labels."""
        for term, _ in self.terms:
            if isinstance(term, Field) or term.is_match or term.function in TEXT_FUNCTIONS:
                yield term
                continue
            for argument in term.arguments:
                if isinstance(argument, Formula):
                    yield from argument.leaves()

    @property
    def written(self) -> str:
        """The text that parses to this very formula."""
        if self.alone:
            return self.alone.written
        parts = [(factor, _times(factor, term)) for term, factor in self.terms]
        if self.constant or not parts:
            at = 0 if parts and parts[0][0] < 0 < self.constant else len(parts)
            parts.insert(at, (self.constant, _size(self.constant)))
        text = "".join(f" {'-' if value < 0 else '+'} {part}" for value, part in parts)
        return ("-" if parts[0][0] < 0 else "") + text[3:]

    def value(self, read: Callable[[Any], Any], checked: Callable[..., Any] | None = None) -> Any:
        """Each row's sum, given each term's value. Arrays and expressions add up in one order.

        `checked` takes what is added and its sum, and gives the sum to use.
        """
        if not self.terms:
            return self.constant
        first, *others = (
            read(term) if factor == 1 else read(term) * factor for term, factor in self.terms
        )
        total = sum(others, first)
        if checked:
            total = checked([first, *others], total)
        return total + self.constant if self.constant else total


def quoted(name: str) -> str:
    """A column's name in backticks, where it may hold any character."""
    return "`" + name.replace("`", "``") + "`"


def _has_sign(term: Field | Call) -> bool:
    return isinstance(term, Call) and not term.function.isalpha()


def _times(factor: float, term: Field | Call) -> str:
    """A term of a sum, less its sign. Brackets keep the factor out of a product."""
    is_bare = not _has_sign(term) or (factor == 1 and not Formula.of(term).comparison)
    text = term.written if is_bare else f"({term.written})"
    return text if abs(factor) == 1 else f"{_size(factor)}*{text}"


def _side(side: Formula | Constant) -> str:
    if isinstance(side, Formula) and side.written.lower() in TRUTHS:
        return quoted(side.written)
    return f"({side.written})" if isinstance(side, Formula) and side.comparison else side.written


def _size(number: float) -> str:
    return repr(abs(number)).removesuffix(".0")
