"""Answers that are partly right, gates fitted to a log, and stages in cross-validation."""

import json
from itertools import product

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Budget, Costs, InputError, Stage, Target

COSTS = Costs(error=4, abstain=1)
GRADES = pd.DataFrame({"q": [0.2, 0.7, 0.8, 1.0], "p": [0.1, 0.4, 0.6, 0.9]})


def graded(size, seed=0):
    rng = np.random.default_rng(seed)
    p = rng.integers(0, 6, (2, size)) / 5
    q = np.clip(p + rng.normal([[0.2], [0.4]], 0.3, (2, size)), 0, 1).round(1)
    return pd.DataFrame({"q0": q[0], "q1": q[1], "p0": p[0], "p1": p[1], "w": rng.random(size)})


def stages(second="q1", is_graded=True):
    return [Stage("q0", "p0", 0.05, graded=True), Stage(second, "p1", 0.3, graded=is_graded)]


def test_a_graded_answer_is_wrong_by_what_its_quality_lacks(tmp_path):
    abstain.fit_gate("q", "p", COSTS, data=GRADES, graded=True).save(tmp_path / "rule.json")
    rule = abstain.load(tmp_path / "rule.json")
    assert (rule.threshold, rule.shares) == (0.5, {True: 0.5, None: 0.5})
    result = abstain.evaluate(rule, data=GRADES)
    assert (result.rows, result.abstention) == (4, 0.5)
    assert (result.error, result.overall_error, result.cost) == pytest.approx((0.1, 0.05, 0.7))
    assert abstain.evaluate(rule, GRADES["q"].tolist(), GRADES["p"]).cost == result.cost


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("mixed", [False, True])
def test_graded_gates_and_cascades_are_the_cheapest_of_all(seed, mixed):
    frame = graded(25, seed)
    if mixed:
        frame["q1"] = frame["q1"] > 0.5
    common = {"data": frame, "sample_weight": "w"}

    def cost(first, second, prices=(0.05, 0.3)):
        later = np.where(frame.p1 >= second, 4 * (1 - frame.q1), 1) + prices[1] * (second <= 1)
        each = np.where(frame.p0 >= first, 4 * (1 - frame.q0), later) + prices[0] * (first <= 1)
        return np.average(each, weights=frame.w)

    cuts = np.arange(7) / 5
    gate = abstain.fit_gate("q0", "p0", COSTS, graded=True, **common)
    best = min(cost(cut, 2, (0, 0)) for cut in cuts)
    assert abstain.evaluate(gate, **common).cost == pytest.approx(best)
    cascade = abstain.fit_cascade(stages(is_graded=not mixed), COSTS, **common)
    best = min(cost(*pair) for pair in product(cuts, cuts))
    assert abstain.evaluate(cascade, **common).cost == pytest.approx(best)
    assert cascade._summary.whole.cost == pytest.approx(best)


@pytest.mark.parametrize("method", ["exact", "smooth"])
def test_graded_rules_are_cross_validated_by_their_quality(method):
    frame = graded(400)
    options = {"data": frame, "method": method}
    gate = abstain.cross_validate("q0", "p0", Budget(0), kind="gate", graded=True, **options)
    assert (gate.rows, gate.error) == (400, pytest.approx(1 - frame.q0.mean()))
    low, high = gate.intervals["error"]
    assert frame.q0.std() <= (high - low) * 20 / (2 * 1.96) <= 0.5  # no wider than for 0 and 1
    goal = Target(overall_error=0.1, minimize="cost", costs=COSTS)
    held = abstain.cross_validate(stages(), goal, **options)
    fitted = abstain.evaluate(abstain.fit_cascade(stages(), goal, **options), data=frame)
    assert held.overall_error == pytest.approx(fitted.overall_error, abs=0.02)
    assert held.spend == pytest.approx(fitted.spend, rel=0.1)


def test_grades_are_never_inferred_and_are_checked():
    with pytest.raises(InputError, match=r"pass graded=True \(--graded\)"):
        abstain.fit_gate("q", "p", COSTS, data=GRADES)
    with pytest.raises(InputError, match="from 0 to 1.* is 7 at row 1"):
        abstain.fit_gate([1, 7, 8, 10], GRADES["p"], COSTS, graded=True)
    for option in ({"pos_label": 1}, {"prevalence": 0.5}):
        with pytest.raises(InputError, match=next(iter(option))):
            abstain.fit_gate("q", "p", COSTS, data=GRADES, graded=True, **option)


def test_the_command_fits_and_evaluates_grades(run):
    frame = graded(200)
    frame.to_csv("s.csv", index=False)
    prices = "--error-cost 4 --abstain-cost 1 --graded -o rule.json"
    run(f"fit s.csv --kind gate --label q0 --score p0 {prices}")
    assert abstain.load("rule.json") == abstain.fit_gate(frame.q0, frame.p0, COSTS, graded=True)
    columns = "--label q0 --label q1 --score p0 --score p1 --stage-cost 0.05 --stage-cost 0.3"
    run(f"fit s.csv --kind cascade {columns} {prices}")
    expected = abstain.evaluate(abstain.fit_cascade(stages(), COSTS, data=frame), data=frame)
    told = json.loads(run("evaluate rule.json s.csv --json").stdout)
    assert told["cost"] == pytest.approx(expected.cost)


def test_cross_validate_takes_stages():
    frame = graded(100).assign(a=lambda f: f.q0 > 0.5, b=lambda f: f.q1 > 0.5)
    plain = [Stage("a", "p0", "w / 10"), Stage("b", None, 0.3)]
    columns = abstain.cross_validate(
        ["a", "b"], "p0", COSTS, kind="cascade", stage_costs=["w / 10", 0.3], data=frame
    )
    assert abstain.cross_validate(plain, COSTS, data=frame).to_dict() == columns.to_dict()
    assert abstain.cross_validate(plain, goal=COSTS, data=frame).cost == columns.cost
    with pytest.raises(InputError, match="leave out 'stage_costs'"):
        abstain.cross_validate(plain, COSTS, stage_costs=[1, 2], data=frame)


def log(audit, size=2000):
    rng = np.random.default_rng(0)
    p = rng.random(size)
    weight = np.where(p < 0.3, 1, (rng.random(size) < audit) / (audit or 1))
    right = np.where(weight > 0, rng.random(size) < p**0.5, np.nan)
    return pd.DataFrame({"right": right, "p": p, "weight": weight})


def test_a_gate_is_fitted_to_a_log():
    frame = log(0.1)
    rule = abstain.fit_gate("right", "p", COSTS, data=frame, label_weight="weight", method="exact")
    sample = frame.dropna()
    assert rule == abstain.fit_gate(
        sample.right, sample.p, COSTS, sample_weight=sample.weight, method="exact"
    )
    assert rule.shares[None] == (frame.p < rule.threshold).mean()
    smooth = abstain.fit_gate(
        "right", "p", COSTS, data=frame, label_weight="weight", method="smooth"
    )
    assert smooth.threshold == pytest.approx(0.75**2, abs=0.1)


@pytest.mark.parametrize("kind", ["gate", "window"])
@pytest.mark.parametrize("goal", ["--budget 10%", "--error-cost 4 --abstain-cost 1"])
def test_a_log_without_an_audit_has_baselines(run, kind, goal):
    log(0).to_csv("s.csv", index=False)
    line = f"fit s.csv --kind {kind} --label right --score p --label-weight weight {goal}"
    line += " --method exact"
    assert "Audit a share of every answer" in run(line, status=2).stderr
    line += " --confirm unaudited"
    assert json.loads(run(f"{line} --json").stdout)["evaluation"]["cost"] is None
