"""Where a plan stands, in words."""

from __future__ import annotations

import numpy as np

from abstain._errors import InfeasibleError
from abstain._labelling.chances import stated_chance
from abstain._labelling.state import State
from abstain._labelling.walk import Walk
from abstain._text import amount, counted, percent
from abstain._types import Bools

_SIMULATIONS, _ROUNDS = 9, 10


def described(state: State) -> str:
    """What the labels so far certify, or before the first, whether they can be enough."""
    more = len(state.wanted(1)) > 0
    if more and not state.used:
        return _outlook(state)
    bounds = state.certified()
    if bounds is None:
        result = "no rule is certified yet" if more else "no rule is certified"
    else:
        result = f"the certified rule answers {percent(state.pool.coverage(bounds))} of the pool"
    return (
        f"After {state.used:,} of at most {counted(state.max_labels, 'label')}, {result}."
        f"{'' if more else ' The plan has ended.'}"
    )


def not_certified(state: State) -> InfeasibleError:
    so_far = counted(state.used, "label")
    if len(state.wanted(1)):
        message = f"No rule is certified yet, after {so_far}. Go on with ask and tell."
        return InfeasibleError(message, reason="too_few_rows", rows_needed=state.max_labels)
    causes = " ".join(_cause(walk, state) for walk in state.walks)
    return InfeasibleError(
        f"No rule is certified, and the plan has stopped after {so_far}. {causes} Trying again "
        "with another limit or more labels is a second test, so draw a new pool for it.",
        reason="too_few_rows",
    )


def _cause(walk: Walk, state: State) -> str:
    rows, untold, wrong = walk.first_stream(state.classes)
    room = f"the {counted(state.max_labels, 'label')} allowed"
    if len(rows) < walk.candidates.horizon:
        room = f"the {len(rows):,} such rows that the pool has for the test"
    errors, seen = int(wrong.sum()), int((~untold).sum())
    slip = (
        " So many suggest a slip: check the score, kind (--kind), lower_is_positive "
        "(--lower-is-positive) and which label is positive."
    )
    return (
        f"For {walk.limit.name}, the safest rule showed {counted(errors, 'error')} in "
        f"{counted(seen, 'row')}, and cannot pass within {room}."
        + (slip if errors > max(seen / 3, 3 * walk.limit.ceiling * seen) else "")
    )


def _outlook(state: State) -> str:
    labels, chance = counted(state.max_labels, "label"), stated_chance(state.pool)
    if chance is None:
        return (
            f"{labels} can be enough, if the safest rows hold few errors. The scores are not "
            f"probabilities, so the first {len(state.pilot)} labels show what they mean."
        )
    if not state.walks:
        return (
            f"{labels} are unlikely to be enough: if the scores are true probabilities, too few "
            "rows of the pool are safe enough for the goal. In case they are not, the first "
            f"{len(state.pilot)} labels show what they mean."
        )
    rising = state.pool.rising
    nearest = rising[state.pool.untested].searchsorted(rising).clip(max=len(chance) - 1)
    draws = np.random.default_rng(0)
    reached = [
        _simulated_coverage(state, draws.random(len(rising)) < chance[nearest])
        for _ in range(_SIMULATIONS)
    ]
    usual = float(np.median(reached))
    if usual:
        return (
            f"{labels} can be enough. If the scores are true probabilities, the rule will answer "
            f"about {amount(100 * usual, 2)}% of the pool. An overconfident model can get far less."
        )
    return (
        f"{labels} are unlikely to be enough, if the scores are true probabilities. Allow more, "
        "or give a larger pool."
    )


def _simulated_coverage(state: State, truth: Bools) -> float:
    """The share of the pool that the plan would certify with these labels."""
    batch = max(state.max_labels // _ROUNDS, 1)
    while len(rows := state.wanted(batch)):
        state = state.told(rows, truth[rows].view(np.int8))
    bounds = state.certified()
    return state.pool.coverage(bounds) if bounds else 0.0
