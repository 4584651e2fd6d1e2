"""Fitting to rows of which some have no score, and so are abstentions whatever the rule is.

The other rows are solved for what is left of the goal: with a share u of the rows unscored, a
budget b becomes (b - u) / (1 - u), and a limit on a share of all rows or of a class grows by the
part of those that cannot err.
"""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from abstain._errors import InfeasibleError, InputError, Note
from abstain._fit.problem import Problem
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, Target, confidence_of
from abstain._rules.rule import Rule
from abstain._text import counted, percent
from abstain._types import Floats, added_up


def check_unscored(goal: Goal, by: Any) -> None:
    """Refuse what cannot go with `abstain_unscored`."""
    if by is not None:
        raise InputError(
            "abstain_unscored (--abstain-unscored) cannot be combined with by (--by). Score or "
            "remove those rows."
        )
    if not isinstance(goal, Costs) and goal.confidence and goal.max_abstention is not None:
        raise InputError(
            "A budget cannot be certified while rows without a score count against it. "
            "Leave out confidence (--confidence), or score or remove those rows."
        )


@dataclass(frozen=True)
class UnscoredProblem(Problem):
    """Sets the unscored rows aside first, so that logs, grades and certificates never see them."""

    @property
    def inner(self) -> Problem:
        """The problem that is solved for the rows that have a score."""
        return Problem(**vars(self))

    def bare_rule(self, notes: list[Note]) -> Rule:
        rows, plain = self.loaded.reweighted(), self.inner
        absent = np.isnan(rows.scores[0])
        if not absent.any():
            return plain.bare_rule(notes)
        weight, own = rows.full_weight(), rows.own_weight()
        whole = added_up(rows.truth, weight, 2)
        scored = added_up(rows.truth, np.where(absent, 0, weight), 2)
        if not scored.any():
            raise InputError(f"No {'labelled ' if rows.log else ''}row has a score.")
        kept = float(own[~absent].sum() / own.sum())
        goal = _left_of(self.goal, kept, whole, scored)
        rule = replace(plain, rows=rows.take((~absent).nonzero()[0]), goal=goal).bare_rule(notes)
        *answers, abstained = (share * kept for share in rule._record.shares)
        note = (
            f"The abstentions include {counted(absent.sum(), 'row')} without a score "
            f"({percent(1 - kept)})."
        )
        shares = tuple(round(share, 12) for share in (*answers, abstained + 1 - kept))
        return rule._with(shares=shares, notes=(*rule.notes, note))


def _left_of(goal: Goal, kept: float, whole: Floats, scored: Floats) -> Goal:
    """The goal for the share `kept` with a score, given each class's whole and scored weight."""
    if isinstance(goal, Costs) or confidence_of(goal):  # a certificate keeps the stricter limits
        return goal
    changes: dict[str, Any] = {}
    budget = goal.max_abstention
    if budget:  # 0 is the single threshold, for the rows that it can decide
        unscored = 1 - kept
        if budget < unscored - 1e-12:
            raise InfeasibleError(
                f"The rows without a score, {percent(unscored)} of all, already pass the budget "
                f"of {percent(budget)}.",
                best={"max_abstention": unscored},
            )
        changes["max_abstention"] = min(1.0, max(0.0, (budget - unscored) / (1 - unscored)))
    if isinstance(goal, Target):
        for name, classes in (("overall_error", [0, 1]), ("fpr", [0]), ("fnr", [1])):
            limit, part = getattr(goal, name), scored[classes].sum()
            if limit and part:
                changes[name] = min(1.0, float(limit * whole[classes].sum() / part))
    return replace(goal, **changes)
