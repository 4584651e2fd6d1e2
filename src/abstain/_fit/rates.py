"""The error rates that a fit found, which the monitor watches if the goal limits none."""

from __future__ import annotations

from abstain._assess.figures import Figures
from abstain._assess.outcomes import outcomes_of
from abstain._goals.limits import Goal, Target
from abstain._rows.base import Rows
from abstain._rules.rule import Rule

_WATCHED = ("error", "fnr", "fpr")
_LIMITED = {*_WATCHED, "overall_error", "ppv", "npv"}


def rates_found(rule: Rule, rows: Rows, goal: Goal) -> tuple[tuple[str, float, float], ...]:
    """Each rate's name and value, and how many plain rows would measure it as precisely.

    Rows with weights of their own give none, since a log's rows would not be weighted alike.
    """
    if rows.has_own_weights or (isinstance(goal, Target) and _LIMITED & goal._limits.keys()):
        return ()
    [outcomes] = outcomes_of([rule], rows, None)
    figures = Figures(outcomes, rule._judging, None)
    found = []
    for name in _WATCHED:
        rate = figures.value(name) if name in rule._judging.limits else None
        if rate is not None:
            found.append((name, round(rate, 9), round(figures.effective_rows(name), 3)))
    return tuple(found)
