"""Each goal's solver against the brute force, through the public `fit`."""

from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

import abstain
from abstain import Budget, Costs, InfeasibleError, Target
from abstain._solve.window import boxes
from abstain._solve.window.pairs import last_at_most, range_minima
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

CELLS = {
    "true_negative": (0, "N"),
    "false_positive": (0, "P"),
    "abstain_on_negative": (0, "R"),
    "false_negative": (1, "N"),
    "true_positive": (1, "P"),
    "abstain_on_positive": (1, "R"),
}
ERRORS = ["false_negative", "false_positive"]
REVIEW = ["abstain_on_negative", "abstain_on_positive"]


@st.composite
def cases(draw, names):
    """A table, costs for the cells in `names`, options for `fit`, and the brute force's rows."""
    table = draw(brute.tables())
    by_row = draw(st.booleans())
    prices = {}
    for name in names:
        constant = draw(brute.fractions(50 if name in ERRORS else 12, 10))
        if draw(st.integers(0, 30)) == 0:
            constant = Fraction(10**18)
        column = draw(st.sampled_from(["u", "v", None])) if by_row else None
        prices[name] = (constant, column)
    written = {n: f"{float(c)} + {col}" if col else float(c) for n, (c, col) in prices.items()}
    weight = [Fraction(w) for w in table["weight"]]
    options = {"lower_is_positive": draw(st.booleans())}
    if len(set(table["y"])) == 2 and draw(st.booleans()):
        prevalence = draw(st.sampled_from([Fraction(1, 10), Fraction(1, 2)]))
        options["prevalence"] = float(prevalence)
        pairs = list(zip(weight, table["y"], strict=True))
        totals = [sum(w for w, y in pairs if y == c) for c in (0, 1)]
        weight = [w * (prevalence if y else 1 - prevalence) / totals[y] for w, y in pairs]
    rows = []
    for r, y in enumerate(table["y"]):
        cost = dict.fromkeys("NRP", Fraction(0))
        if not names:
            cost["N" if y else "P"] = Fraction(1)
        for name, (constant, column) in prices.items():
            if CELLS[name][0] == y:
                cost[CELLS[name][1]] = constant + (table[column][r] if column else 0)
        score = table["score"][r] * (-1 if options["lower_is_positive"] else 1)
        rows.append(brute.Row(score, bool(y), weight[r], cost))
    options |= {"data": table, "sample_weight": "weight"}
    return Costs(**written) if names else None, options, rows


def fitted(goal, options):
    rule = abstain.fit("y", "score", goal, method="exact", **options)
    return brute.letters(rule, options["data"]["score"])


def assert_same(actions, best, rows, objective):
    """Exactly the brute force's window, unless a prohibitive cost hides the difference."""
    if actions != best.actions:
        ours = next(t for t in brute.every_window(rows) if t.actions == actions)
        assert objective(best) > 10**9
        assert objective(ours) <= objective(best) * (1 + Fraction(2, 10**9))


@settings(max_examples=400)
@given(cases(ERRORS + REVIEW) | cases(list(CELLS)), st.none() | brute.shares)
def test_least_total_cost(case, budget):
    costs, options, rows = case
    goal = costs if budget is None else Budget(float(budget), costs=costs)
    best = brute.least_cost(rows, 1 if budget is None else budget)
    assert_same(fitted(goal, options), best, rows, lambda t: t.cost)


@settings(max_examples=400)
@given(cases(ERRORS) | cases([]), brute.shares)
def test_least_cost_per_answer(case, budget):
    costs, options, rows = case
    best = brute.least_cost_per_answer(rows, budget)
    actions = fitted(Budget(float(budget), costs=costs), options)
    assert_same(actions, best, rows, lambda t: t.answer_cost / t.answered)


def limits(*names):
    return st.dictionaries(st.sampled_from(names), brute.shares, min_size=1, max_size=3)


RATES = ("ppv", "npv", "fnr", "fpr")


@settings(max_examples=700)
@given(
    st.tuples(cases([]), limits("error", "improvement", *RATES))
    | st.tuples(
        cases(ERRORS),
        st.builds(
            dict.__or__, limits("cost_per_answer", "improvement"), st.just({}) | limits(*RATES)
        ),
    )
)
def test_least_abstention(drawn):
    (costs, options, rows), asked = drawn
    goal = Target(**{name: float(limit) for name, limit in asked.items()}, costs=costs)
    best = brute.least_abstention(rows, asked)
    if best is not None:
        assert_same(fitted(goal, options), best, rows, lambda t: t.answer_cost)
        return
    with pytest.raises(InfeasibleError) as caught:
        fitted(goal, options)
    for name in set(asked) & {"error", "cost_per_answer", "ppv", "npv"}:
        rates = (t.rate(name) for t in brute.every_window(rows))
        reached = (max if name in RATES else min)(part / whole for part, whole in rates if whole)
        assert caught.value.best[name] == pytest.approx(float(reached))


@settings(max_examples=200)
@given(cases([]), limits("error", "improvement", *RATES) | st.just({}), brute.fractions(8, 20))
def test_least_abstention_within_an_overall_error(case, others, overall):
    _, options, rows = case
    asked = others | {"overall_error": overall}
    goal = Target(**{name: float(limit) for name, limit in asked.items()})
    if best := brute.least_abstention(rows, asked):
        assert fitted(goal, options) == best.actions
        return
    with pytest.raises(InfeasibleError) as caught:
        fitted(goal, options)
    rates = (t.rate("overall_error") for t in brute.meeting(rows, {}))
    assert caught.value.best["overall_error"] == pytest.approx(float(min(a / b for a, b in rates)))


@settings(max_examples=300)
@given(
    st.tuples(
        cases([]) | cases(ERRORS) | cases(ERRORS + REVIEW) | cases(list(CELLS)),
        limits("error", "overall_error", *RATES),
    )
    | st.tuples(
        cases(ERRORS + REVIEW), limits("cost_per_answer", "improvement", "overall_error", *RATES)
    ),
    st.just(1) | brute.shares,
)
def test_least_cost_within_limits(drawn, budget):
    (costs, options, rows), asked = drawn
    written = {name: float(limit) for name, limit in asked.items()}
    goal = Target(**written, costs=costs, max_abstention=float(budget))
    if best := brute.least_cost_within(rows, asked, budget):
        assert_same(fitted(goal, options), best, rows, lambda t: t.cost)
        return
    with pytest.raises(InfeasibleError) as caught:
        fitted(goal, options)
    needed = [t.abstained / (t.abstained + t.answered) for t in brute.meeting(rows, asked)]
    if needed:
        assert caught.value.best == {"max_abstention": pytest.approx(float(min(needed)))}
    else:
        assert set(caught.value.best) == set(asked)


@pytest.mark.parametrize("seed", range(30))
def test_the_search_over_boxes_equals_trying_every_pair(seed, monkeypatch):
    monkeypatch.setattr(boxes, "_BATCH", 50)
    rng = np.random.default_rng(seed)
    a, b = rng.integers(-3, 4, (2, 3, rng.integers(65, 600))).cumsum(axis=2).astype(float)
    sums = a[:, :, None] + b[:, None, :]
    caps = np.quantile(sums.reshape(3, -1), rng.uniform(0.02, 0.5), axis=1)
    fits, halves = (sums <= caps[:, None, None]).all(axis=0), boxes.Halves(a, b)
    found = halves.least(0, caps)
    assert (found and (fits[found], sums[0][found])) == (
        (True, sums[0][fits].min()) if fits.any() else None
    )
    asked = rng.random(len(fits)) < 0.3
    expected = asked & (fits.any(axis=0) | fits.any(axis=1))
    assert halves.reaching(caps, asked).tolist() == expected.tolist()


def modest(case):
    return all(cost < 10**9 for row in case[2] for cost in row.cost.values())


def randomized(goal, options):
    rule = abstain.fit("y", "score", goal, method="randomized", **options)
    others = {key: value for key, value in options.items() if key != "lower_is_positive"}
    return abstain.evaluate(rule, **others)


def per_unit(rows, *names):
    tried = list(brute.every_window(rows))
    total = sum(row.weight for row in rows)
    return (np.array([float(getattr(t, name) / total) for t in tried]) for name in names)


@given(cases(list(CELLS)).filter(modest), brute.shares)
def test_randomized_total_cost_equals_a_linear_programme(case, budget):
    costs, options, rows = case
    cost, abstained = per_unit(rows, "cost", "abstained")
    best = linprog(cost, [abstained], [float(budget)], [np.ones(len(cost))], [1])
    result = randomized(Budget(float(budget), costs=costs), options)
    assert result.cost == pytest.approx(best.fun, abs=1e-7)
    assert result.abstention <= budget + 1e-9


@given(cases(ERRORS).filter(modest), brute.shares)
def test_randomized_cost_per_answer_equals_a_linear_programme(case, budget):
    costs, options, rows = case
    cost, abstained, answered = per_unit(rows, "answer_cost", "abstained", "answered")
    best = linprog(cost, [abstained - float(budget)], [0], [answered], [1])  # scaled to answer 1
    result = randomized(Budget(float(budget), costs=costs), options)
    assert result.cost_per_answer == pytest.approx(best.fun, abs=1e-7)
    assert result.abstention <= budget + 1e-9


@given(cases(ERRORS).filter(modest), brute.shares)
def test_randomized_target_equals_a_linear_programme(case, limit):
    costs, options, rows = case
    cost, abstained, answered = per_unit(rows, "answer_cost", "abstained", "answered")
    best = linprog(abstained, [cost - float(limit) * answered], [0], [np.ones(len(cost))], [1])
    goal = Target(cost_per_answer=float(limit), costs=costs)
    if best.fun > 1 - 1e-9:
        with pytest.raises(InfeasibleError):
            randomized(goal, options)
    else:
        assert randomized(goal, options).abstention == pytest.approx(best.fun, abs=1e-6)


@given(st.lists(st.integers(0, 9), min_size=1, max_size=40), st.integers(0, 9))
def test_searches_that_enforce_the_order(values, ceiling):
    a = np.array(values, dtype=float)
    last = np.array([j for j in range(len(a)) if a[: j + 1].min() <= ceiling], dtype=int)
    expected = [max(i for i in range(j + 1) if a[i] <= ceiling) for j in last]
    assert last_at_most(a, last, np.full(len(last), float(ceiling))).tolist() == expected
    first, last = np.triu_indices(len(a))
    minima = [a[i : j + 1].min() for i, j in zip(first, last, strict=True)]
    assert range_minima(a, first, last).tolist() == minima
