"""Labelled rows, checked: what every kind of rule is fitted and evaluated on."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from abstain._errors import InputError, shown, warn
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.prices import Prices, cost_columns, expressions
from abstain._io.arrays import Place
from abstain._io.frames import opened
from abstain._io.table import Coded, Table
from abstain._rows.inputs import Inputs, cost_inputs, cost_key, gather
from abstain._rows.labels import class_indices, two_classes
from abstain._rows.predicted import of_positive
from abstain._solve.sample import Sample
from abstain._types import LARGEST, Floats, Ints

Classes = Callable[[Coded, str, Place], Sequence[Any]]
"""Names the classes, in order, given a column of labels and how to refer to it and its rows."""


@dataclass(frozen=True)
class Rows:
    """Rows in memory, with nothing missing.

    Attributes:
        scores: One finite column for each model or class. A lone one may be float32.
        truth: Each row's index into `classes`; rows x columns if there are several label columns.
        classes: The labels. Of two, the second is positive.
        weight: Each row's weight in multiples of `weight_unit`, or `None` for 1.
        weight_unit: 1, or a power of two that keeps extreme weights within range.
        prevalence: The share of positives that the rows are reweighted to.
        columns: The columns that costs read, by the name that the costs use.
        score_columns: The names of the score columns, if they all have one.
        label_columns: Likewise for the labels.
        predicted: The column of predicted classes by which the scores were converted, if any.
    """

    scores: tuple[Floats, ...]
    truth: Ints
    classes: tuple[Any, ...]
    weight: Floats | None = None
    weight_unit: float = 1.0
    prevalence: float | None = None
    columns: Mapping[str, Floats] = field(default_factory=dict)
    score_columns: tuple[str, ...] = ()
    label_columns: tuple[str, ...] = ()
    predicted: str | None = None

    def __len__(self) -> int:
        return len(self.truth)

    def take(self, index: Ints) -> Rows:
        """Some of the rows, reweighted afresh to the same prevalence."""
        return replace(
            self,
            scores=tuple(score[index] for score in self.scores),
            truth=self.truth[index],
            weight=None if self.weight is None else self.weight[index],
            columns={name: column[index] for name, column in self.columns.items()},
        )

    @property
    def weighted(self) -> bool:
        """Whether some rows count for more than others."""
        return self.weight is not None or self.prevalence is not None

    @cached_property
    def class_weight(self) -> tuple[float, float]:
        """The factors for negatives and for positives that give the prevalence."""
        if self.prevalence is None:
            return 1.0, 1.0
        positive = self.truth.view(bool)
        if self.weight is None:
            count = float(np.count_nonzero(positive))
            return reweighting(len(self) - count, count, self.prevalence)
        totals = (float(self.weight.sum(where=mask)) for mask in (~positive, positive))
        return reweighting(next(totals), next(totals), self.prevalence)

    def full_weight(self) -> Floats:
        """Each row's weight, the prevalence included."""
        weight = np.ones(len(self)) if self.weight is None else self.weight
        return (
            weight if self.prevalence is None else weight * np.take(self.class_weight, self.truth)
        )

    def sample(self, prices: Prices, model: int = 0) -> Sample:
        """One score column against two classes, as solvers take it."""
        positive = self.truth.view(bool)
        return Sample(
            self.scores[model], positive, prices, self.weight, self.class_weight, self.columns
        )


def reweighting(negatives: float, positives: float, prevalence: float) -> tuple[float, float]:
    """Factors for the two classes that keep the total weight and give the prevalence."""
    if not negatives or not positives:
        raise InputError("prevalence needs rows of both classes, and one of them has none.")
    total = negatives + positives
    return (1 - prevalence) * total / negatives, prevalence * total / positives


def binary(pos_label: Any) -> Classes:
    """Two classes, told apart by `pos_label` or by convention."""
    return lambda column, what, place: two_classes(column, pos_label, what, place)


def read_rows(
    labels: Mapping[str, Any],
    scores: Mapping[str, Any],
    classes: Classes,
    *,
    data: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    costs: Costs | None = None,
    columns: Sequence[str] = (),
    missing_scores: bool = False,
) -> Rows:
    """Read and check the user's arguments.

    Args:
        labels: Each label column (an array, or a name in `data`), by its argument's name.
        scores: Likewise the scores. See `inputs.several` for a matrix.
        classes: How to find the classes.
        costs: The costs that will be used on these rows; their columns are read and checked.
        columns: Further numeric columns to read.
        missing_scores: Let NaN scores through, for a rule that will abstain on them.
    """
    if prevalence is not None:
        prevalence = checks.open_share("prevalence", prevalence)
    needed = [*dict.fromkeys((*cost_columns(costs), *columns), 0)]
    with opened(data) as table:
        file = getattr(table, "file", None)
        predicted = {"predicted": file.predicted} if file and file.predicted else {}
        weights = {} if sample_weight is None else {"sample_weight": sample_weight}
        numbers = {**scores, **weights, **cost_inputs(table, needed)}
        inputs = gather(table, numbers, {**labels, **predicted})
        inputs = labelled(inputs, labels, drop=bool(file and file.drop_unlabelled))
        if not len(inputs):
            raise no_rows(table)

        for key in scores:
            if table and inputs.names[key] in {inputs.names[label] or "" for label in labels}:
                warn(f"{inputs.what(key)} is both the label and the score.")
        found, truths = truths_of(inputs, labels, classes, prevalence)
        score_values = [_scores(inputs, key, missing_scores) for key in scores]
        if predicted:
            answers = inputs.labels["predicted"]
            score_values = [of_positive(s, answers, found, inputs.place) for s in score_values]
        weight, unit = _weights(inputs) if weights else (None, 1.0)
        cost_values = {name: inputs.numbers[cost_key(name)] for name in needed}
        check_costs(costs, cost_values, inputs.place)
    return Rows(
        tuple(score_values),
        truths[0] if len(truths) == 1 else np.column_stack(truths),
        found,
        weight,
        unit,
        prevalence,
        cost_values,
        _names(inputs, scores),
        _names(inputs, labels),
        inputs.names.get("predicted"),
    )


def check_costs(costs: Costs | None, columns: Mapping[str, Floats], place: Place) -> None:
    """Refuse rows on which a cost is missing, negative or not finite."""
    for text, expression in expressions(costs).items():
        with np.errstate(over="ignore", invalid="ignore"):
            cost = expression.value(columns)
        if not (cost.min() >= 0 and cost.max() <= checks.LARGEST_COST):
            row = int(((cost >= 0) & (cost <= checks.LARGEST_COST)).argmin())
            values = ", ".join(f"{c} is {_told(columns[c][row])}" for c, _ in expression.terms)
            raise InputError(
                f"The cost {shown(text)} must be finite and not negative, but is "
                f"{_told(cost[row])} at {place(row)}, where {values}."
            )


def labelled(inputs: Inputs, keys: Mapping[str, Any], drop: bool) -> Inputs:
    """The inputs, if every row has its labels or the user asked to drop those that do not."""
    for key in keys:
        codes = inputs.labels[key].codes
        if not len(codes) or codes.min() >= 0:
            continue
        kept = (codes >= 0).nonzero()[0]
        counts = inputs.labels[key].counts
        total = len(codes) if counts is None else int(counts.sum())
        lost = total - (len(kept) if counts is None else int(counts[kept].sum()))
        if not drop:
            raise InputError(
                f"{inputs.what(key)} has no label at {inputs.place(int(codes.argmin()))}"
                f"{_others(lost)}. Label or remove such rows; for a file, drop_unlabelled "
                "(--drop-unlabelled) leaves them out."
            )
        warn(f"Dropped {lost:,} of {total:,} rows, which have no label.")
        inputs = inputs.take(kept)
    return inputs


def truths_of(
    inputs: Inputs, keys: Mapping[str, Any], classes: Classes, prevalence: float | None
) -> tuple[tuple[Any, ...], list[Ints]]:
    """The classes, and for each label column each row's index into them."""
    found: tuple[Any, ...] = ()
    truths = []
    for key in keys:
        column, what = inputs.labels[key], inputs.what(key)
        found = tuple(classes(column, what, inputs.place))
        truths.append(class_indices(column, found, what, inputs.place))
    if prevalence is not None and (len(found) != 2 or len(truths) > 1):
        raise InputError("prevalence applies to one column of two classes.")
    return found, truths


def _scores(inputs: Inputs, key: str, missing: bool) -> Floats:
    score = inputs.numbers[key]
    with np.errstate(over="ignore", invalid="ignore"):
        if math.isfinite(score.sum()):
            return score
    absent = np.isnan(score)
    if absent.any() and not missing:
        raise no_score(inputs.what(key), inputs.place(int(absent.argmax())), int(absent.sum()))
    return score.clip(np.float64(-LARGEST), np.float64(LARGEST))


def _weights(inputs: Inputs) -> tuple[Floats, float]:
    weight, what = inputs.numbers["sample_weight"], inputs.what("sample_weight")
    largest = float(weight.max())
    if not (weight.min() >= 0 and math.isfinite(largest)):
        row = int(((weight >= 0) & np.isfinite(weight)).argmin())
        raise bad_weight(what, weight[row], inputs.place(row))
    unit = weight_unit(largest, what)
    return (weight if unit == 1 else weight / unit), unit


def weight_unit(largest: float, what: str) -> float:
    """1, or the power of two that brings extreme weights within range."""
    if not largest:
        raise InputError(f"{what} gives every row a weight of zero, so there are no rows.")
    return 1.0 if 1e-30 < largest < 1e30 else math.ldexp(1.0, math.frexp(largest)[1] - 1)


def no_rows(table: Table | None) -> InputError:
    """The error for a source with nothing in it."""
    return InputError(f"There are no rows{f' in {table.name}' if table else ''}.")


def no_score(what: str, place: str, count: int) -> InputError:
    """The error for `count` rows without a score, of which the first is at `place`."""
    return InputError(
        f"{what} has no score at {place}{_others(count)}. Score or remove such rows before fitting."
    )


def bad_weight(what: str, weight: float, place: str) -> InputError:
    """The error for a weight that is missing, negative or infinite."""
    return InputError(
        f"A weight must be finite and not negative, but {what} is {_told(weight)} at {place}."
    )


def _names(inputs: Inputs, keys: Mapping[str, Any]) -> tuple[str, ...]:
    names = tuple(name for key in keys if (name := inputs.names[key]))
    return names if len(names) == len(keys) else ()


def _told(value: float) -> str:
    return "missing" if math.isnan(value) else f"{value:g}"


def _others(count: int) -> str:
    return f" (and in {count - 1:,} more)" if count > 1 else ""
