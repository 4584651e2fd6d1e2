"""Fitting to a log: the labelled rows tell the chances, and all the rows tell the shares."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from abstain._assess.influence import Influences, Part
from abstain._errors import InfeasibleError, Note
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, budget_of, costs_of, spend_limit_of
from abstain._goals.prices import prices_of
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.logs import Chosen, are_unlike
from abstain._rules.rule import Rule
from abstain._solve.curve.expected_tally import effective_rows, positive_rate
from abstain._solve.tally import TOLERANCE
from abstain._types import Floats

LARGE_LOG = 10_000_000
"""From so many rows, the labelled ones stand for the scores of all, which need not be loaded."""

_MOST_CHANGES = 4
_MOST_TRIES = 12

Fit = Callable[[Goal, list[Note]], Rule]


def expected_rows(log: MemoryRows) -> MemoryRows:
    """Every row of a log with one score, as a negative and a positive by its fitted chance."""
    labelled = log.with_weight()
    if log.log is not None and _chosen_by_score(log.scores[0], log.log.drawn):
        # The chance at a score is then right without the label weights, which only add noise.
        labelled = replace(labelled, weight=log.log.weight[log.full_weight() > 0])
    sample = labelled.sample(prices_of(None, log.classes))
    is_large = log.total >= LARGE_LOG or len(log) < log.total
    everyone = log.with_weight() if is_large else log
    chance = positive_rate(sample.tally(), effective_rows(sample))
    return everyone.expecting(chance(everyone.scores[0]))


def if_unaudited(rows: MemoryRows) -> Iterator[Note]:
    """A note if the label weights do not add up to about the rows, or their labels are biased."""
    log = rows.log
    assert log is not None
    unloaded = Chosen.none_of(np.zeros(1, np.intp), np.array([log.unloaded], float), 1)
    if log.by_action(np.zeros(len(rows), np.intp), 1).plus(unloaded).uncovered.any():
        yield Note(
            "unaudited",
            f"The label weights stand for {log.drawn.sum():,.0f} of the {rows.total:,} rows, "
            "so the fit is biased towards the rows that were reviewed. Audit a share of every "
            "answer.",
        )
    if not log.pending.any():
        return
    is_short = log.labelled_weight.sum() < 0.9 * (log.weight @ log.drawn)
    if is_short or (log.drawn.max() == 1 and are_unlike(rows.scores[0], log.pending)):
        yield Note(
            "pending_labels",
            "The labels that have come are no sample of the rows, so a fit to them would be "
            "biased. Wait for the labels of the audited rows, or end the log at an earlier day "
            "with time and until (--time, --until).",
        )


def within_limits(fit: Fit, goal: Goal, rows: Rows, notes: list[Note]) -> Rule:
    """The rule for a goal, with its limits on abstention and spend just met on all of a log.

    `fit` sees the labelled rows, from which those are only estimates. It must give a rule that
    knows its shares of all the rows.
    """
    log, budget, spend = rows.log, budget_of(goal), spend_limit_of(goal)
    if log is None or log.is_whole or isinstance(goal, Costs):
        return fit(goal, notes)
    step = 2 * float(log.labelled_weight.max() / log.labelled_weight.sum())

    def spent(rule: Rule) -> float:
        """A review's price may depend on a label that is unknown, so take the dearest class."""
        assert isinstance(rows, MemoryRows)
        whole = Influences(rows, [Part(np.arange(len(rows)), rule)], costs_of(goal), None)
        by_class = (replace(whole, assumed=k).by_row for k in range(len(rule._judging.wrong)))
        return max(float(np.average(done.spend, weights=done.own_weight)) for done in by_class)

    if budget and budget < 1:
        fit = partial(_within, fit, "max_abstention", lambda rule: rule._record.shares[-1], step)
    if spend:
        fit = partial(_within, fit, "max_spend", spent, step * spend)
    return fit(goal, notes)


def _within(
    fit: Fit, name: str, used: Callable[[Rule], float], step: float, goal: Any, notes: list[Note]
) -> Rule:
    """The rule for a goal whose limit is moved until what is `used` is within a step under it."""
    limit = getattr(goal, name)
    close = max(0.005 * limit, step)
    asked, low, high = limit, 0.0, 4 * limit if name == "max_spend" else 1.0
    best: tuple[Rule, list[Note], float] | None = None
    for attempt in range(_MOST_TRIES):
        own: list[Note] = []
        try:
            rule = fit(replace(goal, **{name: asked}), own)
        except InfeasibleError:
            if not attempt:
                raise
            low, asked = asked, (asked + high) / 2
            continue
        value = used(rule)
        if value > limit * (1 + TOLERANCE):
            high = asked
        else:
            if best is not None and value <= best[2]:  # more room was of no use
                break
            best, low = (rule, own, value), asked
            if value >= limit - close or not value:
                break
        asked *= (limit - close / 2) / value
        if not low < asked < high or attempt > 3:
            asked = (low + high) / 2
    if best is None:
        raise InfeasibleError(
            f"No rule was found that meets the goal, with {name} at most {limit:g} on the whole "
            f"log. The closest needs {value:g}.",
            best={name: value},
        )
    notes += best[1]
    return best[0]


def _chosen_by_score(score: Floats, drawn: Floats) -> bool:
    """Whether the label weight is a function of the score that changes only a few times."""
    score, drawn = score[drawn > 0], drawn[drawn > 0]
    order = score.argsort()
    changes = np.diff(drawn[order]) != 0
    return bool(changes.sum() <= _MOST_CHANGES and np.diff(score[order])[changes].all())
