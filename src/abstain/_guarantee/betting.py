"""A test of the mean of losses from 0 to 1, for answers that can be partly right.

A gambler who stakes l on each row multiplies a wealth of 1 by 1 + l (r - loss). If the rows are
independent and their mean loss is r or more, the expected wealth is at most 1, so it reaches
1 / risk with a chance of at most the risk. The wealth is averaged over a range of stakes.
"""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np

from abstain._types import Bools, Floats

Stakes = Mapping[float, float]
"""Each stake as a share of the most that can be lost, and its part of the first wealth."""

EVEN_STAKES: Stakes = {(step + 0.5) / 20: 1 / 20 for step in range(20)}

HIGH_STAKES: Stakes = {0.03: 0.02, 0.1: 0.03, 0.3: 0.1, 0.6: 0.15, 0.8: 0.2, 0.95: 0.25, 0.99: 0.25}
"""For the rates of groups, which are seldom near 1. The low ones serve thousands of groups."""


def passing_prefixes(loss: Floats, rate: float, risk: float, stakes: Stakes) -> Bools:
    """For none of the losses, then the first, the first two and so on: whether they pass."""
    wealth = np.full(len(loss), -np.inf)
    gain = (rate - loss) / max(1 - rate, 1e-9)
    for stake, part in stakes.items():
        np.logaddexp(wealth, math.log(part) + np.log1p(stake * gain).cumsum(), out=wealth)
    return np.append(False, wealth >= -math.log(risk))


def upper_mean(loss: Floats, risk: float, stakes: Stakes) -> float:
    """The least rate for which all the losses pass. A higher one passes too."""
    failing, passing = 0.0, 1.0
    while passing - failing > 1e-7:
        middle = (failing + passing) / 2
        if passing_prefixes(loss, middle, risk, stakes)[-1]:
            passing = middle
        else:
            failing = middle
    return passing
