"""`Stage(routed=True)`: a score that is known before its model runs."""

from itertools import product

import numpy as np
import pytest

import abstain
from abstain import Budget, Cascade, Costs, Gate, Stage, Target, fit_cascade

COSTS = Costs(error=3, abstain=0.9)


def test_each_request_pays_for_one_model(tmp_path):
    score, right = [0.9, 0.8, 0.3, 0.2], [[1, 1, 0, 0], [1, 1, 1, 1]]
    stages = [Stage(right[0], score, 0.6, routed=True), Stage(right[1], None, 1)]
    fit_cascade(stages, Costs(error=10, abstain=10)).save(tmp_path / "rule.json")
    rule = abstain.load(tmp_path / "rule.json")
    assert rule.decide(score).to_list() == [0, 0, 1, 1]
    assert abstain.evaluate(rule, np.transpose(right), score).cost == pytest.approx(0.8)
    [whole] = (line for line in str(rule).splitlines() if line.startswith("whole"))
    assert whole.endswith(" 0.8")
    assert "Each stage" in abstain.report(rule, np.transpose(right), score).html


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("routed", [(True, False), (True, True), (False, True)])
@pytest.mark.parametrize("seed", range(8))
def test_two_stages_are_the_best(routed, seed):
    rng = np.random.default_rng(seed)
    scores, weight, prices = rng.integers(0, 4, (2, 16)), rng.integers(1, 4, 16), rng.random(2) / 2
    right, share = rng.random((2, 16)) < (scores + 2) / 5.5, weight / weight.sum()
    every = []
    for cuts in product([None, 0, 1, 2, 3], repeat=2):
        waiting, spend, wrong = np.ones(16, bool), 0, 0
        for stage, cut in enumerate(cuts):
            if cut is not None:
                kept = waiting & (scores[stage] >= cut)
                spend += prices[stage] * share @ (kept if routed[stage] else waiting)
                wrong += share @ (kept & ~right[stage])
                waiting &= ~kept
        every.append((spend, wrong, share @ waiting))
    spend, wrong, left = np.transpose(every)
    cost = spend + 3 * wrong + 0.9 * left
    stages = [Stage(right[at], scores[at], prices[at], routed=routed[at]) for at in (0, 1)]

    def result(goal):
        rule = fit_cascade(stages, goal, sample_weight=weight, method="exact")
        return abstain.evaluate(rule, right.T, scores.T, sample_weight=weight)

    assert result(COSTS).cost == pytest.approx(cost.min())
    assert result(Budget(0.1, costs=COSTS)).cost == pytest.approx(cost[left <= 0.1].min())
    within = (spend <= prices.mean()) & (left == 0)
    assert result(Budget(max_spend=prices.mean())).overall_error == pytest.approx(
        wrong[within].min()
    )
    if left[wrong <= 0.1].min() < 0.99:
        assert result(Target(overall_error=0.1)).abstention == pytest.approx(
            left[wrong <= 0.1].min()
        )


def test_step_runs_only_the_model_that_is_kept():
    rule = Cascade([Gate(0.5), None], [0.6, 1], routed=[0])
    assert rule.step([]) == ("route", 0)
    assert [rule.step([0.9]), rule.step([0.9, None])] == [("run", 0), ("keep", 0)]
    assert [rule.step([0.2]), rule.step([0.2, None])] == [("run", 1), ("keep", 1)]
    assert rule.step([None]) == ("abstain", None)
