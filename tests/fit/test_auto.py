"""The default method: what it chooses, what it gains, and what holds on the fitting rows."""

import json

import duckdb
import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Budget, Costs, InfeasibleError, Target, evaluate, fit, fit_gate
from abstain._solve.special import normal_quantile
from abstain.sklearn import AbstainingClassifier, CascadeClassifier, EnsembleClassifier
from tests.populations import FITS, fitter, population

COSTS = Costs(false_negative=5, false_positive=3, abstain=1)
BY_ROW = Costs(false_negative="amount", false_positive=3, abstain=1)


def draw(size, seed=0, centre=-1):
    rng = np.random.default_rng(seed)
    score = rng.normal(centre, 2, size)
    y = rng.logistic(size=size) < score
    return pd.DataFrame({"y": y, "s": score, "amount": rng.lognormal(2, 1, size)})


@pytest.mark.parametrize(
    ("size", "centre", "goal", "method"),
    [
        (49, -1, COSTS, "exact"),
        (50, -1, COSTS, "smooth"),
        (2_000, -1, COSTS, "exact"),
        (2_000, -1, BY_ROW, "smooth"),
        (2_000, -1, Target(error=0.05), "smooth"),
        (20_000, -1, Target(error=0.05), "exact"),
        (4_000, -5, COSTS, "smooth"),
        (20_000, -7, COSTS, "exact"),
        (20_000, -8, COSTS, "smooth"),
        (500_001, -11, COSTS, "exact"),
        (300, -1, Target(fnr=0), "exact"),
    ],
)
def test_it_chooses_by_counts_and_says_which(size, centre, goal, method):
    rows = draw(size, centre=centre)
    rule = fit("y", "s", goal, data=rows)
    assert rule.to_dict() == fit("y", "s", goal, data=rows, method=method).to_dict()
    assert rule.method == method


@pytest.mark.parametrize(("size", "is_loaded"), [(300, True), (5_000, False)])
def test_an_engine_gives_the_same_rule_and_keeps_the_rows_unless_they_are_smoothed(
    size, is_loaded, monkeypatch
):
    rows = draw(size)
    expected = fit("y", "s", COSTS, data=rows)
    if not is_loaded:
        monkeypatch.delattr("abstain._rows.opening.load_rows")
    rule = fit("y", "s", COSTS, data=duckdb.connect().from_df(rows))
    assert (rule, rule.method) == (expected, "smooth" if is_loaded else "exact")


def test_a_log_counts_as_a_sample_at_its_rate_of_audit():
    rows = draw(10_000)
    for audit, method in ((0.02, "smooth"), (0.5, "exact")):
        drawn = np.random.default_rng(0).random(len(rows)) < audit
        weight = np.where(rows.s.abs() < 1, 1, drawn / audit)
        label = rows.y.astype(float).where(weight > 0)
        assert fit(label, rows.s, COSTS, label_weight=weight).method == method


def test_it_costs_far_less_than_the_exact_rule_on_new_rows():
    new = draw(20_000, 1000)
    best = evaluate(fit("y", "s", COSTS, data=new), data=new).cost
    excess = dict.fromkeys(("auto", "exact"), 0.0)
    for seed in range(25):
        for method in excess:
            rule = fit("y", "s", COSTS, data=draw(100, seed), method=method)
            excess[method] += evaluate(rule, data=new).cost - best
    assert excess["auto"] < 0.7 * excess["exact"]


def test_it_aims_under_a_strict_limit_that_allows_few_errors():
    rows, goal = draw(300, centre=-3), Target(error=0.02)
    auto, smooth = (fit("y", "s", goal, data=rows, method=m) for m in ("auto", "smooth"))
    assert auto.goal == goal
    assert smooth.shares[None] < auto.shares[None] < smooth.shares[None] + 0.05


def test_a_target_holds_on_the_rows_and_nearly_on_new_ones():
    new, goal, results = draw(20_000, 1000), Target(error=0.08), []
    for seed in range(25):
        rows = draw(100, seed)
        rule = fit("y", "s", goal, data=rows)
        assert evaluate(rule, data=rows).error <= 0.08
        results.append(evaluate(rule, data=new))
    possible = 1 - fit("y", "s", goal, data=new).shares[None]
    assert np.mean([result.error for result in results]) < 1.1 * 0.08
    assert np.mean([1 - result.abstention for result in results]) > 0.85 * possible


@pytest.mark.parametrize("method", ["auto", "smooth", "bagged"])
@pytest.mark.parametrize(
    "limits",
    [
        {"npv": 0.93, "ppv": 0.85},
        {"fnr": 0.05, "fpr": 0.05},
        {"overall_error": 0.05},
        {"cost_per_answer": 0.1},
        {"improvement": 0.5},
    ],
    ids=str,
)
def test_every_limit_holds_on_the_rows(limits, method):
    for seed in range(1 if method == "bagged" else 4):
        rows = draw(150, seed)
        result = evaluate(fit("y", "s", Target(**limits), data=rows, method=method), data=rows)
        single = evaluate(fit("y", "s", Budget(0), data=rows, method="exact"), data=rows)
        result.improvement = 1 - result.error / single.error
        for name, limit in limits.items():
            sign = -1 if name in ("npv", "ppv", "improvement") else 1
            value = getattr(result, name)
            assert value is None or sign * value <= sign * limit + 1e-9


@pytest.mark.parametrize("name", FITS)
def test_a_target_holds_on_the_rows_for_every_kind(name):
    kind, fit_kind = fitter(name)
    for seed in range(1 if name == "conquer" else 2):
        y, scores = population(kind, 120, seed)
        assert evaluate(fit_kind(y, scores, Target(error=0.1)), y, scores).error <= 0.1 + 1e-9


@pytest.mark.parametrize("per_class", [False, True])
def test_each_class_is_precise_on_the_rows(per_class):
    for seed in range(4):
        y, proba = population("multiclass", 200, seed)
        goal = Target(ppv=0.85)
        rule = abstain.fit_multiclass(y, proba, goal, classes=range(3), per_class=per_class)
        counts = evaluate(rule, y, proba).counts[:, :-1]
        assert (counts.diagonal() >= 0.85 * counts.sum(axis=0) - 1e-9).all()


def test_a_target_that_only_the_rows_meet_gets_the_exact_rule():
    rows, goal = draw(60), Target(error=1e-5)
    with pytest.raises(InfeasibleError, match="smoothed"):
        fit("y", "s", goal, data=rows, method="smooth")
    for by in (None, np.arange(60) % 2):
        rule = fit("y", "s", goal, data=rows, by=by)
        assert rule == fit("y", "s", goal, data=rows, by=by, method="exact")
        assert rule.method == "exact"


def test_segments_that_do_not_differ_cost_next_to_nothing():
    new, cost = draw(20_000, 1000), np.zeros(2)
    for seed in range(4):
        rows = draw(1_000, seed)
        split = fit("y", "s", COSTS, data=rows, by=np.arange(1_000) % 50)
        cost[0] += evaluate(split, new.y, new.s, by=np.arange(20_000) % 50).cost
        cost[1] += evaluate(fit("y", "s", COSTS, data=rows), data=new).cost
    assert cost[0] < 1.03 * cost[1]


def test_a_target_holds_in_each_segment():
    rows = draw(600).assign(shop=np.arange(600) % 8)
    rule = fit("y", "s", Target(error=0.1), data=rows, by="shop")
    assert rule.method == "smooth"
    assert all(own.error <= 0.1 for own in evaluate(rule, data=rows, by="shop").by.values())


@pytest.mark.parametrize("goal", [Costs(error=4, abstain=1), Budget(0.2), Target(error=0.15)])
@pytest.mark.parametrize("fit_kind", [fit, fit_gate])
@pytest.mark.parametrize(("size", "few"), [(30, 1), (300, 9), (4_000, 1)])
def test_a_tiny_segment_is_pooled(goal, fit_kind, size, few):
    rows = draw(size, centre=1).assign(shop=["lone"] * few + ["big"] * (size - few))
    rule = fit_kind("y", "s", goal, data=rows, by="shop")
    lone = rule.rules["lone"]
    assert (lone, lone.shares) == (rule.default, rule.default.shares)
    assert "pooled rule: 'lone'" in rule.notes[-1]
    assert not any("missing" in note for note in rule.notes)
    if isinstance(goal, Budget):
        assert rule.shares[None] <= 0.2


@pytest.mark.parametrize("goal", [COSTS, Budget(0.2), Target(error=0.15)])
def test_if_every_segment_is_tiny_the_pooled_rule_decides(goal, tmp_path):
    rows = draw(100).assign(shop=np.arange(100) % 20)
    rule = fit("y", "s", goal, data=rows, by="shop")
    assert rule.default == fit("y", "s", goal, data=rows)
    rule.save(tmp_path / "rule.json")
    decided = abstain.load(tmp_path / "rule.json").decide(data=rows).to_list()
    assert decided == rule.default.decide(rows.s).to_list()
    found = duckdb.sql(f"SELECT {rule.to_sql(dialect='duckdb')} FROM rows").fetchall()
    assert [value for (value,) in found] == decided


def test_it_is_the_default_of_cross_validation_the_command_and_the_estimators(run):
    rows = draw(200)
    assert abstain.cross_validate("y", "s", COSTS, data=rows).method == "smooth"
    rows.to_csv("rows.csv")
    for flag in ("", "--method auto"):
        printed = run(f"fit rows.csv --label y --score s --budget 10% -o - --cv 0 {flag}").stdout
        assert json.loads(printed)["fitted"]["method"] == "smooth"
    assert AbstainingClassifier(None, COSTS).method == "auto"
    assert CascadeClassifier([], COSTS, stage_costs=[]).method == "auto"
    assert EnsembleClassifier([], COSTS, combine="best").method == "auto"


def test_the_normal_quantile_is_that_of_scipy():
    from scipy.special import ndtri

    shares = np.array([1e-12, 1e-4, 0.3, 0.5, 0.99, 1 - 1e-9])
    assert normal_quantile(shares) == pytest.approx(ndtri(shares), abs=1e-5)
