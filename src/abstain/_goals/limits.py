"""Goals that put a limit on abstention, or on the quality of the answers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass

from abstain._errors import InputError, shown
from abstain._goals import checks
from abstain._goals.costs import Costs, call_text, given
from abstain._pickles import Pickled


@dataclass(frozen=True, repr=False)
class Budget(Pickled):
    """Abstain on at most a share of the (weighted) rows, and do the best within it.

    If `costs` prices abstention, the best is the least total cost. Otherwise it is the least
    misclassification cost per answered row. `Budget(0, costs=...)` is the best single threshold.

    Args:
        max_abstention: The share, from 0 to 1.
        costs: The prices; by default every wrong answer costs 1.
        confidence: A level such as 0.95 at which the share is certified for new rows.

    Examples:
        >>> Budget(0.05)
        Budget(max_abstention=0.05)
    """

    max_abstention: float
    _: KW_ONLY
    costs: Costs | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        share = checks.number("max_abstention", self.max_abstention)
        if share > 1 and share.is_integer():
            percent = f" For {share:g}%, write {share / 100:g}." if share <= 100 else ""
            raise InputError(
                f"max_abstention is a share from 0 to 1, not {share:g}.{percent} For a number of "
                f"rows, pass capacity={share:.0f} when deciding."
            )
        _check(self)

    def __repr__(self) -> str:
        return call_text(self)


@dataclass(frozen=True, kw_only=True, repr=False)
class Target(Pickled):
    """Abstain as little as possible while meeting every limit given.

    With only `npv` or `fnr` the rule is a rule-out, which never answers positive. With only
    `ppv` or `fpr` it is a rule-in, which never answers negative.

    Args:
        error: The most wrong answers, as a share of the answered rows.
        cost_per_answer: The most misclassification cost per answered row.
        improvement: The least share by which the cost per answered row falls below that of the
            best single threshold (Pietraszek's f).
        ppv: The least share of positive answers that are right.
        npv: The least share of negative answers that are right.
        fnr: The most positives called negative, as a share of all positives.
        fpr: The most negatives called positive, as a share of all negatives.
        costs: The prices behind `cost_per_answer` and `improvement`; by default every wrong
            answer costs 1.
        confidence: A level such as 0.95 at which the limits are certified for new rows.

    Examples:
        >>> Target(npv=0.99, ppv=0.9)
        Target(ppv=0.9, npv=0.99)
    """

    error: float | None = None
    cost_per_answer: float | None = None
    improvement: float | None = None
    ppv: float | None = None
    npv: float | None = None
    fnr: float | None = None
    fpr: float | None = None
    costs: Costs | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        _check(self)
        if not self._limits:
            raise InputError(
                "Target needs at least one limit: error, cost_per_answer, improvement, ppv, "
                "npv, fnr or fpr."
            )
        if self.error is not None and self.costs is not None and self._limits_cost:
            raise InputError(
                "A limit on error cannot be solved exactly together with cost_per_answer or "
                "improvement under other costs. Keep one of them; ppv, npv, fnr and fpr "
                "combine with either."
            )

    @property
    def _limits(self) -> dict[str, float]:
        return {name: limit for name in LIMITS if (limit := getattr(self, name)) is not None}

    @property
    def _limits_cost(self) -> bool:
        return self.cost_per_answer is not None or self.improvement is not None

    def _ratio_limit(self, baseline: float) -> float | None:
        """The most that an answered row may cost, given what it costs without abstaining."""
        improved = None if self.improvement is None else (1 - self.improvement) * baseline
        limits = (self.error, self.cost_per_answer, improved)
        return min((limit for limit in limits if limit is not None), default=None)

    def __repr__(self) -> str:
        return call_text(self)


Goal = Costs | Budget | Target
LIMITS = ("error", "cost_per_answer", "improvement", "ppv", "npv", "fnr", "fpr")

LOWER, UPPER = ("npv", "fnr"), ("ppv", "fpr")
"""The limits that bear on the negative answers alone, and on the positive answers alone."""

SIDED = (*LOWER, *UPPER)
"""The limits that need a negative and a positive answer."""

FLOORS = ("ppv", "npv")
"""The rates that are limited from below. Their complement is what is counted."""


def checked_goal(goal: object) -> Goal:
    """`goal`, if it is one."""
    if not isinstance(goal, Goal):
        raise InputError(f"goal must be a Costs, a Budget or a Target, not {shown(goal)}.")
    if isinstance(goal, Costs) and not goal._prices_abstention:
        raise InputError(
            "These costs do not price abstention. Give abstain (--abstain-cost), or make them "
            "part of a Budget: Budget(0, costs=...) (--budget 0) is the best single threshold."
        )
    return goal


def checked_costs(costs: object) -> Costs | None:
    """`costs`, if it is a `Costs` or absent."""
    if costs is None or isinstance(costs, Costs):
        return costs
    raise InputError(f"costs must be a Costs, not {shown(costs)}.")


def costs_of(goal: Goal | None) -> Costs | None:
    """The prices that a goal states, if any."""
    return goal if goal is None or isinstance(goal, Costs) else goal.costs


def confidence_of(goal: Goal | None) -> float | None:
    """The level at which a goal asks to be certified, if any."""
    return None if goal is None or isinstance(goal, Costs) else goal.confidence


def seeks_total_cost(goal: Goal) -> bool:
    """Whether the goal minimises the cost over all rows, abstentions included."""
    if isinstance(goal, Budget):
        return not goal.max_abstention or bool(goal.costs and goal.costs._prices_abstention)
    return isinstance(goal, Costs)


def refuse_limits(goal: Goal, names: tuple[str, ...], what: str, instead: str) -> None:
    """Refuse, by name, the limits that a kind cannot take."""
    if isinstance(goal, Target) and (found := [name for name in goal._limits if name in names]):
        raise InputError(f"{what} cannot take a limit on {' or '.join(found)}. {instead}")


def _check(goal: Budget | Target) -> None:
    special = {"confidence": checks.level, "cost_per_answer": checks.price}
    checked_costs(goal.costs)
    for name, value in given(goal).items():
        if name != "costs":
            object.__setattr__(goal, name, special.get(name, checks.share)(name, value))
