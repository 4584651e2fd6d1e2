"""The best random choice between two windows: Pietraszek's optimum between hull vertices.

Over all mixtures of windows, the least cost E at abstention A is convex in A, and its vertices
are the windows that minimise E + price * A for some price. Take a vertex on each side of the
goal, and solve at the price that makes them tie. Either that finds a vertex between them, which
replaces one of the two, or they are neighbours and the optimum lies on the edge that joins them.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import NamedTuple

from abstain._errors import InputError
from abstain._goals.limits import SIDED, Goal, Target, budget_of, refuse_extras, seeks_total_cost
from abstain._solve.tally import TOLERANCE, Cuts, Tally
from abstain._solve.window.target import Conditions, unreachable
from abstain._solve.window.total_cost import least_total_cost, window_cost


class _Vertex(NamedTuple):
    cuts: Cuts
    cost: float
    abstained: float
    answered: float


def best_mixture(tally: Tally, goal: Goal) -> list[tuple[float, Cuts]]:
    """One or two windows, the narrower first, each with its probability."""
    weight, costs = tally.weight, tally.costs.copy()
    if not seeks_total_cost(goal):
        costs[2] = 0

    def vertex(price: float, budget: float = 1.0) -> _Vertex:
        charged = costs.copy()
        charged[2] += price * weight
        i, j = cuts = least_total_cost(charged, weight, budget)
        answered = float(weight[:i].sum() + weight[j:].sum())
        return _Vertex(cuts, window_cost(costs, cuts), float(weight[i:j].sum()), answered)

    if isinstance(goal, Target):
        refuse_extras(goal, 'method="randomized"', 'Use "exact", "smooth" or "bagged".')
        rates = [name for name in goal._limits if name in SIDED]
        if rates:
            raise InputError(
                f'method="randomized" cannot take a limit on {" or ".join(rates)}. It solves '
                "Costs, Budget, and a Target on error, cost_per_answer or improvement."
            )
        conditions = Conditions(tally, goal)
        ratio = (conditions.ratio() or 0.0) * (1 + TOLERANCE / 2)
        inner, outer, chance = _crossing(vertex, lambda v: v.cost - ratio * v.answered)
        if chance and not outer.answered:
            raise unreachable(conditions)
    else:
        budget = budget_of(goal) * float(weight.sum())
        inner, outer, chance = _crossing(vertex, lambda v: budget - v.abstained)
        if not seeks_total_cost(goal) and not outer.answered:
            chance = 0  # along the last edge, the cost per answer no longer falls
    if chance < TOLERANCE**1.5:
        return [(1.0, inner.cuts)]
    if chance > 1 - TOLERANCE**1.5:
        return [(1.0, outer.cuts)]
    return [(1 - chance, inner.cuts), (chance, outer.cuts)]


def _crossing(
    vertex: Callable[..., _Vertex], short: Callable[[_Vertex], float]
) -> tuple[_Vertex, _Vertex, float]:
    """The edge on which `short` falls to zero, and how far along it that happens."""
    inner, outer = vertex(0.0, budget=0.0), vertex(0.0)
    if short(inner) <= 0:
        return inner, inner, 0.0
    if short(outer) > 0 and outer.answered:
        return outer, outer, 0.0
    while outer.abstained > inner.abstained:
        price = max(inner.cost - outer.cost, 0.0) / (outer.abstained - inner.abstained)
        middle = vertex(price)
        if not inner.abstained < middle.abstained < outer.abstained:
            break
        inner, outer = (middle, outer) if short(middle) > 0 else (inner, middle)
    gap = short(inner) - short(outer)
    return inner, outer, min(short(inner) / gap, 1.0) if gap > 0 else 1.0
