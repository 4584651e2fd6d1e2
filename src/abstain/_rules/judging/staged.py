"""How a cascade's rows are read and priced."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import accumulate
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Cost, Costs, checked_cost
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, as_linear
from abstain._io.arrays import as_array, is_missing
from abstain._rows.base import Cases
from abstain._rows.given import Given
from abstain._rules.deciding.reading import ScoreFinder
from abstain._rules.judging.base import Judging
from abstain._rules.kinds.gate import ByVerdict, gate_prices
from abstain._types import Ints


@dataclass(frozen=True)
class ByStage(ByVerdict):
    """A verdict for each stage. A row pays for the one that answers, and those `run` before.

    A stage that is `routed` is paid for only if it answers.
    """

    shown = (*Judging.shown, "spend")
    columns_advice = " A cascade takes whether each stage was right."

    stage_costs: tuple[Cost, ...]
    run: tuple[int, ...]
    routed: tuple[int, ...] = ()

    @property
    def label_width(self) -> int:
        return len(self.stage_costs)

    def class_of(self, truth: Ints, actions: Ints, cases: Cases | None = None) -> Ints:
        """Whether the stage that answers is right; for an abstention, the last that was run."""
        if truth.ndim == 1:
            return truth
        stage = np.where(actions == ABSTAIN, max(self.run, default=-1), actions)
        return truth[np.arange(len(truth)), stage]

    def prices(self, costs: Costs | None) -> Prices:
        own = [*map(as_linear, self.stage_costs)]
        on_the_way = set(self.run) - set(self.routed)
        paid = [cost if stage in on_the_way else Linear() for stage, cost in enumerate(own)]
        *before, every = accumulate(paid, initial=Linear())
        spent = [a + b for a, b in zip(before, own, strict=True)]
        return Prices(
            tuple(
                (*(keep + cost for cost in spent), abstain + every)
                for keep, abstain in gate_prices(costs).cells
            )
        )

    def spend(self, costs: Costs | None) -> Prices:
        return self.prices(Costs(error=0, abstain=costs.abstain if costs else None))

    def of_constant(self, action: int) -> Judging:
        return replace(self, run=() if action == ABSTAIN else (action,))


@dataclass(frozen=True)
class StageFinder(ScoreFinder):
    """Also reads the stages' costs for an evaluation, and allows for a stage without a score."""

    stage_costs: tuple[Cost, ...]
    in_memory: bool = False

    def given(self, y_score: Any, data: Any, every: bool = False, **categories: Any) -> Given:
        if self.reads.width < self.judging.label_width:
            y_score = _scored(y_score, self.reads.width)
        given = super().given(y_score, data, every, **categories)
        if not every:
            return given
        return replace(given, stage_costs=self.stage_costs, in_memory=self.in_memory)


def checked_stage_costs(costs: Any) -> tuple[Cost, ...]:
    """The price of each stage. A lone price is that of one stage."""
    is_list = hasattr(costs, "__len__") and not isinstance(costs, str)
    return tuple(checked_cost("A stage's cost", cost) for cost in (costs if is_list else [costs]))


def scores_so_far(scores: Any, run: Sequence[int], most: int) -> list[float | None]:
    """The argument of a cascade's `step`, with `None` for each missing score."""
    is_list = isinstance(scores, list | tuple) or getattr(scores, "ndim", 0) == 1
    if not is_list or len(scores) > most:
        raise InputError(
            f"step takes a list with a score for each stage run so far, not {shown(scores)}. "
            f"This cascade runs the stages {list(run)}."
        )
    return [None if is_missing(score) else checks.number("A score", score) for score in scores]


def _scored(y_score: Any, width: int) -> Any:
    """The scores or their names, less an empty place that was kept for the last stage."""
    if not isinstance(y_score, list | tuple | np.ndarray) or not len(y_score):
        return y_score
    if isinstance(y_score[0], str):
        return y_score[:-1] if len(y_score) == width + 1 and y_score[-1] is None else y_score
    if not isinstance(y_score[0], list | tuple | np.ndarray) or len(y_score[0]) != width + 1:
        return y_score
    table = as_array(y_score, "y_score")
    if table.ndim != 2 or not all(map(is_missing, table[:, -1].tolist())):
        return y_score
    return table[:, 0] if width == 1 else table[:, :-1]
