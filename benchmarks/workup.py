"""Cascades for two classes, and large cascades: `python -m benchmarks.workup [TABLE ...]`."""

import resource
import sys
import time
from contextlib import suppress

import numpy as np

import abstain
from abstain import Budget, Costs, Stage, Target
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
        each = ([excess(size, m, seed) for seed in range(runs)] for m in ("auto", "exact"))
        return [f"{size:,}", *(f"{np.mean(x):.2%} ({np.max(x):.1%})" for x in each)]

    print_table(["Fitting rows", "`auto`", "`exact`"], map(row, (300, 1000, 20_000)))


def optimum(runs=50):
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


def certified(runs=40):
    """How often a certificate at 90% on 2,000 rows is false on 200,000 new ones."""
    goal = Target(fnr=0.1, fpr=0.1, minimize="cost", costs=workups.COSTS, confidence=0.9)
    new, results = workups.patients(200_000, runs), []
    for seed in range(runs):
        with suppress(abstain.InfeasibleError):
            rule = abstain.fit_ensemble(
                *workups.patients(2000, seed), goal, combine="cascade", stage_costs=workups.PRICES
            )
            results.append(abstain.evaluate(rule, *new))
    false = sum(max(result.fnr, result.fpr) > 0.1 for result in results)
    print(f"{false} of {len(results)} certificates were false.")


def million():
    """CPU time and the process's peak memory, for `fit_cascade` with two stages. Run it alone."""
    rng = np.random.default_rng(0)
    scores = rng.normal([[1], [2.5]], 1, (2, 10**6)) - rng.normal(size=10**6)
    pairs = zip(scores, (0.005, 0.05), strict=True)
    stages = [Stage(rng.logistic(size=10**6) < score, score, cost) for score, cost in pairs]

    def row(goal):
        start = time.process_time()
        abstain.fit_cascade(stages, goal)
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        return [f"`{goal}`", f"{time.process_time() - start:.1f}", str(peak)]

    goals = [Costs(error=1, abstain=0.3), Budget(0.05), Budget(max_spend=0.03), Target(error=0.08)]
    goals += [Target(error=0.08, confidence=0.95), Target(overall_error=0.05, confidence=0.95)]
    print_table(["Goal", "Seconds", "Peak so far, MB"], map(row, goals))


if __name__ == "__main__":
    tables = {table.__name__: table for table in (million, gaussian, optimum, certified)}
    for chosen in sys.argv[1:] or tables:
        tables[chosen]()
