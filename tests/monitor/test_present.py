"""Alarms end and ring again, and the status tells the present."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binom, binomtest

import abstain
from abstain import Budget, Costs, InputError, Target, monitor
from abstain._monitor import alarms, plan, timeline
from benchmarks import monitoring
from benchmarks.monitoring import LIMIT, RULE

COSTS = Costs(false_negative=5, false_positive=3, abstain=1)


def days_of(wrong_of_100):
    """A log of 100 answers a day, from 1 March, with so many errors on each day."""
    wrong = np.arange(100) < np.array(wrong_of_100)[:, None]
    day = pd.date_range("2026-03-01", periods=len(wrong)).strftime("%Y-%m-%d").repeat(100)
    return pd.DataFrame({"y": wrong.ravel() * 1.0, "s": 1, "day": day})


def status_of(log, **options):
    return monitor(RULE, "y", "s", data=log, time="day", limits=LIMIT, **options)


def words(status):
    return " ".join(str(status).split())


def population(rows, seed=0):
    rng = np.random.default_rng(seed)
    s = rng.normal(-1, 2, rows)
    return pd.DataFrame({"id": range(rows), "s": s, "y": (rng.logistic(size=rows) < s) * 1})


def test_an_alarm_ends_and_says_what_rang_it():
    status = status_of(days_of([0, 0, 50, 50, 50] + [0] * 35))
    assert (status.alarms, status.active) == ({"error": "2026-03-03"}, {})
    assert re.search(
        r"rang at 2026-03-03, because the figure was 50% .* It ended at", words(status)
    )
    assert "Now, from 2026-03-06 to 2026-04-09, the figure is 0% " in words(status)
    assert "What to do" not in words(status)


def test_the_present_figure_is_that_since_the_last_change():
    status = status_of(days_of([10] * 40 + [51, 51]))
    assert "still active. Now, from 2026-04-10 to 2026-04-11, the figure is 51% " in words(status)


def test_an_audit_that_drew_many_rows_does_not_inflate_the_figure():
    log = days_of([12]).assign(w=10 * (np.arange(100) < 16))
    watched = status_of(log, label_weight="w").to_dict()["watched"][0]
    exact = binomtest(12, 16).proportion_ci()
    assert watched["recent"] == pytest.approx(12 / 16)
    assert watched["interval"][0] == pytest.approx(exact.low)
    assert watched["interval"][1] == pytest.approx(exact.high, abs=0.02)


@pytest.mark.parametrize("setting", monitoring.AUDITS)
def test_the_interval_of_an_audited_figure_holds(setting):
    held = monitoring.figures_held(60, *monitoring.AUDITS[setting])
    assert held >= binom.ppf(0.01, 60, 0.95) / 60


def test_a_second_fault_rings_again():
    status = status_of(days_of([50] * 2 + [1] * 26 + [30] * 2))
    assert (status.alarms, status.active) == ({"error": "2026-03-01"}, {"error": "2026-03-29"})
    assert status.to_table()["error_evidence"][[0, 20, 29]].tolist() == [1, 0, 1]


@pytest.mark.parametrize("seed", range(10))
def test_the_figure_that_rang_is_past_its_limit(seed):
    errors = np.random.default_rng(seed).choice([0.0, 0.03, 0.07, 0.3], 12).repeat(10)
    found = monitoring.episodes(seed, errors, (0.1, 0.5))
    assert found
    assert all(each["figure"] > 0.05 for each in found)


@pytest.mark.parametrize("limits", [LIMIT, Target(fnr=0.05)], ids=repr)
@pytest.mark.parametrize("rates", [(1, 1), (0.1, 0.5)])
def test_an_alarm_that_is_still_true_ends_only_within_the_risk(limits, rates):
    options = {"days": 30, "rates": rates, "limits": limits}
    assert monitoring.false_endings(50, **options) <= binom.isf(0.01, 50, 0.05) / 50


def test_the_simulation_catches_endings_that_ignore_the_label_weights(monkeypatch):
    monkeypatch.setattr(alarms.Watch, "_heaviest_weight", lambda self: 0.3)
    assert monitoring.false_endings(20, days=30, rates=(0.1, 0.5), confidence=0.8) > 0.5


@pytest.mark.parametrize("how", ["all late", "errors late", "no audit"])
def test_missing_labels_do_not_end_an_alarm(how):
    log = days_of([20] * 40).assign(w=1)
    is_late = log.day > "2026-03-20"
    log.loc[is_late & ((log.y == 1) | (how != "errors late")), "y"] = np.nan
    log.loc[is_late, "w"] = int(how != "no audit")
    status = status_of(log, label_weight="w")
    assert status.active == {"error": "2026-03-01"}
    assert ("blind since 2026-03-21" in words(status)) == (how != "errors late")
    low, high = status.to_dict()["watched"][0]["interval"]
    assert low < 0.2 < high


def test_missing_days_are_told_but_closed_weekends_are_not():
    log = days_of([1] * 40)
    gap = status_of(log[~log.day.between("2026-03-11", "2026-03-30")])
    assert (
        "missing 20 days, so the monitor was blind after 2026-03-10 and until 2026-03-31"
        in words(gap)
    )
    assert "blind" not in words(status_of(log[pd.to_datetime(log.day).dt.day_of_week < 5]))


def test_with_no_limit_it_watches_the_rates_of_the_fit(tmp_path):
    rows = population(20_000)
    abstain.fit("y", "s", COSTS, data=rows).save(tmp_path / "rule.json")
    rule = abstain.load(tmp_path / "rule.json")
    assert not monitor(rule, data=population(20_000, 1)).alarms
    assert monitor(rule, data=rows.assign(y=1 - rows.y)).active["error"] < 200
    log = rule.assign(rows, audit=0.1, row_id="id")
    log["y"] = (1 - log.y).where(log.label_weight > 0)
    assert monitor(rule, data=log, limits=Target(error=0.15)).active["error"] < 200


def test_a_full_queue_does_not_break_the_rates_of_the_fit():
    rule = abstain.fit("y", "s", COSTS, data=population(20_000))
    log = rule.assign(population(20_000, 1), capacity=500, audit=0.2, row_id="id")
    assert not monitor(rule, data=log.assign(y=log.y.where(log.label_weight > 0))).alarms


def test_a_rule_without_those_rates_asks_for_a_limit():
    rows = population(500)
    rule = replace(abstain.fit("y", "s", COSTS, data=rows), upper=3)
    with pytest.raises(InputError, match="Give a limit.*--max-error"):
        monitor(rule, "y", "s", data=rows)
    assert not monitor(rule, "y", "s", data=rows, limits=Target(error=1)).alarms


def rings_from_300_rows(runs):
    rows = population(50_000)
    y, score = rows.y.to_numpy(), rows.s.to_numpy()
    rung = [
        monitoring.healthy_and_failing(
            np.random.default_rng(run), y, score, [COSTS, Budget(0.2)][run % 2], 300, method="exact"
        )
        for run in range(runs)
    ]
    return np.sum(rung, axis=0)


def test_the_margin_covers_the_noise_of_a_small_fit(monkeypatch):
    healthy, failing = rings_from_300_rows(30)
    assert (healthy <= binom.isf(0.001, 30, 0.05), failing) == (True, 30)
    monkeypatch.setattr(plan, "count_interval", lambda hits, rows, level: (hits / rows,) * 2)
    assert rings_from_300_rows(20)[0] > binom.isf(0.001, 20, 0.05)


def test_a_weekly_pattern_does_not_ring_and_a_lasting_fall_does(monkeypatch):
    rule = monitoring.planning_to_abstain(0.05)
    for run in range(7):
        assert monitoring.first_day_rung(rule, run, monitoring.weekly(run, 30), 2000) is None
        falling = [0.05] * 2 * run + [0.01] * 7
        assert monitoring.first_day_rung(rule, run, falling, 1000) >= 2 * run
    assert monitoring.first_day_rung(rule, 0, [0.05] * 14 + [0.15], 1000) == 14
    assert monitoring.first_day_rung(rule, 0, [0.05, 0.45], 1000) == 1
    monkeypatch.setattr(timeline.Timeline, "has_weeks", False)
    assert monitoring.first_day_rung(rule, 0, monitoring.weekly(0, 30), 2000) is not None


def test_a_log_without_a_weekly_pattern_rings_almost_as_soon_as_one_without_weeks(monkeypatch):
    rule, falling = monitoring.planning_to_abstain(0.05), [0.05] * 28 + [0.01] * 14
    assert monitoring.first_day_rung(rule, 0, [0.15] * 7, 2000) == 3
    days = [monitoring.first_day_rung(rule, run, falling, 300) for run in range(10)]
    monkeypatch.setattr(timeline.Timeline, "has_weeks", False)
    plain = [monitoring.first_day_rung(rule, run, falling, 300) for run in range(10)]
    assert np.mean(days) <= np.mean(plain) + 0.3


def test_a_log_may_start_on_a_quiet_weekend_that_abstains_on_much():
    day = np.arange(7).repeat([500, 500, *[5000] * 5])
    drawn = np.random.default_rng(0).random(len(day))
    score = np.where(drawn < np.where(day < 2, 0.3, 0.04), 5, np.where(drawn < 0.5, 1, 9))
    assert not monitor(monitoring.planning_to_abstain(0.05), None, score, time=day).alarms


def test_weeks_of_timestamps_and_missing_scores_on_the_same_day():
    rule, rng = monitoring.planning_to_abstain(0.05), np.random.default_rng(0)
    time = pd.date_range("2026-03-07", periods=24 * 21, freq="h").repeat(100)
    drawn = rng.random(len(time))
    abstains = drawn < 0.05 + 0.12 * ((time.day_of_week >= 5) - 2 / 7)
    score = np.where(abstains, 5.0, np.where(drawn < 0.5, 1, 9))
    assert not monitor(rule, None, score, time=time).alarms
    score[(time.day == 20) & (rng.random(len(time)) < 0.1)] = np.nan
    lacking = monitor(rule, None, score, time=time).to_dict()["watched"][0]
    assert (lacking["subject"], lacking["active"]) == ("share: no score", False)
    assert lacking["rang"].startswith("2026-03-20")


def documents(seed, error, count=400):
    """Documents of 1 to 39 rows, each of which is wholly right or wholly wrong."""
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 40, count)
    wrong = rng.random(count) < error
    return pd.DataFrame(
        {"y": wrong.repeat(size), "s": 1, "document": np.arange(count).repeat(size)}
    )


def test_groups_keep_the_level():
    def rung(error, runs, groups):
        logs = (documents(run, error, 200) for run in range(runs))
        options = {"limits": LIMIT, "groups": groups, "confidence": 0.8}
        return sum(bool(monitor(RULE, "y", "s", data=log, **options).alarms) for log in logs)

    assert rung(0.05, 40, "document") <= binom.isf(0.001, 40, 0.2)
    assert rung(0.05, 10, None) >= 8
    assert rung(0.2, 5, "document") == 5


def test_a_limit_is_on_each_groups_own_rate():
    log = pd.DataFrame({"document": [*[-1] * 5000, *range(100)], "y": [0] * 5000 + [1, 0] * 50})
    status = monitor(RULE, "y", "s", data=log.assign(s=1), limits=LIMIT, groups="document")
    assert status.to_dict()["watched"][0]["recent"] == pytest.approx(50 / 101, abs=0.01)
    assert "error" in status.active
    assert "a group's own rate" in words(status)


@pytest.mark.parametrize(("column", "what"), [("y", "label"), ("s", "score")])
def test_sorted_rows_are_refused_without_a_time(column, what):
    rows = population(2000)
    rule = abstain.fit("y", "s", Target(error=0.1), data=rows)
    in_order = rows.sort_values(column, kind="stable")
    with pytest.raises(InputError, match=f"sorted by their {what}.*--time"):
        monitor(rule, data=in_order)
    assert monitor(rule, data=in_order, confirm="sorted").alarms
    assert not monitor(rule, data=in_order, time="id").alarms


@pytest.mark.parametrize("fit", [abstain.fit, abstain.fit_gate])
@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("goal", [Budget(0.3), Budget(0), Costs(error=9, abstain=1)], ids=repr)
def test_the_recorded_rates_are_those_of_the_fitting_rows(fit, sign, goal):
    rows = population(400)
    rows["s"] = sign * rows.s.round().where(rows.s.abs() < 4, rows.s * np.inf).astype("float32")
    rule = fit("y", "s", goal, data=rows, lower_is_positive=sign < 0)
    result = abstain.evaluate(rule, data=rows)
    recorded = {each["measure"]: each["value"] for each in rule.to_dict()["fitted"]["rates"]}
    wanted = ["error", "fnr", "fpr"] if fit is abstain.fit else ["error"]
    assert recorded == pytest.approx({name: getattr(result, name) for name in wanted}, abs=1e-8)
