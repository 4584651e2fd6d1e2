"""The rows as a short list of groups, in the order in which a window takes them.

A group is a list of sums: the weight of its negatives and of its positives, and then the same pair
for each cost that varies by row, weighted by that cost.

A rule with thresholds for each class or segment has a `Part` for each. Their groups are put in one
order by the slope of each part's ROC hull. A cut in that order cuts every part at the same rate of
positives, which at constant costs is where the best thresholds lie.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.outcomes import outcomes_of
from abstain._backends.ops import ABSTAIN
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, as_linear
from abstain._report.evidence import Evidence
from abstain._report.privacy import Cells
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.policy import Constant
from abstain._rules.saving.record import Record, digits_for, rounded
from abstain._solve.window.hull import block_starts
from abstain._types import Floats
from abstain.curves._scored import Scored


@dataclass(frozen=True)
class Part:
    """Rows that get thresholds of their own.

    Attributes:
        sums: Sums x groups.
        rates: For each group, the rate of positives in its block of the hull.
        is_complete: Whether it keeps every possible threshold.
    """

    key: Any
    scored: Scored
    sums: Floats
    rates: Floats
    is_complete: bool

    @property
    def thresholds(self) -> list[str]:
        """Each cut's threshold, in as few digits as keep every row on its side."""
        plain = self.scored.plain
        values = np.sort(self.scored.thresholds)[1:-1].tolist()
        gaps = zip(plain.high[:-1].tolist(), values, plain.low[1:].tolist(), strict=True)
        inner = (Record(digits=digits_for([gap])).show(gap[1]) for gap in gaps)
        return ["-inf", *inner, "inf"][:: -1 if self.scored.lower_is_positive else 1]


def part_of(key: Any, rows: Rows, cells: Cells, expressions: Sequence[str]) -> Part:
    """The rows' cells, with their sums of each cost that varies."""
    scored = cells.priced
    tally = scored.tally
    starts = block_starts(tally)
    blocks = tally.merged(starts)
    rates = np.maximum.accumulate(blocks.positive / blocks.weight)
    sums = [tally.sums[:2], *(_sums_of(text, rows, scored) for text in expressions)]
    return Part(
        key,
        scored,
        np.concatenate(sums),
        rates.repeat(np.diff(starts, append=len(tally))),
        cells.is_complete,
    )


def _sums_of(expression: str, rows: Rows, scored: Scored) -> Floats:
    """A cost, summed over the negatives and over the positives of each group."""
    cost, free = as_linear(expression), Linear()
    fine = rows.fine_tally(lambda _: Prices(((cost, free, free), (free, cost, free))))
    group = (scored.plain.low.searchsorted(fine.low, side="right") - 1).clip(0)
    sums = np.array([np.bincount(group, side, len(scored.tally)) for side in fine.costs[:2]], float)
    return sums[:, :: -1 if scored.lower_is_positive else 1]


def in_order(parts: Sequence[Part]) -> tuple[Floats, list[int]]:
    """Every part's groups in one order, and the part that each is from."""
    order = np.concatenate([part.rates for part in parts]).argsort(kind="stable")
    owners = np.arange(len(parts)).repeat([len(part.rates) for part in parts])
    sums = np.concatenate([part.sums for part in parts], axis=1)
    return sums.T[order], owners[order].tolist()


def saved_groups(evidence: Evidence, expressions: Sequence[str]) -> Floats:
    """The rows that the saved rule calls negative, reviews and calls positive, as three groups."""
    rule, rows = evidence.rule, evidence.rows
    if isinstance(rows, MemoryRows):
        rows = rows.with_weight()
    sums = [outcomes_of([rule], rows, None)[0].sums[0]]
    for text in expressions:
        costs = Costs(error=text, abstain=text)
        if not evidence.is_gated:
            costs = replace(costs, true_positive=text, true_negative=text)
        sums.append(outcomes_of([rule], rows, costs)[0].sums[2])
    if not evidence.is_gated:
        return np.concatenate(sums).T[[0, 2, 1]]
    # For a gate, negative means a wrong answer, and a review costs the same whichever it would be.
    wrong, columns = rule._judging.wrong, []
    prices: list[float | str] = [1, *expressions]
    for table, price in zip(sums, prices, strict=True):
        [every] = outcomes_of([Constant(rule, ABSTAIN)], rows, Costs(error=0, abstain=price))
        reviewed, on_wrong = table[:, -1].sum(), table[:, :-1][wrong].sum()
        on_right = max(every.sums[2].sum() - reviewed - on_wrong, 0)
        columns += [[0, reviewed, on_wrong], [0, 0, on_right]]
    return np.array(columns, float).T


def short(table: Floats, cost_digits: int = 13) -> list[list[float]]:
    """Sums as they are written into the page."""
    return [
        [_number(x, 13 if at < 2 else cost_digits) for at, x in enumerate(line)]
        for line in table.tolist()
    ]


def _number(value: float, digits: int) -> float:
    value = rounded(value, digits)
    return int(value) if value.is_integer() and value < 1e15 else value
