"""The gates of a cascade: exactly for two stages with a score, and two at a time for more.

The cascades of one stage are simply listed. A move frees two stages, holds the others, and finds
the best cuts for the free ones. Moves that hold nothing cover every cascade of two. With more, the
best of those is improved by moves until none helps, which need not be the optimum. A last stage
without a score has no gate, so each move is tried with it and without.
"""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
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
from abstain._solve.families.two_gates import Incumbent, Mixed, better_cuts
from abstain._solve.tally import above, below
from abstain._types import Floats, Ints, added_up

Plan = tuple[int | None, ...]
"""For each stage, the lowest rank whose answer is kept, or `None` if the stage is skipped."""

THOROUGH_UP_TO = 20_000
"""Rows that are few enough for the moves to start from every pair of stages, not just the best."""


@dataclass(frozen=True)
class Stages:
    """A `Family` of cascades.

    Attributes:
        ranks: For each stage, the rows' ranks from 0 for the least confident; equal scores have
            equal ranks. A last stage without a score has none.
        amounts: Amounts x rows. The first is the weight, and the others include it. Each of the
            next three attributes has its own multiples of them along its last axis.
        wrong: For each stage, how wrong its answer is, which may be a fraction.
        costs: The cost of each stage's answer, then that of abstaining.
        spend: The cost of running each stage, then the part of the cost of abstaining that is its
            price.
        routed: The stages that are paid for only by the rows that they keep.
    """

    ranks: Sequence[Ints]
    amounts: Floats
    wrong: Floats
    costs: Floats
    spend: Floats
    routed: Collection[int] = ()

    def __len__(self) -> int:
        return len(self.wrong)

    @property
    def weight(self) -> Floats:
        weight: Floats = self.amounts[0]
        return weight

    def actions(self, plan: Plan) -> Ints:
        """The stage that answers each row, or -1."""
        actions = np.full(len(self.weight), -1)
        for stage, cut in reversed(list(enumerate(plan))):
            if cut == 0:
                actions[:] = stage
            elif cut is not None and cut < self._shut[stage]:
                actions[(self.ranks[stage] >= cut).nonzero()] = stage
        return actions

    def merged(self) -> Stages:
        """The same family, with one row for all those that have the same ranks."""
        cell = np.zeros(len(self.weight), np.intp)
        for ranks, size in zip(self.ranks, self._shut, strict=True):
            _, first, cell = np.unique(cell * size + ranks, return_index=True, return_inverse=True)
        amounts = np.array([added_up(cell, amount) for amount in self.amounts])
        return replace(self, ranks=[ranks[first] for ranks in self.ranks], amounts=amounts)

    def only(self, stage: int, with_last: bool = False) -> Listed:
        """One stage, perhaps before a last one that has no score.

        Member 0 skips it, and member i has the cut i - 1.
        """
        ending, whole = [len(self) - 1] if with_last else [], self.amounts.sum(axis=1)
        kept, deferred, *_ = self._charges([stage, *ending])
        skipped = self._charges(ending)[0] @ whole
        if stage == len(self.ranks):
            return Listed(np.column_stack([skipped, kept @ whole]))
        totals = np.zeros((TOTALS, self._shut[stage] + 2))
        totals[:, 0] = skipped
        for at in np.flatnonzero(kept.any(axis=0) | deferred.any(axis=0)):
            by_rank = added_up(self.ranks[stage], self.amounts[at])
            for summed, charged in ((above, kept[:, at]), (below, deferred[:, at])):
                sums = summed(by_rank)
                for total in np.flatnonzero(charged):
                    totals[total, 1:] += charged[total] * sums
        return Listed(totals)

    def totals(self, plan: Plan) -> Floats:
        """The totals of `linear`."""
        actions, run = self.actions(plan), _run(plan)
        sums = (self.amounts @ (actions == end).astype(np.float64) for end in (*run, -1))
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

    def _outcomes(self, quantities: Floats, held: Plan, a: int, b: int | None) -> Floats | Mixed:
        """Quantities x 3 x rows: what each row adds if a keeps it, if b does, and if neither."""
        run = sorted({*_run(held), a, a if b is None else b})
        by_end = quantities @ self._charges(run)
        last = next((end for end, stage in enumerate(run) if held[stage] == 0), len(run))
        second = last if b is None else run.index(b)
        ends = [min(end, last) for end in (run.index(a), second, last)]
        mix = by_end[ends].swapaxes(0, 1)
        gated = [(end, stage) for end, stage in enumerate(run[:last]) if held[stage] is not None]
        if not gated:
            return Mixed(mix, self.amounts)
        outcomes: Floats = mix @ self.amounts
        for end, stage in reversed(gated):
            rows = np.flatnonzero(self.ranks[stage] >= (held[stage] or 0))
            kept = by_end[end] @ self.amounts.take(rows, axis=1)
            for outcome in np.flatnonzero(np.array(ends) > end):
                for values, own in zip(outcomes[:, outcome], kept, strict=True):
                    values[rows] = own
        return outcomes

    @cached_property
    def _shut(self) -> list[int]:
        """The cut at which each stage is run but keeps nothing."""
        return [int(ranks.max()) + 1 for ranks in self.ranks]

    def _charges(self, run: Sequence[int]) -> Floats:
        """Ends x totals x `amounts`: what a row adds if it ends at each stage run, or abstains."""
        weight, paid = np.eye(len(self.amounts))[0], np.zeros(len(self.amounts))
        ends = []
        for stage in run:
            spent = paid + self.spend[stage]
            kept = np.array([ANSWERED, WRONG, ANSWER_COST, SPENT])
            ends.append(kept.T @ [weight, self.wrong[stage], self.costs[stage] + spent, spent])
            if stage not in self.routed:
                paid = spent
        left = np.array([ABSTAINED, REVIEW_COST, SPENT])
        ends.append(left.T @ [weight, self.costs[-1] + paid, self.spend[-1] + paid])
        return np.array(ends)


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
            found = self.family.only(stage, 0 in ending).least(self.keys, self.limits)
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
                alone = family._outcomes(quantities, held, stage, None)
                ranks = family.ranks[stage]
                cuts = better_cuts(ranks, np.zeros_like(ranks), alone, self.incumbent)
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
