"""How often the 95% intervals of `cross_validate` hold the truth.

The truth is what the rule fitted on all the rows delivers on the population, since that is the
rule that a user deploys. Run as `python -m benchmarks.cross_validation [RUNS]`.
"""

import sys
import warnings

import numpy as np
from scipy.special import ndtr

import abstain
from abstain import Budget, Costs, Target
from abstain._goals.limits import costs_of
from benchmarks.timing import print_table

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
RARE = Costs(false_negative=50, false_positive=2, abstain=0.5)
SETTINGS = {
    "Costs, 300 rows": (COSTS, 300, {}),
    "Costs, 3,000 rows": (COSTS, 3_000, {}),
    "Costs, smooth, 300 rows": (COSTS, 300, {"method": "smooth"}),
    "Costs, 2% positives, 2,000 rows": (RARE, 2_000, {"share": 0.02}),
    "Budget 10%, 1,000 rows": (Budget(0.1), 1_000, {}),
    "Target error 5%, 1,000 rows": (Target(error=0.05), 1_000, {}),
    "Costs, weights, 1,000 rows": (COSTS, 1_000, {"weighted": True}),
    "Costs, 100 groups of 10": (COSTS, 1_000, {"size": 10}),
}


def truth(rule, goal, share):
    """A window's measures where negatives are N(0, 1) and positives N(2, 1)."""
    under = ndtr(np.array([[rule.lower, rule.upper]]) - [[0], [2]])
    cells = np.diff(under, prepend=0, append=1) * [[1 - share], [share]]
    (_, _, fp), (fn, _, _), abstention = *cells, cells[:, 1].sum()
    found = {"abstention": abstention, "error": (fp + fn) / (1 - abstention or 1), "cost": fp + fn}
    if costs := costs_of(goal):
        wrong = costs.false_negative * fn + costs.false_positive * fp
        found["cost"] = wrong + costs.abstain * abstention
    return found


def covered(goal, rows, seed, share=0.3, size=1, weighted=False, method="exact"):
    """Whether the intervals for cost, abstention, error and the saving hold the truth."""
    rng = np.random.default_rng(seed)
    group = np.arange(rows) // size
    y = (rng.random(rows) < share)[group]
    score = 2.0 * y + 0.8 * rng.normal(size=rows)[group] + 0.6 * rng.normal(size=rows)
    options = {"sample_weight": rng.lognormal(0, 0.8, rows) if weighted else None}
    groups = group if size > 1 else None
    result = abstain.cross_validate(y, score, goal, groups=groups, method=method, **options)
    true = truth(abstain.fit(y, score, goal, method=method, **options), goal, share)
    single = abstain.fit(y, score, Budget(0, costs=costs_of(goal)), **options)
    true["saving"] = truth(single, goal, share)[result.measure] - true[result.measure]
    ends = result.intervals | {"saving": result.saving_intervals["threshold"]}
    names = "cost", "abstention", "error", "saving"
    return [bool(ends[n]) and ends[n][0] <= true[n] <= ends[n][1] for n in names]


def main(runs=400):
    warnings.simplefilter("ignore", UserWarning)
    print_table(
        ["setting", "cost", "abstention", "error", "saving"],
        (
            [name, *(f"{x:.0%}" for x in np.mean(hits, axis=0))]
            for name, (goal, rows, options) in SETTINGS.items()
            for hits in [[covered(goal, rows, seed, **options) for seed in range(runs)]]
        ),
    )


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
