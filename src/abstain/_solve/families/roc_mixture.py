"""The best random mixture of windows over several models (Friedel's Lemma 4.1).

Every total and rate limit is linear in the mixture's probabilities, so this is a linear programme
with a column for each window of each model. Columns are added as needed: at the programme's dual
prices, the most useful window is a least a[i] + b[j]. When none is useful the mixture is optimal.
"""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from abstain._goals.limits import Goal
from abstain._solve.families.linear import ANSWERED, ROWS, TOTALS, Found, side_limits
from abstain._solve.tally import Cuts, Tally, above, below
from abstain._solve.window.pairs import least_pair
from abstain._types import Floats

Lots = list[tuple[float, int, Cuts]]
"""The probability, the model and the cuts of each window."""

_PRECISION = 1e-10


class Mixtures:
    """A `Family`, within the goal's limits on PPV, NPV, FNR and FPR."""

    def __init__(self, tallies: Sequence[Tally], goal: Goal) -> None:
        self.rates = [*side_limits(goal)]
        weight = tallies[0].weight
        self.total, self.lightest = float(weight.sum()), min(t.weight.min() for t in tallies)
        self.sides = [self._sides(tally) for tally in tallies]
        size = len(tallies[0])
        self.pool: dict[tuple[int, Cuts], Floats] = {}
        self._add(0, (0, size))
        self._add(0, (size, size))

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[Lots] | None:
        """Ties are left to chance. To be `answering`, it must answer a row on average."""
        if answering:
            limits = [*limits, self.lightest / self.total * ROWS - ANSWERED]
        own = np.eye(len(self.rates), TOTALS + len(self.rates), TOTALS)
        rows = np.vstack([np.pad([keys[0], *limits], ((0, 0), (0, len(self.rates)))), own])
        scale = np.abs(rows @ self._totals).max(axis=1)
        parts = (np.abs(rows[:, :TOTALS]) @ self._totals[:TOTALS]).max(axis=1)
        parts[parts == 0] = self.total
        # A limit that the pool meets exactly leaves only rounding, which must not be scaled up.
        rows /= np.where(scale > 1e-12 * parts, scale, parts)[:, None]
        chances = self._solved(rows)
        if chances is None:
            self._solved(rows, repairing=True)
            chances = self._solved(rows)
            if chances is None:
                return None
        chances = np.where(chances > 100 * _PRECISION, chances, 0.0)
        chances /= chances.sum()
        lots = [(float(p), *key) for p, key in zip(chances, self.pool, strict=True) if p]
        return Found(sorted(lots, reverse=True), (self._totals @ chances)[:TOTALS])

    @property
    def _totals(self) -> Floats:
        return np.array(list(self.pool.values())).T

    def _solved(self, rows: Floats, repairing: bool = False) -> Floats | None:
        """The chance of each window of the pool, once no other is useful; `None` if none will do.

        `repairing` minimises how far the limits are broken, which brings into the pool the
        windows that it takes to meet them.
        """
        from scipy.optimize import linprog

        value = np.zeros(rows.shape[1]) if repairing else rows[0]
        while True:
            size, totals = len(self.pool), self._totals
            result = linprog(  # the last variable is that excess
                np.append(value @ totals, 1),
                A_ub=np.column_stack([rows[1:] @ totals, np.full(len(rows) - 1, -1)]),
                b_ub=np.zeros(len(rows) - 1),
                A_eq=[[1] * size + [0]],
                b_eq=[1],
                bounds=[(0, None)] * size + [(0, None if repairing else 0)],
                method="highs-ds",
                options={
                    f"{side}_feasibility_tolerance": _PRECISION for side in ("primal", "dual")
                },
            )
            if not result.success:
                return None
            prices = value - result.ineqlin.marginals @ rows[1:]
            worth = result.eqlin.marginals[0] - _PRECISION
            for model in range(len(self.sides)):
                self._add(model, self._cheapest(model, prices), prices, worth)
            if len(self.pool) == size:
                chances: Floats = result.x[:-1]
                return chances

    def _sides(self, tally: Tally) -> Floats:
        """Actions x quantities x groups: the totals of `linear`, then one for each rate limit."""
        sides = np.zeros((3, TOTALS + len(self.rates), len(tally)))
        sides[:2, 1], sides[2, 0] = tally.weight, tally.weight
        sides[:2, 2], sides[2, 3], sides[:2, 5] = tally.costs[:2], tally.costs[2], tally.sums[1::-1]
        for row, limit in enumerate(self.rates, TOTALS):
            sides[:, row] = limit.T @ tally.sums[:2]
        return sides

    def _cheapest(self, model: int, prices: Floats) -> Cuts:
        negative, positive, abstain = prices @ self.sides[model]
        return least_pair(below(negative - abstain), above(positive - abstain))

    def _add(self, model: int, cuts: Cuts, prices: Floats | None = None, worth: float = 0) -> None:
        (i, j), (negative, positive, abstain) = cuts, self.sides[model]
        totals = negative[:, :i].sum(1) + abstain[:, i:j].sum(1) + positive[:, j:].sum(1)
        if prices is None or prices @ totals < worth:
            self.pool[model, cuts] = totals
