"""How a cascade for two classes is priced, and what each of its stages does."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Cost, Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, as_linear
from abstain._rows.base import Cases
from abstain._rows.in_memory import MemoryRows
from abstain._rules.judging.base import Judging, StageResult, TwoClasses
from abstain._rules.kinds.window import Window
from abstain._types import Floats, Ints, added_up

_PAID = "\0paid"
"""The key, among the columns that prices read, of what each row pays for its stages."""


@dataclass(frozen=True)
class ByWindows(TwoClasses):
    """A row also pays for every stage up to the one at which it stops."""

    shown = (*TwoClasses.shown, "spend")
    baseline_names = Judging.baseline_names

    windows: tuple[Window, ...]
    stage_costs: tuple[Cost, ...]
    names: tuple[str, ...]

    def prices(self, costs: Costs | None) -> Prices:
        return _with_stages(TwoClasses(self.classes).prices(costs))

    def spend(self, costs: Costs | None) -> Prices:
        return _with_stages(TwoClasses(self.classes).spend(costs))

    def columns(self, cases: Cases, truth: Ints | None = None) -> Mapping[str, Floats]:
        return {**cases.columns, _PAID: self._paid(cases, self._stops(cases)).sum(axis=0)}

    def of_constant(self, action: int) -> Judging:
        return TwoClasses(self.classes)

    def stages(self, rows: MemoryRows, decide: Callable[[Cases], Ints]) -> tuple[StageResult, ...]:
        stops, size = self._stops(rows.cases), len(self.stage_costs)
        actions = decide(rows.cases)
        share = rows.own_weight() / rows.own_weight().sum()
        negative, positive = (added_up(stops, share * (actions == side), size) for side in (0, 1))
        sees = added_up(stops, share, size)[::-1].cumsum()[::-1]
        spend = self._paid(rows.cases, stops) @ share

        # In a log, the labels of each action stand for all the rows that were given it.
        own, labelled = (added_up(actions + 1, each, 3) for each in (share, rows.full_weight()))
        weight = (
            rows.full_weight() * own[actions + 1] / np.where(labelled, labelled, 1)[actions + 1]
        )
        errors = []
        for side in (1, 0):
            truly = weight * (rows.truth == side)
            wrong = added_up(stops, truly * (actions == 1 - side), size)
            is_known = truly.any() and labelled[own > 0].all()
            errors.append((wrong / truly.sum()).tolist() if is_known else [None] * size)
        figures = (each.tolist() for each in (sees.clip(0, 1), negative, positive))
        return tuple(map(StageResult, self.names, *figures, *errors, spend.tolist()))

    def _stops(self, cases: Cases) -> Ints:
        """The last stage that each row is sent to."""
        stops, waiting = np.zeros(len(cases), np.intp), np.ones(len(cases), bool)
        for stage, window in enumerate(self.windows[:-1]):
            waiting &= window._actions(cases.only(stage)) == ABSTAIN
            waiting &= ~np.isnan(cases.scores[stage])
            stops += waiting
        return stops

    def _paid(self, cases: Cases, stops: Ints) -> Floats:
        """Stages x rows."""
        prices = (as_linear(cost).value(cases.columns) for cost in self.stage_costs)
        return np.array([price * (stops >= stage) for stage, price in enumerate(prices)])


def _with_stages(prices: Prices) -> Prices:
    paid = Linear(0, ((_PAID, 1),))
    return Prices(tuple(tuple(cell + paid for cell in row) for row in prices.cells))
