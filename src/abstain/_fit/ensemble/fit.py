"""`fit_ensemble`: one three-way rule from several models (Friedel's chapter 4)."""

from __future__ import annotations

from functools import partial
from typing import TYPE_CHECKING, Any, Literal, overload

from abstain._errors import InputError, unknown
from abstain._fit.ensemble.combiners import WEIGHTINGS, Recipe, learn_ensemble
from abstain._fit.problem import Problem
from abstain._fit.shared import refuse_limits, seed
from abstain._goals import checks
from abstain._goals.limits import SIDED, Goal, checked_goal, confidence_of, costs_of
from abstain._rows.inputs import several
from abstain._rows.loaded import binary, read_rows
from abstain._rules.ensemble import COMBINERS, VOTES

if TYPE_CHECKING:
    from abstain._rules.ensemble import Ensemble
    from abstain._rules.rule import Rule

MOST_STAGES = 1000


@overload
def fit_ensemble(
    y_true: Any,
    y_scores: Any,
    goal: Goal,
    *,
    combine: Literal["best", "sum", "majority", "conquer"],
    **options: Any,
) -> Ensemble: ...


@overload
def fit_ensemble(
    y_true: Any, y_scores: Any, goal: Goal, *, combine: str, **options: Any
) -> Rule: ...


def fit_ensemble(  # type: ignore[misc]
    y_true: Any,
    y_scores: Any,
    goal: Goal,
    *,
    combine: str,
    weighting: str = "inverse",
    abstain_factor: float = 1.0,
    ramp: int = 1,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
    method: str = "exact",
    random_state: int = 0,
) -> Rule:
    """Combine windows on several models' scores for the same two classes.

    `"best"` and `"mixture"` find their optimum on these rows. The others are heuristics, whose
    name is also the rule's `method`; under a `Budget` or a `Target` they search for the price of
    abstaining at which they meet it best.

    Args:
        y_true: Each row's true label.
        y_scores: Rows x models, or with `data`, the columns' names.
        goal: A `Costs`, a `Budget` or a `Target`. Only `"best"` and `"mixture"` take limits on
            `ppv`, `npv`, `fnr` and `fpr`.
        combine: `"best"` is the single best model. `"sum"` and `"majority"` are weighted votes
            of each model's window, in which an abstention is ignored or is itself a vote.
            `"conquer"` is separate-and-conquer: each window is fitted on the rows that those
            before it abstain on. `"mixture"` draws a window by lot, which reaches any point
            within the models' ROC hull, such as `Target(fnr=0.05, fpr=0.1)`.
        weighting: A voter's weight: the `"inverse"` of its mean cost, or the sum of the
            `"others"`' costs.
        abstain_factor: For `"conquer"`, fit as if abstaining cost this share of its price
            (Friedel's first modification, with 0.9).
        ramp: For `"conquer"`, raise the price of abstaining to its full value over this many
            stages (Friedel's second modification).
        data: A data frame, a path or a `File`.
        pos_label: The positive label. Needed unless the labels are booleans, 0/1 or -1/+1.
        sample_weight: How much each row counts.
        prevalence: The share of positives to expect, if it differs from that of these rows.
        lower_is_positive: Whether low scores mean positive, in every column.
        method: How each window is fitted: `"exact"` or `"smooth"`, as for `fit`.
        random_state: The seed for a mixture's lots and for certificates.

    Returns:
        An `Ensemble`, or for `"mixture"` a `Mixture`.

    Raises:
        InputError: An argument or a row is wrong.
        InfeasibleError: No rule was found that meets the goal.

    Examples:
        >>> from abstain import Costs
        >>> scores = [[1, 5], [5, 1], [5, 9], [9, 5]]
        >>> rule = fit_ensemble([0, 0, 1, 1], scores, Costs(error=4, abstain=1), combine="conquer")
        >>> rule.models, rule.decide(scores).to_list()
        ((0, 1), [0, 0, 1, 1])
    """
    return pose(
        y_true,
        y_scores,
        goal,
        combine=combine,
        weighting=weighting,
        abstain_factor=abstain_factor,
        ramp=ramp,
        data=data,
        pos_label=pos_label,
        sample_weight=sample_weight,
        prevalence=prevalence,
        lower_is_positive=lower_is_positive,
        method=method,
        random_state=random_state,
    ).solve()


def pose(
    y_true: Any,
    y_score: Any,
    goal: Goal,
    *,
    combine: str,
    weighting: str = "inverse",
    abstain_factor: float = 1.0,
    ramp: int = 1,
    data: Any = None,
    pos_label: Any = None,
    sample_weight: Any = None,
    prevalence: float | None = None,
    lower_is_positive: bool = False,
    method: str = "exact",
    random_state: int = 0,
) -> Problem:
    """The problem that `fit_ensemble` solves."""
    recipe = Recipe(
        combine,
        weighting,
        checks.share("abstain_factor", abstain_factor),
        checks.whole("ramp", ramp, 1),
        checks.flag("lower_is_positive", lower_is_positive),
    )
    _check(recipe, checked_goal(goal))
    scores = several(y_score, "y_scores")
    if not scores:
        raise InputError("y_scores has no columns; it needs one for each model.")
    rows = read_rows(
        {"y_true": y_true},
        scores,
        binary(pos_label),
        data=data,
        sample_weight=sample_weight,
        prevalence=prevalence,
        costs=costs_of(goal),
    )
    learn, heuristic = partial(learn_ensemble, recipe), None if recipe.is_exact else combine
    return Problem(rows, goal, learn, method, ("exact", "smooth"), seed(random_state), heuristic)


def _check(recipe: Recipe, goal: Goal) -> None:
    combine = recipe.combine
    if combine not in (known := (*COMBINERS, "mixture")):
        raise unknown("combine", combine, known)
    if recipe.weighting not in WEIGHTINGS:
        raise unknown("weighting", recipe.weighting, WEIGHTINGS)
    if recipe.weighting != "inverse" and combine not in VOTES:
        raise InputError(f'weighting is for combine="sum" or "majority", not "{combine}".')
    if (recipe.abstain_factor, recipe.ramp) != (1, 1) and combine != "conquer":
        raise InputError(f'abstain_factor and ramp are for combine="conquer", not "{combine}".')
    if recipe.ramp > MOST_STAGES:
        raise InputError(f"ramp is {recipe.ramp:,}; the limit is {MOST_STAGES:,} stages.")
    if not recipe.is_exact:
        refuse_limits(goal, SIDED, f'combine="{combine}"', 'Use "best" or "mixture".')
    if combine == "mixture" and confidence_of(goal) is not None:
        raise InputError('combine="mixture" cannot take a confidence: it decides at random.')
