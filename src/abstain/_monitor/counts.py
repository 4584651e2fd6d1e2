"""A log as counts by period."""

from __future__ import annotations

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from abstain._assess.figures import cells_of
from abstain._backends.ops import ABSTAIN
from abstain._rows.in_memory import MemoryRows
from abstain._rules.judging.base import Judging
from abstain._types import Array, Floats, Ints

NEGATIVE, POSITIVE, UNKNOWN = range(3)


@dataclass(frozen=True)
class Counts:
    """Sets of rows that are alike. Each attribute has an entry for each set.

    Attributes:
        wanted: What the rule decided, before any overflow.
        done: What was done. It differs where a full queue made the rule guess.
        lacks: Whether the rule abstained for want of a score.
        side: For an abstention, whether the row is `NEGATIVE`, `POSITIVE` or still `UNKNOWN`.
        harm: For a labelled wrong answer, its label weight times how wrong it is; otherwise 0.
        rows: How many rows there are.
        chosen: How many of them were chosen for labelling.
        weight: The sum of their label weights.
        pending: How many of those have no label yet.
        awaited: The sum of the label weights of those.
        group: The document or customer that the rows belong to, if rows come in groups.
    """

    period: Ints
    segment: Ints
    wanted: Ints
    done: Ints
    lacks: Ints
    side: Ints
    harm: Floats
    rows: Floats
    chosen: Floats
    weight: Floats
    pending: Floats
    awaited: Floats
    group: Ints | None = None

    def take(self, index: Ints) -> Counts:
        columns = vars(self).items()
        return Counts(**{name: own[index] for name, own in columns if own is not None})


def counts_of(
    rows: MemoryRows, judging: Judging, found: Mapping[str, Array], period: Ints, labelled: bool
) -> Counts:
    """The counts of a condensed log, given what the rule decided and what was `"done"`."""
    assert rows.log is not None
    log, done, by = rows.log, found["done"], rows.cases.categories.get("by")
    chosen = (log.drawn > 0) & labelled
    known, abstained = chosen & ~log.pending, done == ABSTAIN
    wrong = cells_of(judging)["error"][0]
    at = known.nonzero()[0]
    some = rows.take(at) if len(at) < len(rows) else rows
    harm = np.zeros(len(rows))
    for truth, share in some.pieces() if len(at) else ():
        errs = wrong[judging.class_of(truth, done[at], some.cases), done[at]]
        harm[at] += errs if share is None else errs * share
    side = np.full(len(rows), UNKNOWN, np.int8)
    if judging.sides:
        np.copyto(side, rows.truth, where=known & abstained, casting="unsafe")
    segment = np.zeros(len(rows), np.int8) if by is None else by.codes
    keys = [period, segment, found["decision"], done, found["lacks"] & abstained, side]
    groups = rows.groups
    if groups is not None:
        keys.append(groups)
    pending = awaited = np.zeros(len(rows))
    if log.pending.any():
        pending = log.weight * (log.pending & chosen)
        awaited = pending * log.drawn
    sums = [log.weight, log.weight, log.weight, pending, awaited]
    if not labelled or (log.drawn != 1).any():
        sums[1:3] = log.weight * chosen, log.weight * log.drawn
    harmful = harm.nonzero()[0]
    apart = [
        *(key[harmful] for key in keys),
        harm[harmful] * log.drawn[harmful],
        *(each[harmful] for each in sums),
    ]
    merged = _merged(keys, sums, harmful)
    columns = [np.concatenate(pair) for pair in zip(merged, apart, strict=True)]
    if groups is not None:
        columns.append(columns.pop(len(keys) - 1))
    return Counts(*columns)


def _merged(keys: list[Array], sums: list[Floats], apart: Ints) -> list[Array]:
    """The columns of `Counts` for all rows but some, with those that share their keys added up."""
    lows = [int(key.min()) for key in keys]
    shape = [int(key.max()) - low + 1 for key, low in zip(keys, lows, strict=True)]
    cell = np.zeros(len(keys[0]), np.int64)
    for key, low, size in zip(keys, lows, shape, strict=True):
        if size > 1:
            cell *= size
            cell += key - low if low else key
    if math.prod(shape) <= 4 * len(cell):
        cells = np.arange(math.prod(shape))
    else:
        cells, cell = np.unique(cell, return_inverse=True)
    cell[apart] = len(cells)
    distinct = {id(each): each for each in sums}
    added = {key: np.bincount(cell, each, len(cells) + 1)[:-1] for key, each in distinct.items()}
    totals = [added[id(each)] for each in sums]
    held = totals[0].nonzero()[0]
    found = [
        index + low for index, low in zip(np.unravel_index(cells[held], shape), lows, strict=True)
    ]
    return [*found, np.zeros(len(held)), *(total[held] for total in totals)]
