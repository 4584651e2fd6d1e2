"""The bounds that passed, as a rule with its certificate."""

from __future__ import annotations

import math

import numpy as np

from abstain._guarantee.issuing import issue
from abstain._labelling.pool import Bounds
from abstain._labelling.state import State
from abstain._labelling.walk import UNTOLD
from abstain._rows.base import Cases
from abstain._rules.deciding.scale import scales_of
from abstain._rules.kinds.gate import Gate
from abstain._rules.kinds.window import Window
from abstain._rules.rule import Rule
from abstain._rules.saving.record import digits_for


def certified_rule(state: State, bounds: Bounds) -> Rule:
    """The rule, which remembers the pool's shares. A limit on an answer never given is left out."""
    pool, goal = state.pool, state.goal
    assert goal.confidence is not None
    idle = {"npv": bounds.lower == -math.inf, "ppv": bounds.upper == math.inf}
    claims = {name: limit for name, limit in goal._limits.items() if not idle.get(name)}
    notes = [
        f"The limit on {name} is not certified, so the rule never gives that answer."
        for name in goal._limits
        if name not in claims
    ]
    rule = _rule(state, bounds)
    actions = len(rule.labels) + 1
    sizes = np.bincount(rule._actions(Cases([pool.scores])) % actions, minlength=actions)
    scored = np.sort(pool.scores[~np.isnan(pool.scores)])
    gaps = []
    for threshold in rule._thresholds.values():
        at = scored.searchsorted(threshold)
        if 0 < at < len(scored):
            gaps.append((scored[at - 1], threshold, scored[at]))
    labelled = int(np.count_nonzero(state.classes[pool.tested] != UNTOLD))
    return rule._with(
        [state.score_column] if state.score_column else (),
        goal=goal,
        method="labelling",
        rows=len(pool),
        shares=tuple((sizes / len(pool)).tolist()),
        digits=digits_for(gaps),
        notes=tuple(notes),
        scales=scales_of([(scored[0], scored[-1])]),
    )._with(certificate=issue(goal.confidence, claims, labelled))


def _rule(state: State, bounds: Bounds) -> Rule:
    (lower, upper), flipped = bounds, state.pool.lower_is_positive
    if flipped:
        lower, upper = _turned(upper), _turned(lower)
    if state.kind == "gate":
        return Gate(lower if flipped else upper, lower_is_positive=flipped)._with(
            verdicts=tuple(state.labels)
        )
    return Window(lower, upper, labels=state.labels, lower_is_positive=flipped)


def _turned(bound: float) -> float:
    """-s < t says that s > -t, and so that s is at least the next number after -t."""
    return -bound if math.isinf(bound) else math.nextafter(-bound, math.inf)
