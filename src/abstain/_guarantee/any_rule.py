"""Candidates for any kind of rule: its best on the learning rows, for a range of goals."""

from __future__ import annotations

import math
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from abstain._assess.evaluate import measure
from abstain._errors import InfeasibleError, InputError
from abstain._goals.limits import SIDED, Budget, Goal, Target, refuse_limits, seeks_total_cost
from abstain._guarantee.evidence import counts_of, passes
from abstain._guarantee.grouped import counts_by_group, group_count
from abstain._guarantee.issuing import refuse_random
from abstain._guarantee.sequence import LEARNING_SHARE, Counts, flipped, safety
from abstain._guarantee.shortfall import shortfall
from abstain._guarantee.trial import Trial
from abstain._rows.in_memory import MemoryRows
from abstain._rules.rule import Rule

R = TypeVar("R", bound=Rule)
_STEPS = np.linspace(0, 1, 30)


def certified(
    trial: Trial,
    learn: Callable[[MemoryRows, Goal], R],
    can_tie: bool = False,
    can_spend_less: bool = False,
    has_sides: bool = False,
) -> R:
    """The best rule that can be certified, for a `Budget` or limits on errors.

    Args:
        learn: Fits the kind's rule for a goal without a confidence.
        can_tie: Whether the rule for a budget of zero may still abstain on a new row.
        can_spend_less: Whether a rule that never abstains can trade more errors for less expense.
        has_sides: Whether `learn` takes limits on PPV, NPV, FNR and FPR. The candidates for a
            target are then its own best rules for tighter limits.
    """
    goal = trial.goal
    if not has_sides:
        refuse_limits(goal, SIDED, "With confidence, this kind of rule", "Limit error instead.")

    def fitted(rows: MemoryRows, goals: Iterable[Goal]) -> list[R]:
        rules = []
        for each in goals:
            with suppress(InfeasibleError):
                rules.append(learn(rows, each)._with(notes=()))
        return rules

    def by_coverage(rows: MemoryRows, every: int = 1) -> list[R]:
        most = 0.9 if goal.max_abstention is None else _budget_for(trial, 0)
        shares = dict.fromkeys(most * _STEPS[::every][::-1] ** 1.5)
        return fitted(rows, map(Budget, shares))

    if isinstance(goal, Budget):
        budgets = goal.max_abstention * _STEPS**0.5
        rules = fitted(trial.learning, (Budget(share, costs=goal.costs) for share in budgets))
        if not can_tie:  # a rule that cannot abstain needs no test, so it learns from every row
            never = fitted(trial.rows, [Budget(0, costs=goal.costs)])
            rules = never + [rule for rule in rules if rule != rules[0]]
    elif has_sides:
        rules = fitted(trial.learning, (_tightened(trial, goal, step) for step in _STEPS))
        rules = rules or by_coverage(trial.learning, 6)
    elif seeks_total_cost(goal):
        # The learning rows may put the limits out of reach, or flatter a rule that just meets them.
        rules = fitted(trial.learning, (_tightened(trial, goal, step) for step in _STEPS))
        cautious = by_coverage(trial.learning, 6)
        rules = cautious[:2] + rules if rules else cautious
    else:
        rules = by_coverage(trial.learning)
        if can_spend_less:
            loose = (_tightened(trial, goal, step) for step in _STEPS[::2])
            rules += [rule for rule in fitted(trial.learning, loose) if not rule.shares[None]]
    return last_certified(
        [*dict.fromkeys(rules)],
        trial,
        first_never_abstains=not can_tie,
        in_hindsight=lambda: by_coverage(trial.rows, 4),
    )


def _tightened(trial: Trial, goal: Target, step: float) -> Target:
    """The goal without its confidence, from far stricter at step 0 to a little looser at 1."""
    scale = 0.2 + step
    limits: dict[str, Any] = {
        name: flipped(name, min(scale * trial.ceilings[name], 1.0)) for name in goal._limits
    }
    budget = None if goal.max_abstention is None else _budget_for(trial, step)
    return replace(goal, **limits, max_abstention=budget, confidence=None)


def _budget_for(trial: Trial, step: float) -> float:
    """A budget on the learning rows, from one that is likely to pass to the goal's own."""
    share = trial.goal.max_abstention
    assert share is not None
    units = group_count(trial.learning) or len(trial.learning)
    noise = math.sqrt(share * (1 - share) / units)
    return max(share - 2.5 * (1 - step) * noise, 0.0)


def last_certified(
    candidates: Sequence[R],
    trial: Trial,
    *,
    first_never_abstains: bool = False,
    in_hindsight: Callable[[], Sequence[R]] = tuple,
) -> R:
    """Test candidates in order, and return the best that passes, with its certificate and shares.

    Args:
        candidates: Rules that were made from the learning rows alone, each better than the one
            before if it passes: for a `Target` by rising coverage or falling cost, for a `Budget`
            by rising abstention. For a `Target`, those before the likeliest to pass are skipped.
        first_never_abstains: Whether the first candidate answers every possible row, so that it
            meets a `Budget` without a test.
        in_hindsight: Gives rules fitted to all the rows, which only help to explain a failure.

    Raises:
        InfeasibleError: The first candidate tested fails.
    """
    goal = trial.goal
    sound: list[R] = []
    if isinstance(goal, Target):
        learning = _counts(candidates, trial.learning, trial)
        start = int(safety(learning, trial.ceilings, trial.risk).argmax())
    elif first_never_abstains:
        start, sound = 1, [candidates[0]]
    elif goal.max_abstention:
        start = 0
    else:
        raise InputError(
            "A budget of 0 cannot be certified for this kind of rule: no number of rows proves "
            "that it never abstains. Allow some abstention, or leave out confidence."
        )
    for rule in candidates[start:]:
        refuse_random(rule)
        if not len(trial.held_out) or not passes(rule, trial.held_out, trial.ceilings, trial.risk):
            break
        sound.append(rule)
    if not sound:
        seen = _counts([*candidates, *in_hindsight()], trial.rows, trial)
        raise shortfall(seen, trial.ceilings, trial.risk, 1 - LEARNING_SHARE)
    by_cost = isinstance(goal, Target) and seeks_total_cost(goal)
    best = best_of_sound(sound, trial) if by_cost else sound[-1]
    shares = trial.rows.shares(best._actions(trial.rows.cases), len(best._answers))
    return best._with(shares=shares, certificate=trial.certificate())


def best_of_sound(rules: Sequence[R], trial: Trial) -> R:
    """Of rules whose certificates hold together, the best for a target, judged on all the rows."""
    results = measure(rules, trial.rows, trial.goal.costs)
    if seeks_total_cost(trial.goal):
        merits = [(result.cost or 0.0, result.abstention) for result in results]
    else:
        merits = [(result.abstention or 0.0, result.spend) for result in results]
    return rules[merits.index(min(merits))]


def _counts(rules: Sequence[Rule], rows: MemoryRows, trial: Trial) -> Counts:
    if rows.groups is not None:
        return counts_by_group(rules, rows, trial.ceilings)
    return counts_of(measure(rules, rows, None), trial.ceilings)
