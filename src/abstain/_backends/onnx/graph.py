"""A rule as an ONNX graph that gives the same action as `decide` on every row.

Every number is a double, and NaN is missing, as in arrays. The graph is kept as plain nodes, so
that it can become a model of its own or the end of another, and only `model` needs the library.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from abstain._backends.choosing import greatest
from abstain._backends.ops import Ops
from abstain._errors import InputError, missing_extra, shown
from abstain._goals.expression import Field
from abstain._types import Array
from abstain._version import __version__

if TYPE_CHECKING:
    from onnx import ModelProto

OUTPUT = "decision"
INT64, STRING, BOOL, DOUBLE = 7, 8, 9, 11
"""ONNX's codes for types."""

_ML = "ai.onnx.ml"
_OPSETS = {"": 20, _ML: 4}  # the first that can split a text, and look up a double
_IR_VERSION = 9


def _arithmetic(operator: str, flipped: bool = False) -> Callable[[Tensor, Any], Tensor]:
    def apply(self: Tensor, other: Any) -> Tensor:
        left, right = self, self.ops.lift(other)
        if flipped:
            left, right = right, left
        return self.ops.apply(operator, _guarded(left, right), _guarded(right, left))

    return apply


def _guarded(value: Tensor, beside: Tensor) -> Tensor:
    """onnxruntime drops or reorders a step whose constant is 0 or 1 once rounded to float32."""
    constant = value.ops.constants.get(value.name)
    if constant is None or min(abs(constant), abs(constant - 1)) > 1e-6:
        return value
    return value.ops.for_each_row(value, beside)


def _test(operator: str) -> Callable[[Tensor, Any], Tensor]:
    return lambda self, other: self.ops.apply(operator, self, other, kind=BOOL)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A value in the graph that Python's operators build on."""

    ops: OnnxOps
    name: str
    kind: int = DOUBLE

    def __eq__(self, other: object) -> Tensor:  # type: ignore[override]
        return self.ops.apply("Equal", self, other, kind=BOOL)

    def __neg__(self) -> Tensor:
        return self.ops.apply("Neg", self)

    __array_ufunc__ = None
    __lt__, __le__ = _test("Less"), _test("LessOrEqual")
    __gt__, __ge__ = _test("Greater"), _test("GreaterOrEqual")
    __and__ = __rand__ = _test("And")
    __or__ = __ror__ = _test("Or")
    __add__, __radd__ = _arithmetic("Add"), _arithmetic("Add", True)
    __sub__, __rsub__ = _arithmetic("Sub"), _arithmetic("Sub", True)
    __mul__, __rmul__ = _arithmetic("Mul"), _arithmetic("Mul", True)
    __truediv__, __rtruediv__ = _arithmetic("Div"), _arithmetic("Div", True)


class Node(NamedTuple):
    """One step of the graph."""

    operator: str
    inputs: list[str]
    outputs: list[str]
    attributes: dict[str, Any]


class OnnxOps(Ops):
    """Builds a graph. With `text_segments`, categories are text even if they all spell numbers."""

    def __init__(self, text_segments: bool = False, prefix: str = "abstain_") -> None:
        self.text_segments, self._prefix = text_segments, prefix
        self.inputs: dict[str, Tensor] = {}
        self.constants: dict[str, Array] = {}
        self.nodes: list[Node] = []
        self._made: dict[str, Tensor] = {}

    # Reading.

    def input(self, name: str, kind: int = DOUBLE) -> Tensor:
        """The graph's input for a column."""
        if name in ("", OUTPUT):
            raise InputError(f"An ONNX input cannot be called {shown(name)}. Rename the column.")
        found = self.inputs.setdefault(name, Tensor(self, name, kind))
        if found.kind != kind:
            raise InputError(
                f"This rule reads {shown(name)} as a number and as text, and an ONNX input has "
                "one type. Store it as two columns, and fit the rule to those."
            )
        return found

    column = cost = input

    def field(self, field: Field) -> Tensor:
        return self.input(field.name)

    def label(self, field: Field) -> Tensor:
        return self.input(field.name, STRING)

    def category(self, field: Field) -> str:
        """Its name. Its type depends on the categories that are looked for."""
        return field.name

    def text(self, value: Any) -> Tensor:
        return self.lift(value)

    def lower(self, text: Tensor) -> Tensor:
        raise InputError(
            "ONNX cannot compute lower(). Store the columns in lower case, and fit to those."
        )

    def spells(self, text: Tensor, pattern: str) -> Tensor:
        """Whether the whole of a text matches a regular expression."""
        return self.apply("RegexFullMatch", text, kind=BOOL, pattern=pattern)

    def is_among(self, name: str, words: Sequence[str]) -> Tensor:
        """Whether a column spells one of the words, in any case of letters."""
        escaped = ("".join(rf"\x{{{ord(letter):x}}}" for letter in w.strip()) for w in words)
        return self.spells(self.input(name, STRING), rf"(?i)\s*({'|'.join(escaped)})\s*")

    # Computing.

    def lift(self, value: Any) -> Tensor:
        """A constant as a tensor. A number is a double, unless it comes in an array."""
        if isinstance(value, Tensor):
            return value
        array = np.asarray(value)
        if array.dtype.kind in "iuf" and not isinstance(value, np.ndarray):
            array = array.astype(np.float64)
        kind = {"U": STRING, "b": BOOL, "i": INT64, "f": DOUBLE}[array.dtype.kind]
        key = repr(array.tolist())
        if key not in self._made:
            self.constants[self._new(key, kind).name] = array
        return self._made[key]

    def apply(self, operator: str, *values: Any, kind: int = DOUBLE, **attributes: Any) -> Tensor:
        """The result of an ONNX operator. What was computed before is not computed again."""
        inputs = [self.lift(value).name for value in values]
        key = repr((operator, inputs, attributes))
        if key not in self._made:
            outputs = [self._new(key, kind).name]
            if operator == "StringSplit":
                outputs.append(f"{outputs[0]}_count")
            self.nodes.append(Node(operator, inputs, outputs, attributes))
        return self._made[key]

    def _new(self, key: str, kind: int) -> Tensor:
        self._made[key] = Tensor(self, f"{self._prefix}{len(self._made)}", kind)
        return self._made[key]

    def for_each_row(self, value: Any, like: Tensor) -> Tensor:
        """A value that may be a constant, in the shape of another."""
        shape = self.apply("Shape", like, kind=INT64)
        return self.apply("Expand", value, shape, kind=self.lift(value).kind)

    def answer(self, action: int) -> Tensor:
        return self.lift(action)

    def missing(self, value: Any) -> Tensor:
        if self.lift(value).kind == STRING:
            return self.lift(value) == ""
        return self.apply("IsNaN", value, kind=BOOL)

    def defined(self, value: Any) -> Tensor:
        return self.lift(value)

    def log(self, value: Any) -> Tensor:
        return self.apply("Log", value)

    def exp(self, value: Any) -> Tensor:
        return self.apply("Exp", value)

    def _case(self, branches: Sequence[tuple[Any, Any]], otherwise: Any) -> Any:
        for condition, value in reversed(branches):
            otherwise = self.apply("Where", condition, value, otherwise, kind=self.lift(value).kind)
        return otherwise

    # Finishing.

    def decision(self, action: Any, like: Tensor) -> Tensor:
        """An action as the graph gives it: a whole number for each row."""
        return self.apply("Cast", self.for_each_row(action, like), kind=INT64, to=INT64)

    def model(self, action: Any, labels: Sequence[Any]) -> ModelProto:
        """The graph as a model, with the labels in its metadata."""
        try:
            from onnx import helper, numpy_helper
        except ImportError as error:
            raise missing_extra("onnx", "onnx") from error

        def stored(value: Any) -> Any:
            return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

        result = self.decision(action, next(iter(self.inputs.values())))
        nodes = []
        for node in [*self.nodes, Node("Identity", [result.name], [OUTPUT], {})]:
            attributes = {name: stored(value) for name, value in node.attributes.items()}
            attributes["domain"] = _ML if node.operator == "LabelEncoder" else ""
            nodes.append(helper.make_node(node.operator, node.inputs, node.outputs, **attributes))
        graph = helper.make_graph(
            nodes,
            "rule",
            [helper.make_tensor_value_info(k, v.kind, ["rows"]) for k, v in self.inputs.items()],
            [helper.make_tensor_value_info(OUTPUT, INT64, ["rows"])],
            [numpy_helper.from_array(array, name) for name, array in self.constants.items()],
        )
        domains = sorted({node.domain for node in nodes})
        model = helper.make_model(
            graph,
            ir_version=_IR_VERSION,
            opset_imports=[helper.make_opsetid(domain, _OPSETS[domain]) for domain in domains],
            producer_name="abstain",
            producer_version=__version__,
        )
        helper.set_model_props(model, {"labels": json.dumps(list(labels))})
        return model


@greatest.register(OnnxOps)
def _(ops: OnnxOps, values: Sequence[Any]) -> Any:
    return ops.apply("Max", *values)
