"""What a rule did, as sums by class and action from which every measure follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from abstain._goals.costs import Costs
from abstain._rows.base import Rows
from abstain._rows.logs import Chosen
from abstain._rows.sums import Sums, at_constant_costs
from abstain._rules.interface import Policy
from abstain._rules.policy import AnyAnswer
from abstain._types import Bools, Floats


@dataclass(frozen=True)
class Outcomes:
    """They add up over parts of the rows.

    Attributes:
        costs: The sums at the full prices.
        spend: The sums at the part of the prices that is paid for work.
        rows: How many rows there were.
        missing: How many of the abstentions were for want of a score.
        weighted: Whether weights or a prevalence were used.
        expected: Whether these are a randomized rule's expected values.
        weight_unit: What a weight of 1 stands for.
        class_weight: The factor that a prevalence put on each of two classes.
        chosen: For a log, how its rows were chosen for labelling. The sums are of those alone.
        graded: Whether an answer could be partly right.
        biased: Whether rows without a label were left out, and differ from the others.
        overflow: How many rows got a guess because the queue was full.
        by_class: For short lists, the outcomes of `AnyAnswer`.
    """

    costs: Sums
    spend: Sums
    rows: int
    missing: int = 0
    weighted: bool = False
    expected: bool = False
    weight_unit: float = 1.0
    class_weight: tuple[float, float] | None = None
    chosen: Chosen | None = None
    graded: bool = False
    biased: bool = False
    overflow: int = 0
    by_class: Outcomes | None = None

    @property
    def sums(self) -> Floats:
        return self.costs.totals

    def __add__(self, other: Outcomes) -> Outcomes:
        return replace(
            self,
            costs=self.costs.plus(other.costs),
            spend=self.spend.plus(other.spend),
            rows=self.rows + other.rows,
            missing=self.missing + other.missing,
            weighted=self.weighted or other.weighted,
            expected=self.expected or other.expected,
            chosen=self.chosen and other.chosen and self.chosen.plus(other.chosen),
            by_class=self.by_class and other.by_class and self.by_class + other.by_class,
        )

    def noisier(self, factor: float) -> Outcomes:
        """The same values with so many times the variance."""
        by = np.array([1, factor, 1, factor, factor])[:, None, None]  # the sums that hold w^2
        costs, spend = (sums._replace(totals=sums.totals * by) for sums in (self.costs, self.spend))
        chosen = self.chosen and self.chosen._replace(
            sums=self.chosen.sums * np.c_[[1, factor, 1, 1, 1, 1]]
        )
        return replace(self, costs=costs, spend=spend, chosen=chosen)

    def of_all_rows(self, wrong: Bools) -> Outcomes:
        """For a log, the sums with each action's labels scaled to all the rows that were given it.

        An action without any label is one right answer of its whole weight, which tells nothing.
        """
        if self.chosen is None:
            return self
        weight, labelled = self.chosen.weight[0], self.sums[0].sum(axis=0)
        factor = np.divide(weight, labelled, out=np.zeros_like(weight), where=labelled > 0)
        by = np.array([factor, factor**2, factor, factor**2, factor**2])[:, None]
        blind = np.zeros(self.sums[0].shape)
        blind[np.append(wrong.argmin(axis=0), 0), np.arange(len(weight))] = np.where(
            labelled, 0, weight
        )
        costs, spend = (
            sums._replace(
                totals=sums.totals * by
                + at_constant_costs(blind, blind**2, sums.likely_dearest.clip(0)).totals
            )
            for sums in (self.costs, self.spend)
        )
        return replace(self, costs=costs, spend=spend)

    @cached_property
    def unseen_weight(self) -> Floats:
        """Classes x actions: the weight that one more row would have. It is 0 for an unused action.

        That is the usual weight of the rows given the action, for a cell that has none of its own.
        """
        factor = (
            np.ones((len(self.sums[0]), 1))
            if self.class_weight is None
            else np.c_[self.class_weight,]
        )
        weight, squares = self.sums[0] / factor, self.sums[1] / factor**2

        def usual(axis: int | tuple[()]) -> Floats:
            total = weight.sum(axis=axis, keepdims=True)
            mean: Floats = np.divide(
                squares.sum(axis=axis, keepdims=True),
                total,
                out=np.zeros_like(total),
                where=total > 0,
            )
            return mean

        # A cell whose few rows happen to be light must not look more precise than its like.
        seen = np.maximum(usual(()), np.minimum(usual(0), usual(1)))
        return np.where(weight > 0, seen, usual(0)) * factor


def outcomes_of(rules: Sequence[Policy], rows: Rows, costs: Costs | None) -> list[Outcomes]:
    """What each of the rules does on the rows, in one pass over them."""
    judgings = [rule._judging for rule in rules]
    prices = [(judging.prices(costs), judging.spend(costs)) for judging in judgings]
    members = [(at, *member) for at, rule in enumerate(rules) for member in rule._members]
    nothing = (np.zeros(full.matrix.shape) for full, _ in prices)
    sums = [[Sums(np.array([zero] * 5), np.array([zero - np.inf] * 2))] * 2 for zero in nothing]
    missing = np.zeros(len(rules))
    chosen: list[Chosen | None] = [None] * len(rules)
    for part in rows.decided([rule for *_, rule in members], [p for pair in prices for p in pair]):
        for (at, chance, _), actions, lacking in zip(
            members, part.actions, part.missing, strict=True
        ):
            truth, (full, work) = judgings[at].class_of(part.truth, actions, part.cases), prices[at]
            cost = part.sums(truth, actions, full)
            if work.columns:
                spend = part.sums(truth, actions, work)
            else:
                spend = at_constant_costs(cost.totals[0], cost.totals[1], work.matrix)
            sums[at] = [sums[at][0].plus(cost, chance), sums[at][1].plus(spend, chance)]
            missing[at] += chance * lacking
            if part.log is not None:
                more, before = part.log.by_action(actions, full.matrix.shape[1]), chosen[at]
                chosen[at] = (before or more._replace(sums=0 * more.sums)).plus(more, chance)
    factors = None if rows.prevalence is None else rows.class_weight
    return [
        Outcomes(
            cost,
            spend,
            len(rows),
            round(lacking),
            rows.weighted,
            len(rule._members) > 1,
            rows.weight_unit,
            factors,
            log,
            bool(rows.graded),
            rows.biased,
            rule._overflow(rows),
            _by_class(rule, rows),
        )
        for rule, (cost, spend), lacking, log in zip(
            rules, sums, missing.tolist(), chosen, strict=True
        )
    ]


def _by_class(rule: Policy, rows: Rows) -> Outcomes | None:
    judging = rule._judging.per_class
    if judging is None:
        return None
    return outcomes_of([AnyAnswer(rule, judging)], rows, None)[0]
