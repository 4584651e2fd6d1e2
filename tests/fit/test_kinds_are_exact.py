"""Each optimiser that claims to be exact, against a brute force."""

from fractions import Fraction
from functools import partial
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linprog

from abstain import (
    Budget,
    Costs,
    InfeasibleError,
    InputError,
    Stage,
    Target,
    evaluate,
    fit_cascade,
    fit_ensemble,
    fit_gate,
    fit_multiclass,
)
from tests.brute import (
    KINDS,
    Row,
    Totals,
    column,
    cuts,
    every_window,
    floats,
    fractions,
    further_wishes,
    shares,
    weights,
    wishes,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
sizes = st.integers(1, 10)


@settings(max_examples=300)
@given(st.data(), sizes, wishes() | further_wishes(), st.booleans(), st.booleans())
def test_gate_is_the_best(data, size, wish, lower, by_row):
    right, score = (column(data.draw, size, st.integers(0, top)) for top in (1, 5))
    weight = weights(data.draw, size)
    by_row = by_row and wish.kind != "budget"
    extra = column(data.draw, size, st.integers(0, 3 * by_row))
    priced = Costs(error=f"{wish.error} + u", abstain=float(wish.abstain)) if by_row else None

    def totals(answers):
        t = Totals()
        for w, answer, ok, u in zip(weight, answers, right, extra, strict=True):
            t.add(w, answer, ok, (wish.error + u) * (1 - ok) if answer else wish.abstain)
        return t

    shown = [-s if lower else s for s in score]
    options = {"sample_weight": floats(weight), "lower_is_positive": lower}
    wish.check(
        [totals([s >= cut or None for s in score]) for cut in cuts(score)],
        lambda: fit_gate(
            right, shown, wish.goal(priced), data={"u": extra}, method="exact", **options
        ),
        lambda rule: totals(rule.decide(shown).to_list()),
    )


PROBABILITIES = [(a / 8, b / 8, (8 - a - b) / 8) for a in range(9) for b in range(9 - a)]
class_wishes = st.one_of(wishes(), wishes(["ppv", "error", "improvement"], ppv=True))
class_wishes |= further_wishes() | further_wishes(ppv=True)


@settings(max_examples=700)
@given(
    st.data(),
    sizes,
    class_wishes,
    st.booleans(),
    st.sampled_from(["probability", "margin"]),
    st.booleans(),
)
def test_class_gates_are_the_best(data, size, wish, per_class, measure, has_matrix):
    truth = column(data.draw, size, st.integers(0, 2))
    proba = column(data.draw, size, st.sampled_from(PROBABILITIES))
    weight = weights(data.draw, size)
    matrix = [[wish.error * (c != a) for a in range(3)] + [wish.abstain] for c in range(3)]
    priced = None
    if has_matrix and (wish.cheapest or wish.kind not in ("budget", "error", "ppv", "overall")):
        matrix = [column(data.draw, 4, st.integers(1, 6)) for _ in range(3)]
        for c in range(3):
            matrix[c][c] = data.draw(st.integers(0, 1)) * (wish.kind in KINDS[:2])
        priced = Costs.from_matrix(matrix, range(3))
    best = [min(range(3), key=lambda a: sum(p[c] * matrix[c][a] for c in range(3))) for p in proba]
    sure = [
        p[a] - (measure == "margin") * max(p[:a] + p[a + 1 :])
        for p, a in zip(proba, best, strict=True)
    ]

    def totals(answers):
        t = Totals()
        for w, answer, c in zip(weight, answers, truth, strict=True):
            t.add(w, answer, answer == c, matrix[c][-1 if answer is None else answer])
        return t

    rows = list(zip(best, sure, strict=True))
    if per_class:
        options = product(*(cuts(s for a, s in rows if a == c) for c in range(3)))
    else:
        options = ([cut] * 3 for cut in cuts(sure))
    how = {"per_class": per_class, "gate_on": measure, "sample_weight": floats(weight)}
    fit = partial(
        fit_multiclass, truth, proba, wish.goal(priced), classes=range(3), method="exact", **how
    )
    shared_out = [wish.kind in KINDS[3:], wish.overall is not None, wish.most not in (None, 1)]
    if per_class and sum(shared_out) > 1 and wish.most != 0:
        with pytest.raises(InputError, match="per_class"):
            fit()
        return
    wish.check(
        [totals([a if s >= bounds[a] else None for a, s in rows]) for bounds in options],
        fit,
        lambda rule: totals(rule.decide(proba).to_list()),
    )


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("goal", [Budget(0.15), Target(error=0.15)])
def test_class_gates_are_the_best_among_millions(seed, goal):
    rng = np.random.default_rng(seed)
    proba, weight = rng.dirichlet([0.4] * 3, 330), rng.exponential(size=330) ** (seed % 2)
    truth = (proba.cumsum(axis=1) < rng.random((330, 1))).sum(axis=1)
    answered = wrong = np.zeros(())
    for c in range(3):
        mine = np.flatnonzero(proba.argmax(axis=1) == c)
        mine = mine[np.argsort(-proba[mine, c])]
        answered = np.add.outer(answered, np.append(0, weight[mine].cumsum()))
        wrong = np.add.outer(wrong, np.append(0, (weight * (truth != c))[mine].cumsum()))
    error, share = wrong.ravel()[1:] / answered.ravel()[1:], answered.ravel()[1:] / weight.sum()
    options = {"sample_weight": weight}
    rule = fit_multiclass(
        truth, proba, goal, classes=range(3), per_class=True, method="exact", **options
    )
    result = evaluate(rule, truth, proba, **options)
    if isinstance(goal, Budget):
        assert result.error == pytest.approx(error[share >= 0.85].min())
    else:
        assert 1 - result.abstention == pytest.approx(share[error <= 0.15 + 1e-12].max())


def cascade_case(draw, size, wish, count, unscored=0):
    """`count` stages with a score, and perhaps one more without."""
    stages = count + unscored
    right = [column(draw, size, st.integers(0, 1)) for _ in range(stages)]
    score = [column(draw, size, st.integers(0, 4)) for _ in range(count)] + [[0] * size] * unscored
    price = column(draw, stages, st.sampled_from([0, 1, 2, 8]).map(lambda n: Fraction(n, 16)))
    by_row = draw(st.booleans())
    tokens = {
        f"t{s}": column(draw, size, st.integers(1 - by_row, 1 + by_row)) for s in range(stages)
    }
    weight, signs = weights(draw, size), column(draw, count, st.sampled_from([1, -1]))
    shown, options = (
        np.array(score[:count]).T * signs,
        {"data": tokens, "sample_weight": floats(weight)},
    )
    cost = [f"{float(p)} * t{s}" if by_row else float(p) for s, p in enumerate(price)]
    listed = [
        *(
            Stage(right[s], shown[:, s], cost[s], lower_is_positive=signs[s] < 0)
            for s in range(count)
        ),
        *[Stage(right[-1], None, cost[-1])] * unscored,
    ]

    def totals(answers, run):
        t = Totals()
        for row, s in enumerate(answers):
            ok = s is not None and right[s][row]
            spent = sum(price[k] * tokens[f"t{k}"][row] for k in run if s is None or k <= s)
            t.add(weight[row], s, ok, wish.abstain if s is None else wish.error * (not ok), spent)
        return t

    def tried(bounds):
        run = [s for s in range(stages) if bounds[s] is not None]
        answers = [next((s for s in run if score[s][r] >= bounds[s]), None) for r in range(size)]
        return totals(answers, run)

    def totals_of(rule):
        t = totals(rule.decide(shown).to_list(), set(range(stages)) - set(rule.skipped))
        costs = Costs(error=float(wish.error), abstain=float(wish.abstain))
        seen = evaluate(rule, np.array(right).T, shown, costs=costs, **options)
        assert seen.cost == pytest.approx(float(t.cost / sum(weight)))
        spend = t.spent + wish.abstain * t.abstained
        assert seen.spend == pytest.approx(float(spend / sum(weight)))
        return t

    every = {bounds: tried(bounds) for bounds in product(*([None, *cuts(s)[:-1]] for s in score))}
    return every, lambda: fit_cascade(listed, wish.goal(), method="exact", **options), totals_of


@settings(max_examples=350)
@given(
    st.data(),
    sizes,
    wishes() | further_wishes(spend=True),
    st.sampled_from([1, 2, 2, 2]),
    st.sampled_from([0, 0, 1]),
)
def test_cascade_of_two_is_the_best(data, size, wish, count, unscored):
    every, fit, totals_of = cascade_case(data.draw, size, wish, count, unscored)
    rule = wish.check(list(every.values()), fit, totals_of)
    assert rule is None or rule.method == "exact"


@settings(max_examples=40)
@given(st.data(), sizes, wishes(KINDS[:3]))
def test_cascade_of_three_is_as_good_as_any_two(data, size, wish):
    every, fit, totals_of = cascade_case(data.draw, size, wish, 3)
    pairs = [m for bounds, t in every.items() if None in bounds and (m := wish.merit(t, []))]
    rule = fit()
    assert wish.merit(totals_of(rule), [])[0] <= min(pairs)[0]
    assert rule.method == "pairwise"


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("budget", [1, 0.08])
def test_cascade_is_the_best_among_many(seed, budget):
    rng = np.random.default_rng(seed)
    hard = rng.normal(size=600)
    score = [(rng.normal(skill, 1, 600) - hard).round(2) for skill in (1, 2)]
    right = [rng.logistic(size=600) < s for s in score]
    weight = rng.exponential(size=600) ** (seed % 2)
    weight /= weight.sum()
    first, second = (s >= np.array(cuts(s))[:, None] for s in score)
    paid = np.outer(np.append(np.full(len(first) - 1, 0.01), 0), np.ones(len(second)))
    paid[:, :-1] += 0.05 * (~first @ weight)[:, None]
    left = (~first * weight) @ ~second.T
    wrong = (first @ (weight * ~right[0]))[:, None] + (~first * weight * ~right[1]) @ second.T
    stages = [Stage(right[0], score[0], 0.01), Stage(right[1], score[1], 0.05)]
    rule = fit_cascade(
        stages,
        Budget(budget, costs=Costs(error=1, abstain=0.25)),
        sample_weight=weight,
        method="exact",
    )
    result = evaluate(rule, np.transpose(right), np.transpose(score), sample_weight=weight)
    assert result.cost == pytest.approx((wrong + 0.25 * left + paid)[left <= budget + 1e-12].min())


def ensemble_case(draw, size, wish):
    truth, weight = column(draw, size, st.integers(0, 1)), weights(draw, size)
    scores = [column(draw, size, st.integers(0, 4)) for _ in range(2)]

    def rows(score):
        return [
            Row(s, bool(y), w, {"N": wish.error * y, "P": wish.error * (1 - y), "R": wish.abstain})
            for s, y, w in zip(score, truth, weight, strict=True)
        ]

    windows = [tried for score in scores for tried in every_window(rows(score))]
    return truth, np.transpose(scores), weight, windows


@given(st.data(), sizes, wishes() | further_wishes(), st.booleans())
def test_best_model_is_the_best(data, size, wish, lower):
    truth, scores, weight, windows = ensemble_case(data.draw, size, wish)
    scores = -scores if lower else scores

    def totals(answers):
        t = Totals()
        for w, a, y in zip(weight, answers, truth, strict=True):
            t.add(w, a, a == y, wish.abstain if a is None else wish.error * (a != y))
        return t

    options = {"sample_weight": floats(weight), "lower_is_positive": lower}
    wish.check(
        [totals([{"N": 0, "P": 1}.get(letter) for letter in t.actions]) for t in windows],
        lambda: fit_ensemble(truth, scores, wish.goal(), combine="best", method="exact", **options),
        lambda rule: totals(rule.decide(scores).to_list()),
    )


limit_names = st.sampled_from(["fnr", "fpr", "ppv", "npv", "error", "overall_error"])


@settings(max_examples=100)
@given(st.data(), sizes, wishes(KINDS[:3]), st.dictionaries(limit_names, shares, max_size=3))
def test_mixture_is_the_best_over_every_window(data, size, wish, limits):
    truth, scores, weight, windows = ensemble_case(data.draw, size, wish)
    total = sum(weight)
    if limits:
        goal, measure = Target(**{name: float(x) for name, x in limits.items()}), "abstention"
        for names, letter in (({"npv", "fnr"}, "P"), ({"ppv", "fpr"}, "N")):
            windows = [t for t in windows if not (set(limits) <= names and letter in t.actions)]
        value, scale = [t.abstained for t in windows], [total] * len(windows)
        loads = [
            [
                (t.rate(n)[0] - x * t.rate(n)[1]) * (-1 if n in ("ppv", "npv") else 1)
                for t in windows
            ]
            for n, x in limits.items()
        ]
    else:
        goal, per_answer = wish.goal(), wish.kind == "budget"
        measure = "cost_per_answer" if per_answer else "cost"
        value = [t.answer_cost if per_answer else t.cost for t in windows]
        scale = [t.answered if per_answer else total for t in windows]  # Charnes and Cooper
        share = 1 if wish.kind == "costs" else wish.share
        loads = [[t.abstained - share * total for t in windows]]
    best = linprog(floats(value), [*map(floats, loads)], [0] * len(loads), [floats(scale)], [1]).fun
    options = {"sample_weight": floats(weight)}
    if limits and best > 1 - 1e-9:
        with pytest.raises(InfeasibleError):
            fit_ensemble(truth, scores, goal, combine="mixture", method="exact", **options)
        return
    rule = fit_ensemble(truth, scores, goal, combine="mixture", method="exact", **options)
    result = evaluate(rule, truth, scores, **options)
    assert getattr(result, measure) == pytest.approx(best, abs=1e-7)
    for name, limit in limits.items():
        if (rate := getattr(result, name)) is not None:
            assert rate >= limit - 1e-7 if name in ("ppv", "npv") else rate <= limit + 1e-7


@settings(max_examples=60)
@given(
    st.data(),
    sizes,
    wishes(["costs"]),
    st.dictionaries(limit_names, shares, min_size=1, max_size=2),
    fractions(19, 20),
)
def test_cheapest_mixture_is_the_best_over_every_window(data, size, wish, limits, most):
    truth, scores, weight, windows = ensemble_case(data.draw, size, wish)
    loads = [
        [(t.rate(n)[0] - x * t.rate(n)[1]) * (-1 if n in ("ppv", "npv") else 1) for t in windows]
        for n, x in limits.items()
    ]
    loads.append([t.abstained - most * sum(weight) for t in windows])
    value = floats(t.cost / sum(weight) for t in windows)
    best = linprog(value, [*map(floats, loads)], [0] * len(loads), [[1] * len(value)], [1])
    written = {name: float(x) for name, x in limits.items()}
    goal = Target(**written, max_abstention=float(most), costs=wish.goal())
    options = {"sample_weight": floats(weight)}
    fit = partial(fit_ensemble, truth, scores, goal, combine="mixture", method="exact", **options)
    if best.success:
        assert evaluate(fit(), truth, scores, **options).cost == pytest.approx(best.fun, abs=1e-7)
    else:
        with pytest.raises(InfeasibleError):
            fit()
