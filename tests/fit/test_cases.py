"""Small inputs with known answers, each a fault that tools of this kind have had."""

import re
from contextlib import nullcontext

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Target, Window
from tests.brute import letters


def prices(fp, fn, review):
    return Costs(false_positive=fp, false_negative=fn, abstain=review)


TIED = [0.1, 1, 1, 1, 1], [0, 1, 1, 0, 0], Budget(0.4, costs=prices(4, 6, 1))
CLOSE = [0.99998, 0.999991, 0.999997, 0.999999]


@pytest.mark.parametrize(
    ("score", "y", "goal", "actions", "cost", "warning", "note"),
    [
        ([0.2, 0.5, 0.8], [1, 0, 0], prices(5, 1, 2), "NNN", 1, "reversed", "constant"),
        ([0.1, 0.4, 0.6, 0.9], [0, 1, 0, 0], prices(1, 1, 0.6), "NNNN", 1, "reversed", "nothing"),
        ([1e-12, 2e-12, 3e-12, 4e-12], [0, 1, 0, 1], prices(4, 4, 1), "NRRP", 2, None, "^$"),
        ([1, 2, 3, 4], [0, 1, 0, 1], Budget(0, costs=prices(3, 5, 1)), "NPPP", 3, None, "^$"),
        ([1, 2, 3], [1, 0, 0], prices(1, 1, 0), "RRR", 0, "trivial|reversed", "constant"),
        ([520, 580, 700, 760], [1, 1, 0, 0], prices(2, 3, 5), "PPPP", 4, "lower_is_positive", ""),
        ([1, 2, 3, 4], [0, 1, 0, 1], prices(1, 1, 9), "NPPP", 1, None, "cannot pay.*under 0.5"),
        ([0.02, 0.1, 0.2, 0.35, 0.6, 0.9], [0, 1, 0, 1, 1, 1], prices(3, 9, 1), "NRRPPP", 2, 0, ""),
        ([0.5] * 4, [0, 0, 1, 1], prices(2, 3, 5), "PPPP", 4, None, "same score"),
        (*TIED, "NPPPP", 8, None, "tie of 4 rows"),
        ([0.2, 0.5, 0.6, 0.9], [0, 1, 0, 1], prices(1, 4, 3), "NPPP", 1, None, ""),
        (CLOSE, [0, 0, 1, 1], prices(1, 1, 0.4), "NNPP", 0, None, "never abstains"),
        ([1, 2, 3], [1, 1, 1], prices(1, 1, 0.4), "PPP", 0, "Every row has the label 1", ""),
    ],
)
def test_known_answers(score, y, goal, actions, cost, warning, note):
    with pytest.warns(UserWarning, match=warning) if warning else nullcontext():
        rule = abstain.fit(y, score, goal)
    assert letters(rule, score) == actions
    assert abstain.evaluate(rule, y, score).cost * len(y) == pytest.approx(cost)
    assert re.search(note, " ".join(rule.notes))


def test_free_review_is_warned_about_at_the_callers_line():
    with pytest.warns(UserWarning, match="trivial") as caught:
        abstain.fit([0, 1], [1, 2], prices(1, 1, 0))
    assert caught[0].filename == __file__


def test_never_positive_holds_for_any_score_after_saving(tmp_path):
    with pytest.warns(UserWarning, match="reversed"):
        abstain.fit([1, 0, 0], [0.2, 0.5, 0.8], prices(5, 1, 2)).save(tmp_path / "rule.json")
    assert letters(abstain.load(tmp_path / "rule.json"), [1e9, np.inf]) == "NN"


def test_lower_is_positive_swaps_the_answers():
    score = [520, 580, 700, 760]
    rule = abstain.fit([1, 1, 0, 0], score, prices(2, 3, 5), lower_is_positive=True)
    assert letters(rule, score) == "PPNN"
    assert str(rule).startswith("Answer 1 if score < 640 and 0 if score >= 640.")


def test_randomized_splits_a_tie():
    score, y, goal = TIED
    result = abstain.evaluate(abstain.fit(y, score, goal, method="randomized"), y, score)
    assert (result.cost * 5, result.abstention) == pytest.approx((6, 0.4))


def test_weights_move_the_rule():
    score, y, weight = [0.2, 0.5, 0.6, 0.9], [0, 1, 0, 1], [10, 1, 10, 1]
    rule = abstain.fit(y, score, prices(1, 4, 3), sample_weight=weight)
    assert letters(rule, score) == "NNNP"
    assert abstain.evaluate(rule, y, score, sample_weight=weight).cost * 22 == pytest.approx(4)


@pytest.mark.parametrize("unit", [1e-300, 1.0, 1e307])
def test_the_unit_of_weight_does_not_matter(unit):
    weight = np.array([10, 1, 10, 1]) * unit
    rule = abstain.fit([0, 1, 0, 1], [1, 2, 3, 4], prices(1, 4, 3), sample_weight=weight)
    assert rule == Window(3.5, 3.5)


def test_a_row_without_weight_does_not_move_a_threshold():
    assert abstain.fit([0, 1, 1], [0, 1, 4], Budget(0), sample_weight=[1, 0, 1]) == Window(2, 2)


@pytest.mark.parametrize(
    "score",
    [
        CLOSE,
        [0.1, 1 - 2e-16, 1 - 1e-16, 2],
        [0, 1, np.nextafter(1, 2), 2],
        [1, 1.6e308, 1.7e308, np.inf],
        [-np.inf, -np.inf, np.inf, np.inf],
        np.array([0.1, 0.7, np.nextafter(np.float32(0.7), 1), 1], dtype=np.float32),
    ],
)
def test_the_printed_digits_reproduce_the_actions(score):
    rule = abstain.fit([0, 0, 1, 1], score, prices(1, 1, 0.4))
    printed = Window(*map(float, re.search(r"< (\S+) and .* >= (\S+)\.", str(rule)).groups()))
    assert letters(rule, score) == letters(printed, score) == "NNPP"


def test_a_budget_is_not_lost_to_rounding():
    y = [0] * 35 + [1] + [1, 0] * 14 + [1] * 36
    assert abstain.fit(y, range(100), Budget(0.29)).shares[None] == 0.29


@pytest.mark.parametrize(
    ("y", "budget", "actions"),
    [([1, 0], 0.5, "PP"), ([0, 1, 0, 1, 1, 0, 0], 3 / 7, "NRRPPPP")],
)
@pytest.mark.filterwarnings("ignore:The score looks reversed")
def test_a_budget_need_not_be_spent(y, budget, actions):
    assert letters(abstain.fit(y, range(len(y)), Budget(budget)), range(len(y))) == actions


def test_cuts_that_would_cross_become_one():
    y, score = [0] * 20 + [1] * 20, range(1, 41)
    assert abstain.fit(y, score, Target(npv=0.99, ppv=0.9)) == Window(20.5, 20.5)


def test_rule_out_and_rule_in_answer_on_one_side():
    y, score = [0, 0, 1, 0, 1], [1, 2, 3, 4, 5]
    assert abstain.fit(y, score, Target(npv=1)) == Window(2.5, np.inf)
    assert abstain.fit(y, score, Target(fpr=0)) == Window(-np.inf, 4.5)


def test_an_empty_side_is_noted():
    rule = abstain.fit([0, 0, 1, 0], [1, 2, 3, 3], Target(npv=1, ppv=0.9))
    assert "holds only because that side is empty" in str(rule)


def test_an_unreachable_target_tells_the_best():
    with pytest.raises(InfeasibleError, match="at most 1%.* 25%") as caught:
        abstain.fit([0, 0, 0, 1], [1, 1, 1, 1], Target(error=0.01))
    error = caught.value
    assert (error.reason, error.best, error.rows_needed) == ("unreachable", {"error": 0.25}, None)


def test_a_reviewer_who_errs_adds_to_the_price():
    y, score = [0, 1, 0, 1], [1, 2, 3, 4]
    fallible = Costs(false_negative=8, false_positive=4, abstain=0.5, reviewer_error=0.125)
    assert abstain.evaluate(abstain.fit(y, score, fallible), y, score).cost == (1.5 + 1) / 4


def test_a_matrix_follows_its_own_order_of_classes():
    y, score = ["ok", "bad", "ok", "bad", "bad", "bad"], [1, 2, 3, 4, 5, 6]
    costs = Costs.from_matrix([[0, 9, 4], [3, 0, 4]], ["bad", "ok"])
    assert letters(abstain.fit(y, score, costs, pos_label="bad"), score) == "NPPPPP"
    with pytest.raises(InputError, match="matrix is for the classes 'bad', 'ok'"):
        abstain.fit([0, 1], [1, 2], costs)


def test_the_card_fraud_file_gains_from_review(real_data):
    path = real_data("scores/card_fraud_amounts.csv.gz")
    costs = Costs(false_negative="Amount + 10", false_positive=10, abstain=1)
    rule = abstain.fit("actual", "second_model", costs, data=path, method="exact")
    result = abstain.evaluate(rule, data=path)

    y, amount, _, score = np.loadtxt(path, delimiter=",", skiprows=1).T
    order = score.argsort()
    y, amount = y[order], amount[order]
    a = np.append(0, (y * (amount + 10) - 1).cumsum())
    b = np.arange(len(y) + 1) + np.append((10 * (1 - y))[::-1].cumsum()[::-1], 0)
    assert result.cost * len(y) == pytest.approx((np.minimum.accumulate(a) + b).min())
