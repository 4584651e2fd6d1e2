"""From a cascade's rows to its gates, and to what is told of them."""

from __future__ import annotations

from collections.abc import Iterator
from copy import copy
from dataclasses import replace
from functools import cached_property
from itertools import count

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import Note
from abstain._fit.remarks import if_cheaper_to_abstain, if_reversed
from abstain._goals.costs import Cost
from abstain._goals.expression import Linear
from abstain._goals.limits import Budget, Goal, Target, costs_of, seeks_least_abstention
from abstain._goals.prices import as_linear
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.cascade import Cascade, Line
from abstain._rules.kinds.gate import constant_gate, gate_prices
from abstain._rules.saving.record import digits_for
from abstain._solve.families.linear import (
    ABSTAINED,
    ANSWERED,
    COST,
    SPENT,
    Found,
    best_of,
    limits_of,
    within,
)
from abstain._solve.families.stage_curves import chances_wrong
from abstain._solve.families.stages import Plan, Stages, cut_of
from abstain._solve.tally import Tally, between
from abstain._text import amount, percent
from abstain._types import Array, Floats, Ints

FAR_CHEAPER = 0.5
"""The share of a cascade's spend below which another that meets its target is pointed out."""


LEVELS = 100
"""The thresholds of each stage among which a coarse tuning chooses. They crowd at both ends."""


class Tuning:
    """One goal on rows that all have weight. `blank` is the cascade with every stage skipped."""

    def __init__(
        self, blank: Cascade, rows: MemoryRows, goal: Goal, method: str, coarse: bool = False
    ) -> None:
        self.blank, self.rows, self.goal, self.method = blank, rows, goal, method
        scores = [
            -score if gate.lower_is_positive else score
            for gate, score in zip(blank.gates, rows.scores, strict=False)
        ]
        self.ranks = [_levels(score) if coarse else _ranks(score) for score in scores]
        wrong: Array = 1 - rows.truth.reshape(len(rows), -1).T
        self.wrong, self.expected = wrong, wrong
        if method == "smooth":
            self.expected = chances_wrong(scores, wrong.astype(np.float64), rows.full_weight())
        self._aim(coarse)

    def toward(self, goal: Goal) -> Tuning:
        """Another goal on the same rows, which reuses what it can."""
        other = copy(self)
        other.goal = goal
        if costs_of(goal) != costs_of(self.goal):
            other._aim(self.family is not self.by_row)
        return other

    def _aim(self, coarse: bool) -> None:
        """Set `family`, which is solved, and the same with a row for each row."""
        self.by_row = self._family(self.expected)
        self.family = self.by_row.merged() if coarse else self.by_row

    @cached_property
    def counted(self) -> Stages:
        """The family with the errors that the rows show."""
        return self.by_row if self.expected is self.wrong else self._family(self.wrong)

    def best(self, only: int | None = None, with_notes: bool = False) -> Cascade:
        """The best cascade, or the best that runs `only` one stage."""
        if only is not None:
            cut = cut_of(best_of(self.family.only(only), self.goal, self._baseline).choice)
            return self._cascade(tuple(cut if s == only else None for s in self.blank.labels))
        found = best_of(self.family, self.goal, self._baseline)
        return self._cascade(found.choice)._with(notes=(*self._notes(found),) if with_notes else ())

    def lines(self, rule: Cascade) -> list[Line]:
        """What each stage did, then the person, then the whole cascade."""
        family, actions = self.counted, rule._actions(self.rows.cases)
        waiting, total, parts = family.amounts.sum(axis=1), family.weight.sum(), []
        for stage in rule.labels:
            mine = family.amounts @ (actions == stage).astype(np.float64)
            paying = mine if stage in (*rule.routed, *rule.skipped) else waiting
            cost = family.costs[stage] @ mine + family.spend[stage] @ paying
            parts.append([mine[0], family.wrong[stage] @ mine, cost])
            waiting = family.amounts @ ((actions > stage) | (actions == ABSTAIN)).astype(np.float64)
        weight, review = float(waiting[0]), float(family.costs[-1] @ waiting)

        def line(answered: float, wrong: float, cost: float) -> Line:
            error = min(float(wrong / answered), 1.0) if answered else None
            return Line(min(float(answered / total), 1.0), error, float(cost / total))

        person = line(weight, 0, review)._replace(error=None)
        whole = line(*np.sum([*parts, [0, 0, review]], axis=0))
        return [*(line(*part) for part in parts), person, whole]

    def reversed(self) -> Iterator[Note]:
        for stage, ranks in enumerate(self.ranks):
            weight, wrong = self.counted.amounts[[0, 1 + stage]]
            lower = self.blank.gates[stage].lower_is_positive
            sums = np.array([np.bincount(ranks, x) for x in (wrong, weight - wrong)], float)
            place = np.arange(sums.shape[1], dtype=float)
            tally = Tally(place, place, sums).positive_high(lower)
            if tally.area() != 0.5 and (tally.area() > 0.5) == lower:
                name, own = f"The score of stage {stage}", self.rows.only(stage)
                yield from if_reversed(tally, own, lower, name)

    @cached_property
    def _baseline(self) -> float:
        """What an improvement is measured from. Each model alone is held to the same."""
        if isinstance(self.goal, Target) and self.goal.improvement is not None:
            return best_of(self.family, Budget(0)).ratio
        return 0.0

    def _family(self, wrong: Array) -> Stages:
        costs, stages = costs_of(self.goal), len(wrong)
        amounts = np.vstack([np.ones(len(self.rows)), wrong])
        amounts *= self.rows.full_weight()
        error, review = gate_prices(costs).cells[0]
        spend: list[Cost | None] = [*self.blank.stage_costs, costs.abstain if costs else None]
        # Each part is a price times an amount. A price that varies by row makes a new amount.
        parts = [(Linear(1), 1 + stage) for stage in range(stages)]
        parts += [(error, 1 + stage) for stage in range(stages)]
        parts += [(price, 0) for price in (review, *map(as_linear, spend))]
        varying = [
            price.value(self.rows.columns) * amounts[at] for price, at in parts if price.terms
        ]
        new = count(len(amounts))
        if varying:
            amounts = np.vstack([amounts, *varying])
        unit = np.eye(len(amounts))
        mix = [unit[next(new)] if price.terms else price.constant * unit[at] for price, at in parts]
        wrongs, answers, spends = np.split(np.array(mix), [stages, 2 * stages + 1])
        return Stages(self.ranks, amounts, wrongs, answers, spends, self.blank.routed)

    def _cascade(self, plan: Plan) -> Cascade:
        """The rule for a plan. Each threshold lies between scores of rows that reach its stage."""
        actions = self.by_row.actions(plan)
        gates, gaps = [], []
        for stage, shut in enumerate(self.blank.gates):
            kept, passed = actions == stage, (actions > stage) | (actions == ABSTAIN)
            if not kept.any() or not passed.any():
                gates.append(constant_gate(bool(kept.any()), shut.lower_is_positive))
                continue
            score = self.rows.scores[stage]
            low, high = (kept, passed) if shut.lower_is_positive else (passed, kept)
            a, b = float(score.compress(low).max()), float(score.compress(high).min())
            gates.append(replace(shut, threshold=between(a, b)))
            gaps.append((a, between(a, b), b))
        shares = self.rows.shares(actions, len(gates))
        return replace(self.blank, gates=gates)._with(shares=shares, digits=digits_for(gaps))

    def _notes(self, found: Found[Plan]) -> Iterator[str]:
        goal = self.goal
        if not isinstance(goal, Target):
            return
        limits = limits_of(goal, self._baseline)
        cost, abstaining = (
            float(found.totals @ COST),
            self.family.costs[-1] @ self.family.amounts.sum(axis=1),
        )
        yield from if_cheaper_to_abstain(goal, cost, abstaining)
        if seeks_least_abstention(goal) and found.totals @ SPENT:
            yield from self._if_far_cheaper(found, limits)

    def _if_far_cheaper(self, found: Found[Plan], limits: list[Floats]) -> Iterator[str]:
        costs, spend = costs_of(self.goal), found.per_row(SPENT)
        is_priced = costs is not None and costs._prices_abstention
        if not is_priced:  # answering next to nothing is always cheap, and no help
            limits = [*limits, within(1 - found.per_row(ANSWERED) / 2)]
        limits = [*limits, SPENT - FAR_CHEAPER * spend * (ABSTAINED + ANSWERED)]
        cheap = self.family.least([SPENT, ABSTAINED], limits, answering=is_priced)
        if cheap:
            remedy = "" if is_priced else "price abstention in costs (--abstain-cost) and "
            yield (
                f"This cascade abstains least, on {percent(found.per_row(ABSTAINED))} of the rows, "
                f"and spends {amount(spend, 3)} per row. One that abstains on "
                f"{percent(cheap.per_row(ABSTAINED))} meets the target for "
                f"{amount(cheap.per_row(SPENT), 3)}{'' if is_priced else ' on models'}. For the "
                f'cheapest, {remedy}pass minimize="cost" (--minimize cost).'
            )


def _ranks(score: Array) -> Ints:
    return np.unique(score, return_inverse=True)[1].astype(np.int32)


def _levels(score: Floats) -> Ints:
    """Ranks among at most `LEVELS` bins of scores."""
    shares = np.sin(np.linspace(0, np.pi / 2, LEVELS + 1)[1:-1]) ** 2
    edges = np.quantile(score, shares, method="lower")
    tied = edges[1:][edges[1:] == edges[:-1]]  # a score that many rows share gets a bin to itself
    edges = np.union1d(edges, np.nextafter(tied, np.inf))
    return _ranks(edges.searchsorted(score, "right"))
