"""Fixed-sequence testing of candidate rules, whatever their kind.

A candidate is bad if any of its rates exceeds its limit in the population. It passes if the
binomial p-value of every limit is at most the risk. Testing stops at the first failure.

If the order was fixed without the held-out rows, a bad candidate can pass only after the first
bad one in the order has, which takes one particular false limit passing its test. That has chance
at most the risk, however many candidates and limits there are.
"""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from abstain._goals.limits import FLOORS, Budget, Target
from abstain._guarantee.binomial import fewest_trials, p_value
from abstain._types import Bools, Floats, Ints

LEARNING_SHARE = 0.2
"""The share of the rows that choose the candidates. The others test them."""

Ceilings = Mapping[str, float]
"""The highest rate of bad events that each limit allows, by the limit's name."""


class Rate(NamedTuple):
    """For each candidate, the bad events and the trials behind one measure.

    `exempt` marks candidates that cannot have a bad event on any row, seen or not: one that never
    answers negative is exempt from a limit on NPV.
    """

    bad: Floats
    trials: Floats
    exempt: Bools


@dataclass(frozen=True)
class Counts:
    """What each candidate did, or is expected to do, on so many `rows`.

    With a `group_size`, the mean number of rows in a group, everything here counts groups.
    """

    rows: float
    answered: Floats
    rates: Mapping[str, Rate]
    group_size: float | None = None


def limits_of(goal: Budget | Target) -> dict[str, float]:
    """A goal's limits as the user gave them, by the name of the measure."""
    budget = {} if goal.max_abstention is None else {"abstention": goal.max_abstention}
    return budget if isinstance(goal, Budget) else budget | goal._limits


def flipped(name: str, share: float) -> float:
    """A measure as its rate of bad events, or the reverse."""
    return 1 - share if name in FLOORS else share


def ceilings_of(goal: Budget | Target) -> dict[str, float]:
    """The limits to test, each as a ceiling. A target that must not abstain is held to that by
    its choice of candidates, since no test could show it.
    """
    ceilings = {name: flipped(name, limit) for name, limit in limits_of(goal).items()}
    if isinstance(goal, Target) and goal.max_abstention in (0, 1):
        del ceilings["abstention"]
    return ceilings


def fixed_sequence_test(held_out: Counts, ceilings: Ceilings, risk: float) -> int:
    """How many candidates pass, in order, before one fails."""
    passing = np.ones(len(held_out.answered) + 1, dtype=bool)
    passing[-1] = False
    for name, ceiling in ceilings.items():
        bad, trials, exempt = held_out.rates[name]
        passing[:-1] &= exempt | (p_value(bad, trials, ceiling) <= risk)
    return int(passing.argmin())


def safety(learning: Counts, ceilings: Ceilings, risk: float) -> Floats:
    """How likely each candidate is to pass, on a scale on which 0 is an even chance.

    It is the root of the bad events that the test will allow, less the root of those expected, for
    the tightest limit. Roots give counts the same variance whatever their size. Half a bad event
    more on the learning rows keeps a small, lucky candidate from looking safe.
    """
    scale = (1 - LEARNING_SHARE) / LEARNING_SHARE
    deviations = -NormalDist().inv_cdf(min(risk, 0.5))
    least = np.where(learning.answered > 0, np.inf, -np.inf)
    for name, ceiling in ceilings.items():
        bad, trials, exempt = learning.rates[name]
        mean = scale * ceiling * trials
        allowed = mean - deviations * np.sqrt(mean * (1 - ceiling)) + 0.5
        margin = np.sqrt(allowed.clip(0)) - np.sqrt(scale * (bad.clip(0) + 0.5))
        # A candidate with too few trials fails even if it is flawless.
        margin -= 10 * (1 - scale * trials / fewest_trials(ceiling, risk)).clip(0)
        margin[exempt] = np.inf
        np.minimum(least, margin, out=least)
    return least


def slack(expected: Counts, ceilings: Ceilings) -> Floats:
    """The share of its tightest limit that each candidate leaves unused, however few its trials."""
    least = np.where(expected.answered > 0, 1.0, -np.inf)
    for name, ceiling in ceilings.items():
        bad, trials, exempt = expected.rates[name]
        unused = 1 - bad / np.maximum(trials, 1) / ceiling
        np.minimum(least, np.where(exempt, 1, unused), out=least)
    return least


def frontier(safe: Floats, gain: Floats) -> Ints:
    """The order of testing: from the safest candidate, by rising gain and falling safety.

    A candidate is left out if another is at least as good on both counts.
    """
    hopeful = (gain >= gain[safe.argmax()]).nonzero()[0]
    order = hopeful[(-gain[hopeful]).argsort()]
    record = np.maximum.accumulate(safe[order])
    order = order[np.append(True, record[1:] > record[:-1])][::-1]
    kept: Ints = order[np.append(True, np.diff(gain[order]) > 0)]
    return kept
