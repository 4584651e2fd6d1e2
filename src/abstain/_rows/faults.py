"""The checks of labels, scores, weights and costs, for rows in memory and in place alike."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np

from abstain._errors import InputError, shown, warn
from abstain._goals import checks
from abstain._goals.expression import Linear
from abstain._io.arrays import Place
from abstain._io.table import Table
from abstain._rows.given import Classes
from abstain._rows.inputs import Inputs
from abstain._rows.labels import class_indices
from abstain._types import Floats, Ints


def labelled(inputs: Inputs, keys: Collection[str], drop: bool) -> Inputs:
    """The inputs, if every row has its labels or the user asked to drop those that do not."""
    for key in keys:
        column = inputs.labels.get(key)  # a quality is among the numbers
        codes = column.codes if column else np.where(inputs.lacking([key]), -1, 0)
        if not len(codes) or codes.min() >= 0:
            continue
        kept = (codes >= 0).nonzero()[0]
        counts = column.counts if column else None
        total = len(codes) if counts is None else int(counts.sum())
        lost = total - (len(kept) if counts is None else int(counts[kept].sum()))
        if not drop:
            raise InputError(
                f"{inputs.what(key)} has no label at {inputs.place(int(codes.argmin()))}"
                f"{_others(lost)}. Label or remove such rows; drop_unlabelled "
                "(--drop-unlabelled) leaves them out. If only reviewed and audited rows have "
                "labels, give label_weight (--label-weight)."
            )
        warn(f"Dropped {lost:,} of {total:,} rows, which have no label.")
        inputs = inputs.take(kept)
    return inputs


def truths_of(
    inputs: Inputs, keys: Collection[str], classes: Classes, prevalence: float | None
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


def reweighting(negatives: float, positives: float, prevalence: float) -> tuple[float, float]:
    """Factors for the two classes that keep the total weight and give the prevalence."""
    if not negatives or not positives:
        raise InputError("prevalence needs rows of both classes, and one of them has none.")
    total = negatives + positives
    return (1 - prevalence) * total / negatives, prevalence * total / positives


def weight_unit(largest: float, what: str) -> float:
    """1, or the power of two that brings extreme weights within range."""
    if not largest:
        raise InputError(f"{what} gives every row a weight of zero, so there are no rows.")
    return 1.0 if 1e-30 < largest < 1e30 else math.ldexp(1.0, math.frexp(largest)[1] - 1)


def check_costs(costs: Mapping[str, Linear], columns: Mapping[str, Floats], place: Place) -> None:
    """Refuse rows on which a cost is missing, negative or not finite."""
    for text, expression in costs.items():
        with np.errstate(over="ignore", invalid="ignore"):
            cost = expression.value(columns)
        if not (cost.min() >= 0 and cost.max() <= checks.LARGEST_COST):
            row = int(((cost >= 0) & (cost <= checks.LARGEST_COST)).argmin())
            values = ", ".join(f"{c} is {told(columns[c][row])}" for c, _ in expression.terms)
            raise InputError(
                f"The cost {shown(text)} must be finite and not negative, but is "
                f"{told(cost[row])} at {place(row)}, where {values}."
            )


def no_rows(table: Table | None) -> InputError:
    """The error for a source with nothing in it."""
    where = f" in {table.name}" if table else ""
    return InputError(f"There are no rows{where}.")


def no_score(what: str, place: str, count: int) -> InputError:
    """The error for `count` rows without a score, of which the first is at `place`."""
    return InputError(
        f"{what} has no score at {place}{_others(count)}. Score or remove such rows before "
        "fitting. A window or a gate can count them as abstentions instead, with "
        "abstain_unscored (--abstain-unscored)."
    )


def bad_weight(what: str, weight: float, place: str) -> InputError:
    """The error for a weight that is missing, negative or infinite."""
    return InputError(
        f"A weight must be finite and not negative, but {what} is {told(weight)} at {place}."
    )


def told(value: float) -> str:
    """A number for a message."""
    return "missing" if math.isnan(value) else f"{value:g}"


def _others(count: int) -> str:
    return f" (and in {count - 1:,} more)" if count > 1 else ""
