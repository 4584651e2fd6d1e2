"""From the text of an expression to its tree. Python's `ast` parses it, and nothing is run.

A column may be called `class` or hold any character, so `ast` sees only the signs, with a row of
underscores in the place of each name, number and text.
"""

from __future__ import annotations

import ast
import math
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple, NoReturn

from abstain._errors import InputError, shown
from abstain._goals.expression import (
    NOT_FINITE,
    TEXT_FUNCTIONS,
    TRUTHS,
    Call,
    Constant,
    Exact,
    Field,
    Formula,
    Linear,
    Step,
    Summary,
)

MAX_LENGTH = 2_000
MAX_NESTING = 50
MAX_READS = 50_000
"""How often a query may have to repeat the columns, which multiplies as functions nest."""

NUMBER = re.compile(r"[-+]?(?!0\d)(\d{1,300}(\.\d*)?|\.\d+)(e[-+]?\d{1,3})?", re.ASCII | re.I)
QUOTING = "put a column name with spaces in `backticks`."

_QUOTED = r"""`(?:[^`]|``)+`|"(?:[^"]|"")+\""""
_DOTTED = r"""[^\W\d](?:\w|\.(?![`"]))*"""
_STEP = rf"\[\s*(?P<index>[0-9]{{1,9}})\s*\]|\.(?P<key>{_QUOTED}|\w+)"
_TOKEN = rf"""(?P<operand>
      (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?
    | '(?:[^']|'')*'
    | (?:{_DOTTED}|{_QUOTED})(?:{_STEP})*
  ) | [=!<>]= | \*\* | // | \S"""
_SIGNS: dict[type, str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.Div: "/",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
}


class Function(NamedTuple):
    """One function or sign of the language.

    Attributes:
        compute: Takes an `Ops` and the values of the arguments.
        copies: How many times a query repeats an argument, at most.
        takes_several: Whether it takes several values, or else one list as a `Summary`.
    """

    compute: Callable[..., Any]
    copies: int
    takes_several: bool = False


def parse(name: str, text: str) -> Linear:
    """Read the cost called `name` from `text`. Its terms are names that a table can resolve.

    >>> parse("cost", "(amount + `bank fee`) / 4 + fees[0] + 10")
    Linear(constant=10.0, terms=(('amount', 0.25), ('bank fee', 0.25), ('(fees[0])', 1.0)))
    """
    advice = f"A cost is a number or a linear expression such as 0.15*amount + 10; {QUOTING}"
    return Parser(name, text, advice, _cost_term, {}).whole()


def _cost_term(reference: str) -> str:
    if re.fullmatch(_DOTTED, reference):
        return reference
    field = next(readings(reference))
    return f"({field.written})" if field.steps else Exact(field.column)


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


def _unquoted(token: str) -> str:
    is_quoted = token.startswith(("`", '"', "'"))
    return token[1:-1].replace(token[0] * 2, token[0]) if is_quoted else token


class UnreadableError(InputError):
    """A text is no expression, whatever the columns are."""


@dataclass
class Parser:
    """Reads one text. Without `functions`, it must be linear.

    Attributes:
        name: What a message calls the text.
        advice: What a message ends with.
        find: Gives the term that a reference to a column stands for.
    """

    name: str
    text: str
    advice: str
    find: Callable[[str], Any]
    functions: Mapping[str, Function]

    def formula(self) -> Formula:
        """The text as a tree."""
        tree = self._tree()
        if isinstance(tree, ast.Tuple) and self._source(tree).startswith("("):
            parts = tuple(_formula(self._sum(each)) for each in tree.elts)
            if all(part.field for part in parts):
                return Formula.of(Call(",", parts))
        return _formula(self._sum(tree))

    def whole(self) -> Linear:
        """The text as a sum, with the terms that cancel still in it."""
        return self._sum(self._tree())

    def _tree(self) -> ast.expr:
        if len(self.text) > MAX_LENGTH:
            raise UnreadableError(
                f"{self.name} has {len(self.text):,} characters; the limit is {MAX_LENGTH:,}."
            )
        self.text = self.text.strip()
        try:
            tree = ast.parse(self._masked(), mode="eval")
        except SyntaxError as error:
            self._fail((error.offset or 1) - 1, "a bracket or a comma is out of place")
        except (RecursionError, MemoryError):  # which is how ast says that its stack is full
            self._fail(0, "it has too many terms")
        return tree.body

    def _masked(self) -> str:
        """The text for `ast`, once it is known not to nest too deep or to hold other syntax."""
        masked, wants_operand = "", True
        depths, signs = [0], 0
        for token in re.finditer(_TOKEN, self.text, re.VERBOSE):
            word, at = token[0], token.start()
            if word == "(":
                depths.append(depths[-1] + signs + 1)
                wants_operand, signs = True, 0
            elif wants_operand and word in ("+", "-"):
                signs += 1
            elif wants_operand and token["operand"]:
                word, wants_operand, signs = "_" * len(word), False, 0
            elif wants_operand:
                self._fail(at, "expected a number or a column")
            elif word == ")" and len(depths) > 1:
                depths.pop()
            elif word in (*_SIGNS.values(), ","):
                wants_operand = True
            else:
                self._fail(at, "expected +, -, * or /")
            if depths[-1] + signs > MAX_NESTING:
                self._fail(at, f"it nests more than {MAX_NESTING} deep")
            masked = masked.ljust(at) + word
        if wants_operand or len(depths) > 1:
            missing = "a number or a column" if wants_operand else ")"
            self._fail(len(self.text), f"expected {missing}")
        return masked

    def _sum(self, node: ast.expr) -> Linear:
        start, rest = node.col_offset, []
        while isinstance(node, ast.BinOp):  # a loop, since a long sum is a deep tree
            rest.append((_SIGNS[type(node.op)], node.right))
            node = node.left
        total = self._operand(node)
        for sign, right in reversed(rest):
            total = self._joined(total, sign, self._sum(right), right.col_offset)
        if not all(map(math.isfinite, [total.constant, *dict(total.terms).values()])):
            self._fail(start, "a number is too large")
        return total

    def _joined(self, left: Linear, sign: str, right: Linear, at: int) -> Linear:
        if sign in ("+", "-"):
            return left + right * (1.0 if sign == "+" else -1.0)
        if right.terms and (left.terms or sign == "/"):
            return self._call(sign, [_formula(left), _formula(right)], at)
        if sign == "*":
            return right * left.constant if right.terms else left * right.constant
        if not right.constant:
            self._fail(at, "it divides by zero")
        terms = tuple((term, factor / right.constant) for term, factor in left.terms)
        return Linear(left.constant / right.constant, terms)

    def _operand(self, node: ast.expr) -> Linear:
        word, at = self._source(node), node.col_offset
        match node:
            case ast.UnaryOp(op=sign, operand=operand):
                return self._sum(operand) * (-1.0 if isinstance(sign, ast.USub) else 1.0)
            case ast.Compare(ops=[sign], comparators=[right]):
                return self._comparison(node.left, _SIGNS[type(sign)], right)
            case ast.Call(func=ast.Name()):
                return self._function(node)
            case ast.Name() if word[0] in ".0123456789":
                return Linear(float(word))
            case ast.Name() if word.casefold() in NOT_FINITE:
                self._fail(at, "a number must be finite")
            case ast.Name() if word[0] == "'":
                self._fail(at, "a text can only be compared with a column, by == or !=")
            case ast.Name():
                return Linear(0.0, ((self.find(word), 1.0),))
        self._fail(at, f"{shown(word)} is an unknown form")

    def _function(self, node: ast.Call) -> Linear:
        name, at = self._source(node.func), node.func.end_col_offset or 0
        if not self.functions:
            self._fail(at, "it is not linear")
        if name in TEXT_FUNCTIONS:
            self._fail(at, f"{name} takes one column, on a side of == or !=")
        if name not in self.functions:
            known = ", ".join(filter(str.isalpha, [*self.functions, *TEXT_FUNCTIONS]))
            self._fail(at, f"{shown(name)} is an unknown function. The functions are {known}")
        if len(node.args) > 1 and not self.functions[name].takes_several:
            self._fail(at, f"{name} takes one value")
        arguments = [_formula(self._sum(each)) for each in node.args]
        if len(arguments) > 1 or not self.functions[name].takes_several:
            return self._call(name, [*arguments], at)
        if not (arguments[0].field and isinstance(node.args[0], ast.Name)):
            self._fail(at, f"{name} takes several values, or one column of lists")
        return Linear(0.0, ((arguments[0].field.below(Summary[name]), 1.0),))

    def _comparison(self, left: ast.expr, sign: str, right: ast.expr) -> Linear:
        sides, at = (self._side(left), self._side(right)), left.col_offset
        call = Call(sign, sides)
        if not call.fields:
            self._fail(at, "it compares no column")
        if not call.is_match and any(side.is_text for side in sides):
            self._fail(at, "a text can only be compared with a column, by == or !=")
        return self._call(sign, [*sides], at)

    def _side(self, node: ast.expr) -> Formula | Constant:
        word = self._source(node)
        if isinstance(node, ast.Name) and word[0] == "'":
            return Constant(_unquoted(word), word)
        if NUMBER.fullmatch(word):
            return Constant(int(word) if word.lstrip("+-").isdecimal() else float(word), word)
        if word.isdecimal():
            self._fail(node.col_offset, f"write {word} as a text, '{word}', or without its zeros")
        if word.lower() in TRUTHS:
            return Constant(TRUTHS[word.lower()], word)
        if isinstance(node, ast.Call) and self._source(node.func) in TEXT_FUNCTIONS:
            inner = _formula(self._sum(node.args[0]))
            if len(node.args) == 1 and inner.field:
                return Formula.of(Call(self._source(node.func), (inner,)))
        side = _formula(self._sum(node))
        return side if side.terms else Constant(side.constant, side.written)

    def _call(self, function: str, arguments: list[Formula | Constant], at: int) -> Linear:
        if not self.functions:
            self._fail(at, "it is not linear; compute it as a column first")
        call = Call(function, tuple(arguments))
        if self._reads(call) > MAX_READS:
            self._fail(at, "its functions and products nest too deep; compute a part as a column")
        return Linear(0.0, ((call, 1.0),))

    def _reads(self, term: Field | Call) -> int:
        if isinstance(term, Field) or term.is_match:
            return 1
        inner = [t for each in term.arguments if isinstance(each, Formula) for t, _ in each.terms]
        return self.functions[term.function].copies * max(1, sum(map(self._reads, inner)))

    def _source(self, node: ast.expr) -> str:
        return self.text[node.col_offset : node.end_col_offset]

    def _fail(self, at: int, problem: str) -> NoReturn:
        raise UnreadableError(
            f"Cannot read {self.name} {shown(self.text)} at character {at + 1}: {problem}. "
            f"{self.advice}"
        ) from None


def _formula(total: Linear) -> Formula:
    return Formula(tuple((term, factor) for term, factor in total.terms if factor), total.constant)
