"""What the caller named, before any row is read."""

from __future__ import annotations

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from typing import Any

from abstain._errors import InputError, listed
from abstain._goals import checks
from abstain._goals.costs import Cost, Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import as_linear, cost_columns, expressions
from abstain._io.arrays import Place
from abstain._io.columns import Coded
from abstain._rows.labels import two_classes

OVERFLOW = "\0overflow"
"""The key, among the columns of `Cases`, of the marks of a full queue. No column has it."""

Classes = Callable[[Coded, str, Place], Sequence[Any]]
"""Names the classes, in order, given a column of labels and how to refer to it and its rows."""


@dataclass(frozen=True)
class Given:
    """A description of rows. Each column is an array, or a name in `data`.

    Attributes:
        labels: The label columns, keyed by what messages call them.
        scores: Likewise the scores. See `inputs.several` for a matrix.
        classes: How to find the classes.
        label_weight: For a log, of which only some rows were chosen for labelling: how many rows
            each row's label stands for.
        graded: The keys of the label columns that hold a quality from 0 to 1.
        usual_prevalence: The prevalence to use if none is given, and the rows are not a log.
        costs: The costs that will be used on these rows. Their columns are read and checked.
        stage_costs: The prices of a cascade's stages, which are read and checked likewise.
        columns: Further numeric columns to read.
        categories: Columns of ids or groups, keyed by their argument's name.
        drop_unlabelled: Whether to leave out rows that have no label. A `File` can ask it too.
        missing_scores: Whether rows may lack a score, for a rule that will abstain on them.
        finite_scores: Whether the scores are known to be finite, and so need no check.
        two_classes: Whether a score speaks for the positive one of two classes.
        predicted: The column of predicted classes whose probability the scores are.
        watched: Whether these are a log that is only `condensed`. Any of its labels may be pending.
        in_memory: Whether the rows must be loaded, because no engine can run the rule.
        chosen_only: Whether it will do to load the rows of a log that were chosen for labelling.
        apart: Whether each segment is fitted on its own, which takes only sums by segment.
        work: The bytes for each loaded row that the fit takes beyond the usual.
        reads_queue: Whether to look for the column in which `assign` marked an overflow.
        overflow: That column, once it is found.
        rest: The `Rest` of a log that is not loaded.
        repeated: Whether the user has been told of these rows' pending labels already.
    """

    labels: Mapping[str, Any]
    scores: Mapping[str, Any]
    classes: Classes
    _: KW_ONLY
    data: Any = None
    sample_weight: Any = None
    label_weight: Any = None
    graded: Collection[str] = ()
    prevalence: float | None = None
    usual_prevalence: float | None = None
    costs: Costs | None = None
    stage_costs: Sequence[Cost] = ()
    columns: Sequence[str] = ()
    categories: Mapping[str, Any] = field(default_factory=dict)
    drop_unlabelled: bool = False
    missing_scores: bool = False
    finite_scores: bool = False
    two_classes: bool = True
    predicted: str | None = None
    watched: bool = False
    in_memory: bool = False
    chosen_only: bool = False
    apart: bool = False
    work: float = 0
    reads_queue: bool = False
    overflow: str | None = None
    rest: Any = None
    repeated: bool = False

    def __post_init__(self) -> None:
        if self.prevalence is not None:
            self.__dict__["prevalence"] = checks.open_share("prevalence", self.prevalence)
            if self.label_weight is not None:
                raise InputError(
                    "prevalence cannot be combined with label_weight: a log has the prevalence "
                    "that its labels show."
                )
            if self.graded:
                raise InputError("prevalence needs answers that are right or wrong, not graded.")

    @property
    def varying_costs(self) -> dict[str, Linear]:
        """Every cost that varies by row, by the text that the user wrote."""
        stages = {cost: as_linear(cost) for cost in self.stage_costs if isinstance(cost, str)}
        return expressions(self.costs) | stages

    @property
    def cost_keys(self) -> dict[str, str]:
        """For each column that a cost or the rule reads, its key among the `numbers`."""
        of_stages = [name for cost in self.stage_costs for name, _ in as_linear(cost).terms]
        names = (*cost_columns(self.costs), *self.columns, *of_stages)
        return {name: f"the cost column {name!r}" for name in names}

    @property
    def column_keys(self) -> dict[str, str]:
        """The same for all the `columns` of `Cases`."""
        return self.cost_keys | ({OVERFLOW: "overflow"} if self.overflow else {})

    @property
    def is_log(self) -> bool:
        """Whether some rows may have no label, or none yet."""
        is_joined = getattr(self.data, "joins_labels", False) and not self.drops_unlabelled
        return self.watched or self.label_weight is not None or is_joined

    @property
    def drops_unlabelled(self) -> bool:
        return self.drop_unlabelled or getattr(self.data, "drop_unlabelled", False)

    @property
    def needs_each_row(self) -> bool:
        """Whether sums by class and action would not be enough."""
        categories = self.categories.keys() - ({"by"} if self.apart else set())
        return not self.watched and bool(categories or self.graded or self.is_log or self.overflow)

    @property
    def numbers(self) -> dict[str, Any]:
        """Every numeric column: the scores, any weights and qualities, then those of the costs."""
        costs = self.cost_keys
        if costs and self.data is None:
            raise InputError(f"The costs read the columns {listed(costs)}, so pass data= too.")
        weights = {"sample_weight": self.sample_weight, "label_weight": self.label_weight}
        weights["overflow"] = self.overflow
        weights = {key: value for key, value in weights.items() if value is not None}
        weights |= {key: self.labels[key] for key in self.graded}
        return {**self.scores, **weights, **{key: name for name, key in costs.items()}}


def binary(pos_label: Any) -> Classes:
    """Two classes, told apart by `pos_label` or by convention."""
    return lambda column, what, place: two_classes(column, pos_label, what, place)
