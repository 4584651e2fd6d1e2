"""What rules do on a large source: one group-by on the class and each rule's own expression."""

from __future__ import annotations

from collections.abc import Sequence
from operator import or_

import numpy as np

from abstain._assess.outcomes import Outcomes, with_constant_costs
from abstain._backends.choosing import folded
from abstain._backends.ops import ABSTAIN
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._rows.in_place.rows import Groups, LargeRows, Query
from abstain._rules.rule import Rule
from abstain._solve.narrowing.counted import Ledger
from abstain._types import Floats, Ints


class Actions:
    """Rows grouped by class and by the action of each of some rules."""

    def __init__(
        self, rows: LargeRows, rules: Sequence[Rule], prices: Prices, groups: Groups | None = None
    ) -> None:
        self.rows, self.rules, self.prices = rows, rules, prices
        varying = dict.fromkeys(cell.terms for row in prices.cells for cell in row if cell.terms)
        self._varying = {terms: f"cost{at}" for at, terms in enumerate(varying)}
        self.groups = rows.census(self._query) if groups is None else groups

    @classmethod
    def from_ledger(
        cls, rows: LargeRows, rules: Sequence[Rule], prices: Prices, ledger: Ledger
    ) -> Actions:
        """The same for windows that cut between the groups: without a pass, if rows are alike."""
        if rows.has_weights or prices.columns:
            return cls(rows, rules, prices)
        score = np.tile(ledger.tally.low, 2)
        found = {_key(at, 0): rule._actions([score], {}) for at, rule in enumerate(rules)}
        truth = np.arange(2).repeat(len(ledger))
        return cls(rows, rules, prices, Groups(truth, ledger.counts.ravel(), dict(found)))  # type: ignore[arg-type]

    def outcomes(self, index: int = 0, always: int | None = None) -> Outcomes:
        """What one of the rules does, or what it would if it `always` took one action."""
        rows, groups, rule = self.rows, self.groups, self.rules[index]
        chances = [chance for chance, _ in rule._members] if always is None else [1.0]
        prices = self.prices if always is None else rule._constant_prices(self.prices)
        sums, missing = np.zeros((5, *prices.matrix.shape)), 0.0
        for member, chance in enumerate(chances):
            actions = groups.found[_key(index, member)].astype(np.intp)
            if always is not None:
                actions[:] = always
            elif (lacking := groups.found.get(_key(index, member) + "_missing")) is not None:
                missing += chance * groups.count[(lacking > 0) & (actions == ABSTAIN)].sum()
            truth = rule._class_of(groups.truth, actions)
            sums += chance * self._sums(truth, actions, prices)
        expected = len(chances) > 1
        return Outcomes(sums, rows.rows, round(missing), rows.weighted, expected, rows.weight_unit)

    def _query(self) -> Query:
        rows, ops = self.rows, self.rows.ops
        scores, keys = rows.scores, {}
        for index, rule in enumerate(self.rules):
            for at, (_, member) in enumerate(rule._members):
                keys[_key(index, at)] = member._act(ops, scores, rows.columns)
                if reads := [ops.missing(scores[model]) for model in member._reads]:
                    lacking = [(folded(or_, reads), ops.whole(1))]
                    keys[_key(index, at) + "_missing"] = ops.case(lacking, ops.whole(0))
        values = {"square": rows.weighing(rows.weight)} if rows.has_weights else {}
        for terms, name in self._varying.items():
            cost = rows.weighing(Linear(0.0, terms).value(rows.columns))
            values |= {f"{name}a": cost, f"{name}b": rows.weighing(cost), f"{name}c": cost * cost}
        return Query(keys, values, [("sum", name) for name in values])

    def _sums(self, truth: Ints, actions: Ints, prices: Prices) -> Floats:
        """The five sums of `Outcomes`."""
        groups, rows, constant = self.groups, self.rows, prices.matrix
        factor = 1.0 if rows.prevalence is None else np.take(rows.class_weight, groups.truth)

        def total(values: Floats, power: int) -> Floats:
            cells = np.zeros(constant.shape)
            np.add.at(cells, (truth, actions), values * factor**power)
            return cells

        squares = groups.found.get(("sum", "square"), groups.count)
        sums = with_constant_costs(total(groups.weight, 1), total(squares, 2), constant)
        for terms, name in self._varying.items():  # add each row's own part to the constant
            here = np.array([[cell.terms == terms for cell in row] for row in prices.cells])
            once, twice, square = (
                total(groups.found["sum", name + part], power) * here
                for part, power in zip("abc", (1, 2, 2), strict=True)
            )
            sums[2:] += once, twice, square + 2 * constant * twice
        return sums


def _key(rule: int, member: int) -> str:
    return f"action{rule}_{member}"
