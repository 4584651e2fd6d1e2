import math
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse, stats
from sklearn import ensemble
from sklearn.datasets import make_classification
from sklearn.tree import DecisionTreeClassifier

import abstain
from abstain import Costs, InputError, Window
from abstain.bounds import PacBayes, member_votes, pac_bayes, thresholds

THEOREMS = ["sharp", "7.9", "7.12", "7.14"]
EVEN = Costs(error=1, abstain=0.25)
X, Y = make_classification(300, 6, random_state=0)


def priced(mu, nu, scale=1):
    return Costs(false_negative=scale, false_positive=mu * scale, abstain=nu * scale)


def test_the_formulas_as_the_thesis_prints_them():
    def b(delta):
        return 0.1 + math.sqrt((0.7 + math.log(1 / delta) + math.log(500) + 2) / 999)

    bound, mu, nu = PacBayes(0.1, 500, divergence=0.7, confidence=0.9), 0.6, 0.2
    z = 2 + 2 * b(0.025)
    assert (bound.member_error, bound.vote_error) == pytest.approx((b(0.1), 2 * b(0.1)))
    assert [
        bound.cost(Window(-0.3, 0.3), priced(1, nu), theorem="7.9"),
        bound.cost(Window(-0.3, 0.3), priced(mu, nu), theorem="7.12"),
        bound.cost(Window(-0.3, 0.5), priced(mu, nu), theorem="7.14"),
        bound.cost(Window(-0.3, 0.5), priced(mu, nu)),
    ] == pytest.approx(
        [
            2 * b(0.05) * ((1 - nu) / 1.3 + nu / 0.7),
            z * ((1 + mu - 2 * nu) / 3.3 + 2 * nu / 2.7),
            z * ((1 - nu) / 3.3 + nu / 2.7 + (mu - nu) / 3.5 + nu / 2.5),
            2 * b(0.1) * max(1 / 1.3, mu / 1.5, nu / 0.7, nu / 0.5),
        ]
    )
    printed = (1 - math.sqrt(4 * nu * (1 - nu))) / (1 - 2 * nu)
    assert thresholds(priced(1, nu), theorem="7.9").upper == pytest.approx(printed)


def test_the_sharp_bound_without_abstention_is_the_vote_bound():
    bound = PacBayes(0.2, 100)
    assert bound.cost(Window(0, 0), Costs(error=1, abstain=9)) == bound.vote_error
    assert bound.cost(Window(-math.inf, math.inf), EVEN) == math.inf


@pytest.mark.parametrize("theorem", THEOREMS)
@pytest.mark.parametrize(
    ("mu", "nu"), [(1, 0), (1, 0.1), (0.7, 0.3), (0.5, 0.45), (3, 0.4), (1, 1)]
)
def test_no_window_on_a_grid_has_a_lower_bound_than_the_closed_form(theorem, mu, nu):
    bound, costs = PacBayes(0.1, 1000), priced(1 if theorem == "7.9" else mu, nu, scale=7)
    grid = np.linspace(-1 if theorem == "sharp" else 0, 1, 31)
    symmetric = theorem in ("7.9", "7.12")
    windows = [Window(-t, s) for t in grid for s in ([t] if symmetric else grid) if -t <= s]
    least = min(bound.cost(window, costs, theorem=theorem) for window in windows)
    best = thresholds(costs, theorem=theorem)
    assert bound.cost(best, costs, theorem=theorem) <= least * (1 + 1e-12)


def test_a_unanimous_vote_is_answered_at_the_widest_thresholds():
    window = thresholds(priced(1, 0.05), theorem="7.14", labels=("ok", "fraud"))
    assert window.decide([-1, -0.98, 0.98, 1]).to_list() == ["ok", None, None, "fraud"]


@given(
    st.lists(st.tuples(st.booleans(), st.integers(-4, 4)), min_size=1, max_size=6),
    st.lists(st.integers(-5, 5), min_size=2, max_size=2).map(sorted),
    st.lists(st.integers(0, 4), min_size=4, max_size=4),
)
def test_the_sharp_bound_holds_on_any_population_given_its_member_error(rows, ends, prices):
    y, vote = np.array(rows).T
    window = Window(ends[0] / 4, ends[1] / 4)
    names = ["false_negative", "false_positive", "abstain_on_negative", "abstain_on_positive"]
    costs = Costs(**dict(zip(names, prices, strict=True)))
    bound = PacBayes(np.mean(1 - (2 * y - 1) * vote / 4) / 2, 10**30)
    assert abstain.evaluate(window, y, vote / 4, costs=costs).cost <= bound.cost(window, costs)


def test_the_bounds_hold_on_new_rows_though_the_posterior_is_chosen_on_the_sample():
    rng, members, rate = np.random.default_rng(0), 25, 0.3
    wrong = np.arange(members + 1)
    margin, chance = 1 - 2 * wrong / members, stats.binom.pmf(wrong, members, rate)
    for _ in range(200):
        votes = np.where(rng.random((60, members)) < rate, -1, 1)
        luckiest = np.eye(members)[votes.sum(axis=0).argmax()]
        assert pac_bayes([1] * 60, votes, posterior=luckiest).member_error >= rate
        bound = pac_bayes([1] * 60, votes)
        assert bound.vote_error >= chance[margin <= 0].sum()
        for theorem in THEOREMS:
            window = thresholds(EVEN, theorem=theorem)
            cost = chance @ np.select([margin < window.lower, margin < window.upper], [1, 0.25])
            assert bound.cost(window, EVEN, theorem=theorem) >= cost


def test_weights_give_the_error_and_the_divergence():
    votes = [[1, -1, -1], [-1, -1, 1]]
    bound = pac_bayes(["b", "a"], votes, pos_label="b", posterior=[3, 1, 0], prior=[1, 1, 2])
    assert bound.observed_error == 0.125
    assert bound.divergence == pytest.approx(stats.entropy([3, 1, 0], [1, 1, 2]))
    assert pac_bayes([1, 0], votes, prior=[1, 1, 2]).divergence == 0
    assert pac_bayes([1, 0], votes, posterior=[1, 0, 0], prior=[0, 1, 1]).member_error == math.inf


@pytest.mark.parametrize("container", [np.array, sparse.coo_array, pd.DataFrame])
@pytest.mark.parametrize(
    "model",
    [
        ensemble.RandomForestClassifier(7, random_state=0),
        ensemble.ExtraTreesClassifier(7, random_state=0),
        ensemble.BaggingClassifier(DecisionTreeClassifier(), 7, max_features=3, random_state=0),
    ],
)
def test_the_votes_of_pure_trees_average_to_the_ensembles_probability(model, container):
    model.fit(container(X[:200]), np.array(["fraud", "ok"])[Y[:200]])
    votes = member_votes(model, container(X[200:]), pos_label="fraud")
    assert (votes.mean(axis=1) + 1) / 2 == pytest.approx(model.predict_proba(X[200:])[:, 0])


def test_ensembles_and_rows_that_do_not_fit_are_refused():
    frame = pd.DataFrame(X, columns=list("abcdef"))
    forest = ensemble.RandomForestClassifier(2).fit(frame, np.array(["a", "b"])[Y])
    for model, rows, label, message in [
        (forest, frame, None, "pos_label"),
        (forest, frame[list("fedcba")], "a", "reads the columns"),
        (forest, X[:, :2], "a", "6 columns"),
        (ensemble.RandomForestClassifier(), X, None, "fitted to two classes"),
        (ensemble.AdaBoostClassifier(n_estimators=2).fit(X, Y), X, None, "a forest or a bagging"),
    ]:
        with pytest.raises(InputError, match=message):
            member_votes(model, rows, pos_label=label)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: pac_bayes([1, 0], [[1], [0]]), "member 0 has 0 at row 1"),
        (lambda: pac_bayes([1, 0], [1, -1]), "rows x members"),
        (lambda: pac_bayes([1, None], [[1], [1]]), "no label at row 1"),
        (lambda: pac_bayes([1], [[1, 1]], prior=[1, -1]), "prior must be 2 finite weights"),
        (lambda: pac_bayes([1], [[1]], confidence=95), "write 0.95"),
        (lambda: thresholds(EVEN, theorem="7.10"), "Unknown theorem"),
        (lambda: thresholds(Costs(error=1)), "prices abstention"),
        (lambda: thresholds(Costs(error="amount", abstain=1)), "same for every row"),
        (lambda: thresholds(priced(0.5, 0.1), theorem="7.9"), "cost the same"),
        (lambda: thresholds(priced(0.5, 0.6), theorem="7.14"), "no higher"),
        (lambda: PacBayes(0, 9).cost(Window(-0.1, 0.2), EVEN, theorem="7.12"), "lower = -upper"),
        (lambda: PacBayes(0, 9).cost(Window(0.1, 0.2), EVEN, theorem="7.14"), "lower <= 0"),
        (lambda: PacBayes(0, 9).cost(Window(0, 0, lower_is_positive=True), EVEN), "high is pos"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_importing_the_bounds_does_not_load_scikit_learn():
    code = "import sys, abstain.bounds; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
