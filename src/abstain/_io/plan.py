"""From the fields that a table reads to the expressions that were asked for."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from operator import or_
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from abstain._backends.choosing import folded
from abstain._backends.formulas import computed
from abstain._backends.ops import ArrayOps
from abstain._backends.queries import QueryOps
from abstain._errors import InputError, shown
from abstain._goals.expression import Call, Field, Formula
from abstain._io.arrays import as_integers, as_labels, as_numbers
from abstain._io.columns import Coded, Columns
from abstain._io.comparing import Compared, comparison_name, is_blank, matches, verdicts
from abstain._io.joined import joined
from abstain._types import Floats

if TYPE_CHECKING:
    from abstain._io.engines.view import View

MOST_PAIRS = 100_000
MOST_LISTED = 200
"""How many pairs of labels a query may bring, and how many it may then spell out."""


class TooManyLabelsError(InputError):
    """A comparison has too many different labels for a query, so its rows must be loaded."""


class Cells(Protocol):
    """How a `Table` spells its labels."""

    def written(self, field: Field, labels: Coded) -> Coded: ...

    def states_text(self, field: Field) -> bool: ...


class Labels(Cells, Protocol):
    """How a `QueryTable` understands raw labels."""

    def field_labels(self, field: Field, raw: Sequence[Any]) -> list[Any]: ...

    def is_from_text(self, field: Field) -> bool: ...


class Plan:
    """Names with their meanings.

    Attributes:
        numbers: The fields to read as numbers.
        labels: The fields to read as labels.
    """

    def __init__(
        self, numbers: Sequence[tuple[str, Formula]], labels: Sequence[tuple[str, Formula]]
    ) -> None:
        self._numbers, self._labels = numbers, labels
        sums = [formula for _, formula in numbers]
        sums += [formula for _, formula in labels if not formula.field and not formula.joined]
        leaves = [leaf for formula in sums for leaf in formula.leaves()]
        self.numbers = [leaf for leaf in leaves if isinstance(leaf, Field)]
        self.labels = [formula.field for _, formula in labels if formula.field]
        self.labels += [field for leaf in leaves if isinstance(leaf, Call) for field in leaf.fields]
        joined_fields = [field for _, formula in labels for field in formula.joined]
        self.labels += joined_fields
        self._is_plain = all(formula.field for formula in sums) and not joined_fields
        if not self._is_plain:
            self.numbers, self.labels = ([*dict.fromkeys(f)] for f in (self.numbers, self.labels))

    def computed(self, numbers: Sequence[Floats], labels: Sequence[Coded], table: Cells) -> Columns:
        """The columns, given the fields in memory."""
        number = dict(zip(self.numbers, numbers, strict=True))
        label = dict(zip(self.labels, labels, strict=True))

        @cache
        def compared(field: Field) -> Compared:
            written = cache(partial(table.written, field, label[field]))
            return Compared(label[field], written, table.states_text(field))

        def leaf(node: Field | Call) -> Floats:
            return number[node] if isinstance(node, Field) else matches(node, compared)

        def coded(name: str, formula: Formula) -> Coded:
            field = formula.field
            if field:
                return replace(label[field], name=field.name)
            if formula.joined:
                return joined([label[field] for field in formula.joined])
            match = formula.match
            values = verdicts(match, compared) if match else computed(formula, ArrayOps(), leaf)
            if formula.comparison:
                return _truths(values)
            sums = as_labels(values, name)
            return replace(sums, values=tuple(as_integers(sums.values)))

        with np.errstate(all="ignore"):
            return Columns(
                {name: computed(formula, ArrayOps(), leaf) for name, formula in self._numbers},
                {name: coded(name, formula) for name, formula in self._labels},
            )

    def viewed(self, view: View, table: Labels) -> View:
        """The columns, given a view of the fields. A comparison's raw labels are 1 and 0."""
        if self._is_plain:
            return view
        ops, sums = view.ops, dict[str, Any]()

        def number(formula: Formula) -> Any:
            column = ops.bare if formula.is_linear else ops.column

            def leaf(node: Field | Call) -> Any:
                if isinstance(node, Field):
                    return column(f"n{self.numbers.index(node)}")
                return self._matched(node, view, table, matches)

            slot = f"sum{len(sums)}"
            sums[slot] = computed(formula, ops, leaf)
            return ops.case([(ops.absent(slot), math.nan)], ops.bare(slot))

        def label(formula: Formula) -> Any:
            if formula.match:
                return self._matched(formula.match, view, table, verdicts)
            return ops.bare(self._slot(formula.field)) if formula.field else number(formula)

        chosen = {f"n{at}": number(formula) for at, (_, formula) in enumerate(self._numbers)}
        chosen |= {f"l{at}": label(formula) for at, (_, formula) in enumerate(self._labels)}
        return view.derived(sums, chosen)

    def _slot(self, field: Field) -> str:
        return f"l{self.labels.index(field)}"

    def _matched(self, match: Call, view: View, table: Labels, compare: Callable[..., Any]) -> Any:
        """Compare each pair of labels that occurs as in memory, and list the outcomes."""
        name, ops = comparison_name(Formula.of(match)), view.ops
        fields = [*dict.fromkeys(match.fields)]
        slots = [*map(self._slot, fields)]
        *columns, count = view.groups({}, slots, most=MOST_PAIRS)
        counts = as_numbers(count, "A count").astype(np.int64)
        raws = [as_labels(column, name) for column in columns]
        compared, blanks = {}, []
        for field, raw in zip(fields, raws, strict=True):
            labels = table.field_labels(field, raw.values)
            coded = as_labels(np.array([*labels, None], dtype=object), name)
            meant = Coded(coded.codes[raw.codes], coded.values, table.is_from_text(field), counts)
            written = partial(as_written, raw if meant.from_text else meant, meant)
            compared[field] = Compared(meant, written, table.states_text(field))
            blanks.append(np.array([*map(is_blank, labels), True]))
        outcomes = compare(match, compared.__getitem__)
        unlabelled = []
        for slot, raw, blank in zip(slots, raws, blanks, strict=True):
            if np.isnan(outcomes[blank[raw.codes]]).all():  # or else a blank is a wrong answer
                absent = [None, *compress(raw.values, blank)]
                if any(isinstance(value, float) for value in raw.values):
                    absent.append(math.nan)
                unlabelled.append(ops.among(slot, absent) if raw.values else True)
        equal = match.function == "=="
        same = np.flatnonzero(outcomes == equal).tolist()
        if len(counts) >= MOST_PAIRS or len(same) > MOST_LISTED:
            raise TooManyLabelsError(
                f"{shown(name)} has too many different labels to compare in a query. "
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


def _truths(outcomes: Floats) -> Coded:
    codes = np.nan_to_num(outcomes, nan=-1).astype(np.intp)
    return Coded(codes, (False, True)).compacted()


def as_written(raw: Coded, labels: Coded) -> Coded:
    """A file's own cells, in the rows where they stand for a label."""
    return replace(labels, codes=np.where(labels.codes < 0, -1, raw.codes), values=raw.values)
