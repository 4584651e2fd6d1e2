"""Alarms that may be read at any time, however often, at a fixed risk of ever ringing falsely.

A limit says that E[x] <= 0 for x = bad - r * trials on each unit, and x >= -r. A bet l under 1/r
multiplies a stake by 1 + l*x, which cannot grow in expectation while the limit holds. A unit of
capital is spread over the periods, each period's stake is bet from then on, and a few sizes of bet
are averaged. By Ville's inequality the total ever reaches 1/alpha with chance at most alpha.

An alarm ends when a fresh unit of capital, bet the other way, does the same. The stakes that were
still to be placed then watch for the next fault, so all the faults share one risk.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from abstain._monitor.events import Events, Tallies
from abstain._monitor.timeline import WEEK, Timeline
from abstain._solve.tally import above, below, run_starts
from abstain._types import Bools, Floats, Ints, added_up

_SIZES = np.array([0.25, 0.5, 1, 2, 4])[:, None]
_SHARE_SIZES = np.array([1 / 3, 1, 3])[:, None]
_ENDING_SIZES = np.array([0.1, 0.2, 0.4, 0.8, 1.6, 3.2])[:, None]
_GUESSED_WEIGHTS = 4.0 ** np.arange(7)
_MOST_BET = 0.9
_LABELS_AHEAD, _ROWS_AHEAD = 2_000, 20_000
"""Half of the capital that is not staked at the start is kept for after so many labels, or rows."""

_MOST_SWING = 1 / 3
"""A weekday that has not been seen before may be this far above the ceiling."""

_LIKE_WEIGHTS = 300
"""The heaviest label weight is sought among at least so many labels."""

Capital = Callable[[Floats], Floats]
"""From each period's stake to the capital at its end, both as logarithms."""


class Episode(NamedTuple):
    """The periods in which a fault probably began, its alarm rang, and the alarm ended."""

    onset: int
    rang: int
    ended: int | None


@dataclass(frozen=True)
class Watch:
    """One rate of bad events over the periods, and the evidence that it is above its ceiling.

    Attributes:
        name: The measure, or `"shares"`.
        subject: The answer or the action that it is about, if there are several such watches.
        is_floor: Whether the user's figure is one minus the rate.
        risk: The chance that it may ever ring falsely, and that an alarm may end falsely.
        weekly: Whether the rate may follow a weekly pattern. The evidence must then come from
            whole weeks, or from single days, each against its own weekday.
        tolerance: For a share of independent rows, the move by which to size the bets.
        weighted: Whether there are label weights.
    """

    name: str
    subject: str | None
    ceiling: float
    is_floor: bool
    events: Events
    timeline: Timeline
    risk: float = 0.05
    weekly: bool = False
    tolerance: float | None = None
    weighted: bool = False

    @cached_property
    def tallies(self) -> Tallies:
        return self.events.sums.summed(self.events.period, len(self.timeline))

    @property
    def episodes(self) -> list[Episode]:
        return self._history[0]

    @property
    def progress(self) -> Floats:
        """For each period, the share of the way to an alarm on a log scale; 1 while it rings."""
        return self._history[1]

    @property
    def is_active(self) -> bool:
        return bool(self.episodes) and self.episodes[-1].ended is None

    @cached_property
    def sighted(self) -> Bools:
        """The periods in which most of the rows that were chosen have their label."""
        chosen, pending = self.tallies.chosen, self.tallies.pending
        return (chosen > 0) & (pending <= chosen / 2)

    @cached_property
    def blind(self) -> Bools:
        """The periods in a stretch without labels that is too long to be chance."""
        starts = run_starts(self.sighted)
        exposed, chosen = self.tallies.exposed, self.tallies.chosen
        rate = chosen[self.sighted].sum() / max(exposed[: self._last_sighted + 1].sum(), 1)
        due = np.add.reduceat(np.maximum(exposed * rate, self.tallies.pending), starts)
        is_long = ~self.sighted[starts] & (due >= 5 + 2 * math.log(len(chosen)))
        return is_long.repeat(np.diff(starts, append=len(chosen)))

    @property
    def _last_sighted(self) -> int:
        return int(self.sighted.nonzero()[0].max(initial=0))

    @cached_property
    def _history(self) -> tuple[list[Episode], Floats]:
        growth, capital = self._bets(self.ceiling)
        daily = self._bets(self._daily_ceilings())[1] if self.weekly else None

        def ringing(stakes: Floats) -> Floats:
            evidence = capital(stakes)
            if daily is not None:  # both are at most that capital, so steady rows keep its risk
                by_day = np.where(self.timeline.is_whole, daily(stakes), -np.inf)
                evidence = np.maximum(by_day.clip(max=evidence), self._by_week(capital, stakes))
            return evidence / -math.log(self.risk)

        stakes = _stakes(self._clock, _LABELS_AHEAD if self.tolerance is None else _ROWS_AHEAD)
        progress = ringing(stakes)
        episodes: list[Episode] = []
        start = 0
        while (progress[start:] >= 1).any():
            rang = start + int((progress[start:] >= 1).argmax())
            ended = self._end_of(rang)
            episodes.append(Episode(self._onset(growth, start, rang), rang, ended))
            start = len(stakes) if ended is None else ended + 1
            progress[rang:start] = 1
            if ended is not None:
                stakes[:start] = -np.inf
                progress[start:] = ringing(stakes)[start:]
                progress[ended] = 0
        return episodes, progress.clip(0, 1)

    @cached_property
    def _clock(self) -> Floats:
        """Each period's ticks. To judge weeks, a day's ticks all come at its end."""
        ticks = added_up(self.events.period, self.events.clock, len(self.timeline))
        days = self.timeline.days
        if not self.weekly or days is None:
            return ticks
        return added_up(days.searchsorted(days, "right") - 1, ticks, len(ticks))

    def _by_week(self, capital: Capital, stakes: Floats) -> Floats:
        """The capital, counting a stake only after whole weeks.

        Each weekday's stakes are a test of their own, whose risk is their share of the capital.
        """
        before, completed = self.timeline.weekdays
        evidence = np.full(len(stakes), -np.inf)
        for weekday in np.unique(completed[completed >= 0]):
            own = capital(np.where(before == weekday, stakes, -np.inf))
            np.copyto(evidence, own, where=completed == weekday)
        return evidence

    def _daily_ceilings(self) -> Floats:
        """For each period, a ceiling that also allows for what its weekday did in earlier weeks."""
        days, tallies = self.timeline.days, self.tallies
        assert days is not None
        sums = np.array([tallies.bad + tallies.awaited, tallies.variance, tallies.trials])
        earlier = np.zeros_like(sums)
        for weekday in range(WEEK):
            own = days % WEEK == weekday
            earlier[:, own] = below(sums[:, own])[:, days[own].searchsorted(days[own])]
        bad, variance, trials = earlier[0], earlier[1], np.maximum(earlier[2], 1e-9)
        rate = (bad / trials).clip(0, 1)
        noise = 3 * np.sqrt(variance * (1 - rate)) + 3 * self._heaviest_weight()
        usual = rate + np.maximum(noise / trials, self.tolerance or 0.1 * rate)
        usual[rate <= self.ceiling] = self.ceiling
        ceilings = np.where(earlier[2] > 0, usual, self._unseen_ceilings(days - days[0]))
        return ceilings.clip(self.ceiling, max(self.ceiling, 1 - 1e-9))

    def _unseen_ceilings(self, day: Ints) -> Floats:
        """A new weekday may use what the earlier days have left of the first week's bad events."""
        trials = added_up(day, self.tallies.trials)
        whole_week = WEEK * self.ceiling * np.maximum.accumulate(trials)
        earlier = below(added_up(day, self.tallies.bad))[:-1]
        left: Floats = (whole_week - earlier) / trials.clip(1e-9)
        left[:2] = left[WEEK:] = 1  # the first two days may be a quiet weekend
        return left[day].clip(max=min(WEEK * self.ceiling, self.ceiling + _MOST_SWING))

    def _bets(self, ceiling: Floats | float) -> tuple[Floats, Capital]:
        """Bets x periods: the logarithm of what each multiplies a stake by; and their capital."""
        most, tallies = _MOST_BET / np.maximum(ceiling, 1e-12), self.tallies
        if self.tolerance is not None:
            bets = _SHARE_SIZES * max(self.tolerance, 1e-4) / (ceiling * (1 - ceiling))
            bets = np.minimum(bets, most)
            growth = tallies.bad * np.log1p(bets * (1 - ceiling))
            growth += (tallies.trials - tallies.bad) * np.log1p(-bets * ceiling)
            return growth, lambda stakes: _log_mean(_capital(stakes, growth))

        events, size = self.events, len(self.timeline)
        allowed = np.broadcast_to(ceiling, size)[events.period] * events.sums.trials
        x = (events.sums.bad - allowed) / events.units
        at = x.nonzero()[0]

        def grown(usual: Floats) -> Floats:
            bets = np.minimum(_SIZES / ((1 - ceiling) * usual), most)
            logs = np.log1p(bets[:, events.period[at]] * x[at]) * events.units[at]
            return np.array([added_up(events.period[at], each, size) for each in logs])

        # A bet is sized by the mean weight of the earlier labels. Until there is one, sizes are
        # averaged.
        earlier = below(tallies.chosen)[:-1]
        usual = np.where(earlier > 0, below(tallies.weight)[:-1] / np.maximum(earlier, 1), 1.0)
        growth = grown(usual if events.usual is None else np.full(size, events.usual))
        if not self.weighted or events.usual is not None:
            return growth, lambda stakes: _log_mean(_capital(stakes, growth))
        first = int(np.count_nonzero(earlier == 0))
        at = at[events.period[at] < first]
        guesses = [grown(np.full(size, weight))[:, :first] for weight in _GUESSED_WEIGHTS]

        def capital(stakes: Floats) -> Floats:
            start = _log_mean(np.array([_capital(stakes[:first], each) for each in guesses]))
            later = _capital(stakes[first:], growth[:, first:], start[:, -1:])
            return _log_mean(np.hstack([start, later]))

        return growth, capital

    def _onset(self, growth: Floats, start: int, rang: int) -> int:
        """The period from which a stake grew most, of those since which the rate is too high."""
        periods = slice(start, rang + 1)
        excess = above((self.tallies.bad - self.ceiling * self.tallies.trials)[periods])
        grown = np.where(excess > 0, above(growth[:, periods]).max(axis=0), -np.inf)
        return start + int(grown[:-1].argmax())

    def _end_of(self, rang: int) -> int | None:
        """The first period by which the rate is shown to have been under its ceiling again."""
        stakes = np.full(len(self.timeline), -np.inf)
        stakes[rang + 1 :] = _stakes(self._clock[rang + 1 :], _LABELS_AHEAD)

        def capital(own: Floats) -> Floats:
            return _log_mean(_capital(own, self._recovery))

        evidence = self._by_week(capital, stakes) if self.weekly else capital(stakes)
        is_shown = evidence >= -math.log(self.risk)
        return int(is_shown.argmax()) if is_shown.any() else None

    @cached_property
    def _recovery(self) -> Floats:
        """The growth of bets on a rate under the ceiling, with each doubt against the rule.

        With W the heaviest weight, bad / W lies in [0, 1], so while the rate is at least r the
        mean of exp(-c * bad / W) is at most 1 - r * (1 - exp(-c)) / W.
        """
        tallies, heaviest = self.tallies, self._heaviest_weight()
        gain = -np.log1p(self.ceiling * np.expm1(-_ENDING_SIZES) / heaviest)
        loss = _ENDING_SIZES * (tallies.bad + tallies.awaited) / heaviest
        trials = np.where(self.blind, 0, tallies.trials - tallies.unsure)
        return trials * gain - loss  # type: ignore[no-any-return]

    def _heaviest_weight(self) -> Floats:
        """For each period, the heaviest label weight around it, so that an audit can be changed."""
        events, sums = self.events, self.events.sums
        weight = np.maximum(sums.weight / np.maximum(sums.chosen, 1), sums.bad / events.units)
        earlier = below(self.tallies.chosen)[:-1]
        block = np.unique(earlier // _LIKE_WEIGHTS, return_inverse=True)[1]
        heaviest = np.ones(block[-1] + 2)
        np.maximum.at(heaviest, block[events.period] + 1, weight)
        return np.maximum(heaviest[block], heaviest[block + 1])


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
    top = np.nan_to_num(logarithms.max(axis=0), neginf=0)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(logarithms - top).mean(axis=0))  # type: ignore[no-any-return]
