"""Small inputs with known answers, for goals on cost and spend, for stages and for many classes."""

import json
import pickle
from pathlib import Path

import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy.special import expit, log_softmax, softmax
from scipy.stats import beta

import abstain
from abstain import (
    Budget,
    Cascade,
    ClassGates,
    Costs,
    Gate,
    InfeasibleError,
    InputError,
    Stage,
    Target,
)
from abstain._fit.cascade import CascadeKind, from_stages
from abstain._fit.entry import load_problem
from tests.brute import letters
from tests.populations import fitter, population

COSTS = Costs(error=4, abstain=1)
ROUTED = {"a": [1, 0, 0, 1], "p": [0.9, 0.4, 0.5, 0.8], "b": [1] * 4, "tokens": [9, 1, 3, 9]}


def routed(cost=0.2, goal=COSTS, data=ROUTED):
    return abstain.fit_cascade([Stage("a", "p", 0), Stage("b", None, cost)], goal, data=data)


def test_one_threshold_with_a_floor_on_recall_or_precision(run):
    y, score = [0, 1, 0, 1], [0.1, 0.4, 0.6, 0.9]
    assert letters(abstain.fit(y, score, Target(fnr=0, max_abstention=0)), score) == "NPPP"
    assert letters(abstain.fit(y, score, Target(ppv=1, max_abstention=0)), score) == "NNNP"
    pd.DataFrame({"y": y, "p": score}).to_csv("s.csv", index=False)
    run("fit s.csv --label y --score p --max-fnr 0 --budget 0 -o rule.json")
    assert abstain.load("rule.json").goal == Target(fnr=0, max_abstention=0)
    assert letters(abstain.load("rule.json"), score) == "NPPP"
    told = run("fit s.csv --label y --score p --max-error 0 --budget 25%", status=3).stderr
    assert "at most 25% of the rows: it takes 50%" in told


@pytest.mark.parametrize("method", ["smooth", "bagged"])
@pytest.mark.parametrize("fit", [abstain.fit, abstain.fit_gate])
def test_methods_that_fit_less_noise_keep_the_budget_and_come_near_the_limit(fit, method):
    right, score = population("gate", 3000)
    costs = Costs(error=1, abstain=0.45)
    goal = Target(overall_error=0.08, max_abstention=0.4, costs=costs)
    result = abstain.evaluate(fit(right, score, goal, method=method), right, score)
    assert result.abstention <= 0.4
    assert result.overall_error == pytest.approx(0.08, abs=0.01)


@pytest.mark.parametrize("name", ["gate", "shared", "per class", "best", "mixture", "cascade"])
def test_a_rule_that_answers_nothing_does_not_count(name):
    kind, fit = fitter(name)
    truth, scores = population(kind, 40)
    scores = np.full_like(scores, 1 / 3)  # so that every answer costs something
    goal = Target(overall_error=1, minimize="cost", costs=Costs(error=1, abstain=0))
    assert fit(truth, scores, goal).shares[None] < 1


@pytest.mark.parametrize(
    ("goal", "named"),
    [
        (Target(overall_error=0.1), "overall_error"),
        (Target(error=0.1, max_abstention=0.5), "max_abstention"),
        (Target(error=0.1, minimize="cost", costs=COSTS), 'minimize="cost"'),
    ],
)
def test_what_has_no_exact_solver_is_refused_by_name(goal, named):
    y, scores = population("ensemble", 50)
    for combine in ("sum", "majority", "conquer"):
        with pytest.raises(InputError, match=f"{combine}.* {named}"):
            abstain.fit_ensemble(y, scores, goal, combine=combine)
    with pytest.raises(InputError, match=f"randomized.* {named}"):
        abstain.fit(y, scores[:, 0], goal, method="randomized")


@pytest.mark.parametrize("name", ["gate", "shared", "best"])
def test_only_a_cascade_takes_a_limit_on_spend(name):
    kind, fit = fitter(name)
    with pytest.raises(InputError, match="max_spend .* is for a cascade"):
        fit(*population(kind, 50), Budget(max_spend=1))


def test_a_limit_on_spend_abstains_only_at_a_price_or_within_a_limit():
    assert routed(goal=Budget(max_spend=0.05)).decide(data=ROUTED).to_list() == [0, 1, 0, 0]
    limited = routed(goal=Budget(0.5, max_spend=0.05))
    assert limited.decide(data=ROUTED).to_list() == [0, None, None, 0]
    priced = routed(goal=Budget(max_spend=0.05, costs=Costs(error=1, abstain=0.1)))
    assert priced.decide(data=ROUTED).to_list() == [0, None, None, 0]
    with pytest.raises(InfeasibleError, match="the cheapest spends 2") as caught:
        abstain.fit_cascade([Stage("a", "p", 2)], Budget(max_spend=1), data=ROUTED)
    assert caught.value.best == {"max_spend": 2}


def test_the_least_abstention_points_out_a_far_cheaper_cascade():
    plain = routed(5, Target(error=0, costs=COSTS))
    assert plain.shares[None] == 0
    assert "spends 2.5 per row. One that abstains on 50% meets the target for 0.5." in str(plain)
    cheapest = routed(5, Target(error=0, costs=COSTS, minimize="cost"))
    assert (abstain.evaluate(cheapest, data=ROUTED).spend, cheapest.notes) == (0.5, ())
    assert not routed(1.5, Target(error=0, costs=COSTS)).notes


def test_a_last_model_without_a_score(tmp_path):
    rule = routed()
    assert abstain.evaluate(rule, data=ROUTED).cost * 4 == pytest.approx(0.4)
    rule.save(tmp_path / "rule.json")
    assert json.loads((tmp_path / "rule.json").read_text())["format"] == 2
    for same in (abstain.load(tmp_path / "rule.json"), pickle.loads(pickle.dumps(rule))):
        assert (same, str(same)) == (Cascade([Gate(0.65), None], [0, 0.2]), str(rule))
    score = [0.9, 0.4, None]
    for shown in (score, [[s] for s in score], [[s, None] for s in score]):
        assert rule.decide(shown).to_list() == [0, 1, None]
    with pytest.raises(InputError):
        rule.decide([[0.9, 0.3]])


@pytest.mark.parametrize("first", [0.65, np.inf])
@pytest.mark.parametrize("last", [-np.inf, np.inf])
def test_a_stage_without_a_score_is_the_same_in_sql(first, last):
    rule = Cascade([Gate(first), Gate(last)], [0, 1], last_has_score=False)
    decisions = rule.decide([0.9, 0.4, None])
    assert rule.to_dict()["format"] == (2 if last < 0 else 1)
    assert np.isfinite(decisions.priority).tolist() == (~decisions.guess.abstained).tolist()
    expected = decisions.to_list(), decisions.guess.to_list(), decisions.priority.tolist()
    for value, ours in zip(("decision", "guess", "priority"), expected, strict=True):
        sql = rule.to_sql("p", dialect="duckdb", value=value)
        rows = duckdb.sql(f"SELECT {sql} FROM (SELECT unnest([0.9, 0.4, NULL]::DOUBLE[]) AS p)")
        assert [cell for (cell,) in rows.fetchall()] == ours


def test_only_the_last_stage_may_lack_a_score():
    for stages in ([Stage("b", None, 1)], [Stage("b", None, 1), Stage("a", "p", 0)]):
        with pytest.raises(InputError, match=r"stages\[0\] has no score"):
            abstain.fit_cascade(stages, COSTS, data=ROUTED)


def test_a_stage_that_costs_by_row(run):
    rule = routed("tokens / 10")
    assert rule.decide([0.9, 0.4]).to_list() == [0, 1]  # deciding reads no cost
    assert abstain.evaluate(rule, data=ROUTED).spend * 4 == pytest.approx(0.4)
    pd.DataFrame(ROUTED).to_csv("s.csv", index=False)
    stages = "--label a --label b --score p --stage-cost 0 --stage-cost 'tokens / 10'"
    run(f"fit s.csv --kind cascade {stages} --max-spend 0.1 -o rule.json")
    assert abstain.load("rule.json") == rule
    assert json.loads(run("evaluate rule.json s.csv --json").stdout)["spend"] == pytest.approx(0.1)
    run("apply rule.json s.csv -o out.csv")
    assert pd.read_csv("out.csv")["decision"].tolist() == [0, 1, 1, 0]


@pytest.mark.parametrize("tokens", [-1, None])
def test_a_bad_stage_cost_is_named_in_memory_and_in_place(tokens):
    frame = pd.DataFrame(ROUTED | {"tokens": [1, 1, tokens, 1]})
    with pytest.raises(InputError, match="'tokens' must be finite and not negative.* row 2"):
        routed("tokens", data=frame)
    for data in (frame, duckdb.from_df(frame)):
        with pytest.raises(InputError, match="'tokens' must be finite and not negative"):
            abstain.evaluate(routed("tokens", Budget(max_spend=1)), data=data)


def test_stages_pose_the_problem_that_fit_cascade_solves():
    stages = [Stage("a", "p", 0), Stage("b", None, 0.2)]
    correct, scores, options = from_stages(stages, {"data": ROUTED})
    assert load_problem(CascadeKind, correct, scores, COSTS, options).solve() == routed()


@pytest.mark.parametrize("last", [Gate(0.5), Gate(0.5, lower_is_positive=True), None])
@pytest.mark.parametrize("middle", [0.4, np.inf])
def test_stepping_through_a_request_ends_as_deciding_does(middle, last):
    rule = Cascade([Gate(0.7), Gate(middle), last], [1, 2, 3])
    rng = np.random.default_rng(0)
    table = rng.choice([0.1, 0.4, 0.5, 0.7, np.inf, np.nan], (200, 3))
    rows = [[*row[:2], row[2] if last else None] for row in table]
    for row, decision in zip(rows, rule.decide(rows).to_list(), strict=True):
        seen = []
        while (step := rule.step(seen)).action == "run":
            assert step.stage not in rule.skipped
            seen.append(row[step.stage])
        assert step == ("abstain" if decision is None else "keep", decision)


@pytest.mark.parametrize(
    ("scores", "message"),
    [(0.3, "a list"), ([0, None, 0], r"stages \[0, 1\]"), (["low"], "number"), ([0, 1], "None")],
)
def test_a_step_with_the_wrong_scores_is_refused(scores, message):
    with pytest.raises(InputError, match=message):
        routed().step(scores)


def test_a_smooth_cascade_knows_that_later_stages_get_the_hard_rows():
    """The last stage is right on 80% of all rows, but on few of those that the first doubts."""
    rng = np.random.default_rng(0)
    score = rng.normal(1, 1, 3000)
    right = rng.random((2, 3000)) < expit([3 * score, 3 * score + 0.2])
    stages = [Stage(right[0], score, 0), Stage(right[1], None, 0.01)]
    rule = abstain.fit_cascade(stages, Costs(error=1, abstain=0.3), method="smooth")
    assert (rule.method, rule.skipped) == ("smooth", (1,))
    assert rule.gates[0].threshold == pytest.approx(np.log(7 / 3) / 3, abs=0.06)


LOGITS = [[3, 0, 0], [0, 3, 0], [0, 0, 3], [9.1, 9, 0], [8, 0, 7.9]]


def test_logits_draw_a_warning_whose_remedies_work():
    truth, options = [*"abcbc"], {"classes": [*"abc"]}
    with pytest.warns(UserWarning, match='not probabilities.*gate_on="margin".*softmax'):
        abstain.fit_multiclass(truth, LOGITS, COSTS, **options)
    for scores, gate_on in ((LOGITS, "margin"), (softmax(LOGITS, axis=1), "probability")):
        rule = abstain.fit_multiclass(truth, scores, COSTS, gate_on=gate_on, **options)
        assert rule.decide(scores).to_list() == [*"abc", None, None]
    with pytest.warns(UserWarning, match="not probabilities"):
        rule = abstain.fit_multiclass([*"bcaaa"], LOGITS, COSTS, **options)
    assert str(rule).startswith("Answer the highest-scoring class if its score >= 5.5,")


def test_scores_that_rank_as_probabilities_do_draw_no_warning():
    for scores in (100 * softmax(LOGITS, axis=1), log_softmax(LOGITS, axis=1)):
        rule = abstain.fit_multiclass([*"abcbc"], scores, COSTS, classes=[*"abc"])
        assert rule.decide(scores).to_list() == [*"abc", None, None]
        assert "probability" not in str(rule)


@pytest.mark.parametrize(
    ("name", "label", "columns", "classes"),
    [
        ("hpc_cv.csv", "obs", ["VF", "F", "M", "L"], None),
        ("two_class_example.csv", "truth", ["Class1", "Class2"], None),
        ("imdb.csv", "label", ["p0", "p1"], range(2)),
        ("cifar10.csv.gz", "label", [f"p{k}" for k in range(10)], range(10)),
    ],
)
def test_real_probabilities_draw_no_warning(real_data, name, label, columns, classes):
    path = real_data(f"scores/{name}")
    rule = abstain.fit_multiclass(label, columns, COSTS, classes=classes, data=path)
    assert "the most probable class if its probability >= 0." in str(rule)


UNKNOWN = pd.DataFrame(
    [
        ["a", 0.9, 0.05, 0.05],
        ["b", 0.1, 0.8, 0.1],
        ["c", 0.05, 0.1, 0.85],
        ["out_of_scope", 0.5, 0.3, 0.2],
        ["out_of_scope", 0.3, 0.4, 0.3],
    ],
    columns=["y", *"abc"],
)


@pytest.mark.parametrize("per_class", [False, True])
def test_a_class_that_the_model_does_not_know(per_class, tmp_path):
    with pytest.warns(UserWarning, match="2 of the 5 rows .* 'out_of_scope'"):
        rule = abstain.fit_multiclass("y", [*"abc"], COSTS, data=UNKNOWN, per_class=per_class)
    assert rule.decide(data=UNKNOWN).to_list() == [*"abc", None, None]
    rule.save(tmp_path / "rule.json")
    loaded = abstain.load(tmp_path / "rule.json")
    assert abstain.evaluate(loaded, data=UNKNOWN).cost * 5 == pytest.approx(2)
    bold = abstain.evaluate(loaded, data=UNKNOWN.assign(a=1.0))
    assert (bold.error, bold.cost) == (0.8, 3.2)


def test_the_command_fits_rows_of_an_unknown_class(run):
    Path("s.csv").write_text(pd.concat([UNKNOWN] * 10).to_csv(index=False))
    line = "fit s.csv --kind multiclass --label y --score a --score b --score c --max-error 0"
    result = run(line)
    assert "20 of the 50 rows" in result.stderr
    assert "truly out_of_scope" in result.stdout


def test_an_unknown_class_is_printed_among_many():
    rule = abstain.ClassGates([0.5] * 8, labels=[*range(8)])
    scores = np.vstack([np.eye(8), np.eye(8)[0], np.full((2, 8), 1 / 8)])
    with pytest.warns(UserWarning, match="none of the model's classes"):
        result = abstain.evaluate(rule, [*range(8), 99, 99, 99], scores)
    lines = [line.split() for line in str(result).splitlines()]
    assert ["truly", "0", "1", "0", "0", "50%"] in lines
    assert ["truly", "99", "0", "1", "2", "n/a"] in lines


def test_classes_default_to_names_that_the_labels_have():
    known = UNKNOWN[:3]
    assert abstain.fit_multiclass(known["y"], known[[*"abc"]], COSTS).labels == (*"abc",)
    numbered = known[[*"abc"]].set_axis([*"012"], axis=1)
    assert abstain.fit_multiclass([0, 1, 2], numbered, COSTS).labels == (0, 1, 2)
    for scores in (numbered, numbered.to_numpy()):
        with pytest.raises(InputError, match="needs classes="):
            abstain.fit_multiclass(known["y"], scores, COSTS)
    matrix = Costs.from_matrix(np.ones((3, 4)), [*"abc"])
    with pytest.raises(InputError, match="cannot price the rows labelled 'out_of_scope'"):
        abstain.fit_multiclass("y", [*"abc"], matrix, data=UNKNOWN)


@pytest.mark.parametrize("source", [pd.DataFrame, lambda frame: duckdb.from_df(frame)])
def test_a_class_that_first_appears_after_the_fit_counts_as_wrong(source):
    rule = ClassGates([0.45] * 3, labels=[*"abc"])
    rows = {"y_true": "y", "y_score": [*"abc"], "data": source(UNKNOWN)}
    with pytest.warns(UserWarning, match="'out_of_scope'. Any answer"):
        result = abstain.evaluate(rule, **rows)
    assert (result.error, result.abstention) == (0.25, 0.2)
    with pytest.warns(UserWarning, match="'out_of_scope'"):
        bound = abstain.certify(rule, **rows, measures="error").bounds["error"]
    assert bound == pytest.approx(beta.ppf(0.95, 2, 3))
    with pytest.warns(UserWarning, match="'out_of_scope'"):
        assert "out_of_scope" in abstain.report(rule, **rows).html
    log = pd.concat([UNKNOWN] * 40, ignore_index=True).assign(day=range(200))
    rows["data"] = source(log.assign(y=log["y"].where(log["day"] < 190)))  # some are pending
    with pytest.warns(UserWarning, match="'out_of_scope'"):
        assert (
            "error" in abstain.monitor(rule, **rows, time="day", limits=Target(error=0.05)).alarms
        )
    with pytest.raises(InputError, match="but the classes are"):
        abstain.evaluate(rule, [1] * 5, UNKNOWN[[*"abc"]])


def test_cross_validation_counts_the_unknown_class_in_all_rows():
    data = pd.concat([UNKNOWN] * 20)
    with pytest.warns(UserWarning, match="40 of the 100 rows"):
        abstain.cross_validate("y", [*"abc"], COSTS, data=data, kind="multiclass")


def test_cross_validation_shows_the_spend_and_a_baseline_that_overspends():
    data = {name: values * 25 for name, values in ROUTED.items()}
    stages = [Stage("a", "p", 0), Stage("b", None, 0.2)]
    result = abstain.cross_validate(stages, Budget(max_spend=0.06), data=data)
    assert result.spend == pytest.approx(0.05)
    assert "spend per row" in str(result)
    assert "always answers is no alternative: it misses the goal" in str(result)


def test_every_command_with_limits_answers_another_name_for_a_rate(run):
    for command in ("fit s.csv", "monitor rule.json s.csv", "label s.csv"):
        assert "write --max-fnr 10%" in run(f"{command} --min-recall 90%", status=2).stderr
    with pytest.raises(InputError, match="one minus fpr: certify 'fpr'"):
        abstain.certify(abstain.Window(0, 1), [0, 1], [0, 1], measures="specificity")
