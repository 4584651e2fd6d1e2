import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import expit
from scipy.stats import norm

from abstain._solve.curve.estimate import smoother


def curve(y, score):
    distinct, group = np.unique(score, return_inverse=True)
    return smoother(distinct, np.bincount(group, 1.0 - y), np.bincount(group, 1.0 * y))


def unequal_variances(x):
    return expit(norm.logpdf(x, 1, 2) - norm.logpdf(x))


SHAPES = {
    "logistic": lambda x: expit(2 * x - 1),
    "unequal variances": unequal_variances,
    "floor and ceiling": lambda x: 0.1 + 0.7 * expit(4 * x),
}
UNITS = {
    "margins": lambda x: x,
    "probabilities": lambda x: expit(2 * x - 1),
    "saturated": lambda x: expit(9 * x).round(6),
    "rounded past one": lambda x: expit(5 * x) * 1.00001,
    "skewed": lambda x: np.exp(3 * x),
    "tiny": lambda x: x * 1e-300,
    "huge": lambda x: x * 1e300,
    "far from zero": lambda x: x + 1e9,
    "infinite ends": lambda x: np.where(abs(x) > 2.5, np.copysign(np.inf, x), x),
}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("unit", UNITS)
def test_recovers_the_true_rate_in_any_units(shape, unit):
    rng = np.random.default_rng(0)
    x = rng.normal(size=10_000)
    true, score = SHAPES[shape](x), UNITS[unit](x)
    q = curve(rng.random(len(x)) < true, score)
    tie = np.unique(score, return_inverse=True)[1]
    assert np.abs(q(score) - (np.bincount(tie, true) / np.bincount(tie))[tie]).mean() < 0.02


def test_many_rows_overrule_smoothness():
    rate = np.tile([0.1, 0.8, 0.3, 0.9], 10)
    q = smoother(np.arange(40.0), 5_000 * (1 - rate), 5_000 * rate)
    assert q(np.arange(40.0)) == pytest.approx(rate, abs=0.01)


def test_few_rows_do_not():
    q = smoother(np.arange(5.0), np.array([9.0, 6, 2, 4, 1]), np.array([1.0, 3, 6, 5, 9]))
    assert (np.diff(q(np.arange(5.0))) > 0).all()


def test_mirrored_scores_and_swapped_classes_give_the_same_curve():
    rng = np.random.default_rng(1)
    score = rng.random(400)
    y = rng.random(400) < score**2
    q = curve(y, score)(score)
    assert curve(y, -score)(-score) == pytest.approx(q, abs=1e-3)
    assert 1 - curve(~y, score)(score) == pytest.approx(q, abs=1e-3)


def test_separable_classes_give_a_steep_finite_curve():
    score = np.arange(200.0)
    low, high = curve(score >= 100, score)(np.array([80.0, 120.0]))
    assert 0 < low < 0.02
    assert 0.98 < high < 1


def test_one_class_or_one_score_gives_the_plain_rate():
    assert curve(np.zeros(3), np.arange(3.0))(np.array([-9.0, 9.0])).tolist() == [0, 0]
    assert curve(np.array([0, 1, 1, 1]), np.ones(4))(np.array([5.0])).tolist() == [0.75]


WEIGHTS = st.sampled_from([0.0, 1e-12, 1.0, 3.0, 1e9])


@given(st.dictionaries(st.floats(allow_nan=False), st.tuples(WEIGHTS, WEIGHTS), max_size=12))
def test_any_scores_and_weights_give_probabilities(groups):
    groups |= {0.5: (1.0, 1.0)}
    score = np.array(sorted(groups))
    q = smoother(score, *np.array([groups[s] for s in score]).T)
    found = q(np.append(score, [-np.inf, 0, 1, np.inf]))
    assert ((found >= 0) & (found <= 1)).all()
