"""Knowing the rows that a rule was fitted on, of which it keeps no copy."""

from __future__ import annotations

import math
import zlib

import numpy as np

from abstain._assess.measures import Evaluation
from abstain._errors import Note
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.rule import Rule
from abstain._types import Array

_DIGESTED = 50_000  # rows
_COINCIDENCE = 1e-4


def digest_of(rows: Rows) -> int | None:
    """A checksum of the first column of scores, in any order. It is too short to tell a score."""
    return zlib.crc32(_sorted_scores(rows).tobytes()) if isinstance(rows, MemoryRows) else None


def refuse_fitting_rows(rule: Rule, rows: Rows, evaluation: Evaluation, advice: str) -> None:
    """Refuse rows that match those of the fit, or warn if new rows might match them by chance."""
    record, counts = rule._record, evaluation.counts.sum(axis=0)
    if record.rows != evaluation.rows or not record.shares:
        return
    if isinstance(rows, MemoryRows) and record.digest == digest_of(rows):
        evidence = "they have the same scores"
        counts = np.unique(_sorted_scores(rows), return_counts=True)[1]
    elif np.allclose(counts, np.multiply(record.shares, record.rows), rtol=0, atol=0.1):
        evidence = "each action has the same count"
    else:
        return
    if np.count_nonzero(counts) > 1:
        Note(
            "fitting_rows" if _is_no_coincidence(counts) else "perhaps_fitting_rows",
            f"These look like the {record.rows:,} rows that the rule was fitted on: {evidence}. "
            f"{advice}",
        ).tell()


def _sorted_scores(rows: MemoryRows) -> Array:
    """In single precision, which a trip through a file leaves as it is."""
    scores = rows.scores[0][rows.log.drawn > 0] if rows.log else rows.scores[0]
    with np.errstate(over="ignore"):
        return np.sort(scores[:_DIGESTED].astype("<f4"))


def _is_no_coincidence(counts: Array) -> bool:
    """Whether a new sample would all but never have these counts, by Stirling's formula."""
    counts = counts[counts > 0]
    log_chance = (math.log(2 * math.pi * counts.sum()) - np.log(2 * math.pi * counts).sum()) / 2
    return bool(counts.sum() >= 20 and log_chance < math.log(_COINCIDENCE))
