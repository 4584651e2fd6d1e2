"""Clocks, the standard workload and table printing, shared by the benchmarks."""

import time
from collections.abc import Callable, Iterable, Sequence

import numpy as np


def best_time(work: Callable[[], object], repeats: int = 5, clock=time.process_time) -> float:
    """The least time of several runs, in seconds of CPU unless another clock is given."""
    times = []
    for _ in range(repeats):
        start = clock()
        work()
        times.append(clock() - start)
    return min(times)


def workload(rows: int, prevalence: float = 0.1, seed: int = 0):
    """Labels, margins x ~ N(2y, 1), and the true log-odds of each margin."""
    rng = np.random.default_rng(seed)
    y = (rng.random(rows) < prevalence).astype(np.int64)
    margin = rng.normal(2.0 * y)
    return y, margin, 2 * margin - 2 + np.log(prevalence / (1 - prevalence))


def print_table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """A Markdown table, a row at a time as they are computed."""
    print(f"| {' | '.join(header)} |\n|{'---|' * len(header)}")
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
    print()
