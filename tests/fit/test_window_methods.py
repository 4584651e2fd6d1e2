"""The smooth and bagged windows."""

import itertools
import subprocess
import sys
import warnings

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit, logit

from abstain import Budget, Costs, InfeasibleError, Target, evaluate, fit
from abstain._fit.window.methods import curve_window
from abstain._goals.prices import prices_for
from abstain._solve.curve.expected_tally import smoothed_tally
from abstain._solve.window.bagging import bagged, nearest
from benchmarks.cross_validation import truth
from tests.posing import pose

COSTS = Costs(false_negative=5, false_positive=1, abstain=0.3)
GOALS = [
    COSTS,
    Budget(0, costs=COSTS),
    Budget(0.1),
    Budget(0.1, costs=COSTS),
    Target(error=0.05),
    Target(improvement=0.4),
    Target(npv=0.97, ppv=0.85),
    Target(fnr=0.05),
]
both = pytest.mark.parametrize("method", ["smooth", "bagged"])


def draw(rows, seed=0):
    rng = np.random.default_rng(seed)
    y = rng.random(rows) < 0.3
    return y, rng.normal(2.0 * y)


def bounds(rule):
    return rule.lower, rule.upper


@pytest.mark.parametrize(("method", "most"), [("smooth", 0.6), ("bagged", 0.85)])
def test_is_nearer_the_best_cost_than_the_exact_window(method, most):
    best = truth(fit(*draw(200_000), COSTS), COSTS, 0.3)["cost"]
    regret = {
        m: np.mean(
            [truth(fit(*draw(300, s), COSTS, method=m), COSTS, 0.3)["cost"] for s in range(60)]
        )
        - best
        for m in ("exact", method)
    }
    assert regret[method] < most * regret["exact"]


@both
@pytest.mark.parametrize("prevalence", [None, 0.1])
def test_finds_the_known_best_window(method, prevalence):
    rule = fit(*draw(20_000), COSTS, method=method, prevalence=prevalence)
    best = (logit([0.06, 0.7]) - logit(prevalence or 0.3) + 2) / 2
    assert bounds(rule) == pytest.approx(best, abs=0.15)


@both
@pytest.mark.parametrize("goal", GOALS, ids=repr)
def test_every_goal_is_met_about_as_the_exact_window_meets_it(method, goal):
    y, score = draw(3_000)
    exact, mine = (evaluate(fit(y, score, goal, method=m), y, score) for m in ("exact", method))
    assert mine.abstention == pytest.approx(exact.abstention, abs=0.08)
    assert mine.cost == pytest.approx(exact.cost, rel=0.2)


@both
@pytest.mark.parametrize("goal", GOALS, ids=repr)
def test_a_reversed_score_and_shuffled_rows_give_the_same_decisions(method, goal):
    y, score = draw(400)
    score, order = score.round(2), np.random.default_rng(0).permutation(400)
    rule = fit(y, score, goal, method=method)
    mirrored = fit(y[order], -score[order], goal, method=method, lower_is_positive=True)
    assert mirrored.decide(-score).to_list() == rule.decide(score).to_list()


@given(
    st.lists(
        st.tuples(
            st.booleans(),
            st.sampled_from([-np.inf, 0, 1e-300, 0.2, 0.5, 0.7, 1, 4, np.inf]),
            st.sampled_from([0, 0.1, 1, 7]),
            st.sampled_from([0, 1, 50]),
        ),
        max_size=15,
    ),
    st.sampled_from([0, 0.1, 0.3, 1]),
    st.sampled_from([None, COSTS, Costs(false_negative="a", false_positive=2, abstain=0.2)]),
    st.sampled_from([None, 0.05]),
    st.sampled_from(["smooth", "bagged", "expected_cost"]),
)
def test_a_budget_holds_on_the_fitting_rows(rows, share, costs, prevalence, method):
    data = dict(
        zip("yswa", zip(*rows, (True, 0.5, 1, 1), (False, 0.2, 1, 1), strict=True), strict=True)
    )
    options = {"data": data, "sample_weight": "w", "prevalence": prevalence}
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        rule = fit("y", "s", Budget(share, costs=costs), method=method, **options)
    abstention = evaluate(rule, **options).abstention
    assert abstention <= share + 1e-9
    assert rule.shares[None] == pytest.approx(abstention, abs=1e-9)


@given(
    st.lists(st.integers(1, 9), min_size=1, max_size=7),
    st.lists(st.floats(0, 1), min_size=2, max_size=2).map(sorted),
    st.sampled_from([0, 0.17, 0.43, 1]),
)
def test_nearest_window_matches_brute_force(weights, ranks, budget):
    edges = np.cumsum([0, *weights]) / sum(weights)
    allowed = {
        (i, j): (edges[i] - ranks[0]) ** 2 + (edges[j] - ranks[1]) ** 2
        for i, j in itertools.combinations_with_replacement(range(len(edges)), 2)
        if edges[j] - edges[i] <= budget + 1e-12
    }
    assert allowed[nearest(edges, *ranks, budget)] == pytest.approx(min(allowed.values()))


def test_an_infeasible_resample_votes_to_abstain_on_everything():
    calls = itertools.count()

    def solver(tally):
        if next(calls) % 2:
            raise InfeasibleError("no")
        return 40, 60

    sample = pose(*draw(100), COSTS).rows.sample(prices_for(COSTS, (0, 1)))
    assert bagged(sample, solver, 0)[1] == (20, 80)


@both
def test_the_scale_of_the_weights_and_rows_of_no_weight_change_nothing(method):
    y, score = draw(500)
    weight = np.random.default_rng(1).integers(0, 4, 500)
    kept = weight > 0
    rule = fit(y[kept], score[kept], COSTS, method=method, sample_weight=weight[kept])
    assert fit(y, score, COSTS, method=method, sample_weight=weight * 1e6) == rule


@both
def test_a_cost_column_that_is_zero_on_one_class_is_not_lent_to_the_other(method):
    y, score = draw(1_000)
    costs = Costs(false_negative="loss", false_positive=1, abstain=0.3)
    rule = fit(y, score, costs, data={"loss": 5.0 * y}, method=method)
    assert bounds(rule) == pytest.approx(bounds(fit(y, score, COSTS, method=method)), abs=0.05)


@both
@pytest.mark.parametrize("goal", [COSTS, Budget(0.2), Target(error=0)], ids=repr)
def test_separable_classes_get_the_threshold_between_them(method, goal):
    rule = fit([0] * 10 + [1] * 10, [*range(10), *range(20, 30)], goal, method=method)
    assert bounds(rule) == (14.5, 14.5)


@both
def test_a_table_of_counts_is_read_as_its_cases(method):
    y, score = draw(20_000)
    cells, count = np.unique([y, score.round(1)], axis=1, return_counts=True)
    rule = fit(cells[0] == 1, cells[1], COSTS, method=method, sample_weight=count)
    assert rule == fit(y, score.round(1), COSTS, method=method)


def test_a_target_met_only_by_luck_is_refused_with_the_reason():
    with pytest.raises(InfeasibleError, match="smoothed rates"):
        fit(*draw(300), Target(error=0), method="smooth")


def test_two_positives_are_too_few_to_resample():
    y = np.isin(np.arange(40), [30, 38])
    with pytest.warns(UserWarning, match="2 is too few"):
        rule = fit(y, np.arange(40), COSTS, method="bagged")
    assert rule.lower > 20


def test_the_seed_repeats_a_bagged_fit():
    first, again, other = (
        fit(*draw(2_000), COSTS, method="bagged", random_state=seed) for seed in (1, 1, 2)
    )
    assert first == again != other


def test_fine_bins_alone_give_the_same_smooth_window():
    y, margin = draw(20_000)
    problem = pose(y, expit(margin), COSTS, prevalence=0.1, method="smooth")
    sample = problem.rows.sample(prices_for(COSTS, (0, 1)))
    bins = sample.tally().merged(np.arange(0, 20_000, 10))
    expected = smoothed_tally(bins, sample.prices, sample.class_weight)
    rule = curve_window(bins, expected, COSTS, (0, 1), False, True)
    assert bounds(rule) == pytest.approx(bounds(problem.solve()), abs=0.003)


def test_the_exact_fit_loads_no_scipy():
    code = (
        "import sys, abstain; abstain.fit([0, 1] * 50, range(100), abstain.Target(error=0.5));"
        "sys.exit('scipy' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
