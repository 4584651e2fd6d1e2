"""The papers' definitions and theorems, checked on the public interface by direct counting."""

from functools import partial
from itertools import combinations_with_replacement, product

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, Ensemble, Target, Window, curves, evaluate

fit = partial(abstain.fit, method="exact")
fit_ensemble = partial(abstain.fit_ensemble, method="exact")
GRID = [0.13, 0.29, 0.47, 0.83]  # no two windows tie at these costs by accident


@pytest.fixture(params=range(4))
def rows(request):
    rng = np.random.default_rng(request.param)
    y = np.arange(30) % 3 == 0
    return y, np.round(rng.normal(1.5 * y) * 3)


def rates(y, score, lower, upper):
    """FNR, FPR and the abstention rate."""
    negative, positive = score < lower, score >= upper
    return negative[y].mean(), positive[~y].mean(), (~negative & ~positive).mean()


def every_window(y, score):
    cuts = combinations_with_replacement([*np.unique(score), np.inf], 2)
    return np.array([rates(y, score, *cut) for cut in cuts])


def costs(mu, nu, scale=1):
    return Costs(false_negative=scale, false_positive=scale * mu, abstain=scale * nu)


def bounds(rule):
    return rule.lower, rule.upper


def test_a_window_gives_each_score_one_outcome():
    assert Window(0, 2).decide([-1, 0, 1, 2]).to_list() == [0, None, None, 1]
    assert Window(1, 1).decide([0, 1]).to_list() == [0, 1]


def test_counts_rates_and_expected_cost():
    y, score = [0, 0, 0, 0, 1, 1, 1, 1], [0, 0, 1, 2, 0, 1, 1, 2]
    matrix = Costs.from_matrix([[1, 7, 2], [9, 0, 3]], [0, 1])
    result = evaluate(Window(1, 2), y, score, costs=matrix)
    assert result.counts.tolist() == [[2, 1, 1], [1, 1, 2]]
    assert (result.fnr, result.fpr, result.abstention) == (1 / 4, 1 / 4, 3 / 8)
    assert result.cost == pytest.approx((2 * 1 + 7 + 2 + 9 + 2 * 3) / 8)


def test_the_fitted_window_is_the_cheapest_of_all(rows):
    for mu, nu in product(GRID, GRID):
        least = (every_window(*rows) @ [1 / 3, mu * 2 / 3, nu]).min()
        assert evaluate(fit(*rows, costs(mu, nu)), *rows).cost == pytest.approx(least)


def test_costs_of_correct_answers_can_be_subtracted(rows):
    plain = np.array([[0, 0.83, 0.13], [1, 0, 0.29]])
    first, second = (Costs.from_matrix(m, [False, True]) for m in (plain, plain + np.c_[[2, 5]]))
    assert bounds(fit(*rows, first)) == bounds(fit(*rows, second))


def test_a_new_prior_is_a_change_of_costs(rows):
    scaled = np.array([[0, 0.83, 0.13], [1, 0, 0.13]]) * [[0.4 / (2 / 3)], [0.6 / (1 / 3)]]
    by_prior = evaluate(fit(*rows, costs(0.83, 0.13), prevalence=0.6), *rows, prevalence=0.6)
    by_costs = evaluate(fit(*rows, Costs.from_matrix(scaled, [False, True])), *rows)
    assert by_prior.cost == pytest.approx(by_costs.cost)


def test_scaling_the_costs_keeps_the_window(rows):
    assert bounds(fit(*rows, costs(0.47, 0.13))) == bounds(fit(*rows, costs(0.47, 0.13, 1000)))


def test_abstention_needs_a_price_under_mu_over_one_plus_mu():
    y, score = [0, 1, 1], [1, 1, 1]  # one group, on which both answers cost the same at mu = 2
    assert evaluate(fit(y, score, costs(2, 2 / 3 - 1e-6)), y, score).abstention == 1
    assert evaluate(fit(y, score, costs(2, 2 / 3 + 1e-6)), y, score).abstention == 0


def test_one_threshold_suffices_when_condition_7_fails(rows):
    for on_positive, on_negative in product(GRID, GRID):
        if on_positive / 1 + on_negative / 0.5 >= 1:
            matrix = [[0, 0.5, on_negative], [1, 0, on_positive]]
            rule = fit(*rows, Costs.from_matrix(matrix, [False, True]))
            assert rule.lower == rule.upper


def test_thresholds_touch_the_hull_at_the_slopes_of_equations_2_and_6(rows):
    roc = curves.roc_curve(*rows)

    def touching(slope):  # the negatives are twice as many as the positives
        return roc.threshold[np.argmax(roc.tpr - 2 * slope * roc.fpr)]

    fn, fp, on_positive, on_negative = 1, 0.83, 0.13, 0.29
    single = fit(*rows, Budget(0, costs=Costs(false_negative=fn, false_positive=fp)))
    assert single.lower == touching(fp / fn)
    rule = fit(
        *rows, Costs.from_matrix([[0, fp, on_negative], [fn, 0, on_positive]], [False, True])
    )
    assert rule.upper == touching((fp - on_negative) / on_positive)
    assert rule.lower == touching(on_negative / (fn - on_positive))


def test_the_bounded_models_match_a_search_of_all_windows(rows):
    fnr, fpr, k = every_window(*rows).T
    rc = ((fnr / 3 + 0.83 * fpr * 2 / 3) / np.maximum(1 - k, 1e-12))[k < 1]
    k, errors = k[k < 1], Costs(false_negative=1, false_positive=0.83)
    bounded = evaluate(fit(*rows, Budget(0.25, costs=errors)), *rows)
    assert bounded.cost_per_answer == pytest.approx(rc[k <= 0.25].min())
    improved = evaluate(fit(*rows, Target(improvement=0.29, costs=errors)), *rows)
    assert improved.abstention == pytest.approx(k[rc <= 0.71 * rc[k == 0].min()].min())


def test_a_bounded_optimum_can_lie_between_vertices():
    y, score = [0, 0, 1, 1], [0, 1, 1, 1]  # the hull (0, 0), (1/2, 1), (1, 1)
    step = 0.1
    budget = Budget(3 * step / 2)
    assert evaluate(fit(y, score, budget), y, score).error == 1 / 4
    between = evaluate(fit(y, score, budget, method="randomized"), y, score)
    assert between.error == pytest.approx(1 / 4 - step / (8 - 12 * step))


def test_the_hull_drops_dominated_points_and_keeps_the_cost_curve(rows):
    roc, curve = curves.roc_curve(*rows), curves.cost_curve(*rows)
    for x in GRID:
        lines = (1 - roc.tpr) * x + roc.fpr * (1 - x)
        assert lines[roc.on_hull].min() == pytest.approx(lines.min())
        assert np.interp(x, curve.probability_cost, curve.cost) == pytest.approx(lines.min())


def test_the_roc_of_windows_has_a_point_for_each_window(rows):
    roc = curves.window_roc(*rows)
    found, expected = np.c_[roc.fnr, roc.fpr, roc.abstention], every_window(*rows)
    assert sorted(found.round(9).tolist()) == sorted(expected.round(9).tolist())


def test_both_surfaces_are_minima_over_all_windows(rows):
    windows = every_window(*rows)
    first = curves.probability_cost_surface(*rows, resolution=7)
    second = curves.cost_surface(*rows, resolution=7)
    for i, j in product(range(8), range(8)):
        a, b = i / 7, j / 7
        assert second.cost[i, j] == pytest.approx((windows @ [1 / 3, a * 2 / 3, b]).min())
        if i + j <= 7:
            assert first.cost[i, j] == pytest.approx((windows @ [a, b, 1 - a - b]).min())


def test_differences_and_the_minimum_of_surfaces(rows):
    y, score = rows
    a, b = (curves.cost_surface(y, s, resolution=7) for s in (score, score + np.arange(30) % 4))
    both = curves.compare({"a": a, "b": b})
    assert both.difference("a", "b") == pytest.approx(a.cost - b.cost)
    assert both.minimum == pytest.approx(np.minimum(a.cost, b.cost))
    assert np.choose(both.best, [a.cost, b.cost]) == pytest.approx(both.minimum)


def test_an_inner_cut_lies_above_a_negative_and_below_a_positive(rows):
    y, score = rows
    for mu, nu in product(GRID, GRID):
        for cut in filter(np.isfinite, bounds(fit(y, score, costs(mu, nu)))):
            assert not y[score == score[score < cut].max()].all()
            assert y[score == score[score >= cut].min()].any()


def test_windows_shrink_onto_the_best_threshold_as_abstention_gets_dearer(rows):
    surface = curves.cost_surface(*rows, mu=GRID, nu=np.linspace(0.01, 1, 50))
    assert (surface.lower[:, 1:] >= surface.lower[:, :-1]).all()
    assert (surface.upper[:, 1:] <= surface.upper[:, :-1]).all()
    assert (surface.lower[:, -1] == surface.upper[:, -1]).all()
    assert (surface.abstention[:, 0] > 0).all()


def test_the_best_threshold_rises_with_the_cost_of_a_false_positive(rows):
    threshold = curves.cost_surface(*rows, mu=np.linspace(0.01, 1, 50), nu=[1]).lower[:, 0]
    assert (threshold[1:] >= threshold[:-1]).all()
    assert threshold[-1] > threshold[0]


def test_combining_against_the_best_single_model(rows):
    y, score = rows
    scores = np.c_[score, score + np.arange(30) % 4]
    for mu, nu in product(GRID, GRID):
        best, mixture, conquer = (
            evaluate(fit_ensemble(y, scores, costs(mu, nu), combine=combine), y, scores).cost
            for combine in ("best", "mixture", "conquer")
        )
        assert mixture == pytest.approx(best)
        assert conquer <= best + 1e-12
        if nu > mu / (1 + mu):
            assert conquer == pytest.approx(best)


def test_two_classifiers_that_are_not_nested_abstain_where_they_disagree():
    pair = Ensemble([Window(0.5, 0.5)] * 2, [0, 1], combine="sum")
    assert pair.decide([[0, 0], [0, 1], [1, 0], [1, 1]]).to_list() == [0, None, None, 1]


def test_the_fitted_window_is_the_cheapest_when_each_row_has_its_own_costs(rows):
    y, score = rows
    miss, review = np.random.default_rng(0).random((2, 30)) * [[3], [0.5]]
    least = min(
        np.select([score < lower, score >= upper], [miss * y, 0.83 * ~y], review).mean()
        for lower, upper in combinations_with_replacement([*np.unique(score), np.inf], 2)
    )
    data = {"y": y, "score": score, "miss": miss, "review": review}
    goal = Costs(false_negative="miss", false_positive=0.83, abstain="review")
    assert evaluate(fit("y", "score", goal, data=data), data=data).cost == pytest.approx(least)
