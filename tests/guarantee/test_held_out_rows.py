"""What a certificate's proof rests on, checked directly: a simulation is too blunt to see it."""

import numpy as np
import pytest
from scipy.stats import binom

import abstain
from abstain import Budget, InfeasibleError, Target, Window
from abstain._guarantee.any_rule import certified, last_certified
from tests.populations import Gaussians
from tests.posing import pose

ERROR = Target(error=0.1, confidence=0.9)


def rows(goal, seed=0, size=2000):
    """Labels, scores, and which rows are the learning ones."""
    y, score = Gaussians(0.5).draw(size, np.random.default_rng(seed))
    return y, score, np.isin(np.arange(size), pose(y, score, goal).trial.learning_index)


@pytest.mark.parametrize("seed", range(5))
def test_each_side_passes_on_half_of_the_risk(seed):
    goal = Target(ppv=0.9, npv=0.9, confidence=0.6)
    y, score, learning = rows(goal, seed)
    rule = abstain.fit(y, score, goal)
    for answer, side in enumerate((score < rule.lower, score >= rule.upper)):
        truth = y[side & ~learning]
        assert binom.cdf(np.sum(truth != answer), len(truth), 0.1) <= 0.2


@pytest.mark.parametrize(
    "goal", [ERROR, Target(ppv=0.9, npv=0.9, confidence=0.9), Budget(0.2, confidence=0.9)], ids=repr
)
def test_thresholds_lie_midway_between_learning_rows(goal):
    y, score, learning = rows(goal)
    rule, seen = abstain.fit(y, score, goal), np.sort(score[learning])
    assert {rule.lower, rule.upper} <= set(seen[:-1] / 2 + seen[1:] / 2)


def test_another_kinds_candidates_see_only_the_learning_rows():
    y, score, learning = rows(ERROR)
    seen = set()

    def learn(rows, goal):
        seen.update(rows.scores[0])
        return Window(0.1, 0.9)

    certified(pose(y, score, ERROR).trial, learn)
    assert seen == set(score[learning])


def test_testing_stops_at_the_first_candidate_that_fails():
    goal = Budget(0.3, confidence=0.9)
    problem = pose(*rows(goal)[:2], goal)
    candidates = [Window(0.49, 0.51), Window(0.01, 0.99), Window(0.45, 0.55)]
    assert last_certified(candidates, problem.trial) == candidates[0]


def test_the_learning_rows_choose_where_testing_starts():
    y, _, learning = rows(ERROR)
    # The low scores are right only on the learning rows, and the high ones only on the others.
    score = np.where(learning, 0.0, y)
    y = np.where(learning, 0, y | (np.arange(len(y)) % 2))
    candidates = [Window(0.5, np.inf), Window(-np.inf, 0.5)]
    problem = pose(y, score, ERROR)
    with pytest.raises(InfeasibleError):
        last_certified(candidates, problem.trial)


def test_a_vote_that_can_tie_is_tested_even_at_its_lowest_budget():
    y, score, _ = rows(ERROR)
    with pytest.raises(InfeasibleError):
        certified(
            pose(y, score, Budget(0.01, confidence=0.9)).trial, lambda *_: Window(0.1, 0.9), True
        )
