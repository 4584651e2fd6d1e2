from itertools import combinations_with_replacement

import numpy as np
import pytest
from sklearn.naive_bayes import CategoricalNB, GaussianNB

from experiments.pietraszek import bayes, protocol, uci
from experiments.pietraszek.recipe import Recipe

ARFF = """% a comment
@relation toy
@attribute 'size' integer [1,10]
@ATTRIBUTE kind { 'a, b', plain}
@attribute class {yes,no}
@data
3,'a, b',yes
?, plain,no
"""


def test_arff_gives_numbers_codes_and_gaps(tmp_path):
    (tmp_path / "toy.arff").write_text(ARFF)
    data = uci.read(tmp_path / "toy.arff", "no")
    np.testing.assert_array_equal(data.x, [[3, 0], [np.nan, 1]])
    assert (data.levels, data.y.tolist()) == ([0, 2], [0, 1])


@pytest.mark.parametrize("line", ["1,other,no", "1,plain", "x,plain,no"])
def test_a_bad_arff_row_is_named(tmp_path, line):
    (tmp_path / "toy.arff").write_text(ARFF + line)
    with pytest.raises(ValueError, match="line 9"):
        uci.read(tmp_path / "toy.arff", "no")


@pytest.mark.parametrize(
    ("levels", "peer", "tolerance"), [(3, CategoricalNB(), 1e-9), (0, GaussianNB(), 0.03)]
)
def test_naive_bayes_agrees_with_scikit_learn(levels, peer, tolerance):
    rng = np.random.default_rng(0)
    y = np.arange(2000) % 2
    x = rng.normal(y[:, None], size=(2000, 3))
    x = np.digitize(x, [0, 1]).astype(float) if levels else x
    rows = np.arange(2000)
    expected = np.diff(peer.fit(x, y).predict_joint_log_proba(x))[:, 0]
    found = bayes.log_odds(uci.Dataset(x, [levels] * 3, y), rows, rows)
    assert found == pytest.approx(expected, abs=tolerance)


def test_missing_values_and_constant_attributes_say_nothing():
    x = np.array([[0, 5], [0, 5], [np.nan, 5], [1, np.nan], [1, 5], [np.nan, 5], [1, np.nan]])
    data = uci.Dataset(x, [2, 0], np.array([0, 0, 0, 1, 1, 0, 0]))
    odds = np.exp(bayes.log_odds(data, np.arange(5), np.array([5, 6])))
    assert odds == pytest.approx([3 / 4, 3 / 4 * 3])


def test_each_training_row_is_scored_five_times_and_never_tested():
    rng = np.random.default_rng(0)
    scores = protocol.nested_scores(uci.Dataset(rng.random((40, 1)), [0], np.arange(40) % 2), 0)
    for outer in range(10):
        row, inner = (scores[key][scores["outer"] == outer] for key in ("row", "inner"))
        tested = np.bincount(row[inner < 0], minlength=40)
        assert tested.sum() == 20
        assert np.array_equal(np.bincount(row[inner >= 0], minlength=40), 5 * (1 - tested))


def outcome(y, score, lower, upper):
    wrong = 2 * (y & (score < lower)).mean() + (~y & (score >= upper)).mean()
    return wrong, ((lower <= score) & (score < upper)).mean()


@pytest.mark.parametrize("price", [0.1, 0.3, 0.5, 0.7])
def test_the_recipes_vertices_have_the_least_cost(price):
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2 == 1
    score = rng.normal(y).round(1)
    windows = combinations_with_replacement([*np.unique(score), np.inf], 2)
    least = min(np.dot(outcome(y, score, *window), [1, price]) for window in windows)
    found = Recipe(y, score, np.arange(60) // 30).cost(2, 1, price)
    assert np.dot(outcome(y, score, *found), [1, price]) == pytest.approx(least)


def test_the_recipes_search_meets_its_bounds_on_plenty_of_rows():
    rng = np.random.default_rng(0)
    y = np.arange(50_000) % 2 == 1
    score = rng.normal(2 * y)
    recipe = Recipe(y, score, np.arange(50_000) // 25_000)
    assert outcome(y, score, *recipe.budget(2, 1, 0.2))[1] == pytest.approx(0.2, abs=0.005)
    wrong, abstention = outcome(y, score, *recipe.improvement(2, 1, 0.3))
    single, _ = outcome(y, score, *recipe.single(2, 1))
    assert wrong / (1 - abstention) / single == pytest.approx(0.7, abs=0.01)
