"""Every window, tried row by row in exact fractions. Shares no code with the library."""

from dataclasses import dataclass
from fractions import Fraction
from itertools import combinations_with_replacement

from hypothesis import strategies as st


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


def least_abstention(rows, limits):
    """The best window for a target, or None."""
    tried = [t for t in every_window(rows) if t.answered]
    checks = [(name, limit) for name, limit in limits.items() if name != "improvement"]
    if "improvement" in limits:
        baseline = min(t.answer_cost / t.answered for t in tried if not t.abstained)
        checks.append(("cost_per_answer", (1 - limits["improvement"]) * baseline))
    if set(limits) <= {"npv", "fnr"}:
        tried = [t for t in tried if "P" not in t.actions]
    if set(limits) <= {"ppv", "fpr"}:
        tried = [t for t in tried if "N" not in t.actions]
    for name, limit in checks:
        sign = -1 if name in ("ppv", "npv") else 1
        tried = [t for t in tried if sign * (t.rate(name)[0] - limit * t.rate(name)[1]) <= 0]
    return min(tried, key=lambda t: (t.abstained, t.answer_cost, t.order), default=None)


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

    def column(values):
        return draw(st.lists(values, min_size=size, max_size=size))

    weights = st.sampled_from([1, 1, 2, 7, Fraction(1, 10), Fraction(3, 10)])
    return {
        "y": column(st.integers(0, 1)),
        "score": column(st.integers(0, draw(st.sampled_from([2, 5, 30])))),
        "weight": column(weights) if draw(st.booleans()) else [1] * size,
        "u": column(st.sampled_from([0, 1, 1, 9])),
        "v": column(st.integers(0, 3)),
    }
