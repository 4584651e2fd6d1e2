"""Training the user's classifiers, and reading scores from them."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax
from sklearn.base import clone
from sklearn.frozen import FrozenEstimator
from sklearn.utils import get_tags

from abstain._errors import InputError, listed, unknown
from abstain._types import Array, Bools, Floats, Ints
from abstain.sklearn._data import Data, take

_RESPONSES = ("predict_proba", "decision_function")


@dataclass(frozen=True)
class Model:
    """A fitted classifier, and how to ask it about the `classes` of the whole task.

    Attributes:
        trained_on: For a precomputed kernel, the columns of `X` that it reads.
    """

    estimator: Any
    response: str
    classes: Array
    trained_on: Bools | None = None

    def of_positive(self, X: Any) -> Floats:
        """For two classes, a score that is high for the second."""
        return self._respond(X)[:, 1]

    def probabilities(self, X: Any) -> Floats:
        """Rows x classes. Decision values go through a softmax."""
        values = self._respond(X)
        return values if self.response == "predict_proba" else softmax(values, axis=1)

    def answer(self, X: Any) -> tuple[Ints, Floats]:
        """The index of each row's best class, and the confidence in it."""
        values = self._respond(X) if len(self.classes) == 2 else self.probabilities(X)
        return values.argmax(axis=1), values.max(axis=1)

    def _respond(self, X: Any) -> Floats:
        """A column for each of `classes`, whichever of them the estimator saw."""
        seen, classes = np.asarray(self.estimator.classes_).tolist(), self.classes.tolist()
        lacking = [label for label in classes if label not in seen]
        if set(seen) - set(classes) or (lacking and self.response != "predict_proba"):
            raise InputError(
                f"A model knows the classes {listed(seen)}, but the task has {listed(classes)}. "
                "Every class must be among the rows that it is trained on."
            )
        X = _kernel_columns(X, self.trained_on)
        values = np.asarray(getattr(self.estimator, self.response)(X), dtype=np.float64)
        if values.ndim == 1:
            values = np.column_stack([-values, values])
        if values.shape[1] != len(seen) or (len(seen) > 2 and self._is_one_against_one):
            raise InputError(
                f"{self.response} must give a column for each class. For a support vector "
                'machine, set decision_function_shape="ovr".'
            )
        table = np.zeros((len(values), len(classes)))
        table[:, [classes.index(label) for label in seen]] = values
        return table

    @property
    def _is_one_against_one(self) -> bool:
        """Three classes make three pairs, so the shape of the output does not tell."""
        shape = getattr(final_step(self.estimator), "decision_function_shape", None)
        return self.response == "decision_function" and shape == "ovo"


def trained(
    estimator: Any, data: Data, model: int, rows: Ints, response: str, classes: Array
) -> Model:
    """A clone of the estimator trained on some rows. A frozen one is left as it is."""
    columns = None
    if not is_frozen(estimator):
        if get_tags(estimator).input_tags.pairwise:
            if np.shape(data.X) != (len(data), len(data)):
                raise InputError(f"A precomputed kernel must be square, not {np.shape(data.X)}.")
            if len(rows) < len(data):
                rows, columns = np.unique(rows), np.isin(data.index, rows)
        X = _kernel_columns(take(data.X, rows), columns)
        estimator = clone(estimator)
        estimator.fit(X, data.y[rows], **data.params_for(model, rows))
    return Model(estimator, _response(estimator, response), classes, columns)


def is_frozen(estimator: Any) -> bool:
    return isinstance(estimator, FrozenEstimator)


def final_step(estimator: Any) -> Any:
    """The estimator that predicts, inside any pipelines, searches and freezing."""
    if is_frozen(estimator):
        return final_step(estimator.estimator)
    if hasattr(estimator, "steps"):
        return final_step(estimator.steps[-1][1])
    if hasattr(estimator, "best_estimator_"):
        return final_step(estimator.best_estimator_)
    return estimator


def _response(estimator: Any, wanted: str) -> str:
    if wanted not in ("auto", *_RESPONSES):
        raise unknown("response_method", wanted, ("auto", *_RESPONSES))
    options = _RESPONSES if wanted == "auto" else (wanted,)
    for name in options:
        if hasattr(estimator, name):
            return name
    raise InputError(f"{type(estimator).__name__} has no {' or '.join(options)} to score with.")


def _kernel_columns(X: Any, columns: Bools | None) -> Any:
    if columns is None:
        return X
    return (X.tocsr() if hasattr(X, "tocsr") else np.asarray(X))[:, columns]
