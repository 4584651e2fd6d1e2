"""What keeps a single row's label, score and amounts off the page.

The charts and the controls see the rows only as cells, which are runs of neighbouring scores. They
all use the same cells, or unions of them, so that no difference of two sums is a smaller cell.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._rules.saving.record import rounded
from abstain._solve.tally import below, run_starts
from abstain._solve.window.hull import block_starts
from abstain._types import Floats, Ints
from abstain.curves._scored import Scored

MIN_ROWS = 10
MOST_CUTS = 1200
"""Thresholds spread over the scores. As many again may come from the ROC hull."""

BLURRED_DIGITS = 2
_COSTS = ("cost", "cost_per_answer")


@dataclass(frozen=True)
class Cells:
    """One score's rows in cells.

    Attributes:
        counted: Cells that each hold enough rows.
        priced: Unions of those, in which each sum of a cost column has enough rows too.
        is_complete: Whether `priced` keeps every possible threshold.
        is_enough: Whether the rows are enough for even one such cell.
    """

    counted: Scored
    priced: Scored
    is_complete: bool
    is_enough: bool


@dataclass(frozen=True)
class Privacy:
    """A cell holds `min_rows`, and a sum of a column over one class either none or `min_summed`.

    Attributes:
        is_weighted: Whether the rows have weights of their own, which may be amounts too.
        pieces: How many rows of a tally one graded row can become.
    """

    min_rows: int = MIN_ROWS
    is_weighted: bool = False
    pieces: int = 1

    @property
    def min_summed(self) -> int:
        return math.ceil(self.min_rows / 2)

    def cells(
        self, full: Scored, counts: Floats, wanted: Sequence[float], most: int = MOST_CUTS
    ) -> Cells:
        """About `most` cells, given the `row_counts`. If they can, they end at `wanted`."""
        counts = counts / self.pieces
        own = full.plain.low.searchsorted(np.array(wanted, np.float64))
        if full.lower_is_positive:
            counts, own = counts[:, ::-1], len(full.tally) - own
        so_far = below(counts)
        varies = [any(cost.terms for cost in line) for line in full.prices.cells]

        def is_countable(start: int, end: int) -> bool:
            return self._is_enough(so_far[:, end] - so_far[:, start], [False, False])

        def is_priceable(start: int, end: int) -> bool:
            return self._is_enough(so_far[:, end] - so_far[:, start], varies)

        candidates = _candidates(full, so_far.sum(axis=0) // self.min_rows, most)
        counted = _spaced(candidates, own.tolist(), is_countable)
        priced = _spaced(counted, own[np.isin(own, counted)].tolist(), is_priceable)
        return Cells(
            full.at(counted),
            full.at(priced),
            is_complete=len(priced) > len(full.tally) and not full.binned,
            is_enough=is_priceable(0, len(full.tally)),
        )

    def _is_enough(self, by_class: Floats, varies: Sequence[bool]) -> bool:
        sides = zip(by_class.tolist(), varies, strict=True)
        summed = [count for count, is_summed in sides if is_summed or self.is_weighted]
        is_thin = any(0 < count < self.min_summed for count in summed)
        return by_class.sum() >= self.min_rows and not is_thin

    def shown_segments(self, results: Mapping[Any, Evaluation]) -> dict[Any, Evaluation]:
        """Those with enough rows. The others, which a total gives away, have enough together."""
        shown, hidden = {}, 0
        for key in sorted(results, key=lambda key: results[key].rows):
            if results[key].rows < self.min_rows or 0 < hidden < self.min_rows:
                hidden += results[key].rows
            else:
                shown[key] = results[key]
        return {key: results[key] for key in results if key in shown}

    def rests_on_few(self, result: Evaluation) -> bool:
        """Whether a result's cost holds a sum of a column over too few rows."""
        weights, squares = result._outcomes.sums[:2]
        counts = np.divide(weights**2, squares, out=np.zeros_like(weights), where=squares > 0)
        summed: dict[Any, float] = defaultdict(float)
        for truth, line in enumerate(result._rule._judging.prices(result._costs).cells):
            for action, cost in enumerate(line):
                for column, _ in cost.terms:
                    summed[column] += counts[truth, action]
        return any(0 < count < self.min_summed - 1e-6 for count in summed.values())


def blur(result: Evaluation) -> None:
    """Round a result's costs and their intervals, so that no amount can be worked out of them."""
    for name in _COSTS:
        value, ends = getattr(result, name), result.intervals[name]
        if value is not None:
            setattr(result, name, rounded(value, BLURRED_DIGITS))
        if ends is not None:
            low, high = (rounded(end, BLURRED_DIGITS) for end in ends)
            result.intervals[name] = low, high


def _candidates(full: Scored, steps: Floats, most: int) -> Ints:
    """Cuts with both ends, from among those at which `steps` rises. Labels do not place those."""
    even = np.union1d(run_starts(steps), [len(full.tally)])
    coarse = replace(full, tally=full.tally.merged(even[:-1]))
    hull = block_starts(coarse.tally)
    some = hull[:: math.ceil(len(hull) / min(4 * most, MOST_CUTS))]
    cuts: Ints = even[np.union1d(coarse.spread(most), some)]
    return cuts


def _spaced(candidates: Ints, wanted: Sequence[int], is_cell: Callable[[int, int], bool]) -> Ints:
    """Cuts with a cell between each two: the wanted ones that fit, in turn, and then the others."""
    fixed = [0, int(candidates[-1])]
    for cut in wanted:
        at = int(np.searchsorted(fixed, cut))
        if cut not in fixed and is_cell(fixed[at - 1], cut) and is_cell(cut, fixed[at]):
            fixed.insert(at, cut)
    kept = [0]
    for end in fixed[1:]:
        for cut in candidates[(candidates > kept[-1]) & (candidates < end)].tolist():
            if is_cell(kept[-1], cut) and is_cell(cut, end):
                kept.append(cut)
        kept.append(end)
    return np.array(kept)
