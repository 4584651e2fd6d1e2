"""Two thresholds on one score."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

from abstain._backends.ops import ABSTAIN, Ops
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import plain
from abstain._goals.limits import costs_of
from abstain._goals.prices import cost_columns, prices_of
from abstain._io.arrays import is_missing
from abstain._rows.base import Cases
from abstain._rules.interface import ModelScore, Value
from abstain._rules.kinds.member import HUGE, TINY, Bounded, safe_cost
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields


@dataclass(frozen=True, repr=False)
class Window(Bounded):
    """Negative if `score < lower`, positive if `score >= upper`, and otherwise abstain.

    Equal bounds make an ordinary threshold. Infinite bounds rule an answer out.

    Args:
        lower: The lowest score that is not called negative.
        upper: The lowest score that is called positive.
        labels: The negative and the positive label.
        lower_is_positive: Swap the two answers: scores under `lower` are then positive, and
            those from `upper` up negative.

    Examples:
        >>> print(Window(0.2, 0.8, labels=("ok", "fraud")))
        Answer 'ok' if score < 0.2, 'fraud' if score >= 0.8, and otherwise abstain.
    """

    _kind: ClassVar[str] = "window"
    lower: float
    upper: float
    _: KW_ONLY
    labels: tuple[Any, ...] = (0, 1)
    lower_is_positive: bool = False
    _single: float | None = field(default=None, init=False, compare=False)

    def __post_init__(self) -> None:
        self.__dict__.update(
            lower=checks.number("lower", self.lower),
            upper=checks.number("upper", self.upper),
            labels=checked_labels(self.labels, 2),
            lower_is_positive=checks.flag("lower_is_positive", self.lower_is_positive),
        )
        if self.lower > self.upper:
            raise InputError(f"lower ({self.lower!r}) must not be above upper ({self.upper!r}).")

    def _act(self, ops: Ops, cases: Cases) -> Any:
        low = int(self.lower_is_positive)
        return ops.case(
            [
                (ops.under(cases.scores[0], self.lower), ops.answer(low)),
                (ops.at_least(cases.scores[0], self.upper), ops.answer(1 - low)),
            ],
            ops.answer(ABSTAIN),
        )

    @property
    def _turn(self) -> float:
        """Where the guess changes: at the best single threshold, or failing that, midway."""
        if self._single is not None:
            return min(max(self._single, self.lower), self.upper)
        if (self.lower, self.upper) == (-math.inf, math.inf):
            raise InputError(
                "This window abstains on every score, so it has no guess and no order for a queue. "
                "Fit the rule again, which records the best single threshold, or give it a bound."
            )
        if math.isinf(self.lower) or math.isinf(self.upper):
            return self.upper if math.isinf(self.lower) else self.lower
        return max(self.lower / 2 + self.upper / 2, self.lower)

    def _guess(self, ops: Ops, cases: Cases) -> Any:
        return replace(self, lower=self._turn, upper=self._turn)._act(ops, cases)

    def _priority(self, ops: Ops, cases: Cases) -> Any:
        score = cases.scores[0]
        worth = self._worth(ops, score)
        if self._ranks_by:
            worth = self._review_saving(ops, cases, worth)
        return ops.case([(ops.missing(score), math.inf)], worth)

    @property
    def _ranks_by(self) -> tuple[str, ...]:
        return cost_columns(costs_of(self.goal)) if self.goal and self._record.chances else ()

    def _review_saving(self, ops: Ops, cases: Cases, position: Any) -> Any:
        """How much less a review is expected to cost than the guess, at the row's own costs."""
        assert self.goal is not None
        cells = prices_of(costs_of(self.goal), self.labels).cells
        at_negative, at_turn, at_positive = self._record.chances
        inside = ops.case([(position < TINY, 0.0), (position > HUGE, HUGE)], position)
        columns = {name: safe_cost(ops, cases.columns[name]) for name in self._ranks_by}
        savings = []
        for guess, at_bound in enumerate((at_negative, at_positive)):
            on_negative, on_positive = (
                (row[guess] + row[ABSTAIN] * -1.0).value(columns) for row in cells
            )
            chance = inside * (at_turn - at_bound) + at_bound
            savings.append(chance * (on_positive - on_negative) + on_negative)
        branches = [  # a row of unknown cost comes first
            (ops.missing(column) | (column > HUGE) | (column < -HUGE), HUGE)
            for column in (cases.columns[name] for name in self._ranks_by)
        ]
        low = int(self.lower_is_positive)
        branches.append((ops.under(cases.scores[0], self._turn), savings[low]))
        return ops.case(branches, savings[1 - low])

    def _worth(self, ops: Ops, score: Any) -> Any:
        """0 at either bound and 1 at the turn, in straight lines that go on beyond the bounds."""
        turn, lower, upper = self._turn, self.lower, self.upper
        if math.isinf(turn):
            bound = lower if turn > 0 else upper
            return ops.past(score, bound if math.isfinite(bound) else 0.0) * math.copysign(1, turn)
        widths = [width for width in (turn - lower, upper - turn) if 0 < width < math.inf] or [1.0]
        lower = lower if math.isfinite(lower) else turn - widths[0]
        upper = upper if math.isfinite(upper) else turn + widths[-1]
        rising = ops.past(score, lower, widths[0])
        return ops.case([(score < turn, rising)], -ops.past(score, upper, widths[-1]))

    @property
    def _cuts(self) -> Sequence[float]:
        return self.lower, self.upper

    def _models(self) -> list[ModelScore]:
        return [ModelScore(self._score_name(), 0, self.lower_is_positive, (self.lower, self.upper))]

    def _sentence(self) -> str:
        clause = self._clause(self._score_name(), self)
        return f"{clause[0].upper()}{clause[1:]}."

    def _clause(self, score: str, owner: Rule) -> str:
        """The window in words, as part of the sentence of the rule that owns it."""
        low, high = map(shown, self.labels[:: -1 if self.lower_is_positive else 1])
        if self.lower == math.inf or self.upper == -math.inf:
            return f"always answer {low if self.lower > 0 else high}, whatever {score} is"
        show = owner._record.show
        sides = [f"{low} if {score} < {show(self.lower)}"] if self.lower > -math.inf else []
        sides += [f"{high} if {score} >= {show(self.upper)}"] if self.upper < math.inf else []
        if not sides:
            return f"always abstain, whatever {score} is"
        if self.lower == self.upper:
            return f"answer {' and '.join(sides)}"
        return f"answer {', '.join(sides)}, and otherwise abstain"

    def _bounds_for(self, value: Value) -> tuple[float, ...]:
        return (self._turn, self._turn) if value == "guess" else (self.lower, self.upper)

    def _branches(self, ops: Ops, score: Any, bounds: Sequence[Any]) -> list[tuple[Any, Any]]:
        low = int(self.lower_is_positive)
        return [(score < bounds[0], ops.answer(low)), (score >= bounds[1], ops.answer(1 - low))]

    def _pattern(self, score: str) -> str:
        low, high = map(shown, self.labels[:: -1 if self.lower_is_positive else 1])
        return f"answer {low} if {score} < lower, {high} if {score} >= upper"

    @property
    def _thresholds(self) -> dict[str, float]:
        return {"lower": self.lower, "upper": self.upper}

    def _to_fields(self) -> dict[str, Any]:
        fields = {
            "lower": json_fields.bound_to_json(self.lower),
            "upper": json_fields.bound_to_json(self.upper),
            "lower_is_positive": self.lower_is_positive,
        }
        if self._single is not None:
            fields["guess_from"] = json_fields.bound_to_json(self._single)
        return fields

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        return cls(
            fields.take("lower", json_fields.bound),
            fields.take("upper", json_fields.bound),
            labels=labels,
            lower_is_positive=fields.take("lower_is_positive", json_fields.boolean),
        )._with(single=fields.maybe("guess_from", json_fields.bound))

    def __repr__(self) -> str:
        labels = "" if repr(self.labels) == "(0, 1)" else f", labels={self.labels!r}"
        flag = ", lower_is_positive=True" if self.lower_is_positive else ""
        return f"Window(lower={self.lower!r}, upper={self.upper!r}{labels}{flag})"


def models_of(owner: Rule, parts: Sequence[tuple[Window, int]]) -> list[ModelScore]:
    """`Rule._models` for windows on several models. A model's first window stands for it."""
    first = {model: window for window, model in reversed(parts)}
    return [
        first[model]._models()[0]._replace(name=owner._score_name(model), model=model)
        if model in first
        else ModelScore(owner._score_name(model), model, parts[0][0].lower_is_positive)
        for model in range(owner._reads.width)
    ]


def checked_labels(labels: Any, count: int) -> tuple[Any, ...]:
    """`labels` as a tuple of `count` different values, none of which looks like an abstention."""
    try:
        values = () if isinstance(labels, str) else tuple(map(plain, labels))
        if len(set(values)) == len(values) == count and not any(map(is_missing, values)):
            return values
    except TypeError:
        pass
    raise InputError(f"labels must be {count} different values, none missing: {shown(labels)}.")
