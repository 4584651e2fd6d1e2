"""The window whose cuts are the mean, by rank, of the best windows of many resamples.

A resample gives each row an exponential weight (Rubin's Bayesian bootstrap) and keeps each
class's total. No row, and so no rare class, ever drops out.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from abstain._errors import InfeasibleError
from abstain._progress import in_turn
from abstain._solve.curve.expected_tally import is_table_of_counts
from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Cuts, Tally, below
from abstain._types import Floats

RESAMPLES = 40


def bagged(
    sample: Sample, solver: Callable[[Tally], Cuts], random_state: int, budget: float = 1.0
) -> tuple[Tally, Cuts]:
    """The sample's tally, and the bagged window on it.

    A resample on which no window meets the goal votes to abstain on everything, so doubt about
    a target widens the window. Under a `budget` it votes for the sample's own window instead. Each
    resample keeps the budget on its own weights only, so the mean is moved to the nearest window
    that keeps it on the rows.

    Raises:
        InfeasibleError: The solver finds no window on the sample itself.
    """
    tally = sample.tally()
    exact, everything = solver(tally), (0, len(tally))
    weight = np.ones(len(sample)) if sample.weight is None else sample.weight
    # Sorted in full, so that the order of the rows does not change what each one draws.
    order = np.lexsort((*sample.columns.values(), weight, sample.positive, sample.score))
    order = order[weight[order] > 0]
    rows, weight = sample.take(order), weight[order]
    group = tally.low.searchsorted(rows.score).clip(max=len(tally) - 1)
    truth = rows.positive.astype(np.intp)
    by_class = np.bincount(truth, weight)
    rng = np.random.default_rng(random_state)
    edges = below(tally.weight)
    ranks, counted = np.zeros(2), is_table_of_counts(sample)
    for _ in in_turn("Resampling", range(RESAMPLES)):
        # A row that counts n cases draws the sum of n exponential weights.
        drawn = rng.gamma(weight) if counted else weight * rng.standard_exponential(len(rows))
        drawn *= by_class[truth] / np.bincount(truth, drawn)[truth]
        totals = replace(rows, weight=drawn).totals(group.copy(), len(tally))
        try:
            cuts = solver(rows.priced(tally.low, tally.high, totals))
        except InfeasibleError:
            cuts = everything if budget == 1 else exact
        ranks += edges[list(cuts)]
    lower, upper = ranks / RESAMPLES / edges[-1]
    cuts = nearest(edges / edges[-1], lower, upper, budget)
    return tally, exact if cuts == everything else cuts


def nearest(edges: Floats, lower: float, upper: float, budget: float) -> Cuts:
    """The window within the budget whose cuts are nearest to two ranks, all shares of the rows."""
    first = np.arange(len(edges))
    last = edges.searchsorted(edges + budget * (1 + TOLERANCE), side="right") - 1
    second = np.minimum(np.maximum(first, np.abs(edges - upper).argmin()), last)
    i = int(((edges - lower) ** 2 + (edges[second] - upper) ** 2).argmin())
    return i, int(second[i])
