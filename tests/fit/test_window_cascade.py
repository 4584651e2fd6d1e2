"""`fit_ensemble(combine="cascade")`: rule out, rule in, or pay for the next stage."""

import json
import pickle
import re

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import abstain
from abstain import Budget, Costs, Ensemble, InputError, Stage, Target, Window
from abstain._cli.main import cli
from tests import workups
from tests.workups import COSTS, PRICES, patients

NAMES = ["history", "blood", "scan"]
WINDOWS = [Window(0.1, 0.9), Window(0.2, 0.8), Window(0.4, 0.6)]
BY_HAND = Ensemble(WINDOWS, range(3), combine="cascade", stage_costs=[1, 10, "fee"])
SIX = {
    "ill": [0, 1, 1, 0, 1, 0],
    "history": [0.05, 0.05, 0.5, 0.5, 0.5, 0.5],
    "blood": [None, None, 0.9, 0.9, 0.5, 0.5],
    "scan": [None, None, None, None, 0.1, 0.5],
    "fee": [100, 100, 100, 100, 100, 200],
}
DEAR = Costs(false_negative=1000, false_positive=300, abstain=60)


def fit(ill, scores, goal, stage_costs=PRICES, **options):
    options |= {"combine": "cascade", "stage_costs": stage_costs}
    return abstain.fit_ensemble(ill, scores, goal, **options)


def frame(size, seed=0):
    ill, scores = patients(size, seed)
    return pd.DataFrame(scores, columns=NAMES).assign(ill=ill.astype(int))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("goal", workups.GOALS, ids=repr)
def test_exact_is_mostly_the_optimum_and_never_worse_than_one_stage(goal):
    optimal = 0
    for seed in range(6):
        case = workups.small_case(seed)
        (best, alone), found = workups.brute_force(case, goal), workups.fitted_merit(case, goal)
        assert best - 1e-9 <= found <= alone + 1e-9
        optimal += found <= best + 1e-9
    assert optimal >= 5


@pytest.mark.parametrize(("size", "most"), [(1000, 0.03), (20_000, 0.005)])
def test_three_gaussian_tests_cost_about_the_least_possible(size, most):
    for seed in range(2):
        rule = fit(*patients(size, seed), COSTS)
        assert -1e-9 < workups.true_cost(rule) / workups.least_cost() - 1 < most


def test_a_row_pays_for_every_stage_up_to_its_own_and_needs_no_later_score():
    result = abstain.evaluate(BY_HAND, "ill", NAMES, data=SIX, costs=DEAR)
    stages = 6 * 1 + 4 * 10 + 300
    assert result.spend == pytest.approx((stages + 60) / 6)
    assert result.cost == pytest.approx((stages + 60 + 2 * 1000 + 300) / 6)
    assert result.missing == 0
    expected = [
        (1, 2 / 6, 0, 1 / 3, 0, 1),
        (4 / 6, 0, 2 / 6, 0, 1 / 3, 40 / 6),
        (2 / 6, 1 / 6, 0, 1 / 3, 0, 50),
    ]
    assert np.array([stage[1:] for stage in result.stages]) == pytest.approx(np.array(expected))
    assert "part of FNR" in str(result)
    assert json.dumps(result.to_dict()["stages"])


def test_a_stage_that_answers_nothing_is_paid_for_if_a_later_one_runs():
    ill, scores = patients(300, 0)
    scores[:, :2], scores[:, 2] = 0.5, ill
    rule = fit(ill, scores, Costs(error=100, abstain=50), [1, 2, 4])
    assert abstain.evaluate(rule, ill, scores).cost == pytest.approx(7)


def test_a_stage_that_does_not_pay_is_never_run():
    ill, scores = patients(300, 0)
    rule = fit(ill, scores, COSTS, [0, 0.1, 50])
    assert "Stage 2 (score[2]) is never run." in str(rule)
    assert abstain.evaluate(rule, ill, scores).stages[2].spend == 0


def test_step_says_what_to_do_next():
    steps = [[], [0.05], [0.5], [0.5, 0.8], [0.5, 0.5], [0.5, 0.5, 0.5], [0.5, None]]
    assert [*map(BY_HAND.step, steps)] == [
        *[("run", 0), ("answer", 0), ("run", 1), ("answer", 1), ("run", 2)],
        *[("abstain", None)] * 2,
    ]
    with pytest.raises(InputError, match="step takes a list"):
        BY_HAND.step(0.5)


@pytest.mark.parametrize("method", ["exact", "smooth"])
def test_limits_hold_on_the_fitting_rows(method):
    rows = frame(600)

    def result(goal):
        return abstain.evaluate(fit("ill", NAMES, goal, data=rows, method=method), data=rows)

    sided = result(Target(fnr=0.05, ppv=0.9, minimize="cost", costs=COSTS))
    assert sided.fnr <= 0.05
    assert sided.ppv >= 0.9
    assert result(Budget(0.01, costs=COSTS)).abstention <= 0.01
    assert 0.14 < result(Budget(max_spend=0.15)).spend <= 0.15 + 1e-9
    assert not result(Target(npv=0.98)).counts[:, 1].any()  # a rule-out


def test_the_cheapest_of_those_that_never_abstain_is_taken():
    ill, scores = patients(4000, 0)
    result = abstain.evaluate(fit(ill, scores, Target(error=0.1)), ill, scores)
    assert result.abstention == 0
    assert result.error <= 0.1
    assert result.spend < 0.25


def test_costs_by_row_and_reversed_scores():
    rows = frame(400).assign(harm=lambda rows: 1 + 20 * rows.history, fee=0.5)
    costs = Costs(false_negative="harm", false_positive=3, abstain=1.5)
    options = {"stage_costs": [0, 0.1, "fee"], "method": "exact"}
    rule, plain = (fit("ill", NAMES, goal, data=rows, **options) for goal in (costs, COSTS))
    cost = abstain.evaluate(rule, data=rows).cost
    assert cost < abstain.evaluate(plain, data=rows, costs=costs).cost
    rows[NAMES] = -rows[NAMES]
    mirrored = fit("ill", NAMES, costs, data=rows, lower_is_positive=True, **options)
    assert abstain.evaluate(mirrored, data=rows).cost == pytest.approx(cost)


def test_fitting_rows_may_lack_later_scores():
    rows = frame(500)
    rows.loc[~rows.blood.between(0.05, 0.9), "scan"] = np.nan
    rule = fit("ill", NAMES, Budget(0, costs=COSTS), data=rows)
    assert len(rule.windows) == 3
    assert "later stage is missing" in rule.notes[0]
    assert not rule.decide(data=rows).abstained.any()
    rows.loc[7, "history"] = np.nan
    with pytest.raises(InputError, match=r"first stage has no score .*7"):
        fit("ill", NAMES, COSTS, data=rows)


def test_certified_rates_hold_on_new_rows():
    goal = Target(fnr=0.1, fpr=0.1, minimize="cost", costs=COSTS, confidence=0.95)
    new = patients(100_000, 99)
    rule = fit(*patients(2500, 0), goal)
    result = abstain.evaluate(rule, *new)
    assert rule.certificate.bounds == {"fnr": 0.1, "fpr": 0.1}
    assert result.fnr <= 0.1
    assert result.fpr <= 0.1
    assert result.cost < 1.3 * workups.least_cost()


def test_rows_that_cannot_show_a_limit_do_not_certify_it():
    with pytest.raises(abstain.InfeasibleError, match="too few"):
        fit(*patients(200, 0), Target(fnr=0.03, confidence=0.95))


def test_a_certified_target_runs_the_stages_whatever_unit_their_prices_are_in():
    rule = fit(*patients(1000, 0), Target(error=0.1, confidence=0.9), [0, 11, 90])
    assert rule.shares[None] < 0.1


def test_it_is_stored_whole(tmp_path):
    BY_HAND.save(tmp_path / "rule.json")
    for copy in (abstain.load(tmp_path / "rule.json"), pickle.loads(pickle.dumps(BY_HAND))):
        assert copy == BY_HAND
        assert copy.stage_costs == (1, 10, "fee")


def test_the_report_and_cross_validation_count_the_stages():
    rows = frame(400)
    rule = fit("ill", NAMES, COSTS, data=rows)
    held_out = abstain.cross_validate(
        "ill", NAMES, COSTS, kind="ensemble", combine="cascade", stage_costs=PRICES, data=rows
    )
    assert "spend per row" in str(held_out)
    rows.loc[~rule.windows[0].decide(rows.history).abstained, ["blood", "scan"]] = np.nan
    page = abstain.report(rule, data=rows).html
    assert "Each stage" in page
    assert "Part of FNR" in page


def test_a_log_without_the_later_scores_shows_each_stage():
    rule, rows = fit("ill", NAMES, COSTS, data=frame(500)), frame(20_000, 1)
    truth = abstain.evaluate(rule, data=rows)
    for stage, window in enumerate(rule.windows[:-1]):
        goes_on = rows[NAMES[stage]].between(window.lower, window.upper, inclusive="left")
        rows.loc[~goes_on, NAMES[stage + 1 :]] = np.nan
    log = rule.assign(rows.reset_index(), audit=0.3, row_id="index")
    log["ill"] = log.ill.where(log.label_weight > 0)
    status = abstain.monitor(rule, data=log)
    assert status.missing == 0
    assert "stage 2 (scan)" in str(status)
    for seen, true in zip(status.stages, truth.stages, strict=True):
        assert (seen.sees, seen.spend) == pytest.approx((true.sees, true.spend))
        assert seen.fnr == pytest.approx(true.fnr, abs=0.01)
    assert abstain.monitor(rule, data=log.drop(columns="ill")).stages[0].fnr is None


def test_two_cascades_are_compared_at_their_own_spend():
    rows = frame(400)
    new, old = (fit("ill", NAMES, goal, data=rows) for goal in (COSTS, Budget(max_spend=0.02)))
    before, after = (abstain.evaluate(rule, data=rows, costs=COSTS).cost for rule in (old, new))
    result = abstain.evaluate(new, data=rows, against=old, confirm="fitting_rows")
    assert result.saving == pytest.approx(before - after)


def test_the_command_fits_and_evaluates(tmp_path):
    rows, rule = str(tmp_path / "rows.csv"), str(tmp_path / "rule.json")
    frame(300).to_csv(rows, index=False)
    stages = [
        f"--score {name} --stage-cost {price}" for name, price in zip(NAMES, PRICES, strict=True)
    ]
    flags = f"--kind ensemble --combine cascade --label ill --max-spend 0.2 {' '.join(stages)}"
    fitted = CliRunner().invoke(cli, ["fit", rows, *flags.split(), "-o", rule])
    assert fitted.exit_code == 0, fitted.output
    assert "stage 2 (scan)" in CliRunner().invoke(cli, ["evaluate", rule, rows]).output


def test_slips_are_refused_with_the_remedy():
    ill, scores = patients(50, 0)
    with pytest.raises(InputError, match="for each of its 3 scores, and has 2"):
        fit(ill, scores, COSTS, [0, 1])
    with pytest.raises(InputError, match='stage_costs is for combine="cascade"'):
        abstain.fit_ensemble(ill, scores, COSTS, combine="best", stage_costs=PRICES)
    for goal in (COSTS, Target(fnr=0.1)):
        with pytest.raises(InputError, match='fit_ensemble with combine="cascade"'):
            abstain.fit_cascade([Stage(ill, scores[:, 0], 1)], goal)


@pytest.mark.parametrize("kind", ["window", "cascade"])
@pytest.mark.parametrize("goal", ["--fn-cost 9 --fp-cost 3", "--error-cost 5"])
def test_the_first_refusal_of_a_work_up_names_the_kind_that_works(tmp_path, kind, goal):
    frame(100).to_csv(tmp_path / "rows.csv", index=False)
    stages = " ".join(f"--score {name} --stage-cost 0.1" for name in NAMES)
    flags = f"--label ill {stages} {goal} --abstain-cost 1 --cv 0".split()
    words = ["fit", str(tmp_path / "rows.csv"), *flags, "--kind"]
    refusal = CliRunner().invoke(cli, [*words, kind]).output
    [advised] = re.findall(r"--kind (\w+),", refusal)
    assert "error alone" not in refusal
    assert CliRunner().invoke(cli, [*words, advised]).exit_code == 0
