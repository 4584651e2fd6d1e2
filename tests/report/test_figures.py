"""Every table is of the rows shown and adds up, and the first screen says what matters."""

import re
from dataclasses import replace

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, InputError, Stage, Target, Window
from abstain._text import amount, percent
from tests.report.test_report import (
    COSTS,
    KINDS,
    NEW,
    OLD,
    ONE_PRICE,
    STAGES,
    cells_of,
    number,
    text,
    warns,
)

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
DAYS = NEW | {"day": np.arange(1500) // 100, "id": np.arange(1500), "site": np.arange(1500) % 3}


def adds_up(table, *columns):
    *parts, total = table.values()
    for column in columns:
        whole = number(total[column])
        assert sum(number(part[column]) for part in parts) == pytest.approx(whole, rel=2e-3)


@pytest.mark.parametrize("options", [{}, {"sample_weight": "w"}, {"capacity": 3, "per": "day"}])
def test_the_stage_table_is_of_these_rows_at_these_prices(options):
    stages = [Stage("right_a", "sure_a", "0.01 * amount"), STAGES[1]]
    rule, costs = abstain.fit_cascade(stages, ONE_PRICE, data=OLD), Costs(error=8, abstain=0.7)
    options = {"data": DAYS, "costs": replace(costs, reviewer_error=0.05), **options}
    page, result = abstain.report(rule, **options), abstain.evaluate(rule, **options)
    table = cells_of(page, "stages")
    adds_up(table, "Answers", "Spend", "Cost of errors", "Cost per case")
    assert [line["Price"] for line in table.values()] == ["0.01 * amount", "0.1", "0.7", ""]
    assert table["Total"]["Cost per case"] == amount(result.cost)
    first = np.average(0.01 * NEW["amount"], weights=NEW.get(options.get("sample_weight")))
    assert number(table["Stage 0 (sure_a)"]["Spend"]) == pytest.approx(first, abs=1e-4)


@pytest.mark.parametrize(
    ("goal", "by"),
    [
        (replace(ONE_PRICE, reviewer_error=0.02), "cost"),
        (Budget(0.2), "error"),
        (Target(error=0.04), "abstention"),
        (Target(overall_error=0.03, minimize="cost", costs=ONE_PRICE), "cost"),
        (Budget(max_spend=0.2, costs=ONE_PRICE), "overall_error"),
    ],
)
def test_a_cascade_is_set_against_a_stage_with_the_same_goal(goal, by):
    page = abstain.report(abstain.fit_cascade(STAGES, goal, data=OLD), data=NEW)
    alone = (abstain.fit_cascade([stage], goal, data=NEW, method="exact") for stage in STAGES)
    best = min(getattr(abstain.evaluate(rule, data=NEW), by) for rule in alone)
    assert f"against {(amount if by == 'cost' else percent)(best)}." in text(page, "saving")


def test_a_graded_stage_without_a_score_is_a_baseline_too():
    data = NEW | {"quality": np.linspace(0.96, 1, 1500)}
    stages = [STAGES[0], Stage("quality", None, 0.5, graded=True)]
    rule = abstain.fit_cascade(stages, Budget(0, costs=Costs(error=20)), data=data)
    page = abstain.report(rule, data=data)
    assert cells_of(page, "alone")["Stage 1 alone"]["Cost per case"] == "0.9"
    assert "against 0.9." in text(page, "saving")
    assert "graded" in text(page, "cases")


@pytest.mark.parametrize("kind", ["window", "expected cost", "mixture", "matrix", "lists"])
def test_the_table_of_classes_adds_up_to_the_headline(kind):
    rule, options = KINDS[kind](), {"data": NEW, "sample_weight": "w"}
    page, result = abstain.report(rule, **options), abstain.evaluate(rule, **options)
    table = cells_of(page, "classes")
    adds_up(table, "Weighted cases", "Sent to review", "Wrong answers")
    assert table["Total"]["Error among answered"] == percent(result.error)
    if kind != "mixture":
        adds_up(table, "Total cost")
        assert table["Total"]["Cost per case"] == amount(result.cost)


def test_a_prevalence_is_stated_and_does_not_make_new_rows_look_old():
    page = abstain.report(KINDS["window"](), data=NEW, prevalence=0.05)
    assert f"of 5%. As the cases stand, {percent(NEW['y'].mean())} are" in text(page, "cases")
    assert text(page, "warnings") is None


def test_a_loss_is_a_warning_unless_it_only_buys_a_limit():
    page = abstain.report(Window(-2, 4), "y", "a", data=NEW, costs=Costs(error=1, abstain=0.9))
    assert "more cost" in text(page, "saving")
    assert "sure of a loss" in text(page, "certainty")
    assert warns(page, "saving")
    assert not warns(abstain.report(KINDS["window"](), data=NEW), "saving")
    recall = abstain.fit("y", "a", Target(fnr=0.02, max_abstention=0), data=OLD)
    page = abstain.report(recall, data=NEW)
    assert "points more error" in text(page, "saving")
    assert "price of the limits" in text(page, "saving")
    assert not warns(page, "saving")


def test_a_saving_is_not_sure_when_a_few_rows_decide_it():
    amounts = np.where((NEW["y"] == 1) & (NEW["a"] > 3.5), 3000.0, 1.0)
    costs = replace(COSTS, false_negative="5 * amount")
    options = {"data": NEW | {"amount": amounts}, "costs": costs}
    page = abstain.report(KINDS["window"](), **options)
    most = abstain.evaluate(KINDS["window"](), **options).intervals["cost"][1]
    assert "Not sure: a few cases decide it" in text(page, "certainty")
    assert f"as high as {amount(most, 3)}" in text(page, "certainty")


def test_logs_queues_and_segments_have_the_figures_of_evaluate():
    rule = KINDS["window"]()
    queue = {"capacity": 10, "per": "day", "row_id": "id"}
    drawn = rule.decide(data=DAYS, audit=0.2, **queue).label_weight
    log = DAYS | {"drawn": drawn, "y": np.where(drawn > 0, NEW["y"], None)}
    options = {"data": log, "label_weight": "drawn", "by": "site", **queue}
    page, result = abstain.report(rule, **options), abstain.evaluate(rule, **options)
    assert amount(result.cost) in text(page, "goal")
    assert f"150 of 1,500 cases. The queue was full for {result.overflow}" in text(page, "review")
    assert "room for 10 reviews for each day" in text(page, "cases")
    assert cells_of(page, "segments")["2"]["Cost per case"] == amount(result.by[2].cost)
    unaudited = abstain.report(rule, **options | {"label_weight": (drawn == 1) * 1.0})
    assert "unknown" in text(unaudited, "goal")
    assert "Audit a share" in text(unaudited, "warnings")


def test_a_limit_is_checked_in_each_segment():
    rule = abstain.fit("y", "a", Target(error=0.08), by="site", data=DAYS)
    assert "in each of 3 segments" in text(abstain.report(rule, data=DAYS), "goal")
    flipped = (DAYS["site"] == 1) & (DAYS["id"] < 100)
    page = abstain.report(rule, data=DAYS | {"y": NEW["y"] ^ flipped})
    assert "in 1 of 3 segments: 1." in text(page, "goal")
    assert float(cells_of(page, "bounds")["1"]["lower"]) == pytest.approx(rule.rules[1].lower, 1e-5)


def test_segments_are_set_against_the_pooled_rule():
    def shifted(data, step):
        return data | {"a": data["a"] + step * data["shop"], "site": np.arange(1500) % 55}

    rule = abstain.fit("y", "a", COSTS, by="shop", data=shifted(OLD, 3))
    page = abstain.report(rule, data=shifted(NEW, 3))
    pooled = abstain.evaluate(rule.default, "y", "a", costs=COSTS, data=shifted(NEW, 3))
    assert "The segments pay" in text(page, "pooled")
    assert f"against {amount(pooled.cost)} with the pooled rule" in text(page, "pooled")
    rule = abstain.fit("y", "a", COSTS, by="site", method="exact", data=shifted(OLD, 0))
    page = abstain.report(rule, data=shifted(NEW, 0))
    assert "do worse than one rule" in text(page, "pooled")
    assert warns(page, "pooled")


def test_another_rule_is_compared_as_evaluate_compares_it():
    rule, old = KINDS["window"](), Window(-1, 3)
    options = {"data": NEW, "against": old, "groups": np.arange(1500) // 5}
    card = text(abstain.report(rule, **options), "against")
    low, high = abstain.evaluate(rule, **options).intervals["saving"]
    assert "Sure of a saving" in card
    assert f"A saving of {amount(low, 3)} to {amount(high, 3)}" in card
    assert warns(abstain.report(old, "y", "a", costs=COSTS, data=NEW, against=rule), "against")


def test_the_headline_is_the_worst_limit_and_a_certificate_is_beside_it():
    rule = abstain.fit("y", "a", Target(ppv=0.7, npv=0.9, confidence=0.9), data=OLD)
    for prevalence, worst in ((0.8, "NPV"), (0.02, "PPV")):
        card = text(abstain.report(rule, data=NEW, prevalence=prevalence), "goal")
        assert re.search(rf"these limits \w+ answers that are right \({worst}\): \S+ which", card)
        assert "Certified For new rows, with 90% confidence" in card
        assert "at least 70% of the positive answers are right" in card


def test_lists_that_fail_one_class_lead_with_it():
    shrunk = [data | {"p1": data["p1"] ** 4, "p0": 1 - data["p1"] ** 4} for data in (OLD, NEW)]
    goal = Target(overall_error=0.1)
    rule = abstain.fit_shortlist("y", ["p0", "p1"], goal, classes=[0, 1], data=shrunk[0])
    page = abstain.report(rule, data=shrunk[1], class_names=["genuine", "fraud"])
    missed = percent(1 - abstain.evaluate(rule, data=shrunk[1]).class_coverage[1])
    assert f"limit Class fraud is missed {missed} of the time" in text(page, "goal")
    assert "(truly fraud)" in text(page, "measures-note")


def test_no_saving_exceeds_the_cost_beside_it():
    amounts = np.where((NEW["y"] == 1) & (NEW["a"] > 3.5), 30_000.0, 1.0)
    costs = replace(COSTS, false_negative="5 * amount")
    page = abstain.report(Window(-3, 1), "y", "a", data=NEW | {"amount": amounts}, costs=costs)
    assert "At worst a loss of" in text(page, "certainty")


def test_an_axis_of_error_ends_at_all_of_the_cases():
    page = abstain.report(abstain.Gate(0.5), np.arange(200) < 3, np.linspace(0, 1, 200))
    assert max(map(float, re.findall(r"<span>([\d.]+)%</span>", page.html))) == 100


def test_short_lists_are_set_against_the_best_gate():
    rule, columns = KINDS["lists"](), ("y", ["p0", "p1"])
    gate = abstain.fit_multiclass(*columns, rule.goal, classes=[0, 1], data=NEW, method="exact")
    page, result = abstain.report(rule, data=NEW), abstain.evaluate(rule, data=NEW)
    assert f"against {amount(abstain.evaluate(gate, data=NEW).cost)}." in text(page, "saving")
    assert f"{amount(result.mean_length, 3)} classes on average" in text(page, "review")
    adds_up(cells_of(page, "lengths"), "Cases")


@pytest.mark.parametrize("kind", ["window", "mixture", "vote", "matrix", "segments"])
def test_classes_can_be_named(kind):
    rule = KINDS[kind]()
    page = abstain.report(rule, data=NEW, class_names={1: "fraud", 0: "genuine"})
    assert "'fraud'" in text(page, "rule")
    assert [*cells_of(page, "counts")] == ["Truly genuine", "Truly fraud", "Total"]
    assert "class is 1" not in text(page, "measures-note")
    assert rule.labels == (0, 1)
    for wrong in ("ab", ["one"], ["same", "same"], {0: "only"}):
        with pytest.raises(InputError, match="a different name for each"):
            abstain.report(rule, data=NEW, class_names=wrong)


def test_a_fitted_estimator_is_reported_from_its_features():
    model = pytest.importorskip("sklearn.linear_model").LogisticRegression()
    from abstain.sklearn import AbstainingClassifier, CascadeClassifier

    old, new = (np.column_stack([data["a"], data["b"]]) for data in (OLD, NEW))
    for estimator in (
        AbstainingClassifier(model, COSTS),
        CascadeClassifier([("a", model), ("b", model)], ONE_PRICE, stage_costs=[0.01, 0.1]),
    ):
        page = abstain.report(estimator.fit(old, OLD["y"]), NEW["y"], new)
        assert amount(estimator.evaluate(new, NEW["y"]).cost) in text(page, "goal")
        assert abstain.report(estimator, new, NEW["y"]).html == page.html
        assert estimator.report(new, NEW["y"]).html == page.html
