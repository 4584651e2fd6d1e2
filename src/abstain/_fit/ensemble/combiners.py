"""The ways of combining windows on several models."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError, Note, shown
from abstain._fit.problem import Problem
from abstain._fit.remarks import if_reversed
from abstain._fit.window.from_cuts import guessing, window_at
from abstain._goals.expression import Linear
from abstain._goals.limits import (
    FLOORS,
    Goal,
    Target,
    budget_of,
    seeks_least_abstention,
    seeks_total_cost,
)
from abstain._goals.prices import Prices, prices_for, prices_of
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.ensemble import VOTES, Ensemble
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.kinds.window import Window
from abstain._rules.saving.record import Record
from abstain._solve.curve.expected_tally import smoothed
from abstain._solve.families import linear
from abstain._solve.families.roc_mixture import Mixtures
from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Cuts, Tally
from abstain._solve.window.exact import solve
from abstain._solve.window.per_answer import Answers
from abstain._solve.window.target import out_of_reach, over_budget
from abstain._solve.window.total_cost import least_total_cost, window_cost
from abstain._types import Floats, Ints

WEIGHTINGS = ("inverse", "others")
_HALVINGS = 14
_CHEAPEST = 1e-4  # the lowest price of abstaining that is tried, as a share of the highest


class Recipe(NamedTuple):
    combine: str
    weighting: str
    abstain_factor: float
    ramp: int
    lower_is_positive: bool

    def price_share(self, stage: int) -> float:
        """The share of the price of abstaining at a stage, from 1. A ramp starts at zero."""
        risen = 1.0 if stage >= self.ramp else (stage - 1) / (self.ramp - 1)
        return self.abstain_factor * risen


class Models:
    """One fit. In its tallies and cuts, a high score is positive."""

    def __init__(self, recipe: Recipe, problem: Problem) -> None:
        self.recipe, self.problem, self.rows = recipe, problem, problem.loaded
        self.goal: Goal = problem.goal
        prices = prices_for(self.goal, self.rows.classes)
        self.prices = _repriced(prices, float(seeks_total_cost(self.goal)), 0.0)
        self.samples = [self.rows.sample(self.prices, m) for m in range(len(self.rows.scores))]
        self.tallies = [self._tally(sample) for sample in self.samples]

    def best(self) -> Ensemble:
        """The model whose own best window meets the goal best; of equals, the first."""
        goal, options, reach = self.goal, [], []
        if isinstance(goal, Target) and goal.improvement is not None:
            limit = replace(goal, error=None)._ratio_limit(self._baseline)
            goal = replace(goal, improvement=None, cost_per_answer=limit)
        for model, tally in enumerate(self.tallies):
            try:
                options.append((model, solve(tally, goal)))
            except InfeasibleError as error:
                reach.append(error.best)
        if not options:
            raise self._out_of_reach(reach)
        totals = [linear.window_totals(self.tallies[model], *cuts) for model, cuts in options]
        model, cuts = options[_first_best([self._merit(each) for each in totals])]
        return self._ensemble([self._window(self.tallies[model], cuts)], [model], "best")

    def mixture(self) -> Mixture:
        lots = linear.best_of(Mixtures(self.tallies, self.goal), self.goal, self._baseline).choice
        chances, models, cuts = zip(*lots, strict=True)
        windows = [self._window(self.tallies[m], at) for m, at in zip(models, cuts, strict=True)]
        shares = np.array(chances) @ [window._record.shares for window in windows]
        seed, size = self.problem.random_state, len(self.tallies)
        return Mixture(bare(windows), chances, models, seed, size)._with(
            shares=tuple(shares.round(12).tolist()),
            digits=max(window._record.digits for window in windows),
        )

    def combined(self, surcharge: float) -> Ensemble:
        """The vote or the sequence when each abstention costs `surcharge` more."""
        return (self._vote if self.recipe.combine in VOTES else self._conquer)(surcharge)

    def searched(self) -> Ensemble:
        """The best that meets the goal, of those seen while bisecting on the surcharge."""
        goal, seen = self.goal, []
        is_target = isinstance(goal, Target)
        ratio = goal._ratio_limit(self._baseline) if isinstance(goal, Target) else None
        limit = linear.within(budget_of(goal)) if ratio is None else linear.at_most(ratio)

        def meets(rule: Ensemble) -> bool:
            weight, cost = self._spent(rule._actions(self.rows.cases), self.prices)
            answers = cost[:2].sum()
            totals = np.array([weight[2], weight[:2].sum(), answers, cost[2], answers, 0])
            seen.append((rule, totals))
            return bool(limit @ totals <= 0)

        # At the highest price, even a ramp's second stage finds no row worth abstaining on.
        dearest = float(self.prices.by_row(self.rows.truth, self.rows.columns).max()) or 1.0
        low = dearest * _CHEAPEST
        high = dearest * self.recipe.ramp / (self.recipe.abstain_factor or 1)
        meets(self.combined(high))
        if self.recipe.combine == "conquer":  # one window is a sequence too, and fills a budget
            with suppress(InfeasibleError):
                best = self.best()
                meets(replace(best, combine="conquer")._with((), record=best._record))
        if budget_of(goal) and not (meets(self.combined(0.0)) and seeks_total_cost(goal)):
            for _ in range(_HALVINGS):
                middle = math.sqrt(low) * math.sqrt(high)
                too_low = meets(self.combined(middle)) == is_target
                low, high = (middle, high) if too_low else (low, middle)
        must_answer = not seeks_total_cost(goal)
        seen = [(rule, t) for rule, t in seen if limit @ t <= 0 and (t[1] or not must_answer)]
        if seen:
            return seen[_first_best([self._merit(totals) for _, totals in seen])][0]
        note = f'No "{self.recipe.combine}" was found that meets the goal; this is the best model.'
        return self.best()._with(notes=(note,))

    def _spent(self, actions: Ints, prices: Prices) -> Floats:
        """The weight and the cost of each action."""
        return self.rows.sums(self.rows.truth, actions, prices).totals[[0, 2]].sum(axis=1)  # type: ignore[no-any-return]

    def _vote(self, surcharge: float) -> Ensemble:
        windows, costs = [], []
        prices = _repriced(self.prices, 1.0, surcharge)
        for model, tally in enumerate(self.tallies):
            window = self._window(tally, _cheapest(tally, surcharge)[1])
            windows.append(window)
            costs.append(self._spent(window._actions(self.rows.cases.only(model)), prices)[1].sum())
        weights = _weights(np.array(costs), self.recipe.weighting).tolist()
        return self._ensemble(windows, range(len(windows)), self.recipe.combine, weights)

    def _conquer(self, surcharge: float) -> Ensemble:
        windows: list[Window] = []
        models = []
        left = self.rows.full_weight().nonzero()[0]
        for stage in count(1):
            factor = self.recipe.price_share(stage)
            prices = _repriced(self.prices, factor, factor * surcharge)
            tallies = [self._tally(replace(s.take(left), prices=prices)) for s in self.samples]
            options = [_cheapest(tally, 0.0) for tally in tallies]
            model = _first_best([(cost,) for cost, _ in options])
            window = self._window(tallies[model], options[model][1])
            passed = window._actions(Cases([self.rows.scores[model][left]])) == ABSTAIN
            stuck = passed.all() and stage >= self.recipe.ramp
            if not passed.all() or (stuck and not windows):
                windows.append(window)
                models.append(model)
            left = left[passed]
            if stuck or not len(left):
                break
        return self._ensemble(windows, models, "conquer")

    @cached_property
    def _baseline(self) -> float:
        """The cost per row of the best single threshold on any model."""
        return min(Answers.of(t.costs, t.weight).threshold_ratio() for t in self.tallies)

    def _merit(self, totals: Floats) -> tuple[float, float]:
        """What the goal minimises, then what breaks ties."""
        found, abstained = linear.Found(None, totals), float(totals @ linear.ABSTAINED)
        if seeks_least_abstention(self.goal):
            return abstained, float(totals @ linear.SPENT)
        total = float(totals @ linear.COST)
        return total if seeks_total_cost(self.goal) else found.ratio, abstained

    def _out_of_reach(self, reach: Sequence[dict[str, float | None]]) -> InfeasibleError:
        """The best value of each limit that any one model reaches."""
        assert isinstance(self.goal, Target)
        needed = list(filter(None, (each.get("max_abstention") for each in reach)))
        if needed:
            return over_budget(self.goal, min(needed))
        best = {
            name: (max if name in FLOORS else min)(each[name] or 0.0 for each in reach)
            for name in reach[0]
        }
        if self.goal.improvement is not None:
            best |= linear.reached(self.goal, best.pop("cost_per_answer"), self._baseline)
        return out_of_reach(self.goal, best)

    def _tally(self, sample: Sample) -> Tally:
        tally = smoothed(sample) if self.problem.method == "smooth" else sample.tally()
        return tally.positive_high(self.recipe.lower_is_positive)

    def _window(self, tally: Tally, cuts: Cuts) -> Window:
        lower = self.recipe.lower_is_positive
        own = tally.positive_high(lower)
        return guessing(window_at(own, cuts, self.rows.classes, lower), own, self.goal)

    def _ensemble(
        self,
        windows: Sequence[Window],
        models: Sequence[int],
        combine: str,
        weights: Sequence[float] = (),
    ) -> Ensemble:
        size = len(self.tallies)
        rule = Ensemble(bare(windows), models, combine=combine, weights=weights, model_count=size)
        return rule._with(digits=max(window._record.digits for window in windows))


def if_any_reversed(
    rows: MemoryRows, lower_is_positive: bool, tallies: Sequence[Tally] = ()
) -> Iterator[Note]:
    """A note for each model that looks reversed. In any `tallies`, a high score is positive."""
    fix = "negate it, or if every column is reversed, change lower_is_positive"
    for model in range(len(rows.scores)):
        if tallies:
            tally = tallies[model].positive_high(lower_is_positive)
        else:
            tally = rows.only(model).fine_tally(partial(prices_of, None))
        name = shown(rows.score_columns[model]) if rows.score_columns else model
        if len(tally):
            yield from if_reversed(tally, rows, lower_is_positive, f"Score column {name}", fix)


def _weights(costs: Floats, weighting: str) -> Floats:
    """Friedel's (4.3) and (4.4), scaled to sum to 1. Flawless models share all of (4.3)."""
    if weighting == "others":
        weights = np.array([np.delete(costs, model).sum() for model in range(len(costs))])
    else:
        weights = costs.min() / costs if costs.all() else (costs == 0) * 1.0
    return weights / weights.sum() if weights.any() else np.full(len(costs), 1 / len(costs))


def _cheapest(tally: Tally, surcharge: float) -> tuple[float, Cuts]:
    costs = tally.costs + np.outer([0, 0, surcharge], tally.weight)
    cuts = least_total_cost(costs, tally.weight)
    return window_cost(costs, cuts), cuts


def _first_best(merits: Sequence[tuple[float, ...]]) -> int:
    """The first of the least, key by key, with values within the tolerance equal."""
    table, left = np.array(merits), np.arange(len(merits))
    for key in table.T:
        left = left[key[left] <= key[left].min() * (1 + TOLERANCE)]
    return int(left[0])


def _repriced(prices: Prices, factor: float, surcharge: float) -> Prices:
    """The prices with another for abstaining."""
    return Prices(tuple((*row[:-1], row[-1] * factor + Linear(surcharge)) for row in prices.cells))


def bare(windows: Sequence[Window]) -> tuple[Window, ...]:
    return tuple(window._with((), record=Record()) for window in windows)
