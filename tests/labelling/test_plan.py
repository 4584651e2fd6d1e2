"""`Labelling` as a program uses it."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit

import abstain
from abstain import Budget, Costs, Gate, InfeasibleError, InputError, Labelling, Target

GOAL = Target(error=0.05, confidence=0.95)
RNG = np.random.default_rng(0)
CHANCE = RNG.beta(0.15, 0.15, 4000).clip(1e-12, 1 - 1e-12)
TRUTH = (RNG.random(4000) < CHANCE).astype(int)


def finished(plan, truth=TRUTH, batch=30):
    while len(rows := plan.ask(batch)):
        plan.tell(rows, truth[rows])
    return plan.rule()


@pytest.mark.parametrize("score", [CHANCE, logit(CHANCE), 100 * CHANCE], ids=["p", "logit", "%"])
@pytest.mark.parametrize(
    ("limits", "least"),
    [
        ({"error": 0.05}, 0.6),
        ({"overall_error": 0.05}, 0.7),
        ({"ppv": 0.9}, 0.35),
        ({"npv": 0.9}, 0.35),
        ({"ppv": 0.9, "npv": 0.9}, 0.7),
    ],
)
def test_each_limit_gives_a_useful_rule_that_keeps_its_certificate(score, limits, least, tmp_path):
    finished(Labelling(score, Target(**limits, confidence=0.95), max_labels=400)).save(
        tmp_path / "rule.json"
    )
    rule = abstain.load(tmp_path / "rule.json")
    measured = abstain.evaluate(rule, TRUTH, score)
    assert rule.certificate.bounds == limits
    assert rule.shares[None] == pytest.approx(measured.abstention)
    assert measured.abstention < 1 - least
    for name, limit in limits.items():
        assert (getattr(measured, name) > limit) == (name in ("ppv", "npv"))


def test_a_gate_on_an_uncertainty_in_a_frame():
    frame = pd.DataFrame({"doubt": np.minimum(CHANCE, 1 - CHANCE)})
    frame["verdict"] = np.where((CHANCE > 0.5) == TRUTH, "right", "wrong")
    options = {"kind": "gate", "labels": ("wrong", "right"), "lower_is_positive": True}
    plan = Labelling("doubt", GOAL, max_labels=300, data=frame, **options)
    rule = finished(plan, frame["verdict"].to_numpy())
    assert isinstance(rule, Gate)
    measured = abstain.evaluate(rule, "verdict", data=frame)
    assert measured.error < 0.05
    assert measured.abstention < 0.4


def test_a_limit_that_did_not_pass_is_not_claimed():
    plan = Labelling(CHANCE, Target(ppv=0.9, npv=0.9, confidence=0.95), max_labels=300)
    with pytest.warns(UserWarning, match="limit on npv is not certified"):
        rule = finished(plan, np.ones(4000, int))
    assert rule.certificate.bounds == {"ppv": 0.9}
    assert rule.shares[0] == 0


@pytest.mark.parametrize("score", [CHANCE, logit(CHANCE)], ids=["stated", "pilot"])
def test_a_plan_that_is_saved_between_rounds_asks_for_the_same_rows(score, tmp_path):
    score = np.r_[np.nan, np.inf, -np.inf, score[3:]]
    kept, carried = (Labelling(score, GOAL, max_labels=300, random_state=3) for _ in "ab")
    while len(rows := kept.ask(20)):
        carried.save(tmp_path / "plan.json")
        carried = pickle.loads(pickle.dumps(Labelling.load(tmp_path / "plan.json")))
        assert carried.ask(20).tolist() == rows.tolist()
        labels = [None if row % 97 == 0 else TRUTH[row] for row in rows]
        kept.tell(rows, labels)
        carried.tell(rows[::-1], labels[::-1])
    assert carried.rule().to_dict() == kept.rule().to_dict()


def test_the_order_of_the_rows_is_the_same_in_every_release():
    plan = Labelling(np.ones(1000), GOAL, max_labels=100, kind="gate", random_state=7)
    assert plan.ask(5).tolist() == [760, 512, 966, 715, 721]


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ({"labelling_format": 9}, "format 9"),
        ({"positive_rows": [4000]}, "positive_rows has row 4000"),
        ({"scores": "?"}, "Cannot load"),
        ({"candidates": None}, "pilot_rows"),
        ({"kind": "cascade"}, "Unknown kind"),
        ({"random_state": 1}, "edited"),
        ({"goal": {"kind": "target", "error": 0.1, "confidence": 0.95}}, "edited"),
    ],
)
def test_a_damaged_or_edited_plan_is_refused(edit, message, tmp_path):
    path = tmp_path / "plan.json"
    Labelling(CHANCE, GOAL, max_labels=300).save(path)
    path.write_text(json.dumps(json.loads(path.read_text()) | edit))
    with pytest.raises(InputError, match=message):
        Labelling.load(path)


def test_too_few_labels_are_refused_before_any_is_bought_and_the_number_given_is_the_least():
    flawless = np.ones(1000)
    with pytest.raises(InfeasibleError, match="takes 59 labels") as caught:
        Labelling(flawless, GOAL, max_labels=58, kind="gate")
    assert (caught.value.reason, caught.value.rows_needed) == ("too_few_rows", 59)
    plan = Labelling(flawless, GOAL, max_labels=59, kind="gate")
    assert finished(plan, flawless).certificate.rows == 59
    with pytest.raises(InfeasibleError, match="pool has too few rows"):
        Labelling(flawless[:50], GOAL, max_labels=300)


@pytest.mark.parametrize(
    ("score", "labels", "outlook"),
    [
        (CHANCE, 300, "300 labels can be enough. If"),
        (np.full(4000, 0.96), 100, "100 labels are unlikely to be enough"),
        (np.full(4000, 0.7), 300, "too few rows of the pool are safe enough"),
        (logit(CHANCE), 300, "not probabilities, so the first 37 labels"),
    ],
)
def test_the_outlook(score, labels, outlook):
    assert outlook in str(Labelling(score, GOAL, max_labels=labels))


def test_a_hopeless_plan_stops_early():
    plan = Labelling(CHANCE, GOAL, max_labels=500)
    with pytest.raises(InfeasibleError, match="No rule is certified yet"):
        plan.rule()
    with pytest.raises(InfeasibleError, match=r"after 30 labels.* 30 errors in 30 rows.* a slip"):
        finished(plan, 1 - TRUTH)


def test_bad_labels_are_refused_and_none_of_them_is_recorded():
    plan = Labelling(CHANCE, GOAL, max_labels=300, labels=("ok", "fraud"))
    first, second, third = rows = plan.ask(3)
    plan.tell([first], ["ok"])
    for at, labels, message in [
        (rows, ["ok", "ok", "spam"], f"'spam' at row {third} of the pool"),
        (rows, ["fraud", "ok", "ok"], f"Row {first} .* two different labels"),
        ([second, second], ["ok", "fraud"], "two different labels"),
        (rows, ["ok"], "one label for each row"),
        ([4000], ["ok"], "from 0 to 3,999"),
        ([True], ["ok"], "positions"),
    ]:
        with pytest.raises(InputError, match=message):
            plan.tell(at, labels)
    assert repr(plan) == "<Labelling of 4,000 rows, with 1 of at most 300 labels>"


@pytest.mark.parametrize(
    ("goal", "kind"),
    [
        (Target(error=0.05), "window"),
        (Budget(0.1, confidence=0.95), "window"),
        (Costs(error=1, abstain=0.1), "gate"),
        (Target(fnr=0.05, confidence=0.95), "window"),
        (Target(ppv=0.9, confidence=0.95), "gate"),
        (Target(error=0.05, ppv=0.9, confidence=0.95), "window"),
        (Target(error=0.05, max_abstention=0.2, confidence=0.95), "window"),
    ],
)
def test_other_goals_are_refused(goal, kind):
    with pytest.raises(InputError, match="goal must be"):
        Labelling(CHANCE, goal, max_labels=300, kind=kind)
