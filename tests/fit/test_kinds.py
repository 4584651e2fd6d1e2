"""Fitting each kind as a user would: known cases, heuristics, certificates and refusals."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import abstain
from abstain import (
    Budget,
    Costs,
    InfeasibleError,
    InputError,
    Stage,
    Target,
    evaluate,
    fit_cascade,
    fit_ensemble,
    fit_gate,
    fit_multiclass,
)
from tests.brute import Row, least_cost
from tests.populations import FITS, cascade, fitter, population

COSTS = Costs(error=1, abstain=0.2)


@pytest.mark.parametrize("name", FITS)
def test_every_kind_meets_its_goal_saves_and_cross_validates(name, tmp_path):
    kind, fit = fitter(name)
    y, scores = population(kind, 400)
    for goal, measure in ((Budget(0.1), "abstention"), (Target(error=0.1), "error")):
        rule = fit(y, scores, goal)
        result = evaluate(rule, y, scores)
        assert getattr(result, measure) <= 0.1 + 1e-8
        assert rule.shares[None] == pytest.approx(result.abstention)
        rule.save(tmp_path / "rule.json")
        assert abstain.load(tmp_path / "rule.json").to_dict() == rule.to_dict()
    assert rule.method == "smooth"
    exact = fit(y, scores, COSTS, method="exact")
    assert (exact.method == "exact") == (name not in ("sum", "majority", "conquer"))
    held_out = abstain.cross_validate(y, scores, COSTS, kind=kind, cv=2, **FITS[name][1])
    assert held_out.cost < held_out.baselines["constant"].cost


@pytest.mark.parametrize("confidence", [None, 0.9])
def test_a_loose_target_spares_the_dear_model(confidence):
    right, scores = population("cascade", 2000)
    rule = cascade(right, scores, Target(error=0.15, confidence=confidence))
    assert rule.shares[None] == 0
    assert rule.shares[0] > 0.7


def test_gate_on_an_uncertainty():
    data = [1, 1, 0, 0], [0.1, 0.2, 0.8, 0.9]
    rule = fit_gate(*data, Costs(error=5, abstain=1), lower_is_positive=True)
    assert rule.decide(data[1]).to_list() == [True, True, None, None]
    assert evaluate(rule, *data).cost * 4 == 2
    with pytest.warns(UserWarning, match="lower_is_positive"):
        fit_gate(*data, Costs(error=5, abstain=1))


def test_gate_remembers_which_label_means_right(tmp_path):
    is_wrong, score = [1, 1, 0, 0], [1, 2, 3, 4]
    fit_gate(is_wrong, score, COSTS, pos_label=0).save(tmp_path / "gate.json")
    assert evaluate(abstain.load(tmp_path / "gate.json"), is_wrong, score).error == 0


@pytest.mark.parametrize("method", ["bagged", "smooth"])
@pytest.mark.parametrize("sign", [1, -1])
def test_gate_methods_find_the_true_threshold_and_keep_a_budget(method, sign):
    right, score = population("gate", 3000)
    fit = partial(fit_gate, right, sign * score, method=method, lower_is_positive=sign < 0)
    assert sign * fit(COSTS).threshold == pytest.approx(np.log(4), abs=0.2)
    assert 0.09 < evaluate(fit(Budget(0.1)), right, sign * score).abstention <= 0.1


def test_gate_from_a_true_and_a_predicted_label(real_data):
    path = real_data("wild/top_label_confidence.csv")
    rule = fit_gate("true_label==pred_label", "confidence", Budget(0), data=path)
    assert rule.label_columns == ("true_label == pred_label",)
    assert evaluate(rule, data=pd.read_csv(path)).counts[:, 0].tolist() == [130, 822]


def test_two_columns_without_a_common_label_are_suspect():
    data = {"a": [1, 2], "b": ["1", "2"], "p": [1, 2]}
    with pytest.warns(UserWarning, match="no label in common|Every row") as caught:
        fit_gate("a == b", "p", COSTS, data=data)
    assert "no label in common" in str(caught[0].message)


def test_least_precision_of_each_class(real_data):
    frame, classes = pd.read_csv(real_data("scores/hpc_cv.csv")), ["VF", "F", "M", "L"]
    fit = partial(fit_multiclass, "obs", classes, Target(ppv=0.8), classes=classes, data=frame)
    own, shared = (evaluate(fit(per_class=flag), data=frame) for flag in (True, False))
    for counts in (own.counts, shared.counts):
        assert (counts.diagonal() >= 0.8 * counts.sum(axis=0)[:4]).all()
    assert own.abstention < shared.abstention


def test_precision_out_of_reach_tells_the_best():
    for per_class in (True, False):
        with pytest.raises(InfeasibleError) as caught:
            fit_multiclass(
                [0, 1], [[0.9, 0.1]] * 2, Target(ppv=0.9), classes=[0, 1], per_class=per_class
            )
        assert caught.value.best == {"ppv": 0.5}


def test_two_classes_with_their_own_gates_are_the_window():
    y, scores = population("ensemble", 500)
    p, costs = expit(2 * scores[:, 0] - 2), Costs(false_negative=4, false_positive=1, abstain=0.3)
    rule = fit_multiclass(y, np.c_[1 - p, p], costs, classes=[0, 1], per_class=True, method="exact")
    assert (
        rule.decide(np.c_[1 - p, p]).to_list()
        == abstain.fit(y, p, costs, method="exact").decide(p).to_list()
    )


@pytest.mark.parametrize("per_class", [False, True])
def test_many_rows_are_fitted_alike_from_any_container(per_class):
    y, proba = population("multiclass", 70_000)
    proba = proba.astype(np.float32)
    fit = partial(fit_multiclass, y, goal=COSTS, classes=range(3), per_class=per_class)
    rule = fit(proba)
    assert rule == fit(pd.DataFrame(proba, columns=[*"abc"]))
    assert rule.thresholds == pytest.approx([0.8] * 3, abs=0.03)
    assert rule.shares[None] == pytest.approx(rule.decide(proba).abstained.mean())


def test_a_class_that_is_never_the_best_keeps_a_budget_of_zero():
    rule = fit_multiclass([0, 1], np.eye(3)[:2], Budget(0), classes=range(3), per_class=True)
    assert rule.decide([[0.3, 0.3, 0.4]]).to_list() == [2]
    assert "no fitting row" in rule.notes[0]


def best_window(y, score, price):
    costs = ({"N": 3 * c, "P": 2 - 2 * c, "R": price} for c in y)
    return least_cost([Row(s, bool(c), 1, k) for s, c, k in zip(score, y, costs, strict=True)])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("factor", "rise"), [(1, [1]), (0.75, [1]), (1, [0, 1]), (1, [0, 0.5, 1])])
def test_conquer_is_friedels_algorithm(seed, factor, rise):
    ramp = len(rise)
    y, scores = population("ensemble", 40, seed)
    scores = (scores - np.outer(y, [1, 1, 1])).round()
    expected, left, stage = [None] * 40, np.arange(40), 1
    while len(left):
        price = 0.75 * factor * rise[min(stage, ramp) - 1]
        tried = (best_window(y[left].tolist(), score[left].tolist(), price) for score in scores.T)
        letters = np.array([*min(tried, key=lambda window: window.cost).actions])
        for row, letter in zip(left, letters, strict=True):
            expected[row] = {"N": 0, "P": 1}.get(letter)
        if (letters == "R").all() and stage >= ramp:
            break
        left, stage = left[letters == "R"], stage + 1
    costs = Costs(false_negative=3, false_positive=2, abstain=0.75)
    rule = fit_ensemble(y, scores, costs, combine="conquer", abstain_factor=factor, ramp=ramp)
    assert rule.decide(scores).to_list() == expected


def test_a_ramps_first_window_makes_no_error_because_abstaining_is_free():
    y, scores = population("ensemble", 3000)
    rule = fit_ensemble(y, scores, COSTS, combine="conquer", ramp=5, method="exact")
    first = evaluate(rule.windows[0], y, scores[:, rule.models[0]], costs=COSTS)
    assert first.error == 0
    never = fit_ensemble(y, scores, Budget(0), combine="conquer", ramp=5, method="exact")
    assert evaluate(never, y, scores).abstention == 0


def test_voters_are_each_models_own_window_weighted_by_its_cost():
    y, scores = population("ensemble", 300)
    alone = [abstain.fit(y, score, COSTS) for score in scores.T]
    e = np.array([evaluate(w, y, score).cost for w, score in zip(alone, scores.T, strict=True)])
    for weighting, weights in (("inverse", 1 / e), ("others", e.sum() - e)):
        rule = fit_ensemble(y, scores, COSTS, combine="majority", weighting=weighting)
        assert list(rule.windows) == alone
        assert rule.weights == pytest.approx(weights / weights.sum())
    assert fit_ensemble(y, np.c_[y, scores], COSTS, combine="sum").weights == (1, 0, 0, 0)
    flawless = fit_ensemble(y, np.c_[y, y], COSTS, combine="sum", weighting="others")
    assert flawless.weights == (0.5, 0.5)


def test_mixture_reaches_its_point_by_lot():
    y, scores = population("ensemble", 20_000)
    scores = scores.round()
    rule = fit_ensemble(y, scores, Target(fnr=0.03, fpr=0.05), combine="mixture")
    expected = evaluate(rule, y, scores)
    assert (expected.fnr, expected.fpr) == pytest.approx((0.03, 0.05))
    drawn = rule.decide(scores, row_id=range(len(y))).fill(-1)
    assert np.mean(drawn[y == 1] == 0) == pytest.approx(0.03, abs=0.005)
    single = fit_ensemble(y, scores, Target(fnr=0.03, fpr=0.05), combine="best")
    assert expected.abstention < single.shares[None]


def test_cascade_table_agrees_with_evaluation():
    right, scores = population("cascade", 500)
    rule = cascade(right, scores, COSTS, method="exact")
    summary = rule.to_dict()["summary"]
    cost = evaluate(rule, right, scores).cost
    assert summary["whole"]["cost"] == pytest.approx(cost)
    assert sum(line["cost"] for line in summary["stages"]) == pytest.approx(cost)
    for stage, line in enumerate(summary["alone"]):
        data = right[:, stage], scores[:, stage]
        gate = evaluate(fit_gate(*data, COSTS, method="exact"), *data).cost
        assert cost < line["cost"] == pytest.approx(gate + rule.stage_costs[stage])
    assert "stage 1 alone" in str(rule)


def test_cascade_skips_a_useless_stage():
    right, score = population("gate", 500)
    noise = Stage(np.arange(500) % 2, np.arange(500) // 2, 0.01)
    assert fit_cascade([noise, Stage(right, score, 0.01)], COSTS).skipped == (0,)


Y, P = [0, 1, 2], np.eye(3)
gate = partial(fit_gate, [0, 1], [0, 1])
classes = partial(fit_multiclass, classes=range(3))
ensemble = partial(fit_ensemble, [0, 1], [[0, 0], [1, 1]])
STAGE = Stage([0, 1], [0, 1], 1)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gate(Target(npv=0.9)), "limit on npv"),
        (lambda: gate(Costs(false_negative=1, false_positive=1, abstain=1)), "false_negative"),
        (lambda: gate(COSTS, method="randomized"), "Unknown method"),
        (lambda: gate(0.05), "goal must be"),
        (lambda: classes(Y, P, Target(fnr=0.1)), "limit on fnr"),
        (lambda: classes(Y, P, Target(ppv=0.9, confidence=0.9)), "pass per_class=True"),
        (lambda: classes([7, 8, 9], P, COSTS), "label 7 at row 0"),
        (lambda: classes(Y, P[:, :2], COSTS), "3 classes .* 2 score"),
        (lambda: classes(Y, P[0], COSTS), "rows x columns"),
        (lambda: classes(Y[:2], P, COSTS), "unequal numbers of rows"),
        (lambda: classes(Y, np.where(P, P, np.nan), COSTS), "no score at row"),
        (lambda: classes(Y, P * 5, COSTS, gate_on="entropy"), "row 0 .* has 5"),
        (lambda: classes(Y, P / 2, COSTS, gate_on="entropy"), "row 0 .* sums to 0.5"),
        (lambda: classes(Y, P, COSTS, gate_on="max"), "Unknown gate_on"),
        (lambda: classes(Y, pd.DataFrame(P, columns=[*"102"]), COSTS), "one order"),
        (lambda: classes(Y, P, Costs.from_matrix(np.ones((2, 3)), [0, 1])), "cost matrix is for"),
        (lambda: classes(Y, P, COSTS, per_class=True, method="bagged"), "bagged"),
        (lambda: ensemble(COSTS, combine="vote"), "Unknown combine"),
        (lambda: ensemble(COSTS, combine="best", ramp=3), "are for combine"),
        (lambda: ensemble(Target(npv=0.9), combine="sum"), "limit on npv"),
        (lambda: ensemble(Budget(0.1, confidence=0.9), combine="mixture"), "confidence"),
        (lambda: fit_cascade([], COSTS), "one or more stages"),
        (lambda: fit_cascade([(1, 2, 3)], COSTS), "list of Stage"),
        (lambda: fit_cascade([STAGE], Target(ppv=0.9)), "limit on ppv"),
        (lambda: fit_cascade([Stage([0, 1], [0, 1], -1)], COSTS), "cannot be negative"),
        (lambda: fit_cascade([STAGE, Stage([1], [1], 1)], COSTS), r"stages\[1\].correct has 1"),
    ],
)
def test_refusals(call, message):
    with pytest.raises(InputError, match=message):
        call()


def test_suspect_columns_are_refused():
    y, scores = population("ensemble", 300)
    with pytest.raises(InputError, match="column 1 looks reversed"):
        fit_ensemble(y, scores * [1, -1, 1], COSTS, combine="best")
    with pytest.raises(InputError, match="--classes 0,1,2"):
        fit_multiclass(*population("multiclass", 300), COSTS, classes=[1, 2, 0])
