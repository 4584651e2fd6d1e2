"""Candidates for a window or a gate, which are many and so are counted from ranks."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import takewhile

import numpy as np

from abstain._errors import InfeasibleError, Note, shown
from abstain._goals.limits import LOWER, UPPER, Budget, has_extras, seeks_total_cost
from abstain._guarantee import grouped, paths
from abstain._guarantee.binomial import fewest_trials, most_bad
from abstain._guarantee.evidence import passes
from abstain._guarantee.paths import CutCounts, Windows
from abstain._guarantee.ranked import Ranked
from abstain._guarantee.sequence import LEARNING_SHARE, Ceilings, fixed_sequence_test, safety, slack
from abstain._guarantee.shortfall import blaming_tie, shortfall
from abstain._guarantee.trial import Trial
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.window import Window
from abstain._rules.saving.record import Record, digits_for
from abstain._solve.curve.expected_tally import smoothed
from abstain._solve.sample import Sample
from abstain._solve.tally import Cuts, Tally, below
from abstain._solve.window.exact import solve
from abstain._solve.window.pairs import narrowest
from abstain._solve.window.single import best_single, break_even
from abstain._text import percent
from abstain._types import Floats, Ints


def certified_window(
    trial: Trial,
    sample: Sample,
    lower_is_positive: bool,
    notes: list[Note],
    negative_side: bool = True,
    inspect: Callable[[Tally], None] | None = None,
) -> Window:
    """The best window that can be certified.

    Args:
        sample: All the trial's rows.
        negative_side: Whether the window may answer negative. One that may not is a gate, whose
            positive class is "the answer is right".
        inspect: Is shown a coarse tally first, which spares the caller a sort.
    """
    kind = _Fitting if trial.rows.groups is None else _GroupedFitting
    fitting = kind(trial, sample, lower_is_positive, negative_side, notes)
    if inspect is not None:
        inspect(fitting.ranked.outline())
    return fitting.window()


@dataclass(frozen=True)
class _Cuts:
    """Thresholds fixed on the learning rows, from negative to positive, and the rows below each."""

    thresholds: Floats
    expected: CutCounts
    held_out: CutCounts
    every: CutCounts


class _Fitting:
    """One certified fit. Cuts rise towards the positives; thresholds are the user's."""

    def __init__(
        self,
        trial: Trial,
        sample: Sample,
        lower_is_positive: bool,
        negative_side: bool,
        warnings: list[Note],
    ) -> None:
        self.trial, self.sample, self.warnings = trial, sample, warnings
        self.mirrored, self.negative_side = lower_is_positive, negative_side
        self.goal, self.ceilings, self.risk = trial.goal, trial.ceilings, trial.risk
        self.sides = [
            {name: ceiling for name, ceiling in self.ceilings.items() if name in side}
            for side in (LOWER, UPPER)
        ]
        is_by_rank = set(self.ceilings) <= {"fnr", "fpr"} and not has_extras(self.goal)
        self.splits = trial.has_spent_rows or trial.rows.groups is not None or not is_by_rank
        self.ranked = Ranked.of(sample)
        self.notes: list[str] = []

    def window(self) -> Window:
        if isinstance(self.goal, Budget):
            ends = self._within_budget(self.goal)
        elif not self.splits:
            ends = self._by_rank()
        elif "error" in self.ceilings or has_extras(self.goal) or not all(self.sides):
            ends = self._on_one_path()
        else:
            ends = self._on_two_paths()
        return self._rule(*ends)

    # The four ways to test. Each returns the negative and the positive side's threshold.

    def _within_budget(self, goal: Budget) -> tuple[float, float]:
        cuts, path = paths.budget_path(self._smoothed, goal, self.negative_side)
        fixed = self._cuts(cuts)
        # The path starts with a plain threshold, which is exempt, so something always passes.
        last = self._passing(fixed, path, self.ceilings, self.risk)[-1]
        if not last and goal.max_abstention:
            self.notes.append(self._why_no_abstention(goal, worth_it=len(path[0]) > 1))
        if not last and self.negative_side:  # any threshold is exempt, so use every row for it
            tally = self.sample.tally()
            best = solve(self._positive_high(tally), replace(goal, max_abstention=0))
            return self._ends(self._thresholds(tally, np.array(best)), (0, 1))
        return self._ends(fixed.thresholds, (path[0][last], path[1][last]))

    def _on_one_path(self) -> tuple[float, float]:
        cuts, pool = self._pool(self._smoothed, self.ceilings)
        fixed, by_cost = self._cuts(cuts), seeks_total_cost(self.goal)
        cost = paths.total_costs(self._smoothed, cuts, pool) if by_cost else None
        path = paths.target_path(fixed.expected, pool, self.ceilings, self._safety(self.risk), cost)
        sound = self._passing(fixed, path, self.ceilings, self.risk)
        if not len(sound):
            raise self._failure(self.ceilings, self.risk)
        lower, upper = (side[sound[-1] : sound[-1] + 2] for side in path)
        if set(self.ceilings) == {"overall_error"} and not by_cost and len(lower) == 2:
            return self._towards_the_next(fixed.thresholds, lower, upper)
        return self._ends(fixed.thresholds, (lower[0], upper[0]))

    def _towards_the_next(
        self, thresholds: Floats, lower: Ints, upper: Ints
    ) -> tuple[float, float]:
        """Few learning rows make long steps, so part of the step that failed is tried.

        If the next window answers all that this one does, the overall error only grows on the way.
        Such parts of the earlier steps have therefore passed too, and the order is still fixed.
        """
        ends = thresholds[[*lower, *upper[::-1]]]
        if lower[1] < lower[0] or upper[1] > upper[0] or not (np.abs(ends) < 1e300).all():
            return self._ends(thresholds, (lower[0], upper[0]))
        parts = np.linspace(ends[::2], ends[1::2], _PARTS).T.ravel()
        fine = np.concatenate([thresholds[:1], parts, thresholds[-1:]])
        steps = np.arange(_PARTS)
        path = 1 + steps, 2 * _PARTS - steps
        held_out, _ = self._counted(fine)
        counts = held_out.counts(path, self.ceilings)
        last = fixed_sequence_test(counts, self.ceilings, self.risk) - 1
        return self._ends(fine, (path[0][last], path[1][last]))

    def _on_two_paths(self) -> tuple[float, float]:
        """Each side goes as far as it can on half of the risk, whatever stops the other."""
        fixed = self._cuts(paths.spread_cuts(self._smoothed, paths.SINGLE_CUTS))
        risk = self.risk / 2
        both = paths.side_paths(fixed.expected, self.sides[0], self.sides[1], self._safety(risk))
        lower, upper = (
            path[side][self._passing(fixed, path, self.sides[side], risk)]
            for side, path in enumerate(both)
        )
        return self._ends(fixed.thresholds, self._paired(fixed.every, lower, upper, risk))

    def _by_rank(self) -> tuple[float, float]:
        """FNR and FPR rise with the cut, so no order need be learnt and every row is tested."""
        tally = self.sample.tally()
        ladder = CutCounts.of(self._positive_high(tally), np.arange(len(tally) + 1))
        negatives, positives = ladder.below
        risk = self.risk / len(self.ceilings)

        def passing(name: str, wrong: Floats) -> Ints:
            if name not in self.ceilings:
                return np.arange(0)
            allowed = most_bad(int(wrong.max()), self.ceilings[name], risk)
            return (wrong <= allowed).nonzero()[0]

        lower = passing("fnr", positives)
        upper = passing("fpr", negatives[-1] - negatives)
        cuts = np.array(self._paired(ladder, lower, upper, risk))
        return self._ends(self._thresholds(tally, cuts), (0, 1))

    # The test.

    def _safety(self, risk: float) -> paths.Safety:
        return partial(safety, risk=risk)

    def _passing(self, fixed: _Cuts, path: Windows, ceilings: Ceilings, risk: float) -> Ints:
        """Which windows of the path pass, in order."""
        return np.arange(fixed_sequence_test(fixed.held_out.counts(path, ceilings), ceilings, risk))

    # The learning rows.

    @cached_property
    def _learning(self) -> Sample:
        return self.sample.take(self.trial.learning_index)

    @cached_property
    def _smoothed(self) -> Tally:
        return self._positive_high(smoothed(self._learning))

    def _cuts(self, cuts: Ints) -> _Cuts:
        thresholds = self._thresholds(self._positive_high(self._smoothed), cuts)
        expected = CutCounts.of(paths.with_pseudocounts(self._smoothed), cuts)
        return _Cuts(thresholds, expected, *self._counted(thresholds))

    def _counted(self, thresholds: Floats) -> tuple[CutCounts, CutCounts]:
        """The held-out rows, and all the rows, before each threshold."""
        every = self.ranked.below(thresholds)
        learning = Ranked.of(self._learning).below(thresholds)
        if self.mirrored:
            every, learning = every[:, :1] - every, learning[:, :1] - learning
        return CutCounts(every - learning), CutCounts(every)

    def _positive_high(self, tally: Tally) -> Tally:
        return tally.positive_high(self.mirrored)

    def _thresholds(self, tally: Tally, cuts: Ints) -> Floats:
        """The thresholds of a solver's cuts, from a tally in the user's scores."""
        own = len(tally) - cuts if self.mirrored else cuts
        return np.array([tally.threshold(cut) for cut in own.tolist()])

    # The outcome.

    @staticmethod
    def _ends(thresholds: Floats, cuts: Cuts) -> tuple[float, float]:
        return float(thresholds[cuts[0]]), float(thresholds[cuts[1]])

    def _pool(self, tally: Tally, ceilings: Ceilings) -> tuple[Ints, Windows]:
        """Some cuts, and the windows on them that a rule for these limits may be."""
        by_cost = seeks_total_cost(self.goal)
        is_single = self.goal.max_abstention == 0
        both_sides = by_cost or "error" in ceilings or "overall_error" in ceilings
        negative = self.negative_side and (both_sides or any(name in LOWER for name in ceilings))
        positive = both_sides or any(name in UPPER for name in ceilings)
        is_paired = negative and positive and not is_single
        cuts = paths.spread_cuts(tally, paths.PAIRED_CUTS if is_paired else paths.SINGLE_CUTS)
        top = len(cuts) - 1
        i: Ints
        j: Ints
        if is_single:
            i = j = np.arange(top + 1 if negative else 1)
        else:
            i, j = paths.every_window(top, negative, positive)
        if by_cost:  # a rule that escapes every limit by never giving an answer is not sought
            limits = [name for name in ceilings if name != "abstention"]
            rates = CutCounts.of(tally, cuts).counts((i, j), limits).rates.values()
            tested = ~np.all([rate.exempt for rate in rates], axis=0)
            i, j = i[tested], j[tested]
        return cuts, (i, j)

    def _paired(self, every: CutCounts, lower: Ints, upper: Ints, risk: float) -> Cuts:
        """The narrowest window from cuts that have all passed. A side may be left empty."""
        a, b = np.full((2, every.top + 1), np.inf)
        a[lower] = a[0] = b[upper] = b[-1] = 0
        negatives, positives = every.below
        errors = positives, negatives[-1] - negatives
        cuts = narrowest(a, -b, negatives + positives, tie=errors, answering=True)
        stuck = [
            self._failure(self.sides[side], risk, _PURPOSES[side])
            for side, found in enumerate((lower > 0, upper < every.top))
            if self.sides[side] and not found.any()
        ]
        if cuts is None:
            raise _either(stuck)
        self.notes += map(str, stuck)
        if stuck:
            self.warnings.append(ONE_SIDE)
        return cuts

    def _failure(self, ceilings: Ceilings, risk: float, purpose: str = "") -> InfeasibleError:
        """Why nothing passed: a tie at either end that the rule may answer, or else a shortfall."""
        tally = self._positive_high(self.sample.tally())
        extremes = CutCounts.of(tally, np.array([0, 1, len(tally) - 1, len(tally)]))
        only_top, only_bottom = (0, 2), (1, 3)
        lower, upper = np.array([only_top, only_bottom][: 1 + self.negative_side]).T
        ends = extremes.counts((lower, upper), ceilings)
        return blaming_tie(self._shortfall(ceilings, risk, purpose), ends, ceilings, risk, purpose)

    def _shortfall(self, ceilings: Ceilings, risk: float, purpose: str = "") -> InfeasibleError:
        tally = self.sample.tally()
        tallies = [self._positive_high(t) for t in (tally, smoothed(self.sample, tally))]
        cuts, pool = self._pool(tallies[1], ceilings)
        seen, expected = (CutCounts.of(t, cuts).counts(pool, ceilings) for t in tallies)
        tested = 1 - LEARNING_SHARE if self.splits else 1
        return shortfall(seen, ceilings, risk, tested, expected, purpose)

    def _why_no_abstention(self, goal: Budget, worth_it: bool) -> str:
        share = goal.max_abstention
        fewest = math.ceil(fewest_trials(share, self.risk) / (1 - LEARNING_SHARE))
        groups = grouped.group_count(self.trial.rows)
        if (groups or len(self.sample)) < fewest:
            unit = "groups" if groups else "rows"
            why = f"certifying any abstention within {percent(share)} takes over {fewest:,} {unit}"
        elif worth_it:
            why = f"no band of scores worth reviewing could be certified within {percent(share)}"
        else:
            why = "no band of scores within the budget is worth reviewing"
        return f"The rule never abstains: {why}."

    def _rule(self, negative: float, positive: float) -> Window:
        rows = len(self.sample)
        lower, upper = (positive, negative) if self.mirrored else (negative, positive)
        under, through = self.ranked.below(np.array([lower, upper])).sum(axis=0).tolist()
        answers = (rows - through, under) if self.mirrored else (under, rows - through)
        near = [(t, self.ranked.neighbours(t)) for t in (lower, upper) if math.isfinite(t)]
        nowhere = math.inf if self.mirrored else -math.inf
        empty = [side for side, end in enumerate((negative, -positive)) if end == nowhere]
        idle = {name for side in empty for name in self.sides[side]}
        if idle and seeks_total_cost(self.goal):  # a side may be empty because that is cheapest
            self.warnings.append(ONE_SIDE)
        record = Record(
            shares=tuple(round(part / rows, 12) for part in (*answers, through - under)),
            digits=digits_for([(a, threshold, b) for threshold, (a, b) in near]),
            notes=(*self._on_empty(empty), *self.notes),
            certificate=self.trial.certificate(None if self.splits else rows, without=idle),
        )
        labels = self.trial.rows.classes if self.negative_side else (False, True)
        window = Window(lower, upper, labels=labels, lower_is_positive=self.mirrored)
        window = window._with((), record=record)
        return self._guessing(window) if self.negative_side else window

    def _guessing(self, window: Window) -> Window:
        """The window, knowing about the best single threshold. No certificate rests on that."""
        tally = self._positive_high(self._smoothed) if self.splits else self.sample.tally()
        single = best_single(tally, self.goal, window.labels, self.mirrored)
        return window._with(single=single, chances=break_even(tally, self.goal, window.labels))

    def _on_empty(self, sides: list[int]) -> Iterator[str]:
        for side in sides:
            if self.sides[side]:
                yield (
                    f"The rule never answers {shown(self.trial.rows.classes[side])}, so that "
                    f"side is empty and its {' and '.join(self.sides[side])} is not certified."
                )


class _GroupedFitting(_Fitting):
    """The same for rows in groups. The rows give the path, and the groups its start and its end."""

    def _safety(self, risk: float) -> paths.Safety:
        return slack

    def _passing(self, fixed: _Cuts, path: Windows, ceilings: Ceilings, risk: float) -> Ints:
        expected = fixed.expected.counts(path, ceilings)
        steps = _evenly_spaced(expected.answered)
        path = path[0][steps], path[1][steps]
        windows = self._windows(fixed.thresholds, path)
        held_out = self._rows.take(self.trial.held_out_index)

        def passes_at(at: int, risk: float) -> bool:
            tested = {
                name: ceiling
                for name, ceiling in ceilings.items()
                if not expected.rates[name].exempt[steps[at]]
            }
            return passes(windows[at], held_out, tested, risk)

        if isinstance(self.goal, Budget):
            return steps[[*takewhile(partial(passes_at, risk=risk), range(len(steps)))]]
        learning = self._rows.take(self.trial.learning_index)
        safe = safety(grouped.counts_by_group(windows, learning, ceilings), ceilings, risk)
        return steps[grouped.sound_candidates(passes_at, safe, risk)]

    def _towards_the_next(
        self, thresholds: Floats, lower: Ints, upper: Ints
    ) -> tuple[float, float]:
        """A group's test has no counts by rank, so the window that passed is kept."""
        return self._ends(thresholds, (lower[0], upper[0]))

    def _shortfall(self, ceilings: Ceilings, risk: float, purpose: str = "") -> InfeasibleError:
        tally = smoothed(self.sample)
        rising = self._positive_high(tally)
        cuts, pool = self._pool(rising, ceilings)
        expected = CutCounts.of(rising, cuts)
        path = paths.target_path(expected, pool, ceilings, slack, None)
        steps = _evenly_spaced(expected.counts(path, ()).answered)
        windows = self._windows(self._thresholds(tally, cuts), (path[0][steps], path[1][steps]))
        seen = grouped.counts_by_group(windows, self._rows, ceilings)
        return shortfall(seen, ceilings, risk, 1 - LEARNING_SHARE, purpose=purpose)

    @cached_property
    def _rows(self) -> MemoryRows:
        """The sample as rows of two classes, in the trial's groups."""
        cases = Cases((self.sample.score,), categories=self.trial.rows.cases.categories)
        return MemoryRows(cases, self.sample.positive.view(np.int8), (0, 1))

    def _windows(self, thresholds: Floats, path: Windows) -> list[Window]:
        ends = np.sort(thresholds[np.column_stack(path)]).tolist()
        return [Window(lower, upper, lower_is_positive=self.mirrored) for lower, upper in ends]


def _evenly_spaced(answered: Floats) -> Ints:
    """Some steps of a path, since each takes a pass over the rows. The first and last are kept."""
    travelled = below(np.abs(np.diff(answered)))
    levels = np.linspace(0, travelled[-1], _GROUPED_STEPS)
    return np.union1d(travelled.searchsorted(levels), [len(answered) - 1])


ONE_SIDE = Note(
    "one_side", "Only one side of the target is certified; the rule never answers on the other."
)
_PARTS = 16
_GROUPED_STEPS = 100
_PURPOSES = (" for ruling out", " for ruling in")


def _either(errors: list[InfeasibleError]) -> InfeasibleError:
    """One error for sides that all failed. One side is enough for a certificate."""
    if len(errors) == 1:
        return errors[0]
    needed = min((error.rows_needed for error in errors if error.rows_needed), default=None)
    return InfeasibleError(
        "\n".join(map(str, errors)),
        reason="too_few_rows" if needed else "unreachable",
        best={name: value for error in errors for name, value in error.best.items()},
        rows_needed=needed,
    )
