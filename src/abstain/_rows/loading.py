"""Reading what the caller named into arrays."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._errors import InputError, warn
from abstain._io.frames import opened
from abstain._io.table import Table, position
from abstain._rows import faults
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import Inputs, gather
from abstain._rows.predicted import PREDICTED, of_positive, predicted_input
from abstain._types import LARGEST, Floats


def load_rows(given: Given) -> MemoryRows:
    """Labelled rows, read and checked."""
    with opened(given.data) as table:
        inputs = _gathered(given, table)
        inputs = faults.labelled(inputs, given.labels, bool(table and table.drop_unlabelled))
        if not len(inputs):
            raise faults.no_rows(table)
        label_names = {inputs.names[key] or "" for key in given.labels}
        for key in given.scores:
            if table and inputs.names[key] in label_names:
                warn(f"{inputs.what(key)} is both the label and the score.")
        classes, truths = faults.truths_of(inputs, given.labels, given.classes, given.prevalence)
        if not given.finite_scores:
            scores = {key: _scores(inputs, key, given.missing_scores) for key in given.scores}
            inputs = replace(inputs, numbers=inputs.numbers | scores)
        cases = cases_of(given, inputs, classes)
        weight, unit = (None, 1.0) if given.sample_weight is None else _weights(inputs)
        faults.check_costs(given.costs, cases.columns, inputs.place)
    names = _names(inputs, given.scores), _names(inputs, given.labels)
    if len(set(names[0])) < len(names[0]) and table is None:  # columns of different frames
        names = (), ()
    truth = truths[0] if len(truths) == 1 else np.column_stack(truths)
    return MemoryRows(
        cases, truth, classes, weight, unit, given.prevalence, *names, inputs.names.get(PREDICTED)
    )


def load_cases(given: Given, classes: Sequence[Any]) -> Cases:
    """Rows to be decided by a rule with these classes. They have no labels, and may be none."""
    if given.data is None:  # spares a single request the opening
        return cases_of(given, _gathered(given, None), classes)
    with opened(given.data) as table:
        return cases_of(given, _gathered(given, table), classes)


def cases_of(given: Given, inputs: Inputs, classes: Sequence[Any]) -> Cases:
    """What a rule reads of the inputs."""
    for key in given.categories:
        if (codes := inputs.labels[key].codes).min(initial=0) < 0:
            raise InputError(
                f"{inputs.what(key)} is missing at {inputs.place(int(codes.argmin()))}."
            )
    return Cases(
        tuple(of_positive(inputs.numbers[key], inputs, classes) for key in given.scores),
        {name: inputs.numbers[key] for name, key in given.cost_keys.items()},
        {key: inputs.labels[key] for key in given.categories},
        inputs.place if given.categories else position,
    )


def _gathered(given: Given, table: Table | None) -> Inputs:
    labels = {**given.labels, **given.categories, **predicted_input(table, given.two_classes)}
    narrow = given.scores if given.finite_scores else ["y_score"]
    return gather(table, given.numbers, labels, narrow)


def _scores(inputs: Inputs, key: str, missing: bool) -> Floats:
    score = inputs.numbers[key]
    with np.errstate(over="ignore", invalid="ignore"):
        if math.isfinite(score.sum()):
            return score
    absent = np.isnan(score)
    if absent.any() and not missing:
        raise faults.no_score(
            inputs.what(key), inputs.place(int(absent.argmax())), int(absent.sum())
        )
    return score.clip(np.float64(-LARGEST), np.float64(LARGEST))


def _weights(inputs: Inputs) -> tuple[Floats, float]:
    weight, what = inputs.numbers["sample_weight"], inputs.what("sample_weight")
    largest = float(weight.max())
    if not (weight.min() >= 0 and math.isfinite(largest)):
        row = int(((weight >= 0) & np.isfinite(weight)).argmin())
        raise faults.bad_weight(what, weight[row], inputs.place(row))
    unit = faults.weight_unit(largest, what)
    return (weight if unit == 1 else weight / unit), unit


def _names(inputs: Inputs, keys: Mapping[str, Any]) -> tuple[str, ...]:
    names = tuple(name for key in keys if (name := inputs.names[key]))
    return names if len(names) == len(keys) else ()
