"""What a rule did, as sums by class and action from which every measure follows."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np

from abstain._assess.influence import Influences, Part
from abstain._goals.costs import Costs
from abstain._rows.base import Decided, Rows
from abstain._rows.in_memory import MemoryRows
from abstain._rows.logs import Chosen
from abstain._rows.sums import Sums, at_constant_costs
from abstain._rules.interface import Policy
from abstain._rules.policy import AnyAnswer
from abstain._types import Bools, Floats, Ints, added_up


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
        grouped: The rows themselves, if they come in groups that the intervals must allow for.
        pending: If labels have yet to come, two pairs of totals, for the costs and the spend. The
            first pair is what was added to make up for those rows, and the second is what they
            would add if all were of one class, for each class.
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
    grouped: Influences | None = None
    pending: Floats | None = None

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
            grouped=None,
            pending=_added(self.pending, other.pending),
        )

    def settled(self, classes: Ints | None = None) -> Outcomes:
        """The outcomes of the labels that have come.

        With a class for each action, the pending rows are added as if they were of that class.
        """
        if self.pending is None:
            return self
        made_up, waiting = self.pending
        totals = np.array([self.costs.totals, self.spend.totals]) - made_up
        if classes is not None:
            totals += waiting * (np.arange(len(self.sums[0]))[:, None] == classes)
        costs, spend = self.costs._replace(totals=totals[0]), self.spend._replace(totals=totals[1])
        return replace(self, costs=costs, spend=spend, pending=None)

    def noisier(self, factor: float) -> Outcomes:
        """The same values with so many times the variance, which includes that of any groups."""
        by = np.array([1, factor, 1, factor, factor])[:, None, None]  # the sums that hold w^2
        costs, spend = (sums._replace(totals=sums.totals * by) for sums in (self.costs, self.spend))
        chosen = self.chosen and self.chosen._replace(
            sums=self.chosen.sums * np.c_[[1, factor, 1, 1, 1, 1]]
        )
        pending = None if self.pending is None else self.pending * by
        return replace(self, costs=costs, spend=spend, pending=pending, chosen=chosen, grouped=None)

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


def _added(first: Floats | None, second: Floats | None) -> Floats | None:
    if first is None:
        return second
    return first if second is None else first + second


def outcomes_of(rules: Sequence[Policy], rows: Rows, costs: Costs | None) -> list[Outcomes]:
    """What each of the rules does on the rows, in one pass over them."""
    ledgers = [_Ledger(rule, costs) for rule in rules]
    draws = [(ledger, *member) for ledger in ledgers for member in ledger.rule._members]
    prices = [each for ledger in ledgers for each in (ledger.prices, ledger.work_prices)]
    for part in rows.decided([member for _, _, member in draws], prices):
        for at, (ledger, chance, _) in enumerate(draws):
            ledger.add(part, at, chance)
    if rows.log and rows.log.rest:
        actions, count = rows.log.rest.grouped([member for _, _, member in draws])
        for own, (ledger, chance, _) in zip(actions, draws, strict=True):
            ledger.add_chosen(Chosen.none_of(own, count, ledger.prices.matrix.shape[1]), chance)
    return [ledger.outcomes(rows) for ledger in ledgers]


class _Ledger:
    """One rule's running sums. Each member of a randomized rule adds to them by its chance."""

    def __init__(self, rule: Policy, costs: Costs | None) -> None:
        self.rule, self.given_costs = rule, costs
        self.judging = rule._judging
        self.prices = self.judging.prices(costs)
        self.work_prices = self.judging.spend(costs)
        zero = np.zeros(self.prices.matrix.shape)
        self.costs = self.spend = Sums(np.array([zero] * 5), np.array([zero - np.inf] * 2))
        self.missing = 0.0
        self.chosen: Chosen | None = None

    def add(self, part: Decided, member: int, chance: float) -> None:
        actions = part.actions[member]
        truth = self.judging.class_of(part.truth, actions, part.cases)
        sums = part.sums
        if part.cases is not None:
            sums = partial(sums, columns=self.judging.columns(part.cases, part.truth))
        costs = sums(truth, actions, self.prices)
        if self.work_prices.columns:
            spend = sums(truth, actions, self.work_prices)
        else:
            spend = at_constant_costs(costs.totals[0], costs.totals[1], self.work_prices.matrix)
        self.costs = self.costs.plus(costs, chance)
        self.spend = self.spend.plus(spend, chance)
        self.missing += chance * part.missing[member]
        if part.log is not None:
            self.add_chosen(part.log.by_action(actions, self.prices.matrix.shape[1]), chance)

    def add_chosen(self, chosen: Chosen, chance: float) -> None:
        before = self.chosen or chosen._replace(sums=0 * chosen.sums)
        self.chosen = before.plus(chosen, chance)

    def pending(self, rows: Rows) -> Floats | None:
        """See `Outcomes.pending`."""
        log = rows.log
        if log is None or not log.pending.any():
            return None
        assert isinstance(rows, MemoryRows)
        chosen = replace(rows, log=None, weight=log.weight * log.drawn)
        arrived = _Ledger(self.rule, self.given_costs)
        labelled = chosen.take((log.counted > 0).nonzero()[0])
        waiting = chosen.take(log.pending.nonzero()[0])
        filled = np.zeros((2, *self.costs.totals.shape))
        for chance, member in self.rule._members:
            for part in labelled.decided([member], []):
                arrived.add(part, 0, chance)
            filled += chance * self._of_each_class(waiting, member._actions(waiting.cases))
        now = np.array([self.costs.totals, self.spend.totals])
        return np.array([now - [arrived.costs.totals, arrived.spend.totals], filled])

    def _of_each_class(self, rows: MemoryRows, actions: Ints) -> Floats:
        """The totals of the costs and the spend, with all the rows counted in every class."""
        weight, (classes, size) = rows.full_weight(), self.prices.matrix.shape
        totals = []
        for prices in (self.prices, self.work_prices):
            if prices.columns:
                priced = replace(rows.cases, columns=self.judging.columns(rows.cases))
                add_up = replace(rows, cases=priced).sums
                truths = (np.full(len(rows), index) for index in range(classes))
                totals.append(sum(add_up(truth, actions, prices).totals for truth in truths))
            else:
                by_action = [added_up(actions % size, w, size) for w in (weight, weight**2)]
                first, second = (np.tile(own, (classes, 1)) for own in by_action)
                totals.append(at_constant_costs(first, second, prices.matrix).totals)
        return np.array(totals)

    def outcomes(self, rows: Rows) -> Outcomes:
        by_class = None
        per_class = self.judging.per_class
        if per_class is not None:
            [by_class] = outcomes_of([AnyAnswer(self.rule, per_class)], rows, None)
        grouped = None
        if isinstance(rows, MemoryRows) and rows.groups is not None:
            whole = Part(np.arange(len(rows)), self.rule)
            grouped = Influences(rows, [whole], self.given_costs, rows.groups)
        return Outcomes(
            self.costs,
            self.spend,
            rows.total,
            missing=round(self.missing),
            weighted=rows.weighted,
            expected=len(self.rule._members) > 1,
            weight_unit=rows.weight_unit,
            class_weight=None if rows.prevalence is None else rows.class_weight,
            chosen=self.chosen,
            graded=bool(rows.graded),
            biased=rows.biased,
            overflow=self.rule._overflow(rows),
            by_class=by_class,
            grouped=grouped,
            pending=self.pending(rows),
        )
