"""The curves on a million rows, in multiples of the time `np.sort` takes on their scores."""

from functools import partial

import numpy as np

from abstain import Costs, curves
from benchmarks.timing import best_time, print_table, workload

ROWS = 1_000_000
COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)


def cases():
    y, margin, logit = workload(ROWS)
    weight = np.random.default_rng(1).uniform(0.5, 2, ROWS)
    surface = partial(curves.cost_surface, y, margin)
    yield "cost_surface, 101 x 101", margin, surface
    yield "cost_surface, 1001 x 1001", margin, partial(surface, resolution=1000)
    yield "101 x 101, weighted", margin, partial(surface, sample_weight=weight)
    piled = 1 / (1 + np.exp(-6 * logit))
    yield "101 x 101, piled up near 0 and 1", piled, partial(curves.cost_surface, y, piled)
    rounded = (1 / (1 + np.exp(-logit))).round(2)
    yield "101 x 101, 101 distinct scores", rounded, partial(curves.cost_surface, y, rounded)
    for prevalence in (0.5, 0.9):
        labels, score, _ = workload(ROWS, prevalence)
        name = f"101 x 101, {prevalence:.0%} positive"
        yield name, score, partial(curves.cost_surface, labels, score)
    first_type = partial(curves.probability_cost_surface, y, margin)
    yield "probability_cost_surface, 101 x 101", margin, first_type
    yield "probability_cost_surface, 1001 x 1001", margin, partial(first_type, resolution=1000)
    for curve in (curves.cost_curve, curves.roc_curve, curves.window_roc, curves.risk_coverage):
        yield curve.__name__, margin, partial(curve, y, margin)
    yield "trade_off, 101 budgets", margin, partial(curves.trade_off, y, margin)
    yield "trade_off, with costs", margin, partial(curves.trade_off, y, margin, costs=COSTS)


def measured():
    for name, score, work in cases():
        sort, time = best_time(partial(np.sort, score), 9), best_time(work)
        yield name, f"{time * 1000:.0f}", f"{time / sort:.1f}"


if __name__ == "__main__":
    print_table(["Curve", "CPU ms", "Times np.sort"], measured())
