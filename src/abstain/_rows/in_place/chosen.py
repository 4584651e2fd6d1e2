"""A large log, of which only the rows that were chosen for labelling are loaded."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._backends.choosing import folded
from abstain._io.arrays import as_labels, as_numbers
from abstain._io.engines.view import View
from abstain._io.room import check_room
from abstain._rows.base import Cases, Decider
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.in_place.queries import Queries
from abstain._rows.inputs import Inputs
from abstain._rows.loading import rows_of
from abstain._types import Floats, Ints


class Unchosen:
    """The other rows, as a `Rest`. Each has a score and sound costs."""

    def __init__(self, source: Queries, view: View, computed: dict[str, Any], rows: int) -> None:
        self._source, self._view, self._computed, self.rows = source, view, computed, rows

    def some_cases(self, most: int) -> Cases:
        return self._source.first_cases(most)

    def grouped(self, rules: Sequence[Decider]) -> tuple[list[Ints], Floats]:
        source, ops = self._source, self._source.ops
        keys = {f"action{at}": rule._act(ops, source.cases) for at, rule in enumerate(rules)}
        keys = {name: ops.lift(action) for name, action in keys.items()} | self._computed
        found = self._view.groups(keys, [*keys])
        *actions, loaded, count = (as_numbers(column, "A count") for column in found)
        left = loaded == 0
        if count[left].sum() != self.rows:
            raise source.changed()
        return [own[left].astype(np.intp) for own in actions], count[left]


def load_chosen(given: Given) -> MemoryRows:
    """The chosen rows, which know of the rest.

    A row that lacks its score or has a bad cost is loaded too, for the usual checks to find.
    """
    source = Queries(given)
    ops, view = source.ops, source.view
    weight = ops.column(source.slots["label_weight"])
    tests = [ops.missing(weight), weight > 0.0, weight < 0.0, ops.missing(source.cases.scores[0])]
    fault = source.fault()
    if fault is not None:
        tests.append(fault > 0.0)
    wanted = folded(operator.or_, tests)
    computed = {"loaded": ops.case([(wanted, ops.whole(1))], ops.whole(0))}
    unjoined = source.table.view([*source.names.values()], [])  # counting needs no labels
    loaded, count = (as_numbers(each, "A count") for each in unjoined.groups(computed, ["loaded"]))
    named = {**source.labels.names, **source.categories}
    check_room(int(count[loaded > 0].sum()), len(source.slots) + len(named), source.table.name)

    slots = {key: f"l{at}" for at, key in enumerate(named)}
    columns = view.rows([*source.slots.values(), *slots.values()], wanted)
    numbers = {key: as_numbers(_filled(columns.pop(0)), key) for key in source.slots}
    labels = {}
    for key, name in named.items():
        labels[key] = source.labels.meant(name, as_labels(columns.pop(0), key))

    def place(row: int) -> str:
        """The first row with the same numbers."""
        alike = [wanted]
        for key, slot in source.slots.items():
            value = float(numbers[key][row])
            alike.append(ops.absent(slot) if np.isnan(value) else ops.column(slot) == value)
        first = view.first([], folded(operator.and_, alike))
        return source.table.place(first[0]) if first else "one of its rows"

    inputs = Inputs(numbers, labels, {**source.names, **named}, place)
    rest = Unchosen(source, unjoined, computed, int(count[loaded == 0].sum()))
    return rows_of(replace(given, rest=rest), inputs, source.table)


def _filled(column: Any) -> Any:
    """DuckDB's masked numbers with NaN for null, which spares a Python object for each."""
    return column.filled(np.nan) if isinstance(column, np.ma.MaskedArray) else column
