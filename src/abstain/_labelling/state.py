"""All that a labelling plan knows, and how each label changes it."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import Target
from abstain._guarantee.binomial import fewest_trials
from abstain._labelling.candidates import Ranking
from abstain._labelling.chances import learnt_chance, pilot_rows, stated_chance
from abstain._labelling.limits import Limit, limits_in
from abstain._labelling.pool import Bounds, Pool
from abstain._labelling.walk import UNTOLD, Walk, wanted, widest
from abstain._types import Floats, Ints


@dataclass(frozen=True, eq=False)
class State:
    """A plan at one moment.

    Attributes:
        classes: For each row of the pool 0 or 1, or `UNTOLD` or `UNKNOWABLE`.
        pilot: The rows that show what the scores mean, unless those pass for probabilities.
        walks: The test of each limit. There is none until the pilot is labelled.
        pool_digest: A hash of all the cells of the pool's file, once sheets are made from it.
    """

    pool: Pool
    goal: Target
    kind: str
    max_labels: int
    labels: tuple[Any, ...]
    score_column: str | None
    classes: Ints
    pilot: Ints = field(default_factory=lambda: np.empty(0, np.intp))
    walks: tuple[Walk, ...] = ()
    pool_digest: str | None = None

    @property
    def limits(self) -> list[Limit]:
        return limits_in(self.goal, self.kind)

    @property
    def used(self) -> int:
        """How many labels have been told."""
        return int(np.count_nonzero(self.classes != UNTOLD))

    def begun(self) -> State:
        """With its candidates or its pilot. Refuses a plan that no labels could complete."""
        self._refuse_too_few_rows()
        chance = stated_chance(self.pool)
        rankings = [] if chance is None else self._rankings(chance)
        if any(own.is_promising for own in rankings):
            begun = self._walking(rankings)
        else:
            begun = replace(self, pilot=pilot_rows(self.pool, self.max_labels))
        begun._refuse_too_few_labels()
        return begun

    def wanted(self, count: int) -> Ints:
        """Up to `count` rows to label next."""
        spare = max(self.max_labels - self.used, 0)
        if not self.walks:
            untold: Ints = self.pilot[self.classes[self.pilot] == UNTOLD]
            return untold[: min(count, spare)]
        return wanted(self.walks, self.classes, spare, count)

    def told(self, rows: Ints, classes: Ints) -> State:
        state = replace(self, classes=self.classes.copy())
        state.classes[rows] = classes
        if state.walks or (state.classes[self.pilot] == UNTOLD).any():
            return state
        known = self.pilot[state.classes[self.pilot] >= 0]
        chance = learnt_chance(self.pool, known, state.classes[known])
        return state._walking(state._rankings(chance))

    def certified(self) -> Bounds | None:
        """The widest rule that has passed so far."""
        return widest(self.walks, self.classes, self.pool)

    def _rankings(self, chance: Floats) -> list[Ranking]:
        labels = max((self.max_labels - len(self.pilot)) // len(self.limits), 1)
        return [Ranking(self.pool, chance, limit, labels) for limit in self.limits]

    def _walking(self, rankings: list[Ranking]) -> State:
        found = (own.candidates(from_pilot=len(self.pilot) > 0) for own in rankings)
        walks = (Walk(self.pool, *pair) for pair in zip(self.limits, found, strict=True))
        return replace(self, walks=tuple(walks))

    @property
    def _flawless(self) -> int:
        """The rows that pass the strictest limit, if none is wrong and all the risk is spent."""
        return max(fewest_trials(limit.ceiling, limit.risk) for limit in self.limits)

    def _refuse_too_few_rows(self) -> None:
        scored, needed = np.count_nonzero(~np.isnan(self.pool.scores)), 2 * max(self._flawless, 10)
        if scored < needed or not len(self.pool.untested):
            raise InfeasibleError(
                f"The pool has too few rows with a score: {scored:,}. This goal takes at least "
                f"{needed:,}, and works better with ten times that.",
                reason="too_few_rows",
                rows_needed=needed,
            )

    def _refuse_too_few_labels(self) -> None:
        needed, pilot = self._flawless * len(self.limits) + len(self.pilot), len(self.pilot)
        if self.limits[0].counts_every_row and self.walks:  # not every trial takes a label
            is_enough = bool(len(self.wanted(1)) or self.certified())
        else:
            is_enough = self.max_labels >= needed
        if not is_enough:
            first = f" The first {pilot} only show what the scores mean." if pilot else ""
            raise InfeasibleError(
                f"max_labels (--max-labels) is {self.max_labels:,}, but this goal takes "
                f"{needed:,} labels even if none shows an error.{first} Allow about three times "
                "that, or loosen the goal.",
                reason="too_few_rows",
                rows_needed=needed,
            )
        if not len(self.wanted(1)) and not self.certified():
            raise InfeasibleError(
                "The pool has too few safe rows to pass the test, even if none shows an error. "
                "Give a larger pool.",
                reason="too_few_rows",
                rows_needed=2 * len(self.pool),
            )
