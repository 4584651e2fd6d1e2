"""False certificates stay within the level, and the walk is the one that the proof is about."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import binom

from abstain import InfeasibleError, Labelling, Target
from abstain._labelling.boundary import most_errors

RISK, LIMIT, OVER, POOL, RUNS = 0.2, 0.1, 0.1001, 2000, 400


@pytest.mark.parametrize(("rate", "risk"), [(0.3, 0.2), (0.5, 0.05), (0.15, 0.4)])
def test_the_boundary_spends_no_more_than_its_risk_on_any_sequence_of_rows(rate, risk):
    wrong = np.array([*itertools.product((0, 1), repeat=14)])
    chance = np.where(wrong, rate, 1 - rate).prod(axis=1)
    passed = np.maximum.accumulate(wrong.cumsum(axis=1) <= most_errors(rate, risk, 14), axis=1)
    spent = chance @ passed
    assert (spent <= risk * (np.arange(1, 15) / 14) ** 2 + 1e-12).all()
    assert spent[-1] > risk / 2


def test_the_rows_with_which_each_number_of_errors_passes():
    assert (most_errors(0.05, 0.05, 200).searchsorted([0, 1, 2, 3]) + 1).tolist() == [
        90,
        123,
        150,
        173,
    ]


def smooth(rng):
    return rng.uniform(0.95, 1, POOL)


def tied(rng):
    return rng.choice([0.96, 0.98, 1], POOL)


def margins(rng):
    return rng.normal(size=POOL)


def either_end(rng):
    return rng.choice([0.0, 0.01, 0.99, 1.0], POOL)


def constant(rng):
    return np.ones(POOL)


EVERY_RULE_IS_FALSE = {
    "error": (smooth, "gate", {"error": LIMIT}),
    "ties": (tied, "gate", {"error": LIMIT}),
    "pilot": (margins, "gate", {"error": LIMIT}),
    "overall_error": (constant, "gate", {"overall_error": LIMIT}),
    "window": (either_end, "window", {"error": LIMIT}),
    "ppv and npv": (either_end, "window", {"ppv": 1 - LIMIT, "npv": 1 - LIMIT}),
}


@pytest.mark.filterwarnings("ignore:The limit on")
@pytest.mark.parametrize("case", EVERY_RULE_IS_FALSE)
def test_a_population_just_over_the_limit_is_seldom_certified(case):
    draw, kind, limits = EVERY_RULE_IS_FALSE[case]
    goal, issued = Target(**limits, confidence=1 - RISK), 0
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        score, right = draw(rng), rng.random(POOL) >= OVER
        truth = right if kind == "gate" else right == (score > 0.5)
        plan = Labelling(score, goal, max_labels=400, kind=kind, random_state=seed)
        plan.tell(np.arange(POOL), truth)  # no way of asking gives a candidate more chances
        issued += plan._state.certified() is not None
    assert RISK / 2 * RUNS < issued <= binom.ppf(0.999, RUNS, RISK)


def test_ties_are_not_split_where_the_error_crosses_the_limit():
    """The top score is safe, and with the next one the error is just over the limit."""
    goal, false = Target(error=LIMIT, confidence=1 - RISK), 0
    for seed in range(RUNS):
        rng = np.random.default_rng(seed)
        score = rng.choice([0.98, 1], POOL)
        right = rng.random(POOL) >= np.where(score == 1, 0, 2 * OVER)
        plan = Labelling(score, goal, max_labels=150, kind="gate", random_state=seed)
        while len(rows := plan.ask(50)):
            plan.tell(rows, right[rows])
        false += plan.rule().threshold <= 0.98
    assert 0 < false <= binom.ppf(0.999, RUNS, RISK)


def test_leaving_the_wrong_answers_unlabelled_earns_nothing():
    rng = np.random.default_rng(0)
    right, goal = rng.random(POOL) > 0.3, Target(error=LIMIT, confidence=0.95)
    plan = Labelling(smooth(rng), goal, max_labels=120, kind="gate")
    plan.tell(right.nonzero()[0], right[right])
    with pytest.raises(InfeasibleError):
        plan.rule()
    plan.tell((~right).nonzero()[0], [None] * (~right).sum())
    with pytest.raises(InfeasibleError):
        plan.rule()


def last_to_pass(state, truth, known):
    """The proof's procedure, a row at a time."""
    [walk], pool, last = state.walks, state.pool, None
    most = most_errors(walk.limit.ceiling, walk.limit.risk, walk.candidates.horizon)
    for bounds in walk.candidates.bounds:
        trials, errors, passed = 0, 0, False
        for row in pool.tested:
            score = pool.rising[row]
            answer = 1 if score >= bounds.upper else 0 if score < bounds.lower else None
            if answer is None and walk.limit.name != "overall_error":
                continue
            if trials == len(most) or (answer is not None and not known[row]):
                break
            errors += answer is not None and answer != truth[row]
            passed, trials = errors <= most[trials], trials + 1
            if passed:
                break
        if not passed:
            break
        last = bounds
    return last


@pytest.mark.filterwarnings("ignore:The limit on")
@settings(max_examples=60)
@given(
    seed=st.integers(0, 10**6),
    limit=st.sampled_from([{"error": 0.2}, {"overall_error": 0.1}, {"ppv": 0.8}, {"npv": 0.8}]),
    digits=st.sampled_from([1, 9]),
    scale=st.sampled_from([1, 7]),
    flipped=st.booleans(),
    batch=st.sampled_from([3, 20, 200]),
)
def test_the_rule_is_that_of_a_plain_walk(seed, limit, digits, scale, flipped, batch):
    rng = np.random.default_rng(seed)
    chance = rng.beta(0.3, 0.3, 600).round(digits)
    truth, known = rng.random(600) < chance, np.zeros(600, bool)
    score = scale * np.where(rng.random(600) < 0.05, np.nan, 1 - chance if flipped else chance)
    goal = Target(**limit, confidence=0.9)
    plan = Labelling(score, goal, max_labels=90, lower_is_positive=flipped, random_state=seed)
    while len(rows := plan.ask(batch)):
        assert not known[rows].any()
        assert len(set(rows)) == len(rows) <= batch
        plan.tell(rows, truth[rows])
        known[rows] = True
    assert known.sum() <= 90
    assert not np.isnan(score[known]).any()
    expected = last_to_pass(plan._state, truth, known)
    if expected is None:
        with pytest.raises(InfeasibleError, match="No rule is certified"):
            plan.rule()
        return
    rising = -score if flipped else score
    answers = [1 if x >= expected.upper else 0 if x < expected.lower else None for x in rising]
    assert plan.rule().decide(score).to_list() == answers
