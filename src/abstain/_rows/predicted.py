"""Files whose score is the probability of the predicted class, as Weka writes them."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._io.arrays import Place
from abstain._io.files import File
from abstain._io.table import Coded
from abstain._rows.labels import class_indices
from abstain._types import Floats


def predicted_column(data: Any) -> str | None:
    """The column of predicted classes that a `File`, or an open one, is read with."""
    file = getattr(data, "file", None) if hasattr(type(data), "resolve") else data
    return file.predicted if isinstance(file, File) else None


def of_positive(score: Floats, predicted: Coded, classes: Sequence[Any], place: Place) -> Floats:
    """The probability of the positive class, the second of `classes`."""
    if len(classes) != 2:
        raise InputError("predicted (--predicted) applies to a score for two classes.")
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
