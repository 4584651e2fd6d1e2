"""`fit`: the best three-way rule on one score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, overload

from abstain._fit.segments.problem import fit_by
from abstain._fit.window.methods import WindowKind
from abstain._goals.limits import Goal

if TYPE_CHECKING:
    from abstain._rules.kinds.segments import Segments
    from abstain._rules.kinds.window import Window
    from abstain._rules.rule import Rule


@overload
def fit(
    y_true: Any,
    y_score: Any,
    goal: Goal,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
    method: Literal["exact", "bagged", "smooth"] = "exact",
    random_state: int = 0,
    label_weight: Any = None,
) -> Window: ...


@overload
def fit(y_true: Any, y_score: Any, goal: Goal, *, by: Any, **options: Any) -> Segments: ...


@overload
def fit(y_true: Any, y_score: Any, goal: Goal, *, method: str, **options: Any) -> Rule: ...


def fit(  # type: ignore[misc]
    y_true: Any,
    y_score: Any,
    goal: Goal,
    *,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
    method: str = "exact",
    random_state: int = 0,
    label_weight: Any = None,
    by: Any = None,
) -> Rule:
    """Find the rule that best meets a goal: negative, abstain or positive for each score.

    Fit on scores that the model made for rows it was not trained on.

    Args:
        y_true: Each row's true label. With `data`, any column may be given by its name.
        y_score: Each row's score, in any units. Higher means more likely positive.
        goal: A `Costs`, a `Budget` or a `Target`.
        data: A data frame, a path or a `File`. A big file, a DuckDB relation, or a lazy Polars,
            Dask or Spark frame is fitted without loading it.
        pos_label: The positive label. Needed unless the labels are booleans, 0/1 or -1/+1.
        sample_weight: How much each row counts, in the budget and the limits too.
        prevalence: The share of positives to expect, if it differs from that of these rows.
        lower_is_positive: Whether low scores mean positive, as with a credit score.
        method: `"exact"` is the optimum on these rows. `"randomized"` is the optimum on the ROC
            hull, a `Mixture` of two windows. `"bagged"` and `"smooth"` give windows that fit
            less noise. `"expected_cost"` gives a rule that also reads each row's own costs.
        random_state: The seed for methods that draw at random.
        label_weight: Says that the rows are a log, of which only some were chosen for labelling,
            as `Decisions.label_weight` tells. `"smooth"` makes the best use of one.
        by: A category for each row, such as its country. Each such segment then gets its own
            thresholds. A `Budget` is shared among them, and a `Target` holds in each. With
            `method="smooth"` they borrow from each other.

    Returns:
        A `Window`, unless `method` says otherwise. With `by`, `Segments`.

    Raises:
        InputError: An argument or a row is wrong.
        InfeasibleError: No rule meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> costs = Costs(false_negative=9, false_positive=3, abstain=1)
        >>> print(fit([0, 1, 0, 1, 1, 1], [0.02, 0.1, 0.2, 0.35, 0.6, 0.9], costs))
        Answer 0 if score < 0.06, 1 if score >= 0.275, and otherwise abstain.
    """
    kind = WindowKind(
        pos_label=pos_label, prevalence=prevalence, lower_is_positive=lower_is_positive
    )
    common = {"data": data, "sample_weight": sample_weight, "random_state": random_state}
    return fit_by(
        by, kind, y_true, y_score, goal, method=method, label_weight=label_weight, **common
    )
