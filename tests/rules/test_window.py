import pickle

import numpy as np
import pandas as pd
import pytest

from abstain import Budget, InputError, Window, evaluate, fit
from tests.brute import letters


def test_the_lower_bound_abstains_and_the_upper_answers():
    assert letters(Window(3, 7), [2, 3, 6, 7]) == "NRRP"
    assert letters(Window(3, 7, lower_is_positive=True), [2, 3, 6, 7]) == "PRRN"


def test_a_row_is_decided_alike_alone_and_among_others():
    rule, score = Window(0.3, 2), [-3, 0.2, 0.4, 5]
    assert letters(rule, score) == "".join(letters(rule, one) for one in score) == "NNRP"
    assert letters(rule, []) == ""


def test_float32_scores_are_compared_as_float64():
    assert letters(Window(0.7, 0.7), np.array([0.7], dtype=np.float32)) == "N"


@pytest.mark.parametrize(
    ("rule", "actions", "sentence"),
    [
        (Window(np.inf, np.inf), "NNNR", "Always answer 0, whatever score is."),
        (Window(-np.inf, -np.inf), "PPPR", "Always answer 1, whatever score is."),
        (Window(-np.inf, np.inf), "RRRR", "Always abstain, whatever score is."),
        (Window(1, np.inf), "NNRR", "Answer 0 if score < 1, and otherwise abstain."),
    ],
)
def test_infinite_bounds(rule, actions, sentence):
    assert (letters(rule, [-np.inf, 0, np.inf, np.nan]), str(rule)) == (actions, sentence)


@pytest.mark.parametrize(
    ("bounds", "options"),
    [
        ((2, 1), {}),
        ((np.nan, 1), {}),
        ((0, 1), {"labels": (1, 1)}),
        ((0, 1), {"labels": (None, 1)}),
    ],
)
def test_a_bad_window_is_refused(bounds, options):
    with pytest.raises(InputError):
        Window(*bounds, **options)


def test_a_rule_names_the_column_that_it_lacks():
    rule = fit("y", "p_v7", Budget(0), data={"y": [0, 1], "p_v7": [0, 1]})
    with pytest.raises(InputError, match="'p_v7'.*Did you mean 'p_v8'"):
        rule.decide(data={"p_v8": [0.5]})
    assert pickle.loads(pickle.dumps(rule)).to_dict() == rule.to_dict()


@pytest.mark.parametrize(
    "misuse",
    [
        np.asarray,
        list,
        bool,
        lambda d: d == 1,
        lambda d: d != 1,
        lambda d: np.array([0, 1, 1]) == d,
        lambda d: pd.Series([0, 1, 1]) == d,
        lambda d: pd.DataFrame({"y": [0, 1, 1]}).assign(decision=d),
    ],
)
def test_decisions_are_never_taken_for_an_array(misuse):
    with pytest.raises(TypeError, match="abstained.*fill.*to_list"):
        misuse(Window(1, 2).decide([0, 1, 2]))


def test_filling_keeps_each_labels_type():
    decisions = Window(1, 2).decide([0, 1, 2, None])
    assert decisions.fill("review").tolist() == [0, "review", 1, "review"]
    assert decisions.fill(-1).dtype.kind == "i"
    assert (decisions.abstained.tolist(), decisions.missing) == ([False, True, False, True], 1)
    assert Window(1, 2, labels=("a", "b")).decide([1]).fill("a long word")[0] == "a long word"


def test_a_randomized_rule_draws_from_the_row_id():
    y, score = [0, 1, 1, 0, 0], [0.1, 1, 1, 1, 1]
    rule = fit(y, score, Budget(0.2), method="randomized")
    ids = np.arange(20_000)
    drawn = rule.decide(np.ones(len(ids)), row_id=ids).abstained
    assert drawn.mean() == pytest.approx(0.25, abs=0.01)
    assert evaluate(rule, y, score).abstention == pytest.approx(0.2)
    again = rule.decide(np.ones(100), row_id=[str(i) for i in ids[99::-1]])
    assert again.abstained.tolist() == drawn[99::-1].tolist()
    with pytest.raises(InputError, match="needs row_id"):
        rule.decide([1])
    with pytest.raises(InputError, match="randomized"):
        rule.to_sql("p", dialect="duckdb")


@pytest.mark.parametrize("answers", [[0, 1, 1], np.array([0, 1, 1])])
def test_fill_takes_one_label(answers):
    with pytest.raises(InputError, match="one label"):
        Window(3, 7).decide([1, 5, 9]).fill(answers)


@pytest.mark.parametrize(
    ("labels", "gap"), [((2**53 + 3, 2**53 + 4), 0.5), ((2**63, 2**63 + 1), -1), (("a", "a\0"), "")]
)
def test_fill_never_alters_a_label(labels, gap):
    assert Window(3, 7, labels=labels).decide([1, 9, 5]).fill(gap).tolist() == [*labels, gap]
