"""No row's label, score or amount can be read from a page or from a rule file."""

import json
import re
from pathlib import Path

import numpy as np
import pytest

import abstain
from abstain import Budget, Costs, Target, Window
from abstain._cli.main import cli
from tests.report.test_controls import dial  # noqa: F401
from tests.report.test_report import BY_ROW, KINDS, NEW, OLD, cells_of, multiclass, rows, text

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
SITES = NEW | {"site": np.minimum(np.random.default_rng(0).geometric(0.3, 1500), 25)}


def data_of(page):
    return json.loads(re.search(r'id="data">(.*?)</script>', page.html)[1])


def numbers_in(content):
    return np.array([*map(float, re.findall(r"-?\d+\.\d+(?:e-?\d+)?", content))])


def found_in(content, values, tolerance=1e-9):
    """The values that stand in a text."""
    return values[np.isclose(values[:, None], numbers_in(content), tolerance, 0).any(axis=1)]


@pytest.mark.parametrize("options", [{}, {"by": "site"}, {"lower_is_positive": True}])
@pytest.mark.parametrize("weight", [None, "w"])
def test_each_cell_holds_ten_rows_and_each_sum_five(dial, options, weight):  # noqa: F811
    data = SITES | {"a": SITES["a"] * (-1 if "lower_is_positive" in options else 1)}
    rule = abstain.fit("y", "a", BY_ROW, data=data, **options)
    page = abstain.report(rule, data=data, sample_weight=weight)
    held = data_of(page)
    named = [int(part["name"]) for part in held["parts"] if (part["name"] or "").isdigit()]
    for at, part in enumerate(held["parts"]):
        own = data["site"] == named[at] if at < len(named) else ~np.isin(data["site"], named)
        edges = np.sort([*map(float, part["thresholds"])])
        counts = np.array(
            [np.histogram(data["a"][own & (data["y"] == y)], edges)[0] for y in (0, 1)]
        )
        assert counts.sum(axis=0).min() >= 10
        assert not np.isin(counts if weight else counts[1], [1, 2, 3, 4]).any()
    assert len(held["groups"]) > 20
    assert not np.array(held["groups"])[:, 2].any()  # no cost reads the amounts of the negatives
    assert not len(found_in(page.html, data["amount"] + 1))
    [result] = dial(page, {"abstain": "0.3"})
    true = abstain.evaluate(result["rule"], data=data, sample_weight=weight)
    assert result["values"]["cost"] == pytest.approx(true.cost)


def test_one_row_to_a_cell_gives_every_amount_away():
    data = rows(300)
    page = abstain.report(Window(0.4, 1.8), "y", "a", costs=BY_ROW, data=data, min_rows=1)
    assert len(found_in(page.html, data["amount"] + 1)) == data["y"].sum()


@pytest.mark.parametrize("kind", ["window", "gate"])
def test_swapping_the_labels_within_each_cell_changes_no_chart(kind):
    rule = KINDS[kind]()
    [label], [score] = rule.label_columns, rule.score_columns
    page = abstain.report(rule, data=NEW)
    edges = [*map(float, data_of(page)["parts"][0]["thresholds"])]
    cell = np.digitize(NEW[score], edges)
    truth = NEW[label].copy()
    for at in np.unique(cell):
        truth[cell == at] = np.sort(truth[cell == at])
    drawn = [
        re.findall(r'<path class="(?:negative|positive|line|shade)[^>]*>', each.html)
        for each in (page, abstain.report(rule, data=NEW | {label: truth}))
    ]
    assert (truth != NEW[label]).sum() > 50
    assert drawn[0] == drawn[1] != []


def test_a_cost_that_rests_on_one_amount_is_rounded():
    data = {"y": np.repeat([1, 0, 1], [1, 60, 39]), "a": np.arange(100.0)}
    data["amount"] = np.where(data["a"] == 0, 8765.43, 5.0)
    costs = Costs(false_negative="amount", false_positive=2, abstain=1)
    page = abstain.report(Window(60.5, 60.5), "y", "a", costs=costs, data=data)
    assert "Cost per case: 88 " in text(page, "goal")
    assert not re.search(r"8,?7\.?[67]", re.sub(r'(d|style)="[^"]*"|"places":.*?]', "", page.html))


def test_small_segments_and_small_files_are_not_shown():
    page = abstain.report(KINDS["window"](), data=SITES, by="site")
    sizes = [int(line["Cases"].replace(",", "")) for line in cells_of(page, "segments").values()]
    assert min(sizes) >= 10
    assert "Other segments" in cells_of(page, "segments")
    tiny = abstain.report(KINDS["window"](), data=rows(9))
    assert "<path" not in tiny.html
    assert "so few" in text(tiny, "no-controls")


def test_a_page_names_its_files_without_their_folders(tmp_path):
    folder = tmp_path / "secret"
    folder.mkdir()
    for name, column in (("rows.csv", "a"), ("labels.csv", "y")):
        lines = (f"{at},{value}" for at, value in enumerate(NEW[column][:200].tolist()))
        (folder / name).write_text("\n".join([f"id,{column}", *lines]))
    KINDS["window"]().save(folder / "rule.json")
    rule, scores, labels, page = (
        str(folder / name) for name in ("rule.json", "rows.csv", "labels.csv", "page.html")
    )
    words = ["report", rule, scores, "--labels", labels, "--row-id", "id", "-o", page]
    cli(words, standalone_mode=False)
    assert "abstain fit rows.csv --labels labels.csv" in Path(page).read_text("utf-8")
    assert "secret" not in Path(page).read_text("utf-8")


def test_a_rule_file_does_not_tell_how_a_tiny_segment_fared():
    def saved(is_right):
        data = OLD | {"site": np.arange(1500) > 0, "right": np.r_[is_right, OLD["right_a"][1:]]}
        rule = abstain.fit_gate("right", "sure_a", CERTIFIED, by="site", data=data)
        return rule.notes, rule.rules[False].to_dict()

    assert saved(True) == saved(False)


def lists(goal, **options):
    return abstain.fit_shortlist("y", ["p0", "p1"], goal, classes=[0, 1], data=OLD, **options)


CERTIFIED = Target(error=0.1, confidence=0.9)
RULES = KINDS | {
    "bagged": lambda: abstain.fit("y", "a", Budget(0.1), method="bagged", data=OLD),
    "curves": lambda: abstain.fit("y", "a", BY_ROW, method="expected_cost", by="shop", data=OLD),
    "certified gate": lambda: abstain.fit_gate("right_a", "sure_a", CERTIFIED, data=OLD),
    "certified classes": lambda: multiclass(CERTIFIED),
    "lists for a target": lambda: lists(Target(overall_error=0.05)),
    "lists by class": lambda: lists(Target(overall_error=0.05), per_class=True),
    "certified lists": lambda: lists(Target(overall_error=0.05, confidence=0.9)),
    "stack": lambda: abstain.fit_ensemble("y", ["a", "b"], Budget(0.1), combine="stack", data=OLD),
    "labels": lambda: abstain.fit_multilabel(["y", "right_a"], ["p1", "p0"], Budget(0.1), data=OLD),
}


@pytest.mark.parametrize("kind", RULES)
def test_a_rule_file_holds_no_score_or_amount(kind):
    content = json.dumps(RULES[kind]().to_dict())
    values = np.concatenate([OLD[name] for name in ("a", "b", "p0", "p1", "sure_a", "amount")])
    for factor in (1, 0.5):
        assert not len(found_in(content, factor * values, 1e-12))
