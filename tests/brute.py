"""Every rule of a kind, tried row by row in exact fractions. No solver of the library is used."""

from dataclasses import dataclass, field
from fractions import Fraction
from itertools import combinations_with_replacement

import pytest
from hypothesis import strategies as st

from abstain import Budget, Costs, InfeasibleError, Target


@dataclass
class Row:
    score: float
    positive: bool
    weight: Fraction
    cost: dict  # by action: "N", "R" (review) or "P"


@dataclass
class Tried:
    actions: str
    cost: Fraction
    abstained: Fraction
    answered: Fraction
    answer_cost: Fraction
    cell: dict  # weight by (positive, action)
    order: int

    def rate(self, name):
        """A rate as (part, whole)."""
        c = self.cell
        return {
            "error": (c[True, "N"] + c[False, "P"], self.answered),
            "overall_error": (c[True, "N"] + c[False, "P"], self.answered + self.abstained),
            "cost_per_answer": (self.answer_cost, self.answered),
            "ppv": (c[True, "P"], c[True, "P"] + c[False, "P"]),
            "npv": (c[False, "N"], c[True, "N"] + c[False, "N"]),
            "fnr": (c[True, "N"], sum(c[True, a] for a in "NRP")),
            "fpr": (c[False, "P"], sum(c[False, a] for a in "NRP")),
        }[name]


def every_window(rows):
    """Each window's results, lowest lower cut first."""
    edges = [*sorted({row.score for row in rows}), None]
    for order, (lower, upper) in enumerate(combinations_with_replacement(edges, 2)):
        actions = "".join(
            "N"
            if lower is None or row.score < lower
            else "P"
            if upper is not None and row.score >= upper
            else "R"
            for row in rows
        )
        cell = {(positive, action): Fraction(0) for positive in (False, True) for action in "NRP"}
        spent = dict.fromkeys("NRP", Fraction(0))
        for row, action in zip(rows, actions, strict=True):
            cell[row.positive, action] += row.weight
            spent[action] += row.weight * row.cost[action]
        abstained = cell[False, "R"] + cell[True, "R"]
        answered = sum(cell.values()) - abstained
        total = sum(spent.values())
        yield Tried(actions, total, abstained, answered, total - spent["R"], cell, order)


def within(tried, budget):
    return [t for t in tried if t.abstained <= budget * (t.abstained + t.answered)]


def least_cost(rows, budget=1):
    return min(within(every_window(rows), budget), key=lambda t: (t.cost, t.abstained, t.order))


def least_cost_per_answer(rows, budget):
    options = [t for t in within(every_window(rows), budget) if t.answered]
    return min(options, key=lambda t: (t.answer_cost / t.answered, t.abstained, t.order))


def meeting(rows, limits):
    """The windows that answer something and meet the limits."""
    tried = [t for t in every_window(rows) if t.answered]
    checks = [(name, limit) for name, limit in limits.items() if name != "improvement"]
    if "improvement" in limits:
        baseline = min(t.answer_cost / t.answered for t in tried if not t.abstained)
        checks.append(("cost_per_answer", (1 - limits["improvement"]) * baseline))
    for name, limit in checks:
        sign = -1 if name in ("ppv", "npv") else 1
        tried = [t for t in tried if sign * (t.rate(name)[0] - limit * t.rate(name)[1]) <= 0]
    return tried


def least_abstention(rows, limits):
    """The best window for a target, or None."""
    tried = meeting(rows, limits)
    if set(limits) <= {"npv", "fnr"}:
        tried = [t for t in tried if "P" not in t.actions]
    if set(limits) <= {"ppv", "fpr"}:
        tried = [t for t in tried if "N" not in t.actions]
    return min(tried, key=lambda t: (t.abstained, t.answer_cost, t.order), default=None)


def least_cost_within(rows, limits, budget=1):
    """The best window for a target that minimises cost, or None."""
    tried = within(meeting(rows, limits), budget)
    return min(tried, key=lambda t: (t.cost, t.abstained, t.order), default=None)


def letters(rule, score, **options):
    """A binary rule's decisions as a string of N, R and P."""
    names = {rule.labels[0]: "N", None: "R", rule.labels[1]: "P"}
    return "".join(names[label] for label in rule.decide(score, **options).to_list())


def fractions(most, over):
    return st.integers(0, most).map(lambda n: Fraction(n, over))


shares = fractions(20, 20)


@st.composite
def tables(draw, most=12):
    """Columns with many ties: y, score, weight, and two columns for costs to read."""
    size = draw(st.integers(1, most))

    uneven = st.sampled_from([1, 1, 2, 7, Fraction(1, 10), Fraction(3, 10)])
    return {
        "y": column(draw, size, st.integers(0, 1)),
        "score": column(draw, size, st.integers(0, draw(st.sampled_from([2, 5, 30])))),
        "weight": column(draw, size, uneven) if draw(st.booleans()) else [1] * size,
        "u": column(draw, size, st.sampled_from([0, 1, 1, 9])),
        "v": column(draw, size, st.integers(0, 3)),
    }


# Gates, sets of gates and cascades.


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
    overall: Fraction | None = None  # these three are for a target, and `most` for a spend too
    cheapest: bool = False
    most: Fraction | None = None

    def goal(self, priced=None):
        priced = priced or Costs(error=float(self.error), abstain=float(self.abstain))
        unpriced, share = Costs(error=float(self.error)), float(self.share)
        more = {"ppv": self.ppv, "overall_error": self.overall, "max_abstention": self.most}
        more = {name: float(value) for name, value in more.items() if value is not None}
        if self.kind in ("cost_per_answer", "improvement", "spend") or self.cheapest:
            more["costs"] = priced
        if self.cheapest:
            more["minimize"] = "cost"
        return {
            "costs": lambda: priced,
            "priced budget": lambda: Budget(share, costs=priced),
            "budget": lambda: Budget(share, costs=unpriced),
            "spend": lambda: Budget(max_spend=share, **more),
            "error": lambda: Target(error=share, **more),
            "cost_per_answer": lambda: Target(cost_per_answer=share, **more),
            "improvement": lambda: Target(improvement=share, **more),
            "ppv": lambda: Target(**more),
            "overall": lambda: Target(**more),
        }[self.kind]()

    def merit(self, t, every):
        """What the goal minimises, in order, or None if `t` breaks it."""
        rows = t.abstained + t.answered
        if self.most is not None and t.abstained > self.most * rows:
            return None
        if self.kind == "costs":
            return t.cost, t.abstained
        if self.kind == "spend":
            spend = t.spent + self.abstain * t.abstained
            return (t.cost - spend, spend, t.abstained) if spend <= self.share * rows else None
        if "budget" in self.kind:
            if t.abstained > self.share * rows:
                return None
            if self.kind == "priced budget":
                return t.cost, t.abstained
            return (t.answer_cost / t.answered, t.abstained) if t.answered else None
        if not t.answered or any(hit < (self.ppv or 0) * n for hit, n in t.by_answer.values()):
            return None
        if self.overall is not None and t.wrong > self.overall * rows:
            return None
        limit = self.share
        if self.kind == "improvement":
            limit = (1 - limit) * min(e.answer_cost / e.answered for e in every if not e.abstained)
        bad = {"error": t.wrong, "ppv": 0, "overall": 0}.get(self.kind, t.answer_cost)
        if bad > limit * t.answered:
            return None
        return (t.cost, t.abstained) if self.cheapest else (t.abstained, t.spent)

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


@st.composite
def further_wishes(draw, ppv=False, spend=False):
    """Targets that limit the error over all rows or minimise cost, and limits on spend."""
    wish = draw(wishes([*KINDS[3:], "overall", *(["spend"] * 2 if spend else [])], ppv))
    if wish.kind == "overall" or (wish.kind != "spend" and draw(st.booleans())):
        wish.overall = draw(fractions(10, 20))
    wish.cheapest = wish.kind != "spend" and (wish.overall is None or draw(st.booleans()))
    if wish.cheapest or wish.kind == "spend":
        wish.most = draw(st.none() | shares)
    return wish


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
