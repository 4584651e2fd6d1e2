"""What the caller named, before any row is read."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from abstain._errors import InputError, listed
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.prices import cost_columns
from abstain._io.arrays import Place
from abstain._io.table import Coded
from abstain._rows.labels import two_classes

Classes = Callable[[Coded, str, Place], Sequence[Any]]
"""Names the classes, in order, given a column of labels and how to refer to it and its rows."""


@dataclass(frozen=True)
class Given:
    """A description of rows. Each column is an array, or a name in `data`.

    Attributes:
        labels: The label columns, keyed by what messages call them.
        scores: Likewise the scores. See `inputs.several` for a matrix.
        classes: How to find the classes.
        costs: The costs that will be used on these rows. Their columns are read and checked.
        columns: Further numeric columns to read.
        categories: Columns of ids or groups, keyed by their argument's name.
        missing_scores: Whether rows may lack a score, for a rule that will abstain on them.
        finite_scores: Whether the scores are known to be finite, and so need no check.
        two_classes: Whether a score speaks for the positive one of two classes.
    """

    labels: Mapping[str, Any]
    scores: Mapping[str, Any]
    classes: Classes
    _: KW_ONLY
    data: Any = None
    sample_weight: Any = None
    prevalence: float | None = None
    costs: Costs | None = None
    columns: Sequence[str] = ()
    categories: Mapping[str, Any] = field(default_factory=dict)
    missing_scores: bool = False
    finite_scores: bool = False
    two_classes: bool = True

    def __post_init__(self) -> None:
        if self.prevalence is not None:
            self.__dict__["prevalence"] = checks.open_share("prevalence", self.prevalence)

    @property
    def cost_keys(self) -> dict[str, str]:
        """For each column that a cost or the rule reads, its key among the `numbers`."""
        names = (*cost_columns(self.costs), *self.columns)
        return {name: f"the cost column {name!r}" for name in names}

    @property
    def numbers(self) -> dict[str, Any]:
        """Every numeric column: the scores, then any weights, then those of the costs."""
        costs = self.cost_keys
        if costs and self.data is None:
            raise InputError(f"The costs read the columns {listed(costs)}, so pass data= too.")
        weights = {} if self.sample_weight is None else {"sample_weight": self.sample_weight}
        return {**self.scores, **weights, **{key: name for name, key in costs.items()}}


def binary(pos_label: Any) -> Classes:
    """Two classes, told apart by `pos_label` or by convention."""
    return lambda column, what, place: two_classes(column, pos_label, what, place)
