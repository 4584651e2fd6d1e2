"""One threshold on a confidence: keep the model's answer, or abstain."""

from __future__ import annotations

import math
from abc import ABC
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError
from abstain._goals import checks
from abstain._goals.costs import Costs, given
from abstain._goals.prices import Prices, prices_of
from abstain._rows.base import Cases
from abstain._rules.interface import ModelScore, Value
from abstain._rules.judging.base import Judging
from abstain._rules.kinds.member import Bounded
from abstain._rules.kinds.window import checked_labels
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._types import Bools

_ONE_PRICE = frozenset({"error", "abstain", "reviewer_error"})


@dataclass(frozen=True)
class ByVerdict(Judging):
    """A model's answer is kept or not. The `classes` say whether it was wrong or right."""

    limits = ("error", "overall_error")
    label_advice = (
        " Here a label says whether the model's answer was right. If you have the true answers, "
        "compare two columns, as in 'truth == prediction'."
    )

    @property
    def named_classes(self) -> tuple[Any, ...]:
        return ()

    @property
    def wrong(self) -> Bools:
        return np.array([[True], [False]]).repeat(self.label_width, axis=1)

    def prices(self, costs: Costs | None) -> Prices:
        return gate_prices(costs)

    def class_names(self) -> list[str]:
        return ["model wrong", "model right"]


@dataclass(frozen=True, repr=False)
class Gated(Rule, ABC):
    """A rule that passes on a model's answers, and is judged by whether they were right.

    `_verdicts` are the labels that stood for wrong and for right in the fitting rows.
    """

    _verdicts: tuple[Any, ...] = field(default=(False, True), init=False, compare=False)

    def _to_fields(self) -> dict[str, Any]:
        return {"classes": [checks.label("A label", label) for label in self._verdicts]}

    def _reading_classes(self, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        if labels != self.labels:
            raise InputError(f"labels must be {list(self.labels)} for this {self._kind}.")
        verdicts = fields.take("classes", json_fields.each(checks.label))
        return self._with(verdicts=checked_labels(verdicts, 2))


@dataclass(frozen=True, repr=False)
class Gate(Gated, Bounded):
    """Decides `True`, keep the model's answer, if `score >= threshold`, and otherwise abstains.

    Args:
        threshold: The lowest confidence whose answer is kept.
        lower_is_positive: The score is an uncertainty: keep answers if `score < threshold`.

    Examples:
        >>> Gate(0.8).decide([0.95, 0.6]).to_list()
        [True, None]
    """

    _kind: ClassVar[str] = "gate"
    threshold: float
    _: KW_ONLY
    lower_is_positive: bool = False

    def __post_init__(self) -> None:
        self.__dict__.update(
            labels=(True,),
            threshold=checks.number("threshold", self.threshold),
            lower_is_positive=checks.flag("lower_is_positive", self.lower_is_positive),
        )

    @property
    def _is_shut(self) -> bool:
        return self.threshold == (-math.inf if self.lower_is_positive else math.inf)

    def _keeps(self, ops: Ops, score: Any) -> Any:
        return (ops.under if self.lower_is_positive else ops.at_least)(score, self.threshold)

    def _act(self, ops: Ops, cases: Cases) -> Any:
        return ops.case([(self._keeps(ops, cases.scores[0]), ops.answer(0))], ops.answer(ABSTAIN))

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        return constant_gate(True, self.lower_is_positive)._act(ops, cases)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        score = cases.scores[0]
        return ops.case([(ops.missing(score), math.inf)], self._shortfall(ops, score))

    def _shortfall(self, ops: Ops, score: Any) -> Any:
        """How far a score is from being kept."""
        past = ops.past(score, self.threshold if math.isfinite(self.threshold) else 0.0)
        return past if self.lower_is_positive else -past

    def _condition(self, score: str, owner: Rule) -> str:
        """When the gate keeps an answer, as part of the sentence of the rule that owns it."""
        if math.isinf(self.threshold):
            return f"whatever {score} is"
        sign = "<" if self.lower_is_positive else ">="
        return f"if {score} {sign} {owner._record.show(self.threshold)}"

    @property
    def _cuts(self) -> tuple[float]:
        return (self.threshold,)

    def _sentence(self) -> str:
        condition = self._condition(self._score_name(), self)
        if math.isinf(self.threshold):
            return f"Always {'abstain' if self._is_shut else 'keep the answer'}, {condition}."
        return f"Keep the answer {condition}, and otherwise abstain."

    def _bounds_for(self, value: Value) -> tuple[float, ...]:
        gate = constant_gate(True, self.lower_is_positive) if value == "guess" else self
        return (gate.threshold,)

    def _branches(self, ops: Ops, score: Any, bounds: Sequence[Any]) -> list[tuple[Any, Any]]:
        keeps = score < bounds[0] if self.lower_is_positive else score >= bounds[0]
        return [(keeps, ops.answer(0))]

    def _pattern(self, score: str) -> str:
        return f"keep the answer if {score} {'<' if self.lower_is_positive else '>='} threshold"

    @property
    def _judging(self) -> Judging:
        return ByVerdict(self._verdicts)

    def _models(self) -> list[ModelScore]:
        opened = constant_gate(True, self.lower_is_positive)._with(verdicts=self._verdicts)
        return [self._as_model(self._score_name(), 0, opened)]

    def _as_model(self, name: str, model: int, ungated: Rule) -> ModelScore:
        band = (self.threshold, math.inf) if self.lower_is_positive else (-math.inf, self.threshold)
        return ModelScore(name, model, self.lower_is_positive, band, ungated)

    def _action_names(self) -> list[str]:
        return ["keep the answer", "abstain"]

    @property
    def _thresholds(self) -> dict[str, float]:
        return {"threshold": self.threshold}

    def _bound_fields(self) -> dict[str, Any]:
        return {
            "threshold": json_fields.bound_to_json(self.threshold),
            "lower_is_positive": self.lower_is_positive,
        }

    @classmethod
    def _from_bound_fields(cls, fields: json_fields.Fields) -> Self:
        return cls(
            fields.take("threshold", json_fields.bound),
            lower_is_positive=fields.take("lower_is_positive", json_fields.boolean),
        )

    def _to_fields(self) -> dict[str, Any]:
        return self._bound_fields() | super()._to_fields()

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        return cls._from_bound_fields(fields)._reading_classes(fields, labels)

    def __repr__(self) -> str:
        flag = ", lower_is_positive=True" if self.lower_is_positive else ""
        return f"Gate(threshold={self.threshold!r}{flag})"


def constant_gate(is_open: bool, lower_is_positive: bool) -> Gate:
    """The gate that keeps every answer, or none."""
    threshold = math.inf if is_open == lower_is_positive else -math.inf
    return Gate(threshold, lower_is_positive=lower_is_positive)


def beyond_one_price(costs: Costs | None) -> list[str]:
    """The names of the costs that need to know more than whether an answer is right."""
    if costs is None:
        return []
    return ["a cost matrix"] if costs._matrix else sorted(set(given(costs)) - _ONE_PRICE)


def gate_prices(costs: Costs | None) -> Prices:
    """(wrong, right) x (keep, abstain)."""
    others = beyond_one_price(costs)
    if others:
        raise InputError(
            f"A gate or a cascade cannot take {' or '.join(others)}: it knows only "
            "whether an answer is right. Price a wrong one with error (--error-cost)."
        )
    return Prices(tuple(row[1:] for row in prices_of(costs, (0, 1)).cells))
