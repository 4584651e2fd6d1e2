"""Certificates for rows that come in groups, such as the fields of documents.

The groups are independent, and the rows of one need not be. `evidence.own_rates` tests them,
and this module orders the candidates.
"""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from itertools import takewhile

import numpy as np

from abstain._assess.evaluate import measure
from abstain._assess.figures import MEASURES, show, span
from abstain._backends.ops import ABSTAIN
from abstain._goals.limits import Target
from abstain._guarantee.evidence import own_rates
from abstain._guarantee.sequence import Counts, Rate
from abstain._rows.base import Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rules.interface import Policy
from abstain._text import percent
from abstain._types import Floats

KEPT = 0.2
"""The share of the risk that is kept for the second start."""


def counts_by_group(rules: Sequence[Policy], rows: MemoryRows, names: Collection[str]) -> Counts:
    """Counts in which a group is one trial, and is bad by its own rate or by the pooled one.

    They only choose where to start testing, and explain a failure.
    """
    groups = group_count(rows)
    assert groups is not None
    found = [own_rates(rule, rows, names) for rule in rules]
    rates = {}
    for name in names:
        own = [each[name] for each in found]
        trials = np.array([each.trials for each in own], dtype=np.float64)
        bad = np.array([each.losses.sum() for each in own])
        pooled = np.array([each.pooled for each in own])
        rates[name] = Rate(np.maximum(bad, pooled * trials), trials, np.zeros(len(own), dtype=bool))
    answered = np.array([np.mean(rule._actions(rows.cases) != ABSTAIN) for rule in rules])
    return Counts(groups, answered * groups, rates, group_size=len(rows) / groups)


def sound_candidates(
    passes_at: Callable[[int, float], bool], safe: Floats, risk: float
) -> list[int]:
    """Which candidates pass, in a fixed sequence that has two starts.

    A group's own rate leaps when its first answer is wrong, so a cautious candidate can fail where
    bolder ones would pass. Part of the risk is therefore kept for a second start, at the boldest
    candidate that has an even chance. If the first sequence gets there, it hands its own part on.

    Args:
        passes_at: Tests the candidate at a position, at some risk.
        safe: The `safety` of each candidate on the learning groups.
    """
    first = int(safe.argmax())
    second = int((safe >= min(safe[first], 0)).nonzero()[0][-1])
    early_risk = (1 - KEPT) * risk
    early = list(takewhile(lambda at: passes_at(at, early_risk), range(first, second)))
    late_risk = risk if len(early) == second - first else KEPT * risk
    return [*early, *takewhile(lambda at: passes_at(at, late_risk), range(second, len(safe)))]


def estimate_text(rule: Policy, rows: MemoryRows, goal: Target) -> str:
    """What a rule that was fitted without a certificate does on these rows, with intervals."""
    assert goal.confidence is not None
    [result] = measure([rule], rows, goal.costs, goal.confidence)
    text = f"Without confidence, a fit answers {percent(1 - result.abstention)} of these rows."
    for name in goal._limits:
        ends = result.intervals[name]
        if ends:
            text += (
                f" Its {MEASURES[name]} is {show(name, getattr(result, name))} here, with a "
                f"{percent(goal.confidence)} interval of {span(name, ends)}."
            )
    return text


def group_count(rows: Rows) -> int | None:
    """How many groups there are, if the rows come in groups."""
    return None if rows.groups is None else int(rows.groups.max(initial=-1)) + 1


def without_lone_groups(rows: MemoryRows) -> MemoryRows:
    """If no group has two rows, the rows are independent, and the exact test certifies more."""
    if group_count(rows) != len(rows):
        return rows
    others = {key: column for key, column in rows.cases.categories.items() if key != "groups"}
    return replace(rows, cases=replace(rows.cases, categories=others))
