"""What `fit` was given, in any container that scikit-learn takes, and parts of it."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import issparse
from sklearn.utils import assert_all_finite, check_consistent_length, column_or_1d, indexable
from sklearn.utils.multiclass import check_classification_targets

from abstain._errors import InputError, listed
from abstain._goals.costs import Costs
from abstain._goals.prices import cost_columns
from abstain._io.arrays import as_labels
from abstain._rows.given import Given
from abstain._rows.loading import load_rows
from abstain._types import Array, Floats, Ints


@dataclass(frozen=True)
class Data:
    """The arguments of `fit`, checked.

    Attributes:
        weight: The rows' weights for the rule. Those for the models are among `params`.
        columns: The columns of `X` that the costs read.
        params: For each model, the keywords of its `fit`.
    """

    X: Any
    y: Array
    weight: Floats | None
    groups: Array | None
    columns: Mapping[str, Floats]
    params: Sequence[Mapping[str, Any]]

    def __len__(self) -> int:
        return len(self.y)

    @property
    def index(self) -> Ints:
        return np.arange(len(self))

    def params_for(self, model: int, rows: Ints) -> dict[str, Any]:
        """A model's keywords, of which those with an entry for each row are cut down to `rows`."""
        return {
            name: take(value, rows) if length(value) == len(self) else value
            for name, value in self.params[model].items()
        }


def read(
    X: Any,
    y: Any,
    weight: Any,
    groups: Any,
    costs: Costs | None,
    params: Sequence[Mapping[str, Any]],
) -> Data:
    """Check the arguments before any model is trained, while rows still have their positions."""
    if y is None:
        raise InputError("fit requires y to be passed, but the target y is None.")
    # Left to scikit-learn, the nullable booleans and integers of pandas would become floats.
    y = column_or_1d(y.to_numpy() if hasattr(y, "iloc") else y, warn=True)
    if y.dtype.kind == "f":
        assert_all_finite(y, input_name="y")
    if weight is not None and not hasattr(weight, "__len__"):
        weight = np.asarray(weight)
    rows = load_rows(
        Given(
            {"y": y},
            {},
            lambda column, *_: column.values,
            data=cost_data(X, cost_columns(costs)),
            sample_weight=weight,
            costs=costs,
        )
    )
    check_classification_targets(y)
    check_consistent_length(X, y, groups)
    if groups is not None:
        groups = as_labels(groups, "groups").codes
        if groups.min() < 0:
            raise InputError(f"groups is missing at row {groups.argmin()} (counting from 0).")
    return Data(indexable(X)[0], y, rows.weight, groups, rows.columns, params)


def cost_data(X: Any, columns: Sequence[str]) -> Any:
    """`X` as the `data` that holds these columns, or `None` if no column is needed."""
    if columns and not hasattr(X, "columns"):
        raise InputError(
            f"The costs read the columns {listed(columns)}, so X must be a data frame. Put a "
            "Pipeline inside the estimator, not around it, so that they arrive untransformed."
        )
    return X if columns else None


def length(values: Any) -> int | None:
    """How many rows something has; `None` if it is not made of rows."""
    shape = getattr(values, "shape", None)
    if shape:
        return int(shape[0])
    if isinstance(values, list | tuple):
        return len(values)
    shape = np.asarray(values).shape if hasattr(values, "__array__") else ()
    return shape[0] if shape else None


def take(values: Any, rows: Ints) -> Any:
    """Some rows, by position, in the same kind of container."""
    if len(rows) == length(values) and np.array_equal(rows, np.arange(len(rows))):
        return values
    if isinstance(values, list | tuple):
        return [values[row] for row in rows]
    if hasattr(values, "iloc") or hasattr(values, "to_batches"):  # pandas, Arrow
        return values.take(rows)
    if issparse(values):
        return values.tocsr()[rows]
    return (values if hasattr(values, "__getitem__") else np.asarray(values))[rows]


def true_classes(y: Any, classes: Sequence[Any]) -> Ints:
    """Each label's index into `classes`."""
    return load_rows(Given({"y": y}, {}, lambda *_: classes)).truth
