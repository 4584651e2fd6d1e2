"""Smoothing on a log: the curve comes from the labelled rows, and the rule is solved on all."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from abstain._errors import Note
from abstain._goals.limits import Goal, budget_of, confidence_of
from abstain._goals.prices import prices_of
from abstain._rows.in_memory import MemoryRows
from abstain._rows.logs import Sampling
from abstain._rules.rule import Rule
from abstain._solve.curve.expected_tally import effective_rows, positive_rate
from abstain._text import percent
from abstain._types import Floats

_MOST_CHANGES = 4


def expected_rows(log: MemoryRows) -> MemoryRows:
    """Every row of a log with one score, as a negative and a positive by its fitted chance."""
    labelled = log.with_weight()
    if log.log is not None and _chosen_by_score(log.scores[0], log.log.drawn):
        # The chance at a score is then right without the label weights, which only add noise.
        labelled = replace(labelled, weight=log.log.weight[log.full_weight() > 0])
    sample = labelled.sample(prices_of(None, log.classes))
    return log.expecting(positive_rate(sample.tally(), effective_rows(sample))(log.scores[0]))


def if_unaudited(log: Sampling) -> Iterator[Note]:
    """A note if the label weights do not add up to about the rows."""
    if log.by_action(np.zeros(len(log.drawn), np.intp), 1).uncovered.any():
        yield Note(
            "unaudited",
            f"The label weights stand for {log.drawn.sum():,.0f} of the {len(log.drawn):,} rows, "
            "so the fit is biased towards the rows that were reviewed. Audit a share of every "
            "answer.",
        )


def if_over_budget(rule: Rule, log: MemoryRows, goal: Goal, method: str) -> Iterator[str]:
    """A note if the rule kept to the budget on the labelled rows, but does not on all of them."""
    share, budget = rule._record.shares[-1], budget_of(goal)
    if budget and share > budget + 1e-6 and not confidence_of(goal):
        can_smooth = method in ("exact", "bagged") and len(log.scores) == log.truth.ndim == 1
        yield (
            f"The rule abstains on {percent(share)} of the log, which is over the budget of "
            f"{percent(budget)}, because the fit estimated that share from the labelled rows."
            + (' With method="smooth" (--method smooth) it counts every row.' if can_smooth else "")
        )


def _chosen_by_score(score: Floats, drawn: Floats) -> bool:
    """Whether the label weight is a function of the score that changes only a few times."""
    score, drawn = score[drawn > 0], drawn[drawn > 0]
    order = score.argsort()
    changes = np.diff(drawn[order]) != 0
    return bool(changes.sum() <= _MOST_CHANGES and np.diff(score[order])[changes].all())
