"""From a cascade's rows to its gates, and to what is told of them."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import Note
from abstain._fit.remarks import if_cheaper_to_abstain, if_reversed
from abstain._goals.costs import Cost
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
from abstain._types import Floats

FAR_CHEAPER = 0.5
"""The share of a cascade's spend below which another that meets its target is pointed out."""


class Tuning:
    """One goal on rows that all have weight. `blank` is the cascade with every stage skipped."""

    def __init__(self, blank: Cascade, rows: MemoryRows, goal: Goal, method: str) -> None:
        self.blank, self.rows, self.goal, self.method = blank, rows, goal, method
        self.scores = [
            -score if gate.lower_is_positive else score
            for gate, score in zip(blank.gates, rows.scores, strict=False)
        ]
        self.ranks = [np.unique(score, return_inverse=True)[1] for score in self.scores]
        self.weight = rows.full_weight()
        self.wrong: Floats = np.subtract(1.0, rows.truth.reshape(len(rows), -1).T, order="C")

    @cached_property
    def counted(self) -> Stages:
        """The family with the errors that the rows show."""
        return self._family(self.wrong)

    @cached_property
    def family(self) -> Stages:
        """The family that is solved."""
        if self.method != "smooth":
            return self.counted
        return self._family(self._chances)

    @cached_property
    def _chances(self) -> Floats:
        return chances_wrong(self.scores, self.wrong, self.weight)

    def toward(self, goal: Goal) -> Tuning:
        """Another goal on the same rows, which reuses their smooth curves."""
        other = Tuning(self.blank, self.rows, goal, self.method)
        other._chances = self._chances
        return other

    def best(self, only: int | None = None, with_notes: bool = False) -> Cascade:
        """The best cascade, or the best that runs `only` one stage."""
        if only is not None:
            cut = cut_of(best_of(self.family.only(only), self.goal, self._baseline).choice)
            return self._cascade(tuple(cut if s == only else None for s in self.blank.labels))
        found = best_of(self.family, self.goal, self._baseline)
        return self._cascade(found.choice)._with(notes=(*self._notes(found),) if with_notes else ())

    def lines(self, rule: Cascade) -> list[Line]:
        """What each stage did, then the person, then the whole cascade."""
        family, actions, total = self.counted, rule._actions(self.rows.cases), self.weight.sum()
        waiting, parts = np.ones(len(actions)), []
        for stage in rule.labels:
            mine = (actions == stage).astype(np.float64)
            spend = 0.0 if stage in rule.skipped else family.spend[stage] @ waiting
            cost = family.costs[stage] @ mine + spend
            parts.append([self.weight @ mine, family.wrong[stage] @ mine, cost])
            waiting -= mine
        weight, review = float(self.weight @ waiting), float(family.costs[-1] @ waiting)

        def line(answered: float, wrong: float, cost: float) -> Line:
            error = min(float(wrong / answered), 1.0) if answered else None
            return Line(min(float(answered / total), 1.0), error, float(cost / total))

        person = line(weight, 0, review)._replace(error=None)
        whole = line(*np.sum([*parts, [0, 0, review]], axis=0))
        return [*(line(*part) for part in parts), person, whole]

    def reversed(self) -> Iterator[Note]:
        """A note for each score that looks reversed."""
        for stage, ranks in enumerate(self.ranks):
            wrong, lower = self.counted.wrong[stage], self.blank.gates[stage].lower_is_positive
            sums = np.array([np.bincount(ranks, x) for x in (wrong, self.weight - wrong)], float)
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

    def _family(self, wrong: Floats) -> Stages:
        costs, weight, columns = costs_of(self.goal), self.weight, self.rows.columns
        error, review = (cell.value(columns) * weight for cell in gate_prices(costs).cells[0])
        prices: list[Cost | None] = [*self.blank.stage_costs, costs.abstain if costs else None]
        spend = np.array([as_linear(price).value(columns) * weight for price in prices])
        return Stages(self.ranks, weight, wrong * weight, np.vstack([wrong * error, review]), spend)

    def _cascade(self, plan: Plan) -> Cascade:
        """The rule for a plan. Each threshold lies between scores of rows that reach its stage."""
        actions = self.family.actions(plan)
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
        cost, abstaining = float(found.totals @ COST), self.family.costs[-1].sum()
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
