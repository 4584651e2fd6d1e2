"""All the labels that apply to an item, or an abstention on the whole item."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any, ClassVar, Self

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Costs, given
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, as_linear
from abstain._rows.base import Cases, Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import ModelScore, Value
from abstain._rules.judging.base import Judging
from abstain._rules.kinds.class_gates import ROUNDING
from abstain._rules.kinds.gate import ByVerdict, Gated, gate_prices
from abstain._rules.kinds.listing import Listing
from abstain._rules.kinds.window import checked_labels
from abstain._rules.saving import fields as json_fields
from abstain._solve.special import expit, logit
from abstain._text import amount, printable
from abstain._types import Array, Bools, Floats, Ints

FLOOR = 1e-6
"""A calibration takes no probability to be nearer than this to 0 or 1."""

_MISSED, _ADDED = "\0missed", "\0added"  # keys among the columns of `Cases`, which no column has
_PRICED = frozenset({"false_negative", "false_positive", "error", "abstain"})
_MOST_LINES = 30


@dataclass(frozen=True)
class ByLabels(ByVerdict):
    """An answer is right if every label is, and each wrong label is paid for.

    The `classes` are what a label column holds where its label does not apply, and where it does.

    Attributes:
        lists: For some rows, rows x labels: whether each label is listed.
    """

    label_advice = " Each label column says whether its label applies."
    columns_advice = " This rule takes a column for each label."

    labels: tuple[Any, ...]
    lists: Callable[[Cases], Bools] = field(compare=False)

    @property
    def label_width(self) -> int:
        return len(self.labels)

    @property
    def wrong(self) -> Bools:
        return np.array([[True], [False]])

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        assert cases is not None
        is_right: Bools = np.all(self.lists(cases) == truth, axis=1)
        return is_right.view(np.int8)

    def columns(self, cases: Cases, truth: Ints | None = None) -> Mapping[str, Floats]:
        listed = self.lists(cases)
        applies = ~listed if truth is None else truth > 0
        missed = np.sum(applies & ~listed, axis=1, dtype=np.float64)
        added = np.sum(listed & ~applies, axis=1, dtype=np.float64)
        return {**cases.columns, _MISSED: missed, _ADDED: added}

    def answers(self, cases: Cases) -> Bools:
        return self.lists(cases)

    def prices(self, costs: Costs | None) -> Prices:
        if costs is None:
            return gate_prices(None)
        false_negative, false_positive = label_prices(costs)
        wrong = Linear(0, ((_MISSED, false_negative), (_ADDED, false_positive)))
        review = as_linear(costs.abstain)
        return Prices(((wrong, review), (Linear(), review)))

    def of_constant(self, action: int) -> Judging:
        """The constant answer is that no label applies."""
        return replace(self, lists=lambda cases: np.zeros((len(cases), len(self.labels)), bool))

    def class_names(self) -> list[str]:
        return ["any label wrong", "all labels right"]


def label_prices(costs: Costs) -> tuple[float, float]:
    """What a missed label costs, and a false one."""
    others = ["a cost matrix"] if costs._matrix else sorted(given(costs).keys() - _PRICED)
    if others:
        raise InputError(
            f"A multilabel rule cannot be priced by {' or '.join(others)}. Give false_negative and "
            "false_positive (--fn-cost, --fp-cost) for each wrong label, and abstain "
            "(--abstain-cost) for the item."
        )
    missed = as_linear(costs.false_negative, costs.error)
    added = as_linear(costs.false_positive, costs.error)
    if missed.terms or added.terms:
        raise InputError("A multilabel rule takes the cost of a wrong label as one number.")
    return missed.constant, added.constant


def log_odds_of(probability: Floats) -> Floats:
    """What a calibration reads of a score."""
    return logit(probability.astype(np.float64).clip(FLOOR, 1 - FLOOR))


@dataclass(frozen=True, repr=False)
class Multilabel(Gated, Listing):
    """Lists the labels that apply to an item, or abstains on the item if its risk is too high.

    With prices, a label is listed if that is expected to cost less than leaving it out, and the
    risk is the expected cost of all the item's labels. Without them, a label is listed if its
    probability is above a half, and the risk is the chance that any label is wrong, were they
    independent. A fitted rule first calibrates each label's probability.

    The rule also abstains if any score is missing, under -0.02 or over 1.02.

    Args:
        threshold: The risk from which the rule abstains.
        labels: The labels, in the order of the score columns and of each list.
        false_negative: The price of leaving out a label that applies.
        false_positive: The price of listing a label that does not.

    Examples:
        >>> rule = Multilabel(0.3, labels=["spam", "abuse"])
        >>> rule.decide([[0.9, 0.95], [0.1, 0.0], [0.9, 0.4]]).to_list()
        [['spam', 'abuse'], [], None]
    """

    _kind: ClassVar[str] = "multilabel"
    _format: ClassVar[int] = 3
    threshold: float
    _: KW_ONLY
    labels: tuple[Any, ...]
    false_negative: float | None = None
    false_positive: float | None = None
    _calibration: tuple[tuple[float, float], ...] = field(default=(), init=False)

    def __post_init__(self) -> None:
        size = len(self.labels) if hasattr(self.labels, "__len__") else 0
        if size < 2:
            raise InputError(f"labels must list two or more labels, not {shown(self.labels)}.")
        self.__dict__["labels"] = checked_labels(self.labels, size)
        self.__dict__["threshold"] = checks.number("threshold", self.threshold)
        if (self.false_negative is None) != (self.false_positive is None):
            raise InputError("Give both false_negative and false_positive, or neither.")
        for name in ("false_negative", "false_positive") if self._is_priced else ():
            self.__dict__[name] = checks.price(name, getattr(self, name))

    @property
    def _is_priced(self) -> bool:
        return self.false_negative is not None

    @property
    def _prices(self) -> tuple[float, float]:
        if self.false_negative is None or self.false_positive is None:
            return 1.0, 1.0
        return self.false_negative, self.false_positive

    @property
    def _answers(self) -> Sequence[Any]:
        return (True,)

    @property
    def _reads(self) -> Reads:
        size = len(self.labels)
        return Reads(size, range(size), classes=self.labels)

    @property
    def _judging(self) -> ByLabels:
        return ByLabels(self._verdicts, self.labels, self._lists)

    def _stakes(self, cases: Cases) -> Iterator[tuple[Floats, Floats]]:
        """For each label, the expected cost of leaving it out and of listing it, or NaN."""
        false_negative, false_positive = self._prices
        for index, score in enumerate(cases.scores):
            chance = score.astype(np.float64).clip(0, 1)
            if self._calibration:
                slope, offset = self._calibration[index]
                chance = expit(slope * log_odds_of(chance) + offset)
            chance[(score < -ROUNDING) | (score > 1 + ROUNDING)] = np.nan
            yield chance * false_negative, (1 - chance) * false_positive

    def _lists(self, cases: Cases) -> Bools:
        return np.column_stack([leaving > listing for leaving, listing in self._stakes(cases)])

    def _risk(self, cases: Cases) -> Floats:
        """It is infinite on a row without usable scores."""
        risk = np.zeros(len(cases))
        for leaving, listing in self._stakes(cases):
            own = np.minimum(leaving, listing)
            risk += own if self._is_priced else own * (1 - risk)
        return np.where(np.isnan(risk), math.inf, risk)

    def _compute(self, cases: Cases, value: Value) -> Array:
        risk = self._risk(cases)
        if value == "priority":
            return risk - self.threshold if math.isfinite(self.threshold) else risk
        limit = math.inf if value == "guess" else self.threshold
        return np.where(risk < limit, 0, ABSTAIN)

    def _entries(self, cases: Cases) -> tuple[Ints, Ints]:
        rows, indices = self._lists(cases).nonzero()
        return rows, indices

    def _models(self) -> list[ModelScore]:
        ungated = replace(self, threshold=math.inf)
        ungated = ungated._with(verdicts=self._verdicts, calibration=self._calibration)
        return [ModelScore(self._risk_name, 0, True, (self.threshold, math.inf), ungated)]

    def _model_rows(self, rows: Rows, model: int) -> MemoryRows:
        """The risk against whether every label is right, with the columns that price an error."""
        assert isinstance(rows, MemoryRows)
        risk, judging = self._risk(rows.cases), self._judging
        cases = replace(rows.cases, scores=[risk], columns=judging.columns(rows.cases, rows.truth))
        right = judging.class_of(rows.truth, np.zeros(len(rows), np.intp), rows.cases)
        judged = replace(rows, cases=cases, truth=right, classes=(False, True), score_columns=())
        return judged.take(np.isfinite(risk).nonzero()[0])

    @property
    def _risk_name(self) -> str:
        return "expected cost" if self._is_priced else "chance of being wrong"

    def _action_names(self) -> list[str]:
        return ["answer", "abstain"]

    def _sentence(self) -> str:
        start = "List each label that meets its condition in the table."
        if math.isinf(self.threshold):
            return f"{start} {'Always' if self.threshold < 0 else 'Never'} abstain."
        bound = self._record.show(self.threshold)
        return f"{start}\nAbstain on the whole item if that list's {self._risk_name} >= {bound}."

    def _bounds_table(self) -> list[list[str]]:
        lines = [["label", "listed"]]
        for index, label in enumerate(self.labels[:_MOST_LINES]):
            lines.append([printable(str(label)), self._condition(index)])
        if len(self.labels) > _MOST_LINES:
            lines.append([f"{len(self.labels) - _MOST_LINES:,} more", "by their own thresholds"])
        return lines

    def _condition(self, index: int) -> str:
        """When a label is listed, in terms of its own score."""
        ends = Cases([np.array([0.0, 1.0])] * len(self.labels))
        at_zero, at_one = self._lists(ends)[:, index]
        if at_zero == at_one:
            return "always" if at_one else "never"
        false_negative, false_positive = self._prices
        bound = np.array(false_positive / (false_negative + false_positive))
        if self._calibration:
            slope, offset = self._calibration[index]
            bound = expit((logit(bound) - offset) / slope)
        return f"if {self._score_name(index)} {'>' if at_one else '<'} {amount(float(bound), 6)}"

    @property
    def _thresholds(self) -> dict[str, float]:
        return {"threshold": self.threshold}

    def _to_fields(self) -> dict[str, Any]:
        return {
            "threshold": json_fields.bound_to_json(self.threshold),
            "false_negative": self.false_negative,
            "false_positive": self.false_positive,
            "calibration": [{"slope": a, "offset": b} for a, b in self._calibration] or None,
            **super()._to_fields(),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        rule = cls(
            fields.take("threshold", json_fields.bound),
            labels=labels,
            false_negative=fields.maybe("false_negative", checks.price),
            false_positive=fields.maybe("false_positive", checks.price),
        )
        lines = fields.maybe("calibration", json_fields.each(json_fields.record(_read_line)))
        if lines is not None and len(lines) != len(labels):
            raise InputError(f"calibration needs an entry for each of the {len(labels)} labels.")
        return rule._reading_classes(fields, labels)._with(calibration=lines or ())

    def __repr__(self) -> str:
        prices = ""
        if self._is_priced:
            prices = f", false_negative={self.false_negative}, false_positive={self.false_positive}"
        return f"Multilabel(threshold={self.threshold!r}, labels={self.labels!r}{prices})"


def _read_line(fields: json_fields.Fields) -> tuple[float, float]:
    coefficient = json_fields.coefficient
    return fields.take("slope", coefficient), fields.take("offset", coefficient)
