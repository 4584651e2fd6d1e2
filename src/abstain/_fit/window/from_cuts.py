"""From a tally to a rule, wherever the tally came from.

Solvers assume that high scores are positive. With `lower_is_positive` they get the mirrored
tally, and their cuts are mirrored back.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from abstain._fit.form import Form
from abstain._fit.remarks import notes_on
from abstain._goals.limits import Goal
from abstain._goals.prices import Prices, prices_for, single_goal
from abstain._rules.kinds.mixture import Mixture
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._rules.saving.record import Record, digits_for
from abstain._solve.tally import Cuts, Tally
from abstain._solve.window.exact import solve
from abstain._solve.window.randomized import best_mixture
from abstain._solve.window.single import best_single, break_even


def best_window(
    tally: Tally,
    goal: Goal,
    classes: tuple[Any, ...],
    lower_is_positive: bool = False,
    weighted: bool = False,
) -> Window:
    """The exact optimum, with its notes."""
    rising = tally.positive_high(lower_is_positive)
    cuts = solve(rising, goal)
    notes = notes_on(rising, cuts, goal, classes, weighted)
    return guessing(window_at(tally, cuts, classes, lower_is_positive, notes), tally, goal)


def random_windows(
    tally: Tally, goal: Goal, classes: tuple[Any, ...], lower_is_positive: bool, random_state: int
) -> Mixture:
    """The optimum over random choices of a window."""
    rising = tally.positive_high(lower_is_positive)
    parts = best_mixture(rising, goal)
    chances = tuple(chance for chance, _ in parts)
    windows = [window_at(tally, cuts, classes, lower_is_positive) for _, cuts in parts]
    shares = (
        sum(chance * w._record.shares[action] for chance, w in zip(chances, windows, strict=True))
        for action in range(3)
    )
    bare = tuple(guessing(window, tally, goal)._with((), record=Record()) for window in windows)
    return Mixture(bare, chances, (0,) * len(parts), random_state)._with(
        shares=tuple(round(share, 12) for share in shares),
        digits=max(window._record.digits for window in windows),
        notes=notes_on(rising, parts[0][1], goal, classes) if len(parts) == 1 else (),
    )


def window_at(
    tally: Tally,
    cuts: Cuts,
    classes: tuple[Any, ...],
    lower_is_positive: bool = False,
    notes: Sequence[str] = (),
) -> Window:
    """The rule for a solver's cuts. `tally` is in the user's scores, not mirrored."""
    i, j = (len(tally) - cuts[1], len(tally) - cuts[0]) if lower_is_positive else cuts
    lower, upper = tally.threshold(i), tally.threshold(j)
    gaps = [
        (float(tally.high[cut - 1]), threshold, float(tally.low[cut]))
        for cut, threshold in ((i, lower), (j, upper))
        if 0 < cut < len(tally)
    ]
    weight = tally.weight
    parts = [float(weight[part].sum()) for part in (slice(i), slice(j, None), slice(i, j))]
    if lower_is_positive:
        parts[:2] = parts[1], parts[0]
    shares = tuple(round(part / sum(parts), 12) for part in parts)
    window = Window(lower, upper, labels=classes, lower_is_positive=lower_is_positive)
    return window._with((), record=Record(shares=shares, digits=digits_for(gaps), notes=(*notes,)))


def guessing(window: Window, tally: Tally, goal: Goal) -> Window:
    """The window, knowing the best single threshold on a tally in the user's scores."""
    single = best_single(tally, goal, window.labels, window.lower_is_positive)
    return window._with(single=single, chances=break_even(tally, goal, window.labels))


class WindowForm(Form):
    """A window for each segment."""

    @property
    def prices(self) -> Prices:
        return prices_for(self.goal, self.classes)

    @property
    def goals(self) -> list[Goal]:
        return [self.goal, single_goal(self.goal)]

    def solve(self, tally: Tally) -> Cuts:
        return solve(self.rising(tally), self.goal)

    def rule_at(self, tally: Tally, cuts: Cuts) -> Rule:
        window = window_at(tally, cuts, self.classes, self.lower_is_positive)
        return guessing(window, tally, self.goal)

    def abstaining(self, tally: Tally) -> Rule:
        lower = self.lower_is_positive
        window = Window(-math.inf, math.inf, labels=self.classes, lower_is_positive=lower)
        return guessing(window, tally, self.goal)._with(shares=(0.0, 0.0, 1.0))
