"""The error rates that a fit found, which the monitor watches if the goal limits none."""

from __future__ import annotations

import numpy as np

from abstain._assess.figures import Figures
from abstain._assess.outcomes import Outcomes, outcomes_of
from abstain._backends.ops import ABSTAIN
from abstain._goals.limits import Goal, Target
from abstain._rows.base import Cases, Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.sums import at_constant_costs
from abstain._rules.rule import Rule
from abstain._types import LARGEST

_WATCHED = ("error", "fnr", "fpr")
_MANY = 50
_LIMITED = {*_WATCHED, "overall_error", "ppv", "npv"}


def rates_found(rule: Rule, rows: Rows, goal: Goal) -> tuple[tuple[str, float, float], ...]:
    """Each rate's name and value, and how many plain rows would measure it as precisely.

    Rows with weights of their own give none, since a log's rows would not be weighted alike.
    """
    if rows.has_own_weights or (isinstance(goal, Target) and _LIMITED & goal._limits.keys()):
        return ()
    has_many = len(rule._answers) > _MANY and rows.groups is None
    if has_many and isinstance(rows, MemoryRows) and _is_plain(rows):
        return _error_alone(rule, rows)
    outcomes = _counted_between_cuts(rule, rows) or outcomes_of([rule], rows, None)[0]
    figures = Figures(outcomes, rule._judging, None)
    found = []
    for name in _WATCHED:
        rate = figures.value(name) if name in rule._judging.limits else None
        if rate is not None:
            found.append((name, round(rate, 9), round(figures.effective_rows(name), 3)))
    return tuple(found)


def _is_plain(rows: MemoryRows) -> bool:
    return not (rows.weighted or rows.log or rows.graded or rows.cases.parts)


def _error_alone(rule: Rule, rows: MemoryRows) -> tuple[tuple[str, float, float], ...]:
    """The one rate of a rule with many answers, without a table of every class and action."""
    actions, judging = rule._actions(rows.cases), rule._judging
    answered = actions != ABSTAIN
    if not answered.any():
        return ()
    truth = judging.class_of(rows.truth, actions, rows.cases)
    wrong = judging.wrong[truth[answered], actions[answered]]
    return (("error", round(float(wrong.mean()), 9), float(len(wrong))),)


def _counted_between_cuts(rule: Rule, rows: Rows) -> Outcomes | None:
    """The outcomes of thresholds on plain rows. Deciding each row would slow a fit by half."""
    if rule._cuts is None or not isinstance(rows, MemoryRows):
        return None
    if not _is_plain(rows) or np.isnan(rows.scores[0].min()):
        return None
    edges = np.array([-np.inf, *rule._cuts]).clip(-LARGEST)
    is_positive = rows.truth.view(bool)
    at_least = np.zeros((2, len(edges) + 1))
    for at, edge in enumerate(edges):
        is_above = rows.scores[0] >= edge
        positives = np.count_nonzero(is_above & is_positive)
        at_least[:, at] = np.count_nonzero(is_above) - positives, positives
    cells = np.zeros((2, len(rule._answers) + 1))
    actions = rule._actions(Cases([edges.clip(max=LARGEST)]))
    np.add.at(cells.T, actions, -np.diff(at_least).T)
    sums = at_constant_costs(cells, cells, np.zeros_like(cells))
    return Outcomes(sums, sums, len(rows))
