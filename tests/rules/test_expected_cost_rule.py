import itertools
import json
import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit

import abstain
from abstain import Budget, Costs, ExpectedCost, InputError, Target, fit
from abstain._backends.ops import RowOps
from abstain._rows.base import Cases
from abstain._solve.curve.expected_cost import MOST_KNOTS, pieces, surcharge
from benchmarks.expected_cost import COSTS, SCORES, least_cost, payments

EXTREMES = [0, 5e-324, -5e-324, 1e-100, 0.3, 70, 1e100, 1.7e308, -1.7e308, math.inf, math.nan]


def fitted(goal=COSTS, rows=2_000, **options):
    return fit("y", "score", goal, data=payments(rows, 0)[0], method="expected_cost", **options)


@pytest.mark.parametrize("shape", SCORES)
@pytest.mark.parametrize("budget", [1, 0.05])
def test_comes_within_one_percent_of_the_best_rule(shape, budget):
    data, (new, expected) = (
        payments(50_000, 0, SCORES[shape])[0],
        payments(50_000, 1, SCORES[shape]),
    )
    rule = fit("y", "score", Budget(budget, costs=COSTS), data=data, method="expected_cost")
    decisions = rule.decide(data=new)
    cost = np.choose(decisions.fill(2), expected).mean()
    assert cost == pytest.approx(least_cost(expected, budget), rel=0.01)
    assert decisions.abstained.mean() < budget + 0.005


def test_takes_the_cheapest_action_under_every_kind_of_price():
    costs = Costs(
        false_negative="a + 2*b",
        false_positive="b + 4",
        true_positive="0.1*a",
        abstain=0.7,
        abstain_on_positive="0.05*a + 1",
        reviewer_error=0.02,
    )
    rule = ExpectedCost([-1, 0, 2], [0.01, 0.3, 0.95], costs, surcharge=0.2)
    rng = np.random.default_rng(0)
    s, a, b = rng.normal(0, 2, 40_000), rng.exponential(9, 40_000), rng.exponential(2, 40_000)
    q = np.interp(s, rule.scores, rule.probabilities)
    review = q * (0.05 * a + 1 + 0.02 * (a + 2 * b)) + (1 - q) * (0.7 + 0.02 * (b + 4)) + 0.2
    best = np.argmin([q * (a + 2 * b), q * 0.1 * a + (1 - q) * (b + 4), review], axis=0)
    assert set(best) == {0, 1, 2}
    assert (rule.decide("s", data={"s": s, "a": a, "b": b}).fill(2) == best).all()


@given(
    st.lists(st.tuples(st.integers(-2, 4), st.integers(1, 3)), min_size=1, max_size=8),
    st.sampled_from([0, 0.13, 0.5, 1]),
)
def test_the_surcharge_is_the_least_that_keeps_the_budget(rows, budget):
    gain, weight = np.array(rows, dtype=float).T
    least = next(p for p in range(5) if weight[gain > p].sum() <= budget * weight.sum())
    assert ((gain > surcharge(gain, weight, budget)) == (gain > least)).all()


def test_a_budget_per_answered_row_leaves_something_to_answer():
    assert 0.9 < fitted(Budget(1, costs=Costs(error="amount"))).shares[None] < 1


def test_a_few_pieces_follow_the_curve_into_its_tails():
    score = np.linspace(-9, 9, 5_000)
    knots, chances = pieces(score, expit(score))
    assert len(knots) <= MOST_KNOTS
    assert np.interp(score, knots, chances) == pytest.approx(expit(score), rel=0.06)


def test_abstains_where_a_score_or_a_cost_is_unknown():
    data = {"score": [math.nan, -9, -9, -9, -9], "amount": [1, math.nan, math.inf, -1, 1]}
    with pytest.warns(UserWarning, match="infinite cost, which abstain: 3"):
        decisions = fitted(Budget(0, costs=COSTS)).decide(data=data)
    assert decisions.to_list() == [None, None, None, None, 0]


def test_no_piece_in_use_overflows_or_underflows():
    """PostgreSQL would fail the whole query. Like it, compute only the branch that is taken."""
    knots = [-1.7e308, -1, 0, 1e-200, 0.5, 1e99, 1.7e308]
    rule = ExpectedCost(knots, [0, 1e-300, 0, 0.2, 0.21, 0.9, 1], COSTS)
    for score, amount in itertools.product(np.array(EXTREMES[:-1]), repeat=2):
        cases = Cases([score], {"amount": amount})
        with np.errstate(all="raise"):
            q = rule._chance.at(RowOps(), score)
            assert q == 0 or 1e-60 < q <= 1
            assert np.isfinite(rule._priority(RowOps(), cases)) or not 0 <= amount <= 1e100


@pytest.mark.parametrize(
    "goal", [COSTS, Budget(0.05, costs=COSTS), Budget(0, costs=COSTS)], ids=repr
)
def test_saves_and_loads(goal, tmp_path):
    rule = fitted(goal)
    rule.save(tmp_path / "rule.json")
    loaded = abstain.load(tmp_path / "rule.json")
    assert loaded == rule
    assert (str(loaded), loaded.goal, loaded.shares) == (str(rule), goal, rule.shares)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"scores": [1, 0], "probabilities": [0, 1]}, "ascending"),
        ({"scores": [0]}, "same length"),
        ({"scores": [0], "probabilities": [1.5]}, "probabilities"),
        ({"surcharge": -1}, "cannot be negative"),
        ({"costs": {"kind": "budget", "max_abstention": 0.1}}, "must be a Costs"),
        ({"costs": {"kind": "costs", "error": "1e-200*a"}}, "other units"),
    ],
)
def test_a_damaged_file_is_refused(change, message, tmp_path):
    (tmp_path / "rule.json").write_text(json.dumps(fitted(rows=200).to_dict() | change))
    with pytest.raises(InputError, match=message):
        abstain.load(tmp_path / "rule.json")


def test_refuses_a_target_and_deciding_without_the_columns():
    with pytest.raises(InputError, match="not a Target"):
        fitted(Target(error=0.05))
    with pytest.raises(InputError, match="'amount'"):
        fitted().decide([0.5])


def test_prevalence_shifts_the_odds():
    plain, shifted = (fitted(prevalence=p) for p in (0.1, 0.5))
    q, r = (np.interp(1.5, rule.scores, rule.probabilities) for rule in (plain, shifted))
    assert r / (1 - r) == pytest.approx(9 * q / (1 - q), rel=0.05)
