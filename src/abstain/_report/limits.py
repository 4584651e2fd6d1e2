"""Whether a goal's limits were kept on some rows."""

from __future__ import annotations

from collections.abc import Mapping
from typing import NamedTuple

from abstain._assess.figures import show
from abstain._assess.intervals import Interval
from abstain._assess.measures import Evaluation
from abstain._goals.limits import FLOORS, Budget, Goal, Target, spend_limit_of
from abstain._report.names import NAMES


class Limit(NamedTuple):
    """A limit, and the figure that it is about."""

    name: str
    title: str
    bound: float
    value: float | None
    interval: Interval | None

    @property
    def is_met(self) -> bool | None:
        return None if self.value is None else self.allows(self.value)

    @property
    def strain(self) -> float:
        """The share of the limit's allowance that is used, which is over 1 for a miss."""
        if self.value is None:
            return 1.0
        used, allowed = self.value, self.bound
        if is_floor(self.name):
            used, allowed = 1 - used, 1 - allowed
        return used / max(allowed, 1e-12)

    def allows(self, value: float) -> bool:
        excess = self.bound - value if is_floor(self.name) else value - self.bound
        return excess <= 2e-9 * self.bound


def is_floor(name: str) -> bool:
    return name in (*FLOORS, "improvement")


def limit_text(name: str, bound: float) -> str:
    return f"at {'least' if is_floor(name) else 'most'} {show(name, bound)}"


def limits_of(goal: Goal | None) -> dict[str, float]:
    """Every limit that a goal sets, by the name of its measure."""
    if not isinstance(goal, Budget | Target):
        return {}
    limits = goal._limits if isinstance(goal, Target) else {}
    others = {"spend": spend_limit_of(goal), "abstention": goal.max_abstention}
    return limits | {name: bound for name, bound in others.items() if bound is not None}


def checked_limits(
    limits: Mapping[str, float], result: Evaluation, unreviewed: Evaluation | None = None
) -> list[Limit]:
    """Each limit beside its figure. An improvement is measured from `unreviewed`."""
    found = []
    for name, bound in limits.items():
        title, value, interval = NAMES[name], getattr(result, name, None), None
        if name == "improvement":
            before, after = unreviewed and unreviewed.cost_per_answer, result.cost_per_answer
            value = 1 - after / before if before and after is not None else None
        elif name == "ppv" and not result._rule._judging.sides:
            title = "Lowest precision of any class"
            value = min(
                (share for share in result._precisions() if share is not None), default=None
            )
        else:
            interval = result.intervals[name]
        found.append(Limit(name, title, bound, value, interval))
    return found
