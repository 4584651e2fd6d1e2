import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import abstain
from abstain import Budget, Costs, InputError, Window, curves
from tests import brute

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
RISKS = np.arange(8) / 8


def net_benefit(y, treated, weight, risk):
    """By its definition, a row at a time."""
    worth = [1 if positive else -risk / (1 - risk) for positive in y]
    return sum(w * v for w, v, t in zip(weight, worth, treated, strict=True) if t) / sum(weight)


def arrays(table):
    """A table with a row of each class added, and scores that fall on the risks."""
    y, weight = np.array([*table["y"], 0, 1]), np.array([*table["weight"], 1, 1], dtype=float)
    rank = np.unique([*table["score"], 0, 1], return_inverse=True)[1]
    return y, np.minimum(rank, 8) / 8, weight


@settings(max_examples=50)
@given(brute.tables(9), st.sampled_from([None, 0.2]))
def test_every_line_is_the_definition(table, prevalence):
    y, score, weight = arrays(table)
    options = {"sample_weight": weight, "prevalence": prevalence, "risk_thresholds": RISKS}
    curve = curves.decision_curve(y, score, rule=Window(1 / 8, 3 / 8), **options)
    if prevalence:
        weight = weight * np.where(y, prevalence / (weight @ y), 0.8 / (weight @ (1 - y)))
    abstained, positive = (score >= 1 / 8) & (score < 3 / 8), score >= 3 / 8
    for at, risk in enumerate(RISKS):
        for name, treated in {
            "net_benefit": score >= risk,
            "treat_all": score >= 0,
            "treat_none": score < 0,
            "rule_treated": positive | abstained,
            "rule_untreated": positive,
            "rule_resolved": positive | (abstained & (y == 1)),
        }.items():
            expected = net_benefit(y, treated, weight, risk)
            assert curve.to_table()[name][at] == pytest.approx(expected, abs=1e-12), name
    assert np.array_equal(curve.threshold, RISKS)
    assert curve.prevalence == pytest.approx(np.average(y, weights=weight))
    assert curve.abstention == pytest.approx(np.average(abstained, weights=weight))


@settings(max_examples=50)
@given(brute.tables(9), st.booleans())
def test_calibrated_each_point_is_that_of_the_best_threshold(table, flipped):
    y, score, weight = arrays(table)
    options = {"sample_weight": weight, "risk_thresholds": RISKS, "lower_is_positive": flipped}
    marker = -40 * score if flipped else 40 * score
    curve = curves.decision_curve(y, marker, calibrate=True, **options)
    for risk, threshold, found in zip(RISKS, curve.threshold, curve.net_benefit, strict=True):
        best = max(net_benefit(y, score >= cut, weight, risk) for cut in [*score, 2])
        own = net_benefit(y, (marker >= threshold) != flipped, weight, risk)
        assert (found, own) == pytest.approx((best, best), abs=1e-12)


def rows(size=30_000):
    rng = np.random.default_rng(0)
    risk = rng.random(size) ** 3
    label = np.where(rng.random(size) < risk, "ill", "well")
    return {"y": label, "p": risk, "w": rng.random(size), "amount": rng.lognormal(2, 1, size)}


def test_rows_in_place_give_points_that_are_true_of_their_thresholds():
    polars, data = pytest.importorskip("polars"), rows()
    options = {
        "sample_weight": "w",
        "prevalence": 0.1,
        "rule": Window(0.1, 0.6),
        "pos_label": "ill",
    }
    binned, exact = (
        curves.decision_curve("y", "p", data=d, **options) for d in (polars.LazyFrame(data), data)
    )
    assert (binned.binned, exact.binned) == (True, False)
    assert binned.rule_treated == pytest.approx(exact.rule_treated)
    assert binned.threshold == pytest.approx(exact.threshold, abs=1e-3)
    assert (binned.threshold < exact.threshold).any()
    ill = data["y"] == "ill"
    weight = data["w"] * np.where(ill, 0.1 / (data["w"] @ ill), 0.9 / (data["w"] @ ~ill))
    treated = data["p"] >= binned.threshold[:, None]
    odds = binned.risk_threshold / (1 - binned.risk_threshold)
    assert binned.net_benefit == pytest.approx(
        treated @ (weight * ill) - odds * (treated @ (weight * ~ill))
    )


@pytest.mark.parametrize(
    ("goal", "method"),
    [
        (Costs(false_negative="amount", false_positive=5, abstain=1), "expected_cost"),
        (Budget(0.1234), "randomized"),
    ],
)
def test_other_rules_on_one_score_bring_their_classes(goal, method):
    data = rows(400)
    rule = abstain.fit("y", "p", goal, data=data, pos_label="ill", method=method)
    curve = curves.decision_curve("y", "p", rule=rule, data=data)
    result = abstain.evaluate(rule, data=data)
    assert curve.abstention == pytest.approx(result.abstention)
    assert curve.rule_treated[0] == pytest.approx(curve.prevalence * (1 - result.fnr))


def test_without_a_rule_the_table_has_no_column_for_one():
    table = curves.decision_curve([0, 1], [0.2, 1.00001]).to_table()
    assert list(table) == ["risk_threshold", "threshold", "net_benefit", "treat_all", "treat_none"]
    assert table["risk_threshold"].tolist() == [step / 100 for step in range(100)]


@pytest.mark.parametrize(
    ("score", "options", "message"),
    [
        ([20, 80], {}, "run from 20 to 80.*calibrate=True"),
        ([-2, 0.5], {}, "needs probabilities"),
        ([0.2, np.nan], {"rule": Window(0, 1)}, "no score"),
        ([0.8, 0.2], {"lower_is_positive": True}, "not the risk of being positive"),
        ([0.2, 0.8], {"risk_thresholds": [5, 10]}, "For 10%, write 0.1"),
        ([0.2, 0.8], {"risk_thresholds": [0.5, 1]}, "under 1"),
        ([0.2, 0.8], {"risk_thresholds": [np.nan]}, "rising order"),
        ([0.2, 0.8], {"risk_thresholds": []}, "not 0"),
        ([0.2, 0.8], {"rule": abstain.Gate(0.5)}, "answers negative or positive"),
        ([0.2, 0.8], {"rule": 0.5}, "must be a rule"),
        ([0.2, 0.8], {"sample_weight": [0, 1]}, "both classes"),
    ],
)
def test_bad_input_is_named(score, options, message):
    with pytest.raises(InputError, match=message):
        curves.decision_curve([0, 1], score, **options)
