"""Short lists: the solvers against brute force, and each guarantee by simulation."""

from fractions import Fraction
from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import binom

import abstain
from abstain import Costs, InfeasibleError, InputError, Shortlist, Target, fit_shortlist
from abstain._solve import recalibration
from benchmarks.shortlists import halves, real_scores

COSTS = Costs(error=1, abstain=0.2)
LIMIT = Target(overall_error=0.1)
ABC = ["a", "b", "c"]
eighths = st.lists(st.integers(0, 3), min_size=8, max_size=8).map(
    lambda draws: np.bincount(draws, minlength=4) / 8
)


def population(rows, seed=0, classes=4):
    """Labels and their true chances. The later classes are rarer."""
    rng = np.random.default_rng(seed)
    p = softmax(rng.normal(-0.4 * np.arange(classes), 1.5, (rows, classes)), axis=1)
    return (p.cumsum(axis=1) < rng.random((rows, 1))).sum(axis=1), p


@given(st.lists(eighths, min_size=1, max_size=5), *[st.integers(0, 8)] * 3)
def test_each_list_is_the_cheapest_of_all_subsets(rows, miss, extra, review):
    prices = {"error_cost": miss, "extra_cost": extra / 4, "abstain_cost": review / 2}
    lists = Shortlist(labels=range(4), **prices).decide(np.array(rows))
    subsets = [each for size in (1, 2, 3, 4) for each in combinations(range(4), size)]
    found = zip(rows, lists.to_list(), lists.guess.to_list(), lists.priority, strict=True)
    for p, chosen, guess, priority in found:
        cost = {s: extra / 4 * (len(s) - 1) + miss * (1 - p[[*s]].sum()) for s in subsets}
        least = min(cost.values())
        assert cost[tuple(sorted(guess))] == least
        assert len(guess) == min(len(s) for s in subsets if cost[s] == least)
        assert guess == sorted(guess, key=lambda k: (-p[k], k))
        assert chosen == (None if review / 2 < least else guess)
        assert priority == least - review / 2


@pytest.mark.filterwarnings("ignore:Every list holds")
@given(
    st.lists(st.tuples(eighths, st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=25),
    st.sampled_from([10, 20, 29, 50]),
    st.booleans(),
    st.booleans(),
)
def test_the_threshold_is_the_highest_within_the_limit(rows, percent, weighted, per_class):
    p, y, w = map(np.array, zip(*rows, strict=True))
    w = np.append(1, w[1:]) if weighted else np.ones(len(y), int)
    options = {"per_class": per_class, "sample_weight": w if weighted else None}
    rule = fit_shortlist(y, p, Target(overall_error=percent / 100), classes=range(4), **options)
    for label, threshold in enumerate(rule.thresholds):
        own = w * (y == label) if per_class else w
        new = Fraction(int(own @ own), int(own.sum()) or 1)
        within = [
            bound
            for bound in [*np.arange(9) / 8, np.inf]
            for missed in [(p[range(len(y)), y] < bound) & (p.argmax(axis=1) != y)]
            if new and int(own @ missed) + new <= Fraction(percent, 100) * (int(own.sum()) + new)
        ]
        assert threshold == max(within, default=-np.inf)


def true_misses(goal, per_class, rows, runs):
    """Runs x groups: each fitted rule's share of misses in the population that was sampled."""
    y, p = population(20_000)
    own, is_top = p[np.arange(len(y)), y], p.argmax(axis=1) == y
    groups = [y == k for k in range(4)] if per_class else [y >= 0]
    misses = []
    for index in np.random.default_rng(1).integers(0, len(y), (runs, rows)):
        rule = fit_shortlist(y[index], p[index], goal, classes=range(4), per_class=per_class)
        missed = (own < np.take(rule.thresholds, y)) & ~is_top
        misses.append([missed[group].mean() for group in groups])
    return np.array(misses)


def test_a_limit_holds_on_average():
    # One order statistic more would miss 3/25, and one fewer 1/25.
    assert true_misses(LIMIT, False, 24, 400).mean() == pytest.approx(2 / 25, abs=0.01)


@pytest.mark.filterwarnings("ignore:Every list holds")
def test_a_limit_holds_on_average_in_each_class():
    assert true_misses(LIMIT, False, 150, 30).mean() < 0.11
    by_class = true_misses(LIMIT, True, 150, 300).mean(axis=0)
    assert by_class.max() < 0.105
    assert by_class.min() > 0.06


@pytest.mark.parametrize(("per_class", "rows"), [(False, 60), (True, 1500)])
def test_a_certificate_is_false_no_more_often_than_it_allows(per_class, rows):
    goal, runs = Target(overall_error=0.1, confidence=0.8), 300
    false = (true_misses(goal, per_class, rows, runs) > 0.1).any(axis=1).sum()
    assert 0.06 * runs < false <= binom.ppf(0.99, runs, 0.2)


def test_the_fewest_rows_that_certify():
    y, p = population(59)
    goal = Target(overall_error=0.05, confidence=0.95)
    rule = fit_shortlist(y, p, goal, classes=range(4))
    assert abstain.evaluate(rule, y, p).overall_error == 0
    assert "at most 5% of all rows get a list that lacks the true class" in str(rule)
    with pytest.raises(InfeasibleError, match="at least 59 rows") as raised:
        fit_shortlist(y[1:], p[1:], goal, classes=range(4))
    assert (raised.value.reason, raised.value.rows_needed) == ("too_few_rows", 59)


def test_a_class_with_too_few_rows_is_always_listed():
    y, p = population(600)
    y, p = y[y < 3], p[y < 3]
    goal = Target(overall_error=0.1, confidence=0.9)
    with pytest.warns(UserWarning, match="Every list holds 3, .* 36 rows of each class"):
        rule = fit_shortlist(y, p, goal, classes=range(4), per_class=True)
    assert rule.certificate.each == "class"
    assert rule.decide(p).mask[:, 3].all()


def test_tied_scores_that_fill_every_list_are_told():
    with pytest.warns(UserWarning, match="Every list holds every class, because the model"):
        fit_shortlist([*"aab"] * 20, [[1.0, 0, 0]] * 60, LIMIT, classes=ABC)


def test_a_rounded_threshold_lets_no_more_rows_in():
    p = np.column_stack([np.full(19, 0.5), 0.25 + np.arange(19) * 1e-9, np.zeros(19)])
    rule = fit_shortlist(["b"] * 19, p, Target(overall_error=0.25), classes=ABC)
    assert rule.decide(p).mask[:, 1].sum() == 15
    assert "score >= 0.250000004." in str(rule)


@pytest.mark.parametrize("classes", [4, recalibration.MOST_MIXED + 1])
def test_recalibration_undoes_a_distorted_model(classes):
    y, p = population(6000, classes=classes)
    distorted = softmax(2.5 * np.log(p) + np.arange(classes) % 2, axis=1)
    fitted = fit_shortlist(
        y[:3000], distorted[:3000], COSTS, classes=range(classes), extra_cost=0.02
    )
    plain = Shortlist(labels=range(classes), error_cost=1, extra_cost=0.02, abstain_cost=0.2)
    ours, best, raw = (
        abstain.evaluate(rule, y[3000:], scores[3000:], costs=COSTS).cost
        for rule, scores in ((fitted, distorted), (plain, p), (plain, distorted))
    )
    assert ours < 1.04 * best < 0.9 * raw


def test_the_matrix_learns_what_a_temperature_cannot():
    y, p = population(2000)
    swapped = p[:, [0, 1, 3, 2]]
    rule = fit_shortlist(
        y, swapped, COSTS, classes=range(4), extra_cost=0.05, confirm="class_order"
    )
    best = Shortlist(labels=range(4), error_cost=1, extra_cost=0.05, abstain_cost=0.2)
    assert (rule.decide(swapped).guess.mask == best.decide(p).guess.mask).mean() > 0.95


def test_probabilities_need_not_add_up_to_one():
    y, p = population(2000)
    costs = [
        abstain.evaluate(fit_shortlist(y, s, COSTS, classes=range(4), extra_cost=0.05), y, s).cost
        for s in (p, p.round(2), p / 2)
    ]
    assert costs == pytest.approx([costs[0]] * 3, rel=0.04)


def test_weights_steer_the_recalibration():
    y, p = [*"ab"] * 100, [[0.5, 0.5, 0.0]] * 200
    for weight, expected in ((None, ["a", "b"]), ([1, 50] * 100, ["b"])):
        rule = fit_shortlist(y, p, COSTS, classes=ABC, extra_cost=0.1, sample_weight=weight)
        assert sorted(rule.decide(p[:1]).to_list()[0]) == expected


@pytest.mark.parametrize(("name", "most"), [("cifar10", 0.034), ("hpc_cv", 0.1)])
def test_held_out_cost_on_real_scores(real_data, name, most):
    y, p = real_scores(real_data(), name)
    [(a, b)] = halves(len(y), 1)
    rule = fit_shortlist(y[a], p[a], COSTS, classes=range(p.shape[1]), extra_cost=0.05)
    assert abstain.evaluate(rule, y[b], p[b]).cost <= most


def test_rows_of_an_unknown_class(tmp_path):
    y = ["a", "b"] * 45 + ["other"] * 10
    data = {"y": y, "a": [0.99, 0.01] * 45 + [0.6] * 10, "b": [0.01, 0.99] * 45 + [0.4] * 10}
    with pytest.warns(UserWarning, match="10 of the 100 rows have a label that is none"):
        rule = fit_shortlist("y", ["a", "b"], Target(overall_error=0.2), data=data)
    rule.save(tmp_path / "rule.json")
    result = abstain.evaluate(abstain.load(tmp_path / "rule.json"), data=data)
    assert result.class_coverage == {"a": 1, "b": 1, "other": 0}
    with pytest.raises(InfeasibleError, match="every class misses 10%") as raised:
        fit_shortlist("y", ["a", "b"], Target(overall_error=0.05), data=data)
    assert (raised.value.reason, raised.value.best) == ("unreachable", {"overall_error": 0.1})


def test_costs_send_rows_of_an_unknown_class_to_review():
    y = ["a", "b"] * 200 + ["other"] * 100
    p = [[0.99, 0.01], [0.01, 0.99]] * 200 + [[0.6, 0.4]] * 100
    with pytest.warns(UserWarning, match="none of the model's classes"):
        rule = fit_shortlist(y, p, COSTS, classes=["a", "b"], extra_cost=0.05)
    assert rule.decide([[0.99, 0.01], [0.6, 0.4]]).to_list() == [["a"], None]


def test_cross_validation_compares_with_lists_of_one_length():
    y, p = population(500)
    options = {"kind": "shortlist", "classes": range(4)}
    limited = abstain.cross_validate(y, p, LIMIT, **options)
    assert limited.overall_error == pytest.approx(0.1, abs=0.01)
    assert (limited.measure, limited.baselines["constant"].mean_length) == ("mean_length", 3)
    low, high = limited.saving_intervals["constant"]
    assert 0 < low < 3 - limited.mean_length < high
    priced = abstain.cross_validate(y, p, COSTS, extra_cost=0.05, **options)
    assert priced.baselines["threshold"].cost == pytest.approx((p.argmax(axis=1) != y).mean())
    place = (p > p[np.arange(500), y][:, None]).sum(axis=1)
    fixed = min(0.05 * more + (place > more).mean() for more in range(4))
    assert priced.cost < priced.baselines["constant"].cost == pytest.approx(fixed, abs=0.01)
    assert "top class alone" in str(priced)


@pytest.mark.parametrize(
    ("goal", "options", "message"),
    [
        (COSTS, {}, "need extra_cost"),
        (COSTS, {"extra_cost": -1}, "extra_cost"),
        (COSTS, {"extra_cost": 0.1, "per_class": True}, "per_class .* is for a Target"),
        (LIMIT, {"extra_cost": 0.1}, "no effect on a Target"),
        (abstain.Budget(0.1), {}, "cannot be fitted for Budget"),
        (Target(error=0.1), {}, r"Target\(overall_error=\)"),
        (Target(overall_error=0.1, max_abstention=0.1), {}, "cannot be fitted for"),
        (Costs(error="amount", abstain=1), {"extra_cost": 0.1}, "vary by row"),
        (Costs.from_matrix(np.ones((4, 5)), range(4)), {"extra_cost": 0.1}, "a cost matrix"),
        (Target(overall_error=0, confidence=0.9), {}, "no number of rows"),
        (Target(overall_error=0.1, confidence=0.9), {"sample_weight": [2] * 50}, "void"),
    ],
)
def test_refusals(goal, options, message):
    with pytest.raises(InputError, match=message):
        fit_shortlist(*population(50), goal, classes=range(4), **options)


def test_logits_are_refused_with_costs_and_with_a_target():
    y, p = population(50)
    with pytest.raises(InputError, match=r"needs probabilities.*softmax"):
        fit_shortlist(y, np.log(p) + 3, COSTS, classes=range(4), extra_cost=0.1)
    with pytest.raises(InputError, match="logits, turn them into probabilities"):
        fit_shortlist(y, np.log(p) + 3, LIMIT, classes=range(4))
