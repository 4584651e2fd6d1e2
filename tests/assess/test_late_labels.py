"""Logs whose labels have not all come, whose queue was full, or that another rule wrote."""

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Budget, Costs, InputError, Log, Window

pytestmark = pytest.mark.filterwarnings("ignore:The label is still missing")

COSTS = Costs(false_negative=5, false_positive=3, abstain=1)
RULE = Window(-1.4, 0.7)


def rows_of(random, size):
    score = random.normal(-1, 2, size)
    label = random.random(size) < 1 / (1 + np.exp(-score))
    return pd.DataFrame({"id": np.arange(size), "s": score, "y": label.astype(float)})


@pytest.fixture(scope="module")
def whole():
    rows = rows_of(np.random.default_rng(0), 20_000)
    return RULE.assign(rows.assign(day=1 + rows.id // 1000), "s", audit=0.1, row_id="id")


def logged(whole, late=False):
    return whole.assign(y=whole.y.where((whole.label_weight > 0) & ~np.asarray(late)))


def judged(rule, data, **options):
    return abstain.evaluate(rule, "y", "s", data=data, costs=COSTS, **options)


def test_pending_labels_are_made_up_for_within_each_label_weight(whole):
    late = (whole.label_weight > 1) & (whole.id % 5 > 0)
    rule = Window(-0.3, -0.3)
    truth = judged(rule, whole[["s", "y"]]).error
    assert judged(rule, logged(whole, late)).error == pytest.approx(truth, abs=0.025)


@pytest.mark.parametrize("wrong_are_late", [True, False])
def test_the_intervals_hold_whatever_is_pending(whole, wrong_are_late):
    is_wrong = (whole.s > 0) != whole.y
    late = (is_wrong == wrong_are_late) & (whole.id % 4 > 0)
    costs = Costs(false_negative="id + 1", false_positive=3, abstain=1)
    result = abstain.evaluate(RULE, "y", "s", data=logged(whole, late), costs=costs)
    truth = abstain.evaluate(RULE, "y", "s", data=whole[["id", "s", "y"]], costs=costs)
    for name in ("error", "cost", "ppv", "npv", "fnr", "fpr", "overall_error"):
        low, high = result.intervals[name]
        assert low <= getattr(truth, name) <= high, name
    assert abs(result.error - truth.error) > 0.04


def test_wide_intervals_offer_the_last_day_that_is_fully_labelled(whole):
    log = logged(whole, whole.day > 14)
    assert "(--until 14)" in " ".join(str(judged(RULE, Log(log, time="day"))).split())
    assert not judged(RULE, Log(log, time="day", until=14)).pending


@pytest.mark.parametrize("method", ["exact", "smooth", "randomized"])
@pytest.mark.parametrize("budget", [0.05, 0.2, 0.5])
def test_a_budget_holds_on_all_the_rows(whole, method, budget):
    log = logged(whole, (whole.label_weight == 1) & (whole.id % 2 > 0))
    rule = abstain.fit("y", "s", Budget(budget), data=log, method=method)
    share = abstain.evaluate(rule, data=whole[["s", "y"]]).abstention
    assert 0.9 * budget < share <= budget + 1e-9


def test_a_budget_holds_for_a_gate_and_for_segments(whole):
    log = logged(whole).assign(shop=whole.id % 3)
    gate = abstain.fit_gate("y", "s", Budget(0.3), data=log, method="exact")
    shops = abstain.fit("y", "s", Budget(0.3), data=log, by="shop", method="exact")
    for rule in (gate, shops):
        assert 0.27 < rule.decide(data=log).abstained.mean() <= 0.3


@pytest.mark.parametrize("kind", ["windows", "gates"])
@pytest.mark.parametrize("seed", range(2))
def test_a_limit_on_spend_holds_on_all_the_rows(kind, seed):
    random = np.random.default_rng(seed)
    rows = rows_of(random, 4000).assign(z=random.random(4000) < 0.95)
    rows["weak"] = rows.s + random.normal(0, 2, 4000)
    log = rows.assign(label_weight=20.0 * (random.random(4000) < 0.05))
    log[["y", "z"]] = log[["y", "z"]].astype(float).where(log.label_weight > 0)
    goal = Budget(max_spend=0.2)
    if kind == "windows":
        options = {"combine": "cascade", "stage_costs": [0.1, 1]}
        rule = abstain.fit_ensemble("y", ["weak", "s"], goal, data=log, **options)
    else:
        stages = [abstain.Stage("y", "weak", 0.1), abstain.Stage("z", None, 1)]
        rule = abstain.fit_cascade(stages, goal, data=log)
    assert 0.15 < abstain.evaluate(rule, data=rows).spend <= 0.2 + 1e-9


@pytest.mark.parametrize("late_class", [0, 1])
@pytest.mark.parametrize("goal", [COSTS, Budget(0.3)])
def test_cross_validated_savings_hold_whatever_is_pending(whole, goal, late_class):
    late = (whole.y == late_class) & (whole.id % 5 > 0) & (whole.label_weight > 1)
    options = {"cv": 2, "method": "exact", "confirm": "pending_labels"}
    result = abstain.cross_validate("y", "s", goal, data=logged(whole, late), **options)
    theirs, ours = (
        np.mean([getattr(judged(r, whole[["s", "y"]]), result.measure) for _, r in side._parts])
        for side in (result.baselines["threshold"], result)
    )
    low, high = result.saving_intervals["threshold"]
    assert low <= theirs - ours <= high


def test_unscored_rows_count_against_a_budget(whole):
    log = logged(whole).assign(s=whole.s.where((whole.label_weight != 1) | (whole.id % 8 > 0)))
    with pytest.raises(InputError, match="has no score"):
        abstain.fit("y", "s", Budget(0.1), data=log)
    rule = abstain.fit("y", "s", Budget(0.1), data=log, abstain_unscored=True)
    assert 0.09 < rule.decide(data=log).abstained.mean() <= 0.1


def test_a_fit_to_the_reviews_alone_is_refused(whole):
    with pytest.raises(InputError, match="no sample of the rows"):
        abstain.fit("y", "s", COSTS, data=logged(whole, whole.label_weight > 1))
    reviews = whole[whole.label_weight == 1][["id", "y"]]
    with pytest.raises(InputError, match="no sample of the rows"):
        abstain.fit("y", "s", COSTS, data=Log(whole[["id", "s"]], reviews, row_id="id"))


@pytest.mark.parametrize("audit", [None, 0.5])
def test_a_full_queue_is_read_from_the_log(whole, tmp_path, audit):
    rows = whole[["id", "s", "y"]][:3000]
    log = RULE.assign(rows, "s", capacity=100, audit=audit, row_id="id")
    log.to_csv(tmp_path / "log.csv", index=False)
    replay = judged(RULE, log.drop(columns="overflow"), capacity=100)
    for data in (log, tmp_path / "log.csv"):
        assert np.allclose(judged(RULE, data).counts, replay.counts)
    assert f"{replay.overflow:,} more" in abstain.report(RULE, "y", "s", data=log).html
    for other in (Window(-2, 1), Window(-1, 0)):
        with pytest.warns(UserWarning, match="does not reproduce"):
            assert not judged(other, log).overflow


def test_the_saving_is_the_difference_in_cost(whole):
    rows = whole[["s", "y"]].assign(noisy=whole.s + np.sin(whole.id) * 2)
    old = abstain.fit("y", "noisy", COSTS, data=rows)
    result = judged(RULE, rows, against=old, confirm="fitting_rows")
    assert result.saving == pytest.approx(abstain.evaluate(old, data=rows).cost - result.cost)
    differ = RULE.decide("s", data=rows).fill(-1) != old.decide(data=rows).fill(-1)
    assert result.disagreements == result.labelled_disagreements == differ.sum()
    assert result.to_dict()["intervals"]["saving"][0] > 0
    assert judged(RULE, rows, against=RULE).intervals["saving"] == (0, 0)
    with pytest.raises(InputError, match="noisy"):
        judged(RULE, whole, against=old)


def test_two_gates_read_their_own_labels(whole):
    rows = {"a": whole.s, "b": -whole.s, "a_right": whole.y, "b_right": 1 - whole.y}
    costs = Costs(error=4, abstain=1)
    new, old = (abstain.fit_gate(f"{name}_right", name, costs, data=rows) for name in "ba")
    result = abstain.evaluate(new, data=rows, against=old, confirm="fitting_rows")
    assert result.saving == pytest.approx(abstain.evaluate(old, data=rows).cost - result.cost)


def test_the_interval_of_a_saving_holds():
    random, new = np.random.default_rng(1), Window(-2.2, 0.2)
    population = rows_of(random, 400_000)
    truth = judged(RULE, population).cost - judged(new, population).cost
    held, widths = 0, []
    for _ in range(100):
        rows = {key: column.to_numpy() for key, column in rows_of(random, 1500).items()}
        audited = (random.random(1500) < 0.05) * 20.0
        weight = np.where((rows["s"] >= -1.4) & (rows["s"] < 0.7), 1.0, audited)
        low, high = judged(new, rows, label_weight=weight, against=RULE).intervals["saving"]
        held += low <= truth <= high
        widths.append(high - low)
    assert held >= 93
    assert np.median(widths) < 0.5


def test_a_saving_says_when_it_leaves_out_the_queue(whole):
    log = RULE.assign(whole[["s", "y", "day"]], "s", capacity=50, per="day")
    with pytest.warns(UserWarning, match="the saving compares the rules as if"):
        judged(RULE, log, against=Window(0, 0))
    assert judged(RULE, log, against=Window(0, 0), capacity=50, per="day").saving is not None


def test_the_days_of_a_log_do_not_share_one_capacity(whole):
    with pytest.raises(InputError, match=r"Give per \(--per\)"):
        judged(RULE, Log(logged(whole), time="day"), capacity=50)


def test_a_log_without_its_labels_says_how_to_join_them(whole):
    with pytest.raises(InputError, match="--labels, --row-id"):
        judged(RULE, whole.drop(columns="y"))


def test_a_warning_is_printed_once(run, whole):
    logged(whole, whole.day > 18).to_csv("log.csv", index=False)
    RULE.save("rule.json")
    line = "report rule.json log.csv --label y --score s --against rule.json -o page.html"
    assert run(line).stderr.count("The label is still missing") == 1


def test_a_budget_that_is_certified_on_a_log_costs_little_more(whole):
    costs = Costs(false_negative=5, false_positive=3, abstain=3)  # so a review never pays
    log = logged(RULE.assign(whole[["id", "s", "y"]], "s", audit=0.01, row_id="id")[:3000])
    rule = abstain.fit("y", "s", Budget(0.02, costs=costs, confidence=0.95), data=log)
    plain = abstain.fit("y", "s", Budget(0, costs=costs), data=log)
    assert (rule.lower, rule.upper) == (plain.lower, plain.upper)


@pytest.mark.parametrize(("budget", "tested"), [(0.005, 16_000), (0.02, 10_000)])
def test_an_ample_budget_leaves_more_rows_to_learn_from(whole, budget, tested):
    rule = abstain.fit("y", "s", Budget(budget, confidence=0.95), data=whole[["s", "y"]])
    assert rule.certificate.rows == tested


@pytest.mark.parametrize("queue", [{}, {"capacity": 50, "per": "day"}])
def test_rules_are_not_compared_on_the_fitting_rows_of_either(whole, queue):
    early, late = logged(whole).query("day <= 4"), logged(whole).query("4 < day <= 8")
    refit = abstain.fit("y", "s", COSTS, data=early)
    for new, old in [(refit, RULE), (RULE, refit)]:
        with pytest.raises(InputError, match=r"neither was fitted on.*fitting_rows"):
            judged(new, early, against=old, **queue)
    assert judged(refit, early, against=RULE, confirm="fitting_rows", **queue).saving is not None
    assert judged(refit, late, against=RULE, **queue).saving is not None
