"""`fit_ensemble`: one three-way rule from several models (Friedel's chapter 4)."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack, overload

from abstain._errors import InputError, Note, unknown
from abstain._fit.cascade import stage_costs_option
from abstain._fit.ensemble.cascade import fit_windows
from abstain._fit.ensemble.combiners import WEIGHTINGS, Models, Recipe, if_any_reversed
from abstain._fit.entry import fit_rule
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._fit.window.methods import WindowKind
from abstain._goals import checks
from abstain._goals.costs import Cost, Costs
from abstain._goals.limits import (
    SIDED,
    Goal,
    confidence_of,
    refuse_extras,
    refuse_limits,
    refuse_spend,
)
from abstain._guarantee.any_rule import certified
from abstain._rows.given import Given, binary
from abstain._rows.inputs import several
from abstain._rules.judging.staged import checked_stage_costs
from abstain._rules.kinds.ensemble import COMBINERS, VOTES, Ensemble
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.rule import Rule

MOST_STAGES = 1000
_WAYS = (*COMBINERS, "mixture", "stack")
_EXACT = ("best", "mixture")


@dataclass(frozen=True, kw_only=True)
class EnsembleKind(Kind):
    """The options of `fit_ensemble`."""

    name = "ensemble"
    about = "a --score for each model"
    rules = (Ensemble, Mixture)
    methods = ("exact", "smooth")
    also_takes = ("predicted",)
    several_scores = spends = True

    combine: str = with_flag(..., "how the models are combined.", choices=_WAYS)
    weighting: str = with_flag("inverse", "a voter's weight (default inverse).", choices=WEIGHTINGS)
    abstain_factor: float = with_flag(
        1.0, "conquer at this share of the price of abstaining.", type=float, metavar="SHARE"
    )
    ramp: int = with_flag(
        1, "conquer with that price rising from 0 over so many stages.", type=int, metavar="STAGES"
    )
    stage_costs: Sequence[Cost] = stage_costs_option()
    pos_label: Any = None
    prevalence: float | None = None
    lower_is_positive: bool = False

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        checks.share("abstain_factor", self.abstain_factor)
        checks.whole("ramp", self.ramp, 1)
        checks.flag("lower_is_positive", self.lower_is_positive)
        self._check(goal)
        scores = several(y_score, "y_scores")
        if not scores:
            raise InputError("y_scores has no columns; it needs one for each model.")
        costs = checked_stage_costs(self.stage_costs)
        if self.combine == "cascade" and len(costs) != len(scores):
            raise InputError(
                f"A cascade needs a price in stage_costs (--stage-cost) for each of its "
                f"{len(scores)} scores, and has {len(costs)}. A stage that is free costs 0."
            )
        return Given(
            {"y_true": y_true},
            scores,
            binary(self.pos_label),
            prevalence=self.prevalence,
            stage_costs=costs,
            missing_scores=bool(costs),
        )

    def on_one_score(self, y_score: Any) -> Kind | None:
        if self.combine != "stack":
            return None
        return WindowKind(
            pos_label=self.pos_label,
            prevalence=self.prevalence,
            lower_is_positive=self.lower_is_positive,
        )

    def effort(self, problem: Problem) -> float:
        is_searched = self.combine not in _EXACT and not isinstance(problem.goal, Costs)
        return (15 if is_searched else 1) * (10 if self.combine == "cascade" else 1)

    def rarer_per_rule(self, problem: Problem) -> float:
        # What a row goes on to cost is noisy, so a cascade gains from smoothing for longer.
        return super().rarer_per_rule(problem) / (30 if self.combine == "cascade" else 1)

    def method_name(self, method: str) -> str:
        return self.combine if method == "exact" and self.combine not in _EXACT else method

    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        if self.combine == "cascade":
            costs = checked_stage_costs(self.stage_costs)
            return fit_windows(problem, costs, bool(self.lower_is_positive), notes)
        trial = problem.trial
        if trial:
            notes.extend(if_any_reversed(problem.loaded, bool(self.lower_is_positive)))
            return certified(trial, problem.refit, can_tie=self.combine in VOTES)
        factor, lower = float(self.abstain_factor), bool(self.lower_is_positive)
        models = Models(Recipe(self.combine, self.weighting, factor, self.ramp, lower), problem)
        notes.extend(if_any_reversed(problem.loaded, lower, models.tallies))
        if self.combine == "mixture":
            return models.mixture()
        if self.combine == "best":
            rule = models.best()
        else:
            rule = models.combined(0.0) if isinstance(problem.goal, Costs) else models.searched()
        return rule._with(shares=problem.loaded.shares(rule._actions(problem.loaded.cases), 2))

    def _check(self, goal: Goal) -> None:
        combine = self.combine
        if combine not in _WAYS:
            raise unknown("combine", combine, _WAYS)
        if self.weighting not in WEIGHTINGS:
            raise unknown("weighting", self.weighting, WEIGHTINGS)
        if self.weighting != "inverse" and combine not in VOTES:
            raise InputError(f'weighting is for combine="sum" or "majority", not "{combine}".')
        if (self.abstain_factor, self.ramp) != (1, 1) and combine != "conquer":
            raise InputError(f'abstain_factor and ramp are for combine="conquer", not "{combine}".')
        if self.ramp > MOST_STAGES:
            raise InputError(f"ramp is {self.ramp:,}; the limit is {MOST_STAGES:,} stages.")
        if combine != "cascade":
            refuse_spend(goal)
            if checked_stage_costs(self.stage_costs):
                raise InputError(f'stage_costs is for combine="cascade", not "{combine}".')
        if combine not in (*_EXACT, "stack", "cascade"):
            refuse_limits(goal, SIDED, f'combine="{combine}"', 'Use "best" or "mixture".')
            refuse_extras(goal, f'combine="{combine}"', 'Use "best" or "mixture".')
        if combine == "mixture" and confidence_of(goal) is not None:
            raise InputError('combine="mixture" cannot take a confidence: it decides at random.')


@overload
def fit_ensemble(
    y_true: Any,
    y_scores: Any,
    goal: Goal,
    *,
    combine: Literal["best", "sum", "majority", "conquer", "cascade"],
    **options: Any,
) -> Ensemble: ...


@overload
def fit_ensemble(
    y_true: Any, y_scores: Any, goal: Goal, *, combine: str, **options: Any
) -> Rule: ...


@shows_options(EnsembleKind)  # type: ignore[misc]
def fit_ensemble(
    y_true: Any,
    y_scores: Any,
    goal: Goal,
    *,
    combine: str,
    weighting: str = "inverse",
    abstain_factor: float = 1.0,
    ramp: int = 1,
    stage_costs: Sequence[Cost] = (),
    **options: Unpack[FitOptions],
) -> Any:
    """Combine windows on several models' scores for the same two classes.

    `"best"` and `"mixture"` find their optimum on these rows. The others are heuristics, whose
    name is also the rule's `method`; under a `Budget` or a `Target` they search for the price of
    abstaining at which they meet it best.

    Args:
        y_true: Each row's true label.
        y_scores: Rows x models, or with `data`, the columns' names.
        goal: A `Costs`, a `Budget` or a `Target`. The votes and `"conquer"` take no limit on
            `ppv`, `npv`, `fnr`, `fpr` or `overall_error`, and no `Target` that minimises cost.
        combine: `"stack"` learns one score from all the models' scores, and fits a window to it.
            `"cascade"` runs the models in order, and pays for the next only if it is worth it.
            `"best"` is the single best model. `"sum"` and `"majority"` are weighted votes
            of each model's window, in which an abstention is ignored or is itself a vote.
            `"conquer"` is separate-and-conquer: each window is fitted on the rows that those
            before it abstain on. `"mixture"` draws a window by lot, which reaches any point
            within the models' ROC hull, such as `Target(fnr=0.05, fpr=0.1)`.
        weighting: A voter's weight: the `"inverse"` of its mean cost, or the sum of the
            `"others"`' costs.
        abstain_factor: For `"conquer"`, fit as if abstaining cost this share of its price
            (Friedel's first modification, with 0.9).
        ramp: For `"conquer"`, raise the price of abstaining in equal steps, from zero at the first
            stage to its full value at this stage (Friedel's second modification). With 1, every
            stage has the full price.
        stage_costs: For `"cascade"`, the price of each score, in the order in which they are run:
            a number, or with `data` an expression over columns. Each stage has a window. A row
            stops at the first that answers, and pays for every stage up to that one.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Returns:
        An `Ensemble`. For `"stack"` it is a `Window`, and for `"mixture"` a `Mixture`.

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
    own = {
        "combine": combine,
        "weighting": weighting,
        "abstain_factor": abstain_factor,
        "ramp": ramp,
        "stage_costs": stage_costs,
    }
    return fit_rule(EnsembleKind, y_true, y_scores, goal, {**own, **options})
