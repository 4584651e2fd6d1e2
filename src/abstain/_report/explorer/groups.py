"""The rows as a short list of groups, in the order in which a window takes them.

A group is a list of sums: the weight of its negatives and of its positives, and then the same pair
for each cost that varies by row, weighted by that cost.

A rule with thresholds for each class or segment has a `Part` for each. Their groups are put in one
order by the slope of each part's ROC hull. A cut in that order cuts every part at the same rate of
positives, which at constant costs is where the best thresholds lie.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._assess.outcomes import outcomes_of
from abstain._goals.costs import Costs
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices, as_linear
from abstain._report.evidence import Evidence
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.saving.record import Record, digits_for
from abstain._solve.window.hull import block_starts
from abstain._types import Floats
from abstain.curves._scored import Scored, tallied

MOST_CUTS = 1200
"""Thresholds spread over the scores. As many again may come from the ROC hull."""


@dataclass(frozen=True)
class Part:
    """Rows that get thresholds of their own.

    Attributes:
        sums: Sums x groups.
        rates: For each group, the rate of positives in its block of the hull.
        is_complete: Whether it keeps every possible threshold.
        has_hull: Whether it keeps every threshold of the hull.
    """

    key: Any
    scored: Scored
    sums: Floats
    rates: Floats
    is_complete: bool
    has_hull: bool

    @property
    def thresholds(self) -> list[str]:
        """Each cut's threshold, in as few digits as keep every row on its side."""
        plain = self.scored.plain
        values = np.sort(self.scored.thresholds)[1:-1].tolist()
        gaps = zip(plain.high[:-1].tolist(), values, plain.low[1:].tolist(), strict=True)
        inner = (Record(digits=digits_for([gap])).show(gap[1]) for gap in gaps)
        return ["-inf", *inner, "inf"][:: -1 if self.scored.lower_is_positive else 1]


def part_of(
    key: Any,
    rows: Rows,
    lower_is_positive: bool,
    expressions: Sequence[str],
    most: int,
    wanted: Sequence[float] = (),
    full: Scored | None = None,
) -> Part:
    """About `most` of the rows' thresholds, with those of the hull and the `wanted` ones."""
    full = full or tallied(rows, None, lower_is_positive)
    hull = block_starts(full.tally)
    own = full.plain.low.searchsorted(np.array(wanted, np.float64))
    own = len(full.tally) - own if lower_is_positive else own
    room = most if expressions else min(4 * most, MOST_CUTS)
    some = hull[:: math.ceil(len(hull) / room)]
    scored = full.at(np.concatenate([full.spread(most), some, own]))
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
        len(tally) == len(full.tally) and not full.binned,
        len(some) == len(hull) and not full.binned,
    )


def _sums_of(expression: str, rows: Rows, scored: Scored) -> Floats:
    """A cost, summed over the negatives and over the positives of each group."""
    cost, free = as_linear(expression), Linear()
    fine = rows.fine_tally(lambda _: Prices(((cost, free, free), (free, cost, free))))
    group = (scored.plain.low.searchsorted(fine.low, side="right") - 1).clip(0)
    sums = np.array([np.bincount(group, side, len(scored.tally)) for side in fine.costs[:2]], float)
    return sums[:, :: -1 if scored.lower_is_positive else 1]


def in_order(parts: Sequence[Part]) -> tuple[list[list[float]], list[int]]:
    """Every part's groups in one order, and the part that each is from."""
    order = np.concatenate([part.rates for part in parts]).argsort(kind="stable")
    owners = np.arange(len(parts)).repeat([len(part.rates) for part in parts])
    sums = np.concatenate([part.sums for part in parts], axis=1)
    return short(sums.T[order]), owners[order].tolist()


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
    for table in sums:
        answers, reviewed = table[:, :-1], table[:, -1].sum()
        columns += [[0, reviewed, answers[wrong].sum()], [0, 0, answers[~wrong].sum()]]
    return np.array(columns, float).T


def short(table: Floats) -> list[list[float]]:
    """Sums as they are written into the page."""
    return [
        [int(x) if x.is_integer() and x < 1e15 else float(f"{x:.13g}") for x in line]
        for line in table.tolist()
    ]
