"""Labels for only some rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import beta

import abstain
from abstain import Budget, Costs, File, InputError, Window, evaluate
from abstain._io.files import table as files
from benchmarks.logs import COSTS, coverage, real_scores, refit_excess, simulated

RULE = Window(0.3, 0.7)


def reviewed(audited=0):
    """900 approved, of which some are audited and one of those is bad; 100 reviewed with 20 bad."""
    y = (
        [1] * bool(audited)
        + [0] * max(audited - 1, 0)
        + [None] * (900 - audited)
        + [1] * 20
        + [0] * 80
    )
    weight = [900 / max(audited, 1)] * audited + [0] * (900 - audited) + [1] * 100
    return {"y": y, "p": [0.1] * 900 + [0.5] * 100, "w": weight}


def test_without_an_audit_the_misses_are_unknown():
    result = evaluate(RULE, "y", "p", data=reviewed(), label_weight="w", costs=COSTS)
    assert (result.abstention, result.fnr, result.error, result.cost) == (0.1, None, None, None)
    assert result.spend == pytest.approx(0.1 * COSTS.abstain)
    assert result.to_dict()["counts"] == [[None, 0, 80], [None, 0, 20]]
    assert "do not stand for the rows given 'answer 0'" in str(result)
    with pytest.raises(abstain.InputError, match="stand for 100 of the 1,000 rows"):
        abstain.fit("y", "p", COSTS, data=reviewed(), label_weight="w")


def test_an_audit_tells_them():
    result = evaluate(RULE, "y", "p", data=reviewed(90), label_weight="w")
    assert result.counts.tolist() == [[890, 0, 80], [10, 0, 20]]
    assert result.fnr == pytest.approx(1 / 3)
    assert result.intervals["error"] == pytest.approx(beta.ppf([0.025, 0.975], [1, 2], [90, 89]))
    assert result.intervals["abstention"] == pytest.approx(
        beta.ppf([0.025, 0.975], [100, 101], [901, 900])
    )


def test_a_complaint_is_ignored_and_a_late_label_is_counted():
    data = reviewed(90)
    data["y"][500], data["y"][999] = "complaint", None
    with pytest.warns(UserWarning, match="still missing on 1 row chosen .* row 999"):
        result = evaluate(RULE, "y", "p", data=data, label_weight="w")
    assert (result.pending, result.error, result.abstention) == (1, pytest.approx(1 / 90), 0.1)


@pytest.mark.parametrize("audit", [0.01, 0.05, {False: 0.01, True: 0.3}], ids=str)
def test_every_interval_holds(audit):
    held = coverage(simulated(), audit, rows=8000, runs=100)
    assert min(held.values()) >= 0.9, held


@pytest.mark.parametrize("name", ["imdb", "adult"])
def test_a_refit_is_nearly_the_best_window(name, real_data):
    assert refit_excess(real_scores(real_data())[name], 0.2, "smooth", runs=15) <= 0.025


@pytest.mark.parametrize("method", ["exact", "smooth", "bagged", "randomized", "expected_cost"])
def test_every_method_fits_a_log_and_plans_for_all_its_rows(method):
    y, score = (column[:4000] for column in simulated())
    weight = RULE.decide(score, audit=0.1, row_id=range(4000)).label_weight
    log = {"y_true": np.where(weight > 0, y, np.nan), "y_score": score, "label_weight": weight}
    rule = abstain.fit(goal=Budget(0.1, costs=COSTS), method=method, **log)
    assert rule.shares[None] == pytest.approx(evaluate(rule, y, score).abstention)
    assert rule.shares[None] <= (0.1 + 1e-9 if method in ("smooth", "expected_cost") else 0.13)
    assert (rule.method, rule._record.rows, rule._record.weighted) == (method, 4000, False)
    held_out = abstain.cross_validate(goal=COSTS, method=method, cv=2, **log)
    low, high = held_out.intervals["cost"]
    assert low < evaluate(abstain.fit(y, score, COSTS), y, score).cost * 1.05 < high


@pytest.mark.parametrize("by", [None, ["a"] * 100])
def test_a_tie_that_would_put_the_whole_log_over_the_budget_is_answered(by):
    # The errors are in the 40 middle rows, of which the labels stand for only 20.
    score = np.repeat([0.1, 0.5, 0.9], [30, 40, 30])
    y = np.array([0] * 30 + [0, 1] * 20 + [1] * 30)
    weight = np.repeat([1, 1, 0, 2, 1], [30, 20, 20, 20, 10])
    rule = abstain.fit(y, score, Budget(0.25), label_weight=weight, by=by)
    assert rule.shares[None] == 0
    within = abstain.fit(y, score, Budget(0.25), label_weight=weight, by=by, method="smooth")
    assert within.shares[None] <= 0.25


def test_a_curve_is_weighted_when_another_model_chose_the_rows():
    rng = np.random.default_rng(0)
    y = rng.random(40_000) < 0.2
    old, new = rng.normal(2 * y), rng.normal(2 * y)
    weight = Window(1, np.inf).decide(old, audit=0.1, row_id=range(40_000)).label_weight
    rule = abstain.fit(y, new, COSTS, label_weight=weight, method="smooth")
    assert evaluate(rule, y, new).cost < 1.01 * evaluate(abstain.fit(y, new, COSTS), y, new).cost


def test_other_fits_take_label_weights_as_sampling_weights():
    scores = [[0.9, 0.1], [0.2, 0.8], [0.6, 0.4], [0.5, 0.5]]
    rule = abstain.fit_multiclass(
        ["a", "b", "b", None],
        scores,
        Costs(error=4, abstain=1),
        classes=["a", "b"],
        sample_weight=[10, 10, 1, 0],
    )
    assert rule.decide(scores[:3]).to_list() == ["a", "b", None]


@pytest.mark.parametrize("in_place", [False, True])
@pytest.mark.filterwarnings("ignore:Dropped")
def test_dropping_rows_that_differ_is_refused(tmp_path, monkeypatch, in_place):
    monkeypatch.setattr(files, "TEXT_FROM", 0 if in_place else 10**9)
    y, score = (column[:3000] for column in simulated())
    for name, kept in (
        ("reviewed", RULE.decide(score).abstained),
        ("random", np.arange(3000) % 3 == 0),
    ):
        pd.DataFrame({"y": pd.array(y * 1, "Int64"), "p": score}).where(
            np.c_[kept, kept | True]
        ).to_csv(tmp_path / "a.csv", index=False)
        data, is_biased = File(tmp_path / "a.csv", drop_unlabelled=True), name == "reviewed"
        if is_biased:
            with pytest.raises(abstain.InputError, match='biased.*confirm="biased"'):
                evaluate(RULE, "y", "p", data=data)
            with pytest.raises(abstain.InputError, match="^(?!.*confirm)"):
                abstain.certify(RULE, "y", "p", data=data)
        result = evaluate(RULE, "y", "p", data=data, confirm="biased" if is_biased else None)
        assert ("figures are biased" in str(result), result.to_dict()["exact_intervals"]) == (
            is_biased,
            not is_biased,
        )


def test_a_replayed_queue():
    y, score = (column[:3000] for column in simulated())
    options = {"capacity": 15, "per": np.arange(3000) // 300}
    result, decisions = evaluate(RULE, y, score, **options), RULE.decide(score, **options)
    assert (result.overflow, result.abstention) == (
        decisions.overflow.sum(),
        decisions.abstained.mean(),
    )
    assert result.overall_error == pytest.approx(np.mean(decisions.fill(-1) == 1 - y))
    assert "No certificate covers" in " ".join(str(result).split())


def test_label_weights_under_one_are_refused():
    with pytest.raises(InputError, match="0.05 at row 1 .* write 20"):
        evaluate(RULE, [0, 1], [0.1, 0.9], label_weight=[1, 0.05])


@pytest.mark.parametrize("by", [None, ["a", "b"] * 50])
def test_a_certified_budget_needs_labels_among_the_rows_that_choose_the_rule(by):
    log = [0, 1] + [None] * 98, np.linspace(0, 1, 100)
    with pytest.raises(abstain.InfeasibleError, match="labels are too few"):
        abstain.fit(
            *log,
            Budget(0.2, confidence=0.9),
            label_weight=[50] * 2 + [0] * 98,
            by=by,
            random_state=1,
        )
