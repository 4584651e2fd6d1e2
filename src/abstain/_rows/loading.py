"""Reading what the caller named into arrays."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._errors import InputError, refuse, warn
from abstain._io.columns import position
from abstain._io.frames import opened
from abstain._io.table import Table
from abstain._rows import faults
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import Inputs, gather
from abstain._rows.logs import BIASED, Sampling, are_unlike, log_of, pending_text, refuse_cut_down
from abstain._rows.predicted import PREDICTED, of_positive, predicted_input
from abstain._types import LARGEST, Floats, Ints

_NO_LABELS = "No row has both a label and a label weight above 0."
_OPTIONAL = {"by", "segment", "decision"}
"""The categories that a row may lack: its segment, and the answer that was logged for it."""


def load_rows(given: Given) -> MemoryRows:
    """Labelled rows, read and checked."""
    with opened(given.data) as table:
        return rows_of(given, _gathered(given, table), table)


def rows_of(given: Given, inputs: Inputs, table: Table | None) -> MemoryRows:
    """The rows, once their columns have been gathered."""
    inputs, biased = _usable(given, inputs, table)
    label_names = {inputs.names[key] or "" for key in given.labels}
    for key in given.scores:
        if table and inputs.names[key] in label_names:
            refuse(
                "label_is_score",
                f"{inputs.what(key)} is both the label and the score. Name the model's column as "
                "the score (--score).",
            )
    weight, unit = (None, 1.0) if given.sample_weight is None else _weights(inputs)
    log = _log(given, inputs, weight) if given.is_log else None
    weight = weight if log is None else log.labelled_weight
    classes, truth, quality = _truth(given, inputs, weight, log is not None)
    if not given.finite_scores:
        scores = {key: _scores(inputs, key, given.missing_scores) for key in given.scores}
        inputs = replace(inputs, numbers=inputs.numbers | scores)
    cases = cases_of(given, inputs, classes)
    faults.check_costs(given.varying_costs, cases.columns, inputs.place)
    names = _names(inputs, given.scores), _names(inputs, given.labels)
    if len(set(names[0])) < len(names[0]) and table is None:  # columns of different frames
        names = (), ()
    prevalence = given.prevalence
    if prevalence is not None and prevalence == given.usual_prevalence and np.ptp(truth) == 0:
        prevalence = None  # rows of one class can still be judged
    return MemoryRows(
        cases,
        truth,
        classes,
        weight,
        unit,
        prevalence,
        *names,
        inputs.names.get(PREDICTED),
        log=log,
        quality=quality,
        graded=tuple(key in given.graded for key in given.labels) if given.graded else (),
        category_columns={
            key: name for key, name in inputs.names.items() if name and key in given.categories
        },
        biased=biased,
    )


def load_cases(given: Given, classes: Sequence[Any]) -> Cases:
    """Rows to be decided by a rule with these classes. They have no labels, and may be none."""
    if given.data is None:  # spares a single request the opening
        return cases_of(given, _gathered(given, None), classes)
    with opened(given.data) as table:
        return cases_of(given, _gathered(given, table), classes)


def cases_of(given: Given, inputs: Inputs, classes: Sequence[Any]) -> Cases:
    """What a rule reads of the inputs."""
    for key in given.categories.keys() - _OPTIONAL:
        codes = inputs.labels[key].codes
        if codes.min(initial=0) < 0:
            raise InputError(
                f"{inputs.what(key)} is missing at {inputs.place(int(codes.argmin()))}."
            )
    return Cases(
        tuple(of_positive(inputs.numbers[key], inputs, classes) for key in given.scores),
        {name: inputs.numbers[key] for name, key in given.column_keys.items()},
        {key: inputs.labels[key] for key in given.categories},
        inputs.place if given.categories or given.watched else position,
    )


def _gathered(given: Given, table: Table | None) -> Inputs:
    labels = {key: column for key, column in given.labels.items() if key not in given.graded}
    labels |= {**given.categories, **predicted_input(given, table)}
    narrow = given.scores if given.finite_scores else ["y_score"]
    return gather(table, given.numbers, labels, narrow, given.work)


def _usable(given: Given, inputs: Inputs, table: Table | None) -> tuple[Inputs, bool]:
    """The rows to go on with, and whether those that were left out differ from them."""
    biased = False
    if not given.is_log and (given.drop_unlabelled or (table and table.drop_unlabelled)):
        unlabelled, scores = inputs.lacking(given.labels), given.scores
        biased = bool(unlabelled.any()) and any(
            are_unlike(inputs.numbers[key], unlabelled) for key in scores
        )
        inputs = faults.labelled(inputs, given.labels, drop=True)
        if biased:
            refuse("biased", BIASED)
    if not len(inputs) and given.rest and given.rest.rows:
        raise InputError(_NO_LABELS)
    if not len(inputs):
        raise faults.no_rows(table)
    return inputs, biased


def _log(given: Given, inputs: Inputs, weight: Floats | None) -> Sampling | None:
    """How the rows were chosen, unless they are a plain table whose joined labels have all come."""
    log = log_of(inputs, given.labels, weight, given.rest)
    if given.label_weight is None and not given.watched and not log.pending.any():
        return None
    refuse_cut_down(log, log.weight if given.watched else np.ones(len(inputs)))
    if log.pending.any() and not (given.watched or given.repeated):
        message = pending_text(int(log.pending.sum()))
        if log.rest is None:
            message += f" The first is at {inputs.place(int(log.pending.argmax()))}."
        warn(message)
    return log


def _truth(
    given: Given, inputs: Inputs, weight: Floats | None, is_log: bool
) -> tuple[tuple[Any, ...], Ints, Floats | None]:
    """The classes, each row's index into them, and the qualities if any label is graded.

    A row without weight may lack its label. In a log, one that it has is ignored.
    """
    size, needed = len(inputs), None
    if not given.labels:
        return (), np.zeros(size, np.int8), None
    if weight is not None and (is_log or not weight.all()):
        counts = weight > 0
        if not is_log:
            counts |= ~inputs.lacking(given.labels)
        needed = counts.nonzero()[0]
        if not len(needed) and not given.missing_scores:  # only a fit cannot do without
            raise InputError(_NO_LABELS)
        inputs = inputs.take(needed)
        inputs = replace(
            inputs, labels={k: c.compacted() for k, c in inputs.labels.items() if k in given.labels}
        )
    faults.labelled(inputs, given.labels, drop=False)
    plain = [key for key in given.labels if key not in given.graded]
    classes, truths = faults.truths_of(inputs, plain, given.classes, given.prevalence)
    known = dict(zip(plain, truths, strict=True)) | {
        key: _quality(inputs, key) for key in given.graded
    }
    columns: list[Any] = [known[key] for key in given.labels]
    found = columns[0] if len(columns) == 1 else np.column_stack(columns)
    if needed is not None:
        found, some = np.zeros((size, *found.shape[1:]), found.dtype), found
        found[needed] = some
    if given.graded:
        return classes or (False, True), (found >= 0.5).astype(np.int8), found.astype(np.float64)
    return classes, found, None


def _quality(inputs: Inputs, key: str) -> Floats:
    quality = inputs.numbers[key]
    valid = (quality >= 0) & (quality <= 1)
    if not valid.all():
        row = int(valid.argmin())
        raise InputError(
            f"A graded answer has a quality from 0 to 1, but {inputs.what(key)} is "
            f"{quality[row]:g} at {inputs.place(row)}. Rescale the grades."
        )
    return quality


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
    names = tuple(filter(None, (inputs.names[key] for key in keys)))
    return names if len(names) == len(keys) else ()
