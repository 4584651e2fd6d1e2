"""Scores that are the probability of the predicted class, as PyCaret and Weka write them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from abstain._backends.sql import Sql, SqlOps
from abstain._errors import InputError
from abstain._io.columns import spelling
from abstain._io.files import File
from abstain._io.table import Table
from abstain._rows.given import Given
from abstain._rows.inputs import Inputs
from abstain._rows.labels import class_indices, find
from abstain._types import Floats

PREDICTED = "predicted"
"""The key of the predicted classes among `Inputs`."""

_SYNONYMS = (
    ("0", "0.0", "-1", "-1.0", "false", "no", "negative", "label_0"),
    ("1", "1.0", "true", "yes", "positive", "label_1"),
)
_DIGITS = 15


def is_read_with_predicted(data: Any) -> bool:
    """Whether `data` is a `File`, open or not, that names a column of predicted classes."""
    return isinstance(data, File | Table) and data.predicted is not None


def predicted_input(given: Given, table: Table | None) -> dict[str, str]:
    """The column of predicted classes to read beside the scores, if there is one."""
    if table is None:
        return {}
    column = table.predicted or given.predicted
    if column is None:
        return {}
    if not given.two_classes:
        raise InputError(
            "predicted (--predicted) is for the probability of one of two classes, which is not "
            "what this rule reads. Leave it out. To tell a gate which answers were right, name "
            f"the label as 'TRUE_COLUMN == {column}'."
        )
    if table.predicted is None:
        try:
            table.resolve(column)
        except InputError as error:
            raise InputError(
                f"{error} When this rule was fitted, its score was the probability of the class "
                "in that column. Name the column of predicted classes with --predicted or "
                "File(..., predicted=), or name a score that is the positive class's probability."
            ) from None
    return {PREDICTED: column}


def of_positive(score: Floats, inputs: Inputs, classes: Sequence[Any]) -> Floats:
    """The score of the positive class, the second of `classes`."""
    if PREDICTED not in inputs.labels:
        return score
    predicted, place = inputs.labels[PREDICTED], inputs.place
    outside = (score < 0) | (score > 1)
    if outside.any():
        row = int(outside.argmax())
        raise InputError(
            "With predicted (--predicted) the score must be a probability, but it is "
            f"{score[row]:g} at {place(row)}."
        )
    absent = predicted.codes < 0
    unknown = absent & ~np.isnan(score)
    if unknown.any():
        raise InputError(f"The predicted class is missing at {place(int(unknown.argmax()))}.")
    if absent.all():
        return score
    meant = {word: own for own, words in _words(classes) for word in words}
    values = tuple(
        meant.get(spelling(value), value) if find(value, classes) is None else value
        for value in predicted.values
    )
    indices = class_indices(
        replace(predicted, values=values), classes, "The predicted column", place
    )
    # Rounding puts 1 - 0.7 on the same float as 0.3, so that equal probabilities stay tied.
    other = np.round(1 - score.astype(np.float64), _DIGITS)
    return np.where((indices == 1) | absent, score, other)


def of_positive_in_sql(ops: SqlOps, score: Sql, column: str, classes: Sequence[Any]) -> Sql:
    """`of_positive` to the last bit. A row that it would refuse gets no score."""
    negative, positive = (ops.is_among(column, words) for _, words in _words(classes))
    # Adding 2**52 rounds to a whole number as numpy does; each engine's ROUND has its own ways.
    other = ((1.0 - score) * 10.0**_DIGITS + 2.0**52 - 2.0**52) / 10.0**_DIGITS
    outside = (score < 0.0) | (score > 1.0)
    found: Sql = ops.case([(outside, np.nan), (positive, score), (negative, other)], np.nan)
    return found


def _words(classes: Sequence[Any]) -> list[tuple[Any, list[str]]]:
    """Each class, and how it may be written: a model may say POSITIVE where the truth says 1."""
    usual = [next((s for s in _SYNONYMS if spelling(own) in s), ()) for own in classes]
    if not all(usual) or usual[0] == usual[1]:
        usual = [(), ()]
    return [
        (own, [str(own), spelling(own), *words]) for own, words in zip(classes, usual, strict=True)
    ]
