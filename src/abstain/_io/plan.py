"""From the fields that a table reads to the expressions that were asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from operator import or_
from typing import Any, Protocol

import numpy as np

from abstain._backends.choosing import folded
from abstain._backends.engines import ops_for
from abstain._backends.queries import QueryOps
from abstain._errors import InputError, shown
from abstain._goals.expression import Field, Formula
from abstain._io.arrays import as_integers, as_labels, as_numbers
from abstain._io.columns import Coded, Columns
from abstain._io.comparing import SIGNS, Comparison, truths
from abstain._io.engines.view import View
from abstain._io.naming import Meaning
from abstain._types import Floats

MOST_PAIRS = 100_000
MOST_LISTED = 200
"""How many pairs of labels a query may bring, and how many it may then spell out."""


class TooManyLabelsError(InputError):
    """A comparison has too many different labels for a query, so its rows must be loaded."""


class Labels(Protocol):
    """How a `QueryTable` understands raw labels."""

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]: ...

    def is_from_text(self, field: Field) -> bool: ...

    def states_text(self, field: Field) -> bool: ...


class Plan:
    """Names with their meanings.

    Attributes:
        numbers: The fields to read as numbers.
        labels: The fields to read as labels.
    """

    def __init__(
        self, numbers: Sequence[tuple[str, Meaning]], labels: Sequence[tuple[str, Meaning]]
    ) -> None:
        self._formulas = [(name, as_number(meaning)) for name, meaning in numbers]
        self._meanings = labels
        self.numbers = [field for _, formula in self._formulas for field in formula.fields]
        self.labels: list[Field] = []
        for _, meaning in labels:
            (self.numbers if _reads_numbers(meaning) else self.labels).extend(meaning.fields)
        self._is_plain = all(meaning.field for _, meaning in (*numbers, *labels))
        if not self._is_plain:
            self.numbers, self.labels = ([*dict.fromkeys(f)] for f in (self.numbers, self.labels))

    def computed(
        self, numbers: Sequence[Floats], labels: Sequence[Coded], is_text: Callable[[Field], bool]
    ) -> Columns:
        """The columns, given the fields in memory."""
        number = dict(zip(self.numbers, numbers, strict=True)).__getitem__
        label = dict(zip(self.labels, labels, strict=True)).__getitem__

        def coded(meaning: Meaning) -> Coded:
            if isinstance(meaning, Formula):
                field = meaning.field
                if field is None:
                    sums = as_labels(meaning.value(number), meaning.name)
                    return replace(sums, values=tuple(as_integers(sums.values)))
                return replace(label(field), name=field.name)
            if not meaning.is_of_numbers:
                return meaning.of_labels(label, is_text)
            a, b = (s.value(number) if isinstance(s, Formula) else s.value for s in meaning.sides)
            return truths(SIGNS[meaning.sign](a, b), ~(np.isnan(a) | np.isnan(b)))

        with np.errstate(all="ignore"):
            return Columns(
                {name: formula.value(number) for name, formula in self._formulas},
                {name: coded(meaning) for name, meaning in self._meanings},
            )

    def viewed(self, view: View, table: Labels) -> View:
        """The columns, given a view of the fields. A comparison's raw labels are 1 and 0."""
        if self._is_plain:
            return view
        ops = ops_for(view.engine)
        formulas = {formula: 0 for _, formula in self._formulas}
        for _, meaning in self._meanings:
            sides = meaning.sides if isinstance(meaning, Comparison) else [meaning]
            formulas |= {s: 0 for s in sides if isinstance(s, Formula) and _reads_numbers(meaning)}
        slots = {formula: f"sum{at}" for at, formula in enumerate(formulas)}
        sums = {
            slot: formula.value(lambda field: ops.bare(f"n{self.numbers.index(field)}"))
            for formula, slot in slots.items()
        }

        def number(formula: Formula) -> Any:
            slot = slots[formula]
            return ops.case([(ops.absent(slot), math.nan)], ops.bare(slot))

        def label(meaning: Meaning) -> Any:
            if isinstance(meaning, Formula):
                return ops.bare(self._slot(meaning.field)) if meaning.field else number(meaning)
            if not meaning.is_of_numbers:
                return self._matched(meaning, view, ops, table)
            a, b = (
                number(s) if isinstance(s, Formula) else ops.lift(s.value) for s in meaning.sides
            )
            holds = (a < b) | (a > b) if meaning.sign == "!=" else SIGNS[meaning.sign](a, b)
            return ops.case([(ops.missing(a) | ops.missing(b), math.nan), (holds, 1.0)], 0.0)

        chosen = {f"n{at}": number(formula) for at, (_, formula) in enumerate(self._formulas)}
        chosen |= {f"l{at}": label(meaning) for at, (_, meaning) in enumerate(self._meanings)}
        return view.derived(sums, chosen, ops.bare)

    def _slot(self, field: Field) -> str:
        return f"l{self.labels.index(field)}"

    def _matched(self, comparison: Comparison, view: View, ops: QueryOps, table: Labels) -> Any:
        """Compare each pair of labels that occurs as in memory, and list the outcomes."""
        fields = [*dict.fromkeys(comparison.fields)]
        slots = [*map(self._slot, fields)]
        *columns, count = view.groups({}, slots, most=MOST_PAIRS)
        counts = as_numbers(count, "A count").astype(np.int64)
        raws = [as_labels(column, comparison.name) for column in columns]
        meant, unlabelled = {}, []
        for field, slot, raw in zip(fields, slots, raws, strict=True):
            labels = table.field_labels(field, raw.values)
            coded = as_labels(np.array([*labels, None], dtype=object), comparison.name)
            meant[field] = Coded(
                coded.codes[raw.codes], coded.values, table.is_from_text(field), counts
            )
            blanks = [v for v, label in zip(raw.values, labels, strict=True) if label is None]
            nan = [math.nan] if any(isinstance(value, float) for value in raw.values) else []
            unlabelled.append(ops.among(slot, [None, *nan, *blanks]) if raw.values else True)
        outcome = comparison.of_labels(meant.__getitem__, table.states_text)
        equal = comparison.sign == "=="
        same = [g for g, at in enumerate(outcome.codes) if at >= 0 and outcome.values[at] == equal]
        if len(counts) >= MOST_PAIRS or len(same) > MOST_LISTED:
            raise TooManyLabelsError(
                f"{shown(comparison.name)} has too many different labels to compare in a query. "
                "Give a column of right and wrong."
            )
        if any(test is True for test in unlabelled):
            return ops.lift(math.nan)
        branches = [(folded(or_, unlabelled), math.nan)]
        if same:
            branches.append((folded(or_, [_is(ops, slots, raws, g) for g in same]), float(equal)))
        return ops.case(branches, float(not equal))


def _is(ops: QueryOps, slots: Sequence[str], raws: Sequence[Coded], group: int) -> Any:
    """Whether a row has the raw labels of a group."""
    first, *other = (
        ops.among(slot, [raw.values[raw.codes[group]]])
        for slot, raw in zip(slots, raws, strict=True)
    )
    return first & other[0] if other else first


def _reads_numbers(meaning: Meaning) -> bool:
    return meaning.is_of_numbers if isinstance(meaning, Comparison) else meaning.field is None


def as_number(meaning: Meaning) -> Formula:
    """A meaning, if it can be a number."""
    if isinstance(meaning, Comparison):
        raise InputError(
            f"{shown(meaning.name)} is a comparison, which can be a label but not a score, a cost "
            "or a weight."
        )
    return meaning
