"""Candidates for any kind of rule: its best on the learning rows, for a range of budgets."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import TypeVar

import numpy as np

from abstain._assess.evaluate import measure
from abstain._errors import InfeasibleError, InputError
from abstain._goals.limits import SIDED, Budget, Goal, Target, refuse_limits
from abstain._guarantee.sequence import LEARNING_SHARE, Counts, passed, safety
from abstain._guarantee.shortfall import shortfall
from abstain._guarantee.trial import Trial, counts_of, refuse_random
from abstain._rows.in_memory import MemoryRows
from abstain._rules.rule import Rule

R = TypeVar("R", bound=Rule)
_CANDIDATES = 30


def certified(
    trial: Trial,
    learn: Callable[[MemoryRows, Goal], R],
    can_tie: bool = False,
    can_spend_less: bool = False,
) -> R:
    """The best rule that can be certified, for a `Budget` or a limit on error.

    Args:
        learn: Fits the kind's rule for a goal without a confidence.
        can_tie: Whether the rule for a budget of zero may still abstain on a new row.
        can_spend_less: Whether a rule that never abstains can trade more errors for less expense.
    """
    goal, steps = trial.goal, np.linspace(0, 1, _CANDIDATES)
    refuse_limits(goal, SIDED, "With confidence, this kind of rule", "Limit error instead.")
    if isinstance(goal, Budget):
        goals = [Budget(share, costs=goal.costs) for share in goal.max_abstention * steps**0.5]
    else:
        goals = [Budget(share) for share in 0.9 * steps[::-1] ** 1.5]
    rules = [learn(trial.learning, each) for each in goals]
    if can_spend_less and isinstance(goal, Target) and goal.error is not None:
        for error in (goal.error * np.linspace(0.5, 1.2, 15)).clip(max=1):
            with suppress(InfeasibleError):
                if not (rule := learn(trial.learning, Target(error=error))).shares[None]:
                    rules.append(rule)
    candidates = [rule._with(notes=()) for rule in dict.fromkeys(rules)]
    return last_certified(candidates, trial, first_never_abstains=not can_tie)


def last_certified(
    candidates: Sequence[R], trial: Trial, *, first_never_abstains: bool = False
) -> R:
    """Test candidates in order, and return the last that passes, with its certificate and shares.

    Args:
        candidates: Rules that were made from the learning rows alone, each better than the one
            before if it passes: for a `Target` by rising coverage, for a `Budget` by rising
            abstention. For a `Target`, those before the one likeliest to pass are skipped.
        first_never_abstains: Whether the first candidate answers every possible row, so that it
            meets a `Budget` without a test.

    Raises:
        InfeasibleError: The first candidate tested fails.
    """
    goal, limits = trial.goal, (trial.ceilings, trial.risk)

    def counts(rules: Sequence[R], rows: MemoryRows) -> Counts:
        return counts_of(measure(rules, rows, None), trial.ceilings)

    if isinstance(goal, Target):
        start, last = int(safety(counts(candidates, trial.learning), *limits).argmax()), None
    elif first_never_abstains:
        start, last = 1, candidates[0]
    elif goal.max_abstention:
        start, last = 0, None
    else:
        raise InputError(
            "A budget of 0 cannot be certified for this kind of rule: no number of rows proves "
            "that it never abstains. Allow some abstention, or leave out confidence."
        )
    for rule in candidates[start:] if len(trial.held_out) else ():
        refuse_random(rule)
        if not passed(counts([rule], trial.held_out), *limits):
            break
        last = rule
    if last is None:
        raise shortfall(counts(candidates, trial.rows), *limits, 1 - LEARNING_SHARE)
    shares = trial.rows.shares(last._actions(trial.rows.cases), len(last.labels))
    return last._with(shares=shares, certificate=trial.certificate())
