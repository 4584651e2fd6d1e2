"""The fits in which segments affect each other: through a shared budget, or a shared curve."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any, cast

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._errors import InfeasibleError
from abstain._fit.form import Form
from abstain._fit.remarks import notes_on_gap
from abstain._goals.limits import budget_of, seeks_total_cost
from abstain._rows.in_memory import MemoryRows
from abstain._rules.kinds.expected_cost import ExpectedCost
from abstain._rules.rule import Rule
from abstain._rules.saving.record import rounded
from abstain._solve.curve.expected_cost import pieces, surcharge
from abstain._solve.families.linear import Found
from abstain._solve.segments.curves import Curves, at_one_price
from abstain._solve.segments.shared_budget import least_per_answer, least_total
from abstain._solve.tally import TOLERANCE, Tally
from abstain._types import Floats, added_up

Fitted = dict[Any, Rule | InfeasibleError]
"""Each segment's rule, or why it has none."""


class Together:
    """The rows of each segment, among which `None` has those that the `default` decides."""

    def __init__(
        self, form: Form, rows: MemoryRows, parts: Mapping[Any, MemoryRows], default: Rule
    ) -> None:
        self.form, self.goal, self.rows, self.parts = form, form.goal, rows, parts
        self.default, self.keys = default, [key for key in parts if key is not None]
        self.notes: list[str] = []

    def exact(self) -> Fitted:
        """The optimum under a shared budget."""
        form, tallies = self.form, {}
        for key, own in self.parts.items():
            plain = own.plain()
            if len(plain):
                tallies[key] = plain.sample(form.prices).tally()
        whole = sum(tally.weight.sum() for tally in tallies.values())
        room, besides = budget_of(self.goal) * whole * (1 + TOLERANCE), (0.0, 0.0)
        rest = tallies.pop(None, None)
        if rest is not None:
            actions = self.default._actions(replace(self.rows.cases, scores=[rest.low]))
            answered = (actions != ABSTAIN).nonzero()[0]
            side = actions[answered] + 2 - len(self.default.labels)  # a gate's answer is positive
            besides = rest.costs[side, answered].sum(), rest.weight[answered].sum()
            room -= rest.weight[actions == ABSTAIN].sum()
        rising = [form.rising(tally) for tally in tallies.values()]
        if seeks_total_cost(self.goal):
            cuts, gap = least_total(rising, room)
            gap /= whole
        else:
            cuts, gap = least_per_answer(rising, room, besides)
        self.notes += notes_on_gap(Found(cuts, np.zeros(0), gap), self.goal)
        pairs = zip(tallies.items(), cuts, strict=True)
        return {key: form.rule_at(tally, own) for (key, tally), own in pairs}

    @cached_property
    def expected(self) -> list[Tally]:
        """Each segment's tally on its smooth curve."""
        return [self._curves.expected(at, own) for at, own in enumerate(self._by_bin)]

    def smooth(self) -> Fitted:
        """The cheapest rules on the segments' curves, within any budget."""
        form, counted, tallies = self.form, self._by_bin, self.expected
        whole = float(self.rows.own_weight().sum())
        room = budget_of(self.goal) * whole * (1 + TOLERANCE)
        costs = np.stack([form.rising(tally).costs for tally in tallies], axis=1)
        weight = np.array([form.rising(tally).weight for tally in tallies])
        if not seeks_total_cost(self.goal):  # a cost per answered row needs one to be answered
            costs[2], room = 0, min(room, whole * (1 - TOLERANCE))
        rest = self.parts.get(None)
        if rest is not None:
            room -= rest.own_weight()[self.default._actions(rest.cases) == ABSTAIN].sum()
        if budget_of(self.goal):
            counted = counted[:, :: -1 if form.lower_is_positive else 1]
            cuts = at_one_price(costs, weight, counted, max(room, 0.0))
        else:
            cuts = [form.solve(tally) for tally in tallies]
        return dict(zip(self.keys, map(form.rule_at, tallies, cuts), strict=True))

    def expected_cost(self) -> Fitted:
        """Rules on the segments' curves that read each row's costs, under one surcharge."""
        pooled, rules = cast(ExpectedCost, self.default), {}
        curves = self._curves
        for at, key in enumerate(self.keys):
            chance = np.interp(curves.places / 2, curves.scores / 2, curves.chance(at))
            scores, chances = pieces(curves.places, chance)
            points = [rounded(q, 8) for q in chances.tolist()]
            rules[key] = ExpectedCost(scores.tolist(), points, pooled.costs, labels=pooled.labels)
        price = 0.0
        if budget_of(self.goal) < 1 or not seeks_total_cost(self.goal):
            parts = self.parts.items()
            gain = [rules.get(key, pooled)._compute(own.cases, "priority") for key, own in parts]
            weight = np.concatenate([own.own_weight() for _, own in parts])
            answering = not seeks_total_cost(self.goal)
            price = surcharge(np.concatenate(gain), weight, budget_of(self.goal), answering)
        self.default = replace(pooled, surcharge=price)._with(record=pooled._record)
        return {key: replace(rule, surcharge=price) for key, rule in rules.items()}

    @cached_property
    def _curves(self) -> Curves:
        plain = self.rows.plain()
        by, places = plain.cases.categories["by"], {key: at for at, key in enumerate(self.keys)}
        segment = np.array([places.get(value, len(places)) for value in (*by.values, None)])
        return Curves(plain.sample(self.form.prices), segment[by.codes], len(places) + 1)

    @cached_property
    def _by_bin(self) -> Floats:
        """Segments x bins: the weight of the rows."""
        curves, parts = self._curves, [self.parts[key] for key in self.keys]
        size = len(curves.grid)
        return np.array([added_up(curves.bin_of(p.scores[0]), p.own_weight(), size) for p in parts])
