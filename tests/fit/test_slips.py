"""Natural slips with several columns are caught, and near relatives of them work."""

from itertools import permutations

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import (
    Budget,
    Cascade,
    ClassGates,
    Costs,
    Gate,
    InputError,
    Stage,
    fit_cascade,
    fit_ensemble,
    fit_multiclass,
)

COSTS = Costs(error=1, abstain=0.2)
CLASSES = ["cat", "car", "bus"]
FRAME = pd.DataFrame(np.eye(3)[[0, 1, 2] * 4] * 0.7 + 0.1, columns=CLASSES)
TRUTH = CLASSES * 4


def test_a_rule_without_column_names_refuses_its_classes_in_another_order():
    rule = ClassGates([0.5] * 3, labels=CLASSES)
    assert rule.decide(FRAME).to_list() == TRUTH
    other = sorted(CLASSES)
    for use in (
        lambda: rule.decide(FRAME[other]),
        lambda: rule.assign(FRAME, other),
        lambda: rule.to_sql(other, dialect="sqlite"),
        lambda: abstain.evaluate(rule, TRUTH, FRAME[other]),
    ):
        with pytest.raises(InputError, match="Give both in one order"):
            use()


@pytest.mark.parametrize("pattern", ["p_{}", "{}_score", "P({})"])
def test_columns_named_after_the_classes_show_a_wrong_order(pattern):
    frame = FRAME.rename(columns=pattern.format)
    assert fit_multiclass(TRUTH, frame, COSTS, classes=CLASSES).decide(frame).to_list() == TRUTH
    with pytest.raises(InputError, match="Give both in one order"):
        fit_multiclass(TRUTH, frame.iloc[:, [0, 2, 1]], COSTS, classes=CLASSES)


@pytest.mark.parametrize("row", [(0.7, 0.2, 0.1), (0.5, 0.125, 0.25, 0.125), (0.4, 0.3, 0.2, 0.1)])
def test_equal_entropies_get_one_action(row):
    proba = np.array([*permutations(row)])
    classes = range(len(row))
    sums = -(proba * np.log(proba)).sum(axis=1)
    for right in (sums == sums.min(), *np.eye(len(proba), dtype=bool)):
        truth = np.where(right, proba.argmax(axis=1), proba.argmin(axis=1))
        rule = fit_multiclass(truth, proba, COSTS, classes=classes, gate_on="entropy")
        assert len(set(rule.decide(proba).abstained)) == 1


def test_a_reversed_stage_is_named():
    right, sure = [1, 1, 0, 0], np.array([0.9, 0.8, 0.6, 0.5])
    with pytest.warns(UserWarning, match="score of stage 1 looks reversed.*lower_is_positive"):
        fit_cascade([Stage(right, sure, 0.01), Stage(right, -sure, 0.1)], COSTS)
    rule = fit_cascade([Stage(right, -sure, 0.01, lower_is_positive=True)], COSTS)
    assert rule.shares == {0: 0.5, None: 0.5}


def test_a_cascades_cost_per_answer_is_over_the_answered_rows_alone():
    result = abstain.evaluate(Cascade([Gate(0.5)], [3]), [1, 0, 0, 0], [0.9, 0.1, 0.1, 0.1])
    assert (result.cost, result.cost_per_answer) == (3, 3)


def test_a_cascade_says_what_it_takes_for_labels():
    rule = Cascade([Gate(0.5), Gate(0.5)], [1, 2])
    with pytest.raises(InputError, match="whether each stage was right"):
        abstain.evaluate(rule, [0, 1], [[0.1, 0.2], [0.7, 0.8]])


@pytest.mark.parametrize("names", [FRAME.columns, np.array(CLASSES), tuple(CLASSES)])
def test_column_names_may_come_in_any_sequence(names):
    rule = fit_multiclass(TRUTH, names, COSTS, classes=CLASSES, data=FRAME)
    assert rule.decide(names, data=FRAME).to_list() == TRUTH
    assert rule.assign(FRAME, names)["decision"].tolist() == TRUTH


def test_a_transposed_matrix_is_told_in_a_line():
    with pytest.raises(InputError, match="y_scores must be rows x columns") as error:
        fit_ensemble([0, 1] * 500, np.zeros((2, 1000)), COSTS, combine="best")
    assert len(str(error.value)) < 200


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"kind": "ensemble"}, "needs combine="),
        ({"combine": "best"}, "Unknown option 'combine' in a fit of the kind 'window'"),
        ({"kind": "cascade", "stage_cost": [1]}, "Did you mean 'stage_costs'"),
    ],
)
def test_cross_validation_names_a_missing_or_unknown_option(options, message):
    with pytest.raises(InputError, match=message):
        abstain.cross_validate(TRUTH, FRAME, Budget(0.1), **options)


def test_groups_in_another_order_are_noticed():
    frame = pd.DataFrame({"y": [0, 1] * 20, "p": [0.2, 0.7] * 20, "g": np.arange(40) // 4})
    with pytest.raises(InputError, match="groups and data have the same pandas index"):
        abstain.cross_validate("y", "p", COSTS, data=frame[::-1], groups=frame["g"])


def test_stages_may_share_a_score_column():
    data = {"a": [1, 1, 0, 0], "b": [1, 1, 1, 0], "p": [0.9, 0.8, 0.6, 0.5]}
    rule = fit_cascade([Stage("a", "p", 0), Stage("b", "p", 0.1)], COSTS, data=data)
    assert abstain.evaluate(rule, data=data).cost == pytest.approx(0.1)
