"""Fine bins of a large source, for what is drawn or smoothed rather than solved exactly."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np

from abstain._errors import InputError
from abstain._goals.costs import Costs
from abstain._goals.prices import prices_of
from abstain._io.frames import opened
from abstain._rows.in_place.rows import LargeRows
from abstain._rows.in_place.store import Bins
from abstain._rows.loaded import Classes
from abstain._solve.narrowing.counted import Ledger
from abstain._solve.narrowing.in_store import split_largest
from abstain._solve.tally import Tally
from abstain._text import percent
from abstain._types import Floats

LARGEST_SHARE = 0.002
"""The share of a class beyond which a bin is split."""

FEW_ROWS = 100
MOST_PASSES = 6


@dataclass(frozen=True)
class Binned:
    """A tally of fine bins, and what `Rows` would tell of the rows behind it.

    Attributes:
        missing: How many of the `rows` have no score, and so are in no bin.
        note: A sentence that says how fine the bins are; `None` if each holds one score.
    """

    tally: Tally
    classes: tuple[Any, ...]
    rows: int
    missing: int
    weighted: bool
    weight_unit: float
    score_columns: tuple[str, ...]
    label_columns: tuple[str, ...]
    note: str | None


def fine_bins(
    y_true: str,
    y_score: str,
    *,
    data: Any,
    classes: Classes,
    costs: Costs | None = None,
    **options: Any,
) -> Binned:
    """Bins of a source that goes `out_of_core`. The `options` are those of `read_rows`."""
    with opened(data) as table:
        labels, scores = {"y_true": y_true}, {"y_score": y_score}
        rows = LargeRows(table, labels, scores, classes, costs=costs, **options)
        store = Bins(rows, prices_of(costs, either_order(costs)))
        if rows.missing == rows.rows:
            raise InputError(f"No row of {rows.table.name} has a score.")
        ledger = evened(store.start(prices_of(costs, rows.classes)), store)
        store.finish()
    return Binned(
        ledger.tally,
        rows.classes,
        rows.rows,
        rows.missing,
        rows.weighted,
        rows.weight_unit,
        rows.score_columns,
        rows.label_columns,
        note_on(ledger),
    )


def either_order(costs: Costs | None) -> tuple[Any, ...]:
    """Two classes that these costs can be laid out for."""
    return costs._classes if costs and len(costs._classes) == 2 else (0, 1)


def evened(ledger: Ledger, store: Bins) -> Ledger:
    """Split the bins that hold much of a class, as a pile of scores or a sorted file leaves."""
    for _ in range(MOST_PASSES):
        share = _shares(ledger)
        if not (large := (share > LARGEST_SHARE) & (ledger.rows > FEW_ROWS)).any():
            break
        ledger = split_largest(ledger, large, share, store)
    return ledger


def note_on(ledger: Ledger) -> str | None:
    """How fine the bins are."""
    if not ledger.is_bin.any():
        return None
    return (
        f"Computed on {len(ledger):,} bins of scores rather than on single rows. No bin of unequal "
        f"scores holds more than {percent(float(_shares(ledger).max()))} of a class."
    )


def _shares(ledger: Ledger) -> Floats:
    """Each bin's share of the class of which it has the larger one."""
    weight = ledger.tally.sums[:2]
    total = weight.sum(axis=1, keepdims=True)
    share: Floats = (weight / np.where(total, total, 1)).max(axis=0) * ledger.is_bin
    return share
