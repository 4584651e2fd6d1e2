"""A rule for each category of row."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, field, replace
from functools import cached_property, partial
from typing import Any, ClassVar, Self, cast

import numpy as np

from abstain._backends.categories import (
    Category,
    Readings,
    chosen,
    place_in,
    places_by_text,
    tables_of,
)
from abstain._backends.ops import Ops
from abstain._backends.texts import one_spelling
from abstain._errors import InputError, listed, shown
from abstain._goals import checks
from abstain._goals.costs import plain
from abstain._io.arrays import is_missing
from abstain._io.columns import Coded, spelling
from abstain._io.joined import JoinedPlaces, joined_fields
from abstain._rows.base import Cases, Rows
from abstain._rules.deciding.reading import Reads
from abstain._rules.interface import ModelScore, Value
from abstain._rules.judging.base import Judging
from abstain._rules.kinds.composite import Composite
from abstain._rules.kinds.expected_cost import ExpectedCost
from abstain._rules.kinds.gate import Gate
from abstain._rules.kinds.member import Member
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._rules.saving import fields as json_fields
from abstain._rules.saving.file_format import rule_from
from abstain._text import percent, printable
from abstain._types import Array, Ints

_MEMBERS: dict[str, type[Rule]] = {rule._kind: rule for rule in (Window, Gate, ExpectedCost)}
_MOST_LISTED = 25


@dataclass(frozen=True, repr=False)
class Segments(Composite):
    """Decides each row by the rule of its segment, such as its country.

    A category is matched whatever its type, so 7, 7.0 and "7.00" are one, as are a date and its
    text. Spaces around it are ignored. In a file, a text that is none of the categories also
    matches in any letter case.

    Args:
        rules: The rule for each category. All are windows, gates or expected-cost rules, with the
            same labels.
        default: The rule for a row whose category is missing or is not among them. A fit gives
            the pooled rule, or under a certified goal one that always abstains.
        column: The name of the column of categories, for deciding with `data=` and in SQL.

    Examples:
        >>> rule = Segments({"DE": Window(2, 4), "FR": Window(6, 8)}, Window(4, 6))
        >>> rule.decide([5, 5, 7], by=["DE", "FR", "FR"]).to_list()
        [1, 0, None]
    """

    _kind: ClassVar[str] = "segments"
    _format: ClassVar[int] = 2
    rules: Mapping[Any, Rule] = field(compare=False)
    default: Rule
    _: KW_ONLY
    column: str | None = field(default=None, compare=False)
    _by_text: frozenset[tuple[str, Rule]] = field(default=frozenset(), init=False)

    def __post_init__(self) -> None:
        if not isinstance(self.rules, Mapping):
            raise InputError(f"rules must map each category to a rule, not {shown(self.rules)}.")
        rules = {plain(key): rule for key, rule in self.rules.items()}
        if type(self.default) not in _MEMBERS.values():
            raise InputError(
                f"default must be a Window, a Gate or an ExpectedCost, not {shown(self.default)}."
            )
        for key, rule in rules.items():
            if is_missing(key):
                raise InputError("A missing category has no rule of its own: it gets the default.")
            if type(rule) is not type(self.default) or _traits(rule) != _traits(self.default):
                raise InputError(
                    f"The rule for {shown(key)} must be of the default's kind, with the same "
                    f"labels, direction and cost columns, and is {shown(rule)}."
                )
        texts: dict[str, Any] = {}
        for key in rules:
            twin = texts.setdefault(str(key), key)
            if twin is not key:
                raise InputError(
                    f"The categories {listed([twin, key])} are written alike. Give them one type."
                )
        self.__dict__.update(
            rules=rules,
            labels=self.default.labels,
            column=None if self.column is None else json_fields.text("column", self.column),
            _by_text=frozenset((one_spelling(str(key)), rule) for key, rule in rules.items()),
        )

    @cached_property
    def _reads(self) -> Reads:
        has_text = any(isinstance(key, str) for key in self.rules)
        return replace(
            self.default._reads,
            categories=("by", "segment"),
            by=self.column,
            by_text=has_text and not joined_fields(self.column),
        )

    @property
    def _judging(self) -> Judging:
        return self.default._judging

    def _action_names(self) -> list[str]:
        return self.default._action_names()

    # Finding a row's rule. Its place is its index into `_all`.

    @cached_property
    def _all(self) -> list[Member]:
        return cast("list[Member]", [*self.rules.values(), self.default])

    @cached_property
    def _rankers(self) -> list[Member]:
        """For each place, the rule whose priority it has.

        A rule that always abstains has no bounds to measure from. The default stands in for it,
        or if that abstains always too, the rule that is next most cautious.
        """
        answering = [rule for rule in self._all if _caution(rule) < math.inf]
        stand_in = self._all[-1]
        if answering and _caution(stand_in) == math.inf:
            stand_in = max(answering, key=_caution)
        rules = [stand_in if answering and _caution(r) == math.inf else r for r in self._all]
        return [rule._with(goal=self.goal or rule.goal) for rule in rules]

    def _rules_for(self, value: Value) -> list[Member]:
        return self._rankers if value == "priority" else self._all

    @cached_property
    def _ranks_by(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys(name for rule in self._rankers for name in rule._ranks_by))

    @cached_property
    def _places(self) -> dict[str, int]:
        return places_by_text(list(self.rules))

    @cached_property
    def _tables(self) -> Readings:
        return tables_of(list(self.rules))

    @cached_property
    def _joined(self) -> JoinedPlaces:
        return JoinedPlaces(list(self.rules))

    @cached_property
    def _loose_places(self) -> dict[str, int]:
        return {spelling(key): at for at, key in reversed([*enumerate(self.rules)])}

    def _place(self, category: Any, from_text: bool = False) -> int:
        if category is None:
            return len(self.rules)
        if str(category) in self._places:
            return self._places[str(category)]
        if from_text and spelling(category) in self._loose_places:
            return self._loose_places[spelling(category)]
        if joined_fields(self.column):
            return self._joined.place(category, len(self.rules))
        return place_in(self._tables, category, len(self.rules))

    def _row_places(self, cases: Cases) -> Ints:
        by: Coded = categories_of(cases)
        places = np.full(len(by.values) + 1, len(self.rules), np.min_scalar_type(len(self.rules)))
        present = np.zeros(len(places), dtype=bool)
        present[by.codes] = True
        for code in present[:-1].nonzero()[0].tolist():
            places[code] = self._place(by.values[code], by.from_text)
        return places[by.codes]

    @property
    def _freedom(self) -> int:
        return len(self.rules)

    def _in_segment(self, key: Any) -> Rule | None:
        at = self._place(key, from_text=True)
        return self._all[at] if at < len(self.rules) else None

    # Deciding.

    def _compute(self, cases: Cases, value: Value) -> Array:
        places = self._row_places(cases)
        order, sizes = places.argsort(kind="stable"), np.bincount(places)
        used, numbers = sizes.nonzero()[0], Cases(cases.scores, cases.columns)
        found = np.empty(len(cases), np.float64 if value == "priority" else np.int32)
        for at, rows in zip(used, np.split(order, sizes[used].cumsum()), strict=False):
            found[rows] = self._rules_for(value)[at]._compute(numbers.take(rows), value)
        return found

    def _express(self, ops: Ops, cases: Cases, value: Value) -> Any:
        by = categories_of(cases)
        if not isinstance(by, Category):
            return self._compute(cases, value)
        tables = self._tables
        if by.labels is not None:
            places = {cell: self._place(label, by.from_text) for cell, label in by.labels.items()}
            tables = Readings({cell: at for cell, at in places.items() if at < len(self.rules)})
        own = partial(chosen, ops, by.column, tables)
        if isinstance(by.column, list):
            own = partial(self._joined.chosen, ops, by.column)
        elif joined_fields(self.column) and by.labels is None:
            raise InputError(f"This rule reads its segments from the columns {self.column}.")
        return self._all[-1]._express_for_segments(ops, cases, value, self._rules_for(value), own)

    def _on_record(self, record: Mapping[Any, Any], score: float) -> int | None:
        category = record.get(self.column)
        at = self._places.get(str(category)) if type(category) in (str, int) else None
        return None if at is None else self._all[at]._on_record(record, score)

    def _unseen(self, cases: Cases) -> int:
        return int(np.count_nonzero(self._row_places(cases) == len(self.rules)))

    def _unpriced(self, cases: Cases) -> int:
        return self.default._unpriced(cases)

    # Showing and saving.

    def _models(self) -> list[ModelScore]:
        return [self.default._models()[0]._replace(name=self._score_name(), band=None)]

    def _model_rows(self, rows: Rows, model: int) -> Rows:
        return self.default._model_rows(rows, model)

    def _sentence(self) -> str:
        where = f" of {printable(self.column)}" if self.column else ""
        return self._all[-1]._sentence_for_segments(self, len(self.rules), where)

    def _bounds_table(self) -> list[list[str]]:
        return [line[:-2] for line in self._lines()]

    def _table(self) -> list[list[str]]:
        return self._lines() if self._record.rows else self._bounds_table()

    def _lines(self) -> list[list[str]]:
        """Each of the largest segments with its bounds, and two figures from its fit."""
        names = list(self._all[-1]._segment_bounds())
        largest = sorted(self.rules, key=lambda key: -self.rules[key]._record.rows)
        kept = set(largest[:_MOST_LISTED])

        def line(name: str, rule: Rule, rows: int) -> list[str]:
            bounds = (rule._record.show(rule._thresholds[each]) for each in names)
            fitted = [f"{rows:,}", percent(rule.shares.get(None))] if rows else ["", ""]
            return [name, *bounds, *fitted]

        lines = [["segment", *names, "fitting rows", "abstention"]]
        lines += [
            line(printable(str(key)), rule, rule._record.rows)
            for key, rule in self.rules.items()
            if key in kept
        ]
        more = len(largest) - len(kept)
        if more:
            lines.append([f"({more:,} smaller ones)", *[""] * (len(names) + 2)])
        lines.append(line("(any other)", self.default, 0))
        return lines

    def _to_fields(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "segments": [
                {"segment": json_fields.category(key), "rule": rule.to_dict()}
                for key, rule in self.rules.items()
            ],
            "default": self.default.to_dict(),
        }

    @classmethod
    def _from_fields(cls, fields: json_fields.Fields, labels: tuple[Any, ...]) -> Self:
        def member(path: str, value: Any) -> Rule:
            try:
                rule = rule_from(value, _MEMBERS)
            except InputError as error:
                raise InputError(f"in {path}, {error}") from None
            if rule.labels != labels:
                raise InputError(f"{path}.labels must be {list(labels)}, as the whole rule's are.")
            return rule

        def segment(own: json_fields.Fields) -> tuple[Any, Rule]:
            return own.take("segment", checks.label), own.take("rule", member)

        rules: dict[Any, Rule] = {}
        for key, rule in fields.take("segments", json_fields.each(json_fields.record(segment))):
            if rules.setdefault(key, rule) is not rule:
                raise InputError(f"the segment {shown(key)} appears twice.")
        column = fields.maybe("column", json_fields.text)
        return cls(rules, fields.take("default", member), column=column)

    def __repr__(self) -> str:
        column = f" of {self.column!r}" if self.column else ""
        return f"<Segments{column}: {listed(self.rules, 5)}; default {self.default!r}>"


def categories_of(cases: Cases) -> Any:
    """The rule's own categories. They are `segment` where results are split `by` another."""
    return cases.categories.get("segment") or cases.categories["by"]


def _caution(rule: Rule) -> float:
    """Larger for a wider band of abstention, and infinite if that holds every score."""
    low, high = rule._models()[0].band or (0.0, 0.0)
    if low == high:
        return -math.inf
    if math.isinf(low) and math.isinf(high):
        return math.inf
    return (high if math.isfinite(high) else 0.0) - (low if math.isfinite(low) else 0.0)


def _traits(rule: Rule) -> tuple[Any, ...]:
    """What the rules of all the segments must share."""
    return rule.labels, rule._models()[0].lower_is_positive, rule._reads.columns
