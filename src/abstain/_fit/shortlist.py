"""`fit_shortlist`: a few classes for each row, at the least cost or with few enough misses."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from decimal import ROUND_FLOOR, Context, Decimal
from typing import Any, Unpack, cast

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, InputError, Note, listed
from abstain._fit.classes.reading import (
    classes_of,
    if_logits,
    if_out_of_order,
    if_unknown,
    refuse_strays,
    top_columns,
    with_unknown,
)
from abstain._fit.entry import fit_rule
from abstain._fit.options import FitOptions, shows_options
from abstain._fit.problem import Kind, Problem, with_flag
from abstain._goals import checks
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, Target, costs_of
from abstain._goals.prices import cost_columns
from abstain._guarantee.binomial import fewest_trials, most_bad, trials_needed
from abstain._guarantee.grouped import without_lone_groups
from abstain._guarantee.issuing import issue, refuse_biased, refuse_weights
from abstain._guarantee.trial import Trial
from abstain._rows.given import Given
from abstain._rows.in_memory import MemoryRows
from abstain._rows.inputs import several
from abstain._rules.deciding.reading import check_order
from abstain._rules.interface import Policy
from abstain._rules.judging.by_list import place_of, refuse_costs_by_class
from abstain._rules.kinds.class_gates import in_parts
from abstain._rules.kinds.gate import gate_prices
from abstain._rules.kinds.shortlist import Shortlist
from abstain._rules.policy import Constant
from abstain._rules.rule import Rule
from abstain._rules.saving.record import EXACT_DIGITS
from abstain._solve.listing import exits_of, missing_at_most, on_average
from abstain._solve.recalibration import recalibration
from abstain._text import percent
from abstain._types import Floats

_MOST_SCORES, _FEWEST_ROWS = 500_000, 10_000
"""A recalibration samples rows down to so many scores, but to no fewer than so many rows."""


@dataclass(frozen=True, kw_only=True)
class ShortlistKind(Kind):
    """The options of `fit_shortlist`. Those that a class gate has too take its flags."""

    name = "shortlist"
    about = "a few classes for each row, from a --score for each class"
    rules = (Shortlist,)
    several_scores = True

    classes: Any = None
    per_class: bool = False
    extra_cost: float | None = with_flag(
        None, "the price of each listed class after the first.", type=float, metavar="COST"
    )

    def method_name(self, method: str) -> str:
        return "likeliest"

    def baselines(self, problem: Problem, rule: Policy) -> tuple[Policy, list[Constant]]:
        return Constant(rule, 0), [_best_length(problem, rule)]

    def effort(self, problem: Problem) -> float:
        return 5 if isinstance(problem.goal, Costs) else 1

    def certified(self, problem: Problem, trial: Trial) -> Rule:
        raise InputError(
            "Short lists cannot be certified on a log with label_weight (--label-weight). "
            "Leave out confidence, or fit on a plain random sample of labelled rows."
        )

    def given(self, y_true: Any, y_score: Any, goal: Goal) -> Given:
        self._check(goal)
        scores = several(y_score, "y_proba")
        classes = with_unknown(classes_of(self.classes, scores), self.classes is None)
        return Given({"y_true": y_true}, scores, classes, two_classes=False)

    def _check(self, goal: Goal) -> None:
        is_limit = isinstance(goal, Target) and [*goal._limits] == ["overall_error"]
        if not isinstance(goal, Costs) and not (is_limit and cast(Target, goal).minimize is None):
            raise InputError(
                f"Short lists cannot be fitted for {goal!r}. Give Costs(error=, abstain=) "
                "(--error-cost, --abstain-cost), or Target(overall_error=) (--max-overall-error). "
                "To limit the reviews, give a capacity when deciding."
            )
        costs = costs_of(goal)
        refuse_costs_by_class(costs)
        if checks.flag("per_class", self.per_class) and isinstance(goal, Costs):
            raise InputError("per_class (--per-class) is for a Target on short lists, not Costs.")
        if isinstance(goal, Costs) and cost_columns(goal):
            raise InputError(
                f"Short lists cannot be fitted for costs that vary by row, and these read "
                f"{listed(cost_columns(goal))}. Give each cost as one number."
            )
        if self.extra_cost is None and isinstance(goal, Costs):
            raise InputError(
                "With costs, short lists need extra_cost (--extra-cost): the price of each class "
                "after the first. If that were free, every list would hold every class."
            )
        if self.extra_cost is not None and costs is None:
            raise InputError(
                "extra_cost (--extra-cost) has no effect on a Target without costs, whose lists "
                "are as short as the limit allows. Leave it out."
            )

    def learn(self, problem: Problem, notes: list[Note]) -> Rule:
        rows, goal = problem.loaded, problem.goal
        size = len(rows.scores)
        check_order(rows.score_columns, rows.classes[:size])
        kept = [*if_unknown(rows)]
        if isinstance(goal, Costs):
            rule = self._cheapest(rows, goal, problem.random_state)
        else:
            notes += if_logits(rows, "turn them into probabilities with a softmax")
            rule = self._shortest(rows, cast(Target, goal), kept)
        notes += [*if_out_of_order(rows, top_columns(rows)), *kept]
        return rule._with(notes=tuple(note.text for note in kept))

    def _cheapest(self, rows: MemoryRows, costs: Costs, seed: int) -> Shortlist:
        size = len(rows.scores)
        refuse_strays(rows, "A short list with costs")
        some, most = rows.with_weight(), max(_MOST_SCORES // size, _FEWEST_ROWS)
        if len(some) > most:
            some = some.take(np.random.default_rng(seed).choice(len(some), most, replace=False))
        numbers = recalibration(np.array(some.scores, np.float64), some.truth, some.full_weight())
        miss, review = gate_prices(costs).matrix[0].tolist()
        return Shortlist(
            labels=rows.classes[:size],
            error_cost=miss,
            extra_cost=cast(float, self.extra_cost),
            abstain_cost=review,
        )._with(others=rows.classes[size:], recalibration=tuple(numbers or ()))

    def _shortest(self, rows: MemoryRows, goal: Target, notes: list[Note]) -> Shortlist:
        size, limit = len(rows.scores), cast(float, goal.overall_error)
        if goal.confidence is not None:
            refuse_weights(rows.weight, rows.prevalence)
            refuse_biased(rows.biased)
            if without_lone_groups(rows).groups is not None:
                raise InputError(
                    "Short lists cannot be certified for groups (--groups) while they are fitted. "
                    "Fit without confidence, and pass other rows to certify with their groups."
                )
        rows = rows.with_weight()
        exits, weight = _exits(rows), rows.full_weight()
        groups = [np.arange(len(rows))]
        if self.per_class:
            groups = [(rows.truth == index).nonzero()[0] for index in range(size)]
        if goal.confidence is None:
            certificate, bounds = None, [on_average(exits[g], weight[g], limit) for g in groups]
            fewest = math.ceil(1 / limit - 1 - 1e-9) if limit else None
        else:
            risk = (1 - goal.confidence) / len(groups)
            fewest = _fewest_certified(groups, limit, risk)
            allowed = [most_bad(len(g), limit, risk) if limit < 1 else len(g) for g in groups]
            bounds = [missing_at_most(exits[g], n) for g, n in zip(groups, allowed, strict=True)]
            each = "class" if self.per_class else None
            tested = sum(map(len, groups))
            certificate = issue(goal.confidence, {"overall_error": limit}, tested, each=each)
        if not self.per_class and bounds[0] == -math.inf:
            _refuse_unknown(weight[exits == -np.inf].sum() / weight.sum(), goal)
        bounds, digits = _rounded_down(bounds if self.per_class else bounds * size, rows.scores)
        notes += _if_always_listed(rows, bounds, fewest, self.per_class)
        rule = Shortlist(bounds, labels=rows.classes[:size], extra_cost=self.extra_cost or 0)
        return rule._with(others=rows.classes[size:])._with(certificate=certificate, digits=digits)


@shows_options(ShortlistKind, without=["method"])
def fit_shortlist(
    y_true: Any,
    y_proba: Any,
    goal: Goal,
    *,
    classes: Any = None,
    extra_cost: float | None = None,
    per_class: bool = False,
    **options: Unpack[FitOptions],
) -> Shortlist:
    """Find which few classes to offer for each row, so that the true one is among them.

    With `Costs`, each row gets the list of least expected cost, or an abstention if that is
    cheaper. The probabilities are recalibrated first: by a matrix on their logarithms for up to 30
    classes, and beyond that by one temperature and an offset for each class. Of more than 10,000
    rows, a sample of 500,000 scores is used. The costs assume that a reviewer finds the true class
    whenever it is listed.

    With a `Target`, a list has the top class and every other whose score reaches a threshold. This
    is split conformal prediction. The limit holds on average over fitting samples, or with
    `confidence` it is certified. With weights, the average is approximate.

    Args:
        y_true: Each row's true class. If it is none of `classes`, every list misses it.
        y_proba: Rows x classes, or with `data`, the columns' names. `Costs` need probabilities.
        goal: `Costs(error=, abstain=)`, where `error` is the price of a list that lacks the true
            class, or `Target(overall_error=)` for the most rows that may get such a list.
        classes: The class of each column of `y_proba`. By default they are the columns' names.
        extra_cost: With costs, the price of each class after the first.
        per_class: Whether a `Target` holds within each of `classes`. A class with too few rows
            is then in every list.
        **options: The [shared options][abstain._fit.options.FitOptions].

    Raises:
        InputError: An argument or a row is wrong, or the goal has no meaning for lists.
        InfeasibleError: Too many rows are of unknown classes, or too few to certify the limit.

    Examples:
        >>> from abstain import Target
        >>> y = ["a"] * 7 + ["b"] * 2
        >>> p = [[0.9, 0.1, 0.0]] * 7 + [[0.6, 0.3, 0.1], [0.7, 0.2, 0.1]]
        >>> print(fit_shortlist(y, p, Target(overall_error=0.2), classes=[*"abc"]))
        List the class with the highest score, and every other whose score >= 0.3.
    """
    own = {"classes": classes, "extra_cost": extra_cost, "per_class": per_class}
    return cast(Shortlist, fit_rule(ShortlistKind, y_true, y_proba, goal, {**own, **options}))


def _best_length(problem: Problem, rule: Policy) -> Constant:
    """The lists of one length that cost least, or the shortest that meet the limit."""
    rows, goal, size = problem.loaded, problem.goal, len(rule.labels)
    weight = np.bincount(place_of(rows.cases, rows.truth), rows.full_weight(), size + 1)
    missed = 1 - weight.cumsum()[:size] / weight.sum()
    if isinstance(goal, Target):
        too_short = np.count_nonzero(missed[:-1] > goal._limits["overall_error"] + 1e-12)
        return Constant(rule, int(too_short))
    held, lacking = rule._judging.prices(costs_of(goal)).matrix[[0, -1]]
    action = int((held + (lacking - held) * np.append(missed, 0)).argmin())
    return Constant(rule, action if action < size else ABSTAIN)


def _exits(rows: MemoryRows) -> Floats:
    exits, start = np.empty(len(rows)), 0
    for part in in_parts(rows.scores):
        stop = start + part.shape[1]
        exits[start:stop] = exits_of(part, rows.truth[start:stop])
        start = stop
    return exits


def _fewest_certified(groups: Sequence[Any], limit: float, risk: float) -> int:
    """How many rows a group needs for any threshold to pass. Some group must have them."""
    if not limit:
        raise InputError(
            "overall_error=0 cannot be certified: no number of rows proves that the lists never "
            "miss. Allow some misses, or leave out confidence."
        )
    fewest, most = fewest_trials(limit, risk), max(map(len, groups))
    if most < fewest:
        where = " of a class" if len(groups) > 1 else ""
        raise InfeasibleError(
            f"To certify that lists miss at most {percent(limit)} takes at least {fewest:,} "
            f"rows{where}, and there are only {most:,}. Label more rows, or loosen the limit.",
            reason="too_few_rows",
            rows_needed=fewest * len(groups),
        )
    return fewest


def _refuse_unknown(share: float, goal: Target) -> None:
    """Refuse a limit that the rows of unknown classes leave no room for."""
    if not share:
        return
    limit, needed = cast(float, goal.overall_error), None
    if share < limit and goal.confidence is None:
        needed = math.ceil((1 - limit) / (limit - share))
    elif share < limit and goal.confidence is not None:
        needed = math.ceil(trials_needed(np.array(share), limit, 1 - goal.confidence))
    why = "too near the limit for so few rows" if needed else "no less than the limit"
    raise InfeasibleError(
        f"Even a list of every class misses {percent(share)} of the rows, whose labels are none "
        f"of the model's classes. That is {why}, {percent(limit)}. Loosen the limit, or use "
        "per_class (--per-class), which limits only the model's classes.",
        reason="too_few_rows" if needed else "unreachable",
        best={"overall_error": float(share)},
        rows_needed=needed,
    )


def _rounded_down(bounds: Sequence[float], scores: Sequence[Floats]) -> tuple[list[float], int]:
    """The thresholds to the fewest digits, from 6, that let no more of these scores in."""
    pairs = zip(scores, bounds, strict=True)
    below = [float(s.max(where=s < np.float64(t), initial=-np.inf)) for s, t in pairs]
    for digits in range(6, EXACT_DIGITS):
        short = [float(Context(digits, ROUND_FLOOR).plus(Decimal(repr(t)))) for t in bounds]
        if all(low < t or t == old for low, t, old in zip(below, short, bounds, strict=True)):
            return short, digits
    return list(bounds), EXACT_DIGITS


def _if_always_listed(
    rows: MemoryRows, bounds: Sequence[float], fewest: int | None, per_class: bool
) -> Iterator[Note]:
    """A note on classes that are in every list, for want of rows or because of tied scores."""
    size = len(bounds)
    scarce = [rows.classes[k] for k in range(size) if bounds[k] == -math.inf]
    if scarce:
        held = listed(scarce) if per_class else "every class"
        need = "no number of rows shows that a shorter list never misses"
        if fewest is not None:
            whose = " of each class" if per_class else ""
            weighted = ", and more where weights differ" if rows.has_weights else ""
            need = f"this limit needs at least {fewest:,} rows{whose}{weighted}"
        yield Note("always_listed", f"Every list holds {held}, because {need}.")
    elif all(bound <= score.min() for bound, score in zip(bounds, rows.scores, strict=True)):
        yield Note(
            "always_listed",
            "Every list holds every class, because the model too often gives the true class its "
            "lowest score. Loosen the limit, or use a model with finer scores.",
        )
