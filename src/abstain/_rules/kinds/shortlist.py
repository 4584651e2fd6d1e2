"""A few classes for each row, among which a reviewer picks the true one."""

from __future__ import annotations

import json
import math
from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._rows.base import Cases
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import ModelScore, Value
from abstain._rules.judging.base import Judging
from abstain._rules.judging.by_list import ByList
from abstain._rules.kinds.class_gates import ROUNDING, in_parts, read_other_classes
from abstain._rules.kinds.listing import Listing
from abstain._rules.kinds.window import checked_labels
from abstain._rules.saving import fields as json_fields
from abstain._solve.recalibration import Recalibration
from abstain._text import amount
from abstain._types import LARGEST, Array, Bools, Floats, Ints

_MOST_LISTED = 30


class _Block(NamedTuple):
    """Some rows' best lists. The chances and `listed` are classes x rows."""

    rows: slice
    chances: Floats
    listed: Bools
    usable: Bools


@dataclass(frozen=True, repr=False)
class Shortlist(Listing):
    """Lists the likeliest class and every other that is likely enough, or abstains.

    With `thresholds`, a further class is listed if its score reaches its threshold, and the rule
    abstains only on a row that lacks a score.

    With `error_cost`, the list is the one of least expected cost: a further class is listed if
    its probability times `error_cost` is above `extra_cost`. The rule abstains if `abstain_cost`
    is lower still, or if a score is under -0.02 or over 1.02. A fitted rule of this sort first
    recalibrates the probabilities.

    Args:
        thresholds: One for each label.
        labels: The classes, in the order of the score columns.
        error_cost: The price of a list that lacks the true class, in place of `thresholds`.
        extra_cost: The price of each class after the first.
        abstain_cost: The price of abstaining, beside `error_cost`.

    Examples:
        >>> rule = Shortlist(labels=[*"abc"], error_cost=1, extra_cost=0.15, abstain_cost=0.2)
        >>> rule.decide([[0.9, 0.1, 0.0], [0.3, 0.7, 0.0], [0.3, 0.3, 0.4]]).to_list()
        [['a'], ['b', 'a'], None]
    """

    _kind: ClassVar[str] = "shortlist"
    _takes_other_classes: ClassVar[bool] = True
    _format: ClassVar[int] = 2
    thresholds: Sequence[float] | None = None
    _: KW_ONLY
    labels: tuple[Any, ...]
    error_cost: float | None = None
    extra_cost: float = 0
    abstain_cost: float | None = None
    _recalibration: tuple[Any, ...] = field(default=(), init=False)
    _others: tuple[Any, ...] = field(default=(), init=False, compare=False)

    def __post_init__(self) -> None:
        size = len(self.labels) if hasattr(self.labels, "__len__") else 0
        if size < 2:
            raise InputError(f"labels must list two or more classes, not {shown(self.labels)}.")
        self.__dict__["labels"] = checked_labels(self.labels, size)
        self.__dict__["extra_cost"] = checks.price("extra_cost", self.extra_cost)
        prices = {"error_cost": self.error_cost, "abstain_cost": self.abstain_cost}
        if {price is None for price in prices.values()} != {self.thresholds is not None}:
            raise InputError("A Shortlist takes either thresholds, or error_cost and abstain_cost.")
        if self.thresholds is None:
            self.__dict__.update({name: checks.price(name, x) for name, x in prices.items()})
        elif not hasattr(self.thresholds, "__len__") or len(self.thresholds) != size:
            raise InputError(f"thresholds must have a number for each of the {size} labels.")
        else:
            bounds = (checks.number("A threshold", value) for value in self.thresholds)
            self.__dict__["thresholds"] = tuple(bounds)

    @property
    def _answers(self) -> Sequence[Any]:
        return range(1, len(self.labels) + 1)

    @property
    def _reads(self) -> Reads:
        size = len(self.labels)
        return Reads(size, range(size), classes=self.labels)

    @property
    def _judging(self) -> Judging:
        classes = (*self.labels, *self._others)
        return ByList(classes, len(self.labels), self.extra_cost, self._holds, self._lists)

    def _blocks(self, cases: Cases) -> Iterator[_Block]:
        start = 0
        for scores in in_parts(cases.scores):
            usable = ~np.isnan(scores).any(axis=0)
            if self.error_cost is None:
                chances = scores.clip(-LARGEST, LARGEST)
                listed = chances >= np.array(self.thresholds)[:, None]
            else:
                usable &= ((scores >= -ROUNDING) & (scores <= 1 + ROUNDING)).all(axis=0)
                chances = np.where(usable, scores, 0.0)
                if self._recalibration:
                    chances = Recalibration(*self._recalibration).chances(chances)
                listed = self.error_cost * chances > self.extra_cost
            listed[chances.argmax(axis=0), np.arange(len(usable))] = True
            yield _Block(slice(start, start + len(usable)), chances, listed & usable, usable)
            start += len(usable)

    def _compute(self, cases: Cases, value: Value) -> Array:
        """A decision or a guess is the length of the row's list, less one."""
        found = np.empty(len(cases), np.float64 if value == "priority" else np.intp)
        for block in self._blocks(cases):
            more = block.listed.sum(axis=0) - 1
            if value == "priority":
                found[block.rows] = np.where(block.usable, self._worth(block, more), math.inf)
            elif value == "decision" and self.error_cost is not None:
                found[block.rows] = np.where(self._worth(block, more) > 0, ABSTAIN, more)
            else:
                found[block.rows] = more
        return found

    def _worth(self, block: _Block, more: Ints) -> Floats:
        """What a review would save, or without costs, the chance that the list misses."""
        with np.errstate(all="ignore"):
            miss: Floats = 1 - block.chances.sum(axis=0, where=block.listed)
        if self.error_cost is None or self.abstain_cost is None:
            return np.nan_to_num(miss)
        return self.error_cost * miss + self.extra_cost * more - self.abstain_cost

    def _holds(self, cases: Cases, truth: Ints) -> Bools:
        held = truth < len(self.labels)
        for block in self._blocks(cases):
            own = np.where(held[block.rows], truth[block.rows], 0)
            held[block.rows] &= block.listed[own, np.arange(len(own))]
        return held

    def _lists(self, cases: Cases) -> Bools:
        return np.vstack([block.listed.T for block in self._blocks(cases)])

    def _entries(self, cases: Cases) -> tuple[Ints, Ints]:
        found = []
        for block in self._blocks(cases):
            rows, classes = block.listed.T.nonzero()
            order = np.lexsort((-block.chances[classes, rows], rows))
            found.append((rows + block.rows.start, classes[order]))
        rows, classes = map(np.concatenate, zip(*found, strict=True))
        return rows, classes

    def _models(self) -> list[ModelScore]:
        return []

    def _action_names(self) -> list[str]:
        return [*(f"list of {more + 1}" for more in range(len(self.labels))), "abstain"]

    def _sentence(self) -> str:
        if self.thresholds is None:
            return self._priced_sentence()
        start = "List the class with the highest score"
        if len(set(self.thresholds)) == 1:
            bound = self.thresholds[0]
            if math.isinf(bound):
                return "List every class." if bound < 0 else f"{start}, and no other."
            return f"{start}, and every other whose score >= {self._record.show(bound)}."
        lines = [f"{start}, and also"]
        for label, bound in [*zip(self.labels, self.thresholds, strict=True)][:_MOST_LISTED]:
            endless = "always" if bound < 0 else "never"
            when = endless if math.isinf(bound) else f"if its score >= {self._record.show(bound)}"
            lines.append(f"  {shown(label)} {when},")
        more = len(self.labels) - _MOST_LISTED
        if more > 0:
            lines.append(f"  {more:,} more classes by their own thresholds,")
        return "\n".join(lines).removesuffix(",") + "."

    def _priced_sentence(self) -> str:
        what = "recalibrated probability" if self._recalibration else "probability"
        bound = self.extra_cost / self.error_cost if self.error_cost else 1
        others = "no other" if bound >= 0.5 else f"every other whose {what} > {bound:.6g}"
        return (
            f"List the likeliest class, and {others}.\n"
            f"Abstain if that list is expected to cost more than {amount(self.abstain_cost)}."
        )

    @property
    def _thresholds(self) -> dict[str, float]:
        if not self.thresholds:
            return {}
        if len(set(self.thresholds)) == 1:
            return {"threshold": self.thresholds[0]}
        return {f"class {k}": bound for k, bound in zip(self.labels, self.thresholds, strict=True)}

    def _to_fields(self) -> dict[str, Any]:
        numbers = self._recalibration and Recalibration(*self._recalibration)._asdict()
        return {
            "thresholds": self.thresholds and [*map(json_fields.bound_to_json, self.thresholds)],
            "error_cost": self.error_cost,
            "extra_cost": self.extra_cost,
            "abstain_cost": self.abstain_cost,
            "recalibration": json.loads(json.dumps(numbers or None)),  # with lists for tuples
            "other_classes": [checks.label("A label", label) for label in self._others],
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        each = json_fields.each
        rule = cls(
            fields.maybe("thresholds", each(json_fields.bound)),
            labels=labels,
            error_cost=fields.maybe("error_cost", checks.price),
            extra_cost=fields.take("extra_cost", checks.price),
            abstain_cost=fields.maybe("abstain_cost", checks.price),
        )
        numbers = fields.maybe("recalibration", json_fields.record(rule._read_recalibration))
        others = read_other_classes(fields, labels)
        return rule._with(others=others, recalibration=tuple(numbers or ()))

    def _read_recalibration(self, fields: json_fields.Fields) -> Recalibration:
        if self.thresholds is not None:
            raise InputError("recalibration is for a rule with error_cost, not with thresholds.")
        each, coefficient, size = json_fields.each, json_fields.coefficient, len(self.labels)
        floor, power = fields.take("floor", checks.open_share), fields.take("power", coefficient)
        offsets = fields.take("offsets", each(coefficient))
        matrix = fields.maybe("matrix", each(each(coefficient)))
        if len(offsets) not in (size, size + 1):
            raise InputError(f"recalibration.offsets must have {size} or {size + 1} numbers.")
        if matrix is not None and [*map(len, matrix)] != [len(offsets)] * size:
            raise InputError(f"recalibration.matrix must have {size} rows of {len(offsets)}.")
        return Recalibration(floor, power, offsets, matrix)

    def __repr__(self) -> str:
        names = ("thresholds", "labels", "error_cost", "extra_cost", "abstain_cost")
        values = {name: getattr(self, name) for name in names}
        given = (f"{name}={value!r}" for name, value in values.items() if value is not None)
        return f"Shortlist({', '.join(given)})"
