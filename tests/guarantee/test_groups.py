"""Rows in groups: what is certified, how often it is false, and what is said of it."""

import numpy as np
import pandas as pd
import pytest

import abstain
from abstain import Budget, Costs, Gate, InfeasibleError, InputError, Stage, Target, Window
from tests import grouped

FIVE = Target(error=0.05, confidence=0.95)
TEN = Target(error=0.1, confidence=0.9)
ALIKE = grouped.alike()
SAMPLE = ALIKE.draw(np.random.default_rng(0), 600)
RIGHT = (SAMPLE.score > 0) == SAMPLE.label
FRAME = pd.DataFrame({"right": RIGHT, "sure": np.abs(SAMPLE.score), "document": SAMPLE.group})


def gate_for(sample, goal):
    try:
        return abstain.fit_gate(sample.label, sample.score, goal, groups=sample.group)
    except InfeasibleError:
        return None


def true_rates(window, sign=1):
    """The mean own rate of each bad event in the population."""
    answers = window.decide(sign * ALIKE.score).fill(-1).astype(int)
    wrong, everywhere = (answers >= 0) & (answers != ALIKE.label), np.ones(len(answers), bool)
    trials = {"error": answers >= 0, "npv": answers == 0, "ppv": answers == 1}
    trials |= {"fnr": ALIKE.label == 1, "fpr": ALIKE.label == 0, "overall_error": everywhere}
    rates = {name: ALIKE.mean_rate(wrong, among) for name, among in trials.items() if among.any()}
    return rates | {"abstention": ALIKE.mean_rate(answers < 0, everywhere)}


@pytest.mark.filterwarnings("ignore:The score")
def test_a_rare_kind_of_group_that_is_wholly_wrong_is_seldom_certified():
    population, rng = grouped.some_wholly_wrong(0.105, size=8), np.random.default_rng(0)
    samples = [population.draw(rng, 60) for _ in range(60)]
    assert sum(gate_for(sample, TEN) is not None for sample in samples) <= 6


def test_a_fixed_rule_s_bound_holds_only_if_the_groups_are_named():
    population, rng = grouped.some_wholly_wrong(0.1), np.random.default_rng(0)
    false = {"named": 0, "unnamed": 0}
    for _ in range(100):
        sample = population.draw(rng, 50)
        for key, groups in (("named", sample.group), ("unnamed", None)):
            rows = Gate(0), sample.label, sample.score
            certificate = abstain.certify(*rows, measures="error", groups=groups)
            false[key] += certificate.bounds["error"] < 0.1
    assert false["named"] <= 5 < 15 < false["unnamed"]


def test_small_groups_that_are_worse_are_not_hidden_by_large_ones():
    population, rng = grouped.unequal(), np.random.default_rng(0)
    gates = [gate_for(population.draw(rng, 600), FIVE) for _ in range(15)]
    errors = [population.gate_error(gate) for gate in gates if gate]
    assert len(errors) >= 12
    assert sum(error > 0.05 for error in errors) <= 1 < sum(error > 0.02 for error in errors)


def test_the_pooled_rate_must_meet_the_limit_too():
    """One huge, wrong group barely moves the mean of the groups' own rates."""
    groups = np.append(np.arange(500).repeat(2), np.full(1000, 500))
    right, score = groups < 500, np.ones(len(groups))
    certificate = abstain.certify(Gate(0), right, score, measures="error", groups=groups)
    assert certificate.bounds == {"error": 0.5}


@pytest.mark.parametrize(
    ("limit", "documents", "least"), [(0.05, 300, 0.58), (0.02, 1000, 0.4)], ids=["5%", "2%"]
)
def test_documents_certify_many_of_their_fields(real_data, limit, documents, least):
    population = grouped.documents(real_data("scores/document_fields.csv.gz"))
    goal, rng = Target(error=limit, confidence=0.95), np.random.default_rng(0)
    gates = [gate_for(population.draw(rng, documents), goal) for _ in range(20)]
    answered = [np.mean(population.score >= gate.threshold) if gate else 0 for gate in gates]
    assert np.mean(answered) >= least
    assert sum(population.gate_error(gate) > limit for gate in gates if gate) <= 1


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize(
    "goal",
    [
        Target(error=0.08, confidence=0.95),
        Target(overall_error=0.05, confidence=0.95),
        Target(npv=0.92, ppv=0.92, confidence=0.95),
        Target(fnr=0.05, fpr=0.05, confidence=0.95),
        Target(error=0.12, max_abstention=0.5, costs=Costs(error=9, abstain=1), confidence=0.95),
        Budget(0.3, confidence=0.95),
    ],
    ids=repr,
)
def test_a_window_meets_each_limit_with_little_to_spare(goal, sign):
    options = {"groups": SAMPLE.group, "lower_is_positive": sign < 0}
    window = abstain.fit(SAMPLE.label, sign * SAMPLE.score, goal, **options)
    rates = true_rates(window, sign)
    assert window.certificate.groups == 480
    assert window.certificate.bounds
    for name, bound in window.certificate.bounds.items():
        ceiling = 1 - bound if name in ("ppv", "npv") else bound
        assert ceiling / 4 < rates[name] <= ceiling


def fits_of_every_kind(goal, **options):
    label, score, sure = SAMPLE.label, SAMPLE.score, np.abs(SAMPLE.score)
    other = score + np.random.default_rng(0).normal(size=len(score))
    positive = 1 / (1 + np.exp(-score))
    classes = label, np.column_stack([1 - positive, positive])
    stages = [Stage((other > 0) == label, np.abs(other), 0.1), Stage(RIGHT, sure, 0.2)]
    precise = Target(ppv=1 - goal.error, confidence=goal.confidence)
    each = {"classes": [0, 1], "per_class": True, **options}
    return {
        "gate": lambda: abstain.fit_gate(RIGHT, sure, goal, **options),
        "graded": lambda: abstain.fit_gate(0.99 * RIGHT, sure, goal, graded=True, **options),
        "segments": lambda: abstain.fit(label, score, goal, by=other > score, **options),
        "classes": lambda: abstain.fit_multiclass(*classes, goal, classes=[0, 1], **options),
        "per class": lambda: abstain.fit_multiclass(*classes, goal, **each),
        "precision": lambda: abstain.fit_multiclass(*classes, precise, **each),
        "cascade": lambda: abstain.fit_cascade(stages, goal, **options),
    }


@pytest.mark.parametrize("kind", fits_of_every_kind(TEN))
def test_every_kind_counts_groups_and_not_rows(kind, tmp_path):
    rule = fits_of_every_kind(TEN, groups=SAMPLE.group)[kind]()
    assert rule.certificate.groups in (480, 600)
    rule.save(tmp_path / "rule.json")
    assert abstain.load(tmp_path / "rule.json").certificate == rule.certificate
    assert "own rate" in str(rule)
    with pytest.raises(InfeasibleError, match="groups are too few"):
        fits_of_every_kind(TEN, groups=SAMPLE.group % 12)[kind]()


def test_groups_of_one_row_get_the_exact_test():
    rows = RIGHT[:500], np.abs(SAMPLE.score[:500])
    alone = abstain.fit_gate(*rows, TEN, groups=np.arange(500))
    assert alone.to_dict() == abstain.fit_gate(*rows, TEN).to_dict()


@pytest.mark.parametrize("count", [1, 2, 30])
def test_too_few_groups_are_told_how_many_it_takes_and_the_estimate(count):
    with pytest.raises(InfeasibleError, match=rf"groups.* rather than {count}\b") as raised:
        abstain.fit_gate("right", "sure", FIVE, data=FRAME[:300], groups=np.arange(300) % count)
    assert raised.value.reason == "too_few_rows"
    assert raised.value.rows_needed > 59 * 300 / count
    assert "with a 95% interval of" in str(raised.value)


def test_a_rule_remembers_the_column_of_its_groups(tmp_path):
    rule = abstain.fit_gate("right", "sure", TEN, data=FRAME[::2], groups="document")
    rule.save(tmp_path / "rule.json")
    rule, new = abstain.load(tmp_path / "rule.json"), FRAME[1::2]
    named = abstain.evaluate(rule, data=new, groups="document")
    assert abstain.evaluate(rule, data=new).intervals == named.intervals
    assert abstain.certify(rule, data=new).groups == new["document"].nunique()
    bare = new.drop(columns="document")
    with pytest.warns(UserWarning, match="rows in groups"):
        abstain.evaluate(rule, data=bare)
    with pytest.raises(InputError, match='Give groups.*confirm="ungrouped"'):
        abstain.certify(rule, data=bare)


def test_the_report_says_what_is_certified():
    rule = abstain.fit_gate("right", "sure", TEN, data=FRAME, groups="document")
    page = abstain.report(rule, data=FRAME).html
    assert "Certified for the average new group" in page
    assert "They come in 600 groups" in page


def test_an_audit_of_rows_cannot_certify_groups():
    audited = 2.0 * (np.arange(len(FRAME)) % 2)
    with pytest.raises(InputError, match="Label every row of some groups"):
        abstain.certify(
            Gate(1), "right", "sure", data=FRAME, groups="document", label_weight=audited
        )


def test_intervals_hold_only_if_the_groups_are_named():
    population, rng, costs = grouped.alike(size=30), np.random.default_rng(0), Costs(error=4)
    truth = abstain.evaluate(Window(-1, 1), population.label, population.score, costs=costs)
    held = np.zeros((2, 3))
    for _ in range(150):
        sample = population.draw(rng, 100)
        for at, groups in enumerate((sample.group, None)):
            rows = Window(-1, 1), sample.label, sample.score
            ends = abstain.evaluate(*rows, costs=costs, groups=groups).intervals
            for column, name in enumerate(("error", "ppv", "cost")):
                held[at, column] += ends[name][0] <= getattr(truth, name) <= ends[name][1]
    assert held[0].min() >= 0.92 * 150 > held[1].max()


def test_copying_every_row_within_its_group_leaves_the_intervals_as_wide():
    label, score = SAMPLE.label[:400], SAMPLE.score[:400]
    once = abstain.evaluate(Window(-1, 1), label, score)
    copies = label.repeat(9), score.repeat(9)
    often = abstain.evaluate(Window(-1, 1), *copies, groups=np.arange(400).repeat(9))
    assert often.intervals["error"] == pytest.approx(once.intervals["error"], rel=0.02)
    assert often.to_table()["ppv_low"] == pytest.approx(once.to_table()["ppv_low"], rel=0.05)
    assert not often.to_dict()["exact_intervals"]


@pytest.mark.parametrize("times", [2, 10])
def test_rows_that_must_be_copies_are_asked_for_their_groups(times):
    rng = np.random.default_rng(0)
    score = rng.random(500)
    rows = np.tile(rng.random(500) < score**0.2, times), np.tile(score, times)
    for attempt in (
        lambda **options: abstain.fit_gate(*rows, TEN, **options).certificate,
        lambda **options: abstain.certify(Gate(0.5), *rows, **options),
    ):
        with pytest.raises(InputError, match=r"look like copies.*groups \(--groups\)"):
            attempt()
        assert attempt(groups=np.tile(np.arange(500), times)).groups
        assert attempt(confirm="copies").groups is None


@pytest.mark.parametrize("digits", [1, 2, 3])
def test_a_coarse_score_is_not_taken_for_copies(digits):
    rng = np.random.default_rng(0)
    score = rng.random(3000).round(digits)
    assert abstain.fit_gate(rng.random(3000) < score**0.2, score, TEN).certificate


@pytest.mark.parametrize("rows", [300, 2000])
@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_at_the_top_score_is_named(rows, sign):
    score = np.linspace(0, 2, rows).clip(max=1)
    right = np.arange(rows) % np.where(score < 1, 3, 22) > 0
    with pytest.raises(InfeasibleError, match=f"tie at the top score: {rows // 2:,} of") as raised:
        abstain.fit_gate(right, sign * score, FIVE, lower_is_positive=sign < 0)
    assert "would take" not in str(raised.value)


def test_a_flawless_tie_is_not_blamed():
    score = np.linspace(0, 2, 80).clip(max=1)
    with pytest.raises(InfeasibleError, match="rows are too few"):
        abstain.fit_gate(score == 1, score, FIVE)
