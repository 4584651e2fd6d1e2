"""A window for each stage of a cascade on two classes.

Given the other stages, one stage is a window whose cost of abstaining varies by row: it is what the
row goes on to cost. So the stages are solved from the last to the first, until nothing moves.

Limits become multipliers on the costs. A linear program mixes the cascades seen so far, and its
duals are the multipliers for the next (column generation). The cascades of the last mixture lie on
both sides of the limits, so each is then moved to the best cuts that keep them.

A window is a gate for negative answers before a gate for positive ones, so `two_gates` makes those
moves. It also solves stopping at any one stage exactly, and the result is never worse than that.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import combinations

import numpy as np

from abstain._solve.families import linear
from abstain._solve.families.linear import Found
from abstain._solve.families.two_gates import Incumbent, better_cuts
from abstain._solve.window.total_cost import least_total_cost
from abstain._types import Floats, Ints, added_up

Plan = tuple[int, ...]
"""For each stage that is run, how many ranks it leaves out of its negative and positive answers."""

NEGATIVE, POSITIVE, ABSTAINING = range(3)
TOTALS = linear.TOTALS + 6
_CELLS = np.eye(TOTALS)[linear.TOTALS :].reshape(2, 3, TOTALS)
"""Classes x actions: each picks out the weight of that outcome, which follows `linear`'s totals."""

ALL_PAIRS_UP_TO = 3000
"""Rows that are few enough for a move to free any two thresholds, and not just one stage's."""

_ROUNDS = 40
_UNREACHED = 1e-7  # the weight of a row at a stage that it does not reach, which breaks ties
_PENALTY = 1e4  # the highest multiplier, with each quantity on its own scale


@dataclass(frozen=True)
class WindowStages:
    """A `Family` of cascades. Every amount is for one row, and includes its weight.

    Attributes:
        ranks: For each stage, the rows' ranks from 0 for the most negative. A row without a score
            has -1, and abstains if it gets there.
        paid: Stages x rows: the price of all the stages up to each one.
        amounts: Classes x 6 x rows, as if each row were of that class: its weight as a negative
            and as a positive, the cost of each action, and the price of abstaining.
        views: Each is stages x rows: the chance that a row which stops there is positive. The
            first view is minimised, and the limits hold in all of them.
        rates: A goal's `side_limits`, which hold beside those that `least` is given.
        seen: The totals of the plans tried so far, which another goal can start from.
    """

    ranks: Sequence[Ints]
    paid: Floats
    amounts: Floats
    views: Sequence[Floats]
    rates: Sequence[Floats] = ()
    seen: dict[Plan, Floats] = field(default_factory=dict)

    def least(
        self, keys: Sequence[Floats], limits: Sequence[Floats], answering: bool = False
    ) -> Found[Plan] | None:
        if answering:
            limits = [*limits, linear.answers_some(self.amounts[0, 0])]
        views = np.eye(len(self.views))
        aims = [np.kron(views[0], _padded(key)) for key in keys]
        every = [*map(_padded, limits), *(np.tensordot(rate, _CELLS) for rate in self.rates)]
        bounds = [np.kron(view, limit) for limit in every for view in views]

        starts = self._relaxed(aims[0], bounds)
        plan = _Search(self, aims, bounds).best_from(starts)
        if plan is None:
            return None
        if len(aims) > 1 and not aims[0] @ self.totals(plan):  # many cascades tie at zero
            starts = self._relaxed(aims[1], [aims[0], *bounds])
            plan = _Search(self, aims, bounds).best_from([plan, *starts]) or plan
        return Found(plan, self.totals(plan)[: linear.TOTALS])

    def ends(self, plan: Plan) -> Ints:
        """For each row, 3 times the stage at which it stops, plus its action there."""
        depth = len(plan) // 2
        ends = np.full(self.paid.shape[1], 3 * (depth - 1) + ABSTAINING)
        for stage in reversed(range(depth)):
            for side in (POSITIVE, NEGATIVE):
                gate = 2 * stage + side
                ends = np.where(self.gate_ranks[gate] >= plan[gate], 3 * stage + side, ends)
            ends[self._lacking[stage]] = 3 * stage + ABSTAINING
        return ends

    def totals(self, plan: Plan) -> Floats:
        """The `TOTALS` of each view, end to end."""
        if plan not in self.seen:
            stages, actions = np.divmod(self.ends(plan), 3)
            taken = np.equal.outer(range(3), actions).astype(np.float64)
            paid, totals = taken @ _picked(self.paid, stages), []
            for view in self.views:
                positive = taken * _picked(view, stages)
                sums = (taken - positive) @ self.amounts[0].T + positive @ self.amounts[1].T
                totals.append(np.einsum("atm,am->t", _CHARGES, np.column_stack([sums, paid])))
            self.seen[plan] = np.concatenate(totals)
        return self.seen[plan]

    def values(self, quantity: Floats) -> Floats:
        """What each row (last axis) adds to a quantity at each of the `ends`."""
        charges = np.einsum("vt,atm->vam", quantity.reshape(-1, TOTALS), _CHARGES)
        values: Floats = self.paid[:, None] * charges[:, :, -1].sum(axis=0)[:, None]
        for own, view in zip(charges, self.views, strict=True):
            if own.any():
                negative, positive = own[:, :-1] @ self.amounts
                values += (1 - view[:, None]) * negative + view[:, None] * positive
        return values.reshape(-1, values.shape[-1])

    @cached_property
    def shut(self) -> Plan:
        """The plan that runs every stage and answers nothing."""
        return tuple(int(ranks.max()) + 1 for ranks in self.ranks for _ in range(2))

    @cached_property
    def gate_ranks(self) -> list[Ints]:
        """For each gate, the rows' ranks from 0 for the last that it would answer."""
        gates = []
        for ranks in self.ranks:
            known = ranks.clip(0)
            gates += [known.max() - known, known]
        return gates

    @cached_property
    def _lacking(self) -> list[Ints]:
        return [np.flatnonzero(ranks < 0) for ranks in self.ranks]

    def _relaxed(self, key: Floats, limits: Sequence[Floats]) -> list[Plan]:
        """The plans of the best mixture that keeps the limits, or comes nearest to it."""
        plans = self._cheapest(key)
        if not limits:
            return plans
        from scipy.optimize import linprog

        quantities = np.array([key, *limits])
        sizes = np.abs(quantities) @ np.max([*map(self.totals, [*plans, self.shut])], axis=0)
        quantities /= np.where(sizes, sizes, 1)[:, None]
        slack = np.eye(len(limits))
        for _ in range(_ROUNDS):
            plans = list(self.seen)
            values = quantities @ np.transpose(list(self.seen.values()))
            mixture = linprog(
                np.append(values[0], [_PENALTY] * len(limits)),
                A_ub=np.hstack([values[1:], -slack]),
                b_ub=np.zeros(len(limits)),
                A_eq=[[1] * len(plans) + [0] * len(limits)],
                b_eq=[1],
            )
            priced = quantities[0] - mixture.ineqlin.marginals @ quantities[1:]
            least = min(priced @ self.totals(plan) for plan in self._cheapest(priced))
            if least >= mixture.fun - 1e-3 * abs(mixture.fun) - 1e-9:
                break
        return [plan for plan, share in zip(plans, mixture.x, strict=False) if share > 0]

    def _cheapest(self, quantity: Floats) -> list[Plan]:
        """For each number of stages, a plan that no change to one window makes cheaper."""
        values = self.values(quantity)
        plans = []
        for depth in range(1, len(self.ranks) + 1):
            plan, tried = self.shut[: 2 * depth], set()
            while plan not in tried:
                tried.add(plan)
                plan = self._backward(plan, values)
            plans.append(plan)
        return plans

    def _backward(self, plan: Plan, values: Floats) -> Plan:
        """Solve each stage, from the last, on the rows that reach it under a plan."""
        stops, cuts = self.ends(plan) // 3, list(plan)
        onward = None
        for stage in reversed(range(len(plan) // 2)):
            costs = values[3 * stage : 3 * stage + 3].copy()
            lacking, ranks = self._lacking[stage], self.gate_ranks[2 * stage + POSITIVE]
            costs[:, lacking] = costs[ABSTAINING, lacking]
            if onward is not None:
                onward[lacking] = costs[ABSTAINING, lacking]
                costs[ABSTAINING] = onward
            reaching = np.where(stops >= stage, 1, _UNREACHED)
            regrets = (costs - costs.min(axis=0)) * reaching
            by_rank = np.array([added_up(ranks, regret) for regret in regrets])
            lower, upper = least_total_cost(by_rank, np.ones(by_rank.shape[1]))
            cuts[2 * stage : 2 * stage + 2] = by_rank.shape[1] - lower, upper
            onward = np.select([ranks < lower, ranks >= upper], costs[:2], costs[ABSTAINING])
        return tuple(cuts)


class _Search:
    """Exact moves of two thresholds at a time, within the limits."""

    def __init__(self, family: WindowStages, keys: list[Floats], limits: list[Floats]) -> None:
        self.family, self.keys = family, np.array(keys)
        self.values = [family.values(quantity) for quantity in (*keys, *limits)]
        self.all_pairs = len(family.views) == 1 and family.paid.shape[1] <= ALL_PAIRS_UP_TO

    def best_from(self, starts: Sequence[Plan]) -> Plan | None:
        """The best that moves reach from some plans. Shorter cascades win ties."""
        shut, found = self.family.shut, []
        for first in range(0, len(shut), 2):
            alone = self._moved(shut[: first + 2], first, first + 1, self._incumbent())
            found.append(self._improved(alone) if alone and self.all_pairs else alone)
        found += map(self._improved, starts)
        best, incumbent = None, self._incumbent()
        for plan in sorted(filter(None, found), key=len):
            if incumbent.lowered(self.keys @ self.family.totals(plan)):
                best = plan
        return best

    def _improved(self, plan: Plan) -> Plan | None:
        """The plan once no move helps, or `None` if no move brings it within the limits."""
        pairs = list(combinations(range(len(plan)), 2))
        if not self.all_pairs:
            pairs = [(a, b) for a, b in pairs if a // 2 == b // 2]
        best, incumbent, waiting = None, self._incumbent(), list(pairs)
        while waiting:
            pair = waiting.pop()
            moved = self._moved(plan, *pair, incumbent)
            if moved:
                best = plan = moved
                at = pairs.index(pair)
                waiting = pairs[at + 1 :] + pairs[:at]
        return best

    def _moved(self, plan: Plan, a: int, b: int, incumbent: Incumbent) -> Plan | None:
        """The best cuts for two gates, if they beat the incumbent."""
        family, shut = self.family, self.family.shut
        outcomes = np.empty((len(self.values), 3, family.paid.shape[1]))
        extremes = (0, 0), (shut[a], 0), (shut[a], shut[b])
        for outcome, cuts in zip(outcomes.swapaxes(0, 1), extremes, strict=True):
            ends = family.ends(_changed(plan, (a, b), cuts))
            outcome[:] = [_picked(values, ends) for values in self.values]
        found = better_cuts(family.gate_ranks[a], family.gate_ranks[b], outcomes, incumbent)
        return found and _changed(plan, (a, b), found)

    def _incumbent(self) -> Incumbent:
        weight = float(self.family.amounts[0, 0].sum())
        return Incumbent.before_any(self.keys[:, : linear.TOTALS], weight)


def _changed(plan: Plan, gates: Sequence[int], cuts: Sequence[int]) -> Plan:
    new = dict(zip(gates, cuts, strict=True))
    return tuple(new.get(gate, cut) for gate, cut in enumerate(plan))


def _picked(table: Floats, index: Ints) -> Floats:
    """One entry of each column."""
    picked: Floats = table.take(index * table.shape[1] + np.arange(table.shape[1]))
    return picked


def _padded(quantity: Floats) -> Floats:
    return np.pad(quantity, (0, TOTALS - linear.TOTALS))


def _charges(action: int) -> Floats:
    """Totals x amounts: what a row's `amounts`, and then what it paid, add to each total."""
    answers = action != ABSTAINING
    cost = _padded(linear.ANSWER_COST if answers else linear.REVIEW_COST)
    amounts = np.zeros((7, TOTALS))
    amounts[:2] = _CELLS[:, action] + _padded(linear.ANSWERED if answers else linear.ABSTAINED)
    amounts[2 + action] = cost
    amounts[6] = cost + _padded(linear.SPENT)
    if answers:
        amounts[1 - action] += _padded(linear.WRONG)
    else:
        amounts[5] = _padded(linear.SPENT)
    return amounts.T


_CHARGES = np.array([_charges(action) for action in range(3)])
