"""Intervals hold when a few rows carry the cost. Without the dearest unseen error they do not."""

import numpy as np
import pytest
from scipy.stats import beta

import abstain
from abstain import Costs, Window
from abstain._assess.figures import Figures
from benchmarks.cross_validation import by_amount
from benchmarks.intervals import BY_AMOUNT, CONSTANT, card_fraud, held, log_normal

RUNS = 100


@pytest.fixture(scope="module")
def fraud(real_data):
    return card_fraud(real_data("scores/card_fraud_amounts.csv.gz").parents[1])


@pytest.mark.parametrize(
    ("costs", "method", "weight"),
    [
        (BY_AMOUNT, "exact", 1),
        (BY_AMOUNT, "expected_cost", 1),
        (BY_AMOUNT, "exact", 100),
        (CONSTANT, "exact", 1),
    ],
)
def test_on_card_fraud(fraud, costs, method, weight):
    cost, width, saving = held(fraud, costs, method, 15_000, RUNS, weight)
    assert min(cost, saving) >= 0.9
    assert width <= 6 or method != "exact" or weight > 1


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_cross_validation_on_card_fraud(fraud):
    cost, saving, _ = by_amount(fraud, "exact", 15_000, 30)
    assert min(cost, saving) >= 0.9


@pytest.mark.parametrize("weight", [1, 100])
def test_on_log_normal_amounts(weight, monkeypatch):
    population = log_normal(200_000, 0.002)
    cost, _, saving = held(population, BY_AMOUNT, "exact", 20_000, RUNS, weight)
    assert min(cost, saving) >= 0.9
    monkeypatch.setattr(Figures, "unseen", lambda *_: (0.0, 0.0))
    assert held(population, BY_AMOUNT, "exact", 20_000, RUNS, weight)[0] < 0.9


def test_constant_costs_get_no_needless_width():
    y = np.arange(1000) < 30
    result = abstain.evaluate(Window(1, 1), y, np.zeros(1000), costs=Costs(error=1, abstain=1))
    assert result.intervals["cost"] == pytest.approx(
        beta.ppf([0.025, 0.975], [30, 31], [971, 970]), rel=0.02
    )
    assert "few rows" not in str(result)


def test_says_when_a_few_rows_decide_the_cost():
    data = {"y": [0] * 50 + [1], "s": [0.0] * 50 + [0.5], "amount": [1] * 50 + [5000]}
    result = abstain.evaluate(Window(0.2, 0.8), "y", "s", data=data, costs=BY_AMOUNT)
    assert "A few rows decide the cost" in str(result)
    assert result.intervals["cost"][1] > 5000 / 51
