"""The quick route of `trade_off` against the plain solver on a full sort, and its `detail`."""

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, curves
from abstain._fit.window.from_cuts import window_at
from abstain._goals.prices import prices_of
from abstain._solve import frontier
from abstain._solve.sample import Sample
from abstain._solve.window.exact import solve

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

SCORES = {
    "margins": lambda x, rng: x,
    "single precision": lambda x, rng: x.astype(np.float32),
    "coarse": lambda x, rng: x.round(1),
    "one large tie": lambda x, rng: np.where(rng.random(len(x)) < 0.3, 1.0, x),
    "saturated": lambda x, rng: 1 / (1 + np.exp(-40 * (x - 1))),
    "neighbouring floats": lambda x, rng: 1 + (x * 30).round() * 2.0**-52,
    "largest floats": lambda x, rng: (x / 2).clip(-1, 1) * np.finfo(float).max,
    "useless": lambda x, rng: rng.random(len(x)),
    "reversed": lambda x, rng: -x,
}
WEIGHTS = [
    lambda size, rng: None,
    lambda size, rng: rng.integers(0, 4, size) / 10 + (np.arange(size) == 0),
    lambda size, rng: 10 ** rng.uniform(-3, 3, size),
]
PRICES = [
    None,
    Costs(false_negative=7, false_positive=0.1),
    Costs(false_negative=0, false_positive=1),
    Costs(false_negative="u", false_positive=1),
    Costs(false_negative=5, false_positive=1, abstain=0.3),
    Costs(error=1, abstain=0.5),
    Costs(error=1, abstain=0),
    Costs(false_negative=1e18, false_positive=1, abstain=0.3),
    Costs(error=1, abstain_on_positive=1e18, abstain_on_negative=0.01),
    Costs(false_negative=5, false_positive=2, abstain=0.4, true_positive=0.3),
    Costs(false_negative=5, false_positive=2, abstain=0.4, true_negative=0.5),
    Costs(false_negative="u + 1", false_positive="v", abstain="0.1*u"),
]


def assert_as_plain(shape, costs, seed):
    rng = np.random.default_rng(seed)
    size = rng.choice([12, 150, 3000])
    y = rng.random(size) < rng.choice([0.03, 0.3, 0.9])
    score = SCORES[shape](rng.normal(y * rng.choice([0.5, 2, 6])), rng)
    weight = WEIGHTS[rng.integers(3)](size, rng)
    columns = {"u": rng.lognormal(0, 2, size), "v": rng.integers(0, 3, size) * 1.0}
    curve = curves.trade_off(
        y,
        score,
        costs=costs,
        max_abstention=rng.choice([0.1, 1]),
        resolution=10,
        sample_weight=weight,
        data=columns,
    )
    plain = Sample(score, y, prices_of(costs, (0, 1)), weight, columns=columns).tally()
    for rule in (*curve.rules, *curve.detail.rules[::4]):
        assert rule == window_at(plain, solve(plain, rule.goal), rule.labels), (seed, rule.goal)


@pytest.mark.parametrize(("turn", "shape"), list(enumerate(SCORES)))
def test_each_window_is_the_plain_solvers(turn, shape, monkeypatch):
    for at, costs in enumerate(PRICES * 2):
        monkeypatch.setattr(frontier, "BLOCKS", 8 if at < len(PRICES) else 512)
        assert_as_plain(shape, costs, 100 * turn + at)


@pytest.mark.parametrize("costs", [None, PRICES[4]])
def test_few_cuts_reach_the_solver(costs):
    rng = np.random.default_rng(0)
    y = rng.random(100_000) < 0.1
    tally = Sample(rng.normal(2.0 * y), y, prices_of(costs, (0, 1))).tally()
    search = frontier.Frontier(tally, per_answer=costs is None)
    assert max(sum(map(len, search._contenders(b))) for b in (0.01, 0.1, 0.5, 0.9)) < 3000


def rare(size=20_000):
    """Twenty positives, among the top 0.3% of the scores."""
    y = np.zeros(size, dtype=bool)
    y[np.random.default_rng(0).choice(60, 20, replace=False)] = True
    return y, -np.arange(size)


def test_the_even_steps_stay_and_the_detail_follows_the_data():
    y, score = rare()
    costs = Costs(false_negative=10, false_positive=4, abstain=1)
    curve = curves.trade_off(y, score, costs=costs)
    assert curve.max_abstention.tolist() == [step / 100 for step in range(101)]
    assert len(set(curve.rules)) == 2

    detail = curve.detail
    assert detail.detail is None
    assert set(curve.rules) < set(detail.rules)
    assert len(detail.rules) > 15
    assert (np.diff(detail.abstention) > 0).all()
    assert (np.diff(detail.cost) < 0).all()
    for budget, rule, cost in zip(detail.max_abstention, detail.rules, detail.cost, strict=True):
        assert rule == abstain.fit(y, score, Budget(budget, costs=costs), method="exact")
        assert cost == pytest.approx(abstain.evaluate(rule, y, score).cost)


def test_the_detail_keeps_within_the_largest_budget():
    curve = curves.trade_off(*rare(), max_abstention=0.001, resolution=1)
    assert curve.max_abstention.tolist() == [0, 0.001]
    assert len(curve.detail.rules) > 5
    assert curve.detail.max_abstention.max() <= 0.001


@pytest.mark.parametrize("score", ["fraud_score", "second_model"])
def test_the_detail_on_card_fraud_is_close_to_the_whole_frontier(real_data, score):
    costs = Costs(false_negative="Amount + 10", false_positive=20, abstain=2)
    options = {"data": real_data("scores/card_fraud_amounts.csv.gz"), "costs": costs}
    detail = curves.trade_off("actual", score, **options).detail
    whole = curves.trade_off("actual", score, max_abstention=0.003, resolution=171, **options)
    reached = detail.cost[detail.abstention.searchsorted(1.12 * whole.abstention, "right") - 1]
    assert (reached - whole.cost).max() <= 0.04 * np.ptp(detail.cost)
