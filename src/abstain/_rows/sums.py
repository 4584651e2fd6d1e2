"""What is summed over rows, by class and action. `_assess` makes every measure of it."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from abstain._goals.prices import Prices
from abstain._types import Floats, Ints


class Sums(NamedTuple):
    """With w a row's weight and c its cost, and each array ending in classes x actions:

    Attributes:
        totals: The five sums of w, w^2, w*c, w^2*c and w^2*c^2.
        dearest: The most that each outcome would cost: on any row of its class, whatever was done
            with the row, and then on any row at all. It is -inf without such a row.
    """

    totals: Floats
    dearest: Floats

    def plus(self, other: Sums, chance: float = 1.0) -> Sums:
        """These rows together with others, which count with a probability."""
        return Sums(self.totals + chance * other.totals, np.maximum(self.dearest, other.dearest))

    @property
    def likely_dearest(self) -> Floats:
        """The first of `dearest`, or the second for a class that has no row."""
        likely: Floats = np.where(self.dearest[0] > -np.inf, self.dearest[0], self.dearest[1])
        return likely


def at_constant_costs(weight: Floats, squares: Floats, matrix: Floats) -> Sums:
    """The sums from the first two, when a cost depends on the class and action alone."""
    totals = np.array([weight, squares, weight * matrix, squares * matrix, squares * matrix**2])
    return Sums(totals, np.array([matrix, matrix]))


def dearest_of(prices: Prices, truth: Ints, most: Callable[[Any], Floats]) -> Floats:
    """`Sums.dearest`. `most` gives the highest that a cost's terms reach in each row or group."""
    dearest = np.array([prices.matrix, prices.matrix])
    for terms in {cell.terms for row in prices.cells for cell in row if cell.terms}:
        by_class = np.full(len(prices.cells), -np.inf)
        np.maximum.at(by_class, truth, most(terms))
        here = np.array([[cell.terms == terms for cell in row] for row in prices.cells])
        overall = np.full_like(by_class, by_class.max())
        dearest += np.where(here, np.array([by_class, overall])[..., None], 0)
    return dearest
