"""Several labels for each item, against a brute force that knows only the rule's file."""

import json
import math
from itertools import product

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, logit

import abstain
from abstain import Budget, Costs, InfeasibleError, InputError, Multilabel, Target, fit_multilabel
from abstain._cli.main import cli

COSTS = Costs(false_negative=10, false_positive=2, abstain=1.5)
NAMES = ["spam", "abuse", "scam"]
SCORES = [f"p_{name}" for name in NAMES]


def items(size, seed=0, shift=-2.0):
    """Labels that go together, and scores that are too sure of themselves."""
    rng = np.random.default_rng(seed)
    log_odds = rng.normal(shift, 2.5, (size, 3))
    y = rng.random((size, 1)) < expit(log_odds)
    return y, expit(1.5 * log_odds + 1)


def frame(size, seed=0):
    y, p = items(size, seed)
    labels, scores = pd.DataFrame(y * 1, columns=NAMES), pd.DataFrame(p, columns=SCORES)
    return labels.join(scores).assign(id=range(size))


def best_list(saved, scores):
    """The list of least risk, from among all lists, and that risk."""
    lines = zip(saved["calibration"], np.clip(scores, 1e-6, 1 - 1e-6), strict=True)
    q = np.array([expit(line["slope"] * logit(p) + line["offset"]) for line, p in lines])
    tried = []
    for listed in product([False, True], repeat=len(q)):
        if saved["false_negative"] is None:
            risk = 1 - np.where(listed, q, 1 - q).prod()
        else:
            each = np.where(listed, (1 - q) * saved["false_positive"], q * saved["false_negative"])
            risk = each.sum()
        tried.append((risk, listed))
    return min(tried)


def totals(y, listed, kept, weight):
    missed, added = (y & ~listed).sum(axis=1), (listed & ~y).sum(axis=1)
    share = weight / weight.sum()
    answered, paid = share @ kept, share @ (kept * (10 * missed + 2 * added))
    wrong = share @ (kept & (missed + added > 0))
    return {
        "abstention": 1 - answered,
        "cost": paid + 1.5 * (1 - answered),
        "error": wrong / answered if answered else math.inf,
        "overall_error": wrong,
        "cost_per_answer": paid / answered if answered else math.inf,
    }


UNPRICED_REVIEW = Costs(false_negative=10, false_positive=2)
GOALS = [
    (COSTS, "cost", {}),
    (Budget(0.3, costs=COSTS), "cost", {"abstention": 0.3}),
    (Budget(0.3, costs=UNPRICED_REVIEW), "cost_per_answer", {"abstention": 0.3}),
    (Budget(0.4), "error", {"abstention": 0.4}),
    (Target(error=0.5), "abstention", {"error": 0.5}),
    (Target(overall_error=0.3), "abstention", {"overall_error": 0.3}),
    (Target(cost_per_answer=2, costs=COSTS), "abstention", {"cost_per_answer": 2}),
    (Target(error=0.6, costs=COSTS, minimize="cost"), "cost", {"error": 0.6}),
]
ROW = st.tuples(
    st.tuples(*[st.booleans()] * 3),
    st.tuples(*[st.sampled_from([0, 0.1, 0.35, 0.8, 1])] * 3),
    st.integers(1, 4),
)


@pytest.mark.parametrize(("goal", "aim", "limits"), GOALS, ids=[str(goal) for goal, *_ in GOALS])
@settings(max_examples=25, derandomize=True, deadline=None)
@given(rows=st.lists(ROW, min_size=1, max_size=10), copies=st.integers(0, 3))
def test_no_list_or_threshold_does_better(goal, aim, limits, rows, copies):
    rows = rows + [(rows[-1][0], scores, 1) for _, scores, _ in rows[:copies]]  # ties
    y, p, weight = map(np.array, zip(*rows, strict=True))
    options = {"sample_weight": weight, "method": "exact"}
    is_priced = aim.startswith("cost") or "cost_per_answer" in limits
    saved = fit_multilabel(y, p, COSTS if is_priced else Budget(0), **options).to_dict()
    risk, listed = map(np.array, zip(*(best_list(saved, scores) for scores in p), strict=True))
    risk = risk.round(11)
    tried = [totals(y, listed, risk < bound, weight) for bound in [*risk, math.inf]]
    allowed = [each for each in tried if all(each[k] <= v + 1e-9 for k, v in limits.items())]
    if isinstance(goal, Target):
        allowed = [each for each in allowed if each["abstention"] < 1]
    if not allowed:
        with pytest.raises(InfeasibleError):
            fit_multilabel(y, p, goal, **options)
        return
    rule = fit_multilabel(y, p, goal, **options)
    lists = rule.decide(p)
    assert (lists.guess.mask == listed).all()
    found = totals(y, listed, ~lists.abstained, weight)
    assert found in allowed
    assert found[aim] == pytest.approx(min(each[aim] for each in allowed))
    result = abstain.evaluate(rule, y, p, costs=COSTS, sample_weight=weight)
    for name, value in found.items():
        assert getattr(result, name) == (None if value == math.inf else pytest.approx(value))


def test_the_calibration_finds_the_true_chances():
    rule = fit_multilabel(*items(20_000), COSTS)
    for line in rule.to_dict()["calibration"]:
        assert line == pytest.approx({"slope": 1 / 1.5, "offset": -1 / 1.5}, abs=0.07)


@pytest.mark.parametrize(("goal", "aim", "limits"), GOALS[1:], ids=str)
def test_a_smooth_fit_keeps_its_limits(goal, aim, limits):
    y, p = items(200)
    rule = fit_multilabel(y, p, goal)
    result = abstain.evaluate(rule, y, p)
    assert rule.method == "smooth"
    assert all(getattr(result, name) <= limit + 1e-9 for name, limit in limits.items())


def test_a_smooth_fit_abstains_where_that_is_expected_to_be_cheaper():
    y, p = items(200)
    rule = fit_multilabel(y, p, COSTS)
    risk = np.array([best_list(rule.to_dict(), scores)[0] for scores in p])
    assert (rule.decide(p).abstained == (risk > 1.5)).all()


@pytest.mark.parametrize(
    ("goal", "name", "size"),
    [
        (Target(error=0.15, confidence=0.9), "error", 600),
        (Target(error=0.28, confidence=0.9), "error", 70),
        (Budget(0.15, costs=COSTS, confidence=0.9), "abstention", 300),
    ],
)
def test_certificates_are_seldom_false(goal, name, size):
    new, found = items(20_000, 1000), []
    for seed in range(50):
        try:
            rule = fit_multilabel(*items(size, seed), goal, random_state=seed)
        except InfeasibleError:
            continue
        assert rule.certificate.rows <= 0.8 * size  # the rows that calibrated test nothing
        found.append(getattr(abstain.evaluate(rule, *new), name))
    assert len(found) >= 10
    assert np.sum(np.array(found) > (getattr(goal, "error", None) or goal.max_abstention)) <= 9


def test_the_interval_for_the_cost_holds():
    rule = fit_multilabel(*items(500), COSTS)
    true = abstain.evaluate(rule, *items(100_000, 1000)).cost
    ends = [abstain.evaluate(rule, *items(200, seed)).intervals["cost"] for seed in range(1, 101)]
    assert sum(low <= true <= high for low, high in ends) >= 92


def test_groups_logs_and_folds_pay_for_each_label():
    rows = frame(900)
    rule = fit_multilabel(NAMES, SCORES, COSTS, data=rows)
    plain = abstain.evaluate(rule, data=rows)
    assert plain.cost > plain.spend + 2 * plain.overall_error
    copies = abstain.evaluate(rule, data=pd.concat([rows] * 4), groups="id")
    assert copies.intervals["cost"] == pytest.approx(plain.intervals["cost"], rel=0.05)
    log = rule.assign(rows, audit=0.5, row_id="id")
    log[NAMES] = log[NAMES].where(log.label_weight > 0)
    assert abstain.evaluate(rule, data=log).cost == pytest.approx(plain.cost, rel=0.15)
    folds = abstain.cross_validate(NAMES, SCORES, COSTS, kind="multilabel", data=rows)
    assert plain.cost < folds.cost < 1.15 * plain.cost
    assert folds.baselines["threshold"].cost > folds.cost


def test_columns_that_are_named_in_another_order_are_matched():
    rows = frame(300)
    rule = fit_multilabel(NAMES, SCORES, COSTS, data=rows)
    backward = abstain.evaluate(rule, NAMES[::-1], SCORES[::-1], data=rows)
    assert backward.cost == abstain.evaluate(rule, data=rows).cost
    with pytest.raises(InputError, match="in one order"):
        abstain.evaluate(Multilabel(0.3, labels=NAMES), rows[NAMES[::-1]], rows[SCORES])


def test_two_rules_disagree_only_where_their_decisions_differ():
    y, p = items(400)
    new, old = fit_multilabel(y, p, COSTS), fit_multilabel(y, p, Budget(0.1))
    result = abstain.evaluate(new, y, p, against=old, confirm="fitting_rows")
    pairs = zip(new.decide(p).to_list(), old.decide(p).to_list(), strict=True)
    assert result.disagreements == sum(ours != theirs for ours, theirs in pairs)
    theirs = abstain.evaluate(old, y, p, costs=COSTS).cost
    assert result.saving == pytest.approx(theirs - result.cost)


def test_a_queue_reviews_the_riskiest_items_and_any_without_usable_scores():
    rule = Multilabel(0.5, labels=["a", "b"], false_negative=4, false_positive=1)
    p = [[0.3, 0.0], [0.2, 0.25], [0.9, np.nan], [0.9, 7], [1, 0.01]]
    assert rule.decide(p).to_list() == [None, None, None, None, ["a"]]
    assert rule.decide(p, capacity=3).to_list() == [["a"], None, None, None, ["a"]]
    assert "if score[0] > 0.2\n" in str(rule)
    with pytest.raises(InputError, match=r"multilabel rule .* cannot be written as SQL"):
        rule.to_sql(["a", "b"], dialect="duckdb")


def test_the_printed_conditions_are_those_that_list_a_label():
    rows = frame(300)
    rule = fit_multilabel(NAMES, SCORES, COSTS, data=rows)
    bounds = [float(line.split()[-1]) for line in str(rule).splitlines()[-3:]]
    assert (rule.decide(data=rows).guess.mask == (rows[SCORES] > bounds)).all(axis=None)


def test_labels_may_be_words_and_one_may_never_apply():
    rows = frame(300).assign(scam=0)
    rule = fit_multilabel(NAMES, SCORES, COSTS, data=rows)
    words = rows.assign(**{name: np.where(rows[name], "yes", "no") for name in NAMES})
    worded = fit_multilabel(NAMES, SCORES, COSTS, data=words, pos_label="yes")
    assert worded == rule
    assert abstain.evaluate(worded, data=words).cost == abstain.evaluate(rule, data=rows).cost
    assert not rule.decide(data=rows).mask[:, 2].any()


Y, P = items(1000)


def test_the_rows_needed_include_those_that_calibrate():
    with pytest.raises(
        InfeasibleError, match=r"about (\d+) rows rather than 16.*a quarter"
    ) as caught:
        fit_multilabel(Y[:20], 0.01 + 0.98 * Y[:20], Target(error=0.1, confidence=0.95))
    size = caught.value.rows_needed
    goal = Target(error=0.1, confidence=0.95)
    assert fit_multilabel(Y[:size], 0.01 + 0.98 * Y[:size], goal).certificate


@pytest.mark.parametrize(
    ("y", "p", "goal", "message"),
    [
        (Y, P[:, :2], COSTS, "3 label column.* and 2 score"),
        (Y[:, :1], P[:, :1], COSTS, "two or more labels"),
        (Y, 100 * P, COSTS, "needs probabilities.* row 0"),
        (Y, P[:, [1, 2, 0]], COSTS, "out of order"),
        (Y, abs([0, 1, 0] - P), COSTS, "scores for 1 look reversed"),
        (Y, P, Target(fnr=0.1), "cannot take a limit on fnr"),
        (Y, P, Costs(error=1, abstain=1, reviewer_error=0.1), "priced by reviewer_error"),
        (Y, P, Costs(error="amount", abstain=1), "one number"),
        (*items(3000, shift=-8), Target(error=0.1), "empty list for every item"),
    ],
)
def test_refusals(y, p, goal, message):
    with pytest.raises(InputError, match=message):
        fit_multilabel(y, p, goal)


def test_from_a_file_to_an_alarm(tmp_path, monkeypatch, capsys):
    def run(line):
        return cli(line.split(), standalone_mode=False)

    monkeypatch.chdir(tmp_path)
    frame(600).to_csv("old.csv", index=False)
    new = frame(900, 1).assign(day=np.arange(900) // 90)
    new.to_csv("new.csv", index=False)
    new.assign(scam=new.scam | (new.day > 4)).to_csv("drifted.csv", index=False)
    labels = " ".join(f"--label {name}" for name in NAMES)
    assert not run(f"fit old.csv --kind multilabel {labels} --score p_* --max-error 15% -o r.json")
    rule = abstain.load("r.json")
    assert rule == fit_multilabel(NAMES, SCORES, Target(error=0.15), data="old.csv")
    assert not run("apply r.json new.csv --capacity 580 --audit 50% --row-id id -o log.csv")
    written = [None if x == "abstain" else json.loads(x) for x in pd.read_csv("log.csv").decision]
    assert written == rule.decide(data=new, capacity=580).to_list()
    assert not run("report r.json new.csv -o page.html")
    assert "What became of each label" in (tmp_path / "page.html").read_text(encoding="utf-8")
    assert abstain.certify(rule, data=new).bounds["error"] < 0.25
    assert not run("monitor r.json log.csv --time day")
    capsys.readouterr()
    assert run("monitor r.json drifted.csv --time day --json") == 4
    assert not run(json.loads(capsys.readouterr().out)["command"].removeprefix("abstain "))


def test_on_moderation_an_item_costs_less_than_with_a_window_for_each_label(real_data):
    from benchmarks import multilabel

    rows = pd.read_csv(real_data("scores/moderation.csv"))
    splits = [*multilabel.splits(rows, 1100, runs=8)]
    assert np.mean([multilabel.together(COSTS, *each)[0] for each in splits]) <= 1
    assert np.mean([multilabel.apart(COSTS, *each)[0] for each in splits]) >= 1.1
    assert np.mean([multilabel.together(multilabel.CERTIFIED, *each)[1] for each in splits]) <= 0.45
