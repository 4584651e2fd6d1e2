"""A test of the mean of losses from 0 to 1, for answers that can be partly right.

A gambler who stakes l on each row multiplies a wealth of 1 by 1 + l (r - loss). If the rows are
independent and their mean loss is r or more, the expected wealth is at most 1, so it reaches
1 / risk with a chance of at most the risk. The wealth is averaged over a range of stakes.
"""

from __future__ import annotations

import math

import numpy as np

from abstain._types import Bools, Floats

_STAKES = 20


def passing_prefixes(loss: Floats, rate: float, risk: float) -> Bools:
    """For none of the losses, then the first, the first two and so on: whether they pass."""
    wealth = np.full(len(loss), -np.inf)
    for stake in (np.arange(_STAKES) + 0.5) / (_STAKES * max(1 - rate, 1e-9)):
        np.logaddexp(wealth, np.log1p(stake * (rate - loss)).cumsum(), out=wealth)
    return np.append(False, wealth >= math.log(_STAKES / risk))


def upper_mean(loss: Floats, risk: float) -> float:
    """The least rate for which all the losses pass. A higher one passes too."""
    failing, passing = 0.0, 1.0
    while passing - failing > 1e-7:
        middle = (failing + passing) / 2
        if passing_prefixes(loss, middle, risk)[-1]:
            passing = middle
        else:
            failing = middle
    return passing
