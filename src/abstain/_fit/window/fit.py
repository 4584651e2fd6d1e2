"""`fit`: the best three-way rule on one score."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal, Unpack, overload

from abstain._fit.entry import fit_rule
from abstain._fit.options import FitOptions, shows_options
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
    method: Literal["auto", "exact", "bagged", "smooth"] = ...,
    by: None = None,
    **options: Any,
) -> Window: ...


@overload
def fit(y_true: Any, y_score: Any, goal: Goal, *, by: Any, **options: Any) -> Segments: ...


@overload
def fit(y_true: Any, y_score: Any, goal: Goal, **options: Unpack[FitOptions]) -> Rule: ...


@shows_options(WindowKind)  # type: ignore[misc]
def fit(y_true: Any, y_score: Any, goal: Goal, **options: Unpack[FitOptions]) -> Any:
    """Find the rule that best meets a goal: negative, abstain or positive for each score.

    Fit on scores that the model made for rows it was not trained on.

    There are three more methods, which `"auto"` never takes. `"randomized"` is the optimum on
    the ROC hull, a `Mixture` of two windows. `"bagged"` averages the windows of many resamples.
    `"expected_cost"` gives a rule that also reads each row's own costs.

    Args:
        y_true: Each row's true label. With `data`, any column may be given by its name.
        y_score: Each row's score, in any units. Higher means more likely positive.
        goal: A `Costs`, a `Budget` or a `Target`.
        **options: The [shared options][abstain._fit.options.FitOptions].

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
    return fit_rule(WindowKind, y_true, y_score, goal, options)
