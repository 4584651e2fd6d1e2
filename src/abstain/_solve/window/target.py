"""The least abstention that meets a `Target` (Pietraszek's bounded improvement, and rates).

A limit on NPV or FNR allows some lower cuts, and one on PPV or FPR some upper cuts. The rates
are not monotone, so every cut is tested. A limit r on the cost per answered row couples the two
through a[i] + b[j] <= 0 (see `per_answer`); forbidden cuts make their half infinite.
"""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property

import numpy as np

from abstain._errors import InfeasibleError
from abstain._goals.limits import FLOORS, LOWER, Target, budget_of
from abstain._solve.tally import TOLERANCE, Cuts, Tally, above, below
from abstain._solve.window.pairs import narrowest
from abstain._solve.window.per_answer import Answers
from abstain._types import Floats

_SLACK = 1 + TOLERANCE
_FLOORS = ("improvement", *FLOORS)


class Conditions:
    """A target's limits on one tally, as two halves that must sum to at most zero.

    With `hopeful`, entry g describes the best that any cut inside group g could do, its two
    edges included: the group's rows count as answered, and none of them as wrong.
    """

    def __init__(self, tally: Tally, target: Target, hopeful: bool = False) -> None:
        self.tally, self.target, self.hopeful = tally, target, hopeful
        self.answers = exact = Answers.of(tally.costs, tally.weight)
        self.baseline = exact.threshold_ratio()
        # For the side below a cut, `near` takes the sum without the group and `far` with it.
        near, far = (slice(None, -1), slice(1, None)) if hopeful else (slice(None),) * 2
        self.sides = exact.hopeful() if hopeful else exact
        if target._extras and not target._limits_cost:  # the tally may have other prices than 1
            self.sides = self.errors
        # Each rate is wrong / (wrong + other), and is limited from above.
        self.rates: dict[str, tuple[Floats, Floats]] = {}
        if target.npv is not None or target.fnr is not None:
            negatives, positives = below(tally.sums[:2])
            self.rates["npv"] = positives[near], negatives[far]
            self.rates["fnr"] = positives[near], above(tally.positive)[near]
        if target.ppv is not None or target.fpr is not None:
            negatives, positives = above(tally.sums[:2])
            self.rates["ppv"] = negatives[far], positives[near]
            self.rates["fpr"] = negatives[far], below(tally.negative)[far]

    @cached_property
    def errors(self) -> Answers:
        """The answers, if each wrong one costs 1."""
        errors = Answers.of(self.tally.sums[1::-1], self.tally.weight)
        return errors.hopeful() if self.hopeful else errors

    def ratio(self) -> float | None:
        """The most that an answered row may cost on average, if that is limited."""
        return self.target._ratio_limit(self.baseline)

    def halves(self, slack: float = _SLACK) -> tuple[Floats, Floats]:
        ratio = self.ratio()
        if ratio is None:
            a, b = np.zeros((2, len(self.sides.cost_below)))
            if "ppv" not in self.rates and not self.target._extras:  # a rule-out
                b[:-1] = np.inf
            if "npv" not in self.rates and not self.target._extras:  # a rule-in
                a[1:] = np.inf
        else:
            a, b = self.sides.halves(ratio * slack)
        for name, (wrong, other) in self.rates.items():
            limit = getattr(self.target, name)
            if limit is not None:
                most = (1 - limit if name in _FLOORS else limit) * slack
                half = a if name in LOWER else b
                half[wrong > most * (wrong + other)] = np.inf
        return a, b

    def shortfalls(self, name: str) -> Floats:
        """For each cut, the rate behind a limit (lower is better) when that side answers alone."""
        sides = self.errors if name == "overall_error" else self.sides
        weights = sides.weight_below, sides.weight_above
        wholes = np.full_like(weights, sides.total) if name == "overall_error" else weights
        lower = _divide(sides.cost_below, wholes[0], weights[0])
        upper = _divide(sides.cost_above, wholes[1], weights[1])
        if name not in self.rates:
            return np.minimum(lower, upper)
        wrong, other = self.rates[name]
        answered = sides.weight_below if name in LOWER else sides.weight_above
        return _divide(wrong, wrong + other, answered)


def meeting(conditions: Conditions) -> Cuts | None:
    """The narrowest window that answers anything and meets the limits, if there is one.

    Among equals it is the cheapest, and then the lowest.
    """
    a, b = conditions.halves()
    answers = conditions.answers
    tie = answers.cost_below, answers.cost_above
    return narrowest(a, -b, answers.weight_below, tie=tie, answering=True)


def unreachable(conditions: Conditions) -> InfeasibleError:
    """`out_of_reach` for the windows on a tally."""
    best = {}
    for name in conditions.target._limits:
        value = float(conditions.shortfalls(name).min())
        if name == "improvement":
            value = value / conditions.baseline if conditions.baseline else 0.0
        best[name] = 1 - value if name in _FLOORS else value
    return out_of_reach(conditions.target, best)


def out_of_reach(target: Target, best: Mapping[str, float]) -> InfeasibleError:
    """The error that tells the best value of each limit, taken alone, where that is known."""
    lines = []
    for name, limit in target._limits.items():
        line = f"{name} must be at {'least' if name in _FLOORS else 'most'} {_shown(name, limit)}"
        if name in best:
            line += f", and the best that any reaches is {_shown(name, best[name])}"
        lines.append(line)
    jointly = " (each taken alone)" if len(best) > 1 else ""
    return InfeasibleError(
        f"No rule that answers any row meets the target: {'; '.join(lines)}{jointly}. "
        "Loosen the target or use a stronger model.",
        best=best,
    )


def over_budget(target: Target, needed: float) -> InfeasibleError:
    """The error for limits that can be met, but only by abstaining on the share `needed`."""
    return InfeasibleError(
        f"No rule meets the target while abstaining on at most {100 * budget_of(target):.6g}% of "
        f"the rows: it takes {100 * needed:.6g}%. Raise max_abstention (--budget), loosen the "
        "limits or use a stronger model.",
        best={"max_abstention": needed},
    )


def _shown(name: str, value: float) -> str:
    return f"{value:.6g}" if name == "cost_per_answer" else f"{100 * value:.6g}%"


def _divide(part: Floats, whole: Floats, answered: Floats) -> Floats:
    rate = np.divide(part, whole, out=np.zeros(len(part)), where=whole > 0)
    return np.where(answered > 0, rate, np.inf)
