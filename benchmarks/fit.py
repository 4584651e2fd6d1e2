"""`fit` in memory against `np.sort` of the scores: time, memory and start-up."""

import subprocess
import sys
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
from scipy.special import expit

import abstain
from abstain import Budget, Costs, Target
from benchmarks.timing import best_time, print_table, workload

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)


def cases(rows):
    """Each case's name, its fit, the scores whose sort it is held against, and its input size."""
    y, margin, logit = workload(rows)
    calibrated = expit(logit)
    weight = np.random.default_rng(1).uniform(0.5, 1.5, rows)
    for name, score, goal, weights, sorted_score in [
        ("`Costs`, margins", margin, COSTS, None, margin),
        ("`Costs`, calibrated probabilities", calibrated, COSTS, None, calibrated),
        ("`Costs`, piled up near 0 and 1", expit(12 * logit), COSTS, None, margin),
        ("`Costs`, 101 distinct values", calibrated.round(2), COSTS, None, margin),
        ("`Costs` with weights", margin, COSTS, weight, margin),
        ("`Budget(0.05)`", margin, Budget(0.05), None, margin),
        ("`Budget(0.05, costs=...)`", margin, Budget(0.05, costs=COSTS), None, margin),
        ("`Target(error=0.02)`", margin, Target(error=0.02), None, margin),
        ("`Target(npv=0.99, ppv=0.9)`", margin, Target(npv=0.99, ppv=0.9), None, margin),
    ]:
        size = y.nbytes + score.nbytes + (0 if weights is None else weights.nbytes)
        yield (
            name,
            partial(abstain.fit, y, score, goal, sample_weight=weights),
            sorted_score,
            size,
        )


def peak_memory(work):
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def large():
    for name, fit, score, size in cases(10**7):
        sort, cpu = best_time(partial(np.sort, score), 3), best_time(fit)
        wall = best_time(fit, clock=time.perf_counter)
        yield (
            name,
            f"{cpu * 1e3:.0f} / {wall * 1e3:.0f}",
            f"{cpu / sort:.2f}",
            f"{peak_memory(fit) / size:.2f}",
        )


def small():
    for name, fit, _, _ in cases(1000):
        times = (best_time(partial(fit, method=method), 20) for method in ("auto", "exact"))
        yield name, *(f"{cpu * 1e3:.1f}" for cpu in times)


def start_up():
    for name, command in [
        ('`python -c "import numpy"`', [sys.executable, "-c", "import numpy"]),
        ("`abstain --help`", [Path(sys.executable).with_name("abstain"), "--help"]),
    ]:
        run = partial(subprocess.run, command, check=True, capture_output=True)
        yield name, f"{best_time(run, 10, time.perf_counter) * 1e3:.0f}"


if __name__ == "__main__":
    columns = [
        "CPU / wall, ms",
        "CPU over the sort",
        "Extra memory over input",
    ]
    print_table(["10 million rows", *columns], large())
    print_table(["1,000 rows", "CPU, ms", "With `exact`"], small())
    print_table(["Start-up", "Wall, ms"], start_up())
