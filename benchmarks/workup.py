"""Cascades for two classes: `python -m benchmarks.workup [TABLE ...]`."""

import sys

import numpy as np

import abstain
from benchmarks.timing import print_table
from tests import workups


def gaussian(runs=20):
    """The true cost of a fitted cascade above the least that any policy has."""
    least = workups.least_cost()

    def excess(size, method, seed):
        rule = abstain.fit_ensemble(
            *workups.patients(size, seed),
            workups.COSTS,
            combine="cascade",
            stage_costs=workups.PRICES,
            method=method,
        )
        return workups.true_cost(rule) / least - 1

    def row(size):
        each = ([excess(size, m, seed) for seed in range(runs)] for m in ("smooth", "exact"))
        return [f"{size:,}", *(f"{np.mean(x):.2%} ({np.max(x):.1%})" for x in each)]

    print_table(["Fitting rows", "`smooth`", "`exact`"], map(row, (300, 1000, 20_000)))


def optimum(runs=100):
    """How often `method="exact"` finds the best of all cascades, on 14 rows of four levels."""

    def row(goal):
        found = []
        for seed in range(runs):
            case = workups.small_case(seed)
            best = workups.brute_force(case, goal)[0]
            if best < np.inf:
                found.append(workups.fitted_merit(case, goal) - best)
        found = np.array(found)
        return [f"`{goal}`", f"{np.sum(found < 1e-9)} of {len(found)}", str(np.isinf(found).sum())]

    print_table(["Goal", "The optimum", "None found"], map(row, workups.GOALS))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (gaussian, optimum)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
