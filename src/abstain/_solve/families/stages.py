"""The gates of a cascade: exactly for two stages with a score, and two at a time for more.

The cascades of one stage are simply listed. A move frees two stages, holds the others, and finds
the best cuts for the free ones. Moves that hold nothing cover every cascade of two. With more, the
best of those is improved by moves until none helps, which need not be the optimum. A last stage
without a score has no gate, so each move is tried with it and without.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations, product

import numpy as np

from abstain._solve.families.linear import (
    ABSTAINED,
    ANSWER_COST,
    ANSWERED,
    REVIEW_COST,
    SPENT,
    TOTALS,
    WRONG,
    Found,
    answers_some,
)
from abstain._solve.families.listed import Listed
from abstain._solve.families.two_gates import Incumbent, better_cuts
from abstain._solve.tally import above, below
from abstain._types import Floats, Ints, added_up

Plan = tuple[int | None, ...]
"""For each stage, the lowest rank whose answer is kept, or `None` if the stage is skipped."""

THOROUGH_UP_TO = 20_000
"""Rows that are few enough for the moves to start from every pair of stages, not just the best."""


@dataclass(frozen=True)
class Stages:
    """A `Family` of cascades. Every amount is for one row, and includes its weight.

    Attributes:
        ranks: For each stage, the rows' ranks from 0 for the least confident; equal scores have
            equal ranks. A last stage without a score has none.
        wrong: Stages x rows: how wrong each stage's answer is, which may be a fraction.
        costs: (Stages + 1) x rows: the cost of each stage's answer, then that of abstaining.
        spend: (Stages + 1) x rows: the cost of running each stage, then the part of the cost of
            abstaining that is its price.
    """

    ranks: Sequence[Ints]
    weight: Floats
    wrong: Floats
    costs: Floats
    spend: Floats
    _lists: dict[tuple[int, bool], Listed] = field(default_factory=dict, init=False)

    def __len__(self) -> int:
        return len(self.wrong)

    def actions(self, plan: Plan) -> Ints:
        """The stage that answers each row, or -1."""
        actions = np.full(len(self.weight), -1)
        for stage, cut in reversed(list(enumerate(plan))):
            if cut == 0:
                actions[:] = stage
            elif cut is not None and cut < self._shut[stage]:
                actions[(self.ranks[stage] >= cut).nonzero()] = stage
        return actions

    def only(self, stage: int) -> Listed:
        """The family of one stage alone. Member 0 skips it, and member i has the cut i - 1."""
        return self._listed(stage, False)

    def totals(self, plan: Plan) -> Floats:
        """The totals of `linear`."""
        actions, run = self.actions(plan), _run(plan)
        sums = (self._amounts @ (actions == end).astype(np.float64) for end in (*run, -1))
        return np.sum([*map(np.matmul, self._charges(run), sums)], axis=0)  # type: ignore[no-any-return]

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[Plan] | None:
        if answering:
            limits = [*limits, answers_some(self.weight)]
        plan = _Search(self, keys, limits).best_plan()
        if len(self.ranks) > 2 and len(self.weight) <= THOROUGH_UP_TO and plan is not None:
            plan = self._multi_start(plan, keys, limits)
        return None if plan is None else Found(plan, self.totals(plan))

    def _multi_start(self, plan: Plan, keys: Sequence[Floats], limits: Sequence[Floats]) -> Plan:
        """The best of a plan and of the searches that start from each pair of stages."""
        search = _Search(self, keys, limits)
        search.offer(plan)
        for a, b in combinations(range(len(self.ranks)), 2):
            # Of equals, the one that leaves most room under a limit lets the next move go furthest.
            other = _Search(self, [keys[0], *limits[:1]], limits)
            other.move((None,) * len(self), a, b)
            found = other.improved()
            if found:
                search.offer(found)
        return search.improved() or plan

    def _outcomes(self, quantities: Floats, held: Plan, a: int, b: int) -> Floats:
        """3 x quantities x rows: what each row adds if a keeps it, if b does, and if neither."""
        run = sorted({*_run(held), a, b})
        by_end = quantities @ self._charges(run)
        last = next((end for end, stage in enumerate(run) if held[stage] == 0), len(run))
        ends = [min(end, last) for end in (run.index(a), run.index(b), last)]
        outcomes: Floats = by_end[ends].reshape(-1, len(self._amounts)) @ self._amounts
        outcomes = outcomes.reshape(3, len(quantities), -1)
        for end, stage in reversed(list(enumerate(run[:last]))):
            cut = held[stage]
            if cut is not None:
                rows = np.flatnonzero(self.ranks[stage] >= cut)
                kept = (by_end[end] @ self._amounts).take(rows, axis=1)
                for outcome in (o for o, other in zip(outcomes, ends, strict=True) if other > end):
                    for values, own in zip(outcome, kept, strict=True):
                        values[rows] = own
        return outcomes

    def _listed(self, stage: int, with_last: bool) -> Listed:
        """As `only`, but perhaps before a last stage that has no score."""
        if (stage, with_last) not in self._lists:
            ending = [len(self) - 1] if with_last else []
            skipped = self._charges(ending)[0] @ self._amounts.sum(axis=1)
            members = np.column_stack([skipped, self._by_cut(stage, ending)])
            self._lists[stage, with_last] = Listed(members)
        return self._lists[stage, with_last]

    def _by_cut(self, stage: int, ending: list[int]) -> Floats:
        """Totals x cuts, for a stage whose other rows go to the `ending`, or else abstain."""
        kept, deferred, *_ = self._charges([stage, *ending])
        if stage == len(self.ranks):
            return kept @ self._amounts.sum(axis=1, keepdims=True)  # type: ignore[no-any-return]
        totals = np.zeros((TOTALS, self._shut[stage] + 1))
        for at in np.flatnonzero(kept.any(axis=0) | deferred.any(axis=0)):
            by_rank = added_up(self.ranks[stage], self._amounts[at])
            for summed, charged in ((above, kept[:, at]), (below, deferred[:, at])):
                if charged.any():
                    totals[charged.nonzero()] += summed(by_rank)
        return totals

    @cached_property
    def _shut(self) -> list[int]:
        """The cut at which each stage is run but keeps nothing."""
        return [int(ranks.max()) + 1 for ranks in self.ranks]

    @cached_property
    def _amounts(self) -> Floats:
        return np.vstack([self.weight, self.wrong, self.costs, self.spend])

    def _charges(self, run: Sequence[int]) -> Floats:
        """Ends x totals x `_amounts`: what a row adds if it ends at each stage run, or abstains."""
        size = len(self)
        wrong, costs, spend = 1, 1 + size, 2 + 2 * size
        charges = np.zeros((len(run) + 1, len(self._amounts), TOTALS))
        for at, stage in enumerate(run):
            charges[at, [0, wrong + stage, costs + stage]] = ANSWERED, WRONG, ANSWER_COST
            charges[at:-1, spend + stage] = ANSWER_COST + SPENT
            charges[-1, spend + stage] = REVIEW_COST + SPENT
        charges[-1, [0, costs + size, spend + size]] = ABSTAINED, REVIEW_COST, SPENT
        return charges.swapaxes(1, 2)


class _Search:
    def __init__(self, family: Stages, keys: Sequence[Floats], limits: Sequence[Floats]) -> None:
        self.family, self.keys, self.limits = family, keys, limits
        self.incumbent = Incumbent.before_any(np.array(keys), float(family.weight.sum()))
        self.scored = range(len(family.ranks))
        self.endings: list[Plan] = [(None,), (0,)] if len(family) > len(family.ranks) else [()]
        self.best: Plan | None = None
        self.tried: set[tuple[Plan, int, int]] = set()

    def best_plan(self) -> Plan | None:
        """Simpler cascades come first, so they win ties."""
        nobody: Plan = (None,) * len(self.scored)
        for ending, stage in product(self.endings, self.scored):
            found = self.family._listed(stage, 0 in ending).least(self.keys, self.limits)
            if found and self.incumbent.lowered(self.keys @ found.totals):
                self.best = _changed(nobody + ending, {stage: cut_of(found.choice)})
        for ending, (a, b) in product(self.endings, combinations(self.scored, 2)):
            self.move(nobody + ending, a, b)
        return self.improved()

    def offer(self, plan: Plan) -> None:
        """Take a plan that keeps the limits, if it is better."""
        if self.incumbent.lowered(self.keys @ self.family.totals(plan)):
            self.best = plan

    def improved(self) -> Plan | None:
        """The best plan, once no move helps."""
        before = None
        while self.best is not None and self.best != before:
            before = self.best
            for a, b in combinations(self.scored, 2):
                held = _changed(self.best, {a: None, b: None})[: len(self.scored)]
                for ending in self.endings:
                    self.move(held + ending, a, b)
        return self.best

    def move(self, held: Plan, a: int, b: int) -> None:
        """Free two stages, either of which may also be skipped."""
        if (held, a, b) in self.tried:
            return
        self.tried.add((held, a, b))
        family, quantities = self.family, np.array([*self.keys, *self.limits])
        if len(_run(held[: len(family.ranks)])) > 1:  # or these would be cascades of two
            for stage in (a, b):
                outcomes = family._outcomes(quantities, held, stage, stage)
                ranks = family.ranks[stage]
                cuts = better_cuts(ranks, np.zeros_like(ranks), outcomes[[0, 2, 2]], self.incumbent)
                if cuts:
                    self.best = _changed(held, {stage: cuts[0]})
        outcomes = family._outcomes(quantities, held, a, b)
        cuts = better_cuts(family.ranks[a], family.ranks[b], outcomes, self.incumbent)
        if cuts:
            self.best = _changed(held, {a: cuts[0], b: cuts[1]})


def cut_of(member: int) -> int | None:
    """The cut of a member of `Stages.only`."""
    return member - 1 if member else None


def _changed(plan: Plan, cuts: Mapping[int, int | None]) -> Plan:
    return tuple(cuts.get(stage, cut) for stage, cut in enumerate(plan))


def _run(plan: Plan) -> list[int]:
    return [stage for stage, cut in enumerate(plan) if cut is not None]
