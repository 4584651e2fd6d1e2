"""Gates that tell the answered classes apart: one for each, or one that keeps each precise."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from abstain._errors import listed
from abstain._fit.gate import best_gate, gate_at
from abstain._fit.problem import Problem
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, Target
from abstain._rules.gate import Gate
from abstain._rules.record import Record
from abstain._solve.curve.expected_tally import smoothed
from abstain._solve.families.knapsack import Knapsack
from abstain._solve.families.linear import best_of, out_of_reach
from abstain._solve.narrowing.in_memory import tally_for
from abstain._solve.sample import Sample
from abstain._solve.tally import TOLERANCE, Tally, above, below
from abstain._solve.window.exact import solve
from abstain._types import Bools, Floats, Ints


def gates_by_class(
    problem: Problem, sample: Sample, answer: Ints, lower: bool
) -> tuple[list[Gate], Record]:
    """The best gate for each class, all under one goal, and their digits and notes."""
    goal, classes = problem.goal, problem.rows.classes
    tallies = _by_answer(problem, sample, answer, lower)
    ordered = [tally.positive_high(lower) for tally in tallies.values()]
    if isinstance(goal, Costs):  # the classes do not interact
        cuts = [solve(tally, goal)[1] for tally in ordered]
    else:
        cuts = _best_cuts(ordered, [_precise(tally, goal) for tally in ordered], goal, ordered)
    gates = {k: gate_at(tallies[k], cut, lower) for k, cut in zip(tallies, cuts, strict=True)}
    notes = []
    if shut := [classes[k] for k, gate in gates.items() if gate._is_shut]:
        notes.append(f"No confidence is high enough to answer {listed(shut)}.")
    if unseen := [k for k in range(len(classes)) if k not in gates]:
        if isinstance(goal, Target):
            gate, fate = Gate._constant(False, lower), "is never answered"
        else:
            gate, fate = best_gate(problem, sample, lower), "has the best shared threshold"
        gates |= dict.fromkeys(unseen, gate)
        names = listed(classes[k] for k in unseen)
        notes.append(f"A class that is the best on no fitting row {fate}: {names}.")
    digits = max(gates[k]._record.digits for k in tallies)
    return [gates[k] for k in range(len(classes))], Record(digits=digits, notes=tuple(notes))


def shared_for_precision(problem: Problem, sample: Sample, lower: bool, answer: Ints) -> Gate:
    """The one gate that abstains least while every class that it answers is precise enough."""
    tally = _tally(problem, sample, lower)
    whole = tally.positive_high(lower)
    parts = [
        part.positive_high(lower) for part in _by_answer(problem, sample, answer, lower).values()
    ]
    failing = np.zeros(len(whole) + 2, dtype=np.intp)
    for part in parts:
        # A class's cut c stands for the shared cuts from edges[c] up to edges[c + 1].
        edges = np.append(0, whole.low.searchsorted(part.low, side="right"))
        failing[edges] += np.diff((~_precise(part, problem.goal)).astype(int), prepend=0)
    (cut,) = _best_cuts([whole], [failing.cumsum()[:-1] == 0], problem.goal, parts)
    return gate_at(tally, cut, lower)


def _by_answer(problem: Problem, sample: Sample, answer: Ints, lower: bool) -> Mapping[int, Tally]:
    """A tally for each class that is the best on some row with weight."""
    groups = np.split(answer.argsort(kind="stable"), np.bincount(answer).cumsum()[:-1])
    return {
        k: _tally(problem, sample.take(rows), lower)
        for k, rows in enumerate(groups)
        if len(rows) and (sample.weight is None or sample.weight[rows].any())
    }


def _tally(problem: Problem, sample: Sample, lower: bool) -> Tally:
    if problem.method == "smooth":
        return smoothed(sample)
    goal = problem.goal
    return tally_for(sample, [goal], lower) if isinstance(goal, Costs) else sample.tally()


def _precise(tally: Tally, goal: Goal) -> Bools:
    """For each cut, whether the answers above it, if there are any, meet the limit on PPV."""
    if not isinstance(goal, Target) or goal.ppv is None:
        return np.ones(len(tally) + 1, dtype=bool)
    return above(tally.negative) <= (1 - goal.ppv) * (1 + TOLERANCE) * above(tally.weight)


def _best_cuts(
    tallies: list[Tally], allowed: list[Bools], goal: Goal, classes: list[Tally]
) -> list[int]:
    """A cut for each tally. `classes` tell the best precision, should that be out of reach."""
    if isinstance(goal, Target) and not any(mask[:-1].any() for mask in allowed):
        precisions = [above(t.positive)[:-1] / above(t.weight)[:-1] for t in classes]
        best = max(p.max() for p in precisions)
        if len(tallies) < len(classes):
            best = _best_shared_precision(tallies[0], classes, precisions)
        raise out_of_reach(goal, {"ppv": float(best)})
    # It never pays to abstain on one more group if its answers cost nothing.
    cuts = [
        (mask & ~np.append(False, mask[:-1] & (tally.costs[1] == 0))).nonzero()[0]
        for tally, mask in zip(tallies, allowed, strict=True)
    ]
    family = Knapsack([*map(_options, tallies, cuts)])
    baseline = sum(t.costs[1].sum() for t in tallies) / sum(t.weight.sum() for t in tallies)
    choice = best_of(family, goal, baseline).choice
    return [int(each[at]) for each, at in zip(cuts, choice, strict=True)]


def _best_shared_precision(whole: Tally, classes: list[Tally], precisions: list[Floats]) -> float:
    worst = np.ones(len(whole))
    for tally, precision in zip(classes, precisions, strict=True):
        np.minimum(worst, np.append(precision, 1)[tally.low.searchsorted(whole.low)], out=worst)
    return float(worst.max())


def _options(tally: Tally, cuts: Ints) -> Floats:
    """The totals of `linear` for each of the cuts."""
    weight, (_, keep, abstain) = tally.weight, tally.costs
    cost = above(keep)[cuts]
    review = below(abstain)[cuts] if abstain.any() else np.zeros(len(cuts))
    return np.array([below(weight)[cuts], above(weight)[cuts], cost, review, cost])
