"""Alarms that may be read at any time, however often, at a fixed risk of ever ringing falsely.

A limit says that E[x] <= 0 for some x on each row, and x >= -r. A bet l under 1/r multiplies a
stake by 1 + l*x, which cannot grow in expectation while the limit holds. A unit of capital is
spread over the periods, each period's stake is bet from then on, and a few sizes of bet are
averaged. By Ville's inequality the total ever reaches 1/alpha with chance at most alpha.
"""

from __future__ import annotations

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._monitor.counts import NEGATIVE, POSITIVE, Counts
from abstain._solve.tally import above, below
from abstain._types import Bools, Floats, Ints, added_up

_SIZES = np.array([0.25, 0.5, 1, 2, 4])[:, None]
_GUESSED_WEIGHTS = 4.0 ** np.arange(7)
_MOST_BET = 0.9
_LABELS_AHEAD, _ROWS_AHEAD = 2_000, 20_000
"""Half of the capital that is not staked at the start is kept for after so many labels, or rows."""


class Tallies(NamedTuple):
    """A watch's sums, each with an entry for each period.

    Attributes:
        bad: The estimated bad events, which have this `variance`, among the estimated `trials`.
        chosen: The rows chosen for labelling that bear on them, of which some are `pending`.
        weight: The sum of those rows' label weights.
    """

    bad: Floats
    variance: Floats
    trials: Floats
    chosen: Floats
    pending: Floats
    weight: Floats


@dataclass(frozen=True)
class Watch:
    """One figure over the periods, and the evidence that it is past its limit.

    Attributes:
        name: The measure, or `"shares"`.
        subject: The answer or the action that it is about, if there are several such watches.
        limit: For a measure, the highest rate of bad events. For a share, the bound.
        rising: Whether the alarm is for a figure above the limit.
        growth: Bets x periods: the logarithm of what each bet multiplies a stake by.
        evidence: For each period, the logarithm of the capital at its end.
    """

    name: str
    subject: Any
    limit: float
    rising: bool
    tallies: Tallies
    growth: Floats
    evidence: Floats

    def rang(self, risk: float) -> int | None:
        """The first period after which the capital had reached 1 / risk."""
        reached = self.evidence >= -math.log(risk)
        return int(reached.argmax()) if reached.any() else None

    def onset(self, rang: int) -> int:
        """The period from which a stake has grown most by the alarm: about when the change came."""
        return int(above(self.growth[:, : rang + 1])[:, :-1].max(axis=0).argmax())


def limit_watch(
    name: str, ceiling: float, counts: Counts, size: int, answer: int | None, weighted: bool
) -> Watch:
    """The watch on a rate, over `size` periods. With `answer`, it is that answer's error.

    With w the label weight, x is w * wrong - r for each row that the rate divides by. FNR divides
    by the positives, which are estimated as the positive answers, less w * their errors, plus
    w * the misses, plus the positives reviewed. So x >= -r there too, whatever the audit rates.
    FPR is its mirror. A pending row is right, and is of the class that favours the limit.
    """
    done, by_period = counts.done, partial(_by_period, counts.period, size)
    if name in ("fnr", "fpr"):
        side = POSITIVE if name == "fnr" else NEGATIVE
        erring, other = done == 1 - side, done == side
        trials = other | ((done == ABSTAIN) & (counts.side != 1 - side))
        moves = erring * 1.0 - other  # how a harm changes the estimate of the class
        clock = by_period(counts.rows, ~erring)
    else:
        erring = done != ABSTAIN if answer is None else done == answer
        trials, moves = erring | (name == "overall_error"), np.zeros(len(done))
        clock = by_period(counts.chosen, erring)
    chosen, weight = by_period(counts.chosen, erring), by_period(counts.weight, erring)
    harmful = counts.harm.nonzero()[0]
    x = (counts.harm * (erring - ceiling * moves) - ceiling * trials)[harmful]
    plain = by_period(counts.rows, trials & (counts.harm == 0))

    def growth(usual: Floats) -> Floats:
        bets = np.minimum(_SIZES / ((1 - ceiling) * usual), _MOST_BET / (ceiling or 1e-12))
        at = counts.period[harmful]
        apart = np.log1p(bets[:, at] * x) * counts.rows[harmful]
        return plain * np.log1p(-bets * ceiling) + [np.bincount(at, each, size) for each in apart]  # type: ignore[no-any-return]

    # A bet is sized by the mean weight of the earlier labels. Until there is one, sizes are
    # averaged.
    earlier = below(chosen)[:-1]
    grown = growth(np.where(earlier > 0, below(weight)[:-1] / np.maximum(earlier, 1), 1.0))
    stakes = _stakes(clock, _LABELS_AHEAD)
    capital = _capital(stakes, grown)
    if weighted:
        blind = int(np.count_nonzero(earlier == 0))
        guesses = [
            _capital(stakes[:blind], growth(np.full(size, w))[:, :blind]) for w in _GUESSED_WEIGHTS
        ]
        start = _log_mean(np.array(guesses))
        capital = np.hstack([start, _capital(stakes[blind:], grown[:, blind:], start[:, -1:])])
    errors = counts.harm * counts.rows * erring
    tallies = Tallies(
        bad=by_period(errors),
        variance=by_period(errors * counts.harm),
        trials=by_period(counts.rows * (trials + moves * counts.harm)),
        chosen=chosen,
        pending=by_period(counts.pending, erring),
        weight=weight,
    )
    return Watch(name, None, ceiling, True, tallies, grown, _log_mean(capital))


def share_watches(
    subject: str, hits: Floats, rows: Floats, planned: float, tolerance: float
) -> Iterator[Watch]:
    """The watches for a share that moves further than the tolerance from the plan, either way."""
    stakes = _stakes(rows, _ROWS_AHEAD)
    tallies = Tallies(hits, hits, rows, rows, 0 * rows, rows)
    for sign in (1, -1):
        bound = planned + sign * tolerance
        if 0 < bound < 1:
            bets = np.array([[1 / 3], [1], [3]]) * max(tolerance, 1e-4) / (bound * (1 - bound))
            bets = sign * np.minimum(bets, _MOST_BET / (bound if sign > 0 else 1 - bound))
            growth = hits * np.log1p(bets * (1 - bound)) + (rows - hits) * np.log1p(-bets * bound)
            evidence = _log_mean(_capital(stakes, growth))
            yield Watch("shares", subject, bound, sign > 0, tallies, growth, evidence)


def _by_period(period: Ints, size: int, values: Floats, where: Bools | None = None) -> Floats:
    return added_up(period, values if where is None else values * where, size)


def _stakes(clock: Floats, ahead: int) -> Floats:
    """The logarithm of each period's stake: a quarter at the start, and the rest as a clock runs.

    A period is given what its predecessor's ticks have released, so it is fixed beforehand.
    """
    released = 1 - 0.75 * ahead / (ahead + 1 + below(clock)[:-1])
    with np.errstate(divide="ignore"):
        return np.log(np.diff(released, prepend=0))


def _capital(stakes: Floats, growth: Floats, start: Floats | float = -np.inf) -> Floats:
    """For each bet, R <- (R + stake) * factor through the periods, all in logarithms."""
    total = below(growth)
    staked = np.logaddexp.accumulate(stakes - total[:, :-1], axis=1)
    return total[:, 1:] + (staked if np.ndim(start) == 0 else np.logaddexp(staked, start))


def _log_mean(logarithms: Floats) -> Floats:
    top = logarithms.max(axis=0)
    return top + np.log(np.exp(logarithms - top).mean(axis=0))  # type: ignore[no-any-return]
