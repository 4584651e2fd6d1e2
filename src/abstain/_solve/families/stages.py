"""The gates of a cascade: exactly for two stages, and two at a time for more.

A move frees two stages, holds the others, and finds the best pair of cuts, with each of the two
either run or skipped. With two stages one move covers every cascade. With more, the best cascade
of any two is improved by moves until none helps, which need not be the optimum.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations

import numpy as np

from abstain._solve.families.linear import Found
from abstain._solve.families.two_gates import least_cuts
from abstain._solve.tally import TOLERANCE
from abstain._types import Floats, Ints

Plan = tuple[int | None, ...]
"""For each stage, the lowest rank whose answer is kept, or `None` if the stage is skipped."""


@dataclass(frozen=True)
class Stages:
    """A `Family` of cascades.

    Attributes:
        ranks: Stages x rows, from 0 for the least confident; equal scores have equal ranks.
        costs: (Stages + 1) x rows: the weighted cost of each stage's answer, then of abstaining.
        stage_costs: What running each stage costs for each unit of weight.
        charged: Whether that counts in the cost, or only in breaking ties.
    """

    ranks: Ints
    costs: Floats
    weight: Floats
    stage_costs: Sequence[float]
    charged: bool = True

    def actions(self, plan: Plan) -> Ints:
        """The stage that answers each row, or -1."""
        actions = np.full(len(self.weight), -1)
        for stage, cut in reversed(list(enumerate(plan))):
            if cut is not None:
                actions[self.ranks[stage] >= cut] = stage
        return actions

    def only(self, stage: int) -> Stages:
        """The family of one stage alone."""
        costs = self.costs[[stage, -1]]
        return Stages(
            self.ranks[[stage]], costs, self.weight, [self.stage_costs[stage]], self.charged
        )

    def least(self, value: Floats, limit: Floats, tie: Floats) -> Found[Plan] | None:
        plan = self._search(np.array([value, limit]), np.zeros(1), None)
        if plan is None:
            return None
        totals = self._totals(plan).sum(axis=1)
        if totals @ tie:
            caps = np.array([0, value @ totals + TOLERANCE / 10 * np.abs(value) @ totals])
            plan = self._search(np.array([tie, limit, value]), caps, plan) or plan
        return Found(plan, self._totals(plan).sum(axis=1))

    @cached_property
    def _shut(self) -> list[int]:
        """The cut at which each stage is run but keeps nothing."""
        return [int(ranks.max()) + 1 for ranks in self.ranks]

    def _totals(self, plan: Plan) -> Floats:
        """5 x rows: what each row adds to the totals of `linear`."""
        actions = self.actions(plan)
        paid = np.cumsum(np.multiply(self.stage_costs, [cut is not None for cut in plan]))
        spent = paid[actions] * self.weight
        cost = self.costs[actions, np.arange(len(actions))] + (spent if self.charged else 0)
        sides = np.array([actions < 0, actions >= 0])
        return np.vstack([sides * self.weight, sides[::-1] * cost, spent])

    def _search(self, quantities: Floats, caps: Floats, start: Plan | None) -> Plan | None:
        best, known = start, np.inf
        nobody: Plan = (None,) * len(self.ranks)
        sums = quantities @ self._totals(start or nobody).sum(axis=1)
        if start or (sums[1:] <= caps).all():
            best, known = start or nobody, float(sums[0])

        def move(held: Plan, free: tuple[int, ...]) -> None:
            nonlocal best, known

            def at(*cuts: int) -> Plan:
                changes = dict(zip(free, cuts[-len(free) :], strict=True))
                return tuple(changes.get(stage, cut) for stage, cut in enumerate(held))

            a, b = self._shut[free[0]], self._shut[free[-1]]
            outcomes = np.array(
                [quantities @ self._totals(p) for p in (at(0, b), at(a, 0), at(a, b))]
            )
            first = self.ranks[free[0]] if len(free) == 2 else None
            if cuts := least_cuts(first, self.ranks[free[-1]], outcomes, caps, known):
                best = at(*cuts)
                known = float(quantities[0] @ self._totals(best).sum(axis=1))

        stages = range(len(self.ranks))
        for free in (*combinations(stages, 1), *combinations(stages, 2)):
            move(nobody, free)
        before = np.inf
        while len(stages) > 2 and best and known + TOLERANCE * abs(known) < before:
            before = known
            for a, b in combinations(stages, 2):
                held = tuple(None if s in (a, b) else cut for s, cut in enumerate(best))
                for free in ((a,), (b,), (a, b)):
                    move(held, free)
        return best
