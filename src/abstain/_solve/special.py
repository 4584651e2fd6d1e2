"""The special functions that smoothing needs. scipy takes longer to import than a fit to run."""

from __future__ import annotations

import math
from functools import cache

import numpy as np

from abstain._types import Floats

_log_gamma = np.vectorize(math.lgamma, otypes=[float])


def expit(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return 1 / (1 + np.exp(-log_odds))  # type: ignore[no-any-return]


def logit(chance: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(chance) - np.log1p(-chance)


def log_beta(a: Floats | float, b: Floats | float) -> Floats:
    return _log_gamma(a) + _log_gamma(b) - _log_gamma(a + b)  # type: ignore[no-any-return]


def normal_quantile(share: Floats) -> Floats:
    """The inverse of the normal distribution function, to about six decimals."""
    return np.interp(logit(share), *_normal_table())


@cache
def _normal_table() -> tuple[Floats, Floats]:
    z = np.linspace(-9, 9, 3601)
    above = np.array([math.erfc(each / math.sqrt(2)) for each in z])
    return np.log(above[::-1] / above), z
