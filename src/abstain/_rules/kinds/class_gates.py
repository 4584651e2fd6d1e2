"""The best of many classes, behind a gate on the model's confidence."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.choosing import (
    Pick,
    answers,
    any_of,
    cheapest,
    greatest,
    picker,
    runner_up,
    sum_of,
)
from abstain._backends.ops import ABSTAIN, ArrayOps, Ops
from abstain._errors import InputError, listed, shown, unknown
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.prices import Prices, prices_of
from abstain._rows.base import Cases, Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import ModelScore, Value
from abstain._rules.judging.base import Judging, by_class
from abstain._rules.kinds.gate import Gate, beyond_one_price, constant_gate, gate_prices
from abstain._rules.kinds.window import checked_labels
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._types import LARGEST, Array, Bools, Floats, Ints

CONFIDENCES = ("probability", "margin", "entropy")
ROUNDING = 0.02
"""How far a probability may stray from 0 to 1, and a row's sum from 1."""

_HUGE = 1e300  # beyond this, PostgreSQL's arithmetic would fail where floats overflow
_CACHED = 1 << 17  # scores at a time
_MOST_LISTED = 30


@dataclass(frozen=True)
class BeyondAnswers(Judging):
    """Only the first `known` of the `classes` are answered. Any answer to the others is wrong."""

    known: int

    @property
    def wrong(self) -> Bools:
        return ~np.eye(len(self.classes), self.known, dtype=bool)

    def prices(self, costs: Costs | None) -> Prices:
        if beyond_one_price(costs):
            raise costs_lack(self.classes[self.known :])
        (error, review), _ = gate_prices(costs).cells
        others = ((error,) * self.known + (review,),) * (len(self.classes) - self.known)
        return Prices(prices_of(costs, self.classes[: self.known]).cells + others)


def costs_lack(classes: Sequence[Any]) -> InputError:
    """The error for costs by class, beside classes that the model does not know."""
    return InputError(
        f"Costs by class cannot price the rows labelled {listed(classes)}, which is none of the "
        "model's classes. Give one price for any error (--error-cost), or leave those rows out."
    )


@dataclass(frozen=True, repr=False)
class ClassGates(Rule):
    """Answers the best class if its confidence reaches that class's threshold, or abstains.

    The best class is the most probable, or with `error_costs`, the one of least expected cost.
    Of equals it is the first. A row that lacks any of its scores is an abstention. Entropy and
    `error_costs` need probabilities, and also abstain on a score under -0.02 or over 1.02.

    Args:
        thresholds: One for each label.
        labels: The classes, in the order of the score columns.
        gate_on: The confidence. `"probability"` is that of the best class, and `"margin"` is
            that less the highest of the others. `"entropy"`, in nats, is an uncertainty: it must
            be *under* the threshold.
        error_costs: The cost of each answer (columns) for each true class (rows).

    Examples:
        >>> rule = ClassGates([0.8, 0.5, 0.5], labels=["a", "b", "c"])
        >>> rule.decide([[0.7, 0.2, 0.1], [0.3, 0.6, 0.1], [0.9, 0.05, 0.05]]).to_list()
        [None, 'b', 'a']
    """

    _kind: ClassVar[str] = "class_gates"
    _takes_other_classes: ClassVar[bool] = True
    thresholds: Sequence[float]
    _: KW_ONLY
    labels: tuple[Any, ...]
    gate_on: str = "probability"
    error_costs: Sequence[Sequence[float]] | None = None
    _others: tuple[Any, ...] = field(default=(), init=False, compare=False)

    def __post_init__(self) -> None:
        if self.gate_on not in CONFIDENCES:
            raise unknown("gate_on", self.gate_on, CONFIDENCES)
        size = len(self.thresholds) if hasattr(self.thresholds, "__len__") else 0
        if size < 2:
            raise InputError("thresholds must have a number for each of two or more classes.")
        self.__dict__.update(
            labels=checked_labels(self.labels, size),
            thresholds=tuple(checks.number("A threshold", value) for value in self.thresholds),
        )
        if self.error_costs is not None:
            rows = [tuple(checks.price("An error cost", c) for c in r) for r in self.error_costs]
            if [len(row) for row in rows] != [size] * size:
                raise InputError(f"error_costs must have {size} rows of {size} costs.")
            self.__dict__["error_costs"] = tuple(rows)

    @cached_property
    def _reads(self) -> Reads:
        return Reads(len(self.labels), range(len(self.labels)), classes=self.labels)

    @property
    def _judging(self) -> Judging:
        if not self._others:
            return by_class(self.labels)
        return BeyondAnswers((*self.labels, *self._others), len(self.labels))

    @property
    def _has_probabilities(self) -> bool:
        """Whether the scores can be probabilities, going by those fitted and the thresholds."""
        bounds = [bound for bound in self.thresholds if math.isfinite(bound)]
        ends = [*bounds, *(end for scale in self._record.scales for end in scale)]
        return needs_probabilities(self) or all(-ROUNDING <= end <= 1 + ROUNDING for end in ends)

    @property
    def _confidence_name(self) -> str:
        """What sentences and charts call the confidence."""
        if self.gate_on == "probability" and not self._has_probabilities:
            return "score"
        return self.gate_on

    @cached_property
    def _is_shared(self) -> bool:
        return len(set(self.thresholds)) == 1

    # The fields as arrays, so that one request does not pay for converting a thousand of them.

    @cached_property
    def _bounds(self) -> Any:
        return np.array(self.thresholds)

    @cached_property
    def _error_costs(self) -> Floats:
        return np.array(self.error_costs)

    @cached_property
    def _gated_actions(self) -> Ints:
        """The action for each best class that passes its threshold."""
        shut = -math.inf if self.gate_on == "entropy" else math.inf
        return np.where(self._bounds == shut, ABSTAIN, np.arange(len(self.labels))).astype(np.int32)

    @cached_property
    def _shared_gate(self) -> Gate:
        return self._gate(0)

    def _gate(self, index: int) -> Gate:
        return Gate(self.thresholds[index], lower_is_positive=self.gate_on == "entropy")

    def _best(self, ops: Ops, scores: Sequence[Any]) -> tuple[Any, Pick]:
        """The score of each row's best class, and how to choose by that class."""
        if self.error_costs is None:
            own = greatest(ops, scores)
            return own, picker(ops, scores, own)
        pick = cheapest(ops, scores, self._error_costs)
        return pick(scores), pick

    def _act(self, ops: Ops, cases: Cases) -> Any:
        confidence, pick = confidence_in_best(self, ops, cases.scores)
        if self._is_shared:
            kept = self._shared_gate._keeps(ops, confidence)
        else:
            bound = pick(self._bounds)
            kept = confidence < bound if self.gate_on == "entropy" else confidence >= bound
        if kept is False:
            return ops.answer(ABSTAIN)
        lacking, abstain = self._unusable(ops, cases.scores), ops.answer(ABSTAIN)
        answer = pick(answers(ops, self._gated_actions))
        return ops.case([(lacking, abstain), (kept, answer)], abstain)

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        _, pick = self._best(ops, cases.scores)
        answer = pick(answers(ops, np.arange(len(self.labels), dtype=np.int32)))
        return ops.case([(self._unusable(ops, cases.scores), ops.answer(ABSTAIN))], answer)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        """How far the confidence is from its threshold. One that is infinite counts as 0 or 1."""
        confidence, pick = confidence_in_best(self, ops, cases.scores)
        bounds = [t if math.isfinite(t) else float(t > 0) for t in self.thresholds]
        short = (bounds[0] if self._is_shared else pick(bounds)) - ops.past(confidence, 0.0)
        unusable = self._unusable(ops, cases.scores)
        return ops.case([(unusable, math.inf)], -short if self.gate_on == "entropy" else short)

    def _unusable(self, ops: Ops, scores: Sequence[Any]) -> Any:
        if needs_probabilities(self):
            return any_of(
                ops, lambda p: ops.missing(p) | (p < -ROUNDING) | (p > 1 + ROUNDING), scores
            )
        return any_of(ops, ops.missing, scores)

    def _lacks(self, ops: Ops, cases: Cases) -> Any:
        return any_of(ops, ops.missing, cases.scores)

    def _compute(self, cases: Cases, value: Value) -> Array:
        with np.errstate(all="ignore"):
            parts = [self._express(ArrayOps(), Cases(p), value) for p in in_parts(cases.scores)]
        if not np.ndim(parts[0]):
            return np.full(len(cases), parts[0])
        return np.concatenate(parts)

    def _models(self) -> list[ModelScore]:
        gate = self._gate(0)
        opened = [constant_gate(True, gate.lower_is_positive).threshold] * len(self.labels)
        ungated = replace(self, thresholds=opened)._with(others=self._others)
        model = gate._as_model(self._confidence_name, 0, ungated)
        return [model if self._is_shared else model._replace(band=None)]

    def _model_rows(self, rows: Rows, model: int) -> Rows:
        """The confidence against whether the best class is right. No engine's column holds it."""
        assert isinstance(rows, MemoryRows)
        with np.errstate(all="ignore"):
            wide = [score.astype(np.float64) for score in rows.scores]
            score, pick = confidence_in_best(self, ArrayOps(), wide)
            right = pick(list(range(len(self.labels)))) == rows.truth
        score = np.where(self._lacks(ArrayOps(), rows.cases), np.nan, score.clip(-LARGEST, LARGEST))
        cases, verdicts = Cases([score], rows.columns), right.view(np.int8)
        judged = replace(rows.reweighted(), cases=cases, truth=verdicts, classes=(False, True))
        return judged.only(0)

    @property
    def _freedom(self) -> int:
        return len(set(self.thresholds))

    def _sentence(self) -> str:
        best = f"the {'most probable' if self._has_probabilities else 'highest-scoring'} class"
        if self.error_costs is not None:
            best = "the class of least expected cost"
        what = "the entropy" if self.gate_on == "entropy" else f"its {self._confidence_name}"
        if self._is_shared:
            gate = self._gate(0)
            if gate._is_shut:
                return "Always abstain, whatever the scores are."
            rest = ", and otherwise abstain" if math.isfinite(gate.threshold) else ""
            return f"Answer {best} {gate._condition(what, self)}{rest}."
        lines = [f"Take {best}, and answer"]
        for index, label in enumerate(self.labels[:_MOST_LISTED]):
            gate = self._gate(index)
            when = "never" if gate._is_shut else gate._condition(what, self)
            lines.append(f"  {shown(label)} {when},")
        more = len(self.labels) - _MOST_LISTED
        if more > 0:
            lines.append(f"  {more:,} more classes by their own thresholds,")
        return "\n".join([*lines, "and otherwise abstain."])

    @property
    def _thresholds(self) -> dict[str, float]:
        if self._is_shared:
            return {"threshold": self.thresholds[0]}
        return {f"class {k}": bound for k, bound in zip(self.labels, self.thresholds, strict=True)}

    def _to_fields(self) -> dict[str, Any]:
        others = [checks.label("A label", label) for label in self._others]
        return {
            "thresholds": [json_fields.bound_to_json(bound) for bound in self.thresholds],
            "gate_on": self.gate_on,
            "error_costs": self.error_costs and [list(row) for row in self.error_costs],
        } | ({"other_classes": others} if others else {})

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        each = json_fields.each
        return cls(
            fields.take("thresholds", each(json_fields.bound)),
            labels=labels,
            gate_on=fields.take("gate_on", json_fields.text),
            error_costs=fields.maybe("error_costs", each(each(checks.price))),
        )._with(others=read_other_classes(fields, labels))

    def __repr__(self) -> str:
        gate_on = f", gate_on={self.gate_on!r}" if self.gate_on != "probability" else ""
        costs = "" if self.error_costs is None else f", error_costs={self.error_costs!r}"
        return f"ClassGates(thresholds={self.thresholds!r}, labels={self.labels!r}{gate_on}{costs})"


def needs_probabilities(rule: ClassGates) -> bool:
    """Whether scores of another sort would make its confidence or its best class meaningless."""
    return rule.gate_on == "entropy" or rule.error_costs is not None


def confidence_in_best(rule: ClassGates, ops: Ops, scores: Sequence[Any]) -> tuple[Any, Pick]:
    """Each row's confidence, and how to choose by its best class."""
    own, pick = rule._best(ops, scores)
    if rule.gate_on == "entropy":
        return -sum_of(ops, lambda p: ops.case([(p > 0.0, p * ops.log(p))], 0.0), scores), pick
    if rule.gate_on == "margin":
        second = runner_up(ops, scores)
        if rule.error_costs is None:
            return _clipped(ops, own) - _clipped(ops, second), pick
        top = greatest(ops, scores)
        return own - ops.case([(own < top, top)], second), pick
    return own, pick


def read_other_classes(fields: json_fields.Fields, labels: tuple[Any, ...]) -> tuple[Any, ...]:
    """The true classes in a rule file that have no score column. None may repeat a label."""
    others = fields.maybe("other_classes", json_fields.each(checks.label)) or ()
    every = (*labels, *others)
    return checked_labels(every, len(every))[len(labels) :]


def _clipped(ops: Ops, value: Any) -> Any:
    return greatest(ops, [-greatest(ops, [-value, -_HUGE]), -_HUGE])


def in_parts(scores: Sequence[Floats]) -> Iterator[Any]:
    """Blocks of classes x a few rows, which fit the cache, so that memory is read only once."""
    step = max(_CACHED // len(scores), 2048)
    for start in range(0, max(len(scores[0]), 1), step):
        rows = Cases(scores).take(slice(start, start + step))
        yield np.ascontiguousarray(rows.scores, np.float64)
