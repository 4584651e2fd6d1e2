"""The gates of a cascade: exactly for two stages with a score, and two at a time for more.

A move frees one or two stages, holds the others, and finds the best cuts for the free ones. Moves
that hold nothing cover every cascade of two. With more, the best of those is improved by moves
until none helps, which need not be the optimum. A last stage without a score has no gate, so each
move is simply tried with it and without.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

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
)
from abstain._solve.families.two_gates import Standard, better_cuts
from abstain._types import Floats, Ints

Plan = tuple[int | None, ...]
"""For each stage, the lowest rank whose answer is kept, or `None` if the stage is skipped."""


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

    def only(self, stage: int) -> Stages:
        """The family of one stage alone."""
        own = [stage, -1]
        ranks, wrong = self.ranks[stage : stage + 1], self.wrong[stage : stage + 1]
        return Stages(ranks, self.weight, wrong, self.costs[own], self.spend[own])

    def totals(self, plan: Plan) -> Floats:
        """The totals of `linear`."""
        actions, run = self.actions(plan), _run(plan)
        sums = (self._amounts @ (actions == end).astype(np.float64) for end in (*run, -1))
        return np.sum([*map(np.matmul, self._charges(run), sums)], axis=0)  # type: ignore[no-any-return]

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[Plan] | None:
        total = float(self.weight.sum())
        if answering:
            limits = [*limits, self.weight.min() / total / 2 * ABSTAINED - ANSWERED]
        # A key that subtracts may come to nothing, and then has the rounding of its parts.
        noise = 1e-12 * total * np.maximum(-np.array(keys) @ ANSWERED, 0)
        standard = Standard(np.full(len(keys), np.inf), noise)
        plan = _Search(self, np.array([*keys, *limits]), standard).best_plan()
        return None if plan is None else Found(plan, self.totals(plan))

    def outcomes(self, quantities: Floats, plans: Sequence[Plan]) -> Floats:
        """Plans x quantities x rows: what each row adds. The plans must run the same stages."""
        run, rows = _run(plans[0]), len(self.weight)
        by_end = (quantities @ self._charges(run)).reshape(-1, len(self._amounts)) @ self._amounts
        by_end = by_end.reshape(len(run) + 1, len(quantities), rows)
        outcomes = np.empty((len(plans), *by_end.shape[1:]))
        for outcome, plan in zip(outcomes, plans, strict=True):
            last = next((at for at, stage in enumerate(run) if plan[stage] == 0), len(run))
            outcome[:] = by_end[last]
            for at, stage in reversed(list(enumerate(run[:last]))):
                if (cut := plan[stage]) is not None and cut < self._shut[stage]:
                    np.copyto(outcome, by_end[at], where=self.ranks[stage] >= cut)
        return outcomes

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
    def __init__(self, family: Stages, quantities: Floats, standard: Standard) -> None:
        self.family, self.quantities, self.standard = family, quantities, standard
        self.best: Plan | None = None
        self.tried: set[tuple[Plan, tuple[int, ...]]] = set()

    def best_plan(self) -> Plan | None:
        """Simpler cascades come first, so they win ties."""
        scored = range(len(self.family.ranks))
        endings: list[Plan] = [(None,), (0,)] if len(self.family) > len(scored) else [()]
        for free in ((), *combinations(scored, 1), *combinations(scored, 2)):
            for ending in endings:
                self._move((None,) * len(scored) + ending, free)
        before = None
        while self.best is not None and self.best != before:
            before = self.best
            for a, b in combinations(scored, 2):
                held = tuple(None if s in (a, b) else self.best[s] for s in scored)
                for free in ((a,), (b,), (a, b)):
                    for ending in endings if len(_run(held)) + len(free) > 2 else ():
                        self._move(held + ending, free)
        return self.best

    def _move(self, held: Plan, free: tuple[int, ...]) -> None:
        if (held, free) in self.tried:
            return
        self.tried.add((held, free))
        family = self.family

        def at(*cuts: int) -> Plan:
            changes = dict(zip(free, cuts[len(cuts) - len(free) :], strict=True))
            return tuple(changes.get(stage, cut) for stage, cut in enumerate(held))

        if not free:  # one row that stands for all
            sums = self.quantities @ family.totals(held)
            cuts = better_cuts(None, np.zeros(1, int), np.array([sums[:, None]] * 3), self.standard)
        else:
            a, b = family._shut[free[0]], family._shut[free[-1]]
            outcomes = family.outcomes(self.quantities, [at(0, b), at(a, 0), at(a, b)])
            first = family.ranks[free[0]] if len(free) == 2 else None
            cuts = better_cuts(first, family.ranks[free[-1]], outcomes, self.standard)
        if cuts is not None:
            self.best = at(*cuts)


def _run(plan: Plan) -> list[int]:
    return [stage for stage, cut in enumerate(plan) if cut is not None]
