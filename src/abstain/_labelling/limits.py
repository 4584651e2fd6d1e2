"""The goals that a labelling plan takes, as one test for each limit."""

from __future__ import annotations

from typing import Any, NamedTuple

from abstain._errors import InputError, shown, unknown
from abstain._goals.limits import Target
from abstain._guarantee.sequence import ceilings_of

_OF_A_GATE = [{"error"}, {"overall_error"}]
_TAKEN = {"window": [*_OF_A_GATE, {"ppv"}, {"npv"}, {"ppv", "npv"}], "gate": _OF_A_GATE}


class Limit(NamedTuple):
    """A ceiling on a rate of errors, and its part of the risk.

    Attributes:
        negative: Whether the rules that are tested against it may answer negative.
        positive: Whether they may answer positive, or for a gate, keep an answer.
    """

    name: str
    ceiling: float
    risk: float
    negative: bool
    positive: bool

    @property
    def counts_every_row(self) -> bool:
        """Whether a row that is not answered is a trial too, which needs no label."""
        return self.name == "overall_error"


def limits_in(goal: Any, kind: Any) -> list[Limit]:
    """The goal's limits, which share its risk equally."""
    if not isinstance(kind, str) or kind not in _TAKEN:
        raise unknown("kind", kind, _TAKEN)
    if not isinstance(goal, Target) or goal.confidence is None:
        raise InputError(
            "goal must be a Target with a confidence, such as Target(error=0.05, "
            f"confidence=0.95), not {shown(goal)}."
        )
    ceilings = ceilings_of(goal)
    by_cost = goal.minimize == "cost" or goal.max_abstention is not None
    if by_cost or set(ceilings) not in _TAKEN[kind]:
        more = ", or on ppv, npv or both" if kind == "window" else ""
        raise InputError(
            f"Cannot choose the rows to label for {shown(goal)}. For a {kind}, the goal must be "
            f"the least abstention within a limit on error or on overall_error{more}."
        )
    for name, ceiling in ceilings.items():
        if not 0 < ceiling < 1:
            raise InputError(f"To be certified, {name} must lie strictly between 0 and 1.")
    risk = (1 - goal.confidence) / len(ceilings)
    return [
        Limit(name, ceiling, risk, kind == "window" and name != "ppv", name != "npv")
        for name, ceiling in ceilings.items()
    ]
