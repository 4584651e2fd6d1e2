"""A log in place, as one row for each group of rows that are alike."""

from __future__ import annotations

import operator
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from abstain._backends.choosing import folded
from abstain._errors import InputError
from abstain._io.arrays import as_labels, as_numbers
from abstain._rows.base import Decider, Rows
from abstain._rows.in_place.queries import Queries
from abstain._rows.inputs import Inputs
from abstain._rows.loading import rows_of
from abstain._types import Array

_MOST_GROUPS = 2_000_000


def condensed(
    source: Queries, rule: Decider, values: Sequence[str]
) -> tuple[Rows, dict[str, Array]]:
    """See `Rows.condensed`. The groups go through the checks of rows in memory."""
    given, ops, cases = source.given, source.ops, source.cases
    named = {**source.labels.names, **source.categories}
    slots = {key: f"l{at}" for at, key in enumerate(named)}
    segments = (key for key in ("segment", "by") if key in rule._reads.categories)
    key = next((key for key in segments if key in slots), None)
    if key:
        cases = replace(cases, categories={key: source.category(key)})
    kept = [key for key in ("label_weight", *given.graded) if key in source.slots]
    computed = {value: ops.lift(rule._express(ops, cases, value)) for value in values}
    computed["lacks"] = ops.lift(ops.case([(rule._lacks(ops, cases), ops.whole(1))], ops.whole(0)))
    computed |= {f"kept{at}": ops.column(source.slots[key]) for at, key in enumerate(kept)}
    *columns, sizes = source.view.groups(computed, [*slots.values(), *computed], most=_MOST_GROUPS)
    count = as_numbers(sizes, "A count")
    if len(count) >= _MOST_GROUPS:
        raise InputError(
            f"The log has over {_MOST_GROUPS:,} different combinations of time, segment and label "
            "weight. Give a coarser time, such as the day."
        )
    raw = {key: as_labels(column, key) for key, column in zip(slots, columns, strict=False)}
    found = {
        name: as_numbers(c, name) for name, c in zip(computed, columns[len(slots) :], strict=True)
    }

    def place(group: int) -> str:
        tests = []
        for name, own in found.items():
            if np.isnan(own[group]):
                tests.append(ops.missing(computed[name]))
            else:
                tests.append(computed[name] == float(own[group]))
        for key, column in raw.items():
            value = (*column.values, None)[column.codes[group]]
            if isinstance(value, str | int | float | None):
                tests.append(ops.among(slots[key], [value]))
        first = source.view.first([], folded(operator.and_, tests))
        return source.table.place(first[0]) if first else "one of its rows"

    numbers = {key: found[f"kept{at}"] for at, key in enumerate(kept)} | {"sample_weight": count}
    labels = {key: source.labels.meant(name, raw[key], count) for key, name in named.items()}
    inputs = Inputs(numbers, labels, {**source.names, **named, "sample_weight": None}, place)
    groups = replace(given, scores={}, columns=(), costs=None, sample_weight=count)
    actions = {name: found[name].astype(np.intp) for name in values}
    return rows_of(groups, inputs, source.table), actions | {"lacks": found["lacks"] > 0}
