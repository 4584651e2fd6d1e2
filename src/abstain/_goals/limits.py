"""Goals that put a limit on abstention, or on the quality of the answers."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Any

from abstain._errors import InputError, shown, unknown
from abstain._goals import checks
from abstain._goals.costs import Costs, call_text, given
from abstain._goals.synonyms import explaining_synonyms
from abstain._pickles import Pickled


@dataclass(frozen=True, repr=False)
class Budget(Pickled):
    """Abstain on at most a share of the (weighted) rows, and do the best within it.

    If `costs` prices abstention, the best is the least total cost. Otherwise it is the least
    misclassification cost per answered row. `Budget(0, costs=...)` is the best single threshold.

    A cascade can be given `max_spend` instead, or as well. The best is then the fewest wrong
    answers, or the least cost of them. It abstains only if `costs` prices abstention, or
    `max_abstention` allows some.

    Args:
        max_abstention: The share, from 0 to 1.
        max_spend: The most that a cascade's stages and abstentions may cost, as a mean over all
            rows.
        costs: The prices; by default every wrong answer costs 1.
        confidence: A level such as 0.95 at which the share is certified for new rows.

    Examples:
        >>> Budget(0.05)
        Budget(max_abstention=0.05)
    """

    max_abstention: float | Any = None  # it is absent only beside `max_spend`
    _: KW_ONLY
    max_spend: float | None = None
    costs: Costs | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        if self.max_abstention is None and self.max_spend is None:
            raise InputError(
                "A Budget's max_abstention must be a number from 0 to 1. Only a cascade's "
                "max_spend can take its place."
            )
        _check(self)
        if self.max_spend is not None and self.confidence is not None:
            raise InputError(
                "max_spend (--max-spend) cannot be certified: it is a mean, which a few expensive "
                "rows can move by any amount. Leave out confidence, and see the interval of "
                "the spend on held-out rows."
            )

    def __repr__(self) -> str:
        return call_text(self)


@explaining_synonyms
@dataclass(frozen=True, kw_only=True, repr=False)
class Target(Pickled):
    """Meet every limit given, with the least abstention or at the least cost.

    When it minimises abstention with only `npv` or `fnr`, the rule is a rule-out, which never
    answers positive. With only `ppv` or `fpr` it is a rule-in, which never answers negative.

    Args:
        error: The most wrong answers, as a share of the answered rows.
        overall_error: The most wrong answers, as a share of all rows.
        cost_per_answer: The most misclassification cost per answered row.
        improvement: The least share by which the cost per answered row falls below that of the
            best single threshold (Pietraszek's f).
        ppv: The least share of positive answers that are right, or precision.
        npv: The least share of negative answers that are right.
        fnr: The most positives called negative, as a share of all positives.
        fpr: The most negatives called positive, as a share of all negatives.
        max_abstention: The largest share of the rows to abstain on. It implies
            `minimize="cost"`, and 0 gives a single threshold.
        minimize: `"abstention"`, which is the default, or `"cost"` for the least total cost. That
            needs a price for abstention, or `max_abstention`.
        costs: The prices behind `cost_per_answer`, `improvement` and `minimize="cost"`. By
            default every wrong answer costs 1, and an abstention nothing.
        confidence: A level such as 0.95 at which the limits are certified for new rows.

    Examples:
        >>> Target(npv=0.99, ppv=0.9)
        Target(ppv=0.9, npv=0.99)
        >>> Target(fnr=0.05, max_abstention=0)  # one threshold, with a recall of at least 95%
        Target(fnr=0.05, max_abstention=0, minimize='cost')
    """

    error: float | None = None
    overall_error: float | None = None
    cost_per_answer: float | None = None
    improvement: float | None = None
    ppv: float | None = None
    npv: float | None = None
    fnr: float | None = None
    fpr: float | None = None
    max_abstention: float | None = None
    minimize: str | None = None
    costs: Costs | None = None
    confidence: float | None = None

    def __post_init__(self) -> None:
        _check(self)
        if not self._limits:
            alone = "" if self.max_abstention is None else " For max_abstention alone, use Budget."
            raise InputError(
                f"Target needs at least one limit: {', '.join(LIMITS[:-1])} or {LIMITS[-1]}.{alone}"
            )
        if self.error is not None and self.costs is not None and self._limits_cost:
            raise InputError(
                "A limit on error cannot be solved exactly together with cost_per_answer or "
                "improvement under other costs. Keep one of them; ppv, npv, fnr and fpr "
                "combine with either."
            )
        object.__setattr__(self, "minimize", self._objective())

    def _objective(self) -> str | None:
        """`minimize`, written alike for goals that mean the same."""
        if self.minimize is not None and self.minimize not in OBJECTIVES:
            raise unknown("value of minimize", self.minimize, OBJECTIVES)
        if self.max_abstention is not None:
            if self.minimize == "abstention":
                raise InputError(
                    'max_abstention (--budget) implies minimize="cost". For the least abstention, '
                    "leave it out, and see whether the rule is within it."
                )
            return "cost"
        if self.minimize == "cost" and not (self.costs and self.costs._prices_abstention):
            raise InputError(
                'minimize="cost" needs a price for abstention or a limit on it, or abstaining '
                "would be free. Give costs with abstain (--abstain-cost), or max_abstention "
                "(--budget)."
            )
        return "cost" if self.minimize == "cost" else None

    @property
    def _limits(self) -> dict[str, float]:
        """The limits on the answers, which leaves out `max_abstention`."""
        return {name: getattr(self, name) for name in LIMITS if getattr(self, name) is not None}

    @property
    def _limits_cost(self) -> bool:
        return self.cost_per_answer is not None or self.improvement is not None

    @property
    def _extras(self) -> list[str]:
        """What it asks beyond the least abstention within limits on the answered rows."""
        names = [n for n in ("overall_error", "max_abstention") if getattr(self, n) is not None]
        by_choice = self.minimize == "cost" and self.max_abstention is None
        return [*names, 'minimize="cost"'] if by_choice else names

    def _ratio_limit(self, baseline: float) -> float | None:
        """The most that an answered row may cost, given what it costs without abstaining."""
        improved = None if self.improvement is None else (1 - self.improvement) * baseline
        limits = (self.error, self.cost_per_answer, improved)
        return min((limit for limit in limits if limit is not None), default=None)

    def __repr__(self) -> str:
        return call_text(self)


Goal = Costs | Budget | Target
OBJECTIVES = ("abstention", "cost")
LIMITS = ("error", "overall_error", "cost_per_answer", "improvement", "ppv", "npv", "fnr", "fpr")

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


def budget_of(goal: Goal) -> float:
    """The largest share of the rows that a goal lets a rule abstain on."""
    if isinstance(goal, Costs):
        return 1.0
    if goal.max_abstention is not None:
        return goal.max_abstention
    is_priced = goal.costs is not None and goal.costs._prices_abstention
    return 1.0 if is_priced or isinstance(goal, Target) else 0.0


def spend_limit_of(goal: Goal | None) -> float | None:
    """The most that a goal lets a cascade spend on a row, on average, if that is limited."""
    return goal.max_spend if isinstance(goal, Budget) else None


def seeks_total_cost(goal: Goal) -> bool:
    """Whether the goal minimises a cost over all rows, abstentions included."""
    if isinstance(goal, Budget):
        is_priced = goal.costs is not None and goal.costs._prices_abstention
        return is_priced or not goal.max_abstention or goal.max_spend is not None
    return isinstance(goal, Costs) or goal.minimize == "cost"


def seeks_least_abstention(goal: Goal | None) -> bool:
    """Whether the goal minimises abstention. A `Target` may minimise cost instead."""
    return isinstance(goal, Target) and goal.minimize is None


def has_extras(goal: Goal) -> bool:
    """Whether the goal is a `Target` with `overall_error`, `max_abstention` or a least cost."""
    return isinstance(goal, Target) and bool(goal._extras)


def ignores_costs(goal: Goal) -> bool:
    """Whether the goal is about counts alone, so that its costs only serve to report."""
    return isinstance(goal, Target) and goal.minimize is None and not goal._limits_cost


def refuse_limits(goal: Goal, names: tuple[str, ...], what: str, instead: str) -> None:
    """Refuse, by name, the limits that a kind cannot take."""
    limits = goal._limits if isinstance(goal, Target) else {}
    found = [name for name in limits if name in names]
    if found:
        raise InputError(f"{what} cannot take a limit on {' or '.join(found)}. {instead}")


def refuse_extras(goal: Goal, what: str, instead: str) -> None:
    """Refuse, by name, a target's `_extras` where there is no exact solver for them."""
    if isinstance(goal, Target) and goal._extras:
        raise InputError(f"{what} cannot take a Target with {' or '.join(goal._extras)}. {instead}")


def refuse_spend(goal: Goal) -> None:
    """Refuse a limit on spend, for a kind that has no stages to spend on."""
    if spend_limit_of(goal) is not None:
        raise InputError(
            "max_spend (--max-spend) is for a cascade, whose stages have costs. Other rules spend "
            "only on abstentions: limit those with max_abstention (--budget)."
        )


def _check(goal: Budget | Target) -> None:
    special = {
        "confidence": checks.level,
        "cost_per_answer": checks.price,
        "max_spend": checks.price,
        "max_abstention": _share_of_rows,
    }
    checked_costs(goal.costs)
    for name, value in given(goal).items():
        if name not in ("costs", "minimize"):
            object.__setattr__(goal, name, special.get(name, checks.share)(name, value))


def _share_of_rows(name: str, value: object) -> float:
    share = checks.number(name, value)
    if share > 1 and share.is_integer():
        percent = f" For {share:g}%, write {share / 100:g}." if share <= 100 else ""
        raise InputError(
            f"{name} is a share from 0 to 1, not {share:g}.{percent} For a number of "
            f"rows, pass capacity={share:.0f} when deciding."
        )
    return checks.share(name, share)
