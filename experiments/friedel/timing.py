"""Chapter 5's claim that the time to compute a cost surface grows linearly in the rows."""

import time
import timeit
from functools import partial

import numpy as np

from abstain.curves import cost_surface


def timing_table(sizes, seed):
    """CPU time of a 101 x 101 surface on two normal classes, the least of three tries.

    The exponent is the slope of log time against log rows since the line before: 1 is linear.
    """
    rng = np.random.default_rng(seed)
    seconds = []
    for size in sizes:
        y = rng.integers(2, size=size)
        surface = partial(cost_surface, y, rng.normal(1.5 * y))
        seconds.append(min(timeit.repeat(surface, timer=time.process_time, number=1, repeat=3)))
    ticks = np.maximum(seconds, time.get_clock_info("process_time").resolution)
    slopes = ["", *(f"{slope:.2f}" for slope in np.diff(np.log(ticks)) / np.diff(np.log(sizes)))]
    return [
        {"Rows": f"{size:,}", "Seconds": f"{took:.4f}", "Exponent": slope}
        for size, took, slope in zip(sizes, seconds, slopes, strict=True)
    ]
