"""`combine="cascade"`: rule out, rule in, or pay for the next stage (Friedel's 8.2.2 and 8.2.5)."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from abstain._errors import InfeasibleError, InputError, Note
from abstain._fit.ensemble.combiners import bare, if_any_reversed
from abstain._fit.problem import Problem
from abstain._fit.window.from_cuts import guessing, window_at
from abstain._goals.costs import Cost
from abstain._goals.limits import (
    Budget,
    Goal,
    Target,
    costs_of,
)
from abstain._goals.prices import as_linear, prices_for
from abstain._guarantee.any_rule import certified
from abstain._rows.in_memory import MemoryRows
from abstain._rules.judging.base import TwoClasses
from abstain._rules.kinds.ensemble import Ensemble
from abstain._solve.families.linear import best_of, side_limits
from abstain._solve.families.stage_curves import chance_given
from abstain._solve.families.window_stages import NEGATIVE, POSITIVE, Plan, WindowStages
from abstain._text import counted
from abstain._types import Floats, Ints


def fit_windows(
    problem: Problem, stage_costs: Sequence[Cost], lower_is_positive: bool, notes: list[Note]
) -> Ensemble:
    """The cascade for a problem, certified if its goal has a confidence."""
    rows, trial = problem.loaded, problem.trial
    unscored = np.flatnonzero(np.isnan(rows.scores[0]))
    if len(unscored):
        raise InputError(
            f"The first stage has no score at {rows.cases.place(int(unscored[0]))}. Only the "
            "scores of later stages may be missing."
        )
    for stage, score in enumerate(rows.scores):
        if np.isnan(score).all():
            raise InputError(f"No row has a score for stage {stage}, so leave that stage out.")
    notes.extend(if_any_reversed(rows, lower_is_positive))
    if not trial:
        return Windows(rows, stage_costs, lower_is_positive).best(problem.goal, problem.method)
    learning = Windows(trial.learning, stage_costs, lower_is_positive)

    def learn(some: MemoryRows, goal: Goal) -> Ensemble:
        if type(goal) is type(trial.goal):
            return learning.best(goal, "smooth")
        # In place of a target, a budget asks how few errors are possible, at any price.
        free = Windows(some, [0] * len(stage_costs), lower_is_positive)
        return replace(free.best(goal, "smooth"), stage_costs=stage_costs)

    lacks_scores = any(np.isnan(score).any() for score in rows.scores)
    return certified(trial, learn, can_tie=lacks_scores, has_sides=True)


class Windows:
    """The cascades on some rows. Fits for several goals share their work."""

    def __init__(self, rows: MemoryRows, costs: Sequence[Cost], lower_is_positive: bool) -> None:
        self.rows, self.stage_costs = rows.plain(), costs
        self.lower_is_positive, self.weight = lower_is_positive, self.rows.full_weight()
        self.scores = [-score if lower_is_positive else score for score in self.rows.scores]
        self._families: dict[object, WindowStages] = {}

    def best(self, goal: Goal, method: str) -> Ensemble:
        """The best cascade. Its limits hold on the rows, whatever the method."""
        # A smooth curve would lend a row's own costs to the other class.
        if method != "exact" and not prices_for(goal, self.rows.classes).columns:
            try:
                return self._best(goal, "smooth")
            except InfeasibleError:
                pass
        return self._best(goal, "exact")

    def _best(self, goal: Goal, method: str) -> Ensemble:
        family, baseline = self._family(goal, method), 0.0
        if isinstance(goal, Target) and goal.improvement is not None:
            baseline = best_of(self._family(goal, "exact"), Budget(0)).ratio
        plan = best_of(replace(family, rates=[*side_limits(goal)]), goal, baseline).choice
        rule = self._cascade(family, plan, goal)
        name = "cascade" if method == "exact" else method
        return rule._with(method=name, notes=(*self._notes(rule, goal),))

    def _family(self, goal: Goal, method: str) -> WindowStages:
        rows, weight = self.rows, self.weight
        prices = prices_for(goal, rows.classes)
        review = TwoClasses(rows.classes).spend(costs_of(goal))
        if (prices, review, method) in self._families:
            return self._families[prices, review, method]
        by_class = []
        for side in (NEGATIVE, POSITIVE):
            truth = np.full(len(rows), side)
            costs, spent = prices.by_row(truth, rows.columns), review.by_row(truth, rows.columns)
            by_class.append(np.vstack([1 - truth, truth, costs, spent[-1]]) * weight)
        views = [self._chances] if method == "smooth" else []
        views.append(np.broadcast_to(rows.truth, np.shape(self.scores)).astype(np.float64))
        each = [as_linear(cost).value(rows.columns) * weight for cost in self.stage_costs]
        family = WindowStages(
            [*map(_ranks, self.scores)], np.cumsum(each, axis=0), np.array(by_class), views
        )
        return self._families.setdefault((prices, review, method), family)

    @cached_property
    def _chances(self) -> Floats:
        """Stages x rows: the chance of being positive, by the scores so far."""
        positive = self.rows.truth.astype(np.float64)
        chances = np.empty(np.shape(self.scores))
        for stage, have in enumerate(np.logical_and.accumulate(~np.isnan(self.scores))):
            if have.any():
                scores = [score[have] for score in self.scores[: stage + 1]]
                chances[stage:, have] = chance_given(scores, positive[have], self.weight[have])
        return chances

    def _cascade(self, family: WindowStages, plan: Plan, goal: Goal) -> Ensemble:
        """The rule for a plan. Each threshold lies between scores of rows that reach its stage."""
        (stops, actions), rows, lower = (
            np.divmod(family.ends(plan), 3),
            self.rows,
            self.lower_is_positive,
        )
        prices, windows = prices_for(goal, rows.classes), []
        for stage in range(stops.max() + 1):
            seen = np.flatnonzero((stops >= stage) & (family.ranks[stage] >= 0))
            if not len(seen):
                break
            tally = rows.sample(prices, stage).take(seen).tally()
            here = stops == stage
            negative, positive = (
                len(np.unique(self.scores[stage][here & (actions == side)]))
                for side in (NEGATIVE, POSITIVE)
            )
            window = window_at(tally, (negative, len(tally) - positive), rows.classes, lower)
            windows.append(guessing(window, tally, goal))
        rule = Ensemble(
            bare(windows),
            range(len(windows)),
            combine="cascade",
            stage_costs=self.stage_costs,
        )
        shares = rows.shares(rule._actions(rows.cases), 2)
        return rule._with(shares=shares, digits=max(window._record.digits for window in windows))

    def _notes(self, rule: Ensemble, goal: Goal) -> Iterator[str]:
        lacking = int(np.isnan(self.scores).any(axis=0).sum())
        if lacking:
            yield (
                f"The score of a later stage is missing in {counted(lacking, 'fitting row')}. Such "
                "a row counted as an abstention if it got there, so the fit favours earlier stages."
            )
        is_short = len(rule.windows) < len(self.stage_costs)
        if is_short and isinstance(goal, Budget) and not goal.costs and goal.max_spend is None:
            yield (
                "No costs were given, so the stages' prices were weighed against 1 for a wrong "
                "answer. Give costs in the same unit, or limit max_spend (--max-spend)."
            )


def _ranks(score: Floats) -> Ints:
    ranks = np.unique(score, return_inverse=True)[1]
    return np.where(np.isnan(score), -1, ranks)
