"""What every certified fit does, whatever its kind: the refusals and the split of the rows."""

from __future__ import annotations

from collections.abc import Collection
from copy import copy
from dataclasses import replace
from functools import cached_property

import numpy as np

from abstain._errors import InfeasibleError, InputError, shown
from abstain._goals.costs import Costs
from abstain._goals.limits import Budget, Goal, Target
from abstain._guarantee.grouped import group_count, without_lone_groups
from abstain._guarantee.issuing import issue, refuse_biased, refuse_weights
from abstain._guarantee.sequence import (
    LEARNING_SHARE,
    ceilings_of,
    flipped,
    limits_of,
)
from abstain._io.columns import Coded
from abstain._rows.in_memory import MemoryRows
from abstain._rules.saving.certificate import CLAIMS, Certificate
from abstain._types import Ints

_SPENT = "spent"
_AMPLE = 200
"""Half of the rows can test a budget that allows so many abstentions. The rest learn its place."""


class Trial:
    """One attempt to certify a goal.

    It refuses rows and goals that would void the guarantee, and splits the rows. A kind of rule
    proposes candidates from the `learning` ones, and tests them in order on the `held_out` ones.
    """

    def __init__(self, rows: MemoryRows, goal: Goal, method: str, random_state: int) -> None:
        assert not isinstance(goal, Costs)
        assert goal.confidence is not None
        _refuse_what_would_void(rows, goal, method)
        self.rows, self.goal, self.random_state = without_lone_groups(rows), goal, random_state
        self.confidence, self.risk = goal.confidence, 1 - goal.confidence
        self.ceilings = ceilings_of(goal)

    def part(self, share: float) -> Trial:
        """One of several attempts on the same rows. If their shares of the risk add up to 1, any
        of the rules that they certify may be taken.
        """
        part = copy(self)
        part.risk = share * self.risk
        return part

    def with_learning_spent(self) -> MemoryRows:
        """The rows, marked so that no later trial on any part of them tests the learning ones."""
        marks = np.zeros(len(self.rows), np.int8)
        marks[self.learning_index] = 1
        categories = {**self.rows.cases.categories, _SPENT: Coded(marks, (False, True))}
        return replace(self.rows, cases=replace(self.rows.cases, categories=categories))

    @property
    def has_spent_rows(self) -> bool:
        """Whether some rows learnt the score itself, which rules out a test of every row."""
        marks = self.rows.cases.categories.get(_SPENT)
        return marks is not None and bool(marks.codes.any())

    @cached_property
    def learning_index(self) -> Ints:
        """Which rows choose the candidates. The draw never looks at a score or a label, and it
        keeps each group whole.
        """
        if self.has_spent_rows:
            return np.flatnonzero(self.rows.cases.categories[_SPENT].codes)
        units = group_count(self.rows) or len(self.rows)
        is_ample = isinstance(self.goal, Budget) and self.goal.max_abstention * units >= _AMPLE
        share = 0.5 if is_ample else LEARNING_SHARE
        size = max(round(share * units), 1)
        generator = np.random.default_rng(self.random_state)
        drawn = generator.choice(units, size, replace=False, shuffle=False)
        if self.rows.groups is None:
            return drawn
        return np.isin(self.rows.groups, drawn).nonzero()[0]

    @cached_property
    def learning(self) -> MemoryRows:
        rows = self.rows.take(np.sort(self.learning_index))
        if rows.log and not rows.log.labelled_weight.any():
            raise InfeasibleError(
                "No certificate, because the labels are too few: the part of the log that is "
                "drawn to choose the rule has none. Label more rows, or leave out confidence.",
                reason="too_few_rows",
            )
        return rows

    @property
    def held_out_index(self) -> Ints:
        return np.delete(np.arange(len(self.rows)), self.learning_index)

    @cached_property
    def held_out(self) -> MemoryRows:
        return self.rows.take(self.held_out_index)

    def certificate(
        self, tested: int | None = None, without: Collection[str] = (), each: str | None = None
    ) -> Certificate:
        """The certificate for the goal's limits, once a candidate has passed.

        `tested` counts the rows behind it, if they are not the held-out ones.
        """
        assert tested is None or not self.has_spent_rows
        groups = group_count(self.rows)
        if tested is None:
            tested = len(self.rows) - len(self.learning_index)
            groups = groups and group_count(self.held_out)
        limits = limits_of(self.goal)
        return issue(self.confidence, limits, tested, groups=groups, without=without, each=each)


def _refuse_what_would_void(rows: MemoryRows, goal: Budget | Target, method: str) -> None:
    if rows.log and isinstance(goal, Target):
        later = "run the rule with one audit rate for all its answers, and certify on that new log"
        if rows.groups is not None:
            later = "and certify on some groups that are drawn at random and labelled in full"
        raise InputError(
            "A Target cannot be certified while fitting to a log (label_weight): its rows had "
            f"unequal chances of a label. Fit without confidence, {later}."
        )
    is_plain_log = rows.log is not None and (rows.log.weight == 1).all()
    refuse_weights(None if is_plain_log else rows.weight, rows.prevalence)
    refuse_biased(rows.biased)
    is_priced_budget = method == "expected_cost" and isinstance(goal, Budget)
    if method not in ("exact", "smooth") and not is_priced_budget:
        raise InputError(
            f"method {shown(method)} cannot be combined with confidence, which has its own "
            "way of fitting. Leave out method."
        )
    for name, limit in limits_of(goal).items():
        if name not in CLAIMS:
            raise InputError(
                f"A limit on {name} cannot be certified: only error, overall_error, ppv, npv, fnr, "
                "fpr and abstention can. Leave out confidence, or limit one of those."
            )
        if name != "abstention" and not flipped(name, limit):
            raise InputError(
                f"{name}={limit:g} cannot be certified: no number of rows proves that a rule "
                "never errs. Allow some errors, or leave out confidence."
            )
