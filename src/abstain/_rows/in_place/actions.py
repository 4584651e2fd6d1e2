"""What rules do on rows in place: one group-by on the class and each rule's own expression."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from abstain._backends.ops import ABSTAIN
from abstain._goals.expression import Linear
from abstain._goals.prices import Prices
from abstain._io.engines.view import Aggregate
from abstain._rows.base import Cases, Decided, Decider
from abstain._rows.in_place.queries import Groups, Queries, Query
from abstain._rows.sums import Sums, at_constant_costs, dearest_of
from abstain._solve.narrowing.counted import CountedTally
from abstain._types import Floats, Ints


def decided_by_query(
    source: Queries, rules: Sequence[Decider], prices: Sequence[Prices]
) -> Decided:
    """The rows grouped by class and by the action of each rule."""
    cells = (cell for each in prices for row in each.cells for cell in row)
    distinct = dict.fromkeys(cell.terms for cell in cells if cell.terms)
    varying = {terms: f"cost{at}" for at, terms in enumerate(distinct)}
    groups = source.group_all(partial(_query, source, rules, varying))
    actions = [groups.found[f"action{at}"].astype(np.intp) for at in range(len(rules))]
    missing = [
        float(groups.count[(groups.found.get(f"lacks{at}", 0) > 0) & (own == ABSTAIN)].sum())
        for at, own in enumerate(actions)
    ]
    return Decided(groups.truth, actions, missing, partial(_sums, source, groups, varying))


def decided_by_bin(source: Queries, rules: Sequence[Decider], bins: CountedTally) -> Decided:
    """The same without a pass, if rows are alike and no rule has a threshold inside a bin."""
    groups = Groups(np.arange(2).repeat(len(bins)), bins.counts.ravel(), {})
    actions = [rule._actions(Cases([np.tile(bins.tally.low, 2)])) for rule in rules]
    return Decided(groups.truth, actions, [0] * len(rules), partial(_sums, source, groups, {}))


def _query(source: Queries, rules: Sequence[Decider], varying: Mapping[Any, str]) -> Query:
    ops, cases, keys = source.ops, source.cases, {}
    for at, rule in enumerate(rules):
        keys[f"action{at}"] = rule._act(ops, cases)
        lacks = rule._lacks(ops, cases)
        if lacks is not False:
            keys[f"lacks{at}"] = ops.case([(lacks, ops.whole(1))], ops.whole(0))
    values = {"square": source.weighing(source.weight)} if source.has_weights else {}
    bare = {name: Linear(0.0, terms).value(cases.columns) for terms, name in varying.items()}
    for name, unweighted in bare.items():
        cost = source.weighing(unweighted)
        values |= {f"{name}a": cost, f"{name}b": source.weighing(cost), f"{name}c": cost * cost}
    sums: list[Aggregate] = [("sum", name) for name in values]
    return Query(keys, values | bare, [*sums, *(("max", name) for name in bare)])


def _sums(
    source: Queries,
    groups: Groups,
    varying: Mapping[Any, str],
    truth: Ints,
    actions: Ints,
    prices: Prices,
) -> Sums:
    constant = prices.matrix
    factor = 1.0 if source.prevalence is None else np.take(source.class_weight, groups.truth)

    def total(values: Floats, power: int) -> Floats:
        cells = np.zeros(constant.shape)
        np.add.at(cells, (truth, actions), values * factor**power)
        return cells

    squares = groups.found.get(("sum", "square"), groups.count)
    sums = at_constant_costs(total(groups.weight, 1), total(squares, 2), constant).totals
    for terms, name in varying.items():  # add each row's own part to the constant
        here = np.array([[cell.terms == terms for cell in row] for row in prices.cells])
        once, twice, square = (
            total(groups.found["sum", name + part], power) * here
            for part, power in zip("abc", (1, 2, 2), strict=True)
        )
        sums[2:] += once, twice, square + 2 * constant * twice
    live = groups.weight > 0
    return Sums(
        sums,
        dearest_of(prices, truth[live], lambda terms: groups.found["max", varying[terms]][live]),
    )
