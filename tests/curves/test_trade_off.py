from fractions import Fraction
from itertools import permutations

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Budget, Costs, InputError, curves
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
COSTS = [
    None,
    Costs(false_negative=3, false_positive=1),
    Costs(false_negative=5, false_positive=2, abstain=0.5),
    Costs(false_negative=5, false_positive=2, abstain=1, true_positive=1.5, reviewer_error=0.1),
    Costs(false_negative="u + 1", false_positive=2, abstain="0.5*v"),
    Costs(false_negative="u + 3", false_positive=2, abstain=1, true_positive="v"),
]


@settings(max_examples=60)
@given(brute.tables(9), st.booleans())
def test_each_point_is_the_brute_force_optimum(table, priced):
    rows = [
        brute.Row(s, bool(y), w, {"N": 3 * y, "P": 2 - 2 * y, "R": Fraction(priced, 2)})
        for y, s, w in zip(table["y"], table["score"], table["weight"], strict=True)
    ]
    costs = Costs(false_negative=3, false_positive=2, abstain=0.5 if priced else None)
    weight = [float(w) for w in table["weight"]]
    curve = curves.trade_off(
        table["y"], table["score"], costs=costs, sample_weight=weight, resolution=4
    )
    best = brute.least_cost if priced else brute.least_cost_per_answer
    for step, rule in enumerate(curve.rules):
        assert brute.letters(rule, table["score"]) == best(rows, Fraction(step, 4)).actions


@pytest.mark.parametrize("costs", COSTS)
@pytest.mark.parametrize(("size", "flipped"), [(50, False), (50, True), (30_000, True)])
def test_each_point_is_what_fit_and_evaluate_give(costs, size, flipped):
    rng = np.random.default_rng(size)
    y = rng.random(size) < 0.3
    data = {"y": y, "s": rng.normal(y * (-2 if flipped else 2)), "w": rng.lognormal(size=size)}
    data |= {"u": rng.lognormal(size=size), "v": rng.random(size)}
    options = {"data": data, "sample_weight": "w", "prevalence": 0.2}
    curve = curves.trade_off(
        "y",
        "s",
        costs=costs,
        max_abstention=0.6,
        resolution=6,
        lower_is_positive=flipped,
        **options,
    )
    for k, rule in enumerate(curve.rules):
        goal = Budget(curve.max_abstention[k], costs=costs)
        assert rule == abstain.fit(
            "y", "s", goal, lower_is_positive=flipped, method="exact", **options
        )
        assert (rule.goal, rule.lower, rule.upper) == (goal, curve.lower[k], curve.upper[k])
        result = abstain.evaluate(rule, "y", **options)
        by_answer = [] if costs is COSTS[-1] else ["cost_per_answer"]
        for name in ("cost", "abstention", "error", "fpr", "fnr", *by_answer):
            assert getattr(curve, name)[k] == pytest.approx(getattr(result, name)), name


def test_costs_that_a_budget_cannot_take_are_refused():
    with pytest.raises(InputError, match="cannot price correct answers"):
        curves.trade_off([0, 1], [1, 2], costs=Costs(error=2, true_positive=1))


@pytest.mark.parametrize("correct", sorted(set(permutations([1, 1, 0, 0]))))
def test_a_tie_is_one_point_in_any_order(correct):
    curve = curves.risk_coverage(correct, [0.9] * 4)
    assert (curve.coverage.tolist(), curve.risk.tolist(), curve.aurc) == ([1], [0.5], 0.5)


@settings(max_examples=60)
@given(brute.tables(6))
def test_the_areas_are_the_mean_over_all_orders_of_ties(table):
    correct, score = np.array(table["y"]), np.array(table["score"])
    orders = np.array(list(permutations(range(len(score)))))
    wrong = (1 - correct[orders[(np.diff(score[orders]) <= 0).all(axis=1)]]).cumsum(axis=1)
    curve = curves.risk_coverage(correct, score)
    assert curve.aurc == pytest.approx((wrong / np.arange(1, len(score) + 1)).mean())
    assert curve.augrc == pytest.approx(wrong.mean() / len(score))
    for threshold, coverage, risk, generalized in zip(*curve.to_table().values(), strict=True):
        kept = score >= threshold
        assert coverage == pytest.approx(kept.mean())
        assert risk == pytest.approx(1 - correct[kept].mean())
        assert generalized == pytest.approx(coverage * risk)


@pytest.mark.parametrize("scale", [1, 0.001, 1e200])
def test_weights_count_as_repeats_in_any_unit(scale):
    correct, score, repeats = np.array([[1, 0, 1, 0, 1], [5, 4, 4, 2, 1], [2, 1, 3, 4, 1]])
    repeated = curves.risk_coverage(correct.repeat(repeats), score.repeat(repeats))
    curve = curves.risk_coverage(
        correct, -score, sample_weight=repeats * scale, lower_is_positive=True
    )
    assert (curve.aurc, curve.augrc) == pytest.approx((repeated.aurc, repeated.augrc))
    assert curve.risk == pytest.approx(repeated.risk)


@pytest.mark.parametrize(
    ("scores", "threshold"), [([-np.inf, -np.inf, -2, -1], -4), ([1, 2, np.inf, np.inf], 4)]
)
def test_a_threshold_beside_an_infinite_score_is_that_of_the_rule(scores, threshold):
    curve = curves.trade_off([0, 0, 1, 1], scores)
    assert curve.lower[0] == curve.upper[0] == curve.rules[0].lower == threshold
