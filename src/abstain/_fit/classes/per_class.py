"""Gates that tell the answered classes apart: one for each, or one that keeps each precise."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from abstain._errors import InfeasibleError, InputError, listed, shown
from abstain._fit.gate import best_gate, certified_gate, gate_at
from abstain._fit.problem import Problem
from abstain._fit.remarks import notes_on_gap
from abstain._goals.costs import Costs
from abstain._goals.limits import Goal, Target, budget_of, has_extras
from abstain._guarantee.shortfall import round_up
from abstain._guarantee.trial import Trial
from abstain._rules.kinds.gate import Gate, constant_gate
from abstain._rules.saving.record import Record
from abstain._solve.curve.expected_tally import expected_under, smoothed
from abstain._solve.families.knapsack import Knapsack
from abstain._solve.families.linear import Found, best_of, window_totals
from abstain._solve.families.listed import Listed
from abstain._solve.narrowing.in_memory import tally_for
from abstain._solve.sample import Sample
from abstain._solve.segments.curves import Curves
from abstain._solve.tally import TOLERANCE, Tally, above
from abstain._solve.window.exact import solve
from abstain._solve.window.target import out_of_reach
from abstain._types import Bools, Floats, Ints


def refuse_several_limits(goal: Goal) -> None:
    """A knapsack shares out one limit among the classes. Each class's precision is its own."""
    if not isinstance(goal, Target) or goal.max_abstention == 0:
        return
    per_answer = [name for name in goal._limits if name not in ("ppv", "overall_error")]
    shared = per_answer[:1] + [name for name in goal._limits if name == "overall_error"]
    if budget_of(goal) < 1:
        shared.append("max_abstention")
    if len(shared) > 1:
        raise InputError(
            "A gate for each class (per_class) cannot be solved exactly for "
            f"{' and '.join(shared)} together. Keep one of them, or use a shared gate."
        )


def gates_by_class(
    problem: Problem, sample: Sample, answer: Ints, lower: bool
) -> tuple[list[Gate], Record]:
    """The best gate for each class, all under one goal, and their digits and notes."""
    goal, classes = problem.goal, problem.rows.classes[: len(problem.loaded.scores)]
    tallies = _by_answer(problem, sample, answer, lower)
    ordered = [tally.positive_high(lower) for tally in tallies.values()]
    notes: list[str] = []
    if isinstance(goal, Costs):  # the classes do not interact
        cuts = [solve(tally, goal)[1] for tally in ordered]
    else:
        found = _best_cuts(ordered, [_precise(tally, goal) for tally in ordered], goal, ordered)
        cuts = found.choice
        notes += notes_on_gap(found, goal)
    gates = {k: gate_at(tallies[k], cut, lower) for k, cut in zip(tallies, cuts, strict=True)}
    shut = [classes[k] for k, gate in gates.items() if gate == constant_gate(False, lower)]
    if shut:
        notes.append(f"No confidence is high enough to answer {listed(shut)}.")
    unseen = [k for k in range(len(classes)) if k not in gates]
    if unseen:
        if isinstance(goal, Target) and goal.max_abstention == 0:
            gate, fate = constant_gate(True, lower), "is always answered"
        elif isinstance(goal, Target):
            gate, fate = constant_gate(False, lower), "is never answered"
        else:
            gate, fate = best_gate(problem, sample, lower), "has the best shared threshold"
        gates |= dict.fromkeys(unseen, gate)
        names = listed(classes[k] for k in unseen)
        notes.append(f"A class that is the best on no fitting row {fate}: {names}.")
    digits = max(gates[k]._record.digits for k in tallies)
    return [gates[k] for k in range(len(classes))], Record(digits=digits, notes=tuple(notes))


def certified_for_precision(
    trial: Trial, sample: Sample, answer: Ints, lower: bool
) -> tuple[list[Gate], Record]:
    """For each class, a gate that is certified on its own answers, at an equal part of the risk."""
    goal, classes = trial.goal, trial.rows.classes[: len(trial.rows.scores)]
    if set(trial.ceilings) != {"ppv"} or has_extras(goal):
        raise InputError(
            "With confidence, a precision for each class (ppv) must be the only limit, and the "
            "least abstention the aim. Leave out the rest, or leave out confidence."
        )
    own = Target(error=trial.ceilings["ppv"], confidence=trial.confidence)
    gates, errors = {}, {}
    for k in np.unique(answer).tolist():
        rows = (answer == k).nonzero()[0]
        part = Trial(trial.rows.take(rows), own, "exact", trial.random_state).part(1 / len(classes))
        try:
            gates[k] = certified_gate(part, sample.take(rows), lower)
        except InfeasibleError as error:
            errors[k] = error
    if not gates:
        raise _no_class_certified(errors, classes, np.bincount(answer))
    shut = [label for k, label in enumerate(classes) if k not in gates]
    note = f"The rule never answers {listed(shut)}: that precision could not be certified."
    tested = sum(gate.certificate.rows for gate in gates.values() if gate.certificate)
    record = Record(
        digits=max(gate._record.digits for gate in gates.values()),
        notes=(note,) if shut else (),
        certificate=trial.certificate(tested, each="class"),
    )
    return [gates.get(k, constant_gate(False, lower)) for k in range(len(classes))], record


def _no_class_certified(
    errors: Mapping[int, InfeasibleError], classes: Sequence[Any], sizes: Ints
) -> InfeasibleError:
    """The error of the class that more rows would help soonest, for the rows of all classes."""
    k = min(errors, key=lambda k: (errors[k].rows_needed or math.inf) / sizes[k])
    error = errors[k]
    bound = error.best["error"]
    return InfeasibleError(
        f"No class has a certified precision. Take the {sizes[k]:,} rows on which "
        f"{shown(classes[k])} is the best class, where an error is a wrong answer of it. {error}",
        reason=error.reason,
        best={"ppv": None if bound is None else 1 - bound},
        rows_needed=error.rows_needed and round_up(error.rows_needed * sizes.sum() / sizes[k]),
    )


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
    (cut,) = _best_cuts([whole], [failing.cumsum()[:-1] == 0], problem.goal, parts).choice
    return gate_at(tally, cut, lower)


def _by_answer(problem: Problem, sample: Sample, answer: Ints, lower: bool) -> Mapping[int, Tally]:
    """A tally for each class that is the best on some row with weight."""
    groups = np.split(answer.argsort(kind="stable"), np.bincount(answer).cumsum()[:-1])
    parts = {
        k: sample.take(rows)
        for k, rows in enumerate(groups)
        if len(rows) and (sample.weight is None or sample.weight[rows].any())
    }
    is_for_precision = isinstance(problem.goal, Target) and problem.goal.ppv is not None
    if problem.method != "smooth" or is_for_precision:  # that must rest on a class's own rows
        return {k: _tally(problem, part, lower) for k, part in parts.items()}
    # The classes borrow from each other, as segments do.
    kept = np.arange(len(sample)) if sample.weight is None else sample.weight.nonzero()[0]
    curves = Curves(sample.take(kept), answer[kept].astype(np.intp), len(groups))
    tallies = {}
    for k, part in parts.items():
        counted = part.tally()
        tallies[k] = expected_under(curves.chance(k)[curves.bin_of(counted.low)], part, counted)
    return tallies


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
) -> Found[list[int]]:
    """A cut for each tally. `classes` tell the best precision, should that be out of reach."""
    if isinstance(goal, Target) and not any(mask[:-1].any() for mask in allowed):
        precisions = [above(t.positive)[:-1] / above(t.weight)[:-1] for t in classes]
        best = max(p.max() for p in precisions)
        if len(tallies) < len(classes):
            best = _best_shared_precision(tallies[0], classes, precisions)
        raise out_of_reach(goal, {"ppv": float(best)})
    # It never pays to abstain on one more group if its answers are right and free.
    futile = [(t.negative == 0) & (t.costs[1] == 0) for t in tallies]
    cuts = [
        (mask & ~np.append(False, mask[:-1] & skip)).nonzero()[0]
        for mask, skip in zip(allowed, futile, strict=True)
    ]
    lists = [window_totals(tally, 0, each) for tally, each in zip(tallies, cuts, strict=True)]
    baseline = sum(t.costs[1].sum() for t in tallies) / sum(t.weight.sum() for t in tallies)
    if len(lists) == 1:
        alone = best_of(Listed(lists[0]), goal, baseline)
        return Found([int(cuts[0][alone.choice])], alone.totals)
    found = best_of(Knapsack(lists), goal, baseline)
    return found._replace(
        choice=[int(each[at]) for each, at in zip(cuts, found.choice, strict=True)]
    )


def _best_shared_precision(whole: Tally, classes: list[Tally], precisions: list[Floats]) -> float:
    worst = np.ones(len(whole))
    for tally, precision in zip(classes, precisions, strict=True):
        np.minimum(worst, np.append(precision, 1)[tally.low.searchsorted(whole.low)], out=worst)
    return float(worst.max())
