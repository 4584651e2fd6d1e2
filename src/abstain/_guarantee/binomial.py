"""Exact one-sided inference on a rate, from `bad` events in so many independent trials."""

from __future__ import annotations

import math
from bisect import bisect_right

import numpy as np

from abstain._types import Floats

POWER = 0.9


def p_value(bad: Floats, trials: Floats, rate: float | Floats) -> Floats:
    """The chance of so few bad events if their rate is `rate`; less still if it is higher."""
    from scipy.special import betaincc

    return np.where(bad < trials, betaincc(bad + 1, np.maximum(trials - bad, 1), rate), 1.0)


def upper_bound(bad: Floats, trials: Floats, risk: float) -> Floats:
    """The rate whose p-value is `risk` (Clopper and Pearson's upper limit)."""
    from scipy.special import betainccinv

    good = np.where(bad < trials, trials - bad, 1.0)
    return np.where(bad < trials, betainccinv(bad + 1, good, risk), 1.0)


def most_bad(trials: int, rate: float, risk: float) -> int:
    """The most bad events that pass the test, or -1 if even none would fail it."""

    def chance(bad: int) -> float:
        return float(p_value(np.array(float(bad)), np.array(float(trials)), rate))

    return bisect_right(range(trials), risk, key=chance) - 1


def fewest_trials(rate: float, risk: float) -> int:
    """How many trials pass the test if none is bad: ln(risk) / ln(1 - rate)."""
    return math.ceil(math.log(risk) / math.log1p(-rate)) if rate < 1 else 1


def trials_needed(true: Floats, rate: float, risk: float) -> Floats:
    """About how many trials pass the test with chance `POWER`, if the rate is really `true`.

    This is the normal approximation on the arcsine scale, where the variance is 1 / (4 trials),
    with a continuity correction.
    """
    from scipy.special import ndtri

    gap = math.asin(math.sqrt(rate)) - np.arcsin(np.sqrt(true))
    with np.errstate(divide="ignore"):
        trials = ((ndtri(POWER) - ndtri(risk)) / (2 * gap)) ** 2 + 1 / (rate - true)
    return np.where(true < rate, np.maximum(trials, fewest_trials(rate, risk)), np.inf)
