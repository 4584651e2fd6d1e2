"""Every gate, set of gates and cascade, row by row in exact fractions. No library code is used."""

from dataclasses import dataclass, field
from fractions import Fraction

import pytest
from hypothesis import strategies as st

from abstain import Budget, Costs, InfeasibleError, Target
from tests.brute import fractions, shares


@dataclass
class Totals:
    """What one rule does."""

    abstained: Fraction = Fraction(0)
    answered: Fraction = Fraction(0)
    wrong: Fraction = Fraction(0)
    answer_cost: Fraction = Fraction(0)
    cost: Fraction = Fraction(0)
    spent: Fraction = Fraction(0)
    by_answer: dict = field(default_factory=dict)  # (right, all)

    def add(self, weight, answer, right, cost, spent=0):
        self.cost += weight * (cost + spent)
        self.spent += weight * spent
        if answer is None:
            self.abstained += weight
            return
        self.answered += weight
        self.wrong += weight * (not right)
        self.answer_cost += weight * (cost + spent)
        hits, seen = self.by_answer.get(answer, (0, 0))
        self.by_answer[answer] = hits + weight * right, seen + weight


@dataclass
class Wish:
    """A goal in fractions."""

    kind: str
    error: Fraction
    abstain: Fraction
    share: Fraction
    ppv: Fraction | None = None

    def goal(self, priced=None):
        priced = priced or Costs(error=float(self.error), abstain=float(self.abstain))
        unpriced, share = Costs(error=float(self.error)), float(self.share)
        ppv = {} if self.ppv is None else {"ppv": float(self.ppv)}
        return {
            "costs": lambda: priced,
            "priced budget": lambda: Budget(share, costs=priced),
            "budget": lambda: Budget(share, costs=unpriced),
            "error": lambda: Target(error=share, **ppv),
            "cost_per_answer": lambda: Target(cost_per_answer=share, costs=priced, **ppv),
            "improvement": lambda: Target(improvement=share, costs=priced, **ppv),
            "ppv": lambda: Target(**ppv),
        }[self.kind]()

    def merit(self, t, every):
        """What the goal minimises, in order, or None if `t` breaks it."""
        if self.kind == "costs":
            return t.cost, t.abstained
        if "budget" in self.kind:
            if t.abstained > self.share * (t.abstained + t.answered):
                return None
            if self.kind == "priced budget":
                return t.cost, t.abstained
            return (t.answer_cost / t.answered, t.abstained) if t.answered else None
        if not t.answered or any(hit < (self.ppv or 0) * n for hit, n in t.by_answer.values()):
            return None
        limit = self.share
        if self.kind == "improvement":
            limit = (1 - limit) * min(e.answer_cost / e.answered for e in every if not e.abstained)
        bad = {"error": t.wrong, "ppv": 0}.get(self.kind, t.answer_cost)
        return (t.abstained, t.spent) if bad <= limit * t.answered else None

    def check(self, every, fit, totals_of):
        """`fit()` must be as good as the best of `every`, or fail if none will do."""
        plain = [t for t in every if not t.abstained]
        merits = [merit for t in every if (merit := self.merit(t, plain)) is not None]
        if not merits:
            with pytest.raises(InfeasibleError):
                fit()
            return None
        rule = fit()
        totals = totals_of(rule)
        assert self.merit(totals, plain) == min(merits)
        share = totals.abstained / (totals.abstained + totals.answered)
        assert rule.shares[None] == pytest.approx(float(share))
        return rule


KINDS = ["costs", "priced budget", "budget", "error", "cost_per_answer", "improvement"]


def wishes(kinds=KINDS, ppv=False):
    errors = st.sampled_from([1, 2, 5]).map(Fraction)
    return st.builds(
        Wish,
        st.sampled_from(kinds),
        errors,
        fractions(12, 10),
        shares,
        shares if ppv else st.none(),
    )


def column(draw, size, values):
    return draw(st.lists(values, min_size=size, max_size=size))


def weights(draw, size):
    if draw(st.booleans()):
        return [1] * size
    values = st.sampled_from([0, 1, 1, 2, 7, Fraction(1, 10), Fraction(3, 10)])
    return [*column(draw, size - 1, values), 1]


def floats(values):
    return [float(value) for value in values]


def cuts(scores):
    return [*sorted(set(scores)), float("inf")]
