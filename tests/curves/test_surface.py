from fractions import Fraction

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import abstain
from abstain import Costs, InputError, Window, curves
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SURFACES = [curves.cost_surface, curves.probability_cost_surface]


def priced(table, false_negative, false_positive, review):
    return [
        brute.Row(
            s, bool(y), w, {"N": false_negative * y, "P": false_positive * (1 - y), "R": review}
        )
        for y, s, w in zip(table["y"], table["score"], table["weight"], strict=True)
    ]


def weights(table):
    return [float(w) for w in table["weight"]]


def agrees(surface, at, best, score):
    total = best.answered + best.abstained
    assert brute.letters(Window(surface.lower[at], surface.upper[at]), score) == best.actions
    assert surface.cost[at] == pytest.approx(float(best.cost / total))
    assert surface.abstention[at] == pytest.approx(float(best.abstained / total))
    for name in ("fpr", "fnr"):
        part, whole = best.rate(name)
        expected = float(part / whole) if whole else np.nan
        assert getattr(surface, name)[at] == pytest.approx(expected, nan_ok=True)


@settings(max_examples=40)
@given(brute.tables(8))
def test_type_two_equals_the_brute_force(table):
    surface = curves.cost_surface(
        table["y"], table["score"], sample_weight=weights(table), resolution=4
    )
    for at in np.ndindex(5, 5):
        best = brute.least_cost(priced(table, 1, Fraction(at[0], 4), Fraction(at[1], 4)))
        agrees(surface, at, best, table["score"])


@settings(max_examples=40)
@given(brute.tables(8))
def test_type_one_equals_the_brute_force(table):
    assume(len(set(table["y"])) == 2)
    surface = curves.probability_cost_surface(
        table["y"], table["score"], sample_weight=weights(table), resolution=5
    )
    positives = sum(w * y for w, y in zip(table["weight"], table["y"], strict=True))
    share = Fraction(positives) / sum(table["weight"])
    for at in np.ndindex(6, 6):
        x, y = (Fraction(step, 5) for step in at)
        if x + y > 1:
            assert np.isnan([surface.cost[at], surface.lower[at]]).all()
        else:
            best = brute.least_cost(priced(table, x / share, y / (1 - share), 1 - x - y))
            agrees(surface, at, best, table["score"])


@settings(max_examples=30)
@given(brute.tables(40), st.booleans(), st.sampled_from([None, 0.02, 0.7]))
def test_every_point_is_what_fit_finds(table, lower_is_positive, prevalence):
    assume(len(set(table["y"][1:])) == 2)
    options = {
        "sample_weight": [0.0, *weights(table)[1:]],
        "prevalence": prevalence,
        "lower_is_positive": lower_is_positive,
    }
    mu, nu = [0, 0.1, 1 / 3, 1, 4], [0, 0.01, 0.1, 0.25, 0.5, 2]
    surface = curves.cost_surface(table["y"], table["score"], mu=mu, nu=nu, **options)
    for at in np.ndindex(surface.cost.shape):
        costs = Costs(false_negative=1, false_positive=mu[at[0]], abstain=nu[at[1]])
        rule = abstain.fit(table["y"], table["score"], costs, **options)
        assert (surface.lower[at], surface.upper[at]) == (rule.lower, rule.upper)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("weighted", [False, True])
def test_many_rows_give_what_fit_finds(dtype, weighted):
    rng = np.random.default_rng(0)
    y = rng.random(60_000) < 0.2
    score = rng.normal(1.5 * y).astype(dtype)
    score[:2] = -np.inf, np.inf
    weight = rng.lognormal(size=len(y)) if weighted else None
    surface = curves.cost_surface(y, score, sample_weight=weight, resolution=300)
    for at in [
        (0, 0),
        (300, 0),
        (300, 150),
        (300, 300),
        *map(tuple, rng.integers(1, 120, (12, 2))),
    ]:
        costs = Costs(false_negative=1, false_positive=surface.mu[at[0]], abstain=surface.nu[at[1]])
        rule = abstain.fit(y, score, costs, sample_weight=weight)
        assert (surface.lower[at], surface.upper[at]) == (rule.lower, rule.upper)
        assert surface.cost[at] == pytest.approx(
            abstain.evaluate(rule, y, score, sample_weight=weight).cost
        )


@pytest.fixture(scope="module")
def demo():
    return {"data": abstain.datasets.breast_cancer(), "pos_label": "malignant"}


@pytest.mark.parametrize("make", SURFACES)
def test_the_volume_is_the_integral_whatever_the_grid(make, demo):
    fine = make("diagnosis", "risk", resolution=600, **demo)
    integral = np.trapezoid(np.trapezoid(np.nan_to_num(fine.cost))) / 600**2
    assert fine.volume == pytest.approx(integral, rel=1e-4)
    assert make("diagnosis", "risk", resolution=1, **demo).volume == fine.volume


def test_the_constant_rules(demo):
    second = curves.cost_surface("diagnosis", "risk", resolution=10, **demo)
    share, mu, nu = 212 / 569, second.mu[:, None], second.nu
    assert second.constant_cost == pytest.approx(
        np.minimum(np.minimum(share, (1 - share) * mu), nu)
    )
    assert second.operating_range[5, 2]
    assert not second.operating_range[0].any()
    first = curves.probability_cost_surface("diagnosis", "risk", resolution=10, **demo)
    assert first.constant_cost[[1, 6, 4], [5, 1, 5]] == pytest.approx(0.1)
    assert not curves.cost_surface([0, 1, 0, 1], [7, 7, 7, 7]).operating_range.any()


@pytest.mark.parametrize(("make", "points"), [(SURFACES[0], 25), (SURFACES[1], 15)])
def test_the_table_has_a_row_for_each_point(make, points, demo):
    surface = make("diagnosis", "risk", resolution=4, **demo)
    table = surface.to_table()
    assert {column.shape for column in table.values()} == {(points,)}
    first, second = (np.rint(column * 4).astype(int) for column in list(table.values())[:2])
    assert (table["cost"] == surface.cost[first, second]).all()


@pytest.mark.parametrize("make", [*SURFACES, curves.window_roc, curves.trade_off])
@pytest.mark.parametrize("resolution", [0, -1, 2.5, "10", True, 10**6])
def test_an_absurd_resolution_is_refused(make, resolution):
    with pytest.raises(InputError, match="resolution"):
        make([0, 1], [1, 2], resolution=resolution)


@pytest.mark.parametrize("mu", [[], [-1, 1], [2, 1], [0, np.inf], [np.nan], range(5000)])
def test_a_bad_axis_is_refused(mu):
    with pytest.raises(InputError, match="mu"):
        curves.cost_surface([0, 1], [1, 2], mu=mu)


def test_a_reversed_score_is_warned_of():
    with pytest.warns(UserWarning, match="lower_is_positive"):
        curves.cost_surface([1, 1, 0, 0], [1, 2, 3, 4])


@pytest.mark.parametrize("start", [-1.0, -0.0, 0.0, 1.0, 1.797693134862e308])
def test_weighted_scores_that_differ_in_their_last_bits(start):
    rng = np.random.default_rng(0)
    steps = rng.integers(0, 200, 500)
    score = (np.float64(start).view(np.int64) + steps).view(np.float64)
    y, weight = rng.random(500) < steps / 200, rng.integers(1, 4, 500)
    options = {"lower_is_positive": bool(np.signbit(start))}
    weighted = curves.cost_surface(y, score, sample_weight=weight, **options)
    repeated = curves.cost_surface(y.repeat(weight), score.repeat(weight), **options)
    assert np.array_equal(weighted.lower, repeated.lower)
    assert np.array_equal(weighted.cost, repeated.cost)
