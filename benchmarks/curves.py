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
    first_type = partial(curves.probability_cost_surface, y, margin)
    yield "probability_cost_surface, 101 x 101", margin, first_type
    for curve in (curves.cost_curve, curves.roc_curve, curves.window_roc, curves.risk_coverage):
        yield curve.__name__, margin, partial(curve, y, margin)
    risk = 1 / (1 + np.exp(-logit))
    yield "decision_curve", risk, partial(curves.decision_curve, y, risk)


def trade_offs():
    """Each case's name, its rows, and the costs for its second figure."""
    y, margin, _ = workload(ROWS)
    rng = np.random.default_rng(1)
    data = {"y": y, "score": margin}
    yield "Margins", data, COSTS
    yield "Weighted", data | {"weight": rng.uniform(0.5, 2, ROWS)}, COSTS
    labels, score, _ = workload(ROWS, 0.5)
    weak = {"y": labels, "score": score + rng.normal(0, 3, ROWS)}
    yield "50% positive, AUC 0.67", weak, COSTS
    yield "Scores that are noise", data | {"score": rng.random(ROWS)}, COSTS
    by_row = Costs(false_negative="amount", false_positive=1, abstain=0.3)
    yield "Costs by row, heavy-tailed", data | {"amount": rng.lognormal(0, 2, ROWS)}, by_row


def measured():
    for name, score, work in cases():
        sort, time = best_time(partial(np.sort, score), 9), best_time(work)
        yield name, f"{time * 1000:.0f}", f"{time / sort:.1f}"


def measured_trade_offs():
    sort = partial(np.sort, workload(ROWS)[1])
    for name, data, costs in trade_offs():
        work = partial(curves.trade_off, "y", "score", data=data, sample_weight=data.get("weight"))
        times = [(best_time(partial(work, costs=c)), best_time(sort, 9)) for c in (None, costs)]
        yield name, *(f"{time * 1000:.0f} ms, {time / unit:.1f}x" for time, unit in times)


if __name__ == "__main__":
    print_table(["Curve", "CPU ms", "Times np.sort"], measured())
    print_table(["trade_off", "Without costs", "With costs"], measured_trade_offs())
