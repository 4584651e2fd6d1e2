"""Rows that repeat so exactly that they must be copies, and so are not independent.

A coarse score has ties too, but the labels within its ties disagree at least as often as those of
neighbouring scores do. The labels of copies never disagree.
"""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from abstain._errors import Note
from abstain._rows.in_memory import MemoryRows

REPEATS = 0.45
"""The share of the rows that must repeat another. A resample of full size has 37%."""

MOST_COUNTED = 20
"""A tie counts for no more rows than this, so that a pile at one score is not taken for copies."""

FEWEST_SCORES = 30
FEWEST_DISAGREEING = 5
"""With fewer tied scores, or fewer neighbours that disagree, the rows cannot tell."""


def if_copies(rows: MemoryRows) -> Iterator[Note]:
    """The refusal of a certificate, unless the rows have their groups."""
    if rows.groups is not None:
        return
    rows = rows.with_weight()
    score = rows.scores[0]
    if len(np.unique(score)) > (1 - REPEATS) * len(score):
        return
    order = np.lexsort(rows.scores[:3][::-1])[: np.count_nonzero(~np.isnan(score))]
    scores = np.array([column[order] for column in rows.scores[:3]])
    truth = rows.truth.reshape(len(rows), -1)[order, 0]
    is_repeat = np.append(False, (scores[:, 1:] == scores[:, :-1]).all(axis=0))
    starts = (~is_repeat).nonzero()[0]
    sizes = np.diff(starts, append=len(order))
    is_tie = sizes > 1
    counted = sizes.clip(max=MOST_COUNTED).sum()
    if is_tie.sum() < FEWEST_SCORES or len(sizes) > (1 - REPEATS) * counted:
        return
    is_mixed = np.minimum.reduceat(truth, starts) != np.maximum.reduceat(truth, starts)
    unlike_the_last = np.append(False, truth[starts[1:]] != truth[starts[:-1]])
    expected = np.count_nonzero(unlike_the_last & is_tie)
    if 3 * is_mixed.sum() + FEWEST_DISAGREEING <= expected:
        yield Note(
            "copies",
            f"The rows look like copies: {len(order):,} rows have only {len(sizes):,} different "
            "scores, and rows with one score nearly always share their label. A certificate needs "
            "independent rows, so name each row's source in groups (--groups), or keep one row of "
            "each.",
        )
