"""The best random mixture of windows over several models (Friedel's Lemma 4.1).

Every total and rate limit is linear in the mixture's probabilities, so this is a linear programme
with a column for each window of each model. Columns are added as needed: at the programme's dual
prices, the most useful window is a least a[i] + b[j]. When none is useful the mixture is optimal.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._goals.limits import FLOORS, LOWER, SIDED, UPPER, Goal, Target
from abstain._solve.families.linear import Found
from abstain._solve.tally import Cuts, Tally, above, below
from abstain._solve.window.pairs import least_pair
from abstain._types import Floats

Lots = list[tuple[float, int, Cuts]]
"""The probability, the model and the cuts of each window."""

_PRECISION = 1e-10


class Mixtures:
    """A `Family`, within the goal's limits on PPV, NPV, FNR and FPR."""

    def __init__(self, tallies: Sequence[Tally], goal: Goal) -> None:
        limits = goal._limits if isinstance(goal, Target) else {}
        self.rates = {name: limit for name, limit in limits.items() if name in SIDED}
        self.rule_out = bool(limits) and set(limits) <= set(LOWER)
        self.rule_in = bool(limits) and set(limits) <= set(UPPER)
        self.sides = [self._sides(tally) for tally in tallies]
        size = len(tallies[0])
        self.pool: dict[tuple[int, Cuts], Floats] = {}
        self._add(0, (0, size))
        if not self.rule_in:
            self._add(0, (size, size))

    def least(self, value: Floats, limit: Floats, tie: Floats) -> Found[Lots] | None:
        from scipy.optimize import linprog

        rows = np.zeros((2 + len(self.rates), 5 + len(self.rates)))
        rows[:2, :5] = value, limit
        rows[2:, 5:] = np.eye(len(self.rates))
        scale = np.abs(rows @ np.array(list(self.pool.values())).T).max(axis=1, keepdims=True)
        rows /= np.where(scale > 0, scale, self.sides[0][2][0].sum())
        while True:
            totals = np.array(list(self.pool.values())).T
            table = rows @ totals
            result = linprog(
                table[0],
                A_ub=table[1:],
                b_ub=np.zeros(len(table) - 1),
                A_eq=np.ones((1, len(self.pool))),
                b_eq=[1],
                method="highs-ds",
                options={
                    f"{side}_feasibility_tolerance": _PRECISION for side in ("primal", "dual")
                },
            )
            if not result.success:
                return None
            prices = rows[0] - result.ineqlin.marginals @ rows[1:]
            worth = result.eqlin.marginals[0] - _PRECISION
            size = len(self.pool)
            for model in range(len(self.sides)):
                self._add(model, self._cheapest(model, prices), prices, worth)
            if len(self.pool) == size:
                break
        chances = np.where(result.x > 100 * _PRECISION, result.x, 0.0)
        chances /= chances.sum()
        lots = [(float(p), *key) for p, key in zip(chances, self.pool, strict=True) if p]
        return Found(sorted(lots, reverse=True), (totals @ chances)[:5])

    def _sides(self, tally: Tally) -> Floats:
        """Actions x quantities x groups: the totals of `linear`, then one for each rate limit."""
        sides = np.zeros((3, 5 + len(self.rates), len(tally)))
        sides[:2, 1], sides[2, 0] = tally.weight, tally.weight
        sides[:2, 2], sides[2, 3] = tally.costs[:2], tally.costs[2]
        for row, (name, limit) in enumerate(self.rates.items(), 5):
            action = int(name in UPPER)
            wrong = tally.sums[1 - action]
            sides[action, row] = wrong
            if name in FLOORS:
                sides[action, row] -= (1 - limit) * tally.weight
            else:
                sides[:, row] -= limit * wrong
        return sides

    def _cheapest(self, model: int, prices: Floats) -> Cuts:
        negative, positive, abstain = prices @ self.sides[model]
        a, b = below(negative - abstain), above(positive - abstain)
        if self.rule_out:
            b[:-1] = np.inf
        if self.rule_in:
            a[1:] = np.inf
        return least_pair(a, b)

    def _add(self, model: int, cuts: Cuts, prices: Floats | None = None, worth: float = 0) -> None:
        (i, j), (negative, positive, abstain) = cuts, self.sides[model]
        totals = negative[:, :i].sum(1) + abstain[:, i:j].sum(1) + positive[:, j:].sum(1)
        if prices is None or prices @ totals < worth:
            self.pool[model, cuts] = totals
