"""Rounding settles no tie and breaks no limit: weights a hair off give the same rule."""

from functools import partial

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, InfeasibleError, Target
from abstain._goals.prices import prices_for
from abstain._solve.curve.expected_cost import surcharge
from abstain._solve.narrowing.undecided import undecided
from abstain._solve.sample import Sample
from abstain._solve.window.bagging import nearest
from abstain._solve.window.exact import solve

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

COSTS = Costs(error=1, abstain=0.25)
LIMITED = [Budget(0.25), Budget(0.25, costs=COSTS), Target(error=0.25)]


def assert_steady(fit, draw, summary=lambda result: result.counts, runs=60):
    """On twelve rows of equal weight, ties and limits that are met exactly are common."""

    def outcome(y, score, weight):
        try:
            rule = fit(y, score, sample_weight=weight)
        except InfeasibleError:
            return None
        return np.round(summary(abstain.evaluate(rule, y, score)), 4).tolist()

    for seed in range(runs):
        rng = np.random.default_rng(seed)
        y, score = draw(rng)
        nudged = 1 + 1e-12 * rng.uniform(-1, 1, len(y))
        assert outcome(y, score, nudged) == outcome(y, score, None), seed


def binary(rng):
    return rng.permutation([0, 1] * 6), np.arange(12)


def three_classes(rng):
    return rng.integers(0, 3, 12), rng.dirichlet([1] * 3, 12)


@pytest.mark.parametrize("goal", [COSTS, Costs(error=1, abstain=0.5), *LIMITED], ids=repr)
def test_windows(goal):
    assert_steady(partial(abstain.fit, goal=goal), binary)


def test_a_random_rule_meets_a_target_that_is_just_in_reach():
    y, weight = [0, 0, 0, 1], [1, 1, 1, 1 + 1e-12]
    rule = abstain.fit(y, [5] * 4, Target(error=0.25), sample_weight=weight, method="randomized")
    assert rule.shares[None] == 0


@pytest.mark.parametrize("goal", [*LIMITED[:2], Target(ppv=0.5)], ids=repr)
def test_gates_by_class(goal):
    fit = partial(abstain.fit_multiclass, goal=goal, classes=range(3), per_class=True)
    assert_steady(fit, three_classes, lambda result: (result.abstention, result.error or 0), 30)


def test_narrowing_opens_a_bin_that_nearly_ties():
    goal, weight = Budget(0), np.array([1, 1, 1 + 1e-10, 1])
    full = Sample(np.arange(4.0), np.arange(4) % 2 == 1, prices_for(goal, (0, 1)), weight).tally()
    assert solve(full, goal) == (1, 1)
    assert undecided(full.merged(np.array([0, 2, 3])), goal).tolist() == [True, False, False]


def test_a_bagged_window_may_fill_its_budget():
    assert nearest(np.arange(11) / 10, 0.7, 0.8, 0.1) == (7, 8)  # 0.7 + 0.1 < 0.8 in floats


def test_a_surcharge_lets_rows_fill_the_budget():
    gain = np.arange(100.0, 0, -1)
    assert np.sum(gain > surcharge(gain, np.ones(100), 0.29)) == 29  # 0.29 * 100 < 29 in floats


@pytest.mark.parametrize("lesser", [1.0, 1 + 2**-52])
def test_a_surcharge_separates_neighbouring_floats(lesser):
    gain = np.array([np.nextafter(lesser, 2), lesser])
    assert (gain > surcharge(gain, np.ones(2), 0.5)).tolist() == [True, False]
