"""Files whose score is the probability of the predicted class, as Weka writes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._io.files import File
from abstain._io.table import Table
from abstain._rows.inputs import Inputs
from abstain._rows.labels import class_indices
from abstain._types import Floats

PREDICTED = "predicted"
"""The key of the predicted classes among `Inputs`."""


def is_read_with_predicted(data: Any) -> bool:
    """Whether `data` is a `File`, open or not, that names a column of predicted classes."""
    return isinstance(data, File | Table) and data.predicted is not None


def predicted_input(table: Table | None, two_classes: bool) -> dict[str, str]:
    """The column of predicted classes to read beside the scores, if there is one."""
    if table is None or table.predicted is None:
        return {}
    if not two_classes:
        raise InputError(
            "predicted (--predicted) is for the probability of one of two classes, which is not "
            "what this rule reads. Leave it out. To tell a gate which answers were right, name "
            f"the label as 'TRUE_COLUMN == {table.predicted}'."
        )
    return {PREDICTED: table.predicted}


def of_positive(score: Floats, inputs: Inputs, classes: Sequence[Any]) -> Floats:
    """The score of the positive class, the second of `classes`."""
    if PREDICTED not in inputs.labels:
        return score
    predicted, place = inputs.labels[PREDICTED], inputs.place
    if (outside := (score < 0) | (score > 1)).any():
        row = int(outside.argmax())
        raise InputError(
            "With predicted (--predicted) the score must be a probability, but it is "
            f"{score[row]:g} at {place(row)}."
        )
    absent = predicted.codes < 0
    if (unknown := absent & ~np.isnan(score)).any():
        raise InputError(f"The predicted class is missing at {place(int(unknown.argmax()))}.")
    if absent.all():
        return score
    positive = class_indices(predicted, classes, "The predicted column", place) == 1
    # Rounding puts 1 - 0.7 on the same float as 0.3, so that equal probabilities stay tied.
    return np.where(positive | absent, score, np.round(1 - score, 15))
